//! From settings files to a policy.

mod discover;
mod edit;
mod hooks;
mod schema;
mod validate;

use std::sync::Arc;

pub(super) use discover::managed_directory;
pub(super) use discover::paths;
pub(super) use edit::edit;
use leastwise_model::{Decision, Layer, Mode, Rule, path};
use leastwise_policy::FileSystem;
use leastwise_policy::claude::{ClaudePolicy, Sandbox, Setup, grammar, modes};

use super::state::{Trust, config_directory};
use crate::{FileState, Lookup, Machine, Node, Repository, Scope, Settings, SettingsFile, Source, Value, git};

pub(super) fn load(machine: &Machine, lookup: &Lookup<'_>) -> Settings {
    let found = paths(machine, lookup).into_iter();
    let mut files: Vec<_> =
        found.map(|(path, layer)| SettingsFile::load(machine, &path, layer, validate::parse)).collect();
    let mut setup = Setup::new(machine.home(), lookup.directory);
    setup.pinned_version = machine.pinned_version("claude");
    let project = crate::repository::project(machine, lookup.directory);
    if matches!(lookup.scope, Scope::Session | Scope::Personal) {
        setup.config_directory = config_directory(machine);
        if let (directory, Err(error)) = discover::drop_ins(machine) {
            files.push(Arc::new(SettingsFile::unreadable(&directory, Layer::Managed, &error)));
        }
    }
    if let Some(project) = project.as_ref().filter(|_| lookup.scope == Scope::Session) {
        setup.withheld_grants = withheld_for_trust(machine, project, &files);
        if !setup.withheld_grants.is_empty() {
            files.extend(Trust::of(machine).unreadable.clone());
        }
    }
    files.extend(
        lookup
            .extra_for(&super::Claude)
            .map(|source| Arc::new(validate::parse(&source.path, source.layer, &source.bytes))),
    );
    files.sort_by_key(|file| file.layer);
    let unsound = files.iter().filter(|file| file.layer == Layer::Managed && has_unreadable_gates(file));
    setup
        .withheld_grants
        .extend(unsound.map(|file| (file.path.clone(), "a deny or ask rule beside it cannot be read")));
    read_keys(&files, &mut setup);
    let rules: Vec<_> = files.iter().flat_map(|file| rules(file)).collect();
    let directories = setup.list_ambiguous_directories(&rules).into_iter();
    setup.existing_directories = directories.filter(|directory| exists_or_is_ignored(machine, directory)).collect();
    Settings { policy: Box::new(ClaudePolicy::new(setup, rules)), files, project }
}

/// A directory that git ignores, such as `tmp`, belongs to the project even though a fresh checkout lacks it.
fn exists_or_is_ignored(machine: &Machine, directory: &str) -> bool {
    let is_ignored = |repository| git::is_ignored(machine, &repository, &path::resolve(directory, "file"));
    machine.may_exist(directory) || Repository::holding(machine, directory).is_some_and(is_ignored)
}

/// `source`, if it is empty or has a key of Claude Code's. A baseline may also be the `permissions` object alone.
pub(super) fn recognise(source: &Source, is_baseline: bool) -> Option<Source> {
    let file = validate::parse(&source.path, source.layer, &source.bytes);
    let Some(document) = &file.document else {
        // A file too broken to parse is still told by its main key.
        return (file.state == FileState::Loaded || file.text.contains("\"permissions\"")).then(|| source.clone());
    };
    let Value::Object(entries) = &document.value else { return None };
    let has_lists = Decision::ALL.iter().any(|action| document.get(action.name()).is_some());
    if is_baseline && has_lists && document.get("permissions").is_none() {
        return Some(Source { bytes: format!("{{\"permissions\": {}}}", file.text).into(), ..source.clone() });
    }
    let is_own = |(key, value): &(String, Node)| match key.as_str() {
        "$schema" => value.as_str().is_some_and(|it| it.contains("claude")),
        key => key == "hooks" || schema::is_known(key),
    };
    (entries.is_empty() || entries.iter().any(is_own)).then(|| source.clone())
}

fn rules(file: &SettingsFile) -> Vec<Rule> {
    let permissions = file.document.as_ref().and_then(|document| document.get("permissions"));
    let mut rules = Vec::new();
    for action in Decision::ALL {
        for item in permissions.and_then(|permissions| permissions.get(action.name())).map_or(&[][..], Node::items) {
            let rule = |text: &str| Rule {
                text: text.into(),
                action,
                layer: file.layer,
                file: file.path.clone(),
                line: item.line,
            };
            rules.extend(item.as_str().map(rule));
        }
    }
    rules
}

fn has_unreadable_gates(file: &SettingsFile) -> bool {
    let lists = ["permissions.deny", "permissions.ask"].map(|key| file.in_force()?.at(key));
    let is_unreadable = |rule: &Node| rule.as_str().is_none_or(grammar::is_refused);
    lists
        .into_iter()
        .flatten()
        .any(|list| !matches!(list.value, Value::Array(_)) || list.items().iter().any(is_unreadable))
}

