//! Where a reader puts what it finds in one piece of a log.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use leastwise_model::{Call, Decision, Mode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::coverage::Coverage;
use super::json::Json;
use super::{
    CallOrigin, CallRow, Damage, DamageKind, HookLabel, HookRun, Id, Log, Outcome, Place, Prompt, Sighting, TextKind,
    Wants,
};

/// The circumstances of records, as far as they state them. What is left empty is taken from the session.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Circumstances {
    /// The session's id.
    pub session: String,
    /// The directory in which the session started, in the form of [`leastwise_model::path`].
    pub project: String,
    /// The shell's directory, in the same form.
    pub cwd: String,
    /// The agent's release.
    pub version: String,
    /// Whether a subagent acted.
    pub subagent: bool,
    /// Whether an app, and not the agent's own terminal UI, showed its prompts.
    pub in_app: bool,
}

/// The mode as one piece of a log knows it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum ModeSoFar {
    /// Whatever it was before this piece.
    #[default]
    Inherited,
    /// Changed in this piece; `None` if the log does not say to what.
    Set(Option<Mode>),
}

/// The rows of one piece. Their contexts and lines are counted from the start of the piece.
#[derive(Default)]
pub(super) struct Batch {
    pub log: usize,
    pub lines: u32,
    pub mode: ModeSoFar,
    pub contexts: Vec<(Circumstances, ModeSoFar)>,
    /// Its part of [`Rows::calls`].
    pub calls: Range<usize>,
    /// Results whose call stands in another piece or file.
    pub strays: Vec<(Id, Outcome, Option<Decision>)>,
    /// Its part of [`Rows::hooks`].
    pub hooks: Range<usize>,
    pub prompts: Vec<Prompt>,
    pub sightings: Vec<Sighting>,
    pub damage: Vec<Damage>,
    pub duplicates: usize,
    pub coverage: Coverage,
}

/// The rows that come by the million.
#[derive(Default)]
pub(super) struct Rows {
    pub calls: Vec<CallRow>,
    pub hooks: Vec<HookRun>,
}

/// Takes a reader's findings, in the order of the log.
pub struct Sink<'a> {
    /// What to report besides calls and results.
    pub wants: Wants<'a>,
    log: &'a Log,
    batch: Batch,
    circumstances: Circumstances,
    /// The context of the next row, once a row has needed it.
    context: Option<u32>,
    rows: Rows,
    /// For each logged id, the index of the latest call that has it.
    positions: FxHashMap<Id, usize>,
    labels: FxHashSet<Arc<HookLabel>>,
    packing: Vec<u8>,
    /// The calls whose results the watcher needs.
    watched_calls: FxHashMap<Id, Call>,
}

impl<'a> Sink<'a> {
    pub(super) fn new(index: usize, log: &'a Log, wants: Wants<'a>) -> Self {
        Self {
            wants,
            log,
            batch: Batch { log: index, ..Batch::default() },
            circumstances: Circumstances::default(),
            context: None,
            rows: Rows::default(),
            positions: FxHashMap::default(),
            labels: FxHashSet::default(),
            packing: Vec::new(),
            watched_calls: FxHashMap::default(),
        }
    }

    pub(super) fn finish(mut self, all: &mut Rows) -> Batch {
        fn append<T>(all: &mut Vec<T>, own: Vec<T>) -> Range<usize> {
            let start = all.len();
            all.extend(own);
            start..all.len()
        }
        self.batch.calls = append(&mut all.calls, self.rows.calls);
        self.batch.hooks = append(&mut all.hooks, self.rows.hooks);
        self.batch.contexts.shrink_to_fit();
        self.batch
    }

    /// Moves on to the next line or, in a log that has none, the next record.
    pub(crate) fn next_line(&mut self) {
        self.batch.lines = self.batch.lines.saturating_add(1);
    }

    /// Adds a line of `byte_count` bytes to the log's coverage.
    pub(crate) fn count_line(&mut self, byte_count: usize, is_intact: bool) {
        let coverage = &mut self.batch.coverage;
        *(if is_intact { &mut coverage.intact_bytes } else { &mut coverage.damaged_bytes }) += byte_count as u64;
        coverage.damaged_lines += u64::from(!is_intact);
    }

    /// Notes whether the current record has a shape that the agent writes. A log with no such record is reported.
    pub(crate) fn note_record(&mut self, is_known: bool) {
        self.batch.coverage.has_known_record |= is_known;
    }

    /// Sets the circumstances of the rows that follow.
    pub(crate) fn enter(&mut self, circumstances: Circumstances) {
        (self.circumstances, self.context) = (circumstances, None);
    }

    /// Sets the directory of the rows that follow: `directory`, taken from `base`.
    pub(crate) fn move_to(&mut self, base: &str, directory: Option<&str>) {
        let cwd = directory.map(|directory| leastwise_model::path::resolve(base, directory));
        if self.circumstances.cwd != cwd.as_deref().unwrap_or(base) {
            (self.circumstances.cwd, self.context) = (cwd.unwrap_or_else(|| base.to_owned()), None);
        }
    }

    /// Sets the mode of the rows that follow; `None` if it changed and the log does not say to what.
    pub(crate) fn set_mode(&mut self, mode: Option<Mode>) {
        if self.batch.mode != ModeSoFar::Set(mode) {
            (self.batch.mode, self.context) = (ModeSoFar::Set(mode), None);
        }
    }

