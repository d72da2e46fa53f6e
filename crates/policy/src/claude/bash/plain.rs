//! The shell syntax that lets a command run unprompted inside an app. A terminal has no such condition.

use leastwise_model::AgentVersion;
use leastwise_shell::{
    Command, Construct, ConstructKind, ExpansionKind, Joint, Redirect, RedirectKind, Script, Span, Word,
};

use super::quoting::{self, Quoting};
use crate::claude::versions;

/// The operators of `[ … ]` and `[[ … ]]` that test a file.
const FILE_TESTS: &[&str] = &["-L", "-d", "-e", "-f", "-r", "-s", "-w", "-x"];

/// The variables that a plain line may set before a command.
const PLAIN_VARIABLES: &[&str] = &["CI", "FORCE_COLOR", "LANG", "LC_ALL", "NO_COLOR", "TZ"];

/// What approves the commands of a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Approval {
    /// The read-only list, or a mode that accepts file commands.
    BuiltIn,
    /// Allow rules. A line may then also pass text in a quoted heredoc.
    Rule,
}

/// Whether `script` has only the shell syntax that release `version` accepts as plain.
pub(super) fn is_plain_line(script: &Script<'_>, version: AgentVersion, approval: Approval) -> bool {
    if script.commands.iter().any(|command| command.words.first().is_some_and(|program| program.raw == "time")) {
        return false;
    }
    if version < versions::APP_CHECKS_PARSED_LINE {
        return script.constructs.is_empty()
            && script.commands.iter().all(|command| command.assignments.is_empty())
            && is_plain_text(script.source, |_| false);
    }
    let is_plain_construct = |construct: &Construct<'_>| match construct.kind {
        ConstructKind::Test => {
            is_file_test(&script.source[construct.span.clone()]) && !is_piped(script, &construct.span)
        }
        // It is judged with the word that holds it.
        ConstructKind::Substitution => true,
        _ => false,
    };
    let mut outer_commands = script.commands.iter().filter(|command| command.within.is_none());
    script.constructs.iter().all(is_plain_construct)
        && super::regular::is_regular_line(script)
        && outer_commands.all(|command| is_plain_command(script, command, approval))
        && !script.source.contains(";#")
}

fn is_piped(script: &Script<'_>, span: &Span) -> bool {
    let (before, after) = (script.source[..span.start].trim_end(), script.source[span.end..].trim_start());
    before.ends_with('|') && !before.ends_with("||") || after.starts_with('|') && !after.starts_with("||")
}

fn is_plain_command(script: &Script<'_>, command: &Command<'_>, approval: Approval) -> bool {
    let Some(program) = command.words.first() else { return approval == Approval::Rule && script.commands.len() == 1 };
    if command.joint == Joint::Pipe && !script.source[..command.span.start].trim_end().ends_with('|') {
        return false;
    }
    if program.raw == "[" {
        return is_file_test(&script.source[command.span.clone()]) && !is_piped(script, &command.span);
    }
    let is_message = |option: &Word<'_>, value: &Word<'_>| {
        approval == Approval::Rule
            && matches!(option.raw, "-am" | "-m" | "--body" | "--message")
            && value.raw.starts_with("\"$(cat <<'")
    };
    let is_plain_redirect = |redirect: &Redirect<'_>| match redirect.kind {
        RedirectKind::Heredoc => {
            approval == Approval::Rule
                && redirect.target.raw.starts_with('\'')
                && !script.source[redirect.span.clone()].starts_with("<<-")
        }
        _ => is_plain_text(&script.source[redirect.span.clone()], |byte| !byte.is_ascii()),
    };
    program.raw != "export"
        && is_plain_word(program, false)
        && command.assignments.iter().all(|assignment| {
            PLAIN_VARIABLES.contains(&assignment.name)
                && !assignment.value.text.contains(' ')
                && is_plain_word(&assignment.value, false)
        })
        && command
            .words
            .array_windows()
            .all(|[previous, word]| is_plain_word(word, program.raw == "echo") || is_message(previous, word))
        && command.redirects.iter().all(|redirect| redirect.span.start > program.start && is_plain_redirect(redirect))
}

