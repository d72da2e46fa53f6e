//! The audit's RULES: each rule with its status, and what to repair or remove.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::Timestamp;
use leastwise_analysis::usage::{Flag, RuleUsage, Status};
use leastwise_model::{Decision, Layer, Masked, Rule, text};
use leastwise_report::{Column, Document, Style, Table, Text, count, line, plural, row};
use serde::Serialize;

use super::evidence::day;
use super::names::Names;
use crate::demo;
use crate::survey::Survey;

/// The rows of the brief table.
const TOP: usize = 8;
/// What its other columns usually take.
const OTHER_COLUMNS: usize = 60;

#[derive(Serialize)]
pub struct RulesReport {
    rules: Vec<RuleRow>,
}

#[derive(Serialize)]
struct RuleRow {
    rule: Masked,
    agent: &'static str,
    action: Decision,
    layer: Layer,
    file: Masked,
    line: u32,
    status: &'static str,
    /// Why it is dead or unknown.
    reason: Option<&'static str>,
    /// The rule that was probably meant.
    instead: Option<Masked>,
    covered_by: Option<Cover>,
    uses: u64,
    last_used: Option<Timestamp>,
    calls_in_scope: u64,
    flags: Vec<&'static str>,
    /// The project whose file holds it. `None` if it applies in all.
    #[serde(skip)]
    project: Option<Masked>,
    #[serde(skip)]
    need: Option<Need>,
    /// Whether its file is loaded, and yet the agent passes over the rule.
    #[serde(skip)]
    is_withheld: bool,
}

#[derive(Serialize)]
struct Cover {
    rule: Masked,
    action: Decision,
    file: Masked,
    line: u32,
}

/// What a rule calls for, most pressing first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    RotateSecret,
    RepairGuard,
    RepairAllow,
    RemoveUnusedPower,
    RemoveUnused,
    RemoveSurplus,
}

impl Need {
    /// `powerful` holds the rules that can run any code or destroy work, and `unused` those with that status.
    fn of(usage: &RuleUsage<'_>, powerful: &HashSet<&Rule>, unused: &HashSet<&Rule>) -> Option<Self> {
        let has = |flag| usage.flags.contains(&flag);
        let is_allow = usage.rule.action == Decision::Allow;
        Some(match usage.status {
            _ if has(Flag::HoldsSecret) => Self::RotateSecret,
            // Its file needs attention, not the rule.
            Status::Dead(_) if usage.set_aside => return None,
            Status::Dead(_) if !is_allow && usage.covered_by.is_none() => Self::RepairGuard,
            Status::Dead(_) => Self::RepairAllow,
            // A deny or ask that nothing has run into is doing no harm.
            _ if !is_allow => return None,
            // One person's history says nothing of an organisation's.
            _ if usage.rule.layer == Layer::Managed => return None,
            Status::Unused if powerful.contains(usage.rule) => Self::RemoveUnusedPower,
            Status::Unused => Self::RemoveUnused,
            // Of a narrow rule and a dangerous or unused one around it, the narrow one is not the one to remove.
            _ if usage.covered_by.is_some_and(|other| !powerful.contains(other) && !unused.contains(other)) => {
                Self::RemoveSurplus
            }
            _ => return None,
        })
    }
}

impl RulesReport {
    /// If `is_filtered`, calls that were left out may need the rules that look unused.
    pub fn new(survey: &Survey, usage: &[RuleUsage<'_>], is_filtered: bool, names: &Names<'_>) -> Self {
        let loaded = survey.files().into_iter().filter(|file| file.in_force().is_some());
        let loaded: BTreeSet<&str> = loaded.map(|file| &*file.path).collect();
        let is_powerful = |flag: &Flag| matches!(flag, Flag::Runner | Flag::Destructive);
        let powerful = usage.iter().filter(|it| it.flags.iter().any(is_powerful)).map(|it| it.rule).collect();
        let owners = owners(survey);
        let unused = usage.iter().filter(|it| it.status == Status::Unused).map(|it| it.rule).collect();
        let is_sure = |need: &Need| !is_filtered || !matches!(need, Need::RemoveUnused | Need::RemoveUnusedPower);
        let row = |usage: &RuleUsage<'_>| {
            let (reason, instead) = match &usage.status {
                Status::Dead(dead) => (Some(dead.why), dead.instead.as_deref().filter(|_| !names.share)),
                Status::Unknown(doubt) => (Some(doubt.text()), None),
                Status::Used | Status::Unused => (None, None),
            };
            RuleRow {
                rule: names.rule(&usage.rule.text, usage.target.as_ref()),
                agent: survey.history.projects[usage.project].agent,
                action: usage.rule.action,
                layer: usage.rule.layer,
                file: names.file(&usage.rule.file),
                line: usage.rule.line,
                status: usage.status.name(),
                reason,
                instead: instead.map(Masked::new).filter(|rule| !rule.was_changed()),
                covered_by: usage.covered_by.map(|other| Cover {
                    rule: names.rule(&other.text, None),
                    action: other.action,
                    file: names.file(&other.file),
                    line: other.line,
                }),
                uses: usage.uses,
                last_used: usage.last_used,
                calls_in_scope: usage.evidence.calls,
                flags: usage.flags.iter().map(|flag| flag.name()).collect(),
                project: owners.get(&*usage.rule.file).map(|project| names.project(*project)),
                need: Need::of(usage, &powerful, &unused).filter(is_sure),
                is_withheld: usage.set_aside && loaded.contains(&*usage.rule.file),
            }
        };
        Self { rules: usage.iter().map(row).collect() }
    }

