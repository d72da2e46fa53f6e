//! A rule that might be suggested, and the tests that it must pass.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use leastwise_agents::FileState;
use leastwise_model::{Decision, Layer, Masked, Reach, Rule, RuleId, Target, Verdict};
use leastwise_policy::Policy;
use rayon::prelude::*;

use super::harmless::{self, Effect, Grant};
use super::needs::Need;
use super::{Caution, Options, Setting, TOO_FEW};
use crate::missing::Subject;
use crate::proposal::with_added;
use crate::risk::Prober;

pub(super) struct Candidate<'a> {
    pub subject: &'a Subject,
    pub target: Target,
    pub reach: Reach,
    pub grant: Grant,
    pub agent: &'static str,
    pub text: String,
    /// What it would cover, in order of time. Never empty.
    pub needs: Vec<&'a Need>,
}

impl<'a> Candidate<'a> {
    /// A rule for `target`, if it passes every test that needs no other rule. `needs` are all of one agent.
    pub fn new(
        setting: &Setting<'_>,
        options: &Options,
        subject: &'a Subject,
        (target, reach): (Target, Reach),
        needs: Vec<&'a Need>,
    ) -> Result<Self, Caution> {
        let grant = harmless::grant(&target, reach)?;
        let latest = needs.last().filter(|_| setting.ran(&needs) >= options.min_calls).ok_or(TOO_FEW)?;
        let project = setting.project(latest.row);
        let (site, policy) = (&setting.sites[project], setting.trial.scopes[project].policy);
        let is_confined = policy.confines_unruled(site.agent.everyday_mode());
        let grant = if is_confined { harmless::unconfined(&target, grant)? } else { grant };
        let is_for_all = || options.layer.is_none() && site.agent.rules_file(site.settings, Layer::Local).is_none();
        if grant.effect == Effect::RunsProjectCode && is_for_all() {
            return Err(Caution("its rule would run the code of every project"));
        }
        let text = policy.write_rule(&target, reach).ok_or(Caution("no rule can name it"))?;
        if Masked::new(&text).was_changed()
            || (options.public_only || options.exact) && !super::wording::is_public(&target)
        {
            return Err(harmless::PRIVATE);
        }
        // Alone, so that no deny rule of one project hides what it opens in the others.
        let alone = Rule { text: text.clone(), action: Decision::Allow, layer: Layer::User, file: "/".into(), line: 0 };
        let alone = policy.with_rules(vec![alone]);
        if !Prober::new(site.agent, &*alone, setting.home, site.directory).openings(RuleId(0)).is_empty() {
            return Err(Caution("`check` would flag its rule"));
        }
        Ok(Self { subject, target, reach, grant, agent: site.agent.name(), text, needs })
    }

    /// The latest need of each project in which one of its calls ran.
    pub fn projects(&self, setting: &Setting<'_>) -> BTreeMap<usize, usize> {
        let ran = self.needs.iter().filter(|need| setting.trial.history.calls[need.row].outcome.ran());
        ran.map(|need| (setting.project(need.row), need.row)).collect()
    }

    /// What runs a project's code is allowed project by project: the next clone may be a stranger's.
    pub fn layer(&self, setting: &Setting<'_>, options: &Options) -> Layer {
        let is_everywhere = || {
            let file = |project: usize| {
                let site = &setting.sites[project];
                site.agent.rules_file(site.settings, Layer::Local)
            };
            let mut files = self.projects(setting).into_keys().map(file);
            files.next().is_some_and(|first| files.any(|other| other != first))
        };
        options.layer.unwrap_or_else(|| match self.grant.effect {
            Effect::RunsProjectCode => Layer::Local,
            _ if is_everywhere() => Layer::User,
            _ => Layer::Local,
        })
    }
}

/// What deciding again has shown of a candidate.
pub(super) enum Fault {
    /// It must not be offered.
    Harm(Caution),
    /// It would change nothing in this project.
    Idle(usize),
}

