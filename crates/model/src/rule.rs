use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Decision;

/// A permission rule as written, and where.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Rule {
    /// The rule in its agent's syntax.
    pub text: String,
    /// What it does to the calls it matches.
    pub action: Decision,
    /// The kind of file it stands in.
    pub layer: Layer,
    /// That file, in the form of [`crate::path`].
    pub file: Arc<str>,
    /// Its line, counted from 1.
    pub line: u32,
}

/// A rule's position in its policy's list of rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId(pub usize);

/// Where settings come from, highest rank first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    /// Set by an administrator.
    Managed,
    /// A file named on the command line.
    Extra,
    /// One person's settings for one project.
    Local,
    /// A project's committed settings.
    Project,
    /// One person's settings for every project.
    User,
}

impl Layer {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Managed => "managed",
            Self::Extra => "extra",
            Self::Local => "local",
            Self::Project => "project",
            Self::User => "user",
        }
    }

    /// Whether its settings apply only where their file is, and not in every project.
    pub fn is_of_project(self) -> bool {
        matches!(self, Self::Project | Self::Local)
    }
}

/// What a rule is about, in words that hold for every agent.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// One simple command, as rules see it: without wrappers or redirections.
    Command(String),
    /// A whole command line that no wildcard can approve.
    CommandLine(String),
    /// Reading an absolute path or, in a rule to be written, a file of this name in any project.
    Read(String),
    /// Writing an absolute path.
    Write(String),
    /// Fetching from a host.
    Domain(String),
    /// Starting a subagent of this type.
    Delegate(String),
    /// Running this skill.
    Skill(String),
    /// Any use of this tool.
    Tool(String),
}

/// How much a rule covers of its [`Target`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reach {
    /// The target alone.
    Exact,
    /// Also what extends it: further arguments, files below a directory, subdomains.
    Below,
}
