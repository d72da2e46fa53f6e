//! The two facts about a plan: what it loosens, and which past calls it gets in the way of.

use leastwise_agents::history::Place;
use leastwise_model::{Cause, Decision, Rule};
use leastwise_policy::proof::{self, Origin, Side};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Plan;
use crate::{Fold, Judged, Proposal, Scope, Site};

/// A past call that ran, and that the plan decides more strictly.
#[derive(Debug, Clone)]
pub struct Setback {
    /// Where it stands.
    pub place: Place,
    /// The new decision.
    pub after: Decision,
    /// The rule whose coming or going is responsible. `None` for a side effect of having such rules at all.
    pub rule: Option<Rule>,
}

/// The decision on each call, in order.
#[derive(Default)]
pub(super) struct Decisions(pub Vec<Decision>);

impl Fold for Decisions {
    fn add(&mut self, call: &Judged<'_>) {
        self.0.push(call.verdict.decision);
    }

    fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

/// Finds the setbacks, when folded under the new policies.
pub(super) struct Setbacks<'a> {
    /// The old policies.
    pub scopes: &'a [Scope<'a>],
    /// Their decision on each call; none while nothing has changed.
    pub before: &'a [Decision],
    pub found: Vec<Setback>,
}

impl Fold for Setbacks<'_> {
    fn add(&mut self, call: &Judged<'_>) {
        let after = call.verdict.decision;
        if self.before.get(call.position).is_none_or(|&before| before >= after) || call.row.outcome.vetoed() {
            return;
        }
        let (old, new) = (self.scopes[call.context.project].policy, call.scope.policy.rules());
        let before = old.decide(call.request);
        let gate = call.verdict.reasons.iter().find_map(|reason| match reason.cause {
            Cause::Rule(id) if reason.decision == after && !old.rules().contains(&new[id.0]) => Some(&new[id.0]),
            _ => None,
        });
        let still_match = |rule: &&Rule| call.verdict.matched.iter().any(|id| new[id.0] == **rule);
        let lost = || before.matched.iter().map(|id| &old.rules()[id.0]).find(|rule| !still_match(rule));
        self.found.push(Setback { place: call.row.place, after, rule: gate.or_else(lost).cloned() });
    }

    fn merge(&mut self, later: Self) {
        self.found.extend(later.found);
    }
}

/// Something that the plan may loosen, other than by its promotions.
pub(super) struct Loosening {
    /// As a lower-case clause.
    pub why: String,
    /// The rules, old or new, that are responsible.
    pub rules: Vec<Rule>,
}

/// Compares today's settings, with the promotions added, to the plan's.
pub(super) fn loosenings(plan: &Plan, sites: &[Site<'_>]) -> Vec<Loosening> {
    let (new, base) = (plan.proposal(), Proposal { replaced: Vec::new(), added: plan.promotions() });
    let (edited, promoted) = (new.edits(), base.edits());
    let promotions: FxHashSet<_> = base.added.iter().collect();
    let mut seen = FxHashSet::default();
    // Projects that load the same files are one case. A file of promotions alone is the same on both sides.
    let distinct = sites.iter().filter(|site| {
        let files = site.settings.files.iter().filter(|file| file.document.is_some());
        let is_changed = site
            .own(&edited)
            .any(|edit| !edit.replaced.is_empty() || edit.added.iter().any(|rule| !promotions.contains(rule)));
        is_changed && seen.insert((site.agent.name(), files.map(|file| &file.path).collect::<Vec<_>>()))
    });
    let in_site = |site: &Site<'_>| {
        let policies = [&promoted, &edited].map(|edits| site.policy_after(edits));
        // With every mode named, side effects count too.
        let comparison = proof::loosenings(&*policies[0], &*policies[1], site.agent.modes());
        let shown = comparison.loosened.into_iter().map(|it| ("it would loosen a call".to_owned(), it.causes));
        let open = comparison.doubts.into_iter().filter(|it| it.may_loosen).map(|it| (it.why, it.causes));
        let rule = |(side, origin): (Side, Origin)| match origin {
            Origin::Rule(id) => Some(policies[usize::from(side == Side::New)].rules()[id.0].clone()),
            _ => None,
        };
        let loosening =
            |(why, causes): (_, Vec<_>)| Loosening { why, rules: causes.into_iter().filter_map(rule).collect() };
        shown.chain(open).map(loosening).collect::<Vec<_>>()
    };
    distinct.collect::<Vec<_>>().into_par_iter().flat_map_iter(in_site).collect()
}
