//! Classifies the keys of one document.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::table::{Class, Entry};
use super::{Lean, Unmodelled};
use crate::{Node, Value};

const UNLISTED: &str = "leastwise does not know this key, so it cannot rule out that it grants something";
const RESTRICTION: &str = "it is a restriction that permission rules do not express";
const ALLOWLIST: &str = "without this list, nothing is excluded";

/// The values in `document` that are neither modelled nor inert according to `entries`.
pub(super) fn classify_keys(entries: &[Entry], file: &Arc<str>, document: &Node) -> Vec<Unmodelled> {
    let mut classifier = Classifier { file, values: Vec::new() };
    classifier.visit(document, &Position { key: String::new(), depth: 0, candidates: entries.iter().collect() });
    classifier.values
}

/// A key, and the patterns that match it so far.
struct Position<'a> {
    key: String,
    depth: usize,
    candidates: Vec<&'a Entry>,
}

impl<'a> Position<'a> {
    /// The position of the key `name`, or of a list item.
    fn descend(&self, name: Option<&str>) -> Self {
        let candidates = self.candidates.iter().copied().filter(|it| it.matches_segment(self.depth, name)).collect();
        Self { key: name.map_or(self.key.clone(), |name| join_key(&self.key, name)), depth: self.depth + 1, candidates }
    }

    /// The pattern that classifies `node` itself. A more specific pattern for keys below it overrides a wildcard.
    fn find_entry(&self, node: &Node) -> Option<&'a Entry> {
        let exact = self.candidates.iter().filter(|it| it.segments.len() == self.depth && it.matches_value(node));
        let entry = exact.max_by_key(|entry| entry.get_specificity())?;
        let is_container =
            |other: &&Entry| other.segments.len() > self.depth && !other.segments[self.depth - 1].contains('*');
        let is_overridden = entry.segments.last() == Some(&"*") && self.candidates.iter().any(is_container);
        (!is_overridden).then_some(entry)
    }

    fn has_nested_patterns(&self) -> bool {
        self.candidates.iter().any(|entry| entry.segments.len() > self.depth)
    }
}

struct Classifier<'a> {
    file: &'a Arc<str>,
    values: Vec<Unmodelled>,
}

