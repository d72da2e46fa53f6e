//! The flags that say which history to read.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use leastwise_agents::history::{Damage, Filter, History, Logs, Wants, scan};
use leastwise_agents::{AGENTS, Agent, Machine};

use crate::settings_args::{SettingsArgs, agent_parser};

/// A shorter run shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(400);

#[derive(clap::Args)]
#[command(next_help_heading = "History")]
pub struct HistoryArgs {
    /// Use a built-in sample home instead of your own
    #[arg(long, conflicts_with_all = ["home", "projects_dir"])]
    pub demo: bool,

    /// Read only this agent [default: every agent found]
    #[arg(long, value_parser = agent_parser())]
    agent: Option<&'static dyn Agent>,

    /// Start at this day (2026-03-01, UTC), moment or age (7d, 12h, 2w)
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, false))]
    since: Option<Timestamp>,

    /// End with this day, moment or age
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, true))]
    until: Option<Timestamp>,

    /// Read only the projects whose path holds this text, in any case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub project: Option<String>,

    /// The folder of logs [default: the agent's own]
    #[arg(long, value_name = "DIR", alias = "projects")]
    projects_dir: Option<PathBuf>,

    /// Keep the calls in this private file too, and read those that the agent has since deleted
    #[arg(long, value_name = "FILE", conflicts_with = "demo")]
    ledger: Option<PathBuf>,

    /// Leave out what subagents did
    #[arg(long, overrides_with = "include_subagents")]
    pub no_include_subagents: bool,

    #[arg(long, hide = true)]
    include_subagents: bool,
}

impl HistoryArgs {
    /// The machine to read: the sample one, or the one that `settings` names.
    pub fn machine(&self, settings: &SettingsArgs) -> anyhow::Result<Machine> {
        let machine = if self.demo { crate::demo::machine()? } else { settings.own_machine()? };
        Ok(settings.pin_versions(machine, &self.agents()))
    }

    /// Whether a filter drops calls that say as much about today's needs as those that it keeps.
    pub fn leaves_out_recent_calls(&self) -> bool {
        self.no_include_subagents || self.until.is_some_and(|until| until < leastwise_agents::clock::now())
    }

    /// The agents to read.
    pub fn agents(&self) -> Vec<&'static dyn Agent> {
        self.agent.map_or_else(|| AGENTS.to_vec(), |agent| vec![agent])
    }

    /// Reads the history. It may be empty, but not because of a mistyped flag.
    pub fn read(&self, machine: &Machine, wants: Wants<'_>) -> anyhow::Result<History> {
        if self.since.zip(self.until).is_some_and(|(since, until)| since > until) {
            bail!("`--since` is later than `--until`");
        }
        let logs = self.logs(machine)?;
        leastwise_files::note_inputs(logs.files.iter().map(|log| log.path.clone()));
        let style = ProgressStyle::with_template("reading history {wide_bar} {bytes}/{total_bytes}")?;
        let bar = ProgressBar::with_draw_target(Some(logs.bytes()), ProgressDrawTarget::stderr()).with_style(style);
        let (started, read) = (Instant::now(), std::sync::atomic::AtomicU64::new(0));
        let mut history = scan(logs, wants, &|bytes| {
            let read = read.fetch_add(bytes, std::sync::atomic::Ordering::Relaxed) + bytes;
            if started.elapsed() > PATIENCE {
                bar.set_position(read);
            }
        });
        bar.finish_and_clear();
        if let Some(file) = &self.ledger {
            let kept = crate::ledger::keep(file, &mut history, &self.agents());
            kept.with_context(|| format!("cannot use the ledger `{}`", file.display()))?;
        }
        let (since, until, without_subagents) = (self.since, self.until, self.no_include_subagents);
        let filter = Filter { since, until, project: self.project.clone(), without_subagents };
        if let Some(text) = self.project.as_ref().filter(|_| !filter.matches_a_project(&history)) {
            bail!("no project in the history has `{text}` in its path");
        }
        filter.apply(&mut history);
        Ok(history)
    }

    fn logs(&self, machine: &Machine) -> anyhow::Result<Logs> {
        let mut logs = Logs::default();
        if let Some(folder) = &self.projects_dir {
            std::fs::read_dir(folder).with_context(|| format!("cannot open the log folder `{}`", folder.display()))?;
            logs.add_folder(folder, self.agent.unwrap_or(AGENTS[0]).log_reader(), |_| true);
            if logs.files.is_empty() && logs.damage.is_empty() {
                bail!("there are no logs in `{}`", folder.display());
            }
            return Ok(logs);
        }
        for agent in self.agents() {
            for folder in agent.log_folders(machine).into_iter().filter(|folder| machine.may_exist(folder)) {
                let is_in_sight = |link: &Path| machine.path_of(link).is_some();
                match machine.reach(&folder) {
                    Ok(Some(native)) => logs.add_folder(&native, agent.log_reader(), is_in_sight),
                    Ok(None) => {}
                    Err(error) => logs.damage.push(Damage::unreadable(Path::new(&folder), error)),
                }
            }
        }
        Ok(logs)
    }
}

/// A day stands for its first moment or, with `end`, its last.
fn moment(text: &str, end: bool) -> Result<Timestamp, &'static str> {
    let utc = |time: jiff::civil::DateTime| TimeZone::UTC.to_timestamp(time).ok();
    let day = || text.parse::<Date>().ok().filter(|_| !text.contains(':'));
    let age = || {
        leastwise_agents::clock::now()
            .to_zoned_datetime(TimeZone::UTC)
            .checked_sub(text.parse::<Span>().ok()?.abs())
            .ok()
    };
    (text.parse().ok())
        .or_else(|| utc(day()?.to_datetime(if end { jiff::civil::Time::MAX } else { jiff::civil::Time::MIN })))
        .or_else(|| utc(text.parse().ok()?))
        .or_else(|| Some(age()?.timestamp()))
        .ok_or("expected a day such as `2026-03-01`, a moment such as `2026-03-01T09:00Z`, or an age such as `7d`")
}
