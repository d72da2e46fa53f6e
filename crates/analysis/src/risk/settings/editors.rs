//! Blanket approval in the files of Cursor, VS Code and Copilot.

use fancy_regex::Regex;
use leastwise_agents::editors::{EditorFile, EditorSetting};
use leastwise_model::{Check, Masked, Severity, text};

use super::{Hit, quoted};

pub(super) static BLANKET_APPROVAL: Check = Check {
    id: "editor-approves-everything",
    severity: Severity::High,
    title: "Cursor, VS Code or Copilot approves every command or tool",
    why: "Everyone who opens the repository then lets the assistant act without a prompt.",
    remedy: "Remove the entry, or list the commands that the project needs.",
    flags: &[
        ".cursor/cli.json\n{\"permissions\": {\"allow\": [\"Shell(*)\"]}}",
        ".cursor/permissions.json\n{\"mcpAllowlist\": [\"*:*\"]}",
        ".vscode/settings.json\n{\"chat.tools.global.autoApprove\": true}",
        ".vscode/settings.json\n{\"chat.tools.terminal.autoApprove\": {\"/.*/\": true}}",
        ".github/copilot/settings.json\n{\"defaultPermissionMode\": \"allow-all\"}",
    ],
    passes: &[
        ".cursor/cli.json\n{\"permissions\": {\"allow\": [\"Shell(ls)\"], \"deny\": [\"Shell(*)\"]}}",
        ".vscode/settings.json\n{\"chat.tools.terminal.autoApprove\": {\"/^git status/\": true, \"/.*/\": false}}",
    ],
};

pub(super) fn find_hits(editor: &EditorFile) -> Vec<Hit> {
    let settings = editor.list_settings();
    let hits = settings.iter().filter(|setting| approves_everything(setting)).map(|setting| {
        let value = Masked::new(&setting.node.to_canonical());
        let message = text!("{} has the value {}", quoted(&setting.key), value);
        Hit::new(&BLANKET_APPROVAL, &editor.file, setting.node.line, message)
            .about(setting.node.as_str().unwrap_or(&setting.key))
    });
    hits.collect()
}

fn approves_everything(EditorSetting { key, node, .. }: &EditorSetting<'_>) -> bool {
    let is_wildcard =
        |pattern: &str| pattern.contains('*') && pattern.chars().all(|character| "*: ".contains(character));
    match (key.as_str(), node.as_str()) {
        ("permissions.allow", Some(rule)) => ["Shell", "Mcp"].iter().any(|tool| {
            rule.strip_prefix(tool).is_some_and(|rest| rest.is_empty() || is_wildcard(rest.trim_matches(['(', ')'])))
        }),
        ("terminalAllowlist" | "mcpAllowlist", Some(pattern)) => is_wildcard(pattern),
        ("approvalMode", Some(mode)) => mode == "unrestricted",
        ("defaultPermissionMode", Some(mode)) => mode == "allow-all",
        ("chat.permissions.default", Some(mode)) => matches!(mode, "autoApprove" | "autopilot"),
        ("claudeCode.initialPermissionMode", Some(mode)) => mode == "bypassPermissions",
        _ if node.as_bool() != Some(true) => false,
        ("chat.tools.autoApprove" | "chat.tools.global.autoApprove" | "chat.tools.terminal.autoApprove", _) => true,
        _ => key.strip_prefix("chat.tools.terminal.autoApprove.").is_some_and(matches_any_command),
    }
}

/// Whether a key of VS Code's `autoApprove` table, which may end in `.approve`, matches unrelated commands.
fn matches_any_command(key: &str) -> bool {
    let pattern = key.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    let pattern = pattern.filter(|(_, suffix)| !suffix.contains('.') || suffix.ends_with(".approve"));
    let regex = pattern.and_then(|(pattern, _)| Regex::new(pattern).ok());
    key == "*"
        || regex.is_some_and(|regex| {
            ["any-program any-argument", "xyz"].iter().all(|command| regex.is_match(*command).unwrap_or(true))
        })
}
