//! An audit as it is stored, for `diff` and `merge`: docs/schemas/snapshot.schema.json.
//!
//! Its text comes from files that anyone may have written, so it is masked again when shown.

mod downscope;

use std::path::Path;

use anyhow::{Context, bail};
use jiff::Timestamp;
use leastwise_files::{Access, read_text, save};
use leastwise_model::{Decision, Layer, Masked, Severity};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::public::{public_rule, public_words};

pub const VERSION: u32 = 1;
const LARGEST: u64 = 1 << 30;

/// The keys that it shares with `audit --json` have the same meaning, so that report reads as a snapshot too.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Snapshot {
    #[serde(default)]
    pub snapshot_version: u32,
    pub machine: Option<String>,
    pub taken: Option<Timestamp>,
    /// Whether it holds only public names and hashes.
    #[serde(default)]
    pub shared: bool,
    /// A hash that tells which salt it was made with.
    pub salt: Option<String>,
    /// Whether it was converted from downscope, whose checks and suggestions are not ours.
    #[serde(default)]
    pub from_downscope: bool,
    /// Hashes of a few of its calls. Snapshots that have one in common count the same history.
    #[serde(default)]
    pub call_hashes: Vec<String>,
    pub totals: Totals,
    pub window: Window,
    pub prompts: Prompts,
    pub rules: Vec<Rule>,
    pub missing: Vec<Gap>,
    pub refused: Vec<Gap>,
    pub suggestions: Vec<Suggestion>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Totals {
    pub calls: u64,
    pub sessions: u64,
    pub projects: u64,
    pub bad_lines: u64,
    pub unreadable_files: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Window {
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Prompts {
    pub recorded: u64,
    pub inferred: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rule {
    pub rule: String,
    pub agent: String,
    pub action: Decision,
    pub layer: Layer,
    pub file: String,
    pub line: u32,
    pub status: Status,
    pub uses: u64,
    /// A salted hash of its real text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// For a project's rule, the repository's name or hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Unknown,
    Dead,
    Unused,
    Used,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gap {
    pub what: String,
    pub prompts: u64,
    pub approved: u64,
    pub refused: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Suggestion {
    pub rule: String,
    pub calls: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub severity: Severity,
    pub title: String,
    pub count: u64,
    /// `settings` or `history`.
    pub source: String,
}

/// What `merge --save-snapshot` writes.
#[derive(Serialize, Deserialize)]
pub struct Bundle {
    pub snapshot_version: u32,
    pub members: Vec<Member>,
}

/// A snapshot, with the name of the file that it came in.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Member {
    pub snapshot: Snapshot,
    pub name: String,
}

/// The keys that tell what a file is.
#[derive(Deserialize)]
struct Marks {
    snapshot_version: Option<u32>,
    schema_version: Option<u32>,
    downscope_version: Option<IgnoredAny>,
    members: Option<IgnoredAny>,
    rules: Option<IgnoredAny>,
    window: Option<IgnoredAny>,
}

/// Checks the value of `--machine`. Names that are masked alike would count as one machine.
pub fn machine_name(name: &str) -> Result<String, &'static str> {
    let is_usable = !name.trim().is_empty() && Masked::new(name).as_str() == name;
    is_usable.then(|| name.to_owned()).ok_or("expected a plain name such as `ann-laptop`, and no address or secret")
}

/// Makes reports write this user's home as `~`, which a snapshot of downscope spells out.
pub fn hide_own_home() {
    leastwise_agents::Machine::current().iter().for_each(|machine| leastwise_model::hide_home(machine.home()));
}

/// The snapshots in `file`: one, or those of a bundle. The inner error says why it is some other kind of file.
pub fn read(file: &Path) -> anyhow::Result<Result<Vec<Member>, String>> {
    let members = || {
        let text = match read_text(file, LARGEST) {
            Err(error) if error.kind() == std::io::ErrorKind::InvalidData => return Ok(Err(error.to_string())),
            text => text?,
        };
        let bytes = text.as_bytes();
        let marks: Marks = match serde_json::from_slice(bytes) {
            Ok(marks) => marks,
            Err(error) => return Ok(Err(error.to_string())),
        };
        let is_audit = marks.rules.is_some() && marks.window.is_some();
        let mut snapshot: Snapshot = match marks.snapshot_version.or(marks.schema_version.filter(|_| is_audit)) {
            Some(version) if version > VERSION => bail!("it has version {version}, which needs a newer leastwise"),
            Some(_) if marks.members.is_some() => return Ok(Ok(serde_json::from_slice::<Bundle>(bytes)?.members)),
            Some(_) => serde_json::from_slice(bytes)?,
            None if marks.downscope_version.is_some() => downscope::read(bytes)?,
            None => return Ok(Err("write one with `--save-snapshot`".to_owned())),
        };
        // An audit's JSON does not say whether it is shared, but then its files are numbered.
        snapshot.shared |= marks.snapshot_version.is_none() && snapshot.rules.iter().any(|it| it.file.starts_with('<'));
        Ok(Ok(vec![Member { snapshot, name: file.file_stem().unwrap_or_default().to_string_lossy().into_owned() }]))
    };
    members().with_context(|| format!("cannot read `{}`", file.display()))
}

/// Writes a snapshot or a bundle.
pub fn write(file: &Path, stored: &impl Serialize) -> anyhow::Result<()> {
    let text = serde_json::to_string(stored)? + "\n";
    if let Some(leak) = leastwise_model::Leak::find(&text) {
        return Err(leastwise_report::RenderError::Withheld(leak).into());
    }
    save(file, text.as_bytes(), Access::Ordinary).with_context(|| format!("cannot write `{}`", file.display()))?;
    crate::output::notice(&format!("wrote {}", file.display()));
    Ok(())
}

impl Snapshot {
    /// Two snapshots name a rule alike only if they agree in this.
    pub fn naming(&self) -> (Option<&str>, bool) {
        (self.salt.as_deref(), self.shared && self.salt.is_none())
    }

    pub fn prompts(&self) -> u64 {
        self.prompts.recorded.saturating_add(self.prompts.inferred)
    }

    /// How its text is shown in a report that may be shared.
    pub fn wording(&self, share: bool) -> Wording {
        Wording { hides: share && !self.shared }
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Dead => "dead",
            Self::Unused => "unused",
            Self::Used => "used",
        }
    }
}

impl Rule {
    /// What tells it from other rules of its file.
    pub fn identity(&self) -> &str {
        self.key.as_deref().unwrap_or(&self.rule)
    }
}

/// Shows the text of one snapshot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wording {
    hides: bool,
}

impl Wording {
    pub fn rule(self, text: &str) -> Masked {
        if self.hides { public_rule(text) } else { Masked::new(text) }
    }

    pub fn gap(self, what: &str) -> Masked {
        match what {
            _ if !self.hides || what.ends_with(" the project") && !what.contains('/') => Masked::new(what),
            rule if rule.starts_with(char::is_uppercase) || rule.starts_with("mcp__") => public_rule(rule),
            command => public_words(command),
        }
    }

    pub fn private(self, text: &str, stand_in: &'static str) -> Masked {
        if self.hides { stand_in.into() } else { Masked::new(text) }
    }
}
