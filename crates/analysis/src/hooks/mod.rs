//! Whether the hooks run: the configured ones against their traces in the logs.

mod flags;
pub(crate) mod scripts;
mod silence;
mod versions;

use std::collections::{BTreeMap, BTreeSet};

pub use flags::{Flag, Unguarded};
use leastwise_agents::history::{History, HookRun, HookStatus, Id, Place};
use leastwise_agents::{Extension, Extensions, Hook, Moment};
use leastwise_model::Severity;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
pub use scripts::ScriptLookup;
pub use versions::{Version, versions};

/// One hook, configured or seen: a handler of an event, under any number of matchers and in any number of files.
pub struct HookUse<'a> {
    /// The event.
    pub event: &'a str,
    /// What the event is for.
    pub moment: Moment,
    /// Its command; empty where the logs name none.
    pub handler: &'a str,
    /// Where it is configured.
    pub definitions: Vec<(&'a Extension, &'a Hook)>,
    /// Each time that it was called on, in order.
    pub occasions: Vec<Occasion>,
    /// What is wrong with it.
    pub flags: Vec<Flag>,
    /// For a guard, the calls that ran without its verdict.
    pub unguarded: Option<Unguarded>,
    /// Whether a project that it is configured for lacks the script that it runs.
    is_script_missing: bool,
    /// The projects that it is configured for, and whether it is switched on in each.
    projects: BTreeMap<usize, bool>,
}

/// One event that a hook was called on.
pub struct Occasion {
    /// Its first trace.
    pub place: Place,
    /// How often the hook ran for it.
    pub runs: u64,
    /// Whether it failed or timed out.
    pub failed: bool,
    /// The exit code of a failure.
    pub exit_code: Option<i32>,
    /// How long it took.
    pub duration_ms: Option<u32>,
    id: Option<Id>,
}

impl HookUse<'_> {
    /// Its recorded runs.
    pub fn runs(&self) -> u64 {
        self.occasions.iter().map(|it| it.runs).sum()
    }

    /// The occasions on which it failed.
    pub fn failures(&self) -> impl DoubleEndedIterator<Item = &Occasion> {
        self.occasions.iter().filter(|it| it.failed)
    }

    /// How grave it is if it fails open. A guard that is gone from the settings is past mending.
    pub fn severity_of_failing_open(&self) -> Severity {
        if self.definitions.is_empty() { Severity::Medium } else { Severity::High }
    }

    /// In how many sessions it ran.
    pub fn sessions(&self, history: &History) -> usize {
        self.occasions.iter().map(|it| history.context(it.place).session).collect::<BTreeSet<_>>().len()
    }

    /// The duration that this share of its timed runs stayed within.
    pub fn percentile(&self, percent: usize) -> Option<u32> {
        let mut durations: Vec<_> = self.occasions.iter().filter_map(|it| it.duration_ms).collect();
        let rank = (durations.len() * percent).div_ceil(100).checked_sub(1)?;
        Some(*durations.select_nth_unstable(rank).1)
    }
}

fn moment_of(history: &History, run: &HookRun) -> Moment {
    history.projects[history.context(run.place).project].owner().hook_moment(&run.label.event)
}

