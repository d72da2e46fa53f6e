//! `diff`: the current authorizer against a snapshot, or against another revision.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::amounts::Amounts;
use crate::compare::{Alignment, Before, compare};
use crate::config::authorizer::Authorizer;
use crate::config::{self, Config};
use crate::coverage::{Coverage, Method};
use crate::domain::{Domain, Parts, Row};
use crate::error::{Error, Result};
use crate::explore::Survey;
use crate::finding::wording::count;
use crate::finding::{Finding, Reporter};
use crate::git::Checkout;
use crate::report::Report;
use crate::run::Run;
use crate::snapshot::Snapshot;
use crate::table::{Profile, Table};

const AS_DECLARED_THEN: &str = " (as the baseline declares them)";

impl Run<'_> {
    /// Compares the authorizer with the snapshot at `path`, and checks the invariants.
    pub fn diff_with_snapshot(&self, path: &Path) -> Result<Report> {
        let baseline = Snapshot::load(path)?;
        let domain = &self.config().domain;
        let mut rows = self.rows(domain)?;
        let (forward, back) = (Alignment::new(domain, &baseline.domain), Alignment::new(&baseline.domain, domain));
        let reporter = self.reporter(&baseline.domain, &baseline.table);

        if baseline.is_permissiondiff {
            let table = self.decide(&self.config().authorizer, None, &self.survey(domain), rows)?;
            let (mut coverage, mut findings) = self.examine(&table, &|_| None)?;
            let cases = baseline.table.iter().map(|(row, profile)| (row, profile.decided())).collect();
            let reporter = Reporter { sampled: true, ..reporter };
            let replayed = self.replay(&reporter, &baseline.table, &cases, &mut coverage)?;
            findings.extend(replayed.errors.into_iter().chain(replayed.changes));
            let size = count(cases.values().map(Amounts::len).sum::<u64>(), "case");
            let why = format!(
                "Changes were sought only in the {size} that PermissionDiff sampled, whose decisions have no \
                 checksum; take a new snapshot to compare them all."
            );
            coverage.weaken(Method::Sampled, &why);
            return Ok(self.report(coverage, findings));
        }

        // Two samples would hardly overlap.
        if (baseline.table.rows().len() as u64) < baseline.domain.row_count() {
            rows.extend(baseline.table.rows().iter().filter_map(|&row| back.row(row)));
            rows.sort_unstable();
            rows.dedup();
        }
        let (mut coverage, mut findings) = self.diff(
            rows,
            |row| forward.is_asked_there(row),
            |row| match forward.row(row) {
                None => Before::Absent,
                Some(there) => {
                    baseline.table.get(there).map_or(Before::Unknown, |p| Before::Known(forward.translate(p)))
                }
            },
        )?;

        // Editing the configuration must not hide a change, so the questions it no longer asks are asked too.
        let reporter = Reporter { remark: AS_DECLARED_THEN, ..reporter };
        let replayed = self.replay(&reporter, &baseline.table, &back.unasked(baseline.table.rows()), &mut coverage)?;
        findings.extend(replayed.errors.into_iter().chain(replayed.changes));
        Ok(self.report(coverage, findings))
    }

    /// Compares the authorizer with its code at a git revision, and checks the invariants.
    pub fn diff_with_revision(&self, name: &str) -> Result<Report> {
        let config = self.config();
        let (domain, rows) = (&config.domain, self.rows(&config.domain)?);
        let revision = Revision::open(config, name)?;
        let baseline = revision.decide(self, &self.survey(domain), rows.clone())?;

        // Nobody could use an action or a type of resource that did not exist, whatever a catch-all rule would say.
        let actions: BTreeSet<_> = revision.domain.actions.iter().map(String::as_str).collect();
        let kinds: BTreeSet<_> = revision.domain.resources.iter().map(|resource| &resource.kind).collect();
        let existed = |parts: Parts| actions.contains(parts.action) && kinds.contains(&parts.resource.kind);
        // The old code may well fail on an entity or context that was not declared then. It allowed none.
        let declared = Alignment::new(domain, &revision.domain);
        let (mut coverage, mut findings) = self.diff(
            rows,
            |row| declared.is_asked_there(row),
            |row| match baseline.get(row) {
                _ if !existed(domain.parts(row)) => Before::Absent,
                Some(profile) if profile.errors.is_empty() || !declared.is_asked_there(row) => {
                    Before::Known(Cow::Borrowed(profile))
                }
                _ => Before::Unknown,
            },
        )?;
        coverage.evaluations += baseline.evaluations;
        let source = format!("authorizer at {name}");
        let reporter = self.reporter(domain, &baseline);
        findings
            .extend(reporter.errors(&baseline, &source, config.authorizer_line, |row| declared.is_asked_there(row)));
        findings.extend(self.diff_unasked(&revision, &mut coverage)?);
        Ok(self.report(coverage, findings))
    }

    /// Editing the configuration must not hide a change, so both revisions are asked what it no longer asks.
    fn diff_unasked(&self, revision: &Revision, coverage: &mut Coverage) -> Result<Vec<Finding>> {
        let domain = &revision.domain;
        let rows = self.rows(domain).map_err(|error| revision.blame(error))?;
        let sampled = (rows.len() as u64) < domain.row_count();
        if sampled && coverage.method < Method::Sampled {
            coverage.weaken(Method::Sampled, "Only a sample was asked of what the baseline declares besides.");
        }
        let cases = Alignment::new(domain, &self.config().domain).unasked(&rows);
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        let scope = |row| cases.get(&row).unwrap_or(&domain.amounts);
        let survey = Survey { scope: Some(&scope), ..self.survey(domain) };
        let before = revision.decide(self, &survey, cases.keys().copied().collect())?;
        coverage.evaluations += before.evaluations;
        // The new code may well fail on what is no longer declared, and unlike a snapshot, a revision cannot be retaken.
        Ok(self.replay(&Reporter { domain, sampled, remark: AS_DECLARED_THEN }, &before, &cases, coverage)?.changes)
    }

    /// `was_declared` tells the rows that the baseline's configuration had just so.
    fn diff<'b>(
        &self,
        rows: Vec<Row>,
        was_declared: impl Fn(Row) -> bool,
        before: impl Fn(Row) -> Before<'b>,
    ) -> Result<(Coverage, Vec<Finding>)> {
        let Config { domain, authorizer, authorizer_line, .. } = self.config();
        let hints = |row| match before(row) {
            Before::Known(profile) => thresholds(&profile),
            Before::Absent | Before::Unknown => Vec::new(),
        };
        let table = self.decide(authorizer, None, &Survey { hints: &hints, ..self.survey(domain) }, rows)?;
        let unchanged = |row| match before(row) {
            Before::Known(profile) if was_declared(row) => Some(profile),
            _ => None,
        };
        let (mut coverage, mut findings) = self.examine(&table, &unchanged)?;
        let comparison = compare(&self.reporter(domain, &table), &table, *authorizer_line, &before)?;
        coverage.add_comparison(&comparison);
        findings.extend(comparison.findings);
        Ok((coverage, findings))
    }

    /// Asks the current authorizer some of the baseline's own cases.
    fn replay(
        &self,
        reporter: &Reporter,
        before: &Table,
        cases: &BTreeMap<Row, Amounts>,
        coverage: &mut Coverage,
    ) -> Result<Replayed> {
        if cases.is_empty() {
            return Ok(Replayed::default());
        }
        let Config { authorizer, authorizer_line, .. } = self.config();
        let domain = reporter.domain;
        let scope = |row| cases.get(&row).unwrap_or(&domain.amounts);
        let hints = |row| before.get(row).map(thresholds).unwrap_or_default();
        let survey = Survey { scope: Some(&scope), hints: &hints, ..self.survey(domain) };
        let table = self.decide(authorizer, None, &survey, cases.keys().copied().collect())?;

        let known = |row| before.get(row).map_or(Before::Unknown, |profile| Before::Known(Cow::Borrowed(profile)));
        let mut comparison = compare(reporter, &table, *authorizer_line, known)?;
        comparison.inferred |= table.iter().any(|(_, profile)| profile.inferred);
        coverage.add_comparison(&comparison);
        coverage.evaluations += table.evaluations;
        let errors = reporter.errors(&table, "authorizer, on a case of the baseline", *authorizer_line, |_| true);
        Ok(Replayed { errors, changes: comparison.findings })
    }
}

