//! Reads the snapshots that PermissionDiff wrote: a sample of single cases, each with its decision.

use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::Snapshot;
use crate::amounts::{Amounts, LIMIT};
use crate::digest::fingerprint;
use crate::domain::{Domain, Place, Request, Setting};
use crate::finding::Decision;
use crate::table::{Profile, Table};

#[derive(Deserialize)]
struct File {
    cases: Vec<Record>,
}

#[derive(Deserialize)]
struct Record {
    fingerprint: String,
    case: Request,
    baseline_decision: Decision,
}

/// Numbers distinct items in the order they are met.
struct Numbering<T>(FxHashMap<T, usize>);

impl<T: Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Self(FxHashMap::default())
    }

    fn number(&mut self, item: T) -> usize {
        let next = self.0.len();
        *self.0.entry(item).or_insert(next)
    }

    fn into_list(self) -> Vec<T> {
        let by_number: BTreeMap<_, _> = self.0.into_iter().map(|(item, number)| (number, item)).collect();
        by_number.into_values().collect()
    }
}

pub(super) fn read(file: Value) -> Result<Snapshot, String> {
    let file: File = serde_json::from_value(file).map_err(|cause| format!("not a snapshot: {cause}"))?;
    let (mut subjects, mut actions) = (Numbering::new(), Numbering::new());
    let (mut resources, mut settings) = (Numbering::new(), Numbering::new());
    let mut cases = Vec::new();
    for (index, record) in file.cases.into_iter().enumerate() {
        if fingerprint(&record.case) != record.fingerprint {
            return Err(format!("case {} does not match its fingerprint, so it was edited", index + 1));
        }
        let Request { subject, action, resource, context } = record.case;
        let whole = context.amount.as_i64().filter(|amount| (-LIMIT..=LIMIT).contains(amount));
        let setting =
            Setting { attributes: context.attributes, fixed_amount: whole.is_none().then_some(context.amount) };
        let place = Place {
            subject: subjects.number(subject),
            action: actions.number(action),
            resource: resources.number(resource),
            setting: settings.number(setting),
        };
        cases.push((place, whole.unwrap_or_default(), record.baseline_decision));
    }
    let domain = Domain {
        subjects: subjects.into_list(),
        actions: actions.into_list(),
        resources: resources.into_list(),
        settings: settings.into_list(),
        amounts: Amounts::between(-LIMIT, LIMIT),
        boundaries: Vec::new(),
    };
    let mut profiles = BTreeMap::<_, Profile>::new();
    for (number, (place, amount, decision)) in (1..).zip(cases) {
        let profile = profiles.entry(domain.row(place)).or_default();
        let amounts = if decision == Decision::Allow { &mut profile.allow } else { &mut profile.deny };
        *amounts = amounts.union(&Amounts::between(amount, amount));
        if profile.allow.contains(amount) && profile.deny.contains(amount) {
            return Err(format!("case {number} repeats an earlier one with the other decision; take it again"));
        }
    }
    let table = Table::new(profiles.keys().copied().collect(), Profile::default()).with(profiles);
    Ok(Snapshot { domain, table, is_permissiondiff: true })
}
