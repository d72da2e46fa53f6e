//! `secrets`: which secrets the agents touched, and which to rotate first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::civil::Date;
use leastwise_agents::history::{TextKind, Wants};
use leastwise_analysis::secrets::{SecretWatcher, Secrets, Seen, Value};
use leastwise_model::{Masked, Severity, text};
use leastwise_report::{Column, Document, Style, Table, Text, plural, row};
use serde::Serialize;

use crate::Exit;
use crate::extent::{Extent, LogLine, day_cell};
use crate::history_args::HistoryArgs;
use crate::output::OutputArgs;
use crate::settings_args::SettingsArgs;
use crate::survey::Survey;

const TOP: usize = 10;
/// How many of the latest places are listed for one file or value.
const PLACES: usize = 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Changes nothing: no repository is named unless you ask
    #[arg(long, hide = true)]
    hash_repos: bool,
    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The JSON of docs/schemas/secrets.schema.json.
#[derive(Serialize)]
pub struct Report {
    schema_version: u32,
    source: Extent,
    totals: Totals,
    rotate_first: Vec<Rotation>,
    files: Vec<FileRow>,
    stores: Vec<StoreRow>,
    values: Vec<ValueRow>,
    placeholders: Vec<ValueRow>,
}

#[derive(Serialize)]
struct Totals {
    calls_reading_a_file: u64,
    calls_writing_a_file: u64,
    calls_reading_a_store: u64,
    calls_with_a_value_in_input: usize,
    calls_with_a_value_in_output: usize,
    distinct_values: usize,
    distinct_placeholders: usize,
    sessions: usize,
    days: usize,
}

#[derive(Serialize)]
struct When {
    sessions: usize,
    first_day: Option<Date>,
    last_day: Option<Date>,
    /// Latest first; empty without `--show-local-names`.
    places: Vec<LogLine>,
}

#[derive(Serialize)]
struct Rotation {
    what: Masked,
    severity: Severity,
    why: Masked,
    last_day: Option<Date>,
    #[serde(skip)]
    place: Text,
}

#[derive(Serialize)]
struct FileRow {
    path: Masked,
    kind: &'static str,
    severity: Severity,
    reads: u64,
    exposed: u64,
    sent: u64,
    writes: u64,
    stopped: u64,
    tools: Vec<&'static str>,
    #[serde(flatten)]
    when: When,
}

#[derive(Serialize)]
struct StoreRow {
    name: &'static str,
    calls: usize,
    #[serde(flatten)]
    when: When,
}

/// All values of one kind or, with `--show-local-names`, one value.
#[derive(Serialize)]
struct ValueRow {
    kind: &'static str,
    severity: Severity,
    distinct: usize,
    fingerprint: Option<Masked>,
    input_calls: usize,
    output_calls: usize,
    prompts: usize,
    replies: usize,
    rules: usize,
    /// The file and line of each; empty without `--show-local-names`.
    rule_places: Vec<Masked>,
    /// How many other settings hold it: variables, hooks and MCP servers.
    settings: usize,
    /// The file and line of each; empty without `--show-local-names`.
    setting_places: Vec<Masked>,
    #[serde(flatten)]
    when: When,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let survey =
        Survey::load(&args.history, &args.settings, Wants { watcher: Some(&SecretWatcher), ..Wants::default() })?;
    let local = args.output.show_local_names;
    let report = Report::of(&survey, local);
    args.output.emit(&report.document(local), &report)?;
    Ok(Exit::Fine)
}

impl When {
    fn new(survey: &Survey, seen: &Seen, local: bool) -> Self {
        let listed = seen.places.iter().rev().take(if local { PLACES } else { 0 });
        Self {
            sessions: seen.sessions(&survey.history),
            first_day: seen.places.iter().min().map(|place| place.day()),
            last_day: seen.places.iter().max().map(|place| place.day()),
            places: listed.map(|place| LogLine::at(survey, *place)).collect(),
        }
    }

    fn latest(&self) -> Text {
        self.places.first().map(LogLine::text).unwrap_or_default()
    }
}

/// In how many calls or messages any of `values` stands as this kind of text.
fn held(values: &[&Value], kind: TextKind) -> usize {
    values.iter().flat_map(|value| &value.within).filter(|(within, _)| *within == kind).collect::<BTreeSet<_>>().len()
}

