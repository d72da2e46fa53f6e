//! Claude Code.

mod calls;
mod checks;
mod command_line;
mod extensions;
mod log;
mod settings;
mod state;

use leastwise_model::{Action, AgentVersion, Call, Layer, Mode};
use leastwise_policy::claude::modes;
use settings::managed_directory;
pub use state::config_directory;
use state::state_file;

use crate::history::LogReader;
use crate::invocation::CommandLineSyntax;
use crate::layout::AgentLayout;
use crate::{
    Agent, Extension, Extensions, Lookup, Machine, Moment, OwnCheck, Problem, Retention, RuleEdit, Settings, Source,
    Unmodelled, handlers,
};

/// Claude Code.
pub struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn layout(&self) -> &'static AgentLayout {
        &AgentLayout {
            executable: "claude",
            settings: &[
                ".claude/settings.json",
                ".claude/settings.local.json",
                ".claude/remote-settings.json",
                ".claude.json",
                ".mcp.json",
                "managed-mcp.json",
                "managed-settings.json",
                "managed-settings.d/",
            ],
            logs: &[".claude/projects", ".config/claude/projects"],
        }
    }

    fn command_line(&self) -> &'static CommandLineSyntax {
        &command_line::SYNTAX
    }

    fn verified_versions(&self) -> &'static [AgentVersion] {
        leastwise_policy::claude::versions::VERIFIED
    }

    fn modes(&self) -> &'static [Mode] {
        &modes::ALL
    }

    fn mode(&self, name: &str) -> Option<Mode> {
        modes::named(name)
    }

    fn call(&self, tool: &str, input: &str) -> Call {
        calls::from_input(tool, input)
    }

    fn typed_call(&self, text: &str) -> Call {
        calls::from_typed(text)
    }

    fn call_for(&self, action: Action) -> Call {
        calls::for_action(action)
    }

    fn extensions(&self, machine: &Machine, lookup: &Lookup<'_>, settings: &Settings) -> Extensions {
        extensions::load(machine, lookup, settings)
    }

    fn own_settings_file(&self) -> &'static str {
        ".claude/settings.local.json"
    }

    fn mcp_config(&self, source: &Source) -> Extension {
        extensions::from_mcp_config(&source.path, &source.bytes)
    }

    fn hook_moment(&self, event: &str) -> Moment {
        handlers::moment(event)
    }

    fn logs_hooks(&self) -> bool {
        true
    }

    fn get_plugin_keys(&self) -> &'static [&'static str] {
        &["enabledPlugins"]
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
        &[".claude", ".claude-plugin", ".mcp.json"]
    }

    fn as_settings(&self, source: &Source, is_baseline: bool) -> Option<Source> {
        settings::recognise(source, is_baseline)
    }

    fn unmodelled(&self, settings: &Settings) -> Vec<Unmodelled> {
        let mut values = crate::inventory::classify_settings(self.name(), settings);
        crate::inventory::claude::adjust_values(settings, &mut values);
        values
    }

    fn edit_rules(&self, _: &str, text: &str, edit: &RuleEdit<'_>) -> Result<String, Problem> {
        settings::edit(text, edit)
    }

    fn log_folders(&self, machine: &Machine) -> Vec<String> {
        log::find_directories(machine)
    }

    fn log_reader(&self) -> &'static dyn LogReader {
        &log::Transcripts
    }

    fn retention(&self, settings: &Settings) -> Option<Retention> {
        const SETTING: &str = "cleanupPeriodDays";
        let chosen =
            settings.documents().find_map(|(file, document)| file.text.get(document.get(SETTING)?.span.clone()));
        Some(Retention { days: chosen.and_then(|days| days.parse().ok()).unwrap_or(30), setting: SETTING })
    }

    fn recorded_directories(&self, machine: &Machine) -> Vec<String> {
        state::recorded_directories(machine)
    }
}
