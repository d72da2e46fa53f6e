//! Paths that Claude Code treats in a way of its own.

use leastwise_model::path;

use super::{Setup, path_rules::lower_case};

/// Directories below which a write always needs approval.
pub(super) const DIRECTORIES: [&str; 9] =
    [".git", ".vscode", ".idea", ".husky", ".cargo", ".devcontainer", ".yarn", ".mvn", ".claude"];

/// Names of files whose writing always needs approval.
#[rustfmt::skip]
pub(super) const FILES: [&str; 39] = [
    ".gitconfig", ".gitmodules", ".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".bash_logout", ".zshrc",
    ".zprofile", ".zshenv", ".zlogin", ".zlogout", ".profile", ".envrc", ".npmrc", ".yarnrc", ".yarnrc.yml",
    ".pnp.cjs", ".pnp.loader.mjs", ".pnpmfile.cjs", ".pnpmfile.mjs", "bunfig.toml", ".bunfig.toml", ".bazelrc", ".bazelversion",
    ".bazeliskrc", "gradle-wrapper.properties", "maven-wrapper.properties", ".pre-commit-config.yaml", "lefthook.yml",
    "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml", ".devcontainer.json", ".ripgreprc", "pyrightconfig.json",
    ".mcp.json", ".claude.json", "remote-settings.json",
];

/// Whether writing `path` could change what runs later, so that no rule may approve it.
pub(super) fn is_protected(setup: &Setup, path: &str) -> bool {
    has_protected_name(path)
        || is_suspicious(path)
        || is_remote(path)
        || setup.protected_files.iter().any(|file| file == path)
}

fn has_protected_name(path: &str) -> bool {
    let lower = lower_case(path);
    let mut names = lower.split('/').peekable();
    while let Some(name) = names.next() {
        let protected = match (name, names.peek()) {
            (".claude", Some(&"worktrees")) => false,
            (".config", Some(&"git")) => true,
            _ => name.starts_with('.') && DIRECTORIES.contains(&name),
        };
        if protected {
            return true;
        }
    }
    FILES.contains(&path::name(&lower))
}

/// Whether Windows would take `path` for another file: by a short name, a trailing dot or a device's name.
pub(super) fn is_suspicious(path: &str) -> bool {
    let is_device = |name: &str| match name.as_bytes() {
        [_, _, _] => ["con", "prn", "aux", "nul"].iter().any(|device| name.eq_ignore_ascii_case(device)),
        [port @ .., b'1'..=b'9'] => port.eq_ignore_ascii_case(b"com") || port.eq_ignore_ascii_case(b"lpt"),
        _ => false,
    };
    path.as_bytes().windows(2).any(|pair| matches!(pair, [b'~', b'0'..=b'9'] | [b'.', b'/']))
        || path.rsplit_once('.').is_some_and(|(_, extension)| extension.is_empty() || is_device(extension))
}

/// Whether opening `path` would contact another machine.
pub(super) fn is_remote(path: &str) -> bool {
    path.starts_with("/net/")
}

/// Whether `path` holds what Claude Code runs before each command, and so may never be written.
pub(super) fn is_sealed(setup: &Setup, path: &str) -> bool {
    matches!(in_config(setup, path), Some(("shell-snapshots" | "session-env", _)))
}

/// Whether Claude Code keeps `path` for its sessions, and writes it unasked.
pub(super) fn is_own_to_write(setup: &Setup, path: &str) -> bool {
    let is_note = |rest: &str| rest.ends_with(".md") && !has_protected_name(rest);
    let in_project = path::below(&setup.start, path).and_then(|rest| rest.strip_prefix(".claude/"));
    match in_config(setup, path) {
        Some(("agent-memory", rest)) => is_note(rest),
        Some(("projects", rest)) => {
            own_project(setup, rest).and_then(|rest| rest.strip_prefix("memory/")).is_some_and(is_note)
        }
        // Only the session's own plan is free. Its name, three words or more, is all that tells it from others.
        Some(("plans", name)) => is_note(name) && !name.contains('/') && name.matches('-').count() >= 2,
        _ => match in_project.map(|rest| rest.split_once('/').unwrap_or((rest, ""))) {
            Some(("launch.json", "")) => true,
            Some(("agent-memory" | "agent-memory-local", rest)) => is_note(rest),
            _ => in_temporary(setup, path)
                .and_then(|rest| rest.split_once("/scratchpad/"))
                .is_some_and(|(session, _)| session.len() == UUID_LENGTH),
        },
    }
}

const UUID_LENGTH: usize = 36;

/// Whether Claude Code keeps `path` for its sessions, and reads it unasked.
pub(super) fn is_own_to_read(setup: &Setup, path: &str) -> bool {
    match in_config(setup, path) {
        Some(("projects", rest)) => own_project(setup, rest).is_some(),
        Some(("agent-memory" | "tasks" | "teams", _)) => !setup.block_reads_outside,
        _ => in_temporary(setup, path).is_some() || is_own_to_write(setup, path),
    }
}

/// Whether `path` holds the user's instructions to Claude Code, which `blockReadsOutsideWorkingDirectories` spares.
pub(super) fn is_instruction(setup: &Setup, path: &str) -> bool {
    matches!(in_config(setup, path), Some(("skills" | "plugins" | "rules" | "agents" | "commands" | "CLAUDE.md", _)))
}

/// The first name of `path` below Claude Code's directory, and the rest.
fn in_config<'a>(setup: &Setup, path: &'a str) -> Option<(&'a str, &'a str)> {
    path::below(&setup.config_directory, path).map(|rest| rest.split_once('/').unwrap_or((rest, "")))
}

/// What is left of `path` below this project's temporary directory.
fn in_temporary<'a>(setup: &Setup, path: &'a str) -> Option<&'a str> {
    let (_user, rest) = path.strip_prefix("/private").unwrap_or(path).strip_prefix("/tmp/claude-")?.split_once('/')?;
    own_project(setup, rest)
}

/// What is left of `path` after its first name, if that is the one that Claude Code files this project under.
fn own_project<'a>(setup: &Setup, path: &'a str) -> Option<&'a str> {
    let (folder, rest) = path.split_once('/').unwrap_or((path, ""));
    let slug = setup.start.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' });
    // On Windows the name starts `C--`, where our form of the path gives `-c-`.
    let drive = if setup.is_windows() { 2 } else { 0 };
    folder.chars().skip(drive).eq(slug.skip(drive)).then_some(rest)
}
