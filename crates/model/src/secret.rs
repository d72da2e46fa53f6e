//! Finds secret values in text. Masking, the checks and the `secrets` command share this one detector.
//!
//! It has two passes. `anchors` searches the bytes for token prefixes and telling names, and is fast enough for whole
//! logs. `command` splits text into words, and judges each by its position and its neighbours.

mod anchors;
mod command;
mod context;
mod fields;
mod files;
mod hints;
mod lexer;
mod names;
mod programs;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use std::cmp::Reverse;
use std::ops::Range;

pub use anchors::find_tokens;
pub use files::{HOME_SECRETS, SecretFile, is_secret_directory, secret_file, secret_folder};
pub use shapes::{SHAPES, Shape};
pub(crate) use values::looks_random;

/// A value that has the shape of a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    /// What kind it is.
    pub shape: &'static Shape,
    /// The value alone, without the name or header that gave it away.
    pub span: Range<usize>,
    /// How likely it is to be real.
    pub grade: Grade,
    /// The value without quotes and escapes, if `span` includes any.
    decoded_value: Option<Box<[u8]>>,
}

/// How likely a [`Secret`] is to be real. All grades are masked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// It stands where a secret would, but reads like a word or like code.
    Doubtful,
    /// It has the shape, and is filler such as `xxxx` or a documentation key.
    Placeholder,
    /// Nothing speaks against it.
    Credible,
}

impl Secret {
    fn new(shape: &'static Shape, text: &[u8], span: Range<usize>, is_credible: bool) -> Self {
        let grade = match is_credible {
            false => Grade::Doubtful,
            true if values::is_placeholder(&text[span.clone()]) => Grade::Placeholder,
            true => Grade::Credible,
        };
        Self { shape, span, grade, decoded_value: None }
    }

    /// The value as a program would receive it. `text` is the text in which it was found.
    pub fn get_value<'a>(&'a self, text: &'a [u8]) -> &'a [u8] {
        self.decoded_value.as_deref().unwrap_or(&text[self.span.clone()])
    }
}

/// Every secret in a rule, command, settings file or message, from left to right, none overlapping. Takes linear time.
pub fn find(text: &[u8]) -> impl Iterator<Item = Secret> + use<> {
    let mut secrets = Vec::new();
    anchors::scan(text, &mut secrets);
    command::find_in_commands(text, 0, &mut secrets);
    resolve_overlaps(secrets).into_iter()
}

/// Like [`find`], for bulk text such as a tool's output: only the lines that an anchor selects are split into words.
pub fn find_in_bulk_text(text: &[u8]) -> impl Iterator<Item = Secret> + use<> {
    let mut secrets = Vec::new();
    let mut offsets = anchors::scan(text, &mut secrets);
    offsets.extend(secrets.iter().filter(|it| it.grade > Grade::Doubtful).map(|it| it.span.start));
    offsets.sort_unstable();
    let mut line = 0..0;
    for offset in offsets {
        if offset >= line.end {
            line = memchr::memrchr(b'\n', &text[..offset]).map_or(0, |index| index + 1)
                ..memchr::memchr(b'\n', &text[offset..]).map_or(text.len(), |length| offset + length + 1);
            command::find_in_range(text, line.clone(), 0, &mut secrets);
        }
    }
    resolve_overlaps(secrets).into_iter()
}

/// Whether [`find_in_bulk_text`] can find more than doubtful values in the strings of `json`, once they are decoded.
pub fn may_contain_secret(json: &[u8]) -> bool {
    let mut secrets = Vec::new();
    // An escape can hide or lengthen a value, so a doubtful one counts too if it holds one.
    !anchors::scan(json, &mut secrets).is_empty()
        || secrets
            .into_iter()
            .any(|it| it.grade > Grade::Doubtful || it.shape.identifies_itself() || json[it.span].contains(&b'\\'))
}

/// Keeps the best of each group of overlapping secrets. What the others cover besides remains, as doubtful.
fn resolve_overlaps(mut secrets: Vec<Secret>) -> Vec<Secret> {
    // A token's prefix says more than its context, and a whole word more than a part of it.
    let get_rank = |it: &Secret| {
        let is_token = it.shape.identifies_itself() && it.grade > Grade::Doubtful;
        let length = it.decoded_value.as_ref().map_or(it.span.len(), |value| value.len());
        let is_specific =
            it.shape.kind != shapes::NAMED_SECRET.kind && it.shape.kind != shapes::COMMAND_LINE_PASSWORD.kind;
        (is_token, it.grade > Grade::Doubtful, is_specific, it.decoded_value.is_some(), length)
    };
    secrets.sort_by_key(|it| (it.span.start, Reverse(it.span.end)));
    let mut covered: Vec<Secret> = Vec::new();
    let mut best: Vec<Secret> = Vec::new();
    for secret in secrets {
        match covered.last_mut().filter(|last| secret.span.start < last.span.end) {
            Some(last) => last.span.end = last.span.end.max(secret.span.end),
            None => covered.push(Secret::new(shapes::NAMED_SECRET, &[], secret.span.clone(), false)),
        }
        match best.last_mut().filter(|last| secret.span.start < last.span.end) {
            Some(last) if get_rank(&secret) > get_rank(last) => *last = secret,
            Some(_) => {}
            None => best.push(secret),
        }
    }
    let (mut best, mut resolved) = (best.into_iter().peekable(), Vec::new());
    for mut remainder in covered {
        while let Some(secret) = best.next_if(|it| it.span.start < remainder.span.end) {
            let gap = std::mem::replace(&mut remainder.span.start, secret.span.end)..secret.span.start;
            resolved.extend((!gap.is_empty()).then(|| Secret { span: gap, ..remainder.clone() }));
            resolved.push(secret);
        }
        resolved.extend((!remainder.span.is_empty()).then_some(remainder));
    }
    resolved
}

/// Whether `text` holds a secret that is likely to be real.
pub fn holds_credible(text: &str) -> bool {
    find(text.as_bytes()).any(|it| it.grade == Grade::Credible)
}

/// Whether a variable, header or field of this name is meant to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    // Test scripts count in `PASS`.
    names::classify_name(name.as_bytes()) >= names::NameClass::Secret && !name.eq_ignore_ascii_case("pass")
}

/// How many bytes from `start` on pass `test`.
fn count_while(text: &[u8], start: usize, test: impl Fn(u8) -> bool) -> usize {
    text.get(start..).unwrap_or_default().iter().take_while(|byte| test(**byte)).count()
}

/// `text` up to `MAX_JUDGED_LENGTH` bytes after `start`. An anchor reads no further until its value is accepted, which
/// keeps the search linear.
fn limit_lookahead(text: &[u8], start: usize) -> &[u8] {
    &text[..text.len().min(start + values::MAX_JUDGED_LENGTH)]
}

/// Whether a word starts at `at`. An escape such as `\n`, `%20` or a colour code ends the word before it.
pub(crate) fn starts_word(text: &[u8], at: usize) -> bool {
    match &text[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'0'..=b'9' | b'[', b'm'] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
        [] => true,
    }
}
