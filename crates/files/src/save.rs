//! Writing a file so that it is never seen, or left, half written.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::inputs::is_input;

/// How a ledger starts. What it holds may exist nowhere else, so nothing else takes its place.
const LEDGER: &[u8] = b"{\"leastwise_ledger\"";

/// Who may read a new file. One that exists keeps its owner and permissions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Whoever the umask admits: for reports.
    Ordinary,
    /// The same, for files that come by the hundred and can be made again, so that the disk is not waited for.
    Disposable,
    /// Its owner alone: for working files, which hold real text.
    Private,
}

/// Replaces the file at `path`, or the one it links to, in one step. A report may also go to a device or a pipe.
pub fn save(path: &Path, contents: &[u8], access: Access) -> io::Result<()> {
    Draft::new(path, contents, access)?.publish()
}

/// Like [`save`], for a report too large to hold. If `write` fails, the file stays as it was.
pub fn save_stream<E: From<io::Error>>(path: &Path, write: impl FnOnce(&mut File) -> Result<(), E>) -> Result<(), E> {
    let Some((path, mut file, written)) = beside(path, Access::Ordinary, false)? else {
        return write(&mut File::create(path)?);
    };
    write(&mut file)?;
    file.sync_all()?;
    Ok(written.persist(path).map_err(|failed| failed.error)?)
}

/// The first half of [`save`]. With a draft of each of several files, a full disk cannot leave only some replaced.
pub struct Draft<'a> {
    path: PathBuf,
    contents: &'a [u8],
    /// `None` for a device or a pipe.
    written: Option<TempPath>,
}

impl<'a> Draft<'a> {
    /// Writes `contents` beside `path`. Dropping the draft removes them.
    pub fn new(path: &Path, contents: &'a [u8], access: Access) -> io::Result<Self> {
        let Some((path, mut file, written)) = beside(path, access, contents.starts_with(LEDGER))? else {
            return Ok(Self { path: path.to_owned(), contents, written: None });
        };
        file.write_all(contents)?;
        if access != Access::Disposable {
            file.sync_all()?;
        }
        Ok(Self { path, contents, written: Some(written) })
    }

    /// Like [`Self::publish`], but a file with several hard links is overwritten, since a rename would unlink it.
    ///
    /// Its format must allow trailing spaces: they keep it valid between the steps.
    pub fn publish_keeping_links(self) -> io::Result<()> {
        if get_shared_inode(&self.path).is_none() {
            return self.publish();
        }
        drop(self.written);
        let mut file = File::options().write(true).open(&self.path)?;
        let old_length = file.seek(io::SeekFrom::End(0))? as usize;
        let mut padded = self.contents.to_vec();
        padded.resize(old_length.max(padded.len()), b' ');
        // Growing first means that a full disk fails before any content changes.
        if let Err(error) = file.write_all(&vec![b' '; padded.len() - old_length]) {
            return file.set_len(old_length as u64).and(Err(error));
        }
        file.rewind()?;
        file.write_all(&padded)?;
        file.set_len(self.contents.len() as u64)?;
        file.sync_all()
    }

    /// Puts the contents in place.
    pub fn publish(self) -> io::Result<()> {
        match self.written {
            Some(written) => written.persist(&self.path).map_err(|failed| failed.error),
            // A reader that has seen enough changes no verdict.
            None => fs::write(&self.path, self.contents)
                .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }),
        }
    }
}

/// The file that `path` leads to, and an empty one beside it that can take its place. `None` for a device or a pipe.
fn beside(path: &Path, access: Access, for_ledger: bool) -> io::Result<Option<(PathBuf, File, TempPath)>> {
    let existing = fs::metadata(path).ok();
    let refusal = match &existing {
        None if path.is_symlink() => Some("it links to a file that is missing"),
        Some(it) if it.is_dir() || !it.is_file() && access == Access::Private => Some("it is not a regular file"),
        Some(it) if !it.is_file() => return Ok(None),
        Some(_) if !for_ledger && is_ledger(path) => Some("it is a ledger, which would be lost"),
        Some(_) if access != Access::Private && is_input(path) => Some("this run reads it, and it would be lost"),
        _ => None,
    };
    refusal.map_or(Ok(()), |cause| Err(io::Error::other(cause)))?;
    let path = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let folder = path.parent().unwrap_or(&path);
    // Asked first, because the error would otherwise name the temporary file.
    fs::metadata(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if access != Access::Private {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let made = builder.prefix(".leastwise-").tempfile_in(folder).map_err(|error| io::Error::from(error.kind()))?;
    let (file, written) = made.into_parts();
    if let Some(existing) = existing {
        // Only root can give a file away, and root must not lock its owner out.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            fchown(&file, Some(existing.uid()), Some(existing.gid())).ok();
        }
        file.set_permissions(existing.permissions())?;
    }
    Ok(Some((path, file, written)))
}

/// The device and inode of the file at `path`, if it has several hard links. Always `None` on Windows.
pub fn get_shared_inode(path: &Path) -> Option<(u64, u64)> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            (metadata.nlink() > 1).then(|| (metadata.dev(), metadata.ino()))
        }
        _ => {
            drop(metadata);
            None
        }
    }
}

fn is_ledger(path: &Path) -> bool {
    let mut start = [0; LEDGER.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == LEDGER
}

/// Waits until no other run has its turn in `folder`. The turn lasts as long as the result, or the process.
///
/// Files are replaced, so a lock on one would not hold. `None` if the file system has no locks.
#[must_use]
pub fn take_turn(folder: &Path) -> Option<File> {
    let handle = if cfg!(unix) { File::open(folder) } else { File::create(folder.join(".leastwise-lock")) };
    handle.ok().filter(|handle| handle.lock().is_ok())
}
