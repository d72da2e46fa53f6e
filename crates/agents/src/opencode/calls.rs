//! OpenCode's tools in both versions, and which field of each says what it does.

use leastwise_model::{Action, Call, Dialect};

use crate::input::Input;
use crate::neutral;

/// The tools and permissions whose names only look like `SERVER_TOOL`.
const OWN: [&str; 4] = ["plan_enter", "plan_exit", "doom_loop", "external_directory"];

pub(super) fn from_fields(tool: &str, input: Input<'_>) -> Call {
    let file = || input.text("filePath").or_else(|| input.text("path"));
    let (action, parameter) = match tool {
        "bash" | "shell" => (input.text("command").map(|line| Action::Shell(Dialect::Bash, line)), "workdir"),
        "read" => (file().map(Action::Read), ""),
        "write" | "edit" | "multiedit" => (file().map(Action::Write), ""),
        "apply_patch" | "patch" => return neutral::patch(tool, &input.text("patchText").unwrap_or_default()),
        "grep" | "glob" | "list" => (Some(Action::Search(file().unwrap_or_else(|| ".".to_owned()))), "pattern"),
        "webfetch" => (input.text("url").map(Action::Fetch), ""),
        "websearch" => (None, "query"),
        "task" | "subagent" => (input.text("subagent_type").or_else(|| input.text("agent")).map(Action::Delegate), ""),
        "skill" => (input.text("name").or_else(|| input.text("id")).map(Action::Skill), ""),
        _ => {
            let parts = tool.split_once('_').filter(|(_, name)| !OWN.contains(&tool) && !name.starts_with('_'));
            (
                parts.map(|(server, tool)| Action::Mcp {
                    server: server.into(),
                    tool: tool.trim_end_matches('*').into(),
                }),
                "",
            )
        }
    };
    let parameter = (!parameter.is_empty()).then(|| Some((parameter.to_owned(), input.text(parameter)?))).flatten();
    Call { parameters: parameter.into_iter().collect(), ..Call::new(tool, action.unwrap_or(Action::Other)) }
}

pub(super) fn for_action(action: Action) -> Call {
    let tool = match &action {
        Action::Read(_) => "read",
        Action::Search(_) => "grep",
        Action::Write(_) => "edit",
        Action::Fetch(_) => "webfetch",
        Action::Mcp { server, tool } => return Call::new(format!("{server}_{tool}"), action.clone()),
        Action::Delegate(_) => "task",
        Action::Skill(_) => "skill",
        Action::Shell(..) | Action::Other => "bash",
    };
    Call::new(tool, action)
}
