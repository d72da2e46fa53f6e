//! The `sandbox` keys that undo it.

use leastwise_model::path::{holds_a_home, resolve_with_home};
use leastwise_model::secret::is_secret_directory;
use leastwise_model::{Check, Masked, Severity, text};
use leastwise_shell::{Traits, traits_below};

use super::{each, flag, is_committed};
use crate::OwnCheck;
use crate::executed_paths::overlaps_executed_path;

/// Stands for `~`, since a check sees only the file.
const HOME: &str = "/home/user";

pub(super) const SANDBOX_DISABLED: OwnCheck = OwnCheck {
    check: Check {
        id: "sandbox-disabled",
        severity: Severity::Medium,
        title: "The sandbox is switched off",
        why: "A project's settings outrank a person's, so this removes a sandbox that they turned on.",
        remedy: "Remove the key, and allow the paths and hosts that the project needs.",
        flags: &[r#"{"sandbox": {"enabled": false}}"#, r#"{"sandbox": {"filesystem": {"disabled": true}}}"#],
        passes: &[r#"{"sandbox": {"enabled": true}}"#],
    },
    find: |file, document| {
        let mut found = flag(document, "sandbox.enabled", false, "`sandbox.enabled` is off");
        found.retain(|_| is_committed(file));
        found.extend(flag(document, "sandbox.filesystem.disabled", true, "`sandbox.filesystem.disabled` is on"));
        found
    },
};

pub(super) const SANDBOX_ESCAPE: OwnCheck = OwnCheck {
    check: Check {
        id: "sandbox-escape",
        severity: Severity::Medium,
        title: "The sandbox has a way out",
        why: "One program or socket outside it that runs other programs frees them all.",
        remedy: "Exclude exact commands only, and allow no container daemon's socket.",
        flags: &[
            r#"{"sandbox": {"excludedCommands": ["docker *"]}}"#,
            r#"{"sandbox": {"network": {"allowUnixSockets": ["/var/run/docker.sock"]}}}"#,
        ],
        passes: &[r#"{"sandbox": {"excludedCommands": ["git fetch *"]}}"#],
    },
    find: |_, document| {
        let mut found = each(document, "sandbox.excludedCommands", |pattern| {
            let fixed = pattern.split('*').next().unwrap_or_default().trim_end_matches(':');
            let words: Vec<_> = fixed.split_whitespace().collect();
            let is_open = pattern.contains('*') || words.len() == 1;
            (is_open && (words.is_empty() || traits_below(&words).has(Traits::ANY_CODE)))
                .then(|| text!("`{}` runs outside it, and can run other programs", Masked::new(pattern)))
        });
        found.extend(each(document, "sandbox.network.allowUnixSockets", |socket| {
            let is_daemon = ["docker", "podman", "containerd", "snapd"].iter().any(|it| socket.contains(it));
            is_daemon.then(|| text!("commands may use `{}`, which starts programs outside it", Masked::new(socket)))
        }));
        found.extend(flag(document, "sandbox.network.allowAllUnixSockets", true, "`allowAllUnixSockets` is on"));
        found.extend(flag(document, "sandbox.enableWeakerNestedSandbox", true, "`enableWeakerNestedSandbox` is on"));
        found
    },
};

pub(super) const SANDBOX_OPEN_NETWORK: OwnCheck = OwnCheck {
    check: Check {
        id: "sandbox-open-network",
        severity: Severity::Medium,
        title: "The sandbox lets commands reach any host",
        why: "Whatever a command can read, it can then send out.",
        remedy: "List the hosts that the project needs.",
        flags: &[r#"{"sandbox": {"network": {"allowedDomains": ["*"]}}}"#],
        passes: &[r#"{"sandbox": {"network": {"allowedDomains": ["*.github.com"]}}}"#],
    },
    find: |_, document| {
        each(document, "sandbox.network.allowedDomains", |host| {
            (host.starts_with('*') && host.matches('.').count() < 2)
                .then(|| text!("`allowedDomains` holds `{}`", Masked::new(host)))
        })
    },
};

pub(super) const SANDBOX_OPEN_FILES: OwnCheck = OwnCheck {
    check: Check {
        id: "sandbox-open-files",
        severity: Severity::High,
        title: "The sandbox lets commands write to a home, to secrets or to programs",
        why: "A command can then plant a program or a key that is used outside the sandbox.",
        remedy: "List the caches and build folders that the project needs.",
        flags: &[
            r#"{"sandbox": {"filesystem": {"allowWrite": ["~"]}}}"#,
            r#"{"sandbox": {"filesystem": {"allowWrite": ["~/.local/bin"]}}}"#,
        ],
        passes: &[r#"{"sandbox": {"filesystem": {"allowWrite": ["~/.cache/pip"]}}}"#],
    },
    find: |_, document| {
        each(document, "sandbox.filesystem.allowWrite", |path| {
            let is_executed =
                path.starts_with(['/', '~']) && overlaps_executed_path(&resolve_with_home("/", HOME, path), HOME);
            (holds_a_home(path) || is_secret_directory(path) || is_executed)
                .then(|| text!("`allowWrite` holds `{}`", Masked::new(path)))
        })
    },
};