    /// The place of a row on the current line.
    pub(crate) fn place(&mut self, time: Option<Timestamp>) -> Place {
        let context = *self.context.get_or_insert_with(|| {
            let (contexts, mode) = (&mut self.batch.contexts, self.batch.mode);
            let mut recent = contexts.iter().enumerate().rev().take(8);
            let known = recent.find(|(_, known)| known.1 == mode && known.0 == self.circumstances);
            known.map(|(index, _)| index).unwrap_or_else(|| {
                contexts.push((self.circumstances.clone(), mode));
                contexts.len() - 1
            }) as u32
        });
        Place { millis: time.unwrap_or(self.log.modified).as_millisecond(), context, line: self.batch.lines }
    }

    /// Adds a call, unless it is a copy of the latest one with this `id`.
    pub(crate) fn call(&mut self, id: Id, place: Place, call: &Call, origin: CallOrigin) {
        if self.wants.watcher.is_some_and(|watcher| watcher.needs_result(call)) {
            self.watched_calls.insert(id, call.clone());
        }
        self.packing.clear();
        self.packing = postcard::to_extend(call, std::mem::take(&mut self.packing)).unwrap_or_default();
        let packed = self.packing.as_slice().into();
        let mut row = CallRow { id, logged_id: id, place, outcome: Outcome::Unknown, recorded: None, origin, packed };
        let calls = &mut self.rows.calls;
        let index = self.positions.entry(id).or_insert(calls.len());
        match calls.get_mut(*index).filter(|latest| latest.is_same_call(&row)) {
            Some(latest) => self.batch.duplicates += usize::from(latest.absorb(&mut row)),
            None => {
                *index = calls.len();
                calls.push(row);
            }
        }
    }

    /// Changes the outcome of the refused call `id`, after the person gave other instructions.
    pub(crate) fn mark_interrupted(&mut self, id: Id) {
        let row = self.positions.get(&id).map(|&index| &mut self.rows.calls[index]);
        if let Some(row) = row.filter(|row| row.outcome == Outcome::Refused) {
            row.outcome = Outcome::Interrupted;
        }
    }

    /// Adds what became of a call, and what the permission check decided if the log records that.
    pub(crate) fn result(&mut self, id: Id, outcome: Outcome, recorded: Option<Decision>) {
        match self.positions.get(&id) {
            Some(&at) => self.rows.calls[at].settle(outcome, recorded),
            None => self.batch.strays.push((id, outcome, recorded)),
        }
    }

    /// The one copy of `label` for this piece.
    pub(crate) fn label(&mut self, label: HookLabel) -> Arc<HookLabel> {
        self.labels.get(&label).cloned().unwrap_or_else(|| {
            let label = Arc::new(label);
            self.labels.insert(label.clone());
            label
        })
    }

    /// Adds a trace of a hook.
    pub(crate) fn hook(&mut self, run: HookRun) {
        self.rows.hooks.push(run);
    }

    /// Adds a typed prompt.
    pub(crate) fn prompt(&mut self, prompt: Prompt) {
        self.batch.prompts.push(prompt);
    }

    /// Shows every string in `value` to the watcher, if there is one.
    pub(crate) fn text(&mut self, id: Id, place: Place, within: TextKind, value: Json<'_>) {
        if within == TextKind::Result && self.watched_calls.contains_key(&id) {
            let strings: Vec<_> = value.strings().filter_map(Json::text).collect();
            if !strings.is_empty() {
                self.inspect_result(id, place, &strings.join("\n"));
            }
        }
        let Some(watcher) = self.wants.watcher.filter(|watcher| watcher.might_find(value.raw())) else { return };
        let mut marks = Vec::new();
        // In an input such as `{"password": "…"}`, only what stands around a value shows what it is.
        let (mut unmarked, mut copied) = (Vec::new(), 0);
        for string in value.strings().filter(|it| watcher.might_find(it.raw())) {
            let known = marks.len();
            watcher.look(&string.text().unwrap_or_default(), &mut marks);
            if marks.len() > known {
                let start = string.offset() - value.offset();
                unmarked.extend_from_slice(&value.raw()[copied..=start]);
                copied = start + string.raw().len() - 1;
            }
        }
        if within == TextKind::Input {
            unmarked.extend_from_slice(&value.raw()[copied..]);
            watcher.look(&String::from_utf8_lossy(&unmarked), &mut marks);
        }
        self.batch.sightings.extend(marks.into_iter().map(|mark| Sighting { id, place, within, mark }));
    }

    /// Passes `text`, a part of the result of the call `id`, to the watcher if it needs that result.
    fn inspect_result(&mut self, id: Id, place: Place, text: &str) {
        let (Some(watcher), Some(call)) = (self.wants.watcher, self.watched_calls.get(&id)) else { return };
        let (mut marks, within) = (Vec::new(), TextKind::Result);
        watcher.inspect_result(call, text, &mut marks);
        self.batch.sightings.extend(marks.into_iter().map(|mark| Sighting { id, place, within, mark }));
    }

    /// Shows `text`, which is not JSON, to the watcher.
    pub(crate) fn plain_text(&mut self, id: Id, place: Place, within: TextKind, text: &str) {
        if within == TextKind::Result {
            self.inspect_result(id, place, text);
        }
        let mut marks = Vec::new();
        self.wants.watcher.inspect(|watcher| watcher.look(text, &mut marks));
        self.batch.sightings.extend(marks.into_iter().map(|mark| Sighting { id, place, within, mark }));
    }

    /// Counts the current line as damaged or, if the log is unreadable, the rest of it.
    pub(crate) fn damage(&mut self, kind: DamageKind) {
        let lines = usize::from(!matches!(kind, DamageKind::Unreadable(_)));
        match self.batch.damage.iter_mut().find(|damage| damage.kind == kind) {
            Some(damage) => damage.lines += lines,
            None => self.batch.damage.push(Damage { path: self.log.path.clone(), line: self.batch.lines, lines, kind }),
        }
    }
}
