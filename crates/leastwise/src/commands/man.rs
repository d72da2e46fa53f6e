//! `man`: manual pages, made from the definitions of the flags.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::{Cli, Exit, help, output};

const EXIT_CODES: [(&str, &str); 4] = [
    ("0", "Fine."),
    ("1", "A gate failed."),
    ("2", "Bad usage or input."),
    ("3", "Something could not be evaluated, or the report was withheld."),
];

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for each command into this directory [default: print the main page]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    match &args.directory {
        Some(directory) => {
            fs::create_dir_all(directory).with_context(|| format!("cannot create `{}`", directory.display()))?;
            write_pages(&program, directory)?;
        }
        None => output::print(&page(&program)?)?,
    }
    Ok(Exit::Fine)
}

fn write_pages(command: &Command, directory: &Path) -> anyhow::Result<()> {
    output::write(&directory.join(Man::new(command.clone()).get_filename()), &page(command)?)?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, directory))
}

fn page(command: &Command) -> anyhow::Result<String> {
    let mut page = Vec::new();
    let source = concat!("leastwise ", env!("CARGO_PKG_VERSION"));
    // With no date, the title's later fields would each move up by one.
    Man::new(command.clone()).date("\\&").source(source).render(&mut page)?;
    let mut rest = Roff::new();
    rest.control("SH", ["EXAMPLES"]);
    for (purpose, line) in help::examples(command.get_bin_name().unwrap_or(command.get_name())) {
        rest.control("TP", []).text([roman(purpose)]).text([bold(line)]);
    }
    rest.control("SH", ["EXIT STATUS"]);
    for (code, meaning) in EXIT_CODES {
        rest.control("TP", []).text([bold(code)]).text([roman(meaning)]);
    }
    Ok(String::from_utf8(page)? + &rest.to_roff())
}
