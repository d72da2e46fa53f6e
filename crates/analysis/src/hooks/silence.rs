//! When the absence of a hook's records shows that it did not run.
//!
//! Most releases log a hook only if it prints or fails, so this holds only for a hook that is known to print each time.

use std::ops::Range;

use leastwise_agents::Moment;
use leastwise_agents::history::{History, Outcome, Place};
use leastwise_model::AgentVersion;
use rustc_hash::FxHashSet;

use super::HookUse;
use super::versions::prompts_with_hook;

/// A turn can be interrupted before its hooks run, so fewer events without a record prove nothing.
pub(super) const MIN_EVENT_COUNT: usize = 3;
/// The share of its events at which a hook must have been recorded to count as printing each time.
const MIN_RECORDED_PERCENT: usize = 90;
/// The releases of Claude Code that also log hooks which print nothing.
const LOGS_QUIET_HOOKS: Range<AgentVersion> = AgentVersion::new(2, 1, 11)..AgentVersion::new(2, 1, 97);

impl HookUse<'_> {
    /// Whether it was recorded at nearly every event of one release, and at no event of the later ones.
    pub(super) fn is_silent_since_update(&self, history: &History) -> bool {
        let get_version = |place: Place| history.context(place).version.parse::<AgentVersion>().ok();
        let Some(last) = self.occasions.last().filter(|_| self.always_applies()) else { return false };
        let Some(old_version) = self.occasions.iter().filter_map(|it| get_version(it.place)).max() else {
            return false;
        };
        let is_comparable = |version: &AgentVersion| {
            let hides_quiet_runs = LOGS_QUIET_HOOKS.contains(&old_version) && !LOGS_QUIET_HOOKS.contains(version);
            *version > old_version && !hides_quiet_runs
        };
        let is_later = |place: &Place| {
            place.millis > last.place.millis && get_version(*place).is_some_and(|it| is_comparable(&it))
        };
        // This spares most hooks a pass that decodes every call.
        if !history.prompts.iter().any(|prompt| is_later(&prompt.place) && self.is_on_at(history, prompt.place)) {
            return false;
        }
        let events = self.find_events(history);
        let old_event_count = events.iter().filter(|place| get_version(**place) == Some(old_version)).count();
        // A hook that left only errors falls silent when it is repaired.
        let recorded = self.occasions.iter().filter(|it| !it.failed && get_version(it.place) == Some(old_version));
        let recorded_count = recorded.count();
        let is_always_recorded =
            recorded_count >= MIN_EVENT_COUNT && recorded_count * 100 >= old_event_count * MIN_RECORDED_PERCENT;
        is_always_recorded && events.into_iter().filter(is_later).count() >= MIN_EVENT_COUNT
    }

    /// The events in `history` for which it must have been started. A `Stop` hook has flags of its own.
    fn find_events(&self, history: &History) -> Vec<Place> {
        let matches = |subject: &str| {
            self.definitions.iter().any(|(_, hook)| !hook.is_conditional && hook.matcher.matches(subject))
        };
        let prompts = history.prompts.iter().map(|it| it.place).filter(|place| self.is_on_at(history, *place));
        match self.moment {
            Moment::Prompt => prompts.collect(),
            Moment::Start if matches("startup") => {
                let mut sessions = FxHashSet::default();
                prompts.filter(|place| sessions.insert(history.context(*place).session)).collect()
            }
            Moment::BeforeCall | Moment::AfterCall => {
                let outcome = if self.event.ends_with("Failure") { Outcome::Failed } else { Outcome::Ran };
                let calls =
                    history.calls.iter().filter(|row| row.outcome == outcome && self.is_on_at(history, row.place));
                calls.filter(|row| matches(&row.call().tool)).map(|row| row.place).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The number of sessions in which it has no record for the first prompt, and one for each of several later ones.
    pub fn count_missed_first_prompts(&self, history: &History) -> usize {
        // A failure is logged even if the hook is otherwise quiet.
        if self.moment != Moment::Prompt || self.occasions.iter().all(|it| it.failed) {
            return 0;
        }
        let is_miss = |prompts: &&Vec<(Place, bool)>| {
            prompts.len() >= MIN_EVENT_COUNT && !prompts[0].1 && prompts[1..].iter().all(|(_, has_record)| *has_record)
        };
        let sessions = prompts_with_hook(history, self.occasions.iter().map(|it| it.place));
        sessions.values().filter(is_miss).count()
    }
}
