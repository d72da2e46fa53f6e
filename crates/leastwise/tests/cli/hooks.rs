//! `hooks`.

use serde_json::{Value, json};

use crate::schema::assert_fits;
use crate::support::Home;
use crate::transcript::{REFUSAL, Transcript, audit, rows};

#[track_caller]
fn hooks(home: &Home, flags: &[&str]) -> Value {
    let run = home.run(&[&["hooks", "--json"], flags].concat());
    assert_fits("hooks", &run.json());
    run.json()
}

fn hook(matcher: &str, command: &str) -> Value {
    json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]})
}

fn trace(kind: &str, event: &str, command: &str, occasion: &str, exit_code: i32) -> Value {
    let attachment = json!({
        "type": kind, "hookEvent": event, "hookName": format!("{event}:Bash"), "command": command,
        "toolUseID": occasion, "exitCode": exit_code, "durationMs": 7,
    });
    json!({"type": "attachment", "attachment": attachment})
}

fn stop(occasion: &str, commands: &[&str]) -> Value {
    let infos: Vec<_> = commands.iter().map(|command| json!({"command": command})).collect();
    json!({"type": "system", "subtype": "stop_hook_summary", "toolUseID": occasion, "hookInfos": infos, "hookErrors": []})
}

#[test]
fn a_guard_that_fails_open_is_shown_with_its_unguarded_calls() {
    let home = Home::new();
    home.write_json(".claude/settings.json", &json!({"hooks": {"PreToolUse": [hook("Bash", "/opt/acme-guard")]}}));
    let mut log = Transcript::new(&home, "shop", "s");
    log.ran("make", 1).day = 5;
    for (id, result) in [("a", "ok"), ("b", "ok"), ("c", REFUSAL)] {
        log.call(id, "Bash", json!({"command": "make"}));
        log.record(trace("hook_non_blocking_error", "PreToolUse", "/opt/acme-guard", id, 127)).result(
            id,
            result,
            result != "ok",
        );
    }
    log.save();
    let fields = ["event", "runs", "errors", "flags", "unguarded_calls", "unguarded_since"];
    assert_eq!(rows(&hooks(&home, &[])["hooks"], &fields), [r#"PreToolUse | 3 | 3 | ["fails-open"] | 2 | 2026-03-05"#]);
    let report = home.run(&["hooks"]).stdout;
    assert!(
        report.contains("fails open: 2 calls ran unguarded since 2026-03-05") && !report.contains("acme"),
        "{report}"
    );
    assert_eq!(hooks(&home, &["--show-local-names"])["hooks"][0]["label"], "#1 acme-guard");

    let finding = &audit(&home, &[])["findings"][0];
    assert_eq!(rows(&json!([finding]), &["id", "severity", "count"]), ["guard-fails-open | high | 2"]);
    let expected = ["~/.claude/settings.json | 2 calls ran unguarded from 2026-03-05 to 2026-03-05"];
    assert_eq!(rows(&finding["evidence"], &["file", "message"]), expected);
}

#[test]
fn a_hook_of_a_skill_is_listed_but_is_not_due_in_every_turn() {
    let home = Home::new();
    let skill = "---\ndescription: use: often\nhooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: bell\n---\n";
    home.write(".claude/skills/a/SKILL.md", skill);
    Transcript::new(&home, "shop", "s")
        .prompt("default")
        .prompt("default")
        .prompt("default")
        .prompt("default")
        .ran("make", 1)
        .save();
    let report = hooks(&home, &["--show-local-names"]);
    assert_eq!(rows(&report["hooks"], &["places", "flags"]), [r#"["~/.claude/skills/a/SKILL.md:7"] | []"#]);
}

#[test]
fn a_guard_behind_a_mistyped_matcher_fails_open() {
    let home = Home::new();
    home.write_json(".claude/settings.json", &json!({"hooks": {"PreToolUse": [hook("bash", "guard")]}}));
    Transcript::new(&home, "shop", "s").ran("make", 3).tool("Read", json!({"file_path": "a"}), None).save();
    let expected = [r#"0 | ["fails-open","never-matches"] | 3"#];
    assert_eq!(rows(&hooks(&home, &[])["hooks"], &["runs", "flags", "unguarded_calls"]), expected);
}

#[test]
fn a_run_counts_once_whichever_records_it_left() {
    let home = Home::new();
    home.write_json(".claude/settings.json", &json!({"enabledPlugins": {"kit@market": true}}));
    let installed = json!({"version": 2, "plugins": {"kit@market": [{"installPath": home.path("kit")}]}});
    home.write_json(".claude/plugins/installed_plugins.json", &installed);
    home.write_json(
        "kit/hooks/hooks.json",
        &json!({"hooks": {"PostToolUse": [hook("", "lint")], "Stop": [hook("", "bell")]}}),
    );
    let started = |id: &str| {
        let data = json!({"type": "hook_progress", "hookEvent": "PostToolUse", "hookName": "PostToolUse:Bash", "command": "lint"});
        json!({"type": "progress", "toolUseID": id, "data": data})
    };
    let mut log = Transcript::new(&home, "shop", "s");
    log.record(started("a")).record(started("b")).record(trace("hook_success", "PostToolUse", "lint", "b", 0));
    log.record(trace("hook_success", "Stop", "bell", "z", 0)).record(stop("z", &["bell"])).save();
    let expected = [r#"PostToolUse | 2 | ["plugin"] | []"#, r#"Stop | 1 | ["plugin"] | []"#];
    assert_eq!(rows(&hooks(&home, &[])["hooks"], &["event", "runs", "scopes", "flags"]), expected);
}

#[test]
fn hooks_that_never_ran_stopped_or_ran_twice_are_flagged() {
    let home = Home::new();
    let configured = json!({"Stop": [hook("", "never"), hook("", "once"), hook("", "twice")], "UserPromptSubmit": [hook("", "late")]});
    home.write_json(".claude/settings.json", &json!({"hooks": configured}));
    let mut log = Transcript::new(&home, "shop", "s");
    log.prompt("default").record(stop("a", &["once", "twice"]));
    let mut earlier = Transcript::new(&home, "shop", "earlier");
    earlier.prompt("default");
    for id in ["p", "q"] {
        earlier.prompt("default").record(trace("hook_success", "UserPromptSubmit", "late", id, 0));
    }
    earlier.save();
    log.day = 3;
    log.common["version"] = "2.1.201".into();
    log.prompt("default").prompt("default").prompt("default").record(stop("b", &["twice", "twice"])).save();
    let report = hooks(&home, &["--show-local-names"]);
    let expected = [
        r#"#1 never | ["configured-no-run"]"#,
        r#"#2 once | ["stopped"]"#,
        r#"#3 late | ["first-prompt-miss"]"#,
        r#"#4 twice | ["multi-run"]"#,
    ];
    assert_eq!(rows(&report["hooks"], &["label", "flags"]), expected);
    let fields = ["version", "prompts", "prompts_with_hook", "stops", "stop_runs"];
    assert_eq!(rows(&report["versions"], &fields), ["2.1.200 | 4 | 2 | 1 | 2", "2.1.201 | 3 | 0 | 1 | 2"]);
}
