//! Changes to settings that are proposed, and the policies that they would make.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use leastwise_agents::{Agent, RuleEdit, Settings};
use leastwise_model::{Decision, Layer, Rule};
use leastwise_policy::Policy;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// What happens to each file.
pub type Edits<'a> = BTreeMap<Arc<str>, RuleEdit<'a>>;

/// One project of a history, with what it takes to change its settings.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// Its agent.
    pub agent: &'a dyn Agent,
    /// Where the agent starts.
    pub directory: &'a str,
    /// Its settings as they are on disk.
    pub settings: &'a Settings,
}

impl Site<'_> {
    /// A rule that is not yet written, in the file for `layer` or, if there is no such layer, the user's own.
    pub(crate) fn new_rule(&self, text: &str, action: Decision, layer: Layer) -> Option<Rule> {
        let place = |layer| Some((layer, self.agent.rules_file(self.settings, layer)?));
        let (layer, file) = place(layer).or_else(|| place(Layer::User))?;
        Some(Rule { text: text.to_owned(), action, layer, file, line: 0 })
    }

    /// The edits of the files that it would load.
    pub(crate) fn own<'e, 'r>(&self, edits: &'e Edits<'r>) -> impl Iterator<Item = &'e RuleEdit<'r>> {
        BTreeSet::from_iter(self.settings.files.iter().map(|file| &file.path))
            .into_iter()
            .filter_map(|it| edits.get(it))
    }

    pub(crate) fn policy_after(&self, edits: &Edits<'_>) -> Box<dyn Policy> {
        fn spot(rule: &Rule) -> (&str, u32, &str, Decision) {
            (&rule.file, rule.line, &rule.text, rule.action)
        }
        let mut replaced = FxHashMap::<_, Vec<_>>::default();
        for (old, texts) in self.own(edits).flat_map(|edit| edit.replaced.iter().rev()) {
            replaced.entry(spot(old)).or_default().push(*texts);
        }
        let mut rules = Vec::new();
        // Of twins on one line the last goes, as in the file.
        for rule in self.settings.policy.rules().iter().rev() {
            match replaced.get_mut(&spot(rule)).and_then(Vec::pop) {
                Some(texts) => rules.extend(texts.iter().rev().map(|text| Rule { text: text.clone(), ..rule.clone() })),
                None => rules.push(rule.clone()),
            }
        }
        rules.reverse();
        let added = self.own(edits).flat_map(|edit| &edit.added);
        with_added(&*self.settings.policy, rules, added.map(|&rule| rule.clone()))
    }

    /// Whether it would load `rule`.
    pub fn loads(&self, rule: &Rule) -> bool {
        self.settings.files.iter().any(|file| file.path == rule.file)
    }
}

/// Rules to take out and put in, in any number of files.
#[derive(Debug, Clone, Default)]
pub struct Proposal {
    /// Written rules that go, each with the texts that take its place.
    pub replaced: Vec<(Rule, Vec<String>)>,
    /// New rules. Their line is 0.
    pub added: Vec<Rule>,
}

impl Proposal {
    /// The policy of `site` once it is carried out.
    pub fn policy(&self, site: &Site<'_>) -> Box<dyn Policy> {
        site.policy_after(&self.edits())
    }

    /// The same for each of `sites`.
    pub(crate) fn policies(&self, sites: &[Site<'_>]) -> Vec<Box<dyn Policy>> {
        let edits = self.edits();
        sites.par_iter().map(|site| site.policy_after(&edits)).collect()
    }

    /// What happens to each file.
    pub fn edits(&self) -> Edits<'_> {
        let mut edits = Edits::new();
        for (old, texts) in &self.replaced {
            edits.entry(old.file.clone()).or_default().replaced.push((old, texts));
        }
        for rule in &self.added {
            edits.entry(rule.file.clone()).or_default().added.push(rule);
        }
        edits
    }
}

/// `policy` with `rules`, and each of `added` at the end of its file.
pub(crate) fn with_added(
    policy: &dyn Policy,
    mut rules: Vec<Rule>,
    added: impl IntoIterator<Item = Rule>,
) -> Box<dyn Policy> {
    for rule in added {
        let end = rules.iter().rposition(|it| it.layer == rule.layer && it.file == rule.file).map(|last| last + 1);
        let at = end.or_else(|| rules.iter().position(|it| it.layer > rule.layer));
        rules.insert(at.unwrap_or(rules.len()), rule);
    }
    policy.with_rules(rules)
}
