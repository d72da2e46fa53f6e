//! Changing a settings file, and no byte of it that need not change.

use std::ops::Range;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstNode, CstRootNode};
use leastwise_model::Rule;

use crate::{Node, Problem, SettingsFile, Value};

pub(crate) fn refusal(message: &str) -> Problem {
    Problem { line: None, message: message.to_owned() }
}

pub(crate) fn moved() -> Problem {
    refusal("a rule is no longer where it was")
}

/// Whether two readings of one file give the same rule, whatever they call the file.
pub(crate) fn is_same(a: &Rule, b: &Rule) -> bool {
    (a.line, &a.text, a.action) == (b.line, &b.text, b.action)
}

/// `file`, if its agent would use it.
pub(crate) fn sound(file: SettingsFile) -> Result<SettingsFile, Problem> {
    file.problems.first().cloned().map_or(Ok(file), Err)
}

/// `span` with its lines, if nothing but blanks and a comment shares them.
pub(crate) fn with_lines(text: &str, span: Range<usize>) -> Option<Range<usize>> {
    let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[span.end..].find('\n').map_or(text.len(), |at| span.end + at + 1);
    let after = text[span.end..end].trim();
    (text[start..span.start].trim().is_empty() && (after.is_empty() || after.starts_with('#'))).then_some(start..end)
}

/// `text` with each range replaced and `appended` on lines of its own. New lines end as the file's do.
pub(crate) fn splice(text: &str, mut changes: Vec<(Range<usize>, String)>, appended: &str) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    changes.sort_by_key(|(range, _)| range.start);
    let (mut result, mut kept) = (String::new(), 0);
    for (range, new) in changes {
        result.extend([&text[kept..range.start.max(kept)], &new.replace('\n', newline)]);
        kept = range.end.max(kept);
    }
    result.push_str(&text[kept..]);
    if !appended.is_empty() && !result.is_empty() && !result.ends_with('\n') {
        result.push_str(newline);
    }
    let appended = if result.is_empty() { appended.trim_start() } else { appended };
    result + &appended.replace('\n', newline)
}

/// JSON that can be edited. A blank text is an empty object.
pub(crate) fn editable(text: &str) -> Result<CstRootNode, Problem> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).map_err(|_| refusal("it is not valid JSON"))?;
    root.object_value_or_create().ok_or_else(|| refusal("it is not a JSON object"))?;
    Ok(root)
}

/// The editable twin of `wanted`, a value somewhere in `node`, given the twin of `node`. Ask before the first edit.
pub(crate) fn twin(node: &Node, editable: CstNode, wanted: &Node) -> Option<CstNode> {
    let holds = |it: &Node| it.span.start <= wanted.span.start && wanted.span.end <= it.span.end;
    match &node.value {
        _ if node.span == wanted.span => Some(editable),
        Value::Array(items) => {
            let (item, editable) = items.iter().zip(editable.as_array()?.elements()).find(|(it, _)| holds(it))?;
            twin(item, editable, wanted)
        }
        _ => {
            let ((_, value), editable) =
                node.entries().iter().zip(editable.as_object()?.properties()).find(|(it, _)| holds(&it.1))?;
            twin(value, editable.value()?, wanted)
        }
    }
}
