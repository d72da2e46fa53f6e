//! The rule grammars and decision procedures of coding agents. Nothing here touches the file system.

mod argument;
pub mod claude;
pub mod codex;
pub mod gemini;
pub mod opencode;
pub mod proof;
mod request;
mod statement;
mod text_defects;
mod wildcard;

use leastwise_model::{Mode, Reach, Rule, RuleId, Target, Verdict};
pub use request::{FileSystem, NoFiles, Request};
pub use wildcard::matches as matches_wildcard;

/// A note on a call that passes the permission check and gains nothing by it.
pub static TOOL_REFUSES: leastwise_model::Builtin = leastwise_model::Builtin::new(
    "tool-refuses",
    "the tool itself refuses a path outside the workspace, unless its folder is included",
);

/// One agent's permission settings for one project: all that the rest of leastwise knows of them.
pub trait Policy: Send + Sync {
    /// Every rule, dead ones included. A [`RuleId`] is a position in this list.
    fn rules(&self) -> &[Rule];

    /// The mode that a session starts in.
    fn default_mode(&self) -> Mode;

    /// This policy, starting in the mode that an interactive session selects when the settings configure none.
    /// `None` if that mode is [`Policy::default_mode`].
    fn with_implicit_mode(&self) -> Option<Box<dyn Policy>> {
        None
    }

    /// Whether, in `mode`, a command runs in a sandbox unless an allow rule names it.
    fn confines_unruled(&self, _mode: Mode) -> bool {
        false
    }

    /// What the agent does with a call.
    fn decide(&self, request: &Request<'_>) -> Verdict;

    /// What can be told about a rule from its text and place.
    fn describe(&self, rule: RuleId) -> RuleFacts;

    /// The text of a rule for `target`, if the agent's syntax can express one.
    fn write_rule(&self, target: &Target, reach: Reach) -> Option<String>;

    /// Like [`Policy::write_rule`], for a rule that is to ask or deny.
    fn write_gate(&self, target: &Target, reach: Reach) -> Option<String> {
        self.write_rule(target, reach)
    }

    /// The same settings with other rules.
    fn with_rules(&self, rules: Vec<Rule>) -> Box<dyn Policy>;

    /// What [`proof`] needs of it. Without that, every comparison and assertion is unknown.
    fn provable(&self) -> Option<&dyn proof::Provable> {
        None
    }
}

/// What a rule is, whatever the history.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RuleFacts {
    /// Set if the rule can never take effect.
    pub dead: Option<Dead>,
    /// Whether it is dead only because the agent sets its file aside, through no fault of its own.
    pub set_aside: bool,
    /// What it is about: for a pattern, the text before the first wildcard, with [`Reach::Below`].
    pub covers: Option<(Target, Reach)>,
    /// Whether it can do its work without leaving a call in the log, as a deny that hides a tool does.
    pub leaves_no_call: bool,
    /// Whether the agent suspends it in auto mode.
    pub dropped_in_auto: bool,
}

/// Why a rule can never take effect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dead {
    /// The cause, as a lower-case clause.
    pub why: &'static str,
    /// The rule that was probably meant.
    pub instead: Option<String>,
}
