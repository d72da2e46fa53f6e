//! The behaviour of Claude Code that changed between releases.

use leastwise_model::AgentVersion;

/// The newest recorded release of each major version, in ascending order.
pub const VERIFIED: &[AgentVersion] = &[AgentVersion::new(2, 1, 361)];

// Each constant is the first release with the behaviour that it describes.

/// An interactive session starts in auto mode if no mode is set, on some plans. From 2.1.284 it does on all.
pub(super) const STARTS_IN_AUTO_MODE: AgentVersion = AgentVersion::new(2, 1, 228);
/// `autoAllowBashIfSandboxed` defaults to false.
pub(super) const SANDBOX_AUTO_ALLOW_IS_OPT_IN: AgentVersion = AgentVersion::new(2, 1, 324);
/// The sandbox approves no command in auto mode.
pub(super) const AUTO_MODE_REVIEWS_SANDBOXED: AgentVersion = AgentVersion::new(2, 1, 345);
/// In an app, a read-only command needs a rule unless the command line is plain.
pub(super) const APP_REQUIRES_PLAIN_LINE: AgentVersion = AgentVersion::new(2, 1, 347);
/// A sandboxed line that sets a variable prompts, whatever its rules.
pub(super) const SANDBOX_CHECKS_VARIABLES: AgentVersion = AgentVersion::new(2, 1, 349);
/// The sandbox approves the commands of `Monitor` like those of `Bash`.
pub(super) const SANDBOX_APPROVES_MONITOR: AgentVersion = AgentVersion::new(2, 1, 349);
/// In an app, more lines are plain (newlines, comments, file tests), and allow rules have a syntax condition too.
pub(super) const APP_CHECKS_PARSED_LINE: AgentVersion = AgentVersion::new(2, 1, 359);
/// A settings file that is discarded, but parses as JSON with comments, keeps its deny and ask rules.
pub(super) const DISCARDED_FILE_KEEPS_GATES: AgentVersion = AgentVersion::new(2, 1, 359);
/// As a deny or ask rule, `domain:.a.org` matches that host and its subdomains.
pub(super) const LEADING_DOT_GATES_DOMAIN: AgentVersion = AgentVersion::new(2, 1, 359);
