//! A plan as a diff to review, with its two facts.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use leastwise_analysis::tighten::{Addition, Plan, Removal, Why};
use leastwise_model::{Decision, Masked, Rule, RuleId, text};
use leastwise_report::{Column, Document, Style, Table, count, line, plural, row};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::commands::audit::names::{Names, Pointer};
use crate::demo;
use crate::extent::Extent;
use crate::survey::Survey;

const TOP_SETBACKS: usize = 10;
/// Longer rules are cut in the diff, and push their remark out of the column.
const LONGEST_RULE: usize = 160;
const RULE_COLUMN: usize = 44;

/// The JSON of docs/schemas/tighten.schema.json.
#[derive(Serialize)]
pub struct Report {
    schema_version: u32,
    source: Extent,
    changes: Vec<ChangeRow>,
    proof: Proof,
    kept: Vec<Remark>,
    not_denied: Vec<Remark>,
    written: bool,
    #[serde(skip)]
    unplaced: usize,
}

#[derive(Serialize)]
struct RuleRow {
    rule: Masked,
    action: Decision,
    layer: &'static str,
    file: Masked,
    /// `None` for a new rule.
    line: Option<u32>,
}

#[derive(Serialize)]
struct ChangeRow {
    change: &'static str,
    #[serde(flatten)]
    rule: RuleRow,
    kind: &'static str,
    reason: Masked,
    instead: Vec<Masked>,
}

#[derive(Serialize)]
struct Remark {
    #[serde(flatten)]
    rule: RuleRow,
    reason: Masked,
}

#[derive(Serialize)]
struct Proof {
    proved: bool,
    doubts: Vec<Masked>,
    promotions: Vec<RuleRow>,
    stricter_calls: Vec<SetbackRow>,
}

#[derive(Serialize)]
struct SetbackRow {
    after: Decision,
    /// `None` for a side effect of having deny rules.
    rule: Option<Masked>,
    calls: Vec<Pointer>,
}

/// Shows rules, under `--share` by their public words.
struct Painter<'a> {
    survey: &'a Survey,
    names: Names<'a>,
}

impl Painter<'_> {
    fn text(&self, rule: &Rule, text: &str) -> Masked {
        let target = || {
            let site = self.survey.sites().into_iter().find(|site| site.loads(rule))?;
            let alone = site.settings.policy.with_rules(vec![Rule { text: text.to_owned(), ..rule.clone() }]);
            Some(alone.describe(RuleId(0)).covers?.0)
        };
        self.names.rule(text, self.names.share.then(target).flatten().as_ref())
    }

    fn lifts_sandbox(&self, rule: &Rule) -> bool {
        let site = self.survey.sites().into_iter().find(|site| site.loads(rule));
        site.is_some_and(|it| it.settings.policy.confines_unruled(it.agent.everyday_mode()))
    }

    fn row(&self, rule: &Rule) -> RuleRow {
        RuleRow {
            rule: self.text(rule, &rule.text),
            action: rule.action,
            layer: rule.layer.name(),
            file: self.names.file(&rule.file),
            line: Some(rule.line).filter(|line| *line > 0),
        }
    }

    fn removal(&self, Removal { rule, why, instead, .. }: &Removal) -> ChangeRow {
        let (kind, reason) = match why {
            Why::Secret => ("holds-secret", "holds a secret: rotate it".into()),
            Why::PrintsSecret => ("prints-secret", "prints a secret, so it should ask".into()),
            Why::Dead(why) => ("dead", text!("dead: {}", *why)),
            Why::Covered(by) if by.action > rule.action => {
                ("dead", text!("shadowed by {} {}", by.action, self.text(by, &by.text)))
            }
            Why::Covered(by) => ("redundant", text!("covered by {}", self.text(by, &by.text))),
            Why::OneOff => ("one-off", "ran once at most".into()),
            Why::Unused => ("unused", "unused".into()),
            Why::Narrowed if self.lifts_sandbox(rule) && !instead.is_empty() => {
                ("narrowed", "narrowed to what was used, which still runs outside the sandbox".into())
            }
            Why::Narrowed => ("narrowed", "narrowed to what was used".into()),
        };
        let change = if instead.is_empty() { "remove" } else { "replace" };
        let instead = instead.iter().map(|text| self.text(rule, text)).collect();
        ChangeRow { change, rule: self.row(rule), kind, reason, instead }
    }

    fn addition(&self, Addition { rule, promotion }: &Addition) -> ChangeRow {
        let (kind, reason) = match promotion {
            Some((grant, calls)) => {
                let effect = Masked::new(&grant.effect.name().replace('-', " "));
                ("promotion", text!("promoted after {}: {}", plural(*calls, "call"), effect))
            }
            None => ("deny-pack", "deny pack".into()),
        };
        ChangeRow { change: "add", rule: self.row(rule), kind, reason, instead: Vec::new() }
    }

    fn setbacks(&self, plan: &Plan) -> Vec<SetbackRow> {
        let (mut rows, mut positions) = (Vec::new(), FxHashMap::default());
        for setback in &plan.setbacks {
            let at = *positions.entry((setback.after, &setback.rule)).or_insert_with(|| {
                let rule = setback.rule.as_ref().map(|rule| self.text(rule, &rule.text));
                rows.push(SetbackRow { after: setback.after, rule, calls: Vec::new() });
                rows.len() - 1
            });
            rows[at].calls.push(self.names.pointer(setback.place));
        }
        rows.sort_by_key(|row| Reverse(row.calls.len()));
        rows
    }
}

