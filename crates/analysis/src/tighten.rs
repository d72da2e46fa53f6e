//! The smallest policy that keeps the past work flowing.

mod facts;
mod narrow;
mod pack;
mod plan;
mod prune;

pub use facts::Setback;
use facts::{Decisions, Loosening, Setbacks};
use leastwise_agents::{FileState, Machine};
use leastwise_model::{Decision, Layer, Rule};
use leastwise_policy::Policy;
use narrow::Seen;
pub use plan::{Addition, Plan, Removal, Why};
use prune::Pruner;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::suggest::{self, Needs, Setting, suggest};
use crate::usage::{Catalog, Covers, Evidence, RuleUsage, Uses};
use crate::{Aliases, Scope, Trial, Window};

/// More rounds of changes, and more attempts at a proof, than any real settings take.
const MAX_ROUNDS: usize = 10;

/// What the user asked for.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The days of history that it takes to remove or narrow a rule for want of use.
    pub min_days: i64,
    /// Whether to do that in committed files too.
    pub prune_committed: bool,
    /// How to choose rules to add, if any are wanted.
    pub promote: Option<suggest::Options>,
    /// Whether to add the deny pack.
    pub deny_pack: bool,
    /// The project whose rules are to stand in one file with the user's.
    pub merged_project: Option<usize>,
    /// Whether a filter left projects out.
    pub is_partial: bool,
    /// Whether logs were unreadable or left out, so that a rule may have uses unseen.
    pub is_incomplete: bool,
}

/// Plans the changes. Changes that the proof objects to are left out.
pub fn tighten(setting: &Setting<'_>, machine: &Machine, options: &Options) -> Plan {
    let windows = Window::by_project(setting.trial.history);
    let aliases = Aliases::find(machine, setting.sites);
    let mut planner = Planner { setting, machine, options, aliases, windows: &windows, pinned: FxHashSet::default() };
    let mut attempts = 0;
    loop {
        let mut plan = planner.plan();
        let loosenings = facts::loosenings(&plan, setting.sites);
        attempts += 1;
        if loosenings.is_empty() || attempts == MAX_ROUNDS || !planner.pin_causes(&plan, &loosenings) {
            plan.doubts.extend(loosenings.into_iter().map(|it| it.why));
            plan.doubts.sort();
            plan.doubts.dedup();
            return plan;
        }
    }
}

struct Planner<'a> {
    setting: &'a Setting<'a>,
    machine: &'a Machine,
    options: &'a Options,
    aliases: Aliases,
    windows: &'a [Window],
    /// Rules that must neither go nor come.
    pinned: FxHashSet<Rule>,
}

