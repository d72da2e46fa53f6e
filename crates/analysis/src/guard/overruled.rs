//! The allow rules that have matched what a guard denies.

use std::collections::BTreeMap;

use leastwise_model::{Cause, Decision, Rule};
use rustc_hash::FxHashMap;

use super::Guard;
use super::line::Line;
use crate::{Fold, Judged};

/// For each allow rule, the calls on which guards overrule it.
pub struct Overruled<'a> {
    guards: &'a [Guard],
    /// Only the rules that have any.
    pub rules: FxHashMap<Rule, Overruling>,
}

/// The calls that a rule matches and a guard denies.
#[derive(Default)]
pub struct Overruling {
    /// How many.
    pub calls: u64,
    /// Those that every guard denies only for temporary files or text in a heredoc.
    pub likely_false: u64,
    /// How many each guard's rule denies, both given by position.
    pub by: BTreeMap<(usize, usize), u64>,
}

impl<'a> Overruled<'a> {
    /// None yet.
    pub fn new(guards: &'a [Guard]) -> Self {
        Self { guards, rules: FxHashMap::default() }
    }

    fn count(&mut self, rule: Rule, more: Overruling) {
        let all = self.rules.entry(rule).or_default();
        all.calls += more.calls;
        all.likely_false += more.likely_false;
        for (by, calls) in more.by {
            *all.by.entry(by).or_default() += calls;
        }
    }

    fn judge(&mut self, call: &Judged<'_>, line: &Line<'_>) {
        let (id, guards, rules) = (call.row.id, self.guards, call.scope.policy.rules());
        let denials: Vec<_> = (0..guards.len()).filter_map(|at| Some((at, guards[at].denial(id, line)?))).collect();
        for &allow in
            call.verdict.matched.iter().filter(|it| !denials.is_empty() && rules[it.0].action == Decision::Allow)
        {
            let reasons = call.verdict.reasons.iter().filter(|it| matches!(it.cause, Cause::Rule(own) if own == allow));
            let parts: Vec<_> = reasons.filter_map(|reason| reason.part.clone()).collect();
            let rest = line.replaced(parts.iter().cloned(), ":");
            // In `git status && rm -rf ~`, the rule for `git status` is not at fault.
            let is_at_fault = |guard: &Guard| {
                let mut alone = parts.iter().filter_map(|part| line.command.get(part.clone()));
                rest.is_none()
                    || guard.relents(id, line, rest.as_deref())
                    || alone.any(|part| !guard.relents(id, line, Some(part)))
            };
            let by: BTreeMap<_, _> =
                denials.iter().filter(|it| is_at_fault(&guards[it.0])).map(|it| (*it, 1)).collect();
            let is_false = |guard: &Guard| {
                guard.relents(id, line, line.without_temporary()) || guard.relents(id, line, line.without_prose())
            };
            if !by.is_empty() {
                let likely_false = by.keys().all(|(at, _)| is_false(&guards[*at])).into();
                self.count(rules[allow.0].clone(), Overruling { calls: 1, likely_false, by });
            }
        }
    }
}

impl Fold for Overruled<'_> {
    fn add(&mut self, call: &Judged<'_>) {
        if !self.guards.is_empty() && !call.verdict.matched.is_empty() {
            Line::of(call.request, |line| self.judge(call, line));
        }
    }

    fn merge(&mut self, later: Self) {
        later.rules.into_iter().for_each(|(rule, more)| self.count(rule, more));
    }
}
