//! What the fuzz targets share. Nothing here reads the machine that it runs on.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use leastwise_agents::{AGENTS, Agent, Lookup, Machine, Settings, Source};
use leastwise_model::{Call, Layer, Mode, Verdict};
use leastwise_policy::{NoFiles, Policy, Request};
use tempfile::TempDir;

pub const PROJECT: &str = "/home/dev/shop";

pub static MACHINE: LazyLock<Machine> =
    LazyLock::new(|| Machine::unpacked("/home/dev", [("shop/README.md", "")]).unwrap());

/// One kind of settings file. `seed.py` numbers them alike.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub agent: &'static dyn Agent,
    pub path: &'static str,
}

impl Syntax {
    pub fn numbered(number: u8) -> Self {
        let all = [
            (0, "/home/dev/.claude/settings.json"),
            (1, "/home/dev/.codex/rules/default.rules"),
            (1, "/home/dev/.codex/config.toml"),
            (2, "/home/dev/.gemini/policies/own.toml"),
            (2, "/home/dev/.gemini/settings.json"),
            (3, "/home/dev/.config/opencode/opencode.json"),
            (3, "/home/dev/.config/opencode/agents/build.md"),
        ];
        let (agent, path) = all[usize::from(number) % all.len()];
        Self { agent: AGENTS[agent], path }
    }

    /// Lends `inspect` the lookup that finds only a file of this kind, with `bytes` in it.
    pub fn look_up<R>(self, bytes: &[u8], inspect: impl FnOnce(&Lookup<'_>) -> R) -> R {
        let source = Source { path: self.path.to_owned(), layer: Layer::User, bytes: bytes.to_vec() };
        inspect(&Lookup::only(PROJECT, &[source]))
    }

    pub fn read(self, bytes: &[u8]) -> Settings {
        self.look_up(bytes, |lookup| self.agent.settings(&MACHINE, lookup))
    }
}

/// The parts of an input, which zero bytes divide. Those that it lacks are empty.
pub fn parts<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut parts = input.splitn(N, |byte| *byte == 0);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

pub fn decide(policy: &dyn Policy, call: &Call, mode: Mode) -> Verdict {
    policy.decide(&Request::new(call, mode, PROJECT, &NoFiles))
}

/// A path in this process's own temporary folder.
pub fn scratch(name: &str) -> PathBuf {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    FOLDER.path().join(name)
}

/// Writes a [`scratch`] file, for a reader that takes only paths.
pub fn saved(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = scratch(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}
