//! Agents in GitHub workflows and composite actions.

use std::sync::{Arc, LazyLock};

use leastwise_model::path;
use regex::{Captures, Regex};

use super::{ActionInput, Argument, CommandLineSyntax, Invocation, find_in_command};
use crate::{AGENTS, Lean, Machine, Node, SettingsFile, Value};

/// Events that carry text which anyone can write, and whose runs get the repository's secrets and token.
const UNTRUSTED_EVENTS: [&str; 8] = [
    "discussion",
    "discussion_comment",
    "issue_comment",
    "issues",
    "pull_request_review",
    "pull_request_review_comment",
    "pull_request_target",
    "workflow_run",
];

/// Starts the word that replaces a `${{ }}` expression.
const EXPRESSION_PREFIX: &str = "%{";

pub(super) fn list_files(machine: &Machine, root: &str) -> Vec<String> {
    let mut directories = machine
        .directories_in(&path::resolve(root, ".github/actions"), |directory| path::name(directory) == "node_modules");
    directories.push(path::resolve(root, ".github/workflows"));
    let list_yaml = |directory: &String| [".yml", ".yaml"].map(|suffix| machine.files_in(directory, suffix)).concat();
    let mut files: Vec<_> = directories.iter().flat_map(list_yaml).collect();
    files.sort();
    files.dedup();
    files
}

pub(super) fn find_invocations(file: &Arc<SettingsFile>) -> Vec<Invocation> {
    let Some(workflow) = &file.document else { return Vec::new() };
    let events = workflow.get("on").into_iter().flat_map(|events| {
        events.strings().chain(events.entries().iter().map(|(name, filters)| (name.as_str(), filters)))
    });
    let events: Vec<_> = events.filter(|(name, _)| UNTRUSTED_EVENTS.contains(name)).collect();
    let jobs = workflow.entries_at("jobs").iter().map(|(name, job)| (format!("jobs.{name}"), job));
    let mut invocations = Vec::new();
    for (label, job) in jobs.chain(workflow.get("runs").map(|runs| ("runs".to_owned(), runs))) {
        for step in job.items_at("steps") {
            for mut invocation in find_in_step(file, &label, [step, job, workflow]) {
                invocation.untrusted_events = events.iter().map(|(name, _)| (*name).to_owned()).collect();
                invocation.arguments.extend(list_job_settings(workflow, job, step, &events));
                invocations.push(invocation);
            }
        }
    }
    invocations
}

/// What decides who can start the step, and what its token can change.
fn list_job_settings(workflow: &Node, job: &Node, step: &Node, events: &[(&str, &Node)]) -> Vec<Argument> {
    let mut settings: Vec<_> =
        events.iter().map(|(name, node)| Argument::new("on", name, Lean::Grants, node.line)).collect();
    // A required job that is skipped, such as a test of the actor, skips this one.
    let required: Vec<_> =
        job.get("needs").filter(|_| !events.is_empty()).into_iter().flat_map(Node::strings).collect();
    settings.extend(required.iter().map(|(name, node)| Argument::new("needs", name, Lean::Guards, node.line)));
    let required_jobs = required.iter().filter_map(|(name, _)| workflow.get("jobs")?.get(name));
    let conditions = required_jobs.chain([job, step]).filter_map(|node| node.get("if")).filter(|_| !events.is_empty());
    settings.extend(conditions.map(|node| {
        let condition = format_scalar(node).split_whitespace().collect::<Vec<_>>().join(" ");
        Argument::new("if", &condition, Lean::Guards, node.line)
    }));
    let grant = |value: &str, line| Argument::new("permissions", value, Lean::Grants, line);
    match job.get("permissions").or(workflow.get("permissions")) {
        None => settings.push(grant("the repository's default", step.line)),
        Some(node) if node.as_str() == Some("write-all") => settings.push(grant("write-all", node.line)),
        Some(node) => {
            let writable = node.entries().iter().filter(|(_, level)| level.as_str() == Some("write"));
            settings.extend(writable.map(|(scope, level)| grant(&format!("{scope}: write"), level.line)));
        }
    }
    settings
}

