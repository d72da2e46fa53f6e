//! Lines a baseline up with the current domain, and finds the decisions that differ.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::amounts::Amounts;
use crate::domain::{Domain, Place, Row, Setting};
use crate::error::Result;
use crate::finding::{Claim, Decision, Finding, Hit, Reporter};
use crate::table::{Profile, Table};

/// Finds the rows of one domain in another.
pub(crate) struct Alignment<'a> {
    from: &'a Domain,
    to: &'a Domain,
    subjects: Vec<Option<usize>>,
    actions: Vec<Option<usize>>,
    resources: Vec<Option<usize>>,
    settings: Vec<Option<usize>>,
}

impl<'a> Alignment<'a> {
    pub fn new(from: &'a Domain, to: &'a Domain) -> Self {
        fn by_name<T>(from: &[T], to: &[T], name: impl Fn(&T) -> &str) -> Vec<Option<usize>> {
            let known: BTreeMap<_, _> = to.iter().enumerate().map(|(index, item)| (name(item), index)).collect();
            from.iter().map(|item| known.get(name(item)).copied()).collect()
        }
        // An attribute that only one side declares does not tell contexts apart.
        let agree = |ours: &Setting, theirs: &Setting| {
            ours.attributes.iter().all(|(name, value)| theirs.attributes.get(name).is_none_or(|other| other == value))
        };
        Self {
            from,
            to,
            subjects: by_name(&from.subjects, &to.subjects, |subject| &subject.id),
            actions: by_name(&from.actions, &to.actions, String::as_str),
            resources: by_name(&from.resources, &to.resources, |resource| &resource.id),
            settings: from.settings.iter().map(|ours| to.settings.iter().position(|s| agree(ours, s))).collect(),
        }
    }

    /// The row with the same ids.
    pub fn row(&self, row: Row) -> Option<Row> {
        let place = self.from.place(row);
        Some(self.to.row(Place {
            subject: self.subjects[place.subject]?,
            action: self.actions[place.action]?,
            resource: self.resources[place.resource]?,
            setting: self.settings[place.setting]?,
        }))
    }

    /// Whether the other domain asks this row's very question, perhaps with further context.
    pub fn is_asked_there(&self, row: Row) -> bool {
        self.row(row).is_some_and(|there| {
            let (ours, theirs) = (self.from.parts(row), self.to.parts(there));
            ours.subject == theirs.subject
                && ours.resource == theirs.resource
                && ours.setting.attributes.keys().all(|name| theirs.setting.attributes.contains_key(name))
                && (self.to.has_amounts() || !self.from.has_amounts())
        })
    }

    /// The cases of these rows that the other domain does not ask.
    pub fn unasked(&self, rows: &[Row]) -> BTreeMap<Row, Amounts> {
        let all = &self.from.amounts;
        let dropped = if self.from.has_amounts() { all.without(&self.to.amounts) } else { Amounts::default() };
        let unasked = rows.iter().map(|&row| (row, if self.is_asked_there(row) { &dropped } else { all }));
        unasked.filter(|(_, amounts)| !amounts.is_empty()).map(|(row, amounts)| (row, amounts.clone())).collect()
    }

    /// A profile of the other domain, in this one's amounts.
    pub fn translate<'p>(&self, profile: &'p Profile) -> Cow<'p, Profile> {
        if self.from.has_amounts() == self.to.has_amounts() {
            return Cow::Borrowed(profile);
        }
        let whole = |is: bool| if is { self.from.amounts.clone() } else { Amounts::default() };
        let (allow, deny) = (whole(profile.deny.is_empty()), whole(profile.allow.is_empty()));
        Cow::Owned(Profile { allow, deny, ..profile.clone() })
    }
}

/// What a baseline has to say about a row.
pub(crate) enum Before<'a> {
    /// Its answers. Amounts that it has none for are new.
    Known(Cow<'a, Profile>),
    /// The row is new, so whatever it allows is newly allowed.
    Absent,
    /// The baseline left the row out of its sample, or failed on it.
    Unknown,
}

/// The outcome of comparing a table with its baseline.
#[derive(Default)]
pub(crate) struct Comparison {
    pub findings: Vec<Finding>,
    /// Cases whose decision was held against the baseline.
    pub cases: u128,
    /// Cases whose decision was not.
    pub cases_left_out: u128,
    /// The baseline did not try every amount.
    pub inferred: bool,
}

pub(crate) fn compare<'a>(
    reporter: &Reporter,
    table: &Table,
    line: u64,
    before: impl Fn(Row) -> Before<'a>,
) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    let (mut gained, mut added, mut lost) = (Vec::new(), Vec::new(), Vec::new());
    for (row, now) in table.iter() {
        let cases = u128::from(now.allow.len() + now.deny.len());
        match before(row) {
            Before::Unknown => {
                comparison.cases_left_out += cases;
                continue;
            }
            Before::Absent => added.extend(Hit::new(row, now.allow.clone(), now.inferred)),
            Before::Known(then) => {
                comparison.inferred |= then.inferred;
                let inferred = now.inferred || then.inferred;
                if now.allow != then.allow {
                    gained.extend(Hit::new(row, now.allow.intersection(&then.deny), inferred));
                    added.extend(Hit::new(row, now.allow.without(&then.decided()), inferred));
                    lost.extend(Hit::new(row, now.deny.intersection(&then.allow), inferred));
                }
            }
        }
        comparison.cases += cases;
    }
    let kinds = [
        (gained, Some(Decision::Deny), Decision::Allow),
        (added, None, Decision::Allow),
        (lost, Some(Decision::Allow), Decision::Deny),
    ];
    for (hits, then, now) in kinds {
        comparison.findings.extend(reporter.findings(hits, |_| Ok(Claim::change(then, now, line)))?);
    }
    Ok(comparison)
}
