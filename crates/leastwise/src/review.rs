//! What a change of settings loosens and tightens, as `diff` and `check` report it.

mod baseline;
mod changes;
mod dependencies;
mod files;
mod findings;
mod invocations;
mod overlap;
mod project;
mod redaction;
mod tables;
mod values;

use std::cell::OnceCell;
use std::sync::Arc;

pub use baseline::Baseline;
pub use changes::{Edit, LocatedEdit, SettingChange};
use leastwise_agents::{Agent, Node, Settings, SettingsFile, Source};
use leastwise_analysis::comparison::compare_policies;
use leastwise_model::{Action, Call, Decision, Host, Layer, Masked, Mode, Rule, path, text};
use leastwise_policy::proof::{Change, Example, Origin, Side};
use leastwise_policy::{NoFiles, Policy, Request};
pub use project::Sides;
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::Value;

use crate::gate::Gate;

/// How many characters of a value a table or a message shows.
const MAX_VALUE_LENGTH: usize = 160;

/// The differences in the settings of any number of agents.
#[derive(Default, Serialize)]
pub struct Review {
    pub loosened: Vec<Shift>,
    pub tightened: Vec<Shift>,
    /// Looser, though nothing more is granted. They leave the verdict alone.
    pub side_effects: Vec<Shift>,
    /// What may loosen, and could be neither ruled out nor shown.
    pub unknown: Vec<Remark>,
    /// What cannot loosen a decision, but has changed.
    pub notes: Vec<Remark>,
    #[serde(skip)]
    may_tighten: bool,
}

/// A call that is decided differently.
#[derive(Serialize)]
pub struct Shift {
    pub agent: &'static str,
    pub call: ShownCall,
    pub mode: Mode,
    /// Differs from `mode` only where the mode that a session starts in has changed.
    pub mode_before: Mode,
    /// The one host in which it holds, if not in both.
    pub host: Option<Host>,
    pub before: Decision,
    pub after: Decision,
    pub causes: Vec<Cause>,
    #[serde(skip)]
    pub is_in_starting_mode: bool,
    /// The changes that are responsible. Never empty.
    #[serde(skip)]
    pub edits: Vec<LocatedEdit>,
}

#[derive(Serialize)]
pub struct ShownCall {
    tool: Masked,
    input: std::collections::BTreeMap<String, Field>,
    /// As `why` takes it.
    pub text: Masked,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Field {
    /// Masked lines. The breaks between them stay, so that the call can be tried.
    Text(String),
    Scalar(Value),
}

#[derive(PartialEq, Serialize)]
pub struct Remark {
    pub agent: &'static str,
    pub reason: Masked,
    pub causes: Vec<Cause>,
    /// The changes that are responsible. Never empty in `Review::unknown`.
    #[serde(skip)]
    pub edits: Vec<LocatedEdit>,
}

impl Remark {
    fn new(agent: &dyn Agent, reason: impl Into<Masked>, cause: Cause) -> Self {
        let edits = cause.source.iter().cloned().collect();
        Self { agent: agent.name(), reason: reason.into(), causes: vec![cause], edits }
    }
}

/// A rule or setting that is responsible.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Cause {
    /// `added`, `removed` or `changed`, or `kept` for a rule that reaches further or less far than it did.
    pub edit: &'static str,
    /// The list, if it is a rule.
    pub action: Option<Decision>,
    /// The rule, or the key.
    pub text: Masked,
    pub file: Option<Masked>,
    /// In the old file for what was removed, else in the new one.
    pub line: Option<u32>,
    /// The old value of a key that no proof follows, masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Masked>,
    /// Its new value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Masked>,
    /// The unmasked change, if this cause is one.
    #[serde(skip)]
    pub source: Option<LocatedEdit>,
}

/// One agent's settings before and after.
pub struct Pair {
    pub agent: &'static dyn Agent,
    pub old: Settings,
    pub new: Settings,
}

impl Pair {
    /// Whether the agent has a settings file on either side.
    pub fn has_files(&self) -> bool {
        self.old.has_files() || self.new.has_files()
    }
}

/// How a report names things.
#[derive(Clone, Copy)]
pub struct Naming<'a> {
    /// Files are named from here.
    pub root: &'a str,
    /// Whether the report must quote nothing.
    pub share: bool,
}

