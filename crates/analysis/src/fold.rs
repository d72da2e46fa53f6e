//! Judging each call of a history once, in parallel, for any number of analyses.

use std::ops::Range;

use leastwise_agents::history::{CallRow, Context, History};
use leastwise_model::{Call, Cause, Decision, Reason, Verdict};
use leastwise_policy::{FileSystem, Policy, Request};
use rayon::prelude::*;

/// So many calls pass each stage together, which keeps the stage's code in the processor's cache.
const BATCH: usize = 32;
/// Larger calls go in smaller batches, since a parse takes many times the memory of its text.
const BATCH_BYTES: usize = 1 << 18;

/// The settings under which one project's calls are judged.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// The project's policy.
    pub policy: &'a dyn Policy,
    /// Whether the project is gone, so that the policy holds only the rules that apply everywhere.
    pub vanished: bool,
}

/// A history with the settings to judge it by.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// The calls.
    pub history: &'a History,
    /// One for each of [`History::projects`].
    pub scopes: &'a [Scope<'a>],
    /// The files around the calls.
    pub files: &'a dyn FileSystem,
}

/// A call with today's decision on it.
pub struct Judged<'a> {
    /// Its position in [`History::calls`].
    pub position: usize,
    /// What the log says.
    pub row: &'a CallRow,
    /// Its session, project and directory.
    pub context: &'a Context,
    /// Its project's settings.
    pub scope: Scope<'a>,
    /// The call in the mode it ran in. Take the parsed command line from here: it is parsed once.
    pub request: &'a Request<'a>,
    /// What the settings decide.
    pub verdict: &'a Verdict,
}

impl Judged<'_> {
    /// Whether today's settings send it to a classifier, and not to a person.
    pub(crate) fn goes_to_classifier(&self) -> bool {
        let last = self.verdict.reasons.last().map(|reason| reason.cause);
        self.verdict.decision == Decision::Ask && matches!(last, Some(Cause::Builtin(it)) if it.id == "classifier")
    }

    /// The verdict's reasons, less a last one that only says who is asked.
    pub(crate) fn grounds(&self) -> &[Reason] {
        &self.verdict.reasons[..self.verdict.reasons.len() - usize::from(self.goes_to_classifier())]
    }
}

/// An analysis that sees each call once. How the calls are divided must not change its result.
pub trait Fold: Send {
    /// Takes the next call.
    fn add(&mut self, call: &Judged<'_>);

    /// Takes the next few.
    fn add_all(&mut self, calls: &[Judged<'_>]) {
        calls.iter().for_each(|call| self.add(call));
    }

    /// Takes over what another has gathered from the calls that come next.
    fn merge(&mut self, later: Self);
}

impl<A: Fold, B: Fold> Fold for (A, B) {
    fn add(&mut self, call: &Judged<'_>) {
        self.0.add(call);
        self.1.add(call);
    }

    fn add_all(&mut self, calls: &[Judged<'_>]) {
        self.0.add_all(calls);
        self.1.add_all(calls);
    }

    fn merge(&mut self, later: Self) {
        self.0.merge(later.0);
        self.1.merge(later.1);
    }
}

/// An analysis that only some runs want.
impl<A: Fold> Fold for Option<A> {
    fn add(&mut self, call: &Judged<'_>) {
        self.iter_mut().for_each(|fold| fold.add(call));
    }

    fn merge(&mut self, later: Self) {
        self.iter_mut().zip(later).for_each(|(fold, later)| fold.merge(later));
    }
}

impl Trial<'_> {
    /// Shows every call, in order of time, to the analyses that `start` makes. Pair them up to run several.
    pub fn fold<F: Fold>(&self, start: impl Fn() -> F + Sync) -> F {
        self.fold_range(0..self.history.calls.len(), start)
    }

    /// The same for the calls at these positions.
    pub fn fold_range<F: Fold>(&self, calls: Range<usize>, start: impl Fn() -> F + Sync) -> F {
        let batches = self.history.calls[calls.clone()].par_chunks(BATCH).enumerate();
        let parts = batches.fold(&start, |mut part, (number, rows)| {
            self.judge(calls.start + number * BATCH, rows, &mut part);
            part
        });
        let whole = parts.reduce_with(|mut earlier, later| {
            earlier.merge(later);
            earlier
        });
        whole.unwrap_or_else(start)
    }

    /// `first` is the position of the first of `rows`.
    fn judge(&self, first: usize, rows: &[CallRow], fold: &mut impl Fold) {
        if rows.len() > 1 && rows.iter().map(CallRow::bytes).sum::<usize>() > BATCH_BYTES {
            let (earlier, later) = rows.split_at(rows.len() / 2);
            self.judge(first, earlier, fold);
            return self.judge(first + earlier.len(), later, fold);
        }
        let calls: Vec<_> = rows.iter().map(|row| (self.history.context(row.place), row.call())).collect();
        let requests: Vec<_> = calls.iter().map(|(context, call)| self.request(context, call)).collect();
        requests.iter().for_each(|request| _ = request.script());
        let scope = |at: usize| self.scopes[calls[at].0.project];
        let verdicts: Vec<_> =
            requests.iter().enumerate().map(|(at, request)| scope(at).policy.decide(request)).collect();
        let judged = rows.iter().enumerate().map(|(at, row)| Judged {
            position: first + at,
            row,
            context: calls[at].0,
            scope: scope(at),
            request: &requests[at],
            verdict: &verdicts[at],
        });
        fold.add_all(&judged.collect::<Vec<_>>());
    }

    /// A call in the circumstances in which it was made.
    pub(crate) fn request<'r>(&'r self, context: &'r Context, call: &'r Call) -> Request<'r> {
        let mode = context.mode.unwrap_or_else(|| self.scopes[context.project].policy.default_mode());
        Request::new(call, mode, &context.cwd, self.files).hosted_by(context.host).with_version(context.agent_version())
    }
}
