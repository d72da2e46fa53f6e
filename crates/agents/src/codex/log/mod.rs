//! Codex's rollouts: with and without an envelope, paginated or not, plain or compressed.

mod outcome;
mod script;

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::path::Path;

use jiff::Timestamp;
use leastwise_model::{Action, Call, path};
use leastwise_policy::codex::{grammar, modes};
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::{Codex, calls};
use crate::history::json::Json;
use crate::history::{CallOrigin, Circumstances, Id, Log, LogReader, Outcome, Sink, TextKind, is_sequential_id, lines};
use crate::input::Input;
use crate::{Agent, neutral};

/// Reads the files below `sessions/` and `archived_sessions/`.
pub(super) struct Rollouts;

impl LogReader for Rollouts {
    fn agent(&self) -> &'static str {
        Codex.name()
    }

    fn is_log(&self, path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == "jsonl")
    }

    fn splits(&self, _: &Log) -> bool {
        false
    }

    fn read(&self, log: &Log, bytes: Range<u64>, sink: &mut Sink<'_>) -> io::Result<()> {
        let mut reader = Reader::default();
        reader.circumstances.session = log.get_file_stem();
        sink.enter(reader.circumstances.clone());
        lines::read_file(log, bytes, sink, |json, sink| reader.record(json, sink))?;
        reader.close_script(Outcome::Unknown, None, sink);
        Ok(())
    }
}

/// What is carried from one record to the next.
#[derive(Default)]
struct Reader {
    circumstances: Circumstances,
    has_header: bool,
    /// Whether each call inside a script leaves an item of its own.
    is_paginated: bool,
    /// Whether the provider numbers its calls.
    has_sequential_ids: bool,
    time: Option<Timestamp>,
    script: Option<Script>,
    /// How many files each unanswered patch touches, if more than one.
    patches: FxHashMap<Id, u64>,
}

/// A code-mode script that has not ended.
struct Script {
    id: Id,
    source: String,
    /// What its items have shown so far.
    seen: Vec<Action>,
}

/// Other agents' ids can be the same words.
fn id_of(written: Option<Json<'_>>) -> Id {
    Id::of(written.map_or(&[][..], Json::word)).part(u64::from(b'x'))
}

impl Reader {
    fn record(&mut self, json: Json<'_>, sink: &mut Sink<'_>) {
        let [time, kind, payload] = json.pick(["timestamp", "type", "payload"]);
        let kind = kind.map_or(&[][..], Json::word);
        let (payload, is_bare) = (payload.unwrap_or(json), payload.is_none());
        sink.note_record(
            !is_bare && matches!(kind, b"session_meta" | b"response_item" | b"turn_context" | b"event_msg"),
        );
        let item = match kind {
            b"event_msg" => payload
                .fields()
                .next()
                .filter(|(key, it)| *key != b"type" || it.word() == b"item_completed")
                .and_then(|_| payload.get("item")),
            _ if is_bare || matches!(kind, b"response_item" | b"session_meta" | b"turn_context") => Some(payload),
            _ => None,
        };
        let Some(item) = item else { return };
        self.time = time.and_then(Json::time).or(self.time);
        match kind {
            b"session_meta" | b"" => self.header(item, sink),
            b"turn_context" => self.turn(item, sink),
            b"event_msg" => self.item(item, sink),
            _ => self.exchange(item, sink),
        }
    }

