//! Checks on what only Gemini CLI has. Each example is a file's name, a newline and its content.

use leastwise_model::{Check, Masked, Severity, path, text};
use leastwise_policy::gemini::SAVED_PRIORITY;
use leastwise_policy::gemini::grammar::{HEADLESS_SERVERS, SETTINGS};
use leastwise_shell::Program;

use super::files::KEYS;
use super::settings::{is_project_policy, names_policies};
use crate::{Extension, Node, OwnCheck, Settings};

pub(super) static CHECKS: &[OwnCheck] =
    &[SAVED_WHOLE_PROGRAM, UNKNOWN_KEY, POLICY_NOT_LOADED, LIST_DENIES_THE_REST, TRUST_OFF, IGNORED_SETTING];

const SAVED_WHOLE_PROGRAM: OwnCheck = OwnCheck {
    check: Check {
        id: "gemini-saved-whole-program",
        severity: Severity::High,
        title: "\"Always allow\" saved a whole program",
        why: "Gemini CLI saves only the program's name, at priority 950. That allows every subcommand, and outranks your own deny rules below 950.",
        remedy: "Put the subcommand into `commandPrefix`, and lower the priority.",
        flags: &[
            ".gemini/policies/a.toml\n[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = [\"git\"]\ndecision = \"allow\"\npriority = 950",
        ],
        passes: &[
            ".gemini/policies/a.toml\n[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = [\"git log\"]\ndecision = \"allow\"\npriority = 950",
        ],
    },
    find: |_, document| {
        let is_saved = |rule: &&Node| {
            rule.text_at("decision") == Some("allow")
                && rule.get("priority").and_then(Node::as_number) == Some(SAVED_PRIORITY.into())
        };
        let prefixes = document.items_at("rule").iter().filter(is_saved).filter_map(|rule| rule.get("commandPrefix"));
        let whole = prefixes
            .flat_map(Node::strings)
            .filter(|(it, _)| !it.contains(' ') && Program::find(it).is_some_and(Program::has_subcommands));
        whole.map(|(program, node)| (node, text!("all of `{}` is allowed", Masked::new(program)))).collect()
    },
};

const UNKNOWN_KEY: OwnCheck = OwnCheck {
    check: Check {
        id: "gemini-unknown-key",
        severity: Severity::Medium,
        title: "A policy has a key that Gemini CLI ignores",
        why: "A rule without its mistyped condition matches every call of its tool, and a mistyped `[[rule]]` is no rule at all.",
        remedy: "Correct the key, or remove it.",
        flags: &[
            ".gemini/policies/a.toml\n[[rule]]\ntoolName = \"run_shell_command\"\ncommand_prefix = \"ls\"\ndecision = \"allow\"\npriority = 1",
            ".gemini/policies/a.toml\n[[rules]]\ntoolName = \"web_fetch\"\ndecision = \"deny\"\npriority = 1",
        ],
        passes: &[
            ".gemini/policies/a.toml\n[[rule]]\nname = \"No fetching\"\ntoolName = \"web_fetch\"\ndecision = \"deny\"\npriority = 1",
        ],
    },
    find: |file, document| {
        let is_known = |key: &str| KEYS.iter().any(|it| it.0 == key) || matches!(key, "name" | "description");
        let in_rules = document.items_at("rule").iter().flat_map(Node::entries).filter(|(key, _)| !is_known(key));
        let at_top = document.entries().iter().filter(|(key, _)| !matches!(key.as_str(), "rule" | "safety_checker"));
        let unknown = in_rules.chain(at_top).filter(|_| super::files::is_policy(&file.path));
        unknown.map(|(key, node)| (node, text!("`{}` is ignored", Masked::new(key)))).collect()
    },
};

const POLICY_NOT_LOADED: OwnCheck = OwnCheck {
    check: Check {
        id: "gemini-policy-not-loaded",
        severity: Severity::Medium,
        title: "Gemini CLI does not load a project's policies",
        why: "The rules in a project's `.gemini/policies` protect nobody.",
        remedy: "Move them to `~/.gemini/policies`, or name the folder in `policyPaths`.",
        flags: &[".gemini/policies/a.toml\n[[rule]]\ntoolName = \"web_fetch\"\ndecision = \"deny\"\npriority = 1"],
        passes: &[".gemini/settings.json\n{\"tools\": {\"exclude\": [\"web_fetch\"]}}"],
    },
    find: |_, _| Vec::new(),
};

