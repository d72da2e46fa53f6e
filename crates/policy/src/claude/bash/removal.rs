//! The guard against `rm` on a directory that must not go. It works on any line, checkable or not.

use leastwise_model::{Decision, Reason, Verdict, path};
use leastwise_shell::{Command, Script, Word, wrapped_command};

use super::reading::{Reading, UNKNOWN};
use super::{operands, reasons, spelling, wrappers};
use crate::Request;
use crate::claude::ClaudePolicy;

#[rustfmt::skip]
const SYSTEM_DIRECTORIES: &[&str] = &[
    "Applications", "Library", "System", "Users", "bin", "boot", "dev", "etc", "home", "lib", "opt", "root", "sbin", "tmp",
    "usr", "var",
];

struct Guard<'a, 'r> {
    policy: &'a ClaudePolicy,
    request: &'a Request<'r>,
    changes_directory: bool,
}

/// Adds a reason for each removal of a critical path, also inside `sh -c`.
pub(super) fn check(
    policy: &ClaudePolicy,
    request: &Request<'_>,
    script: &Script<'_>,
    reading: Option<&Reading<'_>>,
    verdict: &mut Verdict,
) {
    if !script.source.contains("rm") {
        return;
    }
    let moves = |command: &Command<'_>| match &command.words[..] {
        [program, rest @ ..] if program.text == "cd" || program.text == "pushd" => {
            rest.first().is_none_or(|target| path::resolve(request.cwd, &target.text) != request.cwd)
        }
        _ => false,
    };
    let guard = Guard { policy, request, changes_directory: script.commands.iter().any(moves) };
    for command in &script.commands {
        let mut add = |reason| verdict.add(Reason::builtin(Decision::Ask, reason).at(command.span.clone()));
        let part = reading.and_then(|reading| reading.parts.iter().find(|part| std::ptr::eq(part.command, command)));
        let start = if part.is_some() {
            wrappers::checked_command(&command.words).unwrap_or(0)
        } else {
            innermost(&command.words)
        };
        let words = &command.words[start..];
        let known =
            |index: usize| part.map(|part| &*part.arguments[start + index]).filter(|value| !value.contains(UNKNOWN));
        if guard.stops(words, known) {
            add(&reasons::CRITICAL_REMOVAL);
        }
        let [shell, option, line, ..] = &words[innermost(words)..] else { continue };
        let is_shell = matches!(path::name(&shell.text), "bash" | "dash" | "ksh" | "sh" | "zsh");
        if !(is_shell && option.text.starts_with('-') && option.text.ends_with('c')) {
            continue;
        }
        let inner = Script::parse(&line.text);
        for removal in &inner.commands {
            let words = &removal.words[innermost(&removal.words)..];
            let gates =
                || policy.commands.gates_for(&spelling::written(inner.source, removal), words, &mut Verdict::default());
            if guard.stops(words, |_| None) {
                add(&reasons::CRITICAL_REMOVAL_IN_SCRIPT);
            } else if words.first().is_some_and(|program| operands::removes(&program.text)) && gates().deny.is_some() {
                add(&reasons::DENIED_IN_SCRIPT);
            }
        }
    }
}

fn innermost(words: &[Word<'_>]) -> usize {
    std::iter::successors(Some(0), |start| Some(start + wrapped_command(&words[*start..])?)).last().unwrap_or(0)
}

impl Guard<'_, '_> {
    /// Whether `words` remove a critical path. `known` gives a word's value, where the line's variables settle it.
    fn stops<'v>(&self, words: &[Word<'_>], known: impl Fn(usize) -> Option<&'v str>) -> bool {
        !self.request.as_granted
            && words.first().is_some_and(|program| operands::removes(&program.text))
            && words.iter().enumerate().skip(1).filter(|(_, word)| !word.text.starts_with('-')).any(|(index, word)| {
                match (known(index).or(word.literal()), word.expansions.first()) {
                    (Some(operand), _) => !operand.is_empty() && self.is_critical(operand),
                    (None, Some(first)) if first.in_text.start == 0 => match word.text.split_at(first.in_text.end) {
                        ("$HOME" | "${HOME}", rest) => self.is_critical(&format!("~{rest}")),
                        ("$PWD" | "${PWD}" | "$(pwd)", rest) => self.is_critical(&format!(".{rest}")),
                        // An empty variable would leave the root, or a directory just below it.
                        (_, rest) => rest.strip_prefix('/').is_some_and(|name| {
                            matches!(name, "" | "*") || name.starts_with('$') || SYSTEM_DIRECTORIES.contains(&name)
                        }),
                    },
                    _ => false,
                }
            })
    }

    fn is_critical(&self, operand: &str) -> bool {
        let absolute = path::resolve_with_home(self.request.cwd, self.policy.home(), operand);
        let emptied = absolute.strip_suffix("/*");
        let directory = emptied.unwrap_or(&absolute);
        let is_unresolvable = operand.contains("..")
            || directory.contains('*')
            || (self.changes_directory && !operand.starts_with(['/', '~']));
        (emptied.is_some() && is_unresolvable)
            || path::parent(directory).is_none_or(|parent| parent == "/")
            || directory == self.policy.home()
            || [self.request.cwd, self.policy.start()]
                .into_iter()
                .chain(
                    self.policy.setup.additional_directories.iter().map(String::as_str).filter(|_| emptied.is_some()),
                )
                .any(|working| path::below(directory, working).is_some())
    }
}
