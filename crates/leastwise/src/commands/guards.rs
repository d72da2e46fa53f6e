//! `guards`: the block lists that `replay` can use.

use leastwise_analysis::guard;
use leastwise_model::{Decision, Masked};
use leastwise_report::{Column, Document, Style, Table, row};
use serde::Serialize;

use crate::Exit;
use crate::guard_args::{GuardFacts, GuardNames, draw_skipped};
use crate::output::OutputArgs;
use crate::settings_args::SettingsArgs;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The names or files of the lists to describe
    #[arg(default_value = "all", value_delimiter = ',')]
    lists: Vec<String>,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The JSON of docs/schemas/guards.schema.json.
#[derive(Serialize)]
struct Report {
    schema_version: u32,
    guards: Vec<GuardRow>,
}

#[derive(Serialize)]
struct GuardRow {
    #[serde(flatten)]
    facts: GuardFacts,
    rules: Vec<RuleRow>,
}

#[derive(Serialize)]
struct RuleRow {
    rule: Masked,
    action: Decision,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let machine = args.settings.machine()?;
    let guards = guard::select(&args.lists, &machine, &args.settings.directory(&machine)?)?;
    let names = GuardNames { guards: &guards, share: args.output.share };
    let rows = guards.iter().enumerate().map(|(at, guard)| {
        let rules =
            guard.rules.iter().enumerate().map(|(n, it)| RuleRow { rule: names.rule(at, n), action: it.action });
        GuardRow { facts: names.describe(at), rules: rules.collect() }
    });
    let report = Report { schema_version: 1, guards: rows.collect() };
    args.output.emit(&report.document(), &report)?;
    Ok(Exit::Fine)
}

impl Report {
    fn document(&self) -> Document {
        let (text, number) = (Column::text, Column::number);
        let cell = |stated: &Option<Masked>| stated.clone().unwrap_or("-".into());
        let facts = || self.guards.iter().map(|row| &row.facts);
        let lists = facts().map(|it| {
            let source = cell(&it.file.clone().or(it.source.clone()));
            row![
                Style::Code.of(&it.name),
                it.deny_rules,
                it.ask_rules,
                it.kind,
                source,
                cell(&it.licence),
                cell(&it.date)
            ]
        });
        let columns =
            [text("list"), number("deny"), number("ask"), text("kind"), text("source"), text("licence"), text("date")];
        let mut document = Document::new("leastwise guards");
        document.add(Table::new("guards", columns).rows(lists));
        let about = facts().map(|it| row![Style::Code.of(&it.name), cell(&it.description), cell(&it.attribution)]);
        document.section("WHAT THEY STOP").add(Table::new("about", ["list", "stops", "by"].map(text)).rows(about));
        document.paragraph("Try them on your history with `leastwise replay --rules all`.");
        draw_skipped(&mut document, facts());
        let rules = self.guards.iter().flat_map(|guard| {
            guard.rules.iter().map(|it| row![&guard.facts.name, it.action, Style::Code.of(&it.rule)])
        });
        document.detail("RULES").add(Table::new("rules", ["list", "action", "rule"].map(text)).rows(rules));
        document
    }
}
