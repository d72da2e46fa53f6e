//! Carrying out a proposal on the settings files, and taking it back.

mod revert;

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, anyhow, bail};
use leastwise_agents::{FileState, LARGEST_SETTINGS, Lookup, Machine, Repository, RuleEdit, Source};
use leastwise_analysis::{Aliases, Proposal, Site};
use leastwise_files::{Access, Draft, read_file, save, take_turn};
use leastwise_model::{Rule, path};
use leastwise_policy::proof::{Change, compare};
use serde::{Deserialize, Serialize};

use crate::output::notice;

const BACKUP_VERSION: u32 = 1;
const LARGEST_BACKUP: u64 = 1 << 30;
const NO_BACKUP: &str = "nothing was written: cannot save a backup";
const CHANGED: &str = "it has changed since it was read; run the command again";
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(clap::Args)]
#[command(next_help_heading = "Editing")]
pub struct EditArgs {
    /// Make the changes in the settings files, after saving a backup
    #[arg(long, conflicts_with = "demo")]
    pub write: bool,

    /// Take back the latest --write, and do nothing else
    #[arg(long, conflicts_with_all = ["write", "demo"])]
    pub undo: bool,
}

/// One `--write`, as it is stored.
#[derive(Serialize, Deserialize)]
struct Backup {
    version: u32,
    files: Vec<Rewrite>,
}

/// One file's change.
#[derive(Serialize, Deserialize)]
struct Rewrite {
    /// As its agent names it, so that a copied home can be moved.
    path: String,
    /// `None` if there was no file.
    before: Option<String>,
    after: String,
}

