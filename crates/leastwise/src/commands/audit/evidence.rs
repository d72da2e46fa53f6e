//! What the audit rests on: the calls, the projects and their files, and all that could not be read.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use leastwise_agents::FileState;
use leastwise_agents::history::{Damage, DamageKind};
use leastwise_analysis::usage::{ENOUGH_CALLS, ENOUGH_DAYS};
use leastwise_analysis::{Tally, Window};
use leastwise_model::{Decision, Layer, Masked, path, text};
use leastwise_report::{Column, Document, Style, Table, Text, count, line, plural, row};
use serde::Serialize;

use super::names::{Names, Pointer};
use crate::history_args::HistoryArgs;
use crate::releases::UnverifiedReleaseRow;
use crate::survey::Survey;

/// How many broken settings files a brief report names.
const TOP_FILES: usize = 3;

#[derive(Serialize)]
pub struct EvidenceReport {
    totals: Totals,
    window: Span,
    agreement: Agreement,
    projects: Vec<ProjectRow>,
    settings: Vec<FileRow>,
    damage: Vec<DamageRow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unverified_releases: Vec<UnverifiedReleaseRow>,
    /// Where the logs were looked for, if none was found.
    #[serde(skip)]
    searched: Option<Masked>,
}

#[derive(Serialize)]
struct Totals {
    calls: u64,
    sessions: usize,
    projects: usize,
    files: usize,
    bytes: u64,
    subagent_calls: usize,
    duplicates: usize,
    bad_lines: usize,
    unreadable_files: usize,
    commands_not_understood: u64,
    calls_in_assumed_mode: u64,
    outcomes: BTreeMap<&'static str, u64>,
}

#[derive(Serialize)]
struct Span {
    first: Option<Timestamp>,
    last: Option<Timestamp>,
    days: i64,
    retention_days: Option<u32>,
    subagents_included: bool,
    #[serde(skip)]
    retention_setting: &'static str,
}

#[derive(Serialize)]
struct Agreement {
    compared: u64,
    agreed: u64,
    differences: Vec<Difference>,
}

#[derive(Serialize)]
struct Difference {
    recorded: Decision,
    decided: Decision,
    calls: u64,
    latest: Pointer,
}

#[derive(Serialize)]
struct ProjectRow {
    directory: Masked,
    agent: &'static str,
    calls: u64,
    /// `own`, `main-checkout` or `unknown`.
    settings: &'static str,
}

#[derive(Serialize)]
struct FileRow {
    file: Masked,
    layer: Layer,
    state: &'static str,
    problems: Vec<ProblemRow>,
}

#[derive(Serialize)]
struct ProblemRow {
    line: Option<u32>,
    message: Masked,
}

#[derive(Serialize)]
struct DamageRow {
    /// Its name alone: the folder's spells the home path.
    file: Masked,
    line: Option<u32>,
    lines: usize,
    problem: Masked,
    #[serde(skip)]
    is_lost: bool,
}

/// The day in UTC.
pub fn day(time: Timestamp) -> Masked {
    TimeZone::UTC.to_datetime(time).date().into()
}

impl EvidenceReport {
    pub fn new(survey: &Survey, windows: &[Window], tally: &Tally, args: &HistoryArgs, names: &Names<'_>) -> Self {
        let history = &survey.history;
        let whole = windows.iter().fold(Window::default(), |all, window| all.with(*window));
        let projects = history.projects.iter().zip(&survey.settings);
        let retentions = projects.filter_map(|(project, settings)| project.owner().retention(settings));
        let retention = retentions.min_by_key(|retention| retention.days);
        let differences: Vec<_> = (tally.disagreed.iter())
            .map(|(&(recorded, decided), &(calls, at))| Difference {
                recorded,
                decided,
                calls,
                latest: names.pointer(at),
            })
            .collect();
        let found =
            args.agents().into_iter().filter(|agent| history.projects.iter().any(|it| it.agent == agent.name()));
        let folders = found.flat_map(|agent| agent.log_folders(&survey.machine));
        Self {
            totals: Totals {
                calls: whole.calls,
                sessions: history.sessions.len(),
                projects: windows.iter().filter(|window| window.calls > 0).count(),
                files: history.logs.len(),
                bytes: history.logs.iter().map(|log| log.bytes).sum(),
                subagent_calls: history.calls.iter().filter(|row| history.context(row.place).subagent).count(),
                duplicates: history.duplicates,
                bad_lines: history.bad_lines(),
                unreadable_files: history.unreadable_logs(),
                commands_not_understood: tally.not_understood,
                calls_in_assumed_mode: tally.assumed_modes,
                outcomes: tally.outcomes.iter().map(|(outcome, calls)| (outcome.name(), *calls)).collect(),
            },
            window: Span {
                first: whole.ends.map(|(first, _)| first),
                last: whole.ends.map(|(_, last)| last),
                days: whole.days(),
                retention_days: retention.map(|retention| retention.days),
                retention_setting: retention.map_or("", |retention| retention.setting),
                subagents_included: !args.no_include_subagents,
            },
            agreement: Agreement {
                compared: tally.agreed + differences.iter().map(|difference| difference.calls).sum::<u64>(),
                agreed: tally.agreed,
                differences,
            },
            projects: project_rows(survey, windows, names),
            settings: file_rows(survey, names),
            damage: history.damage.iter().map(|damage| DamageRow::new(damage, names)).collect(),
            unverified_releases: UnverifiedReleaseRow::collect_rows(history),
            searched: (history.logs.is_empty() && history.damage.is_empty())
                .then(|| Masked::join(folders.map(|folder| names.private(&folder, "the usual folder")), ", ")),
        }
    }

