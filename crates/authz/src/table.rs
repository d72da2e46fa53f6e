//! What an engine answered, row by row.

use rustc_hash::FxHashMap;

use crate::amounts::Amounts;
use crate::domain::Row;
use crate::engine::{Fault, FaultId, Outcome};
use crate::finding::Decision;

/// The answers for one row, over all its amounts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Profile {
    pub allow: Amounts,
    pub deny: Amounts,
    pub errors: Vec<(FaultId, Amounts)>,
    /// Some amounts were not tried, and are taken to agree with the tried ones on either side.
    pub inferred: bool,
}

impl Profile {
    pub fn uniform(outcome: Outcome, amounts: Amounts) -> Self {
        match outcome {
            Outcome::Allow => Self { allow: amounts, ..Self::default() },
            Outcome::Deny => Self { deny: amounts, ..Self::default() },
            Outcome::Error(fault) => Self { errors: vec![(fault, amounts)], ..Self::default() },
        }
    }

    /// The amounts that got `decision`.
    pub fn having(&self, decision: Decision) -> &Amounts {
        if decision == Decision::Allow { &self.allow } else { &self.deny }
    }

    /// The amounts that got a decision.
    pub fn decided(&self) -> Amounts {
        self.allow.union(&self.deny)
    }
}

/// A profile for each of some rows. Most rows share one of a few profiles, so each is stored once.
#[derive(Debug, Default)]
pub(crate) struct Table {
    /// Ascending.
    rows: Vec<Row>,
    profile_of: Vec<u32>,
    profiles: Vec<Profile>,
    known: FxHashMap<Profile, u32>,
    pub faults: Vec<Fault>,
    pub evaluations: u64,
}

impl Table {
    /// A table of `rows`, which must ascend, each with the profile `initial`.
    pub fn new(rows: Vec<Row>, initial: Profile) -> Self {
        let mut table = Self { profile_of: vec![0; rows.len()], rows, ..Self::default() };
        table.intern(initial);
        table
    }

    /// The table with these profiles for these of its rows.
    pub fn with(mut self, profiles: impl IntoIterator<Item = (Row, Profile)>) -> Self {
        for (row, profile) in profiles {
            if let Some(position) = self.position(row) {
                self.set(position, profile);
            }
        }
        self
    }

    fn intern(&mut self, profile: Profile) -> u32 {
        *self.known.entry(profile).or_insert_with_key(|profile| {
            self.profiles.push(profile.clone());
            self.profiles.len() as u32 - 1
        })
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    fn position(&self, row: Row) -> Option<usize> {
        // Unless it holds a sample, a table has each row at its own number.
        let direct = usize::try_from(row).ok().filter(|&index| self.rows.get(index) == Some(&row));
        direct.or_else(|| self.rows.binary_search(&row).ok())
    }

    pub fn set(&mut self, position: usize, profile: Profile) {
        self.profile_of[position] = self.intern(profile);
    }

    pub fn at(&self, position: usize) -> &Profile {
        &self.profiles[self.profile_of[position] as usize]
    }

    pub fn get(&self, row: Row) -> Option<&Profile> {
        self.position(row).map(|position| self.at(position))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Row, &Profile)> {
        self.rows.iter().enumerate().map(|(position, &row)| (row, self.at(position)))
    }
}
