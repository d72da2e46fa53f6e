//! Logs written by a newer release of an agent than the one whose decisions were recorded.

use leastwise_model::AgentVersion;

use super::History;
use crate::{AGENTS, Agent};

/// A release that may decide or log in a way that leastwise does not model.
pub struct UnverifiedRelease {
    /// The agent.
    pub agent: &'static dyn Agent,
    /// The newest such release in the logs.
    pub logged: AgentVersion,
    /// The recorded release whose behaviour is used in its place.
    pub verified: AgentVersion,
}

impl History {
    /// For each agent, the newest logged release that is later than the verified release of its major version.
    pub fn find_unverified_releases(&self) -> Vec<UnverifiedRelease> {
        let find_newest = |agent: &'static dyn Agent| {
            let contexts = self.contexts.iter().filter(|context| self.projects[context.project].agent == agent.name());
            let releases = contexts.filter_map(|context| {
                let logged: AgentVersion = context.version.parse().ok()?;
                let verified = *agent.verified_versions().iter().rfind(|version| version.major() <= logged.major())?;
                (logged > verified).then_some(UnverifiedRelease { agent, logged, verified })
            });
            releases.max_by_key(|release| release.logged)
        };
        AGENTS.into_iter().filter_map(find_newest).collect()
    }
}