impl Report {
    pub fn new(survey: &Survey, plan: &Plan, share: bool, written: bool) -> Self {
        let painter = Painter { survey, names: Names::new(survey, share) };
        let removals = plan.removals.iter().map(|it| (&it.rule, painter.removal(it)));
        let mut changes: Vec<_> =
            removals.chain(plan.additions.iter().map(|it| (&it.rule, painter.addition(it)))).collect();
        changes.sort_by_key(|(rule, _)| (Reverse(rule.layer), &rule.file, rule.action, rule.line == 0, rule.line));
        let kept = plan.kept.iter().map(|(rule, why)| Remark { rule: painter.row(rule), reason: (*why).into() });
        let not_denied = plan.withheld.iter().map(|(rule, allow)| Remark {
            rule: painter.row(rule),
            reason: match allow {
                Some(allow) => text!("it is at odds with allow {}", painter.text(allow, &allow.text)),
                None => "with it, some call could be decided more loosely".into(),
            },
        });
        Self {
            schema_version: 1,
            source: Extent::of(survey),
            changes: changes.into_iter().map(|(_, row)| row).collect(),
            proof: Proof {
                proved: plan.doubts.is_empty(),
                doubts: plan.doubts.iter().map(|doubt| Masked::new(doubt)).collect(),
                promotions: plan.promotions().iter().map(|rule| painter.row(rule)).collect(),
                stricter_calls: painter.setbacks(plan),
            },
            kept: kept.collect(),
            not_denied: not_denied.collect(),
            written,
            unplaced: plan.unplaced,
        }
    }

    pub fn document(&self) -> Document {
        let mut document = self.source.document("tighten");
        if self.changes.is_empty() {
            document.paragraph("Nothing to change.");
        } else {
            self.draw_changes(&mut document);
            self.proof.draw(&mut document);
        }
        self.draw_remarks(&mut document);
        if !self.written && !self.changes.is_empty() && self.proof.proved {
            let next = "`leastwise tighten --write` makes these changes, and `--undo` takes that back.";
            document.section("NEXT").paragraph(line![demo::elsewhere(), next]);
        }
        document
    }

    fn draw_changes(&self, document: &mut Document) {
        let mut kinds = BTreeMap::<_, u64>::new();
        self.changes.iter().for_each(|it| *kinds.entry(it.kind).or_default() += 1);
        let kinds = Masked::join(kinds.into_iter().map(|(kind, changes)| text!("{} {}", count(changes), kind)), ", ");
        document.paragraph(text!("{}: {}.", plural(self.changes.len(), "change"), kinds));
        for changes in self.changes.chunk_by(|a, b| a.rule.file == b.rule.file) {
            let RuleRow { file, layer, .. } = &changes[0].rule;
            document.section(line![Style::Code.of(file), "  ", Style::Dim.of(*layer)]);
            document.code("diff", changes.iter().flat_map(ChangeRow::lines));
        }
        let columns = ["change", "action", "rule", "file", "why", "instead"].map(Column::text);
        let rows = self.changes.iter().map(|ChangeRow { change, rule, reason, instead, .. }| {
            row![*change, rule.action, Style::Code.of(&rule.rule), rule.place(), reason, Masked::join(instead, ", ")]
        });
        document.detail("CHANGES").add(Table::new("changes", columns).rows(rows));
    }

