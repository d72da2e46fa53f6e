//! Configured MCP servers against the calls that were seen.

use std::collections::BTreeMap;
use std::sync::Arc;

use leastwise_agents::history::{History, Place};
use leastwise_agents::{Extensions, SettingsFile};
use leastwise_model::Action;

use crate::{Fold, Judged};

/// The calls of MCP tools, by server and tool as the calls spell them.
#[derive(Default)]
pub struct McpCalls(BTreeMap<(String, String), (u64, Place)>);

impl Fold for McpCalls {
    fn add(&mut self, call: &Judged<'_>) {
        if let Action::Mcp { server, tool } = &call.request.call.action {
            self.count((server.clone(), tool.clone()), 1, call.row.place);
        }
    }

    fn merge(&mut self, later: Self) {
        later.0.into_iter().for_each(|(key, (calls, last))| self.count(key, calls, last));
    }
}

/// One server, configured or seen.
#[derive(Default)]
pub struct ServerUse {
    /// Its name as configured or, failing that, as called.
    pub name: String,
    /// Each file and line that defines it.
    pub sources: Vec<(Arc<SettingsFile>, u32)>,
    /// The calls of each of its tools.
    pub tools: BTreeMap<String, u64>,
    /// Its latest call.
    pub last: Option<Place>,
    is_on: bool,
    had_occasion: bool,
}

impl ServerUse {
    /// Its calls.
    pub fn calls(&self) -> u64 {
        self.tools.values().sum()
    }

    /// The word that reports use.
    pub fn status(&self) -> &'static str {
        match (self.sources.is_empty(), self.last) {
            (true, _) => "not-configured",
            (false, Some(_)) => "used",
            _ if !self.is_on => "disabled",
            _ if self.had_occasion => "idle",
            _ => "unknown",
        }
    }
}

impl McpCalls {
    fn count(&mut self, key: (String, String), calls: u64, last: Place) {
        let entry = self.0.entry(key).or_insert((0, last));
        *entry = (entry.0 + calls, last);
    }

    /// Every server, busiest first. `extensions` has one entry for each of the history's projects.
    pub fn finish(self, history: &History, extensions: &[Extensions]) -> Vec<ServerUse> {
        let mut has_calls = vec![false; history.projects.len()];
        history.calls.iter().for_each(|row| has_calls[history.context(row.place).project] = true);
        let mut servers = BTreeMap::<String, ServerUse>::new();
        for (extensions, has_calls) in extensions.iter().zip(has_calls) {
            for (part, server) in extensions.parts.iter().flat_map(|part| part.servers.iter().map(move |it| (part, it)))
            {
                let entry = servers.entry(server.call_name.clone()).or_default();
                entry.name.clone_from(&server.name);
                if entry.sources.iter().all(|(file, line)| (&file.path, *line) != (&part.file.path, server.line)) {
                    entry.sources.push((part.file.clone(), server.line));
                }
                let is_on = !extensions.servers_off.contains(&server.name);
                entry.is_on |= is_on;
                entry.had_occasion |= is_on && has_calls;
            }
        }
        for ((server, tool), (calls, last)) in self.0 {
            // A server's own name may hold the separator, so the longest configured name wins.
            let whole = format!("{server}__{tool}");
            let splits = (0..whole.len()).rev().filter(|at| whole.as_bytes()[*at..].starts_with(b"__"));
            let at = splits.into_iter().find(|at| servers.contains_key(&whole[..*at])).unwrap_or(server.len());
            let entry = servers
                .entry(whole[..at].to_owned())
                .or_insert_with(|| ServerUse { name: server, ..ServerUse::default() });
            *entry.tools.entry(whole[at + 2..].to_owned()).or_default() += calls;
            entry.last = entry.last.max(Some(last));
        }
        let mut servers: Vec<_> = servers.into_values().collect();
        servers.sort_by_key(|it| std::cmp::Reverse(it.calls()));
        servers
    }
}
