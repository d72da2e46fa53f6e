//! `summary`: what the agents ran.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use leastwise_agents::history::{History, Wants};
use leastwise_analysis::Tally;
use leastwise_analysis::summary::Work;
use leastwise_model::{Masked, text};
use leastwise_report::{Block, Chart, Column, Document, Format, Style, Table, count, line, percent, plural, row};
use serde::Serialize;

use crate::Exit;
use crate::extent::{Extent, rate};
use crate::history_args::HistoryArgs;
use crate::output::OutputArgs;
use crate::public::public_tool;
use crate::repositories::{self, SaltArgs};
use crate::settings_args::SettingsArgs;
use crate::survey::Survey;

/// The days in the brief chart.
const LAST_DAYS: usize = 14;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The rows of each list, before the rest is folded into one [default: 10 for people, all for scripts]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    salt: SaltArgs,
    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The JSON of docs/schemas/summary.schema.json.
#[derive(Serialize)]
struct Report {
    schema_version: u32,
    source: Extent,
    totals: Totals,
    prompts: Prompts,
    agents: Vec<Count>,
    tools: Vec<Count>,
    families: Vec<Count>,
    repos: Vec<Count>,
    outcomes: Vec<Count>,
    days: Vec<Count>,
    hours: Vec<Count>,
}

#[derive(Serialize)]
struct Totals {
    calls: usize,
    sessions: usize,
    active_hours: usize,
    days: usize,
    subagent_calls: usize,
    duplicates: usize,
    bash_calls: u64,
    simple_commands: u64,
    commands_not_understood: u64,
}

#[derive(Serialize)]
struct Prompts {
    recorded: u64,
    inferred: u64,
    classifier_reviews: u64,
    per_active_hour: f64,
}

#[derive(Clone, Serialize)]
struct Count {
    name: Masked,
    count: u64,
}

/// Adds up the counts of each name, largest first.
fn ranked(counts: impl IntoIterator<Item = (Masked, u64)>) -> Vec<Count> {
    let mut sums = BTreeMap::new();
    counts.into_iter().for_each(|(name, count)| *sums.entry(name).or_default() += count);
    let mut rows: Vec<_> = sums.into_iter().map(|(name, count)| Count { name, count }).collect();
    rows.retain(|row| row.count > 0);
    rows.sort_by_key(|row| std::cmp::Reverse(row.count));
    rows
}

/// The first `top`, and one row for the rest.
fn folded(rows: &[Count], top: usize) -> Vec<Count> {
    let (first, rest) = rows.split_at(top.min(rows.len()));
    let other = Count { name: text!("(other: {})", rest.len()), count: rest.iter().map(|it| it.count).sum() };
    first.iter().cloned().chain((!rest.is_empty()).then_some(other)).collect()
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let survey = Survey::load(&args.history, &args.settings, Wants::default())?;
    let (tally, activity) = survey.trial(&survey.scopes()).fold(|| (Tally::default(), Work::default()));
    let report = Report::new(&survey, args, &tally, &activity);
    let is_brief = |format| !args.output.verbose && matches!(format, Format::Terminal { .. } | Format::Markdown);
    args.output.emit_each(|format| report.document(is_brief(format), args.top.is_none()), &report)?;
    std::mem::forget(survey.history);
    Ok(Exit::Fine)
}

impl Report {
    fn new(survey: &Survey, args: &Args, tally: &Tally, activity: &Work) -> Self {
        let (history, shows_names) = (&survey.history, args.output.show_local_names);
        let own = |name: &str, stand_in: Masked| if shows_names { Masked::new(name).shortened(40) } else { stand_in };
        let tools = activity.tools.iter().map(|(tool, calls)| (own(tool, public_tool(tool)), *calls));
        let servers = activity.servers.iter().map(|(it, calls)| (text!("mcp:{}", own(it, "<server>".into())), *calls));
        let programs = activity.programs.iter().map(|(name, commands)| (Masked::from(*name), *commands));
        let own_programs =
            activity.own_programs.iter().map(|(name, commands)| (own(name, "<program>".into()), *commands));
        let families = ranked(programs.chain(own_programs));
        let mut by_project = vec![0; history.projects.len()];
        history.calls.iter().for_each(|row| by_project[history.context(row.place).project] += 1);
        let repos = repositories::labels(survey, &args.salt, shows_names).into_iter().zip(by_project.iter().copied());
        let agents = history.projects.iter().map(|project| project.agent.into()).zip(by_project.iter().copied());
        let mut hours = [0; 24];
        activity.hours.iter().for_each(|(hour, calls)| hours[hour.rem_euclid(24) as usize] += calls);
        let (days, top) = (by_day(history), args.top.unwrap_or(usize::MAX));
        let sessions: BTreeSet<_> = history.calls.iter().map(|row| history.context(row.place).session).collect();
        Self {
            schema_version: 1,
            source: Extent::of(survey),
            totals: Totals {
                calls: history.calls.len(),
                sessions: sessions.len(),
                active_hours: activity.hours.len(),
                days: days.len(),
                subagent_calls: history.calls.iter().filter(|row| history.context(row.place).subagent).count(),
                duplicates: history.duplicates,
                bash_calls: activity.shell_calls,
                simple_commands: families.iter().map(|it| it.count).sum(),
                commands_not_understood: tally.not_understood,
            },
            prompts: Prompts {
                recorded: tally.recorded_prompts,
                inferred: tally.inferred_prompts,
                classifier_reviews: tally.reviews,
                per_active_hour: rate(tally.recorded_prompts + tally.inferred_prompts, activity.hours.len()),
            },
            agents: ranked(agents),
            tools: folded(&ranked(tools.chain(servers)), top),
            families: folded(&families, top),
            repos: folded(&ranked(repos), top),
            outcomes: ranked(tally.outcomes.iter().map(|(outcome, calls)| (outcome.name().into(), *calls))),
            days: days.into_iter().map(|(day, count)| Count { name: day.into(), count }).collect(),
            hours: (0u32..).zip(hours).map(|(hour, count)| Count { name: text!("{:02}:00", hour), count }).collect(),
        }
    }

