//! A review as tables.

use leastwise_model::{Masked, text};
use leastwise_report::{Column, Document, Style, Table, Text, line, row};

use super::{Cause, Remark, Review, Shift};

const TOP: usize = 25;

impl Review {
    pub fn draw(&self, document: &mut Document) {
        if !self.loosened.is_empty() {
            document.section("LOOSENED").add(shifts("loosened", &self.loosened));
        }
        if !self.unknown.is_empty() {
            document.section("NOT PROVED").add(remarks("unknown", &self.unknown));
        }
        if !self.tightened.is_empty() {
            document.section("TIGHTENED").add(shifts("tightened", &self.tightened));
        }
        self.draw_notes(document);
    }

    /// What leaves the verdict alone.
    pub fn draw_notes(&self, document: &mut Document) {
        if !self.side_effects.is_empty() {
            let what = "These calls are looser, though the settings grant nothing new. `diff --mode auto` counts them.";
            document.section("SIDE EFFECTS").paragraph(what).add(shifts("side_effects", &self.side_effects));
        }
        if !self.notes.is_empty() {
            document.section("NOTES").add(remarks("notes", &self.notes));
        }
    }
}

fn shifts(name: &'static str, shifts: &[Shift]) -> Table {
    let has_circumstances = shifts.iter().any(|it| !it.circumstances().as_str().is_empty());
    let rows = shifts.iter().map(|it| {
        let change = line![Style::from(it.before).of(it.before), " → ", Style::from(it.after).of(it.after)];
        let mut cells = row![Style::Code.of(&it.call.text), change, causes(&it.causes), places(&it.causes)];
        cells.splice(2..2, has_circumstances.then(|| it.circumstances().into()));
        cells
    });
    let headings = ["example", "decision", "when", "because", "where"].into_iter();
    Table::new(name, headings.filter(|it| has_circumstances || *it != "when").map(Column::text)).rows(rows).top(TOP)
}

fn remarks(name: &'static str, remarks: &[Remark]) -> Table {
    let rows = remarks.iter().map(|it| row![causes(&it.causes), places(&it.causes), &it.reason]);
    Table::new(name, ["change", "where", "why"].map(Column::text)).rows(rows).top(TOP)
}

fn causes(causes: &[Cause]) -> Text {
    causes.iter().enumerate().fold(Text::default(), |all, (at, cause)| {
        line![
            all,
            if at > 0 { ", " } else { "" },
            cause.label(),
            " ",
            Style::Code.of(&cause.text),
            cause.format_values()
        ]
    })
}

fn places(causes: &[Cause]) -> Text {
    let place = |it: &Cause| it.place().map(|place| if it.edit == "removed" { text!("was {}", place) } else { place });
    Style::Dim.of(Masked::join(causes.iter().filter_map(place), ", "))
}
