//! Which words of a logged call a rule may repeat.

use leastwise_model::Target;
use leastwise_shell::Program;

use super::harmless::extends;

/// Operands that tell nothing about whose command it was.
const PUBLIC_OPERANDS: [&str; 7] = ["--", ".", "./...", "HEAD", "main", "master", "origin"];

/// Whether `line` adds to `prefix` only options without values, public operands, and the name of one task.
pub(super) fn is_quotable(line: &str, prefix: &str) -> bool {
    let Some(rest) = line.strip_prefix(prefix).filter(|rest| rest.len() <= 60) else { return false };
    let mut others = rest.split(' ').skip(1).filter(|word| !is_public_argument(word));
    let is_task = |word: &str| {
        !prefix.contains(' ')
            && word.starts_with(char::is_alphabetic)
            && is_plain(word)
            && Program::find(prefix).is_some_and(Program::takes_tasks)
    };
    extends(line, prefix) && others.next().is_none_or(is_task) && others.next().is_none()
}

fn is_plain(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte))
}

fn is_public_argument(word: &str) -> bool {
    let (option, value) = word.split_once('=').unwrap_or((word, ""));
    let is_option = match option.strip_prefix("--") {
        Some(long) => {
            long.starts_with(char::is_lowercase) && long.bytes().all(|it| it.is_ascii_alphabetic() || it == b'-')
        }
        // A value can be glued to a short option, as in `-pSecret1`.
        None => option.strip_prefix('-').is_some_and(|short| {
            matches!(short.len(), 1..=2) && is_plain(short)
                || matches!(short.len(), 1..=6) && short.bytes().all(|it| it.is_ascii_lowercase())
        }),
    };
    PUBLIC_OPERANDS.contains(&word) || is_option && value.len() <= 3 && value.bytes().all(|it| it.is_ascii_digit())
}

/// Whether a rule for `target` names nothing of the user's own.
pub(super) fn is_public(target: &Target) -> bool {
    let Target::Command(line) = target else { return matches!(target, Target::Tool(name) if name == "WebSearch") };
    let mut program: Option<&Program> = None;
    line.split(' ').all(|word| {
        if program.is_some_and(|it| it.subcommand(word).is_some() || is_public_argument(word)) {
            return true;
        }
        program = Program::find(word).filter(|_| !word.contains('/'));
        program.is_some()
    })
}

/// A secret in a host's name escapes the mask once it is in lower case.
pub(crate) fn is_token(label: &str) -> bool {
    label.len() >= 16 && label.contains(|it: char| it.is_ascii_digit() || it == '_')
}
