//! What many snapshots say together.

mod page;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use leastwise_model::{Decision, Layer, Masked, Severity, text};
use leastwise_report::{Column, Document, Style, Table, line, plural, row};
use serde::Serialize;

use crate::commands::audit::day;
use crate::snapshot::{Member, Rule, Snapshot, Status};

const TOP: usize = 12;
const TOP_NAMES: usize = 3;

/// The JSON of docs/schemas/merge.schema.json.
#[derive(Serialize)]
pub struct Team {
    schema_version: u32,
    totals: Totals,
    /// Whether all snapshots name rules alike. If not, no rule counts as unused.
    joined: bool,
    committed_rules: Vec<RuleRow>,
    approved_by_hand: Vec<GapRow>,
    findings: Vec<FindingRow>,
    machines: Vec<MachineRow>,
}

#[derive(Serialize)]
struct Totals {
    machines: usize,
    calls: u64,
    sessions: u64,
    prompts: u64,
    bad_lines: u64,
    unreadable_files: u64,
    first: Option<Timestamp>,
    last: Option<Timestamp>,
}

#[derive(Serialize)]
struct RuleRow {
    repository: Masked,
    agent: Masked,
    rule: Masked,
    action: Decision,
    line: u32,
    status: Status,
    uses: u64,
    machines: usize,
    machines_using: usize,
    /// Those whose history is too short to tell.
    machines_unknown: usize,
}

#[derive(Serialize)]
struct GapRow {
    what: Masked,
    machines: usize,
    prompts: u64,
    approved: u64,
    refused: u64,
}

#[derive(Serialize)]
struct FindingRow {
    id: Masked,
    severity: Severity,
    title: Masked,
    source: Masked,
    count: u64,
    machines: Vec<Masked>,
}

#[derive(Serialize)]
struct MachineRow {
    name: Masked,
    taken: Option<Timestamp>,
    calls: u64,
    prompts: u64,
    rules: usize,
    serious_findings: usize,
}

/// Counts come from files, so they may be anything.
fn sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

/// The items of each key, each with the position of its machine.
fn grouped<'a, K: Ord, T, I: Iterator<Item = (K, T)>>(
    members: &'a [Member],
    items: impl Fn(&'a Snapshot) -> I,
) -> impl Iterator<Item = (K, Vec<(usize, T)>)> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for (at, member) in members.iter().enumerate() {
        items(&member.snapshot).for_each(|(key, item)| groups.entry(key).or_default().push((at, item)));
    }
    groups.into_iter()
}

impl Team {
    pub fn new(members: &[Member], share: bool) -> Self {
        let all = || members.iter().map(|member| &member.snapshot);
        let machines: Vec<_> =
            members.iter().zip(1u32..).map(|(it, number)| MachineRow::new(it, number, share)).collect();
        let joined = all().map(Snapshot::naming).collect::<BTreeSet<_>>().len() <= 1;
        Self {
            schema_version: 1,
            totals: Totals {
                machines: members.len(),
                calls: sum(all().map(|it| it.totals.calls)),
                sessions: sum(all().map(|it| it.totals.sessions)),
                prompts: sum(all().map(Snapshot::prompts)),
                bad_lines: sum(all().map(|it| it.totals.bad_lines)),
                unreadable_files: sum(all().map(|it| it.totals.unreadable_files)),
                first: all().filter_map(|it| it.window.first).min(),
                last: all().filter_map(|it| it.window.last).max(),
            },
            joined,
            committed_rules: committed_rules(members, joined, share),
            approved_by_hand: gaps(members, share),
            findings: findings(members, &machines),
            machines,
        }
    }

