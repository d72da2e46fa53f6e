//! Tests on one argument of a command that several agents make alike.

pub(crate) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `command` of a `sed` script is `5p` or `5,9p`.
pub(crate) fn prints_numbered_lines(command: &str) -> bool {
    command.strip_suffix('p').is_some_and(|range| range.splitn(2, ',').all(is_number))
}

/// Whether `word` is a group of short options with `letter` among them.
pub(crate) fn has_short_option(word: &str, letter: char) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.contains(letter)
}

/// Whether `file` starts as `~name` does.
pub(crate) fn is_in_other_home(file: &str) -> bool {
    file.strip_prefix('~').is_some_and(|rest| !rest.is_empty() && !rest.starts_with('/'))
}

/// The characters that make a path a pattern.
pub(crate) const WILDCARDS: [char; 3] = ['*', '?', '['];
