//! The report's tables for scripts and spreadsheets. Each row starts with its table's name.

use leastwise_model::text;

use crate::{Block, Document, Text};

pub(crate) fn draw(document: &Document) -> String {
    let mut tables = Vec::new();
    for block in document.blocks() {
        let (name, headings, rows): (_, Vec<_>, Vec<Vec<String>>) = match block {
            Block::Table(table) | Block::Grid(table) | Block::Figures(table) => (
                table.name,
                table.columns.iter().map(|column| column.heading.as_str()).collect(),
                table.rows.iter().map(|row| row.iter().map(Text::plain).collect()).collect(),
            ),
            Block::Chart(chart) | Block::Timeline(chart) => {
                let rows = chart.bars.iter().map(|(label, amount)| vec![label.to_string(), amount.to_string()]);
                (chart.name, vec!["label", "count"], rows.collect())
            }
            Block::Findings(findings) => {
                let rows = findings.all.iter().flat_map(|finding| {
                    let some = finding.evidence.iter().map(Some);
                    some.chain(finding.evidence.is_empty().then_some(None)).map(|evidence| {
                        let place = evidence.and_then(|it| it.place.as_ref()).map(|place| text!("{}", place));
                        let message = evidence.map(|it| it.message.clone());
                        let (id, title) = (finding.id.into(), finding.title.clone());
                        [
                            id,
                            finding.severity.into(),
                            title,
                            finding.count.into(),
                            place.unwrap_or_default(),
                            message.unwrap_or_default(),
                        ]
                        .map(|cell| cell.to_string())
                        .to_vec()
                    })
                });
                ("findings", vec!["id", "severity", "title", "count", "place", "message"], rows.collect())
            }
            Block::Subheading(_) | Block::Paragraph(_) | Block::List(_) | Block::Code(..) => continue,
        };
        let mut table = line("table", &headings);
        table.extend(rows.iter().map(|row| line(name, row)));
        tables.push(table);
    }
    let coverage =
        |summary: &leastwise_model::Masked| line("table", &["summary"]) + &line("coverage", &[summary.as_str()]);
    tables.extend(document.coverage.as_ref().map(coverage));
    tables.join("\n")
}

fn line(first: &str, cells: &[impl AsRef<str>]) -> String {
    let mut line = first.to_owned();
    for cell in cells.iter().map(AsRef::as_ref) {
        // A spreadsheet would run the cell as a formula, or read on to the next quote.
        let is_active = cell.len() > 1 && cell.starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
        line.extend(["\t", if is_active || cell.starts_with('"') { "'" } else { "" }, cell]);
    }
    line + "\n"
}
