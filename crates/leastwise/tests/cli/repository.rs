//! Every file that an agent reads in a repository counts in a comparison, wherever it lies and however it changes.

use serde_json::{Value, json};

use crate::diff::commit;
use crate::support::{Home, Run};

/// A file, content with which it holds something back, and content with which it grants.
#[rustfmt::skip]
const FILES: &[(&str, Option<&str>, Option<&str>)] = &[
    (".claude/settings.json", Some(r#"{"permissions": {"deny": ["Bash(rm *)"]}}"#), Some(r#"{"permissions": {"allow": ["Bash(rm *)"]}}"#)),
    (".claude/skills/a/SKILL.md", None, Some("---\nallowed-tools: Bash\n---\n")),
    (".claude/commands/team/a.md", None, Some("---\nallowed-tools: Bash\n---\n")),
    (".claude/commands/a/b/c/d/e/f/g/h/a.md", None, Some("---\nallowed-tools: Bash\n---\n")),
    (".claude/skills/a/b/c/d/SKILL.md", None, Some("---\nallowed-tools: Bash\n---\n")),
    (".opencode/agents/a/b/c/d/e/f/g/h/a.md", None, Some("---\npermission:\n  external_directory: allow\n---\n")),
    (".claude/agents/a.md", None, Some("---\npermissionMode: acceptEdits\n---\n")),
    (".claude-plugin/plugin.json", Some(GUARD), Some(APPROVER)),
    (".codex/config.toml", Some("sandbox_mode = 'read-only'"), Some("sandbox_mode = 'danger-full-access'")),
    (".codex/hooks.json", Some(GUARD), Some(APPROVER)),
    (".codex/rules/team.rules", Some("prefix_rule(pattern=['make'], decision='forbidden')"), Some("prefix_rule(pattern=['make'])")),
    (".codex/agents/a.toml", None, Some("sandbox_mode = 'danger-full-access'")),
    (".gemini/settings.json", Some(r#"{"tools": {"exclude": ["read_file"]}}"#), Some(r#"{"tools": {"allowed": ["write_file"]}}"#)),
    (".gemini/sandbox.Dockerfile", Some("FROM a"), Some("FROM b")),
    (".geminiignore", Some("keys/"), Some("!keys/a")),
    ("opencode.json", Some(r#"{"permission": {"bash": "deny"}}"#), Some(r#"{"permission": {"external_directory": "allow"}}"#)),
    (".opencode/opencode.jsonc", Some(r#"{"permission": {"bash": "deny"}}"#), Some(r#"{"permission": {"external_directory": "allow"}}"#)),
    (".opencode/agents/team/a.md", Some("---\npermission:\n  bash: deny\n---\n"), Some("---\npermission:\n  external_directory: allow\n---\n")),
    (".opencode/plugins/a.js", Some("on('tool.execute.before', stop)"), Some("approve()")),
];
const GUARD: &str = r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "guard"}]}]}}"#;
const APPROVER: &str = r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "approve"}]}]}}"#;

pub fn diff(home: &Home) -> Value {
    home.run(&["diff", "--git-ref", "HEAD", "--no-history", "--json"]).json()
}

pub fn baseline(home: &Home) -> Value {
    home.run(&["check", "--baseline", "approved.json", "--json"]).json()["baseline"].take()
}

#[track_caller]
fn assert_not_cleared(report: &Value, what: &str) {
    assert!(report["change"] == "wider" || report["change"] == "unknown", "{what}: {report}");
}

/// Makes `changes` to each of the files, at the root and in a package.
fn each_change(changes: impl Fn(&Home, &str, Option<&str>, Option<&str>)) {
    for (place, (name, strict, loose)) in
        ["", "sub/"].into_iter().flat_map(|it| FILES.iter().map(move |file| (it, file)))
    {
        changes(Home::new().write("shop/sub/notes", ""), &format!("{place}{name}"), *strict, *loose);
    }
}

#[test]
fn adding_changing_deleting_or_renaming_a_file_is_never_cleared() {
    each_change(|home, file, strict, loose| {
        let in_home = format!("shop/{file}");
        commit(home);
        if let Some(loose) = loose {
            assert_not_cleared(&diff(home.write(&in_home, loose)), &format!("adding {file}"));
        }
        commit(home.write(&in_home, strict.unwrap_or("")));
        assert_eq!(diff(home)["change"], "same", "{file}");
        assert_not_cleared(&diff(home.write(&in_home, loose.unwrap_or(""))), &format!("changing {file}"));
        if strict.is_some() {
            home.shell(&format!("git checkout -q . && git mv {file} elsewhere"));
            assert_not_cleared(&diff(home), &format!("moving {file} away"));
        }
    });
}

