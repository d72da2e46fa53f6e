//! A PowerShell line cut into commands, as far as its quotes, brackets and separators show them.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Line<'a> {
    /// The commands at any depth.
    pub commands: Vec<Command<'a>>,
    /// It holds something that only running it could settle: a variable, a bracket, `&`, an open quote.
    pub is_dynamic: bool,
}

#[derive(Default)]
pub(super) struct Command<'a> {
    pub span: Range<usize>,
    /// The name and arguments, with their quotes.
    pub words: Vec<&'a str>,
    /// The files that its output is sent to.
    pub outputs: Vec<&'a str>,
}

pub(super) fn unquoted(word: &str) -> &str {
    word.trim_matches(['\'', '"'])
}

pub(super) fn cut(source: &str) -> Line<'_> {
    let (mut line, mut command, mut at) = (Line::default(), Command::default(), 0);
    let mut is_target = false;
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        let length = match first {
            ';' | '\n' | '\r' | '|' | '&' | '(' | ')' | '{' | '}' => {
                line.is_dynamic |= !matches!(first, ';' | '\n' | '\r' | '|') || rest.starts_with("||");
                line.commands.push(std::mem::take(&mut command));
                1
            }
            '#' => rest.find(['\n', '\r']).unwrap_or(rest.len()),
            _ if first.is_whitespace() => first.len_utf8(),
            _ => match redirection(rest) {
                Some((length, names_file)) => {
                    is_target = names_file;
                    length
                }
                None => {
                    let word = &rest[..word_length(rest, &mut line.is_dynamic)];
                    match std::mem::take(&mut is_target) {
                        true if word.eq_ignore_ascii_case("$null") => {}
                        true => command.outputs.push(word),
                        false => {
                            let start = if command.words.is_empty() { at } else { command.span.start };
                            command.span = start..at + word.len();
                            command.words.push(word);
                        }
                    }
                    word.len()
                }
            },
        };
        at += length;
    }
    line.commands.push(command);
    line.commands.retain(|command| !command.words.is_empty());
    line
}

/// The length of the redirection operator that `text` starts with, and whether a file's name follows it.
fn redirection(text: &str) -> Option<(usize, bool)> {
    let after = text.strip_prefix(['1', '2', '3', '4', '5', '6', '*']).unwrap_or(text).strip_prefix('>')?;
    let rest = after.strip_prefix("&1").or(after.strip_prefix('>')).unwrap_or(after);
    Some((text.len() - rest.len(), !after.starts_with("&1")))
}

fn word_length(text: &str, is_dynamic: &mut bool) -> usize {
    let (mut quote, mut expands) = (None, text.starts_with(['@', '[', '<']));
    let end = text.find(|letter: char| {
        match (quote, letter) {
            (Some(open), _) if open == letter => quote = None,
            (None | Some('"'), '$' | '`') => expands = true,
            (None, '\'' | '"') => quote = Some(letter),
            (None, _) => return letter.is_whitespace() || ";|&(){}".contains(letter),
            (Some(_), _) => {}
        }
        false
    });
    let word = &text[..end.unwrap_or(text.len())];
    let is_constant = ["$null", "$true", "$false"].iter().any(|constant| word.eq_ignore_ascii_case(constant));
    *is_dynamic |= quote.is_some() || expands && !is_constant;
    word.len()
}
