//! Whether git tracks a file must not depend on the format of its index.

use serde_json::json;

use crate::support::Home;

#[test]
fn a_tracked_local_file_grants_nothing_in_an_untrusted_repository() {
    let commands = [
        ("git add .claude/a.md", "allow"),
        ("git add -f .claude", "ask"),
        ("git add -f .claude && git update-index --index-version 4", "ask"),
        ("git add -f .claude && git update-index --split-index", "ask"),
    ];
    for (command, expected) in commands {
        let home = Home::empty();
        home.write("shop/.claude/a.md", "");
        home.write_json("shop/.claude/settings.local.json", &json!({"permissions": {"allow": ["Bash(make *)"]}}));
        home.shell(&format!("git init -q && {command}"));
        assert_eq!(home.run(&["why", "make x", "--json"]).json()["decision"], expected, "{command}");
    }
}
