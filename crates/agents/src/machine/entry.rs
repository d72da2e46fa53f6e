//! What is at a path, found one step at a time and remembered.

use std::sync::{Arc, PoisonError};
use std::{fs, io};

use leastwise_files::is_absent;
use leastwise_model::path;

use super::{Commit, LONGEST_PATH, Machine, slashed};

/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// What is at a path, once links are followed.
#[derive(Clone, Default)]
pub(super) struct Entry {
    pub kind: Option<Kind>,
    pub real: Option<Arc<str>>,
    /// Nothing was found, but not for certain: it is a link to nothing, or could not be looked at.
    pub is_in_doubt: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    /// A file that can be started.
    Program,
    Directory,
    Link,
}

impl Kind {
    fn of(metadata: &fs::Metadata) -> Self {
        match metadata {
            _ if metadata.is_symlink() => Self::Link,
            _ if metadata.is_dir() => Self::Directory,
            #[cfg(unix)]
            _ if std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0 => Self::Program,
            _ => Self::File,
        }
    }
}

impl Machine {
    /// What is at `path` itself, and where it points if it is a link.
    fn look(&self, path: &str) -> io::Result<Option<(Kind, Option<String>)>> {
        let in_git = |commit: &Commit, name: &str| {
            let target = || String::from_utf8(commit.read(name, LONGEST_PATH as u64).ok()??).ok();
            Ok(commit.kind(name)?.map(|kind| (kind, (kind == Kind::Link).then(target).flatten())))
        };
        if let Some(past) = &self.past {
            // The root is there even if nothing was copied.
            if past.root == path {
                return Ok(Some((Kind::Directory, None)));
            } else if let Some((commit, name)) = past.committed(path) {
                return in_git(commit, name);
            }
        }
        let Some(native) = self.native(path) else { return Ok(None) };
        let kind = match (fs::symlink_metadata(&native), self.left_out(path)) {
            (Err(error), Some((files, name))) if is_absent(&error) => return in_git(files, &name),
            (metadata, _) => Kind::of(&metadata?),
        };
        Ok(Some((kind, (kind == Kind::Link).then(|| Some(slashed(&fs::read_link(native).ok()?))).flatten())))
    }

    /// Follows links by hand, because those in a copied home point into the original one.
    pub(super) fn entry(&self, path: &str, links: usize) -> Entry {
        if path.len() > LONGEST_PATH {
            return Entry::default();
        }
        let mut unknown = Vec::new();
        let mut entry = {
            let entries = self.entries.read().unwrap_or_else(PoisonError::into_inner);
            let known = path::ancestors(path).find_map(|above| {
                entries.get(above).or_else(|| {
                    unknown.push(above);
                    None
                })
            });
            known.cloned().unwrap_or_default()
        };
        for step in unknown.into_iter().rev() {
            // Nothing is below what is missing, and remembering each such path would grow with the history.
            let is_missing = entry.kind.is_none() && entry.real.is_none();
            if is_missing && path::parent(step).is_some_and(|parent| path::below(parent, &self.home).is_none()) {
                break;
            }
            let real: Option<Arc<str>> = entry.real.map(|parent| path::resolve(&parent, path::name(step)).into());
            let here = real.as_deref().unwrap_or(step);
            let facts = self.look(here);
            let is_in_doubt = facts.as_ref().is_err_and(|error| !is_absent(error));
            let (kind, target) = facts.ok().flatten().unzip();
            entry = match target.flatten().filter(|_| links < MOST_LINKS) {
                Some(target) => {
                    let target = path::resolve(path::parent(here).unwrap_or("/"), &target);
                    let found = self.entry(&target, links + 1);
                    Entry {
                        kind: found.kind,
                        real: found.real.or(Some(target.into())),
                        is_in_doubt: found.kind.is_none(),
                    }
                }
                None => Entry { kind, real, is_in_doubt },
            };
            self.entries.write().unwrap_or_else(PoisonError::into_inner).insert(step.to_owned(), entry.clone());
        }
        entry
    }
}