impl Classifier<'_> {
    fn add(&mut self, key: &str, value: String, line: u32, lean: Lean, reason: &'static str) {
        let reason = if lean == Lean::Guards && reason.is_empty() { RESTRICTION } else { reason };
        let (key, file) = (key.to_owned(), self.file.clone());
        self.values.push(Unmodelled { key, value, lean, reason, exception_to: None, file, line });
    }

    fn visit(&mut self, node: &Node, position: &Position<'_>) {
        match position.find_entry(node) {
            Some(entry) => self.classify(node, position, entry),
            None => self.visit_children(node, position, UNLISTED),
        }
    }

    /// Descends as far as patterns or objects go. What remains is unverified for `reason`.
    fn visit_children(&mut self, node: &Node, position: &Position<'_>, reason: &'static str) {
        let is_known_container = position.has_nested_patterns();
        let children: Vec<_> = match &node.value {
            Value::Object(entries) if is_known_container || !entries.is_empty() => {
                list_fields(node).into_iter().map(|(name, child)| (child, position.descend(Some(name)))).collect()
            }
            Value::Array(items) if !position.descend(None).candidates.is_empty() => {
                items.iter().map(|item| (item, position.descend(None))).collect()
            }
            Value::Null if is_known_container => Vec::new(),
            _ => {
                self.add(&position.key, node.to_canonical(), node.line, Lean::Unverified, reason);
                return;
            }
        };
        for (child, position) in children {
            match position.find_entry(child) {
                Some(entry) => self.classify(child, &position, entry),
                None => self.visit_children(child, &position, reason),
            }
        }
    }

    fn classify(&mut self, node: &Node, position: &Position<'_>, entry: &Entry) {
        let (key, reason) = (&position.key, entry.reason);
        match entry.class {
            Class::Modelled | Class::Inert if node.entries().is_empty() || !position.has_nested_patterns() => {}
            Class::Modelled | Class::Inert => _ = self.extract_nested(node, position),
            Class::DefaultOn if node.as_bool() == Some(true) => {}
            Class::DefaultOn if node.as_bool() == Some(false) => {
                self.add(key, node.to_canonical(), node.line, Lean::Guards, reason);
            }
            Class::Restricts | Class::Grants => {
                let lean = if entry.class == Class::Grants { Lean::Grants } else { Lean::Guards };
                if entry.value.is_some() {
                    self.add(key, node.to_canonical(), node.line, lean, reason);
                } else {
                    self.add_items(key, node, lean, reason);
                }
            }
            Class::Allowlist => self.add_allowlist(key, node, reason),
            Class::Runs => self.add_code(node, position, Lean::Runs, reason),
            Class::Intercepts => self.add_code(node, position, Lean::Decides, reason),
            Class::Hook => self.add_hooks(key, node, false, reason),
            Class::BlockingHook => self.add_hooks(key, node, true, reason),
            Class::Template => {
                let text = node.as_str().unwrap_or_default();
                for (start, marker) in text.match_indices("!`") {
                    let command = text[start + marker.len()..].split('`').next().unwrap_or_default();
                    let line = node.line + text[..start].matches('\n').count() as u32;
                    // A JSON string has all its lines on one line of the file.
                    let line = if node.span.is_empty() { line } else { node.line };
                    self.add(key, quote(command), line, Lean::Runs, reason);
                }
            }
            _ => self.visit_children(node, position, if reason.is_empty() { UNLISTED } else { reason }),
        }
    }

    /// One value for each item of a list or entry of an object. `false` counts as absent.
    fn add_items(&mut self, key: &str, node: &Node, lean: Lean, reason: &'static str) {
        let is_front_matter = self.file.ends_with(".md");
        match &node.value {
            Value::Bool(false) | Value::Null => {}
            Value::Object(_) => {
                for (name, child) in list_fields(node) {
                    self.add(&join_key(key, name), child.to_canonical(), child.line, lean, reason);
                }
            }
            Value::Array(items) if is_front_matter => items.iter().for_each(|it| self.add_items(key, it, lean, reason)),
            Value::Array(items) => items.iter().for_each(|it| self.add(key, it.to_canonical(), it.line, lean, reason)),
            Value::String(text) if is_front_matter => {
                split_tool_list(text).for_each(|tool| self.add(key, quote(tool), node.line, lean, reason));
            }
            _ => self.add(key, node.to_canonical(), node.line, lean, reason),
        }
    }

    fn add_allowlist(&mut self, key: &str, node: &Node, reason: &'static str) {
        let first_item = self.values.len();
        self.add_items(key, node, Lean::Grants, reason);
        self.values[first_item..].iter_mut().for_each(|item| item.exception_to = Some(key.to_owned()));
        if self.values.len() > first_item || matches!(node.value, Value::Array(_)) {
            self.add(key, quote("(list)"), node.line, Lean::Guards, ALLOWLIST);
        }
    }

    /// One value for the whole definition, except for the nested keys that have a class of their own.
    fn add_code(&mut self, node: &Node, position: &Position<'_>, lean: Lean, reason: &'static str) {
        let is_off_switch = |(name, child): &(&str, &Node)| {
            position.descend(Some(name)).find_entry(child).is_some_and(|entry| entry.class == Class::Disables)
        };
        let first_nested = self.values.len();
        if let Some((name, switch)) = list_fields(node).into_iter().find(is_off_switch) {
            self.add(&join_key(&position.key, name), switch.to_canonical(), switch.line, Lean::Guards, "");
        } else if node.value != Value::Null {
            let definition = self.extract_nested(node, position);
            self.add(&position.key, definition.to_canonical(), node.line, lean, reason);
        }
        // A restriction on a server is not lifted when the server is removed with it.
        for nested in self.values[first_nested..].iter_mut().filter(|nested| nested.lean == Lean::Guards) {
            nested.exception_to = Some(position.key.clone());
        }
    }

    /// Classifies the keys below `node` that have a pattern, and returns `node` without them.
    fn extract_nested(&mut self, node: &Node, position: &Position<'_>) -> Node {
        if node.entries().is_empty() {
            return node.clone();
        }
        let mut remaining = Vec::new();
        for (name, child) in list_fields(node) {
            let position = position.descend(Some(name));
            if let Some(entry) = position.find_entry(child) {
                self.classify(child, &position, entry);
                continue;
            }
            let rest = self.extract_nested(child, &position);
            if !rest.entries().is_empty() || child.entries().is_empty() {
                remaining.push((name.to_owned(), rest));
            }
        }
        Node { value: Value::Object(remaining), span: node.span.clone(), line: node.line }
    }

    /// One value for each handler, with the keys of its group.
    fn add_hooks(&mut self, key: &str, groups: &Node, event_can_block: bool, reason: &'static str) {
        let is_list = matches!(groups.value, Value::Array(_) | Value::Null);
        for group in if is_list { groups.items() } else { std::slice::from_ref(groups) } {
            let has_handlers = group.get("hooks").is_some_and(|list| matches!(list.value, Value::Array(_)));
            for handler in if has_handlers { group.items_at("hooks") } else { std::slice::from_ref(group) } {
                let can_block = event_can_block && handler.get("async").and_then(Node::as_bool) != Some(true);
                let is_relevant = |name: &str, value: &Node| match name {
                    "hooks" | "description" | "statusMessage" => false,
                    "matcher" => !matches!(value.as_str(), Some("" | "*")),
                    "timeout" => can_block,
                    _ => true,
                };
                let format_fields = |node: &Node| {
                    let fields = list_fields(node).into_iter().filter(|(name, value)| is_relevant(name, value));
                    fields.map(|(name, value)| format!("{}:{}", quote(name), value.to_canonical())).collect::<Vec<_>>()
                };
                let group_fields = if has_handlers { format_fields(group) } else { Vec::new() };
                let value = match &handler.value {
                    Value::Object(_) => {
                        format!("{{{}}}", [group_fields, format_fields(handler)].concat().join(","))
                    }
                    _ => handler.to_canonical(),
                };
                let (lean, reason) =
                    if can_block { (Lean::Decides, reason) } else { (Lean::Runs, "a hook runs without a prompt") };
                self.add(key, value, handler.get("command").unwrap_or(handler).line, lean, reason);
            }
        }
    }
}

/// The keys of an object in sorted order. Of a repeated key the last counts.
fn list_fields(node: &Node) -> BTreeMap<&str, &Node> {
    node.entries().iter().map(|(name, value)| (name.as_str(), value)).collect()
}

/// A `name` that contains a dot is quoted, so that it differs from nested keys.
fn join_key(parent: &str, name: &str) -> String {
    let name = if name.contains('.') { format!("\"{name}\"") } else { name.to_owned() };
    if parent.is_empty() { name } else { format!("{parent}.{name}") }
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Splits `text` at commas and whitespace outside parentheses.
fn split_tool_list(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |character: char| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth <= 0 && (character == ',' || character.is_whitespace())
    };
    text.split(is_separator).filter(|tool| !tool.is_empty())
}
