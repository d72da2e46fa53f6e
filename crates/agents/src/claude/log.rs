//! Claude Code's transcripts, from 1.0 on.

mod hooks;
mod outcome;
mod record;
mod saved;

use std::io;
use std::ops::Range;
use std::path::Path;

use leastwise_model::{Mode, path};
use leastwise_policy::claude::modes;

use self::record::{Block, Record};
use super::{Claude, calls, config_directory};
use crate::history::json::Json;
use crate::history::{
    CallOrigin, Circumstances, DamageKind, Id, Log, LogReader, Outcome, Place, Prompt, Sink, TextKind,
    is_sequential_id, lines,
};
use crate::input::Input;
use crate::{Agent, Machine};

/// The current log directory and, if it exists, the one that some 1.0 releases used.
pub(super) fn find_directories(machine: &Machine) -> Vec<String> {
    let current = path::resolve(&config_directory(machine), "projects");
    let config_home =
        machine.variable_path("XDG_CONFIG_HOME").unwrap_or_else(|| path::resolve(machine.home(), ".config"));
    let legacy = path::resolve(&config_home, "claude/projects");
    let has_legacy = machine.variable("CLAUDE_CONFIG_DIR").is_none()
        && machine.may_exist(&legacy)
        && machine.resolve_links(&legacy) != machine.resolve_links(&current);
    [current].into_iter().chain(has_legacy.then_some(legacy)).collect()
}

/// Reads the files below `projects/`.
pub(super) struct Transcripts;

impl LogReader for Transcripts {
    fn agent(&self) -> &'static str {
        Claude.name()
    }

    fn is_log(&self, path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"))
            && !path.parent().is_some_and(|directory| directory.ends_with(saved::DIRECTORY))
    }

    fn splits(&self, _: &Log) -> bool {
        true
    }

    fn read(&self, log: &Log, bytes: Range<u64>, sink: &mut Sink<'_>) -> io::Result<()> {
        let mut reader = Reader::new(log, bytes.start);
        lines::read_file(log, bytes, sink, |json, sink| reader.record(json, sink))
    }
}

/// What is carried from one record to the next.
struct Reader<'a> {
    log: &'a Log,
    in_subagent_file: bool,
    /// The session, directory, version and entry point as last written, and whether a subagent acted.
    last: Option<([Vec<u8>; 4], bool)>,
    /// A call that changes the mode if it succeeds. The log itself notes that only at the next prompt.
    switch: Option<(Id, Option<Mode>)>,
    /// The calls that the person has refused since the model last spoke.
    refused_calls: Vec<Id>,
    /// The last id made up for something that has none.
    spare_id: Id,
}

