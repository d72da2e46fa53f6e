//! `export`: one masked row a call, as JSON Lines.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use jiff::Timestamp;
use leastwise_agents::history::Wants;
use leastwise_analysis::summary::each_program;
use leastwise_analysis::{Fold, Gate, Judged, risk};
use leastwise_files::save_stream;
use leastwise_model::{Action, Decision, Layer, Leak, Masked, Mode, Severity, text};
use leastwise_report::RenderError;
use rayon::prelude::*;
use serde::Serialize;

use crate::Exit;
use crate::extent::Extent;
use crate::history_args::HistoryArgs;
use crate::output::notice;
use crate::public::public_tool;
use crate::repositories::{Identity, SaltArgs};
use crate::settings_args::SettingsArgs;
use crate::survey::Survey;

const MOST_PROGRAMS: usize = 64;
/// So many rows are made, scanned and written before the next.
const ROWS_AT_ONCE: usize = 1 << 14;
const PIECE_BYTES: usize = 1 << 16;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Write the rows to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The rows' format
    #[arg(long, default_value = "jsonl", value_parser = ["jsonl", "json"], hide = true)]
    format: String,
    #[arg(long, hide = true)]
    json: bool,
    /// What to call this machine in each row
    #[arg(long, value_name = "NAME", value_parser = crate::snapshot::machine_name)]
    machine: Option<String>,
    /// Show only public names and hashes, as is the default
    #[arg(long)]
    share: bool,
    /// Also name your own programs, repositories, servers, sessions, files, hosts and rules
    #[arg(long, conflicts_with = "share")]
    show_local_names: bool,
    #[command(flatten)]
    salt: SaltArgs,
    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    settings: SettingsArgs,
}

/// A line of docs/schemas/export.schema.json.
#[derive(Serialize)]
struct Row<'a> {
    schema_version: u32,
    id: Masked,
    time: Timestamp,
    machine: &'a Option<Masked>,
    agent: &'static str,
    repository: &'a Masked,
    session: &'a Masked,
    line: u32,
    subagent: bool,
    mode: Option<Mode>,
    tool: Masked,
    action: &'static str,
    programs: Vec<Masked>,
    target: Option<Masked>,
    outcome: &'static str,
    gate: Option<&'static str>,
    recorded: Option<Decision>,
    decision: Decision,
    rule: Option<Masked>,
    rule_layer: Option<Layer>,
    checks: Vec<&'static str>,
    severity: Option<Severity>,
}

/// What the rows share.
struct Labels<'a> {
    survey: &'a Survey,
    shows_names: bool,
    machine: Option<Masked>,
    repositories: Vec<Masked>,
    sessions: Vec<Masked>,
}

/// The finished lines, in pieces that can be scanned side by side.
struct Lines<'a> {
    labels: &'a Labels<'a>,
    pieces: Vec<Vec<u8>>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let survey = Survey::load(&args.history, &args.settings, Wants::default())?;
    let (salt, shows_names) = (args.salt.salt(&survey.history), args.show_local_names);
    let repository = |it: &Identity| if shows_names && !args.salt.hash_repos { it.plain() } else { it.hashed(&salt) };
    let session = |id: &String| if shows_names { Masked::new(id) } else { salt.hash("s", id) };
    let labels = Labels {
        survey: &survey,
        shows_names,
        machine: args.machine.as_deref().map(Masked::new),
        repositories: Identity::of_projects(&survey).iter().map(repository).collect(),
        sessions: survey.history.sessions.iter().map(session).collect(),
    };
    match args.output.as_ref().filter(|path| path.as_os_str() != "-") {
        Some(path) => save_stream(path, |file| labels.write_rows(file))
            .with_context(|| format!("cannot write `{}`", path.display()))?,
        None => labels.write_rows(&mut io::stdout()).context("cannot write the rows")?,
    }
    // The rows have no place for what could not be read.
    Extent::of(&survey).warnings().iter().for_each(|it| notice(&format!("warning: {}", it.plain())));
    if shows_names {
        notice("warning: these rows name your own programs, repositories, servers, sessions, files, hosts and rules");
    }
    std::mem::forget(survey);
    Ok(Exit::Fine)
}

