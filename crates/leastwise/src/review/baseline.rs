//! A reviewed settings file, and the copies of other files beside it.

use std::path::Path;

use anyhow::Context;
use leastwise_agents::{Agent, FileState, Source};
use leastwise_model::{Layer, path};
use leastwise_policy::FileSystem;

use super::{Naming, Pair, Review, Sides, recognise};
use crate::gate::{Gate, Package};
use crate::output::notice;
use crate::settings_args::source;

/// What a project may allow.
pub struct Baseline {
    agent: &'static dyn Agent,
    /// It stands for the project's settings of `agent`.
    pub source: Source,
}

impl Baseline {
    pub fn read(gate: &Gate, agents: &[&'static dyn Agent], file: &Path) -> anyhow::Result<Self> {
        let written = source(&gate.machine, file, Layer::Project)?;
        let (agent, source) = (recognise(gate, agents, &written, true).into_iter().next())
            .with_context(|| format!("the baseline `{}` is not a settings file", file.display()))?;
        let settings = gate.settings_of(agent, std::slice::from_ref(&source));
        if let Some(unusable) = settings.files.iter().find(|it| it.state != FileState::Loaded) {
            let problem = unusable.problems.first().context("the baseline cannot be used")?;
            let line = problem.line.map(|line| format!("line {line}: ")).unwrap_or_default();
            anyhow::bail!("cannot use the baseline `{}`: {line}{problem}", file.display());
        }
        Ok(Self { agent, source })
    }

    /// The folder that holds the reviewed copy of every other file, under its path in the repository.
    fn folder(&self) -> String {
        format!("{}.d", self.source.path)
    }

    pub fn sides<'a>(
        &self,
        gate: &'a Gate,
        include_local: bool,
        extra: &'a [Source],
        naming: Naming<'a>,
    ) -> anyhow::Result<Sides<'a>> {
        let folder = self.folder();
        let mut packages = gate.present_packages()?.unwrap_or_else(|| {
            notice("warning: git finds no commit here, so directories below the project are compared only if they have a copy");
            Vec::new()
        });
        // A package that is left only as a copy has been deleted. Git does not list copies that it ignores or that lie outside.
        let past = gate.machine.with_copies(gate.root(), &folder);
        let is_leaf = |it: &str| path::name(it) == ".git" || past.follow_links(it).is_some();
        for directory in past.directories_in(&gate.directory, is_leaf).iter().filter(|it| !is_leaf(it)) {
            let files = past.list(directory).with_context(|| format!("cannot list the copy of `{directory}`"))?;
            packages.extend(gate.packages_of(&files));
        }
        for Package { directory, .. } in &mut packages {
            *directory = path::below(&folder, directory).map_or(directory.clone(), |it| path::resolve(gate.root(), it));
        }
        packages.retain(|it| path::below(&folder, &it.directory).is_none());
        packages.retain(|it| path::below(&gate.directory, &it.directory).is_some_and(|rest| !rest.is_empty()));
        Package::tidy(&mut packages);
        Ok(Sides { gate, past, packages, include_local, extra, naming })
    }
}

impl Review {
    /// Compares all that `agent` reads with the baseline, and returns its settings for the project itself.
    pub fn add_baseline(&mut self, sides: &Sides<'_>, agent: &'static dyn Agent, baseline: &Baseline) -> Pair {
        let directory = &sides.gate.directory;
        let own = Vec::from_iter((agent.name() == baseline.agent.name()).then(|| baseline.source.clone()));
        let pair = sides.pair(agent, directory, &own);
        if pair.has_files() {
            self.add(&pair, directory, &[], sides.naming);
        }
        self.add_extensions(sides, &pair, directory);
        self.add_packages(sides, agent, &own, &[]);
        pair
    }
}
