//! The report for people at a terminal.

mod wrap;

use anstyle::AnsiColor;
use leastwise_model::{Evidence, Finding, Masked, Place, text};
use unicode_width::UnicodeWidthStr;
use wrap::{Line, fit, unwrapped, width_of, wrap};

use crate::document::{TOP_EVIDENCE, shown};
use crate::{Block, Chart, Column, Document, Findings, Style, Table, Text, count, line};

const GAP: usize = 2;
/// Longer lines of prose are hard to follow, however wide the terminal is.
const PROSE_WIDTH: usize = 120;
/// The longest severity and the gap after it.
const SEVERITY_WIDTH: usize = 10;

pub(crate) fn draw(document: &Document, width: usize, colour: bool, verbose: bool) -> String {
    let mut page = Page { output: String::new(), width: width.max(40), colour, verbose };
    page.heading(&document.title);
    for section in document.sections.iter().filter(|section| verbose || !section.is_detail) {
        let has_heading = !section.heading.plain().is_empty();
        if has_heading {
            page.blank();
            page.heading(&section.heading);
        }
        let mut previous = None;
        for block in &section.blocks {
            if previous.is_some_and(|previous| !matches!(previous, &Block::Paragraph(_))) {
                page.blank();
            }
            page.block(block, if has_heading { GAP } else { 0 });
            previous = Some(block);
        }
    }
    page.output.truncate(page.output.trim_end().len());
    page.output + "\n"
}

struct Page {
    output: String,
    width: usize,
    colour: bool,
    verbose: bool,
}

impl Page {
    fn write(&mut self, line: &[(Style, &str)]) {
        for (style, piece) in line {
            let paint = match style {
                Style::Strong => anstyle::Style::new().bold(),
                Style::Dim => anstyle::Style::new().dimmed(),
                Style::Code => AnsiColor::Cyan.on_default(),
                Style::Good => AnsiColor::Green.on_default(),
                Style::Warn => AnsiColor::Yellow.on_default(),
                Style::Bad => AnsiColor::Red.on_default(),
                Style::Plain => anstyle::Style::new(),
            };
            if self.colour && !piece.is_empty() {
                self.output += &format!("{paint}{piece}{paint:#}");
            } else {
                self.output += piece;
            }
        }
    }

    fn pad(&mut self, columns: usize) {
        self.output.extend(std::iter::repeat_n(' ', columns));
    }

    fn end_line(&mut self) {
        self.output.truncate(self.output.trim_end_matches(' ').len());
        self.output.push('\n');
    }

    fn blank(&mut self) {
        if !self.output.is_empty() && !self.output.ends_with("\n\n") {
            self.output.push('\n');
        }
    }

    /// Writes `text` after `label`, with its further lines starting under its first.
    fn hanging(&mut self, indent: usize, label: &Text, text: &Text) {
        let label = unwrapped(label);
        let width = if self.width == usize::MAX { self.width } else { self.width.min(PROSE_WIDTH) };
        for (number, line) in wrap(text, width.saturating_sub(indent + width_of(&label)).max(20)).iter().enumerate() {
            self.pad(indent);
            if number == 0 {
                self.write(&label);
            } else {
                self.pad(width_of(&label));
            }
            self.write(line);
            self.end_line();
        }
    }

    fn prose(&mut self, indent: usize, text: &Text) {
        self.hanging(indent, &Text::default(), text);
    }

    fn heading(&mut self, heading: &Text) {
        let strengthen = |(style, piece): &(Style, Masked)| {
            (if *style == Style::Plain { Style::Strong } else { *style }, piece.clone())
        };
        if !heading.plain().is_empty() {
            self.prose(0, &Text(heading.0.iter().map(strengthen).collect()));
        }
    }

    fn left_out(&mut self, indent: usize, number: usize) {
        if number > 0 {
            self.prose(indent, &Style::Dim.of(text!("… and {} more (--verbose)", count(number))));
        }
    }

    fn block(&mut self, block: &Block, indent: usize) {
        match block {
            Block::Subheading(text) | Block::Paragraph(text) => self.prose(indent, text),
            Block::List(items) => items.iter().for_each(|item| self.hanging(indent, &"- ".into(), item)),
            Block::Code(language, lines) => {
                for line in lines {
                    let style = match (*language, line.as_str().chars().next()) {
                        ("diff", Some('+')) => Style::Good,
                        ("diff", Some('-')) => Style::Bad,
                        _ => Style::Plain,
                    };
                    self.pad(indent + GAP);
                    self.write(&[(style, line.as_str())]);
                    self.end_line();
                }
            }
            Block::Table(table) | Block::Grid(table) | Block::Figures(table) => self.table(table, indent),
            Block::Chart(chart) | Block::Timeline(chart) => self.chart(chart, indent),
            Block::Findings(findings) => self.findings(findings, indent),
        }
    }

