//! Scripts of `package.json`, and recipes of `make` and `just`.

use std::collections::BTreeSet;

use leastwise_agents::makefile::{Statement, expand_variables, parse_statements};
use leastwise_agents::{Machine, Node};
use leastwise_model::path;
use leastwise_policy::{FileSystem, matches_wildcard};

use super::Reference;

/// Options of these programs whose value is not a task.
const VALUE_OPTIONS: [&str; 9] =
    ["-C", "-f", "--file", "--justfile", "--prefix", "--cwd", "--dir", "--directory", "--loglevel"];
const INSTALL_SCRIPTS: [&str; 2] = ["install", "prepare"];
const MAX_INCLUDE_COUNT: usize = 64;

/// A program that runs named tasks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Runner {
    Npm,
    Make,
    Just,
}

impl Runner {
    /// The files that it looks for, in order of precedence.
    pub(super) fn list_file_names(self) -> &'static [&'static str] {
        match self {
            Self::Npm => &["package.json"],
            Self::Make => &["GNUmakefile", "Makefile", "makefile"],
            Self::Just => &["justfile", "Justfile", ".justfile"],
        }
    }
}

/// All that determines one task.
pub struct Task {
    /// Its definition, with the prerequisites and variables that it uses.
    pub definition: String,
    pub line: u32,
    pub(super) commands: Vec<String>,
}

/// The tasks that `program` runs with `arguments`.
pub(super) fn find_invocations(program: &str, arguments: &[&str]) -> Vec<Reference> {
    let with_previous = || [""].iter().chain(arguments).copied().zip(arguments.iter().copied());
    let operands =
        with_previous().filter(|(previous, word)| !VALUE_OPTIONS.contains(previous) && !word.starts_with('-'));
    let operands: Vec<_> = operands.map(|(_, word)| word).filter(|word| !word.contains('=')).collect();
    let (runner, names) = match (program, &operands[..]) {
        ("make" | "gmake", []) => (Runner::Make, &[""][..]),
        ("make" | "gmake", targets) => (Runner::Make, targets),
        ("just", []) => (Runner::Just, &[""][..]),
        ("just", recipes) => (Runner::Just, recipes),
        ("npm" | "pnpm" | "yarn" | "bun", ["install" | "i" | "ci", ..]) => (Runner::Npm, &INSTALL_SCRIPTS[..]),
        ("npm" | "pnpm" | "yarn" | "bun", ["run" | "run-script", name, ..] | [name, ..]) => {
            (Runner::Npm, std::slice::from_ref(name))
        }
        ("run-s" | "run-p" | "npm-run-all", names) => (Runner::Npm, names),
        _ => return Vec::new(),
    };
    let names_file =
        |(previous, _): &(&str, &str)| runner != Runner::Npm && ["-f", "--file", "--justfile"].contains(previous);
    let file = with_previous().find(names_file).map(|(_, file)| file.to_owned());
    names.iter().map(|name| Reference::Task(runner, (*name).to_owned(), file.clone())).collect()
}

/// The task `name` in `file`, if it is defined there.
pub fn read_task(machine: &Machine, file: &str, name: &str) -> Option<Task> {
    let text = machine.text(file)?;
    if path::name(file) == "package.json" { read_script(&text, name) } else { read_recipe(machine, file, name) }
}

fn read_script(text: &str, name: &str) -> Option<Task> {
    let document = Node::from_json(text.trim_start_matches('\u{feff}'), true).ok()??;
    let is_run = |key: &str| ["", "pre", "post"].iter().any(|prefix| matches_wildcard(&format!("{prefix}{name}"), key));
    let scripts: Vec<_> = document.get("scripts")?.entries().iter().filter(|(key, _)| is_run(key)).collect();
    let definitions: BTreeSet<_> =
        scripts.iter().map(|(key, it)| format!("{key}: {}", it.as_str().unwrap_or_default())).collect();
    Some(Task {
        definition: Vec::from_iter(definitions).join("\n"),
        line: scripts.first()?.1.line,
        commands: scripts.iter().filter_map(|(_, script)| script.as_str()).map(str::to_owned).collect(),
    })
}

