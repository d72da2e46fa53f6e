//! The words of a Starlark file.

use super::starlark::Fault;
use crate::Problem;

pub(super) struct Token<'a> {
    pub kind: Kind,
    /// As written; empty for a line's start and the end.
    pub text: &'a str,
    pub start: usize,
    pub line: u32,
}

#[derive(PartialEq, Eq)]
pub(super) enum Kind {
    /// A statement starts, so far indented.
    Line(usize),
    Name,
    Text {
        value: String,
        formats: bool,
    },
    Mark,
    End,
}

/// The last one is always [`Kind::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>, Fault> {
    let invalid = |line, message: &str| Fault::Invalid(Problem { line: Some(line), message: message.into() });
    let (mut tokens, mut open) = (Vec::new(), Vec::new());
    let (mut start, mut line, mut line_start) = (0, 1, Some(0));
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let name = rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len());
        let (kind, length) = match first {
            '#' => (None, rest.find('\n').unwrap_or(rest.len())),
            '\\' if rest[1..].starts_with(['\n', '\r']) => (None, rest.find('\n').map_or(2, |at| at + 1)),
            '\n' if open.is_empty() => {
                line_start = Some(start + 1);
                (None, 1)
            }
            '\t' if !(line_start.is_some() && is_blank(rest)) => {
                return Err(invalid(line, "it holds a tab, which Starlark does not take"));
            }
            _ if first.is_whitespace() => (None, first.len_utf8()),
            _ if matches!(&rest[..name], "" | "r" | "f") && rest[name..].starts_with(['"', '\'']) => {
                let (value, length) = string(&rest[name..], first == 'r', line)?
                    .ok_or_else(|| invalid(line, "a quote is never closed"))?;
                (Some(Kind::Text { value, formats: first == 'f' }), name + length)
            }
            _ if name > 0 => (Some(Kind::Name), name),
            '(' | '[' | '{' => {
                open.push((first, line));
                (Some(Kind::Mark), 1)
            }
            ')' | ']' | '}' => match (open.pop(), first) {
                (Some(('(', _)), ')') | (Some(('[', _)), ']') | (Some(('{', _)), '}') => (Some(Kind::Mark), 1),
                _ => return Err(invalid(line, "a bracket closes nothing")),
            },
            _ if first.is_ascii() => (Some(Kind::Mark), 1),
            _ => return Err(invalid(line, "it holds a sign that Starlark does not know, such as a curly quote")),
        };
        if let Some(kind) = kind {
            tokens.extend(line_start.take().map(|at| Token { kind: Kind::Line(start - at), text: "", start, line }));
            tokens.push(Token { kind, text: &rest[..length], start, line });
        }
        line += rest[..length].matches('\n').count() as u32;
        start += length;
    }
    tokens.push(Token { kind: Kind::End, text: "", start, line });
    open.pop().map_or(Ok(tokens), |(_, line)| Err(invalid(line, "a bracket is never closed")))
}

/// The value and length of the string that `text` starts with; `None` if it does not end.
fn string(text: &str, is_raw: bool, line: u32) -> Result<Option<(String, usize)>, Fault> {
    let quote = ["\"\"\"", "'''"].into_iter().find(|it| text.starts_with(it)).unwrap_or(&text[..1]);
    let (mut value, mut letters) = (String::new(), text[quote.len()..].chars());
    while !letters.as_str().starts_with(quote) {
        match letters.next() {
            None => return Ok(None),
            Some('\n') if quote.len() == 1 => return Ok(None),
            Some('\\') => match letters.next() {
                Some(mark @ ('"' | '\'')) => value.push(mark),
                Some(other) if is_raw => value.extend(['\\', other]),
                Some('\n') => {}
                Some('\\') => value.push('\\'),
                Some('n') => value.push('\n'),
                Some('r') => value.push('\r'),
                Some('t') => value.push('\t'),
                Some('0'..='7' | 'a' | 'b' | 'f' | 'u' | 'U' | 'v' | 'x') => return Err(Fault::Beyond(line)),
                other => value.extend(['\\'].into_iter().chain(other)),
            },
            Some(letter) => value.push(letter),
        }
    }
    Ok(Some((value, text.len() - letters.as_str().len() + quote.len())))
}

/// Whether the first line holds at most a comment.
fn is_blank(text: &str) -> bool {
    text.trim_start_matches([' ', '\t', '\r']).chars().next().is_none_or(|next| matches!(next, '\n' | '#'))
}