impl ValueRow {
    fn all(survey: &Survey, values: &[&Value], local: bool) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (number, value) in values.iter().enumerate() {
            groups
                .entry((std::cmp::Reverse(value.shape.severity), local.then_some(number), value.shape.kind))
                .or_default()
                .push(*value);
        }
        let row = |values: Vec<&Value>| {
            let seen = Seen { places: values.iter().flat_map(|value| value.seen.places.iter().copied()).collect() };
            let rules: BTreeSet<_> = values.iter().flat_map(|value| &value.rules).collect();
            let settings: BTreeSet<_> = values.iter().flat_map(|value| &value.settings).collect();
            let format_locations = |locations: &BTreeSet<&(Arc<str>, u32)>| {
                let shown = locations.iter().filter(|_| local);
                shown.map(|(file, line)| text!("{}:{}", Masked::new(file), line)).collect()
            };
            Self {
                kind: values[0].shape.kind,
                severity: values[0].shape.severity,
                distinct: values.len(),
                fingerprint: local.then(|| Masked::new(&values[0].fingerprint())),
                input_calls: held(&values, TextKind::Input),
                output_calls: held(&values, TextKind::Result),
                prompts: held(&values, TextKind::Prompt),
                replies: held(&values, TextKind::Reply),
                rules: rules.len(),
                rule_places: format_locations(&rules),
                settings: settings.len(),
                setting_places: format_locations(&settings),
                when: When::new(survey, &seen, local),
            }
        };
        groups.into_values().map(row).collect()
    }

    fn rotation(&self) -> Rotation {
        let counts = [
            (self.prompts, "prompt"),
            (self.input_calls, "call"),
            (self.output_calls, "result"),
            (self.replies, "reply"),
            (self.rules, "rule"),
            (self.settings, "setting"),
        ];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| plural(count, noun));
        let what = match &self.fingerprint {
            Some(fingerprint) => text!("{} ({})", self.kind, fingerprint),
            None if self.distinct > 1 => text!("{} ({} values)", self.kind, self.distinct),
            None => self.kind.into(),
        };
        let place = self.rule_places.first().or(self.setting_places.first());
        let place = place.map_or_else(|| self.when.latest(), |place| Style::Code.of(place));
        Rotation {
            what,
            severity: self.severity,
            why: text!("in {}", Masked::join(counts, ", ")),
            last_day: self.when.last_day,
            place,
        }
    }
}

impl FileRow {
    fn rotation(&self) -> Option<Rotation> {
        let (severity, why) = match self.sent {
            0 => (self.severity, text!("read or staged by {}", plural(self.exposed, "call"))),
            sent => (Severity::Critical, text!("sent over the network by {}", plural(sent, "call"))),
        };
        (self.exposed > 0).then(|| Rotation {
            what: self.path.clone(),
            severity,
            why,
            last_day: self.when.last_day,
            place: self.when.latest(),
        })
    }
}

impl Report {
    /// The history of `survey` must have been read with a [`SecretWatcher`].
    pub fn of(survey: &Survey, local: bool) -> Self {
        let mut files = BTreeSet::new();
        let rules = survey.settings.iter().flat_map(|settings| {
            let new: Vec<_> = settings.files.iter().map(|file| &file.path).filter(|path| files.insert(*path)).collect();
            settings.policy.rules().iter().filter(move |rule| new.contains(&&rule.file))
        });
        let (extensions, mut visited) = (survey.extensions(), BTreeSet::new());
        let parts = extensions
            .iter()
            .zip(&survey.settings)
            .flat_map(|(extensions, settings)| extensions.parts.iter().map(|part| (&**part, settings.policy.rules())));
        // A state file has one part for each project, told apart by its first server.
        let parts =
            parts.filter(|(part, _)| visited.insert((&part.file.path, part.servers.first().map(|it| it.span.start))));
        Self::new(survey, &Secrets::find(&survey.history, rules, parts, survey.machine.home(), local), local)
    }

    /// How many values and files should be rotated.
    pub fn to_rotate(&self) -> usize {
        self.totals.distinct_values + self.files.iter().filter(|file| file.exposed > 0).count()
    }

