//! Gemini CLI's sessions: journals of one record a line, and the single documents of older releases.
//!
//! A journal's removals are not applied: a call that was rewound did run.

use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use leastwise_files::read_file;
use leastwise_model::{Action, path};
use memchr::memmem;
use rustc_hash::FxHashSet;

use super::{Gemini, calls};
use crate::Agent;
use crate::history::compression::{get_original_path, read_decompressed};
use crate::history::json::{Json, Outline};
use crate::history::{CallOrigin, Circumstances, DamageKind, Id, Log, LogReader, Outcome, Sink, TextKind, lines};
use crate::input::{Input, LONGEST_PARAMETER};

/// A command's status follows its output within this many bytes of the end.
const FOOTER_BYTES: usize = 160;

/// Reads the files in `tmp/*/chats/`.
pub(super) struct Sessions;

fn chats_folder(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).take(2).find(|folder| folder.ends_with("chats"))
}

impl LogReader for Sessions {
    fn agent(&self) -> &'static str {
        Gemini.name()
    }

    fn is_log(&self, path: &Path) -> bool {
        path.extension().is_some_and(|it| it == "jsonl" || it == "json") && chats_folder(path).is_some()
    }

    fn splits(&self, _: &Log) -> bool {
        false
    }

    fn read(&self, log: &Log, bytes: Range<u64>, sink: &mut Sink<'_>) -> io::Result<()> {
        let chats = chats_folder(&log.path);
        let marker = chats.map(|chats| chats.with_file_name(".project_root"));
        let marker = marker.filter(|it| fs::symlink_metadata(it).is_ok_and(|it| !it.is_symlink())).and_then(|it| {
            let unread = |error| sink.damage(DamageKind::Unreadable(format!("its `.project_root`: {error}")));
            read_file(&it, 1 << 20).map_err(unread).ok()
        });
        let project = marker.map(|it| path::resolve("/", String::from_utf8_lossy(&it).trim())).unwrap_or_default();
        // A subagent's folder is named after the session that started it.
        let parent = log.path.parent().filter(|folder| Some(*folder) != chats).and_then(Path::file_name);
        let session = parent.map_or_else(|| log.get_file_stem(), |name| name.to_string_lossy().into_owned());
        let circumstances =
            Circumstances { session, cwd: project.clone(), project, subagent: parent.is_some(), ..Default::default() };
        sink.enter(circumstances.clone());
        let mut reader = Reader { circumstances, seen: FxHashSet::default() };
        if get_original_path(&log.path).extension().is_some_and(|it| it == "jsonl") {
            return lines::read_file(log, bytes, sink, |json, sink| reader.record(json, sink, &mut |_, _| {}));
        }
        let (text, mut outline, mut counted) = (read_decompressed(&log.path)?, Outline::default(), 0);
        let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text);
        let document = outline.of(text);
        sink.next_line();
        for record in document.records() {
            reader.record(record, sink, &mut |message, sink| {
                memchr::memchr_iter(b'\n', text.get(counted..message.offset()).unwrap_or_default())
                    .for_each(|_| sink.next_line());
                counted = message.offset();
            });
        }
        if document.is_broken() {
            sink.damage(DamageKind::Invalid);
        }
        sink.count_line(text.len(), !document.is_broken());
        Ok(())
    }
}

struct Reader {
    circumstances: Circumstances,
    /// A message is written again each time that one of its calls moves on.
    seen: FxHashSet<Id>,
}

impl Reader {
    /// `reach` is told of each message in a list before it is read.
    fn record(&mut self, json: Json<'_>, sink: &mut Sink<'_>, reach: &mut dyn FnMut(Json<'_>, &mut Sink<'_>)) {
        let keys = ["sessionId", "messages", "$set", "$patch", "id", "type", "timestamp", "content", "toolCalls"];
        let [session, messages, set, patch, id, kind, time, content, calls] = json.pick(keys);
        sink.note_record(session.is_some() && kind.is_none() || set.or(patch).or(calls).is_some());
        if let Some(session) = session.and_then(Json::text).filter(|_| !self.circumstances.subagent) {
            self.circumstances.session = session.into();
            self.circumstances.subagent = json.get("kind").is_some_and(|kind| kind.word() == b"subagent");
            sink.enter(self.circumstances.clone());
        }
        let listed = messages.or_else(|| set?.get("messages")).or_else(|| patch?.get("updates"));
        for message in listed.into_iter().flat_map(Json::items) {
            reach(message, sink);
            let [id, kind, time, content, calls] = message.pick(["id", "type", "timestamp", "content", "toolCalls"]);
            self.message([id, kind, time, content, calls], sink);
        }
        self.message([id, kind, time, content, calls], sink);
    }

