//! One of Codex's files: its faults and its rules.

use leastwise_model::{Decision, Layer, Rule, path};
use leastwise_policy::codex::grammar::{Form, example_words, starts, starts_caseless};

use super::config::Table;
use super::starlark::{self, Fault};
use crate::{FileState, Node, Problem, SettingsFile, Value};

pub(super) fn is_rules(file: &str) -> bool {
    file.ends_with(".rules")
}

pub(super) fn is_requirements(file: &str) -> bool {
    file.ends_with("requirements.toml")
}

/// Whether `file` is a layer of the configuration, as opposed to rules, hooks or requirements.
pub(super) fn is_config(file: &str) -> bool {
    !is_rules(file) && !is_requirements(file) && !file.ends_with(".json")
}

pub(super) fn parse(file: &str, layer: Layer, bytes: &[u8]) -> SettingsFile {
    let mut beyond = None;
    let parsed = SettingsFile::parsed(file, layer, bytes, |text| match () {
        () if is_rules(file) && bytes.starts_with(b"\xef\xbb\xbf") => {
            Err(Problem { line: Some(1), message: "it starts with a byte order mark".into() })
        }
        () if is_rules(file) => starlark::evaluate(text).map(Some).or_else(|fault| match fault {
            Fault::Invalid(problem) => Err(problem),
            Fault::Beyond(line) => Ok(beyond.replace(line).and(None)),
        }),
        () if path::name(file).ends_with(".json") => Node::from_json(text, false),
        () => Node::from_toml(text),
    });
    if beyond.is_some() {
        let message = "it computes its rules in a way that leastwise does not evaluate".into();
        return SettingsFile {
            state: FileState::Unreadable,
            problems: vec![Problem { line: beyond, message }],
            ..parsed
        };
    }
    let rules = parsed.document.iter().filter(|_| is_rules(file)).flat_map(|it| it.items_at("prefix_rule"));
    let problems = rules.filter_map(rule_problem).collect();
    let mut parsed = parsed.discarded_for(problems);
    let effect = if is_rules(file) { ", so Codex drops the rules of every file" } else { "" };
    parsed.problems.iter_mut().for_each(|problem| problem.message.push_str(effect));
    parsed
}

fn is_caseless(rule: &Node) -> bool {
    rule.get("canonical_matching").and_then(Node::as_bool) == Some(true)
}

pub(super) fn decision(rule: &Node) -> Option<Decision> {
    match rule.get("decision").map_or(Some("allow"), Node::as_str)? {
        "allow" => Some(Decision::Allow),
        "prompt" | "prompt-user" => Some(Decision::Ask),
        "forbidden" => Some(Decision::Deny),
        _ => None,
    }
}

/// The alternatives for each word. An administrator's rule writes them as `token` or `any_of`.
pub(super) fn pattern(rule: &Node) -> Option<Vec<Vec<String>>> {
    let choices = |word: &Node| {
        let word = word.get("token").or(word.get("any_of")).unwrap_or(word);
        let choices: Vec<_> = word.strings().map(|(text, _)| text.to_owned()).collect();
        (choices.len() == word.items().len().max(1)).then_some(choices)
    };
    rule.items_at("pattern").iter().map(choices).collect::<Option<Vec<_>>>().filter(|words| !words.is_empty())
}

fn rule_problem(rule: &Node) -> Option<Problem> {
    let Some(pattern) = pattern(rule) else {
        return Some(Problem::at(rule, "`pattern` is not a list of words"));
    };
    let starts = if is_caseless(rule) { starts_caseless } else { starts };
    let fits = |example: &Node| {
        let mut words = match &example.value {
            Value::String(line) => example_words(line),
            _ => example.strings().map(|(word, _)| word.to_owned()).collect(),
        };
        let as_written = starts(&pattern, &words[..]);
        words.iter_mut().take(1).for_each(|program| *program = path::name(program).to_owned());
        as_written || starts(&pattern, &words[..])
    };
    let message = match () {
        () if decision(rule).is_none() || rule.text_at("decision") == Some("prompt-user") => {
            "`decision` is none of `allow`, `prompt` and `forbidden`"
        }
        () if rule.text_at("justification").is_some_and(|it| it.trim().is_empty()) => "`justification` is empty",
        () if !rule.items_at("match").iter().all(fits) => "an example in `match` does not match",
        () if rule.items_at("not_match").iter().any(fits) => "an example in `not_match` matches",
        () => return None,
    };
    Some(Problem::at(rule, message))
}

/// The rules of `file`. Given the merged `config`, it omits the MCP settings that a higher layer overrides.
pub(super) fn list_rules(file: &SettingsFile, config: Option<&Table<'_>>) -> Vec<Rule> {
    let Some(document) = &file.document else { return Vec::new() };
    let required = document.items_at("rules.prefix_rules").iter().filter(|_| is_requirements(&file.path));
    let required = required.filter(|it| decision(it) != Some(Decision::Allow));
    let written = document.items_at("prefix_rule").iter().filter(|_| is_rules(&file.path)).chain(required);
    let convert = |rule: &Node| {
        let form = if is_caseless(rule) { Form::CaselessPrefix } else { Form::Prefix };
        Some(file.rule(form(pattern(rule)?).text(), decision(rule)?, rule))
    };
    let mut rules: Vec<_> = written.filter_map(convert).collect();
    for (name, server) in document.entries_at("mcp_servers").iter().filter(|_| is_config(&file.path)) {
        let find_effective = |keys: &[&str]| {
            let node = keys.iter().try_fold(server, |node, key| node.get(key))?;
            let Some(config) = config else { return Some(node) };
            let merged = config.get("mcp_servers")?.children.get(name)?;
            let merged = keys.iter().try_fold(merged, |setting, key| setting.children.get(key))?;
            std::ptr::eq(merged.node, node).then_some(node)
        };
        let rule = |tool: Option<&str>, action, node| {
            file.rule(Form::Mcp(name.clone(), tool.map(Into::into)).text(), action, node)
        };
        let by_tool = server
            .entries_at("tools")
            .iter()
            .map(|(tool, _)| (Some(tool.as_str()), find_effective(&["tools", tool, "approval_mode"])));
        for (tool, node) in by_tool.chain([(None, find_effective(&["default_tools_approval_mode"]))]) {
            match node.and_then(|node| Some((node.as_str()?, node))) {
                Some(("approve", node)) => rules.push(rule(tool, Decision::Allow, node)),
                Some(("prompt", node)) => rules.push(rule(tool, Decision::Ask, node)),
                _ => {}
            }
        }
        let disabled = find_effective(&["disabled_tools"]).into_iter().flat_map(Node::strings);
        rules.extend(disabled.map(|(tool, node)| rule(Some(tool), Decision::Deny, node)));
    }
    rules
}