impl Naming<'_> {
    pub fn text(self, text: &str) -> Masked {
        if self.share { "<private>".into() } else { Masked::new(text) }
    }

    pub fn file(self, file: &str) -> Masked {
        self.text(path::below(self.root, file).unwrap_or(file))
    }

    /// The change of `key` in `file` from the first of the values to the second.
    fn build_edit(self, file: &str, key: &str, [old_value, new_value]: [Option<String>; 2]) -> Edit {
        let file = path::below(self.root, file).unwrap_or(file).to_owned();
        Edit { file, key: key.to_owned(), old_value, new_value, context: String::new() }
    }

    pub fn call(self, policy: &dyn Policy, call: &Call) -> ShownCall {
        let input = policy.provable().map(|it| it.input(call)).unwrap_or_default();
        let lines =
            |text: &str| Field::Text(Masked::lines(text).iter().map(Masked::as_str).collect::<Vec<_>>().join("\n"));
        let fields = input.as_object().into_iter().flatten().filter(|_| !self.share).map(|(name, value)| {
            let field = match value {
                Value::String(text) => lines(text),
                Value::Array(_) | Value::Object(_) => lines(&value.to_string()),
                scalar => Field::Scalar(scalar.clone()),
            };
            (Masked::new(name).to_string(), field)
        });
        let (tool, subject) = (&call.tool, subject(&call.action));
        let has_more = call.parameters.iter().any(|(_, value)| Some(value.as_str()) != subject);
        let is_public = !matches!(call.action, Action::Mcp { .. } | Action::Other);
        let tool = if is_public { Masked::new(tool) } else { self.text(tool) };
        // Masked apart, a path is not taken for a rule's pattern, in which the home cannot become `~`.
        let text = match subject {
            _ if has_more => text!("{}({})", tool, self.text(&input.to_string())),
            Some(subject) => text!("{}({})", tool, self.text(subject)),
            None => tool.clone(),
        };
        ShownCall { tool, input: fields.collect(), text }
    }
}

fn subject(action: &Action) -> Option<&str> {
    match action {
        Action::Shell(_, text) | Action::Read(text) | Action::Search(text) | Action::Write(text) => Some(text),
        Action::Fetch(text) | Action::Delegate(text) | Action::Skill(text) => Some(text),
        Action::Mcp { .. } | Action::Other => None,
    }
}

impl Review {
    pub fn change(&self) -> Change {
        match self {
            _ if !self.loosened.is_empty() => Change::Wider,
            _ if !self.unknown.is_empty() => Change::Unknown,
            _ if self.may_tighten || !self.tightened.is_empty() => Change::Narrower,
            _ => Change::Same,
        }
    }

    /// Compares one agent's settings for `directory`, in `modes` or, with none, in all.
    pub fn add(&mut self, pair: &Pair, directory: &str, modes: &[Mode], naming: Naming<'_>) {
        let comparison = compare_policies(&*pair.old.policy, &*pair.new.policy, modes);
        let rules = [&pair.old, &pair.new].map(|it| it.policy.rules().iter().map(identity).collect());
        let blame = Blame { pair, directory, naming, rules, overlaps: OnceCell::new() };
        for (examples, shifts) in [
            (comparison.loosened, &mut self.loosened),
            (comparison.tightened, &mut self.tightened),
            (comparison.side_effects, &mut self.side_effects),
        ] {
            let first = shifts.len();
            shifts.extend(examples.iter().map(|example| blame.shift(example)));
            shifts[first..].sort_by_key(|it| (!it.is_in_starting_mode, it.line().is_none(), it.after, it.line()));
        }
        for doubt in comparison.doubts {
            let causes: Vec<_> = doubt.causes.iter().filter_map(|(side, origin)| blame.cause(*side, origin)).collect();
            let (reason, edits) = (Masked::new(&doubt.why), blame.collect_edits(&causes));
            let remark = Remark { agent: pair.agent.name(), reason, causes, edits };
            self.may_tighten |= !doubt.may_loosen;
            if doubt.may_loosen { &mut self.unknown } else { &mut self.notes }.push(remark);
        }
        let [old, new] = [&pair.old, &pair.new].map(|settings| pair.agent.unmodelled(settings));
        self.add_unmodelled(pair.agent, &old, &new, naming);
        for (own, other, is_new) in [(&pair.new, &pair.old, true), (&pair.old, &pair.new, false)] {
            let changed = own.files.iter().filter(|file| file.text.is_empty() || !other.files.contains(file));
            self.add_unusable(pair.agent, changed, is_new, naming);
        }
    }
}

/// The same in the old file and the new one, whatever they are called.
fn identity(rule: &Rule) -> (Decision, Layer, &str) {
    (rule.action, rule.layer, &rule.text)
}

