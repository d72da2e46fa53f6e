//! MCP servers, in files of their own and in the state file.

use std::sync::Arc;

use leastwise_model::{Layer, path};
use rustc_hash::FxHashMap;

use super::parse_json;
use crate::claude::state_file;
use crate::handlers::{command_line, launch};
use crate::{Extension, Extensions, Launch, Machine, Node, Server, SettingsFile};

/// A server's name as it stands in the names of its tools.
fn call_name(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
}

pub(super) fn in_file(machine: &Machine, path: &str, layer: Layer) -> Arc<Extension> {
    machine.cached(&format!("servers:{path}"), || build_extension(SettingsFile::load(machine, path, layer, parse_json)))
}

pub(super) fn build_extension(file: Arc<SettingsFile>) -> Extension {
    let mut part = Extension::of(file.clone(), None);
    add(file.in_force().and_then(|document| document.get("mcpServers")), &mut part);
    part
}

pub(super) fn add(servers: Option<&Node>, part: &mut Extension) {
    for (name, entry) in servers.map_or(&[][..], Node::entries).iter().filter(|(_, entry)| !entry.entries().is_empty())
    {
        let text = |key| entry.text_at(key);
        let call_name =
            call_name(&part.plugin.as_ref().map_or(name.clone(), |plugin| format!("plugin_{plugin}_{name}")));
        let (line, span, url) = (entry.line, entry.span.clone(), text("url").map(str::to_owned));
        part.servers.push(Server { line, name: name.clone(), call_name, url, span });
        part.launches.extend(
            command_line(entry).map(|command| Launch { name: name.clone(), ..launch(line, "MCP server", &command) }),
        );
        part.launches.extend(text("headersHelper").map(|command| launch(line, "helper", command)));
    }
}

/// The servers in the state file: the user's own, and for each directory its own and those switched off.
struct Personal {
    everywhere: Arc<Extension>,
    by_directory: FxHashMap<String, (Arc<Extension>, Vec<String>)>,
}

pub(super) fn add_personal<'a>(machine: &Machine, directories: impl Iterator<Item = &'a str>, found: &mut Extensions) {
    let personal = machine.cached("", || {
        let file = SettingsFile::load(machine, &state_file(machine), Layer::User, parse_json);
        let part = |holder: Option<&Node>| {
            let mut part = Extension { is_state: true, ..Extension::of(file.clone(), None) };
            add(holder.and_then(|it| it.get("mcpServers")), &mut part);
            Arc::new(part)
        };
        let projects = file.in_force().and_then(|document| document.get("projects")).map_or(&[][..], Node::entries);
        let by_directory = projects.iter().map(|(directory, project)| {
            let off = ["disabledMcpServers", "disabledMcpjsonServers"]
                .into_iter()
                .flat_map(|key| project.texts_at(key))
                .map(str::to_owned);
            (path::resolve("/", directory), (part(Some(project)), off.collect()))
        });
        Personal { everywhere: part(file.in_force()), by_directory: by_directory.collect() }
    });
    if let Some((part, off)) = directories.into_iter().find_map(|directory| personal.by_directory.get(directory)) {
        found.parts.extend((!part.servers.is_empty()).then(|| part.clone()));
        found.servers_off.extend_from_slice(off);
    }
    found.parts.push(personal.everywhere.clone());
}
