//! The text of a Gemini CLI rule: its keys but `decision`, as in an inline TOML table, for one tool or one prefix.
//!
//! `commandPrefix = "git log", priority = 100` leaves out the shell's `toolName`. An entry of the settings
//! is one key too: `tools.allowed = "read_file"`.

use std::sync::LazyLock;

use leastwise_model::{Decision, Layer};
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, Look};
use serde_json::Value;

use super::entry::{Entry, Pattern};
use super::registry::{UNREGISTERED_RANK, find_excluded_tool};

/// The tool that runs command lines.
pub const SHELL: &str = "run_shell_command";
/// The rank of the user's tier, to which a priority is added.
const USER: u32 = 4000;
const LONGEST_PATTERN: usize = 2048;

/// The key of an extension's manifest that removes tools.
pub const EXTENSION_EXCLUSIONS: &str = "excludeTools";
/// The flag that allows the tools of every server in `mcpServers` in a headless session.
pub const HEADLESS_SERVERS: &str = "mcp.autoAllowInHeadless";

/// The keys of the settings whose entries are rules, with the decision and priority of those.
pub const SETTINGS: [(&str, Decision, u32); 9] = [
    (EXTENSION_EXCLUSIONS, Decision::Deny, 400),
    ("mcp.excluded", Decision::Deny, 900),
    ("tools.exclude", Decision::Deny, 400),
    ("tools.confirmationRequired", Decision::Ask, 350),
    ("tools.allowed", Decision::Allow, 300),
    ("tools.core", Decision::Allow, 250),
    ("mcpServers.trust", Decision::Allow, 200),
    ("mcp.allowed", Decision::Allow, 100),
    (HEADLESS_SERVERS, Decision::Allow, 100),
];

/// The text of a rule with these keys.
pub fn write<'a>(fields: impl IntoIterator<Item = (&'a str, &'a Value)>) -> String {
    // This is the one character that TOML wants escaped and JSON does not.
    let field = |(key, value)| format!("{key} = {value}").replace('\x7f', r"\u007f");
    fields.into_iter().map(field).collect::<Vec<_>>().join(", ")
}

/// The keys of a rule.
pub fn fields(text: &str) -> Vec<(&str, Value)> {
    let mut rest = text;
    let next = || {
        let (key, after) = rest.split_once(" = ")?;
        let mut values = serde_json::Deserializer::from_str(after).into_iter();
        let value = values.next()?.ok()?;
        rest = after[values.byte_offset()..].trim_start_matches(", ");
        Some((key, value))
    };
    std::iter::from_fn(next).collect()
}

