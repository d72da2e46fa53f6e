//! `diff` of two snapshots: what drifted between them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::bail;
use jiff::Timestamp;
use leastwise_model::{Decision, Layer, Masked, Severity, text};
use leastwise_report::{Column, Document, Style, Table, Text, line, plural, row};
use serde::Serialize;

use crate::snapshot::{self, Finding, Snapshot, Status};

/// The prompts from which a command counts as frequent.
const FREQUENT: u64 = 3;
const TOP: usize = 12;

/// The JSON of docs/schemas/drift.schema.json.
#[derive(Serialize)]
pub struct Drift {
    schema_version: u32,
    from: Option<Timestamp>,
    to: Option<Timestamp>,
    /// False between a snapshot of downscope and one of ours, whose checks differ.
    findings_compared: bool,
    rules_added: Vec<RuleRow>,
    rules_removed: Vec<RuleRow>,
    usage_changes: Vec<Usage>,
    findings_new: Vec<FindingRow>,
    findings_resolved: Vec<FindingRow>,
    finding_count_changes: Vec<CountChange>,
    uncovered_new: Vec<CountChange>,
    suggestions_new: Vec<SuggestionRow>,
    summary_changes: BTreeMap<&'static str, Change>,
    #[serde(skip)]
    is_coarse: bool,
}

#[derive(Clone, Serialize)]
struct RuleRow {
    rule: Masked,
    action: Decision,
    layer: Layer,
    file: Masked,
    line: u32,
    status: Status,
    uses: u64,
}

#[derive(Serialize)]
struct Usage {
    rule: Masked,
    action: Decision,
    file: Masked,
    old: u64,
    new: u64,
    old_status: Status,
    new_status: Status,
}

#[derive(Serialize)]
struct FindingRow {
    id: Masked,
    severity: Severity,
    title: Masked,
    count: u64,
}

#[derive(Serialize)]
struct CountChange {
    id: Masked,
    old: u64,
    new: u64,
}

#[derive(Serialize)]
struct SuggestionRow {
    rule: Masked,
    calls: u64,
}

#[derive(Serialize)]
struct Change {
    old: u64,
    new: u64,
}

impl Drift {
    /// `None` if neither file is a snapshot.
    pub fn between(old: &Path, new: &Path, share: bool) -> anyhow::Result<Option<Self>> {
        // A pipe can be read only once, so it is left to the reader of settings.
        let read = |file: &Path| {
            if file.is_file() { snapshot::read(file) } else { Ok(Err("there is no such file".to_owned())) }
        };
        snapshot::hide_own_home();
        let (before, after) = match (read(old)?, read(new)?) {
            (Ok(before), Ok(after)) => (before, after),
            (Err(_), Err(_)) => return Ok(None),
            (Ok(_), Err(why)) => bail!("`{}` is a snapshot, and `{}` is not: {why}", old.display(), new.display()),
            (Err(why), Ok(_)) => bail!("`{}` is a snapshot, and `{}` is not: {why}", new.display(), old.display()),
        };
        let ([before], [after]) = (&before[..], &after[..]) else {
            bail!("`diff` compares two snapshots of one machine; for a team's, use `merge`");
        };
        let (before, after) = (&before.snapshot, &after.snapshot);
        if (before.shared || after.shared) && before.naming() != after.naming() {
            bail!("the two snapshots name rules differently: take both with the same `--share` and `--salt`");
        }
        Ok(Some(Self::new(before, after, share)))
    }

