//! Gemini CLI's approval modes, each also with nobody to ask.

use leastwise_model::Mode;

/// Reads run; edits and most commands prompt.
pub const DEFAULT: Mode = Mode("default");

/// Every mode.
pub const ALL: [Mode; 8] = [
    DEFAULT,
    Mode("autoEdit"),
    Mode("plan"),
    Mode("yolo"),
    Mode("default/headless"),
    Mode("autoEdit/headless"),
    Mode("plan/headless"),
    Mode("yolo/headless"),
];

/// The mode that settings, flags and rules call `name`.
pub fn named(name: &str) -> Option<Mode> {
    let name = name.replace("auto_edit", "autoEdit");
    ALL.into_iter().find(|mode| mode.0 == name)
}

/// A mode as rules name it, and whether a person is there.
pub(super) fn parts(mode: Mode) -> (&'static str, bool) {
    mode.0.split_once('/').map_or((mode.0, true), |(approval, _)| (approval, false))
}
