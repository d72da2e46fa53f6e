//! The report as one page. It is complete without its script, which adds sorting, filters and copying.

mod charts;
mod findings;
mod markup;
mod tables;

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use leastwise_model::Masked;
use markup::{Markup, class, put};
use sha2::{Digest, Sha256};

use crate::{Block, Document, Section, Style, Text};

const STYLE: &str = include_str!("html/page.css");
const SCRIPT: &str = include_str!("html/page.js");
/// With fewer sections, a page needs no table of contents.
const MANY_SECTIONS: usize = 4;

pub(crate) fn draw(document: &Document) -> String {
    let (name, summary) = split(&document.title);
    let name = if name.0.is_empty() { "leastwise".into() } else { name };
    let mut sections: Vec<_> = document.sections.iter().filter(|section| has_content(section)).collect();
    sections.sort_by_key(|section| !section.is_outcome && !is_preamble(section));
    let sections: Vec<_> = sections.iter().zip(anchors(&sections)).collect();

    let link = |(section, anchor): &(&&Section, String)| (name_of(&section.heading), anchor.clone());
    let mut page = Markup { text: String::new(), links: sections.iter().map(link).collect() };
    head(&mut page, document);
    put!(page, "<body>\n<header><h1>");
    page.line(&name);
    put!(page, "</h1><p>");
    page.line(&summary);
    put!(page, "</p></header>\n");
    if sections.len() >= MANY_SECTIONS {
        put!(page, "<nav aria-label=\"Sections\"><ul>");
        for (section, anchor) in sections.iter().filter(|(section, _)| !name_of(&section.heading).is_empty()) {
            let kind = if section.is_detail { "dim" } else { "main" };
            put!(page, "<li><a class=\"{}\" href=\"#{}\">{}</a></li>", kind, anchor, name_of(&section.heading));
        }
        put!(page, "</ul></nav>\n");
    }
    put!(page, "<main>\n");
    for (section, anchor) in &sections {
        page.section(section, anchor);
    }
    put!(page, "</main>\n<footer>Made by leastwise {}. ", env!("CARGO_PKG_VERSION"));
    put!(page, "This page loads nothing and sends nothing.</footer>\n</body>\n</html>\n");
    page.text
}

