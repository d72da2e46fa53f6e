//! Changing a policy file, or the lists in the settings.

use std::ops::Range;

use leastwise_model::{Decision, Layer};
use leastwise_policy::gemini::grammar::{self, SHELL};

use super::files::{self, decision_name, is_policy};
use crate::splice::{editable, is_same, moved, refusal, sound, splice, twin, with_lines};
use crate::{Node, Problem, RuleEdit};

pub(super) fn edit(path: &str, text: &str, edit: &RuleEdit<'_>) -> Result<String, Problem> {
    let file = sound(files::parse(path, Layer::User, text.as_bytes()))?;
    let mut written = files::rules(&file);
    let mut gone = Vec::new();
    for (rule, _) in &edit.replaced {
        let at = written.iter().position(|(it, ..)| is_same(it, rule));
        gone.push(written.remove(at.ok_or_else(moved)?));
    }
    let in_place = edit.replaced.iter().flat_map(|(rule, texts)| texts.iter().map(|text| table(text, rule.action)));
    let new: String = in_place.chain(edit.added.iter().map(|rule| table(&rule.text, rule.action))).collect();
    if !is_policy(path) {
        if !new.is_empty() {
            return Err(refusal("such a rule can stand only in a policy file"));
        }
        let root = editable(text)?;
        let twins = gone.iter().map(|(.., own)| twin(file.document.as_ref()?, root.value()?, own));
        for value in twins.collect::<Option<Vec<_>>>().ok_or_else(moved)? {
            value
                .parent()
                .and_then(|it| it.as_object_prop())
                .map_or_else(|| value.remove(), |property| property.remove());
        }
        return Ok(root.to_string());
    }
    let change = |(_, holder, own): &files::Written<'_>| {
        let has_others = written.iter().any(|(_, it, _)| it.span == holder.span);
        let range = if has_others { Some(item_range(text, own)) } else { table_range(text, holder) };
        range
            .map(|range| (range, String::new()))
            .ok_or_else(|| Problem::at(holder, "only a `[[rule]]` table can be removed"))
    };
    Ok(splice(text, gone.iter().map(change).collect::<Result<_, _>>()?, &new))
}

/// An item of a list and the comma after it. TOML lets the item before keep its own.
fn item_range(text: &str, item: &Node) -> Range<usize> {
    let rest = &text[item.span.end..];
    let end = text.len() - rest.trim_start().strip_prefix(',').map_or(rest, |it| it.trim_start_matches(' ')).len();
    with_lines(text, item.span.start..end).unwrap_or(item.span.start..end)
}

fn table_range(text: &str, table: &Node) -> Option<Range<usize>> {
    fn end(node: &Node) -> usize {
        node.entries().iter().map(|(_, it)| end(it)).fold(node.span.end, usize::max)
    }
    let lines =
        with_lines(text, table.span.start..end(table)).filter(|_| text[table.span.start..].starts_with("[["))?;
    let blank = ["\n", "\r\n"].into_iter().find(|it| text[lines.end..].starts_with(it)).map_or(0, str::len);
    Some(lines.start..lines.end + blank)
}

fn table(text: &str, action: Decision) -> String {
    let fields = grammar::fields(text);
    let tool = if fields.iter().any(|(key, _)| *key == "toolName") {
        String::new()
    } else {
        format!("toolName = \"{SHELL}\"\n")
    };
    let lines: String = fields.iter().map(|(key, value)| grammar::write([(*key, value)]) + "\n").collect();
    format!("\n[[rule]]\n{tool}{lines}decision = \"{}\"\n", decision_name(action))
}
