//! An agent's settings for one directory, and the files that they come from.

use std::io;
use std::sync::Arc;

use leastwise_model::{Decision, Layer, Rule};
use leastwise_policy::Policy;

use crate::{Agent, Machine, Node, owner_of};

/// The size past which a settings file is refused.
pub const LARGEST_SETTINGS: u64 = 16 << 20;

/// Which settings to load.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    /// The directory that the agent starts in.
    pub directory: &'a str,
    /// Whose files count.
    pub scope: Scope,
    /// Files that count besides, as if passed on the agent's command line. They are never held back for trust.
    pub extra: &'a [Source],
}

impl<'a> Lookup<'a> {
    /// All that a session started in `directory` loads.
    pub fn session(directory: &'a str) -> Self {
        Self { directory, scope: Scope::Session, extra: &[] }
    }

    /// The repository's own files for `directory`, with or without the personal one.
    pub fn repository(directory: &'a str, local: bool) -> Self {
        Self { directory, scope: Scope::Repository { local }, extra: &[] }
    }

    /// The files of `extra` that count for `agent`. One from the command line is for its owner alone.
    pub(crate) fn extra_for(&self, agent: &dyn Agent) -> impl Iterator<Item = &'a Source> {
        self.extra.iter().filter(|source| source.layer != Layer::Extra || owner_of(source).name() == agent.name())
    }

    /// Only `sources`, whatever is on the machine.
    pub fn only(directory: &'a str, sources: &'a [Source]) -> Self {
        Self { directory, scope: Scope::Nothing, extra: sources }
    }
}

/// Whose files count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Every file that the agent would load, with the trust that the user has given.
    Session,
    /// Managed and user files alone.
    Personal,
    /// The repository's files alone, assumed trusted, as gates judge them.
    Repository {
        /// Whether the personal, uncommitted file counts too.
        local: bool,
    },
    /// No file on the machine.
    Nothing,
}

impl Scope {
    /// Whether managed and user files count.
    pub(crate) fn is_personal(self) -> bool {
        matches!(self, Self::Session | Self::Personal)
    }

    /// Whether the project's committed files count.
    pub(crate) fn has_project(self) -> bool {
        matches!(self, Self::Session | Self::Repository { .. })
    }
}

/// The content of a settings file, wherever it was got.
#[derive(Debug, Clone)]
pub struct Source {
    /// The name that its rules carry.
    pub path: String,
    /// The part that it plays.
    pub layer: Layer,
    /// Its content.
    pub bytes: Vec<u8>,
}

impl Source {
    pub(crate) fn holds(&self, text: &str) -> bool {
        memchr::memmem::find(&self.bytes, text.as_bytes()).is_some()
    }
}

/// A policy and where it comes from.
pub struct Settings {
    /// What the files amount to.
    pub policy: Box<dyn Policy>,
    /// Every file looked for, highest rank first.
    pub files: Vec<Arc<SettingsFile>>,
    /// The directory whose files were read: the one asked for or, for a deleted worktree, its main checkout.
    /// `None` if it is gone or out of sight, so that the project's own settings are unknown.
    pub project: Option<String>,
}

impl Settings {
    /// Whether any of its files exists.
    pub fn has_files(&self) -> bool {
        self.files.iter().any(|file| file.state != FileState::Absent)
    }

    /// The files that the agent uses, highest rank first, each with its content.
    pub fn documents(&self) -> impl Iterator<Item = (&SettingsFile, &Node)> {
        self.files.iter().filter_map(|file| Some((&**file, file.in_force()?)))
    }
}

/// One settings file.
#[derive(Debug, Clone, PartialEq)]
pub struct SettingsFile {
    /// Its path, shared with its rules.
    pub path: Arc<str>,
    /// The part that it plays.
    pub layer: Layer,
    /// What the agent makes of it.
    pub state: FileState,
    /// Why it is unreadable or discarded, or which of its entries are skipped.
    pub problems: Vec<Problem>,
    /// Its text, without a byte order mark. Spans point into this.
    pub text: String,
    /// Its content, also if it is discarded, as far as a forgiving parser can tell.
    pub document: Option<Node>,
}

