//! `audit`: which rules are used, unused or dead, and what keeps prompting.

mod evidence;
mod guards;
mod missing;
pub mod names;
mod page;
mod risk;
mod rules;
mod servers;
mod snapshot;

use leastwise_agents::history::Wants;
use leastwise_analysis::guard::Overruled;
use leastwise_analysis::mcp::McpCalls;
use leastwise_analysis::missing::Missing;
use leastwise_analysis::risk::CallRisks;
use leastwise_analysis::suggest::{Needs, Options, Setting, suggest};
use leastwise_analysis::usage::{Catalog, Covers, Evidence, Uses};
use leastwise_analysis::{Tally, Window};
use leastwise_report::{Document, Format, Text};
use serde::Serialize;

use self::evidence::EvidenceReport;
pub use self::evidence::day;
use self::guards::GuardsReport;
use self::missing::MissingReport;
use self::names::Names;
use self::page::Page;
use self::risk::{Configured, RiskReport};
use self::rules::RulesReport;
use self::snapshot::SnapshotArgs;
use super::tighten;
use crate::Exit;
use crate::guard_args::GuardArgs;
use crate::history_args::HistoryArgs;
use crate::output::OutputArgs;
use crate::settings_args::SettingsArgs;
use crate::survey::Survey;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Also write the rules that `tighten` proposes to FILE, as one settings file
    #[arg(long, value_name = "FILE")]
    emit_policy: Option<std::path::PathBuf>,

    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    guards: GuardArgs,
    #[command(flatten)]
    snapshot: SnapshotArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The JSON of docs/schemas/audit.schema.json. Each part also draws itself for people.
#[derive(Serialize)]
struct Report {
    schema_version: u32,
    #[serde(flatten)]
    evidence: EvidenceReport,
    #[serde(flatten)]
    rules: RulesReport,
    #[serde(flatten)]
    missing: MissingReport,
    #[serde(flatten)]
    risk: RiskReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    guards: Option<GuardsReport>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    // Files, rules and findings all spell out repositories, so hiding those takes the stricter level.
    let mut output = args.output.clone();
    output.share |= args.snapshot.salt.hash_repos;
    let has_page = output.wants(Format::Html);
    let survey = Survey::load(&args.history, &args.settings, if has_page { Page::wants() } else { Wants::default() })?;
    let (scopes, windows) = (survey.scopes(), Window::by_project(&survey.history));
    let catalog = Catalog::new(&scopes);
    let guards = args.guards.load(&survey.machine, &args.settings)?;
    let start = || {
        let risk = (CallRisks::default(), McpCalls::default());
        let lacking = (Missing::new(&survey.history), Needs::new(&guards));
        (((Tally::default(), Overruled::new(&guards)), risk), (Uses::new(&catalog), lacking))
    };
    let trial = survey.trial(&scopes);
    let of_settings = || rayon::join(|| Configured::of(&survey, &args.settings), || Covers::of(&catalog, &scopes));
    let (folded, (configured, covers)) = rayon::join(|| trial.fold(start), of_settings);
    let (((tally, overruled), risk), (uses, (missing, needs))) = folded;
    let is_partial = args.history.project.is_some();
    let setting = Setting { trial, sites: &survey.sites(), home: survey.machine.home() };
    let (mut usage, advice) = rayon::join(
        || uses.finish(&covers, Evidence { trial, windows: &windows, is_partial, machine: &survey.machine }),
        || suggest(&setting, &needs, &Options { public_only: output.share, ..Options::default() }),
    );
    usage.retain(|usage| !usage.is_copy);
    let configured = configured?;
    if let Some(file) = &args.emit_policy {
        tighten::emit_policy(&survey, &args.settings, tighten::defaults(&survey, &args.history), file)?;
    }

    let names = Names::new(&survey, output.share);
    let report = Report {
        schema_version: 1,
        evidence: EvidenceReport::new(&survey, &windows, &tally, &args.history, &names),
        rules: RulesReport::new(&survey, &usage, args.history.leaves_out_recent_calls(), &names),
        missing: MissingReport::new(&missing, &advice, &tally, &names),
        risk: RiskReport::new(&survey, configured, risk, &names),
        guards: GuardsReport::new(&guards, &overruled, &usage, &names),
    };
    let page = has_page.then(|| Page::new(&survey, &tally, &args.history, &output));
    let document = |format| match (format, &page) {
        (Format::Html, Some(page)) => page.document(&report),
        (Format::Terminal { width, .. }, _) => report.document(!args.output.verbose, width),
        _ => report.document(!args.output.verbose && format == Format::Markdown, usize::MAX),
    };
    args.snapshot.save(&report, &survey, &usage, output.share)?;
    output.emit_each(document, &report)?;
    // The process is about to end, and freeing a large history row by row takes time.
    std::mem::forget(survey.history);
    Ok(Exit::Fine)
}

impl Report {
    /// What to do, most pressing first.
    fn steps(&self, is_brief: bool) -> Vec<Text> {
        let mut steps = self.evidence.steps(is_brief);
        steps.extend(self.risk.step());
        steps.extend(self.guards.as_ref().and_then(GuardsReport::step));
        steps.extend(self.rules.repairs());
        steps.extend(self.missing.step());
        steps.extend(self.rules.removals());
        steps
    }

    fn document(&self, is_brief: bool, width: usize) -> Document {
        let mut document = Document::new(self.evidence.title());
        let steps = self.steps(is_brief);
        if !steps.is_empty() {
            document.outcome("WHAT TO DO").list(steps);
        }
        self.rules.draw(&mut document, is_brief, width);
        self.missing.draw(&mut document, is_brief);
        self.risk.draw_findings(&mut document);
        self.guards.iter().for_each(|guards| guards.draw(&mut document));
        self.risk.servers.draw(&mut document, is_brief);
        self.evidence.draw(&mut document);
        document
    }
}
