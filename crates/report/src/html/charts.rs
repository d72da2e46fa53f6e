//! Bars. They are SVG, because the page's policy forbids `style` attributes.

use super::markup::{Markup, put};
use crate::{Chart, count};

/// A timeline with fewer bars leaves room for this many, so that one day is not a wall.
const FEWEST_SLOTS: usize = 14;

impl Chart {
    /// The share of the longest bar, in percent. Anything but nothing is visible.
    fn lengths(&self) -> impl Iterator<Item = f64> {
        let largest = self.largest() as f64;
        let length = move |amount: u64| ((amount as f64 / largest * 1000.0).round() / 10.0).max(1.0);
        self.bars.iter().map(move |(_, amount)| if *amount == 0 { 0.0 } else { length(*amount) })
    }
}

impl Markup {
    pub(super) fn chart(&mut self, chart: &Chart) {
        put!(self, "<table class=\"bars\" aria-label=\"{}\"><tbody>\n", chart.name.replace('_', " "));
        for ((label, amount), length) in chart.bars.iter().zip(chart.lengths()) {
            put!(self, "<tr><th scope=\"row\">{}</th><td class=\"number\">{}</td>", label, count(*amount));
            put!(self, "<td><svg aria-hidden=\"true\"><rect width=\"{}%\" height=\"100%\" rx=\"2\"/>", length);
            put!(self, "</svg></td></tr>\n");
        }
        put!(self, "</tbody></table>\n");
    }

    pub(super) fn timeline(&mut self, chart: &Chart) {
        let (Some((first, _)), Some((last, _))) = (chart.bars.first(), chart.bars.last()) else { return };
        let (peak, most) = chart.bars.iter().max_by_key(|(_, amount)| amount).map_or((last, 0), |it| (&it.0, it.1));
        let (name, all) = (chart.name.replace('_', " "), chart.bars.iter().map(|(_, amount)| amount).sum::<u64>());
        put!(self, "<figure class=\"timeline\"><figcaption><b>{}</b> <span class=\"dim\">{} in all", name, count(all));
        if most > 0 {
            put!(self, ", at most {} ({})", count(most), peak);
        }
        put!(self, "</span></figcaption><svg role=\"img\" aria-label=\"{}, {} to {}\" ", name, first, last);
        let slots = chart.bars.len().max(FEWEST_SLOTS);
        put!(self, "viewBox=\"0 0 {} 100\" preserveAspectRatio=\"none\">\n", slots * 10);
        for (slot, ((label, amount), length)) in chart.bars.iter().zip(chart.lengths()).enumerate() {
            let (left, top) = (slot * 10, format!("{:.1}", 100.0 - length));
            put!(self, "<g><title>{}: {}</title>", label, count(*amount));
            put!(self, "<rect class=\"slot\" x=\"{}\" width=\"10\" height=\"100\"/>", left);
            put!(self, "<rect x=\"{}\" y=\"{}\" width=\"8\" height=\"{}\"/></g>\n", left + 1, top, length);
        }
        put!(self, "</svg><svg class=\"axis\" aria-hidden=\"true\"><text y=\"14\">{}</text>", first);
        // The last label stands under its bar, if the first leaves room there.
        if chart.bars.len() * 2 > slots {
            let right = chart.bars.len() * 100 / slots;
            put!(self, "<text x=\"{}%\" y=\"14\" text-anchor=\"end\">{}</text>", right, last);
        }
        put!(self, "</svg></figure>\n");
    }
}
