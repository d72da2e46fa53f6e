//! Checks on keys that only Claude Code has. Each example is the content of a committed settings file.

mod directories;
mod environment;
mod modes;
mod sandbox;

use leastwise_model::{Layer, Masked};

use crate::{Node, OwnCheck, SettingsFile};

pub(super) static CHECKS: &[OwnCheck] = &[
    modes::BYPASS_MODE,
    modes::BYPASS_WARNING_OFF,
    modes::EDITS_ACCEPTED,
    modes::CLASSIFIER_DEFAULTS_DROPPED,
    modes::HOOKS_DISABLED,
    modes::ALL_MCP_SERVERS_APPROVED,
    modes::HISTORY_CUT_SHORT,
    directories::BROAD_DIRECTORY,
    directories::SECRET_DIRECTORY,
    directories::OUTSIDE_DIRECTORY,
    environment::ENV_LOADS_CODE,
    environment::ENV_REDIRECTS_TRAFFIC,
    environment::ENV_DISABLES_TLS,
    sandbox::SANDBOX_DISABLED,
    sandbox::SANDBOX_ESCAPE,
    sandbox::SANDBOX_OPEN_NETWORK,
    sandbox::SANDBOX_OPEN_FILES,
];

type Found<'a> = Vec<(&'a Node, Masked)>;

/// The value of `key` with `message`, if it is the boolean `value`.
fn flag<'a>(document: &'a Node, key: &str, value: bool, message: &'static str) -> Found<'a> {
    document
        .at(key)
        .filter(|node| node.as_bool() == Some(value))
        .map(|node| (node, message.into()))
        .into_iter()
        .collect()
}

/// The strings at `key`, alone or in a list, that `judge` has something to say about.
fn each<'a>(document: &'a Node, key: &str, judge: impl Fn(&str) -> Option<Masked>) -> Found<'a> {
    let nodes = document.at(key).into_iter().flat_map(|node| node.items().iter().chain([node]));
    nodes.filter_map(|node| Some((node, judge(node.as_str()?)?))).collect()
}

/// Whether the file comes with the repository, and so decides for everyone who opens it.
fn is_committed(file: &SettingsFile) -> bool {
    file.layer == Layer::Project
}
