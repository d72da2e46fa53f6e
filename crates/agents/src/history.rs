//! What the agents did, from their logs.
//!
//! [`scan`] reads the logs in parallel into compact rows, then resolves duplicates, results, modes and projects.
//! An agent takes part through a [`LogReader`], which tells a [`Sink`] what it finds.

pub mod compression;
mod coverage;
mod filter;
mod find;
mod identity;
pub mod json;
pub mod ledger;
pub mod lines;
mod releases;
mod resolve;
mod rows;
mod scan;
mod sink;

pub use filter::Filter;
pub use find::{Log, Logs};
pub(crate) use identity::{CallOrigin, is_sequential_id};
pub use releases::UnverifiedRelease;
pub use rows::{
    CallRow, Context, Damage, DamageKind, History, HookLabel, HookRun, HookStatus, Id, Mark, Outcome, Place, Project,
    Prompt, Sighting, TextKind,
};
pub use scan::{LogReader, Wants, Watcher, scan};
pub use sink::{Circumstances, Sink};
