//! Subagents: Markdown files whose front matter can start MCP servers of its own.

use std::sync::Arc;

use leastwise_model::{Layer, path};

use crate::document::convert_yaml;
use crate::handlers::{add_servers, up_to_underscore};
use crate::{Extension, FileState, Machine, Problem, SettingsFile};

const SERVERS_KEY: &str = "mcp_servers";

/// The files in `agents` below `config_directory` that define a server, or could not be read.
pub(super) fn load_subagents(machine: &Machine, config_directory: &str, layer: Layer) -> Vec<Arc<Extension>> {
    let paths = machine.files_in(&path::resolve(config_directory, "agents"), ".md").into_iter();
    let paths = paths.filter(|file| !path::name(file).starts_with('_'));
    let read_part = |path: String| {
        let file = SettingsFile::load(machine, &path, layer, parse_front_matter);
        let mut part = Extension { is_on_demand: true, ..Extension::of(file.clone(), None) };
        file.in_force().map(|document| add_servers(document.entries_at(SERVERS_KEY), up_to_underscore, &mut part));
        (file.state == FileState::Unreadable || !part.servers.is_empty()).then(|| Arc::new(part))
    };
    paths.filter_map(read_part).collect()
}

fn parse_front_matter(path: &str, layer: Layer, bytes: &[u8]) -> SettingsFile {
    let content = String::from_utf8_lossy(bytes);
    let mut lines = content.trim_start_matches('\u{feff}').lines();
    let fence = lines.next().filter(|line| line.trim_end() == "---");
    let head: Vec<_> =
        fence.into_iter().chain(lines.take_while(|line| fence.is_some() && line.trim_end() != "---")).collect();
    let file = SettingsFile { text: head.join("\n"), ..SettingsFile::blank(path, layer, FileState::Loaded) };
    match serde_saphyr::from_str(&format!("{}\n", file.text)) {
        Ok(value) => SettingsFile { document: Some(convert_yaml(&value, &head, 0)), ..file },
        Err(_) if file.text.contains(SERVERS_KEY) => {
            let message = format!("its front matter is not valid YAML, so what `{SERVERS_KEY}` starts is unknown");
            SettingsFile { state: FileState::Unreadable, problems: vec![Problem { line: None, message }], ..file }
        }
        Err(_) => file,
    }
}
