//! Which rules the history shows to be used, unused or dead, and where it cannot tell.

mod catalog;
mod checkouts;
mod flags;
mod overlap;

pub use catalog::{Catalog, Uses};
pub use flags::Flag;
use jiff::{SignedDuration, Timestamp};
use leastwise_agents::{Machine, git};
use leastwise_model::{Rule, Target};
use leastwise_policy::{Dead, FileSystem};
pub use overlap::Covers;
use rayon::prelude::*;

use crate::{Trial, Window};

/// The days of history that it takes to call a rule unused.
pub const ENOUGH_DAYS: i64 = 7;
/// The calls that it takes.
pub const ENOUGH_CALLS: u64 = 50;

/// What the history says of one rule.
#[derive(Debug, Clone)]
pub struct RuleUsage<'a> {
    /// The rule.
    pub rule: &'a Rule,
    /// The first project that loads it.
    pub project: usize,
    /// What it is about.
    pub target: Option<Target>,
    /// Whether it is needed.
    pub status: Status,
    /// Whether it is dead only because the agent sets its file aside.
    pub set_aside: bool,
    /// The calls in its scope that it let through or gated.
    pub uses: u64,
    /// The latest of them.
    pub last_used: Option<Timestamp>,
    /// All calls in its scope.
    pub evidence: Window,
    /// What else is worth knowing.
    pub flags: Vec<Flag>,
    /// The rule that shadows it or makes it redundant.
    pub covered_by: Option<&'a Rule>,
    /// Whether it also applies to projects that a filter left out.
    pub(crate) has_excluded_projects: bool,
    /// The catalog positions of the same rule in every worktree and linked file, its own included.
    pub(crate) twins: Vec<usize>,
    /// Whether it is only a worktree's or a link's copy of a rule that is listed too. They share their uses.
    pub is_copy: bool,
}

/// Whether a rule is needed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status {
    /// Some call used it.
    Used,
    /// None did, over enough history.
    Unused,
    /// None did, but that proves nothing.
    Unknown(Doubt),
    /// It can never take effect.
    Dead(Dead),
}

impl Status {
    /// The word that reports use.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Used => "used",
            Self::Unused => "unused",
            Self::Unknown(_) => "unknown",
            Self::Dead(_) => "dead",
        }
    }
}

/// Why a rule without uses may yet be needed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// It can work without a trace in the log.
    LeavesNoCall,
    /// It also applies to projects that a filter left out.
    OtherProjects,
    /// A log could not be read.
    UnreadLog,
    /// It matches calls of a vanished directory that may have been its project.
    VanishedCheckout,
    /// Its scope has less than [`ENOUGH_DAYS`] or [`ENOUGH_CALLS`].
    ShortHistory,
    /// Git shows that it was added within the last [`ENOUGH_DAYS`] of that history, or later.
    NewRule,
}

impl Doubt {
    /// The cause, as a lower-case clause.
    pub fn text(self) -> &'static str {
        match self {
            Self::LeavesNoCall => "it can work without leaving a call",
            Self::OtherProjects => "it also applies to projects that were left out",
            Self::UnreadLog => "a log that could not be read may use it",
            Self::VanishedCheckout => "it matches calls in a vanished directory of a like name",
            Self::ShortHistory => "too little history",
            Self::NewRule => "git shows that it is too new to tell",
        }
    }
}

/// What the counts of uses are weighed against.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// The history and the projects' settings.
    pub trial: Trial<'a>,
    /// The calls of each project.
    pub windows: &'a [Window],
    /// Whether a filter left other projects out.
    pub is_partial: bool,
    /// Where the settings files are.
    pub machine: &'a Machine,
}

