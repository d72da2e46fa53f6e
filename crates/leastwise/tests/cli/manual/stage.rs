//! A home with all that the manual's examples name: settings, history, a repository and an authorizer.

use std::path::PathBuf;

use serde_json::json;

use super::page::Example;
use crate::support::{Home, Run};
use crate::transcript::Transcript;

/// Their examples may end with 1, since finding something is what they are for.
const GATES: [&str; 4] = ["leastwise check", "authz test", "authz diff", "--exit-code"];
const SETTINGS_FILES: [&str; 5] =
    [".claude/settings.json", "old.json", "new.json", "approved.json", "team-baseline.json"];

pub struct Stage {
    home: Home,
    directory: PathBuf,
}

impl Stage {
    pub fn new() -> Self {
        let home = Home::new();
        let settings = json!({"permissions": {"allow": ["Bash(npm test *)", "Bash(make *)"], "deny": ["Read(.env)"]}});
        for file in SETTINGS_FILES {
            home.write_json(&format!("shop/{file}"), &settings);
        }
        Transcript::new(&home, "shop", "s").ran("npm test", 5).ran("cargo clippy", 5).save();
        let rule = json!({"name": "no-make", "action": "deny", "match": {"kind": "regex", "pattern": "make"}});
        home.write_json("shop/ours.json", &json!({"name": "ours", "rules": [rule]}));
        home.shell("mkdir snapshots && leastwise audit --share --save-snapshot snapshots/bob.json");
        if cfg!(feature = "authz") {
            home.shell("leastwise authz init");
        }
        home.shell("git init -q && git add . && git commit -qm start && git remote add origin . && git fetch -q");
        Self { directory: home.path("shop"), home }
    }

    /// Runs the next line of a page, and says what is wrong with it.
    pub fn run(&mut self, Example { line, shown }: &Example) -> Result<(), String> {
        if let Some(directory) = line.strip_prefix("cd ").filter(|rest| !rest.contains(' ')) {
            self.directory.push(directory);
            return Ok(());
        }
        if !cfg!(feature = "authz") && (line.contains("authz") || !self.directory.exists()) {
            return Ok(());
        }
        let mut shell = self.home.program("bash");
        shell.args(["-o", "pipefail", "-c", line]).current_dir(&self.directory).env("GITHUB_STEP_SUMMARY", "summary");
        let run = Run::of(&mut shell, "");
        if run.code != 0 && !(run.code == 1 && GATES.iter().any(|gate| line.contains(gate))) {
            return Err(format!("`{line}` ended with {}: {}", run.code, run.stderr.trim()));
        }
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let printed = words(&(run.stdout.clone() + &run.stderr));
        match shown.iter().find(|line| !line.split('…').all(|piece| printed.contains(&words(piece)))) {
            Some(missing) => Err(format!("`{line}` does not print `{missing}`, but:\n{}", run.stdout)),
            None => Ok(()),
        }
    }
}
