use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Masked;

/// How much a finding matters. Ordered from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing.
    Info,
    /// Untidy, or harmful only in rare cases.
    Low,
    /// Harmful with some further step, or to a limited extent.
    Medium,
    /// Directly harmful.
    High,
    /// Nothing stands in the way of any harm.
    Critical,
}

impl Severity {
    /// Every severity, gravest first.
    pub const ALL: [Self; 5] = [Self::Critical, Self::High, Self::Medium, Self::Low, Self::Info];

    /// The word that flags and reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A word that names no severity.
#[derive(Debug, thiserror::Error)]
#[error("expected `critical`, `high`, `medium`, `low` or `info`")]
pub struct SeverityError;

impl FromStr for Severity {
    type Err = SeverityError;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(word)).ok_or(SeverityError)
    }
}

/// All that one check found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The check's stable name, in kebab case.
    pub id: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong, in a few words.
    pub title: Masked,
    /// Why it matters.
    pub why: &'static str,
    /// What to do about it.
    pub remedy: &'static str,
    /// How often it was found, which can be more than `evidence` lists.
    pub count: u64,
    /// Where it was found.
    pub evidence: Vec<Evidence>,
}

/// One occurrence of a [`Finding`].
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Evidence {
    /// Where it is.
    pub place: Option<Place>,
    /// What is particular to this occurrence.
    pub message: Masked,
    /// Text to put in its place. Never text that masking changed.
    pub fix: Option<Masked>,
    /// What identifies it from run to run, if its message and file do not.
    pub fingerprint: Option<Masked>,
    /// The justification, if it is waived or accepted. Only SARIF lists such evidence among findings.
    pub suppression: Option<Masked>,
}

/// Where [`Evidence`] is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// In a file. For SARIF, the path must be relative to the repository's root.
    File {
        /// The file.
        path: Masked,
        /// The line, counted from 1; 0 for the file as a whole.
        line: u32,
        /// The text of that line.
        source: Option<Masked>,
    },
    /// In a session's log.
    Session {
        /// The session's id.
        id: Masked,
        /// The line, counted from 1.
        line: u32,
    },
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, line: 0, .. } => write!(f, "{path}"),
            Self::File { path, line, .. } => write!(f, "{path}:{line}"),
            Self::Session { id, line } => write!(f, "session {id}, line {line}"),
        }
    }
}

impl crate::Safe for Place {}

/// What a check looks for. Its words feed reports and the reference page, and its examples run as tests.
#[derive(Debug)]
pub struct Check {
    /// A stable name in kebab case.
    pub id: &'static str,
    /// How much a finding matters.
    pub severity: Severity,
    /// What is wrong, in a few words.
    pub title: &'static str,
    /// Why it matters.
    pub why: &'static str,
    /// What to do about it.
    pub remedy: &'static str,
    /// Examples that it flags.
    pub flags: &'static [&'static str],
    /// Near misses that it passes.
    pub passes: &'static [&'static str],
}

impl Check {
    /// One finding for each check in `occurrences`, ordered by id, with sorted and distinct evidence.
    pub fn group_findings<'a>(occurrences: impl IntoIterator<Item = (&'a Self, Evidence)>) -> Vec<Finding> {
        let mut by_check = BTreeMap::<_, (&Self, BTreeSet<_>)>::new();
        for (check, evidence) in occurrences {
            by_check.entry(check.id).or_insert((check, BTreeSet::new())).1.insert(evidence);
        }
        by_check.into_values().map(|(check, evidence)| check.finding(Vec::from_iter(evidence))).collect()
    }

    /// Its finding, with one occurrence for each piece of `evidence`.
    pub fn finding(&self, evidence: Vec<Evidence>) -> Finding {
        let &Self { id, severity, title, why, remedy, .. } = self;
        Finding { id, severity, title: title.into(), why, remedy, count: evidence.len() as u64, evidence }
    }
}
