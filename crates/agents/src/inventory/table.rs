//! The tables that classify each key and file of an agent.
//!
//! A section starts with `[FORMAT CLASS] reason` and lists patterns, separated by whitespace. A format is a kind of
//! document, or one of `files`, `plugin-files` and `named-files`, whose patterns are paths. The classes are those of
//! [`Class`], and two that copy other formats below each listed key (`.` is the top level): `includes FORMAT...`, and
//! `overlays FORMAT`, for settings that proofs follow only at the top level.
//!
//! A key pattern has segments separated by `.`, where `*` matches any characters and `[]` is a list item. It may end in
//! `=VALUE`, which an object matches by its JSON. The most specific pattern applies. In a path pattern `**` matches any number of segments, and the first
//! matching pattern applies.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use leastwise_policy::matches_wildcard;

use crate::{Node, Value};

pub(super) const LIST_ITEM: &str = "[]";

/// What a key or a file does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Proofs follow it.
    Modelled,
    /// It has no effect on what the agent may do.
    Inert,
    /// Each item only restricts.
    Restricts,
    /// A feature that is on by default, so that `false` restricts.
    DefaultOn,
    /// With this value, the server or program that contains it does not run.
    Disables,
    /// Each item grants something.
    Grants,
    /// The list restricts, and each item is an exception to it.
    Allowlist,
    /// It runs or configures code that cannot block a call.
    Runs,
    /// It runs code that can approve or block calls.
    Intercepts,
    /// The handlers of a hook event that cannot block.
    Hook,
    /// The handlers of a hook event that can block.
    BlockingHook,
    /// A prompt whose shell blocks run.
    Template,
    /// Source code of a plugin, which can block calls if it uses the interface for that.
    Plugin,
    /// Any change may loosen.
    Unverified,
    /// A directory that is not searched.
    Excluded,
    /// A file whose keys this format classifies.
    Document(&'static str),
}

/// One pattern of a table.
#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub segments: Vec<&'static str>,
    pub value: Option<&'static str>,
    pub class: Class,
    pub reason: &'static str,
}

impl Entry {
    /// Whether the segment at `depth` matches `name`.
    pub fn matches_segment(&self, depth: usize, name: Option<&str>) -> bool {
        self.segments.get(depth).is_some_and(|&segment| match name {
            Some(name) => segment != LIST_ITEM && matches_wildcard(segment, name),
            None => segment == LIST_ITEM,
        })
    }

    pub fn matches_value(&self, node: &Node) -> bool {
        self.value.is_none_or(|pattern| match &node.value {
            Value::String(text) => matches_wildcard(pattern, text),
            Value::Bool(flag) => pattern == flag.to_string(),
            Value::Object(_) => pattern != "*" && matches_wildcard(pattern, &node.to_canonical()),
            _ => false,
        })
    }

    /// Orders the patterns that match one key: fewer wildcards first, then a value.
    pub fn get_specificity(&self) -> impl Ord + use<> {
        let literal_lengths: Vec<_> = self.segments.iter().map(|it| it.len() - it.matches('*').count()).collect();
        (literal_lengths, self.value.is_some())
    }
}

/// The patterns of one agent, by format.
pub(super) struct Table(BTreeMap<&'static str, Vec<Entry>>);

macro_rules! load_table {
    ($file:literal) => {
        LazyLock::new(|| Table::parse(concat!(include_str!($file), include_str!("common.txt"))))
    };
}

static TABLES: [(&str, LazyLock<Table>); 4] = [
    ("claude", load_table!("claude.txt")),
    ("codex", load_table!("codex.txt")),
    ("gemini", load_table!("gemini.txt")),
    ("opencode", load_table!("opencode.txt")),
];

impl Table {
    /// The table of the agent `name`. Without one, every key and file is unverified.
    pub fn get(name: &str) -> &'static Self {
        static EMPTY: Table = Table(BTreeMap::new());
        TABLES.iter().find(|(agent, _)| *agent == name).map_or(&EMPTY, |(_, table)| table)
    }

    pub fn list_entries(&self, format: &str) -> &[Entry] {
        self.0.get(format).map_or(&[], Vec::as_slice)
    }

    /// The first pattern of `format` that matches the relative `path`.
    pub fn find_path(&self, format: &str, path: &str) -> Option<&Entry> {
        let names: Vec<_> = path.split('/').collect();
        // A case-insensitive file system also loads `skill.md` as `SKILL.md`.
        let ignores_case = |entry: &Entry| matches!(entry.class, Class::Document(_));
        self.list_entries(format).iter().find(|entry| matches_path(&entry.segments, &names, ignores_case(entry)))
    }

    fn parse(text: &'static str) -> Self {
        let sections = parse_sections(text);
        Self(sections.iter().map(|section| (section.format, collect_entries(&sections, section.format))).collect())
    }
}

