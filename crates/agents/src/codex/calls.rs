//! Codex's tools, and which field of each says what it does.

use leastwise_model::{Action, Call, Dialect, path};
use leastwise_policy::codex::{LEAVES_SANDBOX, command_line};

use crate::history::json::Json;
use crate::input::Input;
use crate::neutral;

const SHELL: &str = "exec_command";
pub(super) const PATCH: &str = "apply_patch";

pub(super) fn from_fields(tool: &str, input: Input<'_>) -> Call {
    if let Some((server, tool)) = tool.strip_prefix("mcp__").and_then(|name| name.split_once("__")) {
        return for_action(Action::Mcp { server: server.to_owned(), tool: tool.to_owned() });
    }
    let action = match tool {
        SHELL | "shell_command" | "shell" | "local_shell" | "container.exec" => return shell(tool, input),
        PATCH => return neutral::patch(tool, &input.text("input").or(input.text("patch")).unwrap_or_default()),
        "view_image" => input.text("path").map(Action::Read),
        "read_file" => input.text("file_path").map(Action::Read),
        "spawn_agent" => Some(Action::Delegate(input.text("agent_type").unwrap_or_else(|| "default".to_owned()))),
        _ => None,
    };
    Call::new(tool, action.unwrap_or(Action::Other))
}

fn shell(tool: &str, input: Input<'_>) -> Call {
    let keys = ["cmd", "command", "workdir", LEAVES_SANDBOX.0, "with_escalated_permissions"];
    let [cmd, command, workdir, leaves, escalates] = input.0.map_or([None; 5], |input| input.pick(keys));
    let action = cmd
        .or(command)
        .and_then(|it| it.text().map(|line| Action::Shell(Dialect::Bash, line.into())).or_else(|| from_words(it)));
    let leaves = leaves.and_then(Json::text).or(escalates.filter(|it| it.is_true()).map(|_| LEAVES_SANDBOX.1.into()));
    let parameters = [("workdir", workdir.and_then(Json::text)), (LEAVES_SANDBOX.0, leaves)];
    let parameters = parameters.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into())));
    Call { parameters: parameters.collect(), ..Call::new(tool, action.unwrap_or(Action::Other)) }
}

/// What a list of words runs: a shell's script, or else the words themselves.
pub(super) fn from_words(list: Json<'_>) -> Option<Action> {
    let words: Vec<_> = list.items().filter_map(Json::text).collect();
    let program = path::name(words.first()?).rsplit('\\').next()?.trim_end_matches(".exe");
    Some(match (program, &words[1..]) {
        ("bash" | "sh" | "zsh", [flag, script]) if matches!(&**flag, "-lc" | "-c") => {
            Action::Shell(Dialect::Bash, script.to_string())
        }
        ("pwsh" | "powershell", [.., flag, script]) if flag == "-Command" => {
            Action::Shell(Dialect::PowerShell, script.to_string())
        }
        _ => Action::Shell(Dialect::Bash, command_line(&words)),
    })
}

/// Codex reads, searches and fetches with shell commands. `Read` and `WebFetch` stand for any such command.
pub(super) fn for_action(action: Action) -> Call {
    let tool = match &action {
        Action::Write(_) => PATCH.to_owned(),
        Action::Mcp { server, tool } => format!("mcp__{server}__{tool}"),
        Action::Delegate(_) => "spawn_agent".to_owned(),
        Action::Read(_) | Action::Search(_) => "Read".to_owned(),
        Action::Fetch(_) => "WebFetch".to_owned(),
        _ => SHELL.to_owned(),
    };
    Call::new(tool, action)
}
