//! Commands other than hooks and MCP servers that Claude Code starts with no prompt.

use crate::handlers::{add_helpers, command_line, launch};
use crate::{Extension, Node};

/// Settings whose value is a command line.
const COMMAND_KEYS: [&str; 14] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "customHeadersHelper",
    "fileSuggestion.command",
    "gcpAuthRefresh",
    "otelHeadersHelper",
    "policyHelper.path",
    "processWrapper",
    "proxyAuthHelper",
    "sandbox.bwrapPath",
    "sandbox.socatPath",
    "statusLine.command",
    "subagentStatusLine.command",
];

/// Adds the commands in a settings `document`.
pub(super) fn add_from_settings(document: &Node, part: &mut Extension) {
    add_helpers(document, &COMMAND_KEYS, part);
    add_commands(
        document.at("sandbox.ripgrep").into_iter().chain(document.items_at("sshHostCommands")),
        "helper",
        part,
    );
    for key in ["extraKnownMarketplaces", "additionalMarketplaces"] {
        for source in document.entries_at(key).iter().filter_map(|(_, marketplace)| marketplace.get("source")) {
            add_from_marketplace(source, part);
        }
    }
}

/// Adds the commands that fetch a `marketplace` or install its plugins.
pub(super) fn add_from_marketplace(marketplace: &Node, part: &mut Extension) {
    for entry in marketplace.items_at("plugins").iter().chain([marketplace]) {
        add_helpers(entry, &["headersHelper", "source.command"], part);
    }
}

/// Adds the `command` and `args` of each of `entries`.
pub(super) fn add_commands<'a>(entries: impl Iterator<Item = &'a Node>, role: &'static str, part: &mut Extension) {
    part.launches
        .extend(entries.filter_map(|entry| Some(launch(entry.get("command")?.line, role, &command_line(entry)?))));
}
