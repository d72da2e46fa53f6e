use std::ops::Range;

use crate::{Decision, RuleId, Target};

/// A decision with its reasons.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    /// What happens to the call.
    pub decision: Decision,
    /// What was found, part by part. A reason that lifts others (a mode, a whole-tool rule) comes last.
    pub reasons: Vec<Reason>,
    /// Every rule of any action that matches some part of the call, whether or not it decided. No repeats.
    pub matched: Vec<RuleId>,
}

impl Default for Verdict {
    fn default() -> Self {
        Self { decision: Decision::Allow, reasons: Vec::new(), matched: Vec::new() }
    }
}

impl Verdict {
    /// Adds a reason. The strictest one decides.
    pub fn add(&mut self, reason: Reason) {
        self.decision = self.decision.max(reason.decision);
        if let Cause::Rule(rule) = reason.cause {
            self.note_match(rule);
        }
        self.reasons.push(reason);
    }

    /// Records that a rule matches, without letting it decide.
    pub fn note_match(&mut self, rule: RuleId) {
        if !self.matched.contains(&rule) {
            self.matched.push(rule);
        }
    }
}

/// Why one part of a call is allowed, asked about or denied.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reason {
    /// What this part alone calls for.
    pub decision: Decision,
    /// The rule or built-in behaviour responsible.
    pub cause: Cause,
    /// The bytes of the command line that it concerns; `None` for the whole call.
    pub part: Option<Range<usize>>,
    /// What an allow rule would have to cover to lift it; `None` where no rule can, or none is needed.
    pub lacks: Option<Target>,
}

impl Reason {
    /// A reason that a rule gives.
    pub fn rule(decision: Decision, rule: RuleId) -> Self {
        Self { decision, cause: Cause::Rule(rule), part: None, lacks: None }
    }

    /// A reason that is built into the agent.
    pub fn builtin(decision: Decision, builtin: &'static Builtin) -> Self {
        Self { decision, cause: Cause::Builtin(builtin), part: None, lacks: None }
    }

    /// The same reason, about these bytes of the command line.
    #[must_use]
    pub fn at(self, part: Range<usize>) -> Self {
        Self { part: Some(part), ..self }
    }

    /// The same reason, which a rule for `target` would lift.
    #[must_use]
    pub fn lacking(self, target: Target) -> Self {
        Self { lacks: Some(target), ..self }
    }
}

/// The source of a reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// One of the policy's rules.
    Rule(RuleId),
    /// The agent's own behaviour.
    Builtin(&'static Builtin),
}

/// A named piece of an agent's own behaviour.
#[derive(Debug, PartialEq, Eq)]
pub struct Builtin {
    /// A stable name in kebab case.
    pub id: &'static str,
    /// What happens, as a lower-case clause.
    pub text: &'static str,
    /// What it takes to lift the prompt that it raises.
    pub firmness: Firmness,
}

impl Builtin {
    /// Behaviour that yields to a rule for the whole tool.
    pub const fn new(id: &'static str, text: &'static str) -> Self {
        Self { id, text, firmness: Firmness::Ordinary }
    }

    /// The same behaviour, harder to lift.
    #[must_use]
    pub const fn with(self, firmness: Firmness) -> Self {
        Self { firmness, ..self }
    }
}

/// What it takes to lift a built-in prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Firmness {
    /// An allow rule for the whole tool.
    Ordinary,
    /// No rule: only a mode that bypasses permissions.
    Guard,
    /// Nothing.
    Absolute,
}
