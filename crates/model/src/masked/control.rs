//! Characters that steer a terminal, reorder text or hide in it.

use std::borrow::Cow;

pub(super) fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}')
}

/// `text` without them, and without the rest of each colour or title sequence.
pub(super) fn strip(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut stripped = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\n' => stripped.push('⏎'),
            '\t' => stripped.push(' '),
            '\x1b' => characters = after_sequence(characters.as_str()).chars(),
            _ if is_unsafe(character) => {}
            _ => stripped.push(character),
        }
    }
    Cow::Owned(stripped)
}

/// What follows the sequence that an escape character began. An unfinished one is kept, so it hides nothing.
fn after_sequence(rest: &str) -> &str {
    let after = match rest.split_at_checked(1) {
        Some(("[", body)) => body
            .trim_start_matches(|it: char| it.is_ascii_digit() || it == ';' || it == '?')
            .strip_prefix(|it: char| it.is_ascii_alphabetic()),
        Some(("]", body)) => {
            body.find(['\x07', '\x1b']).map(|end| body[end..].strip_prefix("\x1b\\").unwrap_or(&body[end..]))
        }
        _ => None,
    };
    after.unwrap_or(rest)
}
