//! The report as GitHub's Markdown. Users' text can make no link, mention, tag or table cell.

use leastwise_model::{Finding, Masked, Place, text};

use crate::document::{TOP_EVIDENCE, shown};
use crate::{Block, Document, Style, Table, Text, count};

pub(crate) fn draw(document: &Document, verbose: bool) -> String {
    let heading = |level: &str, text: &Text| match inline(text) {
        text if text.is_empty() => text,
        text => format!("{level} {text}\n"),
    };
    let mut parts = vec![heading("##", &document.title)];
    for section in document.sections.iter().filter(|section| verbose || !section.is_detail) {
        parts.push(heading("###", &section.heading));
        parts.extend(section.blocks.iter().map(|it| block(it, verbose)));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn block(block: &Block, verbose: bool) -> String {
    match block {
        Block::Subheading(text) => format!("#### {}\n", inline(text)),
        Block::Paragraph(text) => inline(text) + "\n",
        Block::List(items) => items.iter().map(|item| format!("- {}\n", inline(item))).collect(),
        Block::Code(language, lines) => {
            fenced(language, &lines.iter().map(|line| format!("{line}\n")).collect::<String>())
        }
        Block::Table(it) | Block::Grid(it) | Block::Figures(it) => table(it, verbose),
        Block::Chart(chart) | Block::Timeline(chart) => {
            let width = chart.bars.iter().map(|(label, _)| label.as_str().chars().count()).max().unwrap_or(0);
            let bar = |(label, amount): &(Masked, u64)| {
                format!("{label:0$} {1:>9} {2}\n", width.min(60), count(*amount), chart.bar(*amount, 30))
            };
            fenced("text", &chart.bars.iter().map(bar).collect::<String>())
        }
        Block::Findings(findings) => findings.all.iter().map(|it| finding(it, verbose)).collect::<Vec<_>>().join("\n"),
    }
}

fn table(table: &Table, verbose: bool) -> String {
    let (rows, left_out) = shown(&table.rows, table.top, verbose);
    if rows.is_empty() {
        return more(left_out);
    }
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let cell = |text: &Text| inline(text).replace('|', "\\|");
    let mut drawn = line(table.columns.iter().map(|column| cell(&(&column.heading).into())).collect());
    drawn +=
        &line(table.columns.iter().map(|column| if column.is_number { "--:" } else { "---" }.to_owned()).collect());
    drawn.extend(rows.iter().map(|row| line(row.iter().map(cell).collect())));
    drawn + &more(left_out)
}

fn finding(finding: &Finding, verbose: bool) -> String {
    let times = if finding.count > 1 { format!(" ×{}", count(finding.count)) } else { String::new() };
    let title = prose(finding.title.as_str());
    let mut drawn = format!("**{}: {title}**{times} (`{}`)\n\n", finding.severity, finding.id);
    let (evidence, left_out) = shown(&finding.evidence, TOP_EVIDENCE, verbose);
    for evidence in evidence {
        let place = evidence.place.as_ref().map(|place| code(text!("{}", place).as_str()) + ": ");
        drawn += &format!("- {}{}\n", place.unwrap_or_default(), prose(evidence.message.as_str()));
        if let Some(Place::File { source: Some(source), .. }) = &evidence.place {
            drawn += &format!("  - Now: {}\n", code(source.as_str()));
        }
        if let Some(fix) = &evidence.fix {
            drawn += &format!("  - Write: {}\n", code(fix.as_str()));
        }
    }
    drawn + &more(left_out) + &format!("\n{} {}\n", prose(finding.why), prose(finding.remedy))
}

fn more(left_out: usize) -> String {
    if left_out == 0 { String::new() } else { format!("\n… and {} more.\n", count(left_out)) }
}

fn inline(text: &Text) -> String {
    let mut drawn = String::new();
    for (style, piece) in text.0.iter().map(|(style, piece)| (style, piece.as_str())) {
        let piece = match style {
            _ if piece.trim().is_empty() => piece.to_owned(),
            Style::Code => code(piece),
            Style::Strong | Style::Bad => {
                piece.replacen(piece.trim(), "\0", 1).replace('\0', &format!("**{}**", prose(piece.trim())))
            }
            _ => prose(piece),
        };
        // Two code spans that touch would read as one longer fence.
        drawn.extend((drawn.ends_with('`') && piece.starts_with('`')).then_some(' '));
        drawn += &piece;
    }
    let drawn = drawn.trim();
    let marker = drawn.trim_start_matches(|it: char| it.is_ascii_digit());
    let starts_list =
        if marker.len() < drawn.len() { [". ", ") "] } else { ["- ", "+ "] }.iter().any(|it| marker.starts_with(it));
    if starts_list || drawn.starts_with("---") {
        return format!("{}\\{marker}", &drawn[..drawn.len() - marker.len()]);
    }
    drawn.to_owned()
}

/// Pairs of backticks mark code, as in every message. Outside them nothing is markup.
fn prose(text: &str) -> String {
    let parts: Vec<_> = text.split('`').collect();
    if parts.len() % 2 == 0 || parts.iter().skip(1).rev().skip(1).any(|part| part.is_empty()) {
        return escape(text);
    }
    parts.iter().enumerate().map(|(at, part)| if at % 2 == 1 { code(part) } else { escape(part) }).collect()
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for word in text.split_inclusive(' ') {
        // No escape keeps GitHub from linking these, but a code span does.
        if word.contains(['@', '#']) || word.contains("://") || word.contains("www.") {
            escaped += &(code(word.trim_end()) + &word[word.trim_end().len()..]);
            continue;
        }
        for character in word.chars() {
            escaped.extend("\\`*_[]<>&~$".contains(character).then_some('\\'));
            escaped.push(character);
        }
    }
    escaped
}

fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|it| it != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

fn code(text: &str) -> String {
    let (fence, space) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

fn fenced(language: &str, lines: &str) -> String {
    let fence = fence(lines, 3);
    format!("{fence}{language}\n{lines}{fence}\n")
}