    /// A fork repeats its parent's header after its own.
    fn header(&mut self, header: Json<'_>, sink: &mut Sink<'_>) {
        let [root, id, cwd, version, source, history] =
            header.pick(["session_id", "id", "cwd", "cli_version", "source", "history_mode"]);
        if id.is_none() || std::mem::replace(&mut self.has_header, true) {
            return;
        }
        sink.note_record(true);
        let subagent = source.and_then(|source| source.get("subagent"));
        let parent = subagent.and_then(|it| it.get("thread_spawn")?.get("parent_thread_id"));
        let text = |field: Option<Json<'_>>| field.and_then(Json::text).map(String::from);
        let cwd = text(cwd).map(|cwd| path::resolve("/", &cwd)).unwrap_or_default();
        self.is_paginated = history.is_some_and(|it| it.word() == b"paginated");
        self.circumstances = Circumstances {
            session: text(root.or(parent).or(id)).unwrap_or_default(),
            project: cwd.clone(),
            cwd,
            version: text(version).unwrap_or_default(),
            subagent: subagent.is_some(),
            in_app: false,
        };
        sink.enter(self.circumstances.clone());
    }

    fn turn(&mut self, turn: Json<'_>, sink: &mut Sink<'_>) {
        let [cwd, approval, sandbox] = turn.pick(["cwd", "approval_policy", "sandbox_policy"]);
        if let Some(cwd) = cwd.and_then(Json::text) {
            self.circumstances.cwd = path::resolve("/", &cwd);
        }
        let approval = approval.map(|it| it.text().unwrap_or("granular".into()));
        let sandbox = sandbox.and_then(|it| it.get("type").or(it.get("mode")).unwrap_or(it).text());
        sink.set_mode(approval.zip(sandbox).and_then(|(approval, sandbox)| modes::of(&approval, &sandbox)));
    }

    /// What the model said, and what it was told.
    fn exchange(&mut self, item: Json<'_>, sink: &mut Sink<'_>) {
        let keys =
            ["type", "call_id", "id", "name", "namespace", "arguments", "input", "action", "output", "role", "content"];
        let [kind, call_id, own_id, name, namespace, arguments, input, action, output, role, content] = item.pick(keys);
        let id = call_id.or(own_id).map_or_else(
            || Id::of(item.raw()).part(self.time.unwrap_or_default().as_millisecond() as u64),
            |it| id_of(Some(it)),
        );
        if let Some(call_id) = call_id {
            sink.note_record(true);
            self.has_sequential_ids = is_sequential_id(call_id.word());
        }
        let name = name.and_then(Json::text).unwrap_or_default();
        let call = match kind.map_or(&[][..], Json::word) {
            b"function_call" => {
                let server = namespace.and_then(Json::text).filter(|it| it.starts_with("mcp__"));
                let name =
                    server.map_or(name.clone(), |server| format!("{}__{name}", server.trim_end_matches('_')).into());
                Input::parse(&arguments.and_then(Json::text).unwrap_or_default(), |input| {
                    calls::from_fields(&name, input)
                })
            }
            b"custom_tool_call" if name == "exec" => {
                self.close_script(Outcome::Unknown, None, sink);
                let source = input.and_then(Json::text).unwrap_or_default().into_owned();
                self.script = Some(Script { id, source, seen: Vec::new() });
                return self.show(id, TextKind::Input, input.filter(|_| !self.is_paginated), sink);
            }
            b"custom_tool_call" => neutral::patch(&name, &input.and_then(Json::text).unwrap_or_default()),
            b"local_shell_call" => calls::from_fields("local_shell", Input(action)),
            b"web_search_call" => {
                self.add(id, Call::new("web_search", Action::Other), false, sink);
                return sink.result(id, Outcome::Ran, None);
            }
            b"function_call_output" | b"custom_tool_call_output" => return self.output(id, output, sink),
            b"message" => return self.message(id, role.map_or(&[][..], Json::word), content, sink),
            _ => return,
        };
        // An MCP call's item tells more: whether the tool is marked read-only.
        let is_echo = matches!(call.action, Action::Mcp { .. });
        self.add(id, call, is_echo, sink);
        self.show(id, TextKind::Input, arguments.or(input).or(action), sink);
    }