/// What a rule matches, or why Gemini CLI drops it.
pub(super) fn parse(text: &str, decision: Decision, layer: Layer) -> Result<Entry, &'static str> {
    let tier = if layer == Layer::Managed { USER + 1000 } else { USER };
    let mut entry = Entry::new(decision, tier, &[SHELL]);
    let mut patterns = Vec::new();
    let fields = fields(text);
    for (key, value) in &fields {
        let text = value.as_str().unwrap_or_default();
        let list = || {
            value
                .as_array()
                .map_or(vec![text.to_owned()], |it| it.iter().filter_map(|it| Some(it.as_str()?.into())).collect())
        };
        match *key {
            "toolName" => entry.tools = list(),
            "mcpName" => entry.server = Some(text.to_owned()),
            "subagent" | "toolAnnotations" => entry.is_conditional = true,
            "commandPrefix" | "commandRegex" | "argsPattern" if !text.is_empty() => patterns.push((*key, text)),
            "priority" => entry.rank += value.as_u64().map_or(0, |priority| priority.min(999) as u32),
            "modes" => entry.modes = list(),
            "interactive" => entry.interactive = value.as_bool(),
            "allowRedirection" | "allow_redirection" => entry.redirects |= *value == true,
            "allowCommandSubstitution" | "allow_command_substitution" => entry.substitutes |= *value == true,
            _ => {
                if let Some((key, _, priority)) = SETTINGS.into_iter().find(|(known, ..)| known == key) {
                    return setting(key, text, Entry { rank: USER + priority, ..entry });
                }
            }
        }
    }
    if let Some(server) = &entry.server {
        let joined =
            |tool: &String| if server == "*" && tool == "*" { "mcp_*".into() } else { format!("mcp_{server}_{tool}") };
        entry.tools = entry.tools.iter().map(joined).collect();
    }
    let written = |wanted| patterns.iter().find(|(key, _)| *key == wanted).map(|(_, text)| *text);
    entry.pattern = match (written("commandPrefix"), written("commandRegex"), written("argsPattern")) {
        (Some(prefix), ..) => Pattern::Prefix(prefix.to_owned()),
        (_, Some(regex), _) if is_anchored_at_start(regex) => {
            return Err("`commandRegex` is matched inside JSON text, where `^` never holds");
        }
        (_, Some(regex), _) => Pattern::Arguments(compile(&format!(r#"\x00"command":"(?:{regex})"#), regex)?),
        (_, _, Some(regex)) => Pattern::Arguments(compile(regex, regex)?),
        _ => Pattern::Any,
    };
    if fields.is_empty() { Err("it is not a rule") } else { Ok(entry) }
}

fn setting(key: &str, value: &str, mut entry: Entry) -> Result<Entry, &'static str> {
    match (key, find_excluded_tool(value)) {
        ("tools.exclude" | EXTENSION_EXCLUSIONS, Some(tool)) => {
            return Ok(Entry { rank: UNREGISTERED_RANK, tools: vec![tool.to_owned()], ..entry });
        }
        (EXTENSION_EXCLUSIONS, None) => return Err("`excludeTools` takes only the full name of a tool"),
        (HEADLESS_SERVERS, _) => entry.interactive = Some(false),
        _ => {}
    }
    if entry.decision == Decision::Allow && key != "tools.allowed" {
        entry.modes = ["default", "autoEdit", "yolo"].map(Into::into).into();
    }
    if key.starts_with("mcp") {
        let tool = if value == "*" { "mcp_*".into() } else { format!("mcp_{value}_*") };
        return Ok(Entry { tools: vec![tool], ..entry });
    }
    let narrowed =
        value.strip_suffix(')').and_then(|it| it.split_once('(')).filter(|_| entry.decision == Decision::Allow);
    Ok(match narrowed.unwrap_or((value, "")) {
        (SHELL | "ShellTool", "") => entry,
        (SHELL | "ShellTool", prefix) if !prefix.is_empty() => {
            Entry { pattern: Pattern::Prefix(prefix.into()), ..entry }
        }
        (tool, _) => Entry { tools: vec![tool.to_owned()], ..entry },
    })
}

fn is_anchored_at_start(pattern: &str) -> bool {
    let is_anchored = |hir: Hir| hir.properties().look_set_prefix().contains(Look::Start);
    pattern.contains('^') && regex_syntax::parse(&from_re2(pattern)).is_ok_and(is_anchored)
}

fn compile(pattern: &str, written: &str) -> Result<Regex, &'static str> {
    static NESTED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\([^)]*[*+?{].*\)[*+?{]").ok());
    let is_nested = written.contains(')') && NESTED.as_ref().is_some_and(|nested| nested.is_match(written));
    if pattern.len() > LONGEST_PATTERN || is_nested {
        return Err("Gemini CLI refuses a pattern that is very long, or repeats a repetition");
    }
    RegexBuilder::new(&from_re2(pattern)).octal(true).build().map_err(|_| "its pattern is not valid RE2")
}

/// RE2 takes `\<`, `\>` and a `{` that starts no count as letters, and its classes are ASCII.
fn from_re2(pattern: &str) -> String {
    let mut ours = String::new();
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        let inside = || letters.as_str().split_once('}').map(|(inside, _)| inside);
        let counts = |text: &str| {
            text.starts_with(|it: char| it.is_ascii_digit()) && text.bytes().all(|it| it.is_ascii_digit() || it == b',')
        };
        match letter {
            '\\' => match letters.next() {
                Some(angle @ ('<' | '>')) => ours.push(angle),
                Some('w') => ours.push_str("[0-9A-Za-z_]"),
                Some('b') => ours.push_str(r"(?-u:\b)"),
                Some('d') => ours.push_str("[0-9]"),
                next => ours.extend(['\\'].into_iter().chain(next)),
            },
            '{' if !inside().is_some_and(counts) && ![r"\x", r"\p", r"\P"].iter().any(|it| ours.ends_with(it)) => {
                ours.push_str(r"\{")
            }
            _ => ours.push(letter),
        }
    }
    ours
}
