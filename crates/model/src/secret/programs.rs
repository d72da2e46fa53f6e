//! The table of where programs take a credential. `programs.txt` documents its syntax.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Where a program takes a credential.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Option(&'static str, OptionValue),
    FirstOperand,
    LastOperand { min_count: usize },
    LoginOperand,
    Stdin,
    Nowhere,
}

/// How an option's value holds the credential.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum OptionValue {
    Password,
    AttachedPassword,
    UserAndPassword,
    NameAndValue,
    Token,
}

/// One line of the table.
#[derive(Debug, Clone)]
pub(super) struct Signature {
    /// If not empty, one of these must be among the arguments.
    pub conditions: Vec<&'static str>,
    pub positions: Vec<Position>,
}

static SIGNATURES: LazyLock<HashMap<&[u8], Vec<Signature>>> = LazyLock::new(|| {
    let mut signatures = HashMap::<_, Vec<_>>::new();
    let lines = include_str!("programs.txt").lines().filter(|line| !line.starts_with('#'));
    for (head, positions) in lines.filter_map(|line| line.split_once(" : ")) {
        let (programs, conditions) = head.split_once(" / ").unwrap_or((head, ""));
        let signature = Signature {
            conditions: conditions.split_whitespace().collect(),
            positions: positions.split_whitespace().map(parse_position).collect(),
        };
        for program in programs.split_whitespace() {
            signatures.entry(program.as_bytes()).or_default().push(signature.clone());
        }
    }
    signatures
});

fn parse_position(text: &'static str) -> Position {
    if let Some(min_count) = text.strip_prefix("last=").and_then(|count| count.parse().ok()) {
        return Position::LastOperand { min_count };
    }
    match text.split_at(text.len() - 1) {
        _ if text == "first" => Position::FirstOperand,
        _ if text == "login" => Position::LoginOperand,
        _ if text == "stdin" => Position::Stdin,
        _ if text == "none" => Position::Nowhere,
        (name, "+") => Position::Option(name, OptionValue::AttachedPassword),
        (name, ":") => Position::Option(name, OptionValue::UserAndPassword),
        (name, "=") => Position::Option(name, OptionValue::NameAndValue),
        (name, "?") => Position::Option(name, OptionValue::Token),
        _ => Position::Option(text, OptionValue::Password),
    }
}

/// The signatures of the program that `word` names, with or without `.exe`, a directory, a key, a regex anchor or
/// the prefix of an MCP tool name.
pub(super) fn get_signatures(word: &[u8]) -> &'static [Signature] {
    if word.len() > 200 {
        return &[];
    }
    let name = word.strip_suffix(b".exe").unwrap_or(word).rsplit(|byte| b"/\\^.:=".contains(byte)).next();
    let name = name.map(|name| memchr::memmem::rfind(name, b"__").map_or(name, |index| &name[index + 2..]));
    name.and_then(|name| SIGNATURES.get(name)).map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_line_parses() {
        let mut lines = include_str!("programs.txt").lines();
        assert_eq!(lines.find(|line| !(line.is_empty() || line.starts_with('#') || line.contains(" : "))), None);
        for position in SIGNATURES.values().flatten().flat_map(|signature| &signature.positions) {
            assert!(!matches!(position, Position::Option(name, _) if !name.starts_with(['-', '/'])), "{position:?}");
        }
    }
}
