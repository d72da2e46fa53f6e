//! Codex's modes: an approval policy, a slash and a sandbox.

use leastwise_model::Mode;

/// Every mode.
pub const ALL: [Mode; 12] = [
    Mode("untrusted/read-only"),
    Mode("untrusted/workspace-write"),
    Mode("untrusted/danger-full-access"),
    Mode("on-request/read-only"),
    DEFAULT,
    Mode("on-request/danger-full-access"),
    Mode("granular/read-only"),
    Mode("granular/workspace-write"),
    Mode("granular/danger-full-access"),
    Mode("never/read-only"),
    Mode("never/workspace-write"),
    Mode("never/danger-full-access"),
];

/// The mode of a trusted project that chooses none.
pub const DEFAULT: Mode = Mode("on-request/workspace-write");

/// The mode of an approval policy and a sandbox, as settings and logs name them.
pub fn of(approval: &str, sandbox: &str) -> Option<Mode> {
    let approval = if approval == "on-failure" { "on-request" } else { approval };
    let sandbox = if sandbox == "external-sandbox" { "danger-full-access" } else { sandbox };
    ALL.into_iter().find(|&mode| parts(mode) == (approval, sandbox))
}

/// The mode called `name`. Either half alone takes the other from [`DEFAULT`].
pub fn named(name: &str) -> Option<Mode> {
    let (approval, sandbox) = parts(DEFAULT);
    match name.split_once('/') {
        Some((approval, sandbox)) => of(approval, sandbox),
        None if name == "default" => Some(DEFAULT),
        None => of(name, sandbox).or_else(|| of(approval, name)),
    }
}

/// A mode's approval policy and sandbox.
pub fn parts(mode: Mode) -> (&'static str, &'static str) {
    mode.0.split_once('/').unwrap_or(("on-request", "workspace-write"))
}
