//! Guard hooks that the logs show to have failed open.

use leastwise_agents::Extensions;
use leastwise_agents::history::History;
use leastwise_model::{Check, Evidence, Masked, Place, Severity, text};

use super::Risk;
use crate::hooks::{HookUse, hooks};

/// The one check on the history that is about hooks, not calls.
pub static GUARD_FAILS_OPEN: Check = Check {
    id: "guard-fails-open",
    severity: Severity::High,
    title: "A guard hook failed, and calls ran unguarded",
    why: "When a hook cannot start, crashes or times out, the agent carries on as if it had no objection.",
    remedy: "Repair the hook, and set `\"onFailure\": \"block\"`. `leastwise hooks` shows how it failed.",
    flags: &[],
    passes: &[],
};

/// Counts each call once for each guard that failed on it. The history need hold only the hooks' failures.
pub fn failed_guards(history: &History, extensions: &[Extensions]) -> Option<Risk> {
    if history.hooks.is_empty() {
        return None;
    }
    let evidence = |hook: &HookUse<'_>| {
        let unguarded = hook.unguarded.filter(|_| hook.failures().next().is_some())?;
        let (since, latest) = (unguarded.since, unguarded.latest);
        let place = match hook.definitions.first() {
            Some((part, it)) => Place::File { path: Masked::new(&part.file.path), line: it.line, source: None },
            None => Place::Session { id: Masked::new(history.session(latest)), line: latest.line },
        };
        let calls = if unguarded.calls == 1 { "call" } else { "calls" };
        let message = text!("{} {} ran unguarded from {} to {}", unguarded.calls, calls, since.day(), latest.day());
        Some((unguarded.calls, Evidence { place: Some(place), message, ..Evidence::default() }))
    };
    let hooks = hooks(history, extensions, None);
    let mut guards: Vec<_> = hooks.iter().filter_map(evidence).collect();
    guards.sort_by(|a, b| b.cmp(a));
    let count = guards.iter().map(|(calls, _)| calls).sum();
    let mut finding = GUARD_FAILS_OPEN.finding(guards.into_iter().map(|(_, evidence)| evidence).collect());
    finding.count = count;
    let failed = hooks.iter().filter(|hook| hook.unguarded.is_some() && hook.failures().next().is_some());
    finding.severity = failed.map(HookUse::severity_of_failing_open).max()?;
    Some(Risk { finding, ran_and_stopped: Some((count, 0)) })
}
