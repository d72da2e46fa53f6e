//! The extensions that are installed for a user of Gemini CLI.

use std::io;

use leastwise_model::{Layer, path};
use leastwise_policy::FileSystem;

use super::{files, settings};
use crate::{Machine, SettingsFile};

/// The name of an extension's manifest.
pub(super) const MANIFEST: &str = "gemini-extension.json";

pub(super) struct InstalledExtension {
    pub name: String,
    /// Where its files are, which for a linked extension is the source directory.
    pub directory: String,
    pub is_enabled: bool,
}

pub(super) fn get_extensions_directory(machine: &Machine) -> String {
    path::resolve(&settings::home(machine), "extensions")
}

/// Every installed extension, and whether it is enabled for a session in `start`.
pub(super) fn list_extensions(machine: &Machine, start: &str) -> io::Result<Vec<InstalledExtension>> {
    let load =
        |directory: &str, name| SettingsFile::load(machine, &path::resolve(directory, name), Layer::User, files::parse);
    let root = get_extensions_directory(machine);
    let enablement = load(&root, "extension-enablement.json");
    let read_extension = |installed: String| {
        let metadata = load(&installed, ".gemini-extension-install.json");
        let link = metadata.in_force().filter(|it| it.text_at("type") == Some("link"));
        let directory = link.and_then(|it| it.text_at("source")).map_or(installed, |source| path::resolve("/", source));
        let manifest = load(&directory, MANIFEST);
        let name = manifest.in_force().and_then(|it| it.text_at("name")).unwrap_or(path::name(&directory)).to_owned();
        let overrides = enablement.in_force().and_then(|it| it.get(&name)).map(|it| it.texts_at("overrides"));
        let last_match = overrides.into_iter().flatten().filter(|it| matches_override(it, start)).last();
        InstalledExtension { is_enabled: last_match.is_none_or(|it| !it.starts_with('!')), name, directory }
    };
    let has_manifest = |it: &InstalledExtension| machine.may_exist(&path::resolve(&it.directory, MANIFEST));
    let directories =
        machine.list(&root)?.into_iter().filter(|it| machine.is_directory(it) || !path::name(it).contains('.'));
    Ok(directories.map(read_extension).filter(has_manifest).collect())
}

/// An override is a directory, with `!` before it to disable and `*` after it to include subdirectories.
fn matches_override(entry: &str, directory: &str) -> bool {
    let named = entry.trim_start_matches('!').trim_end_matches('*');
    // A Windows path is stored as `/C:/Users/`.
    let named = path::resolve("/", named.strip_prefix('/').filter(|it| path::has_drive(it)).unwrap_or(named));
    path::below(&named, directory).is_some_and(|rest| rest.is_empty() || entry.ends_with('*'))
}
