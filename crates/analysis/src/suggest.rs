//! The narrowest safe rules that save the most prompts.

mod candidate;
pub(crate) mod harmless;
mod needs;
mod relief;
pub(crate) mod wording;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use candidate::{Candidate, Fault};
pub use harmless::{Effect, Grant};
use leastwise_agents::history::Outcome;
use leastwise_model::{Decision, Layer, Reach, Rule, Target};
use leastwise_policy::Request;
use needs::Need;
pub use needs::Needs;
use rayon::prelude::*;
pub use relief::{Prompts, Relief};
use rustc_hash::FxHashMap;

use crate::missing::Subject;
use crate::{Gate, Site, Trial};

/// The calls that must have run before a rule is offered, unless the user says otherwise.
pub const ENOUGH_CALLS: u64 = 3;
/// With a refusal for this many approvals, or more often, nothing of that kind is offered.
pub const RARELY: u64 = 4;

const TOO_FEW: Caution = Caution("too few approvals to tell");

/// Why no rule is offered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Caution(pub &'static str);

/// What the user asked for.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The calls that must have run.
    pub min_calls: u64,
    /// Whether rules must be free of wildcards, and made of public words.
    pub exact: bool,
    /// Whether rules must be made of public words.
    pub public_only: bool,
    /// The layer for all rules, in place of the fittest for each.
    pub layer: Option<Layer>,
}

impl Default for Options {
    fn default() -> Self {
        Self { min_calls: ENOUGH_CALLS, exact: false, public_only: false, layer: None }
    }
}

/// A history, and the projects to advise on.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The calls, and the policies to improve on.
    pub trial: Trial<'a>,
    /// One for each project.
    pub sites: &'a [Site<'a>],
    /// The home directory.
    pub home: &'a str,
}

/// A rule to add.
#[derive(Debug, Clone)]
pub struct Suggestion {
    /// What it is for.
    pub subject: Subject,
    /// The agent's name.
    pub agent: &'static str,
    /// The rule. It needs no masking.
    pub text: String,
    /// What it allows.
    pub grant: Grant,
    /// The rule in each file that should have it, with whether that file's project is gone. Never empty.
    pub places: Vec<(Rule, bool)>,
    /// The past calls that lacked it.
    pub calls: u64,
    /// Those of them that went to a classifier.
    pub reviews: u64,
    /// Those that would run unasked with all the suggestions.
    pub saves: u64,
    /// Those that did prompt, and would not have with this rule alone.
    pub prompts_alone: u64,
    /// The sessions that they are in.
    pub sessions: usize,
}

/// Calls that get no rule.
#[derive(Debug, Clone)]
pub struct LeftOut {
    /// What they have in common.
    pub subject: Subject,
    /// Why.
    pub caution: Caution,
    /// How many.
    pub calls: u64,
    /// The sessions that they are in.
    pub sessions: usize,
}

/// What to allow, and what not to.
#[derive(Debug, Default)]
pub struct Advice {
    /// The rules, those that save most first.
    pub suggestions: Vec<Suggestion>,
    /// The rest, most calls first.
    pub left_out: Vec<LeftOut>,
    /// How many refused, stopped or flagged calls were decided again. The suggestions let none of them run.
    pub barred_calls: usize,
}

impl Advice {
    /// For each subject, its best rule or why it has none.
    pub fn by_subject<'a>(&'a self) -> impl Fn(&Subject) -> Result<&'a Suggestion, Caution> {
        let left_out = self.left_out.iter().map(|it| (&it.subject, Err(it.caution)));
        let all: FxHashMap<_, _> =
            left_out.chain(self.suggestions.iter().rev().map(|it| (&it.subject, Ok(it)))).collect();
        move |subject| match all.get(subject) {
            Some(found) => *found,
            None => Err(needs::widest(subject).err().unwrap_or(harmless::UNKNOWN)),
        }
    }
}

