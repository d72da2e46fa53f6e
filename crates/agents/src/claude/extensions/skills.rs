//! Skills, commands and subagents: Markdown files whose front matter can grant permission, and add hooks and servers.

use std::cell::LazyCell;
use std::sync::Arc;

use leastwise_model::{Decision, Layer, Rule, path};

use super::{hooks, servers};
use crate::document::convert_yaml;
use crate::{Extension, FileState, Machine, Node, Problem, SettingsFile, Value};

/// With it, only a person can start a skill and so bring its grants into force.
const MANUAL: &str = "disable-model-invocation";

/// [`load_below`] for a `.claude` directory, read once for each machine.
pub(super) fn load_cached(machine: &Machine, directory: &str, layer: Layer) -> Arc<Vec<Arc<Extension>>> {
    let load = || load_below(machine, directory, layer, None).into_iter().map(Arc::new).collect();
    machine.cached(&format!("skills:{directory}"), load)
}

/// The files in `directory` that grant something, or could not be read.
pub(super) fn load_below(machine: &Machine, directory: &str, layer: Layer, plugin: Option<&str>) -> Vec<Extension> {
    let mut paths = skills_in(machine, &path::resolve(directory, "skills"));
    for top in ["commands", "agents"] {
        let folders = machine.directories_in(&path::resolve(directory, top), |_| false);
        paths.extend(folders.iter().flat_map(|folder| machine.files_in(folder, ".md")));
    }
    // A plugin that is a single skill has it at its root.
    paths.extend(plugin.map(|_| path::resolve(directory, "SKILL.md")));
    let mut files: Vec<_> = paths.iter().map(|file| SettingsFile::load(machine, file, layer, parse)).collect();
    files.retain(|file| file.state == FileState::Unreadable || file.document.is_some());
    files.iter().map(|file| extension(file, plugin)).collect()
}

fn extension(file: &Arc<SettingsFile>, plugin: Option<&str>) -> Extension {
    let mut part = Extension { grants: grants(file), is_on_demand: true, ..Extension::of(file.clone(), plugin) };
    if let Some(document) = &file.document {
        hooks::add(document.get("hooks"), &mut part);
        let listed = document.get("mcpServers").into_iter().flat_map(|list| list.items().iter().chain([list]));
        listed.for_each(|entry| servers::add(Some(entry), &mut part));
    }
    part
}

/// The file of each skill below `top`, and the folders that cannot be listed, so that reading them reports why.
fn skills_in(machine: &Machine, top: &str) -> Vec<String> {
    let own_file =
        |folder: &str| Some(path::resolve(folder, "SKILL.md")).filter(|file| folder != top && machine.may_exist(file));
    let folders = machine.directories_in(top, |folder| own_file(folder).is_some()).into_iter();
    folders
        .filter_map(|folder| own_file(&folder).or_else(|| machine.list(&folder).is_err().then_some(folder)))
        .collect()
}

/// Reads each key by itself, and those that grant line by line: much front matter that Claude Code accepts is not valid YAML.
fn parse(path: &str, layer: Layer, bytes: &[u8]) -> SettingsFile {
    let whole = String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
    let mut lines = whole.lines();
    let is_fence = |line: &str| line.trim_end() == "---";
    let head: Vec<_> = lines
        .next()
        .filter(|line| is_fence(line))
        .into_iter()
        .flat_map(|fence| [fence].into_iter().chain(lines.clone().take_while(|line| !is_fence(line))))
        .collect();
    let node = |value, line: usize| Node { value, span: 0..0, line: line as u32 + 1 };
    let (mut entries, mut problems) = (Vec::new(), Vec::new());
    let yaml = |lines: &[&str]| serde_saphyr::from_str::<serde_json::Value>(&(lines.join("\n") + "\n")).ok();
    let as_a_whole = LazyCell::new(|| yaml(&head));
    for (number, line) in head.iter().enumerate() {
        let Some((key, first)) = line.split_once(':') else { continue };
        let key = key.trim_end().trim_matches(['"', '\'']);
        let further = head[number + 1..]
            .iter()
            .copied()
            .take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', ']', '}', '#']));
        if matches!(key, "hooks" | "mcpServers") {
            let block = &head[number..=number + further.count()];
            match (*as_a_whole).clone().or_else(|| yaml(block)) {
                Some(parsed) => entries.push((key.to_owned(), convert_yaml(&parsed[key], block, number))),
                None => {
                    let message = format!("`{key}` is not valid YAML, so what it starts is unknown");
                    problems.push(Problem { line: Some(number as u32 + 1), message });
                }
            }
        } else if matches!(key, "allowed-tools" | "permissionMode" | MANUAL) {
            let aliased =
                first.trim_start().starts_with('*').then(|| as_a_whole.as_ref().map(|it| it[key].to_string()));
            let aliased = aliased.flatten();
            let first = aliased.as_deref().unwrap_or(first);
            let words = [first].into_iter().chain(further).enumerate().flat_map(|(offset, line)| {
                split_rules(line).into_iter().map(move |word| node(Value::String(word.to_owned()), number + offset))
            });
            entries.push((key.to_owned(), node(Value::Array(words.collect()), number)));
        }
    }
    // YAML can also put a key in braces, indent it, or merge it in.
    for key in ["allowed-tools", "permissionMode", "hooks", "mcpServers", MANUAL] {
        let is_missed = entries.iter().all(|(known, _)| known != key) && head.iter().any(|line| line.contains(key));
        let Some(value) = is_missed.then(|| as_a_whole.as_ref()?.get(key)).flatten() else { continue };
        let (number, text) = (head.iter().position(|line| line.contains(key)).unwrap_or(0), value.to_string());
        let words = split_rules(&text).into_iter().map(|word| node(Value::String(word.to_owned()), number));
        let is_table = matches!(key, "hooks" | "mcpServers");
        entries.push((
            key.to_owned(),
            if is_table { convert_yaml(value, &head, 0) } else { node(Value::Array(words.collect()), number) },
        ));
    }
    let document = entries.iter().any(|(key, _)| key != MANUAL).then(|| node(Value::Object(entries), 0));
    let state = if problems.is_empty() { FileState::Loaded } else { FileState::Unreadable };
    SettingsFile { text: head.join("\n"), document, problems, ..SettingsFile::blank(path, layer, state) }
}

/// Splits at spaces, commas and YAML's punctuation, except inside parentheses.
fn split_rules(line: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let words = line.split(|character: char| {
        depth = match character {
            '(' => depth + 1,
            ')' => depth.saturating_sub(1),
            _ => depth,
        };
        depth == 0 && (character.is_whitespace() || ",[]\"'".contains(character))
    });
    words.take_while(|word| !word.starts_with('#')).filter(|word| word.starts_with(char::is_alphabetic)).collect()
}

fn grants(file: &SettingsFile) -> Vec<Rule> {
    let tools = file.document.as_ref().and_then(|it| it.get("allowed-tools")).map_or(&[][..], Node::items);
    let rule = |node: &Node| {
        let text = node.as_str()?.to_owned();
        Some(Rule { text, action: Decision::Allow, layer: file.layer, file: file.path.clone(), line: node.line })
    };
    tools.iter().filter_map(rule).collect()
}