    pub fn document(&self) -> Document {
        let Totals { machines, calls, prompts, bad_lines, unreadable_files, first, last, .. } = self.totals;
        let days = first.zip(last).map(|(first, last)| text!(", {} to {}", day(first), day(last))).unwrap_or_default();
        let counts =
            Masked::join([plural(machines, "machine"), plural(calls, "call"), plural(prompts, "prompt")], ", ");
        let mut document = Document::new(line!["leastwise merge  ", Style::Dim.of(text!("{}{}", counts, days))]);
        if !self.joined {
            let what = " the snapshots differ in `--share` or `--salt`, so their rules do not join, and none counts as unused.";
            document.paragraph(line![Style::Warn.of("Incomplete:"), what]);
        }
        if bad_lines > 0 || unreadable_files > 0 {
            let what =
                text!(" {} and {} could not be read.", plural(bad_lines, "log line"), plural(unreadable_files, "log"));
            document.paragraph(line![Style::Warn.of("Incomplete:"), what]);
        }
        let (text, number) = (Column::text, Column::number);
        for (source, heading, name) in [("settings", "RISKY SETTINGS", "settings"), ("history", "RISKY CALLS", "calls")]
        {
            let rows = self.findings.iter().filter(|it| it.source.as_str() == source).map(|it| {
                let more = if it.machines.len() > TOP_NAMES { ", …" } else { "" };
                let names = text!("{}{}", Masked::join(it.machines.iter().take(TOP_NAMES), ", "), more);
                row![Style::from(it.severity).of(it.severity), it.machines.len(), it.count, &it.title, names]
            });
            let columns =
                [Column::choice("severity"), number("machines"), number("count"), text("finding"), text("on")];
            let table = Table::new(name, columns).rows(rows).top(TOP);
            document.section(line![heading, "  ", Style::Dim.of(plural(table.rows.len(), "finding"))]).add(table);
        }
        let rules = |name, keep: fn(&&RuleRow) -> bool| {
            let rows = self.committed_rules.iter().filter(keep).map(|it| {
                let place = text!("{}:{}", it.repository, it.line);
                row![
                    it.status.name(),
                    it.action,
                    Style::Code.of(&it.rule),
                    place,
                    it.uses,
                    it.machines,
                    it.machines_unknown
                ]
            });
            let words = [Column::choice("status"), Column::choice("action"), text("rule"), text("where")];
            Table::new(name, words.into_iter().chain(["uses", "machines", "too new"].map(number))).rows(rows)
        };
        let idle = rules("idle_rules", |it| it.is_idle()).top(TOP);
        let summary = text!("{} of {}", idle.rows.len(), plural(self.committed_rules.len(), "committed rule"));
        document.section(line!["NOBODY USES  ", Style::Dim.of(summary)]).add(idle);
        let gaps = self
            .approved_by_hand
            .iter()
            .map(|it| row![it.machines, it.prompts, it.approved, it.refused, Style::Code.of(&it.what)]);
        let columns = ["machines", "prompts", "approved", "refused"].map(number).into_iter().chain([text("for")]);
        document.section(line!["APPROVED BY HAND  ", Style::Dim.of(plural(self.approved_by_hand.len(), "kind"))]);
        document.add(Table::new("approved", columns).rows(gaps).top(TOP));
        document.detail("OTHER COMMITTED RULES").add(rules("other_rules", |it| !it.is_idle()));
        let machines = self.machines.iter().map(|it| {
            row![&it.name, it.taken.map_or("-".into(), day), it.calls, it.prompts, it.rules, it.serious_findings]
        });
        let columns =
            ["machine", "taken"].map(text).into_iter().chain(["calls", "prompts", "rules", "serious"].map(number));
        document.detail("MACHINES").add(Table::new("machines", columns).rows(machines));
        let places = self.findings.iter().flat_map(|it| it.machines.iter().map(|machine| row![&it.id, machine]));
        document
            .detail("FINDINGS BY MACHINE")
            .add(Table::new("places", ["id", "machine"].map(Column::choice)).rows(places));
        document
    }
}

impl MachineRow {
    fn new(Member { snapshot, name }: &Member, number: u32, share: bool) -> Self {
        Self {
            name: if share {
                text!("<machine {}>", number)
            } else {
                Masked::new(snapshot.machine.as_ref().unwrap_or(name))
            },
            taken: snapshot.taken,
            calls: snapshot.totals.calls,
            prompts: snapshot.prompts(),
            rules: snapshot.rules.len(),
            serious_findings: snapshot.findings.iter().filter(|it| it.severity >= Severity::High).count(),
        }
    }
}

impl RuleRow {
    /// A deny or ask that nothing has run into is doing no harm.
    fn is_idle(&self) -> bool {
        self.status == Status::Dead || (self.status == Status::Unused && self.action == Decision::Allow)
    }
}

