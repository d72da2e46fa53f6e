//! Agents that a repository starts by itself: in GitHub workflows, `package.json` scripts and Makefiles.

mod arguments;
mod scripts;
mod workflow;

use std::sync::Arc;

pub(crate) use arguments::{ActionInput, Arity, CommandLineSyntax, GitHubAction, OptionSpec, list_values};
pub use arguments::{Argument, SessionOverrides};
use leastwise_model::{Layer, path};
use leastwise_shell::Script;

use crate::{AGENTS, Agent, FileState, LARGEST_SETTINGS, Machine, Node, Problem, SettingsFile, Source};

/// One place where a repository starts an agent.
pub struct Invocation {
    /// The agent.
    pub agent: &'static dyn Agent,
    /// The workflow, manifest or Makefile.
    pub file: Arc<SettingsFile>,
    /// The line of the step, script or recipe.
    pub line: u32,
    /// The job, script or target, such as `jobs.review`.
    pub label: String,
    /// The flags and action inputs that can affect permissions.
    pub arguments: Vec<Argument>,
    /// The workflow's events whose text people outside the repository can write.
    pub untrusted_events: Vec<String>,
}

/// The invocations of a project, and the files that may hold one but cannot be parsed.
#[derive(Default)]
pub struct Invocations {
    /// In order of file and line.
    pub found: Vec<Invocation>,
    /// Each has a problem that says why.
    pub unreadable_files: Vec<Arc<SettingsFile>>,
}

impl Invocations {
    /// Searches the workflows of the repository at `root`, and the scripts of the project in `directory`.
    pub fn find(machine: &Machine, root: &str, directory: &str) -> Self {
        let mut invocations = Self::default();
        for file in workflow::list_files(machine, root) {
            invocations.add_file(machine, &file, Node::from_yaml, workflow::find_invocations);
        }
        let manifest = path::resolve(directory, "package.json");
        invocations.add_file(machine, &manifest, |text| Node::from_json(text, true), scripts::find_in_manifest);
        for name in ["GNUmakefile", "Makefile", "makefile"] {
            invocations.add_file(machine, &path::resolve(directory, name), |_| Ok(None), scripts::find_in_makefile);
        }
        for invocation in &mut invocations.found {
            invocation.load_referenced_files(machine, directory);
        }
        invocations
    }

    fn add_file(
        &mut self,
        machine: &Machine,
        path: &str,
        parse: fn(&str) -> Result<Option<Node>, Problem>,
        find: fn(&Arc<SettingsFile>) -> Vec<Invocation>,
    ) {
        let file = match machine.read(path, LARGEST_SETTINGS) {
            Ok(Some(bytes)) if mentions_agent(&bytes) => SettingsFile::parsed(path, Layer::Project, &bytes, parse),
            Ok(_) => return,
            Err(error) => SettingsFile::unreadable(path, Layer::Project, &error),
        };
        if file.state == FileState::Loaded {
            self.found.extend(find(&Arc::new(file)));
        } else {
            self.unreadable_files.push(Arc::new(SettingsFile { state: FileState::Unreadable, ..file }));
        }
    }
}

impl Invocation {
    /// The mode, settings and MCP servers that the arguments select.
    pub fn get_overrides(&self) -> SessionOverrides {
        (self.agent.command_line().translate)(&self.arguments)
    }

    /// `text` as a settings file given on the command line. Its path lies below the path of [`Self::file`].
    pub fn build_source(&self, index: usize, text: &str) -> Source {
        let path = format!("{}/{index}/{}", self.file.path, self.agent.own_settings_file());
        Source { path, layer: Layer::Extra, bytes: text.into() }
    }

    /// Replaces the path in `--settings FILE` and similar arguments with the content of that file.
    fn load_referenced_files(&mut self, machine: &Machine, directory: &str) {
        for argument in self.arguments.iter_mut().filter(|argument| argument.may_name_file) {
            let file = path::resolve(directory, &argument.value);
            if path::below(directory, &file).is_some()
                && let Ok(Some(bytes)) = machine.read(&file, LARGEST_SETTINGS)
            {
                argument.value = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
            }
        }
    }
}

fn mentions_agent(bytes: &[u8]) -> bool {
    let lowercase = bytes.to_ascii_lowercase();
    AGENTS.iter().any(|agent| memchr::memmem::find(&lowercase, agent.layout().executable.as_bytes()).is_some())
}

/// The agents that the shell code `command` starts.
fn find_in_command(file: &Arc<SettingsFile>, line: u32, label: &str, command: &str) -> Vec<Invocation> {
    Script::parse(command).view(|view| {
        let invocations = view.runs.iter().filter_map(|run| {
            let (program, words) = run.words.split_first()?;
            let agent = AGENTS.into_iter().find(|agent| is_started_by(*agent, &program.text))?;
            let words: Vec<_> = words.iter().map(|word| &*word.text).collect();
            let arguments = agent.command_line().parse_words(&words, line);
            let (file, label) = (file.clone(), label.to_owned());
            Some(Invocation { agent, file, line, label, arguments, untrusted_events: Vec::new() })
        });
        invocations.collect()
    })
}

/// Whether `program` is the agent's executable, or its npm package as `npx` takes it.
fn is_started_by(agent: &dyn Agent, program: &str) -> bool {
    let is_package =
        |name: &&str| program.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('@'));
    path::name(program) == agent.layout().executable || agent.command_line().npm_packages.iter().any(is_package)
}
