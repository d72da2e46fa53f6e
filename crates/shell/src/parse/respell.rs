//! A line with other letters for those that the parser mishandles. Every byte keeps its place.

use std::borrow::Cow;

/// Has no meaning in a word, and can be no part of a name.
const LETTER: char = '%';

/// The parser can panic by cutting a character of several bytes in two. To a shell, all of those are letters.
pub(super) fn in_ascii(source: &str) -> Cow<'_, str> {
    let letter = |byte: u8| match byte {
        ..0x80 => char::from(byte),
        // These keep most delimiters of heredocs apart.
        0x80..0xc0 => char::from(b'a' + byte % 26),
        _ => LETTER,
    };
    if source.is_ascii() { source.into() } else { source.bytes().map(letter).collect() }
}

/// To a shell, a brace inside a word is a letter. The parser ends a word at `}`, and runs one that starts with `{` on
/// to the next `}`, over any commands between. It also cuts a `]` off the start of a word.
pub(super) fn without_literal_braces(source: &str) -> String {
    let separates = |byte: Option<&u8>| byte.is_none_or(|byte| b" \t\n;&|<>()`".contains(byte));
    let bytes = source.as_bytes();
    // Once a `${` holds quotes or expansions, which brace closes it takes a parser to tell.
    let (mut in_parameter, mut is_lost) = (false, false);
    let letter = |(at, character): (usize, char)| {
        let before = at.checked_sub(1).map(|at| &bytes[at]);
        let after = bytes.get(at + 1);
        is_lost |= in_parameter && "'\"\\`$".contains(character);
        match character {
            '{' if before == Some(&b'$') => in_parameter = true,
            '}' if std::mem::take(&mut in_parameter) || is_lost => {}
            '{' if !(separates(before) && after.is_some_and(|it| b" \t\n(".contains(it))) => return LETTER,
            '}' if !(separates(before) && separates(after)) => return LETTER,
            ']' if separates(before) && !separates(after) && !after.is_some_and(|it| b"]=".contains(it)) => {
                return LETTER;
            }
            _ => {}
        }
        character
    };
    source.char_indices().map(letter).collect()
}
