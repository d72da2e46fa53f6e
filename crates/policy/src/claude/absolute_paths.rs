//! Path patterns that were meant as absolute paths, and that Claude Code reads as relative ones.

use std::collections::BTreeSet;

use leastwise_model::{Decision, Layer, Rule, path};

use super::Setup;
use super::grammar::{self, Form};

/// Directories at the root of Linux or macOS that few projects have.
const SYSTEM_DIRECTORIES: [&str; 18] = [
    "Applications",
    "Library",
    "System",
    "Users",
    "Volumes",
    "boot",
    "cygdrive",
    "etc",
    "mnt",
    "opt",
    "proc",
    "root",
    "sbin",
    "srv",
    "sys",
    "tmp",
    "usr",
    "var",
];

/// Root directories whose names projects use too, each with the children that identify the system's.
const SHARED_NAMES: [(&str, &[&str]); 11] = [
    ("bin", &["sh", "bash", "zsh"]),
    ("data", &[]),
    ("dev", &["null", "shm", "tcp", "sd*", "disk*"]),
    ("home", &[]),
    ("lib", &["modules", "systemd"]),
    ("media", &[]),
    ("nix", &["store"]),
    ("private", &["etc", "tmp", "var"]),
    ("run", &["secrets", "user"]),
    ("snap", &["bin"]),
    ("workspaces", &[]),
];

impl Setup {
    /// The directories to look for before `rules` are described. Those that exist go in `existing_directories`.
    pub fn list_ambiguous_directories(&self, rules: &[Rule]) -> BTreeSet<String> {
        let get_directory = |rule: &Rule| match grammar::parse(&rule.text, rule.action).ok()? {
            Form::Read(pattern) | Form::Edit(pattern) => self.get_ambiguous_directory(rule, &pattern),
            _ => None,
        };
        rules.iter().filter(|rule| rule.text.contains("(/")).filter_map(get_directory).collect()
    }

    /// The directory that the first segment of `pattern` really names, if it reads like a root directory.
    fn get_ambiguous_directory(&self, rule: &Rule, pattern: &str) -> Option<String> {
        let mut segments = pattern.strip_prefix('/')?.split('/');
        let (name, child) = (segments.next()?, segments.next().unwrap_or_default());
        // Claude Code's own directory has none of the shared names.
        let is_system = |(shared, children): &(&str, &[&str])| {
            *shared == name && (rule.layer == Layer::User || children.contains(&child))
        };
        let is_drive = matches!(name.as_bytes(), [b'c'..=b'z']) && (self.is_windows() || child == "Users");
        (SYSTEM_DIRECTORIES.contains(&name) || SHARED_NAMES.iter().any(is_system) || is_drive)
            .then(|| path::resolve(self.anchor_of(rule), name))
    }
}

/// Why `pattern` misses the absolute path that it spells, and the pattern that matches that path.
pub(super) fn find_mistake(setup: &Setup, rule: &Rule, pattern: &str) -> Option<(&'static str, String)> {
    // An allow rule with a drive letter costs nothing here, and may serve a teammate on Windows.
    if path::has_drive(pattern) && !setup.is_windows() && rule.action != Decision::Allow {
        let why = "a drive letter starts an absolute path only in a native Windows session";
        return Some((why, format!("/{}", path::resolve("/", pattern))));
    }
    // Whoever wrote a committed rule had their own home in mind. `/home/*.tsx` names no home.
    let home = path::usual_home(pattern).filter(|home| home.len() < pattern.len() && !home.contains('*'));
    let in_home =
        home.into_iter().chain([&*setup.home]).find_map(|home| path::below(home, pattern).filter(|_| home != "/"));
    let is_missing = |directory: String| !setup.existing_directories.contains(&directory);
    let anchor = setup.anchor_of(rule);
    // The whole path of the anchor, repeated below it, is no accident.
    let repeats_anchor = anchor.matches('/').count() > 1 && path::below(anchor, pattern).is_some();
    let is_absolute =
        in_home.is_some() || repeats_anchor || setup.get_ambiguous_directory(rule, pattern).is_some_and(is_missing);
    (is_absolute && anchor != "/").then(|| {
        let why = "one leading slash starts at the settings' own directory, not at the root";
        (why, in_home.map_or(format!("/{pattern}"), |rest| format!("~/{rest}")))
    })
}
