//! The rules that determine how much one changed rule grants.

use leastwise_model::{Decision, Rule, RuleId, Target};
use leastwise_policy::Policy;

/// The rules of the new policy, each with its target.
pub(super) struct OverlapIndex<'a>(Vec<(&'a Rule, Option<Target>)>);

impl<'a> OverlapIndex<'a> {
    pub fn new(policy: &'a dyn Policy) -> Self {
        let get_target = |index| policy.describe(RuleId(index)).covers.map(|(target, _)| target);
        Self(policy.rules().iter().enumerate().map(|(index, rule)| (rule, get_target(index))).collect())
    }

    /// The indexed rules that may match a call together with `rule`, in order. They are part of a change's id, so that
    /// accepting an allow rule beside a deny rule does not accept it without that deny rule.
    pub fn format_overlaps(&self, rule: &Rule, target: Option<&Target>) -> String {
        let may_interact =
            |other: &Rule| rule.action != Decision::Allow || other.action != Decision::Allow || other == rule;
        let overlapping = self.0.iter().filter(|(other, other_target)| {
            may_interact(other)
                && target.zip(other_target.as_ref()).is_none_or(|(left, right)| may_overlap(left, right))
        });
        overlapping.map(|(other, _)| format!("{} {:?}\n", other.action, other.text)).collect()
    }
}

fn may_overlap(left: &Target, right: &Target) -> bool {
    use Target::{Command, CommandLine, Read, Tool, Write};
    match (left, right) {
        (Command(left), Command(right)) | (Tool(left), Tool(right)) => {
            left.starts_with(right) || right.starts_with(left)
        }
        (Tool(_), _) | (_, Tool(_)) => true,
        (Command(_) | CommandLine(_), Command(_) | CommandLine(_)) | (Read(_) | Write(_), Read(_) | Write(_)) => true,
        _ => std::mem::discriminant(left) == std::mem::discriminant(right),
    }
}