/// Edits every file of `proposal`, or none.
pub fn write(machine: &Machine, sites: &[Site<'_>], proposal: &Proposal) -> anyhow::Result<()> {
    let edit = |(file, edit): (&std::sync::Arc<str>, _)| {
        rewrite(machine, sites, file, edit).with_context(|| format!("nothing was written: cannot edit `{file}`"))
    };
    let proposal = Aliases::find(machine, sites).merge_edits(proposal);
    let files: Vec<_> = proposal.edits().iter().map(edit).collect::<Result<_, _>>()?;
    if files.is_empty() {
        notice("nothing to write");
        return Ok(());
    }
    let backup = Backup { version: BACKUP_VERSION, files };
    let folder = make_backup_folder(machine).context(NO_BACKUP)?;
    let _turn = take_turn(&folder);
    let unwritten = |file: &Rewrite| format!("nothing was written: cannot edit `{}`", file.path);
    let mut swaps = Vec::new();
    for file in &backup.files {
        let swap = Swap::new(machine, &file.path, file.before.as_deref(), Some(&file.after));
        swaps.push(swap.with_context(|| unwritten(file))?);
    }
    let saved = store(&folder, &backup).context(NO_BACKUP)?;
    for (done, swap) in swaps.into_iter().enumerate() {
        if let Err(error) = swap.finish() {
            restore(machine, &backup.files[..done])?;
            fs::remove_file(&saved)?;
            return Err(error.context(unwritten(&backup.files[done])));
        }
    }
    backup.files.iter().for_each(|file| notice(&format!("wrote {}", file.path)));
    notice(&format!("the backup is {}; `--undo` restores it", saved.display()));
    Ok(())
}

/// Reverts the latest `--write` in all of its files, or in none. Later changes to them stay.
pub fn undo(machine: &Machine) -> anyhow::Result<()> {
    let folder = locate(machine, &backup_folder(machine))?;
    let _turn = folder.is_dir().then(|| take_turn(&folder));
    let number = latest_backup(&folder).with_context(|| format!("cannot open `{}`", folder.display()))?;
    let saved = backup_file(&folder, number.context("there is nothing to undo")?);
    let latest = saved.display();
    let read = || anyhow::Ok(serde_json::from_slice::<Backup>(&read_file(&saved, LARGEST_BACKUP)?)?);
    let mut backup = read().with_context(|| format!("cannot read the backup `{latest}`"))?;
    if backup.version != BACKUP_VERSION {
        bail!("the backup `{latest}` was made by a later release");
    }
    let mut pending = Vec::new();
    for file in backup.files.drain(..) {
        match current(&locate(machine, &file.path)?).with_context(|| format!("cannot read `{}`", file.path))? {
            text if text == file.before => {}
            Some(text) if text == file.after => pending.push(file),
            text => {
                let unrestored = || {
                    format!("nothing was restored: `{}` has changed since; its old text is in `{latest}`", file.path)
                };
                let text = text.with_context(unrestored)?;
                let reverted = revert::revert_rewrite(machine, &file, &text).with_context(unrestored)?;
                if reverted != text {
                    pending.push(Rewrite { path: file.path, before: Some(reverted), after: text });
                }
            }
        }
    }
    restore(machine, &pending)?;
    if pending.is_empty() {
        notice("the files are already as the latest backup has them; `--undo` again goes further back");
    }
    pending.iter().for_each(|file| notice(&format!("restored {}", file.path)));
    Ok(fs::remove_file(&saved)?)
}

/// What `edit` makes of a file, which must still be as it was when the advice was worked out.
fn rewrite(machine: &Machine, sites: &[Site<'_>], file: &str, edit: &RuleEdit<'_>) -> anyhow::Result<Rewrite> {
    let rule = edit.added.first().or(edit.replaced.first().map(|(rule, _)| rule));
    let (rule, site) =
        rule.and_then(|rule| Some((rule, sites.iter().find(|it| it.loads(rule))?))).context("no project loads it")?;
    let judged = site.settings.files.iter().find(|it| *it.path == *file && it.state != FileState::Absent);
    if judged.is_some_and(|it| it.state != FileState::Loaded) {
        bail!("the agent cannot use it as it is; `leastwise audit` says why");
    }
    let before = current(&locate(machine, file)?)?;
    let text = before.as_deref().map(|text| text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text));
    if text != judged.map(|it| it.text.as_str()) {
        bail!(CHANGED);
    }
    let mark = before.as_deref().filter(|it| it.starts_with(BYTE_ORDER_MARK)).map_or("", |_| BYTE_ORDER_MARK);
    let after = mark.to_owned() + &site.agent.edit_rules(file, text.unwrap_or_default(), edit)?;

    // A file that the agent discards can lose its deny rules too, so the result is read back as the agent would.
    let source = [Source { path: file.to_owned(), layer: rule.layer, bytes: after.clone().into_bytes() }];
    let read = site.agent.settings(machine, &Lookup::only(site.directory, &source));
    let replaced = edit.replaced.iter().map(|(old, texts)| ((*old).clone(), texts.to_vec())).collect();
    let meant = Proposal { replaced, added: edit.added.iter().copied().cloned().collect() };
    let listed = |rules: &[Rule]| {
        let mut own: Vec<_> =
            rules.iter().filter(|it| *it.file == *file).map(|it| (it.action, it.text.clone())).collect();
        own.sort();
        own
    };
    // An edit can respell a rule, as when a lone action becomes a table. Then the decisions must be the same.
    let decides_as_meant = |site: &Site<'_>| {
        let old = site.settings.policy.rules().iter().filter(|it| *it.file == *file);
        let replaced = old.map(|it| (it.clone(), Vec::new())).collect();
        let written = Proposal { replaced, added: read.policy.rules().to_vec() };
        compare(&*meant.policy(site), &*written.policy(site)).change() == Change::Same
    };
    let is_as_meant = listed(read.policy.rules()) == listed(meant.policy(site).rules())
        || sites.iter().filter(|it| it.loads(rule)).all(decides_as_meant);
    if read.files.iter().any(|it| it.state != FileState::Loaded) || !is_as_meant {
        bail!("the agent would not read the edited file as it is meant");
    }
    Ok(Rewrite { path: file.to_owned(), before, after })
}

fn locate(machine: &Machine, file: &str) -> anyhow::Result<PathBuf> {
    machine.locate(file).with_context(|| format!("`{file}` is outside `--home`"))
}

/// A file's text as it is now; `None` if there is no file.
fn current(native: &Path) -> anyhow::Result<Option<String>> {
    match read_file(native, LARGEST_SETTINGS) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(String::from_utf8(bytes?).map_err(|_| anyhow!("it is not UTF-8; save it as that first"))?)),
    }
}

/// A change of one file that is ready to be made in one step. `None` stands for no file.
struct Swap<'a> {
    native: PathBuf,
    expected: Option<&'a str>,
    draft: Option<Draft<'a>>,
}

