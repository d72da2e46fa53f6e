//! Choosing guards, and what reports say of them.

use leastwise_agents::Machine;
use leastwise_analysis::guard::{self, Guard};
use leastwise_model::{Decision, Masked, text};
use leastwise_report::{Column, Document, Style, Table, line, plural, row};
use serde::Serialize;

use crate::output::notice;
use crate::settings_args::SettingsArgs;

#[derive(clap::Args)]
pub struct GuardArgs {
    /// Block lists to hold the allow rules against: names from `leastwise guards`, files, or `all`
    #[arg(long, value_name = "LISTS", value_delimiter = ',', help_heading = "Guards")]
    guards: Vec<String>,
}

impl GuardArgs {
    pub fn load(&self, machine: &Machine, settings: &SettingsArgs) -> anyhow::Result<Vec<Guard>> {
        select(&self.guards, machine, settings)
    }
}

/// The guards that `choices` name. Each rule that fails to load is named on stderr.
pub fn select(choices: &[String], machine: &Machine, settings: &SettingsArgs) -> anyhow::Result<Vec<Guard>> {
    let guards = guard::select(choices, machine, &settings.directory(machine)?)?;
    for guard in &guards {
        for broken in guard.skipped.iter().filter(|it| it.is_broken) {
            notice(&format!("warning: `{}` of `{}` is left out: {}", broken.rule, guard.name, broken.reason));
        }
    }
    Ok(guards)
}

/// The names of guards and their rules. A shared report numbers those that are not built in.
#[derive(Clone, Copy)]
pub struct GuardNames<'a> {
    pub guards: &'a [Guard],
    pub share: bool,
}

impl GuardNames<'_> {
    fn hides(self, guard: usize) -> bool {
        self.share && !self.guards[guard].is_public()
    }

    pub fn guard(self, guard: usize) -> Masked {
        let Guard { name, about, .. } = &self.guards[guard];
        if self.hides(guard) { text!("<{} {}>", about.kind, guard + 1) } else { Masked::new(name) }
    }

    pub fn rule(self, guard: usize, rule: usize) -> Masked {
        if self.hides(guard) { text!("<rule {}>", rule + 1) } else { Masked::new(&self.guards[guard].rules[rule].name) }
    }

    pub fn describe(self, at: usize) -> GuardFacts {
        let Guard { about, rules, skipped, .. } = &self.guards[at];
        let shown = |text: &Option<String>| text.as_deref().filter(|_| !self.hides(at)).map(Masked::new);
        let own = |text: &str| if self.hides(at) { "<withheld>".into() } else { Masked::new(text) };
        let with = |action| rules.iter().filter(|rule| rule.action == action).count();
        GuardFacts {
            name: self.guard(at),
            kind: about.kind,
            description: shown(&about.description),
            source: shown(&about.source),
            licence: shown(&about.licence),
            date: shown(&about.date),
            version: shown(&about.version),
            attribution: shown(&about.attribution),
            file: shown(&about.file),
            sha256: shown(&about.sha256),
            deny_rules: with(Decision::Deny),
            ask_rules: with(Decision::Ask),
            skipped: (skipped.iter())
                .map(|it| SkippedRow { rule: own(&it.rule), reason: own(&it.reason), broken: it.is_broken })
                .collect(),
        }
    }
}

#[derive(Serialize)]
pub struct GuardFacts {
    pub name: Masked,
    pub kind: &'static str,
    pub description: Option<Masked>,
    pub source: Option<Masked>,
    pub licence: Option<Masked>,
    pub date: Option<Masked>,
    version: Option<Masked>,
    pub attribution: Option<Masked>,
    pub file: Option<Masked>,
    sha256: Option<Masked>,
    pub deny_rules: usize,
    pub ask_rules: usize,
    skipped: Vec<SkippedRow>,
}

#[derive(Serialize)]
struct SkippedRow {
    rule: Masked,
    reason: Masked,
    broken: bool,
}

/// Adds the rules that take no part, broken ones first.
pub fn draw_skipped<'a>(document: &mut Document, guards: impl Iterator<Item = &'a GuardFacts>) {
    let mut all: Vec<_> = guards.flat_map(|guard| guard.skipped.iter().map(move |it| (&guard.name, it))).collect();
    if all.is_empty() {
        return;
    }
    all.sort_by_key(|(_, it)| !it.broken);
    let broken = all.iter().filter(|(_, it)| it.broken).count();
    let summary = text!("{}, of which {} failed to load", plural(all.len(), "rule"), broken);
    let rows = all.iter().map(|(list, it)| row![*list, Style::Code.of(&it.rule), &it.reason]);
    let table = Table::new("skipped", ["list", "rule", "why"].map(Column::text)).rows(rows);
    document.section(line!["NOT REPLAYED  ", Style::Dim.of(summary)]).add(table.top(broken.max(3)));
}
