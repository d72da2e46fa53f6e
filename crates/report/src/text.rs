//! A line of styled text, and numbers as people read them.

use leastwise_model::{Decision, Masked, Severity, text};

/// What a piece of text means. Each format chooses how it looks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Ordinary text.
    Plain,
    /// What to read first.
    Strong,
    /// What can be skipped.
    Dim,
    /// A rule, command or path.
    Code,
    /// Allowed, used or passed.
    Good,
    /// Worth a look.
    Warn,
    /// Denied, dead or failed.
    Bad,
}

impl From<Decision> for Style {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Allow => Self::Good,
            Decision::Ask => Self::Warn,
            Decision::Deny => Self::Bad,
        }
    }
}

impl From<Severity> for Style {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Critical | Severity::High => Self::Bad,
            Severity::Medium => Self::Warn,
            Severity::Low | Severity::Info => Self::Dim,
        }
    }
}

impl Style {
    /// `text` in this style.
    pub fn of(self, text: impl Into<Masked>) -> Text {
        Text(vec![(self, text.into())])
    }

    /// A number of problems: in this style, or plain if there are none.
    pub fn unless_zero(self, number: usize) -> Text {
        if number == 0 { Self::Plain } else { self }.of(number)
    }
}

/// Styled pieces on one line. Join them with `+`, or with [`line!`](crate::line).
///
/// In the program's own plain sentences, backticks mark code.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Text(pub Vec<(Style, Masked)>);

impl Text {
    /// The text without its styles.
    pub fn plain(&self) -> String {
        self.0.iter().map(|(_, piece)| piece.as_str()).collect()
    }
}

impl<T: Into<Masked>> From<T> for Text {
    fn from(text: T) -> Self {
        Style::Plain.of(text)
    }
}

impl<T: Into<Text>> std::ops::Add<T> for Text {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        self.0.extend(other.into().0);
        self
    }
}

/// One [`Text`] from several pieces: `line!["Remove ", Style::Code.of(rule)]`.
#[macro_export]
macro_rules! line {
    ($($piece:expr),* $(,)?) => { $crate::Text::default() $(+ $piece)* };
}

/// The cells of a table's row, or the items of a list, each made a [`Text`].
#[macro_export]
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($crate::Text::from($cell)),*] };
}

/// A number with its thousands marked: `12,345`. For sentences; a table's cells take the number itself.
pub fn count(number: impl TryInto<u64>) -> Masked {
    match number.try_into().unwrap_or(u64::MAX) {
        small @ ..1000 => small.into(),
        large => text!("{},{:03}", count(large / 1000), large % 1000),
    }
}

/// A number with its noun: `1 call`, `12,345 calls`.
pub fn plural(number: impl TryInto<u64>, noun: &'static str) -> Masked {
    let number = number.try_into().unwrap_or(u64::MAX);
    match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        _ if number == 1 => text!("1 {}", noun),
        Some(stem) => text!("{} {}ies", count(number), stem),
        None if noun.ends_with(['s', 'x']) || noun.ends_with("ch") => text!("{} {}es", count(number), noun),
        None => text!("{} {}s", count(number), noun),
    }
}

/// A share, rounded down so that `100%` means all.
pub fn percent(part: u64, whole: u64) -> Masked {
    match (u128::from(part) * 100).checked_div(whole.into()) {
        None => "-".into(),
        Some(0) if part > 0 => "<1%".into(),
        Some(share) => text!("{}%", share),
    }
}
