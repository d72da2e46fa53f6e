//! How much evidence there is, how often the person was asked, and whether our decisions match the recorded ones.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use leastwise_agents::history::{History, Outcome, Place};
use leastwise_model::Decision;

use crate::{Fold, Judged};

/// Who had to approve a call when it was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    /// The log says that the person was asked.
    RecordedPrompt,
    /// The log does not say, and the outcome or today's settings imply it.
    InferredPrompt,
    /// A classifier, in the person's place.
    Review,
}

impl Gate {
    /// `None` if nobody had to.
    pub fn of(call: &Judged<'_>) -> Option<Self> {
        match (call.row.recorded, call.row.outcome) {
            (Some(recorded), _) => (recorded == Decision::Ask).then_some(Self::RecordedPrompt),
            (_, Outcome::StoppedByClassifier) => Some(Self::Review),
            (_, Outcome::Refused | Outcome::Unanswered) => Some(Self::InferredPrompt),
            (_, Outcome::Denied | Outcome::StoppedByHook | Outcome::Dropped) => None,
            _ if call.goes_to_classifier() => Some(Self::Review),
            _ => (call.verdict.decision == Decision::Ask).then_some(Self::InferredPrompt),
        }
    }
}

/// A number of calls, and the time that they span.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Window {
    /// How many.
    pub calls: u64,
    /// The first and the last.
    pub ends: Option<(Timestamp, Timestamp)>,
}

impl Window {
    /// The calls of each of [`History::projects`].
    pub fn by_project(history: &History) -> Vec<Self> {
        let mut windows = vec![Self::default(); history.projects.len()];
        for row in &history.calls {
            let (window, time) = (&mut windows[history.context(row.place).project], row.place.time());
            *window = window.with(Self { calls: 1, ends: Some((time, time)) });
        }
        windows
    }

    /// Both together.
    #[must_use]
    pub fn with(self, other: Self) -> Self {
        let both = self.ends.zip(other.ends).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        Self { calls: self.calls + other.calls, ends: both.or(self.ends).or(other.ends) }
    }

    /// The whole days from the first call to the last.
    pub fn days(self) -> i64 {
        self.ends.map_or(0, |(first, last)| last.duration_since(first).as_hours() / 24)
    }
}

/// What happened on one day, or in several.
#[derive(Debug, Clone, Copy, Default)]
pub struct Activity {
    /// The calls made.
    pub calls: u64,
    /// Those that the person was asked about.
    pub prompts: u64,
}

impl std::ops::AddAssign for Activity {
    fn add_assign(&mut self, other: Self) {
        *self = Self { calls: self.calls + other.calls, prompts: self.prompts + other.prompts };
    }
}

/// Counts over all calls.
#[derive(Debug, Default)]
pub struct Tally {
    /// By what the log says happened.
    pub outcomes: BTreeMap<Outcome, u64>,
    /// By day, in UTC.
    pub days: BTreeMap<Date, Activity>,
    /// Prompts that the log records.
    pub recorded_prompts: u64,
    /// Prompts that it only implies.
    pub inferred_prompts: u64,
    /// Calls that went to a classifier.
    pub reviews: u64,
    /// Calls whose log states no mode, judged in the one that the settings start in.
    pub assumed_modes: u64,
    /// Command lines that could not be fully parsed.
    pub not_understood: u64,
    /// Recorded decisions that today's settings repeat.
    pub agreed: u64,
    /// The others, by recorded decision and ours: how many, and the latest.
    pub disagreed: BTreeMap<(Decision, Decision), (u64, Place)>,
}

impl Tally {
    fn disagree(&mut self, decisions: (Decision, Decision), calls: u64, latest: Place) {
        let entry = self.disagreed.entry(decisions).or_insert((0, latest));
        *entry = (entry.0 + calls, latest);
    }
}

impl Fold for Tally {
    fn add(&mut self, call: &Judged<'_>) {
        *self.outcomes.entry(call.row.outcome).or_default() += 1;
        let gate = Gate::of(call);
        let prompts = matches!(gate, Some(Gate::RecordedPrompt | Gate::InferredPrompt)).into();
        *self.days.entry(call.row.place.day()).or_default() += Activity { calls: 1, prompts };
        match gate {
            Some(Gate::RecordedPrompt) => self.recorded_prompts += 1,
            Some(Gate::InferredPrompt) => self.inferred_prompts += 1,
            Some(Gate::Review) => self.reviews += 1,
            None => {}
        }
        self.assumed_modes += u64::from(call.context.mode.is_none());
        self.not_understood += u64::from(call.request.script().is_some_and(|script| script.fault.is_some()));
        // Without the project's settings there is nothing to compare.
        match call.row.recorded.filter(|_| !call.scope.vanished) {
            Some(recorded) if recorded == call.verdict.decision => self.agreed += 1,
            Some(recorded) => self.disagree((recorded, call.verdict.decision), 1, call.row.place),
            None => {}
        }
    }

    fn merge(&mut self, later: Self) {
        for (outcome, calls) in later.outcomes {
            *self.outcomes.entry(outcome).or_default() += calls;
        }
        for (day, activity) in later.days {
            *self.days.entry(day).or_default() += activity;
        }
        self.recorded_prompts += later.recorded_prompts;
        self.inferred_prompts += later.inferred_prompts;
        self.reviews += later.reviews;
        self.assumed_modes += later.assumed_modes;
        self.not_understood += later.not_understood;
        self.agreed += later.agreed;
        for (decisions, (calls, latest)) in later.disagreed {
            self.disagree(decisions, calls, latest);
        }
    }
}