    fn needing(&self, need: Need) -> usize {
        self.rules.iter().filter(|row| row.need == Some(need)).count()
    }

    /// What is wrong in a way that matters now.
    pub fn repairs(&self) -> Vec<Text> {
        let mut steps = Vec::new();
        if let rules @ 1.. = self.needing(Need::RotateSecret) {
            let secrets = if rules == 1 { "secret" } else { "secrets" };
            steps.push(line![
                Style::Bad.of("Rotate"),
                text!(
                    " the {} saved in {}. {} finds any others.",
                    secrets,
                    plural(rules, "rule"),
                    demo::command("secrets")
                )
            ]);
        }
        if let rules @ 1.. = self.needing(Need::RepairGuard) {
            let what = text!(" {} that can never stop a call.", plural(rules, "deny or ask rule"));
            steps.push(line![Style::Bad.of("Repair"), what]);
        }
        let withheld: Vec<_> = self.rules.iter().filter(|row| row.is_withheld).collect();
        if let Some(RuleRow { file, reason: Some(reason), .. }) = withheld.first() {
            let what =
                text!(" {} that the agent passes over, as in {}: {}.", plural(withheld.len(), "rule"), file, *reason);
            steps.push(line![Style::Warn.of("Look at"), what]);
        }
        steps
    }

    /// What can go.
    pub fn removals(&self) -> Option<Text> {
        let powerful = self.needing(Need::RemoveUnusedPower);
        let kinds = [
            (powerful + self.needing(Need::RemoveUnused), "unused"),
            (self.needing(Need::RepairAllow), "dead"),
            (self.needing(Need::RemoveSurplus), "redundant"),
        ];
        let total: usize = kinds.iter().map(|(rules, _)| rules).sum();
        let parts =
            kinds.iter().filter(|(rules, _)| *rules > 0).map(|(rules, kind)| text!("{} {}", count(*rules), *kind));
        let is_committed = |row: &&RuleRow| row.layer == Layer::Project && row.need >= Some(Need::RemoveUnusedPower);
        let remarks = [
            (powerful, "can run any code or destroy work"),
            (self.rules.iter().filter(is_committed).count(), "committed, so ask your team first"),
        ];
        let remarks =
            remarks.iter().filter(|(rules, _)| *rules > 0).map(|(rules, it)| text!("; {} {}", count(*rules), *it));
        let rules = match kinds.iter().find(|(rules, _)| *rules == total) {
            Some((_, kind)) => text!("{} {} {}", count(total), *kind, if total == 1 { "rule" } else { "rules" }),
            None => text!("{} ({})", plural(total, "rule"), Masked::join(parts, ", ")),
        };
        let what = text!(" {}{}.", rules, Masked::join(remarks, ""));
        (total > 0)
            .then(|| line![Style::Warn.of("Remove"), what, Style::Dim.of(text!(" See {}.", demo::command("tighten")))])
    }

    /// How many rules can go, as a tile.
    pub fn figure(&self) -> Vec<Text> {
        let idle = self.rules.iter().filter(|row| matches!(row.status, "unused" | "dead")).count();
        row!["Unused or dead rules", Style::Warn.unless_zero(idle), text!("of {}", plural(self.rules.len(), "rule"))]
    }

    fn heading(&self) -> Text {
        let with_status = |status| self.rules.iter().filter(|row| row.status == status).count();
        let counts =
            ["used", "unused", "unknown", "dead"].map(|status| text!("{} {}", count(with_status(status)), status));
        let summary =
            if self.rules.is_empty() { "none in any settings file".into() } else { Masked::join(counts, ", ") };
        line!["RULES  ", Style::Dim.of(summary)]
    }

