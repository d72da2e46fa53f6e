//! `authz init`: a demo to start from.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use leastwise_authz::{CONFIG_NAME, DEMOS};
use leastwise_model::{Masked, text};
use leastwise_report::Document;

use super::{CAUTION, files};
use crate::Exit;
use crate::output::OutputArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write them
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    /// What the demo's policy is written for
    #[arg(long, default_value = DEMOS[0].engine, value_parser = PossibleValuesParser::new(DEMOS.map(|demo| demo.engine)))]
    engine: String,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let demo = DEMOS.iter().find(|demo| demo.engine == args.engine).context("unknown engine")?;
    let directory = args.directory.clone().unwrap_or_default();
    let (config, policy) = (directory.join(CONFIG_NAME), directory.join(demo.policy.0));
    for path in [&config, &policy] {
        ensure!(args.force || !path.exists(), "`{}` exists; pass `--force` to replace it", path.display());
    }
    files::write(&config, &demo.config())?;
    files::write(&policy, demo.policy.1)?;

    let [config, policy] = [config, policy].map(|path| Masked::new(&path.to_string_lossy()));
    let mut document = Document::default();
    document.paragraph(text!("Wrote {} and {}.", config, policy)).paragraph(CAUTION);
    let place = if args.directory.is_some() { "In that directory, find it with:" } else { "Find it with:" };
    document.paragraph(text!("The policy has a deliberate hole. {}", place));
    let server = demo.server.map(|server| text!("{} &", server));
    document.code("sh", server.into_iter().chain(["leastwise authz test".into()]));
    OutputArgs::default().emit(&document, &())?;
    Ok(Exit::Fine)
}
