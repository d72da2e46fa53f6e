//! From Codex's files to a policy.

use std::sync::Arc;

use leastwise_model::{AgentVersion, Layer, path};
use leastwise_policy::codex::{Access, CodexPolicy, Setup, modes};

use super::config::{Context, Directories, EffectiveConfig, Layers, find_project, read_trust};
use super::files::{self, is_rules};
use crate::repository::project;
use crate::{Agent, FileState, Lookup, Machine, Platform, Problem, Repository, Scope, Settings, SettingsFile};

/// Stands for `$TMPDIR` where its value is unknown, so that a change to its access is still compared.
const TMPDIR_PLACEHOLDER: &str = "/$TMPDIR";

pub(super) fn home(machine: &Machine) -> String {
    machine.variable_path("CODEX_HOME").unwrap_or_else(|| path::resolve(machine.home(), ".codex"))
}

fn get_system_directory(machine: &Machine) -> &'static str {
    if machine.platform() == Platform::Windows { "/c/ProgramData/OpenAI/Codex" } else { "/etc/codex" }
}

/// The nearest directory at or above `start` that has one of the `project_root_markers`, or else `start`.
fn find_project_root<'a>(machine: &Machine, scope: Scope, start: &'a str) -> &'a str {
    let system = get_system_directory(machine);
    let candidates = [
        (path::resolve(system, "managed_config.toml"), Layer::Managed),
        (path::resolve(&home(machine), "config.toml"), Layer::User),
        (path::resolve(system, "config.toml"), Layer::User),
    ];
    let configured = candidates.iter().filter(|_| scope.is_personal()).find_map(|(path, layer)| {
        SettingsFile::load(machine, path, *layer, files::parse).document.as_ref()?.get("project_root_markers").cloned()
    });
    let markers = configured.as_ref().map_or(vec![".git"], |list| list.strings().map(|(it, _)| it).collect());
    let is_root = |directory: &&str| markers.iter().any(|marker| machine.exists(&path::resolve(directory, marker)));
    path::ancestors(start).find(is_root).unwrap_or(start)
}

pub(super) fn paths(machine: &Machine, lookup: &Lookup<'_>) -> Vec<(String, Layer)> {
    let system = get_system_directory(machine);
    let (own, is_personal) = (home(machine), lookup.scope.is_personal());
    let mut paths = Vec::new();
    if is_personal {
        paths.extend(
            ["requirements.toml", "managed_config.toml"].map(|name| (path::resolve(system, name), Layer::Managed)),
        );
    }
    let mut add = |folder: &str, layer| {
        paths.extend(["config.toml", "hooks.json"].map(|name| (path::resolve(folder, name), layer)));
        let (mut rules, usual) =
            (machine.files_in(&path::resolve(folder, "rules"), ".rules"), path::resolve(folder, "rules/default.rules"));
        rules.extend((!rules.contains(&usual)).then_some(usual));
        paths.extend(rules.into_iter().map(|file| (file, layer)));
    };
    if lookup.scope.has_project() {
        let start = project(machine, lookup.directory).unwrap_or_else(|| lookup.directory.to_owned());
        let root = find_project_root(machine, lookup.scope, &start);
        let directories = path::ancestors(&start).take_while(|it| it.len() >= root.len());
        let folders = directories.map(|directory| path::resolve(directory, ".codex"));
        folders.filter(|folder| !is_personal || *folder != own).for_each(|folder| add(&folder, Layer::Project));
    }
    if is_personal {
        add(&own, Layer::User);
        // An administrator's defaults rank below the user's own.
        add(system, Layer::User);
    }
    paths
}

/// The context of a gate: the project is trusted, and nothing is read from the environment.
pub(super) fn build_context<'a>(machine: &'a Machine, lookup: &Lookup<'a>) -> Context<'a> {
    let temporary = machine.variable_path("TMPDIR").filter(|_| lookup.scope.is_personal());
    Context {
        directories: Directories {
            start: lookup.directory,
            home: machine.home(),
            temporary: temporary.unwrap_or_else(|| TMPDIR_PLACEHOLDER.to_owned()),
        },
        version: machine.pinned_version(super::Codex.name()).unwrap_or(AgentVersion::LATEST),
        trust_keys: None,
        is_complete: false,
        platform: lookup.scope.is_personal().then(|| machine.platform()),
    }
}

/// The files that Codex loads in `start`, and their effective configuration.
fn resolve_trusted<'a>(
    machine: &Machine,
    lookup: &Lookup<'_>,
    start: &str,
    files: &'a [Arc<SettingsFile>],
) -> (Vec<&'a Arc<SettingsFile>>, EffectiveConfig<'a>) {
    let context = Context { is_complete: lookup.scope.is_personal(), ..build_context(machine, lookup) };
    if lookup.scope != Scope::Session {
        let files: Vec<_> = files.iter().collect();
        let config = EffectiveConfig::resolve(&files, &context, None);
        return (files, config);
    }
    let repository = Repository::holding(machine, start);
    let main_checkout = repository.as_ref().map_or(start, |it| &it.main);
    let root = find_project_root(machine, lookup.scope, start);
    let context = Context { trust_keys: Some(vec![start, main_checkout]), ..context };
    let personal_files: Vec<_> = files.iter().filter(|file| file.layer != Layer::Project).collect();
    let personal = Layers::merge(&personal_files, context.version).config;
    let resolve = |default_trust: Option<bool>| {
        let is_trusted = |file: &&Arc<SettingsFile>| {
            let directory = file.path.rsplit_once("/.codex/").map_or(start, |(directory, _)| directory);
            let mut levels =
                [directory, root, main_checkout].into_iter().filter_map(|it| read_trust(find_project(&personal, it)?));
            file.layer != Layer::Project || levels.next().or(default_trust) == Some(true)
        };
        let trusted_files: Vec<_> = files.iter().filter(is_trusted).collect();
        let config = EffectiveConfig::resolve(&trusted_files, &context, default_trust);
        (trusted_files, config)
    };
    let (trusted_files, config) = resolve(None);
    // An app that starts a thread with write access to a project with no trust level marks the project as trusted.
    let is_writable = config
        .get_active_sandbox()
        .is_none_or(|it| it.sandbox.get_access(lookup.directory, context.version) == Access::Write);
    if config.trust.is_none() && is_writable { resolve(Some(true)) } else { (trusted_files, config) }
}

