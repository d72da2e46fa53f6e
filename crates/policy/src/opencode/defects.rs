//! Why a rule that OpenCode reads never decides.

use leastwise_model::{Cause, Decision, RuleId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::OpenCodePolicy;
use super::grammar::{Form, List, fits};
use super::order::{Entry, Lists};
use crate::Dead;

/// Each rule that is in a list, and whether a later one there always overrides it.
pub(super) type Overridden = FxHashMap<RuleId, bool>;

/// The decision, agent, permission and pattern of each rule that is left after merging.
pub(super) type RulesInForce = FxHashSet<(Decision, Option<String>, String, String)>;

fn list_rules_in_force(lists: &Lists) -> RulesInForce {
    let written = lists.permissions.iter().filter(|entry| matches!(entry.cause, Cause::Rule(_)));
    written.map(|entry| (entry.decision, entry.agent.clone(), entry.name.clone(), entry.pattern.clone())).collect()
}

fn overridden(lists: &Lists) -> Overridden {
    let mut found = Overridden::default();
    for list in [&lists.permissions, &lists.policies, &lists.saved] {
        // A pattern can hold only one that starts with its fixed letters, so no other is tried.
        let mut later: FxHashMap<&str, Vec<&Entry>> = FxHashMap::default();
        let mut longest = 0;
        for entry in list.iter().rev() {
            if let Cause::Rule(id) = entry.cause {
                let starts = (0..=longest).filter_map(|length| later.get(entry.pattern.get(..length)?));
                found.insert(id, starts.flatten().any(|other| overrides(other, entry)));
            }
            let fixed = entry.pattern.split(['*', '?']).next().unwrap_or_default().trim_end();
            later.entry(fixed).or_default().push(entry);
            longest = longest.max(fixed.len());
        }
    }
    found
}

fn overrides(later: &Entry, entry: &Entry) -> bool {
    // A pattern that fits another's very text, wildcards and all, fits whatever that one does.
    let holds = |outer: &str, inner: &str| {
        outer == inner
            || !outer.contains('?')
                && fits(outer, inner)
                && inner.strip_suffix(" *").is_none_or(|bare| fits(outer, bare))
    };
    later.decision != entry.decision
        && later.agent == entry.agent
        && holds(&later.name, &entry.name)
        && holds(&later.pattern, &entry.pattern)
}

impl OpenCodePolicy {
    pub(super) fn defect(&self, id: RuleId, form: Form<'_>) -> Option<Dead> {
        let dead = |why, instead: Option<Form<'_>>| Some(Dead { why, instead: instead.map(Form::text) });
        let (name, pattern) = (self.setup.permission(form), form.pattern.unwrap_or("*"));
        if form.list == List::Misnamed {
            return dead("version 2 has another name for it", Some(Form { list: List::Permissions, name, ..form }));
        }
        let Some(&is_overridden) = self.overridden.get_or_init(|| overridden(&self.lists)).get(&id) else {
            // A rule that is replaced by its equal, as `write: false` by `edit: false`, still holds.
            let rule = &self.rules[id.0];
            let key =
                (rule.action, form.agent().map(str::to_owned), name.to_owned(), self.setup.expand_pattern(rule, form));
            let in_force = self.in_force.get_or_init(|| list_rules_in_force(&self.lists));
            return dead("a later value of the same key replaces it", None).filter(|_| !in_force.contains(&key));
        };
        match name {
            "write" | "patch" => dead("writing is governed by `edit`", Some(Form { name: "edit", ..form })),
            "shell" if !self.setup.is_second_version => {
                dead("version 1 calls it `bash`", Some(Form { name: "bash", ..form }))
            }
            "read" | "edit"
                if !self.setup.is_second_version
                    && self.setup.expand_pattern(&self.rules[id.0], form).starts_with('/') =>
            {
                dead("paths are matched relative to the checkout, so an absolute pattern never fits", None)
            }
            "bash" | "shell" if pattern.ends_with(":*") && !pattern.contains(' ') => {
                let meant = format!("{} *", pattern.trim_end_matches(":*"));
                dead("`:*` is Claude Code's syntax", Some(Form { pattern: Some(&meant), ..form }))
            }
            _ if is_overridden => dead("a later rule matches all that it does, and the last match wins", None),
            _ => None,
        }
    }
}
