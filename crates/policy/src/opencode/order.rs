//! From the rules of several files to the one list in which the last match wins.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use leastwise_model::{AgentVersion, Cause, Decision, Layer, Reason, Rule, RuleId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::grammar::{Form, List};
use super::{Setup, defaults, versions};

/// One rule, as it is matched.
pub(super) struct Entry {
    pub cause: Cause,
    pub decision: Decision,
    /// The only agent that it holds for.
    pub agent: Option<String>,
    pub name: String,
    pub pattern: String,
    /// The releases that have it.
    pub releases: RangeInclusive<AgentVersion>,
}

impl Entry {
    pub fn reason(&self) -> Reason {
        Reason { decision: self.decision, cause: self.cause, part: None, lacks: None }
    }

    pub fn holds_for(&self, agent: &str, version: AgentVersion) -> bool {
        self.agent.as_ref().is_none_or(|only| only == agent) && self.releases.contains(&version)
    }
}

/// The three lists of a policy, each with its strongest rule last.
#[derive(Default)]
pub(super) struct Lists {
    pub permissions: Vec<Entry>,
    pub policies: Vec<Entry>,
    pub saved: Vec<Entry>,
}

pub(super) fn arrange(setup: &Setup, rules: &[Rule]) -> Lists {
    let used = rules.iter().enumerate().filter(|(_, rule)| setup.sets_aside(rule).is_none());
    let mut written: Vec<_> = used.map(|(position, rule)| (RuleId(position), rule, Form::parse(&rule.text))).collect();
    written.sort_by_key(|(_, rule, _)| setup.strength(rule));
    if !setup.is_second_version {
        written = merge(setup, written);
    }
    // An agent's own rules follow everyone's.
    written.sort_by_key(|(_, _, form)| form.agent().is_some());
    // Among policies a wider file has the last word.
    written.sort_by_key(|(_, rule, form)| {
        (form.list == List::Policies).then(|| (rule.layer == Layer::Managed, Reverse(setup.strength(rule))))
    });
    let mut lists = Lists { permissions: defaults::list_default_rules(setup), ..Lists::default() };
    for (id, rule, form) in written {
        let entry = Entry {
            cause: Cause::Rule(id),
            decision: rule.action,
            agent: form.agent().map(str::to_owned),
            name: setup.permission(form).into(),
            pattern: setup.expand_pattern(rule, form),
            releases: versions::ALL_RELEASES,
        };
        match form.list {
            List::Policies => lists.policies.push(entry),
            List::Misnamed => {}
            List::Saved => lists.saved.push(entry),
            _ => lists.permissions.push(entry),
        }
    }
    lists.permissions.extend(defaults::build_final_rule(setup, &lists.permissions));
    lists
}

type Written<'a> = (RuleId, &'a Rule, Form<'a>);

/// Version 1 merges its files key by key: a key keeps its first place and takes its last value.
fn merge<'a>(setup: &Setup, mut written: Vec<Written<'a>>) -> Vec<Written<'a>> {
    written.sort_by_key(|(_, _, form)| (form.list != List::Tools, matches!(form.list, List::Mode(_))));
    // Once a pattern is added beside a bare action, the file has a table there.
    let place = |&(_, rule, form): &Written<'a>| (&rule.file, form.list, form.name);
    let tables: FxHashSet<_> = written.iter().filter(|it| it.2.pattern.is_some()).map(place).collect();
    let mut keys = FxHashMap::<_, (usize, FxHashMap<Option<&str>, (usize, Written<'a>)>)>::default();
    for (at, mut new) in written.into_iter().enumerate() {
        new.2.pattern = new.2.pattern.or(tables.contains(&place(&new)).then_some("*"));
        let (_, _, form) = new;
        let (_, values) = keys.entry((form.agent(), setup.permission(form))).or_insert((at, FxHashMap::default()));
        // A bare action and a table replace each other.
        if form.pattern.is_none() || values.contains_key(&None) {
            *values = FxHashMap::default();
        }
        values.entry(form.pattern).or_insert((at, new)).1 = new;
    }
    let placed = keys.into_values().flat_map(|(key, values)| values.into_values().map(move |(at, it)| ((key, at), it)));
    placed.collect::<BTreeMap<_, _>>().into_values().collect()
}
