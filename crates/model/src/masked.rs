//! The one way from logs and settings to a renderer.

mod control;
mod personal;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

pub use personal::hide_home;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Decision, Mode, Severity, secret};

/// One line of text that is safe to show: no secret value, e-mail address, home path or control character.
///
/// Make one with [`Masked::new`], from a `&'static str` or a count, or with [`text!`](crate::text).
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Masked {
    text: Cow<'static, str>,
    changed: bool,
}

impl Masked {
    /// Masks `text`. A line break becomes `⏎`.
    pub fn new(text: &str) -> Self {
        let mut masked = mask(text);
        if let Cow::Owned(stripped) = control::strip(&masked) {
            // Taking characters out can join the halves of a secret.
            masked = mask(&stripped);
        }
        Self { changed: masked != text, text: masked.into() }
    }

    /// A `piece` cut from `whole`. Only what stood around it may have shown it to be a secret.
    pub fn cut_from(whole: &str, piece: &str) -> Self {
        let masked = Self::new(piece);
        if Self::new(whole).text.contains(masked.as_str()) {
            masked
        } else {
            Self { text: SECRET.into(), changed: true }
        }
    }

    /// Returns a function that masks a byte range of `text` as it is masked in the whole, since only the rest may show
    /// that it holds a secret. The function returns `None` for a range that is not in `text`.
    pub fn create_slicer(text: &str) -> impl Fn(Range<usize>) -> Option<Self> {
        let spans: Vec<_> = secret::find(text.as_bytes()).map(|it| it.span).collect();
        move |range| {
            let part = text.get(range.clone())?;
            let overlapping = spans[spans.partition_point(|span| span.end <= range.start)..].iter();
            let relative = overlapping
                .take_while(|span| span.start < range.end)
                .map(|span| (span.start.saturating_sub(range.start)..span.end.min(range.end) - range.start, SECRET));
            let masked = Self::new(&replace(part, relative));
            Some(Self { changed: masked.text != part, ..masked })
        }
    }

    /// Masks text of several lines as a whole, so that a key spread over them is still found.
    pub fn lines(text: &str) -> Vec<Self> {
        let masked = mask(text);
        let changed = masked != text;
        masked.lines().map(Self::new).map(|line| Self { changed: line.changed || changed, ..line }).collect()
    }

    /// An id that the user's `authz` config declares. It may be an e-mail address, so that alone is kept.
    pub fn declared(text: &str) -> Self {
        let stripped = control::strip(text);
        let masked = replace(&stripped, secret::find_tokens(stripped.as_bytes()).map(|it| (it.span, SECRET)));
        let masked = without_homes(masked);
        Self { changed: masked != text, text: masked.into() }
    }

    /// The text to show.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it differs from the original. Such text must never be offered for copying.
    pub fn was_changed(&self) -> bool {
        self.changed
    }

    /// The same text, ending in `…` if it had more than `most` characters.
    #[must_use]
    pub fn shortened(self, most: usize) -> Self {
        match self.text.chars().nth(most) {
            Some(_) => {
                let text = self.text.chars().take(most.saturating_sub(1)).chain(['…']).collect();
                Self { text, changed: true }
            }
            None => self,
        }
    }

    /// The parts, with `separator` between them.
    pub fn join(parts: impl IntoIterator<Item = impl Into<Self>>, separator: &'static str) -> Self {
        let parts: Vec<Self> = parts.into_iter().map(Into::into).collect();
        let text = parts.iter().map(Self::as_str).collect::<Vec<_>>().join(separator);
        Self { text: text.into(), changed: parts.iter().any(Self::was_changed) }
    }

    #[doc(hidden)]
    pub fn from_safe_parts(text: fmt::Arguments<'_>, changed: &std::cell::Cell<bool>) -> Self {
        Self { text: text.to_string().into(), changed: changed.get() }
    }
}

/// Like `format!`, but gives a [`Masked`] and takes only [`Safe`] arguments, by position.
#[macro_export]
macro_rules! text {
    ($format:literal $(, $argument:expr)* $(,)?) => {{
        let changed = ::std::cell::Cell::new(false);
        // `concat!` keeps the format from capturing variables, which would get past the check.
        $crate::Masked::from_safe_parts(
            format_args!(concat!($format) $(, $crate::Safe::noting(&$argument, &changed))*),
            &changed,
        )
    }};
}

