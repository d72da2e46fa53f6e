//! Checks on what only OpenCode has. Each example is a file's name, a newline and its content.

use std::sync::Arc;

use leastwise_model::{Action, Cause, Check, Decision, Dialect, Layer, Masked, Rule, RuleId, Severity, path, text};
use leastwise_policy::opencode::grammar::Form;
use leastwise_policy::opencode::modes;
use leastwise_policy::{NoFiles, Request};

use super::{calls, directories, locations};
use crate::{Extension, Extensions, FileState, Lookup, Machine, Node, OwnCheck, Settings, SettingsFile};

pub(super) static CHECKS: &[OwnCheck] = &[RUNS_UNRULED, SHARES_SESSIONS, REFERENCE_OPENS_HOME];

const RUNS_UNRULED: OwnCheck = OwnCheck {
    check: Check {
        id: "opencode-runs-unruled",
        severity: Severity::High,
        title: "OpenCode runs any command that no rule names",
        why: "It has no sandbox and asks nothing by default, so a list of denied commands is walked around with `bash -c` or `env`.",
        remedy: "Put `\"*\": \"ask\"` first among the shell's rules, and allow what the project needs after it.",
        flags: &["opencode.json\n{\"permission\": {\"bash\": {\"git push *\": \"deny\"}}}"],
        passes: &[
            "opencode.json\n{\"permission\": {\"bash\": {\"*\": \"ask\", \"git log *\": \"allow\"}}}",
            "opencode.json\n{\"model\": \"a/b\"}",
        ],
    },
    find: |_, _| Vec::new(),
};

/// Blames the weakest file with rules for the shell. With none, OpenCode's default is no fault of a repository:
/// only a user who has run OpenCode is told, at their own file.
pub(super) fn add_unruled(machine: &Machine, lookup: &Lookup<'_>, settings: &Settings, found: &mut Extensions) {
    static CHECK: Check = RUNS_UNRULED.check;
    let call = calls::for_action(Action::Shell(Dialect::Bash, "any-command".to_owned()));
    let verdict =
        settings.policy.decide(&Request::new(&call, settings.policy.default_mode(), lookup.directory, &NoFiles));
    if verdict.decision != Decision::Allow
        || verdict.reasons.iter().any(|reason| matches!(reason.cause, Cause::Rule(_)))
    {
        return;
    }
    let is_for_shell = |rule: &&Rule| {
        let form = Form::parse(&rule.text);
        matches!(form.name, "bash" | "shell") && form.agent().is_none_or(|it| it == settings.policy.default_mode().0)
    };
    let shell_rules: Vec<_> = settings.policy.rules().iter().filter(is_for_shell).collect();
    let is_loaded = |part: &Extension| part.file.state == FileState::Loaded;
    let mut blamed =
        found.parts.iter().rposition(|part| is_loaded(part) && shell_rules.iter().any(|it| it.file == part.file.path));
    if blamed.is_none() && lookup.scope.is_personal() && machine.exists(&locations::data_directory(machine)) {
        let is_main = |part: &Extension| {
            part.file.layer == Layer::User && path::name(&part.file.path).starts_with("opencode.json")
        };
        blamed = found.parts.iter().rposition(|part| is_loaded(part) && is_main(part)).or_else(|| {
            let file = path::resolve(&locations::config_directory(machine), "opencode.json");
            let file = Arc::new(SettingsFile::blank(&file, Layer::User, FileState::Loaded));
            found.parts.push(Arc::new(Extension::of(file, None)));
            Some(found.parts.len() - 1)
        });
    }
    if let Some(part) = blamed.and_then(|at| Arc::get_mut(&mut found.parts[at])) {
        let line = part
            .file
            .in_force()
            .and_then(|it| it.get("permission").or(it.get("permissions")))
            .map_or(0, |node| node.line);
        part.faults.push((&CHECK, line, "no rule asks about the commands that are not named".into()));
    }
}

/// Blames each rule by which another agent than `build`, whose rules the common checks try, runs any command.
pub(super) fn add_open_agents(lookup: &Lookup<'_>, settings: &Settings, found: &mut Extensions) {
    static CHECK: Check = RUNS_UNRULED.check;
    for (at, rule) in settings.policy.rules().iter().enumerate().filter(|(_, it)| it.action == Decision::Allow) {
        let Some(name) = Form::parse(&rule.text).agent() else { continue };
        let mode = modes::named(name).unwrap_or(modes::CUSTOM);
        let mut call = calls::for_action(Action::Shell(Dialect::Bash, "any-command".to_owned()));
        call.parameters.push((modes::AGENT.to_owned(), name.to_owned()));
        let verdict = settings.policy.decide(&Request::new(&call, mode, lookup.directory, &NoFiles));
        if mode != modes::ALL[0]
            && verdict.decision == Decision::Allow
            && verdict.reasons.iter().any(|it| it.cause == Cause::Rule(RuleId(at)))
            && let Some(part) = found.parts.iter_mut().find(|it| it.file.path == rule.file).and_then(Arc::get_mut)
        {
            part.faults.push((&CHECK, rule.line, text!("the agent `{}` may run any command", Masked::new(name))));
        }
    }
}

const SHARES_SESSIONS: OwnCheck = OwnCheck {
    check: Check {
        id: "opencode-shares-sessions",
        severity: Severity::Medium,
        title: "OpenCode publishes every session",
        why: "Each session gets a public link, with the files and output that it has seen.",
        remedy: "Set `share` to `manual` or `disabled`.",
        flags: &["opencode.json\n{\"share\": \"auto\"}"],
        passes: &["opencode.json\n{\"share\": \"manual\"}"],
    },
    find: |_, document| {
        let is_legacy = |it: &&Node| it.as_bool() == Some(true) && document.get("share").is_none();
        let sharing = document.get("share").filter(|it| it.as_str() == Some("auto"));
        let sharing = sharing.or(document.get("autoshare").filter(is_legacy));
        sharing.map(|node| (node, "`share` is `auto`".into())).into_iter().collect()
    },
};

const REFERENCE_OPENS_HOME: OwnCheck = OwnCheck {
    check: Check {
        id: "opencode-reference-opens-home",
        severity: Severity::High,
        title: "A reference opens a whole home directory",
        why: "OpenCode 1 reads and edits the files below a directory in `references` with no `external_directory` prompt.",
        remedy: "Name the one directory that the project needs.",
        flags: &["opencode.json\n{\"references\": {\"all\": {\"path\": \"~/\"}}}"],
        passes: &["opencode.json\n{\"references\": {\"docs\": \"../docs\"}}"],
    },
    find: |_, document| {
        let opening =
            directories::list_references(document).filter(|(_, written, _)| written.is_some_and(path::holds_a_home));
        opening
            .map(|(name, _, node)| (node, text!("the reference `{}` holds a home directory", Masked::new(name))))
            .collect()
    },
};
