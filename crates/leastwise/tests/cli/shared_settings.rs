//! `--write` on a settings file that several projects load through links.
#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{Transcript, audit, rows};

const SHOP: &str = "shop/.claude/settings.local.json";
const BLOG: &str = "blog/.claude/settings.local.json";
const LINK_SCRIPTS: [&str; 4] = [
    "mkdir ~/blog/.claude; ln -s ~/shop/.claude/settings.local.json ~/blog/.claude/",
    "mkdir ~/blog/.claude; ln ~/shop/.claude/settings.local.json ~/blog/.claude/",
    "ln -s ../shop/.claude ~/blog/.claude",
    "mv ~/shop/.claude ~/blog/; ln -s ../blog/.claude ~/shop/.claude",
];

fn create_home(allow: &[&str], link_script: &str) -> Home {
    let home = Home::new();
    let trust = |name| (home.path(name).to_str().unwrap().to_owned(), json!({"hasTrustDialogAccepted": true}));
    home.write_json(".claude.json", &json!({"projects": Value::from_iter(["shop", "blog"].map(trust))}));
    home.write_json(SHOP, &json!({"permissions": {"allow": allow}})).write("blog/index.md", "");
    home.shell(link_script);
    Transcript::new(&home, "shop", "a").weeks_of_work().ran("git add .", 2).ran("cargo test", 2).save();
    Transcript::new(&home, "blog", "b").ran("hugo build -D", 2).ran("git commit", 2).save();
    home
}

fn read_allow_rules(home: &Home, file: &str) -> Value {
    fs::read_to_string(home.path(file)).unwrap().parse::<Value>().unwrap()["permissions"]["allow"].clone()
}

#[test]
fn uses_in_every_linked_project_count_and_the_link_survives() {
    for script in LINK_SCRIPTS {
        let original = ["Bash(git *)", "Bash(hugo build *)", "Bash(bazel build *)"];
        let home = create_home(&original, script);
        assert_eq!(rows(&audit(&home, &[])["rules"], &["status"]), ["used", "used", "unused"], "{script}");
        home.shell("leastwise tighten --write --no-deny-pack --no-promote");
        let expected = json!(["Bash(git add *)", "Bash(git commit *)", "Bash(hugo build *)"]);
        assert_eq!([SHOP, BLOG].map(|file| read_allow_rules(&home, file)), [expected.clone(), expected], "{script}");
        home.shell("leastwise tighten --undo");
        home.shell(&format!("test ~/{SHOP} -ef ~/{BLOG}"));
        assert_eq!(read_allow_rules(&home, BLOG), json!(original), "{script}");
    }
}

#[test]
fn a_linked_project_that_a_filter_excludes_keeps_its_rules() {
    for script in LINK_SCRIPTS {
        let original = ["Bash(git *)", "Bash(hugo build *)"];
        let home = create_home(&original, script);
        home.shell("leastwise tighten --write --no-deny-pack --no-promote --project /shop");
        assert_eq!(read_allow_rules(&home, BLOG), json!(original), "{script}");
    }
}

#[test]
fn a_rule_that_is_redundant_in_only_one_linked_project_stays() {
    let home = create_home(&["Bash(hugo build *)"], LINK_SCRIPTS[0]);
    home.permissions(&json!({"allow": ["Bash(hugo build *)"]}));
    home.shell("leastwise tighten --write --no-deny-pack --no-promote");
    assert_eq!(read_allow_rules(&home, BLOG), json!(["Bash(hugo build *)"]));
}

#[test]
fn a_rule_that_both_projects_need_is_added_once() {
    for command in ["suggest", "tighten --no-deny-pack"] {
        let home = create_home(&[], LINK_SCRIPTS[2]);
        for project in ["shop", "blog"] {
            Transcript::new(&home, project, project).ran("cargo test -v", 5).save();
        }
        home.shell(&format!("leastwise {command} --write"));
        let rules = read_allow_rules(&home, BLOG).to_string();
        assert_eq!(rules.matches("cargo test").count(), 1, "{command}: {rules}");
    }
}
