//! Snapshots, their `diff`, and `merge`.

use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::schema::assert_fits;
use crate::support::Home;
use crate::transcript::{Transcript, audit, report, rows};

const SHARED: [&str; 3] = ["--share", "--salt", "ours"];

fn snapshot(allow: &[&str], commands: &[&str], flags: &[&str]) -> Value {
    let home = Home::new();
    home.permissions(&json!({"allow": allow}));
    let mut log = Transcript::new(&home, "shop", "a");
    commands.iter().fold(&mut log, |log, command| log.ran(command, 3)).weeks_of_work().save();
    audit(&home, &[&["--save-snapshot", "s.json"], flags].concat());
    let stored = serde_json::from_slice(&fs::read(home.path("shop/s.json")).unwrap()).unwrap();
    assert_fits("snapshot", &stored);
    stored
}

fn holding(snapshots: &[&Value]) -> Home {
    let home = Home::new();
    for (at, snapshot) in snapshots.iter().enumerate() {
        home.write_json(&format!("shop/{at}.json"), snapshot);
    }
    home
}

#[test]
fn drift_shows_rules_uses_findings_and_new_prompts() {
    let old = snapshot(&["Bash(make test)", "Bash(sudo *)"], &[], &[]);
    let new = snapshot(&["Bash(make test)", "Bash(just lint)"], &["make test", "git push -f"], &[]);
    let home = holding(&[&old, &new]);
    let drift = report(&home, "drift", &["diff", "0.json", "1.json"]);
    assert_eq!(rows(&drift["rules_added"], &["rule"]), ["Bash(just lint)"]);
    assert_eq!(rows(&drift["rules_removed"], &["rule"]), ["Bash(sudo *)"]);
    assert_eq!(
        rows(&drift["usage_changes"], &["rule", "old", "new", "new_status"]),
        ["Bash(make test) | 0 | 3 | used"]
    );
    assert!(rows(&drift["findings_new"], &["id"]).contains(&"force-push".to_owned()));
    assert_ne!(drift["findings_resolved"], json!([]));
    assert_eq!(rows(&drift["uncovered_new"], &["id", "old", "new"]), ["git push | 0 | 3"]);
    assert_eq!(home.run(&["diff", "0.json", "1.json", "--exit-code"]).code, 1);
    assert_eq!(home.run(&["diff", "1.json", "1.json", "--exit-code"]).code, 0);
}

#[test]
fn a_shared_snapshot_tells_private_rules_apart_without_naming_them() {
    let old = snapshot(&["Bash(acme-a *)"], &["acme-c"], &SHARED);
    let new = snapshot(&["Bash(acme-b *)"], &["acme-c"], &SHARED);
    assert!(["acme", "shop", "ours"].iter().all(|name| !old.to_string().contains(name)), "{old}");
    let home = holding(&[&old, &new, &snapshot(&["Bash(acme-a *)"], &["acme-c"], &[]), &snapshot(&[], &[], &[])]);
    assert_eq!(
        rows(&report(&home, "drift", &["diff", "0.json", "1.json"])["rules_added"], &["rule"]),
        ["Bash(<program> *)"]
    );
    assert_eq!(home.run(&["diff", "0.json", "2.json"]).code, 2);
    for command in ["diff", "merge"] {
        let shared =
            report(&home, if command == "diff" { "drift" } else { command }, &[command, "3.json", "2.json", "--share"]);
        let text = shared.to_string();
        assert!(text.contains("Bash(<program> *)") && !text.contains("acme") && !text.contains("shop"), "{text}");
    }
}

#[test]
fn downscopes_snapshots_and_the_audits_json_are_read() {
    let theirs = |rules: &[&str], id: &str| {
        let rule = |raw| json!({"raw": raw, "action": "allow", "layer": "project", "source": "/home/dev/shop/.claude/settings.json", "count": 1});
        json!({
            "downscope_version": "0.1.0", "generated_at": "2026-03-01T10:00:00+00:00",
            "summary": {"total_calls": 5, "sessions": 1, "first_seen": null}, "suggestions": [],
            "rules": rules.iter().map(rule).collect::<Vec<_>>(),
            "findings": [{"id": id, "severity": "high", "title": "t", "count": 1}],
        })
    };
    let ours = Home::new();
    ours.permissions(&json!({"allow": ["Bash(make:*)"]}));
    let new = theirs(&["Bash(make:*)", "Bash(PGPASSWORD=hunter2 psql:*)"], "DS-B04");
    let home = holding(&[&theirs(&["Bash(make:*)"], "DS-C01"), &new, &audit(&ours, &[])]);
    let drift = report(&home, "drift", &["diff", "0.json", "1.json"]);
    assert_eq!(rows(&drift["rules_added"], &["rule"]), ["Bash(PGPASSWORD=<secret> psql:*)"]);
    assert_eq!(rows(&drift["findings_resolved"], &["id"]), ["DS-C01"]);
    let across = report(&home, "drift", &["diff", "0.json", "2.json"]);
    assert_eq!(rows(&json!([across]), &["rules_added", "findings_resolved", "findings_compared"]), ["[] | [] | false"]);
}

