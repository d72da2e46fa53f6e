//! Whether one policy lets through anything that another does not.

use std::cell::LazyCell;

use leastwise_model::{Call, Decision, Host, Mode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::judge::{Judge, Wanted};
use super::leads::Leads;
use super::solver::{Found, Solver};
use super::{Clause, Level, Lowering, Origin, Pattern, Predicate, Provable, Role, Trial, When};
use crate::Policy;

/// What a change of settings does, from harmless to harmful.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Proved: the same calls are granted.
    Same,
    /// Proved: nothing more is granted.
    Narrower,
    /// Something may be looser, and no call shows it.
    Unknown,
    /// Some call is decided more loosely.
    Wider,
}

impl Change {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Narrower => "narrower",
            Self::Unknown => "unknown",
            Self::Wider => "wider",
        }
    }
}

/// One of the two policies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    /// The one before the change.
    Old,
    /// The one after it.
    New,
}

/// A made-up call that the two policies decide differently.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Example {
    /// The call.
    pub call: Call,
    /// The mode under the old policy and under the new. They differ only where the starting mode has changed.
    pub modes: [Mode; 2],
    /// The one host in which it holds, if not in both.
    pub only_in: Option<Host>,
    /// The old decision.
    pub before: Decision,
    /// The new decision.
    pub after: Decision,
    /// What is responsible: something that the new policy has gained, or that the old one had.
    pub causes: Vec<(Side, Origin)>,
}

/// A difference that was neither ruled out nor shown by a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Doubt {
    /// Whether it could loosen, and not only tighten.
    pub may_loosen: bool,
    /// Why it stays open, as a lower-case clause.
    pub why: String,
    /// What is responsible.
    pub causes: Vec<(Side, Origin)>,
}

/// How two policies differ: one example for each rule or setting that is responsible.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Comparison {
    /// Calls that move along deny, ask, allow.
    pub loosened: Vec<Example>,
    /// Calls that move the other way.
    pub tightened: Vec<Example>,
    /// Calls that are looser though nothing more is granted, as where a mode suspended the old rule and not the new.
    pub side_effects: Vec<Example>,
    /// What is left open.
    pub doubts: Vec<Doubt>,
}

impl Comparison {
    /// The verdict.
    pub fn change(&self) -> Change {
        match self {
            _ if !self.loosened.is_empty() => Change::Wider,
            _ if self.doubts.iter().any(|doubt| doubt.may_loosen) => Change::Unknown,
            _ if self.tightened.is_empty() && self.doubts.is_empty() => Change::Same,
            _ => Change::Narrower,
        }
    }
}

/// Compares two policies of one agent for one directory, over every call and mode.
pub fn compare(old: &dyn Policy, new: &dyn Policy) -> Comparison {
    compare_in(old, new, &[])
}

/// Like [`compare`], in these modes and the starting one. With none, in all.
///
/// Side effects count as loosenings if [`Lowering::exacting_mode`] is among these, or is the one that `new` starts in.
pub fn compare_in(old: &dyn Policy, new: &dyn Policy, modes: &[Mode]) -> Comparison {
    search(old, new, modes, true)
}

/// The half of [`compare_in`] that finds what is or may be looser. It cannot tell `same` from `narrower`.
pub fn loosenings(old: &dyn Policy, new: &dyn Policy, modes: &[Mode]) -> Comparison {
    search(old, new, modes, false)
}

