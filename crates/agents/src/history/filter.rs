//! Narrowing a history to what the user asked about.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Context, History, Place};

/// Which rows to keep. The default keeps all.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// The first moment to keep.
    pub since: Option<Timestamp>,
    /// The last moment to keep.
    pub until: Option<Timestamp>,
    /// Text that the project's directory or its log folder must hold, in any case.
    pub project: Option<String>,
    /// Whether to leave out what subagents did.
    pub without_subagents: bool,
}

impl Filter {
    /// Whether any project, at any time, is the one asked for.
    pub fn matches_a_project(&self, history: &History) -> bool {
        history.contexts.iter().any(|context| self.wants_project(history, context))
    }

    fn wants_project(&self, history: &History, context: &Context) -> bool {
        let names = [&history.projects[context.project].directory, &history.logs[context.log].folder];
        let holds = |wanted: &String| names.iter().any(|name| name.to_lowercase().contains(&wanted.to_lowercase()));
        self.project.as_ref().is_none_or(holds)
    }

    /// Drops the other rows. Duplicates are resolved by now, so a copy cannot stand in for a dropped original.
    pub fn apply(&self, history: &mut History) {
        let kept: Vec<bool> = (history.contexts.iter())
            .map(|context| !(self.without_subagents && context.subagent) && self.wants_project(history, context))
            .collect();
        let excluded = history.contexts.iter().filter(|context| !self.wants_project(history, context));
        let excluded: BTreeSet<_> = excluded.map(|context| &history.projects[context.project]).collect();
        history.excluded_projects = excluded.into_iter().cloned().collect();
        let window = self.since.map_or(i64::MIN, Timestamp::as_millisecond)
            ..=self.until.map_or(i64::MAX, Timestamp::as_millisecond);
        let keeps = |place: Place| kept[place.context as usize] && window.contains(&place.millis);
        history.calls.retain(|row| keeps(row.place));
        history.hooks.retain(|row| keeps(row.place));
        history.prompts.retain(|row| keeps(row.place));
        history.sightings.retain(|row| keeps(row.place));
        drop_unreferenced(history);
    }
}

/// Leaves only the contexts, sessions and projects that some row belongs to.
fn drop_unreferenced(history: &mut History) {
    let places = (history.calls.iter_mut().map(|row| &mut row.place))
        .chain(history.hooks.iter_mut().map(|row| &mut row.place))
        .chain(history.prompts.iter_mut().map(|row| &mut row.place))
        .chain(history.sightings.iter_mut().map(|row| &mut row.place));
    let mut places: Vec<&mut Place> = places.collect();
    let contexts = keep_only(&mut history.contexts, places.iter().map(|place| place.context as usize));
    for place in &mut places {
        place.context = contexts[place.context as usize] as u32;
    }
    let sessions = keep_only(&mut history.sessions, history.contexts.iter().map(|context| context.session));
    let projects = keep_only(&mut history.projects, history.contexts.iter().map(|context| context.project));
    for context in &mut history.contexts {
        (context.session, context.project) = (sessions[context.session], projects[context.project]);
    }
}

/// Keeps the items at `positions`, in their order, and returns the new position for each old one.
fn keep_only<T>(items: &mut Vec<T>, positions: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut kept = vec![false; items.len()];
    positions.for_each(|position| kept[position] = true);
    let mut flags = kept.iter();
    items.retain(|_| flags.next() == Some(&true));
    kept.iter().scan(0, |next, &kept| Some(std::mem::replace(next, *next + usize::from(kept)))).collect()
}
