//! `merge`: many machines' snapshots as one report.

mod team;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use leastwise_report::Format;
use rayon::prelude::*;

use self::team::Team;
use crate::Exit;
use crate::output::OutputArgs;
use crate::snapshot::{self, Bundle, Member};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Snapshots, or folders that hold them as *.json
    #[arg(required = true, value_name = "SNAPSHOT")]
    snapshots: Vec<PathBuf>,

    /// Also store all the snapshots in this one file, which can be merged again
    #[arg(long, value_name = "FILE")]
    save_snapshot: Option<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    snapshot::hide_own_home();
    let read =
        |file: &PathBuf| snapshot::read(file)?.map_err(|why| anyhow!("`{}` is not a snapshot: {why}", file.display()));
    let files = files(&args.snapshots)?;
    let all: Vec<_> = files.par_iter().map(read).collect();
    let all: Vec<_> = all.into_iter().collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten().collect();
    let given = all.len();
    let bundle = Bundle { snapshot_version: snapshot::VERSION, members: one_a_machine(all) };
    if let Some(file) = &args.save_snapshot {
        let is_private = args.output.share && bundle.members.iter().any(|it| !it.snapshot.shared);
        ensure!(!is_private, "with `--share`, only snapshots that were taken with `--share` can be stored together");
        snapshot::write(file, &bundle)?;
    }
    let members = each_history_once(bundle.members);
    if let left_out @ 1.. = given - members.len() {
        crate::output::notice(&format!("left out {left_out} of {given} snapshots: copies, or older ones of a machine"));
    }
    let team = Team::new(&members, args.output.share);
    args.output.emit_each(|format| if format == Format::Html { team.page() } else { team.document() }, &team)?;
    std::mem::forget(members);
    Ok(Exit::Fine)
}

fn files(named: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in named {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let list = || path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
        let mut found = list().with_context(|| format!("cannot open `{}`", path.display()))?;
        found.retain(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")));
        ensure!(!found.is_empty(), "there are no snapshots in `{}`", path.display());
        found.sort();
        files.extend(found);
    }
    Ok(files)
}

/// The newest snapshot of each named machine, and each other snapshot once.
///
/// It is a union of sets, so neither order, grouping nor repetition can change a merge.
fn one_a_machine(mut members: Vec<Member>) -> Vec<Member> {
    members.sort_by(|a, b| {
        let age = |it: &Member| Reverse(it.snapshot.taken);
        (&a.snapshot.machine, age(a), a).cmp(&(&b.snapshot.machine, age(b), b))
    });
    members.dedup_by(|later, kept| match &kept.snapshot.machine {
        Some(_) => later.snapshot.machine == kept.snapshot.machine,
        None => later.snapshot == kept.snapshot,
    });
    members
}

/// Leaves out each unnamed snapshot that has calls of a named or a newer one. `members` come from [`one_a_machine`].
///
/// A stored merge keeps them all, or the result would depend on the grouping.
fn each_history_once(mut members: Vec<Member>) -> Vec<Member> {
    let named = members.iter().filter(|it| it.snapshot.machine.is_some());
    let mut seen: BTreeSet<_> = named.flat_map(|it| it.snapshot.call_hashes.clone()).collect();
    members.retain(|Member { snapshot, .. }| {
        let is_new = !snapshot.call_hashes.iter().any(|hash| seen.contains(hash));
        seen.extend(snapshot.call_hashes.iter().cloned());
        is_new || snapshot.machine.is_some()
    });
    members
}
