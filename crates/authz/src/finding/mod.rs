//! Turns the many cases that something is true of into a few findings that a reviewer can read.

pub(crate) mod wording;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::wording::{Description, count};
use crate::amounts::Amounts;
use crate::digest::{fingerprint, sha256};
use crate::domain::{Case, Domain, Parts, Request, Row, TenantRelation};
use crate::error::Result;
use crate::table::Table;

/// The version of the report, finding and grants files. They extend PermissionDiff's, which have this version too.
pub(crate) const SCHEMA_VERSION: u32 = 1;
/// What the id of every finding starts with.
pub const ID_PREFIX: &str = "LW-";

/// What an authorizer answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Decision {
    /// The request may go ahead.
    Allow,
    /// It may not.
    Deny,
}

/// What a finding is about, in the order that reports list them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Cases that got no decision.
    EvaluationError,
    /// Decisions that break an invariant.
    InvariantViolation,
    /// Decisions that differ from the baseline's.
    Change,
}

/// The direction of a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// Someone gains access.
    NewlyAllowed,
    /// Someone loses it.
    NewlyDenied,
}

/// PermissionDiff's words for how much a finding matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// New access, or a broken invariant.
    Critical,
    /// Lost access.
    Warning,
    /// No decision.
    Error,
}

/// A group of similar cases, with one to reproduce it by.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    schema_version: u32,
    /// Made from what is claimed and the exact cases, so it changes when they do, and only then.
    pub finding_id: String,
    /// What it is about.
    pub kind: Kind,
    /// How much it matters.
    pub severity: Severity,
    /// One sentence that covers all its cases.
    pub message: String,
    /// The invariant that is broken.
    pub invariant: Option<String>,
    /// How the decisions changed.
    pub change: Option<Change>,
    /// The decision before. Absent for a change if the baseline did not have these cases.
    pub baseline: Option<Decision>,
    /// The decision now.
    pub candidate: Option<Decision>,
    /// Why there was no decision.
    pub error: Option<String>,
    /// How many cases it stands for.
    pub equivalent_cases: u128,
    /// Of the cases that break an invariant, how many the baseline is known to have broken it with too.
    #[serde(default)]
    pub cases_in_baseline: u128,
    /// The hash of `case`.
    pub case_fingerprint: String,
    /// The simplest of its cases.
    pub case: Request,
    /// What the fields of PermissionDiff's findings do not say.
    #[serde(flatten)]
    pub extra: Extra,
}

/// The parts of a finding that PermissionDiff did not write.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Extra {
    /// A traceback, or an invariant's own words about the reproduction.
    pub detail: Option<String>,
    /// The ids of the subjects involved.
    pub subjects: Vec<String>,
    /// The ids of the resources involved.
    pub resources: Vec<String>,
    /// The amounts involved, if any are declared.
    pub amounts: Option<Amounts>,
    /// Some of its amounts were not tried, but lie between tried ones.
    pub inferred: bool,
    /// The team has accepted it, so it fails nothing.
    pub accepted: bool,
    /// Why they did.
    pub reason: Option<String>,
    /// The line of the configuration that declares the invariant or the authorizer.
    pub line: u64,
}

/// Amounts of one row that something is true of.
#[derive(Debug)]
pub(crate) struct Hit {
    pub row: Row,
    pub amounts: Amounts,
    pub inferred: bool,
    /// How many of the amounts it was true of in the baseline too.
    pub old: u64,
}

impl Hit {
    pub fn new(row: Row, amounts: Amounts, inferred: bool) -> Option<Self> {
        (!amounts.is_empty()).then_some(Self { row, amounts, inferred, old: 0 })
    }

    /// The same hit, knowing that it was true of `amounts` in the baseline.
    pub fn true_before(self, amounts: &Amounts) -> Self {
        Self { old: self.amounts.intersection(amounts).len(), ..self }
    }
}