    fn new(old: &Snapshot, new: &Snapshot, share: bool) -> Self {
        let is_same_tool = old.from_downscope == new.from_downscope;
        let is_shared = old.shared || new.shared;
        let rules = |snapshot: &Snapshot| {
            let (mut rules, wording) = (BTreeMap::<_, Vec<_>>::new(), snapshot.wording(share));
            for it in &snapshot.rules {
                // A shared snapshot numbers its files, and downscope spells their paths otherwise.
                let place = if is_shared { it.repository.clone() } else { is_same_tool.then(|| it.file.clone()) };
                let identity = if is_shared { it.identity() } else { &it.rule };
                let (rule, file) = (wording.rule(&it.rule), wording.private(&it.file, "<file>"));
                let row = RuleRow {
                    rule,
                    action: it.action,
                    layer: it.layer,
                    file,
                    line: it.line,
                    status: it.status,
                    uses: it.uses,
                };
                rules.entry((it.agent.clone(), it.layer, place, it.action, identity.to_owned())).or_default().push(row);
            }
            rules
        };
        let (before, after) = (rules(old), rules(new));
        let beyond = |these: &BTreeMap<_, Vec<RuleRow>>, those: &BTreeMap<_, Vec<RuleRow>>| -> Vec<RuleRow> {
            these.iter().flat_map(|(key, rows)| rows.iter().skip(those.get(key).map_or(0, Vec::len))).cloned().collect()
        };
        let kept = after.iter().filter_map(|(key, rows)| Some(before.get(key)?.iter().zip(rows))).flatten();
        let mut usage_changes: Vec<_> = kept
            .filter(|(old, new)| old.uses != new.uses || (is_same_tool && old.status != new.status))
            .map(|(old, RuleRow { rule, action, file, status, uses, .. })| Usage {
                rule: rule.clone(),
                action: *action,
                file: file.clone(),
                old: old.uses,
                new: *uses,
                old_status: old.status,
                new_status: *status,
            })
            .collect();
        usage_changes.sort_by_key(|it| Reverse((it.old_status != it.new_status, it.old.abs_diff(it.new))));

        let [old_findings, new_findings] = [old, new].map(|it| if is_same_tool { &it.findings[..] } else { &[] });
        let recounted = new_findings.iter().filter_map(|it| {
            let earlier = old_findings.iter().find(|earlier| earlier.id == it.id && earlier.count != it.count)?;
            Some(CountChange { id: Masked::new(&it.id), old: earlier.count, new: it.count })
        });
        let suggestions = new.suggestions.iter().filter(|it| old.suggestions.iter().all(|old| old.rule != it.rule));
        let totals = |it: &Snapshot| {
            [it.totals.calls, it.totals.sessions, it.totals.projects, it.prompts(), it.rules.len() as u64]
        };
        let totals = totals(old).into_iter().zip(totals(new)).map(|(old, new)| Change { old, new });
        let totals = ["calls", "sessions", "projects", "prompts", "rules"].into_iter().zip(totals);
        Self {
            schema_version: 1,
            from: old.taken.or(old.window.last),
            to: new.taken.or(new.window.last),
            findings_compared: is_same_tool,
            rules_added: beyond(&after, &before),
            rules_removed: beyond(&before, &after),
            usage_changes,
            findings_new: lacking_in(old_findings, new_findings),
            findings_resolved: lacking_in(new_findings, old_findings),
            finding_count_changes: recounted.collect(),
            uncovered_new: newly_frequent(old, new, share),
            suggestions_new: (suggestions.filter(|_| is_same_tool))
                .map(|it| SuggestionRow { rule: new.wording(share).rule(&it.rule), calls: it.calls })
                .collect(),
            summary_changes: totals.filter(|(_, it)| it.old != it.new).collect(),
            is_coarse: new.naming().1,
        }
    }

    /// Whether the rules changed, or a finding is new or grew. Use alone does not count: it always drifts.
    pub fn matters(&self) -> bool {
        let has_grown = self.finding_count_changes.iter().any(|it| it.new > it.old);
        has_grown || self.rules_added.len() + self.rules_removed.len() + self.findings_new.len() > 0
    }

