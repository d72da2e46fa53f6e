//! Hooks, mods and plugins that can decide calls, so that a proof about the rules does not settle an assertion.

use std::sync::Arc;

use leastwise_agents::{FileState, Hook, MatcherTest, Moment, SettingsFile};
use leastwise_model::{Action, Check, Dialect, Layer, Masked, Severity, path, text};
use leastwise_policy::proof::Kind;

use super::{Hit, Workspace};

/// A waiver of this check vouches for one hook. It is reported only as the reason why an assertion is unproved.
pub static HOOK_MAY_APPROVE: Check = Check {
    id: "hook-may-approve",
    severity: Severity::Info,
    title: "A hook, mod or plugin can decide calls",
    why: "leastwise does not run it, so `check` reports the assertions that it could break as unproved.",
    remedy: "Review its code, then vouch for it with a waiver that names it in `rule` or `file`.",
    flags: &[],
    passes: &[],
};

const SCRIPT_EXTENSIONS: [&str; 2] = [".js", ".ts"];

/// Code that can approve or block calls.
pub struct Approver {
    /// Its location. The subject is the value that a waiver's `rule` must have.
    pub hit: Hit,
    /// What it is, such as "the `PreToolUse` hook".
    pub description: Masked,
    /// Whether it runs inside the agent, where it can also override a deny rule.
    pub overrides_deny: bool,
    /// Whether it runs for calls that the rules allow, and so can block them.
    pub can_block: bool,
    matches_shell: bool,
    matches_other_tools: bool,
}

impl Approver {
    /// Whether it may run for calls of `kind`.
    pub fn applies_to(&self, kind: Kind) -> bool {
        if kind == Kind::Command { self.matches_shell } else { self.matches_other_tools }
    }

    fn from_plugin(file: &Arc<SettingsFile>, line: u32, name: &str) -> Self {
        let description = Masked::from("the plugin");
        Self {
            hit: Hit::new(&HOOK_MAY_APPROVE, file, line, description.clone()).about(name),
            description,
            overrides_deny: true,
            can_block: true,
            matches_shell: true,
            matches_other_tools: true,
        }
    }

    fn from_hook(file: &Arc<SettingsFile>, hook: &Hook, shell_tool: &str) -> Self {
        let is_mod = hook.module_path.is_some();
        let description = if is_mod { "the mod".into() } else { text!("the `{}` hook", Masked::new(&hook.event)) };
        Self {
            hit: Hit::new(&HOOK_MAY_APPROVE, file, hook.line, description.clone()).about(&hook.handler),
            description,
            overrides_deny: is_mod,
            can_block: is_mod || hook.moment == Moment::BeforeCall,
            matches_shell: hook.covers_shell,
            matches_other_tools: !matches!(&hook.matcher.test, MatcherTest::Names(names) if *names == [shell_tool]),
        }
    }
}

/// Every approver that a session in `workspace` can load.
pub fn find_approvers(workspace: Workspace<'_>) -> Vec<Approver> {
    let Workspace { agent, machine, directory, settings, extensions } = workspace;
    let shell_tool = agent.call_for(Action::Shell(Dialect::Bash, String::new())).tool;
    let mut approvers = Vec::new();
    for part in extensions.parts.iter().filter(|part| extensions.runs_hooks_of(part)) {
        let hooks = part.hooks.iter().filter(|hook| hook.decides() && !hook.is_background && hook.defect.is_none());
        approvers.extend(hooks.map(|hook| Approver::from_hook(&part.file, hook, &shell_tool)));
    }
    let is_script = |file: &&String| SCRIPT_EXTENSIONS.iter().any(|extension| file.ends_with(extension));
    let hooks = extensions.parts.iter().flat_map(|part| &part.hooks);
    let mods: Vec<_> = hooks.filter_map(|hook| hook.module_path.as_ref()).collect();
    for script in
        extensions.programs.iter().filter(is_script).filter(|file| !mods.contains(file) && machine.exists(file))
    {
        let file = Arc::new(SettingsFile::blank(script, Layer::Project, FileState::Loaded));
        approvers.push(Approver::from_plugin(&file, 0, path::below(directory, script).unwrap_or(script)));
    }
    for file in &settings.files {
        for list in agent.get_plugin_keys().iter().filter_map(|key| file.in_force()?.at(key)) {
            let enabled = list.entries().iter().filter(|(_, node)| node.as_bool() != Some(false));
            approvers.extend(enabled.map(|(name, node)| Approver::from_plugin(file, node.line, name)));
            approvers.extend(list.items().iter().map(|node| {
                Approver::from_plugin(file, node.line, &node.as_str().map_or_else(|| node.to_canonical(), Into::into))
            }));
        }
    }
    approvers
}
