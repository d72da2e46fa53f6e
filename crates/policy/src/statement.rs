//! Commands as tree-sitter's Bash grammar sees them. Codex, Gemini CLI and OpenCode all parse with it, and
//! Claude Code cuts a command where they do.

use leastwise_shell::{Command, RedirectKind, Script, Span};

pub(crate) const KEYWORDS: [&str; 8] = ["declare", "export", "local", "readonly", "typeset", "unset", "unsetenv", "["];

/// The command without the redirections after it, which that grammar hangs on a statement around it.
pub(crate) fn bare_span(command: &Command<'_>) -> Span {
    let strings = command.redirects.iter().filter(|it| it.kind == RedirectKind::HereString).map(|it| it.span.end);
    let last_word = command.words.last().map_or(command.span.end, |word| word.span().end);
    command.span.start..strings.fold(last_word, usize::max)
}

/// Whether that grammar takes it for a declaration or a test, and not for a command.
pub(crate) fn is_syntax(command: &Command<'_>) -> bool {
    command.assignments.is_empty() && command.words.first().is_some_and(|word| KEYWORDS.contains(&word.raw))
}

/// Whether the line ends in a backslash that escapes nothing. Bash takes it as a letter, and these agents as an error.
pub(crate) fn is_cut_short(script: &Script<'_>) -> bool {
    script.source.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1
}

/// Whether anything in the script is redirected.
pub(crate) fn redirects(script: &Script<'_>) -> bool {
    script.commands.iter().any(|it| !it.redirects.is_empty())
        || script.constructs.iter().any(|it| !it.redirects.is_empty())
}

/// The words of `text`, if it is one command that expands nothing.
pub(crate) fn plain_words(text: &str) -> Option<Vec<String>> {
    let script = Script::parse(text);
    let [command] = &script.commands[..] else { return None };
    let is_plain = script.fault.is_none() && command.assignments.is_empty() && !redirects(&script);
    command.words.iter().map(|word| word.literal().filter(|_| is_plain).map(str::to_owned)).collect()
}
