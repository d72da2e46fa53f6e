//! The permission settings of Cursor, VS Code and Copilot. Their decisions are not modelled, so these are only listed.

use std::sync::Arc;

use leastwise_model::{Layer, path};

use crate::{FileState, Lean, Machine, Node, SettingsFile, Value};

/// A product, the file that it reads, and the prefixes of the keys that can affect permissions. `""` is every key.
const FILES: [(&str, &str, &[&str]); 11] = [
    ("cursor", ".cursor/cli.json", &[""]),
    ("cursor", ".cursor/permissions.json", &[""]),
    ("cursor", ".cursor/sandbox.json", &[""]),
    ("cursor", ".cursor/hooks.json", &[""]),
    ("cursor", ".cursor/mcp.json", &[""]),
    ("vscode", ".vscode/settings.json", VS_CODE_KEYS),
    ("vscode", ".vscode/mcp.json", &[""]),
    ("copilot", ".github/copilot/settings.json", &[""]),
    ("copilot", ".github/copilot/settings.local.json", &[""]),
    ("copilot", ".github/mcp.json", &[""]),
    ("copilot", ".github/hooks/", &[""]),
];

const VS_CODE_KEYS: &[&str] = &[
    "chat.agent.",
    "chat.hook",
    "chat.mcp.",
    "chat.permissions.",
    "chat.plugin",
    "chat.tools.",
    "chat.useClaudeHooks",
    "chat.useHooks",
    "claudeCode.allowDangerouslySkipPermissions",
    "claudeCode.claudeProcessWrapper",
    "claudeCode.environmentVariables",
    "claudeCode.initialPermissionMode",
    "github.copilot.chat.agent.terminal.",
    "github.copilot.chat.claudeAgent.allowDangerouslySkipPermissions",
    "mcp.",
];

/// Keys that match a prefix above and grant nothing.
const INERT_KEYS: [&str; 5] = ["$schema", "version", "model", "chat.agent.maxRequests", "chat.agent.thinkingStyle"];

/// One file of an editor or assistant.
pub struct EditorFile {
    /// `cursor`, `vscode` or `copilot`.
    pub product: &'static str,
    /// The file. Its state is `Unreadable` if it cannot be parsed.
    pub file: Arc<SettingsFile>,
    key_prefixes: &'static [&'static str],
}

/// One scalar value or list item that can affect permissions.
pub struct EditorSetting<'a> {
    /// The keys that lead to it, joined with dots.
    pub key: String,
    /// The value.
    pub node: &'a Node,
    /// The effect of adding it.
    pub lean: Lean,
}

impl EditorFile {
    /// The files that exist in the project `directory`.
    pub fn find(machine: &Machine, directory: &str) -> Vec<Self> {
        let files = FILES.into_iter().flat_map(|(product, name, key_prefixes)| {
            let path = path::resolve(directory, name);
            let paths = if name.ends_with('/') { machine.files_in(&path, ".json") } else { vec![path] };
            let load = |path: String| SettingsFile::load(machine, &path, Layer::Project, parse_file);
            paths.into_iter().map(load).map(move |file| Self { product, file, key_prefixes })
        });
        let may_grant = |found: &Self| {
            let is_mentioned = |prefix: &&str| found.file.text.contains(prefix.trim_end_matches('.'));
            found.file.state == FileState::Loaded
                || found.file.text.is_empty()
                || found.key_prefixes.iter().any(is_mentioned)
        };
        files.filter(|found| found.file.state != FileState::Absent && may_grant(found)).collect()
    }

    /// Its settings that can affect permissions.
    pub fn list_settings(&self) -> Vec<EditorSetting<'_>> {
        let mut settings = Vec::new();
        for (key, node) in self.file.document.iter().flat_map(Node::entries) {
            flatten_value(key.clone(), node, &mut settings);
        }
        settings.retain(|setting| {
            !INERT_KEYS.contains(&setting.key.as_str())
                && self.key_prefixes.iter().any(|prefix| setting.key.starts_with(prefix))
        });
        settings
    }
}

fn parse_file(path: &str, layer: Layer, bytes: &[u8]) -> SettingsFile {
    let file = SettingsFile::parsed(path, layer, bytes, |text| Node::from_json(text, true));
    // What these products do with a malformed file is not recorded.
    if file.state == FileState::Discarded { SettingsFile { state: FileState::Unreadable, ..file } } else { file }
}

fn flatten_value<'a>(key: String, node: &'a Node, settings: &mut Vec<EditorSetting<'a>>) {
    let is_allowlist = key == "permissions.allow" || key.ends_with("Allowlist");
    match &node.value {
        Value::Object(entries) => {
            entries.iter().for_each(|(name, value)| flatten_value(format!("{key}.{name}"), value, settings))
        }
        Value::Array(items) if is_allowlist || key == "permissions.deny" => {
            let lean = if is_allowlist { Lean::Grants } else { Lean::Guards };
            settings.extend(items.iter().map(|node| EditorSetting { key: key.clone(), node, lean }));
        }
        _ => {
            let lean = match node.as_bool() {
                Some(true) if key.contains(".autoApprove") => Lean::Grants,
                Some(false) if key.contains(".autoApprove") => Lean::Guards,
                _ => Lean::Unverified,
            };
            settings.push(EditorSetting { key, node, lean });
        }
    }
}
