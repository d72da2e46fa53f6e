//! An index that spares a decision the rules that cannot match.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

/// Indices into a list of rules, grouped by a key that a call must have for the rule to match.
pub(super) struct RuleIndex {
    unkeyed: Vec<usize>,
    by_key: FxHashMap<String, Vec<usize>>,
}

impl RuleIndex {
    /// `keys` has one item for each rule: `None` for a rule that must always be tried.
    pub fn new<'a>(keys: impl Iterator<Item = Option<&'a str>>) -> Self {
        let (mut unkeyed, mut by_key) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for (index, key) in keys.enumerate() {
            key.map_or(&mut unkeyed, |key| by_key.entry(key.to_owned()).or_default()).push(index);
        }
        Self { unkeyed, by_key }
    }

    /// The indices, in ascending order, of the rules that can match a call with these `keys`.
    pub fn find_candidates<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> Cow<'_, [usize]> {
        let mut candidates = Cow::from(&self.unkeyed[..]);
        if self.by_key.is_empty() {
            return candidates;
        }
        keys.into_iter().filter_map(|key| self.by_key.get(key)).for_each(|keyed| candidates.to_mut().extend(keyed));
        if let Cow::Owned(indices) = &mut candidates {
            indices.sort_unstable();
            indices.dedup();
        }
        candidates
    }
}
