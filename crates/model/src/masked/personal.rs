//! E-mail addresses and home directories.

use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use crate::path;
use crate::secret::starts_word;

/// The letters and digits of each home, in lower case, split wherever anything else stands.
static HOMES: RwLock<Vec<Vec<String>>> = RwLock::new(Vec::new());

/// Makes every later [`Masked`](crate::Masked) show this directory as `~`.
///
/// A home in a usual place, such as `/Users/ann`, loses its user's name even without this.
pub fn hide_home(home: &str) {
    let home = path::resolve("/", home).to_ascii_lowercase();
    let words: Vec<_> =
        home.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect();
    let mut homes = HOMES.write().unwrap_or_else(PoisonError::into_inner);
    if !words.is_empty() && !homes.contains(&words) {
        homes.push(words);
    }
}

pub(super) fn holds_own_home(text: &str) -> bool {
    // A home of one word, such as `/root`, is told from other text only by what stands before it.
    !own_homes(text, 2).is_empty()
}

/// Each home directory or user's name in `text` with its mask, in ascending order.
pub(super) fn homes(text: &str) -> Vec<(Range<usize>, &'static str)> {
    let mut found = own_homes(text, 1);
    found.extend(user_names(text.as_bytes()).map(|span| (span, "<user>")));
    // A shell that reads `C:\Users\ann\notes` unquoted drops the backslashes, so the name's end is unknown.
    let run_together = text
        .match_indices(':')
        .filter(|(at, _)| {
            *at > 0
                && starts_word(text.as_bytes(), at - 1)
                && matches!(text.get(at + 1..at + 6), Some("Users" | "users"))
        })
        .map(|(at, _)| at + ":Users".len())
        .map(|start| {
            start
                ..start
                    + text[start..]
                        .find(|it: char| !it.is_alphanumeric() && !"._-".contains(it))
                        .unwrap_or(text.len() - start)
        });
    found.extend(run_together.filter(|span| !span.is_empty()).map(|span| (span, "<user>")));
    found.sort_by_key(|(span, _)| (span.start, usize::MAX - span.end));
    found.dedup_by(|later, earlier| later.0.start < earlier.0.end);
    found
}

/// Matches word by word, so that one search covers `/`, `\`, `\\`, `%2F` and the `-` of a project's slug.
fn own_homes(text: &str, least_words: usize) -> Vec<(Range<usize>, &'static str)> {
    let homes = HOMES.read().unwrap_or_else(PoisonError::into_inner);
    let lower = text.to_ascii_lowercase();
    let bytes = lower.as_bytes();
    let mut found = Vec::new();
    for words in homes.iter().filter(|words| words.len() >= least_words) {
        for first in memchr::memmem::find_iter(bytes, &words[0]) {
            let end = words[1..].iter().try_fold(first + words[0].len(), |at, word| {
                let at = at + Some(separators(&bytes[at..])).filter(|length| *length > 0)?;
                bytes[at..].starts_with(word.as_bytes()).then_some(at + word.len())
            });
            let Some(end) = end.filter(|end| !bytes.get(*end).is_some_and(u8::is_ascii_alphanumeric)) else { continue };
            let is_drive = words[0].len() == 1 && words.len() > 1 && starts_word(bytes, first);
            let (start, mask) = match &bytes[..first] {
                [.., b'(', b'/', b'/'] => (first - 2, "~"),
                // In a path rule one slash is not the root, and `~` would hide that mistake.
                [tool @ .., b'(', b'/'] if !tool.ends_with(b"bash") && !tool.ends_with(b"$") => {
                    let after = first + words[0].len();
                    let is_usual = words.len() > 1 && ["home", "users"].contains(&words[0].as_str());
                    if is_usual { (after + separators(&bytes[after..]), "<user>") } else { (first, "<home>") }
                }
                [.., b'%', b'2', b'f'] => (first - 3, "~"),
                [.., b'\\', b'/'] => (first - 2, "~"),
                [.., b'/' | b'\\'] => (first - 1, "~"),
                [.., b'-'] if bytes[first + words[0].len()..].starts_with(b"-") => (first - 1, "~"),
                _ if is_drive => (first, "~"),
                _ => continue,
            };
            let is_slug = bytes[start] == b'-';
            let stands_alone = || match bytes[..start].last() {
                Some(before) if is_slug => b"/\\".contains(before),
                Some(before) => !before.is_ascii_alphanumeric() && !b"._-*~}".contains(before),
                None => true,
            };
            if words.len() > 1 || (stands_alone() && (is_slug || !matches!(bytes.get(end), Some(b'-' | b'_' | b'.')))) {
                found.push((start..end, mask));
            }
        }
    }
    found
}

