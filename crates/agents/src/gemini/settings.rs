//! From Gemini CLI's files to a policy.

use std::borrow::Cow;
use std::sync::Arc;

use leastwise_model::{AgentVersion, Layer, path};
use leastwise_policy::FileSystem;
use leastwise_policy::gemini::grammar::{self, SETTINGS};
use leastwise_policy::gemini::{GeminiPolicy, Setup, modes};

use super::files::{self, is_policy};
use super::installed::{self, InstalledExtension};
use super::{trust, values};
use crate::repository::project;
use crate::{FileState, Lookup, Machine, Platform, Scope, Settings, SettingsFile};

/// The policy file that new rules go to.
pub(super) const OUR_POLICY: &str = "leastwise.toml";
const NOT_LOADED: &str = "Gemini CLI does not load a project's policies";

pub(super) fn get_version(machine: &Machine) -> AgentVersion {
    machine.pinned_version("gemini").unwrap_or(AgentVersion::LATEST)
}

/// The boolean at `key` in the first of `files` that sets it.
pub(super) fn find_flag(files: &[Arc<SettingsFile>], key: &str) -> Option<bool> {
    files.iter().find_map(|file| file.in_force()?.at(key)).map(values::is_truthy)
}

pub(super) fn home(machine: &Machine) -> String {
    path::resolve(machine.variable_path("GEMINI_CLI_HOME").as_deref().unwrap_or(machine.home()), ".gemini")
}

/// One of the JSON files in Gemini CLI's own folder.
pub(super) fn own_file(machine: &Machine, name: &str) -> Arc<SettingsFile> {
    SettingsFile::load(machine, &path::resolve(&home(machine), name), Layer::User, files::parse)
}

fn system_directory(machine: &Machine) -> &'static str {
    match machine.platform() {
        Platform::Linux => "/etc/gemini-cli",
        Platform::MacOs => "/Library/Application Support/GeminiCli",
        Platform::Windows => "/c/ProgramData/gemini-cli",
    }
}

fn settings_paths(machine: &Machine, lookup: &Lookup<'_>, start: &str) -> Vec<(String, Layer)> {
    let system = machine.variable_path("GEMINI_CLI_SYSTEM_SETTINGS_PATH");
    let system = system.unwrap_or_else(|| path::resolve(system_directory(machine), "settings.json"));
    let defaults = machine.variable_path("GEMINI_CLI_SYSTEM_DEFAULTS_PATH");
    let defaults = defaults.unwrap_or_else(|| path::resolve(&system, "../system-defaults.json"));
    let (user, own) = (path::resolve(&home(machine), "settings.json"), path::resolve(start, ".gemini/settings.json"));
    let is_personal = lookup.scope.is_personal();
    let paths = [
        (is_personal, system, Layer::Managed),
        (lookup.scope.has_project() && !(is_personal && own == user), own, Layer::Project),
        (is_personal, user, Layer::User),
        (is_personal, defaults, Layer::User),
    ];
    paths.into_iter().filter(|it| it.0).map(|(_, file, layer)| (file, layer)).collect()
}

/// What Gemini CLI loads for one lookup.
pub(super) struct Discovery {
    /// Policy files are in load order, which breaks a tie between their rules.
    paths: Vec<(String, Layer)>,
    /// The settings files that are merged, highest rank first.
    pub settings_files: Vec<Arc<SettingsFile>>,
    pub trusted: bool,
    pub extensions: Vec<InstalledExtension>,
    /// The files among `paths` that Gemini CLI does not load, each with the cause.
    skipped: Vec<(String, &'static str)>,
}

impl Discovery {
    /// The extension that `file` belongs to.
    pub fn find_extension(&self, file: &str) -> Option<&InstalledExtension> {
        self.extensions
            .iter()
            .find(|extension| path::below(&extension.directory, file).is_some_and(|rest| !rest.starts_with(".gemini/")))
    }

