//! Tests that Claude Code makes on the raw text of a line, with no parser.

use leastwise_shell::assigned_name;

/// How a byte is quoted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Bare,
    Single,
    Double,
    /// After a backslash.
    Escaped,
    /// A quote or backslash that is doing its job.
    Mark,
}

/// Each byte of `text` with its position and quoting. Heredocs, comments and substitutions are not known here.
pub(super) fn scan(text: &str) -> impl Iterator<Item = (usize, u8, Quoting)> {
    let (mut state, mut escaped) = (Quoting::Bare, false);
    text.bytes().enumerate().map(move |(at, byte)| {
        let quoting = match (state, byte) {
            _ if std::mem::take(&mut escaped) => Quoting::Escaped,
            (Quoting::Bare | Quoting::Double, b'\\') => {
                escaped = true;
                Quoting::Mark
            }
            (Quoting::Bare, b'\'' | b'"') => {
                state = if byte == b'"' { Quoting::Double } else { Quoting::Single };
                Quoting::Mark
            }
            (Quoting::Single, b'\'') | (Quoting::Double, b'"') => {
                state = Quoting::Bare;
                Quoting::Mark
            }
            _ => state,
        };
        (at, byte, quoting)
    })
}

/// Whether bash, zsh and Claude Code's parser might disagree about `line`.
pub(super) fn is_ambiguous(line: &str) -> bool {
    let bytes = line.as_bytes();
    let suspect = |(at, byte): (usize, &u8)| {
        let (before, after) = (at.checked_sub(1).map(|at| bytes[at]), &bytes[at + 1..]);
        match byte {
            b'\\' => match after.first() {
                Some(b' ' | b'\t') => true,
                Some(b'\n') => before.is_some_and(|before| !b" \t\n\\".contains(&before)),
                _ => false,
            },
            b'=' => {
                before.is_none_or(|before| before.is_ascii_whitespace() || b";&|".contains(&before))
                    && after.first().is_some_and(|next| next.is_ascii_alphabetic() || *next == b'_')
            }
            b'~' => after.starts_with(b"["),
            b'<' => skip_digits(after).strip_prefix(b"-").is_some_and(|rest| skip_digits(rest).starts_with(b">")),
            b'\t' | b'\n' => false,
            0xc2 | 0xe1..=0xe3 | 0xef => line[at..].starts_with(is_invisible),
            _ => byte.is_ascii_control(),
        }
    };
    let is_ordinary = |byte: u8| matches!(byte, b' '..=b';' | b'>'..=b'[' | b']'..=b'}');
    // With no early exit, sixteen bytes are tested in one step.
    let odd = bytes
        .chunks(16)
        .zip((0..).step_by(16))
        .filter(|(run, _)| !run.iter().fold(true, |all, it| all & is_ordinary(*it)));
    odd.flat_map(|(run, start)| (start..).zip(run)).any(|(at, byte)| !is_ordinary(*byte) && suspect((at, byte)))
        || (line.contains('{') && has_quote_in_braces(line))
}

fn skip_digits(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|byte| byte.is_ascii_digit()).count()..]
}

fn is_invisible(character: char) -> bool {
    (character.is_whitespace() && character != '\u{85}') || matches!(character, '\u{200b}' | '\u{feff}')
}

fn has_quote_in_braces(line: &str) -> bool {
    let mut open = false;
    scan(line).any(|(_, byte, quoting)| {
        match byte {
            b'{' => open |= quoting == Quoting::Bare,
            b'}' => open = false,
            _ => {}
        }
        open && matches!(byte, b'\'' | b'"')
    })
}

/// Whether `word` is a concatenation in which the parser sees a brace list, quoted or not.
pub(super) fn looks_like_brace_list(word: &str) -> bool {
    if !word.contains('{') {
        return false;
    }
    let is_list = |text: &str| text.contains(',') || text.contains("..");
    let is_one_string = word.starts_with(['\'', '"'])
        && scan(word)
            .find(|(at, byte, quoting)| *at > 0 && *quoting == Quoting::Mark && *byte != b'\\')
            .is_none_or(|(at, ..)| at + 1 == word.len());
    let closed_list = word
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'))
        .any(|(inside, _)| is_list(inside) && !inside.contains(char::is_whitespace));
    !is_one_string
        && (closed_list
            || (is_list(word) && scan(word).any(|(_, byte, quoting)| byte == b'{' && quoting == Quoting::Bare)))
}

/// `text` without its leading `NAME=value` word, if that has a value that needs no quoting, and that word's halves.
pub(super) fn split_assignment(text: &str) -> Option<(&str, &str, &str)> {
    let (word, rest) = text.split_once([' ', '\t'])?;
    let value = word.strip_prefix(assigned_name(word)?)?.strip_prefix('=')?;
    let simple =
        !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_./:-".contains(&byte));
    simple.then(|| (&word[..word.len() - value.len() - 1], value, rest.trim_start_matches([' ', '\t'])))
}
