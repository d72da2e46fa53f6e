//! `--ledger`.

use std::fs;

use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{REFUSAL, Transcript, audit, rows};

const LEDGER: [&str; 2] = ["--ledger", "../ledger.jsonl"];

fn clean_up(home: &Home) {
    fs::remove_dir_all(home.path(".claude/projects")).unwrap();
}

fn ledger(home: &Home) -> String {
    fs::read_to_string(home.path("ledger.jsonl")).unwrap()
}

#[test]
fn evidence_outlives_the_logs_and_counts_once() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(make *)", "Bash(cargo *)"]}));
    let mut log = Transcript::new(&home, "shop", "a");
    log.prompt("acceptEdits").ran("make", 2).stopped("git push -f", REFUSAL).weeks_of_work().save();
    let evidence = |report: Value| ["rules", "missing", "refused", "findings"].map(|key| report[key].clone());
    let plain = evidence(audit(&home, &[]));
    // A filter narrows the report, and not what is kept.
    assert_eq!(audit(&home, &[LEDGER[0], LEDGER[1], "--since", "2026-03-10"])["totals"]["calls"], 30);
    let first = ledger(&home);
    assert_eq!(evidence(audit(&home, &LEDGER)), plain);
    clean_up(&home);
    assert_eq!(evidence(audit(&home, &LEDGER)), plain);
    assert_eq!(ledger(&home), first);

    Transcript::new(&home, "shop", "b").ran("make", 1).save();
    assert_eq!(rows(&audit(&home, &LEDGER)["rules"], &["status", "uses"]), ["used | 3", "unused | 0"]);
}

#[test]
fn a_result_that_comes_later_is_kept() {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "a");
    log.call("one", "Bash", json!({"command": "make"})).save();
    audit(&home, &LEDGER);
    log.result("one", REFUSAL, true).save();
    audit(&home, &LEDGER);
    clean_up(&home);
    assert_eq!(audit(&home, &LEDGER)["totals"]["outcomes"], json!({"refused": 1}));
}

#[test]
fn it_is_private_and_gains_no_secret() {
    let home = Home::new();
    let token = ["ghp", "R7mQ2xV9kLp4Zt8WcN3bYh6JdF1sGa5UeK0o"].join("_");
    let mut log = Transcript::new(&home, "shop", "a");
    log.ran(&format!("GH_TOKEN={token} gh pr list"), 1)
        .tool("mcp__db__login", json!({"password": "hunter2"}), None)
        .save();
    audit(&home, &LEDGER);
    let text = ledger(&home);
    assert!(text.contains("GH_TOKEN=withheld gh pr list") && !text.contains("hunter2"), "{text}");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&home.path("ledger.jsonl").metadata().unwrap()) & 0o777, 0o600);
    let inside = home.run(&["summary", "--ledger", "ledger.jsonl"]);
    assert!(inside.code == 2 && !home.path("shop/ledger.jsonl").exists(), "{inside:#?}");
}

#[test]
fn the_first_version_is_read_and_a_torn_line_loses_nothing_else() {
    let home = Home::new();
    let stored = r#"{"leastwise_ledger":1}
{"id":7,"outcome":"ran","recorded":"ask","millis":1772359201000,"line":1,"context":{"agent":"claude","session":"s","project":"/p","cwd":"/p","version":"2.1.200","mode":"default","subagent":false,"in_app":false},"call":{"tool":"Bash","action":{"Shell":["Bash","make"]},"parameters":[]}}
{"id":8,"outc"#;
    home.write("ledger.jsonl", stored);
    Transcript::new(&home, "shop", "a").ran("ls", 1).save();
    audit(&home, &LEDGER);
    clean_up(&home);
    let report = audit(&home, &LEDGER);
    assert_eq!((&report["totals"]["calls"], &report["prompts"]["recorded"]), (&json!(2), &json!(1)));
    assert_eq!(rows(&report["damage"], &["file", "line"]), ["ledger.jsonl | 3"]);
}

#[test]
fn another_kind_of_file_is_left_alone() {
    let home = Home::new();
    Transcript::new(&home, "shop", "a").ran("ls", 1).save();
    for (text, cause) in [("my notes\n", "not a ledger"), ("{\"leastwise_ledger\":2}\n", "newer leastwise")] {
        let run = home.write("ledger.jsonl", text).run(&["audit", LEDGER[0], LEDGER[1]]);
        assert!(run.code == 2 && run.stderr.contains(cause) && ledger(&home) == text, "{run:#?}");
    }
}

#[test]
fn contents_and_prompts_stay_out() {
    let home = Home::new();
    let edit = json!({"file_path": "a.txt", "old_string": "acme", "new_string": "acme b"});
    Transcript::new(&home, "shop", "a")
        .tool("Edit", edit, None)
        .tool("Agent", json!({"subagent_type": "Explore", "prompt": "acme", "model": "opus"}), None)
        .tool("mcp__chat__send", json!({"text": "dear acme"}), None)
        .save();
    audit(&home, &LEDGER);
    let text = ledger(&home);
    assert!(!text.contains("acme") && text.contains("a.txt") && text.contains("opus"), "{text}");
}

#[cfg(unix)]
#[test]
fn an_empty_file_becomes_private_and_a_dangling_link_is_left_alone() {
    let home = Home::new();
    Transcript::new(&home, "shop", "a").ran("ls", 1).save();
    audit(home.write("ledger.jsonl", ""), &LEDGER);
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&home.path("ledger.jsonl").metadata().unwrap()) & 0o777, 0o600);
    std::os::unix::fs::symlink("unmounted/ledger.jsonl", home.path("link")).unwrap();
    let run = home.run(&["summary", "--ledger", "../link"]);
    assert!(run.code == 2 && home.path("link").is_symlink(), "{run:#?}");
}

#[cfg(unix)]
#[test]
fn runs_at_the_same_time_lose_no_call() {
    let home = Home::new();
    let folders = ["a", "b", "c", "d", "e", "f"].map(|name| {
        let input = json!({"command": "ls"});
        let content = json!([{"type": "tool_use", "id": name, "name": "Bash", "input": input}]);
        let record = json!({"type": "assistant", "timestamp": "2026-03-01T10:00:00Z", "message": {"content": content}});
        home.write(&format!("{name}/p/{name}.jsonl"), format!("{record}\n"));
        format!("../{name}")
    });
    std::thread::scope(|scope| {
        for folder in &folders {
            scope.spawn(|| audit(&home, &[LEDGER[0], LEDGER[1], "--projects-dir", folder.as_str()]));
        }
    });
    assert_eq!(audit(&home, &LEDGER)["totals"]["calls"], 6);
}

#[test]
fn no_report_takes_its_place() {
    let home = Home::new();
    Transcript::new(&home, "shop", "a").ran("ls", 1).save();
    audit(&home, &LEDGER);
    let kept = ledger(&home);
    for [command, flag] in [["audit", "--save-snapshot"], ["export", "--output"], ["summary", "--html"]] {
        let run = home.run(&[command, flag, LEDGER[1]]);
        assert!(run.code == 2 && run.stderr.contains("is a ledger") && ledger(&home) == kept, "{run:#?}");
    }
}
