//! Claude Code's tools, and which field of each says what it does.

use leastwise_model::{Action, Call, Dialect, path};
use leastwise_policy::claude::grammar;

use crate::input::Input;

/// A tool's main field, its value when absent, and the action that it makes.
type MainField = (&'static str, Option<&'static str>, fn(String) -> Action);

fn main_field(tool: &str) -> Option<MainField> {
    Some(match tool {
        "Bash" | "Monitor" => ("command", None, |command| Action::Shell(Dialect::Bash, command)),
        "PowerShell" => ("command", None, |command| Action::Shell(Dialect::PowerShell, command)),
        "Read" => ("file_path", None, Action::Read),
        "NotebookRead" => ("notebook_path", None, Action::Read),
        "LSP" => ("filePath", None, Action::Read),
        "Grep" | "Glob" | "LS" => ("path", Some("."), Action::Search),
        "Edit" | "MultiEdit" | "Write" => ("file_path", None, Action::Write),
        "NotebookEdit" => ("notebook_path", None, Action::Write),
        "WebFetch" => ("url", None, Action::Fetch),
        "Agent" | "Task" => ("subagent_type", Some("general-purpose"), Action::Delegate),
        "Skill" => ("skill", None, Action::Skill),
        _ => return None,
    })
}

fn mcp_action(tool: &str) -> Option<Action> {
    let (server, tool) = tool.strip_prefix("mcp__")?.split_once("__")?;
    Some(Action::Mcp { server: server.to_owned(), tool: tool.to_owned() })
}

pub(super) fn from_input(tool: &str, input: &str) -> Call {
    Input::parse(input, |input| from_fields(tool, input))
}

pub(super) fn from_fields(tool: &str, input: Input<'_>) -> Call {
    let Some((field, absent, action)) = main_field(tool) else {
        return Call { parameters: input.parameters(""), ..Call::new(tool, mcp_action(tool).unwrap_or(Action::Other)) };
    };
    let by_pattern =
        (tool == "Glob").then(|| glob_root(&input.text("pattern")?, input.text("path").is_some())).flatten();
    let value = by_pattern.or(input.text(field)).or(absent.map(str::to_owned));
    // Only these tools' main fields can be named in a parameter rule.
    let parameters = input.parameters(if matches!(tool, "Agent" | "Task" | "Skill" | "Monitor") { "" } else { field });
    Call { tool: tool.to_owned(), action: value.map_or(Action::Other, action), parameters }
}

/// The directory that a pattern names. An absolute one overrides the call's `path`; a relative one yields to it.
fn glob_root(pattern: &str, has_path: bool) -> Option<String> {
    let counts = |fixed: &&str| !has_path || fixed.starts_with('/') || path::has_drive(fixed);
    let fixed = pattern.split(['*', '?', '[', '{']).next().filter(counts)?;
    Some(fixed[..=fixed.rfind(['/', '\\'])?].to_owned())
}

pub(super) fn for_action(action: Action) -> Call {
    let tool = match &action {
        Action::Shell(Dialect::Bash, _) => "Bash",
        Action::Shell(Dialect::PowerShell, _) => "PowerShell",
        Action::Read(_) => "Read",
        Action::Search(_) => "Grep",
        Action::Write(_) => "Edit",
        Action::Fetch(_) => "WebFetch",
        Action::Mcp { server, tool } => &format!("mcp__{server}__{tool}"),
        Action::Delegate(_) => "Agent",
        Action::Skill(_) => "Skill",
        Action::Other => "",
    };
    Call::new(tool.to_owned(), action)
}

pub(super) fn from_typed(text: &str) -> Call {
    let is_tool = |name: &str| {
        let word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
        word && (name.starts_with("mcp__") || name.starts_with(|first: char| first.is_ascii_uppercase()))
    };
    match grammar::split(text.trim()).filter(|(tool, _)| is_tool(tool)) {
        Some((tool, Some(json))) if json.starts_with("{\"") => from_input(tool, json),
        Some((tool, Some(value))) => match main_field(tool) {
            Some(("url", _, action)) => Call::new(tool, action(value.trim_start_matches("domain:").to_owned())),
            Some((_, _, action)) => Call::new(tool, action(value.to_owned())),
            None => from_input(tool, "{}"),
        },
        Some((tool, None)) => from_input(tool, "{}"),
        None => Call::new("Bash", Action::Shell(Dialect::Bash, text.to_owned())),
    }
}
