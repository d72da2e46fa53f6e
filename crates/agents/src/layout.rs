//! Where an agent keeps its files, as patterns that recognise them in a logged path from any machine.

use crate::{AGENTS, Agent};

/// The default locations of one agent's files, as the last components of a path.
pub struct AgentLayout {
    /// The name of its command.
    pub executable: &'static str,
    /// The files that hold its permissions, hooks or servers. A trailing `/` stands for everything in a directory.
    pub settings: &'static [&'static str],
    /// The directories and files that hold its logs.
    pub logs: &'static [&'static str],
}

/// The agent that the command `name` starts.
pub fn find_agent_by_executable(name: &str) -> Option<&'static dyn Agent> {
    AGENTS.into_iter().find(|agent| agent.layout().executable == name)
}

/// Whether `path` is a settings file of any agent.
pub fn is_settings_path(path: &str) -> bool {
    let mut patterns = AGENTS.iter().flat_map(|agent| agent.layout().settings);
    patterns.any(|pattern| strip_pattern(path, pattern).is_some_and(|rest| rest.is_empty() || pattern.ends_with('/')))
}

/// What follows the log location in `path`, without a leading `/`. `None` if `path` is in no agent's logs.
pub fn strip_log_location(path: &str) -> Option<&str> {
    let mut rests = AGENTS.iter().flat_map(|agent| agent.layout().logs).filter_map(|logs| strip_pattern(path, logs));
    rests.find_map(|rest| rest.strip_prefix('/').or(rest.is_empty().then_some(rest)))
}

/// What follows the last occurrence of `pattern` in `path`, if that starts a path component.
fn strip_pattern<'a>(path: &'a str, pattern: &str) -> Option<&'a str> {
    // `contains` is much faster than a reverse search, and nearly every path fails it.
    let (before, rest) = path.contains(pattern).then(|| path.rsplit_once(pattern))??;
    (before.is_empty() || before.ends_with('/')).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Lookup, Machine};

    #[test]
    fn each_layout_covers_the_paths_that_its_loaders_read() {
        let files = [
            "shop/.codex/rules/a.rules",
            "shop/.gemini/policies/a.toml",
            "shop/.opencode/agents/a.md",
            ".codex/rules/a.rules",
            ".gemini/policies/a.toml",
            ".config/opencode/agents/a.md",
            ".local/share/opencode/opencode.db",
        ];
        let machine = Machine::unpacked("/home/dev", files.map(|name| (name, ""))).unwrap();
        let mut unrecognised = Vec::new();
        for agent in AGENTS {
            let settings = agent.settings_paths(&machine, &Lookup::session("/home/dev/shop"));
            unrecognised.extend(settings.into_iter().map(|(path, _)| path).filter(|path| !is_settings_path(path)));
            unrecognised
                .extend(agent.log_folders(&machine).into_iter().filter(|path| strip_log_location(path).is_none()));
        }
        assert_eq!(unrecognised, [""; 0]);
    }

    #[test]
    fn patterns_match_whole_components() {
        assert!(is_settings_path("opencode.jsonc") && is_settings_path("~/.codex/rules/default.rules"));
        assert!(!is_settings_path("my-opencode.json") && !is_settings_path("opencode.json.bak"));
        assert_eq!(strip_log_location("~/.gemini/tmp/shop/chats"), Some("shop/chats"));
        assert_eq!(strip_log_location("~/.gemini/tmpfiles"), None);
    }
}
