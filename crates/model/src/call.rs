use serde::{Deserialize, Serialize};

/// One use of a tool, reduced to what a permission decision can depend on.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    /// The tool, as its agent names it.
    pub tool: String,
    /// What the call does, in words that hold for every agent.
    pub action: Action,
    /// The other short scalar inputs, by name, for rules such as `Agent(model:opus)`.
    pub parameters: Vec<(String, String)>,
}

impl Call {
    /// A call with no further parameters.
    pub fn new(tool: impl Into<String>, action: Action) -> Self {
        Self { tool: tool.into(), action, parameters: Vec::new() }
    }

    /// The value of a parameter, if the call has it.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// What a call does. Paths are as the call gave them: perhaps relative, perhaps in Windows form.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    /// Runs a command line in that shell.
    Shell(Dialect, String),
    /// Reads this file.
    Read(String),
    /// Lists or searches this file or directory.
    Search(String),
    /// Creates or changes this file.
    Write(String),
    /// Fetches this URL.
    Fetch(String),
    /// Calls a tool of an MCP server.
    Mcp {
        /// The server, spelled as in the tool's name.
        server: String,
        /// The tool, without the server.
        tool: String,
    },
    /// Starts a subagent of this type.
    Delegate(String),
    /// Runs this skill.
    Skill(String),
    /// Anything else: only the tool's name and its parameters matter.
    Other,
}

/// The language of a command line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    /// Bash and its relatives.
    Bash,
    /// PowerShell.
    PowerShell,
}
