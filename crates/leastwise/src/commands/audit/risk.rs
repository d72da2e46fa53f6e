//! The audit's RISK: the findings of every check, on settings and on calls.

use std::collections::BTreeSet;

use leastwise_agents::{Extensions, Lookup, Scope};
use leastwise_analysis::mcp::McpCalls;
use leastwise_analysis::risk::{CallRisks, Inspection, Risk, Workspace, failed_guards};
use leastwise_model::{Finding, Severity, text};
use leastwise_report::{Document, Findings, Style, Text, line, plural, row};
use serde::Serialize;

use super::names::Names;
use super::servers::ServersReport;
use crate::findings::{FindingRow, by_severity, ranked};
use crate::settings_args::SettingsArgs;
use crate::survey::Survey;

const TOP_FINDINGS: usize = 3;

#[derive(Serialize)]
pub struct RiskReport {
    findings: Vec<FindingRow>,
    #[serde(flatten)]
    pub servers: ServersReport,
    #[serde(skip)]
    drawn: Vec<Finding>,
    /// Whether there was any call or settings file to check.
    #[serde(skip)]
    has_input: bool,
}

/// What the settings alone show.
pub struct Configured {
    extensions: Vec<Extensions>,
    findings: Vec<Finding>,
}

impl Configured {
    pub fn of(survey: &Survey, args: &SettingsArgs) -> anyhow::Result<Self> {
        let mut extensions = survey.extensions();
        let mut agents = BTreeSet::new();
        for (project, extensions) in survey.history.projects.iter().zip(&mut extensions) {
            if agents.insert(project.agent) {
                extensions.parts.extend(args.mcp_configs(&survey.machine, project.owner())?);
            }
        }
        Ok(Self { findings: Inspection::findings(&inspect(survey, &extensions).hits, None), extensions })
    }
}

impl RiskReport {
    pub fn new(
        survey: &Survey,
        configured: Configured,
        (calls, mcp): (CallRisks, McpCalls),
        names: &Names<'_>,
    ) -> Self {
        let (extensions, in_settings) = (configured.extensions, configured.findings.into_iter().map(Risk::from));
        let risks = ranked(
            in_settings
                .chain(calls.finish(&survey.history))
                .chain(failed_guards(&survey.history, &extensions))
                .collect(),
            names.share,
        );
        let servers = mcp.finish(&survey.history, &extensions);
        let has_input = !survey.history.calls.is_empty() || !survey.files().is_empty();
        Self {
            has_input,
            findings: risks.iter().map(FindingRow::from).collect(),
            servers: ServersReport::new(&servers, names),
            drawn: risks.into_iter().map(|risk| risk.finding).collect(),
        }
    }

    pub fn step(&self) -> Option<Text> {
        let grave = self.drawn.iter().filter(|it| it.severity >= Severity::High).count();
        (grave > 0).then(|| line![Style::Bad.of("Review"), text!(" {} under RISK.", plural(grave, "serious finding"))])
    }

    /// How many findings are serious, as a tile.
    pub fn figure(&self) -> Vec<Text> {
        let grave = self.drawn.iter().filter(|it| it.severity >= Severity::High).count();
        row!["Serious findings", Style::Bad.unless_zero(grave), text!("of {}", plural(self.drawn.len(), "finding"))]
    }

    pub fn draw_findings(&self, document: &mut Document) {
        let clean = if self.has_input { "nothing found" } else { "no settings or calls to check" };
        let summary = if self.drawn.is_empty() { clean.into() } else { by_severity(self.drawn.iter()) };
        document.section(line!["RISK  ", Style::Dim.of(summary)]);
        document.add(Findings { all: self.drawn.clone(), brief: Some(TOP_FINDINGS) });
    }
}

/// Personal settings hold in every project, also one not yet begun, so they are judged alone first.
fn inspect(survey: &Survey, extensions: &[Extensions]) -> Inspection {
    let (mut inspection, mut agents, machine) = (Inspection::default(), BTreeSet::new(), &survey.machine);
    for ((project, settings), extensions) in survey.history.projects.iter().zip(&survey.settings).zip(extensions) {
        let agent = project.owner();
        if agents.insert(agent.name()) {
            let directory = &format!("{}/any-project", machine.home());
            let lookup = Lookup { scope: Scope::Personal, ..Lookup::session(directory) };
            let settings = &agent.settings(machine, &lookup);
            let extensions = &agent.extensions(machine, &lookup, settings);
            inspection.add(Workspace { agent, machine, directory, settings, extensions });
        }
        let directory = settings.project.as_deref().unwrap_or(&project.directory);
        inspection.add(Workspace { agent, machine, directory, settings, extensions });
    }
    inspection
}
