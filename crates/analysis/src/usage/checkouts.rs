//! A rule is the same rule in each checkout of its repository, also a deleted one, and under each link to its file.

use leastwise_agents::{Lookup, Machine, Repository};
use leastwise_model::{Layer, Rule, path};
use leastwise_policy::{FileSystem, Request};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Catalog, Evidence};
use crate::aliases::FileId;

/// For each entry, all that are the same rule in some worktree or linked file: itself too, and the main checkout's first.
pub(super) fn twins(catalog: &Catalog<'_>, machine: &Machine) -> Vec<Vec<usize>> {
    let entries: Vec<_> = catalog.entries.iter().map(|entry| entry.rule).enumerate().collect();
    let lists: Vec<_> = entries.chunk_by(|a, b| (&a.1.file, a.1.layer) == (&b.1.file, b.1.layer)).collect();
    // Lists that are connected through any chain of equal ids get one label.
    let (mut labels, mut first_lists, mut is_secondary) = (Vec::new(), FxHashMap::default(), Vec::new());
    for (index, list) in lists.iter().enumerate() {
        let rule = list[0].1;
        let in_main = find_in_main_checkout(machine, &rule.file, rule.layer);
        is_secondary.push(in_main.is_some() || machine.follow_links(&rule.file).is_some());
        labels.push(index);
        for file in in_main.as_deref().into_iter().chain([&*rule.file]) {
            let (old, new) = (labels[index], labels[*first_lists.entry(FileId::new(machine, file)).or_insert(index)]);
            if old != new {
                labels.iter_mut().filter(|label| **label == old).for_each(|label| *label = new);
            }
        }
    }
    let mut groups: FxHashMap<_, Vec<(bool, usize)>> = FxHashMap::default();
    for ((list, label), is_secondary) in lists.into_iter().zip(labels).zip(is_secondary) {
        let mut repeats: FxHashMap<_, usize> = FxHashMap::default();
        for &(position, rule) in list {
            let repeat = *repeats.entry((rule.action, &rule.text)).and_modify(|it| *it += 1).or_default();
            groups.entry((label, rule.action, &rule.text, repeat)).or_default().push((is_secondary, position));
        }
    }
    let mut twins: Vec<_> = (0..entries.len()).map(|position| vec![position]).collect();
    for mut group in groups.into_values().filter(|group| group.len() > 1) {
        group.sort_unstable();
        for &(_, position) in &group {
            twins[position] = group.iter().map(|(_, twin)| *twin).collect();
        }
    }
    twins
}

/// The main checkout's path of `file`, if that is a committed file in another worktree.
fn find_in_main_checkout(machine: &Machine, file: &str, layer: Layer) -> Option<String> {
    let Repository { root, main } = (layer == Layer::Project).then(|| Repository::holding(machine, file))??;
    (root != main).then(|| path::resolve(&main, path::below(&root, file).unwrap_or_default()))
}

/// For each entry, whether a project that `--project` excluded loads its file too.
pub(super) fn find_excluded_users(catalog: &Catalog<'_>, evidence: Evidence<'_>) -> Vec<bool> {
    let machine = evidence.machine;
    let get_ids = |file: &str, layer| {
        let in_main = find_in_main_checkout(machine, file, layer);
        in_main.into_iter().chain([file.to_owned()]).map(|file| FileId::new(machine, &file))
    };
    let excluded = evidence.trial.history.excluded_projects.iter().filter(|project| !project.directory.is_empty());
    let paths = excluded.flat_map(|it| it.owner().settings_paths(machine, &Lookup::session(&it.directory)));
    let ids: FxHashSet<_> = paths.flat_map(|(file, layer)| get_ids(&file, layer)).collect();
    let is_loaded = |rule: &Rule| !ids.is_empty() && get_ids(&rule.file, rule.layer).any(|id| ids.contains(&id));
    let rules = catalog.entries.iter().map(|entry| entry.rule);
    rules.map(|rule| evidence.is_partial && (!rule.layer.is_of_project() || is_loaded(rule))).collect()
}

/// The entries that match a call of a vanished directory named after their project.
/// Nothing is left to show it, but that was probably a worktree, or the project before it moved.
pub(super) fn matched_in_namesakes(catalog: &Catalog<'_>, evidence: Evidence<'_>) -> FxHashSet<usize> {
    let (history, scopes, machine) = (evidence.trial.history, evidence.trial.scopes, evidence.machine);
    let heirs_of = |gone: usize| -> Vec<usize> {
        let old = &history.projects[gone];
        let is_heir = |&it: &usize| {
            let project = &history.projects[it];
            machine.is_directory(&project.directory)
                && project.agent == old.agent
                && project.directory != machine.home()
                && is_named_after(&old.directory, &project.directory)
        };
        if scopes[gone].vanished { (0..scopes.len()).filter(is_heir).collect() } else { Vec::new() }
    };
    let heirs: Vec<_> = (0..scopes.len()).map(heirs_of).collect();
    let matched = history.calls.par_iter().flat_map_iter(|row| {
        let context = history.context(row.place);
        heirs[context.project].iter().flat_map(move |&heir| {
            let (policy, call) = (scopes[heir].policy, row.call());
            let verdict = policy.decide(&Request::new(&call, policy.default_mode(), &context.cwd, machine));
            verdict.matched.into_iter().map(move |rule| catalog.positions[heir][rule.0] as usize)
        })
    });
    matched.collect()
}

/// `~/shop-fix`, `~/old/shop` and `~/worktrees/shop/fix` are named after `~/shop`.
fn is_named_after(directory: &str, project: &str) -> bool {
    let (name, shared) = (path::name(project), path::parent(project).unwrap_or("/"));
    let own = path::ancestors(directory).take_while(|above| path::below(above, shared).is_none());
    own.filter_map(|above| path::name(above).strip_prefix(name)).any(|rest| !rest.starts_with(char::is_alphabetic))
}
