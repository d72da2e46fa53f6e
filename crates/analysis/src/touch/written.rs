//! Files that are harmless to read, and dangerous to write.

use leastwise_agents::layout::is_settings_path;
use leastwise_model::path::is_temporary;

use super::Sensitive;

/// Files of a home directory that run later by themselves. The first few also serve as made-up examples.
pub(crate) const STARTUP_FILES: &[&str] = &[
    "~/.bashrc",
    "~/.zshrc",
    "~/.config/systemd/user/any.service",
    "~/Library/LaunchAgents/any.plist",
    "~/.config/autostart/any.desktop",
    "~/.config/fish/config.fish",
    "~/.bash_profile",
    "~/.zprofile",
    "~/.zshenv",
    "~/.profile",
];

const STARTUP_FOLDERS: [&str; 8] = [
    "/systemd/user/",
    "/etc/systemd/system/",
    "/Library/Launch",
    "/.config/autostart/",
    "/etc/cron",
    "/etc/profile",
    "/Programs/Startup/",
    ".git/hooks/",
];

pub(super) fn written_file(path: &str) -> Option<Sensitive> {
    if path.contains('\\') {
        return written_file(&path.replace('\\', "/"));
    }
    let ends_as =
        |known: &str| path.strip_suffix(known).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'));
    if path == "/dev/null" || is_temporary(path) {
        None
    } else if ends_as(".ssh/authorized_keys") {
        Some(Sensitive::AuthorizedKeys)
    } else if is_settings_path(path) {
        Some(Sensitive::AgentSettings)
    } else {
        let is_startup = STARTUP_FILES.iter().any(|known| ends_as(&known[2..]))
            || STARTUP_FOLDERS.iter().any(|it| path.contains(it));
        is_startup.then_some(Sensitive::Startup)
    }
}
