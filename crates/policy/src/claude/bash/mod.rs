//! Bash command lines: each simple command needs a rule or must be harmless, and so does each file that it names.

mod hazards;
#[cfg(test)]
mod laws;
mod list;
mod operands;
mod paths;
mod pattern;
mod plain;
mod quoting;
mod read_only;
mod reading;
mod reasons;
mod regular;
mod removal;
mod role;
mod rules;
mod sandboxed;
mod sed;
mod shape;
mod spelling;
mod unchecked;
mod variables;
mod wrappers;

use std::cell::LazyCell;

pub(super) use hazards::{has_checked_arguments, is_granted_behind_xargs, is_never_approved};
use leastwise_model::{AgentVersion, Builtin, Cause, Decision, Host, Reason, Target, Verdict};
use leastwise_shell::{ConstructKind, Script, Span};
pub(super) use list::CommandRule;
use paths::Paths;
pub use pattern::CommandPattern;
use plain::Approval;
pub(super) use read_only::read_only_commands;
use reading::{Heredocs, Part, Reading};
pub(super) use reasons::{FILE_COMMAND_ACCEPTED, READ_ONLY};
pub(super) use role::{Role, with_quoted_program};
pub(super) use rules::CommandRules;
pub(super) use sandboxed::{approves_in_sandbox, check_sandboxed_variables};
use sed::Sed;

use super::decide::{NO_RULE, has_cause};
use super::path_rules::Matches;
use super::{ClaudePolicy, modes, versions};
use crate::Request;

/// Adds one reason for each part of the command line, and one for each thing about it that prompts.
pub(super) fn examine(policy: &ClaudePolicy, request: &Request<'_>, verdict: &mut Verdict) {
    let Some(script) = request.script() else { return };
    let line = Line::new(policy, request, script);
    let reading = reading::read(script, policy.home(), Heredocs::Strict);
    match &reading {
        Err(obstacle) => {
            let is_approvable =
                (script.fault.is_none() || hazards::is_fragment(line.text)) && !reading::stalls_parser(line.text);
            line.uncheckable(obstacle.clone(), is_approvable, verdict);
        }
        Ok(reading) => {
            match reading.parts.iter().find_map(|part| Some((hazards::of(part)?, part.command.span.clone()))) {
                Some(hazard) => {
                    line.uncheckable(hazard, !line.has_pipe(), verdict);
                    line.paths_alone(reading, verdict);
                }
                None => line.checkable(reading, verdict),
            }
        }
    }
    removal::check(policy, request, script, reading.as_ref().ok(), verdict);
    // An app's prompt cannot be put to the classifier, so where that would be asked, the call is turned down.
    if request.host == Host::App
        && matches!(request.mode, modes::AUTO | modes::PLAN)
        && verdict.decision == Decision::Ask
        && (only_the_app_objects(verdict) || has_cause(verdict, reasons::CRITICAL_REMOVAL.id))
    {
        verdict.add(Reason::builtin(Decision::Deny, &reasons::BEYOND_CLASSIFIER));
    }
}

/// Adds the deny and ask rules that match the command line as one text.
pub(super) fn gate_whole_line(policy: &ClaudePolicy, request: &Request<'_>, verdict: &mut Verdict) {
    if let Some(script) = request.script() {
        Line::new(policy, request, script).gate_whole_line(verdict);
    }
}

struct Line<'a, 'r> {
    policy: &'a ClaudePolicy,
    request: &'a Request<'r>,
    script: &'a Script<'a>,
    text: &'a str,
    version: AgentVersion,
}

impl<'a, 'r> Line<'a, 'r> {
    fn new(policy: &'a ClaudePolicy, request: &'a Request<'r>, script: &'a Script<'a>) -> Self {
        Self { policy, request, script, text: script.source.trim(), version: policy.setup.resolve_version(request) }
    }

    fn requires_plain_line(&self) -> bool {
        self.request.host == Host::App && self.version >= versions::APP_REQUIRES_PLAIN_LINE
    }

