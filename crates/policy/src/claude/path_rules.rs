//! The question "does a rule of this list cover this path?".

use std::borrow::Cow;

use leastwise_model::{Decision, Layer, RuleId, Verdict, path};

use super::Setup;
use super::path_pattern::PathPattern;
use super::rule_index::RuleIndex;
use crate::FileSystem;

/// The live `Read` rules, or the live `Edit` rules, in the order written.
pub(super) struct PathRules {
    pub list: Vec<PathRule>,
    /// `Allow` for an empty list.
    pub strictest_action: Decision,
    /// `list` by a segment that a path must have.
    index: RuleIndex,
    /// The indices of the rules that begin with `!`.
    negations: Vec<usize>,
}

pub(super) struct PathRule {
    pub id: RuleId,
    pub action: Decision,
    pub layer: Layer,
    pub pattern: PathPattern,
}

/// The first rule of each list that matches.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Matches {
    pub allow: Option<RuleId>,
    pub ask: Option<RuleId>,
    pub deny: Option<RuleId>,
}

impl Matches {
    /// Takes in a rule that matches, and notes it in the verdict.
    pub fn add(&mut self, rule: RuleId, action: Decision, verdict: &mut Verdict) {
        verdict.note_match(rule);
        match action {
            Decision::Allow => self.allow.get_or_insert(rule),
            Decision::Ask => self.ask.get_or_insert(rule),
            Decision::Deny => self.deny.get_or_insert(rule),
        };
    }
}

/// A path that is about to be read or written.
pub(super) struct Access<'a> {
    pub path: &'a str,
    /// Where it leads, if links make that somewhere else.
    pub real: Option<String>,
    pub cwd: &'a str,
    pub files: &'a dyn FileSystem,
    pub setup: &'a Setup,
}

impl Access<'_> {
    /// The path as given, and where it leads.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.path).chain(self.real.as_deref())
    }

    /// Where the path leads.
    pub fn target(&self) -> &str {
        self.real.as_deref().unwrap_or(self.path)
    }
}

impl PathRules {
    pub fn new(list: Vec<PathRule>) -> Self {
        let strictest_action = list.iter().map(|rule| rule.action).max().unwrap_or(Decision::Allow);
        let index = RuleIndex::new(list.iter().map(|rule| rule.pattern.get_required_name()));
        let negations = (0..list.len()).filter(|&index| list[index].pattern.negated).collect();
        Self { list, strictest_action, index, negations }
    }

    /// The rules for a path and for where it really leads: a gate needs either to match, a grant both.
    pub fn matching(&self, access: &Access<'_>, verdict: &mut Verdict) -> Matches {
        if self.list.is_empty() {
            return Matches::default();
        }
        let spelled = self.covering(access.path, access, verdict);
        let Some(real) = &access.real else { return spelled };
        let real = self.covering(real, access, verdict);
        Matches {
            allow: real.allow.and(spelled.allow),
            ask: spelled.ask.or(real.ask),
            deny: spelled.deny.or(real.deny),
        }
    }

    fn covering(&self, path: &str, access: &Access<'_>, verdict: &mut Verdict) -> Matches {
        let lower = lower_case(path);
        let below = |directory: &str| path::below(directory, &lower).filter(|rest| !rest.is_empty());
        let cwd = access.cwd;
        let below_cwd = below(&lower_case(cwd));
        let others = access.setup.working_directories().filter(|directory| *directory != cwd);
        let below_others: Vec<&str> = others.filter_map(|directory| below(&lower_case(directory))).collect();
        let mut found = Matches::default();
        for &position in self.index.find_candidates(lower.split('/')).iter() {
            let rule = &self.list[position];
            let later_negations = self.negations.iter().filter(|&&it| it > position).map(|&it| &self.list[it]);
            let covers = |relative| rule.pattern.covers(relative) && survives(rule, later_negations.clone(), relative);
            let matches = match &rule.pattern.anchor {
                Some(anchor) => below(anchor).is_some_and(covers) || covers_through_link(&rule.pattern, path, access),
                None => {
                    below_cwd.is_some_and(covers)
                        || rule.action != Decision::Allow && below_others.iter().copied().any(covers)
                }
            };
            match (matches, rule.pattern.negated) {
                (true, true) => verdict.note_match(rule.id),
                (true, false) => found.add(rule.id, rule.action, verdict),
                (false, _) => {}
            }
        }
        found
    }
}

/// Whether the pattern is spelled through a link, and covers `path` by way of it.
fn covers_through_link(pattern: &PathPattern, path: &str, access: &Access<'_>) -> bool {
    let by_link = || {
        let fixed = pattern.fixed.as_deref()?;
        let alias = path::resolve(fixed, path::below(&access.files.follow_links(fixed)?, path)?).to_lowercase();
        let relative = path::below(pattern.anchor.as_deref()?, &alias)?;
        Some(!relative.is_empty() && pattern.covers(relative))
    };
    by_link() == Some(true)
}

/// Whether `rule` matches the path, or a directory above it, that none of `later_negations` takes back.
fn survives<'a>(rule: &PathRule, later_negations: impl Iterator<Item = &'a PathRule> + Clone, relative: &str) -> bool {
    let negations = later_negations.filter(|other| other.action == rule.action && other.layer == rule.layer);
    if rule.pattern.anchor.is_some() || rule.pattern.negated || negations.clone().next().is_none() {
        return true;
    }
    let directories = relative.match_indices('/').map(|(end, _)| (&relative[..end], true));
    directories.chain([(relative, false)]).any(|(path, is_directory)| {
        rule.pattern.names(path, is_directory)
            && !negations.clone().any(|other| other.pattern.names(path, is_directory))
    })
}

pub(super) fn lower_case(text: &str) -> Cow<'_, str> {
    if text.is_ascii() && !text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.into()
    } else {
        text.to_lowercase().into()
    }
}
