//! The behaviour of Gemini CLI that changed between releases.

use leastwise_model::AgentVersion;

/// The newest recorded release of each major version, in ascending order.
pub const VERIFIED: &[AgentVersion] = &[AgentVersion::new(0, 72, 0)];

/// The first release in which `tools.allowed` and `tools.core` deny the commands and tools that they omit.
pub(super) const LISTS_DENY_UNLISTED: AgentVersion = AgentVersion::new(0, 40, 0);
/// The first release that reads `GEMINI_CLI_TRUST_WORKSPACE`.
pub const TRUST_VARIABLE: AgentVersion = AgentVersion::new(0, 40, 0);
/// The first release that prompts for `git` in an untrusted folder.
pub(super) const UNTRUSTED_GIT_PROMPTS: AgentVersion = AgentVersion::new(0, 57, 0);
/// The first release that reads `GEMINI_RESTRICTED_MODE`.
pub const RESTRICTED_MODE_VARIABLE: AgentVersion = AgentVersion::new(0, 59, 0);
/// The first release that prompts for a command whose `dir_path` is outside the workspace.
pub(super) const OUTSIDE_DIRECTORY_PROMPTS: AgentVersion = AgentVersion::new(0, 60, 0);
/// The first release that prompts for every edit of a build file.
pub(super) const BUILD_FILE_PROMPTS: AgentVersion = AgentVersion::new(0, 61, 0);
/// The first release that prompts for a command substitution unless the rule has `allowCommandSubstitution`.
pub(super) const SUBSTITUTION_PROMPTS: AgentVersion = AgentVersion::new(0, 69, 0);
