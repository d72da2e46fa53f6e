//! The parts of past calls that no rule covers, in whatever mode they ran, and the calls that no advice may let run.

use leastwise_agents::history::Outcome;
use leastwise_model::{Action, Cause, Decision, Dialect, Reach, Reason, Severity, Target};
use rustc_hash::FxHashMap;

use super::{Caution, harmless};
use crate::guard::{self, Guard};
use crate::missing::Subject;
use crate::{Fold, Gate, Judged, risk};

pub(super) const REFUSED: Caution = Caution("you have refused it before");

/// One part of one call.
#[derive(Debug, Clone)]
pub(super) struct Need {
    /// The call's position in the history.
    pub row: usize,
    /// How many things the call lacks in all.
    pub parts: usize,
    /// Who had to approve it, in the mode that it ran in.
    pub gate: Option<Gate>,
    /// The command, if a rule could spell it out without telling anything private.
    pub exact: Option<Box<str>>,
}

/// Gathers what [`suggest`](super::suggest) works from.
pub struct Needs<'a> {
    guards: &'a [Guard],
    /// For each subject, whether a wildcard for it is harmless, and its needs in order of time.
    pub(super) by_subject: FxHashMap<Subject, (bool, Vec<Need>)>,
    /// The calls that must go on prompting, and why.
    pub(super) barred: Vec<(usize, Caution)>,
}

impl<'a> Needs<'a> {
    /// None yet. No suggestion will let a past call run that one of `guards` objects to.
    pub fn new(guards: &'a [Guard]) -> Self {
        Self { guards, by_subject: FxHashMap::default(), barred: Vec::new() }
    }

    /// Notes one part of a call, and says whether a rule for it could be offered.
    fn note(&mut self, target: &Target, need: Need) -> bool {
        let is_ruled = matches!(target, Target::Command(_) | Target::Domain(_) | Target::Tool(_) | Target::Skill(_));
        let Some(subject) = is_ruled.then(|| Subject::of(target, "")).flatten() else { return false };
        let exact = match (target, &subject) {
            (Target::Command(line), Subject::Command(prefix)) if super::wording::is_quotable(line, prefix) => {
                Some(line.as_str().into())
            }
            _ => None,
        };
        let (is_harmless, needs) = self.by_subject.entry(subject).or_insert_with_key(|subject| {
            (widest(subject).and_then(|(target, reach)| harmless::grant(&target, reach)).is_ok(), Vec::new())
        });
        let is_possible = *is_harmless || exact.is_some();
        needs.push(Need { exact, ..need });
        is_possible
    }
}

/// What one rule for all the calls of a subject would cover.
pub(super) fn widest(subject: &Subject) -> Result<(Target, Reach), Caution> {
    match subject {
        Subject::Command(prefix) => Ok((Target::Command(prefix.clone()), Reach::Below)),
        Subject::PrefixedCommand(prefix) => harmless::grant(&Target::Command(prefix.clone()), Reach::Below)
            .and(Err(Caution("an option or variable comes first"))),
        Subject::WriteInside => Err(Caution("a mode that accepts edits covers these")),
        Subject::WriteOutside | Subject::Read => Err(Caution("add a directory only if you work in it")),
        Subject::Named(target) => Ok((target.clone(), Reach::Exact)),
    }
}

impl Fold for Needs<'_> {
    fn add(&mut self, call: &Judged<'_>) {
        if let Action::Read(_) | Action::Search(_) | Action::Write(_) | Action::Shell(Dialect::PowerShell, _) =
            call.request.call.action
        {
            return;
        }
        let row = call.position;
        match call.row.outcome {
            Outcome::Refused => self.barred.push((row, REFUSED)),
            outcome if outcome.vetoed() => self.barred.push((row, Caution("it has been stopped before"))),
            _ => {}
        }
        // A mode that skips the prompt leaves the reasons for it in the verdict. A rule that settles it comes last.
        let reasons = call.grounds();
        let is_ruled =
            |reason: &Reason, decision| reason.decision == decision && matches!(reason.cause, Cause::Rule(_));
        if call.verdict.decision == Decision::Allow && reasons.last().is_some_and(|it| is_ruled(it, Decision::Allow))
            || reasons.iter().any(|reason| is_ruled(reason, Decision::Deny))
        {
            return;
        }
        let asks = || reasons.iter().filter(|reason| reason.decision == Decision::Ask);
        let need = Need { row, parts: asks().count(), gate: Gate::of(call), exact: None };
        let possible = asks().filter_map(|it| it.lacks.as_ref()).filter(|it| self.note(it, need.clone())).count();
        if possible == 0 || possible < need.parts || call.row.outcome.vetoed() {
            return;
        }
        if risk::matching(call.request).iter().any(|check| check.severity >= Severity::High) {
            self.barred.push((row, Caution("a serious check flags one of its calls")));
        } else if guard::objects(self.guards, call.row.id, call.request) {
            self.barred.push((row, Caution("a guard stops one of its calls")));
        }
    }

    fn merge(&mut self, later: Self) {
        for (subject, (is_harmless, needs)) in later.by_subject {
            self.by_subject.entry(subject).or_insert((is_harmless, Vec::new())).1.extend(needs);
        }
        self.barred.extend(later.barred);
    }
}
