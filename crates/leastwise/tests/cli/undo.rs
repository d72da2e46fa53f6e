//! `--undo` of a file that has changed since `--write`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Home, Run};

/// Stores a backup in format 1, writes `current` to `file`, and returns the run of `--undo` with the resulting text.
fn run_undo(file: &str, before: Option<&str>, after: &str, current: &str) -> (Run, String) {
    let home = Home::new();
    let backup = json!({"version": 1, "files": [{"path": home.path(file), "before": before, "after": after}]});
    home.write_json(".local/state/leastwise/backups/000001.json", &backup).write(file, current);
    (home.run(&["tighten", "--undo"]), fs::read_to_string(home.path(file)).unwrap())
}

#[track_caller]
fn assert_reverts_json(file: &str, before: Option<Value>, after: Value, current: Value, expected: &Value) {
    let before = before.map(|before| format!("{before:#}"));
    let (run, text) = run_undo(file, before.as_deref(), &format!("{after:#}"), &format!("{current:#}"));
    assert_eq!((run.code, &text.parse::<Value>().unwrap()), (0, expected), "{run:#?}");
}

#[test]
fn rules_and_keys_that_claude_code_added_stay() {
    assert_reverts_json(
        "shop/.claude/settings.local.json",
        Some(json!({"permissions": {"allow": ["Bash(git *)", "Bash(just *)"]}})),
        json!({"permissions": {"allow": ["Bash(git add *)"], "deny": ["Bash(sudo *)"]}}),
        json!({"model": "opus", "permissions": {"allow": ["Bash(git add *)", "Bash(make *)"], "deny": ["Bash(sudo *)"]}}),
        &json!({"model": "opus", "permissions": {"allow": ["Bash(make *)", "Bash(git *)", "Bash(just *)"], "deny": []}}),
    );
}

#[test]
fn a_file_that_the_write_created_keeps_the_later_rules() {
    let build_settings = |allow: &[&str]| json!({"permissions": {"allow": allow}});
    let (after, current) = (build_settings(&["Bash(a *)"]), build_settings(&["Bash(a *)", "Bash(b *)"]));
    assert_reverts_json(".claude/settings.json", None, after, current, &build_settings(&["Bash(b *)"]));
}

#[test]
fn rules_that_codex_and_gemini_appended_stay() {
    let codex_rule = |name: &str| format!("prefix_rule(pattern=[\"{name}\"], decision=\"allow\")\n");
    let gemini_rule = |name: &str| {
        format!(
            "\n[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"{name}\"\ndecision = \"allow\"\npriority = 100\n"
        )
    };
    type RuleBuilder<'a> = &'a dyn Fn(&str) -> String;
    let formats: [(_, RuleBuilder<'_>); 2] =
        [(".codex/rules/default.rules", &codex_rule), (".gemini/policies/auto-saved.toml", &gemini_rule)];
    for (file, build_rule) in formats {
        for before in [["just", "make"], ["make", "just"]] {
            let current = build_rule("make") + &build_rule("touch");
            let (run, text) = run_undo(file, Some(&before.map(build_rule).concat()), &build_rule("make"), &current);
            let counts = ["\"just\"", "\"make\"", "\"touch\""].map(|name| text.matches(name).count());
            assert_eq!((run.code, counts), (0, [1; 3]), "{run:#?}\n{text}");
        }
    }
}

#[test]
fn an_opencode_rule_is_never_restored_behind_a_deny_that_it_preceded() {
    let build_config = |rules: &str| format!(r#"{{"permission": {{"bash": {{"*": "ask", {rules}}}}}}}"#);
    let before = build_config(r#""git *": "allow", "git push *": "deny""#);
    let current = build_config(r#""git push *": "deny", "make *": "allow""#);
    let (run, text) = run_undo("shop/opencode.json", Some(&before), &build_config(r#""git push *": "deny""#), &current);
    assert!(run.code == 2 && run.stderr.contains("original order") && text == current, "{run:#?}\n{text}");
}
