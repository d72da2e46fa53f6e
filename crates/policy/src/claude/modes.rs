//! Claude Code's permission modes.

use leastwise_model::Mode;

/// Reads in working directories and read-only commands run; the rest prompts.
pub const DEFAULT: Mode = Mode("default");
/// Edits in working directories run too.
pub const ACCEPT_EDITS: Mode = Mode("acceptEdits");
/// No rule approves an edit.
pub const PLAN: Mode = Mode("plan");
/// A classifier takes the person's place.
pub const AUTO: Mode = Mode("auto");
/// What would prompt is denied.
pub const DONT_ASK: Mode = Mode("dontAsk");
/// Only deny rules, ask rules and a few guards hold.
pub const BYPASS: Mode = Mode("bypassPermissions");

/// Every mode.
pub const ALL: [Mode; 6] = [DEFAULT, ACCEPT_EDITS, PLAN, AUTO, DONT_ASK, BYPASS];

/// The mode that settings, flags and logs call `name`.
pub fn named(name: &str) -> Option<Mode> {
    if name == "manual" { Some(DEFAULT) } else { ALL.into_iter().find(|mode| mode.0 == name) }
}