/// Whether `text` is a bracketed test of one unquoted file, such as `[ ! -f a ]`.
fn is_file_test(text: &str) -> bool {
    let words: Vec<_> = text.split_ascii_whitespace().filter(|word| *word != "!").collect();
    matches!(words[..], [_, operator, file, _]
        if FILE_TESTS.contains(&operator) && !file.contains(['\'', '"', '*', '?']) && is_plain_text(file, |_| false))
}

fn is_plain_word(word: &Word<'_>, allows_variables: bool) -> bool {
    if word.raw.bytes().all(|byte| byte == b'=') {
        return true;
    }
    let is_variable = |kind| allows_variables && kind == ExpansionKind::Variable;
    let has_classes = word.raw.contains('[') && has_only_character_classes(word.raw);
    word.expansions.iter().all(|expansion| is_variable(expansion.kind))
        && is_plain_text(word.raw, |byte| match byte {
            b'$' => !word.expansions.is_empty(),
            b'[' | b']' | b'!' => has_classes,
            _ => !byte.is_ascii(),
        })
}

/// Whether the unquoted brackets of `word` pair up as glob classes, and no assignment follows one.
fn has_only_character_classes(word: &str) -> bool {
    let mut class_start = None;
    let is_balanced =
        quoting::scan(word).filter(|(.., quoting)| *quoting == Quoting::Bare).all(|(index, byte, _)| match byte {
            b'[' => class_start.replace(index).is_none(),
            b']' => class_start.take().is_some_and(|start| index > start + 1),
            b'!' => class_start.is_some(),
            _ => true,
        });
    is_balanced && class_start.is_none() && !word.contains("]=")
}

/// Whether `line` is only words, quotes and simple redirections, joined by `&&`, `||`, `;` and `|`.
///
/// `is_accepted` selects further bytes that count as literal.
fn is_plain_text(line: &str, is_accepted: impl Fn(u8) -> bool) -> bool {
    let bytes = line.as_bytes();
    let mut last_mark = None;
    let characters_are_plain = quoting::scan(line).all(|(at, byte, quoting)| {
        let (before, after) = (&bytes[..at], &bytes[at + 1..]);
        let starts_word = |before: &[u8]| before.last().is_none_or(|last| b" \t;&|<>".contains(last));
        match (quoting, byte) {
            _ if is_accepted(byte) => {}
            (Quoting::Mark, b'\'' | b'"') => last_mark = last_mark.xor(Some(byte)),
            (Quoting::Escaped, b'\n') | (Quoting::Double, b'`') => return false,
            (Quoting::Double, b'$') => return after.first().is_none_or(|next| !starts_expansion(*next)),
            (Quoting::Bare, b'#') => return !starts_word(before),
            (Quoting::Bare, b'=') => return !starts_word(before) && !after.starts_with(b"="),
            (Quoting::Bare, b'~') => return !starts_word(before) && !before.ends_with(b"=") && !before.ends_with(b":"),
            (Quoting::Bare, b'<') => return !after.starts_with(b"<") && !after.starts_with(b"&") && before != b"0",
            (Quoting::Bare, b'>') => {
                let other_descriptor = matches!(before, [rest @ .., b'0' | b'3'..=b'9'] if starts_word(rest));
                return !other_descriptor && !after.starts_with(b"|");
            }
            (Quoting::Bare, b'&') if before.ends_with(b">") => return matches!(after.first(), Some(b'1' | b'2')),
            (Quoting::Bare, b'&') => return before.ends_with(b"&") || after.starts_with(b"&"),
            (Quoting::Bare, _) => return byte.is_ascii_alphanumeric() || b" \t_-./:,@+%^*?;|".contains(&byte),
            _ => {}
        }
        true
    });
    characters_are_plain && last_mark.is_none() && !line.trim_end().ends_with(';')
        || line.trim_end().ends_with("\\;") && characters_are_plain
}

fn starts_expansion(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_({[?$!#@*-".contains(&byte)
}
