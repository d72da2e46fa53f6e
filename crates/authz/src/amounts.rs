//! Sets of whole amounts, kept as ranges so that their size does not matter.

use std::fmt;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The largest amount that JSON carries exactly to every language.
pub(crate) const LIMIT: i64 = (1 << 53) - 1;

/// Nearly every set is one range, and there can be millions of sets.
type Ranges = SmallVec<[(i64, i64); 1]>;

/// A set of amounts. Written as `0..100,250`, both ends included.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Amounts {
    // INVARIANT: ascending, and at least one amount lies between any two ranges.
    ranges: Ranges,
}

impl Amounts {
    pub(crate) fn between(low: i64, high: i64) -> Self {
        [(low, high)].into_iter().collect()
    }

    pub(crate) fn ranges(&self) -> &[(i64, i64)] {
        &self.ranges
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub(crate) fn len(&self) -> u64 {
        self.ranges.iter().map(|(low, high)| high.abs_diff(*low) + 1).sum()
    }

    pub(crate) fn first(&self) -> Option<i64> {
        self.ranges.first().map(|range| range.0)
    }

    pub(crate) fn last(&self) -> Option<i64> {
        self.ranges.last().map(|range| range.1)
    }

    pub(crate) fn contains(&self, amount: i64) -> bool {
        let next = self.ranges.partition_point(|range| range.1 < amount);
        self.ranges.get(next).is_some_and(|range| range.0 <= amount)
    }

    /// Both ends of every range.
    pub(crate) fn ends(&self) -> impl Iterator<Item = i64> {
        self.ranges.iter().flat_map(|&(low, high)| [low, high])
    }

    pub(crate) fn into_values(self) -> impl Iterator<Item = i64> {
        self.ranges.into_iter().flat_map(|(low, high)| low..=high)
    }

    pub(crate) fn union(&self, other: &Self) -> Self {
        self.ranges.iter().chain(&other.ranges).copied().collect()
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let mut ranges = SmallVec::new();
        for &(low, high) in &self.ranges {
            let start = other.ranges.partition_point(|range| range.1 < low);
            let overlapping = other.ranges[start..].iter().take_while(|range| range.0 <= high);
            ranges.extend(overlapping.map(|range| (range.0.max(low), range.1.min(high))));
        }
        Self { ranges }
    }

    pub(crate) fn without(&self, other: &Self) -> Self {
        let starts = [i64::MIN].into_iter().chain(other.ranges.iter().map(|range| range.1 + 1));
        let ends = other.ranges.iter().map(|range| range.0 - 1).chain([i64::MAX]);
        self.intersection(&Self { ranges: starts.zip(ends).collect() })
    }
}

impl FromIterator<(i64, i64)> for Amounts {
    fn from_iter<I: IntoIterator<Item = (i64, i64)>>(ranges: I) -> Self {
        let mut ranges: Ranges = ranges.into_iter().filter(|(low, high)| low <= high).collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self { ranges }
    }
}

impl FromIterator<i64> for Amounts {
    fn from_iter<I: IntoIterator<Item = i64>>(amounts: I) -> Self {
        amounts.into_iter().map(|amount| (amount, amount)).collect()
    }
}

impl fmt::Display for Amounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (low, high)) in self.ranges.iter().enumerate() {
            write!(f, "{}{low}", if index == 0 { "" } else { "," })?;
            if low != high {
                write!(f, "..{high}")?;
            }
        }
        Ok(())
    }
}

impl From<Amounts> for String {
    fn from(amounts: Amounts) -> Self {
        amounts.to_string()
    }
}

impl TryFrom<String> for Amounts {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let amount = |word: &str| {
            let parsed = word.parse().ok().filter(|amount| (-LIMIT..=LIMIT).contains(amount));
            parsed.ok_or_else(|| format!("`{word}` is not an amount"))
        };
        text.split_terminator(',')
            .map(|range| {
                let (low, high) = range.split_once("..").unwrap_or((range, range));
                Ok((amount(low)?, amount(high)?))
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn amounts(values: impl IntoIterator<Item = i64>) -> Amounts {
        values.into_iter().collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn ranges_behave_like_plain_sets(
            a in prop::collection::btree_set(-12..12i64, 0..20),
            b in prop::collection::btree_set(-12..12i64, 0..20),
        ) {
            let (left, right) = (amounts(a.clone()), amounts(b.clone()));
            prop_assert_eq!(left.union(&right), amounts(&a | &b));
            prop_assert_eq!(left.intersection(&right), amounts(&a & &b));
            prop_assert_eq!(left.without(&right), amounts(&a - &b));
            prop_assert_eq!(left.len(), a.len() as u64);
            prop_assert_eq!((-13..13).filter(|&n| left.contains(n)).collect::<BTreeSet<_>>(), a);
            prop_assert_eq!(Amounts::try_from(left.to_string()), Ok(left));
        }
    }
}
