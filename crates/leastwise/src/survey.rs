//! A machine's history together with the settings of each project in it: what history commands start from.

use leastwise_agents::history::{History, Project, Wants};
use leastwise_agents::{Extensions, FileState, Lookup, Machine, Settings, SettingsFile};
use leastwise_analysis::{Scope, Site, Trial};
use rayon::prelude::*;

use crate::history_args::HistoryArgs;
use crate::settings_args::SettingsArgs;

pub struct Survey {
    pub machine: Machine,
    /// Its projects include the current one, if that has settings of its own.
    pub history: History,
    /// One for each of the history's projects.
    pub settings: Vec<Settings>,
}

impl Survey {
    pub fn load(history_args: &HistoryArgs, settings_args: &SettingsArgs, wants: Wants<'_>) -> anyhow::Result<Self> {
        // As one of the workers, this thread does not wait for one to wake at each step. It fails only if they have started.
        rayon::ThreadPoolBuilder::new().use_current_thread().build_global().ok();
        let machine = history_args.machine(settings_args)?;
        let (directory, extra) = (settings_args.directory(&machine)?, settings_args.extra(&machine)?);
        crate::settings_args::ensure_owned(&extra, &history_args.agents())?;
        let mut history = history_args.read(&machine, wants)?;
        let load = |project: &Project| {
            let lookup = Lookup { extra: &extra, ..Lookup::session(&project.directory) };
            if !project.directory.is_empty() {
                return project.owner().settings(&machine, &lookup);
            }
            let lookup = Lookup { directory: machine.home(), scope: leastwise_agents::Scope::Personal, ..lookup };
            Settings { project: None, ..project.owner().settings(&machine, &lookup) }
        };
        let mut settings: Vec<_> = history.projects.par_iter().map(load).collect();
        for agent in history_args.agents() {
            let current = Project { agent: agent.name(), directory: directory.clone() };
            if history.projects.contains(&current) {
                continue;
            }
            let own = load(&current);
            let has_files = own.files.iter().any(|file| file.layer.is_of_project() && file.state != FileState::Absent);
            let is_wanted = settings_args.project_root.is_some() || has_files && history_args.project.is_none();
            let is_new = history.projects.iter().all(|project| project.agent != agent.name());
            let is_found = !is_new || own.files.iter().any(|file| file.state != FileState::Absent);
            // Without any project, the personal settings would go unseen.
            if is_found && (is_wanted || is_new) {
                history.projects.push(current);
                settings.push(own);
            }
        }
        if history.projects.is_empty() {
            history.projects.push(Project { agent: history_args.agents()[0].name(), directory });
            settings.extend(history.projects.iter().map(load));
        }
        Ok(Self { machine, history, settings })
    }

    /// The policy of each project.
    pub fn scopes(&self) -> Vec<Scope<'_>> {
        self.settings.iter().map(|it| Scope { policy: &*it.policy, vanished: it.project.is_none() }).collect()
    }

    /// Each project, for advice on its settings.
    pub fn sites(&self) -> Vec<Site<'_>> {
        let projects = self.history.projects.iter().zip(&self.settings);
        projects
            .map(|(project, settings)| Site { agent: project.owner(), directory: &project.directory, settings })
            .collect()
    }

    /// The history, to be judged under `scopes`.
    pub fn trial<'a>(&'a self, scopes: &'a [Scope<'a>]) -> Trial<'a> {
        Trial { history: &self.history, scopes, files: &self.machine }
    }

    /// The hooks, servers and skills of each project.
    pub fn extensions(&self) -> Vec<Extensions> {
        let load = |(project, settings): (&Project, &Settings)| {
            project.owner().extensions(&self.machine, &Lookup::session(&project.directory), settings)
        };
        self.history.projects.par_iter().zip(&self.settings).map(load).collect()
    }

    /// Every settings file that exists, once, by layer and path.
    pub fn files(&self) -> Vec<&SettingsFile> {
        let all = self.settings.iter().flat_map(|settings| &settings.files).map(|file| &**file);
        let mut files: Vec<_> = all.filter(|file| file.state != FileState::Absent).collect();
        files.sort_by_key(|file| (file.layer, &file.path));
        files.dedup_by_key(|file| (file.layer, &file.path));
        files
    }
}
