//! The report of `diff`.

use leastwise_model::{Check, Masked, text};
use leastwise_policy::proof::Change;
use leastwise_report::{Column, Document, Findings, Format, Style, Table, Text, count, line, plural, row};
use serde::Serialize;

use super::Args;
use super::impact::Impact;
use crate::review::{Naming, Review};

/// The JSON of docs/schemas/diff.schema.json.
#[derive(Serialize)]
struct Report {
    schema_version: u32,
    change: &'static str,
    old: Masked,
    new: Masked,
    /// The modes asked for; empty for all.
    modes: Vec<Masked>,
    #[serde(flatten)]
    review: Review,
    history: Option<Impact>,
}

pub fn emit(
    args: &Args,
    [old, new]: [Masked; 2],
    review: Review,
    history: Option<Impact>,
    naming: Naming<'_>,
) -> anyhow::Result<()> {
    let modes = args.mode.iter().map(|name| Masked::new(name)).collect();
    let report = Report { schema_version: 1, change: review.change().name(), old, new, modes, review, history };
    let document = |format| {
        let mut document = report.document();
        if format == Format::Sarif {
            let renamed = args.git_ref.is_none().then_some([&report.old, &report.new]);
            let changes = report.review.list_occurrences(naming, renamed).into_iter();
            let all = Check::group_findings(changes.map(|change| (change.check, change.evidence)));
            document.add(Findings { all, brief: None });
        }
        document
    };
    args.output.emit_each(document, &report)
}

impl Report {
    fn document(&self) -> Document {
        let review = &self.review;
        let mut document =
            Document::new(line!["leastwise diff  ", Style::Dim.of(text!("{} → {}", self.old, self.new))]);
        let verdict = line![self.verdict(), self.reservation()];
        document.coverage = Some(Masked::new(&verdict.plain()));
        document.paragraph(verdict);
        review.draw(&mut document);
        if let Some(history) = &self.history {
            history.draw(&mut document);
        }
        document
    }

    /// What a reader who stops at a good verdict would miss.
    fn reservation(&self) -> Text {
        let has_side_effects = self.review.change() <= Change::Narrower && !self.review.side_effects.is_empty();
        if has_side_effects { line![" See the side effects below."] } else { Text::default() }
    }

    fn verdict(&self) -> Text {
        let review = &self.review;
        let modes = match &self.modes[..] {
            [] => "in any mode".into(),
            named => text!("in the starting mode or {}", Masked::join(named, " or ")),
        };
        match review.change() {
            Change::Same => {
                line![Style::Good.of("Same."), text!(" Proved: the settings grant the same calls, {}.", modes)]
            }
            Change::Narrower => {
                line![Style::Good.of("Narrower."), text!(" Proved: the settings grant nothing new, {}.", modes)]
            }
            Change::Unknown => line![
                Style::Warn.of("Unknown."),
                text!(
                    " {} may grant more: code that runs without a prompt, or settings that no proof covers.",
                    plural(review.unknown.len(), "change")
                )
            ],
            Change::Wider if review.loosened.iter().any(|it| it.is_in_starting_mode) => {
                line![Style::Bad.of("Wider."), " The calls below are made up, one for each change that loosens."]
            }
            Change::Wider => line![
                Style::Bad.of("Wider."),
                " The calls below are made up, and each needs another mode than the one that sessions start in.",
                " `--mode` limits the modes that count."
            ],
        }
    }
}

impl Impact {
    fn draw(&self, document: &mut Document) {
        let moves = self.moves.iter().map(|it| text!("{} from {} to {}", count(it.calls), it.before, it.after));
        let calls = plural(self.calls, "past call");
        document.section("HISTORY").paragraph(match self.loosened + self.tightened {
            0 => text!("Judged by these files alone, none of {} would change.", calls),
            some => text!(
                "Judged by these files alone, {} of {} would change: {}.",
                count(some),
                calls,
                Masked::join(moves, ", ")
            ),
        });
        if self.refused_now_allowed > 0 {
            let refused =
                text!("{} that you refused would now run with no prompt.", plural(self.refused_now_allowed, "call"));
            let rows = self.refusals.iter().map(|it| row![it.day, Style::Code.of(&it.session), it.line]);
            let columns = [Column::text("day"), Column::text("session"), Column::number("line")];
            document.paragraph(Style::Bad.of(refused)).add(Table::new("refusals", columns).rows(rows).top(5));
        }
        if self.bad_lines > 0 {
            document.paragraph(text!("{} could not be read.", plural(self.bad_lines, "log line")));
        }
    }
}
