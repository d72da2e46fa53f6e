//! `authz`: the same questions for an application's authorizer.

mod document;
mod files;
mod grid;
mod init;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use leastwise_authz::{CONFIG_NAME, Config, Error, Kind, Options, Report, Run, Status, count};
use leastwise_model::Masked;
use leastwise_report::{Document, Format};

use crate::Exit;
use crate::output::{OutputArgs, notice};

const CAUTION: &str = "The authorizer is called many thousands of times. It must have no side effects, and it is not \
                       sandboxed: it runs with your rights and environment.";

#[derive(clap::Args)]
#[command(after_help = CAUTION, mut_subcommands(hide_sharing))]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

/// These flags are about an agent's history.
fn hide_sharing(command: clap::Command) -> clap::Command {
    command.mut_args(
        |arg| if ["share", "show_local_names"].contains(&arg.get_id().as_str()) { arg.hide(true) } else { arg },
    )
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a configuration and a deliberately vulnerable demo policy
    #[command(after_help = CAUTION)]
    Init(init::Args),
    /// Check the invariants over the whole declared domain
    #[command(after_help = CAUTION)]
    Test {
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        report: ReportArgs,
    },
    /// Record every decision, as a baseline for `diff`
    #[command(after_help = CAUTION)]
    Snapshot {
        /// Where to write the snapshot
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        run: RunArgs,
    },
    /// Show who gains or loses what, and check the invariants
    #[command(after_help = CAUTION)]
    Diff {
        /// Compare with this snapshot
        #[arg(long, value_name = "FILE", required_unless_present = "git_ref", conflicts_with = "git_ref")]
        baseline: Option<PathBuf>,
        /// Compare with the authorizer at this git revision
        #[arg(long, value_name = "REF")]
        git_ref: Option<String>,
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        report: ReportArgs,
    },
    /// List everything that is allowed, and flag the broad grants
    #[command(after_help = CAUTION)]
    Mine {
        /// Where to keep the grants as JSON
        #[arg(long, value_name = "FILE", default_value = ".permissiondiff/grants.json")]
        json_output: PathBuf,
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Show one finding of the last run in full
    Explain {
        /// The finding's id
        id: String,
        /// Where the run kept its findings
        #[arg(long, value_name = "DIR", default_value = files::FAILURES)]
        failures_dir: PathBuf,
        #[command(flatten)]
        output: OutputArgs,
    },
}

#[derive(clap::Args)]
struct RunArgs {
    /// The configuration
    #[arg(long, short, value_name = "FILE", default_value = CONFIG_NAME)]
    config: PathBuf,
    /// Evaluations to spend before amounts are searched instead of swept [default: 5000000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    budget: Option<u64>,
    /// If the combinations alone exceed the budget, take an even sample instead of failing
    #[arg(long)]
    allow_sampled: bool,
    /// Take an even sample of N combinations if there are more
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_examples: Option<u64>,
    /// Chooses the sample
    #[arg(long, value_name = "N", default_value_t = 42)]
    seed: u64,
    /// Pass on what the authorizer prints, unmasked
    #[arg(long)]
    debug: bool,
}

#[derive(clap::Args)]
struct ReportArgs {
    /// Let the finding with this id pass; may be repeated
    #[arg(long, value_name = "ID")]
    accept: Vec<String>,
    /// Where to keep the report as JSON
    #[arg(long, value_name = "FILE", default_value = ".permissiondiff/report.json")]
    json_output: PathBuf,
    /// Where to keep each finding, for `explain`
    #[arg(long, value_name = "DIR", default_value = files::FAILURES)]
    failures_dir: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let result = match &args.command {
        Command::Init(args) => init::run(args),
        Command::Test { run, report } => gate(run, report, None, |run| run.test()),
        Command::Diff { baseline, git_ref, run, report } => {
            gate(run, report, baseline.as_ref(), |run| match baseline {
                Some(snapshot) => run.diff_with_snapshot(snapshot),
                None => run.diff_with_revision(git_ref.as_deref().unwrap_or_default()),
            })
        }
        Command::Snapshot { output, run } => snapshot(run, output),
        Command::Mine { json_output, run, output } => mine(run, json_output, output),
        Command::Explain { id, failures_dir, output } => files::finding(failures_dir, id).and_then(|finding| {
            emit(output, |_| document::explanation(&finding), &finding)?;
            Ok(Exit::Fine)
        }),
    };
    // These errors run to several lines: all the problems of a configuration, or a traceback.
    result.or_else(|error| {
        let error = error.downcast::<Error>()?;
        Masked::lines(&format!("error: {error}")).iter().for_each(|line| notice(line.as_str()));
        Ok(if error.is_bad_input() { Exit::BadInput } else { Exit::Unevaluated })
    })
}

impl RunArgs {
    fn execute<T>(&self, accept: &[String], command: impl FnOnce(&Run) -> Result<T, Error>) -> anyhow::Result<T> {
        let config = Config::load(&self.config)?;
        let spinner = ProgressBar::no_length().with_style(ProgressStyle::with_template("{human_pos} evaluations")?);
        let Self { budget, allow_sampled, max_examples, seed, debug, .. } = *self;
        let progress = &|done| spinner.inc(done);
        let result =
            command(&Run::new(&config, Options { budget, allow_sampled, max_examples, seed, accept, debug, progress }));
        spinner.finish_and_clear();
        Ok(result?)
    }
}

fn gate(
    run: &RunArgs,
    args: &ReportArgs,
    baseline: Option<&PathBuf>,
    command: impl FnOnce(&Run) -> Result<Report, Error>,
) -> anyhow::Result<Exit> {
    for output in [&args.json_output].into_iter().chain(args.output.files()) {
        files::keep_apart(output, [&run.config].into_iter().chain(baseline))?;
    }
    // If this run fails early, the last one's results must not pass for its own.
    files::discard(&args.json_output)?;
    files::discard_findings(&args.failures_dir)?;
    let report = masked(run.execute(&args.accept, command)?);
    files::write_json(&args.json_output, &report)?;
    files::write_findings(&args.failures_dir, &report.findings)?;
    show(&report, run, &args.output)
}

fn snapshot(run: &RunArgs, path: &Path) -> anyhow::Result<Exit> {
    files::keep_apart(path, [&run.config])?;
    let (text, report) = run.execute(&[], |run| run.snapshot())?;
    let (report, output) = (masked(report), OutputArgs::default());
    let Some(text) = text else {
        notice("error: no snapshot was written, because some cases got no decision");
        return show(&report, run, &output);
    };
    files::write(path, &text)?;
    let doubts = report.findings.iter().filter(|finding| !finding.extra.accepted).count() as u64;
    if doubts > 0 {
        let doubts = count(doubts, "finding");
        notice(&format!("warning: this baseline does not keep the invariants ({doubts}); see `leastwise authz test`"));
    }
    output.emit(&document::written(path, &report.coverage), &())?;
    Ok(Exit::Fine)
}

fn mine(run: &RunArgs, path: &Path, output: &OutputArgs) -> anyhow::Result<Exit> {
    for file in [path].into_iter().chain(output.files().map(PathBuf::as_path)) {
        files::keep_apart(file, [&run.config])?;
    }
    files::discard(path)?;
    match run.execute(&[], |run| run.mine())? {
        Ok(grants) => {
            files::write_json(path, &grants)?;
            let document = |format| match format {
                Format::Html => grid::around_grants(document::grants(&grants), &grants),
                _ => document::grants(&grants),
            };
            emit(output, document, &grants)?;
            Ok(Exit::Fine)
        }
        Err(errors) => show(&masked(errors), run, output),
    }
}

/// What an authorizer says about a failure is not declared anywhere, and may hold a password or a customer's address.
fn masked(mut report: Report) -> Report {
    for finding in report.findings.iter_mut().filter(|finding| finding.kind == Kind::EvaluationError) {
        for text in
            [Some(&mut finding.message), finding.error.as_mut(), finding.extra.detail.as_mut()].into_iter().flatten()
        {
            *text = Masked::lines(text).iter().map(Masked::as_str).collect::<Vec<_>>().join("\n");
        }
    }
    report
}

fn show(report: &Report, run: &RunArgs, output: &OutputArgs) -> anyhow::Result<Exit> {
    let document = |format| match format {
        Format::Sarif => document::alerts(report, &run.config),
        Format::Html => grid::around_report(document::report(report), report),
        _ => document::report(report),
    };
    emit(output, document, report)?;
    Ok(match report.status {
        Status::Pass => Exit::Fine,
        Status::Fail => Exit::GateFailed,
        Status::Error => Exit::Unevaluated,
    })
}

fn emit(
    output: &OutputArgs,
    document: impl Fn(Format) -> Document,
    json: &impl serde::Serialize,
) -> anyhow::Result<()> {
    ensure!(!output.share, "`--share` does not apply to `authz`, whose reports name the ids that you declared");
    output.emit_each(document, &files::masked_json(json)?)
}