    pub fn title(&self) -> Text {
        let Totals { calls, sessions, projects, .. } = self.totals;
        let summary = match self.window.first.zip(self.window.last) {
            Some((first, last)) => {
                let counts = [plural(calls, "call"), plural(sessions, "session"), plural(projects, "project")];
                text!("{}, {} to {}", Masked::join(counts, ", "), day(first), day(last))
            }
            None if self.totals.unreadable_files > 0 => "no readable calls".into(),
            None => "no calls".into(),
        };
        line!["leastwise audit  ", Style::Dim.of(summary)]
    }

    /// What must be put right before the rest can be trusted.
    pub fn steps(&self, is_brief: bool) -> Vec<Text> {
        let broken: Vec<_> = self.settings.iter().filter(|file| file.state != "loaded").collect();
        let named = if is_brief { broken.len().min(TOP_FILES) } else { broken.len() };
        let mut steps: Vec<_> = broken[..named].iter().map(|file| file.step()).collect();
        if named < broken.len() {
            steps.push(line![
                Style::Bad.of("Fix"),
                text!(" {} (--verbose).", plural(broken.len() - named, "more broken file"))
            ]);
        }
        if let Some(unread) = self.damage.iter().find(|damage| damage.lines == 0) {
            let files = plural(self.totals.unreadable_files, "unreadable log");
            let what =
                text!(" {}, such as {}: {}. Until then, no rule counts as unused.", files, unread.file, unread.problem);
            steps.push(line![Style::Bad.of("Look at"), what]);
        }
        if let Some(folders) = &self.searched {
            let what =
                text!(" in {}. Name its folder with `--projects-dir`, or try `leastwise audit --demo`.", folders);
            steps.push(line![Style::Warn.of("No history"), what]);
        }
        steps.extend(self.unverified_releases.iter().map(UnverifiedReleaseRow::format_warning));
        steps
    }

    pub fn draw(&self, document: &mut Document) {
        document.section("EVIDENCE").list(self.remarks());
        let text = Column::text;
        let files = self.settings.iter().map(|file| {
            let problems = Masked::join(file.problems.iter().map(ProblemRow::located), "; ");
            row![file.layer.name(), Style::Code.of(&file.file), file.state, problems]
        });
        document
            .detail("SETTINGS")
            .add(Table::new("settings", ["layer", "file", "state", "problems"].map(text)).rows(files));
        let projects = self.projects.iter().map(|it| row![it.calls, Style::Code.of(&it.directory), it.settings]);
        let columns = [Column::number("calls"), text("project"), text("settings")];
        document.detail("PROJECTS").add(Table::new("projects", columns).rows(projects));
        if !self.agreement.differences.is_empty() {
            let rows =
                self.agreement.differences.iter().map(|it| {
                    row![it.calls, it.recorded, it.decided, text!("{}:{}", it.latest.session, it.latest.line)]
                });
            let columns = [Column::number("calls"), text("recorded"), text("today"), text("latest")];
            document.detail("DIFFERENT DECISIONS").add(Table::new("differences", columns).rows(rows));
        }
        if !self.damage.is_empty() {
            let rows = self.damage.iter().map(|it| row![it.lines, it.located(), &it.problem]);
            let columns = [Column::number("lines"), text("first at"), text("problem")];
            document.detail("DAMAGED LOGS").add(Table::new("damage", columns).rows(rows));
        }
    }

