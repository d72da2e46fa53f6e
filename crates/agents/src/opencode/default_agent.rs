//! The agent that a session of OpenCode starts with.

use std::sync::Arc;

use super::{files, front_matter};
use crate::{SettingsFile, Value};

/// An agent's name, and those of its fields that are strings or booleans.
type Definition<'a> = (&'a str, Vec<(&'a str, &'a str)>);

fn list_definitions(file: &SettingsFile) -> Vec<Definition<'_>> {
    if let Some(name) = files::find_agent_name(&file.path) {
        return vec![(name, front_matter::list_fields(&file.text).collect())];
    }
    let agents =
        file.in_force().into_iter().flat_map(|it| ["agents", "mode", "agent"].map(|key| it.entries_at(key))).flatten();
    let definitions = agents.map(|(name, agent)| {
        let fields = agent.entries().iter().filter_map(|(key, node)| match &node.value {
            Value::String(text) => Some((key.as_str(), text.as_str())),
            Value::Bool(flag) => Some((key.as_str(), if *flag { "true" } else { "false" })),
            _ => None,
        });
        (name.as_str(), fields.collect())
    });
    definitions.collect()
}

/// `default_agent`, or else the first agent that is neither disabled, hidden nor a subagent. `files` rank highest first.
pub(super) fn select_default_agent(files: &[Arc<SettingsFile>], is_second_version: bool) -> String {
    let definitions: Vec<_> = files.iter().flat_map(|file| list_definitions(file)).collect();
    let get_field = |agent: &str, keys: &[&str]| {
        let mut fields = definitions.iter().filter(|(name, _)| *name == agent).flat_map(|(_, fields)| fields);
        fields.find(|(key, _)| keys.contains(key)).map(|(_, value)| *value)
    };
    let is_selectable = |agent: &&str| {
        let default_mode = if matches!(*agent, "general" | "explore") { "subagent" } else { "primary" };
        (matches!(*agent, "build" | "plan") || definitions.iter().any(|(name, _)| name == agent))
            && get_field(agent, &["mode"]).unwrap_or(default_mode) != "subagent"
            && get_field(agent, &["disable", "disabled"]) != Some("true")
            && get_field(agent, &["hidden"]) != Some("true")
    };
    // Version 1 has no fallback for a `default_agent` that it cannot select.
    let configured = files.iter().find_map(|file| file.in_force()?.text_at("default_agent"));
    let configured = configured.filter(|agent| !is_second_version || is_selectable(agent));
    let mut fallbacks = ["build", "plan"].into_iter().chain(definitions.iter().rev().map(|(name, _)| *name));
    configured.or_else(|| fallbacks.find(is_selectable)).unwrap_or("build").to_owned()
}
