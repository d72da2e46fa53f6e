//! The report of `check`.

use jiff::civil::Date;
use leastwise_analysis::config::Waiver;
use leastwise_analysis::risk::Risk;
use leastwise_model::{Check, Evidence, Finding, Masked, Place, Severity, text};
use leastwise_policy::proof::Change;
use leastwise_report::{Column, Document, Findings, Format, Style, Table, Text, line, plural, row};
use serde::Serialize;

use super::Args;
use super::assertions::{AssertionRow, describe_proofs};
use super::evaluation::Evaluation;
use crate::findings::{FindingRow, Occurrence, Status, by_severity, ranked};
use crate::review::Review;

/// The JSON of docs/schemas/check.schema.json.
#[derive(Serialize)]
struct Json<'a> {
    schema_version: u32,
    passed: bool,
    fail_on: Severity,
    files: &'a [Masked],
    findings: Vec<FindingRow>,
    existing: Vec<FindingRow>,
    changes: Vec<ChangeRow<'a>>,
    waived: Vec<WaivedRow<'a>>,
    baseline: Option<BaselineRow<'a>>,
    assertions: &'a [AssertionRow],
}

#[derive(Serialize)]
struct ChangeRow<'a> {
    id: Masked,
    check: &'static str,
    change: &'a Masked,
    file: Masked,
    line: Option<u32>,
    accepted: bool,
    reason: Option<&'a Masked>,
}

#[derive(Serialize)]
struct WaivedRow<'a> {
    id: &'static str,
    severity: Severity,
    file: Masked,
    line: u32,
    reason: &'a Masked,
    expires: Option<Date>,
}

#[derive(Serialize)]
struct BaselineRow<'a> {
    name: &'a Masked,
    change: &'static str,
    #[serde(flatten)]
    review: &'a Review,
}

pub struct Report<'a> {
    pub args: &'a Args,
    pub evaluation: &'a Evaluation,
}

