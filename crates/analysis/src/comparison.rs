//! Comparing two policies, including the mode that an interactive session starts in when the settings select none.

use leastwise_model::{Decision, Mode, RuleId, Target};
use leastwise_policy::Policy;
use leastwise_policy::proof::{Comparison, Example, Origin, Side, compare_in, loosenings};
use rustc_hash::FxHashSet;

use crate::suggest::harmless;

/// Like [`compare_in`]. If `new` starts in auto mode for lack of a configured mode, two more changes count as
/// loosening: removing a restrictive mode, and adding a rule that skips the classifier and is not rated harmless.
pub fn compare_policies(old: &dyn Policy, new: &dyn Policy, modes: &[Mode]) -> Comparison {
    let mut comparison = compare_in(old, new, modes);
    let Some(new_session) = new.with_implicit_mode() else { return comparison };
    let old_session = old.with_implicit_mode();
    let (old, new) = (old_session.as_deref().unwrap_or(old), &*new_session);
    let auto_mode = new.default_mode();
    let has_suspended_rule = (0..old.rules().len()).any(|index| old.describe(RuleId(index)).dropped_in_auto);
    if old.default_mode() == auto_mode && (!has_suspended_rule || old.rules() == new.rules()) {
        return comparison;
    }
    let old_rules: FxHashSet<_> = old.rules().iter().map(|rule| (rule.action, &rule.text)).collect();
    let is_relevant = |(side, origin): &(Side, Origin)| match origin {
        Origin::Key(_) => old.default_mode() != auto_mode,
        Origin::Rule(id) if *side == Side::New && has_suspended_rule => {
            let rule = &new.rules()[id.0];
            rule.action == Decision::Allow
                && !old_rules.contains(&(rule.action, &rule.text))
                && match new.describe(*id).covers {
                    // Auto mode suspends no path rule, so these replace none.
                    Some((Target::Read(_) | Target::Write(_), _)) => false,
                    Some((target, reach)) => harmless::grant(&target, reach).is_err(),
                    None => true,
                }
        }
        _ => false,
    };
    let examples = comparison.loosened.iter().map(|example| &example.causes);
    let doubts = comparison.doubts.iter().filter(|doubt| doubt.may_loosen).map(|doubt| &doubt.causes);
    let reported: FxHashSet<_> = examples.chain(doubts).flatten().cloned().collect();
    let is_unreported =
        |causes: &[(Side, Origin)]| causes.iter().any(|cause| is_relevant(cause) && !reported.contains(cause));
    let in_auto = loosenings(old, new, &[auto_mode]);
    for example in in_auto.loosened.into_iter().filter(|it| it.modes[1] == auto_mode && is_unreported(&it.causes)) {
        // Removing a mode that grants, such as `acceptEdits`, leaves only what the agent does by default.
        let removes_grant = |tightened: &Example| example.modes[0] != auto_mode && tightened.causes == example.causes;
        if comparison.tightened.iter().any(removes_grant) {
            comparison.side_effects.push(example);
        } else {
            comparison.side_effects.retain(|side_effect| side_effect.causes != example.causes);
            comparison.loosened.push(example);
        }
    }
    comparison.doubts.extend(in_auto.doubts.into_iter().filter(|doubt| is_unreported(&doubt.causes)));
    comparison
}
