//! `accept`: records the changes that fail `check` in `leastwise.toml`.

use std::path::Path;

use anyhow::{Context, ensure};
use jiff::ToSpan;
use jiff::civil::Date;
use leastwise_agents::{FileState, LARGEST_SETTINGS};
use leastwise_analysis::config::{ChangeId, Config};
use leastwise_files::{Access, is_absent, read_file, save, take_turn};
use leastwise_model::{Masked, text, without_secrets};
use leastwise_report::plural;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use super::check::{Base, Evaluation, Options, Request};
use crate::Exit;
use crate::findings::Occurrence;
use crate::output::print;

/// The lifetime of an acceptance that is merged ahead of its change.
const DEFAULT_LIFETIME_DAYS: i32 = 30;
const TABLE_NAME: &str = "accept";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Record only the changes with these `LW-` ids [default: all that fail]
    #[arg(value_name = "ID", value_delimiter = ',')]
    ids: Vec<ChangeId>,

    /// The commit, branch or tag that `check` compares with
    #[arg(long, value_name = "REF")]
    git_ref: String,

    /// Why the changes are acceptable
    #[arg(long, value_name = "TEXT")]
    reason: String,

    /// The last day on which the acceptances hold [default: in 30 days, unless they are single-use]
    #[arg(long, value_name = "DAY")]
    expires: Option<Date>,

    /// Also record the findings that the base already has
    #[arg(long)]
    all_findings: bool,

    #[command(flatten)]
    options: Options,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    ensure!(!args.reason.trim().is_empty(), "`--reason` must not be empty");
    ensure!(without_secrets(&args.reason, "") == args.reason, "`--reason` holds what looks like a secret");
    let evaluation = Evaluation::run(&Request {
        options: &args.options,
        base: Base::Revision(&args.git_ref),
        include_local: false,
        all_findings: args.all_findings,
        accepted_ids: &[],
        share: false,
    })?;
    let Evaluation { configs, config_name, today, .. } = &evaluation;
    ensure!(args.expires.is_none_or(|last_day| last_day >= *today), "`--expires` must not be before today, {today}");
    let failing = evaluation.list_changes(Occurrence::fails_gate);
    if let Some(id) = args.ids.iter().find(|id| failing.iter().all(|change| change.id != **id)) {
        anyhow::bail!("no change that fails the gate has the id {id}; `leastwise check --git-ref REF` lists them");
    }
    let recorded = configs.list_added_acceptances(*today);
    let is_selected = |change: &&Occurrence| {
        (args.ids.is_empty() || args.ids.contains(&change.id)) && recorded.iter().all(|it| it.id != change.id)
    };
    let changes: Vec<_> = failing.iter().copied().filter(is_selected).collect();
    let mut lines = Vec::new();
    if changes.is_empty() {
        lines.push(if failing.is_empty() {
            "Nothing to accept: the gate passes.".into()
        } else {
            text!("`{}` already records them.", config_name)
        });
    } else {
        let is_single_use = configs.trusts_head();
        let default_expiry = (!is_single_use).then(|| today.saturating_add(DEFAULT_LIFETIME_DAYS.days()));
        let tables =
            changes.iter().map(|change| build_table(change, args, args.expires.or(default_expiry), is_single_use));
        let (file, head) = (&configs.head_path, &configs.head.file);
        let original = (head.state != FileState::Absent).then_some(&*head.text);
        append_tables(file, original, tables.collect::<anyhow::Result<_>>()?)
            .with_context(|| format!("cannot write `{}`", file.display()))?;
        lines.push(text!("Recorded {} in `{}`:", plural(changes.len(), "change"), config_name));
        lines.extend(changes.iter().map(|change| text!("  {}  {}", change.id, describe_change(change))));
    }
    if !failing.is_empty() && configs.trusts_head() {
        lines.push("Commit the file with the changes, for a code owner to review.".into());
    } else if !failing.is_empty() && !configs.is_external {
        let ids = failing.iter().filter(|change| args.ids.is_empty() || args.ids.contains(&change.id));
        lines.push(text!(
            "They count once `{}` has them, since it does not set `trust_head_config = true`. Until then a reviewer \
             passes the gate with:",
            Masked::new(&args.git_ref)
        ));
        lines.push(text!("  --accept {}", Masked::join(ids.map(|change| text!("{}", change.id)), ",")));
    }
    print(&lines.iter().map(|line| format!("{line}\n")).collect::<String>())?;
    Ok(Exit::Fine)
}

fn describe_change(change: &Occurrence) -> Masked {
    text!("{}: {}", change.get_location().0, change.summary)
}

fn build_table(change: &Occurrence, args: &Args, expires: Option<Date>, is_single_use: bool) -> anyhow::Result<Table> {
    let mut table = Table::new();
    table.insert("id", value(change.id.to_string()));
    table.insert("change", value(describe_change(change).as_str()));
    table.insert("reason", value(&args.reason));
    if let Some(last_day) = expires {
        table.insert("expires", value(last_day.to_string().parse::<toml_edit::Datetime>()?));
    }
    if is_single_use {
        table.insert("single_use", value(true));
    }
    Ok(table)
}

/// Adds `tables` to `file`, whose text was `original` when the gate read it.
fn append_tables(file: &Path, original: Option<&str>, tables: ArrayOfTables) -> anyhow::Result<()> {
    let _lock = std::path::absolute(file)?.parent().and_then(take_turn);
    let bytes = match read_file(file, LARGEST_SETTINGS) {
        Err(error) if is_absent(&error) => None,
        bytes => Some(bytes?),
    };
    let current = bytes.as_deref().map(leastwise_files::lossy_text);
    ensure!(current.as_deref() == original, "it changed while `accept` was running; run the command again");
    let original = original.unwrap_or("version = 1\n");
    let line_ending = if original.contains("\r\n") { "\r\n" } else { "\n" };
    let mut document: DocumentMut = original.parse()?;
    let text = if let Some(array) = document.get_mut(TABLE_NAME).and_then(Item::as_array_mut) {
        array.extend(tables.into_array());
        document.to_string().replace("\r\n", "\n").replace('\n', line_ending)
    } else {
        // Appending leaves the existing text, including a trailing comment, byte for byte.
        let mut addition = DocumentMut::new();
        addition.insert(TABLE_NAME, tables.into());
        let separator = if original.is_empty() {
            ""
        } else if original.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        format!("{original}{}", format!("{separator}{addition}").replace('\n', line_ending))
    };
    Config::parse(&text, "/").context("verification of the edited text failed")?;
    let bom =
        if bytes.as_ref().is_some_and(|bytes| bytes.starts_with("\u{feff}".as_bytes())) { "\u{feff}" } else { "" };
    // Only `Private` may replace a file that this run has read. An existing file keeps its permissions either way.
    let access = if bytes.is_some() { Access::Private } else { Access::Ordinary };
    Ok(save(file, format!("{bom}{text}").as_bytes(), access)?)
}
