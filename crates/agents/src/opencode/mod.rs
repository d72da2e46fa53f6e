//! OpenCode, in versions 1 and 2, which share a name and their folders.

mod calls;
mod checks;
mod command_line;
mod database;
mod default_agent;
mod directories;
mod edit;
mod files;
mod front_matter;
mod locations;
mod log;
mod parts;
mod settings;

use std::sync::Arc;

use leastwise_model::{Action, AgentVersion, Call, Layer, Mode, path};
use leastwise_policy::opencode::modes;

use crate::handlers::up_to_underscore;
use crate::history::LogReader;
use crate::input::Input;
use crate::invocation::CommandLineSyntax;
use crate::layout::AgentLayout;
use crate::{
    Agent, Extension, Extensions, FileState, Launch, Lookup, Machine, Moment, Node, OwnCheck, Problem, Retention,
    RuleEdit, Settings, SettingsFile, Source, handlers, neutral,
};

/// OpenCode.
pub struct OpenCode;

fn add_servers(document: &Node, part: &mut Extension) -> Vec<String> {
    // One file can hold servers in the syntax of both versions.
    let nested = document.at("mcp.servers").filter(|it| it.text_at("type").is_none());
    let tables = [document.entries_at("mcp"), nested.map_or(&[], Node::entries)];
    tables.into_iter().flat_map(|servers| handlers::add_servers(servers, up_to_underscore, part)).collect()
}

/// Adds the formatters and language servers, which OpenCode starts with no prompt when it touches a file.
fn add_file_programs(document: &Node, part: &mut Extension) {
    for (key, role) in [("formatter", "formatter"), ("lsp", "language server")] {
        for (name, entry) in document.entries_at(key) {
            let is_disabled = entry.get("disabled").and_then(Node::as_bool) == Some(true);
            let command = entry.get("command").filter(|_| !is_disabled).map(handlers::join_command);
            part.launches
                .extend(command.map(|it| Launch { name: name.clone(), ..handlers::launch(entry.line, role, &it) }));
        }
    }
}

impl Agent for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn layout(&self) -> &'static AgentLayout {
        &AgentLayout {
            executable: "opencode",
            settings: &[
                "opencode.json",
                "opencode.jsonc",
                ".config/opencode/",
                ".opencode/agent/",
                ".opencode/agents/",
                ".opencode/mode/",
                ".opencode/modes/",
                ".opencode/plugin/",
                ".opencode/plugins/",
            ],
            logs: &[".local/share/opencode/opencode.db", ".local/share/opencode/storage"],
        }
    }

    fn command_line(&self) -> &'static CommandLineSyntax {
        &command_line::SYNTAX
    }

    fn verified_versions(&self) -> &'static [AgentVersion] {
        leastwise_policy::opencode::versions::VERIFIED
    }

    fn modes(&self) -> &'static [Mode] {
        &modes::ALL
    }

    fn own_tools(&self) -> &'static str {
        "apply_patch bash edit execute glob grep list lsp patch question read shell skill subagent task todowrite \
         webfetch websearch write"
    }

    fn mode(&self, name: &str) -> Option<Mode> {
        modes::named(name)
    }

    fn call(&self, tool: &str, input: &str) -> Call {
        let mut call = neutral::or_neutral(self, Input::parse(input, |input| calls::from_fields(tool, input)), input);
        call.parameters
            .extend(Input::parse(input, |input| input.text(modes::AGENT)).map(|name| (modes::AGENT.to_owned(), name)));
        call
    }

    fn typed_call(&self, text: &str) -> Call {
        neutral::typed(self, text)
    }

    fn call_for(&self, action: Action) -> Call {
        calls::for_action(action)
    }

    fn extensions(&self, machine: &Machine, lookup: &Lookup<'_>, settings: &Settings) -> Extensions {
        let mut servers_off = Vec::new();
        let mut found = handlers::of_files(settings, |document, part| {
            servers_off.extend(add_servers(document, part));
            add_file_programs(document, part);
        });
        checks::add_unruled(machine, lookup, settings, &mut found);
        checks::add_open_agents(lookup, settings, &mut found);
        Extensions { servers_off, programs: settings::programs(machine, lookup, settings), ..found }
    }

    fn own_settings_file(&self) -> &'static str {
        "opencode.json"
    }

    fn mcp_config(&self, source: &Source) -> Extension {
        handlers::of_source(source, files::parse, add_servers)
    }

    fn hook_moment(&self, _: &str) -> Moment {
        Moment::Other
    }

    fn owns(&self, source: &Source) -> bool {
        if source.path.ends_with(".md") {
            let text = String::from_utf8_lossy(&source.bytes);
            let mut keys = front_matter::list_fields(text.trim_start_matches('\u{feff}'));
            let is_in_agent_directory =
                source.path.contains("opencode/") && files::find_agent_name(&source.path).is_some();
            return is_in_agent_directory || keys.any(|(key, _)| matches!(key, "permission" | "permissions" | "mode"));
        }
        path::name(&source.path).contains("opencode")
            || source.holds("opencode.ai/config.json")
            || source.holds(r#""permission":"#)
            || source.holds(r#""effect":"#)
    }

    fn is_named_by_path(&self, source: &Source) -> bool {
        source.path.ends_with(".md")
    }

    fn get_plugin_keys(&self) -> &'static [&'static str] {
        &["plugin", "plugins"]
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
        &[".opencode", "opencode.json", "opencode.jsonc"]
    }

    fn rules_file(&self, settings: &Settings, layer: Layer) -> Option<Arc<str>> {
        let files = || {
            settings
                .files
                .iter()
                .filter(|file| file.layer == layer && path::name(&file.path).starts_with("opencode.json"))
        };
        let present = files().find(|file| file.state != FileState::Absent);
        present.or_else(|| files().next_back()).map(|file| file.path.clone())
    }

    fn edit_rules(&self, path: &str, text: &str, edit: &RuleEdit<'_>) -> Result<String, Problem> {
        edit::edit(path, text, edit)
    }

    fn log_folders(&self, machine: &Machine) -> Vec<String> {
        let mut logs = database::paths(machine);
        let compressed =
            [".db.gz", ".db.zst"].map(|ending| machine.files_in(&locations::data_directory(machine), ending));
        logs.extend(compressed.into_iter().flatten().filter(|file| path::name(file).contains(".db.")));
        logs.push(path::resolve(&locations::data_directory(machine), "storage/session"));
        logs
    }

    fn log_reader(&self) -> &'static dyn LogReader {
        &log::Store
    }

    fn retention(&self, _: &Settings) -> Option<Retention> {
        None
    }

    fn recorded_directories(&self, machine: &Machine) -> Vec<String> {
        let files = machine.files_in(&path::resolve(&locations::data_directory(machine), "storage/project"), ".json");
        let worktree = |file: &String| {
            let file = SettingsFile::load(machine, file, Layer::User, files::parse);
            Some(path::resolve("/", file.document.as_ref()?.text_at("worktree")?))
        };
        files.iter().filter_map(worktree).chain(database::Summary::of(machine).directories.iter().cloned()).collect()
    }
}