    fn checkable(&self, reading: &Reading<'_>, verdict: &mut Verdict) {
        let (rules, mut whole) = (&self.policy.commands, Matches::default());
        rules.spelling_out(self.text, true, &mut whole, verdict);
        let unwrapped = wrappers::unwrapped(self.text);
        if unwrapped.len() < self.text.len() {
            rules.spelling_out(unwrapped, true, &mut whole, verdict);
        }
        let stays_here = |part: &Part<'_>| paths::stays_here(part, self.request);
        let paths = Paths::new(self.policy, self.request, &reading.parts);
        let is_plain = LazyCell::new(|| {
            !self.requires_plain_line() || plain::is_plain_line(self.script, self.version, Approval::BuiltIn)
        });
        let (mut unapproved, mut has_path_prompt) = (0, false);
        for part in &reading.parts {
            if stays_here(part) {
                verdict.add(Reason::builtin(Decision::Allow, &reasons::STAYS_HERE).at(part.command.span.clone()));
                continue;
            }
            let first = verdict.reasons.len();
            self.part(part, &|| *is_plain, verdict);
            let first_path_reason = verdict.reasons.len();
            paths.check(part, verdict);
            has_path_prompt |= verdict.reasons[first_path_reason..].iter().any(|it| it.decision == Decision::Ask);
            unapproved += usize::from(verdict.reasons[first..].iter().any(|reason| reason.decision != Decision::Allow));
        }
        self.tests(&|| *is_plain, verdict);
        let parts: Vec<_> = reading.parts.iter().filter(|part| !stays_here(part)).collect();

        if let Some((reason, span)) = self.shape(reading, &parts, paths.moves) {
            self.give_up_on_parts(reason, verdict);
            verdict.add(ask(reason, span));
        } else if self.has_pipe() && verdict.decision != Decision::Allow {
            self.gate_joined(verdict, |_, _| " | ");
        } else if let Some(rule) = whole.allow.filter(|_| verdict.decision == Decision::Ask) {
            // The prompt of an ask rule or a path stands only where no other part would prompt.
            if unapproved > 1 || prompts(verdict).all(|reason| matches!(reason.lacks, Some(Target::Command(_)))) {
                verdict.decision = Decision::Allow;
                verdict.add(Reason::rule(Decision::Allow, rule));
            }
        }
        if verdict.decision == Decision::Allow && whole.allow.is_none() {
            self.check_app_syntax(verdict);
        }
        // A pipeline whose stages are all approved runs before an ask rule meets it whole.
        if whole.deny.is_some() || !(self.has_pipe() && verdict.decision == Decision::Allow) {
            add_gate(whole, None, verdict);
        }
        let background = self.first(ConstructKind::Background).filter(|_| !self.request.as_granted);
        if background.is_some() || has_path_prompt && verdict.decision == Decision::Ask {
            self.gate_whole_line(verdict);
        }
        if let Some(span) = background {
            // The guard is met only by a line that would otherwise run, so a rule for all of Bash can pass it by.
            let would_run = verdict.decision == Decision::Allow || only_the_app_objects(verdict);
            verdict.add(ask(if would_run { &reasons::BACKGROUND_GUARD } else { &reasons::BACKGROUND }, span));
        }
        if verdict.reasons.is_empty() {
            verdict.add(Reason::builtin(Decision::Allow, &reasons::NOTHING_TO_RUN));
        }
    }

    /// Adds a prompt if an app does not let wildcard rules approve a line with this syntax.
    fn check_app_syntax(&self, verdict: &mut Verdict) {
        if self.request.host != Host::App || self.version < versions::APP_CHECKS_PARSED_LINE {
            return;
        }
        let is_accepted = match self.policy.holds_back(self.request) {
            true => plain::is_plain_line(self.script, self.version, Approval::Rule),
            false => regular::is_regular_line(self.script),
        };
        if !is_accepted {
            verdict.add(ask(&reasons::APP_SYNTAX, 0..self.script.source.len()));
        }
    }

