//! The keys of Claude Code whose effect depends on other keys.

use super::{Lean, Unmodelled};
use crate::Settings;

const SANDBOX: &str = "sandbox.enabled";
const AUTO_ALLOW: &str = "sandbox.autoAllowBashIfSandboxed";
const DEFAULT_MODE: &str = "permissions.defaultMode";

/// Corrects the `values` that the table yields for `settings`.
pub(crate) fn adjust_values(settings: &Settings, values: &mut Vec<Unmodelled>) {
    let get_flag = |key| settings.documents().find_map(|(_, document)| document.at(key)?.as_bool());
    let (has_hooks, is_sandboxed) = (get_flag("disableAllHooks") != Some(true), get_flag(SANDBOX) == Some(true));
    values.retain_mut(|value| {
        let is_sandbox_option = value.key.starts_with("sandbox.") && value.key != SANDBOX;
        if is_sandbox_option && matches!(value.lean, Lean::Grants | Lean::Guards) {
            // Without a sandbox here, it applies to one that the user's own settings enable.
            value.exception_to = is_sandboxed.then(|| SANDBOX.into());
            // Where the sandbox may approve what runs in it, a command also gains by no longer being excluded.
            if value.key == "sandbox.excludedCommands" && get_flag(AUTO_ALLOW).is_none() {
                value.lean = Lean::Unverified;
            }
        }
        has_hooks || !value.key.starts_with("hooks.")
    });
    for (file, document) in settings.documents() {
        let mut add_grant = |key: &str, value: String, line, reason| {
            let (key, file) = (key.to_owned(), file.path.clone());
            values.push(Unmodelled { key, value, lean: Lean::Grants, reason, exception_to: None, file, line });
        };
        if let Some(switch) = document.at(SANDBOX).filter(|_| is_sandboxed && get_flag(AUTO_ALLOW) != Some(false)) {
            let reason =
                "sandboxed commands need no approval unless it is `false` (the default is `true` before 2.1.324)";
            add_grant(AUTO_ALLOW, "true".into(), document.at(AUTO_ALLOW).unwrap_or(switch).line, reason);
        }
        if let Some(mode) = document.at(DEFAULT_MODE).filter(|_| file.layer.is_of_project())
            && matches!(mode.as_str(), Some("auto" | "bypassPermissions"))
        {
            let reason = "earlier releases obey this mode in a project's settings";
            add_grant(DEFAULT_MODE, mode.to_canonical(), mode.line, reason);
        }
    }
}
