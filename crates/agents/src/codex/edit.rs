//! Changing a file of rules.

use leastwise_model::{Decision, Layer};

use super::files::{self, is_rules};
use crate::splice::{is_same, moved, refusal, sound, splice, with_lines};
use crate::{Problem, RuleEdit};

pub(super) fn edit(path: &str, text: &str, edit: &RuleEdit<'_>) -> Result<String, Problem> {
    if !is_rules(path) {
        return Err(refusal("leastwise edits only Codex's files of rules"));
    }
    let file = sound(files::parse(path, Layer::User, text.as_bytes()))?;
    let calls = file.document.as_ref().map_or(&[][..], |it| it.items_at("prefix_rule"));
    let (written, mut changes) = (files::list_rules(&file, None), Vec::new());
    for (rule, texts) in &edit.replaced {
        let at = written.iter().position(|it| is_same(it, rule));
        let call = at.and_then(|at| calls.get(at)).ok_or_else(moved)?;
        let lines = with_lines(text, call.span.clone()).filter(|lines| lines.start == call.span.start);
        let lines =
            lines.ok_or_else(|| Problem::at(call, "this rule is made by a loop, so it must be changed by hand"))?;
        changes.push((lines, texts.iter().map(|text| line(text, rule.action)).collect()));
    }
    Ok(splice(text, changes, &edit.added.iter().map(|rule| line(&rule.text, rule.action)).collect::<String>()))
}

fn line(text: &str, action: Decision) -> String {
    let decision = match action {
        Decision::Allow => "allow",
        Decision::Ask => "prompt",
        Decision::Deny => "forbidden",
    };
    format!("{}, decision=\"{decision}\")\n", text.strip_suffix(')').unwrap_or(text))
}
