//! Where each major version of OpenCode looks for configuration.

use leastwise_model::{Layer, path};

use crate::repository::{project, up_to_root};
use crate::{Lookup, Machine, Platform, Repository, Scope};

/// Files with their layers, highest rank first.
pub(super) type Locations = Vec<(String, Layer)>;

const CONFIG_NAMES: [&str; 2] = ["opencode.jsonc", "opencode.json"];

fn get_xdg_directory(machine: &Machine, variable: &str, default: &str) -> String {
    path::resolve(
        &machine.variable_path(variable).unwrap_or_else(|| path::resolve(machine.home(), default)),
        "opencode",
    )
}

pub(super) fn data_directory(machine: &Machine) -> String {
    get_xdg_directory(machine, "XDG_DATA_HOME", ".local/share")
}

pub(super) fn config_directory(machine: &Machine) -> String {
    get_xdg_directory(machine, "XDG_CONFIG_HOME", ".config")
}

/// The directory that version 2, and version 1's loader of `references`, take for the user's.
pub(super) fn get_global_directory(machine: &Machine) -> String {
    machine.variable_path("OPENCODE_CONFIG_DIR").unwrap_or_else(|| config_directory(machine))
}

fn get_system_directory(machine: &Machine) -> &'static str {
    match machine.platform() {
        Platform::Linux => "/etc/opencode",
        Platform::MacOs => "/Library/Application Support/opencode",
        Platform::Windows => "/c/ProgramData/opencode",
    }
}

/// Whether OpenCode takes the variable `name` for true.
pub(super) fn is_flag_set(machine: &Machine, name: &str) -> bool {
    machine.variable(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}

fn list_config_files(directory: &str, layer: Layer) -> Locations {
    CONFIG_NAMES.map(|name| (path::resolve(directory, name), layer)).into()
}

fn list_agent_files(machine: &Machine, directory: &str, layer: Layer) -> Locations {
    let kinds = [("modes", false), ("mode", false), ("agents", true), ("agent", true)].into_iter();
    let directories =
        kinds.flat_map(|(name, is_nested)| machine.directories_in(&path::resolve(directory, name), |_| !is_nested));
    directories.flat_map(|directory| machine.files_in(&directory, ".md")).map(|file| (file, layer)).collect()
}

fn list_directory_files(machine: &Machine, directory: &str, layer: Layer) -> Locations {
    [list_agent_files(machine, directory, layer), list_config_files(directory, layer)].concat()
}

/// The files in the `.opencode` of each searched directory, and those directly in it, nearest directory first.
/// Version 1 stops at the top of a checkout, and version 2 only at `/`.
fn search_upward(machine: &Machine, lookup: &Lookup<'_>, is_second_version: bool) -> (Vec<Locations>, Locations) {
    let is_personal = lookup.scope.is_personal();
    let is_disabled = is_flag_set(machine, "OPENCODE_DISABLE_PROJECT_CONFIG")
        || is_second_version && is_flag_set(machine, "OPENCODE_CONFIG_PROJECT_DISABLE");
    if lookup.scope == Scope::Nothing || is_personal && is_disabled {
        return Default::default();
    }
    let start = match lookup.scope {
        Scope::Personal => machine.home().to_owned(),
        _ => project(machine, lookup.directory).unwrap_or_else(|| lookup.directory.to_owned()),
    };
    let project_depth = if lookup.scope.has_project() { up_to_root(machine, &start).count() } else { 0 };
    let leaves_project = is_personal && is_second_version
        || lookup.scope == Scope::Session && Repository::holding(machine, &start).is_none();
    let (mut nested, mut direct) = (Vec::new(), Vec::new());
    for (depth, directory) in
        path::ancestors(&start).enumerate().take_while(|(it, _)| *it < project_depth || leaves_project)
    {
        let layer = if depth < project_depth { Layer::Project } else { Layer::Extra };
        let is_listed = |(file, _): &(String, Layer)| layer == Layer::Project || machine.may_exist(file);
        let nested_layer = if is_personal && directory == machine.home() { Layer::Extra } else { layer };
        let files = list_directory_files(machine, &path::resolve(directory, ".opencode"), nested_layer);
        nested.push(files.into_iter().filter(is_listed).collect());
        direct.extend(list_config_files(directory, layer).into_iter().filter(is_listed));
    }
    (nested, direct)
}

/// Where one major version looks for the configuration of `lookup`.
pub(super) fn list_locations(machine: &Machine, lookup: &Lookup<'_>, is_second_version: bool) -> Locations {
    let (mut nested, direct) = search_upward(machine, lookup, is_second_version);
    if !is_second_version {
        nested.reverse();
    }
    if !lookup.scope.is_personal() {
        return [nested.concat(), direct].concat();
    }
    let list_all = |directory: &str, layer| list_directory_files(machine, directory, layer);
    let named_file = machine.variable_path("OPENCODE_CONFIG").map(|file| (file, Layer::User)).into_iter().collect();
    let groups = if is_second_version {
        let global = list_all(&get_global_directory(machine), Layer::User);
        vec![list_all(get_system_directory(machine), Layer::Managed), nested.concat(), direct, named_file, global]
    } else {
        let global = config_directory(machine);
        vec![
            list_config_files(get_system_directory(machine), Layer::Managed),
            machine.variable_path("OPENCODE_CONFIG_DIR").map(|it| list_all(&it, Layer::Extra)).unwrap_or_default(),
            list_all(&path::resolve(machine.home(), ".opencode"), Layer::Extra),
            nested.concat(),
            list_agent_files(machine, &global, Layer::User),
            direct,
            named_file,
            list_config_files(&global, Layer::User),
            vec![(path::resolve(&global, "config.json"), Layer::User)],
        ]
    };
    let mut seen = rustc_hash::FxHashSet::default();
    groups.into_iter().flatten().filter(|(file, _)| seen.insert(file.clone())).collect()
}