fn search(old: &dyn Policy, new: &dyn Policy, modes: &[Mode], with_tighter: bool) -> Comparison {
    let Some((before, after)) = old.provable().zip(new.provable()) else {
        let why = "this agent's settings cannot be compared".to_owned();
        return Comparison { doubts: vec![Doubt { may_loosen: true, why, causes: Vec::new() }], ..Default::default() };
    };
    let lowerings = [before.lower(), after.lower()];
    let starts = [old.default_mode(), new.default_mode()];
    let mut wanted = lowerings[1].modes.clone();
    wanted.retain(|mode| modes.is_empty() || modes.contains(mode) || starts.contains(mode));
    wanted.sort_by_key(|mode| *mode != starts[1]);
    let judge = Judge { policies: [old, new], lowering: &lowerings[1], modes: wanted };
    let is_exacting = lowerings[1].exacting_mode.is_some_and(|it| it == starts[1] || modes.contains(&it));
    let (solver, found, explained) = Default::default();
    let mut search = Search { judge, solver, found, explained };
    let mut seen = FxHashSet::default();
    let mut lists = Vec::new();
    for named in lowerings.iter().rev().flat_map(|it| &it.predicates) {
        let mode = if let When::In(mode) = named.when { Some(mode) } else { None };
        if mode.is_some_and(|it| !search.judge.modes.contains(&it)) || !seen.insert((named.name, named.role, mode)) {
            continue;
        }
        let is_same = |it: &&Predicate| (it.name, it.when, it.role) == (named.name, named.when, named.role);
        // What only one policy asks about its starting mode is no difference between the modes.
        if named.when == When::AtStart
            && named.role == Role::Decisions
            && !lowerings.iter().all(|it| it.predicates.iter().any(|it| is_same(&it)))
        {
            continue;
        }
        let lacking = || vec![Clause::new(Pattern::anything(), Level::Deny, Origin::Builtin)];
        let clauses = |it: &Lowering| it.predicates.iter().find(is_same).map_or_else(lacking, Predicate::complete);
        lists.push((named, lowerings.each_ref().map(clauses)));
    }
    let has_side_effects = !is_exacting && lowerings[1].exacting_mode.is_some();
    let (counted, left_out) =
        if has_side_effects { (Wanted::Grant, Role::Decisions) } else { (Wanted::Looser, Role::Grants) };
    for (named, [was, is]) in &lists {
        if named.role != left_out {
            search.gaps(named, counted, [is, was], after);
        }
        if with_tighter && named.role != Role::Grants {
            search.gaps(named, Wanted::Tighter, [was, is], before);
        }
    }
    search.probes(&lowerings, &[counted, Wanted::Tighter][..=usize::from(with_tighter)]);
    if has_side_effects {
        search.probes(&lowerings, &[Wanted::SideEffect]);
        for (named, [was, is]) in lists.iter().filter(|(named, _)| named.role == Role::Decisions) {
            search.gaps(named, Wanted::SideEffect, [is, was], after);
        }
    }
    let Search { mut found, explained, .. } = search;
    found.doubts.retain(|doubt| !is_explained(&explained, doubt.may_loosen, &doubt.causes));
    // Beside a tightening that is shown, one that names no rule and no setting says nothing.
    let is_named = |doubt: &Doubt| doubt.causes.iter().any(|(_, it)| matches!(it, Origin::Rule(_) | Origin::Key(_)));
    found.doubts.retain(|doubt| doubt.may_loosen || found.tightened.is_empty() || is_named(doubt));
    found.side_effects.retain(|it| !is_explained(&explained, true, &it.causes));
    found
}

type Causes = Vec<(Side, Origin)>;

/// The causes that have an example, and whether it loosens.
type Explained = FxHashSet<(bool, Side, Origin)>;

fn is_explained(explained: &Explained, loosens: bool, causes: &[(Side, Origin)]) -> bool {
    causes.iter().all(|(side, origin)| explained.contains(&(loosens, *side, origin.clone())))
}

struct Search<'a> {
    judge: Judge<'a>,
    solver: Solver,
    found: Comparison,
    explained: Explained,
}

