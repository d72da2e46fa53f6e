//! Codex's layers, permission profiles and requirements, through `why`, `check` and `diff`.

use crate::support::Home;
use crate::transcript::rows;

const PROJECT_CONFIG: &str = "shop/.codex/config.toml";
const WORKSPACE_WRITE: &str = "sandbox_mode = 'workspace-write'\n";
const DEV_PROFILE: &str = "default_permissions = 'dev'\n[permissions.dev]\nextends = ':workspace'\n";

fn write_user_config(home: &Home, text: &str) {
    let project = home.path("shop").canonicalize().unwrap();
    home.write(".codex/config.toml", format!("{text}\n[projects.'{}']\ntrust_level = 'trusted'\n", project.display()));
}

#[track_caller]
fn get_decision(home: &Home, arguments: &[&str]) -> String {
    let system_root = home.path("root");
    std::fs::create_dir_all(&system_root).unwrap();
    let command = ["why", "--json", "--agent", "codex", "--system-root", system_root.to_str().unwrap()];
    home.run(&[&command, arguments].concat()).json()["decision"].as_str().unwrap().to_owned()
}

fn list_finding_ids(config: &str, arguments: &[&str]) -> Vec<String> {
    let home = Home::new();
    home.write(PROJECT_CONFIG, config);
    rows(&home.run(&[&["check", "--json"], arguments].concat()).json()["findings"], &["id"])
}

fn compare_files(name: &str, old_text: &str, new_text: &str) -> String {
    let home = Home::new();
    let [old_path, new_path] = ["old", "new"].map(|directory| format!("{directory}/{name}"));
    home.write(&format!("shop/{old_path}"), old_text).write(&format!("shop/{new_path}"), new_text);
    home.run(&["diff", "--json", &old_path, &new_path]).json()["change"].as_str().unwrap().to_owned()
}

#[test]
fn a_loosening_through_precedence_or_a_profile_is_wider() {
    let with_entries = |entries: &str| format!("{DEV_PROFILE}[permissions.dev.filesystem]\n{entries}");
    let with_domain = |host: &str| {
        format!(
            "features.network_proxy = true\n{DEV_PROFILE}network = {{enabled = true, domains = {{'{host}' = 'allow'}}}}"
        )
    };
    let masked = "sandbox_mode = 'danger-full-access'\nprofile = 'a'\nprofiles.a.sandbox_mode = 'workspace-write'";
    let changes = [
        (WORKSPACE_WRITE.to_owned(), format!("{WORKSPACE_WRITE}default_permissions = ':danger-full-access'")),
        (WORKSPACE_WRITE.to_owned(), masked.to_owned()),
        (DEV_PROFILE.to_owned(), format!("{DEV_PROFILE}workspace_roots = {{'/srv/other' = true}}")),
        (DEV_PROFILE.to_owned(), format!("{DEV_PROFILE}network.enabled = true")),
        (DEV_PROFILE.to_owned(), with_entries("':workspace_roots'.'.git' = 'write'")),
        (with_entries("':tmpdir' = 'read'"), DEV_PROFILE.to_owned()),
        (with_entries("'~/*.{pem,key}' = 'deny'"), with_entries("'~/*.pem' = 'deny'")),
        (with_entries("'~/**/*.pem' = 'deny'"), with_entries("'~/**/*.pem' = 'deny'\nglob_scan_max_depth = 2")),
        (with_domain("example.com"), with_domain("**.example.com")),
    ];
    for (old_text, new_text) in changes {
        assert_eq!(compare_files("config.toml", &old_text, &new_text), "wider", "{new_text}");
    }
}

#[test]
fn selecting_a_profile_that_opens_a_socket_is_not_the_same() {
    let profiles = "permissions.a.extends = ':workspace'\n\
                    permissions.b = {extends = 'a', network.unix_sockets.'/run/example.sock' = 'allow'}\n\
                    permissions.c.extends = 'a'";
    let select = |name: &str| format!("default_permissions = '{name}'\n{profiles}");
    assert_eq!(compare_files("config.toml", &select("a"), &select("b")), "unknown");
    assert_eq!(compare_files("config.toml", &select("a"), &select("c")), "same");
}

