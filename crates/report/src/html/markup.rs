//! Writing HTML so that only a literal in this crate can be a tag.

use crate::{Style, Text};

/// A page being written. Write to it with [`put!`].
pub(super) struct Markup {
    pub text: String,
    /// The name and the anchor of each section.
    pub links: Vec<(String, String)>,
}

/// Like `write!`, but the format is markup, and each argument is escaped for text or a double-quoted attribute.
macro_rules! put {
    ($page:expr, $format:literal $(, $argument:expr)* $(,)?) => {
        // `concat!` keeps the format from capturing variables, which would not be escaped.
        $page.append(format_args!(
            concat!($format) $(, html_escape::encode_double_quoted_attribute(&$argument.to_string()))*
        ))
    };
}
pub(super) use put;

/// The class that the style sheet has for `style`.
pub(super) fn class(style: Style) -> &'static str {
    match style {
        Style::Plain => "plain",
        Style::Strong => "strong",
        Style::Dim => "dim",
        Style::Code => "literal",
        Style::Good => "good",
        Style::Warn => "warn",
        Style::Bad => "bad",
    }
}

impl Markup {
    pub(super) fn append(&mut self, markup: std::fmt::Arguments<'_>) {
        // Writing to a string cannot fail.
        let _ = std::fmt::write(&mut self.text, markup);
    }

    pub(super) fn line(&mut self, text: &Text) {
        for (style, piece) in text.0.iter().filter(|(_, piece)| !piece.as_str().is_empty()) {
            match style {
                Style::Plain => self.sentence(piece.as_str()),
                Style::Code => put!(self, "<code>{}</code>", piece),
                _ => {
                    put!(self, "<span class=\"{}\">", class(*style));
                    self.prose(piece.as_str());
                    put!(self, "</span>");
                }
            }
        }
    }

    /// A sentence that ends as in "under RISK." links to that section.
    fn sentence(&mut self, text: &str) {
        let ending = text.strip_suffix('.').and_then(|text| text.rsplit_once(" under "));
        let link = ending.and_then(|(_, heading)| self.links.iter().find(|(name, _)| name.to_uppercase() == heading));
        match ending.zip(link.cloned()) {
            Some(((start, _), (name, anchor))) => {
                self.prose(start);
                put!(self, " under <a href=\"#{}\">{}</a>.", anchor, name);
            }
            None => self.prose(text),
        }
    }

    /// Pairs of backticks around words mark code. Any other backtick may be part of a command, so then all stay.
    pub(super) fn prose(&mut self, text: &str) {
        let parts: Vec<_> = text.split('`').collect();
        let is_span = |around: &[&str]| {
            (around[0].is_empty() || around[0].ends_with([' ', '(']))
                && !around[1].is_empty()
                && around[1].trim() == around[1]
                && !around[2].starts_with(char::is_alphanumeric)
        };
        if parts.len() % 2 == 0 || !parts.windows(3).step_by(2).all(is_span) {
            return put!(self, "{}", text);
        }
        for (at, part) in parts.iter().enumerate() {
            if at % 2 == 1 { put!(self, "<code>{}</code>", part) } else { put!(self, "{}", part) }
        }
    }
}
