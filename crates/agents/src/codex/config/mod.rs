//! Codex's layers, permission profiles and requirements, resolved to one effective configuration.
//!
//! The policy and the checks both read the result. After a startup error, resolution continues with the values that
//! remain meaningful, because the history was made by a Codex that did start.

mod filesystem;
mod glob;
mod layers;
mod merged;
mod network;
mod profiles;
mod requirements;
mod schema;

use std::fmt::Display;
use std::sync::Arc;

pub(super) use filesystem::{Directories, ResolvedSandbox};
pub(super) use layers::Layers;
use leastwise_model::{AgentVersion, path};
use leastwise_policy::codex::Access;
pub(super) use merged::{Setting, Table};
use profiles::Catalog;
use requirements::Approval;

use crate::{Platform, Problem, SettingsFile};

/// What an effective configuration depends on besides its files.
pub(super) struct Context<'a> {
    pub directories: Directories<'a>,
    pub version: AgentVersion,
    /// The keys of `projects` that can hold the trust level of the start directory, in order of precedence.
    /// `None` if the project is assumed trusted, as it is in a gate.
    pub trust_keys: Option<Vec<&'a str>>,
    /// Whether the user's and the administrator's files are among the files.
    pub is_complete: bool,
    /// `None` in a gate, which assumes the looser behaviour wherever platforms differ.
    pub platform: Option<Platform>,
}

/// The reasons why Codex refuses to start, each with the file at fault.
#[derive(Default)]
pub(super) struct StartupErrors<'a>(pub Vec<(&'a SettingsFile, Problem)>);

impl<'a> StartupErrors<'a> {
    fn add(&mut self, setting: &Setting<'a>, cause: impl Display) {
        self.0.push((setting.file, Problem::at(setting.node, format!("{cause}, so Codex refuses to start"))));
    }
}

/// The configuration with which a session starts.
pub(super) struct EffectiveConfig<'a> {
    pub layers: Layers<'a>,
    /// Whether the project is trusted, if its entry in `projects` says.
    pub trust: Option<bool>,
    pub approval: Approval,
    pub allowed_approvals: Vec<Approval>,
    pub sandbox_mode: &'static str,
    pub forbidden_sandboxes: Vec<&'static str>,
    /// The `sandbox_mode` or `default_permissions` that applies.
    pub selector: Option<Setting<'a>>,
    pub read_only: ResolvedSandbox<'a>,
    pub workspace_write: ResolvedSandbox<'a>,
    pub unmodelled_profile_values: Vec<String>,
    pub errors: StartupErrors<'a>,
}

/// The sandbox that the configuration requests, before requirements restrict it.
struct Selection<'a> {
    sandbox_mode: &'static str,
    selector: Option<Setting<'a>>,
    /// The selected permission profile, merged over its ancestors.
    profile: Option<Table<'a>>,
}

impl<'a> EffectiveConfig<'a> {
    /// Resolves `files`, which are ordered highest rank first. `default_trust` applies if `projects` has no trust level.
    pub fn resolve(files: &[&'a Arc<SettingsFile>], context: &Context<'_>, default_trust: Option<bool>) -> Self {
        let (layers, mut errors) = (Layers::merge(files, context.version), StartupErrors::default());
        schema::validate_config(&layers.config, context.version, &mut errors);
        schema::validate_requirements(&layers.requirements, &mut errors);
        if context.is_complete {
            schema::validate_transports(&layers.config, &mut errors);
        }
        let trust = context.trust_keys.as_ref().map_or(Some(true), |keys| {
            keys.iter().find_map(|key| find_project(&layers.config, key)).and_then(read_trust).or(default_trust)
        });
        let allowed_approvals = requirements::list_allowed_approvals(&layers);
        let implicit = Approval::from_name(if trust == Some(false) { "untrusted" } else { "on-request" });
        let approval = layers.config.get("approval_policy").map_or(implicit, Approval::from_setting);
        let approval =
            allowed_approvals.first().filter(|_| !allowed_approvals.contains(&approval)).copied().unwrap_or(approval);
        let Selection { sandbox_mode, selector, profile } = select_sandbox(&layers, trust, context, &mut errors);
        let options = layers.config.get("sandbox_workspace_write").map(|it| it.children.clone()).unwrap_or_default();
        let mut config = Self {
            forbidden_sandboxes: requirements::list_unlisted_sandboxes(&layers, &mut errors),
            read_only: ResolvedSandbox::read_only(),
            workspace_write: ResolvedSandbox::workspace_write(&options, &context.directories),
            unmodelled_profile_values: profile.iter().flat_map(profiles::list_unmodelled_values).collect(),
            layers,
            trust,
            approval,
            allowed_approvals,
            sandbox_mode,
            selector,
            errors,
        };
        config.apply_selection(profile, context);
        config
    }

    /// Installs the selected sandbox, or the fallback if requirements forbid it, and adds the denials to both sandboxes.
    fn apply_selection(&mut self, profile: Option<Table<'a>>, context: &Context<'_>) {
        let directories = &context.directories;
        let selected = match &profile {
            Some(profile) => Some(ResolvedSandbox::from_profile(profile, directories, &mut self.errors)),
            None => self.get_active_sandbox().cloned(),
        };
        let required = ResolvedSandbox::from_required_denials(&self.layers.requirements, directories).sandbox;
        let has_required_denials = !required.paths.is_empty() || !required.denied_globs.is_empty();
        let class = selected.as_ref().map_or("danger-full-access", ResolvedSandbox::classify);
        let is_forbidden = self.forbidden_sandboxes.contains(&class)
            || has_required_denials && selected.as_ref().is_none_or(|it| it.sandbox.has_full_write_access);
        self.forbidden_sandboxes.extend(has_required_denials.then_some("danger-full-access"));
        let configured_denials = selected.as_ref().map(|it| it.sandbox.clone()).unwrap_or_default();
        if is_forbidden {
            self.sandbox_mode = "read-only";
            let selector = self.selector.take();
            if let Some(selector) = selector.filter(|_| class == "danger-full-access" && self.approval.name == "never")
            {
                self.errors.add(&selector, "requirements forbid full access while `approval_policy` is `never`");
            }
        } else if let Some(selected) = selected {
            // Required denials override even a more specific grant, by making it a startup error.
            let is_denied = |file: &str| {
                required.get_access(file, AgentVersion::LATEST) == Access::Deny || required.matches_denied_glob(file)
            };
            for grant in
                selected.grants.iter().filter(|it| it.access != Access::Deny && !it.is_symbolic && is_denied(&it.path))
            {
                self.errors.add(&grant.setting, "this path is granted, but `deny_read` in the requirements denies it");
            }
            if class == "read-only" {
                (self.sandbox_mode, self.read_only) = ("read-only", selected);
            } else {
                (self.sandbox_mode, self.workspace_write) = ("workspace-write", selected);
            }
        }
        let profile = profile.unwrap_or_default();
        for (mode, resolved) in [("read-only", &mut self.read_only), ("workspace-write", &mut self.workspace_write)] {
            if is_forbidden || mode != self.sandbox_mode {
                resolved.add_denials(&configured_denials);
            }
            resolved.add_denials(&required);
            if context.platform.is_none_or(|it| it == Platform::Linux) {
                resolved.apply_scan_depth(&profile);
            }
            if context.platform == Some(Platform::Linux) {
                resolved.remove_masked_reads();
            }
            resolved.sandbox.hosts = network::list_hosts(&self.layers, &profile, resolved.network_switch.is_some());
        }
    }

    /// The sandbox that a session starts in; `None` under `danger-full-access`.
    pub fn get_active_sandbox(&self) -> Option<&ResolvedSandbox<'a>> {
        match self.sandbox_mode {
            "read-only" => Some(&self.read_only),
            "workspace-write" => Some(&self.workspace_write),
            _ => None,
        }
    }