    fn draw_remarks(&self, document: &mut Document) {
        let table = |name, remarks: &[Remark]| {
            let rows = remarks
                .iter()
                .map(|it| row![it.rule.action, Style::Code.of(&it.rule.rule), it.rule.place(), &it.reason]);
            Table::new(name, ["action", "rule", "file", "why"].map(Column::text)).rows(rows)
        };
        if self.unplaced > 0 {
            let rules = plural(self.unplaced, "more rule");
            document.paragraph(text!("{} offers {} for projects that are gone.", demo::command("suggest"), rules));
        }
        if !self.kept.is_empty() {
            let mut reasons = BTreeMap::<_, u64>::new();
            self.kept.iter().for_each(|it| *reasons.entry(&it.reason).or_default() += 1);
            document.section(line!["KEPT  ", Style::Dim.of("rules that might have gone, so `audit` may count more")]);
            document.list(reasons.into_iter().map(|(reason, rules)| text!("{}: {}", plural(rules, "rule"), reason)));
            document.detail("").add(table("kept", &self.kept));
        }
        if !self.not_denied.is_empty() {
            document.section(line!["NOT DENIED  ", Style::Dim.of("an allow rule would undo these, or be overruled")]);
            document.add(table("not_denied", &self.not_denied).top(3));
        }
    }
}

impl RuleRow {
    fn place(&self) -> Masked {
        self.line.map_or(self.file.clone(), |line| text!("{}:{}", self.file, line))
    }
}

impl ChangeRow {
    fn lines(&self) -> Vec<Masked> {
        let line = |sign: &'static str, rule: &Masked| {
            text!("{} {} {}", sign, self.rule.action, rule.clone().shortened(LONGEST_RULE))
        };
        let first = line(if self.change == "add" { "+" } else { "-" }, &self.rule.rule);
        let gap = Masked::join(vec![" "; RULE_COLUMN.saturating_sub(first.as_str().chars().count())], "");
        let first = text!("{}{}  # {}", first, gap, self.reason);
        [first].into_iter().chain(self.instead.iter().map(|rule| line("+", rule))).collect()
    }
}

impl Proof {
    fn draw(&self, document: &mut Document) {
        let loosens = match (self.proved, self.promotions.len()) {
            (false, _) => {
                line![Style::Bad.of("Not proved"), " to loosen nothing: ", Masked::join(&self.doubts, "; "), "."]
            }
            (true, 0) => line![Style::Good.of("Proved"), " for every call and mode: nothing is loosened."],
            (true, promotions) => line![
                Style::Good.of("Proved"),
                text!(" for every call and mode: nothing is loosened except by {}: ", plural(promotions, "promotion")),
                self.promoted_rules(),
                "."
            ],
        };
        let flows = match self.stricter_calls.iter().map(|it| it.calls.len()).sum::<usize>() {
            0 => Masked::from("."),
            calls => text!(", except {} below.", plural(calls, "call")),
        };
        let flows =
            line![Style::Good.of("Replayed"), " the history: no past call starts prompting or is denied", flows];
        document.outcome("PROOF").list([loosens, flows]);
        let columns = [Column::number("calls"), Column::text("now"), Column::text("through"), Column::text("latest")];
        let rows = self.stricter_calls.iter().map(|it| {
            let rule = it.rule.clone().unwrap_or("a side effect of the new deny rules".into());
            let latest = it.calls.last().map(|call| text!("{}:{}", call.session, call.line)).unwrap_or_default();
            row![
                it.calls.len(),
                Style::from(it.after).of(it.after),
                Style::Code.of(rule.shortened(60)),
                Style::Dim.of(latest)
            ]
        });
        document.add(Table::new("stricter_calls", columns).rows(rows).top(TOP_SETBACKS));
    }

    fn promoted_rules(&self) -> Masked {
        let rules: std::collections::BTreeSet<_> = self.promotions.iter().map(|it| &it.rule).collect();
        Masked::join(rules, ", ")
    }
}
