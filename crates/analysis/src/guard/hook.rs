//! Replaying calls through a real `PreToolUse` hook.

mod event;
mod protocol;
mod run;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use leastwise_agents::Machine;
use leastwise_agents::history::History;
use rayon::prelude::*;

use self::event::Events;
use self::run::{Reply, Runner};
use super::{About, Answer, Engine, Guard};

/// A hook that fails on this many calls from the start is not given the rest.
const TRIAL_CALLS: usize = 16;

/// A hook, and how to run it.
pub struct Hook<'a> {
    /// Its command line.
    pub command: &'a str,
    /// The tools whose calls it gets, or `all`; if none, it gets the calls that run a command line.
    pub tools: &'a [String],
    /// How long one run may take.
    pub timeout: Duration,
    /// How many run at once.
    pub jobs: usize,
    /// What it is told in place of a directory that is gone.
    pub stand_in: &'a std::path::Path,
}

/// How the runs went.
#[derive(Debug, Default)]
pub struct Runs {
    /// The calls that it was to judge.
    pub calls: usize,
    /// The distinct ones among them.
    pub distinct: usize,
    /// The calls whose directory is gone.
    pub relocated: usize,
    /// The calls of which only the main input is still known.
    pub abridged: usize,
    /// The time that each run took, shortest first.
    pub times: Vec<Duration>,
    /// The calls without an answer, by cause.
    pub failures: BTreeMap<String, u64>,
    /// The first line that a failing run wrote to stderr.
    pub complaint: Option<String>,
}

impl Hook<'_> {
    /// Runs it once for each distinct call, telling `progress` each time how many there are in all.
    pub fn replay(
        &self,
        history: &History,
        machine: &Machine,
        progress: &(dyn Fn(usize) + Sync),
    ) -> io::Result<(Guard, Runs)> {
        let events = Events::new(self, history, machine);
        let runner = Runner::new(self)?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.jobs).build().map_err(io::Error::other)?;
        let run = |some: &[String]| -> Vec<_> {
            let replies = some.par_iter().with_max_len(1).map(|event| runner.ask(event));
            pool.install(|| replies.inspect(|_| progress(events.distinct.len())).collect())
        };
        let (first, rest) = events.distinct.split_at(TRIAL_CALLS.min(events.distinct.len()));
        let mut replies = run(first);
        if replies.iter().any(|(reply, _)| !matches!(reply, Reply::Failed { .. })) {
            replies.extend(run(rest));
        }

        let mut runs = Runs { calls: events.calls.len(), distinct: events.distinct.len(), ..Runs::default() };
        (runs.relocated, runs.abridged) = (events.relocated, events.abridged);
        runs.times = replies.iter().map(|(_, time)| *time).collect();
        runs.times.sort();
        let mut rules = Vec::new();
        let mut answer = |event: usize| match replies.get(event).map(|(reply, _)| reply) {
            Some(Reply::Pass) => Answer::Pass,
            Some(Reply::Fired(rule)) => Answer::Fired(rules.iter().position(|it| it == rule).unwrap_or_else(|| {
                rules.push(rule.clone());
                rules.len() - 1
            })),
            Some(Reply::Failed { cause, complaint }) => {
                *runs.failures.entry(cause.clone()).or_default() += 1;
                runs.complaint = runs.complaint.take().or(complaint.clone());
                Answer::Failed
            }
            None => {
                *runs.failures.entry(format!("not tried, as the first {TRIAL_CALLS} failed")).or_default() += 1;
                Answer::Failed
            }
        };
        let engine = Engine::Answers(events.calls.iter().map(|&(id, event)| (id, answer(event))).collect());
        let about = About { kind: "hook", ..About::default() };
        Ok((Guard { name: "hook".to_owned(), about, rules, skipped: Vec::new(), engine }, runs))
    }
}
