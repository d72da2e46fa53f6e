//! Lines that Claude Code does not judge part by part. Deny and ask rules still reach into them.

use leastwise_model::{Builtin, Cause, Decision, Firmness, Reason, Target, Verdict};
use leastwise_shell::{Command, Joint};

use super::paths::Paths;
use super::reading::{Obstacle, Reading};
use super::{Line, add_gate, ask, reasons, spelling};
use crate::claude::path_rules::Matches;

impl Line<'_, '_> {
    /// Deny and ask rules still see every command, but only a rule that spells out the line can approve it.
    pub(super) fn uncheckable(&self, (reason, span): Obstacle, approvable: bool, verdict: &mut Verdict) {
        let mut whole = Matches::default();
        self.policy.commands.spelling_out(self.text, false, &mut whole, verdict);
        for command in &self.script.commands {
            let text = spelling::written(self.script.source, command);
            let gates = self.policy.commands.gates_for(&text, &command.words, verdict);
            add_gate(gates, Some(&command.span), verdict);
        }
        self.gate_whole_line(verdict);
        verdict.add(match whole.allow {
            _ if !approvable => ask(reason, span),
            Some(rule) => Reason::rule(Decision::Allow, rule),
            None => ask(reason, span).lacking(Target::CommandLine(self.text.to_owned())),
        });
        add_gate(whole, None, verdict);
    }

    /// Adds the denials and guards that the line's files meet, and nothing milder.
    pub(super) fn paths_alone(&self, reading: &Reading<'_>, verdict: &mut Verdict) {
        let (paths, mut found) = (Paths::new(self.policy, self.request, &reading.parts), Verdict::default());
        reading.parts.iter().for_each(|part| paths.check(part, &mut found));
        let is_firm = |reason: &Reason| matches!(reason.cause, Cause::Builtin(it) if it.firmness > Firmness::Ordinary);
        for reason in found.reasons.into_iter().filter(|reason| reason.decision == Decision::Deny || is_firm(reason)) {
            verdict.add(reason);
        }
    }

    /// A line that prompts for its shape meets deny and ask rules as one text, and mostly escapes the guards on paths.
    pub(super) fn give_up_on_parts(&self, shape: &'static Builtin, verdict: &mut Verdict) {
        self.gate_whole_line(verdict);
        if [&reasons::SUBSHELL, &reasons::MANY_DIRECTORIES].contains(&shape) {
            verdict
                .reasons
                .retain(|reason| !matches!(reason.cause, Cause::Builtin(it) if it.firmness == Firmness::Guard));
        }
    }

    /// Matches deny and ask rules against the line as written, and with a space on each side of its operators.
    pub(super) fn gate_whole_line(&self, verdict: &mut Verdict) {
        let mut found = Matches::default();
        self.policy.commands.gating(self.text, &mut found, verdict);
        add_gate(found, None, verdict);
        self.gate_joined(verdict, |joint, preceding_text| match joint {
            Joint::And => " && ",
            Joint::Or => " || ",
            Joint::Pipe => " | ",
            _ if preceding_text.trim_end_matches([' ', '\t']).ends_with('\n') => "\n",
            Joint::Start | Joint::Sequence => " ; ",
        });
    }

    /// Matches deny and ask rules against all the commands in a row, for a rule such as `curl * | sh`.
    pub(super) fn gate_joined(&self, verdict: &mut Verdict, operator: impl Fn(Joint, &str) -> &'static str) {
        let (rules, mut commands) =
            (&self.policy.commands, self.script.commands.iter().filter(|it| !it.words.is_empty()));
        let Some(first) = commands.next().filter(|first| rules.may_gate(&first.words[0].text)) else { return };
        let text = |command: &Command<'_>| {
            &self.script.source[command.words[0].start..command.words[command.words.len() - 1].span().end]
        };
        let joined = commands.fold(text(first).to_owned(), |joined, command| {
            joined + operator(command.joint, &self.script.source[..command.span.start]) + text(command)
        });
        let mut found = Matches::default();
        rules.gating(&joined, &mut found, verdict);
        add_gate(found, None, verdict);
    }
}
