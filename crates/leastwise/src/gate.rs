//! What a gate judges: one project's own files, and those of its packages.

use std::path::Path;

use anyhow::Context;
use leastwise_agents::git::{self, Revision};
use leastwise_agents::{
    AGENTS, Agent, LARGEST_GIT_FILE, LARGEST_SETTINGS, Lookup, Machine, Repository, Source, portable,
};
use leastwise_model::{Layer, Masked, hide_home, path, text};
use leastwise_policy::FileSystem;

use crate::output::notice;
use crate::review::Naming;
use crate::settings_args::SettingsArgs;

/// One project, on a machine whose own home plays no part.
pub struct Gate {
    pub machine: Machine,
    pub directory: String,
    pub repository: Option<Repository>,
    /// Whether `--git-ref` stands for the merge base with its commit, not for that commit.
    uses_merge_base: bool,
}

/// A directory below the project that has files of its own for an agent. A session started there reads those.
pub struct Package {
    pub directory: String,
    pub agent: &'static dyn Agent,
}

impl Package {
    /// Sorts `packages`, and leaves each once.
    pub fn tidy(packages: &mut Vec<Self>) {
        packages.sort_by(|a, b| (&a.directory, a.agent.name()).cmp(&(&b.directory, b.agent.name())));
        packages.dedup_by(|a, b| a.directory == b.directory && a.agent.name() == b.agent.name());
    }
}

/// `source` as `base` has it, if it does.
pub fn read_base_version(base: &Machine, source: &Source) -> Option<Source> {
    Some(Source { bytes: base.read(&source.path, LARGEST_SETTINGS).ok()??, ..source.clone() })
}

