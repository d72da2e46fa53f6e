//! Feeds an engine in batches, and carries on past the cases that hang or kill it.

use rustc_hash::FxHashMap;

use super::{Answer, BATCH_SIZE, Batch, Engine, Failure, Fault, FaultId, Faults, Outcome, Stop};
use crate::domain::{Case, Domain, Place};
use crate::error::Result;

/// A timeout costs seconds and a crash only a restart, so fewer timeouts are put up with.
const CRASHES_PER_TIMEOUT: u32 = 8;
/// How many timeouts make it pointless to try further cases that share 0, 1, 2 or 3 of subject, action and resource.
const PATIENCE: [u32; 4] = [36, 12, 4, 2];
/// How many are put up with from an engine that has yet to give any answer.
const PATIENCE_WITH_SILENCE: u32 = 5;

/// A subject, action and resource, any of which may be left open.
type Pattern = [Option<usize>; 3];

pub(crate) struct Evaluator<'a> {
    engine: &'a mut dyn Engine,
    domain: &'a Domain,
    progress: &'a dyn Fn(u64),
    faults: Faults,
    evaluations: u64,
    has_answered: bool,
    stopped: FxHashMap<Case, Answer>,
    strikes: FxHashMap<Pattern, u32>,
    abandoned: Vec<Pattern>,
}

impl<'a> Evaluator<'a> {
    pub fn new(engine: &'a mut dyn Engine, domain: &'a Domain, progress: &'a dyn Fn(u64)) -> Self {
        let (faults, stopped, strikes) = Default::default();
        Self {
            engine,
            domain,
            progress,
            faults,
            evaluations: 0,
            has_answered: false,
            stopped,
            strikes,
            abandoned: Vec::new(),
        }
    }

    pub fn evaluations(&self) -> u64 {
        self.evaluations
    }

    pub fn finish(self) -> (u64, Vec<Fault>) {
        (self.evaluations, self.faults.list)
    }

    pub fn nondeterministic(&mut self, case: Case) -> FaultId {
        let detail = "Asked again, it gave the other answer. It may depend on chance, the clock, earlier calls, \
                      or an amount that it said it had not read.";
        self.faults.add(Failure::new("nondeterministic answer", detail), case)
    }

    /// Gives `take` the answer to each case, in order, with the tag that the case came with.
    pub fn stream<T>(
        &mut self,
        mut cases: impl Iterator<Item = (T, Case)>,
        watch_amount: bool,
        mut take: impl FnMut(T, Case, Answer),
    ) -> Result<()> {
        loop {
            let (tags, cases): (Vec<_>, Vec<_>) = cases.by_ref().take(BATCH_SIZE).unzip();
            if cases.is_empty() {
                return Ok(());
            }
            let answers = self.answer(&cases, watch_amount)?;
            for ((tag, case), answer) in tags.into_iter().zip(cases).zip(answers) {
                take(tag, case, answer);
            }
        }
    }

    fn answer(&mut self, cases: &[Case], watch_amount: bool) -> Result<Vec<Answer>> {
        let mut answers: Vec<Option<Answer>> = vec![None; cases.len()];
        loop {
            if !self.stopped.is_empty() {
                for (answer, &case) in answers.iter_mut().zip(cases).filter(|(answer, _)| answer.is_none()) {
                    *answer = self.excuse(case);
                }
            }
            let open: Vec<_> = cases.iter().zip(&answers).filter(|(_, a)| a.is_none()).map(|(case, _)| *case).collect();
            if open.is_empty() {
                return Ok(answers.into_iter().flatten().collect());
            }
            let given = Vec::with_capacity(open.len());
            let mut batch = Batch { cases: &open, watch_amount, answers: given, faults: &mut self.faults };
            let stop = self.engine.evaluate(&mut batch)?;
            let mut given = batch.answers;
            self.has_answered |= !given.is_empty();
            if let Some(stop) = stop
                && let Some(&case) = open.get(given.len())
            {
                given.push(self.record(case, stop));
            }
            self.evaluations += given.len() as u64;
            (self.progress)(given.len() as u64);
            for (slot, answer) in answers.iter_mut().filter(|answer| answer.is_none()).zip(given) {
                *slot = Some(answer);
            }
        }
    }

    fn record(&mut self, case: Case, stop: Stop) -> Answer {
        for pattern in patterns(self.domain.place(case.row)) {
            let strikes = self.strikes.entry(pattern).or_default();
            *strikes += if stop.timed_out { CRASHES_PER_TIMEOUT } else { 1 };
            let patience = match pattern.iter().flatten().count() {
                0 if !self.has_answered => PATIENCE_WITH_SILENCE,
                shared => PATIENCE[shared],
            };
            if *strikes >= patience * CRASHES_PER_TIMEOUT {
                self.abandoned.push(pattern);
            }
        }
        let outcome = Outcome::Error(self.faults.add(stop.failure, case));
        let answer = Answer { outcome, read_amount: stop.read_amount };
        self.stopped.insert(case, answer);
        answer
    }

    /// The answer to a case that is not worth another hang or crash. It is always an error.
    fn excuse(&mut self, case: Case) -> Option<Answer> {
        if let Some(answer) = self.stopped.get(&case) {
            return Some(*answer);
        }
        patterns(self.domain.place(case.row)).any(|pattern| self.abandoned.contains(&pattern)).then(|| {
            let failure = Failure::new("not evaluated, because similar cases kept hanging or crashing", "");
            Answer { outcome: Outcome::Error(self.faults.add(failure, case)), read_amount: false }
        })
    }
}

fn patterns(place: Place) -> impl Iterator<Item = Pattern> {
    (0..8).map(move |kept| {
        let keep = |bit: u8, index| (kept & bit != 0).then_some(index);
        [keep(1, place.subject), keep(2, place.action), keep(4, place.resource)]
    })
}
