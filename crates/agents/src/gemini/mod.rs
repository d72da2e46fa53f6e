//! Google's Gemini CLI.

mod calls;
mod checks;
mod command_line;
mod edit;
mod extensions;
mod files;
mod installed;
mod log;
mod settings;
mod subagents;
mod trust;
mod values;

use std::sync::Arc;

use leastwise_model::{Action, AgentVersion, Call, Layer, Mode, path};
use leastwise_policy::gemini::modes;

use crate::history::LogReader;
use crate::input::Input;
use crate::invocation::CommandLineSyntax;
use crate::layout::AgentLayout;
use crate::{
    Agent, Extension, Extensions, Lookup, Machine, Moment, Node, OwnCheck, Problem, Retention, RuleEdit, Settings,
    SettingsFile, Source, handlers, neutral,
};

/// Gemini CLI.
pub struct Gemini;

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn layout(&self) -> &'static AgentLayout {
        &AgentLayout {
            executable: "gemini",
            settings: &[
                ".gemini/settings.json",
                ".gemini/trustedFolders.json",
                ".gemini/policies/",
                ".gemini/extensions/",
                "etc/gemini-cli/",
                "GeminiCli/",
            ],
            logs: &[".gemini/tmp"],
        }
    }

    fn command_line(&self) -> &'static CommandLineSyntax {
        &command_line::SYNTAX
    }

    fn verified_versions(&self) -> &'static [AgentVersion] {
        leastwise_policy::gemini::versions::VERIFIED
    }

    fn modes(&self) -> &'static [Mode] {
        &modes::ALL
    }

    fn own_tools(&self) -> &'static str {
        "activate_skill ask_user complete_task glob google_web_search grep_search invoke_agent list_directory \
         read_file read_many_files replace run_shell_command save_memory search_file_content web_fetch write_file \
         write_todos"
    }

    fn mode(&self, name: &str) -> Option<Mode> {
        modes::named(name)
    }

    fn call(&self, tool: &str, input: &str) -> Call {
        neutral::or_neutral(self, Input::parse(input, |input| calls::from_fields(tool, input, usize::MAX)), input)
    }

    fn typed_call(&self, text: &str) -> Call {
        neutral::typed(self, text)
    }

    fn call_for(&self, action: Action) -> Call {
        calls::for_action(action)
    }

    fn extensions(&self, machine: &Machine, lookup: &Lookup<'_>, settings: &Settings) -> Extensions {
        extensions::load_extensions(machine, lookup, settings)
    }

    fn own_settings_file(&self) -> &'static str {
        ".gemini/settings.json"
    }

    fn mcp_config(&self, source: &Source) -> Extension {
        handlers::of_source(source, files::parse, extensions::add_servers)
    }

    fn hook_moment(&self, event: &str) -> Moment {
        match event {
            "BeforeTool" => Moment::BeforeCall,
            "AfterTool" => Moment::AfterCall,
            "SessionStart" => Moment::Start,
            "BeforeAgent" => Moment::Prompt,
            "AfterAgent" => Moment::Stop,
            _ => Moment::Other,
        }
    }

    fn owns(&self, source: &Source) -> bool {
        let keys = [
            "tools.allowed",
            "tools.core",
            "tools.exclude",
            "tools.confirmationRequired",
            "mcp.allowed",
            "mcp.excluded",
            "general",
            "security",
            "policyPaths",
        ];
        let has_own_key = || {
            files::parse(&source.path, source.layer, &source.bytes)
                .document
                .is_some_and(|it| keys.iter().any(|key| it.at(key).is_some()))
        };
        source.path.rsplit('/').nth(1) == Some(".gemini") || files::is_policy(&source.path) || has_own_key()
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
        &[".gemini", ".geminiignore"]
    }

    fn rules_file(&self, settings: &Settings, layer: Layer) -> Option<Arc<str>> {
        let is_place = |file: &&Arc<SettingsFile>| {
            file.layer == layer && layer == Layer::User && path::name(&file.path) == settings::OUR_POLICY
        };
        settings.files.iter().find(is_place).map(|file| file.path.clone())
    }

    fn edit_rules(&self, path: &str, text: &str, edit: &RuleEdit<'_>) -> Result<String, Problem> {
        edit::edit(path, text, edit)
    }

    fn log_folders(&self, machine: &Machine) -> Vec<String> {
        // The second is for sessions under macOS's sandbox.
        vec![path::resolve(&settings::home(machine), "tmp"), path::resolve(machine.home(), ".cache/.gemini/tmp")]
    }

    fn log_reader(&self) -> &'static dyn LogReader {
        &log::Sessions
    }

    fn retention(&self, settings: &Settings) -> Option<Retention> {
        const SETTING: &str = "general.sessionRetention.maxAge";
        let value = |key| settings.documents().find_map(|(_, document)| document.at(key));
        let days = value(SETTING).and_then(Node::as_str).and_then(|age| {
            let (number, unit) = age.split_at_checked(age.len().checked_sub(1)?)?;
            let hours = [("h", 1), ("d", 24), ("w", 168), ("m", 720)].into_iter().find(|(it, _)| *it == unit)?.1;
            Some(number.parse::<u32>().ok()?.saturating_mul(hours).div_ceil(24))
        });
        let is_off = value("general.sessionRetention.enabled").and_then(Node::as_bool) == Some(false);
        (!is_off).then(|| Retention { days: days.unwrap_or(30), setting: SETTING })
    }

    fn recorded_directories(&self, machine: &Machine) -> Vec<String> {
        let (projects, trusted) = (settings::own_file(machine, "projects.json"), trust::load_trust_file(machine));
        let entries = projects
            .document
            .iter()
            .flat_map(|it| it.entries_at("projects"))
            .chain(trusted.document.iter().flat_map(Node::entries));
        entries.map(|(directory, _)| path::resolve("/", directory)).collect()
    }
}