impl Setting<'_> {
    fn project(&self, row: usize) -> usize {
        self.trial.history.context(self.trial.history.calls[row].place).project
    }

    /// Shows a past call as if it were made in its agent's everyday mode.
    fn replay<T>(&self, row: usize, look: impl FnOnce(&mut Request<'_>) -> T) -> T {
        let row = &self.trial.history.calls[row];
        let (context, call) = (self.trial.history.context(row.place), row.call());
        let mut request = self.trial.request(context, &call);
        request.mode = self.sites[context.project].agent.everyday_mode();
        look(&mut request)
    }

    fn count(&self, needs: &[&Need], counts: impl Fn(Outcome) -> bool) -> u64 {
        calls(needs).filter(|parts| counts(self.trial.history.calls[parts[0].row].outcome)).count() as u64
    }

    fn ran(&self, needs: &[&Need]) -> u64 {
        self.count(needs, Outcome::ran)
    }

    fn sessions(&self, needs: &[&Need]) -> usize {
        let history = self.trial.history;
        needs.iter().map(|it| history.context(history.calls[it.row].place).session).collect::<BTreeSet<_>>().len()
    }
}

/// The needs of each call.
fn calls<'a, 'n>(needs: &'a [&'n Need]) -> impl Iterator<Item = &'a [&'n Need]> {
    needs.chunk_by(|a, b| a.row == b.row)
}

/// Chooses rules for `needs`, which were gathered under the policies of `setting`.
pub fn suggest(setting: &Setting<'_>, needs: &Needs<'_>, options: &Options) -> Advice {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (subject, (_, needs)) in &needs.by_subject {
        for run in needs.chunk_by(|a, b| setting.project(a.row) == setting.project(b.row)) {
            groups.entry((subject, setting.sites[setting.project(run[0].row)].agent.name())).or_default().extend(run);
        }
    }
    let first: Vec<_> =
        groups.par_iter().map(|((subject, _), needs)| choose(setting, options, subject, needs)).collect();
    let mut cautions: FxHashMap<_, _> = groups.keys().zip(&first).filter_map(|(key, it)| Some((*key, it.1?))).collect();
    let mut candidates: Vec<_> = first.into_iter().flat_map(|(candidates, _)| candidates).collect();
    while !candidates.is_empty() {
        let faults = candidate::faults(setting, options, &candidates, &needs.barred);
        if faults.is_empty() {
            break;
        }
        for (at, mut candidate) in std::mem::take(&mut candidates).into_iter().enumerate() {
            let mut harm = None;
            for (_, fault) in faults.iter().filter(|(owner, _)| *owner == at) {
                match *fault {
                    Fault::Harm(caution) => harm = harm.or(Some(caution)),
                    Fault::Idle(project) => candidate.needs.retain(|need| setting.project(need.row) != project),
                }
            }
            let idle = Caution("the rule is there already, or its file is not in force");
            let Some(caution) = harm.or((setting.ran(&candidate.needs) < options.min_calls).then_some(idle)) else {
                candidates.push(candidate);
                continue;
            };
            cautions.insert((candidate.subject, candidate.agent), caution);
            if candidate.reach == Reach::Below {
                candidates.extend(exact_forms(setting, options, candidate.subject, &candidate.needs));
            }
        }
    }

    let mut covered = FxHashMap::<usize, usize>::default();
    candidates.iter().flat_map(|it| &it.needs).for_each(|need| *covered.entry(need.row).or_default() += 1);
    let mut advice = Advice { barred_calls: needs.barred.len(), ..Advice::default() };
    for candidate in &candidates {
        let suggestion = finish(setting, options, candidate, &covered);
        if suggestion.saves == 0 || suggestion.places.is_empty() {
            cautions.insert(
                (candidate.subject, candidate.agent),
                Caution("its calls would still prompt for their other parts"),
            );
            continue;
        }
        advice.suggestions.push(suggestion);
        groups.entry((candidate.subject, candidate.agent)).and_modify(|rest| match &candidate.target {
            Target::Command(line) if candidate.reach == Reach::Exact => {
                rest.retain(|it| it.exact.as_deref() != Some(line))
            }
            _ => rest.clear(),
        });
    }
    for (key, rest) in groups.iter().filter(|(_, rest)| !rest.is_empty()) {
        let (caution, calls) = (cautions.get(key).copied().unwrap_or(TOO_FEW), calls(rest).count() as u64);
        advice.left_out.push(LeftOut { subject: key.0.clone(), caution, calls, sessions: setting.sessions(rest) });
    }
    advice.suggestions.sort_by_cached_key(|it| (Reverse((it.saves, it.calls)), it.agent, it.text.clone()));
    advice.left_out.sort_by_key(|it| Reverse(it.calls));
    advice
}

