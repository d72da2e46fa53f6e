//! The flags that say whose settings to read.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use anyhow::{Context, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use leastwise_agents::{AGENTS, Agent, Extension, LARGEST_SETTINGS, Machine, Source, portable};
use leastwise_files::read_file;
use leastwise_model::{AgentVersion, Layer, hide_home, path};

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct SettingsArgs {
    /// Read a copied home directory, and nothing outside it
    #[arg(long, value_name = "DIR")]
    pub home: Option<PathBuf>,

    /// Read managed settings from below DIR, as DIR/etc/claude-code [env: LEASTWISE_SYSTEM_ROOT]
    #[arg(long, value_name = "DIR")]
    pub system_root: Option<PathBuf>,

    /// The directory that the agent starts in [default: the current one]
    #[arg(long, value_name = "DIR")]
    pub project_root: Option<PathBuf>,

    /// A settings file that counts besides those the agent finds; may be repeated
    #[arg(long, value_name = "FILE", alias = "settings-file")]
    pub settings: Vec<PathBuf>,

    /// A file of MCP servers that counts besides those the agent finds; may be repeated
    #[arg(long, value_name = "FILE")]
    pub mcp_config: Vec<PathBuf>,

    /// Decide as this release does, as in `2.1.358` or `codex=0.177.4`; may be repeated [default: the release in each log, else the newest]
    #[arg(long, value_name = "[AGENT=]VERSION", value_parser = parse_version_pin)]
    agent_version: Vec<VersionPin>,
}

/// One value of `--agent-version`.
#[derive(Clone, Copy)]
struct VersionPin {
    /// `None` stands for the agent that `--agent` selects.
    agent: Option<&'static dyn Agent>,
    version: AgentVersion,
}

fn parse_version_pin(text: &str) -> anyhow::Result<VersionPin> {
    let Some((name, version)) = text.split_once('=') else {
        return Ok(VersionPin { agent: None, version: text.parse()? });
    };
    let agent = AGENTS.into_iter().find(|agent| agent.name() == name);
    let agent = agent.with_context(|| format!("expected one of {} before `=`", AGENTS.map(Agent::name).join(", ")))?;
    Ok(VersionPin { agent: Some(agent), version: version.parse()? })
}