impl Search<'_> {
    /// Looks into each pair of clauses that could decide one text, with the looser one in `ours`.
    fn gaps(&mut self, predicate: &Predicate, wanted: Wanted, [ours, theirs]: [&[Clause]; 2], agent: &dyn Provable) {
        if ours.iter().map(answer).eq(theirs.iter().map(answer)) {
            return;
        }
        let (our_twins, their_twins) = (twins(ours, theirs), twins(theirs, ours));
        let (side, other) = if wanted.loosens() { (Side::New, Side::Old) } else { (Side::Old, Side::New) };
        let gates = Leads::of(theirs, |clause| clause.level > Level::Allow);
        let [our_leads, their_leads] = [ours, theirs].map(|list| LazyCell::new(move || Leads::of(list, |_| true)));
        // A text that the agent itself gates makes the oddest example, so it is tried last.
        let mut clauses: Vec<_> = ours.iter().enumerate().filter(|(_, it)| it.level < Level::Deny).collect();
        clauses.sort_by_key(|(_, it)| it.origin == Origin::Builtin && it.level > Level::Unruled);
        for (at, loose) in clauses {
            let meeting = gates.meeting(&loose.pattern).into_iter().map(|at| (at, &theirs[at]));
            for (their_at, strict) in meeting.filter(|(_, it)| it.level > loose.level) {
                // A clause cannot be the first to match where the other list's pattern has a twin before it.
                if our_twins[at].is_some_and(|twin| twin < their_at) {
                    break;
                }
                if their_twins[their_at].is_some_and(|twin| twin < at) {
                    continue;
                }
                let kept = |twin: Option<usize>, list: &[Clause], level| twin.is_some_and(|it| list[it].level == level);
                let causes = responsible([
                    (side, loose, kept(our_twins[at], theirs, loose.level)),
                    (other, strict, kept(their_twins[their_at], ours, strict.level)),
                ]);
                if self.has_example(wanted, &causes) {
                    continue;
                }
                let inside = [&loose.pattern, &strict.pattern];
                let narrower = std::cmp::max_by_key(inside[0], inside[1], |it| it.lead().len());
                let earlier = |leads: &Leads, end| leads.meeting(narrower).into_iter().take_while(move |&it| it < end);
                let overriding = earlier(&our_leads, at).map(|it| &ours[it]).filter(|it| it.level > loose.level);
                let sparing =
                    earlier(&their_leads, their_at).map(|it| &theirs[it]).filter(|it| it.level < strict.level);
                let mut outside: Vec<_> = overriding.chain(sparing).map(|it| &it.pattern).collect();
                match self.judge.lowering.reach.as_ref().filter(|_| strict.lapses && wanted == Wanted::Grant) {
                    None => self.settle(predicate, [&inside, &outside], (wanted, causes), agent),
                    Some(reach) => {
                        let reached = [inside[0], inside[1], reach];
                        self.settle(predicate, [&reached, &outside], (wanted, causes.clone()), agent);
                        outside.push(reach);
                        if !self.has_example(Wanted::Lapse, &causes) {
                            self.settle(predicate, [&inside, &outside], (Wanted::Lapse, causes), agent);
                        }
                    }
                }
            }
        }
    }

    fn has_example(&self, wanted: Wanted, causes: &[(Side, Origin)]) -> bool {
        is_explained(&self.explained, wanted.loosens(), causes)
            || !wanted.counts() && self.found.side_effects.iter().any(|it| it.causes == causes)
    }

    /// Rules out that `causes` move a call as `wanted`, or finds the example, or keeps the doubt.
    fn settle(
        &mut self,
        predicate: &Predicate,
        texts: [&[&Pattern]; 2],
        suspicion: (Wanted, Causes),
        agent: &dyn Provable,
    ) {
        let ([inside, outside], (wanted, causes), name) = (texts, suspicion, predicate.name);
        let why = match self.solver.find(inside, outside) {
            Ok(Found::Covered(_)) => return,
            Err(_) => format!("its patterns for {name} are too intricate to compare"),
            Ok(Found::Text(shortest)) => {
                // Where the proof has failed, any looser call says more than a doubt.
                let tries = [wanted].into_iter().chain((wanted == Wanted::Grant).then_some(Wanted::Looser));
                for wanted in tries {
                    let mut best = None;
                    let mut judge = |call: Call| {
                        let Some(example) = self.judge.example(&call, predicate.when, wanted) else { return false };
                        let is_general = example.only_in.is_none();
                        if is_general || best.is_none() {
                            best = Some(example);
                        }
                        is_general
                    };
                    let (solver, shortest) = (&mut self.solver, &shortest);
                    agent.illustrate(name, &mut Trial { solver, inside, outside, shortest, judge: &mut judge });
                    if let Some(example) = best {
                        return self.record(wanted, Example { causes, ..example });
                    }
                }
                format!("it changes what holds for {name}, but no call was found that shows it")
            }
        };
        let doubt = Doubt { may_loosen: wanted.loosens(), why, causes };
        if wanted.counts()
            && !self.found.doubts.iter().any(|it| it.may_loosen == doubt.may_loosen && it.causes == doubt.causes)
        {
            self.found.doubts.push(doubt);
        }
    }

    fn probes(&mut self, lowerings: &[Lowering; 2], moves: &[Wanted]) {
        let rules = self.judge.policies.map(|policy| policy.rules());
        let keys = |index: usize| -> FxHashSet<_> {
            let probes = lowerings[index].probes.iter();
            probes.map(|(rule, call)| (rules[index][rule.0].action, &rules[index][rule.0].text, call)).collect()
        };
        let keys = [keys(0), keys(1)];
        let starts = self.judge.policies.map(|policy| policy.default_mode());
        for (index, side) in [(1, Side::New), (0, Side::Old)] {
            for (rule, call) in &lowerings[index].probes {
                let is_kept =
                    keys[1 - index].contains(&(rules[index][rule.0].action, &rules[index][rule.0].text, call));
                let causes = vec![(side, Origin::Rule(*rule))];
                for &wanted in moves {
                    // A rule that has not changed is named only if nothing else shows the direction.
                    let is_shown = !self.examples(wanted).is_empty();
                    if is_kept && (side == Side::Old || is_shown) || self.has_example(wanted, &causes) {
                        continue;
                    }
                    let at_start =
                        || self.judge.example(call, When::AtStart, wanted).filter(|_| starts[0] != starts[1]);
                    if let Some(example) = self.judge.example(call, When::Always, wanted).or_else(at_start) {
                        self.record(wanted, Example { causes: causes.clone(), ..example });
                    }
                }
            }
        }
    }

    fn examples(&mut self, wanted: Wanted) -> &mut Vec<Example> {
        match wanted {
            Wanted::Looser | Wanted::Grant => &mut self.found.loosened,
            Wanted::SideEffect | Wanted::Lapse => &mut self.found.side_effects,
            Wanted::Tighter => &mut self.found.tightened,
        }
    }

    fn record(&mut self, wanted: Wanted, example: Example) {
        if wanted.counts() {
            let causes = example.causes.iter();
            self.explained.extend(causes.map(|(side, origin)| (wanted.loosens(), *side, origin.clone())));
        }
        self.examples(wanted).push(example);
    }
}

