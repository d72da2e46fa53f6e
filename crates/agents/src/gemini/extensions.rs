//! Gemini CLI's hooks and MCP servers, from its settings and from installed extensions.

use std::sync::Arc;

use leastwise_model::{Layer, path};
use leastwise_policy::gemini::grammar::SHELL;
use regex::Regex;

use super::installed::InstalledExtension;
use super::settings::{self, Discovery};
use super::subagents::load_subagents;
use super::{Gemini, checks, files};
use crate::handlers::{self, up_to_underscore};
use crate::{Agent, Extension, Extensions, FileState, Lookup, Machine, MatcherTest, Node, Settings, SettingsFile};

const EVENTS: [&str; 11] = [
    "AfterAgent",
    "AfterModel",
    "AfterTool",
    "BeforeAgent",
    "BeforeModel",
    "BeforeTool",
    "BeforeToolSelection",
    "Notification",
    "PreCompress",
    "SessionEnd",
    "SessionStart",
];
/// An extension's hooks, relative to its directory.
const HOOKS_FILE: &str = "hooks/hooks.json";

pub(super) fn load_extensions(machine: &Machine, lookup: &Lookup<'_>, settings: &Settings) -> Extensions {
    let discovery = settings::discover_files(machine, lookup);
    let documents = || discovery.settings_files.iter().filter_map(|file| file.in_force());
    let disabled_hooks: Vec<_> = documents().flat_map(|it| it.texts_at("hooksConfig.disabled")).collect();
    let mut found = handlers::of_files(settings, |document, part| {
        add_servers(document, part);
        if let Some(extension) = discovery.find_extension(&part.file.path) {
            return attribute_to_extension(extension, part);
        }
        add_hooks(document, &disabled_hooks, part);
        handlers::add_helpers(document, &["tools.discoveryCommand", "tools.callCommand", "mcp.serverCommand"], part);
        checks::add_unloaded(settings, document, part);
    });
    for extension in &discovery.extensions {
        let file =
            SettingsFile::load(machine, &path::resolve(&extension.directory, HOOKS_FILE), Layer::User, files::parse);
        let mut part = Extension::of(file.clone(), None);
        file.in_force().inspect(|document| add_hooks(document, &disabled_hooks, &mut part));
        attribute_to_extension(extension, &mut part);
        found.parts.extend((file.state != FileState::Absent).then(|| Arc::new(part)));
    }
    if lookup.scope.is_personal() {
        found.parts.extend(load_subagents(machine, &settings::home(machine), Layer::User));
    }
    if lookup.scope.has_project() {
        found.parts.extend(load_subagents(machine, &path::resolve(lookup.directory, ".gemini"), Layer::Project));
        found.parts.extend(files::ignored(machine, lookup.directory).map(Arc::new));
        let own = machine.list(&path::resolve(lookup.directory, ".gemini")).unwrap_or_default();
        found.programs.extend(own.into_iter().filter(|file| path::name(file).starts_with("sandbox")));
    }
    // An untrusted folder runs no hook of any settings file, not even the user's or the system's.
    let are_hooks_enabled = settings::find_flag(&discovery.settings_files, "hooksConfig.enabled") != Some(false);
    let runs_hooks =
        |file: &str| are_hooks_enabled && discovery.find_extension(file).map_or(discovery.trusted, |it| it.is_enabled);
    let files = found.parts.iter().map(|part| part.file.path.clone());
    found.disabled_hook_files = files.filter(|file| !runs_hooks(file)).collect();
    found.servers_off = list_disabled_servers(machine, lookup, &discovery, &found);
    found
}

pub(super) fn add_servers(document: &Node, part: &mut Extension) {
    handlers::add_servers(document.entries_at("mcpServers"), up_to_underscore, part);
}

fn add_hooks(document: &Node, disabled_names: &[&str], part: &mut Extension) {
    let events = document.entries_at("hooks");
    handlers::add_hooks(events, Some(&EVENTS), SHELL, |event| Gemini.hook_moment(event), part);
    for hook in &mut part.hooks {
        let groups = events.iter().filter(|(event, _)| *event == hook.event).flat_map(|(_, groups)| groups.items());
        let is_own_command = |node: &Node| node.line == hook.line && node.as_str() == Some(&hook.handler);
        let mut entries = groups.flat_map(|group| group.items_at("hooks"));
        let Some(entry) = entries.find(|entry| entry.get("command").is_some_and(is_own_command)) else { continue };
        let matcher = hook.matcher.text.trim();
        // A tool's matcher is always searched as a regular expression, so `shell` matches `run_shell_command`.
        if hook.event.ends_with("Tool") && !matches!(matcher, "" | "*") {
            hook.matcher.test = MatcherTest::Pattern(Regex::new(matcher).ok());
            hook.covers_shell = hook.matcher.matches(SHELL);
        }
        let name = entry.text_at("name").filter(|name| !name.is_empty()).unwrap_or(&hook.handler);
        if disabled_names.contains(&name) {
            hook.defect = Some(("`hooksConfig.disabled` lists it", None));
        } else if entry.text_at("type") != Some("command") {
            hook.defect = Some(("its `type` is not `command`", None));
        }
    }
}

fn attribute_to_extension(extension: &InstalledExtension, part: &mut Extension) {
    part.plugin = Some(extension.name.clone());
    let variables = [
        ("${extensionPath}", &*extension.directory),
        ("${workspacePath}", "."),
        ("${/}", "/"),
        ("${pathSeparator}", "/"),
    ];
    for launch in &mut part.launches {
        variables.iter().for_each(|(variable, value)| launch.command = launch.command.replace(variable, value));
    }
}

/// A server starts only in a trusted folder, if no file excludes it and every `mcp.allowed` lists it.
fn list_disabled_servers(
    machine: &Machine,
    lookup: &Lookup<'_>,
    discovery: &Discovery,
    found: &Extensions,
) -> Vec<String> {
    let documents = || discovery.settings_files.iter().filter_map(|file| file.in_force());
    let lists_name = |list: &Node, name: &str| list.strings().any(|(entry, _)| entry == name);
    let enablement = lookup.scope.is_personal().then(|| settings::own_file(machine, "mcp-server-enablement.json"));
    let read_switch =
        |name: &str| enablement.as_ref()?.in_force()?.get(&name.to_lowercase())?.get("enabled")?.as_bool();
    let servers = || found.parts.iter().flat_map(|part| part.servers.iter().map(move |it| (&it.name, &part.file.path)));
    let allow_lists = || documents().filter_map(|it| it.at("mcp.allowed"));
    let is_in_every_list = |name: &str| allow_lists().all(|list| lists_name(list, name));
    // An empty intersection of the lists restricts nothing.
    let is_restricted = allow_lists().flat_map(Node::strings).any(|(name, _)| is_in_every_list(name));
    let is_defined = |name: &String| {
        servers().any(|(other, file)| other == name && discovery.find_extension(file).is_none_or(|it| it.is_enabled))
    };
    let starts = |name: &String| {
        discovery.trusted
            && is_defined(name)
            && read_switch(name) != Some(false)
            && (!is_restricted || is_in_every_list(name))
            && !documents().filter_map(|it| it.at("mcp.excluded")).any(|list| lists_name(list, name))
    };
    servers().map(|(name, _)| name).filter(|name| !starts(name)).cloned().collect()
}
