//! Git repositories and their worktrees, as far as the files show them.

use leastwise_model::path;
use leastwise_policy::FileSystem;

use crate::Machine;

/// The size past which a file in `.git` is not read.
pub const LARGEST_GIT_FILE: u64 = 1 << 30;

/// The checkout that holds a directory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repository {
    /// The top of this checkout.
    pub root: String,
    /// The top of the main checkout, which differs in a linked worktree.
    pub main: String,
}

impl Repository {
    /// The nearest checkout at or above `directory`.
    pub fn holding(machine: &Machine, directory: &str) -> Option<Self> {
        let root = path::ancestors(directory).find(|above| machine.exists(&path::resolve(above, ".git")))?;
        Some(Self { root: root.to_owned(), main: main_checkout(machine, root).unwrap_or_else(|| root.to_owned()) })
    }

    /// The main checkout and the rest of the path, if `directory` lies where worktrees usually do. It may be gone.
    pub fn split_worktree(directory: &str) -> Option<(&str, &str)> {
        ["/.claude/worktrees/", "/.worktrees/"].iter().find_map(|mark| directory.split_once(mark))
    }

    /// The host and path of its `origin`, which every clone shares, whatever the protocol and user.
    pub fn origin(&self, machine: &Machine) -> Option<String> {
        let config = String::from_utf8(machine.read(&path::resolve(&self.main, ".git/config"), 1 << 20).ok()??).ok()?;
        let section = config.lines().map(str::trim).skip_while(|line| *line != r#"[remote "origin"]"#).skip(1);
        let mut keys = section.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
        let url = keys.find(|(key, _)| key.trim() == "url")?.1.trim();
        let place = url.split("://").last()?.rsplit('@').next()?.trim_end_matches('/');
        Some(place.trim_end_matches(".git").replace(':', "/").to_lowercase())
    }
}

/// The main checkout of the linked worktree at `root`. A submodule has a `.git` file too, but is its own repository.
fn main_checkout(machine: &Machine, root: &str) -> Option<String> {
    let pointer = path::resolve(root, ".git");
    if machine.is_directory(&pointer) {
        return None;
    }
    let pointer = String::from_utf8(machine.read(&pointer, 1 << 20).ok()??).ok()?;
    let own = path::resolve(root, pointer.strip_prefix("gitdir:")?.trim());
    let common = path::parent(path::parent(&own).filter(|above| path::name(above) == "worktrees")?)?;
    if path::name(common) == ".git" { path::parent(common) } else { Some(common) }.map(str::to_owned)
}

/// The directory that stands for `directory`: itself, or for a deleted worktree the main checkout.
pub(crate) fn project(machine: &Machine, directory: &str) -> Option<String> {
    if machine.is_directory(directory) {
        return Some(directory.to_owned());
    }
    let (main, rest) = Repository::split_worktree(directory)?;
    let same_place = path::resolve(main, rest.split_once('/').map_or("", |(_, below)| below));
    [same_place, main.to_owned()].into_iter().find(|candidate| machine.is_directory(candidate))
}

/// `directory` and those above it in its checkout, nearest first.
pub(crate) fn up_to_root<'a>(machine: &Machine, directory: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let root = Repository::holding(machine, directory).map_or(directory.len(), |it| it.root.len());
    path::ancestors(directory).take_while(move |above| above.len() >= root)
}
