//! What a policy and a history say about each other.

mod aliases;
mod change_id;
pub mod comparison;
pub mod config;
mod fold;
pub mod guard;
pub mod hooks;
pub mod mcp;
pub mod missing;
mod proposal;
pub mod risk;
pub mod secrets;
pub mod suggest;
pub mod summary;
mod tally;
pub mod tighten;
mod touch;
pub mod usage;
mod view;

pub use aliases::Aliases;
pub use fold::{Fold, Judged, Scope, Trial};
pub use proposal::{Proposal, Site};
pub use tally::{Activity, Gate, Tally, Window};