    fn remarks(&self) -> Vec<Masked> {
        let Self { totals, window, agreement, .. } = self;
        let span = if window.days == 0 { "Less than a day".into() } else { plural(window.days, "day") };
        let history = match window.retention_days {
            _ if totals.calls == 0 => "There are no calls to go by, so no rule counts as unused.".into(),
            _ if window.days < ENOUGH_DAYS || totals.calls < ENOUGH_CALLS => {
                text!(
                    "{} of history. It takes {} days and {} calls to call a rule unused.",
                    span,
                    ENOUGH_DAYS,
                    ENOUGH_CALLS
                )
            }
            Some(days) => {
                let limit = text!("logs are deleted after {} (`{}`)", plural(days, "day"), window.retention_setting);
                if window.days > i64::from(days) {
                    text!("{} of history, perhaps with gaps: {}.", span, limit)
                } else {
                    text!("{} of history; {}, so rarer work looks unused.", span, limit)
                }
            }
            None => text!("{} of history.", span),
        };
        let mut remarks = vec![history];
        if agreement.compared > 0 {
            let cause = if agreement.differences.is_empty() { "" } else { " The settings or the agent have changed." };
            let all = plural(agreement.compared, "recorded decision");
            remarks.push(text!("Today's settings repeat {} of {}.{}", count(agreement.agreed), all, cause));
        }
        let gone: Vec<_> = self.projects.iter().filter(|project| project.settings == "unknown").collect();
        if !gone.is_empty() {
            let calls = plural(gone.iter().map(|project| project.calls).sum::<u64>(), "call");
            let projects = plural(gone.len(), "vanished project");
            remarks.push(text!("The settings of {} are unknown: {} judged without them.", projects, calls));
        }
        if let Some(first) = self.damage.iter().find(|damage| damage.lines > 0 && damage.is_lost) {
            remarks.push(text!(
                "{}, such as {} ({}).",
                plural(totals.bad_lines, "damaged log line"),
                first.located(),
                first.problem
            ));
        }
        if totals.commands_not_understood > 0 {
            remarks.push(text!("{} could not be fully parsed.", plural(totals.commands_not_understood, "command")));
        }
        if !window.subagents_included {
            remarks.push("Subagents are left out, so rules that only they use look unused.".into());
        }
        remarks
    }
}

fn project_rows(survey: &Survey, windows: &[Window], names: &Names<'_>) -> Vec<ProjectRow> {
    let row = |(index, project): (usize, &leastwise_agents::history::Project)| ProjectRow {
        directory: names.project(index),
        agent: project.agent,
        calls: windows[index].calls,
        settings: match &survey.settings[index].project {
            Some(directory) if *directory == project.directory => "own",
            Some(_) => "main-checkout",
            None => "unknown",
        },
    };
    let mut rows: Vec<_> = survey.history.projects.iter().enumerate().map(row).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.calls));
    rows
}

fn file_rows(survey: &Survey, names: &Names<'_>) -> Vec<FileRow> {
    let rows = survey.files().into_iter().map(|file| FileRow {
        file: names.file(&file.path),
        layer: file.layer,
        state: match file.state {
            FileState::Discarded => "discarded",
            FileState::Unreadable => "unreadable",
            FileState::Loaded | FileState::Absent => "loaded",
        },
        problems: (file.problems.iter())
            .map(|problem| ProblemRow { line: problem.line, message: names.private(&problem.message, "invalid") })
            .collect(),
    });
    rows.collect()
}

impl FileRow {
    fn step(&self) -> Text {
        let cause = self.problems.first().map(ProblemRow::located).unwrap_or_default();
        let effect = match (self.state, self.layer) {
            ("discarded", Layer::Managed) => "Tell your administrator.",
            ("discarded", _) => "The agent discards it, and may lose its deny rules.",
            _ => "Its rules are unknown.",
        };
        line![Style::Bad.of("Fix"), " ", Style::Code.of(&self.file), text!(" ({}). {}", cause, effect)]
    }
}

impl ProblemRow {
    fn located(&self) -> Masked {
        self.line.map_or_else(|| self.message.clone(), |line| text!("line {}: {}", line, self.message))
    }
}

impl DamageRow {
    fn new(damage: &Damage, names: &Names<'_>) -> Self {
        Self {
            file: names.private(path::name(&leastwise_agents::portable(&damage.path)), "<log>"),
            line: (!matches!(damage.kind, DamageKind::Unreadable(_))).then_some(damage.line),
            lines: damage.lines,
            is_lost: damage.kind != DamageKind::Joined,
            problem: Masked::new(&damage.kind.to_string()),
        }
    }

    fn located(&self) -> Masked {
        self.line.map_or_else(|| self.file.clone(), |line| text!("{}:{}", self.file, line))
    }
}
