//! `diff`: what a change of settings loosens and tightens.

mod drift;
mod impact;
mod report;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use leastwise_agents::{Agent, Lookup, Machine, Settings, Source};
use leastwise_model::{Layer, Masked, Mode};
use leastwise_policy::proof::Change;

use crate::Exit;
use crate::gate::Gate;
use crate::history_args::HistoryArgs;
use crate::output::OutputArgs;
use crate::review::{Naming, Pair, Review, Sides, recognise};
use crate::settings_args::{SettingsArgs, source};

const LAYERS: [Layer; 4] = [Layer::Project, Layer::Local, Layer::User, Layer::Managed];

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The settings file before the change, or an earlier snapshot
    #[arg(required_unless_present = "git_ref", requires = "new")]
    old: Option<PathBuf>,

    /// The settings file after it, or a later snapshot
    new: Option<PathBuf>,

    /// Compare the project's settings with those at the merge base with this commit, branch or tag
    #[arg(long, value_name = "REF", conflicts_with = "old")]
    git_ref: Option<String>,

    /// Compare with the commit of --git-ref itself, not with the merge base
    #[arg(long, requires = "git_ref")]
    no_merge_base: bool,

    /// Exit with 1 unless the verdict is `same`
    #[arg(long)]
    exit_code: bool,

    /// Compare only this mode and the starting one; may be repeated. With `auto`, side effects count [default: every mode]
    #[arg(long, value_name = "MODE")]
    mode: Vec<String>,

    /// The part that the two files play
    #[arg(long, default_value = "project", conflicts_with = "git_ref", value_parser = layer_parser())]
    layer: Layer,

    /// With --git-ref, also count the personal settings file in the project
    #[arg(long, requires = "git_ref")]
    include_local: bool,

    /// Do not count the past calls that would change
    #[arg(long)]
    no_history: bool,

    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

fn layer_parser() -> impl TypedValueParser<Value = Layer> {
    PossibleValuesParser::new(LAYERS.map(Layer::name))
        .try_map(|name| LAYERS.into_iter().find(|layer| layer.name() == name).ok_or("no such layer"))
}

/// One agent's files before and after, which the history is judged by too.
struct Versions {
    agent: &'static dyn Agent,
    sources: [Vec<Source>; 2],
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    if let (Some(old), Some(new)) = (&args.old, &args.new)
        && let Some(drift) = drift::Drift::between(old, new, args.output.share)?
    {
        args.output.emit(&drift.document(), &drift)?;
        return Ok(if args.exit_code && drift.matters() { Exit::GateFailed } else { Exit::Fine });
    }
    let mut gate = Gate::open(&args.settings, args.git_ref.as_deref(), &args.history.agents())?
        .with_merge_base(!args.no_merge_base);
    // Examples are to be tried with `why`, so `~` must be the real home.
    if let Ok(own) = Machine::current() {
        gate.machine =
            gate.repository.iter().fold(args.settings.pin_versions(own, &args.history.agents()), Machine::with_whole);
    }
    if args.git_ref.is_none() && args.settings.project_root.is_none() {
        gate.directory = gate.machine.path_of(Path::new(".")).unwrap_or(gate.directory);
    }
    let naming = Naming { root: gate.root(), share: args.output.share };
    let (extra, mut review, mut compared) = (args.settings.extra(&gate.machine)?, Review::default(), Vec::new());
    let names = if let Some(name) = &args.git_ref {
        let sides = Sides::since(name, &gate, args.include_local, &extra, naming)?;
        for agent in args.history.agents() {
            let pair = review.add_revision(&sides, agent, &modes(args, agent)?);
            compared.extend(pair.has_files().then(|| Versions { agent, sources: [&pair.old, &pair.new].map(sources) }));
        }
        review.add_invocations(&sides, &args.history.agents());
        if compared.is_empty() && sides.packages.is_empty() && review.change() == Change::Same {
            crate::output::notice("warning: the project has no settings file, now or at that commit");
        }
        [gate.describe_base(name, naming)?, "the working tree".into()]
    } else {
        let files = [&args.old, &args.new].map(|file| file.as_deref().unwrap_or(Path::new("")));
        let Versions { agent, mut sources } = named_files(args, &gate, files)?;
        let names = sources.each_ref().map(|it| naming.file(&it[0].path));
        if agent.is_named_by_path(&sources[1][0]) {
            sources[0][0].path = sources[1][0].path.clone();
        }
        let sources = sources.map(|own| [own, extra.clone()].concat());
        let [old, new] = sources.each_ref().map(|it| agent.settings(&gate.machine, &Lookup::only(&gate.directory, it)));
        review.add(&Pair { agent, old, new }, &gate.directory, &modes(args, agent)?, naming);
        compared.push(Versions { agent, sources });
        names
    };
    let change = review.change();
    let history = if args.no_history || change == Change::Same { None } else { impact::of(args, &gate, &compared)? };
    report::emit(args, names, review, history, naming)?;
    Ok(if args.exit_code && change != Change::Same { Exit::GateFailed } else { Exit::Fine })
}

fn sources(settings: &Settings) -> Vec<Source> {
    let files = settings.files.iter().filter(|it| !it.text.is_empty());
    files.map(|it| Source { path: it.path.to_string(), layer: it.layer, bytes: it.text.clone().into() }).collect()
}

/// The agent that both files belong to.
fn named_files(args: &Args, gate: &Gate, files: [&Path; 2]) -> anyhow::Result<Versions> {
    let agents = args.history.agents();
    let read = |file: &Path, is_baseline| -> anyhow::Result<_> {
        let readings = recognise(gate, &agents, &source(&gate.machine, file, args.layer)?, is_baseline);
        if readings.is_empty() {
            bail!("`{}` is not a settings file of {}", file.display(), titles(&agents));
        }
        Ok(readings)
    };
    let (old, new) = (read(files[0], true)?, read(files[1], false)?);
    // An empty file fits every agent, so the fuller one tells.
    let size = |readings: &[(_, Source)]| readings[0].1.bytes.len();
    let find = |readings: &[(&dyn Agent, Source)], agent: &dyn Agent| {
        readings.iter().find(|(it, _)| it.name() == agent.name()).map(|(_, source)| vec![source.clone()])
    };
    let mut likely = if size(&old) > size(&new) { &old } else { &new }.iter();
    let versions =
        likely.find_map(|&(agent, _)| Some(Versions { agent, sources: [find(&old, agent)?, find(&new, agent)?] }));
    versions.context("the two files are settings of different agents")
}

fn titles(agents: &[&dyn Agent]) -> Masked {
    Masked::join(agents.iter().map(|agent| agent.title()), " or ")
}

/// Those of `--mode` that `agent` has. One that no agent has is a mistake.
fn modes(args: &Args, agent: &dyn Agent) -> anyhow::Result<Vec<Mode>> {
    let agents = args.history.agents();
    if let Some(name) = args.mode.iter().find(|name| agents.iter().all(|it| it.mode(name).is_none())) {
        bail!("{} has no mode `{name}`", titles(&agents));
    }
    Ok(args.mode.iter().filter_map(|name| agent.mode(name)).collect())
}
