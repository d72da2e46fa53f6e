//! A shell word with its quotes removed.

use std::borrow::Cow;

use crate::Span;

/// One word of a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word<'a> {
    /// As written.
    pub raw: &'a str,
    /// With quotes and escapes removed. Expansions stay as written.
    pub text: Cow<'a, str>,
    /// Where `raw` starts in the command line.
    pub start: usize,
    /// What the shell replaces when it runs, from left to right.
    pub expansions: Vec<Expansion>,
    /// Whether it holds an unquoted `*`, `?` or `[…]`.
    pub globs: bool,
    /// Whether it holds an unquoted `{a,b}` or `{1..3}`.
    pub braces: bool,
    /// Whether it holds what would end a word or start a command, so that the parser has read too far or too little.
    pub(crate) overruns: bool,
}

/// A part of a word that the shell replaces.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expansion {
    /// What it is.
    pub kind: ExpansionKind,
    /// Where it is in the command line.
    pub span: Span,
    /// Where it is in the word's `text`.
    pub in_text: Span,
    /// Whether it stands between double quotes.
    pub quoted: bool,
}

/// The kinds of [`Expansion`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExpansionKind {
    /// `$NAME`, `$1`, `$?`
    Variable,
    /// `${…}`
    Parameter,
    /// `$( … )` and backticks.
    Command,
    /// `<( … )` and `>( … )`
    Process,
    /// `$(( … ))`
    Arithmetic,
}

impl AsRef<str> for Word<'_> {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl<'a> Word<'a> {
    /// Where it is in the command line.
    pub fn span(&self) -> Span {
        self.start..self.start + self.raw.len()
    }

    /// Its value, if that needs no expansion.
    pub fn literal(&self) -> Option<&str> {
        self.expansions.is_empty().then_some(&self.text)
    }

    /// Removes the quoting from `source[span]`, given the expansions that the parser found in it.
    pub(crate) fn cook(source: &'a str, span: Span, mut expansions: Vec<Expansion>) -> Self {
        let start = span.start;
        let raw = source.get(span).unwrap_or_default();
        let mut word = Self {
            raw,
            text: Cow::Borrowed(raw),
            start,
            expansions: Vec::new(),
            globs: false,
            braces: false,
            overruns: false,
        };
        let is_special = |byte| matches!(byte, b'\'' | b'"' | b'\\' | b'*' | b'?' | b'[' | b'{' | b'(' | b'`');
        if expansions.is_empty() && !raw.bytes().any(is_special) {
            return word;
        }
        let mut text = String::with_capacity(raw.len());
        let mut patterns =
            Patterns { after_last_bracket: raw.rsplit(']').next().map_or(0, str::len), ..Patterns::default() };
        let mut pending = expansions.iter_mut().peekable();
        let mut quoted = false;
        let mut rest = raw;
        while let Some(first) = rest.chars().next() {
            let at = start + raw.len() - rest.len();
            if let Some(expansion) = pending.next_if(|expansion| expansion.span.start <= at) {
                let (written, after) =
                    rest.split_at_checked(expansion.span.end.saturating_sub(at)).unwrap_or((rest, ""));
                expansion.in_text = text.len()..text.len() + written.len();
                expansion.quoted = quoted;
                text.push_str(written);
                rest = after;
                continue;
            }
            if quoted
                && let run @ 1.. = rest.bytes().take_while(|byte| !matches!(byte, b'"' | b'\\' | b'$' | b'`')).count()
            {
                let run = pending.peek().map_or(run, |next| rest.ceil_char_boundary(run.min(next.span.start - at)));
                text.push_str(&rest[..run]);
                rest = &rest[run..];
                continue;
            }
            rest = &rest[first.len_utf8()..];
            match first {
                '"' => quoted = !quoted,
                '\'' if !quoted => {
                    let (inside, after) = rest.split_once('\'').unwrap_or((rest, ""));
                    text.push_str(inside);
                    rest = after;
                }
                '$' if !quoted && rest.starts_with('\'') => rest = push_ansi_c(&rest[1..], &mut text),
                '$' if !quoted && rest.starts_with('"') => {}
                '\\' => match rest.chars().next() {
                    Some(next) if !quoted || "$`\"\\\n".contains(next) => {
                        text.extend((next != '\n').then_some(next));
                        rest = &rest[next.len_utf8()..];
                    }
                    _ => text.push('\\'),
                },
                _ => {
                    word.overruns |= first == '`' || first == '$' && rest.starts_with('(') && !rest.starts_with("((");
                    if !quoted {
                        patterns.see(first, rest);
                    }
                    text.push(first);
                }
            }
        }
        (word.text, word.expansions) = (Cow::Owned(text), expansions);
        (word.globs, word.braces) = (patterns.globs, patterns.braces);
        word.overruns |= patterns.ends_word || patterns.open_groups > 0;
        word
    }
}

/// Watches a word's unquoted characters for globs, brace lists, and what should have ended it.
#[derive(Default)]
struct Patterns {
    /// How many bytes follow the word's last `]`.
    after_last_bracket: usize,
    /// Parentheses, as in `@(a|b)`.
    open_groups: usize,
    open_braces: usize,
    in_list: bool,
    globs: bool,
    braces: bool,
    ends_word: bool,
}

impl Patterns {
    fn see(&mut self, character: char, rest: &str) {
        match character {
            '*' | '?' => self.globs = true,
            '[' => self.globs |= rest.len() > self.after_last_bracket,
            '(' => self.open_groups += 1,
            ')' if self.open_groups > 0 => self.open_groups -= 1,
            ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | ')' => self.ends_word |= self.open_groups == 0,
            '{' => self.open_braces += 1,
            ',' => self.in_list |= self.open_braces > 0,
            '.' => self.in_list |= self.open_braces > 0 && rest.starts_with('.'),
            '}' => {
                self.braces |= self.in_list;
                self.open_braces = self.open_braces.saturating_sub(1);
            }
            _ => {}
        }
    }
}

/// Decodes the inside of `$'…'`, and returns what follows its closing quote.
fn push_ansi_c<'a>(inside: &'a str, text: &mut String) -> &'a str {
    let mut characters = inside.chars();
    while let Some(character) = characters.next() {
        match character {
            '\'' => break,
            '\\' => {
                let (decoded, rest) = unescape(characters.as_str());
                text.push(decoded);
                characters = rest.chars();
            }
            _ => text.push(character),
        }
    }
    characters.as_str()
}

/// The character that the escape at the start of `escape` stands for, and the text after it.
fn unescape(escape: &str) -> (char, &str) {
    let (skip, radix, most) = match escape.as_bytes().first() {
        Some(b'x') => (1, 16, 2),
        Some(b'u') => (1, 16, 4),
        Some(b'U') => (1, 16, 8),
        Some(b'0'..=b'7') => (0, 8, 3),
        Some(letter) => {
            let known = b"abeEfnrtv\\'\"?".iter().zip("\x07\x08\x1b\x1b\x0c\n\r\t\x0b\\'\"?".chars());
            return known
                .into_iter()
                .find(|(name, _)| *name == letter)
                .map_or(('\\', escape), |(_, it)| (it, &escape[1..]));
        }
        None => return ('\\', escape),
    };
    let end = skip + escape[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
    let decoded = u32::from_str_radix(&escape[skip..end], radix).ok().and_then(char::from_u32);
    decoded.map_or(('\\', escape), |character| (character, &escape[end..]))
}
