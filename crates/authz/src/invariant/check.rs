//! Holds a table of decisions against the invariants.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::{Invariant, Rule};
use crate::amounts::Amounts;
use crate::domain::{Case, Domain, Place, Row};
use crate::engine::python::Python;
use crate::error::Result;
use crate::explore::Survey;
use crate::finding::{Claim, Decision, Finding, Hit, Reporter};
use crate::run::Run;
use crate::table::{Profile, Table};

/// What checking found, and how thoroughly the custom invariants could be asked.
#[derive(Default)]
pub(crate) struct Checked {
    pub findings: Vec<Finding>,
    pub evaluations: u64,
    /// A custom invariant read the amount, and there were too many to try.
    pub inferred: bool,
}

/// The answers that some authorizer is known to give for a row.
pub(crate) type Answers<'a, 'p> = &'a dyn Fn(Row) -> Option<Cow<'p, Profile>>;

/// `baseline` serves only to tell which of the cases found are not new.
pub(crate) fn check(run: &Run, table: &Table, baseline: Answers) -> Result<Checked> {
    let config = run.config();
    let (domain, reporter) = (&config.domain, run.reporter(&config.domain, table));
    let mut checked = Checked::default();
    let mut custom = Vec::new();
    for invariant @ Invariant { name, line, rule } in &config.invariants {
        let (decision, hits) = match rule {
            Rule::Custom { callable } => {
                custom.push((invariant, callable.0.as_str()));
                continue;
            }
            Rule::MustAllow(wanted) => {
                let amounts = wanted.amounts(domain);
                let concerned = table.iter().filter(|(row, _)| rule.concerns(domain.parts(*row)));
                (Decision::Deny, hits(concerned, |profile| profile.deny.intersection(&amounts)))
            }
            _ => {
                let allowed = table.iter().filter(|(_, profile)| !profile.allow.is_empty());
                let concerned = allowed.filter(|(row, _)| rule.concerns(domain.parts(*row)));
                (Decision::Allow, hits(concerned, |profile| profile.allow.clone()))
            }
        };
        let hits = hits.into_iter().map(|hit| held_against(baseline, decision, hit)).collect();
        checked.findings.extend(reporter.findings(hits, |_| Ok(Claim::violation(name, *line, decision)))?);
    }

    let line = config.authorizer_line;
    let beyond = beyond_delegators(domain, table, baseline);
    checked.findings.extend(reporter.findings(beyond, |case| Ok(delegation_claim(domain, table, case, line)))?);
    if !reporter.sampled && table.faults.is_empty() && table.iter().all(|(_, profile)| profile.allow.is_empty()) {
        checked.findings.push(reporter.allows_nothing(line));
    }
    if !custom.is_empty() {
        check_custom(run, (table, baseline), &reporter, &custom, &mut checked)?;
    }
    Ok(checked)
}

fn hits<'a>(rows: impl Iterator<Item = (Row, &'a Profile)>, amounts: impl Fn(&Profile) -> Amounts) -> Vec<Hit> {
    rows.filter_map(|(row, profile)| Hit::new(row, amounts(profile), profile.inferred)).collect()
}

/// An invariant that objects to a `decision` now would have objected to the same one before.
fn held_against(baseline: Answers, decision: Decision, hit: Hit) -> Hit {
    match baseline(hit.row) {
        Some(before) => hit.true_before(before.having(decision)),
        None => hit,
    }
}

/// Where a subject is allowed something that anyone along its chain of delegation is denied.
fn beyond_delegators(domain: &Domain, table: &Table, baseline: Answers) -> Vec<Hit> {
    let delegators = domain.delegators();
    let beyond = |(row, _)| {
        let hit = excess(domain, &delegators, row, &|row| table.get(row).map(Cow::Borrowed))?;
        Some(hit.true_before(&excess(domain, &delegators, row, baseline).map(|old| old.amounts).unwrap_or_default()))
    };
    table.iter().filter(|(_, profile)| !profile.allow.is_empty()).filter_map(beyond).collect()
}

/// What `answers` allow in `row`, and deny to one of its subject's `delegators`.
fn excess(domain: &Domain, delegators: &[BTreeSet<usize>], row: Row, answers: Answers) -> Option<Hit> {
    let (place, own) = (domain.place(row), answers(row)?);
    let (mut denied, mut inferred) = (Amounts::default(), own.inferred);
    for theirs in
        delegators[place.subject].iter().filter_map(|&subject| answers(domain.row(Place { subject, ..place })))
    {
        denied = denied.union(&theirs.deny);
        inferred |= theirs.inferred;
    }
    Hit::new(row, own.allow.intersection(&denied), inferred)
}

fn delegation_claim(domain: &Domain, table: &Table, case: Case, line: u64) -> Claim {
    let place = domain.place(case.row);
    let is_denied = |&subject: &usize| {
        table.get(domain.row(Place { subject, ..place })).is_some_and(|profile| profile.deny.contains(case.amount))
    };
    let denied = domain.delegators().swap_remove(place.subject).into_iter().filter(is_denied);
    let denied: Vec<_> = denied.map(|subject| domain.subjects[subject].id.as_str()).collect();
    let detail =
        format!("{} acts for {}, who may not do this", domain.subjects[place.subject].id, denied.join(" and "));
    Claim { detail: Some(detail), ..Claim::violation("delegation", line, Decision::Allow) }
}

/// A custom invariant is explored like an authorizer, once over the allowed cases and once over the denied.
fn check_custom(
    run: &Run,
    (table, baseline): (&Table, Answers),
    reporter: &Reporter,
    custom: &[(&Invariant, &str)],
    checked: &mut Checked,
) -> Result<()> {
    let domain = &run.config().domain;
    let mut python = Python::start(custom.iter().map(|(_, callable)| *callable).collect(), run.site(domain, None))?;
    for (index, (Invariant { name, line, .. }, _)) in custom.iter().enumerate() {
        let mut errors = Vec::new();
        for decision in [Decision::Allow, Decision::Deny] {
            let scope = |row| table.get(row).map_or(&domain.amounts, |profile| profile.having(decision));
            let rows = table.rows().iter().copied().filter(|&row| !scope(row).is_empty()).collect();
            python.judge(index, decision == Decision::Allow);
            let survey = Survey { scope: Some(&scope), ..run.survey(domain) };
            let verdicts = survey.explore(&mut python, rows)?;
            checked.evaluations += verdicts.evaluations;
            checked.inferred |= verdicts.iter().any(|(_, verdict)| verdict.inferred);

            let broken = verdicts.iter().filter_map(|(row, verdict)| {
                Hit::new(row, verdict.deny.clone(), verdict.inferred || table.get(row).is_some_and(|p| p.inferred))
            });
            let broken = broken.map(|hit| held_against(baseline, decision, hit));
            checked.findings.extend(reporter.findings(broken.collect(), |case| {
                let note = python.note(case)?;
                let claim = Claim::violation(note.as_ref().map_or(name, |note| &note.name), *line, decision);
                Ok(Claim { detail: note.map(|note| note.message), ..claim })
            })?);
            errors.extend(reporter.errors(&verdicts, &format!("invariant {name}"), *line, |_| true));
        }
        checked.findings.extend(errors);
    }
    Ok(())
}
