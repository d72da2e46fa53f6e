//! The shell syntax that an allow rule can approve inside an app. It includes all that is [plain](super::plain).

use leastwise_shell::{Command, ConstructKind, Redirect, RedirectKind, Script, Word};

use super::quoting::{self, Quoting};

/// Whether `script` has none of the forms that an app prompts for in spite of a wildcard rule.
pub(super) fn is_regular_line(script: &Script<'_>) -> bool {
    let mut tests = script.constructs.iter().filter(|construct| construct.kind == ConstructKind::Test);
    script.fault.is_none()
        && script.commands.iter().all(|command| is_regular_command(script.source, command))
        && tests.all(|test| !script.source[test.span.clone()].contains(['=', '~', '&', '|', '*']))
}

fn is_regular_command(source: &str, command: &Command<'_>) -> bool {
    let words = match &command.words[..] {
        [time, rest @ ..] if time.raw == "time" => rest,
        words => words,
    };
    let Some((program, arguments)) = words.split_first() else { return command.redirects.is_empty() };
    let is_regular_program = match program.raw {
        "[" => command.assignments.is_empty(),
        "declare" | "local" | "typeset" => false,
        "exit" => arguments.iter().all(|status| status.text.parse::<i32>().is_ok()),
        "export" => {
            command.span.start == program.start
                && command.redirects.is_empty()
                && arguments.iter().all(|operand| !operand.raw.starts_with(['\'', '"', '-']))
        }
        _ => !program.globs && !has_bare_byte(program, b"![]") || program.raw == "[[",
    };
    is_regular_program
        && (command.assignments.is_empty() || command.within.is_none())
        && words.iter().all(is_regular_word)
        && words.array_windows().all(|[previous, word]| {
            let is_option = previous.raw.starts_with('-') && previous.raw != "--" && !previous.raw.contains('=');
            is_option || !word.raw.starts_with("\"$(cat <<")
        })
        && command
            .redirects
            .iter()
            .all(|redirect| redirect.span.start > program.start && uses_standard_descriptors(source, redirect))
}

fn has_bare_byte(word: &Word<'_>, expected: &[u8]) -> bool {
    quoting::scan(word.raw).any(|(_, byte, quoting)| expected.contains(&byte) && quoting == Quoting::Bare)
}

fn is_regular_word(word: &Word<'_>) -> bool {
    if word.raw.starts_with("\"$(cat <<") {
        return true;
    }
    let names_other_home = word.raw.strip_prefix('~').is_some_and(|rest| !rest.is_empty() && !rest.starts_with('/'));
    let is_equals_expansion = word.raw.strip_prefix('=').is_some_and(|rest| !rest.is_empty() && !rest.starts_with('='));
    let brace_depth = quoting::scan(word.raw).try_fold(0_usize, |depth, (_, byte, quoting)| match (quoting, byte) {
        (Quoting::Bare, b'{') => Some(depth + 1),
        (Quoting::Bare, b'}') => depth.checked_sub(1),
        (Quoting::Escaped, b'\n') => None,
        _ => Some(depth),
    });
    !names_other_home && !is_equals_expansion && brace_depth == Some(0)
}

fn uses_standard_descriptors(source: &str, redirect: &Redirect<'_>) -> bool {
    let text = &source[redirect.span.clone()];
    !text.starts_with(|first| matches!(first, '0' | '3'..='9'))
        && !text.starts_with("<-")
        && (redirect.kind != RedirectKind::Duplicate || matches!(redirect.target.raw, "1" | "2"))
}
