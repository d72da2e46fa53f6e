//! A file of calls that outlives the agents' own logs: a header, then one JSON record a call.

use std::path::Path;

use jiff::Timestamp;
use leastwise_model::{Action, Call, Decision, Host, secret};
use rayon::iter::Either::{Left, Right};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::coverage::MAX_DAMAGED_LINES;
use super::resolve::intern;
use super::{CallOrigin, CallRow, Context, Damage, DamageKind, History, Id, Log, Outcome, Place, Project};
use crate::Agent;

const VERSION: u32 = 1;
/// Stands for a secret value. It is a plain word, so that a command line parses as before.
const WITHHELD: &str = "withheld";
/// Inputs that hold a file's contents or a prompt, be it one word.
const CONTENTS: [&str; 8] =
    ["content", "old_string", "new_string", "oldString", "newString", "new_source", "prompt", "description"];

/// Why a file cannot serve as a ledger.
#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    /// It has no header.
    #[error("line 1: it is not a ledger")]
    Foreign,
    /// It is of a later version.
    #[error("it has version {0}, which needs a newer leastwise")]
    Newer(u32),
    /// A record could not be written.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

#[derive(Serialize, Deserialize)]
struct Header {
    leastwise_ledger: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    /// The logged id, which different calls can share.
    id: u64,
    outcome: String,
    recorded: Option<Decision>,
    millis: i64,
    line: u32,
    context: Circumstances,
    call: Call,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Circumstances {
    agent: String,
    session: String,
    project: String,
    cwd: String,
    version: String,
    mode: Option<String>,
    subagent: bool,
    in_app: bool,
}

/// Gives `history` the calls of `agents` that only `ledger` still has, and returns what to append to `ledger`.
pub fn exchange(
    history: &mut History,
    ledger: &[u8],
    file: &Path,
    agents: &[&'static dyn Agent],
) -> Result<Vec<u8>, LedgerError> {
    let mut addition = Vec::new();
    let text = ledger.strip_prefix("\u{feff}".as_bytes()).unwrap_or(ledger);
    let lines: Vec<_> = text.par_split(|byte| *byte == b'\n').collect();
    if text.is_empty() {
        addition = line_of(&Header { leastwise_ledger: VERSION })?;
    } else {
        let Header { leastwise_ledger } = serde_json::from_slice(lines[0]).map_err(|_| LedgerError::Foreign)?;
        if leastwise_ledger > VERSION {
            return Err(LedgerError::Newer(leastwise_ledger));
        }
    }
    let numbered = lines.par_iter().enumerate().skip(1).filter(|(_, line)| !line.trim_ascii().is_empty());
    let (records, torn): (Vec<Record>, Vec<usize>) =
        numbered.partition_map(|(at, line)| serde_json::from_slice(line).map_or(Right(at + 1), Left));
    history.damage.extend(torn.first().map(|&line| Damage {
        path: file.to_owned(),
        line: line as u32,
        lines: torn.len(),
        kind: DamageKind::Invalid,
    }));

    if torn.len() as u64 > MAX_DAMAGED_LINES {
        history.damage.push(Damage::unreadable(file, format!("{} of its lines are not ledger records", torn.len())));
    }

    let (matches, only_kept) = match_records(history, &records);
    for (row, record) in history.calls.iter_mut().zip(&matches) {
        record.inspect(|record| row.settle(record.outcome(), record.recorded));
    }
    let new = history.calls.par_iter().zip(matches).filter_map(|(row, record)| match record {
        None => Some(Record::of(history, row)),
        Some(record) if record.outcome() == row.outcome => None,
        Some(record) => {
            Some(Record { outcome: row.outcome.name().to_owned(), recorded: row.recorded, ..record.clone() })
        }
    });
    let new: Vec<_> = new.map(|record| line_of(&record)).collect::<Result<_, _>>()?;
    // A last line that was torn must not spoil the next.
    addition.extend((!new.is_empty() && !text.is_empty() && !text.ends_with(b"\n")).then_some(b'\n'));
    addition.extend(new.concat());

    restore(history, &only_kept, file, agents);
    Ok(addition)
}

/// The record of each call of `history`, and the records of no call in order of time.
fn match_records<'a>(history: &History, records: &'a [Record]) -> (Vec<Option<&'a Record>>, Vec<&'a Record>) {
    // A call is written again when its outcome changes, so its last record counts.
    let mut seen = FxHashSet::default();
    let latest =
        records.iter().rev().filter(|it| seen.insert((it.id, it.millis, it.line, &it.context.session, &it.call)));
    let mut by_position = FxHashMap::<_, Vec<_>>::default();
    for record in latest {
        by_position.entry((record.id, record.millis, record.line, &*record.context.session)).or_default().push(record);
    }
    // Matching by position comes first: it is cheap, and does not depend on what a release masks.
    let take_by_position = |row: &CallRow| {
        by_position.get_mut(&(row.logged_id.0, row.place.millis, row.place.line, history.session(row.place)))?.pop()
    };
    let mut matches: Vec<_> = history.calls.iter().map(take_by_position).collect();

    // A copy in a resumed session stands elsewhere than the deleted original.
    let mut by_id = FxHashMap::<_, Vec<_>>::default();
    for record in by_position.into_values().flatten() {
        by_id.entry(record.id).or_default().push(record);
    }
    for (row, matched) in history.calls.iter().zip(&mut matches).filter(|(_, matched)| matched.is_none()) {
        let Some(candidates) = by_id.get_mut(&row.logged_id.0) else { continue };
        let call = without_secrets(row.call());
        let is_copy = |record: &&Record| match (record.millis == row.place.millis, row.origin.has_sequential_id) {
            (true, false) => record.call.tool == call.tool,
            (false, true) => false,
            _ => record.call == call,
        };
        *matched = candidates.iter().position(is_copy).map(|index| candidates.swap_remove(index));
    }
    let mut unmatched: Vec<_> = by_id.into_values().flatten().collect();
    unmatched.par_sort_unstable_by_key(|record| (record.millis, record.id, record.line, &record.context.session));
    (matches, unmatched)
}

fn line_of(record: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    Ok(line)
}

fn restore(history: &mut History, records: &[&Record], file: &Path, agents: &[&'static dyn Agent]) {
    let mut sessions = history.sessions.iter().cloned().zip(0..).collect();
    let mut projects = history.projects.iter().cloned().zip(0..).collect();
    let (mut contexts, mut logs) = (FxHashMap::default(), FxHashMap::default());
    let mut used_ids: FxHashSet<_> = history.calls.iter().map(|row| row.id).collect();
    for record in records {
        let it = &record.context;
        let Some(agent) = agents.iter().find(|agent| agent.name() == it.agent) else { continue };
        let context = *contexts.entry(it).or_insert_with(|| {
            let log = *logs.entry(agent.name()).or_insert_with(|| {
                let (path, modified, reader) = (file.to_owned(), Timestamp::default(), agent.log_reader());
                history.logs.push(Log { path, folder: String::new(), bytes: 0, modified, reader });
                history.logs.len() - 1
            });
            let project = Project { agent: agent.name(), directory: it.project.clone() };
            history.contexts.push(Context {
                log,
                session: intern(&mut sessions, &mut history.sessions, it.session.clone()),
                project: intern(&mut projects, &mut history.projects, project),
                cwd: it.cwd.clone(),
                version: it.version.clone(),
                mode: it.mode.as_deref().and_then(|name| agent.mode(name)),
                subagent: it.subagent,
                host: if it.in_app { Host::App } else { Host::Terminal },
            });
            history.contexts.len() as u32 - 1
        });
        let mut row = CallRow {
            id: Id(record.id),
            logged_id: Id(record.id),
            place: Place { millis: record.millis, context, line: record.line },
            outcome: record.outcome(),
            recorded: record.recorded,
            origin: CallOrigin::default(),
            packed: postcard::to_extend(&record.call, Vec::new()).unwrap_or_default().into(),
        };
        while !used_ids.insert(row.id) {
            row.derive_unique_id();
        }
        history.calls.push(row);
    }
    history.calls.par_sort_by_key(|row| (row.place, row.id));
}

impl Record {
    fn of(history: &History, row: &CallRow) -> Self {
        let context = history.context(row.place);
        let project = &history.projects[context.project];
        Self {
            id: row.logged_id.0,
            outcome: row.outcome.name().to_owned(),
            recorded: row.recorded,
            millis: row.place.millis,
            line: row.place.line,
            context: Circumstances {
                agent: project.agent.to_owned(),
                session: history.session(row.place).to_owned(),
                project: project.directory.clone(),
                cwd: context.cwd.clone(),
                version: context.version.clone(),
                mode: context.mode.map(|mode| mode.0.to_owned()),
                subagent: context.subagent,
                in_app: context.host == Host::App,
            },
            call: without_secrets(row.call()),
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::ALL.into_iter().find(|it| it.name() == self.outcome).unwrap_or(Outcome::Unknown)
    }
}

fn without_secrets(mut call: Call) -> Call {
    match &mut call.action {
        Action::Shell(_, text)
        | Action::Read(text)
        | Action::Search(text)
        | Action::Write(text)
        | Action::Fetch(text)
        | Action::Delegate(text)
        | Action::Skill(text) => withhold(text),
        Action::Mcp { .. } | Action::Other => {}
    }
    call.parameters.retain(|(name, value)| !is_writing(name, value));
    for (name, value) in &mut call.parameters {
        if secret::is_secret_name(name) {
            *value = WITHHELD.to_owned();
        }
        withhold(value);
    }
    call
}

/// Whether an input is something written, as opposed to an option, a place or a search, by which rules decide.
fn is_writing(name: &str, value: &str) -> bool {
    let may_have_spaces = name.ends_with("path") || matches!(name, "workdir" | "pattern" | "query" | "command");
    CONTENTS.contains(&name) || (value.contains(char::is_whitespace) && !may_have_spaces)
}

fn withhold(text: &mut String) {
    *text = leastwise_model::without_secrets(text, WITHHELD);
}
