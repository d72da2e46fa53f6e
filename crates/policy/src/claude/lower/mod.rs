//! Claude Code's settings as predicates, in each of which `decide` is monotone.
//!
//! Where it is not, there is a predicate with the levels turned round (`&`, removals), one for the mode (suspended
//! rules), or a probe (rules that spell out a line). A change to `decide` that adds such a case must add one here;
//! the brute-force test of the proofs is there to notice. Those for guards and suspensions have [`Role::Decisions`].

mod bounds;
mod calls;
mod commands;
mod examples;
mod names;
mod paths;
mod switches;
#[cfg(test)]
mod tests;

pub use bounds::subject;
use leastwise_model::{Call, Decision, Mode, RuleId};

use super::{ClaudePolicy, modes};
use crate::proof::kit::{built_in, ending, starting};
use crate::proof::{Bounds, Clause, Level, Lowering, Origin, Pattern, Predicate, Provable, Role, Subject, Trial, When};
use crate::wildcard;

const TOOLS: &str = "tools";
const TOOLS_INSIDE: &str = "tools inside the working directories";
const PARAMETERS: &str = "parameters";
const HOSTS: &str = "hosts";
const SANDBOX_HOSTS: &str = "hosts that the sandbox lets commands reach";
const SUBAGENTS: &str = "subagents";
const SKILLS: &str = "skills";
const COMMANDS: &str = "commands";
const BEHIND_XARGS: &str = "commands behind `xargs`";
const POWERSHELL: &str = "PowerShell commands";
const READS: &str = "reads";
const READ_PROMPTS: &str = "prompts for reads";
const WRITES: &str = "writes";
const WRITE_PROMPTS: &str = "prompts for writes";
const DIRECTORIES: &str = "working directories";
const REMOVALS: &str = "removals of directories";
const SANDBOXED: &str = "sandboxed commands";
const SANDBOXED_LINES: &str = "whole lines that gates match in the sandbox";
const INTERPRETER_VARIABLES: &str = "assignments before a sandboxed interpreter";
const SANDBOXED_VARIABLES: &str = "variables that a sandboxed line sets";
const ESCAPES: &str = "commands that leave the sandbox";
const AFTER_CD: &str = "reads after `cd`";
const XARGS_READS: &str = "reads by `xargs`";

/// The predicates that approve a part of a command line, each with the name of its twin for lines with `&`.
const IN_BACKGROUND: [(&str, &str); 7] = [
    (COMMANDS, "commands with `&`"),
    (BEHIND_XARGS, "commands behind `xargs` with `&`"),
    (READS, "reads with `&`"),
    (WRITES, "writes with `&`"),
    (DIRECTORIES, "working directories with `&`"),
    (AFTER_CD, "reads after `cd` with `&`"),
    (XARGS_READS, "reads by `xargs` with `&`"),
];

impl Provable for ClaudePolicy {
    fn lower(&self) -> Lowering {
        let mut predicates = vec![self.lower_tools(false)];
        let commands = self.lower_commands();
        predicates.extend(commands.iter().map(|it| it.clone().of(Role::Decisions)));
        let suspendable = predicates.clone();
        predicates.extend(self.lower_names());
        predicates.extend(self.lower_paths());
        predicates.extend(self.lower_switches());
        for mode in [modes::AUTO, modes::PLAN] {
            predicates.extend(suspendable.iter().map(|predicate| self.in_mode(predicate, mode)));
        }
        if self.allows_any_line() {
            predicates.extend(predicates.iter().filter_map(in_background).collect::<Vec<_>>());
        }
        predicates.splice(1..1, commands.map(|it| self.as_granted(it)));
        Lowering {
            directory: self.setup.start.clone(),
            modes: vec![modes::DEFAULT, modes::ACCEPT_EDITS, modes::BYPASS, modes::AUTO, modes::PLAN, modes::DONT_ASK],
            // Where a classifier is at work, an app turns down some lines only because all else in them is approved.
            app_modes: vec![modes::DEFAULT, modes::ACCEPT_EDITS, modes::BYPASS, modes::DONT_ASK],
            exacting_mode: Some(modes::AUTO),
            reach: self.reach(),
            predicates,
            probes: self.spelled_out_lines(),
        }
    }

    fn illustrate(&self, predicate: &str, trial: &mut Trial<'_>) -> bool {
        examples::offer(self, predicate, trial)
    }

    fn bounds(&self, subject: &Subject, mode: Mode) -> Option<Bounds> {
        Some(bounds::of(self, subject, if self.setup.forbids(mode) { modes::DEFAULT } else { mode }))
    }

    fn input(&self, call: &Call) -> serde_json::Value {
        calls::input(call)
    }
}

impl ClaudePolicy {
    /// `predicate` without the rules that `mode` suspends.
    fn in_mode(&self, predicate: &Predicate, mode: Mode) -> Predicate {
        let classifies = self.setup.classifies(mode);
        let mut own = if predicate.name == TOOLS { self.lower_tools(classifies) } else { predicate.clone() };
        let is_suspended =
            |origin: &Origin| matches!(origin, Origin::Rule(id) if self.suspended.binary_search(id).is_ok());
        own.clauses.retain(|clause| !(classifies && is_suspended(&clause.origin)));
        own.only(When::In(mode)).of(Role::Decisions)
    }

    /// The rules for all of `tool`, as clauses about `texts`.
    fn whole_tool<'a>(&'a self, tool: &'a str, texts: Pattern) -> impl Iterator<Item = Clause> + 'a {
        let rules = self.tools.iter().filter(move |rule| wildcard::matches(&rule.pattern, tool));
        rules.map(move |rule| by_rule(texts.clone(), rule.action, rule.id))
    }

    /// The deny and ask rules for all of `tool`, which leave nothing to decide for the allow rules below them.
    fn whole_tool_gates<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = Clause> + 'a {
        let is_skipped = tool == "Bash" && self.setup.auto_allows_sandboxed(self.setup.settings_version());
        let least = if is_skipped { Level::Deny } else { Level::Ask };
        self.whole_tool(tool, Pattern::anything()).filter(move |clause| clause.level >= least)
    }

    /// Whether a rule allows all of a tool that runs Bash.
    fn allows_any_line(&self) -> bool {
        let allows = |tool: &str| self.tools.iter().any(|it| it.action == Decision::Allow && it.pattern == tool);
        let is_open = |tool| allows(tool) && self.whole_tool_gates(tool).next().is_none();
        is_open("Bash") || is_open("Monitor") && self.whole_tool_gates("Bash").next().is_none()
    }
}

/// A line with `&` meets a guard only if all its parts are approved. If one is not, a rule for all of Bash runs it.
fn in_background(predicate: &Predicate) -> Option<Predicate> {
    let (_, name) = IN_BACKGROUND.iter().find(|(name, _)| *name == predicate.name)?;
    let turned = predicate.complete().into_iter().map(|clause| match clause.level {
        Level::Allow => Clause { level: Level::Unruled, ..clause },
        Level::Unruled => Clause { level: Level::Allow, ..clause },
        Level::Ask | Level::Deny => clause,
    });
    (predicate.when == When::Always && predicate.role != Role::Grants)
        .then(|| Predicate::ordered(name, turned).of(Role::Decisions))
}

fn by_rule(texts: Pattern, action: Decision, id: RuleId) -> Clause {
    Clause::new(texts, action, Origin::Rule(id))
}
