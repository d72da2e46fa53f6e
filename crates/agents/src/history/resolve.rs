//! From the rows of separate pieces to one history: each call once, with its result, mode and project.

use std::hash::Hash;

use leastwise_model::{Host, Mode};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::coverage::Coverage;
use super::identity::deduplicate_calls;
use super::sink::{Batch, Circumstances, ModeSoFar, Rows};
use super::{Context, Damage, DamageKind, History, Logs, Outcome, Place, Project};

/// `batches` are in the order of `logs.files`, and of the pieces within each.
pub(super) fn resolve(logs: Logs, batches: Vec<Batch>, Rows { calls, hooks }: Rows) -> History {
    let mut history = History { logs: logs.files, damage: logs.damage, calls, hooks, ..History::default() };
    let mut stated = Vec::with_capacity(batches.iter().map(|batch| batch.contexts.len()).sum());
    let mut strays = FxHashMap::default();
    let mut coverage = vec![Coverage::default(); history.logs.len()];
    let (mut log, mut lines_before, mut mode) = (usize::MAX, 0u32, None);
    for mut batch in batches {
        if batch.log != log {
            (log, lines_before, mode) = (batch.log, 0, None);
        }
        let contexts_before = stated.len() as u32;
        let places = (history.calls[batch.calls].iter_mut().map(|row| &mut row.place))
            .chain(history.hooks[batch.hooks].iter_mut().map(|row| &mut row.place))
            .chain(batch.prompts.iter_mut().map(|row| &mut row.place))
            .chain(batch.sightings.iter_mut().map(|row| &mut row.place));
        for place in places {
            place.context += contexts_before;
            place.line = place.line.saturating_add(lines_before);
        }
        let now = move |so_far| if let ModeSoFar::Set(set) = so_far { set } else { mode };
        stated.extend(batch.contexts.into_iter().map(|(circumstances, so_far)| (log, circumstances, now(so_far))));

        history.prompts.append(&mut batch.prompts);
        history.sightings.append(&mut batch.sightings);
        history.duplicates += batch.duplicates;
        for (id, outcome, recorded) in batch.strays {
            for log in [Some(log), None] {
                strays.entry((id, log)).or_insert((outcome, recorded));
            }
        }
        coverage[log] += batch.coverage;
        let shifted = |damage: Damage| Damage { line: damage.line.saturating_add(lines_before), ..damage };
        history.damage.extend(batch.damage.into_iter().map(shifted));
        (lines_before, mode) = (lines_before.saturating_add(batch.lines), now(batch.mode));
    }

    keep_originals(&mut history);
    for row in history.calls.iter_mut().filter(|row| row.outcome == Outcome::Unknown) {
        // A sequential id identifies a call only within its own log.
        let log = row.origin.has_sequential_id.then(|| stated[row.place.context as usize].0);
        if let Some(&(outcome, recorded)) = strays.get(&(row.logged_id, log)) {
            row.settle(outcome, recorded);
        }
    }
    assign_projects(&mut history, stated);
    pass_modes_to_subagents(&mut history);
    report_low_coverage(&mut history, &coverage);
    merge_damage(&mut history.damage);
    history
}

/// Of several copies the earliest stays, and of equally early ones the first by path.
fn keep_originals(history: &mut History) {
    history.duplicates += deduplicate_calls(&mut history.calls);
    keep_earliest(&mut history.hooks, |row| (row.id, row.place));
    keep_earliest(&mut history.prompts, |row| (row.id, row.place));
    keep_earliest(&mut history.sightings, |row| ((row.id, row.within, row.mark), row.place));
}

fn keep_earliest<T: Send, K: Ord>(rows: &mut Vec<T>, key: impl Fn(&T) -> (K, Place) + Sync) {
    rows.par_sort_unstable_by_key(&key);
    rows.dedup_by_key(|row| key(row).0);
    rows.par_sort_unstable_by_key(|row| {
        let (identity, place) = key(row);
        (place, identity)
    });
}

