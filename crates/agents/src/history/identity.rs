//! Which records are copies of one call, and which are different calls with equal ids.

use std::collections::hash_map::Entry;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{CallRow, Id};

/// Longer runs of digits are random or are timestamps.
const MAX_SEQUENCE_DIGITS: usize = 5;

/// What a log reader knows about the record that a call comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct CallOrigin {
    /// The record is a note about the call, and counts only if the call's own record is missing.
    pub is_echo: bool,
    /// The id is a counter, so other sessions and replies reuse it.
    pub has_sequential_id: bool,
}

/// Whether `id` is a counter such as `functions.Bash:0` or `call_3`. Anthropic's `toolu_` ids never are.
pub(crate) fn is_sequential_id(id: &[u8]) -> bool {
    if id.starts_with(b"toolu_") {
        return false;
    }
    let digit_count = id.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    (1..=MAX_SEQUENCE_DIGITS).contains(&digit_count)
        && id[..id.len() - digit_count].last().is_none_or(|separator| b":_-".contains(separator))
}

impl CallRow {
    /// Whether both rows, whose logged ids are equal, describe one call.
    pub(super) fn is_same_call(&self, other: &Self) -> bool {
        if self.origin.is_echo || other.origin.is_echo {
            self.get_echo_key() == other.get_echo_key()
        } else {
            self.get_copy_key() == other.get_copy_key()
        }
    }

    /// A copy repeats the input. With a sequential id it must repeat the timestamp too.
    fn get_copy_key(&self) -> Id {
        Id::of(&self.packed).part(if self.origin.has_sequential_id { self.place.millis as u64 } else { 0 })
    }

    /// An echo has its own timestamp and may have other parameters, so a unique id suffices to match it.
    fn get_echo_key(&self) -> Option<leastwise_model::Action> {
        self.origin.has_sequential_id.then(|| self.call().action)
    }

    /// Replaces an `id` that another call already has.
    pub(super) fn derive_unique_id(&mut self) {
        self.id = Id::of(&self.packed).part(self.id.0).part(self.place.millis as u64);
    }
}

/// Keeps the earliest copy of each call, gives each call a unique id, and returns the number of copies removed.
pub(super) fn deduplicate_calls(calls: &mut Vec<CallRow>) -> usize {
    calls.par_sort_unstable_by_key(|row| (row.id, row.origin.is_echo, row.place));
    let mut duplicate_count = 0;
    for group in calls.chunk_by_mut(|a, b| a.id == b.id).filter(|group| group.len() > 1) {
        let (mut by_copy_key, mut by_echo_key) = (FxHashMap::default(), FxHashMap::default());
        for index in 0..group.len() {
            let row = &group[index];
            let echo_original = *by_echo_key.entry(row.get_echo_key()).or_insert(index);
            let original = match by_copy_key.entry(row.get_copy_key()) {
                _ if row.origin.is_echo => echo_original,
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => *entry.insert(index),
            };
            if let Ok([original, copy]) = group.get_disjoint_mut([original, index]) {
                duplicate_count += usize::from(original.absorb(copy));
                copy.packed = Box::default();
            } else if index > 0 {
                group[index].derive_unique_id();
            }
        }
    }
    // INVARIANT: a packed call is never empty, so only the copies cleared above are removed.
    calls.retain(|row| !row.packed.is_empty());
    calls.par_sort_unstable_by_key(|row| (row.place, row.id));
    duplicate_count
}
