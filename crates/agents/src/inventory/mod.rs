//! The inventory: what each key and file of an agent does, beyond what proofs follow.
//!
//! Each agent has a table beside this module. Anything that the table does not list is unverified.

pub(crate) mod claude;
mod files;
mod formats;
mod keys;
mod table;

use std::sync::Arc;

pub use files::{FileClass, classify_document, classify_named_file, list_files};
use leastwise_model::path;
pub use table::Class;
use table::Table;

use crate::{FileState, Settings};

/// A value, or an item of a list, that may affect what an agent can do and that no proof follows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unmodelled {
    /// Its dotted key.
    pub key: String,
    /// Its value as compact JSON, which formatting and the order of keys do not affect.
    pub value: String,
    /// Which changes to it may loosen.
    pub lean: Lean,
    /// What it does, as a lower-case clause.
    pub reason: &'static str,
    /// The key that it qualifies. Adding or removing both together is a change of that key alone.
    pub exception_to: Option<String>,
    /// Its file.
    pub file: Arc<str>,
    /// Its line, counted from 1.
    pub line: u32,
}

/// Which changes to an [`Unmodelled`] value may loosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lean {
    /// Adding it.
    Grants,
    /// Removing it.
    Guards,
    /// Adding it: it runs or configures code without a prompt.
    Runs,
    /// Adding or removing it: it is code that can approve or block calls.
    Decides,
    /// Adding or removing it: its effect is not known.
    Unverified,
}

/// The values in the `settings` of the agent `agent_name` that are neither modelled nor inert.
pub(crate) fn classify_settings(agent_name: &str, settings: &Settings) -> Vec<Unmodelled> {
    let (table, mut values) = (Table::get(agent_name), Vec::new());
    for file in settings.files.iter().filter(|file| file.state == FileState::Loaded) {
        // The loader keeps only the modelled keys of an agent's Markdown file.
        if let Some(name) = path::name(&file.path).strip_suffix(".md") {
            let document = formats::parse_document(&file.path, "agent", &file.text);
            let found = document.iter().flat_map(|it| keys::classify_keys(table.list_entries("agent"), &file.path, it));
            let found = found.filter(|value| value.key != "name" || value.value.trim_matches('"') != name);
            values.extend(found.map(|value| Unmodelled { key: format!("agent.{name}.{}", value.key), ..value }));
        } else if let Some(document) = &file.document {
            values.extend(keys::classify_keys(table.list_entries("settings"), &file.path, document));
        }
    }
    // A variable such as `BASH_ENV`, or one that the hook reads, can disable a hook by its presence or absence.
    if values.iter().any(|value| value.lean == Lean::Decides && value.key.starts_with("hooks.")) {
        values.iter_mut().filter(|value| value.key.starts_with("env.")).for_each(|value| value.lean = Lean::Decides);
    }
    values
}
