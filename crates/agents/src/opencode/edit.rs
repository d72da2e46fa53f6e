//! Changing the rules of a JSON file, in the syntax that it already has.

use jsonc_parser::cst::{CstInputValue, CstNode, CstObject};
use leastwise_model::{Decision, Layer};
use leastwise_policy::opencode::grammar::Form;

use super::files;
use crate::splice::{editable, is_same, moved, refusal, sound, twin};
use crate::{Problem, RuleEdit};

pub(super) fn edit(path: &str, text: &str, edit: &RuleEdit<'_>) -> Result<String, Problem> {
    if !path.ends_with(".json") && !path.ends_with(".jsonc") {
        return Err(refusal("leastwise edits only OpenCode's JSON files"));
    }
    let file = sound(files::parse(path, Layer::User, text.as_bytes()))?;
    let root = editable(if text.trim().is_empty() { "{}\n" } else { text })?;
    let written = [false, true].map(|is_second_version| files::read(&file, is_second_version).rules).concat();
    let twins = edit.replaced.iter().map(|(rule, _)| {
        let (_, node) = written.iter().find(|(it, _)| is_same(it, rule))?;
        twin(file.document.as_ref()?, root.value()?, node)
    });
    for ((rule, texts), value) in edit.replaced.iter().zip(twins.collect::<Option<Vec<_>>>().ok_or_else(moved)?) {
        let forms: Vec<_> = texts.iter().map(|text| Form::parse(text)).collect();
        replace(value, Form::parse(&rule.text), &forms, rule.action)
            .ok_or_else(|| refusal("a rule cannot be replaced where it stands"))?;
    }
    for rule in &edit.added {
        add(&root.object_value_or_set(), Form::parse(&rule.text), rule.action)
            .ok_or_else(|| refusal("its permissions have no place for a rule"))?;
    }
    Ok(root.to_string())
}

fn listed(form: Form<'_>, action: Decision) -> CstInputValue {
    let fields = [("action", form.name), ("resource", form.pattern.unwrap_or("*")), ("effect", action.name())];
    CstInputValue::Object(fields.map(|(key, value)| (key.to_owned(), value.into())).into())
}

fn replace(value: CstNode, old: Form<'_>, new: &[Form<'_>], action: Decision) -> Option<()> {
    let parent = value.parent()?;
    new.iter().all(|form| form.list == old.list).then_some(())?;
    if let Some(list) = parent.as_array() {
        for form in new {
            list.insert(value.element_index()?, listed(*form, action));
        }
        value.remove();
        return Some(());
    }
    new.iter().all(|form| form.name.replace("shell", "bash") == old.name).then_some(())?;
    let (property, patterns) = (parent.as_object_prop()?, new.iter().map(|form| form.pattern.unwrap_or("*")));
    let table = property.parent()?.as_object()?;
    if old.pattern.is_none() && !new.is_empty() {
        property.set_value(CstInputValue::Object(patterns.map(|it| (it.to_owned(), action.name().into())).collect()));
        return Some(());
    }
    for pattern in patterns {
        // A repeated key would keep its first place and lose its first value.
        table.get(pattern).is_none().then_some(())?;
        table.insert(property.property_index(), pattern, action.name().into());
    }
    property.remove();
    // Even an empty table replaces a bare action in an earlier file.
    if old.pattern.is_some() && table.properties().is_empty() {
        table.parent()?.as_object_prop()?.remove();
    }
    Some(())
}

fn add(top: &CstObject, form: Form<'_>, action: Decision) -> Option<()> {
    if let Some(list) = top.array_value("permissions") {
        list.append(listed(form, action));
        return Some(());
    }
    // Version 2 reads this syntax too, in the names of version 1.
    let name =
        [("shell", "bash"), ("subagent", "task")].into_iter().find(|it| it.0 == form.name).map_or(form.name, |it| it.1);
    let names = table(top, "permission")?;
    let (holder, key) = match form.pattern {
        None if names.object_value(name).is_none() => (names, name),
        pattern => (table(&names, name)?, pattern.unwrap_or("*")),
    };
    match holder.get(key) {
        Some(property) => property.set_value(action.name().into()),
        None => drop(holder.append(key, action.name().into())),
    }
    Some(())
}

/// The table at `key`. A bare action there becomes its `*`.
fn table(holder: &CstObject, key: &str) -> Option<CstObject> {
    let Some(property) = holder.get(key) else {
        return holder.append(key, CstInputValue::Object(Vec::new())).object_value();
    };
    if let Some(action) = property.value()?.as_string_lit() {
        property.set_value(CstInputValue::Object(vec![("*".to_owned(), action.decoded_value().ok()?.into())]));
    }
    property.object_value()
}