struct Blame<'a> {
    pair: &'a Pair,
    directory: &'a str,
    naming: Naming<'a>,
    /// The old rules, and the new.
    rules: [FxHashSet<(Decision, Layer, &'a str)>; 2],
    overlaps: OnceCell<overlap::OverlapIndex<'a>>,
}

impl Blame<'_> {
    fn settings(&self, side: Side) -> &Settings {
        if side == Side::Old { &self.pair.old } else { &self.pair.new }
    }

    /// The edits behind `causes`. If no cause is an edit, the settings as a whole identify the change.
    fn collect_edits(&self, causes: &[Cause]) -> Vec<LocatedEdit> {
        let edits: Vec<_> = causes.iter().filter_map(|cause| cause.source.clone()).collect();
        if !edits.is_empty() {
            return edits;
        }
        let sides = [&self.pair.old, &self.pair.new];
        let digests = sides.map(|settings| {
            let texts: Vec<_> = settings.files.iter().map(|file| file.text.replace("\r\n", "\n")).collect();
            Some(changes::compute_digest(texts.join("\0").as_bytes()))
        });
        let files = sides.into_iter().rev().flat_map(|settings| &settings.files).filter(|file| !file.text.is_empty());
        let is_modified = |file: &&Arc<SettingsFile>| sides.iter().any(|settings| !settings.files.contains(file));
        let file = files.clone().find(is_modified).or(files.clone().next()).map_or(self.directory, |file| &file.path);
        vec![(self.naming.build_edit(file, path::name(file), digests), None)]
    }

    fn shift(&self, example: &Example) -> Shift {
        let mut causes: Vec<_> = example.causes.iter().filter_map(|(side, it)| self.cause(*side, it)).collect();
        // A rule that is still there has gained or lost calls through another, such as an exception with `!`.
        if causes.iter().all(|cause| cause.edit == "kept") {
            let matching = [Side::New, Side::Old].into_iter().flat_map(|side| {
                let request = Request::new(&example.call, example.modes[side as usize], self.directory, &NoFiles);
                let matched = self.settings(side).policy.decide(&request).matched;
                matched.into_iter().filter_map(move |id| self.cause(side, &Origin::Rule(id)))
            });
            causes.splice(..0, matching.filter(|cause| cause.edit != "kept"));
        }
        Shift {
            agent: self.pair.agent.name(),
            call: self.naming.call(&*self.pair.new.policy, &example.call),
            mode: example.modes[1],
            mode_before: example.modes[0],
            host: example.only_in,
            before: example.before,
            after: example.after,
            edits: self.collect_edits(&causes),
            causes,
            is_in_starting_mode: example.modes[1] == self.pair.new.policy.default_mode(),
        }
    }

    fn cause(&self, side: Side, origin: &Origin) -> Option<Cause> {
        let own_edit = if side == Side::Old { "removed" } else { "added" };
        match origin {
            Origin::Builtin => None,
            Origin::Effect(effect) => Some(Cause { edit: "changed", text: (*effect).into(), ..Cause::default() }),
            Origin::Rule(id) => {
                let rule = self.settings(side).policy.rules().get(id.0)?;
                let is_kept = self.rules[1 - side as usize].contains(&identity(rule));
                let values = [Side::Old, Side::New].map(|own| (own == side).then(|| rule.text.to_string()));
                let mut edit = self.naming.build_edit(&rule.file, &rule.action.to_string(), values);
                let target = self.settings(side).policy.describe(*id).covers.map(|(target, _)| target);
                let overlaps = self.overlaps.get_or_init(|| overlap::OverlapIndex::new(&*self.pair.new.policy));
                edit.context = overlaps.format_overlaps(rule, target.as_ref());
                Some(Cause {
                    source: (!is_kept).then_some((edit, Some(rule.line))),
                    edit: if is_kept { "kept" } else { own_edit },
                    action: Some(rule.action),
                    text: self.naming.text(&rule.text),
                    file: Some(self.naming.file(&rule.file)),
                    line: Some(rule.line),
                    ..Cause::default()
                })
            }
            Origin::Key(key) => {
                let place =
                    |side| self.settings(side).documents().find_map(|(file, it)| Some((file, it.at(key)?.line)));
                let (edit, place) = match (place(Side::Old), place(Side::New)) {
                    (None, Some(new)) => ("added", Some(new)),
                    (Some(old), None) => ("removed", Some(old)),
                    (_, new) => ("changed", new),
                };
                let values = [Side::Old, Side::New].map(|side| {
                    let nodes = self.settings(side).documents().filter_map(|(_, document)| document.at(key));
                    nodes.map(Node::to_canonical).reduce(|all, value| format!("{all}, {value}"))
                });
                let source = place.filter(|_| values[0] != values[1]);
                let source = source.map(|(file, line)| (self.naming.build_edit(&file.path, key, values), Some(line)));
                let (file, line) = place.map(|(file, line)| (self.naming.file(&file.path), line)).unzip();
                Some(Cause { edit, text: (*key).into(), file, line, source, ..Cause::default() })
            }
        }
    }
}