impl<'a> Swap<'a> {
    fn new(machine: &Machine, file: &str, expected: Option<&'a str>, wanted: Option<&'a str>) -> anyhow::Result<Self> {
        let native = locate(machine, file)?;
        if fs::metadata(&native).is_ok_and(|it| it.permissions().readonly()) {
            bail!("it is read-only");
        }
        let draft = wanted.map(|text| {
            fs::create_dir_all(native.parent().unwrap_or(&native))?;
            Draft::new(&native, text.as_bytes(), Access::Private)
        });
        Ok(Self { draft: draft.transpose()?, native, expected })
    }

    /// The agent takes no lock, so the file is compared last of all, with only the rename left to do.
    fn finish(self) -> anyhow::Result<()> {
        if current(&self.native)?.as_deref() != self.expected {
            bail!(CHANGED);
        }
        Ok(self.draft.map_or_else(|| fs::remove_file(&self.native), Draft::publish_keeping_links)?)
    }
}

fn restore(machine: &Machine, files: &[Rewrite]) -> anyhow::Result<()> {
    let unrestored = |file: &Rewrite| format!("cannot restore `{}`", file.path);
    let mut swaps = Vec::new();
    for file in files {
        let swap = Swap::new(machine, &file.path, Some(&file.after), file.before.as_deref());
        swaps.push(swap.with_context(|| unrestored(file))?);
    }
    swaps.into_iter().zip(files).try_for_each(|(swap, file)| swap.finish().with_context(|| unrestored(file)))
}

fn backup_folder(machine: &Machine) -> String {
    let chosen = machine.variable_path("XDG_STATE_HOME").filter(|it| Repository::holding(machine, it).is_none());
    path::resolve(&chosen.unwrap_or_else(|| path::resolve(machine.home(), ".local/state")), "leastwise/backups")
}

fn make_backup_folder(machine: &Machine) -> anyhow::Result<PathBuf> {
    let folder = locate(machine, &backup_folder(machine))?;
    fs::create_dir_all(&folder).with_context(|| format!("cannot make `{}`", folder.display()))?;
    Ok(folder)
}

/// Backups are numbered, so that their order does not depend on the clock.
fn backup_file(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{number:06}.json"))
}

fn latest_backup(folder: &Path) -> io::Result<Option<u64>> {
    let entries = match folder.read_dir() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        entries => entries?.collect::<io::Result<Vec<_>>>()?,
    };
    Ok(entries.iter().filter_map(|it| it.file_name().to_str()?.strip_suffix(".json")?.parse().ok()).max())
}

fn store(folder: &Path, backup: &Backup) -> anyhow::Result<PathBuf> {
    // The home itself may be a repository of dotfiles.
    save(&folder.join(".gitignore"), b"*\n", Access::Private)?;
    let file = backup_file(folder, latest_backup(folder)?.unwrap_or(0).saturating_add(1));
    save(&file, &serde_json::to_vec_pretty(backup)?, Access::Private)?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use leastwise_agents::AGENTS;
    use leastwise_model::Decision;

    use super::*;

    #[test]
    fn a_file_that_changed_since_it_was_read_stops_every_write() {
        let (user, local) = (".claude/settings.json", "shop/.claude/settings.local.json");
        let text = r#"{"permissions": {"allow": ["Bash(make)"]}}"#;
        let machine = Machine::unpacked("/home/dev", [(user, text), (local, text)]).unwrap();
        let settings = AGENTS[0].settings(&machine, &Lookup::session("/home/dev/shop"));
        let site = Site { agent: AGENTS[0], directory: "/home/dev/shop", settings: &settings };
        let rules = settings.policy.rules().iter().filter(|rule| rule.action == Decision::Allow);
        let proposal = Proposal { replaced: rules.map(|rule| (rule.clone(), Vec::new())).collect(), added: Vec::new() };
        let native = |file| machine.locate(&path::resolve("/home/dev", file)).unwrap();
        fs::write(native(local), format!("{text}\n")).unwrap();

        let error = write(&machine, &[site], &proposal).unwrap_err();
        assert!(format!("{error:#}").contains("settings.local.json`: it has changed since it was read"), "{error:#}");
        assert_eq!(fs::read_to_string(native(user)).unwrap(), text);
        assert_eq!(fs::read_to_string(native(local)).unwrap(), format!("{text}\n"));
    }
}
