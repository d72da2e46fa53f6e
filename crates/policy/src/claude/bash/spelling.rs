//! The texts of a simple command that rules are matched against.

use std::borrow::Cow;

use leastwise_model::{Verdict, path};
use leastwise_shell::{Command, MAX_DEPTH};

use super::operands;
use super::pattern::first_word;
use super::rules::CommandRules;
use super::wrappers::{self, Behind};
use crate::claude::path_rules::Matches;
use crate::statement;

/// A command as written, without its trailing redirections and with its program unquoted.
pub(super) fn written<'a>(line: &'a str, command: &Command<'_>) -> Cow<'a, str> {
    let text = &line[statement::bare_span(command)];
    match command.words.first() {
        Some(program) if program.raw != program.text && !program.text.contains(' ') => {
            Cow::Owned(text.replacen(program.raw, &program.text, 1))
        }
        _ => Cow::Borrowed(text),
    }
}

/// A command as allow rules see it. One with a variable or a line break is written out again from its `arguments`.
pub(super) fn for_grants<'a>(line: &'a str, command: &Command<'_>, arguments: &[Cow<'_, str>]) -> Cow<'a, str> {
    let text = written(line, command);
    let names_variable = |rest: &str| rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    let has_variable = text.contains('$') && text.split('$').skip(1).any(names_variable);
    if !has_variable && !text.contains('\n') {
        return text;
    }
    let assignments =
        command.assignments.iter().map(|it| Cow::Owned(format!("{}={}", it.name, quoted(&it.value.text))));
    Cow::Owned(assignments.chain(arguments.iter().map(|argument| quoted(argument))).collect::<Vec<_>>().join(" "))
}

fn quoted(argument: &str) -> Cow<'_, str> {
    if !argument.is_empty() && !argument.bytes().any(|byte| b"\"'\\ \t\n$`;|&<>(){}*?[]~#".contains(&byte)) {
        return Cow::Borrowed(argument);
    }
    Cow::Owned(format!("'{}'", argument.replace('\'', r"'\''")))
}

impl CommandRules {
    /// The allow rules that match a command's `text`, as it stands, unwrapped, or behind a bare `xargs`.
    pub(super) fn grants_for(&self, text: &str, guards_reads: bool, verdict: &mut Verdict) -> Matches {
        let mut found = Matches::default();
        self.granting(text, &mut found, verdict);
        let unwrapped = wrappers::unwrapped(text);
        if unwrapped.len() < text.len() {
            self.granting(unwrapped, &mut found, verdict);
        }
        if let Some(inner) = unwrapped.strip_prefix("xargs ").map(str::trim_start)
            && operands::takes_any_files(first_word(inner), guards_reads)
        {
            self.granting_by_wildcard(inner, &mut found, verdict);
        }
        found
    }

    /// The deny and ask rules that match a command as written, or unquoted, or behind any wrapper or directory.
    pub(super) fn gates_for(&self, text: &str, arguments: &[impl AsRef<str>], verdict: &mut Verdict) -> Matches {
        let mut found = Matches::default();
        self.gating(text, &mut found, verdict);
        let unwrapped = wrappers::unwrapped(text);
        if unwrapped.len() < text.len() {
            self.gating(unwrapped, &mut found, verdict);
        }
        self.gating_arguments(arguments, &mut found, verdict);
        found
    }

    fn gating_arguments(&self, mut arguments: &[impl AsRef<str>], found: &mut Matches, verdict: &mut Verdict) {
        for _ in 0..MAX_DEPTH {
            let Some((program, rest)) = arguments.split_first() else { return };
            let (program, name) = (program.as_ref(), path::name(program.as_ref()));
            for program in [program, name].into_iter().take(if name == program { 1 } else { 2 }) {
                if self.may_gate(program) {
                    let joined = rest.iter().fold(program.to_owned(), |text, word| text + " " + word.as_ref());
                    self.gating(&joined, found, verdict);
                }
            }
            match wrappers::behind(arguments) {
                Some(Behind::Words(start)) => arguments = &arguments[start..],
                Some(Behind::Line(line)) => return self.gating(line, found, verdict),
                None => return,
            }
        }
    }
}
