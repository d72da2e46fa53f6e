//! Every kind of authorizer behind one interface, with a third outcome beside allow and deny.

mod authzen;
mod cedar;
mod command;
mod evaluator;
mod http;
mod opa;
mod process;
pub(crate) mod python;
mod rego;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use leastwise_files::read_text;
use rustc_hash::FxHashMap;

pub(crate) use self::evaluator::Evaluator;
use crate::config::Execution;
use crate::config::authorizer::Authorizer;
use crate::domain::{Case, Domain};
use crate::error::{Error, Result};
use crate::git::Checkout;

/// The most cases that an engine is given at once.
const BATCH_SIZE: usize = 1 << 15;
const MOST_FAULTS: usize = 200;
const LONGEST_EXCERPT: usize = 8000;
/// For each file of policies, entities or data.
const LARGEST_POLICY: u64 = 256 << 20;

pub(crate) trait Engine {
    /// Answers the batch's cases in order. If one hangs or kills the engine, returns why, and leaves that case and
    /// the later ones unanswered; the next call starts afresh. An `Err` means that no case can be answered.
    fn evaluate(&mut self, batch: &mut Batch) -> Result<Option<Stop>>;
}

pub(crate) struct Batch<'a> {
    pub cases: &'a [Case],
    /// Whether [`Answer::read_amount`] will be used. Watching the amount can cost time.
    pub watch_amount: bool,
    pub answers: Vec<Answer>,
    pub faults: &'a mut Faults,
}

impl Batch<'_> {
    /// Answers the next case.
    fn answer(&mut self, decision: Result<bool, Failure>, read_amount: bool) {
        let outcome = match decision {
            Ok(allowed) => allowed.into(),
            Err(failure) => Outcome::Error(self.faults.add(failure, self.cases[self.answers.len()])),
        };
        self.answers.push(Answer { outcome, read_amount });
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Answer {
    pub outcome: Outcome,
    /// False only if the engine knows that this evaluation never looked at the amount.
    pub read_amount: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Allow,
    Deny,
    Error(FaultId),
}

impl From<bool> for Outcome {
    fn from(allowed: bool) -> Self {
        if allowed { Self::Allow } else { Self::Deny }
    }
}

/// A case that took the engine down with it.
#[derive(Debug)]
pub(crate) struct Stop {
    pub failure: Failure,
    pub timed_out: bool,
    pub read_amount: bool,
}

/// Why a case got no decision.
#[derive(Debug, Clone)]
pub(crate) struct Failure {
    /// The same for all failures with one cause, such as one line of code.
    pub key: String,
    pub summary: String,
    /// A traceback or the like.
    pub detail: String,
}

impl Failure {
    pub fn new(summary: impl AsRef<str>, detail: impl AsRef<str>) -> Self {
        let summary = excerpt(summary.as_ref()).to_owned();
        Self { key: summary.clone(), summary, detail: excerpt(detail.as_ref()).to_owned() }
    }

    fn timeout(limit: std::time::Duration, detail: impl AsRef<str>) -> Self {
        Self::new(format!("timed out: no answer within {} s", limit.as_secs_f64()), detail)
    }
}

/// The start of what an engine said. It ends between words, since half a secret would not be masked.
fn excerpt(text: &str) -> &str {
    let text = text.trim();
    if text.len() <= LONGEST_EXCERPT {
        return text;
    }
    let start = &text[..text.floor_char_boundary(LONGEST_EXCERPT)];
    start.rfind([' ', '\n', ',']).map_or("(one long word)", |end| &start[..end])
}

/// A failure, with the first case that met it.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub failure: Failure,
    pub case: Case,
}

/// An index into a list of faults.
pub(crate) type FaultId = usize;

#[derive(Debug, Default)]
pub(crate) struct Faults {
    list: Vec<Fault>,
    by_key: FxHashMap<String, FaultId>,
}

impl Faults {
    fn add(&mut self, mut failure: Failure, case: Case) -> FaultId {
        if self.list.len() >= MOST_FAULTS && !self.by_key.contains_key(&failure.key) {
            failure = Failure::new(format!("further errors, past the first {MOST_FAULTS} kinds"), failure.summary);
        }
        *self.by_key.entry(failure.key.clone()).or_insert_with(|| {
            self.list.push(Fault { failure, case });
            self.list.len() - 1
        })
    }
}

/// Where and how an engine runs.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub domain: &'a Domain,
    /// The configuration's directory in the working tree.
    pub directory: &'a Path,
    /// Set when the code is to come from another revision.
    pub checkout: Option<&'a Checkout>,
    pub execution: &'a Execution,
    /// Pass on what a worker prints.
    pub debug: bool,
}

impl Site<'_> {
    fn working_directory(&self) -> &Path {
        self.checkout.map_or(self.directory, Checkout::directory)
    }

    /// Reads a file that the configuration names, from the right revision.
    fn read(&self, path: &Path) -> Result<String> {
        read_text(&self.locate(path)?, LARGEST_POLICY)
            .map_err(|cause| Error::Engine(format!("{}: {cause}", path.display())))
    }

    fn locate(&self, path: &Path) -> Result<PathBuf> {
        match self.checkout {
            Some(checkout) => checkout.locate(path),
            None => Ok(self.directory.join(path)),
        }
    }

    /// The name and text of each of `paths`. A directory stands for the files below it that end in `extension`.
    fn policies(&self, paths: &[PathBuf], extension: &str) -> Result<Vec<(String, String)>> {
        let files = self.files(paths, |path| path.extension().is_some_and(|end| end == extension))?;
        if files.is_empty() {
            return Err(Error::Engine(format!("`policies` names no .{extension} file")));
        }
        files.iter().map(|path| Ok((path.display().to_string(), self.read(path)?))).collect()
    }

    /// `paths` in order, with the `wanted` files below each directory in place of it.
    fn files(&self, paths: &[PathBuf], wanted: impl Fn(&Path) -> bool) -> Result<BTreeSet<PathBuf>> {
        let mut pending = paths.to_vec();
        let (mut found, mut entered) = (BTreeSet::new(), BTreeSet::new());
        while let Some(path) = pending.pop() {
            let located = self.locate(&path)?;
            if !located.is_dir() {
                found.insert(path);
                continue;
            }
            let unreadable = |cause| Error::Engine(format!("{}: {cause}", path.display()));
            // Links can lead round in a loop.
            if !entered.insert(located.canonicalize().map_err(unreadable)?) {
                continue;
            }
            for entry in located.read_dir().map_err(unreadable)? {
                let entry = entry.map_err(unreadable)?;
                let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
                if !hidden && (entry.path().is_dir() || wanted(&entry.path())) {
                    pending.push(path.join(entry.file_name()));
                }
            }
        }
        Ok(found)
    }
}

pub(crate) fn start<'a>(authorizer: &'a Authorizer, site: Site<'a>) -> Result<Box<dyn Engine + 'a>> {
    Ok(match authorizer {
        Authorizer::Python(callable) => Box::new(python::Python::authorizer(callable, site)?),
        Authorizer::Command(words) => Box::new(command::Program::new(words, site)),
        Authorizer::Cedar(options) => Box::new(cedar::Cedar::load(options, site)?),
        Authorizer::Rego(options) => Box::new(rego::Rego::load(options, site)?),
        Authorizer::Opa(options) => Box::new(http::Remote::new(opa::Opa::new(options, site)?, site)),
        Authorizer::Authzen(options) => Box::new(http::Remote::new(authzen::Authzen::new(options, site)?, site)),
    })
}
