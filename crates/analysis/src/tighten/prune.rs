//! Which rules can go, or give way to narrower ones.

use leastwise_agents::{FileState, Machine, git};
use leastwise_model::{Decision, Layer, Masked, Reach, Rule, RuleId, Target};
use leastwise_shell::{Traits, traits_of};

use super::{Options, Removal, Why};
use crate::proposal::with_added;
use crate::risk::Prober;
use crate::suggest::{Setting, harmless};
use crate::usage::{Doubt, ENOUGH_CALLS, ENOUGH_DAYS, Flag, RuleUsage, Status};

/// Judges the rules of the policies in `setting`.
pub(super) struct Pruner<'a> {
    pub setting: &'a Setting<'a>,
    pub options: &'a Options,
    pub machine: &'a Machine,
}

/// A rule's removal, or why it stays though one might expect it to go. `None` if it simply stays.
pub(super) type Ruling = Option<Result<Removal, &'static str>>;

/// Whether the command prints a token whatever follows it, as `gh auth token` does and `printenv PATH` does not.
fn prints_secret(target: &Target) -> bool {
    let Target::Command(line) = target else { return false };
    let words: Vec<_> = line.split_whitespace().collect();
    traits_of(&words).has(Traits::REVEALS) && (words.len() == 1 || !traits_of(&words[..1]).has(Traits::REVEALS))
}

