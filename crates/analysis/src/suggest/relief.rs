//! How many prompts a proposal would save, found by deciding the past calls that prompt again.

use std::collections::BTreeMap;

use leastwise_agents::history::Outcome;
use leastwise_model::{Action, Decision, Reason, Target};
use rayon::prelude::*;

use super::Setting;
use crate::missing::obstacle;
use crate::{Fold, Judged, Proposal};

/// The past calls that today's settings would ask about, had they all been made in the agent's everyday mode.
#[derive(Debug, Default)]
pub struct Relief {
    /// How many there are, and how many of them would run unasked.
    pub all: (u64, u64),
    /// The same for shell commands alone.
    pub shell: (u64, u64),
    /// How they ended.
    pub outcomes: BTreeMap<Outcome, u64>,
    /// Those that no narrow rule could end, by the first cause.
    pub beyond_rules: BTreeMap<&'static str, u64>,
}

/// Gathers those calls, when folded under today's settings.
pub struct Prompts<'a> {
    setting: &'a Setting<'a>,
    /// All but what is saved.
    counted: Relief,
    /// The position of each call that narrow rules could let run, and whether it is a shell command.
    open: Vec<(usize, bool)>,
}

impl<'a> Prompts<'a> {
    /// None yet.
    pub fn new(setting: &'a Setting<'a>) -> Self {
        Self { setting, counted: Relief::default(), open: Vec::new() }
    }

    /// Measures `proposal`.
    pub fn relief(self, proposal: &Proposal) -> Relief {
        let Self { setting, counted: mut relief, open } = self;
        let proposed = proposal.policies(setting.sites);
        let is_saved = |&(row, _): &(usize, bool)| {
            setting.replay(row, |request| proposed[setting.project(row)].decide(request).decision == Decision::Allow)
        };
        let saved: Vec<_> = open.into_par_iter().filter(is_saved).collect();
        relief.all.1 = saved.len() as u64;
        relief.shell.1 = saved.iter().filter(|(_, is_shell)| *is_shell).count() as u64;
        relief
    }
}

impl Fold for Prompts<'_> {
    fn add(&mut self, call: &Judged<'_>) {
        let mode = self.setting.sites[call.context.project].agent.everyday_mode();
        let again = (mode != call.request.mode).then(|| call.scope.policy.decide(&call.request.in_mode(mode)));
        let verdict = again.as_ref().unwrap_or(call.verdict);
        if verdict.decision != Decision::Ask {
            return;
        }
        let is_shell = matches!(call.request.call.action, Action::Shell(..));
        self.counted.all.0 += 1;
        self.counted.shell.0 += u64::from(is_shell);
        *self.counted.outcomes.entry(call.row.outcome).or_default() += 1;
        match verdict.reasons.iter().find_map(beyond_rules) {
            Some(cause) => *self.counted.beyond_rules.entry(cause).or_default() += 1,
            None => self.open.push((call.position, is_shell)),
        }
    }

    fn merge(&mut self, Self { counted: later, open, .. }: Self) {
        self.counted.all.0 += later.all.0;
        self.counted.shell.0 += later.shell.0;
        for (outcome, calls) in later.outcomes {
            *self.counted.outcomes.entry(outcome).or_default() += calls;
        }
        for (cause, calls) in later.beyond_rules {
            *self.counted.beyond_rules.entry(cause).or_default() += calls;
        }
        self.open.extend(open);
    }
}

/// What keeps a narrow rule from lifting `reason`, if anything does.
fn beyond_rules(reason: &Reason) -> Option<&'static str> {
    match &reason.lacks {
        _ if reason.decision != Decision::Ask => None,
        None | Some(Target::CommandLine(_)) => Some(obstacle(reason)),
        Some(Target::Read(_)) => Some("it reads outside the project"),
        Some(Target::Write(_)) => Some("it changes a file"),
        Some(_) => None,
    }
}
