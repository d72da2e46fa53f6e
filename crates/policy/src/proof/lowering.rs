//! What an agent tells the engine about a policy.

use leastwise_model::{Call, Decision, Mode, RuleId};

use super::{Bounds, Pattern, Subject, Trial};

/// A policy that proofs can be made about.
pub trait Provable {
    /// The policy as predicates. If no text moves to a looser level in any of them, and no probe is decided more
    /// loosely, then no call may be.
    fn lower(&self) -> Lowering;

    /// Offers calls around the texts of `trial`, the most telling first, until one is confirmed, and says if one was.
    /// `predicate` is the name of one from [`Self::lower`] or [`Self::bounds`].
    fn illustrate(&self, predicate: &str, trial: &mut Trial<'_>) -> bool;

    /// Limits on how the calls of `subject` are decided in `mode`. `None` if the agent makes no such calls.
    fn bounds(&self, subject: &Subject, mode: Mode) -> Option<Bounds>;

    /// Calls that run `command`, written so that the agent consults no rule about it.
    fn detours(&self, _command: &str) -> Vec<Call> {
        Vec::new()
    }

    /// The input that the agent's tool would be given for `call`.
    fn input(&self, call: &Call) -> serde_json::Value;
}

/// A policy, lowered.
#[derive(Debug, Clone, Default)]
pub struct Lowering {
    /// The directory that calls are made from.
    pub directory: String,
    /// Every mode, in the order in which examples are tried.
    pub modes: Vec<Mode>,
    /// The modes in which an app as the host is compared too.
    pub app_modes: Vec<Mode>,
    /// The mode whose users care for side effects, so that they count where it is asked for or started in.
    pub exacting_mode: Option<Mode>,
    /// The paths that the settings may open with no prompt, unless that is all of them. See [`Clause::lapses`].
    pub reach: Option<Pattern>,
    /// Matched by name and role. One that a policy lacks counts as denying every text.
    pub predicates: Vec<Predicate>,
    /// Single calls that the predicates do not speak for, each with the rule that makes it special.
    pub probes: Vec<(RuleId, Call)>,
}

/// One question that a decision asks of a policy, about a text such as a command or a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Predicate {
    /// What the texts are, as a plural noun that users can read: `commands`.
    pub name: &'static str,
    /// When it is asked.
    pub when: When,
    /// What it speaks for.
    pub role: Role,
    /// The first that matches gives the answer. With none, it is [`Level::Unruled`].
    pub clauses: Vec<Clause>,
}

/// What a [`Predicate`] speaks for. What settings grant can differ from what is decided, where a mode suspends a
/// rule or a built-in guard overrules one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// What is granted, and so what is decided.
    Both,
    /// Only what is granted.
    Grants,
    /// Only what is decided.
    Decisions,
}

/// When a [`Predicate`] is asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    /// In every mode.
    Always,
    /// In this mode.
    In(Mode),
    /// In the mode that a session starts in, which can differ between two policies.
    AtStart,
}

/// An answer for some texts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clause {
    /// The texts.
    pub pattern: Pattern,
    /// The answer.
    pub level: Level,
    /// What gives it.
    pub origin: Origin,
    /// Whether it is a gate that goes with a working directory. Losing it grants nothing beyond [`Lowering::reach`].
    pub lapses: bool,
}

/// An answer, loosest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// It is granted.
    Allow,
    /// No rule speaks, so the mode and the agent's own behaviour decide.
    Unruled,
    /// It prompts.
    Ask,
    /// It is stopped.
    Deny,
}

impl From<Decision> for Level {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Allow => Self::Allow,
            Decision::Ask => Self::Ask,
            Decision::Deny => Self::Deny,
        }
    }
}

/// What stands behind a [`Clause`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// A rule.
    Rule(RuleId),
    /// A setting, by its dotted key.
    Key(&'static str),
    /// A side effect of some rules, as a lower-case phrase.
    Effect(&'static str),
    /// The agent's own behaviour.
    Builtin,
}

impl Clause {
    /// A clause.
    pub fn new(pattern: Pattern, level: impl Into<Level>, origin: Origin) -> Self {
        Self { pattern, level: level.into(), origin, lapses: false }
    }
}

impl Predicate {
    /// A list in which the first match wins, asked in every mode.
    pub(crate) fn ordered(name: &'static str, clauses: impl IntoIterator<Item = Clause>) -> Self {
        Self { name, when: When::Always, role: Role::Both, clauses: clauses.into_iter().collect() }
    }

    /// A list in which the strictest match wins, asked in every mode.
    pub fn strictest(name: &'static str, clauses: impl IntoIterator<Item = Clause>) -> Self {
        let mut predicate = Self::ordered(name, clauses);
        predicate.clauses.sort_by_key(|clause| std::cmp::Reverse(clause.level));
        predicate
    }

    /// A setting that is either loose or not, whatever the text.
    pub fn switch(name: &'static str, origin: Origin, is_loose: bool) -> Self {
        let level = if is_loose { Level::Allow } else { Level::Unruled };
        Self::ordered(name, [Clause::new(Pattern::anything(), level, origin)])
    }

    /// The same list, asked only `when`.
    #[must_use]
    pub fn only(self, when: When) -> Self {
        Self { when, ..self }
    }

    /// The same list, speaking only for `role`.
    #[must_use]
    pub fn of(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// The clauses, with a last one for the texts that none matches.
    pub(crate) fn complete(&self) -> Vec<Clause> {
        let rest = Clause::new(Pattern::anything(), Level::Unruled, Origin::Builtin);
        self.clauses.iter().cloned().chain([rest]).collect()
    }
}
