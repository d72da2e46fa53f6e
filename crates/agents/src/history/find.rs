//! Finding log files.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::compression::{get_original_path, is_archive};
use super::{Damage, DamageKind, LogReader};

/// A log file, as it was when found. What is appended later is left for the next run.
#[derive(Clone)]
pub struct Log {
    /// Where it is on this system.
    pub path: PathBuf,
    /// The folder below the agent's log folder that holds it, at any depth; empty if there is none.
    pub folder: String,
    /// Its size.
    pub bytes: u64,
    /// Its last change: the time of records that state none.
    pub modified: Timestamp,
    /// What reads it.
    pub reader: &'static dyn LogReader,
}

/// The logs to scan, and the places that could not be searched for more.
#[derive(Default)]
pub struct Logs {
    /// The files.
    pub files: Vec<Log>,
    /// What could not be opened.
    pub damage: Vec<Damage>,
}

impl Log {
    /// The file's name without its extensions: the session's id, for records that state none.
    pub(crate) fn get_file_stem(&self) -> String {
        get_original_path(&self.path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Logs {
    /// Adds every log at any depth below `root`. Links are followed where `may_follow` accepts their target.
    pub fn add_folder(&mut self, root: &Path, reader: &'static dyn LogReader, may_follow: impl Fn(&Path) -> bool) {
        let (mut paths, mut followed) = (Vec::new(), FxHashSet::default());
        let mut walk = walkdir::WalkDir::new(root).follow_links(true).into_iter();
        let is_log = |path: &Path| reader.is_log(&get_original_path(path)) && !is_archive(path);
        while let Some(entry) = walk.next() {
            match entry {
                Ok(entry) if !entry.file_type().is_dir() && !is_log(entry.path()) => {
                    if is_archive(entry.path()) && reader.is_log(&entry.path().with_extension("jsonl")) {
                        self.damage
                            .push(Damage::unreadable(entry.path(), "an archive, which may hold logs; extract it"));
                    }
                }
                Ok(entry) if entry.path_is_symlink() && !may_follow(entry.path()) => {
                    if entry.file_type().is_dir() {
                        walk.skip_current_dir();
                    }
                    self.damage.push(Damage::unreadable(entry.path(), "a link that leads out of the audited home"));
                }
                // Folders that link to each other would be read once for every way through them.
                Ok(entry) if entry.file_type().is_dir() => {
                    if entry.path_is_symlink() && !followed.insert(fs::canonicalize(entry.path()).ok()) {
                        walk.skip_current_dir();
                    }
                }
                Ok(entry) => paths.push(entry.into_path()),
                // A loop leads to a folder that is being read anyway.
                Err(error) => {
                    let failure = error.io_error().map(|cause| Damage::unreadable(error.path().unwrap_or(root), cause));
                    self.damage.extend(failure);
                }
            }
        }
        let found: Vec<_> = paths.into_par_iter().map(|path| examine(root, path, reader)).collect();
        for log in found {
            match log {
                Ok(log) => self.files.push(log),
                Err(damage) => self.damage.push(damage),
            }
        }
    }

    /// The size of all files.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|log| log.bytes).sum()
    }
}

fn examine(root: &Path, path: PathBuf, reader: &'static dyn LogReader) -> Result<Log, Damage> {
    let metadata = fs::metadata(&path).map_err(|error| Damage::unreadable(&path, error))?;
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        return Err(Damage::unreadable(&path, "not a regular file"));
    }
    let folder = path.parent().and_then(|parent| parent.strip_prefix(root).ok()?.iter().next());
    Ok(Log {
        folder: folder.map(|name| name.to_string_lossy().into_owned()).unwrap_or_default(),
        bytes: metadata.len(),
        modified: metadata.modified().ok().and_then(|time| time.try_into().ok()).unwrap_or_default(),
        path,
        reader,
    })
}

impl Damage {
    /// A whole file or folder that could not be read.
    pub fn unreadable(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), line: 0, lines: 0, kind: DamageKind::Unreadable(cause.to_string()) }
    }
}
