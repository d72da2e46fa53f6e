//! The report of `replay`.

use std::cmp::Reverse;

use leastwise_analysis::guard::hook::Runs;
use leastwise_analysis::guard::{Fired, Replay};
use leastwise_model::{Decision, Masked, text};
use leastwise_report::{Chart, Column, Document, Style, Table, count, line, plural, row};
use serde::Serialize;

use crate::extent::{Extent, rate};
use crate::guard_args::{GuardFacts, GuardNames, draw_skipped};
use crate::survey::Survey;

const TOP_RULES: usize = 12;
const TOP_OVERLAPS: usize = 6;
const LONGEST_EXAMPLE: usize = 160;

/// The JSON of docs/schemas/replay.schema.json.
#[derive(Serialize)]
pub struct Report {
    schema_version: u32,
    source: Extent,
    bash_calls: u64,
    bash_hours: usize,
    guards: Vec<GuardRow>,
    overlaps: Vec<Overlap>,
    hook: Option<HookRow>,
}

#[derive(Serialize)]
struct GuardRow {
    #[serde(flatten)]
    facts: GuardFacts,
    denies: u64,
    asks: u64,
    errors: u64,
    denies_per_bash_hour: f64,
    asks_per_bash_hour: f64,
    /// Denials that no other guard shares.
    denies_alone: u64,
    #[serde(flatten)]
    denied: Marks,
    rules: Vec<RuleRow>,
}

/// The likely false ones are null for a hook, which is never asked about a call that was not made.
#[derive(Serialize)]
struct Marks {
    likely_false: Option<u64>,
    temp_target_denies: Option<u64>,
    heredoc_only_denies: Option<u64>,
    approved: u64,
    refused: u64,
    ran_unasked: u64,
}

#[derive(Serialize)]
struct RuleRow {
    rule: Masked,
    action: Decision,
    calls: u64,
    #[serde(flatten)]
    marks: Marks,
    #[serde(skip)]
    examples: Vec<Masked>,
}

#[derive(Serialize)]
struct Overlap {
    guards: Vec<Masked>,
    denies: u64,
}

#[derive(Serialize)]
struct HookRow {
    calls: usize,
    distinct_calls: usize,
    runs: usize,
    calls_in_stand_in_directory: usize,
    calls_with_partial_input: usize,
    p50_ms: Option<u128>,
    p95_ms: Option<u128>,
    max_ms: Option<u128>,
    failures: Vec<Failure>,
}

#[derive(Serialize)]
struct Failure {
    cause: Masked,
    calls: u64,
}

impl Marks {
    fn new(fired: &Fired, is_list: bool) -> Self {
        Self {
            likely_false: is_list.then_some(fired.likely_false),
            temp_target_denies: is_list.then_some(fired.temp_target),
            heredoc_only_denies: is_list.then_some(fired.heredoc_only),
            approved: fired.approved,
            refused: fired.refused,
            ran_unasked: fired.ran_unasked,
        }
    }
}

impl GuardRow {
    fn new(at: usize, names: GuardNames<'_>, replay: &Replay<'_>) -> Self {
        let (guard, tally) = (&names.guards[at], &replay.tallies[at]);
        let (mut denied, mut asked, mut rules) = (Fired::default(), Fired::default(), Vec::new());
        for (&rule, fired) in &tally.rules {
            let action = guard.rules[rule].action;
            if action == Decision::Deny { &mut denied } else { &mut asked }.add(fired);
            let examples = fired.examples.iter().map(|it| Masked::new(it).shortened(LONGEST_EXAMPLE)).collect();
            let marks = Marks::new(fired, guard.is_list());
            rules.push(RuleRow { rule: names.rule(at, rule), action, calls: fired.calls, marks, examples });
        }
        rules.sort_by_key(|row| Reverse((row.action, row.calls)));
        Self {
            facts: names.describe(at),
            denies: denied.calls,
            asks: asked.calls,
            errors: tally.errors,
            denies_per_bash_hour: rate(denied.calls, replay.shell_hours.len()),
            asks_per_bash_hour: rate(asked.calls, replay.shell_hours.len()),
            denies_alone: replay.overlaps.get(&vec![at]).copied().unwrap_or(0),
            denied: Marks::new(&denied, guard.is_list()),
            rules,
        }
    }
}

impl HookRow {
    fn new(runs: &Runs) -> Self {
        let within =
            |share: usize| Some(runs.times.get((runs.times.len() * share).div_ceil(100).checked_sub(1)?)?.as_millis());
        Self {
            calls: runs.calls,
            distinct_calls: runs.distinct,
            runs: runs.times.len(),
            calls_in_stand_in_directory: runs.relocated,
            calls_with_partial_input: runs.abridged,
            p50_ms: within(50),
            p95_ms: within(95),
            max_ms: within(100),
            failures: runs
                .failures
                .iter()
                .map(|(cause, &calls)| Failure { cause: Masked::new(cause), calls })
                .collect(),
        }
    }

