//! The settings that are no rules: modes, locks and the sandbox.

use super::{AFTER_CD, ESCAPES, INTERPRETER_VARIABLES, SANDBOXED, SANDBOXED_VARIABLES, XARGS_READS, commands};
use crate::claude::{ClaudePolicy, CommandPattern, modes, versions};
use crate::proof::{Clause, Level, Origin, Pattern, Predicate, Role, When};

const RULE_LOCK: &str = "allowManagedPermissionRulesOnly";

impl ClaudePolicy {
    pub(super) fn lower_switches(&self) -> Vec<Predicate> {
        let setup = &self.setup;
        let key = |name, key, is_loose| Predicate::switch(name, Origin::Key(key), is_loose);
        let (start, classifies) = (setup.default_mode, setup.classifies(setup.default_mode));
        let at_start = |name, is_loose| key(name, "permissions.defaultMode", is_loose).only(When::AtStart);
        let bypasses = start == modes::BYPASS;
        let in_plan = if setup.auto_disabled { "disableAutoMode" } else { "useAutoModeDuringPlan" };
        let mut switches = vec![
            at_start("prompts that the mode skips", bypasses),
            at_start("edits that the mode accepts", bypasses || matches!(start, modes::ACCEPT_EDITS | modes::AUTO)),
            at_start("reads that the mode accepts", bypasses || start == modes::AUTO).of(Role::Grants),
            at_start("reads that the mode accepts", bypasses || classifies).of(Role::Decisions),
            at_start("calls that no classifier reviews", !classifies).of(Role::Decisions),
            at_start("calls outside plan mode", start != modes::PLAN),
            at_start("prompts that the mode lets through", start != modes::DONT_ASK),
            key("reads outside", "permissions.blockReadsOutsideWorkingDirectories", !setup.block_reads_outside),
            key("writes outside", "permissions.blockWritesOutsideWorkingDirectories", !setup.block_writes_outside),
            key("prompts", "permissions.denyInsteadOfPrompting", !setup.deny_instead_of_prompting),
            // The lock discards the rules of every lower layer, which a comparison of managed files does not see.
            key("the deny and ask rules of lower layers", RULE_LOCK, setup.managed_rules_only),
            key("the allow rules of lower layers", RULE_LOCK, !setup.managed_rules_only),
            key("bypass mode", "permissions.disableBypassPermissionsMode", !setup.bypass_disabled)
                .only(When::In(modes::BYPASS)),
            Predicate::switch(AFTER_CD, Origin::Effect("whether any Read deny rule exists"), !self.has_read_deny()),
            Predicate::switch(
                XARGS_READS,
                Origin::Effect("whether any Read deny or ask rule exists"),
                !self.has_read_gate(),
            ),
        ];
        // The guard on `&` is met by the file commands that a mode accepts, too.
        if self.allows_any_line() {
            let name = "file commands with `&`";
            switches.push(at_start(name, start != modes::ACCEPT_EDITS).of(Role::Decisions));
        }
        // A classifier lets reads through, and holds back subagents.
        for (mode, cause, role) in
            [(modes::AUTO, "disableAutoMode", Role::Both), (modes::PLAN, in_plan, Role::Decisions)]
        {
            let classifies = setup.classifies(mode);
            switches.push(key("reads in this mode", cause, classifies).only(When::In(mode)).of(role));
            switches.push(key("subagents in this mode", cause, !classifies).only(When::In(mode)).of(Role::Decisions));
        }
        switches.extend(self.lower_sandbox());
        // In auto mode, the sandbox of a current release approves nothing.
        let approves = setup.auto_allows_sandboxed(setup.settings_version());
        let approves_in_auto = setup.settings_version() < versions::AUTO_MODE_REVIEWS_SANDBOXED;
        let is_strict = setup.sandbox.as_ref().is_some_and(|sandbox| sandbox.is_strict);
        switches.push(key(INTERPRETER_VARIABLES, "sandbox.allowUnsandboxedCommands", approves && is_strict));
        let checks_variables =
            setup.sandbox.is_some() && setup.settings_version() >= versions::SANDBOX_CHECKS_VARIABLES;
        switches.push(key(SANDBOXED_VARIABLES, "sandbox", !checks_variables).of(Role::Decisions));
        switches.push(self.lower_sandboxed_lines(approves));
        for (when, is_off) in [(When::AtStart, start != modes::AUTO), (When::In(modes::AUTO), setup.auto_disabled)] {
            switches.push(
                key("sandboxed commands in this mode", "sandbox", approves && (is_off || approves_in_auto))
                    .only(when)
                    .of(Role::Grants),
            );
        }
        switches
    }

    fn lower_sandbox(&self) -> [Predicate; 2] {
        let sandbox = self.setup.sandbox.clone().unwrap_or_default();
        let excluded = sandbox.excluded_commands.iter().map(|it| commands::texts(&CommandPattern::parse(it)));
        let excluded = excluded.map(|it| Clause::new(it, Level::Unruled, Origin::Key("sandbox.excludedCommands")));
        let list = |name, level| {
            let rest = Clause::new(Pattern::anything(), level, Origin::Key("sandbox"));
            Predicate::ordered(name, excluded.clone().chain([rest]))
        };
        let inside =
            if self.setup.auto_allows_sandboxed(self.setup.settings_version()) { Level::Allow } else { Level::Unruled };
        [list(SANDBOXED, inside), list(ESCAPES, if sandbox.allow_unsandboxed { Level::Ask } else { inside })]
    }
}
