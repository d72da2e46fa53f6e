//! Rules that others shadow or make redundant, in every project that loads them.

use leastwise_model::{Action, Call, Dialect, Layer, RuleId};
use leastwise_policy::proof::Overlaps;
use leastwise_policy::{NoFiles, Policy, Request};
use rayon::prelude::*;

use super::Catalog;
use crate::Scope;

/// For each entry of a catalog, one that covers it: the least strict, if it takes several. All of them can go at once.
pub struct Covers(pub(super) Vec<Option<usize>>);

impl Covers {
    /// Needs no call, so it can run beside a fold.
    pub fn of(catalog: &Catalog<'_>, scopes: &[Scope<'_>]) -> Self {
        let found: Vec<_> =
            (0..scopes.len()).into_par_iter().flat_map_iter(|it| in_project(catalog, scopes, it)).collect();
        let mut covers = vec![None; catalog.entries.len()];
        found.into_iter().for_each(|(inner, outer)| covers[inner] = Some(outer));
        Self(covers)
    }
}

/// The covered entries that `project` is the first to load, each with its cover.
fn in_project(catalog: &Catalog<'_>, scopes: &[Scope<'_>], project: usize) -> Vec<(usize, usize)> {
    let (policy, positions) = (scopes[project].policy, &catalog.positions[project]);
    let entry = |id: RuleId| &catalog.entries[positions[id.0] as usize];
    let mut own = (0..positions.len()).map(RuleId).filter(|&id| entry(id).scope[0].0 == project).peekable();
    if own.peek().is_none() {
        return Vec::new();
    }
    let (mut overlaps, mut is_gone) = (Overlaps::new(policy), vec![false; positions.len()]);
    let mut found = Vec::new();
    // Of two rules that cover each other, the one that comes first stays.
    for id in own.rev() {
        let inner = entry(id);
        let stays = |other: RuleId| {
            let outer = entry(other);
            // Teammates lack a personal rule, and a project's own file says nothing of the projects yet to come.
            let is_shared = outer.rule.layer == Layer::Project || inner.rule.layer != Layer::Project;
            !is_gone[other.0]
                && (is_shared || outer.rule.action > inner.rule.action)
                && (!outer.rule.layer.is_of_project() || inner.rule.layer.is_of_project())
                && (outer.rule.file == inner.rule.file
                    || inner.scope.iter().all(|(it, _)| outer.scope.binary_search_by_key(it, |it| it.0).is_ok()))
        };
        let by = overlaps.cover(id, &stays).and_then(|by| by.into_iter().min_by_key(|&it| entry(it).rule.action));
        if let Some(other) = by {
            is_gone[id.0] = true;
            found.push((positions[id.0] as usize, positions[other.0] as usize));
        }
    }
    found
}

/// Whether a rule matches a program that nobody has heard of.
pub(super) fn matches_any_command(policy: &dyn Policy, id: RuleId) -> bool {
    let call = Call::new("Bash", Action::Shell(Dialect::Bash, "q7z0j q7z0j".to_owned()));
    policy.decide(&Request::new(&call, policy.default_mode(), "/", &NoFiles)).matched.contains(&id)
}
