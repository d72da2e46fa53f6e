//! Calls in words that hold for every agent. They are Claude Code's: `Read(.env)`, `{"tool": "Bash", …}`.

use leastwise_model::{Action, Call};

use crate::Agent;
use crate::claude::Claude;

/// The call that a person means by a command line, by `Read(.env)`, or by `tool(value)` or `tool({"key": …})` in the agent's own words.
pub(crate) fn typed(agent: &dyn Agent, text: &str) -> Call {
    let is_name =
        |name: &str| !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
    let in_common_words = || match Claude.typed_call(text) {
        Call { action: Action::Other, tool, .. } => agent.call(&tool, "{}"),
        call => agent.call_for(call.action),
    };
    match text.trim().strip_suffix(')').and_then(|it| it.split_once('(')) {
        Some((tool, input)) if is_name(tool) && input.starts_with('{') => agent.call(tool, input),
        Some((tool, value)) if is_name(tool) && tool.starts_with(char::is_lowercase) => {
            let keys = ["agent_name", "command", "filePath", "file_path", "name", "subagent_type", "url"];
            let mut input: serde_json::Value = keys.into_iter().map(|key| (key, value)).collect();
            input["input"] = format!("*** Update File: {value}").into();
            match agent.call(tool, &input.to_string()).action {
                Action::Other => in_common_words(),
                action => Call::new(tool, action),
            }
        }
        _ => in_common_words(),
    }
}

/// `call`, unless its tool is not the agent's own and has a meaning for every agent.
pub(crate) fn or_neutral(agent: &dyn Agent, call: Call, input: &str) -> Call {
    match Claude.call(&call.tool, input).action {
        action if call.action == Action::Other && action != Action::Other => agent.call_for(action),
        _ => call,
    }
}

/// The files that a patch in the `apply_patch` format touches, as a call of `tool`.
pub(crate) fn patch(tool: &str, text: &str) -> Call {
    let marks = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    let mut files = text.lines().filter_map(|line| marks.iter().find_map(|mark| line.trim().strip_prefix(mark)));
    let action = files.next().map_or(Action::Other, |file| Action::Write(file.to_owned()));
    Call { parameters: files.map(|file| ("path".to_owned(), file.to_owned())).collect(), ..Call::new(tool, action) }
}

/// `call` itself or, for a patch, one call for each file.
pub(crate) fn for_each_file(mut call: Call) -> impl Iterator<Item = Call> {
    let is_patch = matches!(call.action, Action::Write(_));
    let others: Vec<_> = call.parameters.extract_if(.., |(key, _)| is_patch && key == "path").collect();
    let others: Vec<_> =
        others.into_iter().map(|(_, file)| Call { action: Action::Write(file), ..call.clone() }).collect();
    [call].into_iter().chain(others)
}
