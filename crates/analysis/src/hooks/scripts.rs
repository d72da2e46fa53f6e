//! The project's scripts that a hook runs.

use leastwise_agents::{Extension, Hook, Machine, Settings};
use leastwise_model::path;
use leastwise_shell::{Run, Script, Traits, View};

/// The scripts that `view`, a hook's command in `part`, runs by a path relative to the project.
pub(crate) fn find_project_scripts<'a>(part: &Extension, view: &'a View<'_>) -> Vec<&'a str> {
    let is_of_project = part.file.layer.is_of_project() && part.plugin.is_none();
    let is_inline = |run: &Run<'_>| run.traits.has(Traits::ANY_CODE) && run.arguments().has_leading(&["-c", "-e"]);
    let runs = view.runs.iter().filter(|run| is_of_project && !run.is_wrapper && !is_inline(run));
    let scripts = runs.filter_map(|run| run.code().or(run.words.first())?.literal());
    scripts.filter(|it| it.contains('/') && !it.starts_with(['/', '~']) && !it.contains([' ', ':', '\\'])).collect()
}

/// Whether `view` runs one program. A longer command may test for its script first.
pub(crate) fn is_single_command(view: &View<'_>) -> bool {
    view.runs.iter().filter(|run| !run.is_wrapper).count() == 1
}

/// Where to look for the scripts of hooks.
#[derive(Clone, Copy)]
pub struct ScriptLookup<'a> {
    /// The files.
    pub machine: &'a Machine,
    /// One entry for each of the history's projects.
    pub settings: &'a [Settings],
}

impl ScriptLookup<'_> {
    /// Whether `hook` does nothing but run a script that the project at index `project` lacks.
    pub(super) fn is_script_missing(self, project: usize, part: &Extension, hook: &Hook) -> bool {
        let launch = part.launches.iter().find(|launch| launch.line == hook.line && launch.name == hook.handler);
        let Some((launch, directory)) = launch.zip(self.settings[project].project.as_ref()) else { return false };
        Script::parse(&launch.command).view(|view| {
            let is_absent = |script: &&str| !self.machine.may_exist(&path::resolve(directory, script));
            is_single_command(view) && find_project_scripts(part, view).iter().any(is_absent)
        })
    }
}
