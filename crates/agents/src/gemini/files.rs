//! One of Gemini CLI's files: its faults and its rules.

use leastwise_model::{Decision, Layer, Rule, path};
use leastwise_policy::gemini::grammar::{self, EXTENSION_EXCLUSIONS, HEADLESS_SERVERS, SETTINGS, SHELL};
use leastwise_policy::gemini::modes;

use super::values::{expand_defaults, is_truthy};
use crate::{Extension, FileState, Machine, Node, Problem, SettingsFile, Value};

/// A key of a rule, whether it is required, and what its value must be.
type Key = (&'static str, bool, fn(&Node) -> bool);

/// In the order that a rule's text has them.
pub(super) const KEYS: [Key; 17] = [
    ("mcpName", false, is_text),
    ("toolName", true, is_texts),
    ("commandPrefix", false, is_texts),
    ("commandRegex", false, is_text),
    ("argsPattern", false, is_text),
    ("subagent", false, is_text),
    ("toolAnnotations", false, |it| matches!(it.value, Value::Object(_))),
    (
        "modes",
        false,
        |it| matches!(&it.value, Value::Array(all) if all.iter().all(|it| modes::ALL[..4].iter().any(|mode| it.as_str() == Some(mode.0)))),
    ),
    ("interactive", false, is_flag),
    ("allowRedirection", false, is_flag),
    ("allow_redirection", false, is_flag),
    ("allowCommandSubstitution", false, is_flag),
    ("allow_command_substitution", false, is_flag),
    ("priority", true, |it| it.as_number().is_some_and(|it| it.fract() == 0.0 && (0.0..1000.0).contains(&it))),
    ("decision", true, |it| decision(it).is_some()),
    ("denyMessage", false, is_text),
    ("deny_message", false, is_text),
];
/// How many of those say which calls a rule decides.
const MATCHING_KEYS: usize = 14;

fn is_text(node: &Node) -> bool {
    node.as_str().is_some()
}

fn is_texts(node: &Node) -> bool {
    is_text(node) || matches!(&node.value, Value::Array(items) if items.iter().all(is_text))
}

fn is_flag(node: &Node) -> bool {
    node.as_bool().is_some()
}

fn decision(node: &Node) -> Option<Decision> {
    Decision::ALL.into_iter().find(|it| node.as_str() == Some(decision_name(*it)))
}

pub(super) fn decision_name(decision: Decision) -> &'static str {
    if decision == Decision::Ask { "ask_user" } else { decision.name() }
}

pub(super) fn is_policy(file: &str) -> bool {
    file.ends_with(".toml")
}

pub(super) fn parse(file: &str, layer: Layer, bytes: &[u8]) -> SettingsFile {
    let parsed = SettingsFile::parsed(file, layer, bytes, |text| match is_policy(file) {
        true if bytes.starts_with(b"\xef\xbb\xbf") => {
            Err(Problem { line: Some(1), message: "it starts with a byte order mark".into() })
        }
        true => Node::from_toml(text),
        false => Node::from_commented_json(text, false),
    });
    let Some(list) = parsed.document.as_ref().and_then(|it| it.get("rule")).filter(|_| is_policy(file)) else {
        return parsed;
    };
    let problem = |rule: &Node, (key, is_required, is_valid): Key| match rule.get(key) {
        Some(node) => {
            (!is_valid(node)).then(|| Problem::at(node, format!("`{key}` has a value that Gemini CLI does not take")))
        }
        None => is_required.then(|| Problem::at(rule, format!("a rule lacks `{key}`"))),
    };
    let problems = match &list.value {
        Value::Array(rules) => {
            rules.iter().flat_map(|rule| KEYS.into_iter().filter_map(move |key| problem(rule, key))).collect()
        }
        _ => vec![Problem::at(list, "`rule` is not a list: write `[[rule]]`")],
    };
    parsed.discarded_for(problems)
}

/// The project's list of paths that the file tools refuse.
pub(super) fn ignored(machine: &Machine, directory: &str) -> Option<Extension> {
    let parse = |file: &str, layer, bytes: &[u8]| SettingsFile::parsed(file, layer, bytes, |_| Ok(None));
    let file = SettingsFile::load(machine, &path::resolve(directory, ".geminiignore"), Layer::Project, parse);
    (file.state != FileState::Absent).then(|| Extension::of(file, None))
}

/// A rule, the `[[rule]]` table or the list that holds it, and the string that is its alone.
pub(super) type Written<'a> = (Rule, &'a Node, &'a Node);

/// A table with a list of prefixes, or else of tools, is one rule for each.
pub(super) fn rules(file: &SettingsFile) -> Vec<Written<'_>> {
    let Some(document) = &file.document else { return Vec::new() };
    if !is_policy(&file.path) {
        return settings_rules(file, document);
    }
    let mut rules = Vec::new();
    for table in document.items_at("rule") {
        let split = if table.get("commandPrefix").is_some() { "commandPrefix" } else { "toolName" };
        let Some(action) = table.get("decision").and_then(decision) else { continue };
        let has_command = table.get("commandPrefix").or(table.get("commandRegex")).is_some();
        let is_implied = |key| key == "toolName" && has_command && table.text_at(key) == Some(SHELL);
        for (_, own) in table.get(split).into_iter().flat_map(Node::strings) {
            let keys = KEYS[..MATCHING_KEYS].iter().map(|key| key.0).filter(|key| !is_implied(*key));
            let fields: Vec<_> =
                keys.filter_map(|key| Some((key, json(if key == split { own } else { table.get(key)? })))).collect();
            rules.push((
                file.rule(grammar::write(fields.iter().map(|(key, value)| (*key, value))), action, own),
                table,
                own,
            ));
        }
    }
    rules
}

fn settings_rules<'a>(file: &SettingsFile, document: &'a Node) -> Vec<Written<'a>> {
    let mut rules = Vec::new();
    let is_manifest = path::name(&file.path) == super::installed::MANIFEST;
    let is_read = |key: &str| key == "mcpServers.trust" || is_manifest == (key == EXTENSION_EXCLUSIONS);
    for (key, action, _) in SETTINGS.into_iter().filter(|(key, ..)| is_read(key)) {
        let mut add = |name: &str, holder, node| {
            rules.push((file.rule(grammar::write([(key, &name.into())]), action, node), holder, node))
        };
        if key == "mcpServers.trust" {
            for (name, server) in document.entries_at("mcpServers") {
                server.get("trust").filter(|it| is_truthy(it)).into_iter().for_each(|node| add(name, server, node));
            }
        } else if key == HEADLESS_SERVERS {
            document.at(key).filter(|it| is_truthy(it)).into_iter().for_each(|node| add("*", node, node));
        } else if let Some(list) = document.at(key).filter(|it| it.as_str().is_none()) {
            list.strings().for_each(|(name, node)| add(&expand_defaults(name), list, node));
        }
    }
    rules
}

fn json(node: &Node) -> serde_json::Value {
    match &node.value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(it) => (*it).into(),
        Value::Number(it) => (*it as i64).into(),
        Value::String(it) => it.as_str().into(),
        Value::Array(items) => items.iter().map(json).collect(),
        Value::Object(entries) => {
            let sorted: std::collections::BTreeMap<_, _> = entries.iter().map(|(key, it)| (key, json(it))).collect();
            sorted.into_iter().collect()
        }
    }
}