impl Report<'_> {
    pub fn emit(&self) -> anyhow::Result<()> {
        let json = self.build_json();
        let build_document =
            |format| if format == Format::Sarif { self.build_alerts() } else { self.build_document(&json) };
        self.args.output.emit_each(build_document, &json)
    }

    fn collect_risks(&self, status: &Status) -> Vec<Risk> {
        let selected = self.evaluation.occurrences.iter().filter(|occurrence| occurrence.status == *status);
        self.rank_findings(selected.map(|occurrence| (occurrence.check, occurrence.evidence.clone())))
    }

    fn rank_findings(&self, occurrences: impl Iterator<Item = (&'static Check, Evidence)>) -> Vec<Risk> {
        ranked(Check::group_findings(occurrences).into_iter().map(Risk::from).collect(), self.args.output.share)
    }

    fn collect_findings(&self, status: &Status) -> Vec<Finding> {
        self.collect_risks(status).into_iter().map(|risk| risk.finding).collect()
    }

    fn build_json(&self) -> Json<'_> {
        let Evaluation { occurrences, assertions, comparison, files, .. } = self.evaluation;
        let waived = occurrences.iter().filter_map(|occurrence| {
            let Status::Waived { reason, expires } = &occurrence.status else { return None };
            let (Check { id, severity, .. }, (file, line)) = (occurrence.check, occurrence.get_location());
            let file = if self.args.output.share { "<private>".into() } else { file };
            Some(WaivedRow { id, severity: *severity, file, line, reason, expires: *expires })
        });
        // An id is a hash of private text, so a shared report has none.
        let shows_ids = comparison.is_some() && !self.args.output.share;
        let open = self.evaluation.list_changes(Occurrence::fails_gate);
        let accepted = self.evaluation.list_changes(|occurrence| matches!(occurrence.status, Status::Accepted(_)));
        let changes = open.into_iter().chain(accepted).filter(|_| shows_ids).map(|occurrence| {
            let (file, line) = occurrence.get_location();
            let reason = if let Status::Accepted(reason) = &occurrence.status { Some(reason) } else { None };
            let (id, check, change) = (text!("{}", occurrence.id), occurrence.check.id, &occurrence.summary);
            ChangeRow { id, check, change, file, line: (line > 0).then_some(line), accepted: reason.is_some(), reason }
        });
        Json {
            schema_version: 1,
            passed: !occurrences.iter().any(Occurrence::fails_gate),
            fail_on: self.args.options.fail_on,
            files,
            findings: self.collect_risks(&Status::New).iter().map(FindingRow::from).collect(),
            existing: self.collect_risks(&Status::Existing).iter().map(FindingRow::from).collect(),
            changes: changes.collect(),
            waived: waived.collect(),
            baseline: comparison.as_ref().map(|(name, review)| BaselineRow {
                name,
                change: review.change().name(),
                review,
            }),
            assertions,
        }
    }

    /// For SARIF. Existing findings stay in, or code scanning would close their alerts as fixed.
    fn build_alerts(&self) -> Document {
        let alerts = self.evaluation.occurrences.iter().filter_map(|occurrence| {
            let suppression = match &occurrence.status {
                Status::New | Status::Existing => None,
                _ if self.args.output.share => return None,
                Status::Waived { reason, .. } | Status::Accepted(reason) => Some(reason.clone()),
            };
            Some((occurrence.check, Evidence { suppression, ..occurrence.evidence.clone() }))
        });
        let mut document = Document::default();
        document.add(Findings {
            all: self.rank_findings(alerts).into_iter().map(|risk| risk.finding).collect(),
            brief: None,
        });
        document
    }

    fn build_document(&self, json: &Json<'_>) -> Document {
        let files = match json.files {
            [] => "no settings file".into(),
            [file] => file.clone(),
            files => plural(files.len(), "file"),
        };
        let mut document = Document::new(line!["leastwise check  ", Style::Dim.of(files)]);
        let (findings, existing) = (self.collect_findings(&Status::New), self.collect_findings(&Status::Existing));
        let verdict = self.format_verdict(&findings, &existing);
        if !findings.is_empty() {
            document.section("FINDINGS");
        }
        document.add(Findings { all: findings, brief: None });
        if !existing.is_empty() {
            let brief = Some(existing.len());
            document.section("EXISTING").paragraph("The base has these too. They fail only with `--all-findings`.");
            document.add(Findings { all: existing, brief });
        }
        if !json.waived.is_empty() {
            let rows = json.waived.iter().map(|waived| {
                let expires = waived.expires.map_or("never".into(), Masked::from);
                row![waived.id, format_location(&waived.file, waived.line), expires, waived.reason]
            });
            let columns = ["check", "place", "expires", "reason"].map(Column::text);
            document.section("WAIVED").add(Table::new("waived", columns).rows(rows));
        }
        self.draw_proofs(&mut document);
        draw_changes(&mut document, &json.changes);
        document.detail("FILES").list(json.files.iter().map(|file| Style::Code.of(file)));
        document.outcome("RESULT").paragraph(verdict);
        if !json.passed && json.baseline.is_some() {
            self.draw_next_step(&mut document);
        }
        document
    }

    /// What was proved. What was not is among the findings.
    fn draw_proofs(&self, document: &mut Document) {
        let comparison = self.evaluation.comparison.as_ref();
        let relation = comparison.and_then(|(name, review)| match review.change() {
            Change::Same => Some(line!["The settings grant the same calls as ", Style::Code.of(name), "."]),
            Change::Narrower => Some(line!["The settings are narrower than ", Style::Code.of(name), "."]),
            Change::Unknown | Change::Wider => None,
        });
        let lines: Vec<_> = relation.into_iter().chain(describe_proofs(&self.evaluation.assertions)).collect();
        if !lines.is_empty() {
            document.section("PROVED").list(lines);
        }
        if let Some((_, review)) = comparison {
            review.draw_notes(document);
        }
    }

    fn format_verdict(&self, findings: &[Finding], existing: &[Finding]) -> Text {
        let failing = self.evaluation.list_changes(Occurrence::fails_gate);
        let counts = match (findings, existing) {
            ([], []) => "No findings".into(),
            ([], _) => "No new findings".into(),
            (_, []) => text!("Findings: {}", by_severity(findings.iter())),
            _ => text!("New findings: {}", by_severity(findings.iter())),
        };
        if failing.is_empty() {
            let threshold = self.args.options.fail_on;
            return line![Style::Good.of("Passed."), text!(" {}. The gate fails on {} or graver.", counts, threshold)];
        }
        let fail = |count| if count == 1 { "fails" } else { "fail" };
        let advice = if let Some((name, _)) = &self.evaluation.comparison {
            text!("Compared with `{}`, {} {} the gate.", name, plural(failing.len(), "change"), fail(failing.len()))
        } else {
            let count = findings.iter().filter(|finding| failing.iter().any(|it| it.check.id == finding.id)).count();
            let is_waivable = failing.iter().any(|occurrence| Waiver::supports_check(occurrence.check.id));
            let waiver = if is_waivable { ", or add a waiver to leastwise.toml" } else { "" };
            text!("Fix the {} that {} the gate{}.", count, fail(count), waiver)
        };
        line![Style::Bad.of("Failed."), text!(" {}. {}", counts, advice)]
    }

    fn draw_next_step(&self, document: &mut Document) {
        let Evaluation { configs, config_name, .. } = self.evaluation;
        if self.args.output.share {
            document.paragraph("Run it without `--share` to see the changes, and the ids that accept them.");
            return;
        }
        let ids = self.evaluation.list_changes(Occurrence::fails_gate).into_iter().map(|it| text!("{}", it.id));
        let flag = text!("--accept {}", Masked::join(ids, ","));
        let Some(git_ref) = &self.args.git_ref else {
            document.paragraph(
                "Undo them, or have them reviewed and copy the settings over the baseline. Any other file is copied into \
                 a directory named like the baseline plus `.d`, under its path in the repository. To pass one run, add:",
            );
            document.code("sh", [flag]);
            return;
        };
        let command = self.args.format_accept_command(git_ref);
        if configs.trusts_head() {
            document.paragraph(text!(
                "Undo them, or record them with this command and commit `{}` for review:",
                config_name
            ));
            document.code("sh", [command]);
            return;
        }
        document.paragraph("Undo them, or have a reviewer rerun this check with the following. In the GitHub Action, give the ids as the input `accept`.");
        document.code("sh", [flag]).paragraph(text!(
            "Waivers and acceptances that this branch adds do not count, since `{}` on the base does not set \
             `trust_head_config = true`. Once it does, `{}` records the changes for a code owner to review.",
            config_name,
            command
        ));
    }
}

fn draw_changes(document: &mut Document, changes: &[ChangeRow<'_>]) {
    for (heading, name, is_accepted) in [("ACCEPTED", "accepted", true), ("CHANGES TO REVIEW", "changes", false)] {
        let rows = changes.iter().filter(|change| change.accepted == is_accepted).map(|change| {
            let mut cells = row![&change.id, change.change, format_location(&change.file, change.line.unwrap_or(0))];
            cells.extend(change.reason.map(Text::from));
            cells
        });
        let columns = ["id", "change", "where"].into_iter().chain(is_accepted.then_some("reason")).map(Column::text);
        let table = Table::new(name, columns).rows(rows);
        if !table.rows.is_empty() {
            document.section(heading).add(table);
        }
    }
}

fn format_location(file: &Masked, line: u32) -> Text {
    Style::Code.of(text!("{}", Place::File { path: file.clone(), line, source: None }))
}
