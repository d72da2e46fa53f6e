//! One file a command.

mod accept;
pub mod audit;
#[cfg(feature = "authz")]
mod authz;
mod check;
mod completions;
mod diff;
mod export;
mod guards;
mod hooks;
mod man;
mod merge;
mod replay;
mod secrets;
mod suggest;
mod summary;
mod tighten;
mod why;

use crate::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show which rules are used, unused or dead, and what keeps prompting (the default)
    #[command(alias = "allow-audit")]
    Audit(audit::Args),
    /// Show what the agent would decide for a call, and by which rule
    Why(why::Args),
    /// Show the safe rules that would save the most prompts
    #[command(alias = "allow-suggest")]
    Suggest(suggest::Args),
    /// Propose the smallest policy that keeps your work flowing
    Tighten(tighten::Args),
    /// Show what a change of settings loosens or tightens, with a proof or an example
    Diff(diff::Args),
    /// Fail if the repository's agent settings are risky: a gate for CI
    Check(check::Args),
    /// Record the reviewed changes that fail `check` in leastwise.toml
    Accept(accept::Args),
    /// Show what the agents ran: by tool, program, repository, day and outcome
    Summary(summary::Args),
    /// Show what block lists, or a real hook, would have denied
    Replay(replay::Args),
    /// List the block lists that `replay` can use
    #[command(alias = "rules")]
    Guards(guards::Args),
    /// Fold many machines' snapshots into one report
    Merge(merge::Args),
    /// Write one masked row a call, as JSON Lines
    Export(export::Args),
    /// Show which secrets the agents touched, and which to rotate first
    #[command(alias = "secret-touch")]
    Secrets(secrets::Args),
    /// Show whether each hook runs, and which guards fail open
    #[command(alias = "hook-runs")]
    Hooks(hooks::Args),
    /// Test an application's authorizer, and show who gains or loses what
    #[cfg(feature = "authz")]
    Authz(authz::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Print or install the manual pages
    Man(man::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Audit(args) => audit::run(&args),
            Self::Why(args) => why::run(&args),
            Self::Suggest(args) => suggest::run(&args),
            Self::Tighten(args) => tighten::run(&args),
            Self::Diff(args) => diff::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Accept(args) => accept::run(&args),
            Self::Summary(args) => summary::run(&args),
            Self::Replay(args) => replay::run(&args),
            Self::Guards(args) => guards::run(&args),
            Self::Merge(args) => merge::run(&args),
            Self::Export(args) => export::run(&args),
            Self::Secrets(args) => secrets::run(&args),
            Self::Hooks(args) => hooks::run(&args),
            #[cfg(feature = "authz")]
            Self::Authz(args) => authz::run(&args),
            Self::Completions(args) => completions::run(&args),
            Self::Man(args) => man::run(&args),
        }
    }
}