/// A record that does not show where its session started takes that from the session's other records.
fn assign_projects(history: &mut History, stated: Vec<(usize, Circumstances, Option<Mode>)>) {
    let (mut sessions, mut projects) = (FxHashMap::default(), FxHashMap::default());
    let session_of: Vec<usize> =
        stated.iter().map(|(_, it, _)| intern(&mut sessions, &mut history.sessions, it.session.clone())).collect();
    // The best guide is a stated project, then the main thread's first directory, then a subagent's.
    let mut starts = vec![(u8::MAX, String::new()); history.sessions.len()];
    for ((_, it, _), &session) in stated.iter().zip(&session_of) {
        let (rank, start) = if it.project.is_empty() { (1 + u8::from(it.subagent), &it.cwd) } else { (0, &it.project) };
        if !start.is_empty() && rank < starts[session].0 {
            starts[session] = (rank, start.clone());
        }
    }
    // A session that names no directory at all started where the others in its folder did.
    let folder = |log: usize| (history.logs[log].reader.agent(), &history.logs[log].folder);
    let stating = stated.iter().filter(|(log, it, _)| !it.project.is_empty() && !folder(*log).1.is_empty());
    let mut by_folder = FxHashMap::default();
    for (log, it, _) in stating {
        by_folder
            .entry(folder(*log))
            .and_modify(|known: &mut Option<&String>| *known = known.filter(|known| **known == it.project))
            .or_insert(Some(&it.project));
    }
    for ((log, ..), &session) in stated.iter().zip(&session_of) {
        if starts[session].1.is_empty() {
            starts[session].1 = by_folder.get(&folder(*log)).copied().flatten().cloned().unwrap_or_default();
        }
    }
    history.contexts.reserve_exact(stated.len());
    for ((log, it, mode), session) in stated.into_iter().zip(session_of) {
        let directory = if it.project.is_empty() { starts[session].1.clone() } else { it.project };
        let cwd = if it.cwd.is_empty() { directory.clone() } else { it.cwd };
        let project = Project { agent: history.logs[log].reader.agent(), directory };
        let project = intern(&mut projects, &mut history.projects, project);
        let host = if it.in_app { Host::App } else { Host::Terminal };
        history.contexts.push(Context {
            host,
            log,
            session,
            project,
            cwd,
            version: it.version,
            mode,
            subagent: it.subagent,
        });
    }
}

pub(super) fn intern<T: Clone + Eq + Hash>(positions: &mut FxHashMap<T, usize>, list: &mut Vec<T>, value: T) -> usize {
    *positions.entry(value).or_insert_with_key(|value| {
        list.push(value.clone());
        list.len() - 1
    })
}

/// A subagent's log states no mode. It has that of its session's latest call, which is the one that started it.
fn pass_modes_to_subagents(history: &mut History) {
    let mut latest = vec![None; history.sessions.len()];
    for row in &history.calls {
        let context = &mut history.contexts[row.place.context as usize];
        if context.subagent {
            context.mode = context.mode.or(latest[context.session]);
        } else {
            latest[context.session] = context.mode;
        }
    }
}

/// `coverage` has one entry for each log. A log that is already reported as unreadable is not reported again.
fn report_low_coverage(history: &mut History, coverage: &[Coverage]) {
    let unreadable = history.damage.iter().filter(|it| matches!(it.kind, DamageKind::Unreadable(_)));
    let reported: FxHashSet<_> = unreadable.map(|it| it.path.clone()).collect();
    for (log, coverage) in history.logs.iter().zip(coverage) {
        let problem = coverage.find_problem(log.reader.agent()).filter(|_| !reported.contains(&log.path));
        history.damage.extend(problem.map(|problem| Damage::unreadable(&log.path, problem)));
    }
}

/// One entry for each file and kind, however many pieces the file was read in.
fn merge_damage(damage: &mut Vec<Damage>) {
    damage.sort_by_cached_key(|it| (it.path.clone(), it.kind.to_string(), it.line));
    damage.dedup_by(|later, first| {
        let same = later.path == first.path && later.kind == first.kind;
        first.lines += if same { later.lines } else { 0 };
        same
    });
    damage.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
}
