//! Finding, among thousands of patterns, the few that may share a text with another.

use super::{Clause, Pattern};

/// The positions of some clauses, in the order of their [leads](Pattern::lead).
pub(super) struct Leads(Vec<(Pattern, usize)>);

impl Leads {
    pub fn of(clauses: &[Clause], is_wanted: fn(&Clause) -> bool) -> Self {
        let wanted = clauses.iter().zip(0..).filter(|(clause, _)| is_wanted(clause));
        let mut sorted: Vec<_> = wanted.map(|(clause, at)| (clause.pattern.clone(), at)).collect();
        sorted.sort_unstable_by(|a, b| a.0.lead().cmp(b.0.lead()));
        Self(sorted)
    }

    /// The positions, in ascending order, of those that [may meet](Pattern::may_meet) `pattern`.
    pub fn meeting(&self, pattern: &Pattern) -> Vec<usize> {
        let lead = pattern.lead().as_bytes();
        let (mut before, from) = self.0.split_at(self.0.partition_point(|it| it.0.lead().as_bytes() < lead));
        let longer = from.iter().take_while(|it| it.0.lead().as_bytes().starts_with(lead));
        let mut found: Vec<_> = longer.map(|it| it.1).collect();
        // Of the leads that sort before it, a shorter one can only start what the last of them shares with it.
        while let Some(((last, position), rest)) = before.split_last() {
            let last = last.lead().as_bytes();
            before = if lead.starts_with(last) {
                found.push(*position);
                rest
            } else {
                let shared = &lead[..lead.iter().zip(last).take_while(|(a, b)| a == b).count()];
                &rest[..rest.partition_point(|it| it.0.lead().as_bytes() <= shared)]
            };
        }
        found.sort_unstable();
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::proof::solver::{Found, Solver};
    use crate::proof::{Level, Origin};

    const EXPRESSION: &str = r"([ab é]|\[ \\t\]\+|\.\*|\(a\|b \)|a\?){0,5}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_pattern_that_shares_a_text_is_left_out(own in EXPRESSION, all in prop::collection::vec(EXPRESSION, 0..12)) {
            let own = Pattern::regex(&own).unwrap();
            let all: Vec<_> = all.iter().map(|it| Pattern::regex(it).unwrap()).collect();
            let clauses: Vec<_> = all.iter().map(|it| Clause::new(it.clone(), Level::Allow, Origin::Builtin)).collect();
            let found = Leads::of(&clauses, |_| true).meeting(&own);
            let mut solver = Solver::default();
            for (at, other) in all.iter().enumerate() {
                prop_assert_eq!(found.contains(&at), own.may_meet(other));
                prop_assert!(found.contains(&at) || matches!(solver.find(&[&own, other], &[]), Ok(Found::Covered(_))));
            }
            prop_assert!(own.sample().is_none_or(|text| solver.holds(&own, &text)));
        }
    }
}
