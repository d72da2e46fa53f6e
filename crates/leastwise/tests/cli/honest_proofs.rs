//! Nothing is called proved that a hook, a mod, auto mode or a managed lock can contradict.

use serde_json::{Value, json};

use crate::support::Home;

const SETTINGS: &str = "shop/.claude/settings.json";

fn get_result(home: &Home, config: &str) -> Value {
    home.write("shop/leastwise.toml", config).run(&["check", "--json"]).json()["assertions"][0]["result"].take()
}

fn get_change(old: &Value, new: &Value, flags: &[&str]) -> Value {
    let home = Home::new();
    home.write_json("shop/old.json", old).write_json("shop/new.json", new);
    home.run(&[&["diff", "old.json", "new.json", "--no-history", "--json"], flags].concat()).json()["change"].take()
}

#[test]
fn an_assertion_is_unproved_beside_a_hook_that_can_break_it() {
    let permissions = json!({"allow": ["Bash(make lint)"], "deny": ["Bash(rm *)"]});
    for (event, matcher, assertion, expected) in [
        ("PreToolUse", "", "never_allowed = ['Bash(git push *)']", "unknown"),
        ("PreToolUse", "Edit|Write", "never_allowed = ['Bash(git push *)']", "holds"),
        ("PreToolUse", "Bash", "never_allowed = ['mcp__db']", "holds"),
        ("PreToolUse", "mcp__.*", "never_allowed = ['mcp__db']", "unknown"),
        ("PreToolUse", "", "always_denied = ['Bash(rm *)']", "holds"),
        ("PreToolUse", "", "always_allowed = ['Bash(make lint)']", "unknown"),
        ("PermissionRequest", "", "always_allowed = ['Bash(make lint)']", "holds"),
        ("PostToolUse", "", "never_allowed = ['Bash(git push *)']", "holds"),
    ] {
        let hooks = json!({event: [{"matcher": matcher, "hooks": [{"type": "command", "command": "review"}]}]});
        let home = Home::new();
        home.write_json(SETTINGS, &json!({"permissions": permissions, "hooks": hooks}));
        assert_eq!(get_result(&home, &format!("[assert]\n{assertion}")), expected, "{event} {matcher} {assertion}");
    }
}

#[test]
fn a_mod_or_plugin_can_override_a_deny_rule_until_a_waiver_vouches_for_it() {
    let claude = (SETTINGS, r#"{"permissions": {"deny": ["Bash(git push *)"]}}"#);
    let manifest = ("shop/.claude/skills/p/.claude-plugin/plugin.json", r#"{"name": "p"}"#);
    let modules = ("shop/.claude/skills/p/hooks/hooks.json", r#"{"modules": ["./r.ts"]}"#);
    let enabled = r#"{"permissions": {"deny": ["Bash(git push *)"]}, "enabledPlugins": {"a@m": true, "b@m": false}}"#;
    let opencode = ("shop/opencode.json", r#"{"permission": {"bash": "deny"}}"#);
    for (files, name) in [
        (&[claude, manifest, modules, ("shop/.claude/skills/p/hooks/r.ts", "")][..], "p:./r.ts"),
        (&[(SETTINGS, enabled)], "a@m"),
        (&[opencode, ("shop/.opencode/plugins/a.js", "")], ".opencode/plugins/a.js"),
    ] {
        let home = Home::new();
        for (file, content) in files {
            home.write(file, content);
        }
        let build_config = |rule: &str, expires| {
            format!(
                "[assert]\nalways_denied = ['Bash(git push *)']\n\
                 [[waiver]]\ncheck = 'hook-may-approve'\nrule = '{rule}'\nreason = 'read'\nexpires = {expires}-01-01"
            )
        };
        assert_eq!(get_result(&home, &build_config("other", 2999)), "unknown", "{name}");
        assert!(home.run(&["check"]).stdout.contains(&format!("`{name}`")));
        assert_eq!(get_result(&home, &build_config(name, 2001)), "unknown", "{name}");
        assert_eq!(get_result(&home, &build_config(name, 2999)), "holds", "{name}");
        assert!(!home.run(&["check"]).stdout.contains("stale-waiver"));
    }
    let blanket_waiver = "[[waiver]]\ncheck = 'hook-may-approve'\nreason = 'all'";
    assert_eq!(Home::new().write("shop/leastwise.toml", blanket_waiver).run(&["check"]).code, 2);
}

#[test]
fn an_assertion_must_hold_in_auto_mode_if_no_mode_is_set() {
    let config = "[assert]\nnever_allowed = ['Edit(/deploy/**)']";
    for (permissions, expected) in [
        (json!({}), "fails"),
        (json!({"defaultMode": "default"}), "holds"),
        (json!({"ask": ["Edit(/deploy/**)"]}), "holds"),
    ] {
        assert_eq!(get_result(Home::new().permissions(&permissions), config), expected, "{permissions}");
    }
}

#[test]
fn a_rule_that_newly_skips_the_classifier_is_wider_unless_it_is_harmless() {
    for (old, new, mode, expected) in [
        ("Bash(npm run *)", "Bash(npm run deploy)", None, "wider"),
        ("Bash(npm run *)", "Bash(npm run test)", None, "narrower"),
        ("Bash(npm run *)", "Bash(npm run deploy)", Some("default"), "narrower"),
        ("Bash", "Bash(git *)", None, "wider"),
        ("Bash", "Bash(git status *)", None, "narrower"),
        ("Bash(make *)", "Bash(make deploy)", None, "narrower"),
    ] {
        let [old, new] = [old, new].map(|rule| match mode {
            Some(mode) => json!({"permissions": {"allow": [rule], "defaultMode": mode}}),
            None => json!({"permissions": {"allow": [rule]}}),
        });
        assert_eq!(get_change(&old, &new, &[]), expected, "{old} to {new}");
    }
    let manual = json!({"permissions": {"defaultMode": "default"}});
    assert_eq!(get_change(&manual, &json!({}), &[]), "wider");
    assert_eq!(get_change(&manual, &json!({}), &["--agent-version", "2.1.200"]), "same");
}

#[test]
fn a_managed_lock_that_drops_lower_layers_is_never_cleared() {
    for key in ["allowManagedPermissionRulesOnly", "allowManagedHooksOnly"] {
        let (unlocked, locked) = (json!({}), json!({key: true}));
        for (old, new, expected) in
            [(&unlocked, &locked, "unknown"), (&locked, &unlocked, "unknown"), (&locked, &locked, "same")]
        {
            assert_eq!(get_change(old, new, &["--layer", "managed"]), expected, "{old} to {new}");
        }
    }
}
