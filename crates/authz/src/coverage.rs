//! How much of the domain a result speaks for.

use serde::Serialize;

use crate::compare::Comparison;
use crate::domain::Domain;
use crate::finding::wording::count;
use crate::table::Table;

/// How a result was reached, strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Every declared case has a known decision.
    Exhaustive,
    /// Every combination was asked, but not at every amount.
    Boundaries,
    /// Only some combinations were asked, or compared.
    Sampled,
    /// Some cases got no decision.
    Incomplete,
}

/// What a report covers.
#[derive(Debug, Clone, Serialize)]
pub struct Coverage {
    /// The weakest method that any part of the result rests on.
    pub method: Method,
    /// Whether the result holds for every declared case.
    pub exhaustive: bool,
    /// The same in words.
    pub summary: String,
    /// The declared combinations of subject, action, resource and context attributes.
    pub triples: u64,
    /// Those that were asked.
    pub triples_covered: u64,
    /// The declared cases: each combination at each amount.
    pub cases: u128,
    /// Those whose decision is known.
    pub cases_covered: u128,
    /// Those in combinations that were tried at only some amounts.
    pub cases_inferred: u128,
    /// Those that got no decision.
    pub cases_failed: u128,
    /// Those held against a baseline.
    pub cases_compared: Option<u128>,
    /// The calls made to authorizers and custom invariants.
    pub evaluations: u64,
}

impl Coverage {
    pub(crate) fn of(domain: &Domain, table: &Table, seed: u64) -> Self {
        let (mut known, mut inferred, mut failed) = (0, 0, 0);
        for (_, profile) in table.iter() {
            let decided = u128::from(profile.allow.len() + profile.deny.len());
            *if profile.inferred { &mut inferred } else { &mut known } += decided;
            failed += u128::from(domain.amounts.len()) - decided;
        }
        let (triples, asked) = (domain.row_count(), table.rows().len() as u64);
        let cases = u128::from(triples) * u128::from(domain.amounts.len());
        let size = |list: usize, noun| count(list as u64, noun);
        let factors = [
            Some(size(domain.subjects.len(), "subject")),
            Some(size(domain.actions.len(), "action")),
            Some(size(domain.resources.len(), "resource")),
            (domain.settings.len() > 1).then(|| size(domain.settings.len(), "context")),
            domain.has_amounts().then(|| count(domain.amounts.len(), "amount")),
        ];
        let factors: Vec<_> = factors.into_iter().flatten().collect();
        let mut coverage = Self {
            method: Method::Exhaustive,
            exhaustive: true,
            summary: format!("Exhaustive: all {} ({}).", count(cases, "case"), factors.join(" × ")),
            triples,
            triples_covered: asked,
            cases,
            cases_covered: known,
            cases_inferred: inferred,
            cases_failed: failed,
            cases_compared: None,
            evaluations: table.evaluations,
        };
        if asked < triples {
            let (asked, all) = (count(asked, "combination"), count(triples, "combination"));
            coverage.weaken(Method::Sampled, &format!("A sample (seed {seed}) of {asked} was asked, out of {all}."));
        }
        if inferred > 0 {
            let rows = size(table.iter().filter(|(_, profile)| profile.inferred).count(), "combination");
            let how = "only boundaries, a grid and thresholds were tried, so an exception in between would be missed";
            coverage.weaken(Method::Boundaries, &format!("The amounts were over budget for {rows}: {how}."));
        }
        if failed > 0 {
            coverage.weaken(Method::Incomplete, &format!("{} got no decision.", count(failed, "case")));
        }
        coverage
    }

    /// Withdraws the claim to be exhaustive, saying why.
    pub(crate) fn weaken(&mut self, method: Method, why: &str) {
        if self.exhaustive {
            self.summary = format!("Not a proof for the {} declared.", count(self.cases, "case"));
        }
        self.exhaustive = false;
        self.method = self.method.max(method);
        self.summary = format!("{} {why}", self.summary);
    }

    pub(crate) fn add_comparison(&mut self, comparison: &Comparison) {
        *self.cases_compared.get_or_insert(0) += comparison.cases;
        if comparison.cases_left_out > 0 {
            let left_out = count(comparison.cases_left_out, "case");
            self.weaken(Method::Sampled, &format!("The baseline has no decision for {left_out}."));
        }
        if comparison.inferred {
            self.weaken(Method::Boundaries, "The baseline did not try every amount.");
        }
    }
}
