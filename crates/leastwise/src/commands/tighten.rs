//! `tighten`: the smallest policy that keeps the past work flowing.

mod report;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use leastwise_agents::history::Wants;
use leastwise_agents::{LARGEST_SETTINGS, Lookup, Node, RuleEdit};
use leastwise_analysis::Site;
use leastwise_analysis::suggest::{self, Setting};
use leastwise_analysis::tighten::{Options, Plan, tighten};
use leastwise_analysis::usage::ENOUGH_DAYS;
use leastwise_files::{Access, read_text, save};
use leastwise_model::{Decision, Layer, RuleId, path, secret};

pub use self::report::Report;
use super::suggest::ChoiceArgs;
use crate::Exit;
use crate::editing::{self, EditArgs};
use crate::history_args::HistoryArgs;
use crate::output::{OutputArgs, notice};
use crate::settings_args::SettingsArgs;
use crate::survey::Survey;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The days of history that it takes to remove or narrow a rule for want of use
    #[arg(long, value_name = "N", default_value_t = ENOUGH_DAYS, value_parser = clap::value_parser!(i64).range(0..=36_500))]
    min_days: i64,

    /// Also prune committed files, though only your own history speaks for them
    #[arg(long)]
    include_committed: bool,

    /// Add no allow rule for what keeps prompting
    #[arg(long)]
    no_promote: bool,

    /// Add no deny rules for secret files and sudo
    #[arg(long)]
    no_deny_pack: bool,

    /// Also write the resulting rules to FILE, as one settings file
    #[arg(long, value_name = "FILE", conflicts_with = "write")]
    emit_policy: Option<PathBuf>,

    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    edit: EditArgs,
    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    if args.edit.undo {
        return editing::undo(&args.settings.machine()?).map(|()| Exit::Fine);
    }
    let survey = Survey::load(&args.history, &args.settings, Wants::default())?;
    args.output.ensure_writable()?;
    let choice = args.choice.options(args.output.share);
    let options = Options {
        min_days: args.min_days,
        prune_committed: args.include_committed,
        // A rule for a command that ran once would be pruned by the next run.
        promote: (!args.no_promote).then_some(suggest::Options { min_calls: choice.min_calls.max(2), ..choice }),
        deny_pack: !args.no_deny_pack,
        ..defaults(&survey, &args.history)
    };
    let plan = match &args.emit_policy {
        Some(file) => emit_policy(&survey, &args.settings, options, file)?,
        None => plan(&survey, &options),
    };
    let is_proved = plan.doubts.is_empty();
    if args.edit.write && is_proved {
        editing::write(&survey.machine, &survey.sites(), &plan.proposal())?;
    } else if args.edit.write {
        notice("nothing was written: the changes are not proved to loosen nothing");
    }
    let report = Report::new(&survey, &plan, args.output.share, args.edit.write && is_proved);
    args.output.emit(&report.document(), &report)?;
    std::mem::forget(survey.history);
    Ok(if is_proved { Exit::Fine } else { Exit::Unevaluated })
}

/// What `tighten` does with no flags of its own.
pub fn defaults(survey: &Survey, history: &HistoryArgs) -> Options {
    Options {
        min_days: ENOUGH_DAYS,
        prune_committed: false,
        promote: Some(suggest::Options::default()),
        deny_pack: true,
        merged_project: None,
        is_partial: history.project.is_some(),
        is_incomplete: survey.history.unreadable_logs() > 0 || history.leaves_out_recent_calls(),
    }
}

/// What to change. Nothing is written.
pub fn plan(survey: &Survey, options: &Options) -> Plan {
    let (scopes, sites) = (survey.scopes(), survey.sites());
    let setting = Setting { trial: survey.trial(&scopes), sites: &sites, home: survey.machine.home() };
    tighten(&setting, &survey.machine, options)
}

/// Whether `file` is one that an agent reads, under any name, or holds more than an emitted policy does.
fn is_settings(survey: &Survey, file: &Path) -> bool {
    let Ok(real) = fs::canonicalize(file) else { return false };
    let is_same =
        |path: &str| survey.machine.locate(path).and_then(|it| fs::canonicalize(it).ok()).as_ref() == Some(&real);
    let is_named_so = |site: &Site<'_>| {
        let paths = site.agent.settings_paths(&survey.machine, &Lookup::session(site.directory));
        paths.iter().filter_map(|(it, _)| path::below(site.directory, it)).any(|it| real.ends_with(it))
    };
    let document = read_text(&real, LARGEST_SETTINGS).ok().and_then(|text| Node::from_json(&text, false).ok()?);
    let has_more = document.is_some_and(|document| {
        let lists = document.get("permissions").map_or(&[][..], Node::entries);
        document.entries().len() > 1 || lists.iter().any(|(key, _)| Decision::ALL.iter().all(|it| it.name() != key))
    });
    has_more
        || survey.settings.iter().flat_map(|it| &it.files).any(|it| is_same(&it.path))
        || survey.sites().iter().any(is_named_so)
}

/// Writes the tightened rules of the user, and of the current project if it is in the survey, to one file.
pub fn emit_policy(survey: &Survey, args: &SettingsArgs, mut options: Options, file: &Path) -> anyhow::Result<Plan> {
    if file.as_os_str() == "-" {
        bail!("`--emit-policy` needs a file: the rules in it are not masked");
    }
    if is_settings(survey, file) {
        bail!("`{}` is a settings file, whose other keys would be lost; use `tighten --write`", file.display());
    }
    let (sites, directory) = (survey.sites(), args.directory(&survey.machine)?);
    let first = sites.first().context("there are no settings")?;
    options.merged_project =
        sites.iter().position(|it| it.directory == directory && it.agent.name() == first.agent.name());
    if let Some(promote) = options.promote.as_mut().filter(|_| options.merged_project.is_none()) {
        promote.layer = Some(Layer::User);
    }
    let plan = plan(survey, &options);
    if let Some(doubt) = plan.doubts.first() {
        bail!("no policy was written, since it may loosen something: {doubt}");
    }
    let site = options.merged_project.map_or(first, |project| &sites[project]);
    let policy = plan.proposal().policy(site);
    let in_force = policy.rules().iter().enumerate().filter(|(at, _)| !policy.describe(RuleId(*at)).set_aside);
    let mut added: Vec<_> = in_force.map(|(_, rule)| rule).collect();
    added.retain(|rule| match rule.layer {
        Layer::Managed => false,
        Layer::Project | Layer::Local => options.merged_project.is_some(),
        Layer::User | Layer::Extra => true,
    });
    for rule in added.extract_if(.., |rule| secret::holds_credible(&rule.text)) {
        notice(&format!(
            "warning: the {} rule at {}:{} holds a secret, and is left out",
            rule.action, rule.file, rule.line
        ));
    }
    let text = site.agent.edit_rules(&file.to_string_lossy(), "", &RuleEdit { replaced: Vec::new(), added })?;
    save(file, text.as_bytes(), Access::Private).with_context(|| format!("cannot write `{}`", file.display()))?;
    notice(&format!("wrote {}", file.display()));
    Ok(plan)
}