/// The length of the punctuation that can stand between two words of a path.
fn separators(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match &text[length..] {
            _ if length >= 9 => return length,
            [b'%', b'2' | b'3' | b'5', _, ..] => 3,
            [b'/' | b'\\' | b'-' | b'_' | b'.' | b':' | b' ' | b'@' | b'+' | b'\'', ..] => 1,
            _ => return length,
        };
    }
}

/// The name in `/home/NAME`, `/Users/NAME`, `C:\Users\NAME` and their slugs.
fn user_names(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    (1..text.len()).filter_map(move |at| {
        let separator = Some(text[at - 1]).filter(|it| b"/\\-".contains(it))?;
        let folder = ["home", "Users", "users"].into_iter().find(|it| text[at..].starts_with(it.as_bytes()))?;
        let before = &text[..text[..at].iter().rposition(|it| *it != separator).map_or(0, |last| last + 1)];
        let is_drive = matches!(before, [.., letter, b':'] | [.., b'/', letter] if letter.is_ascii_alphabetic())
            || (separator == b'\\' && folder == "Users")
            || (separator == b'-' && text[..at].ends_with(b"--") && folder == "Users");
        // In `./home/page` the dot is a folder, and in `key./home/ann` it ends a word.
        let is_root = match before {
            _ if before.ends_with(b"<secret>") || before.ends_with(b"<email>") => true,
            [.., last, b'.'] => last.is_ascii_alphanumeric(),
            [.., last] => !last.is_ascii_alphanumeric() && !b".*~}>)]".contains(last),
            [] => true,
        };
        let is_mount =
            ["/var", "/usr", "/export", "/Data", "-private"].iter().any(|it| before.ends_with(it.as_bytes()));
        let is_option = separator == b'-' && text[..at].ends_with(b"--");
        if !(is_drive || (is_root || is_mount) && (folder != "users" || separator == b'/') && !is_option) {
            return None;
        }
        let after = at + folder.len();
        let start = after + text[after..].iter().take_while(|it| **it == separator).count();
        let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"._-".contains(byte);
        let name =
            &text[start..start + text[start..].iter().take_while(in_name).take_while(|it| **it != separator).count()];
        let is_public = [&b""[..], b"Shared", b"Public", b"linuxbrew", b"..."].contains(&name);
        (start > after && !is_public).then_some(start..start + name.len())
    })
}

/// Whether the two bytes at `index` are the digits of a percent escape.
fn is_escape_digits(text: &str, index: usize) -> bool {
    text[..index].ends_with('%') && text[index..].bytes().take(2).all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn emails(text: &str) -> impl Iterator<Item = Range<usize>> {
    let signs = text.match_indices(['@', '%']).filter_map(|(at, sign)| match sign {
        "@" => Some((at, at + 1)),
        _ => text[at..].starts_with("%40").then_some((at, at + 3)),
    });
    signs.filter_map(|(at, after)| {
        let in_local = |(_, it): &(usize, char)| it.is_alphanumeric() || "._+-".contains(*it);
        let (start, _) = text[..at].char_indices().rev().take(128).take_while(in_local).last()?;
        let rest = &text[after..];
        let domain =
            &rest[..rest.find(|it: char| !it.is_alphanumeric() && it != '.' && it != '-').unwrap_or(rest.len())];
        let domain = domain.trim_end_matches(['.', '-']);
        let is_name = |label: &str| label.chars().take(2).filter(|it| it.is_alphabetic()).count() == 2;
        // `pkg@1.2.3-rc.final` is a version, and `git@host` is nobody's address.
        let is_version = domain.split('.').take(2).all(|label| label.trim_start_matches('v').parse::<u32>().is_ok());
        // In a URI, the digits of a preceding escape such as `%20` are no part of the name.
        let local_part = &text[start..at];
        let local_part = local_part.get(2..).filter(|_| is_escape_digits(text, start)).unwrap_or(local_part);
        (domain.split('.').skip(1).any(is_name) && !is_version && !matches!(local_part, "" | "git"))
            .then_some(start..after + domain.len())
    })
}
