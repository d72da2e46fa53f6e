//! One of OpenCode's files: its faults and its rules.

use leastwise_model::{Decision, Layer, Rule, path};
use leastwise_policy::opencode::grammar::{Form, List};
use rustc_hash::FxHashMap;

use crate::{FileState, Node, Problem, SettingsFile, Value};

pub(super) fn parse(file: &str, layer: Layer, bytes: &[u8]) -> SettingsFile {
    let is_agent = file.ends_with(".md");
    let parsed = SettingsFile::parsed(file, layer, bytes, |text| {
        if is_agent {
            super::front_matter::parse(text, path::name(file).trim_end_matches(".md"))
        } else {
            Node::from_commented_json(text, true)
        }
    });
    if is_agent && parsed.state == FileState::Discarded {
        // OpenCode mends some front matter, so it may well use the file.
        return SettingsFile { state: FileState::Unreadable, ..parsed };
    }
    parsed
}

/// Whether it has a key that only version 2 documents.
pub(super) fn is_second_version(document: &Node) -> bool {
    ["permissions", "policies", "agents", "mcp.servers"].iter().any(|key| document.at(key).is_some())
}

/// The agent that the Markdown file `file` defines by its location: `team/review` for `agents/team/review.md`.
pub(super) fn find_agent_name(file: &str) -> Option<&str> {
    let stem = file.strip_suffix(".md")?;
    let directories = ["/agent/", "/agents/", "/mode/", "/modes/"];
    let after_config = stem.rfind("opencode/").map(|index| &stem[index + "opencode".len()..]);
    let in_config = after_config.and_then(|rest| directories.iter().find_map(|it| rest.strip_prefix(it)));
    in_config.or_else(|| directories.iter().filter_map(|it| Some(stem.rsplit_once(it)?.1)).min_by_key(|it| it.len()))
}

const INVALID_RULE: &str = "a rule is not complete, or its action is none of `allow`, `ask` and `deny`";
/// The permissions for which version 1 takes no patterns.
const ACTION_ONLY: [&str; 5] = ["doom_loop", "question", "todowrite", "webfetch", "websearch"];

/// `entries` with each repeated key moved up behind its first occurrence, where JavaScript keeps the last value.
fn group_repeated_keys(entries: &[(String, Node)]) -> Vec<&(String, Node)> {
    let first_indices: FxHashMap<_, _> =
        entries.iter().enumerate().rev().map(|(index, (key, _))| (key, index)).collect();
    let mut grouped: Vec<_> = entries.iter().collect();
    grouped.sort_by_key(|(key, _)| first_indices[key]);
    grouped
}

/// What one major version makes of a file.
pub(super) struct Reading<'a> {
    file: &'a SettingsFile,
    is_second_version: bool,
    /// The rules in the order that OpenCode takes them, each with its value.
    pub rules: Vec<(Rule, &'a Node)>,
    /// The values that it rejects, each with the cause.
    rejected: Vec<(&'a Node, &'static str)>,
}

pub(super) fn read(file: &SettingsFile, is_second_version: bool) -> Reading<'_> {
    let mut reading = Reading { file, is_second_version, rules: Vec::new(), rejected: Vec::new() };
    match (&file.document, file.path.strip_suffix(".md")) {
        (Some(document), Some(stem)) => {
            reading.read_front_matter(document, find_agent_name(&file.path).unwrap_or(path::name(stem)));
        }
        (Some(document), None) => reading.read_config(document),
        (None, _) => {}
    }
    reading
}

impl<'a> Reading<'a> {
    /// The file with its rejected values as problems, if it has any. Version 1 then refuses the whole file.
    pub fn build_rejected_file(&self) -> Option<SettingsFile> {
        // OpenCode fills these in before it reads the file.
        let is_computed = |node: &Node| {
            !self.file.path.ends_with(".md")
                && node.as_str().is_some_and(|it| it.contains("{env:") || it.contains("{file:"))
        };
        let (state, problems) = match self.rejected.iter().find(|(node, _)| is_computed(node)) {
            Some((node, _)) => (
                FileState::Unreadable,
                vec![Problem::at(node, "a rule comes from a variable or a file, which leastwise does not read")],
            ),
            None => (
                if self.is_second_version { FileState::Loaded } else { FileState::Discarded },
                self.rejected.iter().map(|(node, cause)| Problem::at(node, *cause)).collect(),
            ),
        };
        (!problems.is_empty()).then(|| SettingsFile { state, problems, ..self.file.clone() })
    }

    fn read_config(&mut self, document: &'a Node) {
        self.read_tables(document, List::Permissions);
        self.read_permissions(document, List::Permissions);
        let keys = ["agent", "mode", "agents"];
        for (index, key) in keys.into_iter().enumerate() {
            for (name, agent) in document.entries_at(key) {
                let is_replaced =
                    keys[index + 1..].iter().any(|it| document.get(it).is_some_and(|it| it.get(name).is_some()));
                if self.is_second_version && is_replaced {
                    self.rejected
                        .push((agent, "version 2 uses only the last of `agent`, `mode` and `agents` for a name"));
                } else {
                    self.read_agent(
                        agent,
                        if key == "mode" { List::Mode(name) } else { List::Agent(name) },
                        key == "agents",
                    );
                }
            }
        }
        if self.is_second_version {
            self.read_list(document.items_at("experimental.policies"), List::Policies);
            self.read_list(document.items_at("policies"), List::Policies);
        }
    }

