//! The audit's GUARDS: allow rules that have matched what a block list denies.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use leastwise_analysis::guard::{Guard, Overruled};
use leastwise_analysis::usage::RuleUsage;
use leastwise_model::{Masked, text};
use leastwise_report::{Column, Document, Style, Table, Text, line, plural, row};
use serde::Serialize;

use super::names::Names;
use crate::guard_args::GuardNames;

const TOP_RULES: usize = 8;
const TOP_CAUSES: usize = 3;

#[derive(Serialize)]
pub struct GuardsReport {
    lists: Vec<Masked>,
    rules: Vec<RuleRow>,
    guard_rules_hit: Vec<Cause>,
}

#[derive(Serialize)]
struct RuleRow {
    rule: Masked,
    file: Masked,
    line: u32,
    uses: u64,
    destructive: u64,
    likely_false: u64,
    guard_rules: Vec<Cause>,
}

#[derive(Serialize)]
struct Cause {
    guard: Masked,
    rule: Masked,
    calls: u64,
}

impl GuardsReport {
    /// `None` if no guard was asked for.
    pub fn new(guards: &[Guard], found: &Overruled<'_>, usage: &[RuleUsage<'_>], names: &Names<'_>) -> Option<Self> {
        guards.first()?;
        let guard_names = GuardNames { guards, share: names.share };
        let causes = |by: &BTreeMap<(usize, usize), u64>| {
            let cause =
                |(&(at, rule), &calls)| Cause { guard: guard_names.guard(at), rule: guard_names.rule(at, rule), calls };
            let mut causes: Vec<_> = by.iter().map(cause).collect();
            causes.sort_by_key(|cause| Reverse(cause.calls));
            causes
        };
        let (mut rules, mut all) = (Vec::new(), BTreeMap::new());
        for (usage, it) in usage.iter().filter_map(|usage| Some((usage, found.rules.get(usage.rule)?))) {
            it.by.iter().for_each(|(by, calls)| *all.entry(*by).or_default() += calls);
            rules.push(RuleRow {
                rule: names.rule(&usage.rule.text, usage.target.as_ref()),
                file: names.file(&usage.rule.file),
                line: usage.rule.line,
                uses: usage.uses,
                destructive: it.calls,
                likely_false: it.likely_false,
                guard_rules: causes(&it.by),
            });
        }
        rules.sort_by_key(|row| Reverse(row.destructive - row.likely_false));
        Some(Self {
            lists: (0..guards.len()).map(|at| guard_names.guard(at)).collect(),
            rules,
            guard_rules_hit: causes(&all),
        })
    }

    pub fn step(&self) -> Option<Text> {
        let rules = self.rules.iter().filter(|row| row.destructive > row.likely_false).count();
        (rules > 0).then(|| line![Style::Warn.of("Narrow"), text!(" {} under GUARDS.", plural(rules, "rule"))])
    }

    pub fn draw(&self, document: &mut Document) {
        let summary = text!(
            "{} matched what {} would deny",
            plural(self.rules.len(), "allow rule"),
            plural(self.lists.len(), "list")
        );
        let rows = self.rules.iter().map(|it| {
            let causes = Masked::join(it.guard_rules.iter().take(TOP_CAUSES).map(|cause| &cause.rule), ", ");
            row![it.destructive, it.likely_false, Style::Code.of(&it.rule), text!("{}:{}", it.file, it.line), causes]
        });
        let (text, number) = (Column::text, Column::number);
        let columns = [number("denied"), number("likely false"), text("rule"), text("where"), text("by")];
        document.section(line!["GUARDS  ", Style::Dim.of(summary)]);
        document.add(Table::new("guards", columns).rows(rows).top(TOP_RULES));
    }
}
