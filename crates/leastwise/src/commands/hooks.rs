//! `hooks`: whether each hook runs, and which guards fail open.

use std::collections::BTreeSet;

use jiff::civil::Date;
use leastwise_agents::history::Wants;
use leastwise_agents::{Hook, MatcherTest, Moment};
use leastwise_analysis::hooks::{self, Flag, HookUse, ScriptLookup, Version};
use leastwise_model::{Masked, Severity, path, text};
use leastwise_report::{Column, Document, Style, Table, Text, line, plural, row};
use leastwise_shell::{Script, Traits};
use serde::Serialize;

use crate::Exit;
use crate::extent::{Extent, LogLine, day_cell};
use crate::history_args::HistoryArgs;
use crate::output::OutputArgs;
use crate::public::public_tool;
use crate::settings_args::SettingsArgs;
use crate::survey::Survey;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The JSON of docs/schemas/hooks.schema.json.
#[derive(Serialize)]
pub struct Report {
    schema_version: u32,
    source: Extent,
    hooks: Vec<HookRow>,
    versions: Vec<VersionRow>,
}

#[derive(Serialize)]
struct HookRow {
    label: Masked,
    event: Masked,
    matcher: Option<Masked>,
    in_settings: bool,
    scopes: BTreeSet<&'static str>,
    /// File and line; empty without `--show-local-names`.
    places: Vec<Masked>,
    /// `always`, or `sometimes` where a quiet success leaves no record.
    recorded: &'static str,
    runs: u64,
    errors: usize,
    last_exit_code: Option<i32>,
    sessions: usize,
    first_day: Option<Date>,
    last_day: Option<Date>,
    p50_ms: Option<u32>,
    p95_ms: Option<u32>,
    max_runs_one_event: u64,
    first_prompt_miss_sessions: usize,
    flags: Vec<&'static str>,
    unguarded_calls: u64,
    unguarded_since: Option<Date>,
    latest_unguarded: Option<LogLine>,
    #[serde(skip)]
    problems: Vec<(Severity, Text)>,
}

#[derive(Serialize)]
struct VersionRow {
    version: Masked,
    #[serde(flatten)]
    counts: Version,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let survey = Survey::load(&args.history, &args.settings, Wants { hooks: true, ..Wants::default() })?;
    let report = Report::of(&survey, args.output.show_local_names);
    args.output.emit(&report.document(args.output.show_local_names), &report)?;
    Ok(Exit::Fine)
}

/// A hook's number with its program: a public name or, with `local`, the user's own script.
fn label(hook: &HookUse<'_>, number: u32, local: bool) -> Masked {
    let name = Script::parse(hook.handler).view(|view| {
        let run = view
            .runs
            .iter()
            .rev()
            .find(|run| !run.words.is_empty() && !run.is(&["true", "exit", "echo", ":"]))
            .or(view.runs.first())?;
        let script = run.words.iter().skip(1).find(|word| word.text.contains(['/', '.']) && !word.text.contains(' '));
        let script =
            script.filter(|_| run.traits.has(Traits::ANY_CODE) || run.is(&["go"])).map(|word| path::name(&word.text));
        let own = || Masked::cut_from(hook.handler, script.unwrap_or(run.name())).shortened(40);
        if local { Some(own()) } else { run.program.map(|program| program.name.into()) }
    });
    name.map_or(text!("#{}", number), |name| text!("#{} {}", number, name))
}

fn matcher(hook: &Hook, local: bool) -> Masked {
    match &hook.matcher.test {
        MatcherTest::All => "*".into(),
        _ if local => Masked::new(&hook.matcher.text),
        MatcherTest::Names(_) if hook.moment <= Moment::AfterCall => {
            Masked::join(hook.matcher.text.split(['|', ',']).map(|it| public_tool(it.trim())), "|")
        }
        _ => "<pattern>".into(),
    }
}

