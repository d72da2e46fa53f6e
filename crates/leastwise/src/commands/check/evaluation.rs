//! Everything that can fail the gate, each with its id and whether it is new, existing, waived or accepted.

use std::collections::HashMap;
use std::path::Path;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use leastwise_analysis::config::ChangeId;
use leastwise_analysis::risk::{Hit, Inspection, UNUSABLE_SETTINGS, waivers};
use leastwise_model::{Masked, path, text};

use super::Options;
use super::assertions::{AssertionRow, Prover};
use super::checkout::Checkout;
use super::config::Configs;
use crate::findings::{Occurrence, Status};
use crate::gate::Gate;
use crate::review::{Baseline, Naming, Review, Sides};
use crate::settings_args::ensure_owned;

/// What the working tree is compared with.
#[derive(Clone, Copy)]
pub enum Base<'a> {
    None,
    File(&'a Path),
    Revision(&'a str),
}

pub struct Request<'a> {
    pub options: &'a Options,
    pub base: Base<'a>,
    pub include_local: bool,
    pub all_findings: bool,
    /// The ids of `--accept`.
    pub accepted_ids: &'a [ChangeId],
    pub share: bool,
}

pub struct Evaluation {
    pub occurrences: Vec<Occurrence>,
    pub assertions: Vec<AssertionRow>,
    /// The name of the base, and the comparison with it.
    pub comparison: Option<(Masked, Review)>,
    pub files: Vec<Masked>,
    pub configs: Configs,
    /// The path of `leastwise.toml`, as reports show it.
    pub config_name: Masked,
    pub today: Date,
}

impl Evaluation {
    pub fn run(request: &Request<'_>) -> anyhow::Result<Self> {
        let Request { options, include_local, share, .. } = *request;
        let git_ref = if let Base::Revision(name) = request.base { Some(name) } else { None };
        let gate =
            Gate::open(&options.settings, git_ref, options.agent.as_slice())?.with_merge_base(!options.no_merge_base);
        let naming = Naming { root: gate.root(), share };
        let extra = options.settings.extra(&gate.machine)?;
        ensure_owned(&extra, &options.list_agents())?;
        let sides = git_ref.map(|name| Sides::since(name, &gate, include_local, &extra, naming)).transpose()?;
        let target = git_ref.map(|name| gate.find_commit(name)).transpose()?.map(|tip| gate.machine.at_revision(&tip));
        let bases = sides.as_ref().zip(target.as_ref()).map(|(sides, target)| [&sides.past, target]);
        let configs = Configs::load(&gate, options.config.as_deref(), bases)?;
        let today = TimeZone::UTC.to_datetime(leastwise_agents::clock::now()).date();

        let own_packages = if sides.is_none() { gate.present_packages()?.unwrap_or_default() } else { Vec::new() };
        let packages = sides.as_ref().map_or(&own_packages, |sides| &sides.packages);
        let head = Checkout { gate: &gate, options, machine: &gate.machine, packages, include_local, is_base: false };
        let base = sides.as_ref().map(|sides| Checkout { machine: &sides.past, is_base: true, ..head });
        let base = base.filter(|_| !request.all_findings);

        let (comparison, mut occurrences) = match (request.base, &sides) {
            (Base::Revision(name), Some(sides)) => {
                let mut review = Review::default();
                for agent in options.list_agents() {
                    review.add_revision(sides, agent, &[]);
                }
                review.add_invocations(sides, &options.list_agents());
                let changes = review.list_occurrences(naming, None);
                (Some((gate.describe_base(name, naming)?, review)), changes)
            }
            (Base::File(file), _) => compare_with_baseline(&head, file, naming)?,
            _ => (None, Vec::new()),
        };
        occurrences.extend(configs.list_weakenings(today, naming));

        let (mut hits, files) = head.inspect()?;
        let prover = Prover::new(&head, &configs)?;
        let waivers = configs.list_waivers();
        let (assertions, violations) = prover.prove_all(base.as_ref(), &waivers, today, naming)?;
        occurrences.extend(violations);
        let candidates: Vec<_> = hits.iter().cloned().chain(prover.list_approver_hits()).collect();
        hits.extend(waivers::find_unused(&configs.list_head_waivers(), &candidates, &configs.head.file, today));
        hits.extend(prover.list_approver_hits().filter(|hit| waivers::find_waiver(&waivers, hit, today).is_some()));

        let base_hits = base.filter(|_| !hits.is_empty()).map(|base| list_base_hits(&base, &configs, today));
        let base_hits = base_hits.transpose()?.unwrap_or_default();
        let mut base_counts = HashMap::<_, usize>::new();
        base_hits.iter().for_each(|hit| *base_counts.entry(compute_hit_id(hit, gate.root())).or_default() += 1);
        let rule_ids = index_added_values(comparison.as_ref().map(|(_, review)| review));
        for (hit, evidence) in Inspection::list_evidence(&hits, Some(gate.root())) {
            let own_id = compute_hit_id(hit, gate.root());
            let is_existing =
                base_counts.get_mut(&own_id).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
            let status = match waivers::find_waiver(&waivers, hit, today) {
                Some(waiver) => Status::Waived { reason: naming.text(&waiver.reason), expires: waiver.expires },
                None if is_existing => Status::Existing,
                None => Status::New,
            };
            // A finding about an added rule is part of that change, so one id accepts both.
            let file = path::below(gate.root(), &hit.file.path).unwrap_or(&hit.file.path);
            let rule_id = hit.subject.clone().and_then(|subject| rule_ids.get(&(file.to_owned(), subject)));
            let summary = text!("{}: {}", hit.check.id, evidence.message);
            occurrences.push(Occurrence {
                status,
                is_blocking: hit.check.severity >= options.fail_on || hit.check.id == UNUSABLE_SETTINGS.id,
                ..Occurrence::new(hit.check, evidence, rule_id.copied().unwrap_or(own_id), summary)
            });
        }

        let (files, config_name) =
            (files.iter().map(|file| naming.file(file)).collect(), naming.file(&configs.head.file.path));
        let mut evaluation = Self { occurrences, assertions, comparison, files, configs, config_name, today };
        evaluation.apply_acceptances(request.accepted_ids, naming);
        Ok(evaluation)
    }

