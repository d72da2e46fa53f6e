//! Splits text into commands and words, and maps each decoded byte back to its source.
//!
//! Its input is any text that may embed a command: a rule, a JSON or TOML argument list, a regular expression or an
//! error message. A shell parser rejects most of those, so this lexer accepts the union of their syntaxes and never fails.

use std::borrow::Cow;
use std::ops::Range;

/// The syntactic role of a [`Word`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Argument,
    /// `"name":` in JSON, or `name =` in TOML and source code.
    Key,
    /// The word after `<<<`.
    HereString,
    /// The word after `<<`.
    HeredocDelimiter,
    /// The word after `<`, `>` or `>>`.
    RedirectTarget,
}

/// One word, with quotes and escapes removed.
pub(super) struct Word<'a> {
    pub text: Cow<'a, [u8]>,
    pub role: Role,
    /// Whether the word starts with a quote.
    pub is_quoted: bool,
    /// Whether the word is an alternative to the previous one, as `b` in `["-p", ["a", "b"]]`.
    pub is_alternative: bool,
    /// Whether `(` follows, as after a function name.
    pub is_function: bool,
    /// The source offset of a borrowed `text`.
    start: usize,
    /// The source range of each byte of an owned `text`.
    byte_sources: Vec<Range<u32>>,
}

impl Word<'_> {
    /// The source range of the non-empty `range` of `text`.
    pub fn map_to_source(&self, range: Range<usize>) -> Range<usize> {
        match self.text {
            Cow::Borrowed(_) => self.start + range.start..self.start + range.end,
            Cow::Owned(_) => {
                let (first, last) = (&self.byte_sources[range.start], &self.byte_sources[range.end - 1]);
                self.start + first.start as usize..self.start + last.end as usize
            }
        }
    }

    /// Whether `text` differs from its source by more than enclosing quotes.
    pub fn is_decoded(&self) -> bool {
        matches!(self.text, Cow::Owned(_))
    }

    /// Whether `text` is a single-letter or long option.
    pub fn is_option(&self) -> bool {
        match &*self.text {
            [b'-', b'-', first, ..] | [b'-', first, ..] => first.is_ascii_alphabetic(),
            // Windows programs take `/name` and `/name:value`.
            [b'/', name @ ..] => {
                let length = name.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
                length > 0 && matches!(name.get(length), None | Some(b':' | b'='))
            }
            _ => false,
        }
    }
}

/// What ends a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Terminator {
    Pipe,
    Other,
}

/// How [`Masked`](crate::Masked) writes a line break.
const LINE_BREAK_SYMBOL: &[u8] = "⏎".as_bytes();

