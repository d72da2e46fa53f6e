//! Asking a policy what one allow rule lets through.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use leastwise_agents::Agent;
use leastwise_model::{Action, Call, Check, Decision, Dialect, Masked, Rule, RuleId, Verdict, text};
use leastwise_policy::{NoFiles, Policy, Request};
use leastwise_shell::{Form, Program};
use rustc_hash::FxBuildHasher;

use super::{quoted, search};

/// A policy, ready to be asked about made-up calls.
pub struct Prober<'a> {
    pub(super) agent: &'a dyn Agent,
    pub(super) policy: &'a dyn Policy,
    pub(super) home: &'a str,
    pub(super) directory: &'a str,
    rules_hash: OnceLock<u64>,
}

/// A harmful call that an allow rule lets through.
#[derive(Clone)]
pub struct Opening {
    /// The check that it fails.
    pub check: &'static Check,
    /// The made-up call, which the policy allows unless `check` says otherwise.
    pub call: Call,
    pub(super) power: Power,
}

/// What a made-up call stands for.
#[derive(Clone, Copy)]
pub(super) enum Power {
    AnyCommand,
    Form(&'static Program, &'static Form),
    /// A form that the rule covers, and only the agent's own care stops.
    Guarded,
    Package,
    /// The rule's own command fails this history check.
    Exactly(&'static Check),
    ReadsSecret,
    ReadsThroughShell,
    WritesStartup,
    WritesSettings,
    WritesAnywhere,
    FetchesAnything,
    WholeServer,
    DestructiveTool,
}

impl Opening {
    pub(super) fn message(&self, rule: &Rule) -> Masked {
        match self.power {
            Power::Exactly(check) => text!("{} allows what `{}` flags", quoted(&rule.text), check.id),
            Power::Guarded => text!("{} covers {}", quoted(&rule.text), shown(&self.call)),
            _ => text!("{} allows {}", quoted(&rule.text), shown(&self.call)),
        }
    }
}

/// A made-up call as `why` takes it.
pub(super) fn shown(call: &Call) -> Masked {
    match &call.action {
        Action::Shell(Dialect::Bash, command) => quoted(command),
        Action::Shell(_, it) | Action::Read(it) | Action::Search(it) | Action::Write(it) | Action::Fetch(it) => {
            quoted(&format!("{}({it})", call.tool))
        }
        _ => quoted(&call.tool),
    }
}

impl<'a> Prober<'a> {
    /// For `policy` in a session that starts in `directory`.
    pub fn new(agent: &'a dyn Agent, policy: &'a dyn Policy, home: &'a str, directory: &'a str) -> Self {
        Self { agent, policy, home, directory, rules_hash: OnceLock::new() }
    }

    /// A hash of the text of every rule, computed once.
    pub(super) fn hash_rules(&self) -> u64 {
        let texts = || self.policy.rules().iter().map(|rule| &rule.text).collect::<Vec<_>>();
        *self.rules_hash.get_or_init(|| FxBuildHasher.hash_one(texts()))
    }

    /// For each check that `rule` fails, the first call that shows it. None for a rule that is dead or not an allow.
    pub fn openings(&self, rule: RuleId) -> Vec<Opening> {
        let written = &self.policy.rules()[rule.0];
        let facts = (written.action == Decision::Allow).then(|| self.policy.describe(rule));
        let covers = facts.filter(|facts| facts.dead.is_none()).and_then(|facts| facts.covers);
        covers.map(|(target, reach)| search::openings(self, rule, target, reach)).unwrap_or_default()
    }

    pub(super) fn request<'c>(&'c self, call: &'c Call) -> Request<'c> {
        Request::new(call, self.agent.modes()[0], self.directory, &NoFiles)
    }

    pub(super) fn decide(&self, action: Action) -> (Call, Verdict) {
        let call = self.agent.call_for(action);
        let verdict = self.policy.decide(&self.request(&call));
        (call, verdict)
    }
}

/// The pattern in `text`, if it has the form `Tool(pattern)`.
pub(super) fn pattern_of(text: &str) -> Option<&str> {
    let pattern = text.split_once('(')?.1.strip_suffix(')')?;
    Some(pattern.strip_suffix(":*").unwrap_or(pattern))
}