    fn message(&mut self, id: Id, role: &[u8], content: Option<Json<'_>>, sink: &mut Sink<'_>) {
        // The oldest rollouts name their directory only to the model.
        if self.circumstances.cwd.is_empty() && role == b"user" {
            let text = content.and_then(|it| outcome::texts(it).next()?.text()).unwrap_or_default();
            if let Some((cwd, _)) = text.split_once("<cwd>").and_then(|(_, rest)| rest.split_once("</cwd>")) {
                self.circumstances.cwd = path::resolve("/", cwd);
            }
        }
        self.show(id, if role == b"assistant" { TextKind::Reply } else { TextKind::Prompt }, content, sink);
    }

    fn output(&mut self, id: Id, output: Option<Json<'_>>, sink: &mut Sink<'_>) {
        let Some(output) = output else { return };
        if self.script.as_ref().is_some_and(|script| script.id == id) {
            let mut texts = outcome::texts(output).map(Json::word);
            let has_failed = texts.next().is_some_and(|first| first.starts_with(b"Script failed"));
            let error = has_failed.then(|| outcome::texts(output).last()?.text()).flatten();
            let error = error.as_deref().and_then(|text| Some(text.rsplit_once("Script error:")?.1));
            self.close_script(if has_failed { Outcome::Unknown } else { Outcome::Ran }, error, sink);
            return self.show(id, TextKind::Result, (!self.is_paginated).then_some(output), sink);
        }
        self.settle(id, outcome::read(output), sink);
        self.show(id, TextKind::Result, Some(output), sink);
    }

    /// Adds the calls of a script that left no item: the one that was refused and, in older rollouts, all.
    fn close_script(&mut self, outcome: Outcome, error: Option<&str>, sink: &mut Sink<'_>) {
        let Some(Script { id, source, mut seen }) = self.script.take() else { return };
        let refusal = error.and_then(|error| outcome::refusal(error.as_bytes()));
        // A declined call has an item.
        let refusal = refusal.filter(|it| *it != Outcome::Refused || !self.is_paginated);
        if self.is_paginated && refusal.is_none() {
            return;
        }
        let mut unseen = script::calls(&source);
        unseen.retain(|call| seen.iter().position(|it| same(it, &call.action)).map(|at| seen.remove(at)).is_none());
        let is_quoted =
            |call: &Call| matches!(&call.action, Action::Shell(_, line) if error.is_some_and(|it| it.contains(line)));
        let refused = refusal.map(|_| unseen.iter().position(is_quoted).unwrap_or(0));
        unseen.extend((unseen.is_empty() && refused.is_some()).then(|| calls::for_action(Action::Other)));
        for (at, call) in unseen.into_iter().enumerate().take(refused.map_or(usize::MAX, |at| at + 1)) {
            if let Some(outcome) = if refused == Some(at) { refusal } else { (!self.is_paginated).then_some(outcome) } {
                let id = if at == 0 { id } else { id.part((at as u64) << 32) };
                self.add(id, call, false, sink);
                self.settle(id, outcome, sink);
            }
        }
    }

