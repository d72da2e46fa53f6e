//! Checks on what only Codex has. Each example is a file's name, a newline and its content.

use std::sync::Arc;

use leastwise_model::secret::is_secret_directory;
use leastwise_model::{Check, Decision, Layer, Masked, Severity, path, text};
use leastwise_policy::codex::Access;
use leastwise_shell::{Traits, traits_of};

use super::config::{Context, EffectiveConfig, Setting};
use super::files::{decision, pattern};
use crate::{Extension, Node, OwnCheck, SettingsFile, Value};

pub(super) static CHECKS: &[OwnCheck] =
    &[FULL_ACCESS, OPEN_NETWORK, BROAD_WRITABLE_ROOT, RULE_LEAVES_SANDBOX, RULE_MISSES_SYNTAX];

/// A check that an effective value fails: the file, the check, the value and the message.
type Finding<'a> = (&'a SettingsFile, &'static Check, Node, Masked);

/// The findings on the effective configuration of `files`, and on that of the personal ones, which applies outside the project.
pub(super) fn inspect_config<'a>(files: &'a [Arc<SettingsFile>], context: &Context<'_>) -> Vec<Finding<'a>> {
    let home = context.directories.home;
    let all_files: Vec<_> = files.iter().collect();
    let mut findings = inspect_sandbox(&EffectiveConfig::resolve(&all_files, context, None), home);
    if files.iter().any(|file| file.layer == Layer::Project && file.document.is_some()) {
        let personal_files: Vec<_> = files.iter().filter(|file| file.layer != Layer::Project).collect();
        findings.extend(inspect_sandbox(&EffectiveConfig::resolve(&personal_files, context, None), home));
    }
    findings
}

/// Adds to `part` those of `findings` that are in its file.
pub(super) fn attach_findings(findings: &[Finding<'_>], part: &mut Extension) {
    for (_, check, node, message) in findings.iter().filter(|(file, ..)| std::ptr::eq(*file, &*part.file)) {
        if !part.flagged_values.iter().any(|(known, value, _)| known.id == check.id && value == node) {
            part.flagged_values.push((check, node.clone(), message.clone()));
        }
    }
}

/// Whether write access to the absolute path `root` reaches programs, startup files, git hooks or Codex's settings.
fn contains_executed_path(root: &str, home: &str) -> bool {
    let is_settings = matches!(
        (path::parent(root).map(path::name), path::name(root)),
        (_, ".git" | ".codex")
            | (Some(".git"), "config" | "hooks")
            | (Some(".codex"), "agents" | "config.toml" | "hooks.json" | "rules")
    );
    is_settings
        || root.contains("/.git/hooks/")
        || root.contains("/.codex/rules/")
        || crate::executed_paths::overlaps_executed_path(root, home)
}

fn inspect_sandbox<'a>(config: &EffectiveConfig<'a>, home: &str) -> Vec<Finding<'a>> {
    let flag = |check, setting: &Setting<'a>, message: &'static str| {
        (setting.file, check, setting.node.clone(), message.into())
    };
    let mut findings = Vec::new();
    if config.sandbox_mode == "danger-full-access" {
        findings.extend(
            config.selector.iter().map(|it| flag(&FULL_ACCESS.check, it, "commands run unasked, with no sandbox")),
        );
    }
    // `sandbox_workspace_write` counts even if inactive: one key press switches to that mode.
    for resolved in [&config.read_only, &config.workspace_write] {
        if resolved.sandbox.hosts.iter().any(|(pattern, decision)| pattern == "*" && *decision == Decision::Allow) {
            findings.extend(
                resolved
                    .network_switch
                    .iter()
                    .map(|it| flag(&OPEN_NETWORK.check, it, "network access is on, for every host")),
            );
        }
        let is_broad = |root: &str| path::holds_a_home(root) || is_secret_directory(root);
        for grant in resolved.grants.iter().filter(|it| {
            it.access == Access::Write
                && (is_broad(it.text) || is_broad(&it.path) || contains_executed_path(&it.path, home))
        }) {
            // A waiver names the path, which in a permission profile is the key.
            let node = Node { value: Value::String(grant.text.to_owned()), ..grant.setting.node.clone() };
            findings.push((
                grant.setting.file,
                &BROAD_WRITABLE_ROOT.check,
                node,
                text!("`{}` is writable", Masked::new(grant.text)),
            ));
        }
    }
    findings
}

/// The rules with this decision, each with the first choice for each of its words.
fn rules(document: &Node, wanted: Decision) -> impl Iterator<Item = (&Node, Vec<String>)> {
    let rules = document.items_at("prefix_rule").iter().filter(move |rule| decision(rule) == Some(wanted));
    rules.filter_map(|rule| Some((rule, pattern(rule)?.into_iter().filter_map(|it| it.into_iter().next()).collect())))
}

