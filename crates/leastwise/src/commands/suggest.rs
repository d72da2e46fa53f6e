//! `suggest`: which safe rules would save the most prompts.

use std::collections::BTreeMap;

use anyhow::bail;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use leastwise_agents::RuleEdit;
use leastwise_agents::history::Wants;
use leastwise_analysis::suggest::{Advice, ENOUGH_CALLS, Effect, Needs, Options, Prompts, Relief, Setting, suggest};
use leastwise_analysis::{Proposal, Site};
use leastwise_model::{Decision, Layer, Masked, Rule, text};
use leastwise_policy::proof::{Origin, Side, loosenings};
use leastwise_report::{Column, Document, Style, Table, count, line, percent, plural, row};
use rayon::prelude::*;
use serde::Serialize;

use super::audit::names::Names;
use crate::Exit;
use crate::demo;
use crate::editing::{self, EditArgs};
use crate::extent::Extent;
use crate::guard_args::GuardArgs;
use crate::history_args::HistoryArgs;
use crate::output::OutputArgs;
use crate::settings_args::SettingsArgs;
use crate::survey::Survey;

const TOP_RULES: usize = 20;
const TOP_FILES: usize = 3;
const TOP_LEFT_OUT: usize = 8;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    guards: GuardArgs,
    #[command(flatten)]
    edit: EditArgs,
    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The flags that say which rules to offer.
#[derive(clap::Args)]
#[command(next_help_heading = "New rules")]
pub struct ChoiceArgs {
    /// The calls that must have run before a rule is offered for them
    #[arg(long, value_name = "N", default_value_t = ENOUGH_CALLS, value_parser = clap::value_parser!(u64).range(1..))]
    min_calls: u64,

    /// Offer only rules without wildcards, made of public words
    #[arg(long)]
    exact: bool,

    /// Put every new rule in this layer [default: the narrowest that fits each]
    #[arg(long, value_parser = layer_parser())]
    layer: Option<Layer>,
}

fn layer_parser() -> impl TypedValueParser<Value = Layer> {
    const LAYERS: [Layer; 3] = [Layer::Local, Layer::Project, Layer::User];
    PossibleValuesParser::new(LAYERS.map(Layer::name))
        .try_map(|name| LAYERS.into_iter().find(|layer| layer.name() == name).ok_or("no such layer"))
}

impl ChoiceArgs {
    pub fn options(&self, share: bool) -> Options {
        Options { min_calls: self.min_calls, exact: self.exact, public_only: share, layer: self.layer }
    }
}

/// The JSON of docs/schemas/suggest.schema.json.
#[derive(Serialize)]
struct Report {
    schema_version: u32,
    source: Extent,
    prompts: PromptCounts,
    suggestions: Vec<SuggestionRow>,
    files: Vec<FileRow>,
    left_out: Vec<LeftOutRow>,
    beyond_rules: Vec<CauseRow>,
    barred_calls: usize,
    written: bool,
}

#[derive(Serialize)]
struct PromptCounts {
    all: u64,
    saved: u64,
    shell: u64,
    shell_saved: u64,
    outcomes: BTreeMap<&'static str, u64>,
}

#[derive(Serialize)]
struct SuggestionRow {
    rule: Masked,
    agent: &'static str,
    layer: &'static str,
    files: Vec<Masked>,
    calls: u64,
    sessions: usize,
    saves: u64,
    classifier_reviews: u64,
    effect: &'static str,
    also_grants: &'static str,
}

#[derive(Serialize)]
struct FileRow {
    file: Masked,
    layer: &'static str,
    /// Whether its project is gone, so that `--write` skips it.
    is_gone: bool,
    rules: Vec<Masked>,
    /// A settings file of these rules alone.
    snippet: Vec<Masked>,
}

#[derive(Serialize)]
struct LeftOutRow {
    what: Masked,
    calls: u64,
    sessions: usize,
    reason: &'static str,
}

