//! Why a run could not finish, and whose fault that is.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a run could not finish.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Every problem found in the configuration.
    #[error("{}", list(file, problems))]
    Config {
        /// The configuration, as the user named it.
        file: PathBuf,
        /// In file order.
        problems: Vec<Problem>,
    },
    /// A file that could not be read or written, or whose content is unusable.
    #[error("{}: {cause}", path.display())]
    File {
        /// As the user named it.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A revision that cannot serve as a baseline.
    #[error("cannot compare with `{revision}`: {cause}")]
    Revision {
        /// As the user named it.
        revision: String,
        /// What git said, or what is missing there.
        cause: String,
    },
    /// An authorizer or custom invariant that could not be loaded or reached at all.
    #[error("{0}")]
    Engine(String),
    /// A domain too large to cover, for which no sample was accepted.
    #[error(
        "the domain has {triples} combinations of subject, action, resource and context, over the budget of {budget} \
         evaluations; raise `--budget`, or accept a sample with `--allow-sampled` or `--max-examples`"
    )]
    OverBudget {
        /// The evaluations needed before any amount is varied.
        triples: u64,
        /// The evaluations allowed.
        budget: u64,
    },
}

impl Error {
    /// Whether the user's input is at fault (exit 2), as opposed to the evaluation (exit 3).
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Config { .. } | Self::File { .. } | Self::Revision { .. })
    }

    pub(crate) fn file(path: &Path, cause: impl fmt::Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn scratch(cause: io::Error) -> Self {
        Self::Engine(format!("cannot use a temporary file: {cause}"))
    }
}

/// One thing wrong in the configuration.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    /// Counted from 1.
    pub line: u64,
    /// One lower-case line.
    pub message: String,
}

fn list(file: &Path, problems: &[Problem]) -> String {
    let lines: Vec<_> =
        problems.iter().map(|Problem { line, message }| format!("{}:{line}: {message}", file.display())).collect();
    lines.join("\n")
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
