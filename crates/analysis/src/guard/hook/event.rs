//! Past calls as the events that a hook reads.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use leastwise_agents::Machine;
use leastwise_agents::history::compression::open_decompressed;
use leastwise_agents::history::lines::MAX_LINE_BYTES;
use leastwise_agents::history::{CallRow, History, Id};
use leastwise_model::{Action, Call, Dialect};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::Hook;

#[derive(Default)]
pub(super) struct Events {
    /// Each as one line of JSON, in order of time.
    pub distinct: Vec<String>,
    /// Each call, and the position of its event.
    pub calls: Vec<(Id, usize)>,
    pub relocated: usize,
    pub abridged: usize,
}

impl Events {
    pub fn new(hook: &Hook<'_>, history: &History, machine: &Machine) -> Self {
        let is_wanted = |call: &Call| match hook.tools {
            [] => matches!(call.action, Action::Shell(..)),
            tools => tools.iter().any(|it| it == "all" || [&*call.tool, tool_name(call)].contains(&&**it)),
        };
        let calls: Vec<_> = history.calls.iter().map(|row| (row, row.call())).filter(|(_, it)| is_wanted(it)).collect();
        let bulky = calls.iter().filter(|(_, call)| !matches!(call.action, Action::Shell(..)));
        let mut inputs = logged_inputs(history, bulky.map(|(row, _)| *row));
        let (mut events, mut positions) = (Self::default(), FxHashMap::default());
        let mut directories: FxHashMap<&str, Option<PathBuf>> = FxHashMap::default();
        for (row, call) in &calls {
            let context = history.context(row.place);
            let located = || machine.locate(&context.cwd).filter(|it| it.is_dir());
            let directory = directories.entry(&context.cwd).or_insert_with(located);
            events.relocated += usize::from(directory.is_none());
            let cwd = directory.as_deref().unwrap_or(hook.stand_in).to_string_lossy();
            let input = inputs.remove(&row.id).unwrap_or_else(|| {
                events.abridged += usize::from(!matches!(call.action, Action::Shell(..)));
                main_input(call)
            });
            let key = (tool_name(call), input.to_string(), cwd.to_string());
            let position = *positions.entry(key).or_insert_with(|| {
                let event = json!({
                    "hook_event_name": "PreToolUse",
                    "session_id": history.session(row.place),
                    "transcript_path": history.logs[context.log].path.to_string_lossy(),
                    "cwd": cwd,
                    "permission_mode": context.mode.map_or("default", |mode| mode.0),
                    "tool_name": tool_name(call),
                    "tool_input": input,
                    "tool_use_id": format!("replay_{:016x}", row.id.0),
                });
                events.distinct.push(format!("{event}\n"));
                events.distinct.len() - 1
            });
            events.calls.push((row.id, position));
        }
        events
    }
}

/// Hooks know a command line by these names, whatever its agent calls the tool.
fn tool_name(call: &Call) -> &str {
    match call.action {
        Action::Shell(Dialect::Bash, _) => "Bash",
        Action::Shell(Dialect::PowerShell, _) => "PowerShell",
        _ => &call.tool,
    }
}

fn main_input(call: &Call) -> Value {
    let main = match &call.action {
        Action::Shell(_, command) => return json!({"command": command}),
        Action::Read(file) | Action::Write(file) => Some(("file_path", file)),
        Action::Search(path) => Some(("path", path)),
        Action::Fetch(url) => Some(("url", url)),
        _ => None,
    };
    let fields = call.parameters.iter().map(|(key, value)| (key.as_str(), value)).chain(main);
    fields.map(|(key, value)| (key.to_owned(), Value::from(value.as_str()))).collect::<Map<_, _>>().into()
}

/// The whole inputs of `rows`, written content included, read again from their lines, if those still hold them.
fn logged_inputs<'a>(history: &History, rows: impl Iterator<Item = &'a CallRow>) -> FxHashMap<Id, Value> {
    let mut rows_by_log: BTreeMap<&Path, BTreeMap<u32, Vec<&CallRow>>> = BTreeMap::new();
    for row in rows {
        let log = &history.logs[history.context(row.place).log].path;
        rows_by_log.entry(log).or_default().entry(row.place.line).or_default().push(row);
    }
    let mut inputs = FxHashMap::default();
    for (log, rows_by_line) in rows_by_log {
        // Only a regular file: a pipe that has taken its place would never open.
        let Some(file) = log.is_file().then(|| open_decompressed(log).ok()).flatten() else { continue };
        let (mut file, mut next) = (BufReader::new(file), 1);
        for (number, rows) in rows_by_line {
            let skipped = (next..number).all(|_| file.skip_until(b'\n').is_ok_and(|length| length > 0));
            let mut line = Vec::new();
            if !skipped || file.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line).is_err() {
                break;
            }
            next = number + 1;
            let record = serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line));
            let record = record.unwrap_or_default();
            inputs.extend(rows.iter().filter_map(|row| Some((row.id, input_in(&record, row.logged_id)?.clone()))));
        }
    }
    inputs
}

fn input_in(value: &Value, id: Id) -> Option<&Value> {
    match value {
        Value::Object(_) if value["id"].as_str().is_some_and(|it| Id::of(it.as_bytes()) == id) => value.get("input"),
        Value::Object(fields) => fields.values().find_map(|inner| input_in(inner, id)),
        Value::Array(items) => items.iter().find_map(|inner| input_in(inner, id)),
        _ => None,
    }
}
