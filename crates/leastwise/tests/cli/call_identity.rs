//! Which records are one call, and what became of a call that did not run.

use std::fs;

use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{REFUSAL, Transcript, audit, report, rows};

const LEDGER: [&str; 2] = ["--ledger", "../ledger.jsonl"];

fn add_call(log: &mut Transcript<'_>, id: &str, command: &str, error: Option<&str>) {
    log.call(id, "Bash", json!({"command": command})).result(id, error.unwrap_or("ok"), error.is_some());
}

fn export_field(home: &Home, field: &str) -> Vec<String> {
    let calls: Value = home.run(&["export"]).stdout.lines().map(|it| it.parse::<Value>().unwrap()).collect();
    rows(&calls, &[field])
}

#[test]
fn calls_with_equal_ids_stay_apart_in_logs_and_in_a_ledger() {
    for (id, repeated_command, expected) in [
        ("functions.Bash:0", "ls", json!({"ran": 3, "refused": 1})),
        ("toolu_1", "pwd", json!({"ran": 3, "refused": 1})),
    ] {
        let home = Home::new();
        let mut first = Transcript::new(&home, "shop", "a");
        add_call(&mut first, id, "ls", None);
        add_call(&mut first, id, "make", Some(REFUSAL));
        add_call(&mut first, id, repeated_command, None);
        first.save();
        first.save_as("copy.jsonl");
        audit(&home, &LEDGER);
        let mut second = Transcript::new(&home, "blog", "b");
        second.day = 2;
        add_call(&mut second, id, "hugo", None);
        second.save();
        let mut ids = export_field(&home, "id");
        ids.sort();
        ids.dedup();
        assert_eq!(ids.len(), 4, "{id}");
        assert_eq!(audit(&home, &[])["totals"]["outcomes"], expected, "{id}");

        fs::remove_dir_all(home.path(".claude/projects")).unwrap();
        second.save();
        for _ in 0..2 {
            assert_eq!(audit(&home, &LEDGER)["totals"]["outcomes"], expected, "{id}");
        }
        assert_eq!(fs::read_to_string(home.path("ledger.jsonl")).unwrap().lines().count(), 5, "{id}");
    }
}

#[test]
fn a_copy_matches_the_ledger_record_of_its_deleted_original() {
    let home = Home::new();
    for (session, day) in [("original", 1), ("resumed", 2)] {
        let mut log = Transcript::new(&home, "shop", session);
        log.day = day;
        add_call(&mut log, "toolu_1", "make", None);
        log.save_as("only.jsonl");
        assert_eq!(audit(&home, &LEDGER)["totals"]["calls"], 1);
    }
}

#[test]
fn the_results_of_release_2_1_361_give_their_outcomes() {
    let reject = |source: &str, reason: &str| json!({"decision": "reject", "source": source, "reasonType": reason});
    let cases = [
        (
            "This call didn't run, because an earlier call in the same reply was refused",
            reject("config", "other"),
            "dropped",
        ),
        ("[Tool call skipped: your task was stopped before this call ran.", json!({}), "dropped"),
        ("<tool_use_error>File is in a directory that is denied by your", reject("user_reject", "rule"), "denied"),
        ("No.", reject("user_reject", "rule"), "refused"),
        ("Permission to use Bash with command a has been denied.", reject("config", "subcommandResults"), "denied"),
        ("PreToolUse:Bash hook error: Blocked by hook", reject("hook", "hook"), "stopped-by-hook"),
    ];
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "s");
    for (text, decision, _) in &cases {
        log.common["permissionDecision"] = decision.clone();
        log.stopped("make", text);
    }
    log.save();
    assert_eq!(export_field(&home, "outcome"), cases.map(|(.., outcome)| outcome));
}

#[test]
fn a_call_interrupted_with_other_instructions_is_not_a_refusal() {
    let home = Home::new();
    let marker = json!({"type": "user", "message": {"content": [{"type": "text", "text": "[Request interrupted by user for tool use]"}]}});
    let stop = format!("{REFUSAL} STOP what you are doing and wait for the user to tell you how to proceed.");
    let mut log = Transcript::new(&home, "shop", "s");
    log.ran("cargo test -v", 2).ran("cargo test -q", 2);
    log.stopped("cargo test", &format!("{REFUSAL} To tell you how to proceed, the user said:\nformat first"));
    log.stopped("cargo test", &stop).record(marker.clone()).save();
    assert_eq!(audit(&home, &LEDGER)["totals"]["outcomes"], json!({"ran": 4, "interrupted": 1, "refused": 1}));
    log.prompt("default").stopped("make deploy", &stop).record(marker).save();

    assert_eq!(rows(&audit(&home, &LEDGER)["refused"], &["what", "refused"]), ["make deploy | 1"]);
    assert_eq!(rows(&report(&home, "suggest", &["suggest"])["suggestions"], &["rule"]), ["Bash(cargo test *)"]);
    fs::remove_dir_all(home.path(".claude/projects")).unwrap();
    assert_eq!(audit(&home, &LEDGER)["totals"]["outcomes"], json!({"ran": 4, "interrupted": 2, "refused": 1}));
}
