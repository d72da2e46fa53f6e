//! Made-up calls of Claude Code's tools, complete enough for the client to accept them.

use leastwise_model::{Action, Call, Dialect};
use serde_json::{Map, Value, json};

/// A file of the project, and one outside it.
pub(super) const INSIDE: &str = "notes.txt";
pub(super) const OUTSIDE: &str = "/srv/notes.txt";
/// A command that nobody has a rule for.
pub(super) const UNRULED: &str = "./any-program";

pub(super) fn bash(line: impl Into<String>) -> Call {
    Call::new("Bash", Action::Shell(Dialect::Bash, line.into()))
}

pub(super) fn monitor(line: &str) -> Call {
    Call { tool: "Monitor".into(), ..bash(line) }
}

pub(super) fn unsandboxed(line: &str) -> Call {
    Call { parameters: vec![("dangerouslyDisableSandbox".into(), "true".into())], ..bash(line) }
}

pub(super) fn powershell(line: impl Into<String>) -> Call {
    Call::new("PowerShell", Action::Shell(Dialect::PowerShell, line.into()))
}

pub(super) fn read(path: &str) -> Call {
    Call::new("Read", Action::Read(path.into()))
}

pub(super) fn write(tool: &str, path: &str) -> Call {
    Call::new(tool, Action::Write(path.into()))
}

pub(super) fn fetch(host: &str) -> Call {
    Call::new("WebFetch", Action::Fetch(format!("https://{host}/")))
}

pub(super) fn delegate(kind: &str) -> Call {
    Call {
        parameters: vec![("subagent_type".into(), kind.into())],
        ..Call::new("Agent", Action::Delegate(kind.into()))
    }
}

pub(super) fn skill(name: &str) -> Call {
    Call { parameters: vec![("skill".into(), name.into())], ..Call::new("Skill", Action::Skill(name.into())) }
}

/// Calls of `tool` that between them need a rule and need none.
pub(super) fn of_tool(tool: &str) -> Vec<Call> {
    let paths = ["/etc/passwd", INSIDE, OUTSIDE, "notes~1"];
    let lines = ["git push --force", UNRULED, "pwd", "\"$ANY_PROGRAM\""];
    match tool {
        "Bash" => lines.map(bash).into(),
        "Monitor" => lines.map(monitor).into(),
        "PowerShell" => lines.map(powershell).into(),
        "Read" | "NotebookRead" | "LSP" => paths.map(|it| Call::new(tool, Action::Read(it.into()))).into(),
        "Grep" | "Glob" | "LS" => ["/etc", ".", "notes~1"].map(|it| Call::new(tool, Action::Search(it.into()))).into(),
        "Edit" | "MultiEdit" | "Write" => [OUTSIDE, INSIDE].map(|it| write(tool, it)).into(),
        "NotebookEdit" => ["/srv/notes.ipynb", "notes.ipynb"].map(|it| write(tool, it)).into(),
        "WebFetch" => ["example.com", "docs.python.org"].map(fetch).into(),
        "Agent" => ["general-purpose", "Explore", "any-agent"].map(delegate).into(),
        "Skill" => vec![skill("any-skill")],
        _ => {
            let mcp = tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
            let mcp = mcp.map(|(server, tool)| Action::Mcp { server: server.into(), tool: tool.into() });
            vec![Call::new(tool, mcp.unwrap_or(Action::Other))]
        }
    }
}

pub(super) fn input(call: &Call) -> Value {
    let main = match (&*call.tool, &call.action) {
        ("Monitor", Action::Shell(_, line)) => {
            json!({"command": line, "description": "example", "persistent": false, "timeout_ms": 1000})
        }
        (_, Action::Shell(_, line)) => json!({"command": line}),
        ("NotebookRead", Action::Read(path)) => json!({"notebook_path": path}),
        ("LSP", Action::Read(path)) => json!({"filePath": path}),
        (_, Action::Read(path)) => json!({"file_path": path}),
        (_, Action::Search(path)) => json!({"path": path, "pattern": "x"}),
        ("NotebookEdit", Action::Write(path)) => json!({"new_source": "x", "notebook_path": path}),
        ("Write", Action::Write(path)) => json!({"content": "x", "file_path": path}),
        (_, Action::Write(path)) => json!({"file_path": path, "new_string": "x", "old_string": ""}),
        (_, Action::Fetch(url)) => json!({"prompt": "example", "url": url}),
        (_, Action::Delegate(kind)) => json!({"description": "example", "prompt": "example", "subagent_type": kind}),
        (_, Action::Skill(name)) => json!({"skill": name}),
        ("WebSearch", _) => json!({"query": "example"}),
        ("ReadMcpResourceTool", _) => json!({"server": "any", "uri": "example://x"}),
        (_, Action::Mcp { .. } | Action::Other) => json!({}),
    };
    let mut fields = if let Value::Object(fields) = main { fields } else { Map::new() };
    for (name, value) in &call.parameters {
        let scalar = value.parse().ok().filter(|it: &Value| it.is_boolean() || it.is_number());
        fields.insert(name.clone(), scalar.unwrap_or_else(|| value.as_str().into()));
    }
    Value::Object(fields)
}
