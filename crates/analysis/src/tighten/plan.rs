//! The changes that `tighten` proposes.

use leastwise_model::Rule;

use super::Setback;
use crate::suggest::Grant;
use crate::{Aliases, Proposal};

/// Why a rule goes.
#[derive(Debug, Clone)]
pub enum Why {
    /// It holds a secret.
    Secret,
    /// Every call that it allows prints a secret.
    PrintsSecret,
    /// It can never take effect, for this cause.
    Dead(&'static str),
    /// This rule shadows it, or makes it redundant.
    Covered(Rule),
    /// It spells out a command that ran once at most.
    OneOff,
    /// No call used it.
    Unused,
    /// Only part of it was used.
    Narrowed,
}

/// A written rule that goes.
#[derive(Debug, Clone)]
pub struct Removal {
    /// The rule.
    pub rule: Rule,
    /// Why.
    pub why: Why,
    /// What takes its place.
    pub instead: Vec<String>,
    /// Whether those count as promotions, because they hold in a mode that suspended the rule.
    pub promotes: bool,
}

/// A rule that comes.
#[derive(Debug, Clone)]
pub struct Addition {
    /// The rule.
    pub rule: Rule,
    /// For a promotion, what it grants and how many past calls lacked it. `None` for one of the deny pack.
    pub promotion: Option<(Grant, u64)>,
}

/// What to change, and what that does.
#[derive(Debug, Default)]
pub struct Plan {
    /// What goes.
    pub removals: Vec<Removal>,
    /// What comes.
    pub additions: Vec<Addition>,
    /// Rules that stay though one might expect them to go, and why.
    pub kept: Vec<(Rule, &'static str)>,
    /// Rules of the deny pack that are not added, each with the allow rule that speaks against it, or else the proof does.
    pub withheld: Vec<(Rule, Option<Rule>)>,
    /// How many rules would have been promoted, were their projects not gone.
    pub unplaced: usize,
    /// Every past call that it decides more strictly.
    pub setbacks: Vec<Setback>,
    /// Why it is not proved to loosen nothing but its promotions. Empty if it is.
    pub doubts: Vec<String>,
    /// The positions of the few removals that bring other rules.
    replacing: Vec<usize>,
}

impl Plan {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.removals.is_empty() && self.additions.is_empty()
    }

    /// The changes alone.
    pub fn proposal(&self) -> Proposal {
        Proposal {
            replaced: self.removals.iter().map(|it| (it.rule.clone(), it.instead.clone())).collect(),
            added: self.additions.iter().map(|it| it.rule.clone()).collect(),
        }
    }

    /// The only rules by which it may loosen anything.
    pub fn promotions(&self) -> Vec<Rule> {
        let added = self.additions.iter().filter(|it| it.promotion.is_some()).map(|it| it.rule.clone());
        let narrowed =
            self.removals.iter().filter(|it| it.promotes).flat_map(|removal| {
                removal.instead.iter().map(|text| Rule { text: text.clone(), ..removal.rule.clone() })
            });
        added.chain(narrowed).collect()
    }

    /// Repeats each addition to a shared file under the file's other paths, so that the proof and the report cover them.
    pub(super) fn copy_additions(&mut self, aliases: &Aliases) {
        for Addition { rule, promotion } in self.additions.clone() {
            for rule in aliases.get_copies(&rule) {
                if self.additions.iter().all(|it| it.rule != rule) {
                    self.additions.push(Addition { rule, promotion });
                }
            }
        }
    }

    /// Takes in `removal`, whose rule may be one that the plan itself has brought.
    pub(super) fn remove(&mut self, removal: Removal) {
        let rule = &removal.rule;
        if let Some(at) = self.additions.iter().position(|it| it.rule == *rule) {
            self.additions.remove(at);
        } else if let Some((owner, at)) = self.brought(rule) {
            self.removals[owner].instead.splice(at..=at, removal.instead);
        } else {
            self.replacing.extend((!removal.instead.is_empty()).then_some(self.removals.len()));
            self.removals.push(removal);
        }
    }

    /// The removal in whose place `rule` stands, and its position there.
    fn brought(&self, rule: &Rule) -> Option<(usize, usize)> {
        let is_there = |old: &Rule| (old.line, old.action, &old.file) == (rule.line, rule.action, &rule.file);
        let owners = self.replacing.iter().map(|&at| (at, &self.removals[at])).filter(|(_, it)| is_there(&it.rule));
        owners.into_iter().find_map(|(owner, it)| Some((owner, it.instead.iter().position(|text| *text == rule.text)?)))
    }

    /// The rule whose going or coming accounts for `rule` being in only one of the two policies.
    pub(super) fn origin_of(&self, rule: &Rule) -> Option<&Rule> {
        let mut own = self.removals.iter().map(|it| &it.rule).chain(self.additions.iter().map(|it| &it.rule));
        own.find(|it| *it == rule).or_else(|| Some(&self.removals[self.brought(rule)?.0].rule))
    }
}
