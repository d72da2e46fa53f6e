//! How much history a report rests on, and how it points at a day or a line of that.

use jiff::civil::Date;
use leastwise_agents::FileState;
use leastwise_agents::history::Place;
use leastwise_model::{Masked, text};
use leastwise_report::{Document, Style, Text, line, plural};
use serde::Serialize;

use crate::demo;
use crate::releases::UnverifiedReleaseRow;
use crate::survey::Survey;

#[derive(Serialize)]
pub struct Extent {
    files: usize,
    calls: usize,
    first_day: Option<Date>,
    last_day: Option<Date>,
    bad_lines: usize,
    unreadable_files: usize,
    unusable_settings: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unverified_releases: Vec<UnverifiedReleaseRow>,
}

impl Extent {
    pub fn of(survey: &Survey) -> Self {
        let history = &survey.history;
        Self {
            files: history.logs.len(),
            unverified_releases: UnverifiedReleaseRow::collect_rows(history),
            calls: history.calls.len(),
            first_day: history.calls.first().map(|row| row.place.day()),
            last_day: history.calls.last().map(|row| row.place.day()),
            bad_lines: history.bad_lines(),
            unreadable_files: history.unreadable_logs(),
            unusable_settings: survey.files().iter().filter(|file| file.state != FileState::Loaded).count(),
        }
    }

    /// A report of `command` that starts by saying what could not be read.
    pub fn document(&self, command: &'static str) -> Document {
        let days = self.first_day.zip(self.last_day).map(|(first, last)| text!(", {} to {}", first, last));
        let summary =
            text!("{} in {}{}", plural(self.calls, "call"), plural(self.files, "log"), days.unwrap_or_default());
        let mut document = Document::new(line!["leastwise ", command, "  ", Style::Dim.of(summary)]);
        for warning in self.warnings() {
            document.paragraph(warning);
        }
        document
    }

    /// What could not be read.
    pub fn warnings(&self) -> Vec<Text> {
        let mut warnings = Vec::new();
        if self.files == 0 {
            warnings
                .push(line![Style::Warn.of("No history."), " Name its folder with `--projects-dir`, or try `--demo`."]);
        }
        let gaps =
            [(self.bad_lines, "log line"), (self.unreadable_files, "log"), (self.unusable_settings, "settings file")];
        let gaps: Vec<_> =
            gaps.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| plural(count, noun)).collect();
        if !gaps.is_empty() {
            let gaps = text!(
                " {} could not be used. {} names them.",
                Masked::join(gaps, " and "),
                demo::command("audit --verbose")
            );
            warnings.push(line![Style::Warn.of("Incomplete:"), gaps]);
        }
        warnings.extend(self.unverified_releases.iter().map(UnverifiedReleaseRow::format_warning));
        warnings
    }
}

/// Where something stands in the logs. Only `--show-local-names` prints one.
#[derive(Serialize)]
pub struct LogLine {
    session: Masked,
    /// The file's name alone: its folder spells the project's path.
    transcript: Masked,
    line: u32,
}

impl LogLine {
    pub fn at(survey: &Survey, place: Place) -> Self {
        let history = &survey.history;
        let name = history.logs[history.context(place).log].path.file_name().unwrap_or_default().to_string_lossy();
        Self { session: Masked::new(history.session(place)), transcript: Masked::new(&name), line: place.line }
    }

    pub fn text(&self) -> Text {
        Style::Code.of(text!("{}:{}", self.transcript, self.line))
    }
}

/// A day in a table.
pub fn day_cell(day: Option<Date>) -> Masked {
    day.map_or("-".into(), Masked::from)
}

/// `amount` for each of `hours`, to three decimals.
pub fn rate(amount: u64, hours: usize) -> f64 {
    (amount as f64 / hours.max(1) as f64 * 1000.0).round() / 1000.0
}
