//! Commands and file references inside prompts, OpenCode's settings and editors' hook files.

use leastwise_agents::Node;
use leastwise_model::path;

use super::{Origin, Resolver};

/// OpenCode keys whose string value is prose.
const PROSE_KEYS: [&str; 3] = ["prompt", "system", "description"];
/// The keys of a Cursor or Copilot hook handler that hold a command.
const COMMAND_KEYS: [&str; 6] = ["command", "bash", "powershell", "linux", "osx", "windows"];
const BLOCKING_EVENT_PREFIXES: [&str; 4] = ["before", "pretool", "permission", "userprompt"];

/// The commands in the inline and fenced shell blocks of the prompt `text`.
pub fn list_shell_blocks(text: &str) -> impl Iterator<Item = &str> {
    let inline = text.split("!`").skip(1).filter_map(|rest| rest.split('`').next());
    inline.chain(text.split("```!").skip(1).filter_map(|rest| rest.split("```").next()))
}

/// The paths in the `{file:PATH}` substitutions of `text`.
pub fn list_substituted_paths(text: &str) -> impl Iterator<Item = &str> {
    text.split("{file:").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// Every key and string below `node` that is not prose, with the key that contains it.
pub fn list_strings<'a>(key: &'a str, node: &'a Node) -> Vec<(&'a str, &'a str)> {
    let mut strings = Vec::from_iter(node.as_str().filter(|_| !PROSE_KEYS.contains(&key)).map(|text| (key, text)));
    for (name, child) in node.entries().iter().filter(|(name, _)| !key.is_empty() || name != "instructions") {
        strings.push((key, name.as_str()));
        strings.extend(list_strings(name, child));
    }
    strings.extend(node.items().iter().flat_map(|item| list_strings(key, item)));
    strings
}

impl Resolver<'_> {
    /// Follows the hook commands in a `document` of Cursor or Copilot.
    pub fn add_editor_hooks(&mut self, document: &Node) {
        for (event, groups) in document.entries_at("hooks") {
            let is_blocking = BLOCKING_EVENT_PREFIXES.iter().any(|prefix| event.to_lowercase().starts_with(prefix));
            let origin = if is_blocking { Origin::BlockingHook } else { Origin::Command };
            for handler in groups.items().iter().flat_map(|group| group.items_at("hooks").iter().chain([group])) {
                let directory = path::resolve(self.directory, handler.text_at("cwd").unwrap_or("."));
                for command in COMMAND_KEYS.into_iter().filter_map(|key| handler.text_at(key)) {
                    self.add_command(command, Some(&directory), origin);
                }
            }
        }
    }
}
