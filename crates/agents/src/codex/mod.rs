//! OpenAI's Codex: its command line, its editor extension and its desktop app.

mod calls;
mod checks;
mod command_line;
mod config;
mod edit;
mod files;
mod log;
mod settings;
mod starlark;
mod subagents;
mod tokens;

use std::sync::Arc;

use leastwise_model::{Action, AgentVersion, Call, Layer, Mode, path};
use leastwise_policy::codex::{grammar, modes};

use crate::history::LogReader;
use crate::input::Input;
use crate::invocation::CommandLineSyntax;
use crate::layout::AgentLayout;
use crate::{
    Agent, Extension, Extensions, Lookup, Machine, Moment, Node, OwnCheck, Problem, Retention, RuleEdit, Settings,
    SettingsFile, Source, handlers, neutral,
};

/// Codex.
pub struct Codex;

/// Adds the hooks, servers and helpers of one file.
fn add_handlers(document: &Node, part: &mut Extension) {
    handlers::add_hooks(document.entries_at("hooks"), None, "Bash", handlers::moment, part);
    handlers::add_servers(document.entries_at("mcp_servers"), grammar::call_name, part);
    handlers::add_helpers(document, &["notify"], part);
}

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn layout(&self) -> &'static AgentLayout {
        &AgentLayout {
            executable: "codex",
            settings: &[".codex/config.toml", ".codex/hooks.json", ".codex/rules/", ".codex/agents/", "etc/codex/"],
            logs: &[".codex/sessions", ".codex/archived_sessions"],
        }
    }

    fn command_line(&self) -> &'static CommandLineSyntax {
        &command_line::SYNTAX
    }

    fn verified_versions(&self) -> &'static [AgentVersion] {
        leastwise_policy::codex::versions::VERIFIED
    }

    fn modes(&self) -> &'static [Mode] {
        &modes::ALL
    }

    fn everyday_mode(&self) -> Mode {
        // A rule for a command that already runs in the sandbox would save nothing, and remove that.
        modes::DEFAULT
    }

    fn own_tools(&self) -> &'static str {
        "apply_patch exec_command local_shell shell shell_command spawn_agent update_plan view_image wait_agent \
         web_search write_stdin"
    }

    fn mode(&self, name: &str) -> Option<Mode> {
        modes::named(name)
    }

    fn call(&self, tool: &str, input: &str) -> Call {
        neutral::or_neutral(self, Input::parse(input, |input| calls::from_fields(tool, input)), input)
    }

    fn typed_call(&self, text: &str) -> Call {
        neutral::typed(self, text)
    }

    fn call_for(&self, action: Action) -> Call {
        calls::for_action(action)
    }

    fn extensions(&self, machine: &Machine, lookup: &Lookup<'_>, settings: &Settings) -> Extensions {
        let findings = checks::inspect_config(&settings.files, &settings::build_context(machine, lookup));
        let mut found = handlers::of_files(settings, |_, _| ());
        for part in found.parts.iter_mut().filter_map(Arc::get_mut) {
            // Also for a file with a startup error, which an older release may still load.
            if let Some(document) = &part.file.clone().document {
                add_handlers(document, part);
            }
            checks::attach_findings(&findings, part);
        }
        let files: Vec<_> = settings.files.iter().collect();
        let merged = config::Layers::merge(&files, AgentVersion::LATEST).config;
        let disabled =
            merged.find_entries("mcp_servers").filter(|(_, it)| it.children.find_bool("enabled") == Some(false));
        let servers_off = disabled.map(|(name, _)| name.to_owned()).collect();
        subagents::add_parts(machine, lookup, settings, &mut found.parts);
        Extensions { servers_off, ..found }
    }

    fn own_settings_file(&self) -> &'static str {
        ".codex/config.toml"
    }

    fn mcp_config(&self, source: &Source) -> Extension {
        handlers::of_source(source, files::parse, |it, part| {
            handlers::add_servers(it.entries_at("mcp_servers"), grammar::call_name, part)
        })
    }

    fn hook_moment(&self, event: &str) -> Moment {
        handlers::moment(event)
    }

    fn owns(&self, source: &Source) -> bool {
        files::is_rules(&source.path)
            || source.path.rsplit('/').nth(1) == Some(".codex")
            || source.path.ends_with(".toml") && !source.holds("[[rule]]")
    }

    fn own_checks(&self) -> &'static [OwnCheck] {
        checks::CHECKS
    }

    fn settings_paths(&self, machine: &Machine, lookup: &Lookup<'_>) -> Vec<(String, Layer)> {
        settings::paths(machine, lookup)
    }

    fn settings(&self, machine: &Machine, lookup: &Lookup<'_>) -> Settings {
        settings::load(machine, lookup)
    }

    fn project_names(&self) -> &'static [&'static str] {
        &[".codex"]
    }

    fn rules_file(&self, settings: &Settings, layer: Layer) -> Option<Arc<str>> {
        let is_place = |file: &&Arc<SettingsFile>| file.layer == layer && path::name(&file.path) == "default.rules";
        settings.files.iter().find(is_place).map(|file| file.path.clone())
    }

    fn edit_rules(&self, path: &str, text: &str, edit: &RuleEdit<'_>) -> Result<String, Problem> {
        edit::edit(path, text, edit)
    }

    fn log_folders(&self, machine: &Machine) -> Vec<String> {
        ["sessions", "archived_sessions"].map(|name| path::resolve(&settings::home(machine), name)).into()
    }

    fn log_reader(&self) -> &'static dyn LogReader {
        &log::Rollouts
    }

    fn retention(&self, _: &Settings) -> Option<Retention> {
        None
    }

    fn recorded_directories(&self, machine: &Machine) -> Vec<String> {
        let file = SettingsFile::load(
            machine,
            &path::resolve(&settings::home(machine), "config.toml"),
            Layer::User,
            files::parse,
        );
        let trusted = file
            .document
            .iter()
            .flat_map(|it: &Node| it.entries_at("projects"))
            .map(|(name, _)| path::resolve("/", name));
        // The newest rollout lies below a year, a month and a day.
        let newest =
            (0..4).try_fold(self.log_folders(machine).swap_remove(0), |folder, _| machine.list(&folder).ok()?.pop());
        let newest = newest.and_then(|file| machine.locate(&file)).filter(|file| file.is_file());
        trusted.chain(newest.and_then(|file| log::start_directory(&file))).collect()
    }
}