#[derive(Serialize)]
struct CauseRow {
    reason: &'static str,
    prompts: u64,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    if args.edit.undo {
        return editing::undo(&args.settings.machine()?).map(|()| Exit::Fine);
    }
    let survey = Survey::load(&args.history, &args.settings, Wants::default())?;
    args.output.ensure_writable()?;
    let (scopes, sites) = (survey.scopes(), survey.sites());
    let setting = Setting { trial: survey.trial(&scopes), sites: &sites, home: survey.machine.home() };
    let guards = args.guards.load(&survey.machine, &args.settings)?;
    let (needs, prompts) = setting.trial.fold(|| (Needs::new(&guards), Prompts::new(&setting)));
    let advice = suggest(&setting, &needs, &args.choice.options(args.output.share));
    let proposal = |with_gone: bool| {
        let places = advice.suggestions.iter().flat_map(|it| &it.places).filter(|(_, is_gone)| with_gone || !is_gone);
        Proposal { replaced: Vec::new(), added: places.map(|(rule, _)| rule.clone()).collect() }
    };
    let relief = prompts.relief(&proposal(true));
    if args.edit.write {
        let proposal = proposal(false);
        ensure_gates_hold(&sites, &proposal)?;
        editing::write(&survey.machine, &sites, &proposal)?;
    }
    let report = Report::new(&survey, &advice, relief, args);
    args.output.emit(&report.document(args.output.verbose), &report)?;
    std::mem::forget(survey.history);
    Ok(Exit::Fine)
}

/// Where the last rule wins, a new one can overrule an ask or a deny.
fn ensure_gates_hold(sites: &[Site<'_>], proposal: &Proposal) -> anyhow::Result<()> {
    let overruled = |site: &Site<'_>| {
        let old = &*site.settings.policy;
        let loosened = loosenings(old, &*proposal.policy(site), &[]).loosened;
        loosened.into_iter().flat_map(|example| example.causes).find_map(|cause| match cause {
            (Side::Old, Origin::Rule(id)) => Some(old.rules()[id.0].clone()).filter(|it| it.action != Decision::Allow),
            _ => None,
        })
    };
    let changed = sites.par_iter().filter(|site| proposal.added.iter().any(|rule| site.loads(rule)));
    match changed.find_map_first(overruled) {
        Some(Rule { text, file, .. }) => bail!("nothing was written: a new rule would overrule `{text}` in `{file}`"),
        None => Ok(()),
    }
}

impl Report {
    fn new(survey: &Survey, advice: &Advice, relief: Relief, args: &Args) -> Self {
        let names = Names::new(survey, args.output.share);
        let suggestions = advice.suggestions.iter().map(|it| SuggestionRow {
            rule: Masked::new(&it.text),
            agent: it.agent,
            layer: it.places[0].0.layer.name(),
            files: it.places.iter().map(|(rule, _)| names.file(&rule.file)).collect(),
            calls: it.calls,
            sessions: it.sessions,
            saves: it.saves,
            classifier_reviews: it.reviews,
            effect: it.grant.effect.name(),
            also_grants: it.grant.also,
        });
        let left_out = advice.left_out.iter().map(|it| LeftOutRow {
            what: names.subject(&it.subject),
            calls: it.calls,
            sessions: it.sessions,
            reason: it.caution.0,
        });
        let mut beyond_rules: Vec<_> =
            relief.beyond_rules.into_iter().map(|(reason, prompts)| CauseRow { reason, prompts }).collect();
        beyond_rules.sort_by_key(|cause| std::cmp::Reverse(cause.prompts));
        let ((all, saved), (shell, shell_saved)) = (relief.all, relief.shell);
        let outcomes = relief.outcomes.into_iter().map(|(outcome, calls)| (outcome.name(), calls)).collect();
        Self {
            schema_version: 1,
            source: Extent::of(survey),
            prompts: PromptCounts { all, saved, shell, shell_saved, outcomes },
            suggestions: suggestions.collect(),
            files: FileRow::all(survey, advice, &names),
            left_out: left_out.collect(),
            beyond_rules,
            barred_calls: advice.barred_calls,
            written: args.edit.write,
        }
    }