struct Section {
    format: &'static str,
    class: &'static str,
    arguments: Vec<&'static str>,
    reason: &'static str,
    patterns: Vec<&'static str>,
}

fn parse_sections(text: &'static str) -> Vec<Section> {
    let mut sections = Vec::<Section>::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        if let Some((header, reason)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let mut words = header.split(' ');
            let [format, class] = [(); 2].map(|()| words.next().unwrap_or_default());
            let (arguments, reason) = (words.collect(), reason.trim());
            sections.push(Section { format, class, arguments, reason, patterns: Vec::new() });
        } else if let Some(section) = sections.last_mut() {
            section.patterns.extend(line.split_whitespace());
        }
    }
    sections
}

fn collect_entries(sections: &[Section], format: &str) -> Vec<Entry> {
    let separator = if format.ends_with("files") { '/' } else { '.' };
    let mut entries = Vec::new();
    for section in sections.iter().filter(|section| section.format == format) {
        for pattern in &section.patterns {
            let (key, value) = pattern.split_once('=').map_or((*pattern, None), |(key, value)| (key, Some(value)));
            let segments: Vec<_> = key.split(separator).filter(|segment| !segment.is_empty()).collect();
            if let Some(class) = parse_class(section) {
                entries.push(Entry { segments, value, class, reason: section.reason });
                continue;
            }
            for mut entry in section.arguments.iter().flat_map(|included| collect_entries(sections, included)) {
                if section.class == "overlays" && entry.class == Class::Modelled {
                    entry.class = Class::Unverified;
                    entry.reason = "it sets permissions for a subagent or profile, which proofs do not cover";
                }
                entries.push(Entry { segments: [&segments[..], &entry.segments].concat(), ..entry });
            }
        }
    }
    entries
}

fn parse_class(section: &Section) -> Option<Class> {
    Some(match section.class {
        "modelled" => Class::Modelled,
        "inert" => Class::Inert,
        "restricts" => Class::Restricts,
        "default-on" => Class::DefaultOn,
        "disables" => Class::Disables,
        "grants" => Class::Grants,
        "allowlist" => Class::Allowlist,
        "runs" => Class::Runs,
        "intercepts" => Class::Intercepts,
        "hook" => Class::Hook,
        "blocking-hook" => Class::BlockingHook,
        "template" => Class::Template,
        "plugin" => Class::Plugin,
        "unverified" => Class::Unverified,
        "excluded" => Class::Excluded,
        "as" => Class::Document(section.arguments.first()?),
        _ => return None,
    })
}

fn matches_path(pattern: &[&str], names: &[&str], ignores_case: bool) -> bool {
    match (pattern, names) {
        (["**", rest @ ..], _) => (0..=names.len()).any(|skipped| matches_path(rest, &names[skipped..], ignores_case)),
        ([segment, rest @ ..], [name, remaining @ ..]) => {
            (matches_wildcard(segment, name) || ignores_case && segment.eq_ignore_ascii_case(name))
                && matches_path(rest, remaining, ignores_case)
        }
        _ => pattern.is_empty() && names.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_agent_has_a_table_whose_classes_and_formats_exist() {
        let texts = [
            include_str!("claude.txt"),
            include_str!("codex.txt"),
            include_str!("gemini.txt"),
            include_str!("opencode.txt"),
        ];
        for ((name, table), text) in TABLES.iter().zip(texts) {
            for section in parse_sections(text) {
                let class = parse_class(&section);
                assert!(class.is_some() || ["includes", "overlays"].contains(&section.class), "{}", section.class);
                assert!(section.arguments.iter().all(|format| table.0.contains_key(format)), "{name}");
                let needs_no_reason = ["modelled", "inert", "restricts", "default-on", "disables", "excluded", "as"];
                let has_reason = !section.reason.is_empty() || needs_no_reason.contains(&section.class);
                assert!(has_reason || class.is_none(), "{name}: {:?}", section.patterns);
            }
        }
        assert!(crate::AGENTS.iter().all(|agent| !Table::get(agent.name()).0.is_empty()));
    }
}
