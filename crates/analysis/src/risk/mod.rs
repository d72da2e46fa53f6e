//! Risk: what the settings make possible, and what the agents did.

mod approvers;
mod guards;
mod history;
mod settings;
pub mod waivers;

pub use approvers::{Approver, HOOK_MAY_APPROVE, find_approvers};
pub use guards::{GUARD_FAILS_OPEN, failed_guards};
pub(crate) use history::matching_in;
pub use history::{CallRisks, matching};
use leastwise_agents::AGENTS;
use leastwise_model::{Check, Finding};
pub use settings::{Hit, Inspection, Opening, Prober, UNUSABLE_SETTINGS, Workspace};

/// A finding, and for one about calls how they ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Risk {
    /// The finding.
    pub finding: Finding,
    /// How many of its calls ran, and how many were stopped; `None` for a finding about settings.
    pub ran_and_stopped: Option<(u64, u64)>,
}

/// The checks on rules, hooks, servers and files, which hold for every agent.
pub fn settings_checks() -> impl Iterator<Item = &'static Check> {
    settings::checks().chain(waivers::CHECKS).chain([&HOOK_MAY_APPROVE])
}

/// The checks on calls.
pub fn history_checks() -> impl Iterator<Item = &'static Check> {
    history::CHECKS.iter().map(|it| &it.check)
}

/// Every check that can find something in a repository's files, the agents' own included.
pub fn gate_checks() -> impl Iterator<Item = &'static Check> {
    settings_checks().chain(AGENTS.iter().flat_map(|agent| agent.own_checks()).map(|it| &it.check))
}

impl From<Finding> for Risk {
    fn from(finding: Finding) -> Self {
        Self { finding, ran_and_stopped: None }
    }
}