    /// Adds the policy file `location`, or those in that directory. A file that is already loaded keeps its layer.
    fn add_policies(&mut self, machine: &Machine, location: &str, layer: Layer) {
        let is_file = is_policy(location) && !machine.is_directory(location);
        let real_location = machine.follow_links(location).unwrap_or_else(|| location.to_owned());
        for file in if is_file { vec![location.to_owned()] } else { machine.files_in(location, ".toml") } {
            if self.paths.iter().any(|(known, _)| *known == file) {
                continue;
            }
            let is_link = |real: String| real != path::resolve(&real_location, path::name(&file));
            if file != location && machine.follow_links(&file).is_some_and(is_link) {
                self.skipped.push((file.clone(), "Gemini CLI skips a symbolic link in a directory of policies"));
            }
            self.paths.push((file, layer));
        }
    }
}

/// The path `text` from `start`, with `~`, `$NAME`, `${NAME}` and `${NAME:-default}` replaced. A gate knows only `HOME`.
fn resolve_setting_path(machine: &Machine, scope: Scope, start: &str, text: &str) -> String {
    let expanded = values::expand_variables(text, |name| match name {
        "HOME" => Some(machine.home().to_owned()),
        _ => machine.variable(name).filter(|_| scope.is_personal()),
    });
    path::resolve_with_home(start, machine.home(), &expanded)
}

pub(super) fn discover_files(machine: &Machine, lookup: &Lookup<'_>) -> Discovery {
    let start = project(machine, lookup.directory).unwrap_or_else(|| lookup.directory.to_owned());
    let paths = settings_paths(machine, lookup, &start);
    let all_files = SettingsFile::gather(&super::Gemini, machine, lookup, &paths, files::parse);
    let is_trusted = |files: &[_]| lookup.scope != Scope::Session || trust::is_trusted(machine, &start, files);
    // Trust is checked before the project's settings are merged, and again with them.
    let (in_project, personal): (Vec<_>, Vec<_>) = all_files.iter().cloned().partition(|it| it.layer == Layer::Project);
    let (settings_files, untrusted) =
        if is_trusted(&personal) { (all_files, Vec::new()) } else { (personal, in_project) };
    let skipped = untrusted.iter().map(|file| (file.path.to_string(), "the folder is not trusted")).collect();
    let trusted = is_trusted(&settings_files);
    let mut discovery = Discovery { paths, settings_files, trusted, extensions: Vec::new(), skipped };
    if lookup.scope != Scope::Nothing {
        discover_policies(machine, lookup.scope, &start, &mut discovery);
    }
    discovery
}

fn discover_policies(machine: &Machine, scope: Scope, start: &str, discovery: &mut Discovery) {
    // These lists are united, from the file of the lowest rank up.
    let [admin_paths, user_paths] = ["adminPolicyPaths", "policyPaths"].map(|key| {
        let lists = discovery.settings_files.iter().rev().filter_map(|it| Some((it.in_force()?.get(key)?, it.layer)));
        let resolve = |it| resolve_setting_path(machine, scope, start, it);
        lists.flat_map(|(list, layer)| list.strings().map(move |(it, _)| (resolve(it), layer))).collect::<Vec<_>>()
    });
    let settings_count = discovery.paths.len();
    if scope.is_personal() {
        discovery.add_policies(machine, &path::resolve(system_directory(machine), "policies"), Layer::Managed);
    }
    if discovery.paths.len() == settings_count {
        admin_paths.iter().for_each(|(location, _)| discovery.add_policies(machine, location, Layer::Managed));
    }
    for (location, layer) in &user_paths {
        discovery.add_policies(machine, location, if *layer == Layer::Managed { Layer::User } else { *layer });
    }
    if scope.is_personal() {
        if user_paths.is_empty() {
            let directory = path::resolve(&home(machine), "policies");
            discovery.add_policies(machine, &directory, Layer::User);
            discovery.add_policies(machine, &path::resolve(&directory, OUR_POLICY), Layer::User);
        }
        // A directory that cannot be listed is reported when it is read as a file.
        let extensions = installed::list_extensions(machine, start).unwrap_or_else(|_| {
            discovery.paths.push((installed::get_extensions_directory(machine), Layer::User));
            Vec::new()
        });
        for extension in &extensions {
            discovery.paths.push((path::resolve(&extension.directory, installed::MANIFEST), Layer::User));
            discovery.add_policies(machine, &path::resolve(&extension.directory, "policies"), Layer::User);
        }
        discovery.extensions = extensions;
    }
    if scope.has_project() {
        let loaded_count = discovery.paths.len();
        discovery.add_policies(machine, &path::resolve(start, ".gemini/policies"), Layer::Project);
        discovery.skipped.extend(discovery.paths[loaded_count..].iter().map(|(file, _)| (file.clone(), NOT_LOADED)));
    }
}

pub(super) fn paths(machine: &Machine, lookup: &Lookup<'_>) -> Vec<(String, Layer)> {
    let mut paths = discover_files(machine, lookup).paths;
    paths.sort_by_key(|(_, layer)| *layer);
    paths
}

/// The rules of `settings_files` that a file of higher rank replaces: their file, how their text starts, and why.
fn list_replaced_rules(settings_files: &[Arc<SettingsFile>]) -> Vec<(Arc<str>, String, &'static str)> {
    let documents = || settings_files.iter().filter_map(|file| Some((&file.path, file.in_force()?)));
    let mut replaced = Vec::new();
    for (key, ..) in SETTINGS.into_iter().filter(|(key, ..)| *key != "tools.exclude") {
        let lower = documents().filter(|(_, document)| document.at(key).is_some()).skip(1);
        replaced
            .extend(lower.map(|(file, _)| (file.clone(), key.to_owned(), "a file of higher rank replaces its value")));
    }
    let mut server_names = Vec::new();
    for (file, document) in documents() {
        let names: Vec<_> = document.entries_at("mcpServers").iter().map(|(name, _)| name.as_str()).collect();
        for name in names.iter().filter(|name| server_names.contains(*name)) {
            let text = grammar::write([("mcpServers.trust", &(*name).into())]);
            replaced.push((file.clone(), text, "a file of higher rank replaces the server"));
        }
        server_names.extend(names);
    }
    replaced
}

pub(super) fn load(machine: &Machine, lookup: &Lookup<'_>) -> Settings {
    let discovery = discover_files(machine, lookup);
    let Discovery { paths, settings_files, trusted, skipped, .. } = &discovery;
    let mut files = SettingsFile::gather(&super::Gemini, machine, lookup, paths, files::parse);
    // Without it, whether the project's settings count is unknown.
    files.extend(
        (!trusted)
            .then(|| trust::load_trust_file(machine))
            .filter(|file| matches!(file.state, FileState::Unreadable | FileState::Discarded)),
    );
    // A file that the user named is no more loaded for that. Outside this project, it may be a user's own.
    let is_here = |file: &SettingsFile| {
        path::below(lookup.directory, &file.path).is_some()
            && path::ancestors(&file.path).nth(3).is_some_and(|owner| path::usual_home(owner) != Some(owner))
    };
    let why_unused = |file: &SettingsFile| match discovery.find_extension(&file.path) {
        _ if file.state == FileState::Discarded => Some("Gemini CLI rejects its file"),
        Some(extension) if !extension.is_enabled => Some("its extension is disabled in this directory"),
        _ if lookup.scope == Scope::Nothing && is_project_policy(file) && is_here(file) && !names_policies(&files) => {
            Some(NOT_LOADED)
        }
        _ => skipped.iter().find(|(it, _)| **it == *file.path).map(|(_, cause)| *cause),
    };
    let mut set_aside: Vec<_> =
        files.iter().filter_map(|file| Some((file.path.clone(), String::new(), why_unused(file)?))).collect();
    set_aside.extend(list_replaced_rules(settings_files));
    let in_extensions = files.iter().map(|file| file.path.clone()).filter(|it| discovery.find_extension(it).is_some());
    let (extension_files, manifests): (Vec<_>, Vec<_>) = in_extensions.partition(|file| is_policy(file));
    set_aside.extend(
        manifests.into_iter().map(|file| (file, "mcpServers".to_owned(), "an extension cannot trust its own server")),
    );
    let documents = || settings_files.iter().filter_map(|file| file.in_force());
    let is_available = |mode: &Cow<'_, str>| match &**mode {
        "plan" => find_flag(settings_files, "general.plan.enabled") != Some(false),
        mode => mode != "yolo",
    };
    let mode = documents()
        .find_map(|it| it.text_at("general.defaultApprovalMode"))
        .map(values::expand_defaults)
        .filter(is_available);
    let setup = Setup {
        version: get_version(machine),
        home: machine.home().to_owned(),
        start: lookup.directory.to_owned(),
        included_directories: documents()
            .flat_map(|it| it.texts_at("context.includeDirectories"))
            .map(|it| resolve_setting_path(machine, lookup.scope, lookup.directory, it))
            .collect(),
        default_mode: mode.filter(|_| *trusted).and_then(|it| modes::named(&it)).unwrap_or(modes::DEFAULT),
        trusted: *trusted,
        ignores_saved_rules: find_flag(settings_files, "security.disableAlwaysAllow") == Some(true),
        has_core_list: documents().any(|it| it.at("tools.core").is_some()),
        server_names: documents().flat_map(|it| it.entries_at("mcpServers")).map(|(name, _)| name.clone()).collect(),
        extension_files,
        set_aside,
    };
    // Of equal rank, a policy file's rule comes before one from the settings.
    let (mut policies, others): (Vec<_>, Vec<_>) = files.iter().partition(|file| is_policy(&file.path));
    policies.sort_by_cached_key(|file| paths.iter().position(|(it, _)| **it == *file.path));
    let rules = policies.into_iter().chain(others).flat_map(|file| files::rules(file)).map(|(rule, ..)| rule).collect();
    Settings { policy: Box::new(GeminiPolicy::new(setup, rules)), files, project: project(machine, lookup.directory) }
}

pub(super) fn is_project_policy(file: &SettingsFile) -> bool {
    file.layer == Layer::Project && path::parent(&file.path).is_some_and(|it| it.ends_with(".gemini/policies"))
}

pub(super) fn names_policies(files: &[Arc<SettingsFile>]) -> bool {
    files.iter().any(|file| file.in_force().is_some_and(|it| it.get("policyPaths").is_some()))
}
