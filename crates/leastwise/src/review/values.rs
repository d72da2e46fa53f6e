//! Compares the values that no proof follows.

use std::collections::BTreeMap;
use std::sync::Arc;

use leastwise_agents::{Agent, FileState, Lean, SettingsFile, Unmodelled};
use leastwise_model::{Masked, path, text};
use rustc_hash::FxHashSet;

use super::changes::compute_digest;
use super::{Cause, Naming, Remark, Review};

impl Review {
    pub(super) fn add_unmodelled(
        &mut self,
        agent: &dyn Agent,
        old: &[Unmodelled],
        new: &[Unmodelled],
        naming: Naming<'_>,
    ) {
        let mut by_key = BTreeMap::<_, [Vec<&Unmodelled>; 2]>::new();
        for (side, (ours, theirs)) in [(old, new), (new, old)].into_iter().enumerate() {
            let mut seen: FxHashSet<_> = theirs.iter().map(|it| (&it.key, &it.value)).collect();
            let other_keys: FxHashSet<_> = theirs.iter().map(|it| &it.key).collect();
            for value in ours.iter().filter(|it| it.exception_to.as_ref().is_none_or(|key| other_keys.contains(key))) {
                if seen.insert((&value.key, &value.value)) {
                    by_key.entry(&value.key).or_default()[side].push(value);
                }
            }
        }
        for [removed, added] in by_key.into_values() {
            if let ([old], [new]) = (&removed[..], &added[..]) {
                self.add_value_change(agent, [Some(old), Some(new)], naming);
            } else {
                removed.into_iter().for_each(|old| self.add_value_change(agent, [Some(old), None], naming));
                added.into_iter().for_each(|new| self.add_value_change(agent, [None, Some(new)], naming));
            }
        }
    }

    fn add_value_change(&mut self, agent: &dyn Agent, [old, new]: [Option<&Unmodelled>; 2], naming: Naming<'_>) {
        let Some(current) = new.or(old) else { return };
        let loosening_removal = old.filter(|old| !matches!(old.lean, Lean::Grants | Lean::Runs));
        let loosening = new.filter(|new| new.lean != Lean::Guards).or(loosening_removal);
        let edit = naming.build_edit(&current.file, &current.key, [old, new].map(|it| Some(it?.value.clone())));
        let cause = Cause::from_edit(edit, Some(current.line), naming).with_values(naming);
        match loosening {
            Some(value) => self.unknown.push(Remark::new(agent, value.reason, cause)),
            None => self.add_tightening(agent, cause),
        }
    }

    pub(super) fn add_tightening(&mut self, agent: &dyn Agent, cause: Cause) {
        self.may_tighten = true;
        self.notes.push(Remark::new(agent, "it can only tighten", cause));
    }

    /// A file that the agent discards is compared as if empty, which is no reason to pass it.
    pub(super) fn add_unusable<'a>(
        &mut self,
        agent: &dyn Agent,
        files: impl Iterator<Item = &'a Arc<SettingsFile>>,
        is_new: bool,
        naming: Naming<'_>,
    ) {
        for file in files.filter(|it| matches!(it.state, FileState::Discarded | FileState::Unreadable)) {
            let problem = file.problems.first();
            let why = problem.map_or(Masked::default(), |it| naming.text(&it.message));
            let reason = match file.state {
                FileState::Discarded => text!("{} discards this file: {}", agent.title(), why),
                _ => why,
            };
            let name = if is_new { "the new file" } else { "the old file" };
            let line = problem.and_then(|it| it.line);
            let digests = [!is_new, is_new].map(|is_present| is_present.then(|| compute_digest(file.text.as_bytes())));
            let source = Some((naming.build_edit(&file.path, path::name(&file.path), digests), line));
            let cause = Cause { source, ..Cause::at("changed", name.into(), naming.file(&file.path), line) };
            if is_new || file.state == FileState::Unreadable { &mut self.unknown } else { &mut self.notes }
                .push(Remark::new(agent, reason, cause));
        }
    }
}
