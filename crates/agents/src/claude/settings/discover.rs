//! Where Claude Code looks for settings.

use std::io;

use leastwise_model::{Layer, path};

use super::validate;
use crate::claude::config_directory;
use crate::repository::project;
use crate::{FileState, Lookup, Machine, Platform, Repository, Scope, SettingsFile};

const LOCAL_FILE: &str = ".claude/settings.local.json";

/// The directory of the files that an administrator sets.
pub(crate) fn managed_directory(machine: &Machine) -> &'static str {
    match machine.platform() {
        Platform::Linux => "/etc/claude-code",
        Platform::MacOs => "/Library/Application Support/ClaudeCode",
        Platform::Windows => "/c/Program Files/ClaudeCode",
    }
}

/// The managed drop-ins, highest rank first.
pub(super) fn drop_ins(machine: &Machine) -> (String, io::Result<Vec<String>>) {
    let directory = path::resolve(managed_directory(machine), "managed-settings.d");
    let is_read = |file: &String| file.ends_with(".json") && !path::name(file).starts_with('.');
    let files = machine.list(&directory).map(|files| files.into_iter().rev().filter(is_read).collect());
    (directory, files)
}

/// The managed files. What an organisation's server sent replaces those on the machine, unless it asks to merge.
fn managed(machine: &Machine) -> Vec<String> {
    let sent = path::resolve(&config_directory(machine), "remote-settings.json");
    let file = SettingsFile::load(machine, &sent, Layer::Managed, validate::parse);
    let policy = file.in_force().filter(|document| !document.entries().is_empty());
    let mut paths = Vec::from_iter((policy.is_some() || file.state == FileState::Unreadable).then_some(sent));
    if policy.is_none_or(|policy| policy.text_at("managedSourcesBehavior") == Some("merge")) {
        paths.extend(drop_ins(machine).1.unwrap_or_default());
        paths.push(path::resolve(managed_directory(machine), "managed-settings.json"));
    }
    paths
}

/// Every path to look at, highest rank first.
pub(crate) fn paths(machine: &Machine, lookup: &Lookup<'_>) -> Vec<(String, Layer)> {
    let (personal, shared, local) = match lookup.scope {
        Scope::Session => (true, true, true),
        Scope::Personal => (true, false, false),
        Scope::Repository { local } => (false, true, local),
        Scope::Nothing => (false, false, false),
    };
    let mut paths = Vec::new();
    if personal {
        paths.extend(managed(machine).into_iter().map(|file| (file, Layer::Managed)));
    }
    let start = project(machine, lookup.directory).unwrap_or_else(|| lookup.directory.to_owned());
    if local {
        let root = Repository::holding(machine, &start).map(|repository| repository.main);
        let root =
            root.filter(|root| *root != start && root != machine.home() && machine.platform() != Platform::Windows);
        paths.extend(root.iter().chain([&start]).map(|directory| (path::resolve(directory, LOCAL_FILE), Layer::Local)));
    }
    let user = personal.then(|| path::resolve(&config_directory(machine), "settings.json"));
    let project = path::resolve(&start, ".claude/settings.json");
    // In the home directory the two are one file.
    if shared && user.as_ref() != Some(&project) {
        paths.push((project, Layer::Project));
    }
    paths.extend(user.map(|file| (file, Layer::User)));
    paths
}