impl<'a> Reader<'a> {
    fn new(log: &'a Log, start: u64) -> Self {
        let in_subagent_file = log.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"agent-"))
            || log.path.parent().is_some_and(|folder| folder.ends_with("subagents"));
        let spare_id = Id::of(log.path.as_os_str().as_encoded_bytes()).part(start);
        Self { log, in_subagent_file, last: None, switch: None, refused_calls: Vec::new(), spare_id }
    }

    fn record(&mut self, json: Json<'_>, sink: &mut Sink<'_>) {
        let mut record = Record::read(json);
        sink.note_record(record.is_known());
        if let Some(mode) = record.mode.filter(|_| !record.sidechain || self.in_subagent_file) {
            sink.set_mode(mode.text().and_then(|name| modes::named(&name)));
        }
        match record.kind {
            b"assistant" | b"user" | b"" => self.message(&record, false, sink),
            b"call-started" => self.call(&record, &Block::read(json), true, sink),
            b"progress" | b"attachment" | b"system" => {
                let detail = record.detail;
                // Where a subagent's own file is gone, these copies of its messages are the only trace.
                if let Some(inner) = detail.filter(|_| record.kind == b"progress").and_then(|data| data.get("message"))
                {
                    record.nest(inner);
                    self.message(&record, true, sink);
                    return;
                }
                if sink.wants.hooks || (record.kind == b"attachment" && detail.is_some_and(hooks::is_failure)) {
                    hooks::read(json, &record, sink, |sink| (self.id(record.uuid), self.place(&record, sink)));
                }
                if let Some(attachment) = detail.filter(|_| sink.wants.watcher.is_some()) {
                    let (id, place) = (self.id(record.uuid), self.place(&record, sink));
                    sink.text(id, place, TextKind::Prompt, attachment);
                }
            }
            _ => {}
        }
    }

    fn message(&mut self, record: &Record<'_>, echo: bool, sink: &mut Sink<'_>) {
        let Some(content) = record.message.and_then(|message| message.get("content")) else { return };
        let mut is_prose = true;
        for block in content.items().map(Block::read) {
            match block.kind {
                b"tool_use" => self.call(record, &block, echo, sink),
                b"tool_result" => self.result(record, &block, sink),
                _ => continue,
            }
            is_prose = false;
        }
        if !self.refused_calls.is_empty() && !echo {
            if record.kind == b"assistant" {
                self.refused_calls.clear();
            } else if is_prose && record.is_typed(content) {
                self.refused_calls.drain(..).for_each(|id| sink.mark_interrupted(id));
            }
        }
        if is_prose && (sink.wants.hooks || sink.wants.watcher.is_some()) {
            let (id, place) = (self.id(record.uuid), self.place(record, sink));
            let from_user = record.kind == b"user";
            sink.text(id, place, if from_user { TextKind::Prompt } else { TextKind::Reply }, content);
            if sink.wants.hooks && from_user && !self.in_subagent_file && record.is_typed(content) {
                sink.prompt(Prompt { id, place });
            }
        }
    }

    fn call(&mut self, record: &Record<'_>, block: &Block<'_>, echo: bool, sink: &mut Sink<'_>) {
        let (id, place) = (self.id(block.id), self.place(record, sink));
        let tool = block.name.and_then(Json::text).unwrap_or_default();
        match &*tool {
            "EnterPlanMode" => self.switch = Some((id, Some(modes::PLAN))),
            "ExitPlanMode" => self.switch = Some((id, None)),
            _ => {}
        }
        let origin = CallOrigin { is_echo: echo, has_sequential_id: is_sequential_id(block.id) };
        sink.call(id, place, &calls::from_fields(&tool, Input(block.input)), origin);
        if let Some(input) = block.input {
            sink.text(id, place, TextKind::Input, input);
        }
    }

    fn result(&mut self, record: &Record<'_>, block: &Block<'_>, sink: &mut Sink<'_>) {
        let id = self.id(block.id);
        let (outcome, recorded) = outcome::read(block, record.decision);
        sink.result(id, outcome, recorded);
        if outcome == Outcome::Refused && outcome::ends_turn(block) {
            self.refused_calls.push(id);
        }
        if let Some((_, mode)) = self.switch.take_if(|(call, _)| *call == id).filter(|_| outcome == Outcome::Ran) {
            sink.set_mode(mode);
        }
        if sink.wants.watcher.is_some() {
            let place = self.place(record, sink);
            // The full result mostly repeats what the model was shown.
            let whole = record.full_result.filter(|it| !it.raw().starts_with(b"{"));
            let parts = record.full_result.into_iter().flat_map(Json::fields).map(|(_, value)| value).chain(whole);
            let further = parts.filter(|part| block.content.is_none_or(|shown| shown.raw() != part.raw()));
            for text in block.content.into_iter().chain(further) {
                sink.text(id, place, TextKind::Result, text);
            }
            match block.content.and_then(|content| saved::output(&self.log.path, content)) {
                Some(Ok(text)) => sink.plain_text(id, place, TextKind::Result, &text),
                Some(Err(error)) => sink.damage(DamageKind::Unreadable(format!("a saved result: {error}"))),
                None => {}
            }
        }
    }

    fn id(&mut self, written: &[u8]) -> Id {
        if written.is_empty() {
            self.spare_id = self.spare_id.part(0);
            return self.spare_id;
        }
        Id::of(written)
    }

    fn place(&mut self, record: &Record<'_>, sink: &mut Sink<'_>) -> Place {
        let written = [record.session, record.cwd, record.version, record.entrypoint]
            .map(|field| field.map_or(&[][..], Json::word));
        let subagent = record.sidechain || self.in_subagent_file;
        if self.last.as_ref().is_none_or(|last| last.0 != written || last.1 != subagent) {
            self.last = Some((written.map(<[u8]>::to_vec), subagent));
            sink.enter(self.circumstances(record, subagent));
        }
        sink.place(jiff::fmt::temporal::DateTimeParser::new().parse_timestamp(record.timestamp).ok())
    }

    fn circumstances(&self, record: &Record<'_>, subagent: bool) -> Circumstances {
        let text =
            |field: Option<Json<'_>>| field.and_then(Json::text).filter(|text| !text.is_empty()).map(String::from);
        let cwd = text(record.cwd).unwrap_or_default();
        let in_our_form =
            |directory: &str| if directory.is_empty() { String::new() } else { path::resolve("/", directory) };
        Circumstances {
            session: text(record.session).unwrap_or_else(|| self.log.get_file_stem()),
            project: in_our_form(start_directory(&cwd, &self.log.folder).unwrap_or_default()),
            cwd: in_our_form(&cwd),
            version: text(record.version).unwrap_or_default(),
            subagent,
            in_app: record.entrypoint.is_some_and(|it| it.word() != b"cli"),
        }
    }
}

/// The directory at or above `cwd` that `folder` is named after: where the session started.
/// The name has a `-` for each UTF-16 unit that is not a letter or digit, so it cannot be read backwards.
fn start_directory<'a>(cwd: &'a str, folder: &str) -> Option<&'a str> {
    let mut rest = folder;
    for (at, character) in cwd.char_indices() {
        if rest.is_empty() {
            return matches!(character, '/' | '\\').then(|| &cwd[..at]);
        }
        rest = if character.is_ascii_alphanumeric() {
            rest.strip_prefix(character)?
        } else {
            rest.strip_prefix(&"--"[..character.len_utf16()])?
        };
    }
    rest.is_empty().then_some(cwd)
}