impl HookRow {
    fn new(survey: &Survey, hook: &HookUse<'_>, number: u32, local: bool) -> Self {
        let history = &survey.history;
        let matchers: BTreeSet<_> = hook.definitions.iter().map(|(_, it)| matcher(it, local)).collect();
        let is_public = hook.event.len() < 24 && hook.event.bytes().all(|byte| byte.is_ascii_alphabetic());
        let places = hook
            .definitions
            .iter()
            .filter(|_| local)
            .map(|(part, it)| text!("{}:{}", Masked::new(&part.file.path), it.line));
        let mut row = Self {
            label: label(hook, number, local),
            event: if is_public || local { Masked::new(hook.event) } else { "<event>".into() },
            in_settings: !matchers.is_empty(),
            matcher: (!matchers.is_empty()).then(|| Masked::join(matchers, ", ")),
            scopes: hook
                .definitions
                .iter()
                .map(|(part, _)| if part.plugin.is_some() { "plugin" } else { part.file.layer.name() })
                .collect(),
            places: places.collect(),
            recorded: if hook.moment == Moment::Stop { "always" } else { "sometimes" },
            runs: hook.runs(),
            errors: hook.failures().count(),
            last_exit_code: hook.failures().next_back().and_then(|it| it.exit_code),
            sessions: hook.sessions(history),
            first_day: hook.occasions.first().map(|it| it.place.day()),
            last_day: hook.occasions.last().map(|it| it.place.day()),
            p50_ms: hook.percentile(50),
            p95_ms: hook.percentile(95),
            max_runs_one_event: hook.occasions.iter().map(|it| it.runs).max().unwrap_or(0),
            first_prompt_miss_sessions: hook.count_missed_first_prompts(history),
            flags: hook.flags.iter().map(|flag| flag.name()).collect(),
            unguarded_calls: hook.unguarded.map_or(0, |it| it.calls),
            unguarded_since: hook.unguarded.map(|it| it.since.day()),
            latest_unguarded: hook.unguarded.filter(|_| local).map(|it| LogLine::at(survey, it.latest)),
            problems: Vec::new(),
        };
        row.problems = hook.flags.iter().filter_map(|flag| row.problem(*flag, hook)).collect();
        row
    }

    fn problem(&self, flag: Flag, hook: &HookUse<'_>) -> Option<(Severity, Text)> {
        let failures = match self.last_exit_code {
            Some(127) => text!("failed {} (exit 127: not found)", plural(self.errors, "time")),
            Some(code) => text!("failed {} (exit {})", plural(self.errors, "time"), code),
            None => text!("failed or timed out {}", plural(self.errors, "time")),
        };
        let (severity, what) = match flag {
            Flag::FailsOpen => {
                let calls = text!(
                    "{} ran unguarded since {}",
                    plural(self.unguarded_calls, "call"),
                    day_cell(self.unguarded_since)
                );
                (
                    hook.severity_of_failing_open(),
                    match self.errors {
                        0 => text!("fails open: {}, because it is never started.", calls),
                        _ => text!(
                            "fails open: {}. It {}. Repair it, and set `\"onFailure\": \"block\"`.",
                            calls,
                            failures
                        ),
                    },
                )
            }
            Flag::ScriptMissing if hook.moment == Moment::BeforeCall => {
                (Severity::Medium, "guards nothing: its script is not in the project.".into())
            }
            Flag::ScriptMissing => (Severity::Low, "cannot start: its script is not in the project.".into()),
            Flag::NeverMatches => (
                Severity::Medium,
                text!("can never run: {}.", hook.definitions.iter().find_map(|(_, it)| it.defect.as_ref())?.0),
            ),
            Flag::Disabled => {
                (Severity::Medium, "is switched off by the settings, or because the directory is not trusted.".into())
            }
            Flag::ConfiguredNoRun => (Severity::Medium, "has never run, though turns ended in its projects.".into()),
            Flag::Stopped => {
                (Severity::Medium, text!("last ran on {}, and turns have ended since.", day_cell(self.last_day)))
            }
            Flag::Failing => (Severity::Low, text!("{}.", failures)),
            Flag::VersionDrop => (Severity::Low, "has left no record since the agent was updated.".into()),
            Flag::FirstPromptMiss => (
                Severity::Low,
                text!("missed the first prompt of {}.", plural(self.first_prompt_miss_sessions, "session")),
            ),
            Flag::MultiRun => (Severity::Low, text!("ran {} times for one event.", self.max_runs_one_event)),
            Flag::NotConfigured | Flag::NotLogged => return None,
        };
        Some((severity, line![Style::Code.of(&self.label), text!(" ({}) {}", self.event, what)]))
    }
}

