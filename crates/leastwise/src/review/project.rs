//! All that an agent reads in a project and its packages, now and before.

use leastwise_agents::{Agent, FileState, Lookup, Machine, Settings, Source};
use leastwise_model::{Layer, Mode, path};

use super::files::FileComparison;
use super::{Naming, Pair, Review};
use crate::gate::{Gate, Package, read_base_version};

/// A repository as it is and as it was. Both are read by the same code, so no file can count on one side only.
pub struct Sides<'a> {
    pub gate: &'a Gate,
    pub past: Machine,
    /// Those of either side.
    pub packages: Vec<Package>,
    pub include_local: bool,
    /// The files of `--settings`.
    pub extra: &'a [Source],
    pub naming: Naming<'a>,
}

impl<'a> Sides<'a> {
    /// The working tree, and the commit that `name` stands for.
    pub fn since(
        name: &str,
        gate: &'a Gate,
        include_local: bool,
        extra: &'a [Source],
        naming: Naming<'a>,
    ) -> anyhow::Result<Self> {
        let revision = gate.revision(name)?;
        let (past, packages) = (gate.machine.at_revision(&revision), gate.packages(&revision)?);
        Ok(Self { gate, past, packages, include_local, extra, naming })
    }

    /// The settings for `directory`, with `old_extra` among the old ones.
    pub(super) fn pair(&self, agent: &'static dyn Agent, directory: &str, old_extra: &[Source]) -> Pair {
        let extra = if directory == self.gate.directory { self.extra } else { &[] };
        let lookup = self.gate.lookup(agent, directory, self.include_local, extra);
        // A directory that one side lacks still inherits from those above it.
        let load = |machine: &Machine, lookup: &Lookup<'_>| Settings {
            project: Some(directory.to_owned()),
            ..agent.settings(machine, lookup)
        };
        let old = load(&self.past, &Lookup { extra: old_extra, ..Lookup::repository(directory, true) });
        Pair { agent, old, new: load(&self.gate.machine, &lookup) }
    }
}

impl Review {
    /// Compares all that `agent` reads, and returns its settings for the project itself.
    pub fn add_revision(&mut self, sides: &Sides<'_>, agent: &'static dyn Agent, modes: &[Mode]) -> Pair {
        let directory = &sides.gate.directory;
        let old_extra =
            sides.extra.iter().filter_map(|source| match sides.gate.is_external(&source.path, &[&sides.past]) {
                true => Some(source.clone()),
                false => read_base_version(&sides.past, source),
            });
        let pair = sides.pair(agent, directory, &old_extra.collect::<Vec<_>>());
        if pair.has_files() {
            self.add(&pair, directory, modes, sides.naming);
        }
        self.add_extensions(sides, &pair, directory);
        self.add_packages(sides, agent, &[], modes);
        pair
    }

    /// `baseline` stands for the project's settings, in the packages that inherit those.
    pub(super) fn add_packages(
        &mut self,
        sides: &Sides<'_>,
        agent: &'static dyn Agent,
        baseline: &[Source],
        modes: &[Mode],
    ) {
        for Package { directory, .. } in sides.packages.iter().filter(|it| it.agent.name() == agent.name()) {
            let paths = agent.settings_paths(&sides.gate.machine, &Lookup::repository(directory, false));
            let inherits =
                paths.iter().any(|(file, layer)| *layer == Layer::Project && path::below(directory, file).is_none());
            let pair = sides.pair(agent, directory, if inherits { baseline } else { &[] });
            let mut own = Self::default();
            if pair.old.files != pair.new.files || pair.new.files.iter().any(|it| it.state == FileState::Unreadable) {
                own.add(&pair, directory, modes, sides.naming);
            }
            own.add_extensions(sides, &pair, directory);
            self.absorb(own);
        }
    }

    /// Adds what `other` shows beyond this. A change that several packages inherit is told once.
    pub(super) fn absorb(&mut self, other: Self) {
        for (ours, mut theirs) in [
            (&mut self.loosened, other.loosened),
            (&mut self.tightened, other.tightened),
            (&mut self.side_effects, other.side_effects),
        ] {
            theirs.retain(|it| it.line().is_none() || ours.iter().all(|known| known.causes != it.causes));
            ours.extend(theirs);
        }
        for (ours, mut theirs) in [(&mut self.unknown, other.unknown), (&mut self.notes, other.notes)] {
            theirs.retain(|it| !ours.contains(it));
            ours.extend(theirs);
        }
        self.may_tighten |= other.may_tighten;
    }

    /// Compares what is no settings file: skills, subagents, lists of servers, plugins and the scripts of hooks.
    pub(super) fn add_extensions(&mut self, sides: &Sides<'_>, pair: &Pair, directory: &str) {
        let lookup = Lookup::repository(directory, false);
        let present = &sides.gate.machine;
        let mut old = pair.agent.extensions(&sides.past, &lookup, &pair.old);
        let mut new = pair.agent.extensions(present, &lookup, &pair.new);
        FileComparison { sides, pair, directory, extensions: [&old, &new] }.add_to(self);
        for (extensions, settings) in [(&mut old, &pair.old), (&mut new, &pair.new)] {
            extensions.parts.retain(|part| settings.files.iter().all(|file| file.path != part.file.path));
        }
        for (ours, theirs, is_new) in [(&new, &old, true), (&old, &new, false)] {
            let unreadable = ours.parts.iter().map(|part| &part.file).filter(|it| it.state == FileState::Unreadable);
            let changed =
                unreadable.filter(|it| it.text.is_empty() || theirs.parts.iter().all(|part| part.file != **it));
            self.add_unusable(pair.agent, changed, is_new, sides.naming);
        }
    }
}