    fn message(&mut self, [id, kind, time, content, calls]: [Option<Json<'_>>; 5], sink: &mut Sink<'_>) {
        let id = Id::of(id.map_or(&[][..], Json::word));
        for call in calls.into_iter().flat_map(Json::items) {
            self.call(id, call, time, sink);
        }
        // A user's message that holds a result only repeats it.
        let is_prose = |content: &Json<'_>| content.items().all(|part| part.get("functionResponse").is_none());
        if let Some(content) = content.filter(|content| sink.wants.watcher.is_some() && is_prose(content)) {
            let within = if kind.is_some_and(|it| it.word() == b"user") { TextKind::Prompt } else { TextKind::Reply };
            let place = sink.place(time.and_then(Json::time));
            sink.text(id, place, within, content);
        }
    }

    fn call(&mut self, message: Id, json: Json<'_>, time: Option<Json<'_>>, sink: &mut Sink<'_>) {
        let [id, name, arguments, status, result] = json.pick(["id", "name", "args", "status", "result"]);
        let id = Id::of(id.map_or(&[][..], Json::word)).part(message.0);
        let is_new = self.seen.insert(id);
        if is_new {
            let call =
                calls::from_fields(&name.and_then(Json::text).unwrap_or_default(), Input(arguments), LONGEST_PARAMETER);
            let has_directory = matches!(call.action, Action::Shell(..)) && !self.circumstances.cwd.is_empty();
            let directory =
                arguments.filter(|_| has_directory).and_then(|it| it.text_of("dir_path").or(it.text_of("directory")));
            sink.move_to(&self.circumstances.cwd, directory.as_deref());
            let place = sink.place(time.and_then(Json::time));
            sink.call(id, place, &call, CallOrigin::default());
        }
        let response = result.and_then(|it| it.items().next()?.get("functionResponse")?.get("response"));
        let is_shell = name.is_some_and(|name| name.word() == b"run_shell_command");
        let outcome = outcome(status.map_or(&[][..], Json::word), response, is_shell);
        sink.result(id, outcome, outcome.shows_prompt());
        if sink.wants.watcher.is_some() {
            let place = sink.place(time.and_then(Json::time));
            for (within, text) in [(TextKind::Input, arguments.filter(|_| is_new)), (TextKind::Result, result)] {
                text.into_iter().for_each(|text| sink.text(id, place, within, text));
            }
        }
    }
}

fn outcome(status: &[u8], response: Option<Json<'_>>, is_shell: bool) -> Outcome {
    let [output, error] =
        response.map_or([None; 2], |it| it.pick(["output", "error"])).map(|it| it.map_or(&[][..], Json::word));
    let says = |words: &str| memmem::find(&error[..error.len().min(FOOTER_BYTES)], words.as_bytes()).is_some();
    match status {
        b"success" => {
            let (footer, mark) = (&output[output.len().saturating_sub(FOOTER_BYTES)..], br"\nExit Code: ");
            let code = memmem::rfind(footer, mark).and_then(|at| footer.get(at + mark.len()));
            if is_shell && code.is_some_and(|code| *code != b'0') { Outcome::Failed } else { Outcome::Ran }
        }
        b"error" if says("denied by policy") => Outcome::Denied,
        b"error" if says("requires user confirmation") => Outcome::Unanswered,
        b"error" if says("Tool execution blocked") => Outcome::StoppedByHook,
        b"error" if says("params must") || says("not found in registry") => Outcome::Dropped,
        b"error" => Outcome::Failed,
        b"cancelled" if says("User denied") || says("User did not allow") => Outcome::Refused,
        // The calls queued behind a refused one.
        b"cancelled" if says("User cancelled operation") => Outcome::Dropped,
        b"cancelled" if says("cancelled by user") || says("User cancelled tool") => Outcome::Interrupted,
        _ => Outcome::Unknown,
    }
}