fn answer(clause: &Clause) -> (&Pattern, Level) {
    (&clause.pattern, clause.level)
}

/// For each clause of `ours`, the first of `theirs` with the same pattern.
fn twins(ours: &[Clause], theirs: &[Clause]) -> Vec<Option<usize>> {
    let positions: FxHashMap<_, _> = theirs.iter().enumerate().rev().map(|(at, it)| (&it.pattern, at)).collect();
    ours.iter().map(|clause| positions.get(&clause.pattern).copied()).collect()
}

/// Of two clauses, each with whether the other list has it too, those that have changed. If neither has, their order has.
fn responsible(clauses: [(Side, &Clause, bool); 2]) -> Vec<(Side, Origin)> {
    let named = || clauses.iter().filter(|(_, clause, _)| clause.origin != Origin::Builtin);
    let has_changed = named().any(|(.., is_kept)| !is_kept);
    let changed = named().filter(|(.., is_kept)| !is_kept || !has_changed);
    let mut causes: Vec<_> = changed.map(|(side, clause, _)| (*side, clause.origin.clone())).collect();
    causes.sort_by_key(|(side, _)| *side == Side::Old);
    causes.dedup_by(|second, first| !matches!(first.1, Origin::Rule(_)) && first.1 == second.1);
    if causes.is_empty() { vec![(Side::New, Origin::Builtin)] } else { causes }
}