    fn draw(&self, document: &mut Document) {
        let summary = text!("{} for {}", plural(self.runs, "run"), plural(self.calls, "call"));
        document.section(line!["HOOK  ", Style::Dim.of(summary)]);
        let times = [self.p50_ms, self.p95_ms, self.max_ms].map(|ms| ms.unwrap_or(0).into());
        document.add(
            Table::new("latency", ["median ms", "p95 ms", "slowest ms"].map(Column::number)).rows([times.to_vec()]),
        );
        let failures = self.failures.iter().map(|it| row![it.calls, Style::Bad.of(&it.cause)]);
        document.add(Table::new("failures", [Column::number("calls"), Column::text("no answer")]).rows(failures));
        if self.calls_in_stand_in_directory > 0 {
            let calls = plural(self.calls_in_stand_in_directory, "call");
            document.paragraph(text!("The directory of {} is gone, so the hook was told the current one.", calls));
        }
        if self.calls_with_partial_input > 0 {
            let calls = plural(self.calls_with_partial_input, "call");
            document.paragraph(text!("For {} the hook got only the short inputs, and no file content.", calls));
        }
    }
}

impl Report {
    pub fn new(survey: &Survey, names: GuardNames<'_>, replay: &Replay<'_>, runs: Option<&Runs>) -> Self {
        let shared = replay.overlaps.iter().filter(|(guards, _)| guards.len() > 1);
        let mut overlaps: Vec<_> = shared
            .map(|(guards, &denies)| Overlap { guards: guards.iter().map(|at| names.guard(*at)).collect(), denies })
            .collect();
        overlaps.sort_by_key(|it| Reverse(it.denies));
        Self {
            schema_version: 1,
            source: Extent::of(survey),
            bash_calls: replay.shell_calls,
            bash_hours: replay.shell_hours.len(),
            guards: (0..names.guards.len()).map(|at| GuardRow::new(at, names, replay)).collect(),
            overlaps,
            hook: runs.map(HookRow::new),
        }
    }

    pub fn document(&self) -> Document {
        let mut document = self.source.document("replay");
        let summary = text!("{} in {}", plural(self.bash_calls, "shell call"), plural(self.bash_hours, "hour"));
        let known = |number: Option<u64>| number.map_or("-".into(), Masked::from);
        let guards = self.guards.iter().map(|it| {
            let (name, per_hour) = (Style::Code.of(&it.facts.name), text!("{:.2}", it.denies_per_bash_hour));
            let Marks { likely_false, approved, refused, .. } = it.denied;
            row![name, it.denies, per_hour, known(likely_false), approved, refused, it.asks, it.errors]
        });
        let numbers =
            ["denies", "an hour", "likely false", "approved", "refused", "asks", "errors"].map(Column::number);
        document.section(line!["GUARDS  ", Style::Dim.of(summary)]);
        document.add(Table::new("guards", [Column::text("list")].into_iter().chain(numbers)).rows(guards));
        document.paragraph(
            Style::Dim.of("Approved and refused: what you answered when asked about a call that the list denies."),
        );
        for guard in self.guards.iter().filter(|guard| guard.errors > 0) {
            let what = text!(" `{}` gave no answer for {}.", guard.facts.name, plural(guard.errors, "call"));
            document.paragraph(line![Style::Warn.of("Incomplete:"), what]);
        }

        let mut rules: Vec<_> = self.guards.iter().flat_map(|it| it.rules.iter().map(move |rule| (it, rule))).collect();
        rules.sort_by_key(|(_, rule)| Reverse((rule.action, rule.calls)));
        let rows = rules.iter().map(|(guard, it)| {
            let Marks { temp_target_denies: temp, heredoc_only_denies: heredoc, .. } = it.marks;
            row![it.calls, it.action, &guard.facts.name, Style::Code.of(&it.rule), known(temp), known(heredoc)]
        });
        let (text, number) = (Column::text, Column::number);
        let columns = [number("calls"), text("action"), text("list"), text("rule"), number("temp"), number("heredoc")];
        let summary = if rules.is_empty() { "none fired".into() } else { text!("{} fired", count(rules.len())) };
        document.section(line!["RULES  ", Style::Dim.of(summary)]);
        document.add(Table::new("rules", columns).rows(rows).top(TOP_RULES));
        self.draw_overlaps(&mut document);
        self.hook.iter().for_each(|hook| hook.draw(&mut document));
        draw_skipped(&mut document, self.guards.iter().map(|guard| &guard.facts));
        for (guard, rule) in rules.iter().filter(|(_, rule)| !rule.examples.is_empty()) {
            let heading = line!["EXAMPLES  ", Style::Dim.of(text!("{}: {}", guard.facts.name, rule.rule))];
            document.section(heading).code("text", &rule.examples);
        }
        document
    }

    fn draw_overlaps(&self, document: &mut Document) {
        if self.guards.iter().filter(|guard| guard.denies > 0).count() < 2 {
            return;
        }
        let rows = self.overlaps.iter().map(|it| row![it.denies, Masked::join(&it.guards, " + ")]);
        let columns = [Column::number("calls"), Column::text("denied by just these")];
        document.section("OVERLAP").add(Table::new("overlaps", columns).rows(rows).top(TOP_OVERLAPS));
        let bars = self.guards.iter().map(|it| (it.facts.name.clone(), it.denies_alone)).collect();
        document.section("DENIED BY ONE LIST ALONE").add(Chart { name: "denies_alone", bars });
    }
}
