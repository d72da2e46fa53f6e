//! The limits that `requirements.toml` and `managed_config.toml` set on the other layers.

use leastwise_policy::codex::modes;

use super::StartupErrors;
use super::layers::Layers;
use super::merged::{Setting, Table};

/// An approval policy, with the switches of `granular`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::codex) struct Approval {
    pub name: &'static str,
    pub asks_for_sandbox: bool,
    pub asks_for_rules: bool,
    /// They decide no call here, but requirements compare them too.
    other_switches: [bool; 3],
}

impl Approval {
    pub fn from_name(name: &str) -> Self {
        let name = modes::parts(modes::of(name, "read-only").unwrap_or(modes::DEFAULT)).0;
        Self { name, asks_for_sandbox: true, asks_for_rules: true, other_switches: [true; 3] }
    }

    pub fn from_setting(setting: &Setting<'_>) -> Self {
        let Some(granular) = setting.children.get("granular") else {
            return Self::from_name(setting.node.as_str().unwrap_or_default());
        };
        let is_enabled = |key| granular.children.find_bool(key) == Some(true);
        Self {
            name: "granular",
            asks_for_sandbox: is_enabled("sandbox_approval"),
            asks_for_rules: is_enabled("rules"),
            other_switches: ["mcp_elicitations", "request_permissions", "skill_approval"].map(is_enabled),
        }
    }
}

/// The allowed approval policies, of which the first is the fallback. Empty if all are allowed.
pub(super) fn list_allowed_approvals(layers: &Layers<'_>) -> Vec<Approval> {
    match layers.managed.get("approval_policy") {
        Some(setting) => vec![Approval::from_setting(setting)],
        None => {
            layers.requirements.find_items("allowed_approval_policies").map(|it| Approval::from_setting(&it)).collect()
        }
    }
}

/// The sandbox modes that `allowed_sandbox_modes` omits.
pub(super) fn list_unlisted_sandboxes<'a>(layers: &Layers<'a>, errors: &mut StartupErrors<'a>) -> Vec<&'static str> {
    let managed = layers.managed.get("sandbox_mode");
    let Some(allowed) = managed.or(layers.requirements.get("allowed_sandbox_modes")) else { return Vec::new() };
    let is_unlisted = |mode: &&str| allowed.node.strings().all(|(it, _)| it != *mode);
    if managed.is_none() && is_unlisted(&"read-only") {
        errors.add(allowed, "`allowed_sandbox_modes` must include `read-only`");
    }
    ["workspace-write", "danger-full-access"].into_iter().filter(is_unlisted).collect()
}

/// The permission profile that `allowed_permission_profiles` enforces; `None` without that table.
pub(super) fn enforce_profile<'a>(
    layers: &Layers<'a>,
    is_defined: impl Fn(&str) -> bool,
    errors: &mut StartupErrors<'a>,
) -> Option<(&'a str, Setting<'a>)> {
    let default = layers.requirements.get("default_permissions");
    let Some(allowed) = layers.requirements.get("allowed_permission_profiles") else {
        errors.add(default?, "`default_permissions` requires `allowed_permission_profiles`");
        return None;
    };
    for (_, entry) in allowed.children.iter().filter(|(name, _)| !is_defined(name)) {
        errors.add(entry, "`allowed_permission_profiles` names an undefined profile");
    }
    let is_allowed = |name: &str| allowed.children.get(name).and_then(|it| it.node.as_bool()) == Some(true);
    let select = |setting: &Setting<'a>| Some((setting.node.as_str().filter(|it| is_allowed(it))?, setting.clone()));
    let implicit = (is_allowed(":workspace") && is_allowed(":read-only")).then(|| (":workspace", allowed.clone()));
    let fallback = default.map_or(implicit, select);
    if fallback.is_none() {
        errors.add(default.unwrap_or(allowed), "`default_permissions` must name an allowed profile");
    }
    layers.config.get("default_permissions").and_then(select).or(fallback)
}

pub(super) fn allows_web_search(requirements: &Table<'_>) -> bool {
    requirements
        .get("allowed_web_search_modes")
        .is_none_or(|modes| modes.node.strings().any(|(it, _)| it != "disabled"))
}

/// Whether the `mcp_servers` allowlist admits `server`. An identity given as a matcher is assumed to match.
pub(super) fn allows_server(requirements: &Table<'_>, name: &str, server: &Setting<'_>) -> bool {
    let Some(allowlist) = requirements.get("mcp_servers") else { return true };
    allowlist.children.get(name).is_some_and(|entry| {
        let mut identity = entry.children.find_entries("identity");
        identity.all(|(key, it)| it.is_table() || it.node.as_str() == server.children.find_text(key))
    })
}
