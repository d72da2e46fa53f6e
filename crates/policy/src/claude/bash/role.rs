//! Which question a rule's own text can answer: one about a simple command, or one about a whole line.

use leastwise_shell::Script;

use super::reading::{self, Heredocs};
use super::{hazards, regular, spelling};

/// What a text can be matched as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::claude) enum Role {
    /// One simple command. Matching it as a line adds nothing.
    Part,
    /// Only a whole line.
    Line,
    /// A simple command in one line, and a whole line with other effects.
    Both,
}

pub(super) fn role_of(text: &str, home: &str) -> Role {
    let is_part = |script: &Script<'_>| {
        reading::read(script, home, Heredocs::Strict).is_ok_and(|reading| {
            reading.parts.iter().all(|part| hazards::of(part).is_none())
                && reading.parts.iter().any(|it| spelling::for_grants(script.source, it.command, &it.arguments) == text)
        })
    };
    let script = Script::parse(text);
    if is_part(&script) {
        let is_alone = matches!(&script.commands[..], [only] if only.redirects.is_empty());
        return if is_alone && script.constructs.is_empty() && regular::is_regular_line(&script) {
            Role::Part
        } else {
            Role::Both
        };
    }
    // A program is matched without its quotes, and a test as it stands.
    if text.starts_with("[[") || is_part(&Script::parse(&with_quoted_program(text))) { Role::Both } else { Role::Line }
}

pub(in crate::claude) fn with_quoted_program(text: &str) -> String {
    let (program, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    format!("'{}'{rest}", program.replace('\'', r"'\''"))
}