impl Planner<'_> {
    /// Pins the changes that are likeliest to cause `loosenings`. Returns whether there were any left to pin.
    fn pin_causes(&mut self, plan: &Plan, loosenings: &[Loosening]) -> bool {
        let mut pin = |rules: &mut dyn Iterator<Item = &Rule>| {
            let known = self.pinned.len();
            self.pinned.extend(rules.cloned());
            self.pinned.len() > known
        };
        pin(&mut loosenings.iter().flat_map(|it| &it.rules).filter_map(|rule| plan.origin_of(rule)))
            // The proof sees an exception, such as `Edit(!keys.rs)`, as part of the rule that it limits.
            || pin(&mut plan.removals.iter().map(|it| &it.rule).filter(|it| it.text.contains("(!")))
            // Having any deny rule for files can itself change how commands are judged.
            || pin(&mut plan.additions.iter().filter(|it| it.promotion.is_none()).map(|it| &it.rule))
    }

    /// One change can call for another, so it goes on until a second run would find nothing.
    fn plan(&self) -> Plan {
        let (mut plan, mut before) = (Plan::default(), Vec::new());
        let run_round = |_| {
            let is_altered = self.round(&mut plan, &mut before);
            plan.copy_additions(&self.aliases);
            is_altered
        };
        if (0..MAX_ROUNDS).all(run_round) {
            plan.doubts.push("the changes do not settle".to_owned());
        }
        plan
    }

    /// Judges the history under the plan so far, and adds to it. Returns whether that can alter a decision.
    ///
    /// The first round leaves today's decisions in `before`.
    fn round(&self, plan: &mut Plan, before: &mut Vec<Decision>) -> bool {
        let (Setting { trial, sites, .. }, is_first) = (*self.setting, plan.is_empty());
        let policies = (!is_first).then(|| plan.proposal().policies(sites));
        let scopes = policies.as_deref().map_or_else(|| trial.scopes.to_vec(), |it| self.scopes(it));
        let setting = self.under(&scopes);
        let catalog = Catalog::new(&scopes);
        let broad = narrow::broad_rules(&catalog, &scopes);
        let start = || {
            let of_rules = (Uses::new(&catalog), Seen::new(&catalog, &broad));
            let setbacks = Setbacks { scopes: trial.scopes, before, found: Vec::new() };
            (of_rules, (Needs::new(&[]), (setbacks, is_first.then(Decisions::default))))
        };
        let (((uses, seen), (needs, (setbacks, decisions))), covers) =
            rayon::join(|| setting.trial.fold(start), || Covers::of(&catalog, &scopes));
        plan.setbacks = setbacks.found;
        if let Some(Decisions(decisions)) = decisions {
            *before = decisions;
        }
        let (windows, machine, is_partial) = (self.windows, self.machine, self.options.is_partial);
        let usage = uses.finish(&covers, Evidence { trial: setting.trial, windows, is_partial, machine });
        let pruner = Pruner { setting: &setting, options: self.options, machine };
        // What covers a rule, and all that calls lack, is known only once the pruning has come to rest.
        if !self.prune(plan, &pruner, &usage, &seen) {
            self.drop_surplus(plan, &pruner, &usage);
            let has_promoted = self.options.promote.is_some_and(|options| promote(plan, &setting, &needs, &options));
            return (self.options.deny_pack && self.add_pack(plan)) | has_promoted;
        }
        if self.options.deny_pack {
            self.add_pack(plan);
        }
        // What calls lack today they still lack with fewer rules, so adding that now spares a round.
        if let Some(options) = self.options.promote.filter(|_| is_first) {
            promote(plan, &self.under(&self.scopes(&plan.proposal().policies(sites))), &needs, &options);
        }
        true
    }

    /// Removes or narrows what the history speaks against. Returns whether there was anything.
    fn prune(&self, plan: &mut Plan, pruner: &Pruner<'_>, all: &[RuleUsage<'_>], seen: &Seen<'_>) -> bool {
        plan.kept.clear();
        let mut removals = Vec::new();
        for usage in all {
            match pruner.prune(usage, seen.narrower(usage.twins.iter().copied())) {
                Some(Ok(_)) if self.pinned.contains(usage.rule) => {
                    plan.kept.push((usage.rule.clone(), "without it, some call could be decided more loosely"));
                }
                Some(Ok(removal)) => removals.push(removal),
                Some(Err(why)) => plan.kept.push((usage.rule.clone(), why)),
                None => {}
            }
        }
        let (agreed, disputed) = self.partition_by_agreement(removals);
        plan.kept
            .extend(disputed.into_iter().map(|it| (it.rule, "another project needs it through a link to its file")));
        let is_altered = !agreed.is_empty();
        agreed.into_iter().for_each(|removal| plan.remove(removal));
        is_altered
    }

    /// Splits off the removals from a shared file that are not planned under every path of that file.
    fn partition_by_agreement(&self, removals: Vec<Removal>) -> (Vec<Removal>, Vec<Removal>) {
        let shared = removals.iter().filter(|it| self.aliases.get_copies(&it.rule).next().is_some());
        let planned: FxHashMap<_, _> = shared.map(|it| (it.rule.clone(), it.instead.clone())).collect();
        removals
            .into_iter()
            .partition(|it| self.aliases.get_copies(&it.rule).all(|copy| planned.get(&copy) == Some(&it.instead)))
    }

    /// Removes the rules that others cover.
    fn drop_surplus(&self, plan: &mut Plan, pruner: &Pruner<'_>, all: &[RuleUsage<'_>]) {
        let free = all.iter().filter(|it| !self.pinned.contains(it.rule));
        let (surplus, _) = self.partition_by_agreement(free.filter_map(|it| pruner.surplus(it)).collect());
        let gone: FxHashSet<_> = surplus.iter().map(|it| &it.rule).collect();
        plan.kept.retain(|(rule, _)| !gone.contains(rule));
        surplus.into_iter().for_each(|removal| plan.remove(removal));
    }

    fn scopes<'p>(&self, policies: &'p [Box<dyn Policy>]) -> Vec<Scope<'p>> {
        let both = policies.iter().zip(self.setting.trial.scopes);
        both.map(|(policy, old)| Scope { policy: &**policy, vanished: old.vanished }).collect()
    }

    fn under<'p>(&'p self, scopes: &'p [Scope<'p>]) -> Setting<'p> {
        Setting { trial: Trial { scopes, ..self.setting.trial }, ..*self.setting }
    }

    fn add_pack(&self, plan: &mut Plan) -> bool {
        let (sites, merged, proposal) = (self.setting.sites, self.options.merged_project, plan.proposal());
        let mut by_agent = FxHashMap::default();
        for (project, site) in sites.iter().enumerate() {
            let is_in_use = self.windows[project].calls > 0 || !site.settings.policy.rules().is_empty();
            let is_sound =
                site.settings.files.iter().all(|file| {
                    file.layer != Layer::User || matches!(file.state, FileState::Loaded | FileState::Absent)
                });
            if is_in_use && is_sound && (merged == Some(project) || !by_agent.contains_key(site.agent.name())) {
                by_agent.insert(site.agent.name(), project);
            }
        }
        let (known, mut projects) = (plan.additions.len(), Vec::from_iter(by_agent.into_values()));
        projects.sort_unstable();
        plan.withheld.clear();
        let gone: FxHashSet<_> = proposal.replaced.iter().map(|(rule, _)| rule).collect();
        for project in projects {
            let site = &sites[project];
            let policy = proposal.policy(site);
            // A grant that is used in any project must not be overruled.
            let elsewhere = sites.iter().filter(|other| other.agent.name() == site.agent.name());
            let mut rules = policy.rules().to_vec();
            let others = elsewhere.flat_map(|other| other.settings.policy.rules());
            rules.extend(
                others
                    .filter(|it| it.action == Decision::Allow && it.layer.is_of_project() && !site.loads(it))
                    .filter(|it| !gone.contains(it))
                    .cloned(),
            );
            let is_judged_with =
                |rule: &Rule| !rule.layer.is_of_project() || merged == Some(project) && site.loads(rule);
            for (rule, objection) in pack::missing(site, &*policy.with_rules(rules), self.setting.home, is_judged_with)
            {
                if objection.is_some() || self.pinned.contains(&rule) {
                    plan.withheld.push((rule, objection));
                } else {
                    plan.additions.push(Addition { rule, promotion: None });
                }
            }
        }
        plan.additions.len() > known
    }
}

fn promote(plan: &mut Plan, setting: &Setting<'_>, needs: &Needs<'_>, options: &suggest::Options) -> bool {
    let known = plan.additions.len();
    let suggestions = suggest(setting, needs, options).suggestions;
    plan.unplaced = suggestions.iter().filter(|it| it.places.iter().all(|(_, is_gone)| *is_gone)).count();
    for suggestion in suggestions {
        let rules = suggestion.places.into_iter().filter(|(_, is_gone)| !is_gone);
        let promotion = Some((suggestion.grant, suggestion.calls));
        plan.additions.extend(rules.map(|(rule, _)| Addition { rule, promotion }));
    }
    plan.additions.len() > known
}