    fn read_front_matter(&mut self, document: &'a Node, file_name: &str) {
        let name = document.text_at("name").filter(|_| !self.is_second_version).unwrap_or(file_name);
        self.read_agent(document, List::Agent(name), self.is_second_version && document.get("permissions").is_some());
    }

    fn read_agent(&mut self, agent: &'a Node, list: List<'_>, has_new_syntax: bool) {
        let (rule_count, rejected_count) = (self.rules.len(), self.rejected.len());
        if has_new_syntax {
            self.read_permissions(agent, list)
        } else {
            self.read_tables(agent, list)
        }
        if self.is_second_version && self.rejected.len() > rejected_count {
            self.rules.truncate(rule_count);
            self.rejected.push((agent, "version 2 skips the whole definition of an agent that has an invalid rule"));
        }
        let (other_key, cause) = match has_new_syntax {
            true => ("permission", "`permission` is not read in an agent that is written for version 2"),
            false => ("permissions", "`permissions` is not read in an agent that is written for version 1"),
        };
        self.rejected.extend(agent.get(other_key).map(|node| (node, cause)));
    }

    /// Reads `tools` and `permission`, the syntax of version 1.
    fn read_tables(&mut self, holder: &'a Node, list: List<'_>) {
        let (permission, tools) = (holder.get("permission"), holder.get("tools"));
        let is_valid =
            |it: &Node| matches!(&it.value, Value::Object(all) if all.iter().all(|it| it.1.as_bool().is_some()));
        self.rejected.extend(tools.filter(|it| !is_valid(it)).map(|it| (it, "`tools` is not a table of booleans")));
        let first_index = self.rules.len();
        for (name, node) in holder.entries_at("tools") {
            let form = match (list, name.as_str()) {
                (List::Permissions, name) => Form { list: List::Tools, name, pattern: None },
                (_, "write" | "patch") => Form { list, name: "edit", pattern: None },
                (_, name) => Form { list, name, pattern: None },
            };
            // In an agent, the same key in `permission` replaces it.
            let is_replaced = form.list == list && permission.is_some_and(|it| it.get(form.name).is_some());
            if let Some(is_enabled) = node.as_bool().filter(|_| !is_replaced) {
                let action = if is_enabled { Decision::Allow } else { Decision::Deny };
                let rule = self.file.rule(form.text(), action, node);
                // `write`, `edit` and `patch` are one permission, and usually stand together.
                let is_repeated = self.rules[first_index..]
                    .last()
                    .is_some_and(|(it, _)| (&it.text, it.action) == (&rule.text, action));
                self.rules.extend((!is_repeated).then_some((rule, node)));
            }
        }
        match permission {
            Some(Node { value: Value::Object(names), .. }) => {
                let names = group_repeated_keys(names);
                for (name, node) in names.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::last) {
                    self.read_patterns(Form { list, name, pattern: None }, node);
                }
            }
            Some(node) => self.add(Form { list, name: "*", pattern: None }, node, node),
            None => {}
        }
    }

    fn read_patterns(&mut self, form: Form<'_>, node: &'a Node) {
        let Value::Object(patterns) = &node.value else { return self.add(form, node, node) };
        if !self.is_second_version && ACTION_ONLY.contains(&form.name) {
            self.rejected.push((node, "version 1 takes only `allow`, `ask` or `deny` here, and no patterns"));
        }
        for (pattern, action) in group_repeated_keys(patterns) {
            self.add(Form { pattern: Some(pattern), ..form }, action, action);
        }
    }

    fn read_permissions(&mut self, holder: &'a Node, list: List<'_>) {
        let Some(node) = holder.get("permissions") else { return };
        if !self.is_second_version {
            self.rejected.push((node, "version 1 refuses `permissions`, and takes `permission`"));
        } else if !matches!(node.value, Value::Array(_)) {
            self.rejected.push((node, "`permissions` is not a list; a table belongs in `permission`"));
        }
        self.read_list(node.items(), list);
    }

    fn read_list(&mut self, rules: &'a [Node], list: List<'_>) {
        for rule in rules {
            match (rule.text_at("action"), rule.text_at("resource"), rule.get("effect")) {
                (Some(name), _, Some(effect))
                    if list == List::Policies && (!name.ends_with(".use") || effect.as_str() == Some("ask")) =>
                {
                    self.rejected.push((rule, "a policy takes an action such as `tool.use`, and `allow` or `deny`"));
                }
                (Some(name @ ("bash" | "task" | "write" | "patch")), pattern @ Some(_), Some(effect)) => {
                    self.add(Form { list: List::Misnamed, name, pattern }, effect, rule);
                }
                (Some(name), pattern @ Some(_), Some(effect)) => self.add(Form { list, name, pattern }, effect, rule),
                _ => self.rejected.push((rule, INVALID_RULE)),
            }
        }
    }

    fn add(&mut self, form: Form<'_>, action: &'a Node, node: &'a Node) {
        match Decision::ALL.into_iter().find(|it| action.as_str() == Some(it.name())) {
            Some(action) => self.rules.push((self.file.rule(form.text(), action, node), node)),
            None => self.rejected.push((action, INVALID_RULE)),
        }
    }
}
