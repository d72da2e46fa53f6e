//! Whether Gemini CLI trusts a directory.

use std::sync::Arc;

use leastwise_model::{Layer, path};
use leastwise_policy::FileSystem;
use leastwise_policy::gemini::versions::{RESTRICTED_MODE_VARIABLE, TRUST_VARIABLE};

use super::{files, settings};
use crate::{Machine, Node, Problem, SettingsFile};

/// The file that maps directories to trust levels.
pub(super) fn load_trust_file(machine: &Machine) -> Arc<SettingsFile> {
    let default_path = || path::resolve(&settings::home(machine), "trustedFolders.json");
    let file = machine.variable_path("GEMINI_CLI_TRUSTED_FOLDERS_PATH").unwrap_or_else(default_path);
    SettingsFile::load(machine, &file, Layer::User, |file, layer, bytes| {
        let parsed = files::parse(file, layer, bytes);
        let levels = parsed.document.iter().flat_map(Node::entries).map(|(_, level)| level);
        let problems = levels
            .filter(|level| !matches!(level.as_str(), Some("TRUST_FOLDER" | "TRUST_PARENT" | "DO_NOT_TRUST")))
            .map(|level| Problem::at(level, "expected `TRUST_FOLDER`, `TRUST_PARENT` or `DO_NOT_TRUST`"))
            .collect();
        parsed.discarded_for(problems)
    })
}

/// Variables outrank `security.folderTrust.enabled` in `settings_files`, which outranks the longest matching entry.
pub(super) fn is_trusted(machine: &Machine, directory: &str, settings_files: &[Arc<SettingsFile>]) -> bool {
    let read_variable = |name, since| machine.variable(name).filter(|_| settings::get_version(machine) >= since);
    let restricted_mode = read_variable("GEMINI_RESTRICTED_MODE", RESTRICTED_MODE_VARIABLE);
    match (restricted_mode.as_deref(), read_variable("GEMINI_CLI_TRUST_WORKSPACE", TRUST_VARIABLE).as_deref()) {
        (Some("true"), _) | (_, Some("false")) => return false,
        (_, Some("true")) => return true,
        _ => {}
    }
    if settings::find_flag(settings_files, "security.folderTrust.enabled") == Some(false) {
        return true;
    }
    let resolve_links = |it: &str| machine.follow_links(it).unwrap_or_else(|| it.to_owned());
    let (file, directory) = (load_trust_file(machine), resolve_links(directory));
    let entries = file.in_force().map_or(&[][..], Node::entries).iter().filter_map(|(key, level)| {
        let (named, level) = (path::resolve("/", key), level.as_str()?);
        let covered = if level == "TRUST_PARENT" { path::parent(&named)? } else { &named };
        path::below(&resolve_links(covered), &directory)?;
        Some((key.len(), level != "DO_NOT_TRUST"))
    });
    // Of keys of equal length the first counts.
    entries.rev().max_by_key(|(length, _)| *length).is_some_and(|(_, trusted)| trusted)
}
