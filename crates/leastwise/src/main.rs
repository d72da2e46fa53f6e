//! The command line.

mod commands;
mod demo;
mod editing;
mod extent;
mod findings;
mod gate;
mod guard_args;
mod help;
mod history_args;
mod ledger;
mod output;
mod public;
mod releases;
mod repositories;
mod review;
mod settings_args;
mod snapshot;
mod survey;

use std::io;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What coding agents and authorizers may do, what they used, and what a change newly allows.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<commands::Command>,
    #[command(flatten)]
    audit: commands::audit::Args,
}

/// How a run ends. An error returned from a command ends it as bad input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Fine = 0,
    GateFailed = 1,
    BadInput = 2,
    Unevaluated = 3,
}

fn main() -> ExitCode {
    if let Err(error) = leastwise_agents::clock::read_override() {
        return ExitCode::from(report(&error.into()) as u8);
    }
    let matches = help::illustrated(Cli::command()).try_get_matches();
    let Cli { command, audit } = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        // It quotes what was typed, which may be part of a command with a secret in it.
        Err(error) => {
            hide_own_home();
            error.to_string().lines().for_each(output::notice);
            if error.kind() == ErrorKind::ArgumentConflict && error.get(ContextKind::InvalidSubcommand).is_some() {
                output::notice("Flags go after the command, as in `leastwise summary --demo`.");
            }
            return ExitCode::from(Exit::BadInput as u8);
        }
    };
    let exit = command.unwrap_or(commands::Command::Audit(audit)).run().unwrap_or_else(|error| report(&error));
    ExitCode::from(exit as u8)
}

/// An error can come before any home is opened, or name a file of this user while another's home is read.
fn hide_own_home() {
    if let Some(home) = std::env::home_dir() {
        leastwise_model::hide_home(&leastwise_agents::portable(&home));
    }
}

fn report(error: &anyhow::Error) -> Exit {
    // A reader that stops early, as `head` does, has what it wanted.
    if error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|io| io.kind() == io::ErrorKind::BrokenPipe)
    {
        return Exit::Fine;
    }
    hide_own_home();
    output::notice(&format!("error: {error:#}"));
    if output::is_withheld(error) { Exit::Unevaluated } else { Exit::BadInput }
}