/// The bytes that need no decoding and never end a word.
static IS_LITERAL: [bool; 256] = {
    let (mut table, mut index) = ([true; 256], 0);
    while index < table.len() {
        table[index] = index > 32
            && !matches!(index as u8, b'"' | b'\'' | b'`' | b'\\' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
            && !matches!(index as u8, b'[' | b',' | 0xe2);
        index += 1;
    }
    table
};

pub(super) struct Lexer<'a> {
    text: &'a [u8],
    index: usize,
    /// Whether a program name ended in an escaped space, so that the text is an escaped regular expression.
    is_regex: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, index: 0, is_regex: false }
    }

    /// Replaces `words` with the next command. Returns `None` at the end of the text.
    pub fn read_command(&mut self, words: &mut Vec<Word<'a>>) -> Option<Terminator> {
        words.clear();
        self.text.get(self.index)?;
        let (mut role, mut list_depth, mut punctuation) = (Role::Argument, 0_usize, b'{');
        loop {
            let rest = &self.text[self.index..];
            let length = match rest {
                [] => return Some(Terminator::Other),
                [b'\n', after @ ..] if b",[".contains(&punctuation) || starts_argument_list(after) => 1,
                [b'|', b'|', ..] => return self.end_command(2, Terminator::Other),
                [b'|', ..] => return self.end_command(1, Terminator::Pipe),
                [b'\n' | b';' | b'&' | b'}', ..] | [b'{', b'"' | b'\'' | 0..=b' ', ..] => {
                    return self.end_command(1, Terminator::Other);
                }
                _ if rest.starts_with(LINE_BREAK_SYMBOL) => return self.end_command(3, Terminator::Other),
                [0..=b' ' | b'(' | b')' | b'`', ..] => 1,
                [b'\\', b'\n' | b'\r', ..] => 2 + usize::from(rest[1..].starts_with(b"\r\n")),
                [b'\\', b' ', ..] if self.is_regex => 2,
                // An operator, escaped in a regular expression.
                [b'\\', b'|' | b'&' | b'<' | b'>', ..] => 1,
                [b'\\', b's', after @ ..] => 2 + usize::from(matches!(after, [b'+' | b'*', ..])),
                [b'=', b' ', ..] | [b'=', b'>', b' ', ..] | [b':', b'=', b' ', ..] => {
                    words.last_mut().into_iter().for_each(|word| word.role = Role::Key);
                    2
                }
                [byte @ (b',' | b']'), ..] => {
                    (punctuation, list_depth) = (*byte, list_depth.saturating_sub(usize::from(*byte == b']')));
                    1
                }
                [b'[', after @ ..] if starts_list(after) => {
                    (punctuation, list_depth) = (b'[', list_depth + 1);
                    1
                }
                [b'<', b'(', ..] => 2,
                [b'<' | b'>', ..] if measure_placeholder(rest) == 0 => {
                    let length;
                    (role, length) = match rest {
                        [b'<', b'<', b'<', ..] => (Role::HereString, 3),
                        [b'<', b'<', after @ ..] => (Role::HeredocDelimiter, 2 + usize::from(after.starts_with(b"-"))),
                        [b'>', b'&', ..] => (Role::RedirectTarget, 2),
                        _ => (Role::RedirectTarget, 1),
                    };
                    length
                }
                _ => {
                    let mut word = self.read_word(words.is_empty(), b"{,".contains(&punctuation));
                    word.is_alternative = list_depth > 1 && punctuation == b',';
                    if role != Role::Argument {
                        word.role = std::mem::replace(&mut role, Role::Argument);
                    }
                    let is_descriptor = matches!(*word.text, [b'0'..=b'9']) && self.peek(0) == Some(b'>');
                    words.extend((!is_descriptor).then_some(word));
                    punctuation = b' ';
                    0
                }
            };
            self.index += length;
        }
    }

    fn end_command(&mut self, length: usize, terminator: Terminator) -> Option<Terminator> {
        self.index += length;
        Some(terminator)
    }

    fn peek(&self, distance: usize) -> Option<u8> {
        self.text.get(self.index + distance).copied()
    }

    /// Reads at least one byte.
    fn read_word(&mut self, is_first: bool, may_be_key: bool) -> Word<'a> {
        let (start, mut role) = (self.index, Role::Argument);
        let (mut quote_count, mut has_escape) = (0, false);
        loop {
            self.index += self.text[self.index..].iter().take_while(|byte| IS_LITERAL[usize::from(**byte)]).count();
            let (before, rest) = (&self.text[start..self.index], &self.text[self.index..]);
            self.index += match rest {
                [b'"' | b'\'', ..] => {
                    let Some(length) = measure_quoted(rest) else {
                        self.index += 1;
                        continue;
                    };
                    (quote_count, self.index) = (quote_count + 1, self.index + length);
                    match &rest[length..] {
                        [b':', ..] if may_be_key && before.is_empty() => role = Role::Key,
                        [b',' | b']' | b'}', ..] => {}
                        _ => continue,
                    }
                    break;
                }
                [b'\\', b'\n' | b'\r', ..] => break,
                [b'\\', b' ', ..]
                    if self.is_regex || is_first && !before.starts_with(b"/") && !has_backslash(before) =>
                {
                    self.is_regex = true;
                    self.index += usize::from(before.is_empty());
                    break;
                }
                // In `CORP\sam` it is a separator and a letter, and no character class.
                [b'\\', b's', next, ..]
                    if !next.is_ascii_lowercase() || !before.last().is_some_and(u8::is_ascii_uppercase) =>
                {
                    break;
                }
                [b'\\', ..] => {
                    has_escape = true;
                    rest.len().min(2)
                }
                [b'[', after @ ..] if before.ends_with(b"=") && starts_list(after) => break,
                [b',', 0..=b' ' | b'"' | b'\'', ..] => break,
                [b'<', ..] if measure_placeholder(rest) > 0 => measure_placeholder(rest),
                [b'[' | b',' | 0xe2, ..] if !rest.starts_with(LINE_BREAK_SYMBOL) => 1,
                _ => break,
            };
        }
        let source = &self.text[start..self.index];
        let is_quoted = quote_count > 0 && matches!(source[0], b'"' | b'\'');
        let is_function = self.peek(0) == Some(b'(');
        self.index += usize::from(role == Role::Key);
        let is_plain_string =
            quote_count == 1 && is_quoted && source.last() == source.first() && !has_backslash(source);
        let (text, start, byte_sources) = if quote_count == 0 && !has_escape {
            (Cow::Borrowed(source), start, Vec::new())
        } else if is_plain_string && measure_quoted(source) == Some(source.len()) {
            (Cow::Borrowed(&source[1..source.len() - 1]), start + 1, Vec::new())
        } else {
            let (text, byte_sources) = decode_word(source, self.is_regex);
            (Cow::Owned(text), start, byte_sources)
        };
        Word { text, role, is_quoted, is_alternative: false, is_function, start, byte_sources }
    }
}

