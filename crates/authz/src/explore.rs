//! Chooses which cases to ask an engine, so that few evaluations cover many.
//!
//! 1. Every row is asked once. If the engine saw that the amount was not read, that answer stands for all amounts.
//! 2. The other rows are swept, amount by amount, if the budget allows.
//! 3. If not, they are tried at the boundaries, then swept or tried on a grid with what is left, those whose
//!    answer varies first. Wherever two neighbouring answers differ, bisection finds the threshold.
//! 4. Decisions are asked for again, in another order, to catch an engine that changes its mind.

use crate::amounts::Amounts;
use crate::domain::{Case, Domain, Row};
use crate::engine::{Answer, Engine, Evaluator, Outcome};
use crate::error::Result;
use crate::table::{Profile, Table};

const MOST_GRID_POINTS: u64 = 1024;
/// Bisection adds a run only on meeting a third outcome, so this ends it only for a row that is riddled with errors.
const MOST_RUNS_ADDED: usize = 1024;
const MOST_ROWS_RECHECKED: usize = 50_000;
/// A small domain is rechecked several times over, or an engine that tosses a coin would often get away with it.
const FEWEST_RECHECKS: usize = 128;

/// What to find out.
pub(crate) struct Survey<'a> {
    pub domain: &'a Domain,
    /// The amounts to cover for a row, if not all of the domain's. Never empty.
    pub scope: Option<&'a dyn Fn(Row) -> &'a Amounts>,
    /// Amounts at which a row is known to have changed its answer before.
    pub hints: &'a dyn Fn(Row) -> Vec<i64>,
    pub budget: u64,
    /// Told the size of each batch of evaluations.
    pub progress: &'a dyn Fn(u64),
}

/// Tried amounts from `low` to `high` that all got one outcome.
#[derive(Debug, Clone, Copy)]
struct Run {
    low: i64,
    high: i64,
    outcome: Outcome,
}

/// A row whose answer may depend on the amount.
struct Reader<'a> {
    position: usize,
    row: Row,
    scope: &'a Amounts,
    runs: Vec<Run>,
    tried: u64,
}

impl Reader<'_> {
    fn is_complete(&self) -> bool {
        self.tried >= self.scope.len()
    }

    fn record(&mut self, amount: i64, outcome: Outcome) {
        self.tried += 1;
        let next = self.runs.partition_point(|run| run.high < amount);
        let agrees = |run: &Run| run.outcome == outcome;
        if next > 0 && agrees(&self.runs[next - 1]) {
            self.runs[next - 1].high = amount;
        } else if self.runs.get(next).is_some_and(agrees) {
            self.runs[next].low = amount;
        } else {
            self.runs.insert(next, Run { low: amount, high: amount, outcome });
        }
    }

    /// The middle of each untried stretch that has different answers at its ends.
    fn midpoints(&self) -> impl Iterator<Item = i64> {
        let gaps = self.runs.windows(2).map(|pair| (pair[0].high, pair[1].low));
        // Both ends of each range in the scope were tried, so a gap is either all inside the scope or all outside.
        gaps.filter(|&(low, high)| high - low > 1 && self.scope.contains(low + 1)).map(|(low, high)| low.midpoint(high))
    }

    fn profile(&self) -> Profile {
        let having = |outcome| {
            let runs = self.runs.iter().filter(|run| run.outcome == outcome);
            runs.map(|run| (run.low, run.high)).collect::<Amounts>().intersection(self.scope)
        };
        let mut errors: Vec<(_, Amounts)> = Vec::new();
        for run in &self.runs {
            if let Outcome::Error(fault) = run.outcome
                && errors.iter().all(|(known, _)| *known != fault)
            {
                errors.push((fault, having(run.outcome)));
            }
        }
        Profile { allow: having(Outcome::Allow), deny: having(Outcome::Deny), errors, inferred: !self.is_complete() }
    }
}