/// Adds all the candidates to every project's policy at once, and decides again.
pub(super) fn faults(
    setting: &Setting<'_>,
    options: &Options,
    candidates: &[Candidate<'_>],
    barred: &[(usize, Caution)],
) -> Vec<(usize, Fault)> {
    let places: Vec<_> = candidates.iter().map(|it| (it.layer(setting, options), it.projects(setting))).collect();
    let in_project = |project: usize| {
        let (site, old) = (&setting.sites[project], setting.trial.scopes[project].policy);
        let own = || candidates.iter().enumerate().filter(|(_, it)| it.agent == site.agent.name());
        let mut faults = Vec::new();
        let reaching = own().filter(|(at, _)| places[*at].0 == Layer::User || places[*at].1.contains_key(&project));
        let meant = as_meant(old);
        let gates =
            LazyCell::new(|| Vec::from_iter([old].into_iter().chain(meant.as_deref()).flat_map(gated_commands)));
        for (at, candidate) in reaching {
            if let (Some(meant), Some(&row)) = (&meant, places[at].1.get(&project))
                && !setting.replay(row, |request| meant.decide(request)).matched.is_empty()
            {
                faults.push((at, Fault::Harm(Caution("a misspelt ask or deny rule is meant for it"))));
            }
            let (Target::Command(prefix), Reach::Below) = (&candidate.target, candidate.reach) else { continue };
            if gates.iter().any(|gate| harmless::extends(gate, prefix)) {
                faults.push((at, Fault::Harm(Caution("an ask or deny rule covers a form of it"))));
            }
        }
        let barred: Vec<_> = barred.iter().filter(|(row, _)| setting.project(*row) == project).collect();
        if barred.is_empty() && places.iter().all(|(_, projects)| !projects.contains_key(&project)) {
            return faults;
        }
        let added = own().filter_map(|(at, it)| site.new_rule(&it.text, Decision::Allow, places[at].0));
        let new = with_added(old, old.rules().to_vec(), added);
        let matches = |verdict: &Verdict, candidate: &Candidate<'_>| {
            verdict.matched.iter().map(|id| &new.rules()[id.0]).any(|it| it.line == 0 && it.text == candidate.text)
        };
        for &(row, caution) in barred {
            let verdict = setting.replay(row, |request| {
                // The looser host, whichever it ran in.
                request.host = leastwise_model::Host::Terminal;
                new.decide(request)
            });
            let culprits = own().filter(|(_, it)| verdict.decision == Decision::Allow && matches(&verdict, it));
            faults.extend(culprits.map(|(at, _)| (at, Fault::Harm(caution))));
        }
        for (at, candidate) in own() {
            let Some(&row) = places[at].1.get(&project) else { continue };
            let [before, after] = setting.replay(row, |request| [old.decide(request), new.decide(request)]);
            let lacks = |verdict: &Verdict| verdict.reasons.iter().filter(|it| it.lacks.is_some()).count();
            let is_written = old.rules().iter().any(|it| it.action == Decision::Allow && it.text == candidate.text);
            // What an unreadable file holds is unknown.
            let is_unsure = site.settings.files.iter().any(|file| file.state == FileState::Unreadable);
            let helps = after.decision < before.decision || lacks(&after) < lacks(&before);
            if is_written || is_unsure || !matches(&after, candidate) || !helps {
                faults.push((at, Fault::Idle(project)));
            }
        }
        faults
    };
    (0..setting.sites.len()).into_par_iter().flat_map_iter(in_project).collect()
}

/// The dead ask and deny rules of `policy` alone, as they were probably meant. `None` if it has none.
fn as_meant(policy: &dyn Policy) -> Option<Box<dyn Policy>> {
    let gates = policy.rules().iter().enumerate().filter(|(_, rule)| rule.action != Decision::Allow);
    let respelt =
        |(at, rule): (usize, &Rule)| Some(Rule { text: policy.describe(RuleId(at)).dead?.instead?, ..rule.clone() });
    let rules: Vec<_> = gates.filter_map(respelt).collect();
    (!rules.is_empty()).then(|| policy.with_rules(rules))
}

/// The words before the first wildcard of each ask and deny rule for commands.
fn gated_commands(policy: &dyn Policy) -> Vec<String> {
    let gates = policy.rules().iter().enumerate().filter(|(_, rule)| rule.action != Decision::Allow);
    let targets = gates.filter_map(|(at, _)| policy.describe(RuleId(at)).covers);
    targets.filter_map(|(target, _)| if let Target::Command(words) = target { Some(words) } else { None }).collect()
}