/// The statements of `file` and of the files that it includes.
fn load_statements(machine: &Machine, file: &str) -> Vec<Statement> {
    let (mut statements, mut pending, mut seen) = (Vec::new(), vec![file.to_owned()], BTreeSet::new());
    let directory = path::parent(file).unwrap_or("/");
    while let Some(current) = pending.pop().filter(|_| seen.len() < MAX_INCLUDE_COUNT) {
        let Some(text) = machine.text(&current).filter(|_| seen.insert(current.clone())) else { continue };
        let own = parse_statements(&text);
        pending.extend(own.iter().flat_map(Statement::list_includes).map(|name| path::resolve(directory, name)));
        statements.extend(own);
    }
    statements
}

fn read_recipe(machine: &Machine, file: &str, name: &str) -> Option<Task> {
    let statements = machine.cached(&format!("recipes:{file}"), || load_statements(machine, file));
    let assignments: Vec<_> = statements.iter().filter_map(Statement::get_assignment).collect();
    let rules = || statements.iter().filter_map(|statement| Some((statement, statement.get_rule()?)));
    let default_goal = assignments.iter().rfind(|(name, _)| *name == ".DEFAULT_GOAL").map(|(_, goal)| *goal);
    let first_target = || rules().map(|(_, (targets, _))| targets).find(|it| !it.starts_with('.'))?.split(' ').next();
    let goal = if name.is_empty() { default_goal.or_else(first_target)? } else { name };
    let builds = |targets: &str, name: &str| {
        let targets = expand_variables(targets, &assignments).replace('%', "*");
        targets.split_whitespace().any(|target| matches_wildcard(target.trim_start_matches('@'), name))
    };
    let line = rules().find(|(_, (targets, _))| builds(targets, goal))?.0.line;
    let (mut targets, mut variables) = (BTreeSet::from([goal.to_owned()]), BTreeSet::new());
    let mut is_used = vec![false; statements.len()];
    while let Some(index) = (0..statements.len()).find(|&index| {
        let statement = &statements[index];
        !is_used[index]
            && (statement.is_global()
                || statement.get_assignment().is_some_and(|(name, _)| variables.contains(name))
                || statement.get_rule().is_some_and(|(own, _)| targets.iter().any(|target| builds(own, target))))
    }) {
        is_used[index] = true;
        let statement = &statements[index];
        let texts = statement.body.iter().chain([&statement.header]);
        let referenced = texts
            .flat_map(|text| text.split(['(', '{']).skip(1))
            .map(|rest| rest.trim_start().trim_start_matches("call "));
        variables.extend(referenced.filter_map(|rest| rest.split([')', '}', ':', ',', ' ']).next()));
        if let Some((_, prerequisites)) = statement.get_rule().filter(|_| !statement.is_global()) {
            let prerequisites = expand_variables(prerequisites.split('#').next().unwrap_or_default(), &assignments);
            targets.extend(prerequisites.split_whitespace().map(str::to_owned));
        }
    }
    let used = || statements.iter().zip(&is_used).filter(|(_, is_used)| **is_used).map(|(statement, _)| statement);
    let definition = used().flat_map(|it| {
        [it.header.split(" ##").next().unwrap_or_default()].into_iter().chain(it.body.iter().map(String::as_str))
    });
    let is_phony = rules().any(|(_, (targets, names))| targets.trim() == ".PHONY" && builds(names, goal));
    Some(Task {
        definition: definition.chain(is_phony.then_some(".PHONY")).collect::<Vec<_>>().join("\n"),
        line,
        commands: used().flat_map(|statement| statement.list_commands(&assignments)).collect(),
    })
}