#[test]
fn what_is_no_snapshot_is_an_error() {
    let good = snapshot(&[], &[], &[]);
    let home = holding(&[
        &good,
        &json!({"permissions": {}}),
        &json!({"snapshot_version": 2}),
        &json!({"snapshot_version": 1}),
    ]);
    for (file, cause) in
        [("1.json", "is not"), ("2.json", "newer leastwise"), ("3.json", "missing field"), ("4.json", "4.json")]
    {
        for command in ["diff", "merge"] {
            let run = home.run(&[command, "0.json", file]);
            assert!(run.code == 2 && run.stderr.contains(cause), "{run:#?}");
        }
    }
}

#[test]
fn a_rule_is_unused_only_if_nobody_uses_it() {
    let rules = ["Bash(acme-a *)", "Bash(acme-b *)", "Bash(sudo *)"];
    let ann = snapshot(&rules, &["acme-a x", "cargo fmt"], &SHARED);
    let bob = snapshot(&rules[..2], &["cargo fmt"], &SHARED);
    let home = holding(&[&ann, &bob, &snapshot(&rules, &[], &["--share", "--salt", "typo"])]);
    let team = report(&home, "merge", &["merge", "0.json", "1.json", "0.json"]);
    let committed = rows(&team["committed_rules"], &["line", "status", "machines", "machines_using"]);
    assert_eq!(committed, ["5 | unused | 2 | 0", "6 | unused | 1 | 0", "4 | used | 2 | 1"]);
    assert_eq!(rows(&team["approved_by_hand"], &["what", "machines", "approved"]), ["cargo fmt | 2 | 6"]);
    assert_eq!(team["findings"][0]["machines"], json!(["0"]));
    let mixed = report(&home, "merge", &["merge", "."]);
    assert!(mixed["joined"] == false && !rows(&mixed["committed_rules"], &["status"]).contains(&"unused".to_owned()));
}

#[test]
fn merging_is_associative_and_order_free() {
    let named = |name| [&SHARED[..], &["--machine", name]].concat();
    let snapshots = [
        snapshot(&["Bash(a *)"], &["a"], &named("ann")),
        snapshot(&["Bash(a *)", "Bash(b *)"], &["c"], &named("ann")),
        snapshot(&["Bash(b *)", "Bash"], &["b", "git push -f"], &named("bob")),
        snapshot(&["Bash(a *)"], &["c", "d"], &SHARED),
        snapshot(&["Bash(b *)"], &["d"], &SHARED),
    ];
    let home = holding(&snapshots.iter().collect::<Vec<_>>());
    let merge = |args: &[&str]| report(&home, "merge", &[&["merge"], args].concat());
    let whole = merge(&["."]);
    assert_eq!(rows(&whole["machines"], &["name", "rules"])[2..], ["ann | 2", "bob | 2"]);
    let files = Just(vec!["0.json", "1.json", "2.json", "3.json", "4.json", "3.json"]).prop_shuffle();
    let config = ProptestConfig { cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..Default::default() };
    proptest!(config, |(files in files, first in 1..3usize, second in 3..6usize)| {
        merge(&[&files[..first], &["--save-snapshot", "../left.json"]].concat());
        merge(&[&files[first..second], &["../left.json", "--save-snapshot", "../both.json"]].concat());
        prop_assert_eq!(&merge(&[&files[second..], &["../both.json"]].concat()), &whole);
    });
    assert_fits("snapshot", &serde_json::from_slice(&fs::read(home.path("both.json")).unwrap()).unwrap());
}

#[test]
fn one_history_counts_once_without_a_name() {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "a");
    for file in ["0.json", "1.json"] {
        log.ran("make", 2).save();
        audit(&home, &["--share", "--save-snapshot", file]);
    }
    let totals = |args: &[&str]| rows(&json!([report(&home, "merge", args)["totals"]]), &["machines", "calls"]);
    assert_eq!(totals(&["merge", "0.json", "1.json"]), ["1 | 4"]);
    audit(&home, &["--share", "--save-snapshot", "2.json", "--machine", "ann"]);
    assert_eq!(totals(&["merge", "1.json", "2.json"]), ["1 | 4"]);
}

#[test]
fn a_name_that_would_not_tell_machines_apart_is_refused() {
    let home = Home::new();
    for name in ["ann@acme.example", ""] {
        for command in [&["audit", "--save-snapshot", "s.json"][..], &["export"]] {
            let run = home.run(&[command, &["--machine", name]].concat());
            assert!(run.code == 2 && run.stderr.contains("plain name"), "{run:#?}");
        }
    }
}

#[test]
fn a_use_in_a_clone_of_another_name_counts() {
    let mut ann = snapshot(&["Bash(make *)"], &["make"], &[]);
    let rule = ann["rules"][0].as_object_mut().unwrap();
    rule.remove("repository");
    rule["file"] = json!("~/my-clone/.claude/settings.json");
    let home = holding(&[&ann, &snapshot(&["Bash(make *)"], &[], &[])]);
    assert_eq!(rows(&report(&home, "merge", &["merge", "."])["committed_rules"], &["status"]), ["used", "unknown"]);
}

#[test]
fn a_shared_audit_is_not_compared_with_a_private_snapshot() {
    let ours = Home::new();
    ours.permissions(&json!({"allow": ["Bash(acme *)"]}));
    let home = holding(&[&audit(&ours, &["--share"]), &audit(&ours, &[])]);
    let run = home.run(&["diff", "0.json", "1.json"]);
    assert!(run.code == 2 && run.stderr.contains("name rules differently"), "{run:#?}");
}
