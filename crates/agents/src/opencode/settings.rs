//! From OpenCode's files to a policy.

use std::sync::Arc;

use leastwise_model::{Decision, Layer, Rule, path};
use leastwise_policy::FileSystem;
use leastwise_policy::opencode::grammar::{Form, List};
use leastwise_policy::opencode::{OpenCodePolicy, Setup};

use super::database::Summary;
use super::default_agent::select_default_agent;
use super::locations::{Locations, data_directory, get_global_directory, list_locations};
use super::{directories, files};
use crate::repository::{project, up_to_root};
use crate::{FileState, Lookup, Machine, Node, Repository, Scope, Settings, SettingsFile};

/// A pinned release chooses the major version. Otherwise a key or a database table of version 2 does.
fn detect_second_version(machine: &Machine, lookup: &Lookup<'_>) -> bool {
    let has_new_key = |file: &Arc<SettingsFile>| file.in_force().is_some_and(files::is_second_version);
    match machine.pinned_version("opencode") {
        Some(version) => version.major() >= 2,
        None => {
            lookup.scope.is_personal() && Summary::of(machine).is_second_version
                || load_files(machine, lookup, true).iter().any(has_new_key)
        }
    }
}

pub(super) fn paths(machine: &Machine, lookup: &Lookup<'_>) -> Locations {
    list_locations(machine, lookup, detect_second_version(machine, lookup))
}

/// The files and variables that one major version reads, highest rank first. Rank does not follow the layers.
fn load_files(machine: &Machine, lookup: &Lookup<'_>, is_second_version: bool) -> Vec<Arc<SettingsFile>> {
    let locations = list_locations(machine, lookup, is_second_version);
    let mut files: Vec<_> =
        locations.iter().map(|(file, layer)| SettingsFile::load(machine, file, *layer, files::parse)).collect();
    let parse_variable = |name: &str, layer, wrap: fn(String) -> String| {
        let text = wrap(machine.variable(name).filter(|_| lookup.scope.is_personal())?);
        Some(Arc::new(files::parse(&format!("${name}"), layer, text.as_bytes())))
    };
    if !is_second_version {
        files.splice(
            0..0,
            parse_variable("OPENCODE_PERMISSION", Layer::Managed, |it| format!(r#"{{"permission":{it}}}"#)),
        );
    }
    let managed_count = files.iter().take_while(|file| file.layer == Layer::Managed).count();
    files.splice(managed_count..managed_count, parse_variable("OPENCODE_CONFIG_CONTENT", Layer::Extra, |it| it));
    for named in SettingsFile::gather(&super::OpenCode, machine, lookup, &[], files::parse) {
        files.insert(files.iter().position(|file| file.layer > named.layer).unwrap_or(files.len()), named);
    }
    files
}

/// The value of each `{env:NAME}` in `rules`. Of the machine that will run a repository's files, only `HOME` is known.
fn read_variables(machine: &Machine, lookup: &Lookup<'_>, rules: &[Rule]) -> Vec<(String, String)> {
    let names =
        rules.iter().flat_map(|rule| rule.text.split("{env:").skip(1)).filter_map(|it| Some(it.split_once('}')?.0));
    let read_value = |name: &str| match name {
        "HOME" => Some(machine.home().to_owned()),
        _ => (lookup.scope.is_personal() && !machine.is_copy()).then(|| machine.variable(name).unwrap_or_default()),
    };
    names.filter_map(|name| Some((format!("{{env:{name}}}"), read_value(name)?))).collect()
}

/// The project's plugins and custom tools: those in its folders, and the files that its settings name.
pub(super) fn programs(machine: &Machine, lookup: &Lookup<'_>, settings: &Settings) -> Vec<String> {
    let mut programs = Vec::new();
    for directory in up_to_root(machine, lookup.directory).filter(|_| lookup.scope.has_project()) {
        for folder in ["plugin", "plugins", "tool", "tools"].map(|it| format!("{directory}/.opencode/{it}")) {
            programs.extend([".js", ".ts"].iter().flat_map(|ending| machine.files_in(&folder, ending)));
        }
    }
    for (file, document) in settings.documents() {
        // An entry is a name, or a list of a name and options.
        let entries = ["plugin", "plugins"].iter().flat_map(|key| document.items_at(key)).flat_map(Node::strings);
        for (name, _) in entries {
            let place = path::resolve(path::parent(&file.path).unwrap_or("/"), name.trim_start_matches("file://"));
            programs.extend(["", "index.js", "index.ts"].map(|main| path::resolve(&place, main)));
        }
    }
    programs
}

pub(super) fn load(machine: &Machine, lookup: &Lookup<'_>) -> Settings {
    let is_second_version = detect_second_version(machine, lookup);
    let (mut files, mut rules) = (load_files(machine, lookup, is_second_version), Vec::new());
    for file in &mut files {
        let reading = files::read(file, is_second_version);
        let rejected = reading.build_rejected_file();
        rules.extend(reading.rules.into_iter().map(|(rule, _)| rule));
        if let Some(rejected) = rejected {
            *file = Arc::new(rejected);
        }
    }
    let project = project(machine, lookup.directory);
    let repository = Repository::holding(machine, lookup.directory);
    let database = (lookup.scope.is_personal() && is_second_version).then(|| Summary::of(machine));
    let main = repository.as_ref().map_or(lookup.directory, |it| &it.main);
    let saved =
        database.iter().flat_map(|it| &it.saved).filter(|it| lookup.scope == Scope::Session && it.worktree == main);
    for (line, saved) in (1..).zip(saved) {
        let text = Form { list: List::Saved, name: &saved.action, pattern: Some(&saved.resource) }.text();
        if line == 1 {
            files.push(Arc::new(SettingsFile::blank(&saved.place, Layer::Local, FileState::Loaded)));
        }
        rules.push(Rule {
            text,
            action: Decision::Allow,
            layer: Layer::Local,
            file: saved.place.as_str().into(),
            line,
        });
    }
    // A project that is gone, or a repository's bare files, are taken for a checkout.
    let is_loose = lookup.scope == Scope::Session && machine.is_directory(lookup.directory) && !machine.is_copy();
    let setup = Setup {
        home: machine.home().to_owned(),
        data_directory: data_directory(machine),
        start: lookup.directory.to_owned(),
        worktree: repository.as_ref().map_or(if is_loose { "/" } else { lookup.directory }, |it| &it.root).to_owned(),
        config_directory: get_global_directory(machine),
        is_second_version,
        pinned_version: machine.pinned_version("opencode"),
        reference_directories: directories::list_reference_directories(machine, lookup, &files),
        skill_directories: directories::list_skill_directories(machine, lookup, &files),
        variables: read_variables(machine, lookup, &rules),
        default_agent: select_default_agent(&files, is_second_version),
        files: files.iter().map(|file| (file.path.clone(), file.layer)).collect(),
        set_aside: files
            .iter()
            .filter(|file| file.state == FileState::Discarded)
            .map(|file| (file.path.clone(), "OpenCode rejects its file"))
            .collect(),
    };
    Settings { policy: Box::new(OpenCodePolicy::new(setup, rules)), files, project }
}
