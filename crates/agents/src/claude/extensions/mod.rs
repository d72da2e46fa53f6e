//! Where Claude Code finds hooks, MCP servers, skills and plugins.

mod helpers;
mod hooks;
mod plugins;
mod servers;
mod skills;
mod switches;

use std::sync::Arc;

use leastwise_model::{AgentVersion, Layer, path};
use rustc_hash::FxHashSet;

use super::{Claude, config_directory, managed_directory};
use crate::{Agent, Extension, Extensions, FileState, Lookup, Machine, Node, Repository, Settings, SettingsFile};

pub(super) fn load(machine: &Machine, lookup: &Lookup<'_>, settings: &Settings) -> Extensions {
    let is_personal = lookup.scope.is_personal();
    let project = settings.project.as_deref().filter(|_| lookup.scope.has_project());
    let root = project.map(|project| Repository::holding(machine, project).map_or(project.to_owned(), |it| it.root));
    let mut found = Extensions {
        parts: settings.files.iter().map(|file| from_settings(machine, file)).collect(),
        servers_off: settings
            .documents()
            .flat_map(|(_, it)| it.texts_at("disabledMcpjsonServers"))
            .map(str::to_owned)
            .collect(),
        sandboxed: settings.documents().find_map(|(_, it)| it.at("sandbox.enabled")?.as_bool()) == Some(true),
        ..Extensions::default()
    };
    let user_directory = is_personal.then(|| config_directory(machine));
    let get_project_directory =
        |directory| Some(path::resolve(directory, ".claude")).filter(|it| Some(it) != user_directory.as_ref());
    if is_personal {
        let managed = path::resolve(managed_directory(machine), "managed-mcp.json");
        found.parts.push(servers::in_file(machine, &managed, Layer::Managed));
        servers::add_personal(machine, project.into_iter().chain(root.as_deref()), &mut found);
    }
    // Skills load from every directory up to the repository's root, plugins only from the start directory.
    let plugin_directories =
        [(user_directory.clone(), Layer::User), (project.and_then(get_project_directory), Layer::Project)];
    let plugin_directories: Vec<_> =
        plugin_directories.into_iter().filter_map(|(directory, layer)| Some((directory?, layer))).collect();
    found.parts.extend(plugins::load_from_skills(machine, settings, &plugin_directories));
    if let (Some(project), Some(root)) = (project, &root) {
        let up_to_root = path::ancestors(project).take_while(|above| path::below(root, above).is_some());
        for directory in up_to_root {
            found.parts.push(servers::in_file(machine, &path::resolve(directory, ".mcp.json"), Layer::Project));
            if let Some(directory) = get_project_directory(directory) {
                found.parts.extend(skills::load_cached(machine, &directory, Layer::Project).iter().cloned());
            }
        }
        if !is_personal {
            found.parts.extend(plugins::load_published(machine, project));
        }
    }
    if let Some(directory) = &user_directory {
        found.parts.extend(skills::load_cached(machine, directory, Layer::User).iter().cloned());
        found.parts.extend(plugins::load_installed(machine, settings));
    }
    // The skills of a plugin in a skills directory are found both ways.
    let mut skill_paths = FxHashSet::default();
    found.parts.retain(|part| {
        part.file.state != FileState::Absent && (!part.is_on_demand || skill_paths.insert(part.file.path.clone()))
    });
    let version = machine.pinned_version(Claude.name()).unwrap_or(AgentVersion::LATEST);
    found.disabled_hook_files = switches::find_disabled_hook_files(settings, &found.parts, version);
    let project_hooks = found.parts.iter().filter(|part| part.file.layer.is_of_project()).flat_map(|part| &part.hooks);
    found.programs = project_hooks.filter_map(|hook| hook.module_path.clone()).collect();
    found
}

/// A file of MCP servers that the user named.
pub(super) fn from_mcp_config(name: &str, bytes: &[u8]) -> Extension {
    servers::build_extension(Arc::new(parse_json(name, Layer::Extra, bytes)))
}

fn from_settings(machine: &Machine, file: &Arc<SettingsFile>) -> Arc<Extension> {
    let read = || {
        let mut part = Extension::of(file.clone(), None);
        if let Some(document) = file.in_force() {
            hooks::add(document.get("hooks"), &mut part);
            servers::add(document.get("managedMcpServers"), &mut part);
            helpers::add_from_settings(document, &mut part);
        }
        part
    };
    // Files that the user named may differ in content under one name.
    let known = machine.cached(&format!("settings:{}", file.path), read);
    if Arc::ptr_eq(&known.file, file) { known } else { Arc::new(read()) }
}

fn parse_json(path: &str, layer: Layer, bytes: &[u8]) -> SettingsFile {
    SettingsFile::parsed(path, layer, bytes, |text| Node::from_json(text, false))
}
