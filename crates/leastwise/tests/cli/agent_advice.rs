//! `suggest` and `tighten` for Codex, Gemini CLI and OpenCode.

use std::fs;

use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{report, rows};

const COMMANDS: [&str; 4] = ["gh pr view", "npm test", "git commit -m x", "mkdir out"];
const OPENCODE: &str = ".config/opencode/opencode.jsonc";

/// A home in which each of the three agents was asked about each command, and ran it four times.
fn busy() -> Home {
    let (home, time) = (Home::new(), "2026-01-05T10:00:00Z");
    let (shop, storage) = (home.path("shop").to_str().unwrap().to_owned(), ".local/share/opencode/storage");
    let mut codex = vec![
        json!({"timestamp": time, "type": "session_meta", "payload": {"id": "s", "cwd": shop}}),
        json!({"type": "turn_context", "payload": {"cwd": shop, "approval_policy": "on-request", "sandbox_policy": {"type": "workspace-write"}}}),
    ];
    let mut gemini = vec![json!({"sessionId": "g", "startTime": time, "kind": "main"})];
    for (at, command) in COMMANDS.repeat(4).into_iter().enumerate() {
        let (id, input) = (format!("c{at}"), json!({"command": command}));
        let arguments = json!({"cmd": command, "sandbox_permissions": "require_escalated"}).to_string();
        let payloads = [
            json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments}),
            json!({"type": "function_call_output", "call_id": id, "output": "Process exited with code 0\nOutput:\n"}),
        ];
        codex.extend(payloads.map(|it| json!({"timestamp": time, "type": "response_item", "payload": it})));
        let call = json!({"id": format!("g{at}"), "name": "run_shell_command", "args": input, "status": "success"});
        gemini.push(json!({"id": id, "timestamp": time, "type": "gemini", "toolCalls": [call]}));
        let part = json!({"type": "tool", "tool": "bash", "callID": format!("o{at}"), "state": {"status": "completed", "input": input}});
        home.write_json(&format!("{storage}/part/msg_1/prt_{at}.json"), &part);
    }
    let lines = |records: Vec<Value>| records.iter().map(|it| format!("{it}\n")).collect::<String>();
    home.write(".codex/sessions/rollout-a.jsonl", lines(codex));
    home.write(".gemini/tmp/shop/chats/session-a.jsonl", lines(gemini)).write(".gemini/tmp/shop/.project_root", &shop);
    home.write_json(&format!("{storage}/session/p/ses_1.json"), &json!({"id": "ses_1", "directory": shop}));
    home.write_json(
        &format!("{storage}/message/ses_1/msg_1.json"),
        &json!({"id": "msg_1", "role": "assistant", "agent": "build"}),
    );
    home.write(OPENCODE, "{\r\n  // Mine.\r\n  \"permission\": {\"bash\": \"ask\"}\r\n}\r\n");
    home
}

fn decisions(home: &Home, call: &str) -> [Value; 3] {
    ["codex", "gemini", "opencode"].map(|agent| {
        let escalated = format!("exec_command({})", json!({"cmd": call, "sandbox_permissions": "require_escalated"}));
        let call = if agent == "codex" { &escalated } else { call };
        home.run(&["why", "--json", "--agent", agent, call]).json()["decision"].clone()
    })
}

#[test]
fn a_rule_that_removes_the_sandbox_is_offered_only_where_it_must_and_says_so() {
    let advice = report(&busy(), "suggest", &["suggest", "--agent", "codex"]);
    assert_eq!(
        rows(&advice["suggestions"], &["rule", "effect"]),
        [r#"prefix_rule(pattern=["gh", "pr", "view"]) | leaves-the-sandbox"#]
    );
    assert_eq!(rows(&advice["left_out"], &["reason"]), ["its rule would also remove the sandbox"; 3]);
    let shown = busy().run(&["audit", "--agent", "codex"]).stdout;
    assert!(shown.contains("would leave the sandbox") && !shown.contains("prefix_rule"), "{shown}");
}

#[test]
fn a_narrowed_rule_says_that_it_still_removes_the_sandbox() {
    let home = busy();
    home.write(".codex/rules/default.rules", "prefix_rule(pattern=[\"gh\"])\n");
    let shown = home.run(&["tighten", "--agent", "codex", "--min-days", "0"]).stdout;
    assert!(shown.contains("narrowed to what was used, which still runs outside the sandbox"), "{shown}");
}

#[test]
fn a_projects_code_is_allowed_everywhere_only_on_request() {
    let home = busy();
    for agent in ["gemini", "opencode"] {
        let offers = |flags: &[&str]| {
            let advice = home.run(&[&["suggest", "--json", "--agent", agent], flags].concat()).json();
            advice["suggestions"].to_string().contains("npm test")
        };
        assert_eq!([offers(&[]), offers(&["--layer", "user"])], [false, true], "{agent}");
    }
}

#[test]
fn what_is_written_takes_effect_in_each_agent_and_can_be_undone() {
    for (command, sudo) in [("suggest", "ask"), ("tighten", "deny")] {
        let home = busy();
        let before = fs::read_to_string(home.path(OPENCODE)).unwrap();
        let run = home.run(&[command, "--write"]);
        assert_eq!(run.code, 0, "{run:#?}");
        for (call, decision) in [("gh pr view", "allow"), ("npm test", "ask")] {
            assert_eq!(decisions(&home, call), [decision; 3], "{command}: {call}");
        }
        assert_eq!(decisions(&home, "sudo id")[..2], [sudo; 2]);
        assert!(fs::read_to_string(home.path(OPENCODE)).unwrap().contains("// Mine.\r\n"));

        assert_eq!(home.run(&[command, "--undo"]).code, 0);
        assert_eq!(decisions(&home, "gh pr view"), ["ask"; 3]);
        assert_eq!(fs::read_to_string(home.path(OPENCODE)).unwrap(), before);
    }
}

#[test]
fn a_deny_rule_worked_out_outside_a_checkout_holds_inside_one() {
    let home = busy();
    fs::remove_dir_all(home.path("shop/.git")).unwrap();
    assert_eq!(home.run(&["tighten", "--agent", "opencode", "--write"]).code, 0);
    home.write("shop/.git/HEAD", "ref: refs/heads/main\n");
    let call = format!("Read({})", home.path(".ssh/id_rsa").display());
    assert_eq!(home.run(&["why", "--json", "--agent", "opencode", &call]).json()["decision"], "deny");
}
