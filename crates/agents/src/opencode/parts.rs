//! The parts of a message, which every generation of OpenCode's history holds in much the same form.

use jiff::Timestamp;
use leastwise_model::{Call, Mode};
use leastwise_policy::opencode::modes;
use memchr::memmem;

use super::calls;
use crate::history::json::Json;
use crate::history::{CallOrigin, Id, Outcome, Sink, TextKind};
use crate::input::Input;
use crate::neutral;

/// An error says what it is within this many bytes.
const HEAD_BYTES: usize = 160;

/// What a part takes from its message.
#[derive(Default)]
pub(super) struct Message {
    pub directory: String,
    pub agent: String,
    pub is_users: bool,
    pub time: Option<Timestamp>,
}

impl Message {
    pub fn read(json: Json<'_>, directory: &str) -> Self {
        let [agent, mode, role, time] = json.pick(["agent", "mode", "role", "time"]);
        Self {
            directory: directory.to_owned(),
            agent: agent.or(mode).and_then(Json::text).unwrap_or_default().into(),
            is_users: role.is_some_and(|role| role.word() == b"user"),
            time: time.and_then(|time| time.get("created")?.time()),
        }
    }

    pub fn mode(&self) -> Option<Mode> {
        modes::named(&self.agent).or((!self.agent.is_empty()).then_some(modes::CUSTOM))
    }
}

/// Whether anything that is wanted could be in the part.
pub(super) fn is_wanted(part: Json<'_>, sink: &Sink<'_>) -> bool {
    sink.wants.watcher.is_some() || part.get("type").is_some_and(|kind| kind.word() == b"tool")
}

pub(super) fn read(part: Json<'_>, message: &Message, sink: &mut Sink<'_>) {
    let [tool, name, call_id, id, state, time, text] =
        part.pick(["tool", "name", "callID", "id", "state", "time", "text"]);
    let Some((tool, state)) = tool.or(name).and_then(Json::text).zip(state) else {
        if let Some(text) = text.filter(|_| sink.wants.watcher.is_some()) {
            let (id, place) = (Id::of(part.raw()), sink.place(message.time));
            sink.text(id, place, if message.is_users { TextKind::Prompt } else { TextKind::Reply }, text);
        }
        return;
    };
    let [status, input, output, content, error, metadata, own_time] =
        state.pick(["status", "input", "output", "content", "error", "metadata", "time"]);
    let time = own_time.or(time).and_then(|time| time.get("start").or(time.get("created"))?.time()).or(message.time);
    // Some providers number calls from 0 in each reply, and a fork or an upgrade gives copies new ids of their own.
    let id = Id::of(call_id.or(id).map_or(&[][..], Json::word)).part(time.unwrap_or_default().as_millisecond() as u64);
    let [exit, inner] = metadata.map_or([None; 2], |it| it.pick(["exit", "toolCalls"]));
    let mut made: Vec<_> = inner.into_iter().flat_map(Json::items).map(inner_call).collect();
    if made.is_empty() {
        let outcome = outcome(status, error, exit);
        made.extend(neutral::for_each_file(calls::from_fields(&tool, Input(input))).map(|call| (call, outcome)));
    }
    for (at, (mut call, outcome)) in (0..).zip(made) {
        call.parameters
            .extend((message.mode() == Some(modes::CUSTOM)).then(|| (modes::AGENT.to_owned(), message.agent.clone())));
        sink.move_to(&message.directory, call.parameter("workdir"));
        let (id, place) = (if at == 0 { id } else { id.part(at) }, sink.place(time));
        sink.call(id, place, &call, CallOrigin::default());
        sink.result(id, outcome, outcome.shows_prompt());
    }
    let place = sink.place(time);
    for (within, text) in [(TextKind::Input, input), (TextKind::Result, output.or(content))] {
        text.into_iter().for_each(|text| sink.text(id, place, within, text));
    }
}

/// A call that a script of version 2 made.
fn inner_call(json: Json<'_>) -> (Call, Outcome) {
    let name = json.text_of("tool").unwrap_or_default().replacen('.', "_", 1);
    (calls::from_fields(&name, Input(json.get("input"))), outcome(json.get("status"), json.get("error"), None))
}

fn outcome(status: Option<Json<'_>>, error: Option<Json<'_>>, exit: Option<Json<'_>>) -> Outcome {
    let error = error.map_or(&[][..], Json::raw);
    let says = |words: &str| memmem::find(&error[..error.len().min(HEAD_BYTES)], words.as_bytes()).is_some();
    match status.map_or(&[][..], Json::word) {
        b"completed" if exit.is_none_or(|code| code.raw() == b"0") => Outcome::Ran,
        b"completed" => Outcome::Failed,
        b"error" if says("non-interactive run") || says("nobody is present") => Outcome::Unanswered,
        b"error" if says("with the following feedback") => Outcome::Interrupted,
        b"error" if says("user rejected permission") || says("user declined") => Outcome::Refused,
        b"error" if says("has specified a rule") || says("permission.rejected") => Outcome::Denied,
        b"error" if says("invalid arguments") => Outcome::Dropped,
        b"error" => Outcome::Failed,
        _ => Outcome::Unknown,
    }
}