    pub fn allows_web_search(&self) -> bool {
        self.layers.config.find_text("web_search") != Some("disabled")
            && requirements::allows_web_search(&self.layers.requirements)
    }

    /// The only tools that each MCP server offers, for the servers that do not offer all.
    pub fn list_enabled_tools(&self) -> Vec<(String, Vec<String>)> {
        let servers = self.layers.config.find_entries("mcp_servers").filter_map(|(name, server)| {
            if !requirements::allows_server(&self.layers.requirements, name, server) {
                return Some((name.to_owned(), Vec::new()));
            }
            let tools = server.children.get("enabled_tools")?.node.strings();
            Some((name.to_owned(), tools.map(|(tool, _)| tool.to_owned()).collect()))
        });
        servers.collect()
    }
}

fn select_sandbox<'a>(
    layers: &Layers<'a>,
    trust: Option<bool>,
    context: &Context<'_>,
    errors: &mut StartupErrors<'a>,
) -> Selection<'a> {
    let catalog = Catalog::collect(layers, errors);
    let enforced = requirements::enforce_profile(layers, |name| catalog.is_defined(name), errors);
    let selector = layers.config.get(if layers.selects_sandbox_mode { "sandbox_mode" } else { "default_permissions" });
    let configured =
        selector.filter(|_| !layers.selects_sandbox_mode).and_then(|it| Some((it.node.as_str()?, it.clone())));
    if let Some((name, selector)) = enforced.or(configured) {
        let profile = if name == profiles::FULL_ACCESS { None } else { catalog.flatten(name, &selector, errors) };
        let sandbox_mode = if name == profiles::FULL_ACCESS { "danger-full-access" } else { "read-only" };
        return Selection { sandbox_mode, selector: Some(selector), profile };
    }
    if let Some(profile) = catalog.get_first().filter(|_| selector.is_none() && context.is_complete) {
        errors.add(profile, "permission profiles are defined, but `default_permissions` selects none");
    }
    let sandbox_mode = match selector.and_then(|it| it.node.as_str()) {
        Some("danger-full-access") => "danger-full-access",
        Some("workspace-write") => "workspace-write",
        None if trust.is_some() => "workspace-write",
        _ => "read-only",
    };
    Selection { sandbox_mode, selector: selector.cloned(), profile: None }
}

/// The entry of `projects` for `directory`.
pub(super) fn find_project<'a, 'b>(config: &'b Table<'a>, directory: &str) -> Option<&'b Setting<'a>> {
    // Codex compares the key as written. Only Windows paths need converting to our form.
    let is_match = |key: &str| {
        key == directory
            || !key.starts_with('/')
                && path::resolve("/", key.trim_start_matches(r"\\?\")).eq_ignore_ascii_case(directory)
                && key.contains(':')
    };
    config.find_entries("projects").find(|(key, _)| is_match(key)).map(|(_, project)| project)
}

pub(super) fn read_trust(project: &Setting<'_>) -> Option<bool> {
    project.children.find_text("trust_level").map(|level| level == "trusted")
}
