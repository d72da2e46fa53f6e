//! What is wrong with a hook.

use leastwise_agents::Moment;
use leastwise_agents::history::{CallRow, History, Id, Place};
use leastwise_model::Action;
use rustc_hash::{FxHashMap, FxHashSet};

use super::silence::MIN_EVENT_COUNT;
use super::{HookUse, Occasion};

/// Something wrong with a hook, gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flag {
    /// A guard failed, and calls ran all the same.
    FailsOpen,
    /// The script that it runs does not exist.
    ScriptMissing,
    /// Its event or matcher can never fit.
    NeverMatches,
    /// The settings switch it off.
    Disabled,
    /// It failed at times.
    Failing,
    /// Every run of its event is recorded, and it has none.
    ConfiguredNoRun,
    /// It used to run, and no longer does.
    Stopped,
    /// It was recorded at nearly every event, and at none since a new release of the agent.
    VersionDrop,
    /// It missed the first prompt of a session, and ran for all later ones.
    FirstPromptMiss,
    /// It ran more than once for one event.
    MultiRun,
    /// It is in the logs, but in none of today's settings.
    NotConfigured,
    /// Its agent records no runs of hooks, so none can be counted.
    NotLogged,
}

impl Flag {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::FailsOpen => "fails-open",
            Self::ScriptMissing => "script-missing",
            Self::NeverMatches => "never-matches",
            Self::Disabled => "disabled",
            Self::Failing => "failing",
            Self::ConfiguredNoRun => "configured-no-run",
            Self::Stopped => "stopped",
            Self::VersionDrop => "version-drop",
            Self::FirstPromptMiss => "first-prompt-miss",
            Self::MultiRun => "multi-run",
            Self::NotConfigured => "not-configured",
            Self::NotLogged => "not-logged",
        }
    }
}

/// The calls that ran without a guard's verdict.
#[derive(Debug, Clone, Copy)]
pub struct Unguarded {
    /// How many.
    pub calls: u64,
    /// The first.
    pub since: Place,
    /// The latest.
    pub latest: Place,
}

pub(super) fn raise(history: &History, hooks: &mut [HookUse<'_>]) {
    let failed: FxHashSet<_> = hooks.iter().flat_map(HookUse::failures).filter_map(|it| it.id).collect();
    let calls: FxHashMap<_, _> = history
        .calls
        .iter()
        .filter(|row| failed.contains(&row.logged_id))
        .map(|row| ((row.logged_id, history.context(row.place).session), row))
        .collect();
    let mut stops = vec![None; history.projects.len()];
    for occasion in hooks.iter().filter(|hook| hook.moment == Moment::Stop).flat_map(|hook| &hook.occasions) {
        let last = &mut stops[history.context(occasion.place).project];
        *last = Some(occasion.place.millis).max(*last);
    }
    // A log can end in mid-turn, so only the next prompt of its session shows that a turn ended.
    let mut sessions = FxHashSet::default();
    let mut finished_turns: Vec<_> = history.prompts.iter().rev().map(|it| it.place).collect();
    finished_turns.retain(|place| !sessions.insert(history.context(*place).session));
    for hook in hooks {
        let is_configured = !hook.definitions.is_empty();
        let unguarded = unguarded(hook, history, &calls);
        let last = hook.occasions.last().map(|it| it.place);
        let after = last.map_or(i64::MIN, |it| it.millis + 60_000);
        let later_turns = || finished_turns.iter().filter(|it| it.millis > after && hook.is_on_at(history, **it));
        let was_due = hook.moment == Moment::Stop
            && !hook.never_matches()
            && hook.always_applies()
            && (later_turns().nth(MIN_EVENT_COUNT - 1).is_some()
                || hook.projects.iter().any(|(project, on)| *on && stops[*project] > Some(after)));
        let logs_hooks = |project: &usize| history.projects[*project].owner().logs_hooks();
        let raised = [
            (unguarded.is_some(), Flag::FailsOpen),
            (hook.is_script_missing, Flag::ScriptMissing),
            (hook.never_matches(), Flag::NeverMatches),
            (is_configured && hook.projects.values().all(|on| !on), Flag::Disabled),
            (unguarded.is_none() && hook.failures().next().is_some(), Flag::Failing),
            (was_due && last.is_none(), Flag::ConfiguredNoRun),
            (was_due && last.is_some(), Flag::Stopped),
            (hook.is_silent_since_update(history), Flag::VersionDrop),
            (hook.count_missed_first_prompts(history) > 0, Flag::FirstPromptMiss),
            (hook.occasions.iter().any(|it| it.runs > 1), Flag::MultiRun),
            (!is_configured, Flag::NotConfigured),
            (is_configured && !hook.projects.keys().any(logs_hooks), Flag::NotLogged),
        ];
        hook.flags = raised.into_iter().filter(|(is_raised, _)| *is_raised).map(|(_, flag)| flag).collect();
        hook.unguarded = unguarded;
    }
}

/// `calls` are those on which some hook failed, by logged id and session.
fn unguarded(hook: &HookUse<'_>, history: &History, calls: &FxHashMap<(Id, usize), &CallRow>) -> Option<Unguarded> {
    if hook.moment != Moment::BeforeCall {
        return None;
    }
    // A failure whose call is not in the log went ahead too, unless the guard is set to block.
    let blocks = !hook.definitions.is_empty() && hook.definitions.iter().all(|(_, it)| it.fails_closed);
    let went_ahead = |it: &&Occasion| {
        it.id
            .and_then(|id| calls.get(&(id, history.context(it.place).session)))
            .map_or(!blocks, |row| row.outcome.ran())
    };
    let mut places: Vec<_> = hook.failures().filter(went_ahead).map(|it| it.place).collect();
    if hook.never_matches() && hook.always_applies() {
        let seen: FxHashSet<_> = hook.occasions.iter().filter_map(|it| it.id).collect();
        let ran = history.calls.iter().filter(|row| row.outcome.ran() && hook.is_on_at(history, row.place));
        places.extend(ran.filter(|row| !seen.contains(&row.logged_id) && was_meant(hook, row)).map(|row| row.place));
    }
    Some(Unguarded { calls: places.len() as u64, since: *places.iter().min()?, latest: *places.iter().max()? })
}

/// Whether a guard with a mistyped event or matcher was written for this call.
fn was_meant(hook: &HookUse<'_>, row: &CallRow) -> bool {
    let call = row.call();
    hook.definitions.iter().filter_map(|(_, it)| Some((it, it.defect.as_ref()?.1.as_deref()?))).any(
        |(definition, meant)| {
            let names_it = |name: &str| match name.strip_suffix(".*") {
                Some(start) => matches!(call.action, Action::Mcp { .. }) && call.tool.starts_with(start),
                None => name == call.tool,
            };
            meant.split('|').any(names_it) || definition.matcher.matches(&call.tool)
        },
    )
}

impl HookUse<'_> {
    pub(super) fn is_on_at(&self, history: &History, place: Place) -> bool {
        self.projects.get(&history.context(place).project) == Some(&true)
    }

    fn never_matches(&self) -> bool {
        self.definitions.iter().any(|(_, it)| it.defect.is_some())
    }

    pub(super) fn always_applies(&self) -> bool {
        self.definitions.iter().any(|(part, _)| !part.is_on_demand)
    }
}