impl SettingsArgs {
    /// Applies `--agent-version` to `machine`. A value that names no agent applies to the first of `selected_agents`.
    pub fn pin_versions(&self, machine: Machine, selected_agents: &[&'static dyn Agent]) -> Machine {
        let default_agent = selected_agents.first().unwrap_or(&AGENTS[0]);
        // Reversed, so that the last value for an agent wins.
        let pins = self.agent_version.iter().rev().map(|pin| (pin.agent.unwrap_or(*default_agent).name(), pin.version));
        machine.with_pinned_versions(pins.collect())
    }

    /// The machine to read. From here on, reports write its home as `~`.
    pub fn machine(&self) -> anyhow::Result<Machine> {
        let mut machine = self.home.as_deref().map_or_else(Machine::current, Machine::copied)?;
        if let Some(root) = self.system_root.clone().or(env::var_os("LEASTWISE_SYSTEM_ROOT").map(PathBuf::from)) {
            fs::read_dir(&root).with_context(|| format!("cannot open the system root `{}`", root.display()))?;
            machine = machine.with_system_root(root);
        }
        hide_home(machine.home());
        if let Some(copy) = machine.locate(machine.home()).filter(|_| machine.is_copy()) {
            hide_home(&portable(&copy));
        }
        Ok(machine)
    }

    /// The machine, for a command that rests on the user's own files: a mistyped place would read as an empty one.
    pub fn own_machine(&self) -> anyhow::Result<Machine> {
        let machine = self.machine()?;
        if let Some(directory) = machine.variable_path("CLAUDE_CONFIG_DIR") {
            anyhow::ensure!(
                machine.exists(&directory),
                "`CLAUDE_CONFIG_DIR` names `{directory}`, which does not exist"
            );
        }
        if let Some(home) = self.home.as_ref().filter(|home| !home.join(".claude").exists()) {
            let has = |name: &str| home.join(name).exists();
            anyhow::ensure!(
                !(home.ends_with(".claude") || has("projects") && (has("settings.json") || has("history.jsonl"))),
                "`{}` is Claude Code's own folder, not a home: name the directory that holds `.claude`, or set `CLAUDE_CONFIG_DIR`",
                home.display()
            );
        }
        Ok(machine)
    }

    /// The directory that the agent starts in, as the agent would call it.
    pub fn directory(&self, machine: &Machine) -> anyhow::Result<String> {
        let Some(root) = &self.project_root else {
            return Ok(machine.path_of(Path::new(".")).unwrap_or_else(|| machine.home().to_owned()));
        };
        // In a copied home, a project can also be named as it was on the original machine.
        let name = root.to_string_lossy();
        let is_absolute = root.has_root() || path::has_drive(&name);
        let original = machine.locate(&path::resolve("/", &name)).filter(|_| machine.is_copy() && is_absolute);
        let native = original.as_deref().unwrap_or(root);
        fs::read_dir(native).with_context(|| format!("cannot open the project root `{}`", root.display()))?;
        machine.path_of(native).ok_or_else(|| anyhow!("the project root `{}` is outside `--home`", root.display()))
    }

    /// The servers of `--mcp-config`, as `agent` reads them.
    pub fn mcp_configs(&self, machine: &Machine, agent: &dyn Agent) -> anyhow::Result<Vec<Arc<Extension>>> {
        Ok(self.read_mcp_configs(machine)?.iter().map(|source| Arc::new(agent.mcp_config(source))).collect())
    }

    /// The files of `--mcp-config`.
    pub fn read_mcp_configs(&self, machine: &Machine) -> anyhow::Result<Vec<Source>> {
        self.mcp_config.iter().map(|file| source(machine, file, Layer::Extra)).collect()
    }

    /// Each `--settings` and `--mcp-config` flag with its value.
    pub fn list_file_flags(&self) -> impl Iterator<Item = (&'static str, &PathBuf)> {
        let settings = self.settings.iter().map(|file| ("--settings", file));
        settings.chain(self.mcp_config.iter().map(|file| ("--mcp-config", file)))
    }

    /// The files of `--settings`.
    pub fn extra(&self, machine: &Machine) -> anyhow::Result<Vec<Source>> {
        self.settings.iter().map(|file| source(machine, file, Layer::Extra)).collect()
    }
}

/// A settings file that the user named, to play the part of `layer`.
pub fn source(machine: &Machine, file: &Path, layer: Layer) -> anyhow::Result<Source> {
    let read = || -> io::Result<Source> {
        let bytes = read_file(file, LARGEST_SETTINGS)?;
        let path = machine.path_of(file).unwrap_or(portable(&std::path::absolute(file)?));
        Ok(Source { path, layer, bytes })
    };
    read().with_context(|| format!("cannot read the settings file `{}`", file.display()))
}

/// A file of `--settings` counts for the agent that it is written for, so that must be one of `agents`.
pub fn ensure_owned(files: &[Source], agents: &[&dyn Agent]) -> anyhow::Result<()> {
    for (file, owner) in files.iter().map(|file| (&file.path, leastwise_agents::owner_of(file))) {
        let is_read = agents.iter().any(|agent| agent.name() == owner.name());
        anyhow::ensure!(is_read, "`{file}` holds settings of {}: pass `--agent {}`", owner.title(), owner.name());
    }
    Ok(())
}

/// Parses the value of `--agent`.
pub fn agent_parser() -> impl TypedValueParser<Value = &'static dyn Agent> {
    PossibleValuesParser::new(AGENTS.map(Agent::name))
        .try_map(|name| AGENTS.into_iter().find(|agent| agent.name() == name).ok_or("no such agent"))
}
