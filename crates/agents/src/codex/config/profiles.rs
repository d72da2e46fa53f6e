//! Permission profiles: their catalog and their inheritance.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use leastwise_model::Layer;

use super::layers::Layers;
use super::merged::{Setting, Table};
use super::{StartupErrors, schema};
use crate::{Node, SettingsFile};

pub(super) const FULL_ACCESS: &str = ":danger-full-access";

/// The built-in profiles that another can extend.
static BUILT_IN_FILE: LazyLock<SettingsFile> = LazyLock::new(|| {
    let text = r#"
        ":read-only".filesystem.":root" = "read"
        [":workspace".filesystem]
        ":root" = "read"
        ":workspace_roots"."." = "write"
        ":slash_tmp" = "write"
        ":tmpdir" = "write"
    "#;
    SettingsFile::parsed("", Layer::Managed, text.as_bytes(), Node::from_toml)
});

/// The profiles that the configuration and the requirements define.
pub(super) struct Catalog<'a>(BTreeMap<&'a str, Setting<'a>>);

impl<'a> Catalog<'a> {
    pub fn collect(layers: &Layers<'a>, errors: &mut StartupErrors<'a>) -> Self {
        let required = layers.requirements.find_entries("permissions");
        let required = required.filter(|(name, _)| !matches!(*name, "filesystem" | "network" | "credentials"));
        let mut profiles = BTreeMap::new();
        for (name, profile) in required.chain(layers.config.find_entries("permissions")) {
            schema::validate_profile(profile, errors);
            if name.starts_with(':') {
                errors.add(profile, "the name of a permission profile must not start with `:`");
            } else if profiles.contains_key(name) {
                errors.add(profile, "`requirements.toml` defines a permission profile of the same name");
            } else if !profile.children.iter().map(|(key, _)| key).eq(["credentials"]) {
                profiles.insert(name, profile.clone());
            }
        }
        Self(profiles)
    }

    pub fn get_first(&self) -> Option<&Setting<'a>> {
        self.0.values().next()
    }

    pub fn is_defined(&self, name: &str) -> bool {
        name == FULL_ACCESS || self.0.contains_key(name) || get_built_in(name).is_some()
    }

    /// The profile `name`, which `selector` selects, merged over its ancestors.
    pub fn flatten(&self, name: &'a str, selector: &Setting<'a>, errors: &mut StartupErrors<'a>) -> Option<Table<'a>> {
        let (mut name, mut reference) = (name, selector.clone());
        let mut chain: Vec<(&str, Table<'a>)> = Vec::new();
        loop {
            let profile = self.0.get(name).cloned().or_else(|| get_built_in(name));
            let Some(profile) = profile.filter(|_| chain.iter().all(|(visited, _)| *visited != name)) else {
                errors.add(
                    &reference,
                    match name {
                        FULL_ACCESS => "a permission profile cannot extend `:danger-full-access`",
                        _ if self.is_defined(name) => "`extends` forms a cycle",
                        _ => "none of the loaded files defines the permission profile named here",
                    },
                );
                return None;
            };
            let parent = profile.children.get("extends").and_then(|it| Some((it.node.as_str()?, it.clone())));
            chain.push((name, profile.children));
            let Some(parent) = parent else { break };
            (name, reference) = parent;
        }
        let mut flattened = Table::default();
        chain.into_iter().rev().for_each(|(_, profile)| flattened.merge(profile));
        Some(flattened)
    }
}

/// The values of the flattened `profile` that a comparison cannot lower, as `path = value`.
pub(super) fn list_unmodelled_values(profile: &Table<'_>) -> Vec<String> {
    let is_modelled = |key: &str| matches!(key, "description" | "extends" | "filesystem" | "workspace_roots");
    let values = profile.iter().filter(|(key, _)| !is_modelled(key)).flat_map(|(key, it)| it.list_assignments(key));
    values.filter(|it| !it.starts_with("network.enabled = ")).collect()
}

fn get_built_in(name: &str) -> Option<Setting<'static>> {
    Some(Setting::new(&BUILT_IN_FILE, BUILT_IN_FILE.document.as_ref()?.get(name)?))
}
