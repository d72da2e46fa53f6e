//! Hooks that Claude Code cannot load.

use super::schema::{Field, Kind, check, check_fields};
use crate::{Node, Problem, Value};

/// A broken hook for these events may be what guards the rules beside it, so it voids the whole file.
pub(super) const GUARD_EVENTS: [&str; 3] = ["PreToolUse", "PermissionRequest", "PreSkillShellCommand"];

const GROUP: &[Field] = &[("matcher", Kind::Text), ("hooks!", Kind::List(&Kind::Object(HANDLER)))];

const HANDLER: &[Field] = &[
    ("type!", Kind::OneOf(&["command", "prompt", "agent", "http", "mcp_tool"])),
    ("if statusMessage", Kind::Text),
    ("timeout", Kind::Positive),
    ("once", Kind::Flag),
];

const ON_FAILURE: Field = ("onFailure", Kind::OneOf(&["continue", "block"]));

fn fields_of(handler: &Node) -> &'static [Field] {
    match handler.text_at("type") {
        Some("command") => &[
            ("command!", Kind::Text),
            ("args", Kind::List(&Kind::Text)),
            ("shell", Kind::OneOf(&["bash", "powershell"])),
            ("async asyncRewake", Kind::Flag),
            ON_FAILURE,
        ],
        Some("prompt") => &[("prompt! model", Kind::Text), ("continueOnBlock", Kind::Flag)],
        Some("agent") => &[("prompt! model", Kind::Text)],
        Some("http") => &[
            ("url!", Kind::Url),
            ("headers", Kind::Map(&Kind::Text)),
            ("allowedEnvVars", Kind::List(&Kind::Text)),
            ON_FAILURE,
        ],
        Some("mcp_tool") => &[("server! tool!", Kind::Text), ("input", Kind::Map(&Kind::Any)), ON_FAILURE],
        _ => &[],
    }
}

/// The faults that void the file, and those that cost only their own hook.
pub(super) fn violations(document: &Node) -> (Vec<Problem>, Vec<Problem>) {
    let (mut fatal, mut skipped) = (Vec::new(), Vec::new());
    for event in GUARD_EVENTS {
        if let Some(misplaced) = document.get(event).filter(|groups| !groups.items().is_empty()) {
            fatal.push(Problem { line: Some(misplaced.line), message: format!("`{event}` must be inside `hooks`") });
        }
    }
    let Some(hooks) = document.get("hooks") else { return (fatal, skipped) };
    if hooks.items().iter().any(|group| matches!(group.value, Value::Object(_))) {
        fatal.push(Problem { line: Some(hooks.line), message: "`hooks` must be an object of events".into() });
    }
    for (event, groups) in hooks.entries().iter().filter(|(_, groups)| groups.value != Value::Null) {
        let problems = if GUARD_EVENTS.contains(&event.as_str()) { &mut fatal } else { &mut skipped };
        let key = format!("hooks.{event}");
        check(groups, &Kind::List(&Kind::Object(GROUP)), &key, problems);
        for handler in groups.items().iter().filter_map(|group| group.get("hooks")).flat_map(Node::items) {
            check_fields(handler, fields_of(handler), &format!("{key}[].hooks[]"), problems);
        }
    }
    for problem in &mut skipped {
        problem.message.push_str(", so that hook is skipped");
    }
    (fatal, skipped)
}