impl Cause {
    /// A key or a file, as against a rule.
    fn at(edit: &'static str, text: Masked, file: Masked, line: Option<u32>) -> Self {
        Self { edit, text, file: Some(file), line, ..Self::default() }
    }

    /// The cause that `edit` is, at `line`.
    fn from_edit(edit: Edit, line: Option<u32>, naming: Naming<'_>) -> Self {
        let verb = match (&edit.old_value, &edit.new_value) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        let cause = Self::at(verb, naming.text(&edit.key), naming.text(&edit.file), line);
        Self { source: Some((edit, line)), ..cause }
    }

    /// The same cause, showing the values of its edit.
    fn with_values(self, naming: Naming<'_>) -> Self {
        let Some((edit, _)) = self.source.as_ref().filter(|_| !naming.share) else { return self };
        let [before, after] =
            [&edit.old_value, &edit.new_value].map(|value| Some(redaction::redact_value(&edit.key, value.as_ref()?)));
        Self { before, after, ..self }
    }

    /// Its values, as in ` ("a" → "b")`; empty if it has none. A long common prefix is left out.
    pub fn format_values(&self) -> Masked {
        let pairs = self.before.iter().zip(&self.after).flat_map(|(a, b)| a.as_str().chars().zip(b.as_str().chars()));
        let common_length = pairs.take_while(|(before, after)| before == after).count();
        let skipped = if common_length > MAX_VALUE_LENGTH / 2 { common_length - MAX_VALUE_LENGTH / 4 } else { 0 };
        let values = self.before.iter().chain(&self.after).map(|value| match skipped {
            0 => value.clone(),
            _ => text!("…{}", Masked::new(&value.as_str().chars().skip(skipped).collect::<String>())),
        });
        let values = Masked::join(values.map(|value| value.shortened(MAX_VALUE_LENGTH)), " → ");
        if values.as_str().is_empty() { values } else { text!(" ({})", values) }
    }

    /// As in `added allow`, to be followed by its text.
    pub fn label(&self) -> Masked {
        self.action.map_or(self.edit.into(), |action| text!("{} {}", self.edit, action))
    }

    pub fn place(&self) -> Option<Masked> {
        let file = self.file.clone()?;
        Some(self.line.map_or(file.clone(), |line| text!("{}:{}", file, line)))
    }
}

impl Shift {
    fn line(&self) -> Option<u32> {
        self.causes.first()?.line
    }

    /// When it holds, as in `in auto mode`; empty for the mode that sessions start in.
    pub fn circumstances(&self) -> Masked {
        let mode = match self {
            _ if self.mode != self.mode_before => text!("in {} mode, was {}", self.mode.0, self.mode_before.0),
            _ if self.is_in_starting_mode => Masked::default(),
            _ => text!("in {} mode", self.mode.0),
        };
        let host = self.host.map(|host| if host == Host::App { "in an app" } else { "in a terminal" }.into());
        Masked::join([mode].into_iter().chain(host).filter(|it| !it.as_str().is_empty()), ", ")
    }
}

/// The agent whose settings `source` holds, and the source as that agent reads it.
///
/// A `baseline` may also be a bare object of rule lists.
pub fn recognise(
    gate: &Gate,
    agents: &[&'static dyn Agent],
    source: &Source,
    is_baseline: bool,
) -> Vec<(&'static dyn Agent, Source)> {
    let readings = agents.iter().filter_map(|&agent| Some((agent, agent.as_settings(source, is_baseline)?)));
    let mut readings: Vec<_> = readings.collect();
    if readings.len() > 1 {
        readings.sort_by_cached_key(|(agent, source)| {
            let settings = gate.settings_of(*agent, std::slice::from_ref(source));
            let own = settings.policy.rules().iter().filter(|rule| *rule.file == *source.path).count();
            std::cmp::Reverse((own, settings.documents().count()))
        });
    }
    readings
}
