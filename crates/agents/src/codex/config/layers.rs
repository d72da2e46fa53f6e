//! Which of Codex's files apply, in which order, and what they merge to.

use std::sync::Arc;

use leastwise_model::{AgentVersion, Layer, path};
use leastwise_policy::codex::versions;

use super::merged::{Setting, Table};
use super::schema;
use crate::codex::files::{is_config, is_requirements};
use crate::{Node, SettingsFile};

/// The top-level keys that Codex ignores in a project's configuration.
const RESTRICTED_PROJECT_KEYS: [&str; 12] = [
    "apps_mcp_product_sku",
    "chatgpt_base_url",
    "experimental_realtime_webrtc_call_base_url",
    "experimental_realtime_ws_base_url",
    "model_provider",
    "model_providers",
    "notify",
    "openai_base_url",
    "otel",
    "profile",
    "profiles",
    "responses_api_metadata",
];

/// Whether Codex `version` ignores the top-level `key` of `file`.
fn is_ignored_key(file: &SettingsFile, key: &str, version: AgentVersion) -> bool {
    file.layer == Layer::Project
        && version >= versions::IGNORES_RESTRICTED_PROJECT_KEYS
        && RESTRICTED_PROJECT_KEYS.contains(&key)
}

/// The merged files.
pub(in crate::codex) struct Layers<'a> {
    /// Every `config.toml`, and `managed_config.toml`.
    pub config: Table<'a>,
    /// `requirements.toml`.
    pub requirements: Table<'a>,
    /// `managed_config.toml` alone, whose approval policy and sandbox mode are also requirements.
    pub managed: Table<'a>,
    /// Whether `sandbox_mode` outranks `default_permissions`. The higher layer wins, and within one layer the latter.
    pub selects_sandbox_mode: bool,
}

impl<'a> Layers<'a> {
    /// Merges `files`, which are ordered highest rank first.
    pub fn merge(files: &[&'a Arc<SettingsFile>], version: AgentVersion) -> Self {
        let (config, requirements, managed) = Default::default();
        let mut layers = Self { config, requirements, managed, selects_sandbox_mode: false };
        for (file, document) in files.iter().rev().filter_map(|file| Some((&***file, file.document.as_ref()?))) {
            if is_requirements(&file.path) {
                layers.requirements.merge(Table::from_document(file, document, |_| true));
            } else if is_config(&file.path) {
                layers.add_config(file, document, version);
            }
        }
        // Newer releases refuse to start with `profile`. It still applies then, for the history of older ones.
        let profile =
            layers.config.find_text("profile").and_then(|name| layers.config.get("profiles")?.children.get(name));
        if let Some(Setting { children, .. }) = profile.cloned() {
            layers.selects_sandbox_mode |= children.get("sandbox_mode").is_some();
            layers.config.merge(children);
        }
        layers
    }

    fn add_config(&mut self, file: &'a SettingsFile, document: &'a Node, version: AgentVersion) {
        let is_included =
            |key: &str| (key == "profiles" || schema::is_validated(key)) && !is_ignored_key(file, key, version);
        let table = Table::from_document(file, document, is_included);
        self.selects_sandbox_mode = table.get("default_permissions").is_none()
            && (self.selects_sandbox_mode || table.get("sandbox_mode").is_some());
        if path::name(&file.path) == "managed_config.toml" {
            self.managed = table.clone();
        }
        self.config.merge(table);
    }
}
