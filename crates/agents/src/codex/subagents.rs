//! Custom subagents: files of settings that hold while such an agent works.

use std::collections::BTreeMap;
use std::sync::Arc;

use leastwise_model::{Layer, path};

use super::{add_handlers, checks, files, settings};
use crate::{Extension, FileState, Lookup, Machine, Scope, Settings, SettingsFile};

/// Adds to `parts` those in the `agents` folder beside each `config.toml`, and those that it names.
pub(super) fn add_parts(machine: &Machine, lookup: &Lookup<'_>, settings: &Settings, parts: &mut Vec<Arc<Extension>>) {
    let mut paths = BTreeMap::new();
    for file in settings.files.iter().filter(|it| lookup.scope != Scope::Nothing && it.path.ends_with("/config.toml")) {
        let folder = path::parent(&file.path).unwrap_or("/");
        let roles = file.in_force().into_iter().flat_map(|it| it.entries_at("agents"));
        let named = roles.filter_map(|(_, role)| role.text_at("config_file"));
        let named = named.map(|name| path::resolve_with_home(folder, machine.home(), name));
        let listed = machine.files_in(&path::resolve(folder, "agents"), ".toml");
        paths.extend(named.chain(listed).map(|path| (path, file.layer)));
    }
    let files = paths.iter().map(|(path, layer)| SettingsFile::load(machine, path, *layer, files::parse));
    let context = settings::build_context(machine, lookup);
    for file in files.filter(|file| file.state != FileState::Absent) {
        let mut part = Extension { is_on_demand: true, ..Extension::of(file.clone(), None) };
        if let Some(document) = file.in_force() {
            add_handlers(document, &mut part);
        }
        parts.push(Arc::new(part));
        // The subagent's file is a layer over the session's, so it can select a profile that `config.toml` defines.
        let mut layers = settings.files.clone();
        layers.insert(layers.partition_point(|it| it.layer == Layer::Managed), file);
        let findings = checks::inspect_config(&layers, &context);
        parts.iter_mut().filter_map(Arc::get_mut).for_each(|part| checks::attach_findings(&findings, part));
    }
}
