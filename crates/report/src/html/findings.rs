//! Findings, each folded under its title unless it is serious.

use leastwise_model::{Evidence, Finding, Place, Severity};

use super::markup::{Markup, put};
use crate::count;
use crate::document::{TOP_EVIDENCE, shown};

impl Markup {
    pub(super) fn finding(&mut self, finding: &Finding) {
        let state = if finding.severity >= Severity::High { " open" } else { "" };
        put!(self, "<details class=\"finding {}\"{}><summary>", finding.severity, state);
        put!(self, "<span class=\"severity\">{}</span> <b>", finding.severity);
        self.prose(finding.title.as_str());
        put!(self, "</b> <span class=\"dim\">");
        if finding.count > 1 {
            put!(self, "×{} · ", count(finding.count));
        }
        put!(self, "{}</span></summary>\n<dl>", finding.id);
        for (label, text) in [("Why", finding.why), ("Fix", finding.remedy)] {
            if !text.is_empty() {
                put!(self, "<dt>{}</dt><dd>", label);
                self.prose(text);
                put!(self, "</dd>\n");
            }
        }
        let (first, left_out) = shown(&finding.evidence, TOP_EVIDENCE, false);
        if !first.is_empty() {
            put!(self, "<dt>Where</dt><dd>");
            self.evidence(first);
            if left_out > 0 {
                put!(self, "<details><summary>{} more</summary>", count(left_out));
                self.evidence(&finding.evidence[first.len()..]);
                put!(self, "</details>");
            }
            put!(self, "</dd>");
        }
        put!(self, "</dl></details>\n");
    }

    fn evidence(&mut self, all: &[Evidence]) {
        put!(self, "<ul>");
        for evidence in all {
            put!(self, "<li>");
            self.prose(evidence.message.as_str());
            if let Some(place) = &evidence.place {
                put!(self, " <span class=\"place\">{}</span>", place);
            }
            // Most messages quote the rule that makes up the line.
            if let Some(Place::File { source: Some(source), .. }) = &evidence.place
                && !evidence.message.as_str().contains(source.as_str().trim_matches([' ', '\t', '"', ',']))
            {
                put!(self, "<br><code>{}</code>", source.as_str().trim());
            }
            if let Some(fix) = &evidence.fix {
                put!(self, "<br><span class=\"good\">Write <code>{}</code></span>", fix);
            }
            put!(self, "</li>\n");
        }
        put!(self, "</ul>");
    }
}