impl Gate {
    /// With `git_ref`, a directory whose settings were deleted since then is still the project.
    pub fn open(args: &SettingsArgs, git_ref: Option<&str>, agents: &[&'static dyn Agent]) -> anyhow::Result<Self> {
        // The real home serves only to be masked, and a CI runner may have none.
        let own =
            args.machine().or_else(|error| if args.home.is_some() { Err(error) } else { Ok(Machine::impersonal()) })?;
        let in_copy = || own.locate(&args.directory(&own).ok()?).filter(|_| args.project_root.is_some());
        let named = args.project_root.as_deref().unwrap_or(Path::new("."));
        let native = std::fs::canonicalize(named)
            .and_then(|it| std::fs::read_dir(&it).map(|_| it))
            .or_else(|error| in_copy().ok_or(error));
        let directory =
            portable(&native.with_context(|| format!("cannot open the project root `{}`", named.display()))?);
        let machine = args.pin_versions(Machine::impersonal(), agents);
        hide_home(machine.home());
        let repository = Repository::holding(&machine, &directory);
        // Git says which files are committed, and where a package has its own.
        for file in
            repository.iter().flat_map(|it| ["HEAD", "config", "index"].map(|name| format!("{}/.git/{name}", it.main)))
        {
            machine.read(&file, LARGEST_GIT_FILE).with_context(|| format!("cannot read `{file}`"))?;
        }
        let machine = repository.iter().fold(machine, Machine::with_whole);
        let mut gate = Self { machine, directory, repository, uses_merge_base: true };
        // Run in a subdirectory with no settings, a gate must not pass for having looked in the wrong place.
        let has_file = |machine: &Machine| {
            let lookup = Lookup::repository(&gate.directory, false);
            let mut paths = AGENTS.iter().flat_map(|agent| agent.settings_paths(machine, &lookup));
            paths.any(|(file, _)| path::below(&gate.directory, &file).is_some() && machine.may_exist(&file))
        };
        let had_file = || {
            git_ref.and_then(|name| gate.revision(name).ok()).is_some_and(|it| has_file(&gate.machine.at_revision(&it)))
        };
        let is_below_root = args.project_root.is_none() && ![own.home(), &gate.directory].contains(&gate.root());
        if is_below_root && !has_file(&gate.machine) && !had_file() {
            gate.directory = gate.root().to_owned();
        }
        Ok(gate)
    }

    pub fn with_merge_base(self, uses_merge_base: bool) -> Self {
        Self { uses_merge_base, ..self }
    }

    pub fn root(&self) -> &str {
        self.repository.as_ref().map_or(&self.directory, |it| &it.root)
    }

    /// What `sources` alone amount to in the project.
    pub fn settings_of(&self, agent: &dyn Agent, sources: &[Source]) -> leastwise_agents::Settings {
        agent.settings(&self.machine, &Lookup::only(&self.directory, sources))
    }

    /// The committed files, with the personal one if it is asked for or committed: then it reaches everyone.
    pub fn lookup<'a>(
        &self,
        agent: &dyn Agent,
        directory: &'a str,
        include_local: bool,
        extra: &'a [Source],
    ) -> Lookup<'a> {
        let with_local = |local| Lookup { extra, ..Lookup::repository(directory, local) };
        let is_committed = |(file, layer): &(String, Layer)| {
            // A file that git cannot classify is judged.
            let may_be_tracked = |file: &String| git::is_tracked(&self.machine, file) != Some(false);
            *layer == Layer::Local
                && self.machine.exists(file)
                && self.machine.follow_links(file).iter().chain([file]).any(may_be_tracked)
        };
        with_local(include_local || agent.settings_paths(&self.machine, &with_local(true)).iter().any(is_committed))
    }

    /// The commit that `--git-ref name` compares with.
    pub fn revision(&self, name: &str) -> anyhow::Result<Revision> {
        let commit = self.find_commit(name)?;
        Ok(self.uses_merge_base.then(|| commit.find_merge_base()).flatten().unwrap_or(commit))
    }

    /// What reports call [`Self::revision`]. Warns if there is no merge base.
    pub fn describe_base(&self, name: &str, naming: Naming<'_>) -> anyhow::Result<Masked> {
        let commit = self.find_commit(name)?;
        match self.uses_merge_base.then(|| commit.find_merge_base()) {
            Some(Some(merge_base)) if merge_base != commit => return Ok(text!("{} (merge base)", naming.text(name))),
            Some(None) => notice(
                "warning: git finds no merge base with `--git-ref`, so changes made there count against this branch; \
                 in a shallow clone, run `git fetch --unshallow`",
            ),
            _ => {}
        }
        Ok(naming.text(name))
    }

    /// Whether a branch cannot have changed `file`, which a flag names, since git has it neither now nor in `bases`.
    pub fn is_external(&self, file: &str, bases: &[&Machine]) -> bool {
        path::below(self.root(), file).is_none()
            || !bases.iter().any(|base| base.may_exist(file)) && git::is_tracked(&self.machine, file) == Some(false)
    }

    /// The commit that `name` stands for.
    pub fn find_commit(&self, name: &str) -> anyhow::Result<Revision> {
        let repository =
            self.repository.as_ref().context("`--git-ref` needs a git repository, and there is none here")?;
        Ok(Revision::named(&self.machine, repository, name)?)
    }

    /// The packages of the working tree. `None` without a commit, since it is git that lists them.
    pub fn present_packages(&self) -> anyhow::Result<Option<Vec<Package>>> {
        self.find_commit("HEAD").ok().map(|head| self.packages(&head)).transpose()
    }

    /// The packages of the working tree and of `revision`.
    pub fn packages(&self, revision: &Revision) -> anyhow::Result<Vec<Package>> {
        let names: Vec<_> = AGENTS.iter().flat_map(|agent| agent.project_names()).copied().collect();
        Ok(self.packages_of(&revision.find(&names)?))
    }

    /// The packages that any of `files` belongs to.
    pub fn packages_of(&self, files: &[String]) -> Vec<Package> {
        let reader = |place: &str| {
            let is_read = |name: &&str| name.eq_ignore_ascii_case(path::name(place));
            AGENTS.into_iter().find(|agent| agent.project_names().iter().any(is_read))
        };
        let package = |place: &str| {
            // `.opencode/opencode.json` belongs to the directory above.
            let directory = path::parent(place).filter(|it| reader(it).is_none())?;
            path::below(&self.directory, directory).filter(|rest| !rest.is_empty())?;
            Some(Package { agent: reader(place)?, directory: directory.to_owned() })
        };
        let mut packages = files.iter().flat_map(|file| path::ancestors(file)).filter_map(package).collect();
        Package::tidy(&mut packages);
        packages
    }
}
