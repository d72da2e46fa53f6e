//! The `Bash(…)` rules of a policy, and the questions that a decision asks of them.

use std::cell::LazyCell;
use std::sync::Arc;

use leastwise_model::{Decision, RuleId, Verdict};

use super::list::{CommandRule, Index, List};
use super::pattern::{CommandPattern, single_spaced};
use crate::claude::path_rules::Matches;

/// The live `Bash(specifier)` rules: for each file, the id of its first one, and the list of them.
pub(in crate::claude) struct CommandRules(Vec<(usize, Arc<List>)>);

impl CommandRules {
    /// `files` holds the rules of each file, with their specifiers.
    pub(in crate::claude) fn new<'a, S: AsRef<str> + 'a>(
        home: &str,
        files: impl Iterator<Item = &'a [(RuleId, Decision, S)]>,
    ) -> Self {
        let list = |rules: &[(RuleId, Decision, S)]| {
            let RuleId(first) = rules.first()?.0;
            let written: Vec<_> =
                rules.iter().map(|(id, action, text)| (id.0 - first, *action, text.as_ref())).collect();
            Some((first, List::shared(home, &written)))
        };
        Self(files.filter_map(list).collect())
    }

    /// Every rule, in the order written.
    pub(in crate::claude) fn all(&self) -> impl Iterator<Item = (RuleId, &CommandRule)> {
        self.0.iter().flat_map(|(first, list)| list.rules.iter().map(move |rule| (RuleId(first + rule.offset), rule)))
    }

    /// Takes in the allow rules that match one simple command.
    pub(super) fn granting(&self, command: &str, found: &mut Matches, verdict: &mut Verdict) {
        self.part(|list| &list.grants, command, false, found, verdict);
    }

    /// Takes in the allow rules that match a simple command with further, unknown arguments.
    pub(super) fn granting_by_wildcard(&self, command: &str, found: &mut Matches, verdict: &mut Verdict) {
        self.part(|list| &list.grants, command, true, found, verdict);
    }

    /// Takes in the deny and ask rules that match one simple command.
    pub(super) fn gating(&self, command: &str, found: &mut Matches, verdict: &mut Verdict) {
        self.part(|list| &list.gates, command, false, found, verdict);
    }

    /// Whether a deny or ask rule could match a command that starts with `program`.
    pub(super) fn may_gate(&self, program: &str) -> bool {
        self.0.iter().any(|(_, list)| list.gates.may_match(program))
    }

    /// Takes in the rules that spell out a whole command line. With `or_prefix`, a final `:*` counts as nothing.
    pub(super) fn spelling_out(&self, line: &str, or_prefix: bool, found: &mut Matches, verdict: &mut Verdict) {
        let spells_out = |rule: &CommandRule| match &rule.pattern {
            CommandPattern::Exact(text) => text == line,
            CommandPattern::Prefix(text) => or_prefix && text == line,
            CommandPattern::Wildcard(_) => false,
        };
        self.take_in(|list| &list.grants, line, spells_out, found, verdict);
        self.take_in(|list| &list.gates, line, spells_out, found, verdict);
    }

    fn part(&self, index: Pick, command: &str, wildcards_only: bool, found: &mut Matches, verdict: &mut Verdict) {
        let spaced = LazyCell::new(|| single_spaced(command));
        let matches = |rule: &CommandRule| match &rule.pattern {
            CommandPattern::Exact(text) => !wildcards_only && text == command,
            pattern => {
                pattern.matches_spaced(&spaced) && !(rule.action == Decision::Allow && pattern.is_escaped_by(&spaced))
            }
        };
        self.take_in(index, command, matches, found, verdict);
    }

    fn take_in(
        &self,
        index: Pick,
        command: &str,
        matches: impl Fn(&CommandRule) -> bool,
        found: &mut Matches,
        verdict: &mut Verdict,
    ) {
        for (first, list) in &self.0 {
            let candidates = index(list).for_command(command).into_iter().flatten().map(|&at| &list.rules[at]);
            candidates.filter(|it| matches(it)).for_each(|it| found.add(RuleId(first + it.offset), it.action, verdict));
        }
    }
}

type Pick = fn(&List) -> &Index;
