//! Hook activity by release of the agent, where an update that breaks hooks shows.

use std::collections::{BTreeMap, BTreeSet};

use leastwise_agents::Moment;
use leastwise_agents::history::{History, Place};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::HookUse;

/// A hook's record can be stamped just before its prompt's.
const SLACK_MILLIS: i64 = 1000;

/// What was recorded under one release.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Version {
    /// Its sessions.
    pub sessions: usize,
    /// The prompts that a person typed.
    pub prompts: u64,
    /// Of those, the ones for which a hook left a record.
    pub prompts_with_hook: u64,
    /// The ends of a turn for which a hook ran.
    pub stops: usize,
    /// The runs of hooks at those.
    pub stop_runs: u64,
    /// The runs of hooks at a session's start.
    pub start_runs: u64,
    /// The failures of any hook.
    pub hook_errors: u64,
    /// The calls.
    pub tool_calls: u64,
}

/// The numbers of a release, which sort as releases do.
fn release(version: &str) -> Vec<u32> {
    version.split(['.', '-']).map_while(|part| part.parse().ok()).take(4).collect()
}

/// Each session's prompts, with whether one of `runs` belongs to it.
pub(super) fn prompts_with_hook(
    history: &History,
    runs: impl Iterator<Item = Place>,
) -> FxHashMap<usize, Vec<(Place, bool)>> {
    let mut sessions = FxHashMap::<_, Vec<_>>::default();
    for prompt in &history.prompts {
        sessions.entry(history.context(prompt.place).session).or_default().push((prompt.place, false));
    }
    for run in runs {
        let Some(prompts) = sessions.get_mut(&history.context(run).session) else { continue };
        let before = |slack: i64| prompts.partition_point(|(place, _)| place.millis <= run.millis + slack);
        let at = if before(0) == 0 { before(SLACK_MILLIS).min(1) } else { before(0) };
        if let Some(at) = at.checked_sub(1) {
            prompts[at].1 = true;
        }
    }
    sessions
}

/// Each release by its numbers, oldest first. Records that name none come under the empty list.
pub fn versions(history: &History, hooks: &[HookUse<'_>]) -> BTreeMap<Vec<u32>, Version> {
    let mut by_text = FxHashMap::<&str, (Version, BTreeSet<_>, BTreeSet<_>)>::default();
    let mut count = |place: Place, add: &dyn Fn(&mut Version), stop: Option<_>| {
        let context = history.context(place);
        let (version, sessions, stops) = by_text.entry(&context.version).or_default();
        add(version);
        sessions.insert(context.session);
        stops.extend(stop);
    };
    history.calls.iter().for_each(|row| count(row.place, &|it| it.tool_calls += 1, None));
    let at_prompts = hooks.iter().filter(|hook| hook.moment == Moment::Prompt).flat_map(|hook| &hook.occasions);
    for (place, had_hook) in prompts_with_hook(history, at_prompts.map(|it| it.place)).into_values().flatten() {
        count(
            place,
            &|it| (it.prompts, it.prompts_with_hook) = (it.prompts + 1, it.prompts_with_hook + u64::from(had_hook)),
            None,
        );
    }
    for (moment, occasion) in hooks.iter().flat_map(|hook| hook.occasions.iter().map(|it| (hook.moment, it))) {
        let add = |version: &mut Version| {
            version.hook_errors += u64::from(occasion.failed);
            version.stop_runs += if moment == Moment::Stop { occasion.runs } else { 0 };
            version.start_runs += if moment == Moment::Start { occasion.runs } else { 0 };
        };
        count(occasion.place, &add, occasion.id.filter(|_| moment == Moment::Stop));
    }
    let mut versions = BTreeMap::<_, Version>::new();
    for (text, (part, sessions, stops)) in by_text {
        let all = versions.entry(release(text)).or_default();
        all.sessions += sessions.len();
        all.prompts += part.prompts;
        all.prompts_with_hook += part.prompts_with_hook;
        all.stops += stops.len();
        all.stop_runs += part.stop_runs;
        all.start_runs += part.start_runs;
        all.hook_errors += part.hook_errors;
        all.tool_calls += part.tool_calls;
    }
    versions
}