    /// Adds what the rules, or the lack of one, make of a simple command.
    fn part(&self, part: &Part<'_>, is_plain: &dyn Fn() -> bool, verdict: &mut Verdict) {
        let (rules, span) = (&self.policy.commands, &part.command.span);
        let text = spelling::for_grants(self.script.source, part.command, &part.arguments);
        let gates = rules.gates_for(&text, &part.arguments, verdict);
        let grants = rules.grants_for(&text, self.policy.has_read_gate(), verdict);
        if add_gate(gates, Some(span), verdict) {
            return;
        }
        let lacking = |reason| {
            Reason::builtin(Decision::Ask, reason).lacking(Target::Command(wrappers::unwrapped(&text).to_owned()))
        };
        let reason = match grants.allow {
            Some(rule) => Reason::rule(Decision::Allow, rule),
            None => match self.needs_no_rule(part) {
                Some(reason) if is_plain() => Reason::builtin(Decision::Allow, reason),
                Some(_) => lacking(&reasons::NOT_PLAIN),
                None => lacking(&NO_RULE),
            },
        };
        verdict.add(reason.at(span.clone()));
    }

    fn needs_no_rule(&self, part: &Part<'_>) -> Option<&'static Builtin> {
        if !part.command.assignments.iter().all(|it| variables::is_harmless_assignment(it.name, &it.value.text)) {
            return None;
        }
        if read_only::is_read_only(part, self.policy.has_read_gate()) {
            return Some(&READ_ONLY);
        }
        let (program, arguments) = paths::command(part).split_first()?;
        let accepted = matches!(self.request.mode, modes::ACCEPT_EDITS | modes::AUTO)
            && !part.arguments[0].ends_with("env")
            && match &**program {
                "cp" | "mkdir" | "rm" | "rmdir" => true,
                "touch" => !arguments.iter().any(|argument| argument.starts_with('-')),
                "sed" => Sed::new(arguments).is_simple_edit(),
                _ => false,
            };
        accepted.then_some(&FILE_COMMAND_ACCEPTED)
    }

    /// `[[ … ]]` runs no program, yet counts as a read-only command.
    fn tests(&self, is_plain: &dyn Fn() -> bool, verdict: &mut Verdict) {
        for test in self.script.constructs.iter().filter(|construct| construct.kind == ConstructKind::Test) {
            let text = &self.script.source[test.span.clone()];
            if add_gate(self.policy.commands.gates_for(text, &[text; 0], verdict), Some(&test.span), verdict) {
                continue;
            }
            let reason = match self.policy.commands.grants_for(text, false, verdict).allow {
                Some(rule) => Reason::rule(Decision::Allow, rule),
                None if text.contains(['*', '?']) => {
                    Reason::builtin(Decision::Ask, &NO_RULE).lacking(Target::Command(text.to_owned()))
                }
                None if is_plain() => Reason::builtin(Decision::Allow, &READ_ONLY),
                None => Reason::builtin(Decision::Ask, &reasons::NOT_PLAIN).lacking(Target::Command(text.to_owned())),
            };
            verdict.add(reason.at(test.span.clone()));
        }
    }
}

fn ask(reason: &'static Builtin, span: Span) -> Reason {
    Reason::builtin(Decision::Ask, reason).at(span)
}

/// Adds the deny or ask rule among `found`, if there is one that has not been given already.
fn add_gate(found: Matches, span: Option<&Span>, verdict: &mut Verdict) -> bool {
    let Some(gate) = super::decide::gate(found) else { return false };
    if span.is_some() || !verdict.reasons.iter().any(|reason| reason.cause == gate.cause) {
        verdict.add(Reason { part: span.cloned(), ..gate });
    }
    true
}

fn prompts(verdict: &Verdict) -> impl Iterator<Item = &Reason> {
    verdict.reasons.iter().filter(|reason| reason.decision != Decision::Allow)
}

fn only_the_app_objects(verdict: &Verdict) -> bool {
    prompts(verdict).all(is_app_prompt)
}

/// Whether a terminal would not prompt for `reason`.
fn is_app_prompt(reason: &Reason) -> bool {
    [&reasons::NOT_PLAIN, &reasons::APP_SYNTAX].map(Cause::Builtin).contains(&reason.cause)
}