    /// Every rule, those that need attention first, with the columns that a page filters by.
    pub fn draw_page(&self, document: &mut Document) {
        let mut rows: Vec<_> = self.rules.iter().collect();
        rows.sort_by_key(|row| (row.need.is_none(), row.need, std::cmp::Reverse(row.uses)));
        let cells = |row: &RuleRow| {
            let flags = row.flags.iter().fold(Text::default(), |all, flag| all + Style::Strong.of(*flag) + " ");
            let project = row.project.as_ref().map(|project| project.as_str().to_owned() + "/").unwrap_or_default();
            let file = row.file.as_str().strip_prefix(&project).map_or_else(|| row.file.clone(), Masked::new);
            row![
                row.styled_status(),
                row.action,
                Style::Code.of(&row.rule),
                row.uses,
                row.last_used.map(day).unwrap_or_default(),
                flags + row.advice(),
                row.project.clone().unwrap_or(Column::ALL.into()),
                Style::Dim.of(text!("{}:{}", file, row.line)),
            ]
        };
        let [status, action, remark, project] = ["status", "action", "remark", "project"].map(Column::choice);
        let [rule, last, file] = ["rule", "last used", "where"].map(Column::text);
        let columns = [status, action, rule, Column::number("uses"), last, remark, project, file];
        document.section(self.heading()).add(Table::new("rules", columns).rows(rows.into_iter().map(cells)));
    }

    pub fn draw(&self, document: &mut Document, is_brief: bool, width: usize) {
        document.section(self.heading());
        document.add(if is_brief {
            self.pressing(width.saturating_sub(OTHER_COLUMNS).clamp(22, 60))
        } else {
            self.all()
        });
    }

    fn pressing(&self, widest_rule: usize) -> Table {
        let mut rows: Vec<_> = self.rules.iter().filter(|row| row.need.is_some()).collect();
        // The first rows show some of each need, not only the most pressing.
        let mut seen = BTreeMap::new();
        rows.sort_by_cached_key(|row| (*seen.entry(row.need).and_modify(|rank| *rank += 1).or_insert(0) / 2, row.need));
        let shown = rows.len().min(TOP);
        rows[..shown].sort_by_key(|row| row.need);
        let cells = |row: &RuleRow| {
            let rule = Style::Code.of(row.rule.clone().shortened(widest_rule));
            let note = match (&row.instead, row.need) {
                (_, Some(Need::RotateSecret)) => "holds a secret".into(),
                (Some(instead), _) => line!["use ", Style::Good.of(instead)],
                _ => row.note().unwrap_or_else(|| row.flag_list().into()),
            };
            row![row.styled_status(), row.action, rule, Style::Dim.of(text!("{}:{}", row.short_file(), row.line)), note]
        };
        Table::new("rules", [""; 5].map(Column::text)).rows(rows.into_iter().map(cells)).top(TOP)
    }

    fn all(&self) -> Table {
        let [status, action, rule, last, file, flags, note] =
            ["status", "action", "rule", "last used", "where", "flags", "note"].map(Column::text);
        let cells = |row: &RuleRow| {
            row![
                row.styled_status(),
                row.action,
                Style::Code.of(&row.rule),
                row.uses,
                row.last_used.map(day).unwrap_or_default(),
                text!("{}:{}", row.file, row.line),
                row.flag_list(),
                row.advice(),
            ]
        };
        let columns = [status, action, rule, Column::number("uses"), last, file, flags, note];
        Table::new("rules", columns).rows(self.rules.iter().map(cells))
    }
}

/// The project that each project's file belongs to: of those that load it, the one with the shortest path.
fn owners(survey: &Survey) -> BTreeMap<&str, usize> {
    let mut projects: Vec<_> = survey.settings.iter().enumerate().collect();
    projects.sort_by_key(|(project, _)| std::cmp::Reverse(survey.history.projects[*project].directory.len()));
    let files = projects.into_iter().flat_map(|(project, it)| it.files.iter().map(move |file| (file, project)));
    let own = files.filter(|(file, _)| file.layer.is_of_project());
    own.map(|(file, project)| (&*file.path, project)).collect()
}

impl RuleRow {
    fn advice(&self) -> Text {
        let instead = self.instead.as_ref().map(|rule| line!["; write ", Style::Good.of(rule)]);
        self.note().unwrap_or_default() + instead.unwrap_or_default()
    }

    fn styled_status(&self) -> Text {
        let style = match self.status {
            "used" => Style::Good,
            "unused" => Style::Warn,
            "dead" => Style::Bad,
            _ => Style::Dim,
        };
        style.of(self.status)
    }

    /// The file as briefly as still tells it from the others: `shop local`.
    fn short_file(&self) -> Masked {
        let project = self.file.as_str().rsplit('/').nth(2).filter(|_| self.layer.is_of_project());
        match project {
            Some(project) => text!("{} {}", Masked::new(project).shortened(20), self.layer.name()),
            None => self.layer.name().into(),
        }
    }

    fn flag_list(&self) -> Masked {
        Masked::join(self.flags.iter().copied(), ", ")
    }

    fn note(&self) -> Option<Text> {
        let Some(cover) = &self.covered_by else { return self.reason.map(Text::from) };
        let relation =
            if cover.action > self.action { text!("shadowed by {} ", cover.action) } else { "within ".into() };
        Some(line![relation, Style::Code.of(cover.rule.clone().shortened(40))])
    }
}
