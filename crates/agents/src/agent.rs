use std::sync::Arc;

use leastwise_model::{Action, AgentVersion, Call, Layer, Mode};

use crate::claude::Claude;
use crate::codex::Codex;
use crate::gemini::Gemini;
use crate::history::LogReader;
use crate::invocation::CommandLineSyntax;
use crate::layout::AgentLayout;
use crate::opencode::OpenCode;
use crate::{
    Extension, Extensions, Lookup, Machine, Moment, OwnCheck, Problem, RuleEdit, Settings, Source, Unmodelled,
};

/// Every agent that leastwise knows. The first is the default.
pub static AGENTS: [&dyn Agent; 4] = [&Claude, &Codex, &Gemini, &OpenCode];

/// The agent whose settings file `source` is: the first, unless another owns it.
pub fn owner_of(source: &Source) -> &'static dyn Agent {
    AGENTS.into_iter().find(|agent| agent.owns(source)).unwrap_or(AGENTS[0])
}

/// All that the rest of leastwise knows of a coding agent.
pub trait Agent: Sync {
    /// The word for it in flags and JSON.
    fn name(&self) -> &'static str;

    /// Its name in prose.
    fn title(&self) -> &'static str;

    /// Its command, and where it keeps its settings and logs by default.
    fn layout(&self) -> &'static AgentLayout;

    /// Its flags, and the inputs of its GitHub action.
    fn command_line(&self) -> &'static CommandLineSyntax;

    /// The newest recorded release of each major version, in ascending order.
    fn verified_versions(&self) -> &'static [AgentVersion];

    /// Its permission modes. In the first, rules alone decide what runs unasked.
    fn modes(&self) -> &'static [Mode];

    /// The mode whose prompts are worth saving with new rules.
    fn everyday_mode(&self) -> Mode {
        self.modes()[0]
    }

    /// Its built-in tools besides the common ones, with spaces between them. Reports may name these.
    fn own_tools(&self) -> &'static str {
        ""
    }

    /// The mode that its settings, flags and logs call `name`.
    fn mode(&self, name: &str) -> Option<Mode>;

    /// The call that a tool's name and its input, as JSON, amount to.
    fn call(&self, tool: &str, input: &str) -> Call;

    /// The call that a person means by a command line, or by a short form such as `Read(.env)`.
    fn typed_call(&self, text: &str) -> Call;

    /// The call by which it would do `action`.
    fn call_for(&self, action: Action) -> Call;

    /// Its hooks, MCP servers, skills and plugins, given the `settings` of the same `lookup`.
    fn extensions(&self, machine: &Machine, lookup: &Lookup<'_>, settings: &Settings) -> Extensions;

    /// A file, relative to a project, by writing which it could grant itself anything.
    fn own_settings_file(&self) -> &'static str;

    /// The MCP servers in a file that the user named.
    fn mcp_config(&self, source: &Source) -> Extension;

    /// What the hook event that its logs call `event` is for.
    fn hook_moment(&self, event: &str) -> Moment;

    /// Whether a settings file that the user named is one of its own, to go by its name and content.
    fn owns(&self, _source: &Source) -> bool {
        false
    }

    /// Whether the path of `source` names what it defines, so that two versions of it must share a path.
    fn is_named_by_path(&self, _source: &Source) -> bool {
        false
    }

    /// The settings keys that enable plugins by name. The code of such a plugin may be outside the repository.
    fn get_plugin_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether its logs show that a hook ran.
    fn logs_hooks(&self) -> bool {
        false
    }

    /// The checks on keys that only it has.
    fn own_checks(&self) -> &'static [OwnCheck];

    /// Where it looks for the settings of `lookup`, highest rank first, whether or not a file is there.
    fn settings_paths(&self, machine: &Machine, lookup: &Lookup<'_>) -> Vec<(String, Layer)>;

    /// Its settings, found and judged as it would find and judge them.
    fn settings(&self, machine: &Machine, lookup: &Lookup<'_>) -> Settings;

    /// The names of the files and folders that it reads in a project's directory.
    fn project_names(&self) -> &'static [&'static str];

    /// A file that the user named, if it can be settings of this agent. A baseline may have a looser form.
    fn as_settings(&self, source: &Source, _is_baseline: bool) -> Option<Source> {
        let is_blank = matches!(source.bytes.trim_ascii(), b"" | b"{}");
        (is_blank || owner_of(source).name() == self.name()).then(|| source.clone())
    }

    /// What `settings` hold that bears on what it can do, and that their policy does not follow.
    fn unmodelled(&self, settings: &Settings) -> Vec<Unmodelled> {
        crate::inventory::classify_settings(self.name(), settings)
    }

    /// Which of the files of `settings` new rules of `layer` go in, whether or not it exists. `None` if it has no such layer.
    fn rules_file(&self, settings: &Settings, layer: Layer) -> Option<Arc<str>> {
        settings.files.iter().find(|file| file.layer == layer).map(|file| file.path.clone())
    }

    /// The `text` of the settings file at `path` after `edit`, with all else as it was. A new file's text is empty.
    fn edit_rules(&self, _path: &str, _text: &str, _edit: &RuleEdit<'_>) -> Result<String, Problem> {
        Err(Problem { line: None, message: format!("leastwise does not edit the settings of {}", self.title()) })
    }

    /// The folders below which it keeps its logs, or the logs themselves.
    fn log_folders(&self, machine: &Machine) -> Vec<String>;

    /// What reads its logs.
    fn log_reader(&self) -> &'static dyn LogReader;

    /// When it deletes its logs, if it does.
    fn retention(&self, settings: &Settings) -> Option<Retention>;

    /// Some directories that it has been started in, from which the origin of a copied home is told.
    fn recorded_directories(&self, machine: &Machine) -> Vec<String>;
}

/// How long an agent keeps its logs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Retention {
    /// Days since a log's last change.
    pub days: u32,
    /// The setting that changes it.
    pub setting: &'static str,
}
