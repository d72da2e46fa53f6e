//! The behaviour of Codex that changed between releases.

use leastwise_model::AgentVersion;

/// The newest recorded release of each major version, in ascending order.
pub const VERIFIED: &[AgentVersion] = &[AgentVersion::new(0, 182, 0)];

// Each constant is the first release with the behaviour that it names.

/// `wire_api = "chat"` in a model provider is a startup error.
pub const REJECTS_CHAT_WIRE_API: AgentVersion = AgentVersion::new(0, 95, 0);
/// A project's `profile`, `profiles`, `notify` and provider keys are ignored.
pub const IGNORES_RESTRICTED_PROJECT_KEYS: AgentVersion = AgentVersion::new(0, 129, 0);
/// `experimental_thread_store_endpoint` is a startup error.
pub const REJECTS_THREAD_STORE_ENDPOINT: AgentVersion = AgentVersion::new(0, 130, 0);
/// `profile` is a startup error. Earlier releases apply the table that it selects from `profiles`.
pub const REJECTS_PROFILE_KEY: AgentVersion = AgentVersion::new(0, 134, 0);
/// `approval_policy = "untrusted"` is a startup error.
pub const REJECTS_UNTRUSTED_POLICY: AgentVersion = AgentVersion::new(0, 149, 0);
/// The `untrusted` policy also prompts for read-only commands such as `ls`.
pub const PROMPTS_FOR_READ_ONLY_COMMANDS: AgentVersion = AgentVersion::new(0, 149, 0);
/// `.aws` in a writable root is read-only.
pub const PROTECTS_AWS_DIRECTORY: AgentVersion = AgentVersion::new(0, 159, 0);
/// The `granular` policy prompts for `rm -f` even with `sandbox_approval = false`.
pub const GRANULAR_PROMPTS_FOR_FORCED_REMOVAL: AgentVersion = AgentVersion::new(0, 168, 0);