pub(super) fn add_unloaded(settings: &Settings, document: &Node, part: &mut Extension) {
    static CHECK: Check = POLICY_NOT_LOADED.check;
    let first =
        document.items_at("rule").first().filter(|_| is_project_policy(&part.file) && !names_policies(&settings.files));
    part.faults.extend(first.map(|rule| (&CHECK, rule.line, "no rule in this file takes effect".into())));
}

const LIST_DENIES_THE_REST: OwnCheck = OwnCheck {
    check: Check {
        id: "gemini-list-denies-the-rest",
        severity: Severity::Low,
        title: "A command in `tools.allowed` denies every other command",
        why: "Gemini CLI then refuses, without asking, whatever the list leaves out, even if a policy below priority 290 allows it.",
        remedy: "Allow the command with `commandPrefix` in a policy file, unless that is what you want.",
        flags: &[".gemini/settings.json\n{\"tools\": {\"allowed\": [\"run_shell_command(ls)\"]}}"],
        passes: &[".gemini/settings.json\n{\"tools\": {\"allowed\": [\"read_file\"]}}"],
    },
    find: |_, document| {
        let is_command = |it: &&Node| {
            it.as_str().is_some_and(|it| it.starts_with("run_shell_command(") || it.starts_with("ShellTool("))
        };
        let first = document.items_at("tools.allowed").iter().find(is_command);
        first.map(|node| (node, "commands that are not listed are denied".into())).into_iter().collect()
    },
};

const TRUST_OFF: OwnCheck = OwnCheck {
    check: Check {
        id: "gemini-trust-off",
        severity: Severity::Medium,
        title: "Gemini CLI trusts every folder",
        why: "Any repository that you open can then bring its own allowed tools, hooks and MCP servers.",
        remedy: "Remove `security.folderTrust.enabled`.",
        flags: &[".gemini/settings.json\n{\"security\": {\"folderTrust\": {\"enabled\": false}}}"],
        passes: &[".gemini/settings.json\n{\"security\": {\"folderTrust\": {\"enabled\": true}}}"],
    },
    find: |_, document| {
        let off = document.at("security.folderTrust.enabled").filter(|it| !super::values::is_truthy(it));
        off.map(|node| (node, "`security.folderTrust.enabled` is off".into())).into_iter().collect()
    },
};

/// The top-level keys of early releases that restricted tools, each with the key that replaces it.
const RETIRED_KEYS: [(&str, &str); 4] = [
    ("excludeTools", "tools.exclude"),
    ("coreTools", "tools.core"),
    ("excludeMCPServers", "mcp.excluded"),
    ("allowMCPServers", "mcp.allowed"),
];

const IGNORED_SETTING: OwnCheck = OwnCheck {
    check: Check {
        id: "gemini-ignored-setting",
        severity: Severity::Medium,
        title: "Gemini CLI ignores a list of tools or servers",
        why: "It reads neither the top-level keys of early releases, nor a key with a dot in it, nor a string in place of a list.",
        remedy: "Write a list in a nested object, as in `{\"tools\": {\"exclude\": [\"web_fetch\"]}}`.",
        flags: &[
            ".gemini/settings.json\n{\"excludeTools\": [\"web_fetch\"]}",
            ".gemini/settings.json\n{\"tools.exclude\": [\"web_fetch\"]}",
            ".gemini/settings.json\n{\"tools\": {\"exclude\": \"web_fetch\"}}",
        ],
        passes: &[".gemini/settings.json\n{\"excludeTools\": [], \"tools\": {\"exclude\": [\"web_fetch\"]}}"],
    },
    find: |file, document| {
        if path::name(&file.path) == super::installed::MANIFEST {
            return Vec::new();
        }
        let get_list = |key| document.get(key).filter(|it| !it.items().is_empty());
        let retired = RETIRED_KEYS
            .into_iter()
            .filter_map(|(old, new)| Some((get_list(old)?, text!("`{}` is now `{}`", old, new))));
        let keys = || SETTINGS.into_iter().map(|it| it.0).filter(|key| key.contains('.') && *key != HEADLESS_SERVERS);
        let dotted =
            keys().filter_map(|key| Some((get_list(key)?, text!("`{}` is one key, not a nested object", key))));
        let strings = keys().filter_map(|key| Some((document.at(key).filter(|it| it.as_str().is_some())?, key)));
        retired.chain(dotted).chain(strings.map(|(node, key)| (node, text!("`{}` is not a list", key)))).collect()
    },
};
