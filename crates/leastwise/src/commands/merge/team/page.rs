//! What a team's page starts with: headline figures, and what to do.

use leastwise_model::{Severity, text};
use leastwise_report::{Block, Document, Style, line, percent, plural, row};

use super::Team;

impl Team {
    pub fn page(&self) -> Document {
        let machines = self.totals.machines;
        let at_risk = self.machines.iter().filter(|it| it.serious_findings > 0).count();
        let serious = |source: &str| {
            self.findings.iter().filter(|it| it.severity >= Severity::High && it.source.as_str() == source).count()
        };
        let (settings, calls) = (serious("settings"), serious("history"));
        let idle = self.committed_rules.iter().filter(|it| it.is_idle()).count();
        let (prompts, all_calls) = (self.totals.prompts, self.totals.calls);

        let mut document = self.document();
        document.outcome("").add(Block::figures([
            row!["Machines at risk", Style::Bad.unless_zero(at_risk), text!("of {}", plural(machines, "machine"))],
            row![
                "Serious findings",
                Style::Bad.unless_zero(settings + calls),
                text!("of {}", plural(self.findings.len(), "finding"))
            ],
            row![
                "Rules that nobody uses",
                Style::Warn.unless_zero(idle),
                text!("of {}", plural(self.committed_rules.len(), "committed rule"))
            ],
            row!["Prompts", prompts, text!("{} of {}", percent(prompts, all_calls), plural(all_calls, "call"))],
        ]));
        let steps = [
            (settings, Style::Bad.of("Fix"), "serious finding", "RISKY SETTINGS"),
            (calls, Style::Bad.of("Review"), "serious finding", "RISKY CALLS"),
            (idle, Style::Warn.of("Remove or repair"), "committed rule", "NOBODY USES"),
        ];
        let steps = steps.into_iter().filter(|(number, ..)| *number > 0);
        document.outcome("WHAT TO DO").list(
            steps.map(|(number, verb, noun, heading)| {
                line![verb, text!(" {} under {}.", plural(number, noun), heading)]
            }),
        );
        document
    }
}