fn has_backslash(text: &[u8]) -> bool {
    memchr::memchr(b'\\', text).is_some()
}

/// Whether the text after a `[` continues as a list of strings.
fn starts_list(text: &[u8]) -> bool {
    matches!(text, [b'"' | b'\'' | b'[' | 0..=b' ', ..])
}

/// Whether a line of TOML holds the arguments for the `command` on the previous line.
fn starts_argument_list(line: &[u8]) -> bool {
    line[..line.len().min(32)].trim_ascii_start().starts_with(b"args")
}

/// The length of a placeholder such as `<secret>` at the start of `text`, or 0.
fn measure_placeholder(text: &[u8]) -> usize {
    let name_length = text.iter().skip(1).take_while(|byte| byte.is_ascii_alphabetic() || b"_-".contains(byte)).count();
    if text[0] == b'<' && name_length > 0 && text.get(name_length + 1) == Some(&b'>') { name_length + 2 } else { 0 }
}

/// The length of the quoted string at the start of `text`, with both quotes, if it closes on the same line.
fn measure_quoted(text: &[u8]) -> Option<usize> {
    let (quote, mut index) = (text[0], 1);
    loop {
        index += memchr::memchr3(quote, b'\\', b'\n', text.get(index..)?)?;
        match text[index] {
            b'\n' => return None,
            b'\\' => index += 1 + usize::from(quote == b'"'),
            _ => return Some(index + 1),
        }
    }
}

/// Removes quotes and escapes, and returns the bytes with the range of `source` that each came from.
fn decode_word(source: &[u8], is_regex: bool) -> (Vec<u8>, Vec<Range<u32>>) {
    let (mut text, mut byte_sources) = (Vec::with_capacity(source.len()), Vec::with_capacity(source.len()));
    let (mut index, mut open_quote) = (0, None);
    while index < source.len() {
        let rest = &source[index..];
        let (byte, length) = match (open_quote, rest) {
            (None, [b'$', b'\'', ..]) if index == 0 || source[index - 1] == b'=' => (None, 1),
            (None, [quote @ (b'"' | b'\''), ..]) if measure_quoted(rest).is_some() => {
                open_quote = Some(*quote);
                (None, 1)
            }
            (Some(quote), [byte, ..]) if quote == *byte => {
                open_quote = None;
                (None, 1)
            }
            (Some(b'"'), [b'\\', b'n', ..]) => (Some(b'\n'), 2),
            (Some(b'"'), [b'\\', b't' | b'r', ..]) => (Some(b' '), 2),
            (Some(b'"'), [b'\\', b'u', b'0', b'0', high @ b'0'..=b'7', low, ..]) if low.is_ascii_hexdigit() => {
                (char::from(*low).to_digit(16).map(|low| (high - b'0') * 16 + low as u8), 6)
            }
            // A regular expression that separates its words with spaces or `\s+` does not set `is_regex`.
            (_, [b'\\', b'-', ..]) => (Some(b'-'), 2),
            (_, [b'\\', byte, ..])
                if !byte.is_ascii_alphanumeric() && (open_quote != Some(b'\'') || is_regex && *byte != b'\'') =>
            {
                (Some(*byte), 2)
            }
            _ => (Some(rest[0]), 1),
        };
        if let Some(byte) = byte {
            text.push(byte);
            byte_sources.push(index as u32..(index + length) as u32);
        }
        index += length;
    }
    (text, byte_sources)
}
