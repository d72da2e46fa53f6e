//! The rules of many projects as one list, and how often each was used.

use leastwise_agents::history::{Outcome, Place};
use leastwise_model::{Decision, Rule, RuleId};
use rustc_hash::FxHashMap;

use crate::{Fold, Judged, Scope};

/// Each written rule once, however many projects load it.
pub struct Catalog<'a> {
    pub(super) entries: Vec<Entry<'a>>,
    /// For each project, the entry of each of its rules.
    pub(super) positions: Vec<Vec<u32>>,
}

pub(super) struct Entry<'a> {
    pub rule: &'a Rule,
    /// The projects that load it, in ascending order, and its id in each.
    pub scope: Vec<(usize, RuleId)>,
}

impl<'a> Catalog<'a> {
    /// The rules of these projects.
    pub fn new(scopes: &[Scope<'a>]) -> Self {
        let mut catalog = Self { entries: Vec::new(), positions: Vec::new() };
        // A file's rules are the same, and in the same order, wherever it is loaded.
        let mut lists: FxHashMap<_, usize> = FxHashMap::default();
        for (project, scope) in scopes.iter().enumerate() {
            let mut positions = Vec::with_capacity(scope.policy.rules().len());
            for list in scope.policy.rules().chunk_by(|a, b| (&a.file, a.layer) == (&b.file, b.layer)) {
                let first = *lists.entry((&list[0].file, list[0].layer, list.len())).or_insert_with(|| {
                    catalog.entries.extend(list.iter().map(|rule| Entry { rule, scope: Vec::new() }));
                    catalog.entries.len() - list.len()
                });
                for (position, entry) in (first..).zip(&mut catalog.entries[first..first + list.len()]) {
                    entry.scope.push((project, RuleId(positions.len())));
                    positions.push(position as u32);
                }
            }
            catalog.positions.push(positions);
        }
        catalog
    }

    /// The entry of a project's rule.
    pub(crate) fn position(&self, project: usize, rule: RuleId) -> usize {
        self.positions[project][rule.0] as usize
    }

    /// For each entry, the first project that loads it, and its id there.
    pub(crate) fn first_uses(&self) -> impl Iterator<Item = (usize, RuleId)> {
        self.entries.iter().map(|entry| entry.scope[0])
    }
}

/// Counts the uses of each rule of a [`Catalog`].
pub struct Uses<'a> {
    pub(super) catalog: &'a Catalog<'a>,
    /// By entry: how many, and the latest.
    pub(super) counts: FxHashMap<u32, (u64, Place)>,
}

impl<'a> Uses<'a> {
    /// No uses yet.
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        Self { catalog, counts: FxHashMap::default() }
    }

    fn count(&mut self, entry: u32, uses: u64, latest: Place) {
        let count = self.counts.entry(entry).or_insert((0, latest));
        *count = (count.0 + uses, latest);
    }
}

impl Fold for Uses<'_> {
    fn add(&mut self, call: &Judged<'_>) {
        let (rules, verdict) = (call.scope.policy.rules(), call.verdict);
        // A mode that denies does not count: the rule is still needed in the others.
        let denied = verdict.decision == Decision::Deny
            && verdict.matched.iter().any(|rule| rules[rule.0].action == Decision::Deny);
        for rule in &verdict.matched {
            let used = match rules[rule.0].action {
                Decision::Allow => !denied && call.row.outcome != Outcome::Denied,
                Decision::Ask => !denied && verdict.decision != Decision::Allow,
                Decision::Deny => denied,
            };
            if used {
                self.count(self.catalog.positions[call.context.project][rule.0], 1, call.row.place);
            }
        }
    }

    fn merge(&mut self, later: Self) {
        for (entry, (uses, latest)) in later.counts {
            self.count(entry, uses, latest);
        }
    }
}
