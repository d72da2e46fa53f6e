//! Whether Claude Code accepts a settings file.

use leastwise_model::{Decision, Layer};
use serde::de::IgnoredAny;

use super::{hooks, schema};
use crate::{FileState, Node, Problem, SettingsFile, Value};

/// Claude Code reads no larger file.
const LARGEST: usize = 2 << 20;

pub(super) fn parse(path: &str, layer: Layer, bytes: &[u8]) -> SettingsFile {
    let text = decode(bytes);
    let tree = Node::from_json(&without_half_pairs(&text), true);
    let document = tree.clone().ok().flatten();
    let (state, problems) = match (unusable(bytes.len(), &text, document.as_ref()), tree) {
        (Some(problem), _) if layer == Layer::Managed => {
            let message = format!("{problem}, so Claude Code refuses to start");
            (FileState::Discarded, vec![Problem { message, ..problem }])
        }
        (Some(problem), _) => (FileState::Discarded, vec![problem]),
        (None, Err(problem)) => {
            (FileState::Unreadable, vec![Problem { message: "it nests too deeply".into(), ..problem }])
        }
        (None, Ok(None)) => (FileState::Loaded, Vec::new()),
        (None, Ok(Some(document))) => judge(&document, layer),
    };
    SettingsFile { path: path.into(), layer, state, problems, text, document }
}

/// Whether Claude Code can still read the deny and ask rules of a discarded `file`.
pub(super) fn has_recoverable_gates(file: &SettingsFile) -> bool {
    let has_gate_lists = |document: Node| {
        let mut lists = ["permissions.deny", "permissions.ask"].into_iter().filter_map(|key| document.at(key));
        lists.all(|list| matches!(list.value, Value::Array(_))) && !schema::has_invalid_sandbox_restriction(&document)
    };
    file.text.len() <= LARGEST && Node::from_commented_json(&file.text, true).ok().flatten().is_some_and(has_gate_lists)
}

/// Claude Code reads UTF-8 and, after its byte order mark, the UTF-16 that Windows writes.
fn decode(bytes: &[u8]) -> String {
    match bytes.strip_prefix(b"\xff\xfe") {
        Some(wide) => String::from_utf16_lossy(
            &wide.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect::<Vec<_>>(),
        ),
        None => String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).into_owned(),
    }
}

/// JavaScript accepts half a surrogate pair, and our parser does not. The replacement is as long, so spans hold.
fn without_half_pairs(text: &str) -> String {
    let is_half = |at: usize, thirds: &[u8]| match text.as_bytes().get(at..at + 6) {
        Some([b'\\', b'u', b'd' | b'D', third, a, b]) => thirds.contains(third) && (a | b).is_ascii(),
        _ => false,
    };
    let (high, low) = (b"89abAB", b"cdefCDEF");
    let (mut repaired, mut from) = (text.to_owned(), 0);
    while let Some(at) = text.as_bytes().get(from..).and_then(|rest| memchr::memchr(b'\\', rest)).map(|at| from + at) {
        from = at + 2;
        if is_half(at, high) && is_half(at + 6, low) {
            from = at + 12;
        } else if is_half(at, high) || is_half(at, low) {
            repaired.replace_range(at..at + 6, r"\ufffd");
        }
    }
    repaired
}

/// Why the file is no JSON object to Claude Code, if it is not.
fn unusable(size: usize, text: &str, document: Option<&Node>) -> Option<Problem> {
    let problem = |line, message: &str| Some(Problem { line, message: message.to_owned() });
    if size > LARGEST {
        return problem(None, "it is larger than 2 MB");
    }
    if text.trim().is_empty() {
        return None;
    }
    if text.contains('\0') {
        return problem(None, "it is not UTF-8 text");
    }
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
        // The other parser has the better words for comments and trailing commas.
        return Node::from_json(text, false).err().or_else(|| {
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            problem(u32::try_from(error.line()).ok(), &format!("it is not valid JSON: {cause}"))
        });
    }
    let other = document.filter(|document| !matches!(document.value, Value::Object(_)))?;
    problem(Some(other.line), "it is not a JSON object")
}

/// Keys that look as if they held rules, and that Claude Code passes over in silence.
fn lost_rules(document: &Node) -> Vec<Problem> {
    let lists = Decision::ALL.map(Decision::name);
    let mut problems = Vec::new();
    for (object, meant) in [(Some(document), &["permissions"][..]), (document.get("permissions"), &lists[..])] {
        let entries = object.map_or(&[][..], Node::entries);
        for (key, node) in entries.iter().filter(|(_, node)| !node.items().is_empty() || !node.entries().is_empty()) {
            let Some(name) = meant.iter().find(|name| is_misspelling(key, name) || key == *name) else { continue };
            let message = if key != name {
                format!("`{key}` has no effect; write `{name}`")
            } else if object.and_then(|object| object.get(key)).is_some_and(|last| last.span != node.span) {
                format!("`{name}` is repeated further down, and only the last one counts")
            } else {
                continue;
            };
            problems.push(Problem { line: Some(node.line), message });
        }
    }
    problems
}

/// Whether `key` is `name` in another case or with another ending, as `Deny`, `denied` and `permission` are.
fn is_misspelling(key: &str, name: &str) -> bool {
    let key = key.trim().to_ascii_lowercase();
    let ending = key.strip_prefix(&name[..name.len() - 1]);
    let endings = ["", "s", "ed", "ied", "list", "_list"];
    ending.is_some_and(|ending| endings.contains(&ending.strip_prefix(&name[name.len() - 1..]).unwrap_or(ending)))
}

fn judge(document: &Node, layer: Layer) -> (FileState, Vec<Problem>) {
    let (broken_guards, broken_hooks) = hooks::violations(document);
    let mut problems = [schema::violations(document), broken_guards].concat();
    // In managed settings a bad value costs only its own key.
    if !problems.is_empty() && layer != Layer::Managed {
        return (FileState::Discarded, problems);
    }
    problems.extend(broken_hooks);
    problems.extend(lost_rules(document));
    for list in Decision::ALL.map(Decision::name) {
        let mut note = |node: &Node, message| problems.push(Problem { line: Some(node.line), message });
        if let Some(misplaced) = document.get(list) {
            note(misplaced, format!("`{list}` has no effect outside `permissions`"));
        }
        let rules = document.get("permissions").and_then(|permissions| permissions.get(list));
        for rule in rules.map_or(&[][..], Node::items).iter().filter(|rule| rule.as_str().is_none()) {
            note(rule, format!("an entry of `permissions.{list}` is not a string, and is skipped"));
        }
    }
    (FileState::Loaded, problems)
}
