//! The settings that are no rules, and where the session is.

use std::sync::Arc;

use leastwise_model::{AgentVersion, Decision, Layer, Mode, Rule, path};

use super::{modes, versions};
use crate::Request;

/// All that a decision depends on besides the rules. Paths are in the form of [`leastwise_model::path`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setup {
    /// The user's home directory.
    pub home: String,
    /// The directory that the session starts in.
    pub start: String,
    /// Claude Code's own directory, usually `~/.claude`.
    pub config_directory: String,
    /// The mode that a session starts in.
    pub default_mode: Mode,
    /// Whether no setting selects a mode, so that an interactive session starts in auto mode instead.
    pub is_mode_implicit: bool,
    /// Further working directories.
    pub additional_directories: Vec<String>,
    /// Those of them that only the project's file adds, which the `block…` keys do not honour.
    pub project_directories: Vec<String>,
    /// Those of [`Setup::list_ambiguous_directories`] that exist, so that a rule may well mean them.
    pub existing_directories: Vec<String>,
    /// Settings files that are protected whatever their names.
    pub protected_files: Vec<String>,
    /// Files that Claude Code discards.
    pub discarded_files: Vec<Arc<str>>,
    /// Those of them whose deny and ask rules can still be parsed.
    pub recoverable_files: Vec<Arc<str>>,
    /// Files whose allow rules are held back, each with the cause.
    pub withheld_grants: Vec<(Arc<str>, &'static str)>,
    /// `allowManagedPermissionRulesOnly`.
    pub managed_rules_only: bool,
    /// `permissions.blockReadsOutsideWorkingDirectories`.
    pub block_reads_outside: bool,
    /// `permissions.blockWritesOutsideWorkingDirectories`.
    pub block_writes_outside: bool,
    /// `permissions.denyInsteadOfPrompting`.
    pub deny_instead_of_prompting: bool,
    /// `permissions.disableBypassPermissionsMode`.
    pub bypass_disabled: bool,
    /// `disableAutoMode`.
    pub auto_disabled: bool,
    /// `useAutoModeDuringPlan`.
    pub auto_during_plan: bool,
    /// `autoMode.classifyAllShell`.
    pub classify_all_shell: bool,
    /// The `sandbox` keys, if it is enabled.
    pub sandbox: Option<Sandbox>,
    /// The release that `--agent-version` pins. It overrides the release of each request.
    pub pinned_version: Option<AgentVersion>,
}

/// The keys of an enabled sandbox that bear on prompts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sandbox {
    /// `autoAllowBashIfSandboxed`, if it is set. Its default depends on the release.
    pub auto_allow: Option<bool>,
    /// `allowUnsandboxedCommands`.
    pub allow_unsandboxed: bool,
    /// Whether a file outside the project sets `allowUnsandboxedCommands` to false.
    pub is_strict: bool,
    /// `excludedCommands`.
    pub excluded_commands: Vec<String>,
}

impl Setup {
    /// A session with no settings.
    pub fn new(home: &str, start: &str) -> Self {
        Self {
            home: home.to_owned(),
            start: start.to_owned(),
            config_directory: path::resolve(home, ".claude"),
            default_mode: modes::DEFAULT,
            is_mode_implicit: false,
            additional_directories: Vec::new(),
            project_directories: Vec::new(),
            existing_directories: Vec::new(),
            protected_files: Vec::new(),
            discarded_files: Vec::new(),
            recoverable_files: Vec::new(),
            withheld_grants: Vec::new(),
            managed_rules_only: false,
            block_reads_outside: false,
            block_writes_outside: false,
            deny_instead_of_prompting: false,
            bypass_disabled: false,
            auto_disabled: false,
            auto_during_plan: true,
            classify_all_shell: false,
            sandbox: None,
            pinned_version: None,
        }
    }

    /// The release that decides `request`.
    pub(super) fn resolve_version(&self, request: &Request<'_>) -> AgentVersion {
        self.pinned_version.unwrap_or(request.version)
    }

    /// The release that loads the settings, and that proofs are about. Logs do not select it: the files are today's.
    pub(super) fn settings_version(&self) -> AgentVersion {
        self.pinned_version.unwrap_or(AgentVersion::LATEST)
    }

    /// Whether the discarded `file` keeps its deny and ask rules and its `block…OutsideWorkingDirectories` keys.
    pub fn keeps_gates_of(&self, file: &Arc<str>) -> bool {
        self.settings_version() >= versions::DISCARDED_FILE_KEEPS_GATES && self.recoverable_files.contains(file)
    }

    /// Whether the sandbox is enabled and, in release `version`, approves the commands that run in it.
    pub(super) fn auto_allows_sandboxed(&self, version: AgentVersion) -> bool {
        let default_value = version < versions::SANDBOX_AUTO_ALLOW_IS_OPT_IN;
        self.sandbox.as_ref().is_some_and(|sandbox| sandbox.auto_allow.unwrap_or(default_value))
    }

    /// Whether a classifier answers in the person's place in `mode`.
    pub(super) fn classifies(&self, mode: Mode) -> bool {
        !self.auto_disabled && (mode == modes::AUTO || mode == modes::PLAN && self.auto_during_plan)
    }

    /// Whether the settings forbid `mode`, so that a session asked to use it runs in the default one.
    pub fn forbids(&self, mode: Mode) -> bool {
        self.bypass_disabled && mode == modes::BYPASS || self.auto_disabled && mode == modes::AUTO
    }

    /// The start directory and the additional ones.
    pub(super) fn working_directories(&self) -> impl Iterator<Item = &str> + Clone {
        std::iter::once(&self.start).chain(&self.additional_directories).map(String::as_str)
    }

    /// Whether the home is on a Windows drive.
    pub(super) fn is_windows(&self) -> bool {
        matches!(self.home.as_bytes(), [b'/', _, b'/', ..])
    }

    /// Why a rule is ignored for where it stands, if it is.
    pub(super) fn ignores(&self, rule: &Rule) -> Option<&'static str> {
        let is_kept = rule.action != Decision::Allow && self.keeps_gates_of(&rule.file);
        if self.discarded_files.contains(&rule.file) && !is_kept {
            return Some("Claude Code discards the file that holds it");
        }
        if self.managed_rules_only && rule.layer != Layer::Managed {
            return Some("managed settings admit managed rules only");
        }
        let withheld = self.withheld_grants.iter().find(|(file, _)| *file == rule.file);
        withheld.filter(|_| rule.action == Decision::Allow).map(|(_, why)| *why)
    }

    /// The directory that a path pattern with one leading slash starts at.
    pub(super) fn anchor_of<'a>(&'a self, rule: &'a Rule) -> &'a str {
        match rule.layer {
            Layer::User => &self.config_directory,
            Layer::Extra => path::parent(&rule.file).unwrap_or("/"),
            Layer::Managed | Layer::Local | Layer::Project => &self.start,
        }
    }
}
