//! What Codex's sandbox permits: paths and hosts.

use leastwise_model::{AgentVersion, Decision, path};

use super::versions;
use crate::wildcard;

/// The directories that stay read-only at the top of a writable root.
const PROTECTED_NAMES: [&str; 4] = [".git", ".codex", ".agents", ".aws"];

/// What the sandbox permits at a path. Among entries for the same path, the greatest applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Nothing, because no entry covers the path. A command may ask to leave the sandbox.
    Unlisted,
    /// Reading.
    Read,
    /// Reading and writing.
    Write,
    /// Nothing, even for a command that is approved to leave the sandbox.
    Deny,
}

/// A resolved sandbox. All paths are absolute.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sandbox {
    /// The longest entry that contains a path applies to it.
    pub paths: Vec<PathEntry>,
    /// Globs of files that may not be read. They override `paths`, but do not prevent creating a file.
    pub denied_globs: Vec<String>,
    /// Whether the whole file system is writable, including `.git` and the other protected directories.
    pub has_full_write_access: bool,
    /// Host patterns, of which the first match applies. Any other host requires approval.
    pub hosts: Vec<(String, Decision)>,
}

/// The access to a file or a directory tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathEntry {
    /// The file, or the root of the tree.
    pub path: String,
    /// What is permitted there.
    pub access: Access,
    /// The configuration key that reports cite for this entry.
    pub key: &'static str,
}

impl Sandbox {
    /// `paths`, and a read-only entry for each protected directory in a writable root.
    pub(super) fn list_entries(&self, version: AgentVersion) -> impl Iterator<Item = PathEntry> {
        let protected = self.paths.iter().filter(|it| self.has_protected_children(it)).flat_map(move |root| {
            let protect =
                |name| PathEntry { path: path::resolve(&root.path, name), access: Access::Read, key: root.key };
            list_protected_names(version).map(protect)
        });
        self.paths.iter().cloned().chain(protected)
    }

    fn has_protected_children(&self, entry: &PathEntry) -> bool {
        entry.access == Access::Write
            && !self.has_full_write_access
            && !self.paths.iter().any(|it| it.access == Access::Deny && it.path == entry.path)
    }

    /// The access to `file`, without `denied_globs`. Equivalent to the longest of `list_entries`, with no allocation.
    pub fn get_access(&self, file: &str, version: AgentVersion) -> Access {
        let matches = self.paths.iter().filter_map(|entry| {
            let relative = path::below(&entry.path, file)?;
            let name = relative.split('/').next().unwrap_or_default();
            Some(if list_protected_names(version).any(|it| it == name) && self.has_protected_children(entry) {
                (file.len() - relative.len() + name.len(), Access::Read)
            } else {
                (entry.path.len(), entry.access)
            })
        });
        matches.max().map_or(Access::Unlisted, |(_, access)| access)
    }

    /// Whether one of `denied_globs` matches `file`.
    pub fn matches_denied_glob(&self, file: &str) -> bool {
        self.denied_globs.iter().any(|glob| {
            let segments: Vec<_> = glob.split('/').collect();
            wildcard::fits(
                &segments,
                file.split('/'),
                |it| *it == "**",
                |it, name| wildcard::matches_with_marks(it, name),
            )
        })
    }

    pub(super) fn decide_host(&self, host: &str) -> Decision {
        let is_match = |pattern: &str| list_host_globs(pattern).any(|glob| wildcard::matches(&glob, host));
        self.hosts.iter().find(|(pattern, _)| is_match(pattern)).map_or(Decision::Ask, |(_, decision)| *decision)
    }
}

fn list_protected_names(version: AgentVersion) -> impl Iterator<Item = &'static str> {
    PROTECTED_NAMES.into_iter().filter(move |name| *name != ".aws" || version >= versions::PROTECTS_AWS_DIRECTORY)
}

/// `pattern` as plain `*` globs: `**.example.com` matches the domain itself as well as its subdomains.
pub(super) fn list_host_globs(pattern: &str) -> impl Iterator<Item = String> {
    let domain = pattern.strip_prefix("**.");
    [domain.map(|it| format!("*.{it}")), Some(domain.unwrap_or(pattern).to_owned())].into_iter().flatten()
}