/// The policy admits this one style sheet and this one script, by their hashes, and no request of any kind.
fn head(page: &mut Markup, document: &Document) {
    // A browser hashes the text after it has dropped the carriage returns of a Windows checkout.
    let [style, script] = [STYLE, SCRIPT].map(|source| source.replace('\r', ""));
    let hash = |source: &str| BASE64_STANDARD.encode(Sha256::digest(source));
    put!(page, "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n");
    put!(
        page,
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'sha256-{}'; \
         script-src 'sha256-{}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'\">\n",
        hash(&style),
        hash(&script)
    );
    put!(page, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    let title = Some(document.title.plain()).filter(|title| !title.is_empty());
    put!(page, "<title>{}</title>\n", title.as_deref().unwrap_or("leastwise"));
    page.text += &format!("<style>{style}</style>\n<script>{script}</script>\n</head>\n");
}

/// A heading's name, and the dim summary after it.
fn split(heading: &Text) -> (Text, Text) {
    let at = heading.0.iter().position(|(style, _)| *style == Style::Dim).unwrap_or(heading.0.len());
    (Text(heading.0[..at].to_vec()), Text(heading.0[at..].to_vec()))
}

/// A terminal's headings are in capitals. A page has type for that.
fn name_of(heading: &Text) -> String {
    let piece = |(style, piece): &(Style, Masked)| match piece.as_str() {
        words if *style == Style::Plain && !words.contains(char::is_lowercase) => {
            let lower = words.to_lowercase().replace("mcp", "MCP");
            words.chars().take(1).chain(lower.chars().skip(1)).collect()
        }
        words => words.to_owned(),
    };
    split(heading).0.0.iter().map(piece).collect::<String>().trim().to_owned()
}

fn anchors(sections: &[&Section]) -> Vec<String> {
    let mut taken = BTreeSet::from([String::new()]);
    let anchor = |(number, section): (usize, &&Section)| {
        let slug = name_of(&section.heading).to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        if taken.insert(slug.clone()) { slug } else { format!("{slug}_{number}") }
    };
    sections.iter().enumerate().map(anchor).collect()
}

/// Whether it only says what the report rests on, or what it could not read.
fn is_preamble(section: &Section) -> bool {
    section.heading.0.is_empty() && section.blocks.iter().all(|block| matches!(block, Block::Paragraph(_)))
}

fn has_content(section: &Section) -> bool {
    let is_empty = |block: &Block| match block {
        Block::Table(table) | Block::Grid(table) | Block::Figures(table) => table.rows.is_empty(),
        Block::Chart(chart) | Block::Timeline(chart) => chart.bars.is_empty(),
        Block::List(items) => items.is_empty(),
        Block::Code(_, lines) => lines.is_empty(),
        Block::Findings(findings) => findings.all.is_empty(),
        Block::Subheading(_) | Block::Paragraph(_) => false,
    };
    !split(&section.heading).1.0.is_empty() || !section.blocks.iter().all(is_empty)
}

/// The colour of a sentence that opens with a verdict.
fn tone(text: &Text) -> Option<Style> {
    text.0.first().map(|(style, _)| *style).filter(|style| matches!(style, Style::Good | Style::Warn | Style::Bad))
}

impl Markup {
    fn section(&mut self, section: &Section, anchor: &str) {
        let name = name_of(&section.heading);
        let is_folded = section.is_detail && !name.is_empty();
        put!(self, "<section id=\"{}\" class=\"{}\">", anchor, if section.is_outcome { "outcome" } else { "part" });
        if is_folded {
            put!(self, "<details><summary>");
        }
        if !name.is_empty() {
            put!(self, "<h2>{} <small>", name);
            self.line(&split(&section.heading).1);
            put!(self, "</small></h2>");
        }
        if is_folded {
            put!(self, "</summary>");
        }
        put!(self, "\n");
        section.blocks.iter().for_each(|block| self.block(block));
        if is_folded {
            put!(self, "</details>");
        }
        put!(self, "</section>\n");
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Subheading(heading) => {
                put!(self, "<h3>{} <small>", name_of(heading));
                self.line(&split(heading).1);
                put!(self, "</small></h3>\n");
            }
            Block::Paragraph(text) => {
                match tone(text) {
                    Some(tone) => put!(self, "<p class=\"verdict is-{}\">", class(tone)),
                    None => put!(self, "<p>"),
                }
                self.line(text);
                put!(self, "</p>\n");
            }
            Block::List(items) => {
                put!(self, "<ul>");
                for item in items {
                    put!(self, "<li>");
                    self.line(item);
                    put!(self, "</li>\n");
                }
                put!(self, "</ul>\n");
            }
            Block::Code(language, lines) => self.code(language, lines),
            Block::Table(table) => self.table(table),
            Block::Grid(table) => self.grid(table),
            Block::Figures(table) => self.figures(table),
            Block::Chart(chart) => self.chart(chart),
            Block::Timeline(chart) => self.timeline(chart),
            Block::Findings(findings) => findings.all.iter().for_each(|finding| self.finding(finding)),
        }
    }

    fn code(&mut self, language: &str, lines: &[Masked]) {
        let kind = |line: &Masked| match (language, line.as_str().as_bytes()) {
            ("diff", [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@', b'@', ..]) => "dim",
            ("diff", [b'+', ..]) => "added",
            ("diff", [b'-', ..]) => "removed",
            _ => "kept",
        };
        // What masking changed would not work when pasted. A diff pastes only the lines that it adds.
        let is_pasted = |line: &&Masked| language != "diff" || kind(line) == "added";
        let is_copyable = !lines.iter().filter(is_pasted).any(Masked::was_changed);
        put!(self, "<div class=\"code{}\"><pre tabindex=\"0\">", if is_copyable { " copyable" } else { "" });
        for line in lines {
            put!(self, "<span class=\"{}\">{}\n</span>", kind(line), line);
        }
        put!(self, "</pre></div>\n");
    }
}
