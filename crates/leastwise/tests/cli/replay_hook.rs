//! `replay --hook`.
#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};

use crate::replay::{having_run, recorded_answers};
use crate::support::Home;
use crate::transcript::{Transcript, report, rows};

const GUARD: &str = r#"
event=$(cat)
printf '%s\n' "$event" >> events.jsonl
case $event in
  *wipe*) printf '%s' '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "wipe acme\nRule: no.wipe"}}' ;;
  *poke*) echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}}' ;;
  *burn*) exit 2 ;;
  *crash*) exit 1 ;;
  *chat*) echo '{hello}' ;;
esac
"#;

fn events(home: &Home) -> Vec<Value> {
    let text = fs::read_to_string(home.path("shop/events.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_hook_is_asked_once_about_each_distinct_call_which_never_runs() {
    let home = having_run(&["wipe acme", "wipe acme", "poke", "burn", "crash", "chat", "touch ran; echo $(touch ran)"]);
    home.write("shop/guard.sh", GUARD);
    let replay = report(&home, "replay", &["replay", "--hook", "sh guard.sh", "--jobs", "1"]);
    assert_eq!(rows(&replay["guards"], &["name", "denies", "asks", "errors"]), ["hook | 3 | 1 | 2"]);
    assert_eq!(
        rows(&replay["hook"]["failures"], &["cause", "calls"]),
        ["exit code 1 | 1", "output that is not JSON | 1"]
    );
    assert_eq!(replay["guards"][0]["rules"][0]["rule"], "no.wipe");
    assert_eq!(replay["hook"]["calls_in_stand_in_directory"], 7);
    assert!(!replay.to_string().contains("acme") && !home.path("shop/ran").exists());
    let events = events(&home);
    assert_eq!((events.len(), &events[0]["tool_input"]), (6, &json!({"command": "wipe acme"})));
    assert_eq!(events[0]["cwd"], home.path("shop").to_str().unwrap());
}

#[test]
fn other_tools_are_replayed_with_their_whole_input() {
    let home = Home::new();
    let input = json!({"file_path": "a.txt", "content": "long ".repeat(100) + "burn"});
    Transcript::new(&home, "shop", "a").ran("ls", 1).tool("Write", input.clone(), None).save();
    home.write("shop/guard.sh", GUARD);
    assert_eq!(
        report(&home, "replay", &["replay", "--hook", "sh guard.sh", "--tools", "Write"])["guards"][0]["denies"],
        1
    );
    assert_eq!(rows(&events(&home).into(), &["tool_name"]), ["Write"]);
    assert_eq!(events(&home)[0]["tool_input"], input);
}

#[test]
fn a_hook_that_never_answers_is_no_all_clear() {
    let commands: Vec<_> = (0..20).map(|n| format!("echo {n}")).collect();
    let home = having_run(&commands.iter().map(String::as_str).collect::<Vec<_>>());
    for (hook, timeout, cause) in
        [("./missing.sh", "60", "exit code 127 | 16"), ("sleep 600; :", "0.05", "timed out | 16")]
    {
        let run = home.run(&["replay", "--hook", hook, "--timeout", timeout, "-j", "8", "--json"]);
        assert_eq!((run.code, &run.json()["guards"][0]["errors"]), (3, &json!(20)));
        assert!(rows(&run.json()["hook"]["failures"], &["cause", "calls"]).contains(&cause.to_owned()), "{run:#?}");
    }
}

#[test]
#[ignore = "needs cc-safety-net: run .ci/real-guard"]
fn cc_safety_net_gives_the_recorded_answers() {
    let hook = format!("'{}' hook --coding-cli", std::env::var("CC_SAFETY_NET").unwrap());
    for denied in [true, false] {
        // The others depend on where the project is, and a scratch home is temporary.
        let answers = recorded_answers().filter(|it| it.1 == denied && it.0.starts_with("git "));
        let commands: Vec<_> = answers.map(|it| it.0).collect();
        let home = having_run(&commands);
        let replay =
            report(&home, "replay", &["replay", "--hook", &hook, "--rules", "cc-safety-net", "--timeout", "60"]);
        let counts = format!("{} | 0 | 0", if denied { commands.len() } else { 0 });
        assert_eq!(rows(&replay["guards"], &["denies", "denies_alone", "errors"]), [&*counts, &*counts]);
        assert!(!home.path(".cc-safety-net/logs").exists());
    }
}
