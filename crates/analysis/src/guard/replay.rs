//! Counting what guards would have said.

use std::collections::{BTreeMap, BTreeSet};

use leastwise_agents::history::Outcome;
use leastwise_model::{Action, Decision};

use super::line::Line;
use super::{Answer, Guard};
use crate::summary::hour_of;
use crate::{Fold, Gate, Judged};

/// What several guards say to a history.
pub struct Replay<'a> {
    guards: &'a [Guard],
    most_examples: usize,
    /// The calls that run a command line.
    pub shell_calls: u64,
    /// The clock hours that have one.
    pub shell_hours: BTreeSet<i64>,
    /// One for each guard.
    pub tallies: Vec<GuardTally>,
    /// How many calls are denied by just these guards, given by position.
    pub overlaps: BTreeMap<Vec<usize>, u64>,
}

/// What one guard says.
#[derive(Default)]
pub struct GuardTally {
    /// The calls on which it gave no answer.
    pub errors: u64,
    /// The rules that fired, by position.
    pub rules: BTreeMap<usize, Fired>,
}

/// The calls that a rule decides.
#[derive(Debug, Clone, Default)]
pub struct Fired {
    /// How many.
    pub calls: u64,
    /// Denials that are only for commands on temporary files.
    pub temp_target: u64,
    /// Denials that are only for text in a heredoc.
    pub heredoc_only: u64,
    /// Denials with either mark.
    pub likely_false: u64,
    /// Calls that the person was asked about, and approved.
    pub approved: u64,
    /// Calls that the person refused.
    pub refused: u64,
    /// Calls that ran without the person being asked.
    pub ran_unasked: u64,
    /// The first few command lines, files or addresses.
    pub examples: Vec<String>,
}

impl Fired {
    /// Adds the counts of `other`.
    pub fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.temp_target += other.temp_target;
        self.heredoc_only += other.heredoc_only;
        self.likely_false += other.likely_false;
        self.approved += other.approved;
        self.refused += other.refused;
        self.ran_unasked += other.ran_unasked;
    }

    fn keep_example(&mut self, example: &str, most: usize) {
        if self.examples.len() < most && !self.examples.iter().any(|it| it == example) {
            self.examples.push(example.to_owned());
        }
    }
}

impl<'a> Replay<'a> {
    /// Keeps up to `most_examples` for each rule.
    pub fn new(guards: &'a [Guard], most_examples: usize) -> Self {
        let tallies = guards.iter().map(|_| GuardTally::default()).collect();
        Self { guards, most_examples, shell_calls: 0, shell_hours: BTreeSet::new(), tallies, overlaps: BTreeMap::new() }
    }

    fn judge(&mut self, call: &Judged<'_>, line: &Line<'_>) {
        let (id, outcome, mut deniers) = (call.row.id, call.row.outcome, Vec::new());
        for (at, (guard, tally)) in self.guards.iter().zip(&mut self.tallies).enumerate() {
            let rule = match guard.answer(id, line) {
                Answer::Pass => continue,
                Answer::Fired(rule) => rule,
                Answer::Failed => {
                    tally.errors += 1;
                    continue;
                }
            };
            let denies = guard.rules[rule].action == Decision::Deny;
            deniers.extend(denies.then_some(at));
            let temp_target = denies && guard.relents(id, line, line.without_temporary());
            let heredoc_only = denies && guard.relents(id, line, line.without_prose());
            let was_asked = matches!(Gate::of(call), Some(Gate::RecordedPrompt | Gate::InferredPrompt));
            let fired = tally.rules.entry(rule).or_default();
            fired.add(&Fired {
                calls: 1,
                temp_target: temp_target.into(),
                heredoc_only: heredoc_only.into(),
                likely_false: (temp_target || heredoc_only).into(),
                approved: (outcome.ran() && was_asked).into(),
                refused: (outcome == Outcome::Refused).into(),
                ran_unasked: (outcome.ran() && !was_asked).into(),
                examples: Vec::new(),
            });
            fired.keep_example(line.subject(), self.most_examples);
        }
        if !deniers.is_empty() {
            *self.overlaps.entry(deniers).or_default() += 1;
        }
    }
}

impl Fold for Replay<'_> {
    fn add(&mut self, call: &Judged<'_>) {
        if matches!(call.request.call.action, Action::Shell(..)) {
            self.shell_calls += 1;
            self.shell_hours.insert(hour_of(call.row.place));
        }
        Line::of(call.request, |line| self.judge(call, line));
    }

    fn merge(&mut self, later: Self) {
        self.shell_calls += later.shell_calls;
        self.shell_hours.extend(later.shell_hours);
        for (deniers, calls) in later.overlaps {
            *self.overlaps.entry(deniers).or_default() += calls;
        }
        for (tally, later) in self.tallies.iter_mut().zip(later.tallies) {
            tally.errors += later.errors;
            for (rule, later) in later.rules {
                let fired = tally.rules.entry(rule).or_default();
                fired.add(&later);
                later.examples.iter().for_each(|example| fired.keep_example(example, self.most_examples));
            }
        }
    }
}