    pub fn document(&self) -> Document {
        let day = |time: Option<Timestamp>| time.map_or("unknown".into(), crate::commands::audit::day);
        let span = text!("snapshots, {} to {}", day(self.from), day(self.to));
        let mut document = Document::new(line!["leastwise diff  ", Style::Dim.of(span)]);
        let (added, removed) = (plural(self.rules_added.len(), "rule"), self.rules_removed.len());
        document.paragraph(text!("{} added and {} removed.", added, removed));
        if self.findings_compared {
            let (new, resolved) = (plural(self.findings_new.len(), "finding"), self.findings_resolved.len());
            document.paragraph(text!("{} new and {} resolved.", new, resolved));
        } else {
            document.paragraph(
                "One snapshot is from downscope, so findings are not compared, and counts differ by method.",
            );
        }
        if self.is_coarse {
            document.paragraph(
                "The snapshots were shared without `--salt`, so a change in a rule's private words is not seen.",
            );
        }
        let (text, number) = (Column::text, Column::number);
        let mut section = |heading: &'static str, table: Table| {
            if !table.rows.is_empty() {
                document.section(heading).add(table);
            }
        };
        let rules = marked(&self.rules_added, &self.rules_removed, ["added", "removed"]).map(|(mark, it)| {
            let place = if it.line > 0 { text!("{}:{}", it.file, it.line) } else { it.file.clone() };
            row![mark, it.action, Style::Code.of(&it.rule), place]
        });
        section("RULES", Table::new("rules", ["change", "action", "rule", "where"].map(text)).rows(rules));
        let findings = marked(&self.findings_new, &self.findings_resolved, ["new", "resolved"])
            .map(|(mark, it)| row![mark, Style::from(it.severity).of(it.severity), &it.id, it.count, &it.title]);
        let columns = [text("change"), text("severity"), text("id"), number("count"), text("finding")];
        section("FINDINGS", Table::new("findings", columns).rows(findings));
        let counts = |name, heading, rows: &[CountChange]| {
            let rows = rows.iter().map(|it| row![it.old, it.new, Style::Code.of(&it.id)]);
            Table::new(name, [number("before"), number("now"), text(heading)]).rows(rows).top(TOP)
        };
        section("FINDINGS THAT REMAIN", counts("finding_counts", "id", &self.finding_count_changes));
        section("NEWLY FREQUENT PROMPTS", counts("uncovered", "for", &self.uncovered_new));
        let suggestions = self.suggestions_new.iter().map(|it| row![it.calls, Style::Code.of(&it.rule)]);
        section(
            "NEW SUGGESTIONS",
            Table::new("suggestions", [number("calls"), text("rule")]).rows(suggestions).top(TOP),
        );
        let usage = self.usage_changes.iter().map(|it| {
            let status = (it.old_status != it.new_status).then(|| text!("now {}", it.new_status.name()));
            row![it.old, it.new, it.action, Style::Code.of(&it.rule), status.unwrap_or_default()]
        });
        let columns = [number("before"), number("now"), text("action"), text("rule"), text("status")];
        section("USES", Table::new("usage", columns).rows(usage).top(TOP));
        let totals = self.summary_changes.iter().map(|(name, it)| row![it.old, it.new, *name]);
        section("TOTALS", Table::new("totals", [number("before"), number("now"), text("measure")]).rows(totals));
        document
    }
}

fn marked<'a, T>(new: &'a [T], gone: &'a [T], marks: [&'static str; 2]) -> impl Iterator<Item = (Text, &'a T)> {
    let new = new.iter().map(move |it| (Style::Warn.of(marks[0]), it));
    new.chain(gone.iter().map(move |it| (Style::Dim.of(marks[1]), it)))
}

fn lacking_in(others: &[Finding], findings: &[Finding]) -> Vec<FindingRow> {
    let row = |it: &Finding| FindingRow {
        id: Masked::new(&it.id),
        severity: it.severity,
        title: Masked::new(&it.title),
        count: it.count,
    };
    findings.iter().filter(|it| others.iter().all(|other| other.id != it.id)).map(row).collect()
}

/// What is now frequent, and prompts at least twice as often as it did.
fn newly_frequent(old: &Snapshot, new: &Snapshot, share: bool) -> Vec<CountChange> {
    let mut prompts = BTreeMap::<&str, [u64; 2]>::new();
    for (side, snapshot) in [old, new].into_iter().enumerate() {
        for gap in snapshot.missing.iter().chain(&snapshot.refused) {
            let sum = &mut prompts.entry(&gap.what).or_default()[side];
            *sum = sum.saturating_add(gap.prompts);
        }
    }
    let grown = prompts.into_iter().filter(|(_, [old, new])| *new >= FREQUENT && new / 2 >= *old);
    let wording = new.wording(share);
    let mut rows: Vec<_> = grown.map(|(what, [old, new])| CountChange { id: wording.gap(what), old, new }).collect();
    rows.sort_by_key(|it| Reverse(it.new));
    rows
}
