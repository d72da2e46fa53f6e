//! What the text of a rule means.

use std::borrow::Cow;

use leastwise_model::{Decision, Dialect, url};

use crate::Dead;

/// A rule that Claude Code consults, by the question that it answers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form<'a> {
    /// Every call of the tools whose names fit; `*` is a wildcard.
    Tool(Cow<'a, str>),
    /// Calls of one file tool inside the working directories: what `Write(*)` allows.
    ToolInside(&'a str),
    /// Calls whose input has a field with a value that fits.
    Parameter {
        /// The tool.
        tool: &'a str,
        /// The field.
        name: &'a str,
        /// Its value; `*` is a wildcard.
        value: &'a str,
    },
    /// Commands that fit a pattern.
    Command(Dialect, Cow<'a, str>),
    /// Reads of paths that fit a pattern.
    Read(Cow<'a, str>),
    /// Writes to paths that fit a pattern.
    Edit(Cow<'a, str>),
    /// Fetches from hosts that fit a pattern.
    Domain(&'a str),
    /// Subagents of one type.
    Agent(Cow<'a, str>),
    /// Skills that fit a pattern.
    Skill(Cow<'a, str>),
    /// The person's own `/cd` command, which is no tool call.
    Cd,
}

/// Splits `Tool(specifier)`. The specifier keeps its escapes.
pub fn split(text: &str) -> Option<(&str, Option<&str>)> {
    let Some((tool, rest)) = text.split_once('(') else { return (!text.contains(')')).then_some((text, None)) };
    let specifier = rest.strip_suffix(')')?;
    let escapes = specifier.bytes().rev().take_while(|&byte| byte == b'\\').count();
    (escapes % 2 == 0).then_some((tool, Some(specifier)))
}

/// Today's name for a tool.
pub fn canonical(tool: &str) -> &str {
    match tool {
        "Task" => "Agent",
        "KillShell" | "KillBash" => "TaskStop",
        _ => tool,
    }
}

/// The server in a tool's name or pattern, if it has one without a wildcard.
pub(super) fn get_mcp_server(tool: &str) -> Option<&str> {
    Some(tool.strip_prefix("mcp__")?.split_once("__")?.0).filter(|server| !server.contains('*'))
}

/// Reads a rule of the list for `action`.
pub fn parse(text: &str, action: Decision) -> Result<Form<'_>, Dead> {
    let dead = |why, instead: Option<String>| {
        Err(Dead { why, instead: instead.filter(|meant| meant != text && parse(meant, action).is_ok()) })
    };
    let Some((tool, specifier)) = split(text) else {
        let closed = text.rfind(')').map_or_else(|| format!("{text})"), |end| text[..=end].trim().to_owned());
        return dead("it does not end with the `)` that closes its pattern", Some(closed));
    };
    let rest = &text[tool.len()..];
    if let Some((name, pattern)) =
        tool.split_once(':').filter(|(name, _)| name.starts_with(char::is_uppercase) && !name.contains([' ', '*']))
    {
        let meant = (specifier.is_none() && !pattern.contains(".*")).then(|| format!("{name}({pattern})"));
        return dead("a pattern goes in parentheses, not after a colon", meant);
    }
    if tool.is_empty() || tool.contains(char::is_whitespace) {
        let meant = (!tool.trim().is_empty()).then(|| format!("{}{rest}", capitalized(tool.trim())));
        let command = specifier.is_none().then(|| format!("Bash({})", text.trim()));
        return dead("no tool has this name", if tool.trim().contains(' ') { command } else { meant });
    }
    if let Some(server_and_tool) = tool.strip_prefix("mcp__").filter(|_| specifier.is_some()) {
        let is_one_tool =
            server_and_tool.split_once("__").is_some_and(|(_, name)| !name.is_empty()) && !tool.contains('*');
        return match as_parameter(text).filter(|_| is_one_tool && action != Decision::Allow) {
            Some((tool, name, value)) => Ok(Form::Parameter { tool, name, value }),
            None => {
                dead("parentheses work only as `(field:value)`, to deny or ask for one MCP tool", Some(tool.to_owned()))
            }
        };
    }
    if tool.starts_with(char::is_lowercase) && !tool.contains(['_', '*']) {
        return dead("tool names start with a capital", Some(format!("{}{rest}", capitalized(tool))));
    }
    let tool = canonical(tool);
    match specifier {
        Some("") => dead("its parentheses are empty", None),
        Some("*") if action == Decision::Allow && is_file_tool(tool) => Ok(Form::ToolInside(tool)),
        None | Some("*") => whole_tool(tool, action),
        Some(specifier) => scoped(tool, specifier, action).or_else(|(why, instead)| dead(why, instead)),
    }
}

/// Whether Claude Code refuses to load a deny or ask rule, as opposed to loading it and never consulting it.
pub fn is_refused(text: &str) -> bool {
    let is_checked = |(tool, specifier): (&str, Option<&str>)| {
        !tool.starts_with(char::is_uppercase)
            || tool == "WebSearch"
            || tool == "WebFetch" && specifier.is_some_and(|it| !it.starts_with("domain:") || it.contains("://"))
            || specifier.is_some_and(|specifier| specifier.is_empty() || specifier.contains(":*"))
    };
    parse(text, Decision::Deny).is_err() && split(text).is_none_or(is_checked)
}

fn whole_tool(tool: &str, action: Decision) -> Result<Form<'_>, Dead> {
    let mcp = tool.strip_prefix("mcp__").map(|rest| rest.split_once("__").map_or((rest, None), |(a, b)| (a, Some(b))));
    if action == Decision::Allow && tool.contains('*') && mcp.is_none_or(|(server, _)| server.contains('*')) {
        let server = mcp.map(|(server, _)| server.trim_end_matches('*')).filter(|s| !s.is_empty() && !s.contains('*'));
        let why = "an allow rule may have a wildcard in a tool's name only after `mcp__server__`";
        return Err(Dead { why, instead: server.map(|server| format!("mcp__{server}__*")) });
    }
    if let Some((_, Some(""))) = mcp {
        return Err(Dead { why: "it names no tool after its server", instead: Some(format!("{tool}*")) });
    }
    Ok(match mcp {
        Some((server, None)) if !server.contains('*') => Form::Tool(format!("mcp__{server}__*").into()),
        _ if tool == "Cd" => Form::Cd,
        _ => Form::Tool(tool.into()),
    })
}

type Flaw = (&'static str, Option<String>);

fn scoped<'a>(tool: &'a str, specifier: &'a str, action: Decision) -> Result<Form<'a>, Flaw> {
    let field = specifier.split_once(':').map(|(name, value)| (name.trim(), value.trim()));
    if let Some((name, value)) = field
        && main_field(tool) == Some(name)
        && value != "*"
    {
        let meant = if tool == "WebFetch" { domain_rule(value) } else { format!("{tool}({value})") };
        return Err(("a tool's main input cannot be matched by its name", Some(meant)));
    }
    let parameter = field.filter(|(name, value)| is_field_name(name) && !value.is_empty());
    let path_rule = |tool| Some(format!("{tool}({})", specifier.replace(":*", "")));
    match (tool, parameter.filter(|_| action != Decision::Allow)) {
        ("Bash", _) if specifier == ":*" => Err(("`:*` needs a command before it", None)),
        ("Bash", _) => Ok(Form::Command(Dialect::Bash, unescape(specifier))),
        ("PowerShell", _) => Ok(Form::Command(Dialect::PowerShell, unescape(specifier))),
        ("Read" | "Edit", _) if specifier.contains(":*") => {
            Err(("`:*` has a meaning only for commands", path_rule(tool)))
        }
        ("Read", _) => Ok(Form::Read(unescape(specifier))),
        ("Edit", _) => Ok(Form::Edit(unescape(specifier))),
        ("Cd", _) => Ok(Form::Cd),
        ("WebFetch", _) => match specifier.strip_prefix("domain:") {
            Some(host) => domain(host),
            None => Err(("a WebFetch rule takes `domain:` and a host", Some(domain_rule(specifier)))),
        },
        ("WebSearch", _) if specifier.contains(['*', '?']) => {
            Err(("a WebSearch rule takes no wildcard", Some(tool.to_owned())))
        }
        ("Skill", Some((name @ ("skill" | "args"), value))) if action == Decision::Ask => {
            Ok(Form::Parameter { tool, name, value })
        }
        ("Skill", _) if action == Decision::Ask => {
            Err(("ask rules are not consulted for a skill's name", Some(format!("Skill(skill:{specifier})"))))
        }
        ("Skill", _) => Ok(Form::Skill(unescape(specifier))),
        ("Agent", None) if action == Decision::Ask || specifier.contains('*') => Err((
            "a subagent's type is matched only whole, and never by ask rules",
            (action != Decision::Allow).then(|| format!("Agent(subagent_type:{specifier})")),
        )),
        ("Agent", Some((name, value))) if action == Decision::Ask || value.contains('*') => {
            Ok(Form::Parameter { tool, name, value })
        }
        ("Agent", _) => Ok(Form::Agent(unescape(specifier))),
        (_, Some((name, value))) if !(is_file_tool(tool) && specifier.contains(":*")) => {
            Ok(Form::Parameter { tool, name, value })
        }
        ("Write" | "MultiEdit" | "NotebookEdit", _) => {
            Err(("only `Edit` rules are consulted for the paths that tools write", path_rule("Edit")))
        }
        ("Glob" | "Grep" | "LS" | "NotebookRead", _) => {
            Err(("only `Read` rules are consulted for the paths that tools read", path_rule("Read")))
        }
        ("Monitor", _) => Err(("only `Bash` rules are consulted for commands", Some(format!("Bash({specifier})")))),
        _ if parameter.is_some() => Err(("only deny and ask rules can match a parameter", None)),
        _ => Err(("this tool takes no pattern", Some(tool.to_owned()))),
    }
}

fn is_file_tool(tool: &str) -> bool {
    matches!(tool, "Read" | "Edit" | "Write" | "NotebookEdit" | "Glob" | "Grep")
}

/// The field and value that a deny or ask rule also matches, beside what its [`Form`] says.
///
/// `Bash(timeout:*)` stops the program `timeout`, and any call that sets the field `timeout`.
pub(super) fn as_parameter(text: &str) -> Option<(&str, &str, &str)> {
    let (tool, specifier) = split(text)?;
    let (name, value) = specifier?.split_once(':')?;
    let (tool, name, value) = (canonical(tool), name.trim(), value.trim());
    (is_field_name(name) && !value.is_empty() && main_field(tool) != Some(name)).then_some((tool, name, value))
}

fn domain(host: &str) -> Result<Form<'_>, Flaw> {
    if host.is_empty() || host.contains(['/', ' ']) || (host.contains(':') && !host.starts_with('[')) {
        return Err(("a domain is a host alone, with no scheme, port or path", Some(domain_rule(host))));
    }
    Ok(Form::Domain(host))
}

fn domain_rule(address: &str) -> String {
    format!("WebFetch(domain:{})", url::host(address.trim()))
}

fn main_field(tool: &str) -> Option<&'static str> {
    match tool {
        "Bash" | "PowerShell" => Some("command"),
        "Read" | "Edit" | "Write" => Some("file_path"),
        "Glob" | "Grep" => Some("path"),
        "NotebookEdit" => Some("notebook_path"),
        "WebFetch" => Some("url"),
        _ => None,
    }
}

fn is_field_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

fn capitalized(name: &str) -> String {
    let compound = ["WebFetch", "WebSearch", "PowerShell", "NotebookEdit"];
    if let Some(known) = compound.iter().find(|known| known.eq_ignore_ascii_case(name)) {
        return (*known).to_owned();
    }
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn unescape(specifier: &str) -> Cow<'_, str> {
    if !specifier.contains('\\') {
        return specifier.into();
    }
    specifier.replace("\\(", "(").replace("\\)", ")").replace("\\\\", "\\").into()
}

/// A rule whose specifier reads back as `specifier`.
pub(super) fn write(tool: &str, specifier: &str) -> String {
    format!("{tool}({})", specifier.replace('\\', "\\\\").replace('(', "\\(").replace(')', "\\)"))
}