impl<'a> Survey<'a> {
    /// Covers `rows`, which must ascend.
    pub fn explore(&self, engine: &mut dyn Engine, rows: Vec<Row>) -> Result<Table> {
        let mut evaluator = Evaluator::new(engine, self.domain, self.progress);
        let mut table = Table::new(rows.clone(), Profile::default());
        let mut readers = Vec::new();
        let probes = rows.iter().map(|&row| ((), Case { row, amount: self.scope(row).first().unwrap_or_default() }));
        let mut position = 0;
        evaluator.stream(probes, true, |(), Case { row, .. }, answer| {
            let scope = self.scope(row);
            if answer.read_amount && scope.len() > 1 {
                readers.push(Reader { position, row, scope, runs: Vec::new(), tried: 0 });
            } else {
                table.set(position, Profile::uniform(answer.outcome, scope.clone()));
            }
            position += 1;
        })?;

        self.cover_amounts(&mut evaluator, &mut readers)?;
        for reader in readers {
            table.set(reader.position, reader.profile());
        }
        self.recheck(&mut evaluator, &mut table)?;
        (table.evaluations, table.faults) = evaluator.finish();
        Ok(table)
    }

    fn scope(&self, row: Row) -> &'a Amounts {
        self.scope.map_or(&self.domain.amounts, |scope| scope(row))
    }

    fn cover_amounts(&self, evaluator: &mut Evaluator, readers: &mut [Reader]) -> Result<()> {
        let left = |evaluator: &Evaluator| self.budget.saturating_sub(evaluator.evaluations());
        let sweep_cost = |readers: &[Reader]| readers.iter().fold(0, |sum, r| u64::saturating_add(sum, r.scope.len()));
        if sweep_cost(readers) <= left(evaluator) {
            return try_amounts(evaluator, readers, |reader| reader.scope.clone());
        }
        try_amounts(evaluator, readers, |reader| self.points(reader, 0))?;

        // A rule that visibly depends on the amount is the likeliest to hide an exception between the boundaries.
        readers.sort_by_key(|reader| (reader.is_complete(), reader.runs.len() == 1));
        let incomplete = readers.partition_point(|reader| !reader.is_complete());
        let readers = &mut readers[..incomplete];
        let (varying, steady) = readers.split_at_mut(readers.partition_point(|reader| reader.runs.len() > 1));
        for group in [varying, steady] {
            let share = left(evaluator) / group.len().max(1) as u64;
            let marks = group.iter().map(|reader| reader.tried).max().unwrap_or_default();
            if sweep_cost(group) <= left(evaluator) {
                try_amounts(evaluator, group, |reader| reader.scope.clone())?;
            } else if share > marks {
                let grid = (share - marks).min(MOST_GRID_POINTS);
                try_amounts(evaluator, group, |reader| self.points(reader, grid))?;
            }
        }
        bisect(evaluator, readers)
    }

    /// The boundaries with their neighbours, and `grid` evenly spaced amounts.
    fn points(&self, reader: &Reader, grid: u64) -> Amounts {
        let marks = reader.scope.ends().chain(self.domain.boundaries.iter().copied()).chain((self.hints)(reader.row));
        let widest = reader.scope.ranges().iter().max_by_key(|(low, high)| high - low);
        let (low, high) = widest.copied().unwrap_or_default();
        let spaced = |step: u64| low + (i128::from(high - low) * i128::from(step) / i128::from(grid + 1)) as i64;
        let ranges = marks.map(|mark| (mark - 1, mark + 1)).chain((1..=grid).map(|step| (spaced(step), spaced(step))));
        ranges.collect::<Amounts>().intersection(reader.scope)
    }

    fn recheck(&self, evaluator: &mut Evaluator, table: &mut Table) -> Result<()> {
        let stride = table.rows().len().div_ceil(MOST_ROWS_RECHECKED).max(1);
        let mut cases = Vec::new();
        for (position, (row, profile)) in table.iter().enumerate() {
            // A stride that kept to multiples would see the same few resources for every subject.
            if (position + position / stride).is_multiple_of(stride) {
                let allowed = profile.allow.first().filter(|_| !profile.deny.is_empty()).into_iter();
                let asked = allowed.chain(profile.allow.last()).map(|amount| (Outcome::Allow, amount));
                let asked = asked.chain(profile.deny.last().map(|amount| (Outcome::Deny, amount)));
                cases.extend(asked.map(|(outcome, amount)| ((position, outcome), Case { row, amount })));
            }
        }
        let count = if cases.is_empty() { 0 } else { cases.len().max(FEWEST_RECHECKS) };
        let mut changed = Vec::new();
        evaluator.stream(
            cases.iter().rev().cycle().take(count).copied(),
            false,
            |(position, first), case, answer| {
                if answer.outcome != first {
                    changed.push((position, case, answer.outcome));
                }
            },
        )?;
        for (position, case, outcome) in changed {
            let fault = match outcome {
                Outcome::Error(fault) => fault,
                _ => evaluator.nondeterministic(case),
            };
            table.set(position, Profile::uniform(Outcome::Error(fault), self.scope(case.row).clone()));
        }
        Ok(())
    }
}

