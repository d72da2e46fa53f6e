//! The behaviour of OpenCode that changed between releases.

use std::ops::RangeInclusive;

use leastwise_model::AgentVersion;

/// The newest recorded release of each major version, in ascending order.
pub const VERIFIED: &[AgentVersion] = &[AgentVersion::new(1, 19, 6), AgentVersion::new(2, 2, 5)];

pub(super) const ALL_RELEASES: RangeInclusive<AgentVersion> = AgentVersion::new(0, 0, 0)..=AgentVersion::LATEST;
/// The releases in which a directory in `references` needs no `external_directory` approval.
pub(super) const REFERENCES_ARE_ALLOWED: RangeInclusive<AgentVersion> =
    AgentVersion::new(1, 17, 1)..=AgentVersion::LATEST;
/// The releases of version 2 that prompt for `external_directory` by default.
pub(super) const VERSION_2_PROMPTS_OUTSIDE: RangeInclusive<AgentVersion> =
    AgentVersion::new(2, 0, 0)..=AgentVersion::new(2, 0, 24);