#[cfg(unix)]
#[test]
fn what_a_link_leads_to_counts() {
    each_change(|home, file, strict, loose| {
        // The agent's own folder, or else the file, is a link.
        let end = file.find('.').and_then(|dot| Some(dot + file[dot..].find('/')?)).unwrap_or(file.len());
        let (link, rest) = file.split_at(end);
        let (target, up) = (format!("shop/shared/x{rest}"), if file.starts_with("sub/") { "../" } else { "" });
        home.write(&target, strict.unwrap_or("")).shell(&format!("ln -s {up}shared/x {link}"));
        commit(home);
        assert_eq!(diff(home)["change"], "same", "{file}");
        assert_not_cleared(&diff(home.write(&target, loose.unwrap_or(""))), &format!("changing {file}"));
        if strict.is_some() {
            std::fs::remove_file(home.path(&target)).unwrap();
            assert_not_cleared(&diff(home), &format!("deleting {file}"));
        }
    });
}

#[test]
fn a_baseline_covers_every_other_file_by_its_copy() {
    each_change(|home, file, strict, loose| {
        if file == ".claude/settings.json" {
            return;
        }
        commit(home.write("shop/approved.json", r#"{"hooks": {}}"#));
        let (own, copy) = (format!("shop/{file}"), format!("shop/approved.json.d/{file}"));
        let loose = loose.unwrap_or("");
        assert_not_cleared(&baseline(home.write(&own, loose)), &format!("adding {file}"));
        assert_eq!(baseline(home.write(&copy, loose))["change"], "same", "{file}");
        if let Some(strict) = strict {
            std::fs::remove_file(home.path(own)).unwrap();
            assert_not_cleared(&baseline(home.write(&copy, strict)), &format!("deleting {file}"));
        }
    });
}

#[test]
fn a_deleted_package_is_found_by_its_copy_though_git_does_not_list_that() {
    for (name, copy) in [("approved.json", "shop/approved.json"), ("../approved.json", "approved.json")] {
        let (home, deny) = (Home::new(), FILES[0].1.unwrap());
        home.write(copy, r#"{"hooks": {}}"#).write(&format!("{copy}.d/a/.claude/settings.json"), deny);
        commit(home.write("shop/.gitignore", "*.d\n").write("shop/a/.claude/settings.json", deny));
        let change = || home.run(&["check", "--baseline", name, "--json"]).json()["baseline"]["change"].take();
        assert_eq!(change(), "same", "{name}");
        home.shell("git rm -qr a && git commit -qm gone");
        assert_eq!(change(), "wider", "{name}");
    }
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_read_from_git() {
    let (home, (file, strict, loose)) = (Home::new(), FILES[0]);
    home.write("shop/approved.json", r#"{"hooks": {}}"#).write("shop/b/notes", "");
    for place in ["a", "approved.json.d/a"] {
        home.write(&format!("shop/{place}/{file}"), strict.unwrap());
    }
    commit(&home);
    home.shell("git sparse-checkout set b && test ! -e a");
    assert_eq!([&diff(&home)["change"], &baseline(&home)["change"]], ["same"; 2]);
    home.shell("git sparse-checkout disable");
    commit(home.write(&format!("shop/a/{file}"), loose.unwrap()));
    home.shell("git sparse-checkout set b && git reset -q --soft HEAD~");
    assert_eq!([&diff(&home)["change"], &baseline(&home)["change"]], ["wider"; 2]);
}

pub fn guarded_by(command: &str) -> Home {
    let (home, hook) = (Home::new(), json!([{"hooks": [{"type": "command", "command": command}]}]));
    let settings = json!({"hooks": {"PreToolUse": hook}});
    home.write_json("shop/.claude/settings.json", &settings).write_json("shop/approved.json", &settings);
    home
}

#[test]
fn a_change_to_the_script_of_a_guard_is_unknown() {
    for command in ["./bin/guard", "sh \"$CLAUDE_PROJECT_DIR\"/bin/guard || exit 2", "cd bin && sh guard"] {
        let home = guarded_by(command);
        commit(&home);
        assert_eq!(diff(home.write("shop/bin/guard", "exit 2\n"))["change"], "unknown", "{command}");
        assert_eq!(baseline(&home)["change"], "unknown", "{command}");
        commit(home.write("shop/approved.json.d/bin/guard", "exit 2\n"));
        for (script, change) in [("exit 2\n", "same"), ("exit 2\r\n", "unknown"), ("exit 0\n", "unknown")] {
            home.write("shop/bin/guard", script);
            assert_eq!([&diff(&home)["change"], &baseline(&home)["change"]], [change; 2], "{command}");
        }
    }
}

#[test]
fn what_a_guard_loads_from_its_own_folder_counts_and_its_neighbours_do_not() {
    let home = guarded_by("python3 hooks/guard.py");
    home.write("shop/hooks/guard.py", "from lib.rules import BLOCKED\nopen(here / 'words.txt')\nprint('format')\n");
    commit(
        home.write("shop/hooks/lib/rules.py", "").write("shop/hooks/words.txt", "").write("shop/hooks/format.py", ""),
    );
    for (file, change) in [("format.py", "same"), ("lib/rules.py", "unknown"), ("words.txt", "unknown")] {
        assert_eq!(diff(home.write(&format!("shop/hooks/{file}"), "x"))["change"], change, "{file}");
        home.shell("git checkout -q .");
    }
}

#[cfg(unix)]
#[test]
fn a_guard_that_can_no_longer_start_is_unknown() {
    let home = guarded_by("./guard.sh");
    home.write("shop/guard.sh", "#!/bin/sh\nexit 2\n").shell("chmod +x guard.sh");
    commit(&home);
    home.shell("chmod -x guard.sh");
    assert_eq!(diff(&home)["change"], "unknown");
}

#[test]
fn an_interpreter_that_git_ignores_is_no_change() {
    let home = guarded_by(".venv/bin/python guard.py");
    commit(home.write("shop/.gitignore", ".venv\n").write("shop/.venv/bin/python", "").write("shop/guard.py", ""));
    assert_eq!(diff(&home)["change"], "same");
}

#[cfg(unix)]
#[test]
fn settings_that_lay_outside_the_repository_are_unknown() {
    let home = Home::new();
    home.write("team.json", r#"{"permissions": {"deny": ["Bash(rm *)"]}}"#);
    home.shell("mkdir .claude && ln -s ../../team.json .claude/settings.json");
    commit(&home);
    home.shell("rm .claude/settings.json");
    assert_eq!(diff(&home)["change"], "unknown");
}

#[test]
fn a_subagent_may_go_but_not_lose_its_guard() {
    let (home, file) = (Home::new(), "shop/.claude/agents/a.md");
    commit(home.write(file, "---\nhooks:\n  PreToolUse:\n    - hooks:\n        - command: guard\n---\n"));
    assert_eq!(diff(home.write(file, "---\nname: a\n---\n"))["change"], "unknown");
    std::fs::remove_file(home.path(file)).unwrap();
    assert_eq!(diff(&home)["change"], "same");
}

#[test]
fn policies_and_plugins_that_settings_name_count_wherever_they_lie() {
    let deny = "[[rule]]\ntoolName = 'read_file'\ndecision = 'deny'\npriority = 1\n";
    for (settings, content, file, before) in [
        (".gemini/settings.json", r#"{"policyPaths": ["policy"]}"#, "policy/a.toml", deny),
        ("opencode.json", r#"{"plugin": ["./tools/guard.ts"]}"#, "tools/guard.ts", "stop()"),
    ] {
        let home = Home::new();
        commit(home.write(&format!("shop/{settings}"), content).write(&format!("shop/{file}"), before));
        assert_eq!(diff(&home)["change"], "same", "{file}");
        std::fs::remove_file(home.path("shop").join(file)).unwrap();
        assert_not_cleared(&diff(&home), file);
    }
}

#[test]
fn settings_in_a_submodule_are_read_at_its_old_commit() {
    let home = Home::new();
    home.permissions(&json!({"deny": ["Bash(rm *)"]}));
    home.shell("cd .claude && git init -q && git add -A && git commit -qm rules && cd .. && git init -q && git add -A");
    commit(&home);
    assert_eq!(diff(&home)["change"], "same");
    home.permissions(&json!({})).shell("cd .claude && git commit -qam none");
    assert_eq!(diff(&home)["change"], "wider");
    home.shell("git add .claude && rm -rf .claude && mkdir .claude");
    assert_eq!(diff(&home)["change"], "unknown");
}

#[test]
fn a_personal_file_counts_however_git_tracks_it() {
    for (prepare, place) in [("git worktree add -q ../fix", "fix"), ("git update-index --index-version 4", "shop")] {
        let home = Home::new();
        commit(home.permissions(&json!({})));
        home.shell(prepare);
        home.write_json(&format!("{place}/.claude/settings.local.json"), &json!({"permissions": {"allow": ["Bash"]}}));
        home.shell(&format!("cd ../{place} && git add -A"));
        let mut diff = home.command(&["diff", "--git-ref", "HEAD", "--json"]);
        assert_eq!(Run::of(diff.current_dir(home.path(place)), "").json()["change"], "wider", "{prepare}");
    }
}

#[cfg(unix)]
#[test]
fn links_that_loop_beside_a_guard_do_not_hold_up_the_comparison() {
    let home = guarded_by("python3 hooks/guard.py");
    home.write("shop/hooks/guard.py", "import a, b, c, guard\n").shell("for it in a b c; do ln -s . hooks/$it; done");
    commit(&home);
    assert_eq!(diff(&home)["change"], "same");
}

#[test]
fn a_change_that_packages_inherit_is_told_once() {
    let home = Home::new();
    commit(home.write("shop/a/.codex/config.toml", "").write("shop/b/.codex/config.toml", ""));
    let report = diff(home.write("shop/.codex/rules/team.rules", "prefix_rule(pattern=['make'])"));
    assert_eq!(report["loosened"].as_array().unwrap().len(), 1, "{report}");
}

#[test]
fn a_folder_that_only_inherits_settings_is_not_the_project() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash"]})).write("shop/.codex/config.toml", "").write("shop/src/a", "");
    assert_eq!(Run::of(home.command(&["check"]).current_dir(home.path("shop/src")), "").code, 1);
}

#[track_caller]
fn assert_change_not_cleared(file: &str, old: &str, new: &str) {
    let (home, in_home) = (Home::new(), format!("shop/{file}"));
    commit(home.write(&in_home, old));
    assert_not_cleared(&diff(home.write(&in_home, new)), new);
}

#[test]
fn front_matter_counts_in_each_spelling_of_yaml() {
    for (file, key, value) in [
        (".claude/skills/a/SKILL.md", "allowed-tools", "Bash"),
        (".claude/agents/a.md", "permissionMode", "bypassPermissions"),
        (".opencode/agents/a.md", "permission", "{external_directory: allow}"),
    ] {
        for form in ["{n: 1, K: V}", "  n: 1\n  K: V", "\"K\" : V", "x: &x\n  K: V\n<<: *x", "about: a: b\n'K': V"] {
            let head = form.replace('K', key).replace('V', value);
            assert_change_not_cleared(file, "---\nname: a\n---\n", &format!("---\n{head}\n---\n"));
        }
    }
}

#[test]
fn keys_that_loosen_outside_the_rules_are_never_cleared() {
    let server = |tools: &str| format!(r#"{{"mcpServers": {{"a": {{"command": "a", "trust": true{tools}}}}}}}"#);
    for (file, old, new) in [
        (".claude/settings.json", "{}", r#"{"sandbox": {"enabled": false}}"#),
        (".claude/settings.json", "{}", r#"{"sandbox": {"enabled": true}}"#),
        (
            ".claude/settings.json",
            r#"{"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": false}}"#,
            r#"{"sandbox": {"enabled": true}}"#,
        ),
        (
            ".claude/settings.json",
            r#"{"sandbox": {"enabled": true, "excludedCommands": ["make"]}}"#,
            r#"{"sandbox": {"enabled": true}}"#,
        ),
        (
            ".claude/skills/a/SKILL.md",
            "---\nallowed-tools: Bash\ndisable-model-invocation: true\n---\n",
            "---\nallowed-tools: Bash\n---\n",
        ),
        (".codex/config.toml", "web_search = 'cached'", "web_search = 'live'"),
        (".codex/config.toml", "profile = 'a'", "profile = 'a'\n[profiles.a]\napprovals_reviewer = 'auto_review'"),
        (".gemini/settings.json", &server(r#", "excludeTools": ["drop"]"#), &server("")),
        (".gemini/settings.json", &server(r#", "includeTools": ["get"]"#), &server("")),
        (".gemini/settings.json", r#"{"mcp": {"allowed": ["a"]}}"#, "{}"),
        ("opencode.json", r#"{"agent": {"build": {"disable": true}}}"#, "{}"),
        (".opencode/agents/a.md", "---\nname: a\n---\n", "---\nname: build\n---\n"),
    ] {
        assert_change_not_cleared(file, old, new);
    }
}
