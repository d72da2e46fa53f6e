//! The ranked list that Gemini CLI searches: the user's rules and its own.

use std::cell::OnceCell;

use leastwise_model::{Action, Builtin, Call, Cause, Decision, Reason, path};
use regex::Regex;
use serde_json::Value;

use super::grammar::SHELL;

pub(super) static NO_RULE: Builtin = Builtin::new("no-rule", "no rule allows it");
static HEADLESS: Builtin = Builtin::new("headless", "it would prompt, and nobody is there");
static READ_ONLY: Builtin = Builtin::new("read-only-tool", "the tool changes nothing");
static BY_MODE: Builtin = Builtin::new("mode", "the mode allows it");
static NOT_IN_MODE: Builtin = Builtin::new("not-in-mode", "the mode does not permit it");
pub(super) static UNLISTED: Builtin =
    Builtin::new("not-listed", "a list in `tools.allowed` or `tools.core` denies whatever it leaves out");

/// The tools that Gemini CLI allows in every mode.
const READERS: [&str; 18] = [
    "cli_help",
    "codebase_investigator",
    "complete_task",
    "get_internal_docs",
    "glob",
    "google_web_search",
    "grep_search",
    "list_directory",
    "list_mcp_resources",
    "read_file",
    "read_mcp_resource",
    "tracker_add_dependency",
    "tracker_create_task",
    "tracker_get_task",
    "tracker_list_tasks",
    "tracker_update_task",
    "tracker_visualize",
    "update_topic",
];

/// One rule, as it is matched.
pub(super) struct Entry {
    pub cause: Cause,
    pub decision: Decision,
    /// A thousand for each tier, and the priority.
    pub rank: u32,
    pub tools: Vec<String>,
    pub server: Option<String>,
    pub pattern: Pattern,
    /// Empty for all.
    pub modes: Vec<String>,
    pub interactive: Option<bool>,
    /// Whether it holds only for one subagent or for tools with some annotation, which no call shows.
    pub is_conditional: bool,
    pub redirects: bool,
    pub substitutes: bool,
}

/// What a rule asks of a call's arguments.
pub(super) enum Pattern {
    Any,
    Prefix(String),
    Arguments(Regex),
    /// The file is a plan.
    Plan,
}

impl Entry {
    pub fn new(decision: Decision, rank: u32, tools: &[&str]) -> Self {
        Self {
            cause: Cause::Builtin(&NO_RULE),
            decision,
            rank,
            tools: tools.iter().map(|&tool| tool.to_owned()).collect(),
            server: None,
            pattern: Pattern::Any,
            modes: Vec::new(),
            interactive: None,
            is_conditional: false,
            redirects: false,
            substitutes: false,
        }
    }

    pub fn builtin(self, why: &'static Builtin, modes: &[&str]) -> Self {
        Self { cause: Cause::Builtin(why), modes: modes.iter().map(|&mode| mode.to_owned()).collect(), ..self }
    }

    pub fn has_pattern(&self) -> bool {
        !matches!(self.pattern, Pattern::Any)
    }

    pub fn reason(&self) -> Reason {
        Reason { decision: self.decision, cause: self.cause, part: None, lacks: None }
    }

    pub fn holds_in(&self, (mode, interactive): (&str, bool)) -> bool {
        (self.modes.is_empty() || self.modes.iter().any(|it| it == mode))
            && self.interactive.is_none_or(|it| it == interactive)
            && !self.is_conditional
    }

    pub fn matches(&self, subject: &Subject<'_>) -> bool {
        let is_our_server = |ours: &String| {
            subject
                .mcp_name
                .is_some_and(|name| ours == "*" || name.strip_prefix(ours).is_some_and(|it| it.starts_with('_')))
        };
        let fits = match &self.pattern {
            Pattern::Prefix(prefix) => subject.command.and_then(|line| line.strip_prefix(prefix)).is_some_and(|rest| {
                // In JSON a tab or a newline is an escape, and so ends no word.
                rest.chars().next().is_none_or(|next| next == '"' || next.is_whitespace() && !next.is_control())
            }),
            Pattern::Plan => matches!(&subject.call.action, Action::Write(file) if is_plan(file)),
            Pattern::Any | Pattern::Arguments(_) => true,
        };
        fits && self.server.as_ref().is_none_or(is_our_server)
            && self.tools.iter().any(|tool| subject.answers_to(tool))
            && match &self.pattern {
                Pattern::Arguments(regex) => regex.is_match(subject.arguments()),
                _ => true,
            }
    }
}

fn is_plan(file: &str) -> bool {
    let is_word =
        |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    let folder = file.rsplit_once('/').map_or(".", |(folder, _)| folder);
    path::name(file).strip_suffix(".md").is_some_and(is_word)
        && (matches!(folder, "." | "plans" | "./plans")
            || folder.contains(".gemini/tmp/") && folder.ends_with("/plans"))
}

/// The field that holds what a call of `tool` acts on.
pub fn main_field(tool: &str) -> Option<&'static str> {
    Some(match tool {
        SHELL | "ShellTool" => "command",
        "read_file" | "write_file" | "replace" => "file_path",
        "web_fetch" => "prompt",
        "invoke_agent" => "agent_name",
        "activate_skill" => "name",
        _ => return None,
    })
}

