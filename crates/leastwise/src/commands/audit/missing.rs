//! The audit's MISSING: what keeps prompting, and which of it a safe rule would end.

use jiff::Timestamp;
use leastwise_analysis::Tally;
use leastwise_analysis::missing::{Gap, Missing};
use leastwise_analysis::suggest::{Advice, Effect, RARELY};
use leastwise_model::{Masked, text};
use leastwise_report::{Column, Document, Style, Table, Text, count, line, plural, row};
use serde::Serialize;

use super::names::{Names, Pointer};
use crate::demo;

/// The rows of the brief table, and the names in a brief sentence.
const TOP: usize = 6;
const TOP_NAMED: usize = 3;

#[derive(Serialize)]
pub struct MissingReport {
    prompts: Prompts,
    missing: Vec<GapRow>,
    /// The groups that the person often refused.
    refused: Vec<GapRow>,
    suggestions: Vec<Suggestion>,
}

#[derive(Serialize)]
struct Prompts {
    recorded: u64,
    inferred: u64,
    classifier_reviews: u64,
    /// Prompts that today's settings would no longer raise.
    settled: u64,
    beyond_rules: Vec<Cause>,
}

#[derive(Serialize)]
struct Cause {
    reason: &'static str,
    prompts: u64,
}

#[derive(Serialize)]
struct GapRow {
    what: Masked,
    prompts: u64,
    classifier_reviews: u64,
    approved: u64,
    refused: u64,
    sessions: usize,
    projects: usize,
    last_seen: Timestamp,
    latest: Pointer,
    rule: Option<Masked>,
    /// Why there is no `rule`.
    caution: Option<&'static str>,
}

#[derive(Serialize)]
struct Suggestion {
    rule: Masked,
    calls: u64,
    sessions: usize,
    /// The prompts that it would end by itself.
    #[serde(skip)]
    alone: u64,
}

impl GapRow {
    fn new(gap: &Gap, rule: Result<Masked, &'static str>, names: &Names<'_>) -> Self {
        Self {
            prompts: gap.group.prompts,
            classifier_reviews: gap.group.reviews,
            approved: gap.group.approved,
            refused: gap.refused,
            sessions: gap.group.sessions.len(),
            projects: gap.group.projects.len(),
            last_seen: gap.group.latest.time(),
            latest: names.pointer(gap.group.latest),
            caution: rule.as_ref().err().copied(),
            rule: rule.ok(),
            what: names.subject(&gap.subject),
        }
    }
}

impl MissingReport {
    pub fn new(found: &Missing<'_>, advice: &Advice, tally: &Tally, names: &Names<'_>) -> Self {
        let advise = advice.by_subject();
        // There is no room here to say what such a rule costs, so it is left to `suggest`.
        let rule = |gap: &Gap| match advise(&gap.subject) {
            Ok(it) if it.grant.effect == Effect::LeavesSandbox => Err("it would leave the sandbox; see `suggest`"),
            advised => advised.map(|it| Masked::new(&it.text)).map_err(|caution| caution.0),
        };
        let rows = found.gaps().into_iter().map(|gap| GapRow::new(&gap, rule(&gap), names));
        let (mut refused, missing): (Vec<_>, Vec<_>) =
            rows.partition(|row| row.refused > 0 && row.refused * RARELY >= row.approved);
        refused.sort_by_key(|row| std::cmp::Reverse(row.refused));
        let suggestions = advice.suggestions.iter().filter(|it| it.grant.effect != Effect::LeavesSandbox).map(|it| {
            Suggestion { rule: Masked::new(&it.text), calls: it.calls, sessions: it.sessions, alone: it.prompts_alone }
        });
        let mut beyond_rules: Vec<_> = found.fixed.iter().map(|(reason, &prompts)| Cause { reason, prompts }).collect();
        beyond_rules.sort_by_key(|cause| (std::cmp::Reverse(cause.prompts), cause.reason));
        let prompts = Prompts {
            recorded: tally.recorded_prompts,
            inferred: tally.inferred_prompts,
            classifier_reviews: tally.reviews,
            settled: found.settled,
            beyond_rules,
        };
        Self { prompts, suggestions: suggestions.collect(), missing, refused }
    }

