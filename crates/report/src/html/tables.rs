//! Tables, grids and tiles.

use super::markup::{Markup, class, put};
use super::tone;
use crate::{Column, Style, Table, Text, count};

/// How a cell may be broken over lines: not at all, between words, or anywhere.
fn breaking(text: &str) -> &'static str {
    match text.split(' ').map(str::len).max().unwrap_or(0) {
        _ if text.len() <= 20 => "short",
        ..=32 if !text.contains(' ') => "short",
        ..=32 => "words",
        _ => "long",
    }
}

impl Markup {
    pub(super) fn table(&mut self, table: &Table) {
        if table.rows.is_empty() {
            return;
        }
        self.open_table("rows", table);
        for row in &table.rows {
            put!(self, "<tr>");
            for (cell, column) in row.iter().zip(&table.columns) {
                match cell.plain() {
                    plain if column.is_number => {
                        put!(self, "<td class=\"number\">");
                        self.number(cell, &plain);
                    }
                    plain => {
                        put!(self, "<td class=\"{}\">", breaking(&plain));
                        self.line(cell);
                    }
                }
                put!(self, "</td>");
            }
            put!(self, "</tr>\n");
        }
        put!(self, "</tbody></table></div>\n");
    }

    pub(super) fn grid(&mut self, table: &Table) {
        self.open_table("grid", table);
        for (name, cells) in table.rows.iter().filter_map(|row| row.split_first()) {
            put!(self, "<tr><th scope=\"row\">");
            self.line(name);
            put!(self, "</th>");
            for cell in cells {
                put!(self, "<td class=\"is-{}\">", class(tone(cell).unwrap_or(Style::Plain)));
                self.line(cell);
                put!(self, "</td>");
            }
            put!(self, "</tr>\n");
        }
        put!(self, "</tbody></table></div>\n");
    }

    pub(super) fn figures(&mut self, table: &Table) {
        put!(self, "<dl class=\"figures\">");
        for (name, cells) in table.rows.iter().filter_map(|row| row.split_first()) {
            put!(self, "<div><dt>");
            self.line(name);
            put!(self, "</dt>");
            for cell in cells {
                put!(self, "<dd>");
                self.number(cell, &cell.plain());
                put!(self, "</dd>");
            }
            put!(self, "</div>\n");
        }
        put!(self, "</dl>\n");
    }

    fn open_table(&mut self, kind: &str, table: &Table) {
        let name = table.name.replace('_', " ");
        put!(self, "<div class=\"frame\"><table class=\"{}\" aria-label=\"{}\">", kind, name);
        if table.columns.iter().any(|column| !column.heading.as_str().is_empty()) {
            put!(self, "<thead><tr>");
            for column in &table.columns {
                put!(self, "<th scope=\"col\" class=\"{}\"", if column.is_number { "number" } else { "text" });
                if column.is_choice {
                    put!(self, " data-any=\"{}\"", Column::ALL);
                }
                put!(self, ">{}</th>", column.heading);
            }
            put!(self, "</tr></thead>");
        }
        put!(self, "<tbody>\n");
    }

    /// A cell that is a whole number has its thousands marked.
    fn number(&mut self, cell: &Text, plain: &str) {
        match (&cell.0[..], plain.parse::<u64>()) {
            ([(style, _)], Ok(number @ 1000..)) => self.line(&style.of(count(number))),
            _ => self.line(cell),
        }
    }
}
