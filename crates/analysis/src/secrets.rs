//! Which secret files, stores and values the agents touched.

mod output;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use leastwise_agents::Extension;
use leastwise_agents::history::{CallRow, History, Id, Mark, Outcome, Place, TextKind, Watcher};
use leastwise_model::secret::{self, Grade, SHAPES, Secret, SecretFile, Shape};
use leastwise_model::{Action, Call, Mode, Rule, path};
use leastwise_policy::{NoFiles, Request};
use output::OutputEvidence;
use rayon::prelude::*;
pub(crate) use settings::{SettingSecret, find_setting_secrets};
use sha2::{Digest, Sha256};

use crate::touch::{Access, Sensitive, Touch, store, touches};
use crate::view::with_view;

/// Finds secret values in the bulk text of a scan.
pub struct SecretWatcher;

impl Watcher for SecretWatcher {
    fn might_find(&self, json: &[u8]) -> bool {
        secret::may_contain_secret(json)
    }

    fn look(&self, text: &str, marks: &mut Vec<Mark>) {
        marks.extend(create_marks(text, secret::find_in_bulk_text(text.as_bytes())));
    }

    fn needs_result(&self, call: &Call) -> bool {
        output::may_name_secret_file(call)
    }

    fn inspect_result(&self, call: &Call, text: &str, marks: &mut Vec<Mark>) {
        with_view(&Request::new(call, Mode(""), "/", &NoFiles), |view| {
            let shown = touches(call, view).into_iter().filter(|touch| touch.access == Access::Show);
            for touch in shown.take(MAX_JUDGED_FILES) {
                let evidence = output::judge_output(view, &touch, text);
                marks.push(Mark { kind: FIRST_EVIDENCE_KIND + evidence as u32, fingerprint: hash_touch(&touch) });
            }
        });
    }
}

/// Marks from this kind on are [`OutputEvidence`] about a file. Those below it are values.
const FIRST_EVIDENCE_KIND: u32 = 1 << 16;
/// Further files of one call count as printed, whatever the result.
const MAX_JUDGED_FILES: usize = 16;