    /// The few rules that would end the most prompts.
    pub fn step(&self) -> Option<Text> {
        let mut best: Vec<_> = self.suggestions.iter().map(|it| (&it.rule, it.alone)).collect();
        best.retain(|(_, alone)| *alone > 0);
        best.sort_by_key(|(_, alone)| std::cmp::Reverse(*alone));
        best.truncate(TOP_NAMED);
        let ended: u64 = best.iter().map(|(_, alone)| alone).sum();
        let rules = listed(best.iter().map(|(rule, _)| Style::Code.of(*rule)));
        let all = plural(self.prompts.recorded + self.prompts.inferred, "prompt");
        let gain = text!(" to end {} of {}.", count(ended), all);
        (ended > 0).then(|| {
            line![Style::Good.of("Allow"), " ", rules, gain, Style::Dim.of(text!(" See {}.", demo::command("suggest")))]
        })
    }

    pub fn draw(&self, document: &mut Document, is_brief: bool) {
        let Prompts { recorded, inferred, classifier_reviews, settled, beyond_rules } = &self.prompts;
        if recorded + inferred + classifier_reviews == 0 {
            return;
        }
        let source = match (recorded, inferred) {
            (0, 0) => Masked::default(),
            (_, 0) => " (recorded)".into(),
            (0, _) => " (inferred)".into(),
            _ => text!(" ({} recorded, {} inferred)", count(*recorded), count(*inferred)),
        };
        let summary = text!(
            "{}{}, {}",
            plural(recorded + inferred, "prompt"),
            source,
            plural(*classifier_reviews, "classifier review")
        );
        document.section(line!["MISSING  ", Style::Dim.of(summary)]);
        if is_brief {
            document.add(table("missing", &self.missing, true).top(TOP));
            let names = self.refused.iter().take(TOP_NAMED).map(|row| {
                line![
                    Style::Code.of(&row.what),
                    text!(" ({} of {})", count(row.refused), count(row.refused + row.approved))
                ]
            });
            if !self.refused.is_empty() {
                let more = Some(self.refused.len().saturating_sub(TOP_NAMED)).filter(|more| *more > 0);
                let names = names.chain(more.map(|more| text!("{} more", count(more)).into()));
                document.paragraph(line!["Keep asking, since you refused ", listed(names), "."]);
            }
            return;
        }
        document.add(table("missing", &self.missing, false));
        let causes = beyond_rules.iter().map(|cause| row![cause.prompts, cause.reason]);
        let settled = (*settled > 0).then(|| row![*settled, "today's settings no longer ask"]);
        let columns = [Column::number("prompts"), Column::text("not for want of a rule")];
        document.add(Table::new("other_prompts", columns).rows(settled.into_iter().chain(causes)));
        if !self.refused.is_empty() {
            document.section(line!["REFUSED  ", Style::Dim.of("keep asking for these")]);
            document.add(table("refused", &self.refused, false));
        }
    }
}

fn table(name: &'static str, rows: &[GapRow], is_brief: bool) -> Table {
    let mut columns = vec![Column::number("prompts"), Column::text("for"), Column::text("safe rule")];
    if !is_brief {
        columns.extend(["reviews", "approved", "refused", "sessions"].map(Column::number));
        columns.push(Column::text("latest"));
    }
    let cells = |row: &GapRow| {
        let advice = match &row.rule {
            Some(rule) => Style::Good.of(rule),
            None => Style::Dim.of(text!("none: {}", row.caution.unwrap_or_default())),
        };
        let mut cells =
            row![row.prompts, Style::Code.of(row.what.clone().shortened(if is_brief { 32 } else { 200 })), advice];
        if !is_brief {
            let latest = text!("{}:{}", row.latest.session, row.latest.line);
            cells.extend(row![row.classifier_reviews, row.approved, row.refused, row.sessions, Style::Dim.of(latest)]);
        }
        cells
    };
    Table::new(name, columns).rows(rows.iter().filter(|row| !is_brief || row.prompts > 0).map(cells))
}

/// `a, b and c`
fn listed(items: impl Iterator<Item = Text>) -> Text {
    let items: Vec<_> = items.collect();
    let last = items.len().saturating_sub(1);
    let joint = |at| {
        if at == 0 {
            ""
        } else if at == last {
            " and "
        } else {
            ", "
        }
    };
    items.into_iter().enumerate().fold(Text::default(), |all, (at, item)| all + joint(at) + item)
}
