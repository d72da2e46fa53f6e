//! `hooks` reports a missing record only where a record was due, and `replay --hook` reads a reply as the client does.

use serde_json::json;

use crate::support::Home;
use crate::transcript::{Transcript, report, rows};

/// The flags of a `PostToolUse` hook for `Bash` that is recorded at every `interval`th call of `old_version`,
/// and at none of the calls of `later_tool` in release 2.1.300.
fn get_flags(old_version: &str, interval: usize, later_tool: &str) -> String {
    let home = Home::new();
    let hook = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]});
    home.write_json(".claude/settings.json", &json!({"hooks": {"PostToolUse": [hook]}}));
    let mut log = Transcript::new(&home, "shop", "s");
    log.common["version"] = old_version.into();
    for index in 0..6 {
        let id = format!("toolu_{index}");
        log.call(&id, "Bash", json!({"command": "make"})).result(&id, "ok", false);
        if index % interval == 0 {
            let run = json!({"type": "hook_success", "hookEvent": "PostToolUse", "command": "lint", "toolUseID": id});
            log.record(json!({"type": "attachment", "attachment": run}));
        }
    }
    (log.day, log.common["version"]) = (2, "2.1.300".into());
    for _ in 0..3 {
        log.prompt("default").tool(later_tool, json!({"command": "make"}), None);
    }
    log.save();
    rows(&report(&home, "hooks", &["hooks"])["hooks"], &["flags"]).concat()
}

#[test]
fn silence_after_an_update_is_flagged_only_where_a_record_was_due() {
    assert_eq!(get_flags("2.1.200", 1, "Bash"), r#"["version-drop"]"#);
    assert_eq!(get_flags("2.1.200", 1, "Read"), "[]", "no matching call followed");
    assert_eq!(get_flags("2.1.200", 2, "Bash"), "[]", "it prints only at times");
    assert_eq!(get_flags("2.1.80", 1, "Bash"), "[]", "the newer release logs no quiet hook");
}

#[test]
fn a_stop_hook_is_not_due_in_a_log_that_ends_in_mid_turn() {
    let home = Home::new();
    let hooks = json!({"Stop": [{"hooks": [{"type": "command", "command": "bell"}]}]});
    home.write_json(".claude/settings.json", &json!({"hooks": hooks}));
    for (prompt_count, expected) in [(1, "[]"), (2, r#"["configured-no-run"]"#)] {
        for session in ["a", "b", "c"] {
            let mut log = Transcript::new(&home, "shop", session);
            (0..prompt_count).fold(&mut log, |log, _| log.prompt("default")).save();
        }
        assert_eq!(rows(&report(&home, "hooks", &["hooks"])["hooks"], &["flags"]), [expected]);
    }
}

#[test]
fn a_missing_script_is_flagged_until_it_exists() {
    let home = Home::new();
    let hooks = ["bash \"$CLAUDE_PROJECT_DIR\"/hooks/guard.sh", "test -x hooks/optional.sh && hooks/optional.sh"]
        .map(|command| json!({"type": "command", "command": command}));
    home.write_json("shop/.claude/settings.json", &json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}}));
    let get_flags = || rows(&report(&home, "hooks", &["hooks"])["hooks"], &["flags"]);
    assert_eq!(get_flags(), [r#"["script-missing"]"#, "[]"]);
    home.write("shop/hooks/guard.sh", "");
    assert_eq!(get_flags(), ["[]", "[]"]);
}

#[cfg(unix)]
#[test]
fn a_reply_counts_as_it_does_for_claude_code_2_1_361() {
    let build_reply = |decision: &str, fields: &str| {
        format!(
            r#"{{"hookSpecificOutput": {{"hookEventName": "PreToolUse", "permissionDecision": "{decision}"}}{fields}}}"#
        )
    };
    let (denies, asks, fails, passes) = ("1 | 0 | 0", "0 | 1 | 0", "0 | 0 | 1", "0 | 0 | 0");
    let home = crate::replay::having_run(&["ls"]);
    for (stdout, exit_code, expected) in [
        (build_reply("deny", ""), 1, denies),
        (format!("\u{feff}{}", build_reply("deny", r#", "extra": 5"#)), 0, denies),
        (build_reply("allow", ""), 2, denies),
        (build_reply("allow", r#", "decision": "block""#), 0, denies),
        (build_reply("ask", ""), 1, asks),
        (build_reply("block", ""), 0, fails),
        (build_reply("deny", r#", "decision": "deny""#), 0, fails),
        (build_reply("deny", r#", "systemMessage": null"#), 0, fails),
        (r#"{"hookSpecificOutput": {"permissionDecision": "deny"}}"#.to_owned(), 0, fails),
        ("ok".to_owned(), 1, fails),
        (format!("note\n{}", build_reply("deny", "")), 0, passes),
        (r#"{"continue": false}"#.to_owned(), 0, passes),
        ("{}".to_owned(), 1, passes),
    ] {
        home.write("shop/reply", &stdout);
        let replay = home.run(&["replay", "--json", "--hook", &format!("cat reply; exit {exit_code}")]).json();
        assert_eq!(rows(&replay["guards"], &["denies", "asks", "errors"]), [expected], "{stdout}, exit {exit_code}");
    }
}