    fn new(survey: &Survey, found: &Secrets, local: bool) -> Self {
        let mut files: Vec<_> = (found.files.iter())
            .map(|((kind, path), file)| FileRow {
                path: path.as_deref().map_or(kind.label.into(), Masked::new),
                kind: kind.label,
                severity: kind.severity,
                reads: file.reads,
                exposed: file.exposed,
                sent: file.sent,
                writes: file.writes,
                stopped: file.stopped,
                tools: file.tools.iter().copied().collect(),
                when: When::new(survey, &file.seen, local),
            })
            .collect();
        files.sort_by_key(|file| std::cmp::Reverse((file.reads, file.writes)));
        let store = |(name, seen): (&&'static str, &Seen)| StoreRow {
            name,
            calls: seen.places.len(),
            when: When::new(survey, seen, local),
        };
        let (placeholders, real): (Vec<_>, Vec<_>) = found.values.iter().partition(|value| value.is_placeholder);
        let values = ValueRow::all(survey, &real, local);
        let mut rotate_first: Vec<_> =
            values.iter().map(ValueRow::rotation).chain(files.iter().filter_map(FileRow::rotation)).collect();
        rotate_first.sort_by_key(|it| std::cmp::Reverse(it.severity));
        let seen =
            found.files.values().map(|it| &it.seen).chain(found.stores.values()).chain(real.iter().map(|it| &it.seen));
        let seen = Seen { places: seen.flat_map(|it| it.places.iter().copied()).collect() };
        let totals = Totals {
            calls_reading_a_file: found.file_reads,
            calls_writing_a_file: found.file_writes,
            calls_reading_a_store: found.store_reads,
            calls_with_a_value_in_input: held(&real, TextKind::Input),
            calls_with_a_value_in_output: held(&real, TextKind::Result),
            distinct_values: real.len(),
            distinct_placeholders: placeholders.len(),
            sessions: seen.sessions(&survey.history),
            days: seen.places.iter().map(|place| place.day()).collect::<BTreeSet<_>>().len(),
        };
        let (stores, placeholders) =
            (found.stores.iter().map(store).collect(), ValueRow::all(survey, &placeholders, false));
        Self {
            schema_version: 1,
            source: Extent::of(survey),
            totals,
            rotate_first,
            files,
            stores,
            values,
            placeholders,
        }
    }

    pub fn document(&self, local: bool) -> Document {
        let (text, number) = (Column::text, Column::number);
        let mut document = self.source.document("secrets");
        document.section("ROTATE FIRST");
        if self.rotate_first.is_empty() {
            document.paragraph("No secret value was seen, and no secret file was read into a transcript.");
        }
        let rows = self.rotate_first.iter().map(|it| {
            row![
                Style::from(it.severity).of(it.severity),
                Style::Code.of(&it.what),
                &it.why,
                day_cell(it.last_day),
                it.place.clone()
            ]
        });
        let columns =
            ["severity", "what", "why", "last seen", "where"].into_iter().take(4 + usize::from(local)).map(text);
        let rows = rows.map(|row| row.into_iter().take(4 + usize::from(local)).collect());
        document.add(Table::new("rotate_first", columns).rows(rows).top(TOP));
        if !local && !self.rotate_first.is_empty() {
            document.paragraph(
                Style::Dim.of(
                    "`--show-local-names` adds each file, transcript, line and fingerprint. No value is ever shown.",
                ),
            );
        }
        if !self.files.is_empty() {
            let rows = self.files.iter().map(|it| {
                row![
                    Style::Code.of(&it.path),
                    it.reads,
                    it.writes,
                    it.stopped,
                    it.when.sessions,
                    day_cell(it.when.last_day),
                    Masked::join(it.tools.iter().copied(), ", ")
                ]
            });
            let columns = [
                text("file"),
                number("reads"),
                number("writes"),
                number("stopped"),
                number("sessions"),
                text("last"),
                text("by"),
            ];
            document.section("FILES").add(Table::new("files", columns).rows(rows).top(TOP));
        }
        if !self.stores.is_empty() {
            let rows =
                self.stores.iter().map(|it| row![it.name, it.calls, it.when.sessions, day_cell(it.when.last_day)]);
            document.section("STORES").add(
                Table::new("stores", [text("store"), number("calls"), number("sessions"), text("last")]).rows(rows),
            );
        }
        for (heading, name, values) in
            [("VALUES", "values", &self.values), ("PLACEHOLDERS", "placeholders", &self.placeholders)]
        {
            let rows = values.iter().map(|it| {
                row![
                    it.kind,
                    it.distinct,
                    it.input_calls,
                    it.output_calls,
                    it.prompts,
                    it.replies,
                    it.rules,
                    it.settings
                ]
            });
            let counts = ["distinct", "inputs", "results", "prompts", "replies", "rules", "settings"].map(number);
            document.detail(heading).add(Table::new(name, [text("kind")].into_iter().chain(counts)).rows(rows));
        }
        if self.totals.distinct_placeholders > 0 {
            let placeholders = plural(self.totals.distinct_placeholders, "placeholder");
            document
                .section("LEFT OUT")
                .paragraph(text!("{}, such as documentation keys. They need no rotating.", placeholders));
        }
        document
    }
}
