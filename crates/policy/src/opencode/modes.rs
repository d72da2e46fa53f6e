//! OpenCode has agents where others have modes.

use leastwise_model::Mode;

/// The default agent.
const BUILD: Mode = Mode("build");
/// Any agent of the user's own. The call's parameter [`AGENT`] says which.
pub const CUSTOM: Mode = Mode("custom");
/// The parameter that names the agent in [`CUSTOM`] mode.
pub const AGENT: &str = "as_agent";

/// The agents that OpenCode ships with.
pub(super) const BUILT_IN: [Mode; 4] = [BUILD, Mode("plan"), Mode("general"), Mode("explore")];
/// Every mode.
pub const ALL: [Mode; 5] = [BUILT_IN[0], BUILT_IN[1], BUILT_IN[2], BUILT_IN[3], CUSTOM];

/// The mode of the built-in agent `name`.
pub fn named(name: &str) -> Option<Mode> {
    if name == "default" { Some(BUILD) } else { ALL.into_iter().find(|mode| mode.0 == name) }
}