impl<'a> Uses<'a> {
    /// Every rule, by layer, file and line.
    pub fn finish(&self, Covers(covers): &Covers, evidence: Evidence<'_>) -> Vec<RuleUsage<'a>> {
        let positions = (0..self.catalog.entries.len()).into_par_iter();
        let twins = checkouts::twins(self.catalog, evidence.machine);
        let excluded = checkouts::find_excluded_users(self.catalog, evidence);
        let mut rules: Vec<_> =
            positions.map(|it| self.weigh(it, &twins[it], covers[it], excluded[it], evidence)).collect();
        let in_namesakes = checkouts::matched_in_namesakes(self.catalog, evidence);
        let has_unread_log = evidence.trial.history.unreadable_logs() > 0;
        for (usage, twins) in rules.iter_mut().zip(&twins).filter(|(usage, _)| usage.status == Status::Unused) {
            if has_unread_log {
                usage.status = Status::Unknown(Doubt::UnreadLog);
            } else if twins.iter().any(|twin| in_namesakes.contains(twin)) {
                usage.status = Status::Unknown(Doubt::VanishedCheckout);
            }
        }
        for (position, twins) in twins.iter().enumerate() {
            rules[position].is_copy = twins[0] != position && rules[twins[0]].status == rules[position].status;
        }
        rules.sort_by_key(|usage| (usage.rule.layer, &usage.rule.file, usage.rule.line));
        let files = rules.par_chunk_by_mut(|a, b| a.rule.file == b.rule.file);
        files.for_each(|rules| excuse_new_rules(rules, evidence.machine));
        rules
    }

    fn weigh(
        &self,
        position: usize,
        twins: &[usize],
        cover: Option<usize>,
        has_excluded_projects: bool,
        evidence: Evidence<'_>,
    ) -> RuleUsage<'a> {
        let entry = &self.catalog.entries[position];
        let scopes = evidence.trial.scopes;
        let describe = |&(project, id): &(usize, _)| scopes[project].policy.describe(id);
        // A rule is dead only if no project that loads it can use it.
        let facts = entry.scope.iter().map(describe).find(|facts| facts.dead.is_none());
        let facts = facts.unwrap_or_else(|| describe(&entry.scope[0]));
        let cover = cover.filter(|_| facts.dead.is_none());
        let covered_by = cover.map(|other| self.catalog.entries[other].rule);
        let is_shadowed = covered_by.is_some_and(|other| other.action > entry.rule.action);
        let projects = twins.iter().flat_map(|twin| &self.catalog.entries[*twin].scope);
        let window = projects.fold(Window::default(), |all, (project, _)| all.with(evidence.windows[*project]));
        let counts = twins.iter().filter_map(|twin| self.counts.get(&(*twin as u32))).filter(|_| !is_shadowed);
        let uses = counts.clone().map(|(uses, _)| uses).sum();
        let status = match &facts.dead {
            Some(dead) => Status::Dead(dead.clone()),
            None if is_shadowed => {
                Status::Dead(Dead { why: "a stricter rule matches all that it does", instead: None })
            }
            None if uses > 0 => Status::Used,
            None if facts.leaves_no_call => Status::Unknown(Doubt::LeavesNoCall),
            None if has_excluded_projects => Status::Unknown(Doubt::OtherProjects),
            None if window.days() < ENOUGH_DAYS || window.calls < ENOUGH_CALLS => Status::Unknown(Doubt::ShortHistory),
            None => Status::Unused,
        };
        let (project, id) = entry.scope[0];
        let is_redundant = covered_by.is_some() && !is_shadowed;
        RuleUsage {
            rule: entry.rule,
            project,
            flags: flags::of(scopes[project].policy, id, &facts, uses, is_redundant),
            target: facts.covers.map(|(target, _)| target),
            status,
            set_aside: facts.set_aside,
            uses,
            last_used: counts.map(|(_, latest)| latest.time()).max(),
            evidence: window,
            covered_by,
            has_excluded_projects,
            twins: twins.to_vec(),
            is_copy: false,
        }
    }
}

/// `rules` are those of one file.
fn excuse_new_rules(rules: &mut [RuleUsage<'_>], machine: &Machine) {
    let Some(unused) = rules.iter().find(|usage| usage.status == Status::Unused) else { return };
    let since =
        unused.evidence.ends.and_then(|(_, last)| last.checked_sub(SignedDuration::from_hours(24 * ENOUGH_DAYS)).ok());
    let Some(old) = since.and_then(|since| git::committed_text(machine, &unused.rule.file, since)) else { return };
    // Not every agent's rules stand in their file as one quoted string.
    if machine.text(&unused.rule.file).is_some_and(|now| now.lines().eq(old.lines())) {
        return;
    }
    for usage in rules.iter_mut().filter(|usage| usage.status == Status::Unused) {
        let quoted = format!("{:?}", usage.rule.text);
        if !old.contains(&quoted) {
            usage.status = Status::Unknown(Doubt::NewRule);
        }
    }
}