/// The files whose grants wait until the user trusts the workspace: those that can come with a clone.
fn withheld_for_trust(machine: &Machine, project: &str, files: &[Arc<SettingsFile>]) -> Vec<(Arc<str>, &'static str)> {
    let repository = Repository::holding(machine, project);
    let can_be_cloned = |file: &SettingsFile| {
        path::parent(&file.path).is_some_and(|folder| machine.follow_links(folder).is_some())
            || crate::git::is_tracked(machine, &file.path) == Some(true)
    };
    let present = |layer| files.iter().filter(move |file| file.layer == layer && file.state != FileState::Absent);
    let own = present(Layer::Project).chain(present(Layer::Local));
    if own.clone().next().is_none() || Trust::of(machine).covers(repository.as_ref().map_or(project, |it| &it.main)) {
        return Vec::new();
    }
    // The local files stand or fall together.
    let local_too = present(Layer::Local).any(|file| can_be_cloned(file));
    let withheld = own.filter(|file| file.layer == Layer::Project || local_too);
    withheld.map(|file| (file.path.clone(), "the workspace is not trusted")).collect()
}

/// Every value of a key in the files that are in force, highest rank first.
fn values<'a>(files: &'a [Arc<SettingsFile>], key: &'a str) -> impl Iterator<Item = (&'a SettingsFile, &'a Node)> {
    files.iter().filter_map(move |file| Some((&**file, file.in_force()?.at(key)?)))
}

fn read_keys(files: &[Arc<SettingsFile>], setup: &mut Setup) {
    let is_personal = |file: &SettingsFile| !file.layer.is_of_project();
    let flags = |key| values(files, key).filter_map(|(file, node)| Some((file, node.as_bool()?)));
    // Only a managed file stays in force with a bad value, and there a lock takes its strict one.
    let locks = |key| values(files, key).map(|(file, node)| (file, node.as_bool() != Some(false)));
    let flag = |key| flags(key).next().map(|(_, on)| on);
    let personal = |key| flags(key).find(|(file, _)| is_personal(file)).is_some_and(|(_, on)| on);
    let disabled = |key| values(files, key).next().is_some();

    let discarded = files.iter().filter(|file| file.state == FileState::Discarded);
    let recoverable = discarded.clone().filter(|file| validate::has_recoverable_gates(file));
    setup.recoverable_files = recoverable.map(|file| file.path.clone()).collect();
    let kept_documents: Vec<_> = discarded
        .clone()
        .filter(|file| setup.keeps_gates_of(&file.path))
        .filter_map(|file| file.document.as_ref())
        .collect();
    let is_kept = |key| kept_documents.iter().any(|document| document.at(key).and_then(Node::as_bool) == Some(true));
    let any = |key| locks(key).any(|(_, on)| on) || is_kept(key);
    setup.discarded_files = discarded.map(|file| file.path.clone()).collect();
    setup.protected_files =
        files.iter().filter(|file| file.layer == Layer::Extra).map(|file| file.path.to_string()).collect();
    setup.managed_rules_only =
        locks("allowManagedPermissionRulesOnly").next().is_some_and(|(file, on)| on && file.layer == Layer::Managed);
    setup.block_reads_outside = any("permissions.blockReadsOutsideWorkingDirectories");
    setup.block_writes_outside = any("permissions.blockWritesOutsideWorkingDirectories");
    setup.deny_instead_of_prompting = personal("permissions.denyInsteadOfPrompting");
    setup.classify_all_shell = personal("autoMode.classifyAllShell");
    setup.bypass_disabled = disabled("permissions.disableBypassPermissionsMode");
    setup.auto_disabled = disabled("disableAutoMode") || disabled("permissions.disableAutoMode");
    setup.auto_during_plan = flags("useAutoModeDuringPlan").all(|(file, on)| on || file.layer == Layer::Project);
    setup.sandbox = (flag("sandbox.enabled") == Some(true)).then(|| Sandbox {
        auto_allow: flag("sandbox.autoAllowBashIfSandboxed"),
        allow_unsandboxed: flag("sandbox.allowUnsandboxedCommands").unwrap_or(true),
        is_strict: flags("sandbox.allowUnsandboxedCommands")
            .any(|(file, on)| !on && !matches!(file.layer, Layer::Project | Layer::Local)),
        excluded_commands: values(files, "sandbox.excludedCommands")
            .flat_map(|(_, list)| strings(list))
            .map(Into::into)
            .collect(),
    });
    let added = |by_project: bool| -> Vec<String> {
        values(files, "permissions.additionalDirectories")
            .filter(|(file, _)| (file.layer == Layer::Project) == by_project)
            .filter(|(file, _)| setup.withheld_grants.iter().all(|(withheld, _)| *withheld != file.path))
            .flat_map(|(_, list)| strings(list))
            .map(|directory| path::resolve_with_home(&setup.start, &setup.home, directory))
            .collect()
    };
    let (by_others, mut by_project) = (added(false), added(true));
    by_project.retain(|directory| !by_others.contains(directory));
    setup.additional_directories = [by_others, by_project.clone()].concat();
    setup.project_directories = by_project;
    let chosen = values(files, "permissions.defaultMode").next();
    setup.is_mode_implicit = chosen
        .is_none_or(|(file, node)| !is_personal(file) && matches!(node.as_str(), Some("auto" | "bypassPermissions")));
    let honoured = |(file, node): (&SettingsFile, &Node)| -> Option<Mode> {
        let mode = node.as_str().and_then(modes::named)?;
        (!setup.forbids(mode) && (is_personal(file) || !matches!(mode, modes::BYPASS | modes::AUTO))).then_some(mode)
    };
    setup.default_mode = chosen.and_then(honoured).unwrap_or(modes::DEFAULT);
}

fn strings(list: &Node) -> impl Iterator<Item = &str> {
    list.items().iter().filter_map(Node::as_str)
}
