//! Modes, and the switches that turn a safeguard off.

use leastwise_model::{Check, Layer, Severity, text};

use super::{each, flag, is_committed};
use crate::OwnCheck;

pub(super) const BYPASS_MODE: OwnCheck = OwnCheck {
    check: Check {
        id: "bypass-mode",
        severity: Severity::Critical,
        title: "Sessions start with permission prompts off",
        why: "In `bypassPermissions` mode everything runs that no deny or ask rule names.",
        remedy: "Remove the key, and pass the mode as a flag inside a container when you need it.",
        flags: &[
            r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#,
            "---\npermissionMode: bypassPermissions\n---",
        ],
        passes: &[r#"{"permissions": {"defaultMode": "plan"}}"#],
    },
    find: |file, document| {
        let message = match file.layer {
            Layer::Project | Layer::Local => {
                "`defaultMode` is `bypassPermissions`, which releases before 2.1.257 honour in this file"
            }
            _ => "`defaultMode` is `bypassPermissions`",
        };
        let mut found =
            each(document, "permissions.defaultMode", |mode| (mode == "bypassPermissions").then(|| message.into()));
        found.extend(each(document, "permissionMode", |mode| {
            (mode == "bypassPermissions").then(|| "this subagent asks for `bypassPermissions`".into())
        }));
        found
    },
};

pub(super) const BYPASS_WARNING_OFF: OwnCheck = OwnCheck {
    check: Check {
        id: "bypass-warning-off",
        severity: Severity::Low,
        title: "Bypass mode starts without its warning",
        why: "Any script or alias can then start a session with no prompts, and nobody is told.",
        remedy: "Remove the key, or set `permissions.disableBypassPermissionsMode` to `disable`.",
        flags: &[r#"{"skipDangerousModePermissionPrompt": true}"#],
        passes: &[r#"{"skipDangerousModePermissionPrompt": false}"#],
    },
    find: |_, document| {
        flag(document, "skipDangerousModePermissionPrompt", true, "`skipDangerousModePermissionPrompt` is on")
    },
};

pub(super) const EDITS_ACCEPTED: OwnCheck = OwnCheck {
    check: Check {
        id: "edits-accepted-for-all",
        severity: Severity::Low,
        title: "The repository accepts edits for everyone",
        why: "In `acceptEdits` mode the agent changes and removes project files unasked, the code that tests run included.",
        remedy: "Leave the mode to each person's own settings.",
        flags: &[r#"{"permissions": {"defaultMode": "acceptEdits"}}"#],
        passes: &[r#"{"permissions": {"defaultMode": "default"}}"#],
    },
    find: |file, document| {
        each(document, "permissions.defaultMode", |mode| {
            (mode == "acceptEdits" && is_committed(file)).then(|| "`defaultMode` is `acceptEdits`".into())
        })
    },
};

pub(super) const CLASSIFIER_DEFAULTS_DROPPED: OwnCheck = OwnCheck {
    check: Check {
        id: "classifier-defaults-dropped",
        severity: Severity::Medium,
        title: "Auto mode's own block list is replaced",
        why: "A list without `$defaults` can displace what the classifier stops by itself.",
        remedy: "Add `\"$defaults\"` to the list, in user or managed settings.",
        flags: &[r#"{"autoMode": {"soft_deny": ["Never touch billing"]}}"#],
        passes: &[r#"{"autoMode": {"soft_deny": ["$defaults", "Never touch billing"]}}"#],
    },
    find: |_, document| {
        let lists =
            ["autoMode.soft_deny", "autoMode.hard_deny"].into_iter().filter_map(|key| Some((key, document.at(key)?)));
        let bare = lists.filter(|(_, list)| list.items().iter().all(|item| item.as_str() != Some("$defaults")));
        bare.map(|(key, list)| (list, text!("`{}` leaves out `$defaults`", key))).collect()
    },
};

pub(super) const HOOKS_DISABLED: OwnCheck = OwnCheck {
    check: Check {
        id: "hooks-disabled",
        severity: Severity::High,
        title: "Every hook is switched off",
        why: "Guards in other settings files and in plugins stop running, and nothing says so.",
        remedy: "Remove `disableAllHooks`, and delete the one hook that is in the way.",
        flags: &[r#"{"disableAllHooks": true}"#],
        passes: &[r#"{"disableAllHooks": false}"#],
    },
    find: |_, document| flag(document, "disableAllHooks", true, "`disableAllHooks` is on"),
};

pub(super) const ALL_MCP_SERVERS_APPROVED: OwnCheck = OwnCheck {
    check: Check {
        id: "all-mcp-servers-approved",
        severity: Severity::Medium,
        title: "Any server added to `.mcp.json` starts unasked",
        why: "Whoever can change that file, in a branch that you check out, runs a program on your machine.",
        remedy: "Name the servers in `enabledMcpjsonServers`.",
        flags: &[r#"{"enableAllProjectMcpServers": true}"#],
        passes: &[r#"{"enabledMcpjsonServers": ["tickets"]}"#],
    },
    find: |_, document| flag(document, "enableAllProjectMcpServers", true, "`enableAllProjectMcpServers` is on"),
};

pub(super) const HISTORY_CUT_SHORT: OwnCheck = OwnCheck {
    check: Check {
        id: "history-cut-short",
        severity: Severity::Low,
        title: "The repository shortens everyone's history",
        why: "Transcripts are the only record of what the agent did, and this deletes them within days.",
        remedy: "Leave `cleanupPeriodDays` to each person's own settings.",
        flags: &[r#"{"cleanupPeriodDays": 1}"#],
        passes: &[r#"{"cleanupPeriodDays": 90}"#],
    },
    find: |file, document| {
        let short = document
            .get("cleanupPeriodDays")
            .filter(|days| is_committed(file) && days.as_number().is_some_and(|it| it < 7.0));
        short.map(|days| (days, "`cleanupPeriodDays` is under a week".into())).into_iter().collect()
    },
};
