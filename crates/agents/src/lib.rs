//! Finds and reads the settings and logs of coding agents.

pub mod history;
pub mod inventory;

mod agent;
pub mod claude;
pub mod clock;
mod code_variables;
mod codex;
mod document;
pub mod editors;
mod executed_paths;
mod extension;
mod gemini;
pub mod git;
mod handlers;
mod input;
pub mod invocation;
pub mod layout;
mod machine;
pub mod makefile;
mod neutral;
mod opencode;
mod repository;
mod settings;
mod splice;
mod yaml;

pub use agent::{AGENTS, Agent, Retention, owner_of};
pub use document::{Node, Value};
pub use extension::{Extension, Extensions, Hook, Launch, Matcher, MatcherTest, Moment, OwnCheck, Server};
pub use inventory::{Lean, Unmodelled};
use machine::Platform;
pub use machine::{Machine, MachineError, portable};
pub use repository::{LARGEST_GIT_FILE, Repository};
pub use settings::{FileState, LARGEST_SETTINGS, Lookup, Problem, RuleEdit, Scope, Settings, SettingsFile, Source};
