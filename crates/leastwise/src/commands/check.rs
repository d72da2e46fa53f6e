//! `check`: the gate on a repository's agent settings.

mod assertions;
mod checkout;
mod config;
mod evaluation;
mod report;

use std::path::PathBuf;

pub use evaluation::{Base, Evaluation, Request};
use leastwise_agents::{AGENTS, Agent};
use leastwise_analysis::config::ChangeId;
use leastwise_model::{Masked, Severity, text};
use report::Report;

use crate::Exit;
use crate::findings::Occurrence;
use crate::output::{OutputArgs, notice};
use crate::settings_args::{SettingsArgs, agent_parser};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Fail unless the settings are proved to allow no more than this settings file does
    #[arg(long, value_name = "FILE", group = "base")]
    baseline: Option<PathBuf>,

    /// Fail only on what is new since the merge base with this commit, branch or tag: findings, and wider settings
    #[arg(long, value_name = "REF", group = "base")]
    git_ref: Option<String>,

    /// With --git-ref, also fail on findings that the base already has
    #[arg(long)]
    all_findings: bool,

    /// Pass the reviewed change with this `LW-` id; may be repeated or separated by commas
    #[arg(long, value_name = "ID", value_delimiter = ',', requires = "base")]
    accept: Vec<ChangeId>,

    /// Also judge the personal settings file in the project
    #[arg(long, overrides_with = "no_include_local")]
    include_local: bool,

    #[arg(long, hide = true)]
    no_include_local: bool,

    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    output: OutputArgs,
}

/// The flags that `check` and `accept` share, since they determine which changes fail.
#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The least severity of a finding that fails: critical, high, medium, low or info
    #[arg(long, value_name = "LEVEL", default_value = "high")]
    fail_on: Severity,

    /// Compare with the commit of --git-ref itself, not with the merge base
    #[arg(long, requires = "git_ref")]
    no_merge_base: bool,

    /// Judge only this agent's files [default: every agent's]
    #[arg(long, value_parser = agent_parser())]
    agent: Option<&'static dyn Agent>,

    /// The file of assertions, waivers and acceptances [default: leastwise.toml in the project, or above it in the repository]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    settings: SettingsArgs,
}

impl Options {
    fn list_agents(&self) -> Vec<&'static dyn Agent> {
        self.agent.map_or(AGENTS.to_vec(), |agent| vec![agent])
    }
}

impl Args {
    /// The `accept` command that records what this run fails on.
    fn format_accept_command(&self, git_ref: &str) -> Masked {
        let Options { fail_on, no_merge_base, agent, config, settings } = &self.options;
        let mut flags = vec![("--git-ref", git_ref.to_owned())];
        flags.extend((*fail_on != Severity::High).then(|| ("--fail-on", fail_on.to_string())));
        flags.extend(agent.map(|agent| ("--agent", agent.name().to_owned())));
        let paths = [("--config", config), ("--project-root", &settings.project_root)];
        let paths = paths.into_iter().filter_map(|(flag, path)| Some((flag, path.as_ref()?)));
        flags.extend(paths.chain(settings.list_file_flags()).map(|(flag, path)| (flag, path.display().to_string())));
        let flags = flags.iter().map(|(flag, value)| text!("{} {}", *flag, Masked::new(&quote_argument(value))));
        let switches = [no_merge_base.then_some("--no-merge-base"), self.all_findings.then_some("--all-findings")];
        let flags = flags.chain(switches.into_iter().flatten().map(Masked::from));
        text!("leastwise accept {} --reason \"WHY\"", Masked::join(flags, " "))
    }
}

fn quote_argument(value: &str) -> String {
    let is_plain = value.chars().all(|character| character.is_ascii_alphanumeric() || "-_./".contains(character));
    if is_plain { value.to_owned() } else { format!("'{}'", value.replace('\'', r"'\''")) }
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let base = args.git_ref.as_deref().map(Base::Revision).or(args.baseline.as_deref().map(Base::File));
    let evaluation = Evaluation::run(&Request {
        options: &args.options,
        base: base.unwrap_or(Base::None),
        include_local: args.include_local,
        all_findings: args.all_findings,
        accepted_ids: &args.accept,
        share: args.output.share,
    })?;
    for id in args.accept.iter().filter(|id| evaluation.occurrences.iter().all(|occurrence| occurrence.id != **id)) {
        notice(&format!("warning: `--accept {id}` matches no current change; a change that is edited gets a new id"));
    }
    Report { args, evaluation: &evaluation }.emit()?;
    Ok(if evaluation.occurrences.iter().any(Occurrence::fails_gate) { Exit::GateFailed } else { Exit::Fine })
}