#[test]
fn removing_a_requirement_is_wider() {
    for requirement in [
        "allowed_sandbox_modes = ['read-only', 'workspace-write']",
        "allowed_approval_policies = ['untrusted']",
        "allowed_web_search_modes = []",
        "permissions.filesystem.deny_read = ['~/.ssh']",
    ] {
        assert_eq!(compare_files("requirements.toml", requirement, ""), "wider", "{requirement}");
    }
}

#[test]
fn checks_read_the_effective_configuration() {
    let open_profile = format!("{DEV_PROFILE}filesystem.'~' = 'write'\nnetwork.enabled = true");
    assert_eq!(list_finding_ids(&open_profile, &[]), ["codex-broad-writable-root", "codex-open-network"]);
    let overriding = format!("{WORKSPACE_WRITE}default_permissions = ':danger-full-access'");
    assert_eq!(list_finding_ids(&overriding, &[]), ["codex-full-access"]);
    let ignored =
        format!("sandbox_mode = 'danger-full-access'\nsandbox_workspace_write.network_access = true\n{DEV_PROFILE}");
    assert_eq!(list_finding_ids(&ignored, &[]), [""; 0]);
}

#[test]
fn a_retired_value_is_unusable_except_in_a_release_that_accepts_it() {
    let config = "approval_policy = 'untrusted'";
    assert_eq!(list_finding_ids(config, &[]), ["unusable-settings"]);
    assert_eq!(list_finding_ids(config, &["--agent", "codex", "--agent-version", "0.148.0"]), [""; 0]);

    let home = Home::new();
    write_user_config(&home, "profile = 'a'\nprofiles.a.sandbox_mode = 'read-only'");
    let stdout = home.run(&["why", "--agent", "codex", "ls"]).stdout;
    assert!(stdout.contains("`profile` is no longer supported"), "{stdout}");
    assert_eq!(get_decision(&home, &["--agent-version", "0.133.0", "Edit(a.txt)"]), "ask");
}

#[test]
fn a_higher_layer_replaces_the_tool_lists_of_a_server() {
    let home = Home::new();
    write_user_config(&home, "[mcp_servers.docs]\ncommand = 'docs'\nenabled_tools = ['a']\ndisabled_tools = ['b']");
    assert_eq!(get_decision(&home, &["mcp__docs__b"]), "deny");
    home.write(PROJECT_CONFIG, "[mcp_servers.docs]\nenabled_tools = ['b']\ndisabled_tools = []");
    assert_eq!(["mcp__docs__a", "mcp__docs__b"].map(|call| get_decision(&home, &[call])), ["deny", "ask"]);
}

#[test]
fn domains_restrict_the_network_only_behind_the_proxy() {
    let home = Home::new();
    let profile =
        format!("{DEV_PROFILE}network = {{enabled = true, domains = {{'*.a.test' = 'allow', 'b.a.test' = 'deny'}}}}");
    let decide =
        || ["c.a.test", "b.a.test", "a.test"].map(|host| get_decision(&home, &[&format!("WebFetch(https://{host}/)")]));
    write_user_config(&home, &profile);
    assert_eq!(decide(), ["allow"; 3]);
    write_user_config(&home, &format!("features.network_proxy = true\n{profile}"));
    assert_eq!(decide(), ["allow", "deny", "ask"]);
}

#[cfg(unix)]
#[test]
fn a_required_denial_holds_in_every_mode() {
    let home = Home::new();
    write_user_config(&home, WORKSPACE_WRITE);
    home.write("root/etc/codex/requirements.toml", "permissions.filesystem.deny_read = ['/srv/secret']");
    for mode in ["read-only", "workspace-write", "danger-full-access"] {
        let decisions =
            ["Read(//srv/secret/a)", "Read(//srv/a)"].map(|call| get_decision(&home, &["--mode", mode, call]));
        assert_eq!(decisions, ["deny", "allow"], "{mode}");
    }
}