    /// A digest of a finished call: inside a script, its only record.
    fn item(&mut self, item: Json<'_>, sink: &mut Sink<'_>) {
        let keys = ["type", "id", "status", "command", "cwd", "aggregated_output", "changes", "result"];
        let [kind, written_id, status, command, cwd, output, changes, result] = item.pick(keys);
        let is_inner = written_id.is_some_and(|id| id.word().starts_with(b"exec-"));
        let mut call = match kind.map_or(&[][..], Json::word) {
            b"CommandExecution" if is_inner => {
                let call = calls::for_action(command.and_then(calls::from_words).unwrap_or(Action::Other));
                let cwd = cwd.and_then(Json::text).map(|url| ("workdir".to_owned(), directory_of(&url)));
                Call { parameters: cwd.into_iter().collect(), ..call }
            }
            b"FileChange" if is_inner => {
                let files = changes.into_iter().flat_map(Json::fields).flat_map(|(file, change)| {
                    let file = serde_json::from_slice::<String>(&[b"\"", file, b"\""].concat()).ok();
                    file.into_iter().chain(change.text_of("move_path").map(String::from))
                });
                neutral::patch(
                    calls::PATCH,
                    &files.map(|file| format!("*** Update File: {file}\n")).collect::<String>(),
                )
            }
            b"McpToolCall" => {
                let [server, tool] = ["server", "tool"].map(|key| item.text_of(key).unwrap_or_default());
                let call = calls::for_action(Action::Mcp { server: grammar::call_name(&server), tool: tool.into() });
                let hint =
                    item.get("readOnlyHint").filter(|it| it.is_true()).map(|_| ("readOnlyHint".into(), "true".into()));
                Call { parameters: hint.into_iter().collect(), ..call }
            }
            _ => return,
        };
        if let Some(script) = self.script.as_mut().filter(|_| is_inner) {
            // Only the script shows that a command asked to leave the sandbox.
            if memmem::find(script.source.as_bytes(), b"sandbox_permissions").is_some() {
                let spelled = script::calls(&script.source).into_iter().find(|it| it.action == call.action);
                call.parameters.extend(spelled.into_iter().flat_map(|it| it.parameters));
            }
            script.seen.push(call.action.clone());
        }
        let id = id_of(written_id);
        self.add(id, call, false, sink);
        if is_inner {
            let outcome = match status.map_or(&[][..], Json::word) {
                b"completed" => Outcome::Ran,
                b"declined" => Outcome::Refused,
                _ => item.get("error").and_then(|error| outcome::refusal(error.raw())).unwrap_or(Outcome::Failed),
            };
            self.settle(id, outcome, sink);
            self.show(id, TextKind::Input, command.or(changes).or_else(|| item.get("arguments")), sink);
            self.show(id, TextKind::Result, output.or(result), sink);
        }
    }

    fn add(&mut self, id: Id, call: Call, is_echo: bool, sink: &mut Sink<'_>) {
        sink.move_to(&self.circumstances.cwd, call.parameter("workdir"));
        let place = sink.place(self.time);
        let origin = CallOrigin { is_echo, has_sequential_id: self.has_sequential_ids };
        for (at, call) in (0..).zip(neutral::for_each_file(call)) {
            sink.call(if at == 0 { id } else { id.part(at) }, place, &call, origin);
            self.patches.extend((at > 0).then_some((id, at)));
        }
    }

    fn settle(&mut self, id: Id, outcome: Outcome, sink: &mut Sink<'_>) {
        let others = (1..=self.patches.remove(&id).unwrap_or(0)).map(|at| id.part(at));
        others.chain([id]).for_each(|id| sink.result(id, outcome, outcome.shows_prompt()));
    }

    fn show(&self, id: Id, within: TextKind, text: Option<Json<'_>>, sink: &mut Sink<'_>) {
        if let Some(text) = text.filter(|_| sink.wants.watcher.is_some()) {
            let place = sink.place(self.time);
            sink.text(id, place, within, text);
        }
    }
}

/// An item spells a patch's path in full, where the script need not.
fn same(seen: &Action, spelled: &Action) -> bool {
    matches!((seen, spelled), (Action::Write(full), Action::Write(file)) if full.ends_with(file)) || seen == spelled
}

/// The path in a `file:` URL.
fn directory_of(url: &str) -> String {
    let Some(encoded) = url.strip_prefix("file://") else { return url.to_owned() };
    let decoded = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy();
    decoded.get(1..).filter(|rest| path::has_drive(rest)).unwrap_or(&decoded).to_owned()
}

/// The directory in which the rollout at `file` started.
pub(super) fn start_directory(file: &Path) -> Option<String> {
    let mut header = String::new();
    io::Read::take(BufReader::new(File::open(file).ok()?), 1 << 20).read_line(&mut header).ok()?;
    Input::parse(&header, |header| Some(path::resolve("/", &header.0?.get("payload")?.text_of("cwd")?)))
}