/// Asks each reader at `amounts`, in place of whatever it was asked before.
fn try_amounts(evaluator: &mut Evaluator, readers: &mut [Reader], amounts: impl Fn(&Reader) -> Amounts) -> Result<()> {
    // A few readers at a time, so that their lists of amounts are never all in memory.
    for group in readers.chunks_mut(4096) {
        let plans: Vec<_> = group.iter().map(|reader| (reader.row, amounts(reader))).collect();
        for reader in group.iter_mut() {
            (reader.runs, reader.tried) = (Vec::new(), 0);
        }
        let cases = plans
            .into_iter()
            .enumerate()
            .flat_map(|(index, (row, amounts))| amounts.into_values().map(move |amount| (index, Case { row, amount })));
        evaluator.stream(cases, false, |index, case, answer| group[index].record(case.amount, answer.outcome))?;
    }
    Ok(())
}

fn bisect(evaluator: &mut Evaluator, readers: &mut [Reader]) -> Result<()> {
    let most_runs: Vec<_> = readers.iter().map(|reader| reader.runs.len() + MOST_RUNS_ADDED).collect();
    loop {
        let mut cases = Vec::new();
        for (index, reader) in readers.iter().enumerate().filter(|(at, reader)| reader.runs.len() < most_runs[*at]) {
            cases.extend(reader.midpoints().map(|amount| (index, Case { row: reader.row, amount })));
        }
        if cases.is_empty() {
            return Ok(());
        }
        let record = |index: usize, case: Case, answer: Answer| {
            readers[index].record(case.amount, answer.outcome);
        };
        evaluator.stream(cases.into_iter(), false, record)?;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::domain::Attributes;
    use crate::engine::{Batch, Stop};

    /// Allows a fixed set of amounts, and cannot tell whether it read one.
    struct Allows(Amounts);

    impl Engine for Allows {
        fn evaluate(&mut self, batch: &mut Batch) -> Result<Option<Stop>> {
            let answer = |case: &Case| Answer { outcome: self.0.contains(case.amount).into(), read_amount: true };
            batch.answers.extend(batch.cases.iter().map(answer));
            Ok(None)
        }
    }

    fn explore(allowed: &Amounts, scope: &Amounts, budget: u64) -> Profile {
        let domain = Domain::new(Vec::new(), Vec::new(), Vec::new(), vec![Attributes::new()], Some(scope.clone()));
        let survey = Survey { domain: &domain, scope: None, hints: &|_| Vec::new(), budget, progress: &|_| () };
        survey.explore(&mut Allows(allowed.clone()), vec![0]).unwrap().at(0).clone()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_profile_is_exact_or_says_that_it_is_inferred(
            allowed in prop::collection::vec(0..60i64, 0..40),
            outliers in prop::collection::vec(0..60i64, 0..4),
            budget in 1..90u64,
        ) {
            let allowed: Amounts = allowed.into_iter().collect();
            let scope = Amounts::between(10, 45).union(&outliers.into_iter().collect());
            let profile = explore(&allowed, &scope, budget);
            prop_assert_eq!(profile.decided(), scope.clone());
            prop_assert!(profile.inferred || profile.allow == allowed.intersection(&scope));
            prop_assert!(!profile.inferred || budget <= scope.len());
        }

        #[test]
        fn one_threshold_is_found_exactly_on_any_budget(limit in 0..1_000_000_000_000i64, budget in 1..3000u64) {
            let allowed = Amounts::between(0, limit);
            prop_assert_eq!(explore(&allowed, &Amounts::between(0, 1_000_000_000_000), budget).allow, allowed);
        }
    }
}
