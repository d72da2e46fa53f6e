//! Guards: block lists and hooks, and what they would have said to past calls.

mod builtin;
pub mod hook;
mod installed;
mod line;
mod overruled;
mod pattern;
mod replay;
mod rule_set;
mod rulebook;
mod safety_net;
mod sage;
mod sieve;

pub use installed::{GuardError, select};
use leastwise_agents::history::Id;
use leastwise_model::Decision;
use leastwise_policy::Request;
pub use overruled::{Overruled, Overruling};
pub use replay::{Fired, GuardTally, Replay};
use rustc_hash::FxHashMap;

use self::line::Line;
use self::sieve::{Needs, Sieve};

/// A list of rules of which the first that fires decides, or a hook's recorded answers.
pub struct Guard {
    /// What flags and reports call it.
    pub name: String,
    /// Where it comes from.
    pub about: About,
    /// Its rules, in the order in which they are tried.
    pub rules: Vec<GuardRule>,
    /// The rules of its files that take no part.
    pub skipped: Vec<Skipped>,
    engine: Engine,
}

/// A guard's origin, as far as it is stated.
#[derive(Debug, Clone, Default)]
pub struct About {
    /// `built-in`, `rule-set`, `sage`, `rulebook` or `hook`.
    pub kind: &'static str,
    /// What it stops.
    pub description: Option<String>,
    /// Who publishes it, or what it was written from.
    pub source: Option<String>,
    /// Its licence.
    pub licence: Option<String>,
    /// When it was written or fetched.
    pub date: Option<String>,
    /// Its release.
    pub version: Option<String>,
    /// Its authors.
    pub attribution: Option<String>,
    /// The file or folder that it was read from.
    pub file: Option<String>,
    /// The SHA-256 of that file, in hex.
    pub sha256: Option<String>,
}

/// A rule of a [`Guard`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GuardRule {
    /// Its name.
    pub name: String,
    /// What it does. One that allows is an exception to those after it.
    pub action: Decision,
}

/// A rule that is not replayed.
#[derive(Debug, Clone)]
pub struct Skipped {
    /// Its name, or else its file or position.
    pub rule: String,
    /// Why.
    pub reason: String,
    /// Whether it failed to load, as opposed to looking at something that is not replayed.
    pub is_broken: bool,
}

impl Skipped {
    fn broken(rule: impl Into<String>, reason: impl ToString) -> Self {
        Self { rule: rule.into(), reason: reason.to_string(), is_broken: true }
    }
}

/// What a guard says to a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// No objection.
    Pass,
    /// The rule at this position denies or asks.
    Fired(usize),
    /// It is unknown: a pattern ran out of steps, or a hook failed.
    Failed,
}

enum Engine {
    Tests(Vec<Test>, Sieve),
    Answers(FxHashMap<Id, Answer>),
}

/// Whether a rule fires; `None` if that could not be told.
type Test = Box<dyn Fn(&Line<'_>) -> Option<bool> + Send + Sync>;

/// A rule as a reader hands it over.
struct Entry {
    rule: GuardRule,
    test: Test,
    needs: Needs,
}

impl Entry {
    fn new(name: &str, action: Decision, test: impl Fn(&Line<'_>) -> Option<bool> + Send + Sync + 'static) -> Self {
        Self { rule: GuardRule { name: name.to_owned(), action }, test: Box::new(test), needs: Needs::new() }
    }
}

impl Guard {
    fn of(name: impl Into<String>, about: About, entries: Vec<Entry>, skipped: Vec<Skipped>) -> Self {
        let sieve = Sieve::new(entries.iter().map(|entry| &entry.needs));
        let (rules, tests) = entries.into_iter().map(|entry| (entry.rule, entry.test)).unzip();
        Self { name: name.into(), about, rules, skipped, engine: Engine::Tests(tests, sieve) }
    }

    /// Whether its name and those of its rules are published ones.
    pub fn is_public(&self) -> bool {
        self.about.kind == "built-in"
    }

    /// Whether it can judge a call that was never made, which a hook's recorded answers cannot.
    pub fn is_list(&self) -> bool {
        matches!(self.engine, Engine::Tests(..))
    }

    fn answer(&self, id: Id, line: &Line<'_>) -> Answer {
        let (tests, sieve) = match &self.engine {
            Engine::Answers(answers) => return answers.get(&id).copied().unwrap_or(Answer::Pass),
            Engine::Tests(tests, sieve) => (tests, sieve),
        };
        let (found, mut otherwise) = (sieve.look(line.subject()), Answer::Pass);
        for (at, test) in tests.iter().enumerate().filter(|(at, _)| sieve.admits(*at, &found)) {
            match test(line) {
                Some(true) if self.rules[at].action == Decision::Allow => return Answer::Pass,
                Some(true) => return Answer::Fired(at),
                Some(false) => {}
                None => otherwise = Answer::Failed,
            }
        }
        otherwise
    }

    fn denial(&self, id: Id, line: &Line<'_>) -> Option<usize> {
        match self.answer(id, line) {
            Answer::Fired(at) if self.rules[at].action == Decision::Deny => Some(at),
            _ => None,
        }
    }

    /// Whether a call that it denies would pass with `command` in place of its own.
    fn relents(&self, id: Id, line: &Line<'_>, command: Option<&str>) -> bool {
        self.is_list() && command.is_some_and(|command| line.rewritten(command, |it| self.denial(id, it).is_none()))
    }
}

/// Whether any of `guards` denies the call, asks about it, or cannot tell.
pub(crate) fn objects(guards: &[Guard], id: Id, request: &Request<'_>) -> bool {
    !guards.is_empty() && Line::of(request, |line| guards.iter().any(|guard| guard.answer(id, line) != Answer::Pass))
}
