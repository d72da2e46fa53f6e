//! `leastwise authz`, run as users run it. The tests need `python3` (3.10 or later), `node` and `git`.

// The helpers are test code too, though not inside a `#[test]`.
#![allow(clippy::unwrap_used, clippy::panic)]

mod baselines;
mod billing;
mod config;
mod coverage;
mod engines;
#[cfg(unix)]
mod faults;
mod http;
mod invariants;
mod offline;
mod python;
mod reports;
mod revisions;
#[path = "../cli/schema.rs"]
mod schema;
mod servers;
mod support;