/// What cannot hold unmasked text from a log or a settings file.
pub trait Safe: fmt::Display {
    /// Whether masking changed it.
    fn is_altered(&self) -> bool {
        false
    }

    #[doc(hidden)]
    fn noting(&self, changed: &std::cell::Cell<bool>) -> &Self {
        changed.set(changed.get() || self.is_altered());
        self
    }
}

impl Safe for Masked {
    fn is_altered(&self) -> bool {
        self.changed
    }
}

impl<T: Safe> Safe for &T {
    fn is_altered(&self) -> bool {
        (**self).is_altered()
    }
}

impl Safe for &'static str {}
impl Safe for f64 {}

macro_rules! safe {
    ($($type:ty),*) => {$(
        impl Safe for $type {}

        impl From<$type> for Masked {
            fn from(value: $type) -> Self {
                Self { text: value.to_string().into(), changed: false }
            }
        }
    )*};
}

safe!(
    u8,
    u16,
    u32,
    u64,
    u128,
    usize,
    i32,
    i64,
    i128,
    bool,
    Decision,
    Mode,
    Severity,
    jiff::civil::Date,
    jiff::Timestamp
);

impl From<&'static str> for Masked {
    fn from(text: &'static str) -> Self {
        Self { text: text.into(), changed: false }
    }
}

impl From<&Masked> for Masked {
    fn from(text: &Masked) -> Self {
        text.clone()
    }
}

impl fmt::Display for Masked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Serialize for Masked {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Masked {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self::new(&text))
    }
}

/// Something private in finished output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Leak {
    /// A value of this kind of secret.
    #[error("a secret ({0})")]
    Secret(&'static str),
    /// The user's home directory.
    #[error("the home path")]
    Home,
    /// A character that can steer a terminal or reorder text.
    #[error("a control character")]
    Control,
    /// An e-mail address.
    #[error("an e-mail address")]
    Email,
}

impl Leak {
    /// The gravest leak in `output`. It looks only for what is private wherever it stands, because the text
    /// around a value is by now the report's own.
    pub fn find(output: &str) -> Option<Self> {
        secret::find_tokens(output.as_bytes())
            .next()
            .map(|it| Self::Secret(it.shape.kind))
            .or_else(|| personal::holds_own_home(output).then_some(Self::Home))
            .or_else(|| {
                output.chars().any(|it| control::is_unsafe(it) && it != '\n' && it != '\t').then_some(Self::Control)
            })
            .or_else(|| personal::emails(output).next().map(|_| Self::Email))
    }
}

const SECRET: &str = "<secret>";

fn mask(text: &str) -> String {
    let text = replace(text, secret::find(text.as_bytes()).map(|it| (it.span, SECRET)));
    let text = replace(&text, personal::emails(&text).map(|span| (span, "<email>")));
    let text = without_homes(text);
    replace(&text, opaque_runs(&text).map(|span| (span, SECRET)))
}

fn without_homes(text: String) -> String {
    let homes = personal::homes(&text);
    if homes.is_empty() {
        return text;
    }
    // What is left of a word can have just the length of a token.
    let text = replace(&text, homes.into_iter());
    replace(&text, secret::find_tokens(text.as_bytes()).map(|it| (it.span, SECRET)))
}

/// `text` for a working file: as it is, but for `stand_in` in place of each secret value.
pub fn without_secrets(text: &str, stand_in: &'static str) -> String {
    let text = replace(text, secret::find(text.as_bytes()).map(|it| (it.span, stand_in)));
    replace(&text, opaque_runs(&text).map(|span| (span, stand_in)))
}

/// Long runs of generated Base64, which may be a key of a shape that nobody has listed. Hashes in hex are kept.
fn opaque_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte)).filter_map(move |run| {
        let span = at..at + run.len();
        at = span.end + 1;
        let count = |test: fn(&u8) -> bool| run.iter().filter(|byte| test(byte)).count();
        let is_mixed =
            || count(u8::is_ascii_uppercase) * 4 >= run.len() && count(u8::is_ascii_lowercase) * 5 >= run.len();
        (run.len() >= 32 && is_mixed() && secret::looks_random(run)).then_some(span)
    })
}