fn compute_digest(bytes: &[u8]) -> u64 {
    Sha256::digest(bytes).iter().take(8).fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// Identifies one read of one file within a call.
fn hash_touch(touch: &Touch<'_>) -> u64 {
    compute_digest(touch.path.as_bytes()) ^ touch.run.map_or(0, |run| run.command.span.start as u64)
}

fn create_mark(text: &str, secret: &Secret) -> Mark {
    let shape = SHAPES.iter().position(|it| it.kind == secret.shape.kind).unwrap_or(0) as u32;
    let fingerprint = compute_digest(secret.get_value(text.as_bytes()));
    Mark { kind: shape * 2 + u32::from(secret.grade == Grade::Placeholder), fingerprint }
}

fn create_marks(text: &str, secrets: impl Iterator<Item = Secret>) -> impl Iterator<Item = Mark> {
    secrets.filter(|it| it.grade > Grade::Doubtful).map(|it| create_mark(text, &it))
}

/// When and where something was seen.
#[derive(Debug, Clone, Default)]
pub struct Seen {
    /// Each time, in order.
    pub places: Vec<Place>,
}

impl Seen {
    /// In how many sessions.
    pub fn sessions(&self, history: &History) -> usize {
        self.places.iter().map(|place| history.context(*place).session).collect::<BTreeSet<_>>().len()
    }
}

/// What happened to one file, or to all of one kind.
#[derive(Debug, Clone, Default)]
pub struct FileUse {
    /// Calls that read it in any way.
    pub reads: u64,
    /// Of those, the calls that put it into the transcript, a commit or a request.
    pub exposed: u64,
    /// Of those, the calls that sent it to another host.
    pub sent: u64,
    /// Calls that wrote it.
    pub writes: u64,
    /// Calls that tried, and were stopped or failed.
    pub stopped: u64,
    /// The tools and public programs that did so.
    pub tools: BTreeSet<&'static str>,
    /// The calls that were not stopped.
    pub seen: Seen,
}

/// One secret value, known only by its digest.
#[derive(Debug, Clone)]
pub struct Value {
    /// Its kind.
    pub shape: &'static Shape,
    /// Whether it is filler.
    pub is_placeholder: bool,
    /// The calls and messages that hold it.
    pub within: BTreeSet<(TextKind, Id)>,
    /// Where in the logs.
    pub seen: Seen,
    /// The file and line of each rule that holds it.
    pub rules: BTreeSet<(Arc<str>, u32)>,
    /// The file and line of each other setting that holds it: a variable, a hook or an MCP server.
    pub settings: BTreeSet<(Arc<str>, u32)>,
    digest: u64,
}

impl Value {
    /// The start of its SHA-256. A password could be guessed from a long one, so it gets two digits.
    pub fn fingerprint(&self) -> String {
        format!("{:016x}", self.digest)[..if self.shape.identifies_itself() { 8 } else { 2 }].to_owned()
    }
}

/// A kind of file and, if asked for, one path.
pub type FileKey = (SecretFile, Option<String>);

/// All that was touched.
#[derive(Default)]
pub struct Secrets {
    /// The files.
    pub files: BTreeMap<FileKey, FileUse>,
    /// The calls that read each store.
    pub stores: BTreeMap<&'static str, Seen>,
    /// The values, gravest and then latest first.
    pub values: Vec<Value>,
    /// How many calls read a secret file.
    pub file_reads: u64,
    /// How many wrote one.
    pub file_writes: u64,
    /// How many read a store.
    pub store_reads: u64,
}

/// What one call touched.
struct Touched {
    files: BTreeMap<FileKey, (BTreeSet<Access>, BTreeSet<&'static str>)>,
    stores: BTreeSet<&'static str>,
    is_shell: bool,
    /// The values in its command line, of which the scan finds only those near an anchor.
    marks: Vec<Mark>,
}

/// What the results show about each read of a file, by call and [`hash_touch`].
type Evidence = BTreeMap<(Id, u64), OutputEvidence>;

fn collect_evidence(history: &History) -> Evidence {
    let mut evidence = Evidence::new();
    for sighting in &history.sightings {
        if let Some(index) = sighting.mark.kind.checked_sub(FIRST_EVIDENCE_KIND) {
            let found = OutputEvidence::ALL[index as usize];
            let known = evidence.entry((sighting.id, sighting.mark.fingerprint)).or_insert(found);
            *known = found.max(*known);
        }
    }
    evidence
}

impl Secrets {
    /// `history` must have been scanned with a [`SecretWatcher`]. With `by_path`, files of one kind are kept apart.
    ///
    /// Each of `parts` comes with the rules of its project, so that a secret in a rule is not counted twice.
    pub fn find<'a>(
        history: &History,
        rules: impl Iterator<Item = &'a Rule>,
        parts: impl Iterator<Item = (&'a Extension, &'a [Rule])>,
        home: &str,
        by_path: bool,
    ) -> Self {
        let evidence = collect_evidence(history);
        let touched = |row| Some((row, touched(history, row, &evidence, home, by_path)?));
        let (mut found, mut values) = (Self::default(), ValueTable::default());
        for sighting in history.sightings.iter().filter(|it| it.mark.kind < FIRST_EVIDENCE_KIND) {
            values.add_sighting(sighting.mark, sighting.within, sighting.id, sighting.place);
        }
        for (row, touched) in history.calls.par_iter().filter_map(touched).collect::<Vec<_>>() {
            touched.marks.iter().for_each(|mark| values.add_sighting(*mark, TextKind::Input, row.logged_id, row.place));
            found.add(row, touched);
        }
        for rule in rules {
            for mark in create_marks(&rule.text, secret::find(rule.text.as_bytes())) {
                values.get_entry(mark).rules.insert((rule.file.clone(), rule.line));
            }
        }
        for (part, rules) in parts {
            for setting in find_setting_secrets(part, rules) {
                let value = values.get_entry(create_mark(setting.text, &setting.secret));
                value.settings.insert((part.file.path.clone(), setting.line));
            }
        }
        found.values = values.into_sorted();
        found
    }

    fn add(&mut self, row: &CallRow, touched: Touched) {
        // A command that failed may have read the file first, and one with no result may have run.
        let happened = matches!(row.outcome, Outcome::Ran | Outcome::Unknown)
            || (row.outcome == Outcome::Failed && touched.is_shell);
        let (mut reads, mut writes) = (false, false);
        self.store_reads += u64::from(happened && !touched.stores.is_empty());
        for (key, (accesses, tools)) in touched.files {
            let file = self.files.entry(key).or_default();
            file.tools.extend(tools);
            if !happened {
                file.stopped += 1;
                continue;
            }
            let reaches = |least: Access| u64::from(accesses.last().is_some_and(|most| *most >= least));
            file.reads += reaches(Access::Use);
            file.exposed += reaches(Access::Stage);
            file.sent += reaches(Access::Send);
            file.writes += u64::from(accesses.contains(&Access::Write));
            file.seen.places.push(row.place);
            reads |= reaches(Access::Use) > 0;
            writes |= accesses.contains(&Access::Write);
        }
        for store in touched.stores.into_iter().filter(|_| happened) {
            self.stores.entry(store).or_default().places.push(row.place);
        }
        self.file_reads += u64::from(reads);
        self.file_writes += u64::from(writes);
    }
}

fn touched(history: &History, row: &CallRow, evidence: &Evidence, home: &str, by_path: bool) -> Option<Touched> {
    let (call, cwd) = (row.call(), &history.context(row.place).cwd);
    with_view(&Request::new(&call, Mode(""), cwd, &NoFiles), |view| {
        let stores = view.runs.iter().filter_map(store).collect();
        let marks = match &call.action {
            Action::Shell(_, text) | Action::Fetch(text) => create_marks(text, secret::find(text.as_bytes())).collect(),
            _ => Vec::new(),
        };
        let mut touched = Touched { files: BTreeMap::new(), stores, is_shell: !view.runs.is_empty(), marks };
        for touch in touches(&call, view) {
            let Sensitive::Secret(file) = touch.file else { continue };
            let path = by_path.then(|| path::resolve_with_home(cwd, home, &touch.path.replace("$HOME", "~")));
            let (accesses, tools) = touched.files.entry((file, path)).or_default();
            let output = evidence.get(&(row.logged_id, hash_touch(&touch))).filter(|_| touch.access == Access::Show);
            let is_unprinted = output.is_some_and(|it| *it != OutputEvidence::PossiblyPrinted);
            accesses.insert(if is_unprinted { Access::Use } else { touch.access });
            tools.insert(touch.run.map_or("file tool", |run| run.program.map_or("other program", |it| it.name)));
        }
        (!touched.files.is_empty() || !touched.stores.is_empty() || !touched.marks.is_empty()).then_some(touched)
    })
}

/// The values by digest: one password is one entry, in however many syntaxes it appears.
#[derive(Default)]
struct ValueTable(BTreeMap<u64, Value>);

impl ValueTable {
    fn get_entry(&mut self, mark: Mark) -> &mut Value {
        let shape = &SHAPES[mark.kind as usize / 2];
        let value = self.0.entry(mark.fingerprint).or_insert_with(|| Value {
            shape,
            is_placeholder: mark.kind % 2 == 1,
            within: BTreeSet::new(),
            seen: Seen::default(),
            rules: BTreeSet::new(),
            settings: BTreeSet::new(),
            digest: mark.fingerprint,
        });
        value.shape = std::cmp::max_by_key(shape, value.shape, |it| (it.severity, it.kind));
        value
    }

    fn add_sighting(&mut self, mark: Mark, within: TextKind, id: Id, place: Place) {
        let value = self.get_entry(mark);
        if value.within.insert((within, id)) {
            value.seen.places.push(place);
        }
    }

    fn into_sorted(self) -> Vec<Value> {
        let mut values: Vec<_> = self.0.into_values().collect();
        values.iter_mut().for_each(|value| value.seen.places.sort());
        values
            .sort_by_key(|it| (std::cmp::Reverse((it.shape.severity, it.seen.places.last().copied())), it.shape.kind));
        values
    }
}
