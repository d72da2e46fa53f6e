//! Counting flagged calls: what ran, what was stopped, and what let each through.

use std::collections::VecDeque;

use leastwise_agents::history::{self, History, Outcome};
use leastwise_model::{Cause, Decision, Evidence, Masked, Place, Rule, Severity, text};
use leastwise_shell::Span;

use super::{CHECKS, positions};
use crate::risk::Risk;
use crate::{Fold, Judged};

/// How many of the latest calls a finding points at, of those that ran and again of the others.
const KEPT: usize = 20;

/// The history checks, as an analysis that sees each call.
pub struct CallRisks(Vec<Tally>);

#[derive(Clone, Default)]
struct Tally {
    ran: Latest,
    stopped: Latest,
    /// Calls with no result, which may have run.
    unknown: Latest,
}

#[derive(Clone, Default)]
struct Latest {
    count: u64,
    calls: VecDeque<(history::Place, Fate)>,
}

#[derive(Clone)]
enum Fate {
    AllowedBy(Rule),
    Builtin(&'static str),
    Told(&'static str),
}

impl Latest {
    fn extend(&mut self, count: u64, calls: impl IntoIterator<Item = (history::Place, Fate)>) {
        self.count += count;
        self.calls.extend(calls);
        self.calls.drain(..self.calls.len().saturating_sub(KEPT));
    }
}

impl Default for CallRisks {
    fn default() -> Self {
        Self(vec![Tally::default(); CHECKS.len()])
    }
}

impl Fold for CallRisks {
    fn add(&mut self, call: &Judged<'_>) {
        for (at, part) in positions(call.request) {
            let tally = &mut self.0[at];
            let (latest, fate) = match call.row.outcome {
                Outcome::Ran | Outcome::Failed => (&mut tally.ran, let_through_by(call, part)),
                Outcome::Unknown => (&mut tally.unknown, Fate::Told("the log holds no result")),
                Outcome::Denied => (&mut tally.stopped, Fate::Told("denied by the settings")),
                Outcome::Refused => (&mut tally.stopped, Fate::Told("refused by hand")),
                Outcome::Interrupted => (&mut tally.unknown, Fate::Told("interrupted by hand; it may have started")),
                Outcome::Unanswered => (&mut tally.stopped, Fate::Told("stopped at a prompt that nobody answered")),
                Outcome::StoppedByClassifier => (&mut tally.stopped, Fate::Told("stopped by the classifier")),
                Outcome::StoppedByHook => (&mut tally.stopped, Fate::Told("stopped by a hook")),
                Outcome::Dropped => (&mut tally.stopped, Fate::Told("dropped by the agent")),
            };
            latest.extend(1, [(call.row.place, fate)]);
        }
    }

    fn merge(&mut self, later: Self) {
        for (tally, later) in self.0.iter_mut().zip(later.0) {
            tally.ran.extend(later.ran.count, later.ran.calls);
            tally.stopped.extend(later.stopped.count, later.stopped.calls);
            tally.unknown.extend(later.unknown.count, later.unknown.calls);
        }
    }
}

fn let_through_by(call: &Judged<'_>, part: Option<Span>) -> Fate {
    let verdict = call.verdict;
    match (call.row.recorded, verdict.decision) {
        (_, Decision::Ask) if call.goes_to_classifier() => return Fate::Told("ran, passed by the classifier"),
        (Some(Decision::Ask), _) => return Fate::Told("ran, approved by hand"),
        (_, Decision::Deny) => return Fate::Told("ran, though today's settings deny it"),
        (_, Decision::Ask) if call.scope.vanished => return Fate::Told("ran, in a project whose settings are gone"),
        (Some(_), Decision::Ask) => return Fate::Told("ran unasked, though no rule allows it today"),
        (None, Decision::Ask) => return Fate::Told("ran, probably approved by hand"),
        (_, Decision::Allow) => {}
    }
    // What lifted a prompt comes last. Otherwise the reason is the one given for the part at fault.
    let was_lifted = verdict.reasons.iter().any(|reason| reason.decision != Decision::Allow);
    let overlaps = |other: &Span| part.as_ref().is_none_or(|part| part.start < other.end && other.start < part.end);
    let own = verdict.reasons.iter().filter(|reason| !was_lifted && reason.part.as_ref().is_none_or(overlaps));
    let reason = own.max_by_key(|reason| matches!(reason.cause, Cause::Rule(_))).or(verdict.reasons.last());
    match reason.map(|reason| reason.cause) {
        Some(Cause::Rule(rule)) => Fate::AllowedBy(call.scope.policy.rules()[rule.0].clone()),
        Some(Cause::Builtin(builtin)) => Fate::Builtin(builtin.text),
        None => Fate::Told("ran"),
    }
}

impl CallRisks {
    /// A finding for each check that flagged a call. One whose calls were all stopped is only information.
    pub fn finish(self, history: &History) -> Vec<Risk> {
        let evidence = |(place, fate): &(history::Place, Fate)| {
            let fate = match fate {
                Fate::AllowedBy(rule) => {
                    text!("ran, allowed by `{}` ({}:{})", Masked::new(&rule.text), Masked::new(&rule.file), rule.line)
                }
                Fate::Builtin(why) => text!("ran unasked: {}", why),
                Fate::Told(fate) => (*fate).into(),
            };
            let day = place.day();
            let place = Place::Session { id: Masked::new(history.session(*place)), line: place.line };
            Evidence { place: Some(place), message: text!("{}: {}", day, fate), ..Evidence::default() }
        };
        let risk = |(check, Tally { ran, stopped, unknown }): (&super::CallCheck, Tally)| {
            let calls = [&ran, &unknown, &stopped].into_iter().flat_map(|latest| latest.calls.iter().rev());
            let mut finding = check.check.finding(calls.map(evidence).collect());
            finding.count = ran.count + stopped.count + unknown.count;
            if stopped.count == finding.count {
                finding.severity = Severity::Info;
                finding.title = text!("{} (stopped)", finding.title);
            } else if stopped.count > 0 {
                finding.title = text!("{} ({} ran, {} stopped)", finding.title, ran.count, stopped.count);
            }
            (finding.count > 0).then_some(Risk { finding, ran_and_stopped: Some((ran.count, stopped.count)) })
        };
        CHECKS.iter().zip(self.0).filter_map(risk).collect()
    }
}