/// Whether the last segment of `file` is a symbolic link.
fn is_symbolic_link(machine: &Machine, file: &str) -> bool {
    let directory = machine.resolve_links(path::parent(file).unwrap_or("/"));
    machine.resolve_links(file) != path::resolve(&directory, path::name(file))
}

pub(super) fn load(machine: &Machine, lookup: &Lookup<'_>) -> Settings {
    let paths = paths(machine, lookup);
    let mut files = SettingsFile::gather(&super::Codex, machine, lookup, &paths, files::parse);
    // Codex loads only the regular files in `rules`, though that directory itself may be a link.
    let is_linked_rules = |file: &SettingsFile| {
        is_rules(&file.path)
            && paths.iter().any(|(path, _)| **path == *file.path)
            && is_symbolic_link(machine, &file.path)
    };
    for file in files.iter_mut().filter(|file| is_linked_rules(file)) {
        let message = "it is a symbolic link, which Codex ignores; copy the file, or link the `rules` directory".into();
        *file = Arc::new(SettingsFile::clone(file).discarded_for(vec![Problem { line: None, message }]));
    }
    let project = project(machine, lookup.directory);
    let (trusted_files, config) =
        resolve_trusted(machine, lookup, project.as_deref().unwrap_or(lookup.directory), &files);
    let drops_rules = trusted_files
        .iter()
        .any(|file| is_rules(&file.path) && file.state == FileState::Discarded && !is_linked_rules(file));
    let why_unused = |file: &Arc<SettingsFile>| match file.state {
        FileState::Discarded if is_linked_rules(file) => Some("Codex ignores a rules file that is a symbolic link"),
        FileState::Discarded => Some("Codex rejects its file"),
        _ if !trusted_files.iter().any(|it| Arc::ptr_eq(it, file)) => Some("the project is not trusted"),
        _ => (drops_rules && is_rules(&file.path))
            .then_some("Codex drops every rule because one file of rules is broken"),
    };
    let documents = files.iter().rev().filter(|file| why_unused(file).is_none()).filter_map(|file| file.in_force());
    let executables = documents.flat_map(|document| document.items_at("host_executable"));
    // The `granular` modes use the switches of the effective policy, or else of an allowed one.
    let granular = [&config.approval].into_iter().chain(&config.allowed_approvals).find(|it| it.name == "granular");
    let setup = Setup {
        home: machine.home().to_owned(),
        start: lookup.directory.to_owned(),
        default_mode: modes::of(config.approval.name, config.sandbox_mode).unwrap_or(modes::DEFAULT),
        asks_for_rules: granular.is_none_or(|it| it.asks_for_rules),
        asks_for_sandbox: granular.is_none_or(|it| it.asks_for_sandbox),
        read_only: config.read_only.sandbox.clone(),
        workspace_write: config.workspace_write.sandbox.clone(),
        unmodelled_profile_values: config.unmodelled_profile_values.clone(),
        allowed_approvals: config.allowed_approvals.iter().map(|it| it.name).collect(),
        forbidden_sandboxes: config.forbidden_sandboxes.clone(),
        pinned_version: machine.pinned_version(super::Codex.name()),
        searches_web: config.allows_web_search(),
        executables: executables
            .filter_map(|it| Some((it.text_at("name")?.to_owned(), it.texts_at("paths").map(str::to_owned).collect())))
            .collect(),
        enabled_tools: config.list_enabled_tools(),
        set_aside: files.iter().filter_map(|file| Some((file.path.clone(), why_unused(file)?))).collect(),
    };
    let list_rules =
        |file: &Arc<SettingsFile>| files::list_rules(file, why_unused(file).is_none().then_some(&config.layers.config));
    let rules = files.iter().flat_map(list_rules).collect();
    let files = files.iter().map(|file| attach_startup_errors(file, &config)).collect();
    Settings { policy: Box::new(CodexPolicy::new(setup, rules)), files, project }
}

/// `file`, marked as unusable if `config` has startup errors in it.
fn attach_startup_errors(file: &Arc<SettingsFile>, config: &EffectiveConfig<'_>) -> Arc<SettingsFile> {
    let errors = config.errors.0.iter().filter(|(source, _)| std::ptr::eq(*source, &**file));
    let mut problems: Vec<_> = errors.map(|(_, problem)| problem.clone()).collect();
    problems.sort_by_key(|problem| problem.line);
    problems.dedup();
    if problems.is_empty() { file.clone() } else { Arc::new(SettingsFile::clone(file).discarded_for(problems)) }
}
