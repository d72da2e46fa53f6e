//! Classifies the files in the directories that an agent loads.

use std::collections::BTreeMap;

use leastwise_model::path;
use leastwise_policy::FileSystem;

use super::table::{Class, Entry, Table};
use super::{Lean, Unmodelled, formats, keys};
use crate::{Agent, Machine};

const PLUGIN_MANIFEST: &str = ".claude-plugin/plugin.json";

/// What a file does, and the reason to give when it changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileClass {
    /// What it does.
    pub class: Class,
    /// Why a change to it may loosen.
    pub reason: &'static str,
}

impl FileClass {
    const UNLISTED: Self = Self {
        class: Class::Unverified,
        reason: "leastwise does not know this file, so it cannot rule out that the agent loads it",
    };

    fn from_entry(entry: Option<&Entry>) -> Self {
        entry.map_or(Self::UNLISTED, |entry| Self { class: entry.class, reason: entry.reason })
    }
}

/// Every file of `agent` in the project `directory`, with its class. Links that leave `root` are not followed.
pub fn list_files(agent: &dyn Agent, machine: &Machine, directory: &str, root: &str) -> BTreeMap<String, FileClass> {
    let table = Table::get(agent.name());
    let classify = |file: &str| {
        let relative = path::below(directory, file).unwrap_or(file);
        // A plugin loads without installation from `.claude/skills/NAME`.
        let in_plugin = relative.strip_prefix(".claude/skills/").and_then(|rest| rest.split_once('/'));
        let has_manifest = |name| machine.exists(&format!("{directory}/.claude/skills/{name}/{PLUGIN_MANIFEST}"));
        FileClass::from_entry(match in_plugin {
            Some((name, rest)) if has_manifest(name) => table.find_path("plugin-files", rest),
            _ => table.find_path("files", relative),
        })
    };
    let is_outside = |file: &str| machine.follow_links(file).is_some_and(|real| path::below(root, &real).is_none());
    let is_leaf =
        |file: &str| !machine.is_directory(file) || is_outside(file) || classify(file).class == Class::Excluded;
    let mut files = Vec::new();
    for top in agent.project_names().iter().map(|name| path::resolve(directory, name)) {
        for found in machine.directories_in(&top, is_leaf).into_iter().filter(|found| machine.may_exist(found)) {
            match (!is_leaf(&found)).then(|| machine.list(&found)) {
                Some(Ok(children)) => files.extend(children.into_iter().filter(|child| !machine.is_directory(child))),
                _ => files.push(found),
            }
        }
    }
    files.into_iter().map(|file| (file.clone(), classify(&file))).collect()
}

/// The class of a `file` that the agent loads because a manifest or a setting names it.
pub fn classify_named_file(agent: &dyn Agent, file: &str) -> FileClass {
    FileClass::from_entry(Table::get(agent.name()).find_path("named-files", file))
}

/// The values of `file` that are neither modelled nor inert. `None` if `text` cannot be parsed.
///
/// `session_agent` is the subagent that sessions run as. The file that defines it yields its `name` too.
pub fn classify_document(
    agent: &dyn Agent,
    file: &str,
    format: &str,
    text: &str,
    session_agent: Option<&str>,
) -> Option<Vec<Unmodelled>> {
    let (document, file) = (formats::parse_document(file, format, text)?, file.into());
    let mut values = keys::classify_keys(Table::get(agent.name()).list_entries(format), &file, &document);
    if let Some(name) = document
        .get("name")
        .filter(|it| format == "subagent" && it.as_str().is_some_and(|it| Some(it) == session_agent))
    {
        let (key, value, reason) = ("name".into(), name.to_canonical(), "sessions run as this subagent");
        values.push(Unmodelled {
            key,
            value,
            lean: Lean::Unverified,
            reason,
            exception_to: None,
            file,
            line: name.line,
        });
    }
    Some(values)
}