/// `text` with each span, in ascending order, replaced.
fn replace(text: &str, spans: impl Iterator<Item = (Range<usize>, &'static str)>) -> String {
    let mut replaced = String::with_capacity(text.len());
    let mut done = 0;
    for (span, mask) in spans {
        // Adjacent parts of one value get one mask.
        if span.start > done || span.start == done && !(done > 0 && replaced.ends_with(mask)) {
            replaced.extend([&text[done..text.floor_char_boundary(span.start).max(done)], mask]);
        }
        done = done.max(text.ceil_char_boundary(span.end));
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_text_is_masked() {
        hide_home("/home/dev");
        hide_home("/srv/people/ann.lee");
        hide_home(r"C:\Users\Ann Lee");
        for (text, masked) in [
            ("Bash(PGPASSWORD=hunter psql:*)", "Bash(PGPASSWORD=<secret> psql:*)"),
            ("Bash(export API_KEY=abc:*)", "Bash(export API_KEY=<secret>:*)"),
            ("Bash(echo 'hunter' | sudo -S ls)", "Bash(echo '<secret>' | sudo -S ls)"),
            ("echo -n hunter|docker login --password-stdin", "echo -n <secret>|docker login --password-stdin"),
            ("git log --author=ann.lee+x@mail.example.org", "git log --author=<email>"),
            ("cat /home/dev/a /home/developer/b", "cat ~/a /home/<user>/b"),
            ("Read(//home/dev/.ssh/**)", "Read(~/.ssh/**)"),
            ("Read(/home/dev/.ssh/**)", "Read(/home/<user>/.ssh/**)"),
            ("Read(/srv/people/ann.lee/.ssh/**)", "Read(/<home>/.ssh/**)"),
            ("projects/-home-dev-api/1.jsonl", "projects/~-api/1.jsonl"),
            ("/tmp/x/-Users-bob-api", "/tmp/x/-Users-<user>-api"),
            ("-srv-people-ann-lee-api file:%2Fsrv%2Fpeople%2Fann.lee", "~-api file:~"),
            (r"c:\users\ann lee\x C:\\Users\\Ann Lee\\x /c/Users/Ann Lee/x", r"~\x ~\\x ~/x"),
            (r"D:\Users\bob\x /mnt/c/Users/bob", r"D:\Users\<user>\x /mnt/c/Users/<user>"),
            ("a\x1b[31mb\x1b]0;title\x07c\u{202e}d\ne", "abcd⏎e"),
            ("cat C:Usersbobnotes /users/bob a./home/bob", "cat C:Users<user> /users/<user> a./home/<user>"),
            ("ann@exam\u{200b}ple.org", "<email>"),
        ] {
            let once = Masked::new(text);
            assert_eq!((once.as_str(), once.was_changed()), (masked, true));
            assert!(!Masked::new(masked).was_changed(), "{masked}");
            assert_eq!(Leak::find(masked), None, "{masked}");
        }
    }

    #[test]
    fn a_token_that_serves_as_a_user_name_is_masked() {
        let token = ["ghp", "Zq7Lm2Xw9Rt4Kp8Vb3Nc6Hd1"].join("_");
        for line in ["curl -u %:x-oauth-basic a", "git clone https://%:x-oauth-basic@a/b"] {
            let expected = line.replace('%', SECRET).replace("x-oauth-basic", SECRET);
            assert_eq!(Masked::new(&line.replace('%', &token)).as_str(), expected);
        }
    }

    #[test]
    fn a_declared_id_shows_no_token_inside_a_named_value() {
        let token = ["ghp", "Zq7Lm2Xw9Rt4Kp8Vb3Nc6Hd1"].join("_");
        assert_eq!(Masked::declared(&format!("password=ann:{token}")).as_str(), "password=ann:<secret>");
    }

    #[test]
    fn hiding_a_home_leaves_nothing_that_the_last_scan_takes_for_a_token() {
        let text = ["4nY8Q", "c3HsJ6pFg1RaE5uNoI_-----Users------Bearer"].join("~");
        assert_eq!([Masked::new(&text), Masked::declared(&text)].map(|it| Leak::find(it.as_str())), [None; 2]);
    }

    #[test]
    fn ordinary_text_is_kept() {
        for text in [
            "Edit(src/home/page.tsx)",
            "cat ./home/a ../users/b",
            "npx a@1.2.3 @types/node b@latest",
            "git@github.com:a/b.git",
            "é → ü",
        ] {
            assert_eq!(Masked::new(text), Masked::from(text));
        }
    }

    #[test]
    fn formatting_remembers_a_change() {
        let text = text!("{} in {:.1} {}", Masked::new("a@b.org"), 1.25, "s");
        assert_eq!((text.as_str(), text.was_changed()), ("<email> in 1.2 s", true));
    }
}