    fn apply_acceptances(&mut self, accepted_ids: &[ChangeId], naming: Naming<'_>) {
        let recorded = self.configs.list_acceptances(self.today).into_iter().filter(|_| self.comparison.is_some());
        let reasons: HashMap<_, _> = recorded.map(|acceptance| (acceptance.id, &acceptance.reason)).collect();
        for occurrence in self.occurrences.iter_mut().filter(|occurrence| occurrence.fails_gate()) {
            // An acceptance must not authorize its own extension.
            let recorded_reason = reasons.get(&occurrence.id).filter(|_| !occurrence.is_acceptance);
            let flag_reason = || accepted_ids.contains(&occurrence.id).then(|| "named by `--accept`".into());
            if let Some(reason) = recorded_reason.map(|reason| naming.text(reason)).or_else(flag_reason) {
                occurrence.status = Status::Accepted(reason);
            }
        }
    }

    /// The first occurrence of each id that `is_selected` accepts.
    pub fn list_changes(&self, is_selected: impl Fn(&Occurrence) -> bool) -> Vec<&Occurrence> {
        let mut seen = std::collections::HashSet::new();
        self.occurrences.iter().filter(|occurrence| is_selected(occurrence) && seen.insert(occurrence.id)).collect()
    }
}

type Compared = (Option<(Masked, Review)>, Vec<Occurrence>);

fn compare_with_baseline(head: &Checkout<'_>, file: &Path, naming: Naming<'_>) -> anyhow::Result<Compared> {
    let (agents, extra, mut review) = (head.options.list_agents(), head.read_extra()?, Review::default());
    let baseline = Baseline::read(head.gate, &agents, file)?;
    let sides = baseline.sides(head.gate, head.include_local, &extra, naming)?;
    let pairs: Vec<_> = agents.iter().map(|&agent| review.add_baseline(&sides, agent, &baseline)).collect();
    let own = pairs.iter().find(|pair| pair.old.files.iter().any(|file| *file.path == *baseline.source.path));
    let current = own.and_then(|pair| pair.new.files.last()).map(|file| naming.file(&file.path));
    let name = naming.file(&baseline.source.path);
    let changes = review.list_occurrences(naming, current.as_ref().map(|current| [&name, current]));
    Ok((Some((name, review)), changes))
}

/// The base's findings before any waiver, so that removing a waiver does not make its finding new.
fn list_base_hits(base: &Checkout<'_>, configs: &Configs, today: Date) -> anyhow::Result<Vec<Hit>> {
    let mut hits = base.inspect()?.0;
    let candidates: Vec<_> = hits.iter().cloned().chain(Prover::new(base, configs)?.list_approver_hits()).collect();
    hits.extend(waivers::find_unused(&configs.merge_base.config.waivers, &candidates, &configs.merge_base.file, today));
    Ok(hits)
}

fn compute_hit_id(hit: &Hit, root: &str) -> ChangeId {
    let file = path::below(root, &hit.file.path).unwrap_or(&hit.file.path);
    ChangeId::from_fields(["finding", hit.check.id, file, hit.get_identity()])
}

/// The id of each change that widens, by its file and its new value.
fn index_added_values(review: Option<&Review>) -> HashMap<(String, String), ChangeId> {
    let changes = review.into_iter().flat_map(Review::list_changes);
    let wider = changes.filter(|change| change.direction == leastwise_policy::proof::Change::Wider);
    wider
        .filter_map(|change| Some(((change.edit.file.clone(), change.edit.new_value.clone()?), change.compute_id())))
        .collect()
}
