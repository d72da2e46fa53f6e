//! Assertions about all the calls that match a pattern.

use leastwise_model::{Call, Decision, Mode, Verdict};

use super::solver::{Found, Solver};
use super::{Level, Pattern, Predicate, Trial};
use crate::{NoFiles, Policy, Request};

/// What is asserted of the calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    /// Each prompts or is denied.
    NeverAllowed,
    /// Each is denied.
    AlwaysDenied,
    /// Each runs with no prompt.
    AlwaysAllowed,
}

impl Claim {
    fn admits(self, level: Level) -> bool {
        match self {
            Self::NeverAllowed => level != Level::Allow,
            Self::AlwaysDenied => level == Level::Deny,
            Self::AlwaysAllowed => level == Level::Allow,
        }
    }
}

/// The calls that an assertion is about, in words that hold for every agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subject {
    /// What they do.
    pub kind: Kind,
    /// What they do it to.
    pub texts: Pattern,
}

/// What the texts of a [`Subject`] are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Simple shell commands, as written.
    Command,
    /// Absolute paths that are read, in lower case.
    Read,
    /// Absolute paths that are written, in lower case.
    Write,
    /// Hosts that are fetched from.
    Fetch,
    /// Names of tools. One of an MCP server is `mcp__server__tool`.
    Tool,
}

/// Limits on the decisions for a [`Subject`]. Here [`Level::Unruled`] means a prompt.
#[derive(Debug, Clone)]
pub struct Bounds {
    /// The subject, as the two lists spell it.
    pub texts: Pattern,
    /// No call is decided more loosely than this says.
    pub loosest: Predicate,
    /// No call is decided more strictly. It may allow texts that no assertion can fairly be about.
    pub strictest: Predicate,
}

/// What became of an assertion.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// It is proved.
    Holds,
    /// It is proved of plain commands. This one gets past the rules, and only a sandbox holds it.
    HoldsIfPlain(Box<Counterexample>),
    /// This call breaks it.
    Fails(Box<Counterexample>),
    /// Neither, for this reason.
    Unknown(&'static str),
}

/// A made-up call that breaks an assertion.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Counterexample {
    /// The call.
    pub call: Call,
    /// What the policy makes of it.
    pub verdict: Verdict,
}

/// Proves `claim` for every call of `subject` in `mode`, or finds one that breaks it.
pub fn prove(policy: &dyn Policy, claim: Claim, subject: &Subject, mode: Mode) -> Outcome {
    let Some(agent) = policy.provable() else { return Outcome::Unknown("nothing can be proved of this agent") };
    let Some(bounds) = agent.bounds(subject, mode) else { return Outcome::Holds };
    let (lowering, mut solver) = (agent.lower(), Solver::default());
    let breaks = |call: &Call| {
        let verdict = policy.decide(&Request::new(call, mode, &lowering.directory, &NoFiles));
        (!claim.admits(verdict.decision.into())).then(|| Box::new(Counterexample { call: call.clone(), verdict }))
    };
    let predicate = if claim == Claim::AlwaysAllowed { &bounds.strictest } else { &bounds.loosest };
    let (clauses, mut outcome) = (predicate.complete(), Outcome::Holds);
    for (at, clause) in
        clauses.iter().enumerate().filter(|(_, it)| !claim.admits(it.level) && it.pattern.may_meet(&bounds.texts))
    {
        let outside: Vec<_> = clauses[..at].iter().filter(|it| claim.admits(it.level)).map(|it| &it.pattern).collect();
        let (inside, outside) = (&[&bounds.texts, &clause.pattern], &outside);
        let shortest = match solver.find(inside, outside) {
            Ok(Found::Covered(_)) => continue,
            Ok(Found::Text(text)) => text,
            Err(_) => {
                outcome = Outcome::Unknown("the patterns are too intricate to compare");
                continue;
            }
        };
        let mut found = None;
        let mut judge = |call: Call| {
            found = breaks(&call);
            found.is_some()
        };
        let mut trial = Trial { solver: &mut solver, inside, outside, shortest: &shortest, judge: &mut judge };
        agent.illustrate(predicate.name, &mut trial);
        match found {
            Some(counterexample) => return Outcome::Fails(counterexample),
            // A single command has just been decided.
            None if bounds.texts.literal().is_some() && subject.kind == Kind::Command => {}
            None => outcome = Outcome::Unknown("the rules do not settle it, and no call was found that breaks it"),
        }
    }
    // A rule that spells out a whole line can approve a command in it that no other rule would.
    let probes = lowering.probes.iter().filter(|_| subject.kind == Kind::Command && claim != Claim::AlwaysAllowed);
    for (_, call) in probes.filter(|(rule, _)| policy.rules()[rule.0].action == Decision::Allow) {
        let request = Request::new(call, mode, &lowering.directory, &NoFiles);
        let mut commands = request.script().into_iter().flat_map(|script| &script.commands);
        let is_subject = commands.any(|command| {
            solver.holds(&subject.texts, &command.words.iter().map(|word| word.raw).collect::<Vec<_>>().join(" "))
        });
        if let Some(counterexample) = breaks(call).filter(|_| is_subject) {
            return Outcome::Fails(counterexample);
        }
    }
    if outcome == Outcome::Holds
        && subject.kind == Kind::Command
        && claim != Claim::AlwaysAllowed
        && let Ok(Found::Text(command)) = solver.find(&[&bounds.texts], &[])
        && let Some(detour) = agent.detours(&command).iter().find_map(breaks)
    {
        return if policy.confines_unruled(mode) { Outcome::HoldsIfPlain(detour) } else { Outcome::Fails(detour) };
    }
    outcome
}
