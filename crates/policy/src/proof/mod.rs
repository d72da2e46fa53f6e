//! Proofs about policies, for every agent.
//!
//! An agent lowers its policy to [`Predicate`]s: ordered lists of regular patterns, in each of which its decisions are
//! monotone. A claim holds if no text breaks it in any predicate. Where a text does, the agent builds calls around it,
//! and [`Policy::decide`](crate::Policy::decide) must confirm one before it is shown.

mod claim;
mod compare;
mod cover;
mod judge;
pub(crate) mod kit;
mod leads;
mod lowering;
mod pattern;
mod solver;
mod trial;

pub use claim::{Bounds, Claim, Counterexample, Kind, Outcome, Subject, prove};
pub use compare::{Change, Comparison, Doubt, Example, Side, compare, compare_in, loosenings};
pub use cover::Overlaps;
pub use lowering::{Clause, Level, Lowering, Origin, Predicate, Provable, Role, When};
pub use pattern::Pattern;
pub use trial::Trial;
