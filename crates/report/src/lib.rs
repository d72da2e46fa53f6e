//! Draws reports in each output format.
//!
//! A command builds one [`Document`] and one JSON value; [`render`] turns them into text that has passed the
//! privacy scan.

mod document;
mod html;
mod markdown;
mod sarif;
mod terminal;
mod text;
mod tsv;

pub use document::{Block, Chart, Column, Document, Findings, Section, Table};
use leastwise_model::Leak;
use serde::Serialize;
pub use text::{Style, Text, count, percent, plural};

/// A way to draw a report.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// For people, in this many columns.
    Terminal {
        /// The columns to fill at most.
        width: usize,
        /// Whether to use colour.
        colour: bool,
    },
    /// The command's own versioned JSON.
    Json,
    /// Every table, whole, with tabs between cells.
    Tsv,
    /// GitHub's Markdown, as for a pull-request comment.
    Markdown,
    /// The findings, as SARIF 2.1.0.
    Sarif,
    /// One page that needs no other file, with every detail.
    Html,
}

/// Why a report was not drawn.
#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    /// The last scan found something private.
    #[error("the report was withheld because it holds {0}")]
    Withheld(#[from] Leak),
    /// SARIF was asked of a command that makes no findings.
    #[error("this command has no findings to write as SARIF")]
    NoFindings,
    /// The command's JSON value is not valid JSON.
    #[error("cannot write JSON")]
    Json(#[from] serde_json::Error),
}

/// Draws a report. Without `verbose`, the formats for people leave out details and the tails of long lists.
pub fn render(
    document: &Document,
    json: &impl Serialize,
    format: Format,
    verbose: bool,
) -> Result<String, RenderError> {
    let scan = |output: &str| match Leak::find(output) {
        Some(Leak::Email) if document.shows_declared_ids => Ok(()),
        leak => leak.map_or(Ok(()), Err),
    };
    let output = match format {
        Format::Terminal { width, colour } => {
            // Wrapping could split a secret, so the scan reads the same report on lines of any length.
            scan(&terminal::draw(document, usize::MAX, false, verbose))?;
            return Ok(terminal::draw(document, width, colour, verbose));
        }
        Format::Json => serde_json::to_string_pretty(json)? + "\n",
        Format::Tsv => tsv::draw(document),
        Format::Markdown => markdown::draw(document, verbose),
        Format::Html => {
            // Tags and entities could split a secret that the browser shows whole.
            scan(&terminal::draw(document, usize::MAX, false, true))?;
            html::draw(document)
        }
        Format::Sarif => {
            let mut log = sarif::log(document).ok_or(RenderError::NoFindings)?;
            scan(&serde_json::to_string_pretty(&log)?)?;
            log.encode_uris();
            return Ok(serde_json::to_string_pretty(&log)? + "\n");
        }
    };
    scan(&output)?;
    Ok(output)
}

#[cfg(test)]
mod tests;
