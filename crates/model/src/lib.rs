//! The words that every part of leastwise shares.

mod call;
mod decision;
mod finding;
mod masked;
pub mod path;
mod rule;
pub mod secret;
pub mod url;
mod verdict;
mod version;

pub use call::{Action, Call, Dialect};
pub use decision::{Decision, Host, Mode};
pub use finding::{Check, Evidence, Finding, Place, Severity, SeverityError};
pub use masked::{Leak, Masked, Safe, hide_home, without_secrets};
pub use rule::{Layer, Reach, Rule, RuleId, Target};
pub use verdict::{Builtin, Cause, Firmness, Reason, Verdict};
pub use version::{AgentVersion, ParseVersionError};
