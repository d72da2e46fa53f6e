//! The three shapes of a command rule.

use std::borrow::Cow;

use leastwise_model::path;

/// The programs after which Claude Code takes a folder in a pattern for one of scripts.
const STARTERS: &str = "arch ash bash builtin bun bunx busybox caffeinate cmd command cscript csh dash deno doas env \
    expect fish ksh lua mshta nice node nodejs noglob nohup npx osascript perl php pkexec pnpm pnpx powershell pwsh py \
    pypy python ruby runas sh ssh stdbuf su sudo tclsh tcsh time timeout tsx unbuffer valgrind wscript wsl xargs yarn zsh";

/// What a `Bash(…)` rule matches.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CommandPattern {
    /// No wildcard: this text and no other, spacing included.
    Exact(String),
    /// `text:*`: the text alone, or followed by a space and anything. A `*` inside it is an ordinary character.
    Prefix(String),
    /// These pieces in order, with any text between each two.
    Wildcard(Vec<String>),
}

impl CommandPattern {
    /// Reads a rule's specifier.
    pub fn parse(specifier: &str) -> Self {
        if let Some(prefix) = specifier.strip_suffix(":*").filter(|prefix| !prefix.is_empty() && !prefix.contains('\n'))
        {
            return Self::Prefix(single_spaced(prefix).into_owned());
        }
        let (mut pieces, mut piece) = (Vec::new(), String::new());
        let spaced = single_spaced(specifier.trim());
        let mut characters = spaced.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '*' => pieces.push(std::mem::take(&mut piece)),
                '\\' => piece.push(characters.next_if(|next| matches!(next, '*' | '\\')).unwrap_or('\\')),
                _ => piece.push(character),
            }
        }
        if pieces.is_empty() || specifier.ends_with(":*") {
            return Self::Exact(specifier.to_owned());
        }
        pieces.push(piece);
        Self::Wildcard(pieces)
    }

    /// The text that it matches with no wildcard at work: `git log` for `git log:*`, and for `git log *` too.
    pub fn bare(&self) -> Option<&str> {
        match self {
            Self::Exact(text) | Self::Prefix(text) => Some(text),
            Self::Wildcard(pieces) => match pieces.as_slice() {
                [head, tail] if tail.is_empty() => head.strip_suffix(' '),
                _ => None,
            },
        }
    }

    /// Whether it matches one simple command.
    pub fn matches(&self, command: &str) -> bool {
        match self {
            Self::Exact(text) => text == command,
            _ => self.matches_spaced(&single_spaced(command)),
        }
    }

    /// [`Self::matches`], for a command that is already [`single_spaced`].
    pub(super) fn matches_spaced(&self, command: &str) -> bool {
        match self {
            Self::Exact(text) => text == command,
            Self::Prefix(prefix) => {
                command.strip_prefix(prefix.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
            }
            Self::Wildcard(pieces) => fits(pieces, command).is_some() || self.bare() == Some(command),
        }
    }

    /// Whether `command`, which it matches, leaves by `..` the folder of programs or scripts that it names.
    pub(super) fn is_escaped_by(&self, command: &str) -> bool {
        let Self::Wildcard(pieces) = self else { return false };
        let head = pieces.first().map_or("", String::as_str);
        let (before, folder) = head.rsplit_once(' ').unwrap_or(("", head));
        let program = path::name(first_word(before)).trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        folder.contains('/')
            && command.get(head.len()..).is_some_and(|rest| {
                first_word(rest).split('/').any(|segment| segment.trim_matches(['"', '\'']) == "..")
            })
            && (before.is_empty() || STARTERS.split_whitespace().any(|it| it == program))
    }

    /// The words that start every command that it matches, if they share any.
    pub(super) fn whole_words(&self) -> Option<&str> {
        match self {
            Self::Exact(text) | Self::Prefix(text) => Some(text),
            Self::Wildcard(pieces) => Some(pieces.first()?.rsplit_once(' ')?.0),
        }
    }

    /// The first of those words.
    pub(in crate::claude) fn program(&self) -> Option<&str> {
        self.whole_words().map(first_word)
    }
}

/// Taking the earliest place for each piece leaves the most room for the rest, so nothing is tried twice.
fn fits(pieces: &[String], command: &str) -> Option<()> {
    let [head, middle @ .., tail] = pieces else { return None };
    let between = command.strip_prefix(head.as_str())?.strip_suffix(tail.as_str())?;
    middle.iter().try_fold(between, |rest, piece| Some(rest.split_once(piece.as_str())?.1)).map(drop)
}

pub(super) fn first_word(command: &str) -> &str {
    &command[..command.bytes().position(|byte| matches!(byte, b' ' | b'\t')).unwrap_or(command.len())]
}

pub(super) fn second_word(command: &str) -> &str {
    first_word(command[first_word(command).len()..].trim_start_matches([' ', '\t']))
}

/// `text` with each run of spaces and tabs made one space.
pub(super) fn single_spaced(text: &str) -> Cow<'_, str> {
    if !text.contains('\t') && !text.contains("  ") {
        return Cow::Borrowed(text);
    }
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            ' ' | '\t' if spaced.ends_with(' ') => {}
            '\t' => spaced.push(' '),
            _ => spaced.push(character),
        }
    }
    Cow::Owned(spaced)
}