#[derive(Default)]
struct Replayed {
    errors: Vec<Finding>,
    changes: Vec<Finding>,
}

/// A git revision, with what its own configuration declares.
struct Revision<'a> {
    name: &'a str,
    checkout: Checkout,
    /// It may have been moved since, or written in another language.
    authorizer: Authorizer,
    domain: Domain,
}

impl<'a> Revision<'a> {
    fn open(config: &Config, name: &'a str) -> Result<Self> {
        let checkout = Checkout::new(&config.directory, name)?;
        let path = checkout.directory().join(config.path.file_name().unwrap_or_default());
        let (authorizer, domain) = if path.exists() {
            let copy = path.display().to_string();
            let unreadable = |error: Error| error.to_string().replace(&copy, &config.path.display().to_string());
            config::earlier(&path).map_err(|error| checkout.unusable(unreadable(error)))?
        } else {
            (config.authorizer.clone(), config.domain.clone())
        };
        match authorizer {
            Authorizer::Opa(_) | Authorizer::Authzen(_) => {
                let cause = "a server would be compared with itself; take a snapshot of the old one for `--baseline`";
                return Err(checkout.unusable(cause));
            }
            Authorizer::Command(_) => checkout.lend_node_modules()?,
            Authorizer::Python(_) | Authorizer::Cedar(_) | Authorizer::Rego(_) => {}
        }
        Ok(Self { name, checkout, authorizer, domain })
    }

    fn decide(&self, run: &Run, survey: &Survey, rows: Vec<Row>) -> Result<Table> {
        run.decide(&self.authorizer, Some(&self.checkout), survey, rows).map_err(|error| self.blame(error))
    }

    fn blame(&self, error: Error) -> Error {
        if error.is_bad_input() { error } else { Error::Engine(format!("at `{}`: {error}", self.name)) }
    }
}

/// Where the baseline changed its answer. Trying these keeps a missed exception from looking like a removed one.
fn thresholds(profile: &Profile) -> Vec<i64> {
    profile.allow.ends().collect()
}