/// `scopes` are the step, its job and its workflow.
fn find_in_step(file: &Arc<SettingsFile>, label: &str, scopes: [&Node; 3]) -> Vec<Invocation> {
    let [step, ..] = scopes;
    if let Some(command) = step.get("run") {
        let mut invocations =
            find_in_command(file, command.line, label, &replace_expressions(&format_scalar(command), &scopes));
        for invocation in &mut invocations {
            let executable = invocation.agent.layout().executable;
            invocation.arguments.push(Argument::new("run", executable, Lean::Grants, command.line));
        }
        return invocations;
    }
    let Some(uses) = step.get("uses") else { return Vec::new() };
    let name = format_scalar(uses).split('@').next().unwrap_or_default().to_ascii_lowercase();
    let agents = AGENTS.into_iter().filter(|agent| agent.command_line().action.names.contains(&name.as_str()));
    let invocations = agents.map(|agent| {
        let syntax = agent.command_line();
        let mut arguments = syntax.parse_words(syntax.action.implied_flags, uses.line);
        arguments.push(Argument::new("uses", &name, Lean::Grants, uses.line));
        arguments
            .extend(step.entries_at("with").iter().flat_map(|(name, node)| parse_input(syntax, name, node, &scopes)));
        let (file, label) = (file.clone(), label.to_owned());
        Invocation { agent, file, line: uses.line, label, arguments, untrusted_events: Vec::new() }
    });
    invocations.collect()
}

fn parse_input(syntax: &CommandLineSyntax, name: &str, node: &Node, scopes: &[&Node]) -> Vec<Argument> {
    let (name, value) = (name.to_ascii_lowercase(), replace_expressions(format_scalar(node).trim(), scopes));
    if value.is_empty() || syntax.action.inert_inputs.split_whitespace().any(|inert| inert == name) {
        return Vec::new();
    }
    let unparsed = |value: &str| Argument::new(&name, value, Lean::Unverified, node.line);
    match syntax.action.inputs.iter().find(|(known, _)| *known == name) {
        Some((_, ActionInput::Flag(flag))) => syntax.parse_words(&[&format!("{flag}={value}")], node.line),
        Some((_, ActionInput::Words)) => {
            let Some(words) = serde_json::from_str(&value).ok().or_else(|| shlex::split(&value)) else {
                return vec![unparsed(&value)];
            };
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            let mut arguments = syntax.parse_words(&words, node.line);
            // An expression that is not the value of a flag can expand to flags.
            let is_free = |index: usize| index == 0 || !words[index - 1].starts_with('-');
            let expressions =
                (0..words.len()).filter(|&index| words[index].starts_with(EXPRESSION_PREFIX) && is_free(index));
            arguments.extend(expressions.map(|index| unparsed(words[index])));
            arguments
        }
        None => vec![unparsed(&value)],
    }
}

fn format_scalar(node: &Node) -> String {
    match &node.value {
        Value::String(text) => text.clone(),
        Value::Object(entries) if entries.is_empty() => String::new(),
        _ => node.to_canonical(),
    }
}

/// Replaces each `${{ }}` expression with one word, so that the text around it parses as shell code or JSON.
/// `env.NAME` is replaced with its value in the first of `scopes` that defines it.
fn replace_expressions(text: &str, scopes: &[&Node]) -> String {
    #[expect(clippy::unwrap_used, reason = "the pattern is a constant")]
    static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?s)("\s*:\s*)?\$\{\{(.*?)\}\}"#).unwrap());
    let replaced = EXPRESSION.replace_all(text, |captures: &Captures<'_>| {
        let name = captures[2].trim().strip_prefix("env.");
        if let Some(value) = name.and_then(|name| scopes.iter().find_map(|scope| scope.get("env")?.get(name))) {
            let key = captures.get(1).map_or("", |key| key.as_str());
            return format!("{key}{}", replace_expressions(&format_scalar(value), &[]));
        }
        let body = captures[2].trim().replace(|character: char| !character.is_alphanumeric() && character != '.', "_");
        // An unquoted JSON value is nearly always a boolean, and `true` is the side that grants.
        captures.get(1).map_or_else(|| format!("{EXPRESSION_PREFIX}{body}}}"), |key| format!("{}true", key.as_str()))
    });
    replaced.into_owned()
}
