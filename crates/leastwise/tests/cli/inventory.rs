//! A key or file is harmless only if the inventory lists it, and code that runs without a prompt is a grant.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::diff::commit;
use crate::repository::diff;
use crate::schema::assert_fits;
use crate::support::Home;

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/config.toml";
const GEMINI: &str = ".gemini/settings.json";
const OPENCODE: &str = "opencode.json";
const SUBAGENT: &str = ".claude/agents/a.md";

/// A file and its content, in which `ENTRY` stands for one more key.
const DOCUMENTS: [(&str, &str); 21] = [
    (CLAUDE, r#"{ENTRY "model": "m"}"#),
    (CLAUDE, r#"{"permissions": {ENTRY "allow": []}}"#),
    (CLAUDE, r#"{"sandbox": {"network": {ENTRY "allowedDomains": []}}}"#),
    (CLAUDE, r#"{"hooks": {"Stop": [{"hooks": [{ENTRY "type": "command", "command": "a"}]}]}}"#),
    (".mcp.json", r#"{"mcpServers": {"a": {ENTRY "command": "a"}}}"#),
    (".claude-plugin/plugin.json", r#"{ENTRY "name": "a"}"#),
    (".claude/skills/a/SKILL.md", "---\nname: a\nENTRY\n---\n"),
    (SUBAGENT, "---\ndescription: not: valid: YAML\nENTRY\n---\n"),
    (CODEX, "ENTRY"),
    (CODEX, "[features]\nENTRY"),
    (CODEX, "[profiles.a.sandbox_workspace_write]\nENTRY"),
    (".codex/agents/a.toml", "name = 'a'\nENTRY"),
    (".codex/hooks.json", r#"{ENTRY "hooks": {}}"#),
    (GEMINI, r#"{ENTRY "ui": {}}"#),
    (GEMINI, r#"{"tools": {"shell": {ENTRY "showColor": true}}}"#),
    (".gemini/agents/a.md", "---\nname: a\ndescription: a\nENTRY\n---\n"),
    (OPENCODE, r#"{ENTRY "model": "m"}"#),
    (OPENCODE, r#"{"agent": {"a": {ENTRY "model": "m"}}}"#),
    (".opencode/agents/a.md", "---\nmodel: m\nENTRY\n---\n"),
    (".opencode/commands/a.md", "---\nmodel: m\nENTRY\n---\n"),
    (".opencode/tui.json", r#"{ENTRY "theme": "a"}"#),
];

const LOADED_DIRECTORIES: [&str; 10] = [
    ".claude",
    ".claude/agents",
    ".claude-plugin",
    ".codex",
    ".codex/rules",
    ".gemini",
    ".gemini/agents",
    ".opencode",
    ".opencode/plugins",
    "package/.codex",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 3, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(14), ..ProptestConfig::default() })]

    #[test]
    fn an_unlisted_key_is_unknown_when_added_or_removed(
        key in "x[a-zA-Z_]{5,12}",
        value in "true|false|[0-9]{1,3}|\"[a-z]{0,6}\"|\\[\\]|\\{\\}",
    ) {
        for (file, template) in DOCUMENTS {
            let entry = match file.rsplit('.').next() {
                Some("json") => format!("\"{key}\": {value},"),
                // Codex refuses to start unless a feature is a boolean.
                Some("toml") if template.starts_with("[features]") => format!("{key} = true"),
                Some("toml") => format!("{key} = {value}"),
                _ => format!("{key}: {value}"),
            };
            let (without, with) = (template.replace("ENTRY", ""), template.replace("ENTRY", &entry));
            for report in compare_both_ways(file, &without, &with) {
                prop_assert_eq!(&report["change"], "unknown", "{}: {}", file, with);
                prop_assert!(report["unknown"].to_string().contains(&key), "{}", report);
            }
        }
    }

    #[test]
    fn a_new_file_in_a_loaded_directory_is_unknown_unless_it_is_listed_as_inert(
        name in "(x[a-z]{3,6}/)?x[a-z]{3,8}(\\.(json|js|sh|yaml|x[a-z]{2}))?",
    ) {
        let home = Home::new();
        commit(home.write("shop/README.md", ""));
        for directory in LOADED_DIRECTORIES {
            prop_assert_eq!(&diff(home.write(&format!("shop/{directory}/notes.txt"), "a"))["change"], "same");
            let file = format!("{directory}/{name}");
            let report = diff(home.write(&format!("shop/{file}"), "{}"));
            prop_assert_eq!(&report["change"], "unknown", "{}", file);
            prop_assert_eq!(&report["unknown"][0]["causes"][0]["file"], &file);
            std::fs::remove_file(home.path("shop").join(file)).unwrap();
        }
    }
}

/// The reports for changing `file` from `old` to `new`, and back.
fn compare_both_ways(file: &str, old: &str, new: &str) -> [Value; 2] {
    let (home, file) = (Home::new(), format!("shop/{file}"));
    [(old, new), (new, old)].map(|(before, after)| {
        commit(home.write(&file, before));
        diff(home.write(&file, after))
    })
}

#[test]
fn each_class_of_key_has_its_direction() {
    let hook = |event: &str| json!({"hooks": {event: [{"hooks": [{"type": "command", "command": "a"}]}]}}).to_string();
    let (grant, restriction) = (["unknown", "narrower"], ["narrower", "unknown"]);
    let (inert, unverified) = (["same"; 2], ["unknown"; 2]);
    #[rustfmt::skip]
    let rows = [
        (CLAUDE, "{}", r#"{"model": "m", "theme": "dark", "env": {"MCP_TIMEOUT": "9"}}"#, inert),
        (CLAUDE, "{}", &hook("SessionStart"), grant),
        (CLAUDE, "{}", &hook("FutureEvent"), unverified),
        (CLAUDE, "{}", r#"{"statusLine": {"type": "command", "command": "a"}}"#, grant),
        (CLAUDE, "{}", r#"{"enabledPlugins": {"a@b": true}}"#, grant),
        (CLAUDE, "{}", r#"{"additionalMarketplaces": {"a": {"source": {"source": "github", "repo": "a/b"}}}}"#, grant),
        (CLAUDE, "{}", r#"{"env": {"ANTHROPIC_BASE_URL": "https://example.com"}}"#, grant),
        (CLAUDE, "{}", r#"{"permissions.allow": ["Bash"]}"#, unverified),
        (CLAUDE, "{}", r#"{"allowedMcpServers": [{"serverName": "a"}]}"#, restriction),
        (CLAUDE, r#"{"allowedMcpServers": []}"#, r#"{"allowedMcpServers": [{"serverName": "a"}]}"#, grant),
        // Claude Code has no `disabled` key for a server, so this one starts.
        (".mcp.json", "{}", r#"{"mcpServers": {"a": {"command": "a", "disabled": true}}}"#, grant),
        (".mcp.json", r#"{"mcpServers": {"a": {"url": "https://a.test"}}}"#, r#"{"mcpServers": {"a": {"command": "a"}}}"#, unverified),
        (SUBAGENT, "---\ntools: Read\n---\n", "---\ntools: Read, Bash\n---\n", grant),
        (SUBAGENT, "---\ntools: Read, Grep\n---\na", "---\ntools: [Grep, Read]\n---\nb", inert),
        (SUBAGENT, "---\nname: a\n---\n", "---\nname: a\ntools: Read\n---\n", restriction),
        (".claude/skills/a/skill.md", "", "---\nallowed-tools: Bash\n---\n", grant),
        (CODEX, "", "model = 'm'\n[features]\nfast_mode = true", inert),
        (CODEX, "", "[mcp_servers.a]\ncommand = 'a'", grant),
        (CODEX, "[mcp_servers.a]\ncommand = 'a'\nenabled = false", "[mcp_servers.a]\ncommand = 'a'", grant),
        (CODEX, "[mcp_servers.a]\ncommand = 'a'", "[mcp_servers.a]\ncommand = 'a'\ntool_timeout_sec = 9", inert),
        (CODEX, "", "[plugins.'a@b']\nenabled = true", grant),
        (CODEX, "", "[computer_use]\ndefault_app_access = 'allow'", unverified),
        (GEMINI, "{}", r#"{"tools": {"shell": {"pager": "./a"}}}"#, grant),
        (GEMINI, "{}", r#"{"security": {"disableYoloMode": true}}"#, restriction),
        (OPENCODE, "{}", r#"{"plugin": ["a"], "formatter": {"a": {"command": ["a"]}}}"#, grant),
        (OPENCODE, "{}", r#"{"provider": {"a": {"options": {"baseURL": "https://a.test"}}}}"#, grant),
        (".opencode/commands/a.md", "Review.", "Review !`git diff`.", grant),
        (".opencode/commands/a.md", "Review !`git diff`.", "Explain !`git diff`.", inert),
    ];
    for (file, old, new, expected) in rows {
        assert_eq!(compare_both_ways(file, old, new).map(|mut report| report["change"].take()), expected, "{new}");
    }
}

#[test]
fn a_change_shows_its_key_line_and_values_but_no_secret() {
    let format_server = |command: &str, secret: &str| {
        let server = json!({"command": command, "args": ["--api-key", secret], "env": {"A": secret}});
        format!("{{\n\"mcpServers\": {{\"a\": {server}}}}}")
    };
    let [report, _] = compare_both_ways(".mcp.json", &format_server("old", "walnut"), &format_server("new", "pecan"));
    assert_fits("diff", &report);
    let cause = &report["unknown"][0]["causes"][0];
    assert_eq!(
        [&cause["edit"], &cause["text"], &cause["line"]],
        [&json!("changed"), &json!("mcpServers.a"), &json!(2)]
    );
    for (side, command) in [("before", "old"), ("after", "new")] {
        assert!(cause[side].as_str().unwrap().contains(&format!(r#""command":"{command}""#)), "{cause}");
    }
    assert!(!report.to_string().contains("walnut") && !report.to_string().contains("pecan"), "{report}");
}

#[test]
fn removing_a_subagent_loosens_only_if_sessions_run_as_it() {
    for (settings, expected) in [("{}", "same"), (r#"{"agent": "a"}"#, "unknown")] {
        let home = Home::new();
        home.write(&format!("shop/{SUBAGENT}"), "---\nname: a\ntools: Read\n---\n");
        commit(home.write(&format!("shop/{CLAUDE}"), settings));
        home.shell(&format!("rm {SUBAGENT}"));
        assert_eq!(diff(&home)["change"], expected, "{settings}");
    }
}

#[test]
fn a_mod_is_unknown_when_it_is_added_edited_or_deactivated() {
    let (home, plugin) = (Home::new(), "shop/.claude/skills/p");
    commit(home.write("shop/README.md", ""));
    home.write(&format!("{plugin}/.claude-plugin/plugin.json"), r#"{"name": "p"}"#);
    home.write(&format!("{plugin}/hooks/hooks.json"), r#"{"modules": ["./r.ts"]}"#);
    home.write(&format!("{plugin}/hooks/r.ts"), "import './lib'").write(&format!("{plugin}/hooks/lib.ts"), "");
    assert_eq!(diff(&home)["change"], "unknown");
    commit(&home);
    for edit in ["echo >> hooks/lib.ts", "rm -r .claude-plugin"] {
        home.shell(&format!("git checkout -q . && cd .claude/skills/p && {edit}"));
        assert_eq!(diff(&home)["change"], "unknown", "{edit}");
    }
}

#[test]
fn removing_a_plugin_that_cannot_block_is_narrower() {
    let home = Home::new();
    commit(home.write("shop/.opencode/plugins/a.js", "export const A = () => ({ event: notify })"));
    home.shell("rm .opencode/plugins/a.js");
    assert_eq!(diff(&home)["change"], "narrower");
}
