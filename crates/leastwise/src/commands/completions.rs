//! `completions`: a shell's completion script, made from the definitions of the flags.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, Exit, output};

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    // Written to stdout directly, it would panic at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "leastwise", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(Exit::Fine)
}
