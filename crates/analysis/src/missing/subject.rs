//! What prompts are grouped by.

use leastwise_model::{Target, path};
use leastwise_shell::{Program, assigned_name, inner_command};

/// More words than a program, a runner and their subcommands ever take.
const LONGEST_PREFIX: usize = 8;

/// What the calls of one group lack a rule for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// A program with its subcommands, and no argument: nothing that could be private but the names.
    Command(String),
    /// The same, where an assignment or option comes first, so that a rule for these words would miss.
    PrefixedCommand(String),
    /// Changing files in the project.
    WriteInside,
    /// Changing files elsewhere.
    WriteOutside,
    /// Reading files that the agent does not read unasked.
    Read,
    /// A host, subagent, skill or tool.
    Named(Target),
}

impl Subject {
    /// The group of a target, in a project at `directory`. `None` if only a rule for one whole line would help.
    pub(crate) fn of(target: &Target, directory: &str) -> Option<Self> {
        match target {
            Target::Command(line) => Self::of_command(&line.split_whitespace().take(24).collect::<Vec<_>>()),
            Target::CommandLine(_) => None,
            Target::Write(file) if path::below(directory, file).is_some() => Some(Self::WriteInside),
            Target::Write(_) => Some(Self::WriteOutside),
            Target::Read(_) => Some(Self::Read),
            named => Some(Self::Named(named.clone())),
        }
    }

    pub(crate) fn of_command(all: &[&str]) -> Option<Self> {
        let start = all.iter().position(|word| assigned_name(word).is_none())?;
        let words = &all[start..];
        // After a quoted value there is no telling its words from the program.
        if !is_name(words[0]) || all[..start].iter().any(|word| word.contains(['"', '\'', '\\', '(', '`'])) {
            return None;
        }
        let mut prefix = Vec::new();
        extend_prefix(&mut prefix, words);
        let is_literal = start == 0 && words.starts_with(&prefix);
        Some(if is_literal { Self::Command(prefix.join(" ")) } else { Self::PrefixedCommand(prefix.join(" ")) })
    }
}

pub(crate) fn is_name(word: &str) -> bool {
    word.len() <= 80 && word.chars().all(|it| it.is_alphanumeric() || "-_./:+@~[".contains(it))
}

/// Adds the program, its public subcommands and, after a runner, the public program or the script that it runs.
fn extend_prefix<'a>(prefix: &mut Vec<&'a str>, words: &'a [&'a str]) {
    prefix.push(words[0]);
    let Some(program) = Program::find(words[0]) else { return };
    let inner = inner_command(words);
    let arguments = program.arguments(&words[1..inner.unwrap_or(words.len())]);
    let mut last = None;
    for (at, word) in arguments.placed_operands().take(2) {
        let is_next = last.is_none_or(|(before, _)| before + 1 == at);
        let is_script = last.is_some_and(|(_, before)| before == "run") && is_name(word) && !word.contains(['/', '.']);
        // Few programs nest their subcommands, and in `git checkout log` the last word is a branch.
        let nests = last.is_none() || program.name != "git";
        if !is_next || !(is_script || nests && program.subcommand(word).is_some()) {
            break;
        }
        prefix.push(word);
        last = Some((at, word));
    }
    if let Some(inner) = inner.filter(|&at| prefix.len() < LONGEST_PREFIX && Program::find(words[at]).is_some()) {
        // `python -m pytest` keeps its option.
        prefix.extend(words.get(1).filter(|word| inner == 2 && **word == "-m"));
        extend_prefix(prefix, &words[inner..]);
    }
}