impl Labels<'_> {
    fn write_rows(&self, out: &mut impl Write) -> anyhow::Result<()> {
        let (scopes, calls) = (self.survey.scopes(), self.survey.history.calls.len());
        for start in (0..calls).step_by(ROWS_AT_ONCE) {
            let rows = start..calls.min(start + ROWS_AT_ONCE);
            let Lines { pieces, .. } =
                self.survey.trial(&scopes).fold_range(rows, || Lines { labels: self, pieces: Vec::new() });
            if let Some(leak) = pieces.par_iter().find_map_first(|piece| Leak::find(&String::from_utf8_lossy(piece))) {
                return Err(RenderError::Withheld(leak).into());
            }
            pieces.iter().try_for_each(|piece| out.write_all(piece))?;
        }
        Ok(())
    }

    fn row(&self, call: &Judged<'_>) -> Row<'_> {
        let (row, context, tool) = (call.row, call.context, &call.request.call.tool);
        let own = |name: &str| self.shows_names.then(|| Masked::new(name));
        let (action, target) = match &call.request.call.action {
            Action::Shell(..) => ("shell", None),
            Action::Read(file) => ("read", own(file)),
            Action::Search(folder) => ("search", own(folder)),
            Action::Write(file) => ("write", own(file)),
            Action::Fetch(url) => ("fetch", own(leastwise_model::url::host(url))),
            Action::Mcp { server, .. } => ("mcp", own(server)),
            Action::Delegate(kind) => ("delegate", own(kind)),
            Action::Skill(name) => ("skill", own(name)),
            Action::Other => ("other", None),
        };
        let mut programs = Vec::new();
        each_program(call.request, |run| {
            let subcommand = |it: &leastwise_shell::Program| it.subcommand(run.arguments().operands().next()?);
            let is_plain = run.words[0].expansions.is_empty() && !run.name().contains(char::is_whitespace);
            let name = match run.program.map(|it| (it.name, subcommand(it))) {
                Some((name, Some(subcommand))) => text!("{} {}", name, subcommand),
                Some((name, None)) => name.into(),
                None => own(run.name()).filter(|_| is_plain).map_or("<program>".into(), |it| it.shortened(40)),
            };
            if programs.len() < MOST_PROGRAMS && !programs.contains(&name) {
                programs.push(name);
            }
        });
        let mut matched = call.verdict.matched.iter().map(|rule| &call.scope.policy.rules()[rule.0]);
        let rule = matched.find(|rule| rule.action == call.verdict.decision);
        let checks = risk::matching(call.request);
        Row {
            schema_version: 1,
            id: text!("{:016x}", row.id.0),
            time: row.place.time(),
            machine: &self.machine,
            agent: self.survey.history.projects[context.project].agent,
            repository: &self.repositories[context.project],
            session: &self.sessions[context.session],
            line: row.place.line,
            subagent: context.subagent,
            mode: context.mode,
            tool: own(tool).unwrap_or_else(|| public_tool(tool)),
            action,
            programs,
            target,
            outcome: row.outcome.name(),
            gate: Gate::of(call).map(|gate| match gate {
                Gate::RecordedPrompt => "recorded-prompt",
                Gate::InferredPrompt => "inferred-prompt",
                Gate::Review => "classifier",
            }),
            recorded: row.recorded,
            decision: call.verdict.decision,
            rule: rule.and_then(|rule| own(&rule.text)),
            rule_layer: rule.map(|rule| rule.layer),
            severity: checks.iter().map(|check| check.severity).max(),
            checks: checks.iter().map(|check| check.id).collect(),
        }
    }
}

impl Fold for Lines<'_> {
    fn add(&mut self, call: &Judged<'_>) {
        if self.pieces.last().is_none_or(|piece| piece.len() > PIECE_BYTES) {
            self.pieces.push(Vec::with_capacity(PIECE_BYTES + 4096));
        }
        if let Some(piece) = self.pieces.last_mut() {
            // INVARIANT: a row holds only text and numbers, and a vector takes any bytes.
            serde_json::to_writer(&mut *piece, &self.labels.row(call)).ok();
            piece.push(b'\n');
        }
    }

    fn merge(&mut self, later: Self) {
        self.pieces.extend(later.pieces);
    }
}
