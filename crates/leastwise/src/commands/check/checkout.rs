//! One side of a comparison: the working tree, or the base revision.

use std::sync::Arc;

use leastwise_agents::editors::EditorFile;
use leastwise_agents::invocation::Invocations;
use leastwise_agents::{Agent, Lookup, Machine, Source};
use leastwise_analysis::risk::{Hit, Inspection, Workspace};

use super::Options;
use crate::gate::{Gate, Package, read_base_version};

pub struct Checkout<'a> {
    pub gate: &'a Gate,
    pub options: &'a Options,
    pub machine: &'a Machine,
    pub packages: &'a [Package],
    pub include_local: bool,
    pub is_base: bool,
}

impl Checkout<'_> {
    /// The findings in the files of the project and its packages, and the files that were read.
    pub fn inspect(&self) -> anyhow::Result<(Vec<Hit>, Vec<Arc<str>>)> {
        let (machine, agents) = (self.machine, self.options.list_agents());
        let (extra, mut inspection, mut files) = (self.read_extra()?, Inspection::default(), Vec::new());
        let is_judged = |package: &&Package| agents.iter().any(|agent| agent.name() == package.agent.name());
        let project = agents.iter().map(|&agent| (agent, &self.gate.directory, &extra[..]));
        let packages = self.packages.iter().filter(is_judged).map(|it| (it.agent, &it.directory, &[][..]));
        for (index, (agent, directory, extra)) in project.chain(packages).enumerate() {
            let lookup = self.build_lookup(agent, directory, extra);
            let settings = agent.settings(machine, &lookup);
            let mut extensions = agent.extensions(machine, &lookup, &settings);
            if index == 0 {
                let sources = self.select_versions(self.options.settings.read_mcp_configs(&self.gate.machine)?);
                extensions.parts.extend(sources.iter().map(|source| Arc::new(agent.mcp_config(source))));
            }
            inspection.add(Workspace { agent, machine, directory, settings: &settings, extensions: &extensions });
            files.extend(extensions.parts.iter().map(|part| part.file.path.clone()));
        }
        let mut invocations = Invocations::find(machine, self.gate.root(), &self.gate.directory);
        invocations.found.retain(|invocation| agents.iter().any(|agent| agent.name() == invocation.agent.name()));
        inspection.add_invocations(machine, &self.gate.directory, &invocations);
        files.extend(invocations.found.iter().map(|invocation| invocation.file.path.clone()));
        if self.options.agent.is_none() {
            for editor in EditorFile::find(machine, &self.gate.directory) {
                inspection.add_editor_file(&editor);
                files.push(editor.file.path.clone());
            }
        }
        files.sort();
        files.dedup();
        Ok((inspection.hits, files))
    }

    pub fn build_lookup<'a>(&self, agent: &dyn Agent, directory: &'a str, extra: &'a [Source]) -> Lookup<'a> {
        // A personal file in a commit is tracked, so it counts.
        self.gate.lookup(agent, directory, self.is_base || self.include_local, extra)
    }

    /// The files of `--settings`.
    pub fn read_extra(&self) -> anyhow::Result<Vec<Source>> {
        Ok(self.select_versions(self.options.settings.extra(&self.gate.machine)?))
    }

    /// `sources` as this side has them. The base lacks files outside the repository, so their findings are new.
    fn select_versions(&self, sources: Vec<Source>) -> Vec<Source> {
        let read_base = |source| read_base_version(self.machine, source);
        if self.is_base { sources.iter().filter_map(read_base).collect() } else { sources }
    }
}
