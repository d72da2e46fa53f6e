//! Setting accepted findings aside, and finding the waivers that no longer do so.

use std::sync::Arc;

use jiff::civil::Date;
use leastwise_agents::SettingsFile;
use leastwise_model::{Check, Masked, Severity, text};

use super::{Hit, UNUSABLE_SETTINGS, gate_checks};
use crate::config::Waiver;

pub(super) const CHECKS: [&Check; 2] = [&EXPIRED_WAIVER, &STALE_WAIVER];

static EXPIRED_WAIVER: Check = Check {
    id: "expired-waiver",
    severity: Severity::Low,
    title: "A waiver has expired",
    why: "The findings that it covered count again.",
    remedy: "Fix them, or decide afresh and move the date.",
    flags: &[],
    passes: &[],
};

static STALE_WAIVER: Check = Check {
    id: "stale-waiver",
    severity: Severity::Low,
    title: "A waiver covers nothing",
    why: "It would silently cover the finding if that came back.",
    remedy: "Remove it.",
    flags: &[],
    passes: &[],
};

impl Waiver {
    /// Whether a waiver may name the check with this `id`.
    pub fn supports_check(id: &str) -> bool {
        id != UNUSABLE_SETTINGS.id && gate_checks().any(|check| check.id == id)
    }

    /// Whether it names `hit`, expired or not.
    pub fn matches_hit(&self, hit: &Hit) -> bool {
        // A rule that holds a secret is named as reports show it, so that the secret is not copied.
        let matches_rule = |rule: &String| {
            hit.subject.as_ref().is_some_and(|subject| rule == subject || rule == Masked::new(subject).as_str())
        };
        hit.check.id == self.check
            && self.rule.as_ref().is_none_or(matches_rule)
            && self.file.as_ref().is_none_or(|file| **file == *hit.file.path)
    }

    /// Whether it waives everything that `other` does, for at least as long.
    pub fn includes(&self, other: &Self) -> bool {
        self.check == other.check
            && (self.rule.is_none() || self.rule == other.rule)
            && (self.file.is_none() || self.file == other.file)
            && self.expires.unwrap_or(Date::MAX) >= other.expires.unwrap_or(Date::MAX)
    }
}

/// The first of `waivers` that matches `hit` and has not expired by `today`.
pub fn find_waiver<'a>(waivers: &'a [Waiver], hit: &Hit, today: Date) -> Option<&'a Waiver> {
    waivers.iter().find(|waiver| waiver.expires.is_none_or(|last_day| last_day >= today) && waiver.matches_hit(hit))
}

/// A hit in `file` for each of `waivers` that has expired by `today` or matches none of `hits`.
pub fn find_unused(waivers: &[Waiver], hits: &[Hit], file: &Arc<SettingsFile>, today: Date) -> Vec<Hit> {
    let find_problem = |waiver: &Waiver| {
        let (check, message) = match waiver.expires.filter(|last_day| *last_day < today) {
            Some(last_day) => (&EXPIRED_WAIVER, text!("the waiver of `{}` ended on {}", waiver.check, last_day)),
            None if hits.iter().any(|hit| waiver.matches_hit(hit)) => return None,
            None => (&STALE_WAIVER, text!("`{}` finds nothing that this waiver names", waiver.check)),
        };
        Some(Hit::new(check, file, waiver.line, message))
    };
    waivers.iter().filter_map(find_problem).collect()
}