    fn document(&self, verbose: bool) -> Document {
        let mut document = self.source.document("suggest");
        let PromptCounts { all, saved, shell, shell_saved, .. } = self.prompts;
        if self.suggestions.is_empty() {
            document.paragraph(text!("No safe rule would save a prompt, of {} in default mode.", count(all)));
        } else {
            document.paragraph(line![
                Style::Good.of(plural(self.suggestions.len(), "rule")),
                text!(
                    " would save {} of {} in default mode ({}), ",
                    count(saved),
                    plural(all, "prompt"),
                    percent(saved, all)
                ),
                text!(
                    "and {} of the {} for commands ({}).",
                    count(shell_saved),
                    count(shell),
                    percent(shell_saved, shell)
                )
            ]);
            document.paragraph(Style::Dim.of(
                "Every call counts as if made in default mode today; `audit` counts the prompts as they happened.",
            ));
            self.draw_rules(&mut document, verbose);
        }
        if !self.left_out.is_empty() {
            let columns =
                [Column::number("calls"), Column::number("sessions"), Column::text("for"), Column::text("why")];
            let rows = self.left_out.iter().map(|it| {
                row![it.calls, it.sessions, Style::Code.of(it.what.clone().shortened(48)), Style::Dim.of(it.reason)]
            });
            document.section(line!["LEFT OUT  ", Style::Dim.of("these go on prompting")]);
            document.add(Table::new("left_out", columns).rows(rows).top(TOP_LEFT_OUT));
        }
        if !self.beyond_rules.is_empty() {
            let rows = self.beyond_rules.iter().map(|it| row![it.prompts, it.reason]);
            let table = Table::new("beyond_rules", [Column::number("prompts"), Column::text("why")]).rows(rows);
            document.detail("BEYOND RULES").add(table);
        }
        document
    }

    fn draw_rules(&self, document: &mut Document, verbose: bool) {
        let numbers = ["saves", "calls", "sessions"].map(Column::number);
        let columns = numbers.into_iter().chain(["rule", "layer", "it", "and also allows"].map(Column::text));
        let rows = self.suggestions.iter().map(|it| {
            let is_weighty = [Effect::RunsProjectCode, Effect::LeavesSandbox].map(Effect::name).contains(&it.effect);
            let style = if is_weighty { Style::Warn } else { Style::Plain };
            let effect = style.of(Masked::new(&it.effect.replace('-', " ")));
            row![
                it.saves,
                it.calls,
                it.sessions,
                Style::Code.of(&it.rule),
                it.layer,
                effect,
                Style::Dim.of(it.also_grants)
            ]
        });
        document.section("ALLOW").add(Table::new("suggestions", columns).rows(rows).top(TOP_RULES));
        if self.barred_calls > 0 {
            let barred = plural(self.barred_calls, "call");
            document.paragraph(
                Style::Dim
                    .of(text!("With all of them, none of {} refused, stopped or flagged newly runs unasked.", barred)),
            );
        }
        let shown = if verbose { self.files.len() } else { self.files.len().min(TOP_FILES) };
        for file in &self.files[..shown] {
            let remark = if file.is_gone { "  its project is gone, so nothing is written there" } else { "" };
            document.section(line![Style::Code.of(&file.file), Style::Dim.of(remark)]);
            document.code("", if file.snippet.is_empty() { &file.rules } else { &file.snippet });
        }
        if shown < self.files.len() {
            document.paragraph(line!["`--verbose` shows ", plural(self.files.len() - shown, "more file"), "."]);
        }
        if !self.written && self.files.iter().any(|file| !file.is_gone) {
            document.paragraph(line![
                demo::elsewhere(),
                "`leastwise suggest --write` adds them, and `--undo` takes that back."
            ]);
        }
    }
}

impl FileRow {
    /// The user's own file first, then those that gain most.
    fn all(survey: &Survey, advice: &Advice, names: &Names<'_>) -> Vec<Self> {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for (rule, is_gone) in advice.suggestions.iter().flat_map(|it| &it.places) {
            by_file.entry((&rule.file, rule.layer, *is_gone)).or_default().push(rule);
        }
        let sites = survey.sites();
        let row = |((file, layer, is_gone), added): ((&std::sync::Arc<str>, Layer, bool), Vec<&Rule>)| {
            let rules = added.iter().map(|rule| Masked::new(&rule.text)).collect();
            let agent = sites.iter().find(|site| site.loads(added[0])).map(|site| site.agent);
            let snippet = agent.and_then(|it| it.edit_rules(file, "", &RuleEdit { replaced: Vec::new(), added }).ok());
            let snippet = snippet.map_or(Vec::new(), |text| Masked::lines(text.trim_end()));
            Self { file: names.file(file), layer: layer.name(), is_gone, rules, snippet }
        };
        let mut rows: Vec<_> = by_file.into_iter().map(row).collect();
        rows.sort_by_key(|it| (it.is_gone, it.layer != Layer::User.name(), std::cmp::Reverse(it.rules.len())));
        rows
    }
}