/// A change to the rules of one file.
#[derive(Debug, Clone, Default)]
pub struct RuleEdit<'a> {
    /// Rules that go, each with the texts, if any, that take its place and action.
    pub replaced: Vec<(&'a Rule, &'a [String])>,
    /// Rules that come after all others.
    pub added: Vec<&'a Rule>,
}

/// What an agent makes of a settings file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileState {
    /// There is no such file.
    Absent,
    /// It is in force.
    Loaded,
    /// The agent rejects it. Its policy tells whether any deny rule is kept.
    Discarded,
    /// leastwise could not read it, so what it holds is unknown.
    Unreadable,
}

/// Something wrong with a file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// The line, counted from 1, if the problem has one.
    pub line: Option<u32>,
    /// The cause, as a lower-case clause. It may name the user's keys, but quotes no value.
    pub message: String,
}

impl Problem {
    pub(crate) fn at(node: &Node, message: impl Into<String>) -> Self {
        Self { line: Some(node.line), message: message.into() }
    }
}

impl SettingsFile {
    /// A file in `state` that has no content.
    pub fn blank(path: &str, layer: Layer, state: FileState) -> Self {
        Self { path: path.into(), layer, state, problems: Vec::new(), text: String::new(), document: None }
    }

    /// A file or directory that could not be read.
    pub fn unreadable(path: &str, layer: Layer, error: &io::Error) -> Self {
        let problems = vec![Problem { line: None, message: format!("it cannot be read: {error}") }];
        Self { problems, ..Self::blank(path, layer, FileState::Unreadable) }
    }

    /// Reads a file and hands its bytes to `parse`, once for each machine.
    pub fn load(machine: &Machine, path: &str, layer: Layer, parse: fn(&str, Layer, &[u8]) -> Self) -> Arc<Self> {
        machine.cached(&format!("{}:{path}", layer.name()), || match machine.read(path, LARGEST_SETTINGS) {
            Ok(Some(bytes)) => parse(path, layer, &bytes),
            Ok(None) => Self::blank(path, layer, FileState::Absent),
            Err(error) => Self::unreadable(path, layer, &error),
        })
    }

    /// A file of which `parse` makes a document, or that the agent discards.
    pub(crate) fn parsed(
        path: &str,
        layer: Layer,
        bytes: &[u8],
        parse: impl FnOnce(&str) -> Result<Option<Node>, Problem>,
    ) -> Self {
        let text = String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).into_owned();
        let parsed = match bytes {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                Err(Problem { line: None, message: "it is saved as UTF-16, not UTF-8".into() })
            }
            _ => parse(&text),
        };
        let file = Self { text, ..Self::blank(path, layer, FileState::Loaded) };
        match parsed {
            Ok(document) => Self { document, ..file },
            Err(problem) => file.discarded_for(vec![problem]),
        }
    }

    /// The same file, discarded if there are any `problems`.
    pub(crate) fn discarded_for(self, problems: Vec<Problem>) -> Self {
        if problems.is_empty() { self } else { Self { state: FileState::Discarded, problems, ..self } }
    }

    /// The files at `paths`, and those that `lookup` adds, highest rank first.
    pub(crate) fn gather(
        agent: &dyn Agent,
        machine: &Machine,
        lookup: &Lookup<'_>,
        paths: &[(String, Layer)],
        parse: fn(&str, Layer, &[u8]) -> Self,
    ) -> Vec<Arc<Self>> {
        let named = lookup.extra_for(agent).map(|source| Arc::new(parse(&source.path, source.layer, &source.bytes)));
        let mut files: Vec<_> =
            paths.iter().map(|(path, layer)| Self::load(machine, path, *layer, parse)).chain(named).collect();
        files.sort_by_key(|file| file.layer);
        files
    }

    /// A rule that stands in this file at `node`.
    pub(crate) fn rule(&self, text: String, action: Decision, node: &Node) -> Rule {
        Rule { text, action, layer: self.layer, file: self.path.clone(), line: node.line }
    }

    /// Its content, if the agent uses it.
    pub fn in_force(&self) -> Option<&Node> {
        self.document.as_ref().filter(|_| self.state == FileState::Loaded)
    }
}