    fn table(&mut self, table: &Table, indent: usize) {
        let (rows, left_out) = shown(&table.rows, table.top, self.verbose);
        if rows.is_empty() {
            return self.left_out(indent, left_out);
        }
        let headings: Vec<_> = table.columns.iter().map(|column| Style::Dim.of(&column.heading)).collect();
        let has_headings = table.columns.iter().any(|column| !column.heading.as_str().is_empty());
        let (records, rows) = (rows, has_headings.then_some(&headings).into_iter().chain(rows));
        let natural = |column: usize| rows.clone().filter_map(|row| Some(width_of(&unwrapped(row.get(column)?)))).max();
        let widths: Vec<_> = (0..table.columns.len()).map(|column| natural(column).unwrap_or(0)).collect();
        let room = self.width.saturating_sub(indent + GAP * widths.len().saturating_sub(1));
        let Some(widths) = fit(&widths, |column| !table.columns[column].is_number, room) else {
            records.iter().for_each(|row| self.record(&table.columns, row, indent));
            return self.left_out(indent, left_out);
        };
        for row in rows {
            let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| wrap(cell, *width)).collect();
            for number in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                self.pad(indent);
                for ((cell, width), column) in cells.iter().zip(&widths).zip(&table.columns) {
                    let line: &Line<'_> = &cell.get(number).cloned().unwrap_or_default();
                    // Padding to one enormous cell would multiply its size by the number of rows.
                    let spare = (*width).min(400).saturating_sub(width_of(line));
                    self.pad(if column.is_number { spare } else { 0 });
                    self.write(line);
                    self.pad(if column.is_number { GAP } else { spare + GAP });
                }
                self.end_line();
            }
        }
        self.left_out(indent, left_out);
    }

    /// A row of a table that is too wide for columns: its cells in a run, each after its heading.
    fn record(&mut self, columns: &[Column], row: &[Text], indent: usize) {
        let mut lines: Vec<Text> = Vec::new();
        for (column, cell) in columns.iter().zip(row).filter(|(_, cell)| !cell.plain().is_empty()) {
            let label = if column.heading.as_str().is_empty() { "".into() } else { text!("{}: ", column.heading) };
            let field = Style::Dim.of(label) + cell.clone();
            let needed = indent + 2 * GAP + width_of(&unwrapped(&field));
            match lines.last_mut().filter(|line| width_of(&unwrapped(line)) + needed <= self.width.min(PROSE_WIDTH)) {
                Some(line) => *line = std::mem::take(line) + "  " + field,
                None => lines.push(field),
            }
        }
        for (number, line) in lines.iter().enumerate() {
            self.hanging(indent, &if number == 0 { "- " } else { "  " }.into(), line);
        }
    }

    fn chart(&mut self, chart: &Chart, indent: usize) {
        let bars: Vec<_> = chart
            .bars
            .iter()
            .map(|(label, amount)| (label.clone().shortened(self.width / 3), count(*amount), *amount))
            .collect();
        let label_width = bars.iter().map(|(label, ..)| label.as_str().width()).max().unwrap_or(0);
        let number_width = bars.iter().map(|(_, number, _)| number.as_str().len()).max().unwrap_or(0);
        let room = self.width.saturating_sub(indent + label_width + number_width + 2 * GAP).clamp(1, 40);
        for (label, number, amount) in &bars {
            self.pad(indent);
            self.write(&[(Style::Plain, label.as_str())]);
            self.pad(label_width - label.as_str().width() + GAP + number_width - number.as_str().len());
            self.write(&[
                (Style::Plain, number.as_str()),
                (Style::Plain, "  "),
                (Style::Code, &chart.bar(*amount, room)),
            ]);
            self.end_line();
        }
    }

    fn findings(&mut self, findings: &Findings, indent: usize) {
        let (listed, left_out) = shown(&findings.all, findings.brief.unwrap_or(usize::MAX), self.verbose);
        let is_brief = findings.brief.is_some() && !self.verbose;
        for (number, finding) in listed.iter().enumerate() {
            if number > 0 && !is_brief {
                self.blank();
            }
            let severity = Style::from(finding.severity).of(text!("{:10}", finding.severity));
            let times = if finding.count > 1 { text!(" ×{}", count(finding.count)) } else { Masked::default() };
            let title = line![Style::Strong.of(&finding.title), times, Style::Dim.of(text!(" [{}]", finding.id))];
            self.hanging(indent, &severity, &title);
            if !is_brief {
                self.explain(finding, indent + GAP);
            } else if let Some(evidence) = finding.evidence.first() {
                let room = self.width.saturating_sub(indent + SEVERITY_WIDTH);
                self.prose(
                    indent + SEVERITY_WIDTH,
                    &Style::Dim.of(evidence.message.clone().shortened(room.min(PROSE_WIDTH - indent - SEVERITY_WIDTH))),
                );
            }
        }
        self.left_out(indent, left_out);
    }

    fn explain(&mut self, finding: &Finding, indent: usize) {
        let (evidence, left_out) = shown(&finding.evidence, TOP_EVIDENCE, self.verbose);
        evidence.iter().for_each(|evidence| self.evidence(evidence, indent));
        self.left_out(indent, left_out);
        for (label, text) in [("why: ", finding.why), ("fix: ", finding.remedy)] {
            if !text.is_empty() {
                self.hanging(indent, &Style::Dim.of(label), &text.into());
            }
        }
    }

    fn evidence(&mut self, evidence: &Evidence, indent: usize) {
        let message = Text::from(&evidence.message);
        match &evidence.place {
            Some(place @ Place::File { line, source: Some(source), .. }) => {
                self.prose(indent, &Style::Code.of(text!("{}", place)));
                self.hanging(indent, &Style::Dim.of(text!("{:>4} | ", line)), &source.into());
                self.hanging(indent, &Style::Dim.of("     = "), &message);
            }
            Some(place) => {
                self.hanging(indent, &"- ".into(), &line![Style::Code.of(text!("{}", place)), ": ", message])
            }
            None => self.hanging(indent, &"- ".into(), &message),
        }
        if let Some(fix) = &evidence.fix {
            self.hanging(indent, &Style::Dim.of("     = write "), &Style::Good.of(fix));
        }
    }
}