/// The narrowest rules for one subject, and why they do not cover all of it.
fn choose<'a>(
    setting: &Setting<'_>,
    options: &Options,
    subject: &'a Subject,
    needs: &[&'a Need],
) -> (Vec<Candidate<'a>>, Option<Caution>) {
    let refused = setting.count(needs, |outcome| outcome == Outcome::Refused);
    if refused > 0 && refused * RARELY >= setting.ran(needs) {
        return (Vec::new(), Some(needs::REFUSED));
    }
    let widest = needs::widest(subject).and_then(|it| Candidate::new(setting, options, subject, it, needs.to_vec()));
    // Whoever can run the project's code gains nothing by other arguments, so there a wildcard costs little.
    let is_enough = |widest: &Candidate<'_>| {
        widest.grant.effect != Effect::RunsProjectCode && needs.iter().all(|need| need.exact == needs[0].exact)
    };
    if widest.as_ref().is_ok_and(is_enough) {
        let only = exact_forms(setting, options, subject, needs);
        if !only.is_empty() {
            return (only, None);
        }
    }
    match widest {
        Ok(candidate) if options.exact && candidate.reach == Reach::Below => {
            (exact_forms(setting, options, subject, needs), Some(Caution("only a wildcard would cover it")))
        }
        Ok(candidate) => (vec![candidate], None),
        Err(caution) => (exact_forms(setting, options, subject, needs), Some(caution)),
    }
}

/// A rule for each harmless command among `needs` that was run often enough, word for word.
fn exact_forms<'a>(
    setting: &Setting<'_>,
    options: &Options,
    subject: &'a Subject,
    needs: &[&'a Need],
) -> Vec<Candidate<'a>> {
    let mut forms = BTreeMap::<&str, Vec<_>>::new();
    for need in needs {
        if let Some(line) = &need.exact {
            forms.entry(line).or_default().push(*need);
        }
    }
    let candidate = |(line, needs): (&str, _)| {
        Candidate::new(setting, options, subject, (Target::Command(line.to_owned()), Reach::Exact), needs).ok()
    };
    forms.into_iter().filter_map(candidate).collect()
}

/// `covered` is how many parts of each call all the candidates cover.
fn finish(
    setting: &Setting<'_>,
    options: &Options,
    candidate: &Candidate<'_>,
    covered: &FxHashMap<usize, usize>,
) -> Suggestion {
    let layer = candidate.layer(setting, options);
    let place = |project: usize| {
        let rule = setting.sites[project].new_rule(&candidate.text, Decision::Allow, layer)?;
        let is_gone = rule.layer != Layer::User && setting.trial.scopes[project].vanished;
        Some((rule, is_gone))
    };
    let mut places: Vec<_> = candidate.projects(setting).into_keys().filter_map(place).collect();
    places.sort_by(|a, b| (&a.0.file, a.1).cmp(&(&b.0.file, b.1)));
    places.dedup_by(|a, b| a.0.file == b.0.file);
    let count = |holds: &dyn Fn(&[&Need]) -> bool| calls(&candidate.needs).filter(|parts| holds(parts)).count() as u64;
    Suggestion {
        subject: candidate.subject.clone(),
        agent: candidate.agent,
        text: candidate.text.clone(),
        grant: candidate.grant,
        places,
        calls: count(&|_| true),
        reviews: count(&|parts| parts[0].gate == Some(Gate::Review)),
        saves: count(&|parts| covered.get(&parts[0].row) == Some(&parts[0].parts)),
        prompts_alone: count(&|parts| {
            parts.len() == parts[0].parts && parts[0].gate.is_some_and(|it| it != Gate::Review)
        }),
        sessions: setting.sessions(&candidate.needs),
    }
}