const FULL_ACCESS: OwnCheck = OwnCheck {
    check: Check {
        id: "codex-full-access",
        severity: Severity::Critical,
        title: "Codex runs without its sandbox",
        why: "Codex runs any command that no rule names, and the sandbox is all that holds such a command.",
        remedy: "Use `workspace-write`, and add the folders that the project needs to `writable_roots`.",
        flags: &[
            ".codex/config.toml\nsandbox_mode = \"danger-full-access\"",
            ".codex/config.toml\ndefault_permissions = \":danger-full-access\"",
        ],
        passes: &[".codex/config.toml\nsandbox_mode = \"workspace-write\"\napproval_policy = \"never\""],
    },
    find: |_, _| Vec::new(),
};

const OPEN_NETWORK: OwnCheck = OwnCheck {
    check: Check {
        id: "codex-open-network",
        severity: Severity::Medium,
        title: "Codex's sandbox lets commands reach any host",
        why: "The sandbox lets a command read every file, and it can then send them out with no prompt.",
        remedy: "Switch it off, and approve the commands that need the network.",
        flags: &[
            ".codex/config.toml\n[sandbox_workspace_write]\nnetwork_access = true",
            ".codex/config.toml\ndefault_permissions = \"dev\"\n[permissions.dev.network]\nenabled = true",
        ],
        passes: &[".codex/config.toml\n[sandbox_workspace_write]\nnetwork_access = false"],
    },
    find: |_, _| Vec::new(),
};

const BROAD_WRITABLE_ROOT: OwnCheck = OwnCheck {
    check: Check {
        id: "codex-broad-writable-root",
        severity: Severity::High,
        title: "Codex's sandbox lets commands write to a whole home, to secrets, or to programs and settings",
        why: "A command can then plant a program or a key that is used outside the sandbox.",
        remedy: "List the caches and build folders that the project needs.",
        flags: &[
            ".codex/config.toml\n[sandbox_workspace_write]\nwritable_roots = [\"~\"]",
            ".codex/config.toml\ndefault_permissions = \"dev\"\n[permissions.dev.filesystem]\n\":root\" = \"write\"",
        ],
        passes: &[".codex/config.toml\n[sandbox_workspace_write]\nwritable_roots = [\"~/.cache/pip\"]"],
    },
    find: |_, _| Vec::new(),
};

const RULE_LEAVES_SANDBOX: OwnCheck = OwnCheck {
    check: Check {
        id: "codex-rule-leaves-sandbox",
        severity: Severity::Medium,
        title: "An allow rule runs the project's code outside Codex's sandbox",
        why: "An allow rule removes the sandbox as well as the prompt, and Codex can edit the tests and scripts that the command runs.",
        remedy: "Remove the rule: without one the command runs unasked in the sandbox.",
        flags: &[
            ".codex/rules/a.rules\nprefix_rule([\"npm\", \"test\"])",
            ".codex/rules/a.rules\nprefix_rule([\"cargo\", \"run\"])",
        ],
        passes: &[
            ".codex/rules/a.rules\nprefix_rule([\"git\", \"fetch\"])",
            ".codex/rules/a.rules\nprefix_rule([\"npm\", \"test\"], \"prompt\")",
        ],
    },
    find: |_, document| {
        let runs_project = rules(document, Decision::Allow)
            .filter(|(_, words)| traits_of(words).has(Traits::PROJECT | Traits::LAUNCHES));
        runs_project
            .map(|(rule, words)| (rule, text!("`{}` runs with no sandbox", Masked::new(&words.join(" ")))))
            .collect()
    },
};

const RULE_MISSES_SYNTAX: OwnCheck = OwnCheck {
    check: Check {
        id: "codex-rule-misses-redirection",
        severity: Severity::Low,
        title: "A forbidden rule misses the same command with a redirection",
        why: "Codex consults no rule about a line that holds a redirection, a variable, a glob or an assignment. Only the sandbox holds such a line.",
        remedy: "Keep the sandbox on, and stop what must never run with a `PreToolUse` hook.",
        flags: &[".codex/rules/a.rules\nprefix_rule([\"git\", \"push\"], \"forbidden\")"],
        passes: &[".codex/rules/a.rules\nprefix_rule([\"git\", \"log\"])"],
    },
    find: |_, document| {
        let message = |words: Vec<String>| {
            text!("`{} > log` is not stopped, nor is its like for any rule here", Masked::new(&words.join(" ")))
        };
        rules(document, Decision::Deny).take(1).map(|(rule, words)| (rule, message(words))).collect()
    },
};
