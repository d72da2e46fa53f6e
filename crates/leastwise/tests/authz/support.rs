//! A scratch project, and the real binary run in it with nothing inherited.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;

pub const CONFIG: &str = "permissiondiff.yaml";

/// 4 subjects, 2 actions, 2 resources and 1,001 amounts.
pub const DOMAIN: &str = "
subjects:
  - {id: ann, tenant: acme, role: admin}
  - {id: sam, tenant: acme, role: support, attributes: {mfa: true}}
  - {id: sue, tenant: acme, role: support}
  - {id: gus, tenant: globex, role: support}
resources:
  - {id: a1, type: invoice, tenant: acme, owner_id: sam}
  - {id: g1, type: invoice, tenant: globex, owner_id: gus}
actions: [read, refund]
contexts:
  amounts: {min: 0, max: 1000, boundaries: [500]}
";

/// Anyone reads in their own tenant, and refunds up to 500 there.
pub const SOUND: &str = "s.tenant == r.tenant and (a.name == 'read' or c.amount <= 500)";

/// The path, with the real interpreter first: a version manager's shim may not work in an empty environment.
static PATH: LazyLock<std::ffi::OsString> = LazyLock::new(|| {
    let found = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output().unwrap();
    let python = PathBuf::from(String::from_utf8(found.stdout).unwrap().trim());
    let inherited = env::var_os("PATH").unwrap();
    env::join_paths([python.parent().unwrap().to_owned()].into_iter().chain(env::split_paths(&inherited))).unwrap()
});

pub struct Project {
    root: PathBuf,
    _scratch: tempfile::TempDir,
}

/// What a run left behind.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// `.permissiondiff/report.json`, or null.
    pub report: Value,
}

impl Project {
    pub fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self { root, _scratch: scratch }
    }

    /// [`DOMAIN`] and `extra`, under this value of `authorizer`.
    pub fn using(authorizer: &str, extra: &str) -> Self {
        let project = Self::empty();
        project.write(CONFIG, format!("authorizer: {authorizer}{DOMAIN}{extra}\n"));
        project
    }

    /// [`DOMAIN`] and `extra`, under a Python authorizer that allows where `condition` holds.
    pub fn python(condition: &str, extra: &str) -> Self {
        let project = Self::using("auth:authorize", extra);
        project.allow(condition);
        project
    }

    pub fn allow(&self, condition: &str) -> &Self {
        self.authorizer("", &format!("return Decision.ALLOW if {condition} else Decision.DENY"))
    }

    /// An authorizer that runs `first`, and then decides like [`SOUND`].
    pub fn misbehave(&self, prelude: &str, first: &str) -> &Self {
        self.authorizer(prelude, &format!("{first}\n    return Decision.ALLOW if {SOUND} else Decision.DENY"))
    }

    pub fn authorizer(&self, prelude: &str, body: &str) -> &Self {
        let imports = "import os, random, sys, time\nfrom permissiondiff import *";
        self.write("auth.py", format!("{imports}\n{prelude}\ndef authorize(s, a, r, c):\n    {body}\n"))
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
        self
    }

    #[track_caller]
    pub fn edit(&self, relative: &str, old: &str, new: &str) -> &Self {
        let text = self.read(relative);
        assert!(text.contains(old), "no `{old}` in {text}");
        self.write(relative, text.replace(old, new))
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", &*PATH).env("HOME", self.root.with_file_name("home"));
        command
    }

    /// Runs `leastwise authz` with these words.
    pub fn run(&self, words: &str) -> Run {
        self.run_with(words, &[])
    }

    pub fn run_with(&self, words: &str, variables: &[(&str, &str)]) -> Run {
        let mut command = self.command(env!("CARGO_BIN_EXE_leastwise"));
        let output = command.arg("authz").args(words.split(' ')).envs(variables.iter().copied()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let report = fs::read(self.path(".permissiondiff/report.json"));
        let report = report.map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap());
        Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr), report }
    }

    #[track_caller]
    pub fn snapshot(&self) -> &Self {
        self.run("snapshot -o base.json").exits(0);
        self
    }

    pub fn diff(&self) -> Run {
        self.run("diff --baseline base.json")
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that `text` is on stdout or stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// This text field of each finding.
    pub fn each(&self, field: &str) -> Vec<&str> {
        self.report["findings"].as_array().unwrap().iter().filter_map(|finding| finding[field].as_str()).collect()
    }

    pub fn messages(&self) -> Vec<&str> {
        self.each("message")
    }

    /// The cases newly allowed and newly denied.
    pub fn changes(&self) -> (u64, u64) {
        let count = |name: &str| self.report["changes"][name].as_u64().unwrap();
        (count("newly_allowed"), count("newly_denied"))
    }

    pub fn coverage(&self, field: &str) -> &Value {
        &self.report["coverage"][field]
    }
}
