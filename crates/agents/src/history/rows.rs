//! A history as compact rows that point back into their files.

use std::sync::Arc;

use jiff::Timestamp;
use leastwise_model::{Action, AgentVersion, Call, Decision, Mode};

use super::{CallOrigin, Log};
use crate::{AGENTS, Agent};

/// Everything that a scan found. Each list of rows is in order of time, and holds each event once.
#[derive(Default)]
pub struct History {
    /// The files, in order of path.
    pub logs: Vec<Log>,
    /// The calls.
    pub calls: Vec<CallRow>,
    /// The runs of hooks, if they were asked for.
    pub hooks: Vec<HookRun>,
    /// The prompts that a person typed, if hooks were asked for.
    pub prompts: Vec<Prompt>,
    /// What the watcher saw, if there was one.
    pub sightings: Vec<Sighting>,
    /// The circumstances that rows share.
    pub contexts: Vec<Context>,
    /// The id of each session, as its agent wrote it.
    pub sessions: Vec<String>,
    /// Where sessions started.
    pub projects: Vec<Project>,
    /// The projects that a filter on projects removed.
    pub excluded_projects: Vec<Project>,
    /// What could not be read, in order of file and line.
    pub damage: Vec<Damage>,
    /// How many further copies of calls were left out.
    pub duplicates: usize,
}

impl History {
    /// The circumstances of a row.
    pub fn context(&self, place: Place) -> &Context {
        &self.contexts[place.context as usize]
    }

    /// The id of the session that a row belongs to.
    pub fn session(&self, place: Place) -> &str {
        &self.sessions[self.context(place).session]
    }

    /// How many lines of the logs could not be used.
    pub fn bad_lines(&self) -> usize {
        self.damage.iter().filter(|it| it.kind != DamageKind::Joined).map(|it| it.lines).sum()
    }

    /// How many logs, or folders of them, could not be read.
    pub fn unreadable_logs(&self) -> usize {
        self.damage.iter().filter(|it| matches!(it.kind, DamageKind::Unreadable(_))).count()
    }
}

/// A directory in which an agent was started.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Project {
    /// The agent's name.
    pub agent: &'static str,
    /// In the form of [`leastwise_model::path`]; empty if the log does not say.
    pub directory: String,
}

impl Project {
    /// The agent of that name.
    pub fn owner(&self) -> &'static dyn Agent {
        AGENTS.into_iter().find(|agent| agent.name() == self.agent).unwrap_or(AGENTS[0])
    }
}

/// What a run of rows has in common.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Context {
    /// An index into [`History::logs`].
    pub log: usize,
    /// An index into [`History::sessions`]. A subagent belongs to the session that started it.
    pub session: usize,
    /// An index into [`History::projects`].
    pub project: usize,
    /// The shell's directory, in the form of [`leastwise_model::path`].
    pub cwd: String,
    /// The agent's release; empty if the log does not say.
    pub version: String,
    /// The permission mode, if the log records it.
    pub mode: Option<Mode>,
    /// Whether a subagent acted.
    pub subagent: bool,
    /// Who showed the prompts.
    pub host: leastwise_model::Host,
}

impl Context {
    /// The release whose behaviour applies: the one in the log, or the newest if the log names none.
    pub fn agent_version(&self) -> AgentVersion {
        self.version.parse().unwrap_or(AgentVersion::LATEST)
    }
}

/// When a row happened, and where it is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Milliseconds since 1970.
    pub millis: i64,
    /// An index into [`History::contexts`]. These follow the order of the files.
    pub context: u32,
    /// The line of the log, counted from 1.
    pub line: u32,
}

impl Place {
    /// The day on which it happened, in UTC.
    pub fn day(self) -> jiff::civil::Date {
        self.time().to_zoned_datetime(jiff::tz::TimeZone::UTC).date()
    }

    /// When it happened.
    pub fn time(self) -> Timestamp {
        Timestamp::from_millisecond(self.millis).unwrap_or_default()
    }
}

/// A digest of an id from a log. It is the same on every machine and in every release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u64);

impl Id {
    /// The digest of `id`.
    pub fn of(id: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(id))
    }

    /// An id for the `n`th thing inside this one.
    #[must_use]
    pub fn part(self, n: u64) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64_with_seed(&n.to_le_bytes(), self.0))
    }
}

/// One call, joined to its outcome.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallRow {
    /// Unique in its history. It equals `logged_id` unless an earlier call has that id too.
    pub id: Id,
    /// The id in the log, which hook runs and sightings refer to. Different calls can share it.
    pub logged_id: Id,
    /// When and where.
    pub place: Place,
    /// What the log says happened.
    pub outcome: Outcome,
    /// What the agent's permission check decided, where the log records it. `Ask` means that a person was asked.
    pub recorded: Option<Decision>,
    pub(super) origin: CallOrigin,
    /// The call in one allocation: half the memory of a [`Call`].
    pub(super) packed: Box<[u8]>,
}

impl CallRow {
    /// The call.
    pub fn call(&self) -> Call {
        // INVARIANT: `Sink::call` packed these bytes from a `Call`.
        postcard::from_bytes(&self.packed).unwrap_or_else(|_| Call::new("", Action::Other))
    }

    /// How large the call is.
    pub fn bytes(&self) -> usize {
        self.packed.len()
    }

    /// Takes an outcome found elsewhere, unless it already has one.
    pub(super) fn settle(&mut self, outcome: Outcome, recorded: Option<Decision>) {
        if self.outcome == Outcome::Unknown {
            (self.outcome, self.recorded) = (outcome, recorded);
        }
    }

