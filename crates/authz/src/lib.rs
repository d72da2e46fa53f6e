//! Exhaustive authorization tests and diffs for applications.
//!
//! A [`Config`] declares a domain and names an authorizer. A [`Run`] explores the domain through one of several
//! engines into a table of decisions, holds that against invariants and a baseline, and groups what it finds.

mod amounts;
mod compare;
mod config;
mod coverage;
mod demo;
mod diff;
mod digest;
mod domain;
mod engine;
mod error;
mod explore;
mod finding;
mod git;
mod grants;
mod invariant;
mod report;
mod run;
mod sample;
mod snapshot;
mod table;

pub use amounts::Amounts;
pub use config::Config;
pub use coverage::{Coverage, Method};
pub use demo::{CONFIG_NAME, DEMOS, Demo};
pub use domain::{Context, Ownership, Request, Resource, Subject, TenantRelation};
pub use error::{Error, Problem};
pub use finding::wording::count;
pub use finding::{Change, Decision, Extra, Finding, ID_PREFIX, Kind, Severity};
pub use grants::{Grant, Grants};
pub use report::{Changes, Report, Status};
pub use run::{Options, Run};
