//! Settings files that several paths lead to, through symbolic or hard links.

use std::collections::BTreeMap;
use std::sync::Arc;

use leastwise_agents::Machine;
use leastwise_model::{Layer, Rule};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Proposal, Site};

/// Equal for all paths that lead to one file, whether or not it exists yet.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum FileId {
    /// The device and inode of a file with several hard links.
    Inode((u64, u64)),
    RealPath(String),
}

impl FileId {
    pub fn new(machine: &Machine, path: &str) -> Self {
        let native = machine.locate(path).filter(|_| machine.exists(path));
        let inode = native.and_then(|native| leastwise_files::get_shared_inode(&native));
        inode.map_or_else(|| Self::RealPath(machine.resolve_links(path)), Self::Inode)
    }
}

/// The paths under which projects load the same file.
pub struct Aliases {
    /// For each such path, all of them with their layers, in ascending order.
    groups: FxHashMap<Arc<str>, Vec<(Arc<str>, Layer)>>,
}

impl Aliases {
    /// Groups the settings files of `sites`.
    pub fn find(machine: &Machine, sites: &[Site<'_>]) -> Self {
        let files = sites.iter().flat_map(|site| &site.settings.files);
        let layers: BTreeMap<_, _> = files.map(|file| (&file.path, file.layer)).collect();
        let mut by_id = FxHashMap::<_, Vec<_>>::default();
        for (path, layer) in layers {
            by_id.entry(FileId::new(machine, path)).or_default().push((path.clone(), layer));
        }
        let shared = by_id.values().filter(|group| group.len() > 1);
        Self { groups: shared.flat_map(|group| group.iter().map(|(path, _)| (path.clone(), group.clone()))).collect() }
    }

    /// `rule` as each path of its file loads it. Empty if the file has one path.
    pub(crate) fn get_copies<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = Rule> + 'a {
        let group = self.groups.get(&rule.file).into_iter().flatten();
        group.map(|(file, layer)| Rule { file: file.clone(), layer: *layer, ..rule.clone() })
    }

    /// `proposal` with all changes to a shared file moved to its first path, each change once.
    pub fn merge_edits(&self, proposal: &Proposal) -> Proposal {
        // A change that one path has twice stands for two equal rules on one line.
        let (mut counts, mut seen) = (FxHashMap::default(), FxHashSet::default());
        let mut move_rule = |rule: &Rule| {
            let Some(moved) = self.get_copies(rule).next() else { return Some(rule.clone()) };
            let occurrence = *counts.entry(rule.clone()).and_modify(|count| *count += 1).or_insert(0);
            seen.insert((moved.clone(), occurrence)).then_some(moved)
        };
        let replaced = proposal.replaced.iter().filter_map(|(rule, texts)| Some((move_rule(rule)?, texts.clone())));
        Proposal { replaced: replaced.collect(), added: proposal.added.iter().filter_map(move_rule).collect() }
    }
}