/// What is true of some hits.
pub(crate) struct Claim {
    pub invariant: Option<String>,
    pub change: Option<Change>,
    pub baseline: Option<Decision>,
    pub candidate: Option<Decision>,
    pub detail: Option<String>,
    pub line: u64,
}

impl Claim {
    pub fn violation(name: &str, line: u64, decision: Decision) -> Self {
        Self {
            invariant: Some(name.into()),
            change: None,
            baseline: None,
            candidate: Some(decision),
            detail: None,
            line,
        }
    }

    pub fn change(baseline: Option<Decision>, candidate: Decision, line: u64) -> Self {
        let change = if candidate == Decision::Allow { Change::NewlyAllowed } else { Change::NewlyDenied };
        Self { invariant: None, change: Some(change), baseline, candidate: Some(candidate), detail: None, line }
    }

    fn verb(&self) -> &'static str {
        match (self.change, self.candidate) {
            (Some(Change::NewlyAllowed), _) => "may now",
            (Some(Change::NewlyDenied), _) => "may no longer",
            (None, Some(Decision::Deny)) => "may not",
            (None, _) => "may",
        }
    }
}

/// Writes the findings of one domain.
pub(crate) struct Reporter<'a> {
    pub domain: &'a Domain,
    /// Only some rows were asked, so what their hits have in common may be chance.
    pub sampled: bool,
    /// Said of every finding, after its sentence.
    pub remark: &'static str,
}