impl Pruner<'_> {
    /// A change that can alter decisions. `narrower` is what the rule was used for, if less than it allows.
    pub fn prune(&self, usage: &RuleUsage<'_>, narrower: Option<Vec<(Target, Reach)>>) -> Ruling {
        let rule = usage.rule;
        let removal = |why, mut instead: Vec<String>| {
            instead.retain(|text| !self.is_written_beside(usage, text));
            Removal { rule: rule.clone(), why, instead, promotes: false }
        };
        let holds_secret = usage.flags.contains(&Flag::HoldsSecret);
        Some(match (&usage.status, rule.action) {
            _ if rule.layer == Layer::Managed => return None,
            _ if self.is_set_aside(usage) => Err("the agent sets its file aside"),
            (_, Decision::Allow) if holds_secret => Ok(removal(Why::Secret, Vec::new())),
            _ if holds_secret => Err("it holds a secret, but removing it would loosen the settings"),
            (Status::Dead(_), _) if usage.covered_by.is_some() => return None,
            (Status::Dead(dead), Decision::Allow) => Ok(removal(Why::Dead(dead.why), Vec::new())),
            (Status::Dead(dead), _) => match &dead.instead {
                Some(meant) if !Masked::new(meant).was_changed() => {
                    Ok(removal(Why::Dead(dead.why), vec![meant.clone()]))
                }
                _ => Err("it protects nothing, and what was meant is not clear"),
            },
            (_, Decision::Ask | Decision::Deny) => return None,
            _ if usage.target.as_ref().is_some_and(prints_secret) && self.is_ours_to_prune(rule) => {
                Ok(removal(Why::PrintsSecret, Vec::new()))
            }
            (Status::Unknown(doubt), _) if *doubt != Doubt::ShortHistory => Err(doubt.text()),
            _ if usage.flags.contains(&Flag::OneOff) => {
                self.may_trust_history(usage).map(|()| removal(Why::OneOff, Vec::new()))
            }
            (Status::Used, _) => {
                let Some(narrower) = narrower else {
                    return usage
                        .flags
                        .contains(&Flag::Runner)
                        .then_some(Err("it can run any code, and was used for that"));
                };
                let narrowed = self.may_trust_history(usage).and_then(|()| self.narrow(usage, &narrower));
                narrowed.map(|(instead, promotes)| Removal { promotes, ..removal(Why::Narrowed, instead) })
            }
            _ => self.may_trust_history(usage).map(|()| removal(Why::Unused, Vec::new())),
        })
    }

    /// A removal that alters no decision, for anybody who loads the rule's file.
    pub fn surplus(&self, usage: &RuleUsage<'_>) -> Option<Removal> {
        let (rule, cover) = (usage.rule, usage.covered_by?);
        // An ask or deny rule stays as a second line of defence, unless the first is in the same file.
        let can_go = cover.file == rule.file
            || rule.action == Decision::Allow
                && !(usage.has_excluded_projects && cover.layer.is_of_project())
                && (!self.is_committed(rule) || cover.layer == Layer::Project);
        (can_go && rule.layer != Layer::Managed && !self.is_set_aside(usage)).then(|| Removal {
            rule: rule.clone(),
            why: Why::Covered(cover.clone()),
            instead: Vec::new(),
            promotes: false,
        })
    }

    fn is_set_aside(&self, usage: &RuleUsage<'_>) -> bool {
        let mut files = self.setting.sites[usage.project].settings.files.iter();
        usage.set_aside || files.any(|file| file.path == usage.rule.file && file.state == FileState::Discarded)
    }

    /// Whether the same list already has `text`, in either spelling of a final wildcard.
    fn is_written_beside(&self, usage: &RuleUsage<'_>, text: &str) -> bool {
        let rules = self.setting.trial.scopes[usage.project].policy.rules().iter();
        let mut beside = rules.filter(|it| it.action == usage.rule.action && it.file == usage.rule.file);
        beside.any(|it| it != usage.rule && it.text.replace(":*", " *") == text)
    }

    fn may_trust_history(&self, usage: &RuleUsage<'_>) -> Result<(), &'static str> {
        let (options, days) = (self.options, self.options.min_days);
        let calls = (ENOUGH_CALLS * days.unsigned_abs() / ENOUGH_DAYS.unsigned_abs()).clamp(1, ENOUGH_CALLS);
        if usage.evidence.days() < days || usage.evidence.calls < calls {
            Err(Doubt::ShortHistory.text())
        } else if options.is_incomplete {
            Err("some of the history was not read")
        } else if usage.has_excluded_projects {
            Err(Doubt::OtherProjects.text())
        } else if !self.is_ours_to_prune(usage.rule) {
            Err("it is committed, and your history says nothing of your teammates'")
        } else {
            Ok(())
        }
    }

    fn is_ours_to_prune(&self, rule: &Rule) -> bool {
        self.options.prune_committed || !self.is_committed(rule)
    }

    fn is_committed(&self, rule: &Rule) -> bool {
        // The user's own file is theirs, even in a repository of dotfiles.
        rule.layer == Layer::Project
            || rule.layer != Layer::User && git::is_tracked(self.machine, &rule.file) != Some(false)
    }

    /// The rules that take the place of a broad one, and whether they hold where the agent suspended it.
    fn narrow(&self, usage: &RuleUsage<'_>, uses: &[(Target, Reach)]) -> Result<(Vec<String>, bool), &'static str> {
        let (site, policy) = (&self.setting.sites[usage.project], self.setting.trial.scopes[usage.project].policy);
        // Alone, so that no deny rule of one project hides what it opens in the others.
        let examine = |text: &str| {
            let alone = with_added(policy, Vec::new(), [Rule { text: text.to_owned(), ..usage.rule.clone() }]);
            let openings = Prober::new(site.agent, &*alone, self.setting.home, site.directory).openings(RuleId(0));
            (openings.iter().map(|it| it.check.id).collect::<Vec<_>>(), alone.describe(RuleId(0)).dropped_in_auto)
        };
        let (flagged, is_suspended) = examine(&usage.rule.text);
        let (mut texts, mut promotes) = (Vec::new(), false);
        let uses: Vec<_> = uses.iter().filter(|(target, _)| !prints_secret(target)).collect();
        for (target, reach) in &uses {
            let Some(text) = policy.write_rule(target, *reach).filter(|it| !Masked::new(it).was_changed()) else {
                continue;
            };
            let (checks, stays_suspended) = examine(&text);
            if !checks.iter().all(|check| flagged.contains(check)) {
                return Err("`check` would flag the narrower rules for something new");
            }
            if is_suspended && !stays_suspended {
                if self.options.promote.is_none() || harmless::grant(target, *reach).is_err() {
                    return Err("auto mode suspends it, and would let narrower rules past its classifier");
                }
                promotes = true;
            }
            texts.push(text);
        }
        if texts.is_empty() && !uses.is_empty() {
            return Err("narrower rules would hold a private name");
        }
        Ok((texts, promotes))
    }
}
