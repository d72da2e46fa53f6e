//! The search for one real call in a set of suspect texts.

use leastwise_model::Call;

use super::Pattern;
use super::solver::{Found, Solver};

/// Texts for which a claim could not be proved, and a judge of the calls that are built around them.
pub struct Trial<'a> {
    pub(super) solver: &'a mut Solver,
    pub(super) inside: &'a [&'a Pattern],
    pub(super) outside: &'a [&'a Pattern],
    pub(super) shortest: &'a str,
    pub(super) judge: &'a mut dyn FnMut(Call) -> bool,
}

impl Trial<'_> {
    /// A shortest suspect text.
    pub fn shortest(&self) -> String {
        self.shortest.to_owned()
    }

    /// A shortest suspect text that is also in `within`.
    pub fn find(&mut self, within: &Pattern) -> Option<String> {
        match self.solver.find(&[self.inside, &[within]].concat(), self.outside) {
            Ok(Found::Text(text)) => Some(text),
            _ => None,
        }
    }

    /// Whether `text` is suspect.
    pub fn holds(&mut self, text: &str) -> bool {
        self.inside.iter().all(|pattern| self.solver.holds(pattern, text))
            && !self.outside.iter().any(|pattern| self.solver.holds(pattern, text))
    }

    /// Has `call` decided, and says whether it settles the matter.
    pub fn offer(&mut self, call: Call) -> bool {
        (self.judge)(call)
    }
}