impl Reporter<'_> {
    /// One finding for each role, action, resource type and tenant relation among `hits`.
    /// `claim` is given the finding's reproduction.
    pub fn findings(&self, hits: Vec<Hit>, mut claim: impl FnMut(Case) -> Result<Claim>) -> Result<Vec<Finding>> {
        let mut groups = BTreeMap::<_, Vec<Hit>>::new();
        for hit in hits {
            let Parts { subject, action, resource, .. } = self.domain.parts(hit.row);
            let key = (action, &resource.kind, TenantRelation::of(subject, resource), &subject.role);
            groups.entry(key).or_default().push(hit);
        }
        let finding = |hits: &Vec<Hit>| {
            let case = simplest(self.domain, hits);
            let claim = claim(case)?;
            let sentence = Description::new(self.domain, hits, self.sampled).sentence(claim.verb());
            let remark =
                if claim.change.is_some() && claim.baseline.is_none() { " (not in the baseline)" } else { self.remark };
            Ok(self.finding(claim, format!("{sentence}{remark}"), None, hits, case))
        };
        groups.values().map(finding).collect()
    }

    /// One finding for each fault that `source` met in the rows that `counts`.
    pub fn errors(&self, table: &Table, source: &str, line: u64, counts: impl Fn(Row) -> bool) -> Vec<Finding> {
        let mut groups = BTreeMap::<_, Vec<Hit>>::new();
        for (row, profile) in table.iter().filter(|(row, profile)| !profile.errors.is_empty() && counts(*row)) {
            for (fault, amounts) in &profile.errors {
                groups.entry(*fault).or_default().extend(Hit::new(row, amounts.clone(), profile.inferred));
            }
        }
        let finding = |(fault, hits): (usize, Vec<Hit>)| {
            let (failure, case) = (&table.faults[fault].failure, table.faults[fault].case);
            let detail = Some(failure.detail.clone()).filter(|detail| !detail.is_empty());
            let claim = Claim { invariant: None, change: None, baseline: None, candidate: None, detail, line };
            self.finding(claim, format!("{source}: {}", failure.summary), Some(failure.summary.clone()), &hits, case)
        };
        groups.into_iter().map(finding).collect()
    }

    /// An authorizer that denies everything keeps every invariant that forbids, and is nearly always miswired.
    pub fn allows_nothing(&self, line: u64) -> Finding {
        let amounts = &self.domain.amounts;
        let hits: Vec<_> =
            (0..self.domain.row_count()).filter_map(|row| Hit::new(row, amounts.clone(), false)).collect();
        let claim = Claim::violation("allows_something", line, Decision::Deny);
        let sentence = "the authorizer denies everything, so the other invariants prove nothing".to_owned();
        self.finding(claim, sentence, None, &hits, simplest(self.domain, &hits))
    }

    fn finding(&self, claim: Claim, sentence: String, error: Option<String>, hits: &[Hit], case: Case) -> Finding {
        let Claim { invariant, change, baseline, candidate, detail, line } = claim;
        let (kind, severity) = match (&error, change) {
            (Some(_), _) => (Kind::EvaluationError, Severity::Error),
            (None, None) => (Kind::InvariantViolation, Severity::Critical),
            (None, Some(Change::NewlyAllowed)) => (Kind::Change, Severity::Critical),
            (None, Some(Change::NewlyDenied)) => (Kind::Change, Severity::Warning),
        };
        let cases = case_count(hits);
        let inferred = hits.iter().any(|hit| hit.inferred);
        let source = error.as_ref().map(|_| &sentence);
        // Neither the baseline's decision nor the wording is part of the id: both depend on the kind of baseline.
        let id = self.digest(json!([invariant, change, candidate, source, self.remark]), hits);
        let request = self.domain.request(case);
        Finding {
            schema_version: SCHEMA_VERSION,
            finding_id: format!("{ID_PREFIX}{}", &id[..12]),
            kind,
            severity,
            message: format!("{sentence}: {}{}", if inferred { "about " } else { "" }, count(cases, "case")),
            invariant,
            change,
            baseline,
            candidate,
            error,
            equivalent_cases: cases,
            cases_in_baseline: hits.iter().map(|hit| u128::from(hit.old)).sum(),
            case_fingerprint: fingerprint(&request),
            case: request,
            extra: Extra {
                detail,
                subjects: self.ids(hits, |parts| &parts.subject.id),
                resources: self.ids(hits, |parts| &parts.resource.id),
                amounts: self.domain.has_amounts().then(|| all_amounts(hits)),
                inferred,
                line,
                ..Extra::default()
            },
        }
    }

    fn digest(&self, claim: serde_json::Value, hits: &[Hit]) -> String {
        // A piece at a time, as a finding may have millions of hits.
        hits.chunks(1024).fold(fingerprint(&claim), |digest, hits| {
            let members = hits.iter().map(|hit| {
                let Parts { subject, action, resource, setting } = self.domain.parts(hit.row);
                (&subject.id, action, &resource.id, setting, &hit.amounts)
            });
            sha256(&serde_json::to_string(&(digest, members.collect::<Vec<_>>())).unwrap_or_default())
        })
    }

    fn ids(&self, hits: &[Hit], id: for<'a> fn(Parts<'a>) -> &'a String) -> Vec<String> {
        let ids: FxHashSet<_> = hits.iter().map(|hit| id(self.domain.parts(hit.row))).collect();
        let mut ids: Vec<_> = ids.into_iter().cloned().collect();
        ids.sort_unstable();
        ids
    }
}

pub(crate) fn case_count(hits: &[Hit]) -> u128 {
    hits.iter().map(|hit| u128::from(hit.amounts.len())).sum()
}

pub(crate) fn all_amounts(hits: &[Hit]) -> Amounts {
    hits.iter().flat_map(|hit| hit.amounts.ranges()).copied().collect()
}

/// The case with the least to it: the fewest attributes and delegators, then the lowest amount.
pub(crate) fn simplest(domain: &Domain, hits: &[Hit]) -> Case {
    let ranked = hits.iter().map(|hit| {
        let Parts { subject, resource, .. } = domain.parts(hit.row);
        let parts = subject.attributes.len() + subject.delegated_by.len() + resource.attributes.len();
        (parts, hit.amounts.first().unwrap_or_default(), hit.row)
    });
    let (_, amount, row) = ranked.min().unwrap_or_default();
    Case { row, amount }
}