/// What stands in a call's [`main_field`].
pub(super) fn main_value(call: &Call) -> Option<&str> {
    match &call.action {
        Action::Shell(_, it)
        | Action::Read(it)
        | Action::Write(it)
        | Action::Fetch(it)
        | Action::Delegate(it)
        | Action::Skill(it) => Some(it),
        _ => None,
    }
}

/// A call, or one command of it, as rules see it. The call's parameters are its other arguments, as JSON.
pub(super) struct Subject<'a> {
    call: &'a Call,
    command: Option<&'a str>,
    /// An MCP tool's name, from its server on.
    mcp_name: Option<&'a str>,
    is_part: bool,
    arguments: OnceCell<String>,
}

impl<'a> Subject<'a> {
    pub fn new(call: &'a Call, part: Option<&'a str>) -> Self {
        let line = if let Action::Shell(_, line) = &call.action { Some(line.as_str()) } else { None };
        let mcp_name = call.tool.strip_prefix("mcp_");
        Self { call, command: part.or(line), mcp_name, is_part: part.is_some(), arguments: OnceCell::new() }
    }

    fn answers_to(&self, name: &str) -> bool {
        let searches = |name| matches!(name, "grep_search" | "search_file_content");
        match name.strip_prefix("mcp_").and_then(|rest| rest.strip_suffix('*')) {
            Some(server) => {
                self.mcp_name.is_some_and(|it| it.starts_with(server) && (server.is_empty() || server.ends_with('_')))
            }
            None if name == "*" || name == self.call.tool => true,
            None => {
                searches(name) && searches(&self.call.tool)
                    || matches!(&self.call.action, Action::Delegate(it) if it == name)
            }
        }
    }

    /// JSON with sorted keys, and a NUL around each pair.
    fn arguments(&self) -> &str {
        self.arguments.get_or_init(|| {
            let others = self.call.parameters.iter().filter(|(key, _)| !self.is_part || key == "dir_path");
            let mut pairs: Vec<_> = others.map(|(key, value)| (key.as_str(), value.clone())).collect();
            let main = self.command.or(main_value(self.call));
            let main = main_field(&self.call.tool).filter(|key| pairs.iter().all(|it| it.0 != *key)).zip(main);
            pairs.extend(main.map(|(key, value)| (key, Value::from(value).to_string())));
            pairs.sort();
            let pairs: Vec<_> = pairs.iter().map(|(key, value)| format!("\0\"{key}\":{value}\0")).collect();
            format!("{{{}}}", pairs.join(","))
        })
    }
}

/// The rules that Gemini CLI ships with.
pub(super) fn built_in() -> Vec<Entry> {
    use Decision::{Allow, Ask, Deny};
    let rule = |decision, priority: u32, tools: &[&str], why, modes: &[&str]| {
        Entry::new(decision, 1000 + priority, tools).builtin(why, modes)
    };
    let attended = |entry| Entry { interactive: Some(true), ..entry };
    let unattended = |entry| Entry { interactive: Some(false), ..entry };
    let (edits, planning) = (["write_file", "replace"], ["enter_plan_mode", "exit_plan_mode"]);
    let guarded = ["write_file", "replace", SHELL, "activate_skill", "web_fetch"];
    vec![
        unattended(rule(Deny, 999, &["ask_user"], &HEADLESS, &[])),
        attended(rule(Ask, 999, &["ask_user"], &NO_RULE, &["yolo"])),
        attended(rule(Deny, 999, &planning, &NOT_IN_MODE, &["yolo"])),
        Entry { redirects: true, substitutes: true, ..rule(Allow, 998, &["*"], &BY_MODE, &["yolo"]) },
        rule(Deny, 70, &planning[..1], &NOT_IN_MODE, &["plan"]),
        attended(rule(Ask, 70, &planning[1..], &NO_RULE, &["plan"])),
        unattended(rule(Allow, 70, &planning[1..], &BY_MODE, &["plan"])),
        Entry { pattern: Pattern::Plan, ..rule(Allow, 70, &edits, &BY_MODE, &["plan"]) },
        rule(Deny, 65, &edits, &NOT_IN_MODE, &["plan"]),
        rule(Allow, 50, &["invoke_agent"], &BY_MODE, &["default", "autoEdit", "yolo"]),
        attended(rule(Ask, 50, &planning[..1], &NO_RULE, &[])),
        unattended(rule(Allow, 50, &planning[..1], &BY_MODE, &[])),
        rule(Deny, 50, &planning[1..], &NOT_IN_MODE, &[]),
        attended(rule(Ask, 50, &["ask_user", "web_fetch", "activate_skill"], &NO_RULE, &["plan"])),
        rule(Allow, 50, &READERS, &READ_ONLY, &[]),
        rule(Deny, 40, &["*"], &NOT_IN_MODE, &["plan"]),
        rule(Allow, 15, &["write_file", "replace", "web_fetch"], &BY_MODE, &["autoEdit"]),
        attended(rule(Ask, 10, &guarded, &NO_RULE, &[])),
        attended(rule(Ask, 0, &["*"], &NO_RULE, &[])),
        unattended(rule(Deny, 10, &guarded, &HEADLESS, &[])),
        unattended(rule(Deny, 0, &["*"], &HEADLESS, &[])),
    ]
}

/// The refusal that stands in for a prompt when nobody is there.
pub(super) fn headless() -> Reason {
    Reason::builtin(Decision::Deny, &HEADLESS)
}
