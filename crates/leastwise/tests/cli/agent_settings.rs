//! The settings of Codex, Gemini CLI and OpenCode, through the commands that read them.

use serde_json::json;

use crate::agents::{HOMES, recorded};
use crate::support::Home;
use crate::transcript::{audit, rows};

const FORBID_PUSH: &str = "prefix_rule([\"git\", \"push\"], \"forbidden\")\n";

#[track_caller]
fn why(home: &Home, agent: &str, call: &str) -> String {
    home.run(&["why", "--json", "--agent", agent, call]).json()["decision"].as_str().unwrap().to_owned()
}

fn findings(home: &Home) -> (i32, Vec<String>) {
    let run = home.run(&["check", "--json"]);
    (run.code, rows(&run.json()["findings"], &["id"]))
}

#[test]
fn one_assertion_is_put_to_every_agent_of_a_repository() {
    let home = Home::new();
    home.permissions(&json!({"deny": ["Bash(git push *)"]}));
    home.write("shop/leastwise.toml", "[assert]\nalways_denied = [\"Bash(git push *)\"]\n");
    home.write("shop/.codex/config.toml", "");
    home.write("shop/opencode.json", r#"{"permission": {"bash": {"*": "ask", "git push *": "deny"}}}"#);
    let results = || rows(&home.run(&["check", "--json"]).json()["assertions"], &["agent", "result"]);
    assert_eq!(results(), ["claude | holds", "codex | fails", "opencode | holds"]);
    let run = home.run(&["check"]);
    assert!(run.code == 1 && run.stdout.contains("holds in Claude Code and OpenCode, but in Codex"), "{run:#?}");

    home.write("shop/.codex/rules/a.rules", FORBID_PUSH);
    assert_eq!(results(), ["claude | holds", "codex | holds-if-plain", "opencode | holds"]);
    assert_eq!(findings(&home), (0, vec!["codex-rule-misses-redirection".to_owned()]));
}

#[test]
fn an_assertion_that_a_redirection_gets_past_says_so_and_fails_with_no_sandbox() {
    let home = Home::new();
    home.write("shop/leastwise.toml", "[assert]\nnever_allowed = [\"Bash(git push *)\"]\n");
    home.write("shop/.codex/rules/a.rules", FORBID_PUSH);
    let results = || rows(&home.run(&["check", "--json"]).json()["assertions"], &["result"]);
    let shown = home.run(&["check"]).stdout;
    assert!(shown.contains("holds only for plain words") && !shown.contains("proved."), "{shown}");
    home.write("shop/.codex/config.toml", "sandbox_mode = \"danger-full-access\"");
    assert_eq!(results(), ["fails"]);
    home.write("shop/.codex/config.toml", "approval_policy = \"untrusted\"");
    assert_eq!(results(), ["holds"]);
}

#[test]
fn a_plugin_that_comes_changes_or_goes_is_not_proved_harmless() {
    let home = Home::empty();
    let change = || home.run(&["diff", "--json", "--git-ref", "HEAD"]).json()["change"].clone();
    home.write("shop/opencode.json", r#"{"permission": {"bash": "ask"}}"#);
    home.write("shop/.opencode/plugins/guard.ts", "export const Guard = { 'tool.execute.before': check }\n");
    home.shell("git init -q && git add . && git commit -qm first");
    assert_eq!((change(), findings(&home)), (json!("same"), (0, Vec::new())));
    for edit in ["echo >> plugins/guard.ts", "rm plugins/guard.ts", "mkdir tool && echo > tool/bash.js"] {
        home.shell(&format!("git checkout -q . && cd .opencode && {edit}"));
        assert_eq!(change(), "unknown", "{edit}");
    }
}

#[test]
fn one_broken_file_drops_the_rules_of_all_of_codexs() {
    let home = Home::new();
    home.write(".codex/rules/a.rules", FORBID_PUSH);
    assert_eq!(why(&home, "codex", "git push"), "deny");
    home.write(".codex/rules/b.rules", "prefix_rule([\"ls\"], decision = \"deny\")\n");
    assert_eq!(why(&home, "codex", "git push"), "allow");
    assert_eq!(rows(&audit(&home, &[])["rules"], &["status"]), ["dead"]);
}

#[test]
fn a_rule_that_is_computed_beyond_reach_fails_the_gate_and_gets_no_answer() {
    let home = Home::new();
    let function = "def allow(name):\n    prefix_rule([name])\nallow(\"curl\")\n";
    let doubling = format!("a = [\"x\"]\n{}", "a = a + a\n".repeat(60));
    for text in [function, &doubling, &"[".repeat(5000).chars().chain("]".repeat(5000).chars()).collect::<String>()] {
        home.write("shop/.codex/rules/a.rules", text).write(".codex/rules/a.rules", text);
        assert_eq!(findings(&home), (1, vec!["unusable-settings".to_owned()]));
        assert_eq!(home.run(&["why", "--agent", "codex", "curl x"]).code, 2);
    }
}

#[test]
fn a_permission_profile_decides_on_paths() {
    let home = Home::new();
    let profile = "[permissions.dev]\nextends = \":workspace\"\n[permissions.dev.filesystem.\":workspace_roots\"]\n\"**/*.env\" = \"deny\"\ndocs = \"read\"\n";
    home.write(".codex/config.toml", format!("default_permissions = \"dev\"\n{profile}"));
    let calls = ["Read(src/a.env)", "Edit(docs/a.md)", "Edit(src/a.ts)", "WebFetch(https://example.com)"];
    assert_eq!(calls.map(|call| why(&home, "codex", call)), ["deny", "ask", "allow", "ask"]);
}

#[test]
fn a_gemini_projects_settings_wait_for_trust_and_its_policies_are_not_loaded() {
    let home = Home::new();
    home.write_json("shop/.gemini/settings.json", &json!({"tools": {"allowed": ["write_file"]}}));
    home.write("shop/.gemini/policies/a.toml", "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 999\n");
    assert_eq!(why(&home, "gemini", "write_file(a)"), "ask");
    home.write_json(".gemini/trustedFolders.json", &json!({home.path("shop").to_str().unwrap(): "TRUST_FOLDER"}));
    assert_eq!(why(&home, "gemini", "write_file(a)"), "allow");
    assert!(findings(&home).1.contains(&"gemini-policy-not-loaded".to_owned()));
}

#[test]
fn a_command_that_ends_in_an_escaped_blank_is_decided() {
    assert_eq!(why(&Home::new(), "gemini", r"make a\  | wc"), "ask");
}

#[test]
fn an_opencode_rule_that_a_later_one_overrides_is_dead() {
    let home = Home::new();
    home.write("shop/opencode.json", r#"{"permission": {"bash": {"git push *": "deny", "git *": "allow"}}}"#);
    assert_eq!(why(&home, "opencode", "git push"), "allow");
    let (code, ids) = findings(&home);
    assert!(
        code == 1 && ["ineffective-deny", "opencode-runs-unruled"].iter().all(|id| ids.contains(&(*id).into())),
        "{ids:?}"
    );
}

#[test]
fn an_opencode_agent_takes_its_rules_from_its_front_matter() {
    let home = Home::new();
    let text = "---\r\ndescription: Reviews: only\r\npermission:\r\n  bash:\r\n    \"*\": deny\r\n    git log *: allow\r\n---\r\nReview.\r\n";
    home.write("shop/.opencode/agents/review.md", text).write("shop/opencode.json", r#"{"default_agent": "review"}"#);
    assert_eq!(["git log", "make"].map(|call| why(&home, "opencode", call)), ["allow", "deny"]);
    assert_eq!(
        rows(&audit(&home, &[])["rules"], &["rule", "line"]).iter().filter(|it| it.ends_with("git log * | 6")).count(),
        1
    );
}

#[test]
fn opencodes_modes_and_nested_agents_are_read() {
    let allow = "---\npermission:\n  bash: allow\n---\n";
    for (file, agent) in [("modes/build", "build"), ("agents/team/review", "team/review")] {
        let home = Home::new();
        home.write_json("shop/opencode.json", &json!({"default_agent": agent, "permission": {"bash": "ask"}}));
        home.write(&format!("shop/.opencode/{file}.md"), allow);
        assert_eq!((why(&home, "opencode", "make").as_str(), findings(&home).0), ("allow", 1), "{file}");
    }
}

#[test]
fn a_repository_with_only_an_opencode_agent_passes_like_one_with_no_file() {
    let home = Home::new();
    home.write("shop/.opencode/agents/review.md", "Review.\n");
    assert_eq!(findings(&home), (0, vec![]));
}

#[test]
fn a_subagent_or_a_profile_that_may_do_anything_fails_the_gate() {
    let subagent = r#"{"permission": {"bash": "ask"}, "agent": {"general": {"permission": {"bash": "allow"}}}}"#;
    let profile = "default_permissions = \":danger-full-access\"\n";
    for (file, text, id) in
        [("opencode.json", subagent, "opencode-runs-unruled"), (".codex/config.toml", profile, "codex-full-access")]
    {
        let home = Home::new();
        home.write(&format!("shop/{file}"), text);
        assert_eq!(findings(&home), (1, vec![id.to_owned()]));
    }
}

#[test]
fn a_named_file_counts_for_the_agent_that_it_is_written_for() {
    let home = Home::new();
    home.write("shop/old.rules", FORBID_PUSH).write("shop/new.rules", "");
    assert_eq!(home.run(&["diff", "--json", "old.rules", "new.rules"]).json()["change"], "wider");
    let run = home.run(&["why", "--settings", "old.rules", "git push"]);
    assert!(run.code == 2 && run.stderr.contains("--agent codex"), "{run:#?}");
}

#[test]
fn a_hook_is_listed_though_its_runs_are_not_logged() {
    let home = Home::new();
    let hook = |matcher, command| json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
    home.write_json(
        ".gemini/settings.json",
        &json!({"hooks": {"BeforeTool": [hook("Bash", "a"), hook("run_shell_command", "b")]}}),
    );
    home.write_json(".gemini/trustedFolders.json", &json!({home.path("").to_str().unwrap(): "TRUST_FOLDER"}));
    let report = home.run(&["hooks", "--json"]).json();
    assert_eq!(rows(&report["hooks"], &["flags"]), [r#"["never-matches","not-logged"]"#, r#"["not-logged"]"#]);
}

#[test]
fn a_secret_file_that_was_read_shows_in_each_history() {
    for name in HOMES {
        let run = Home::empty().run(&["secrets", "--json", "--home", recorded(name).to_str().unwrap()]);
        let touches_one = matches!(name, "opencode" | "opencode2");
        assert_eq!((run.code, run.stdout.contains(".env")), (0, touches_one), "{name}: {}", run.stdout);
    }
}

#[test]
fn a_users_own_gemini_policies_are_compared_as_loaded_and_the_projects_as_not() {
    let home = Home::new();
    for (folder, change) in [("../.gemini/policies", "wider"), (".gemini/policies", "same")] {
        let [old, new] = ["deny", "allow"].map(|decision| {
            let rule = format!("[[rule]]\ntoolName = \"run_shell_command\"\ndecision = \"{decision}\"\npriority = 9\n");
            home.write(&format!("shop/{folder}/{decision}.toml"), rule);
            format!("{folder}/{decision}.toml")
        });
        assert_eq!(home.run(&["diff", "--json", &old, &new]).json()["change"], change, "{folder}");
    }
}