impl Report {
    /// The history of `survey` must have been read with its hooks.
    pub fn of(survey: &Survey, local: bool) -> Self {
        let extensions = survey.extensions();
        let scripts = ScriptLookup { machine: &survey.machine, settings: &survey.settings };
        let hooks = hooks::hooks(&survey.history, &extensions, Some(scripts));
        let version = |(numbers, counts): (Vec<u32>, Version)| VersionRow {
            version: if numbers.is_empty() { "unknown".into() } else { Masked::join(numbers, ".") },
            counts,
        };
        Self {
            schema_version: 1,
            source: Extent::of(survey),
            hooks: hooks.iter().zip(1..).map(|(hook, number)| HookRow::new(survey, hook, number, local)).collect(),
            versions: hooks::versions(&survey.history, &hooks).into_iter().map(version).collect(),
        }
    }

    /// How many hooks there are, and how many of them fail open.
    pub fn counts(&self) -> (usize, usize) {
        (self.hooks.len(), self.hooks.iter().filter(|hook| hook.flags.contains(&Flag::FailsOpen.name())).count())
    }

    pub fn document(&self, local: bool) -> Document {
        let (text, number) = (Column::text, Column::number);
        let mut document = self.source.document("hooks");
        if self.hooks.is_empty() {
            document.paragraph("No hook is configured, and none left a record.");
            return document;
        }
        let mut problems: Vec<_> = self.hooks.iter().flat_map(|hook| &hook.problems).collect();
        problems.sort_by_key(|(severity, _)| std::cmp::Reverse(*severity));
        document.section("PROBLEMS");
        if problems.is_empty() {
            document.paragraph("None found.");
        }
        let rows =
            problems.into_iter().map(|(severity, what)| row![Style::from(*severity).of(*severity), what.clone()]);
        document.add(Table::new("problems", ["severity", "problem"].map(text)).rows(rows).top(10));

        let optional = |value: Option<u32>| value.map_or("-".into(), Masked::from);
        let rows = self.hooks.iter().map(|it| {
            let scope = if it.in_settings { Masked::join(it.scopes.iter().copied(), ", ") } else { "logs only".into() };
            let event = it
                .matcher
                .as_ref()
                .filter(|it| it.as_str() != "*")
                .map_or(it.event.clone(), |matcher| text!("{} {}", it.event, matcher));
            row![
                Style::Code.of(&it.label),
                event,
                scope,
                it.runs,
                it.errors,
                optional(it.p95_ms),
                day_cell(it.last_day)
            ]
        });
        let columns = [
            text("hook"),
            text("event"),
            text("from"),
            number("runs"),
            number("errors"),
            number("p95 ms"),
            number("last run"),
        ];
        document.section("HOOKS").add(Table::new("hooks", columns).rows(rows).top(20));
        let hint =
            if local { " `--verbose` adds each hook's file." } else { " `--show-local-names` adds names and files." };
        document.paragraph(
            Style::Dim
                .of(text!("Only Stop hooks are always recorded; others may be only when they print or fail.{}", hint)),
        );

        let rows = self.hooks.iter().map(|it| {
            let (flags, places) = (Masked::join(it.flags.iter().copied(), ", "), Masked::join(&it.places, ", "));
            row![
                Style::Code.of(&it.label),
                it.sessions,
                day_cell(it.first_day),
                optional(it.p50_ms),
                it.unguarded_calls,
                flags,
                places
            ]
        });
        let columns = [
            text("hook"),
            number("sessions"),
            number("first run"),
            number("p50 ms"),
            number("unguarded"),
            text("flags"),
            text("configured in"),
        ];
        document.detail("DETAILS").add(Table::new("details", columns).rows(rows));
        let rows = self.versions.iter().map(|VersionRow { version, counts: it }| {
            row![
                version,
                it.sessions,
                it.prompts,
                it.prompts_with_hook,
                it.stops,
                it.stop_runs,
                it.start_runs,
                it.hook_errors,
                it.tool_calls
            ]
        });
        let counts =
            ["sessions", "prompts", "hooked", "stops", "stop runs", "start runs", "errors", "calls"].map(number);
        document.detail("VERSIONS").add(Table::new("versions", [text("version")].into_iter().chain(counts)).rows(rows));
        document
    }
}
