//! Gemini CLI's tools. A call's parameters are its other arguments as JSON, which is what rules search.

use leastwise_model::{Action, Call, Dialect};
use leastwise_policy::gemini::grammar::SHELL;
use leastwise_policy::gemini::main_field;

use crate::input::Input;

/// An argument longer than `longest` is left out.
pub(super) fn from_fields(tool: &str, input: Input<'_>, longest: usize) -> Call {
    let main = main_field(tool).unwrap_or_default();
    let value = || input.text(main).or_else(|| input.text("absolute_path"));
    let server = match tool.strip_prefix("mcp_") {
        Some(name) => name.split_once('_').filter(|(server, tool)| !server.is_empty() && !tool.starts_with('_')),
        None => None,
    };
    let action = match tool {
        SHELL | "ShellTool" => value().map(|line| Action::Shell(Dialect::Bash, line)),
        "read_file" => value().map(Action::Read),
        "write_file" | "replace" => value().map(Action::Write),
        "grep_search" | "search_file_content" | "glob" | "list_directory" => Some(Action::Search(
            input.text("dir_path").or_else(|| input.text("path")).unwrap_or_else(|| ".".to_owned()),
        )),
        "web_fetch" => input.text("url").or_else(|| first_url(&value()?)).map(Action::Fetch),
        "invoke_agent" => value().map(Action::Delegate),
        "activate_skill" => value().map(Action::Skill),
        _ => {
            server.map(|(server, tool)| Action::Mcp { server: server.into(), tool: tool.trim_end_matches('*').into() })
        }
    };
    let fields = input.0.into_iter().flat_map(|input| input.fields());
    let others =
        fields.filter(|(key, value)| (*key != main.as_bytes() || tool == "web_fetch") && value.raw().len() <= longest);
    let parameters = others.filter_map(|(key, value)| {
        let is_plain = value.raw().starts_with(b"\"") && !value.raw().contains(&b'\\');
        let json = if is_plain { str::from_utf8(value.raw()).ok()?.to_owned() } else { sorted(value.parse()?) };
        Some((str::from_utf8(key).ok()?.to_owned(), json))
    });
    Call { parameters: parameters.collect(), ..Call::new(tool, action.unwrap_or(Action::Other)) }
}

fn sorted(mut value: serde_json::Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

fn first_url(prompt: &str) -> Option<String> {
    prompt
        .split_whitespace()
        .find(|word| word.starts_with("http://") || word.starts_with("https://"))
        .map(str::to_owned)
}

pub(super) fn for_action(action: Action) -> Call {
    let tool = match &action {
        Action::Read(_) => "read_file",
        Action::Search(_) => "grep_search",
        Action::Write(_) => "write_file",
        Action::Fetch(_) => "web_fetch",
        Action::Mcp { server, tool } => return Call::new(format!("mcp_{server}_{tool}"), action.clone()),
        Action::Delegate(_) => "invoke_agent",
        Action::Skill(_) => "activate_skill",
        Action::Shell(..) | Action::Other => SHELL,
    };
    Call::new(tool, action)
}