/// Where the snapshot does not say, the folder above that of the settings file.
fn repository(rule: &Rule) -> &str {
    rule.repository.as_deref().or_else(|| rule.file.rsplit('/').nth(2)).unwrap_or("(unnamed)")
}

fn committed_rules(members: &[Member], joined: bool, share: bool) -> Vec<RuleRow> {
    let groups = grouped(members, |snapshot| {
        let committed = snapshot.rules.iter().filter(|it| it.layer == Layer::Project);
        committed.map(|it| ((repository(it), &it.agent, it.action, it.identity()), it))
    });
    // A folder's name differs from clone to clone, so where one stands in for a repository, a use in any counts.
    let committed = || members.iter().flat_map(|it| &it.snapshot.rules).filter(|it| it.layer == Layer::Project);
    let has_folders = committed().any(|it| it.repository.is_none());
    let used_anywhere: BTreeSet<_> =
        committed().filter(|it| has_folders && it.status == Status::Used).map(Rule::identity).collect();
    let row = |(_, copies): (_, Vec<(usize, &Rule)>)| {
        let (at, rule) = copies[0];
        let wording = members[at].snapshot.wording(share);
        let by_machine = copies.chunk_by(|a, b| a.0 == b.0).filter_map(|own| own.iter().map(|it| it.1.status).max());
        let statuses: Vec<_> = by_machine.collect();
        let with = |status| statuses.iter().filter(|it| **it == status).count();
        let status = match statuses.iter().max() {
            Some(Status::Used) => Status::Used,
            _ if used_anywhere.contains(rule.identity()) => Status::Unknown,
            Some(Status::Unused) if joined => Status::Unused,
            // One person's deny can shadow a rule that others need.
            _ if joined && with(Status::Dead) == statuses.len() => Status::Dead,
            _ => Status::Unknown,
        };
        RuleRow {
            repository: wording.private(repository(rule), "<repository>"),
            agent: Masked::new(&rule.agent),
            rule: wording.rule(&rule.rule),
            action: rule.action,
            line: rule.line,
            status,
            uses: sum(copies.iter().map(|it| it.1.uses)),
            machines: statuses.len(),
            machines_using: with(Status::Used),
            machines_unknown: with(Status::Unknown),
        }
    };
    let mut rows: Vec<_> = groups.map(row).collect();
    rows.sort_by_cached_key(|it| (!it.is_idle(), Reverse(it.machines), it.repository.clone(), it.line));
    rows
}

fn gaps(members: &[Member], share: bool) -> Vec<GapRow> {
    let groups = grouped(members, |it| it.missing.iter().chain(&it.refused).map(|gap| (&gap.what, gap)));
    let mut rows: Vec<_> = groups
        .map(|(what, gaps)| GapRow {
            what: members[gaps[0].0].snapshot.wording(share).gap(what),
            machines: gaps.chunk_by(|a, b| a.0 == b.0).filter(|own| own.iter().any(|it| it.1.prompts > 0)).count(),
            prompts: sum(gaps.iter().map(|it| it.1.prompts)),
            approved: sum(gaps.iter().map(|it| it.1.approved)),
            refused: sum(gaps.iter().map(|it| it.1.refused)),
        })
        .filter(|row| row.prompts > 0)
        .collect();
    rows.sort_by_key(|it| Reverse((it.machines, it.approved, it.prompts)));
    rows
}

fn findings(members: &[Member], machines: &[MachineRow]) -> Vec<FindingRow> {
    let groups = grouped(members, |snapshot| snapshot.findings.iter().map(|it| ((&it.id, &it.source), it)));
    let row = |((id, source), found): ((&String, &String), Vec<(usize, &crate::snapshot::Finding)>)| FindingRow {
        id: Masked::new(id),
        severity: found.iter().map(|it| it.1.severity).max().unwrap_or(Severity::Info),
        // What follows in parentheses counts one machine's calls.
        title: Masked::new(found[0].1.title.split(" (").next().unwrap_or_default()),
        source: Masked::new(source),
        count: sum(found.iter().map(|it| it.1.count)),
        machines: found.chunk_by(|a, b| a.0 == b.0).map(|own| machines[own[0].0].name.clone()).collect(),
    };
    let mut rows: Vec<_> = groups.map(row).collect();
    rows.sort_by_key(|it| Reverse((it.severity, it.machines.len())));
    rows
}
