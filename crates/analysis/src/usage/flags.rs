//! What is worth knowing about a rule besides its status.

use leastwise_model::{Decision, Reach, RuleId, Target, secret};
use leastwise_policy::{Policy, RuleFacts};
use leastwise_shell::{Program, Traits, assigned_name, traits_below, traits_of};

use super::overlap;

/// A remark on a rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flag {
    /// Its text holds a secret.
    HoldsSecret,
    /// Another rule does all that it does.
    Redundant,
    /// It allows one particular command line, which was run once at most.
    OneOff,
    /// It allows every subcommand of a program.
    AnySubcommand,
    /// It allows a command that runs any other.
    Runner,
    /// It allows a command that destroys something for good.
    Destructive,
    /// The agent suspends it in auto mode.
    DroppedInAuto,
}

impl Flag {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::HoldsSecret => "holds-secret",
            Self::Redundant => "redundant",
            Self::OneOff => "one-off",
            Self::AnySubcommand => "any-subcommand",
            Self::Runner => "runner",
            Self::Destructive => "destructive",
            Self::DroppedInAuto => "dropped-in-auto",
        }
    }
}

pub(super) fn of(policy: &dyn Policy, id: RuleId, facts: &RuleFacts, uses: u64, is_redundant: bool) -> Vec<Flag> {
    let rule = &policy.rules()[id.0];
    let covers = facts.covers.as_ref().filter(|_| rule.action == Decision::Allow && facts.dead.is_none());
    let words: Vec<_> = match covers {
        Some((Target::Command(line), _)) => {
            line.split_whitespace().skip_while(|it| assigned_name(it).is_some()).collect()
        }
        _ => Vec::new(),
    };
    let is_exact = matches!(covers, Some((Target::Command(_), Reach::Exact)));
    let is_particular = words.len() >= 4 || words.iter().skip(1).any(|word| word.contains(['/', '"', '\'', '$', '|']));
    let is_unlimited = words.is_empty()
        && matches!(covers, Some((Target::Command(_) | Target::Tool(_), _)))
        && overlap::matches_any_command(policy, id);
    let traits = if is_exact { traits_of(&words) } else { traits_below(&words) };
    let is_whole_program = matches!(words[..], [name] if Program::find(name).is_some_and(Program::has_subcommands));
    let launches = |words: &[&str]| traits_of(words).has(Traits::LAUNCHES);
    // `npm run *` runs any script, and the agent can write one first.
    let is_any_script = words.split_last().is_some_and(|(_, before)| launches(&words) && !launches(before));
    let flags = [
        (Flag::HoldsSecret, secret::holds_credible(&rule.text)),
        (Flag::Redundant, is_redundant),
        (Flag::OneOff, is_exact && is_particular && uses <= 1),
        (Flag::AnySubcommand, !is_exact && is_whole_program),
        (Flag::Runner, is_unlimited || !is_exact && (is_any_script || traits.has(Traits::ANY_CODE))),
        (Flag::Destructive, is_unlimited || traits.has(Traits::DESTROYS)),
        (Flag::DroppedInAuto, facts.dropped_in_auto),
    ];
    flags.into_iter().filter_map(|(flag, holds)| holds.then_some(flag)).collect()
}