/// Every hook, those with the gravest flags first. `extensions` has one entry for each of the history's projects.
/// Missing scripts are flagged only if `scripts` is given.
pub fn hooks<'a>(
    history: &'a History,
    extensions: &'a [Extensions],
    scripts: Option<ScriptLookup<'_>>,
) -> Vec<HookUse<'a>> {
    let mut found = BTreeMap::<(&str, &str), (HookUse<'a>, Vec<&HookRun>)>::new();
    let blank = |event, handler, moment| {
        let (definitions, occasions, flags, projects) = Default::default();
        (
            HookUse {
                event,
                moment,
                handler,
                definitions,
                occasions,
                flags,
                unguarded: None,
                is_script_missing: false,
                projects,
            },
            Vec::new(),
        )
    };
    let mut aliases = FxHashMap::default();
    for (project, extensions) in extensions.iter().enumerate() {
        for (part, hook) in configured(extensions) {
            let (entry, _) = found
                .entry((&hook.event, &hook.handler))
                .or_insert_with(|| blank(&hook.event, &hook.handler, hook.moment));
            let is_same = |(at, known): &(&Extension, &Hook)| {
                (known.line, &known.matcher.text, &at.file.path) == (hook.line, &hook.matcher.text, &part.file.path)
            };
            if !entry.definitions.iter().any(is_same) {
                entry.definitions.push((part, hook));
            }
            *entry.projects.entry(project).or_default() |= extensions.runs_hooks_of(part);
            entry.is_script_missing |=
                extensions.runs_hooks_of(part) && scripts.is_some_and(|it| it.is_script_missing(project, part, hook));
            aliases.extend(hook.alias.as_deref().map(|alias| (alias, &*hook.handler)));
        }
    }
    // A message that names no hook belongs to another trace of its event, if one does.
    let event = |run: &'a HookRun| Some((run.occasion?, &run.label.event));
    let is_message = |run: &HookRun| run.label.command.is_none() && run.status == HookStatus::Spoke;
    let mut unclaimed: FxHashSet<_> = history.hooks.iter().filter(|it| is_message(it)).filter_map(event).collect();
    history
        .hooks
        .iter()
        .filter(|it| it.label.command.is_some())
        .filter_map(event)
        .for_each(|it| _ = unclaimed.remove(&it));
    for run in &history.hooks {
        let handler = match run.label.command.as_deref() {
            Some(command) => aliases.get(command).copied().unwrap_or(command),
            None if is_message(run) && event(run).is_some_and(|it| !unclaimed.contains(&it)) => continue,
            None => only_candidate(&extensions[history.context(run.place).project], run).unwrap_or_default(),
        };
        found
            .entry((&run.label.event, handler))
            .or_insert_with(|| blank(&run.label.event, handler, moment_of(history, run)))
            .1
            .push(run);
    }
    let mut hooks: Vec<_> = found
        .into_values()
        .map(|(hook, traces)| HookUse { occasions: occasions(history, traces, hook.moment), ..hook })
        .collect();
    flags::raise(history, &mut hooks);
    hooks.sort_by_key(|hook| {
        (hook.flags.first().copied().unwrap_or(Flag::NotConfigured), hook.definitions.is_empty(), hook.moment)
    });
    hooks
}

fn configured(extensions: &Extensions) -> impl Iterator<Item = (&Extension, &Hook)> {
    extensions.parts.iter().flat_map(|part| part.hooks.iter().map(move |hook| (&**part, hook)))
}

/// The hook that a trace with no command must be from, if only one fits.
fn only_candidate<'a>(extensions: &'a Extensions, run: &HookRun) -> Option<&'a str> {
    let fits = |hook: &&Hook| {
        hook.event == run.label.event && (run.label.subject.is_empty() || hook.matcher.matches(&run.label.subject))
    };
    let mut handlers = configured(extensions).map(|(_, hook)| hook).filter(fits).map(|hook| &*hook.handler);
    let first = handlers.next()?;
    handlers.all(|other| other == first).then_some(first)
}

/// `traces` are in order of time, and so is the result.
fn occasions(history: &History, mut traces: Vec<&HookRun>, moment: Moment) -> Vec<Occasion> {
    // Sessions can share a sequential call id.
    let key = |trace: &HookRun| (trace.occasion.unwrap_or(trace.id), history.context(trace.place).session);
    traces.par_sort_unstable_by_key(|trace| (key(trace), trace.place, trace.id));
    let groups = || traces.chunk_by(|a, b| key(a) == key(b));
    let mut found = Vec::with_capacity(groups().count());
    found.extend(groups().map(|traces| occasion(traces, moment)));
    found.par_sort_unstable_by_key(|it| (it.place, it.id));
    found
}

/// One run can leave a trace when it starts, one when it ends and one in a summary, so each sort is counted apart.
fn occasion(traces: &[&HookRun], moment: Moment) -> Occasion {
    // A stop's summary reads like a start when it cannot say which hook failed.
    let counts =
        |it: &&&HookRun| it.status != HookStatus::Spoke && (it.status, moment) != (HookStatus::Started, Moment::Stop);
    let sort = |it: &&HookRun| (it.place.context, it.status, it.exit_code.is_some(), it.duration_ms.is_some());
    let mut sorts: Vec<_> = traces.iter().filter(counts).map(sort).collect();
    sorts.sort_unstable();
    let failures = || traces.iter().filter(|it| matches!(it.status, HookStatus::Failed | HookStatus::TimedOut));
    Occasion {
        place: traces[0].place,
        runs: sorts.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(1) as u64,
        failed: failures().next().is_some(),
        exit_code: failures().find_map(|it| it.exit_code),
        duration_ms: traces.iter().find_map(|it| it.duration_ms),
        id: traces[0].occasion,
    }
}
