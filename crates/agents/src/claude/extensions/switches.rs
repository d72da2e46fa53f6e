//! The settings that switch hooks off.

use std::sync::Arc;

use leastwise_model::{AgentVersion, Layer};
use rustc_hash::FxHashSet;

use super::plugins;
use crate::{Extension, Settings};

/// From this release, the committed project file cannot undo a user's `disableAllHooks`.
const USER_SWITCH_WINS_SINCE: AgentVersion = AgentVersion::new(2, 1, 353);

/// The files among `parts` whose hooks do not run under `settings` in release `version`.
pub(super) fn find_disabled_hook_files(
    settings: &Settings,
    parts: &[Arc<Extension>],
    version: AgentVersion,
) -> FxHashSet<Arc<str>> {
    let get_managed =
        |key| settings.documents().filter(|(file, _)| file.layer == Layer::Managed).find_map(|(_, it)| it.get(key));
    let is_locked = |key| get_managed(key).is_some_and(|lock| lock.as_bool() != Some(false));
    let mut switches =
        settings.documents().filter_map(|(file, it)| Some((file.layer, it.get("disableAllHooks")?.as_bool()?)));
    let disabling_layer = switches
        .find(|&(layer, is_on)| is_on || layer != Layer::Project || version < USER_SWITCH_WINS_SINCE)
        .and_then(|(layer, is_on)| is_on.then_some(layer));
    let is_managed_only = disabling_layer.is_some() || is_locked("allowManagedHooksOnly");
    let is_plugin_only = get_managed("strictPluginOnlyCustomization")
        .is_some_and(|lock| lock.as_bool() == Some(true) || lock.strings().any(|(surface, _)| surface == "hooks"));
    let is_disabled = |part: &&Arc<Extension>| match part.file.layer {
        Layer::Managed => disabling_layer == Some(Layer::Managed),
        _ => is_managed_only || is_plugin_only && !plugins::is_installed(part),
    };
    parts.iter().filter(is_disabled).map(|part| part.file.path.clone()).collect()
}
