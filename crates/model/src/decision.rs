use std::fmt;

use serde::{Deserialize, Serialize};

/// What happens to a call. Ordered from loosest to strictest, so combining parts is a `max`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// It runs with no prompt.
    Allow,
    /// A person, or in auto mode a classifier, is asked first.
    Ask,
    /// It is stopped.
    Deny,
}

impl Decision {
    /// Every decision, loosest first.
    pub const ALL: [Self; 3] = [Self::Allow, Self::Ask, Self::Deny];

    /// The word that settings and reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A permission mode, under the name its agent gives it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Mode(pub &'static str);

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// What an agent runs in. Some agents are stricter when another program answers their prompts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    /// Its own terminal interface, or a script with nobody to ask.
    #[default]
    Terminal,
    /// An editor extension, a desktop app, or a program on its SDK.
    App,
}
