//! `replay`: what block lists and hooks would have denied.

mod report;

use std::num::NonZero;
use std::time::Duration;

use anyhow::{Context, bail};
use indicatif::{ProgressBar, ProgressStyle};
use leastwise_agents::history::Wants;
use leastwise_analysis::guard::hook::{Hook, Runs};
use leastwise_analysis::guard::{Guard, Replay};
use leastwise_report::Format;

use self::report::Report;
use crate::Exit;
use crate::guard_args::{GuardNames, select};
use crate::history_args::HistoryArgs;
use crate::output::{OutputArgs, notice};
use crate::settings_args::SettingsArgs;
use crate::survey::Survey;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Names from `leastwise guards`, files, or `all` [default: all, unless --hook is given]
    #[arg(long, value_name = "LISTS", value_delimiter = ',', alias = "guards")]
    rules: Vec<String>,

    /// Print up to N masked command lines for each rule, on a terminal only
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "3", conflicts_with_all = ["share", "html", "also"])]
    show_examples: Option<usize>,

    /// Run this PreToolUse hook once for each distinct call
    #[arg(long, value_name = "COMMAND", help_heading = "Hook", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    hook: Option<String>,

    /// The tools whose calls the hook gets, or `all` [default: those that run a command line]
    #[arg(long, value_name = "TOOLS", value_delimiter = ',', requires = "hook", help_heading = "Hook")]
    tools: Vec<String>,

    /// The seconds that one run may take
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds, help_heading = "Hook", alias = "hook-timeout")]
    timeout: Duration,

    /// How many run at once [default: one a core]
    #[arg(long, short, value_name = "N", requires = "hook", help_heading = "Hook")]
    jobs: Option<NonZero<u8>>,

    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|it| !it.is_zero()).ok_or("expected a number of seconds above zero")
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let is_for_a_person = args.output.is_on_terminal() && matches!(args.output.format(), Format::Terminal { .. });
    if args.show_examples.is_some() && !is_for_a_person {
        bail!("`--show-examples` prints command lines, so it works only for a table on a terminal");
    }
    let survey = Survey::load(&args.history, &args.settings, Wants::default())?;
    let choices = if args.rules.is_empty() && args.hook.is_none() { &["all".to_owned()] } else { &args.rules[..] };
    let mut guards = select(choices, &survey.machine, &args.settings)?;
    let (hook, runs) = args.hook.as_deref().map(|command| run_hook(command, args, &survey)).transpose()?.unzip();
    guards.extend(hook);

    let replay = survey.trial(&survey.scopes()).fold(|| Replay::new(&guards, args.show_examples.unwrap_or(0)));
    let report = Report::new(&survey, GuardNames { guards: &guards, share: args.output.share }, &replay, runs.as_ref());
    args.output.emit(&report.document(), &report)?;
    std::mem::forget(survey.history);
    let never_answered = runs.is_some_and(|it| it.calls > 0 && it.failures.values().sum::<u64>() == it.calls as u64);
    Ok(if never_answered { Exit::Unevaluated } else { Exit::Fine })
}

fn run_hook(command: &str, args: &Args, survey: &Survey) -> anyhow::Result<(Guard, Runs)> {
    let here = || std::env::current_dir().context("cannot open the current directory");
    let jobs = args.jobs.map_or_else(rayon::current_num_threads, |jobs| jobs.get().into());
    let hook = Hook { command, tools: &args.tools, timeout: args.timeout, jobs, stand_in: &here()? };
    let bar =
        ProgressBar::no_length().with_style(ProgressStyle::with_template("running the hook {wide_bar} {pos}/{len}")?);
    let replayed = hook.replay(&survey.history, &survey.machine, &|distinct| {
        bar.set_length(distinct as u64);
        bar.inc(1);
    });
    bar.finish_and_clear();
    let (guard, runs) = replayed.context("cannot run the hook")?;
    if runs.calls == 0 && !args.tools.is_empty() {
        bail!("no call in the history is of `{}`", args.tools.join("` or `"));
    }
    // What a hook writes may quote the command that it was given.
    if let Some(complaint) = runs.complaint.as_ref().filter(|_| args.output.is_on_terminal() && !args.output.share) {
        notice(&format!("the hook failed, saying: {}", leastwise_model::Masked::new(complaint).shortened(200)));
    }
    Ok((guard, runs))
}
