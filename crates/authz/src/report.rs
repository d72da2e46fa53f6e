//! The result of a test or a comparison, and whether it passes.

use serde::Serialize;

use crate::config::{Acceptance, Config};
use crate::coverage::{Coverage, Method};
use crate::finding::{Change, Finding, Kind, SCHEMA_VERSION};

/// How a run ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Nothing that `fail_on` selects was found.
    Pass,
    /// Something was.
    Fail,
    /// Some cases got no decision, so nothing can be promised.
    Error,
}

/// How many cases changed, accepted or not.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Changes {
    /// Denied or absent before, and allowed now.
    pub newly_allowed: u128,
    /// Allowed before, and denied now.
    pub newly_denied: u128,
}

/// What `test` and `diff` found.
#[derive(Debug, Serialize)]
pub struct Report {
    schema_version: u32,
    /// How the run ends.
    pub status: Status,
    cases_evaluated: u128,
    finding_count: usize,
    /// Present if there was a baseline.
    pub changes: Option<Changes>,
    /// How much of the domain the findings speak for.
    pub coverage: Coverage,
    /// Accepted ids that match no finding.
    pub stale_acceptances: Vec<String>,
    /// Errors, then violations, then gains, then losses; the accepted ones last.
    pub findings: Vec<Finding>,
}

impl Report {
    pub(crate) fn new(config: &Config, accept: &[String], mut coverage: Coverage, found: Vec<Finding>) -> Self {
        // Two invariants of one name can object to the very same cases.
        let mut seen = std::collections::BTreeSet::new();
        let mut findings: Vec<_> = found.into_iter().filter(|f| seen.insert(f.finding_id.clone())).collect();

        let mut stale_acceptances = Vec::new();
        let from_flags = accept.iter().map(|id| Acceptance { id: id.clone(), reason: None });
        for Acceptance { id, reason } in from_flags.chain(config.accepted.iter().cloned()) {
            match findings.iter_mut().find(|f| f.finding_id == id && f.kind != Kind::EvaluationError) {
                Some(finding) => (finding.extra.accepted, finding.extra.reason) = (true, reason),
                // Without a baseline, the acceptance of a change has nothing to match.
                None if coverage.cases_compared.is_some() => stale_acceptances.push(id),
                None => {}
            }
        }
        findings.sort_by_key(|finding| (finding.extra.accepted, finding.kind, finding.change));

        let status = findings.iter().map(|finding| {
            let fails = match (finding.kind, finding.change) {
                (Kind::EvaluationError, _) => return Status::Error,
                (_, None) => config.fail_on.invariant_violation,
                (_, Some(Change::NewlyAllowed)) => config.fail_on.newly_allowed,
                (_, Some(Change::NewlyDenied)) => config.fail_on.newly_denied,
            };
            if fails && !finding.extra.accepted { Status::Fail } else { Status::Pass }
        });
        let status = status.max().unwrap_or(Status::Pass);
        if status == Status::Error && coverage.method != Method::Incomplete {
            coverage.weaken(Method::Incomplete, "Some cases could not be checked.");
        }
        let changed = |change| findings.iter().filter(|f| f.change == Some(change)).map(|f| f.equivalent_cases).sum();
        let changes =
            Changes { newly_allowed: changed(Change::NewlyAllowed), newly_denied: changed(Change::NewlyDenied) };
        Self {
            schema_version: SCHEMA_VERSION,
            status,
            cases_evaluated: coverage.cases_covered + coverage.cases_inferred,
            finding_count: findings.len(),
            changes: coverage.cases_compared.map(|_| changes),
            coverage,
            stale_acceptances,
            findings,
        }
    }
}
