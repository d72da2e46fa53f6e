//! `summary`.

use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{REFUSAL, Transcript, report, rows};

fn busy_home() -> Home {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "a");
    log.ran("sudo timeout 5 git push && ./acme-ship | wc -l", 2).stopped("make deploy", REFUSAL).day = 3;
    log.tool("mcp__acme-billing__charge", json!({}), None).tool("Read", json!({"file_path": "a"}), None).save();
    home
}

fn counts(home: &Home, list: &str, flags: &[&str]) -> Vec<String> {
    rows(&report(home, "summary", &[&["summary"], flags].concat())[list], &["name", "count"])
}

#[test]
fn calls_are_counted_by_tool_program_day_and_outcome() {
    let home = busy_home();
    let summary = report(&home, "summary", &["summary"]);
    let totals = rows(&json!([summary["totals"]]), &["calls", "sessions", "active_hours", "days", "bash_calls"]);
    assert_eq!(totals, ["5 | 1 | 2 | 2 | 3"]);
    assert_eq!(summary["prompts"]["per_active_hour"], 2.0);
    assert_eq!(counts(&home, "families", &[]), ["<program> | 2", "git | 2", "wc | 2", "make | 1"]);
    assert_eq!(counts(&home, "tools", &["--top", "1"]), ["Bash | 3", "(other: 2) | 2"]);
    assert_eq!(counts(&home, "days", &[]), ["2026-03-01 | 3", "2026-03-03 | 2"]);
    assert_eq!(counts(&home, "outcomes", &[]), ["ran | 4", "refused | 1"]);
    assert!(home.run(&["summary", "--tsv"]).stdout.contains("families\tgit\t2\n"));
}

#[test]
fn own_names_are_shown_only_when_asked_for() {
    let home = busy_home();
    for format in ["table", "json", "tsv", "markdown"] {
        let hidden = home.run(&["summary", "-v", "--format", format]).stdout;
        assert!(hidden.contains("git") && !hidden.contains("acme") && !hidden.contains("shop"), "{hidden}");
    }
    let shown = home.run(&["summary", "--show-local-families"]);
    assert!(["acme-ship", "mcp:acme-billing", "shop"].iter().all(|name| shown.stdout.contains(name)), "{shown:#?}");
    assert!(shown.stderr.contains("warning"));
}

#[test]
fn hashes_of_repositories_join_only_under_one_salt() {
    let (ann, bob) = (Home::new(), Home::new());
    ann.write("shop/.git/config", "[remote \"origin\"]\n\turl = git@git.example:acme/shop.git\n");
    bob.write("store/.git/config", "[remote \"origin\"]\r\n url=https://bob:pw@git.example/Acme/shop\r\n");
    Transcript::new(&ann, "shop", "a").ran("ls", 1).save();
    Transcript::new(&bob, "store", "b").ran("ls", 1).save();
    let hash = |home, flags: &[&str]| counts(home, "repos", flags).remove(0);
    assert_eq!(hash(&ann, &["--salt", "ours"]), hash(&bob, &["--hash-repos", "--salt", "ours"]));
    assert_ne!(hash(&ann, &["--salt", "ours"]), hash(&ann, &["--salt", "theirs"]));
    assert_ne!(hash(&ann, &["--hash-repos"]), hash(&bob, &["--hash-repos"]));
    assert_eq!(hash(&ann, &["--hash-repos"]), hash(&ann, &["--hash-repos"]));
}

#[test]
fn a_bad_line_shows_in_the_table() {
    let home = Home::new();
    assert_eq!(report(&home, "summary", &["summary"])["days"], Value::Array(vec![]));
    Transcript::new(&home, "shop", "a").ran("ls", 1).raw("{\"torn\n").save();
    assert!(home.run(&["summary"]).stdout.contains("1 log line could not be used"));
}