#[test]
fn a_list_of_whole_commands_gets_no_corrected_rule() {
    let home = Home::new();
    let get_output = |pattern: &str| {
        home.write("shop/.codex/rules/a.rules", format!("prefix_rule({pattern}, 'forbidden')"));
        home.run(&["check"]).stdout
    };
    assert!(get_output("['git push', '-f']").contains(r#"["git", "push", "-f"]"#));
    assert!(!get_output("['git push --force', 'git push -f']").contains(r#"["git", "push""#));
}

#[test]
#[cfg(unix)]
fn a_linked_rules_file_is_ignored_and_a_linked_rules_directory_is_loaded() {
    let home = Home::empty();
    write_user_config(&home, "");
    home.write("shop/.codex/rules/a.rules", "prefix_rule(['git', 'push'], 'forbidden')\n");
    home.write("dotfiles/b.rules", "prefix_rule(['git', 'tag'], 'forbidden')\n");
    home.shell("ln -s ../dotfiles ../.codex/rules && git init -q && git add . && git commit -qm rules");
    assert_eq!(get_decision(&home, &["git push"]), "deny");
    home.shell("mv .codex/rules/a.rules . && ln -s ../../a.rules .codex/rules/a.rules");
    assert_eq!(get_decision(&home, &["git push"]), "allow");
    assert_eq!(get_decision(&home, &["git tag"]), "deny");
    assert!(home.run(&["check"]).stdout.contains("symbolic link"));
    let compare_with_head = || home.run(&["diff", "--json", "--git-ref", "HEAD"]).json()["change"].clone();
    assert_eq!(compare_with_head(), "wider");
    home.shell("git add . && git commit -qm link && rm .codex/rules/a.rules && cp a.rules .codex/rules");
    assert_ne!(compare_with_head(), "same");
}

#[test]
fn a_writable_root_with_programs_or_settings_is_flagged() {
    let list_ids = |root: &str| list_finding_ids(&format!("sandbox_workspace_write.writable_roots = ['{root}']"), &[]);
    for root in ["~/.codex", "../.git", "~/.local/bin", "/etc", "/usr", "~/.config", "/Users/a/.zshrc"] {
        assert_eq!(list_ids(root), ["codex-broad-writable-root"], "{root}");
    }
    for root in ["~/.codex/memories", "~/.config/example", "~/.cargo/registry", "/usr/src/app"] {
        assert!(list_ids(root).is_empty(), "{root}");
    }
    let profile = format!("{DEV_PROFILE}filesystem.':workspace_roots'.'.git' = 'write'");
    assert_eq!(list_finding_ids(&profile, &[]), ["codex-broad-writable-root"]);
}

#[test]
fn a_subagent_selects_a_profile_from_the_configuration() {
    let home = Home::new();
    home.write(PROJECT_CONFIG, format!("{DEV_PROFILE}[permissions.w]\nfilesystem.'~' = 'write'"));
    let list_ids = || rows(&home.run(&["check", "--json"]).json()["findings"], &["id"]);
    assert!(list_ids().is_empty());
    home.write("shop/.codex/agents/w.toml", "default_permissions = 'w'");
    assert_eq!(list_ids(), ["codex-broad-writable-root"]);
}

#[test]
#[cfg(unix)]
fn the_sandbox_applies_to_the_target_of_a_symbolic_link() {
    let home = Home::new();
    write_user_config(&home, &format!("{DEV_PROFILE}filesystem = {{'~' = 'read', '~/secret' = 'deny'}}"));
    home.write("secret/a.png", "").write("other/a.png", "").write("shop/src/a.png", "");
    home.shell("ln -s ../secret denied && ln -s ../other outside && ln -s src inside");
    for (call, expected) in [
        ("Read(denied/a.png)", "deny"),
        ("Read(outside/a.png)", "allow"),
        ("Edit(outside/b)", "deny"),
        ("Edit(inside/b)", "allow"),
    ] {
        assert_eq!(get_decision(&home, &[call]), expected, "{call}");
    }
}

#[test]
fn an_example_call_gives_a_trailing_option_its_value() {
    let home = Home::new();
    home.write("shop/.codex/rules/a.rules", "prefix_rule(['git', '-C'])\n");
    let output = home.run(&["check", "--json"]).stdout;
    assert!(output.contains("git -C . push --force") && !output.contains("git -C push"), "{output}");
}