    fn document(&self, is_brief: bool, may_fold: bool) -> Document {
        let (totals, prompts) = (&self.totals, &self.prompts);
        let mut document = self.source.document("summary");
        if totals.calls == 0 {
            return document;
        }
        let extent = [
            plural(totals.sessions, "session"),
            plural(totals.active_hours, "active hour"),
            plural(totals.days, "day"),
        ];
        let (recorded, inferred) = (count(prompts.recorded), count(prompts.inferred));
        let asked = plural(prompts.recorded + prompts.inferred, "prompt");
        document.list([
            text!("{}; {} by subagents.", Masked::join(extent, ", "), plural(totals.subagent_calls, "call")),
            text!(
                "{} ({} recorded, {} inferred), {:.1} an active hour.",
                asked,
                recorded,
                inferred,
                prompts.per_active_hour
            ),
            text!("{}.", plural(prompts.classifier_reviews, "classifier review")),
        ]);
        let top = if is_brief && may_fold { 10 } else { usize::MAX };
        let shell =
            text!("{} in {}", plural(totals.simple_commands, "command"), plural(totals.bash_calls, "shell call"));
        let lists = [
            (line!["AGENTS"], "agents", if self.agents.len() > 1 { &self.agents[..] } else { &[] }),
            (line!["TOOLS"], "tools", &self.tools),
            (line!["PROGRAMS  ", Style::Dim.of(shell)], "families", &self.families),
            (line!["REPOSITORIES"], "repos", &self.repos),
            (line!["OUTCOMES"], "outcomes", &self.outcomes),
        ];
        for (heading, name, rows) in lists.into_iter().filter(|(_, _, rows)| !rows.is_empty()) {
            let whole = rows.iter().map(|it| it.count).sum();
            let bar = |it: Count| {
                (if is_brief { text!("{:>4} {}", percent(it.count, whole), it.name) } else { it.name }, it.count)
            };
            document.section(heading).add(Chart { name, bars: folded(rows, top).into_iter().map(bar).collect() });
        }
        let chart =
            |name, rows: &[Count]| Chart { name, bars: rows.iter().map(|it| (it.name.clone(), it.count)).collect() };
        let days = &self.days[if is_brief { self.days.len().saturating_sub(LAST_DAYS) } else { 0 }..];
        let summary = text!("{} of {}, UTC", days.len(), plural(self.days.len(), "active day"));
        document.section(line!["DAYS  ", Style::Dim.of(summary)]).add(chart("days", days));
        document.detail(line!["HOURS  ", Style::Dim.of("UTC")]).add(Block::Timeline(chart("hours", &self.hours)));
        let rows = [
            row!["calls", totals.calls],
            row!["sessions", totals.sessions],
            row!["active_hours", totals.active_hours],
            row!["days", totals.days],
            row!["bash_calls", totals.bash_calls],
            row!["simple_commands", totals.simple_commands],
            row!["commands_not_understood", totals.commands_not_understood],
            row!["duplicates", totals.duplicates],
            row!["prompts", prompts.recorded + prompts.inferred],
            row!["classifier_reviews", prompts.classifier_reviews],
        ];
        document
            .detail("TOTALS")
            .add(Table::new("totals", [Column::text("measure"), Column::number("count")]).rows(rows));
        document
    }
}

fn by_day(history: &History) -> Vec<(Date, u64)> {
    let days = history.calls.chunk_by(|a, b| a.place.day() == b.place.day());
    days.map(|rows| (rows[0].place.day(), rows.len() as u64)).collect()
}
