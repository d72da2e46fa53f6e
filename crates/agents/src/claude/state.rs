//! Claude Code's directory and its state file, `~/.claude.json`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use leastwise_model::{Layer, path};
use serde::Deserialize;

use crate::{Machine, SettingsFile};

const LARGEST_STATE: u64 = 1 << 30;

/// Where Claude Code keeps user settings, transcripts and plugins.
pub fn config_directory(machine: &Machine) -> String {
    machine.variable_path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| path::resolve(machine.home(), ".claude"))
}

/// The file that holds workspace trust and personal MCP servers.
pub(crate) fn state_file(machine: &Machine) -> String {
    path::resolve(machine.variable_path("CLAUDE_CONFIG_DIR").as_deref().unwrap_or(machine.home()), ".claude.json")
}

/// The directories that Claude Code knows, and whether the user has trusted each.
pub(super) struct Trust {
    directories: BTreeMap<String, bool>,
    /// The state file, if it cannot be read here. Claude Code may be able to.
    pub unreadable: Option<Arc<SettingsFile>>,
}

impl Trust {
    /// Without a valid state file, Claude Code trusts nothing.
    pub fn of(machine: &Machine) -> Arc<Self> {
        #[derive(Default, Deserialize)]
        struct State {
            #[serde(default)]
            projects: BTreeMap<String, Project>,
        }
        #[derive(Deserialize)]
        struct Project {
            #[serde(default, rename = "hasTrustDialogAccepted")]
            trusted: Option<bool>,
        }
        machine.cached("", || {
            let (file, mut unreadable) = (state_file(machine), None);
            let bytes = machine.read(&file, LARGEST_STATE).unwrap_or_else(|error| {
                unreadable = Some(Arc::new(SettingsFile::unreadable(&file, Layer::User, &error)));
                None
            });
            let bytes = bytes.unwrap_or_default();
            let state: State =
                serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes)).unwrap_or_default();
            let mut trust = BTreeMap::new();
            // Windows spells one directory in several ways.
            for (directory, project) in state.projects {
                *trust.entry(path::resolve("/", &directory)).or_default() |= project.trusted == Some(true);
            }
            Self { directories: trust, unreadable }
        })
    }

    pub fn covers(&self, directory: &str) -> bool {
        self.directories.get(directory) == Some(&true)
    }
}

/// The directories in the state file or, failing those, at the head of a few transcripts.
pub(super) fn recorded_directories(machine: &Machine) -> Vec<String> {
    let known: Vec<String> = Trust::of(machine).directories.keys().cloned().collect();
    if !known.is_empty() {
        return known;
    }
    let folders = machine.list(&path::resolve(&config_directory(machine), "projects")).unwrap_or_default();
    let first_directory = |folder: &String| {
        let files = machine.list(folder).ok()?;
        files.iter().filter(|file| file.ends_with(".jsonl")).take(3).find_map(|file| first_cwd(machine, file))
    };
    folders.iter().filter_map(first_directory).take(16).collect()
}

fn first_cwd(machine: &Machine, transcript: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Record {
        cwd: String,
    }
    let file = File::open(machine.locate(transcript).filter(|native| native.is_file())?).ok()?;
    let mut lines = BufReader::new(file.take(1 << 20)).split(b'\n').map_while(Result::ok);
    lines.find_map(|line| serde_json::from_slice::<Record>(&line).ok()).map(|record| path::resolve("/", &record.cwd))
}
