use std::cell::OnceCell;
use std::sync::Arc;

use leastwise_model::{Action, AgentVersion, Call, Dialect, Host, Mode};
use leastwise_shell::Script;

/// The facts about files that a decision can depend on. Paths are in the form of [`leastwise_model::path`].
pub trait FileSystem: Sync {
    /// Where `path` leads, if a symbolic link in it makes that somewhere else.
    fn follow_links(&self, path: &str) -> Option<String>;

    /// Whether `path` is a directory.
    fn is_directory(&self, path: &str) -> bool;

    /// Whether there is anything at `path`.
    fn exists(&self, _path: &str) -> bool {
        false
    }

    /// The text of a small file that configures the agent, such as a skill.
    fn text(&self, _path: &str) -> Option<Arc<str>> {
        None
    }
}

/// A file system with nothing on it, for decisions that must not depend on a machine.
pub struct NoFiles;

impl FileSystem for NoFiles {
    fn follow_links(&self, _: &str) -> Option<String> {
        None
    }

    fn is_directory(&self, _: &str) -> bool {
        false
    }
}

/// A call in its circumstances. Reuse one across policies and modes: its command line is parsed once.
pub struct Request<'a> {
    /// The call.
    pub call: &'a Call,
    /// The mode it is made in.
    pub mode: Mode,
    /// What the agent runs in; a terminal unless set.
    pub host: Host,
    /// The release that the log names for this call, or [`AgentVersion::LATEST`]. A policy's pinned release overrides it.
    pub version: AgentVersion,
    /// The shell's current directory, which need not be where the session started.
    pub cwd: &'a str,
    /// The files around it.
    pub files: &'a dyn FileSystem,
    /// Asks what the settings grant, and not what happens: no mode suspends a rule, no guard overrules one, and a
    /// rule for a whole tool speaks for the other tools that do the same.
    pub(crate) as_granted: bool,
    /// The request that this one was made from, which holds the parse.
    original: Option<&'a dyn Parsed>,
    script: OnceCell<Script<'a>>,
}

impl<'a> Request<'a> {
    /// A request whose command line is not yet parsed.
    pub fn new(call: &'a Call, mode: Mode, cwd: &'a str, files: &'a dyn FileSystem) -> Self {
        Self {
            call,
            mode,
            host: Host::Terminal,
            version: AgentVersion::LATEST,
            cwd,
            files,
            as_granted: false,
            original: None,
            script: OnceCell::new(),
        }
    }

    /// The same request, with the agent in `host`.
    #[must_use]
    pub fn hosted_by(self, host: Host) -> Self {
        Self { host, ..self }
    }

    /// The same request, made by the release `version`.
    #[must_use]
    pub fn with_version(self, version: AgentVersion) -> Self {
        Self { version, ..self }
    }

    /// The file that the call writes and, for a patch, the further ones among its parameters.
    pub(crate) fn written_files(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        let first = if let Action::Write(file) = &self.call.action { Some(file) } else { None };
        first.into_iter().chain(self.call.parameters.iter().filter(|(key, _)| key == "path").map(|(_, file)| file))
    }

    /// The same call in another mode. The two share one parse.
    pub fn in_mode(&self, mode: Mode) -> Request<'_> {
        Request { mode, original: Some(self), script: OnceCell::new(), ..*self }
    }

    /// The parsed command line, if the call runs one in Bash.
    pub fn script(&self) -> Option<&Script<'a>> {
        if let Some(original) = self.original {
            return original.parsed();
        }
        match &self.call.action {
            Action::Shell(Dialect::Bash, command) => Some(self.script.get_or_init(|| Script::parse(command))),
            _ => None,
        }
    }
}

/// A request of any lifetime, which its cell would otherwise pin.
trait Parsed {
    fn parsed(&self) -> Option<&Script<'_>>;
}

impl Parsed for Request<'_> {
    fn parsed(&self) -> Option<&Script<'_>> {
        self.script()
    }
}
