//! What keeps prompting: the parts of calls that no rule covers, in groups.

mod subject;

use std::cmp::Reverse;

use leastwise_agents::history::{History, Outcome, Place};
use leastwise_model::{Action, Cause, Decision, Reason, Target};
use rustc_hash::{FxHashMap, FxHashSet};
pub use subject::Subject;
pub(crate) use subject::is_name;

use crate::{Fold, Gate, Judged};

/// The calls that lack a rule for one subject. A call can be in several groups.
#[derive(Debug, Clone)]
pub struct Group {
    /// Those that prompted, whatever the answer.
    pub prompts: u64,
    /// Those that went to a classifier.
    pub reviews: u64,
    /// Those that went on to run.
    pub approved: u64,
    /// The sessions that they are in.
    pub sessions: FxHashSet<usize>,
    /// The projects that they are in.
    pub projects: FxHashSet<usize>,
    /// The latest.
    pub latest: Place,
}

/// A group, and how often the person refused its kind.
#[derive(Debug, Clone)]
pub struct Gap {
    /// What lacks a rule.
    pub subject: Subject,
    /// Its calls.
    pub group: Group,
    /// The calls of this kind that the person refused, in any project.
    pub refused: u64,
}

/// Gathers the groups.
pub struct Missing<'a> {
    history: &'a History,
    groups: FxHashMap<Subject, Group>,
    /// How many calls the person refused.
    refusals: FxHashMap<Subject, u64>,
    /// Prompts that today's settings would no longer raise.
    pub settled: u64,
    /// Prompts that no rule for a group would lift, by the first such cause, as a lower-case clause.
    pub fixed: FxHashMap<&'static str, u64>,
}

impl<'a> Missing<'a> {
    /// No groups yet.
    pub fn new(history: &'a History) -> Self {
        Self {
            history,
            groups: FxHashMap::default(),
            refusals: FxHashMap::default(),
            settled: 0,
            fixed: FxHashMap::default(),
        }
    }

    /// The groups, most prompts first.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps: Vec<_> = self.groups.iter().map(|(subject, group)| self.gap(subject, group)).collect();
        let weight = |gap: &Gap| Reverse((gap.group.prompts, gap.group.reviews));
        gaps.sort_by(|a, b| (weight(a), &a.subject).cmp(&(weight(b), &b.subject)));
        gaps
    }

    fn gap(&self, subject: &Subject, group: &Group) -> Gap {
        let refused = self.refusals.get(&without_prefix(subject.clone())).copied().unwrap_or_default();
        Gap { subject: subject.clone(), group: group.clone(), refused }
    }

    /// Any part of a refused call may be what was objected to, unless it would have run unasked on its own.
    fn note_refusal(&mut self, call: &Judged<'_>, lacking: &[Subject]) {
        let mut subjects = lacking.to_vec();
        for command in call.request.script().map_or(&[][..], |script| &script.commands) {
            let concerns =
                |reason: &&Reason| reason.part.as_ref().is_some_and(|part| part.contains(&command.span.start));
            let strictest = call.verdict.reasons.iter().filter(concerns).map(|reason| reason.decision).max();
            if strictest != Some(Decision::Allow) || call.verdict.decision == Decision::Allow {
                let words: Vec<&str> = command.words.iter().map(AsRef::as_ref).collect();
                let mut rest = &words[..];
                subjects.extend(Subject::of_command(rest));
                while let Some(inner) = leastwise_shell::wrapped_command(rest) {
                    rest = &rest[inner..];
                    subjects.extend(Subject::of_command(rest));
                }
            }
        }
        if matches!(call.request.call.action, Action::Mcp { .. } | Action::Other) {
            subjects.push(Subject::Named(Target::Tool(call.request.call.tool.clone())));
        }
        for subject in subjects.into_iter().map(without_prefix).collect::<FxHashSet<_>>() {
            *self.refusals.entry(subject).or_default() += 1;
        }
    }
}

/// Why a prompt stays that no rule for a [`Subject`] would lift, as a lower-case clause.
pub(crate) fn obstacle(reason: &Reason) -> &'static str {
    match reason.cause {
        _ if reason.lacks.is_some() => "only a rule for the exact command could approve it",
        Cause::Rule(_) => "an ask rule matches",
        Cause::Builtin(builtin) => builtin.text,
    }
}

fn without_prefix(subject: Subject) -> Subject {
    if let Subject::PrefixedCommand(words) = subject { Subject::Command(words) } else { subject }
}

impl Fold for Missing<'_> {
    fn add(&mut self, call: &Judged<'_>) {
        let Some(gate) = Gate::of(call) else { return };
        let directory = &self.history.projects[call.context.project].directory;
        let (mut lacking, mut fixed) = (Vec::new(), None);
        for reason in call.grounds().iter().filter(|reason| reason.decision == Decision::Ask) {
            match reason.lacks.as_ref().and_then(|target| Subject::of(target, directory)) {
                Some(subject) if lacking.contains(&subject) => {}
                Some(subject) => lacking.push(subject),
                None => fixed = fixed.or(Some(obstacle(reason))),
            }
        }
        if call.row.outcome == Outcome::Refused {
            self.note_refusal(call, &lacking);
        }
        let is_prompt = gate != Gate::Review;
        if call.verdict.decision != Decision::Ask {
            self.settled += u64::from(is_prompt);
            return;
        }
        if let Some(cause) = fixed.filter(|_| is_prompt) {
            *self.fixed.entry(cause).or_default() += 1;
        }
        for subject in lacking {
            let group = self.groups.entry(subject).or_insert_with(|| Group::starting_at(call.row.place));
            group.prompts += u64::from(is_prompt);
            group.reviews += u64::from(!is_prompt);
            group.approved += u64::from(call.row.outcome.ran());
            group.sessions.insert(call.context.session);
            group.projects.insert(call.context.project);
            group.latest = call.row.place;
        }
    }

    fn merge(&mut self, later: Self) {
        for (subject, more) in later.groups {
            let group = self.groups.entry(subject).or_insert_with(|| Group::starting_at(more.latest));
            group.prompts += more.prompts;
            group.reviews += more.reviews;
            group.approved += more.approved;
            group.sessions.extend(more.sessions);
            group.projects.extend(more.projects);
            group.latest = more.latest;
        }
        for (subject, more) in later.refusals {
            *self.refusals.entry(subject).or_default() += more;
        }
        self.settled += later.settled;
        for (cause, prompts) in later.fixed {
            *self.fixed.entry(cause).or_default() += prompts;
        }
    }
}

impl Group {
    fn starting_at(latest: Place) -> Self {
        let (sessions, projects) = Default::default();
        Self { prompts: 0, reviews: 0, approved: 0, sessions, projects, latest }
    }
}
