//! Rules that could be deleted without changing any decision.

use leastwise_model::RuleId;

use super::judge::{Judge, Wanted};
use super::leads::Leads;
use super::solver::{Found, Solver};
use super::{Lowering, Origin, Role, When};
use crate::{NoFiles, Policy, Request};

/// Answers for each rule of one policy whether others cover it.
pub struct Overlaps<'a> {
    policy: &'a dyn Policy,
    lowering: Lowering,
    /// For each predicate, its clauses by how they start.
    leads: Vec<Leads>,
    /// Where the rules' clauses are, in order: the rule, the predicate, and the position in it.
    places: Vec<(RuleId, usize, usize)>,
    solver: Solver,
}

impl<'a> Overlaps<'a> {
    /// Lowers `policy`, once for all questions.
    pub fn new(policy: &'a dyn Policy) -> Self {
        let mut lowering = policy.provable().map(|it| it.lower()).unwrap_or_default();
        let mut places = Vec::new();
        // Most modes ask the same question again.
        for predicate in std::mem::take(&mut lowering.predicates).into_iter().filter(|it| it.role != Role::Grants) {
            if lowering.predicates.iter().any(|known| known.clauses == predicate.clauses) {
                continue;
            }
            for (at, clause) in predicate.clauses.iter().enumerate() {
                if let Origin::Rule(rule) = clause.origin {
                    places.push((rule, lowering.predicates.len(), at));
                }
            }
            lowering.predicates.push(predicate);
        }
        places.sort();
        lowering.probes.sort_by_key(|(rule, _)| *rule);
        let leads = lowering.predicates.iter().map(|it| Leads::of(&it.clauses, |_| true)).collect();
        Self { policy, lowering, leads, places, solver: Solver::default() }
    }

    /// Proves that `rule` can go, relying only on rules for which `stays` holds. `None` if it cannot, or is dead.
    /// Gives the rules that decide in its place. With none, the agent's own behaviour or another setting does.
    ///
    /// Two rules can cover each other: to delete several, leave those that have gone out of `stays`.
    pub fn cover(&mut self, rule: RuleId, stays: &dyn Fn(RuleId) -> bool) -> Option<Vec<RuleId>> {
        let mut by = Vec::new();
        let places = of_rule(&self.places, rule, |it| it.0);
        for &(_, list, at) in places {
            let clauses = &self.lowering.predicates[list].clauses;
            let own = &clauses[at];
            // A later clause counts unless one of another level could answer first.
            let others: Vec<_> = (self.leads[list].meeting(&own.pattern).into_iter())
                .take_while(|&other| other <= at || clauses[other].level == own.level)
                .map(|other| &clauses[other])
                .filter(|it| !matches!(it.origin, Origin::Rule(other) if other == rule || !stays(other)))
                .collect();
            let outside: Vec<_> = others.iter().map(|it| &it.pattern).collect();
            if own.pattern.sample().is_some_and(|text| !outside.iter().any(|it| it.may_hold(&text))) {
                return None;
            }
            let Ok(Found::Covered(mut needed)) = self.solver.find(&[&own.pattern], &outside) else { return None };
            // A narrow rule may have spoiled a candidate before the one was met that covers everything.
            if let [_, .., last] = needed[..]
                && matches!(self.solver.find(&[&own.pattern], &[outside[last]]), Ok(Found::Covered(_)))
            {
                needed = vec![last];
            }
            by.extend(
                needed.iter().filter_map(|&it| if let Origin::Rule(id) = others[it].origin { Some(id) } else { None }),
            );
        }
        let has_probes = !of_rule(&self.lowering.probes, rule, |it| it.0).is_empty();
        if has_probes {
            by.extend(self.cover_probes(rule, stays)?);
        }
        by.sort_unstable();
        by.dedup();
        (has_probes || !places.is_empty()).then_some(by)
    }

    /// The rules that decide the probes of `rule` as it does, if there are any.
    fn cover_probes(&self, rule: RuleId, stays: &dyn Fn(RuleId) -> bool) -> Option<Vec<RuleId>> {
        let calls = || of_rule(&self.lowering.probes, rule, |it| it.0).iter().map(|(_, call)| call);
        let request = Request::new(calls().next()?, self.policy.default_mode(), &self.lowering.directory, &NoFiles);
        let mut by = self.policy.decide(&request).matched;
        by.retain(|&other| other != rule && stays(other));
        let rules = self.policy.rules();
        let strictest = by.iter().map(|other| rules[other.0].action).max()?;
        by.retain(|other| rules[other.0].action == strictest);
        let changes_nothing = |keeps: &dyn Fn(RuleId) -> bool| {
            let kept = rules.iter().enumerate().filter(|(at, _)| *at != rule.0 && keeps(RuleId(*at)));
            let without = self.policy.with_rules(kept.map(|(_, it)| it.clone()).collect());
            let modes = self.lowering.modes.clone();
            let judge = Judge { policies: [self.policy, &*without], lowering: &self.lowering, modes };
            calls().all(|call| {
                [Wanted::Looser, Wanted::Tighter].iter().all(|&it| judge.example(call, When::Always, it).is_none())
            })
        };
        (changes_nothing(stays) && changes_nothing(&|_| true)).then_some(by)
    }
}

/// The items of `rule`, from a list in the order of their rules.
fn of_rule<T>(items: &[T], rule: RuleId, owner: fn(&T) -> RuleId) -> &[T] {
    &items[items.partition_point(|it| owner(it) < rule)..items.partition_point(|it| owner(it) <= rule)]
}
