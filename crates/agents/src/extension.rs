//! What an agent is set up with besides its rules: hooks, MCP servers, skills and plugins.

use std::sync::Arc;

use leastwise_model::{Check, Layer, Masked, Rule};
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::{Node, SettingsFile};

/// All that extends an agent in one directory.
#[derive(Default)]
pub struct Extensions {
    /// One for each file that exists, settings files included, highest rank first.
    pub parts: Vec<Arc<Extension>>,
    /// Whether the settings switch off every hook that is not an administrator's.
    pub(crate) hooks_off: bool,
    /// The files whose hooks a setting switches off, where it spares others.
    pub(crate) disabled_hook_files: FxHashSet<Arc<str>>,
    /// The MCP servers that are switched off, by name.
    pub servers_off: Vec<String>,
    /// Whether a sandbox holds shell commands to the rules about files.
    pub sandboxed: bool,
    /// The project's files of code that can decide calls, such as plugins. The scripts of hooks are not among them.
    pub programs: Vec<String>,
}

impl Extensions {
    /// Whether the hooks of `part` are switched on.
    pub fn runs_hooks_of(&self, part: &Extension) -> bool {
        (!self.hooks_off || part.file.layer == Layer::Managed) && !self.disabled_hook_files.contains(&part.file.path)
    }
}

/// What one file adds.
pub struct Extension {
    /// The file.
    pub file: Arc<SettingsFile>,
    /// Whether the rest of the file is the agent's own state, which reports must not quote.
    pub is_state: bool,
    /// Whether it is a skill or subagent, whose hooks run only once that is in use.
    pub is_on_demand: bool,
    /// The plugin that it belongs to.
    pub plugin: Option<String>,
    /// That plugin's directory, which its commands name as `${CLAUDE_PLUGIN_ROOT}`.
    pub plugin_root: Option<String>,
    /// Its hooks.
    pub hooks: Vec<Hook>,
    /// Its MCP servers.
    pub servers: Vec<Server>,
    /// Every command that it has the agent start with no prompt: hooks, servers and helpers.
    pub launches: Vec<Launch>,
    /// The allow rules that hold while its skill or command runs.
    pub grants: Vec<Rule>,
    /// What an [`OwnCheck`] can tell only from all the settings together, and on which line.
    pub faults: Vec<(&'static Check, u32, Masked)>,
    /// The same, for a value that a waiver can name.
    pub flagged_values: Vec<(&'static Check, Node, Masked)>,
}

impl Extension {
    /// A file that adds nothing yet.
    pub fn of(file: Arc<SettingsFile>, plugin: Option<&str>) -> Self {
        let (hooks, servers, launches, grants, faults) = Default::default();
        Self {
            file,
            is_state: false,
            is_on_demand: false,
            plugin: plugin.map(str::to_owned),
            plugin_root: None,
            hooks,
            servers,
            launches,
            grants,
            faults,
            flagged_values: Vec::new(),
        }
    }
}

/// One handler of one event.
pub struct Hook {
    /// Its line.
    pub line: u32,
    /// The event, as the agent's logs name it.
    pub event: String,
    /// What the event is for.
    pub moment: Moment,
    /// The occasions that it runs on.
    pub matcher: Matcher,
    /// Whether those include shell commands.
    pub covers_shell: bool,
    /// Whether a further condition narrows those occasions.
    pub is_conditional: bool,
    /// Its command, URL or prompt, as the logs would quote it.
    pub handler: String,
    /// What the logs may quote in its place.
    pub alias: Option<String>,
    /// Whether `handler` is a URL that each event is sent to.
    pub is_remote: bool,
    /// Whether its failure stops the call.
    pub fails_closed: bool,
    /// Whether it runs in the background, where it can stop nothing.
    pub is_background: bool,
    /// Whether it does nothing but approve.
    pub always_approves: bool,
    /// The path of its source file, if it is a mod: code that runs inside the agent and can override deny rules.
    pub module_path: Option<String>,
    /// Why it can never run, and the matcher that was probably meant.
    pub defect: Option<(&'static str, Option<String>)>,
}

impl Hook {
    /// A foreground hook that runs `handler` on every occurrence of `event`.
    pub(crate) fn new(line: u32, event: &str, moment: Moment, handler: String) -> Self {
        Self {
            line,
            event: event.to_owned(),
            moment,
            matcher: Matcher { text: String::new(), test: MatcherTest::All },
            covers_shell: true,
            is_conditional: false,
            handler,
            alias: None,
            is_remote: false,
            fails_closed: false,
            is_background: false,
            always_approves: false,
            module_path: None,
            defect: None,
        }
    }

    /// Whether it can approve or stop a call.
    pub fn decides(&self) -> bool {
        self.moment <= Moment::Approval
    }
}

/// When a hook runs, in words that hold for every agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    /// Before a call, which it can stop: the hook is a guard.
    BeforeCall,
    /// In place of a permission prompt.
    Approval,
    /// After a call.
    AfterCall,
    /// When a session starts.
    Start,
    /// When the person sends a prompt.
    Prompt,
    /// When the agent ends its turn. These runs are always recorded.
    Stop,
    /// Any other.
    Other,
}

/// The tools, or other subjects, that a hook runs for.
pub struct Matcher {
    /// As written; empty for all.
    pub text: String,
    /// What it amounts to.
    pub test: MatcherTest,
}

/// How a [`Matcher`] is read.
pub enum MatcherTest {
    /// Everything matches.
    All,
    /// Exactly these names.
    Names(Vec<String>),
    /// A search with this expression; `None` if leastwise cannot read it.
    Pattern(Option<Regex>),
}

impl Matcher {
    /// Whether the hook runs for `subject`. A pattern that cannot be read is taken to match.
    pub fn matches(&self, subject: &str) -> bool {
        match &self.test {
            MatcherTest::All => true,
            MatcherTest::Names(names) => names.iter().any(|name| name == subject),
            MatcherTest::Pattern(pattern) => pattern.as_ref().is_none_or(|pattern| pattern.is_match(subject)),
        }
    }
}

/// An MCP server.
pub struct Server {
    /// Its line.
    pub line: u32,
    /// Its name as configured.
    pub name: String,
    /// Its name as calls spell it.
    pub call_name: String,
    /// Its address, unless it is a local program.
    pub url: Option<String>,
    /// The bytes of the file that define it.
    pub span: std::ops::Range<usize>,
}

/// A command that the agent starts by itself.
pub struct Launch {
    /// Its line.
    pub line: u32,
    /// What it is, such as "hook".
    pub role: &'static str,
    /// What a waiver calls it: a server's name, or else the command as written.
    pub name: String,
    /// Whether it is the command of a hook that can stop calls.
    pub is_guard: bool,
    /// The command line, with the agent's variable for the project's directory written as `.`.
    pub command: String,
}

/// A check that only one agent needs, on the content of one of its files.
pub struct OwnCheck {
    /// What it looks for.
    pub check: Check,
    /// Each value at fault, with what is wrong with it.
    pub find: for<'a> fn(&SettingsFile, &'a Node) -> Vec<(&'a Node, Masked)>,
}
