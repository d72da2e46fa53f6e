//! A scratch home, and the real binary run in it with nothing inherited.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs, thread};

use serde_json::{Value, json};

const LEASTWISE: &str = env!("CARGO_BIN_EXE_leastwise");
/// The clock of a run: a fixed date, and one microsecond later than the previous run, so that snapshots are ordered.
fn advance_clock() -> String {
    static MICROSECONDS: AtomicU32 = AtomicU32::new(0);
    format!("2027-01-08T12:00:00.{:06}Z", MICROSECONDS.fetch_add(1, Ordering::Relaxed))
}

/// A home directory with one trusted project, the git repository `shop`.
pub struct Home {
    root: PathBuf,
    _scratch: tempfile::TempDir,
}

/// What a run left behind.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    /// A home with nothing in it but the directory `shop`.
    pub fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("home");
        fs::create_dir_all(root.join("shop")).unwrap();
        Self { root, _scratch: scratch }
    }

    pub fn new() -> Self {
        let home = Self::empty();
        let shop = home.path("shop").to_str().unwrap().to_owned();
        home.write("shop/.git/HEAD", "ref: refs/heads/main\n");
        home.write_json(".claude.json", &json!({"projects": {shop: {"hasTrustDialogAccepted": true}}}));
        home
    }

    /// The real path of something in the home.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let file = self.path(relative);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
        self
    }

    pub fn write_json(&self, relative: &str, value: &Value) -> &Self {
        self.write(relative, format!("{value:#}\n"))
    }

    /// Writes the `permissions` of the project's committed settings.
    pub fn permissions(&self, permissions: &Value) -> &Self {
        self.write_json("shop/.claude/settings.json", &json!({"permissions": permissions}))
    }

    /// leastwise, ready to start in `shop`.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(LEASTWISE);
        command.args(args);
        command
    }

    /// Any program, ready to start in `shop`, with leastwise on its path and a name to commit by.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("shop")).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
        command.envs([("GIT_AUTHOR_NAME", "Test"), ("GIT_COMMITTER_NAME", "Test"), ("EMAIL", "test@example.com")]);
        command.env("HOME", &self.root).env("USERPROFILE", &self.root).env("LEASTWISE_NOW", advance_clock());
        // Keeps out any managed settings of the machine that runs the tests.
        command.env("LEASTWISE_SYSTEM_ROOT", self.root.parent().unwrap());
        let inherited = env::var_os("PATH").unwrap_or_default();
        let own = Path::new(LEASTWISE).parent().map(Path::to_owned);
        command.env("PATH", env::join_paths(own.into_iter().chain(env::split_paths(&inherited))).unwrap());
        command
    }

    /// What a shell script, which must succeed, prints.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let run = Run::of(self.program("sh").args(["-c", script]), "");
        assert_eq!(run.code, 0, "{run:#?}");
        run.stdout
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args), "")
    }
}

impl Run {
    pub fn of(command: &mut Command, stdin: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin.as_bytes()));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.stdout);
        assert!(parsed.is_ok(), "no JSON in {self:#?}");
        parsed.unwrap()
    }
}