    /// Becomes the original of two copies, with whatever either knows of the outcome.
    /// Returns whether the other was a true duplicate, and not just a note about the call.
    pub(super) fn absorb(&mut self, other: &mut Self) -> bool {
        if (other.origin.is_echo, other.place) < (self.origin.is_echo, self.place) {
            std::mem::swap(self, other);
        }
        self.settle(other.outcome, other.recorded);
        !other.origin.is_echo
    }
}

/// What the log says happened to a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    /// It ran and succeeded.
    Ran,
    /// It ran and failed.
    Failed,
    /// The settings denied it.
    Denied,
    /// The person refused it.
    Refused,
    /// The person stopped it to give other instructions, which is no verdict on the command. It may have started.
    Interrupted,
    /// It needed approval, and nobody was there to give it.
    Unanswered,
    /// A classifier stopped it.
    StoppedByClassifier,
    /// A hook stopped it.
    StoppedByHook,
    /// The agent dropped it before any permission check: its input was invalid, or another call of the reply was stopped.
    Dropped,
    /// The log holds no result.
    Unknown,
}

impl Outcome {
    /// Every outcome.
    pub const ALL: [Self; 10] = [
        Self::Ran,
        Self::Failed,
        Self::Denied,
        Self::Refused,
        Self::Interrupted,
        Self::Unanswered,
        Self::StoppedByClassifier,
        Self::StoppedByHook,
        Self::Dropped,
        Self::Unknown,
    ];

    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ran => "ran",
            Self::Failed => "failed",
            Self::Denied => "denied",
            Self::Refused => "refused",
            Self::Interrupted => "interrupted",
            Self::Unanswered => "unanswered",
            Self::StoppedByClassifier => "stopped-by-classifier",
            Self::StoppedByHook => "stopped-by-hook",
            Self::Dropped => "dropped",
            Self::Unknown => "unknown",
        }
    }

    /// Whether the call is known to have run, successfully or not.
    pub fn ran(self) -> bool {
        matches!(self, Self::Ran | Self::Failed)
    }

    /// `Ask` if it could only come of a prompt: all that the logs of most agents record of the permission check.
    pub(crate) fn shows_prompt(self) -> Option<Decision> {
        matches!(self, Self::Refused | Self::Unanswered).then_some(Decision::Ask)
    }

    /// Whether a person, a rule, a classifier or a hook said no.
    pub fn vetoed(self) -> bool {
        matches!(self, Self::Denied | Self::Refused | Self::StoppedByClassifier | Self::StoppedByHook)
    }
}

/// A trace of a hook. One run can leave several, of different status.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HookRun {
    /// The same for every copy of the record.
    pub id: Id,
    /// When and where.
    pub place: Place,
    /// Which hook ran, and for what. Runs share it.
    pub label: Arc<HookLabel>,
    /// Shared by all hooks of one event. For an event about a call, it is that call's id.
    pub occasion: Option<Id>,
    /// How it ended.
    pub status: HookStatus,
    /// Its exit code.
    pub exit_code: Option<i32>,
    /// How long it took.
    pub duration_ms: Option<u32>,
}

/// What many runs of a hook have in common.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct HookLabel {
    /// The event, such as `PreToolUse`.
    pub event: String,
    /// What the event was about, such as the tool's name; may be empty.
    pub subject: String,
    /// The hook's command, if the record names it.
    pub command: Option<String>,
}

/// What a record says of a hook.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HookStatus {
    /// It was started; the record says no more.
    Started,
    /// It succeeded.
    Succeeded,
    /// It produced a message or context. Another record may describe the same run.
    Spoke,
    /// It blocked what it was asked about.
    Blocked,
    /// It failed, and the agent went on.
    Failed,
    /// It was stopped for taking too long.
    TimedOut,
    /// It was interrupted.
    Cancelled,
}

/// A prompt that a person typed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Prompt {
    /// The same for every copy of the record.
    pub id: Id,
    /// When and where.
    pub place: Place,
}

/// Something that a [`super::Watcher`] saw in bulk text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sighting {
    /// The call whose input or result held it; for other text, the record.
    pub id: Id,
    /// When and where.
    pub place: Place,
    /// The kind of text.
    pub within: TextKind,
    /// What was seen.
    pub mark: Mark,
}

/// A watcher's note. Both numbers mean what the watcher wants them to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark {
    /// The kind of thing.
    pub kind: u32,
    /// Tells things of one kind apart.
    pub fingerprint: u64,
}

/// Where bulk text stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TextKind {
    /// What the person typed, pasted or attached.
    Prompt,
    /// A call's input, written content included.
    Input,
    /// A call's result.
    Result,
    /// What the model said.
    Reply,
}

/// Part of a history that could not be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Damage {
    /// The file or folder.
    pub path: std::path::PathBuf,
    /// The first line affected; 0 for the whole file.
    pub line: u32,
    /// How many of its lines are affected in this way.
    pub lines: usize,
    /// What is wrong.
    pub kind: DamageKind,
}

/// What is wrong with part of a history.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DamageKind {
    /// A line is cut short, or is not a JSON object.
    #[error("torn, or not a JSON record")]
    Invalid,
    /// Whole records share a line. They were read.
    #[error("records with no line break between them, read all the same")]
    Joined,
    /// A line is past the limit.
    #[error("longer than 256 MB")]
    TooLong,
    /// The system's reason for not opening or reading it.
    #[error("{0}")]
    Unreadable(String),
}
