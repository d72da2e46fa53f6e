//! The audit as a page. It adds activity over time, and what `tighten`, `secrets` and `hooks` would report.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;
use leastwise_agents::history::Wants;
use leastwise_analysis::secrets::SecretWatcher;
use leastwise_analysis::{Activity, Tally};
use leastwise_model::text;
use leastwise_report::{Block, Chart, Column, Document, Section, Style, Table, Text, line, percent, plural, row};

use super::Report;
use crate::commands::{hooks, secrets, tighten};
use crate::history_args::HistoryArgs;
use crate::output::OutputArgs;
use crate::survey::Survey;

/// The days in one bar, with the names of the charts. The first that needs no more than [`MOST_BARS`] is taken.
const PERIODS: [(i32, [&str; 2]); 3] = [
    (1, ["calls a day", "prompts a day"]),
    (7, ["calls a week", "prompts a week"]),
    (91, ["calls in 13 weeks", "prompts in 13 weeks"]),
];
const MOST_BARS: i32 = 180;

pub struct Page<'a> {
    tally: &'a Tally,
    proposal: tighten::Report,
    secrets: secrets::Report,
    hooks: hooks::Report,
    output: &'a OutputArgs,
}

impl<'a> Page<'a> {
    /// What a page needs of the logs.
    pub fn wants() -> Wants<'static> {
        Wants { hooks: true, watcher: Some(&SecretWatcher) }
    }

    pub fn new(survey: &Survey, tally: &'a Tally, history: &HistoryArgs, output: &'a OutputArgs) -> Self {
        let local = output.show_local_names;
        let mut options = tighten::defaults(survey, history);
        options.promote.iter_mut().for_each(|promote| promote.public_only = output.share);
        let (proposal, (secrets, hooks)) = rayon::join(
            || tighten::Report::new(survey, &tighten::plan(survey, &options), output.share, false),
            || (secrets::Report::of(survey, local), hooks::Report::of(survey, local)),
        );
        Self { tally, proposal, secrets, hooks, output }
    }

    pub(super) fn document(&self, report: &Report) -> Document {
        let mut document = Document::new(report.evidence.title());
        document.outcome("").add(Block::figures(self.figures(report)));
        document.outcome("WHAT TO DO").list(self.steps(report));
        draw_activity(&mut document, &self.tally.days);
        report.risk.draw_findings(&mut document);
        report.rules.draw_page(&mut document);
        report.missing.draw(&mut document, false);
        report.guards.iter().for_each(|guards| guards.draw(&mut document));
        self.embed(&mut document, "PROPOSED POLICY", &self.proposal.document());
        report.risk.servers.draw(&mut document, false);
        self.embed(&mut document, "SECRETS", &self.secrets.document(self.output.show_local_names));
        self.embed(&mut document, "HOOKS", &self.hooks.document(self.output.show_local_names));
        report.evidence.draw(&mut document);
        let days = self.tally.days.iter().map(|(day, it)| row![*day, it.calls, it.prompts]);
        let columns = [Column::text("day"), Column::number("calls"), Column::number("prompts")];
        document.detail("DAYS").add(Table::new("days", columns).rows(days));
        document
    }

    /// Adds another command's report as one section.
    fn embed(&self, document: &mut Document, heading: &'static str, report: &Document) {
        // The audit has its own words for what could not be read.
        let is_warning =
            |block: &&Block| matches!(block, Block::Paragraph(text) if matches!(text.0[..], [(Style::Warn, _), ..]));
        document.section(heading);
        for Section { heading, blocks, .. } in report.sections.iter().filter(|it| self.output.verbose || !it.is_detail)
        {
            let is_preamble = heading.0.is_empty();
            let subheading = (!is_preamble).then(|| Block::Subheading(heading.clone()));
            let blocks = blocks.iter().filter(|block| !(is_preamble && is_warning(block))).cloned();
            subheading.into_iter().chain(blocks).fold(&mut *document, Document::add);
        }
    }

    fn figures(&self, report: &Report) -> [Vec<Text>; 5] {
        let alarming = |number: usize| match number {
            0 if self.tally.days.is_empty() => Style::Dim.of("unknown"),
            _ => Style::Bad.unless_zero(number),
        };
        let (hooks, failing) = self.hooks.counts();
        let calls = self.tally.outcomes.values().sum();
        let prompts = self.tally.recorded_prompts + self.tally.inferred_prompts;
        [
            report.risk.figure(),
            row!["Secrets to rotate", alarming(self.secrets.to_rotate()), "values and files"],
            row!["Hooks that fail open", alarming(failing), text!("of {}", plural(hooks, "hook"))],
            report.rules.figure(),
            row!["Prompts", prompts, text!("{} of {}", percent(prompts, calls), plural(calls, "call"))],
        ]
    }

    fn steps(&self, report: &Report) -> Vec<Text> {
        let mut steps = report.steps(false);
        let (secrets, (_, hooks)) = (self.secrets.to_rotate(), self.hooks.counts());
        let rotation = Style::Bad.of("Rotate");
        // The secrets include those saved in rules, which have a step of their own.
        steps.retain(|step| secrets == 0 || !step.0.starts_with(&rotation.0));
        let rotation = line![rotation, text!(" {} found in logs or rules, under SECRETS.", plural(secrets, "secret"))];
        let repair = line![
            Style::Bad.of("Repair"),
            text!(" {} that let calls run unguarded, under HOOKS.", plural(hooks, "hook"))
        ];
        let own = [(secrets > 0).then_some(rotation), (hooks > 0).then_some(repair)];
        let urgent = steps.iter().take_while(|step| matches!(step.0.first(), Some((Style::Bad, _)))).count();
        steps.splice(urgent..urgent, own.into_iter().flatten());
        steps
    }
}

fn draw_activity(document: &mut Document, days: &BTreeMap<Date, Activity>) {
    let (Some(&first), Some(&last)) = (days.keys().next(), days.keys().next_back()) else { return };
    let age = |day: Date| (day - first).get_days();
    let (length, names) = PERIODS.into_iter().find(|(length, _)| age(last) / length < MOST_BARS).unwrap_or(PERIODS[2]);
    // A quiet period keeps its place.
    let mut periods = vec![Activity::default(); (age(last) / length) as usize + 1];
    for (day, activity) in days {
        periods[(age(*day) / length) as usize] += *activity;
    }
    let chart = |name, amount: fn(&Activity) -> u64| {
        let bars = first.series(length.days()).zip(&periods).map(|(start, it)| (start.into(), amount(it)));
        Block::Timeline(Chart { name, bars: bars.collect() })
    };
    document.section(line!["ACTIVITY  ", Style::Dim.of(text!("{}, in UTC", plural(days.len(), "active day")))]);
    document.add(chart(names[0], |it| it.calls)).add(chart(names[1], |it| it.prompts));
}
