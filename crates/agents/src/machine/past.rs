//! A repository as it was: at a commit, or as copies of its files keep it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use leastwise_files::too_large;
use leastwise_model::path;
use rustc_hash::FxHashMap;

use super::entry::Kind;
use crate::git::{command, git};

/// What a machine shows in place of the repository at `root`. Nothing outside it is seen.
pub(crate) struct Past {
    pub root: String,
    pub store: Store,
}

pub(crate) enum Store {
    Commit(Commit),
    /// A folder laid out like the repository.
    Copies(PathBuf),
}

impl Past {
    /// Whether `path` only leads to the repository or marks it as one, and so is read from the disk.
    pub fn is_frame(&self, path: &str) -> bool {
        path::below(path, &self.root).is_some_and(|rest| !rest.is_empty())
            || path::below(&self.root, path) == Some(".git")
    }

    /// Where the copy of `path` would be.
    pub fn copy_of(&self, path: &str) -> Option<PathBuf> {
        let Store::Copies(folder) = &self.store else { return None };
        Some(folder.join(path::below(&self.root, path)?))
    }

    /// The commit that holds `path`, and its name there.
    pub fn committed<'a>(&self, path: &'a str) -> Option<(&Commit, &'a str)> {
        let Store::Commit(commit) = &self.store else { return None };
        Some((commit, path::below(&self.root, path).filter(|_| !self.is_frame(path))?))
    }
}

/// The files of one commit, read as they are asked for. Links are not followed.
pub(crate) struct Commit {
    root: Object,
    folders: Mutex<FxHashMap<String, Arc<Folder>>>,
}

type Folder = FxHashMap<String, Object>;

#[derive(Clone)]
struct Object {
    database: Arc<Database>,
    kind: Kind,
    id: String,
    /// Its path in the checkout, if it is a submodule: `id` is then a commit of another repository.
    submodule: Option<String>,
}

/// A repository's objects, through one `git cat-file` that starts when first needed.
struct Database {
    checkout: PathBuf,
    reader: Mutex<Option<Child>>,
}

impl Commit {
    pub fn new(checkout: &Path, id: &str) -> Self {
        Self { root: Object::root(checkout.to_owned(), id), folders: Mutex::default() }
    }

    /// Just `files`, each with its mode and id.
    pub fn of<'a>(checkout: &Path, files: impl Iterator<Item = [&'a str; 3]>) -> Self {
        let (root, mut folders) = (Object::root(checkout.to_owned(), ""), FxHashMap::<String, Folder>::default());
        folders.entry(String::new()).or_default();
        for [mut name, mode, id] in files {
            let mut object = root.child(name, mode, id.to_owned());
            while !name.is_empty() {
                let (folder, own) = name.rsplit_once('/').unwrap_or(("", name));
                let is_known = folders.entry(folder.to_owned()).or_default().insert(own.to_owned(), object).is_some();
                (name, object) = (if is_known { "" } else { folder }, root.clone());
            }
        }
        Self { root, folders: Mutex::new(folders.into_iter().map(|(name, it)| (name, Arc::new(it))).collect()) }
    }

    pub fn kind(&self, name: &str) -> io::Result<Option<Kind>> {
        Ok(self.object(name)?.map(|it| it.kind))
    }

    /// The content of a file, or the target of a link.
    pub fn read(&self, name: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let read = |object: Object| match object.kind {
            Kind::Directory => Err(io::Error::other("it is not a regular file")),
            _ => object.database.read(&object.id, limit),
        };
        self.object(name)?.map(read).transpose()
    }

    /// The names in a folder; none if there is no folder.
    pub fn list(&self, name: &str) -> io::Result<Vec<String>> {
        Ok(self.folder(name)?.keys().cloned().collect())
    }

    fn object(&self, name: &str) -> io::Result<Option<Object>> {
        if name.is_empty() {
            return Ok(Some(self.root.clone()));
        }
        let (folder, last) = name.rsplit_once('/').unwrap_or(("", name));
        Ok(self.folder(folder)?.get(last).cloned())
    }

    fn folder(&self, name: &str) -> io::Result<Arc<Folder>> {
        let folders = || self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = folders().get(name) {
            return Ok(known.clone());
        }
        let object = self.object(name)?.filter(|it| it.kind == Kind::Directory);
        let folder = Arc::new(object.map_or(Ok(Folder::default()), |it| it.entries(name))?);
        folders().insert(name.to_owned(), folder.clone());
        Ok(folder)
    }
}

impl Object {
    fn root(checkout: PathBuf, commit: &str) -> Self {
        let database = Arc::new(Database { checkout, reader: Mutex::default() });
        Self { database, kind: Kind::Directory, id: commit.to_owned(), submodule: None }
    }

    fn child(&self, name: &str, mode: &str, id: String) -> Self {
        let kind = match mode {
            "40000" | "160000" => Kind::Directory,
            "120000" => Kind::Link,
            "100755" if cfg!(unix) => Kind::Program,
            _ => Kind::File,
        };
        let submodule = (mode == "160000").then(|| name.trim_start_matches('/').to_owned());
        Self { database: self.database.clone(), kind, id, submodule }
    }

    fn entries(&self, name: &str) -> io::Result<Folder> {
        if let Some(place) = &self.submodule {
            return Self::root(self.database.checkout.join(place), &self.id).entries("").or_else(|_| {
                // One that is not checked out is empty on both sides, which is true enough if it has not moved.
                let now = git(&self.database.checkout.join(".git"), &["rev-parse", &format!(":{place}")]);
                let has_stayed = now.is_some_and(|it| it.trim() == self.id);
                has_stayed.then(Folder::default).ok_or(io::Error::other("its submodule lacks that commit"))
            });
        }
        let tree = self.database.read(&format!("{}^{{tree}}", self.id), u64::MAX)?;
        let (mut rest, mut entries) = (&tree[..], Folder::default());
        // Each entry is a mode, a space, a name, a zero byte, and an id in binary.
        while let Some(end) = memchr::memchr(0, rest)
            && let Some((id, after)) = rest[end + 1..].split_at_checked(self.id.len() / 2)
            && let Some((mode, own)) = String::from_utf8_lossy(&rest[..end]).split_once(' ')
        {
            let id = id.iter().map(|byte| format!("{byte:02x}")).collect();
            entries.insert(own.to_owned(), self.child(&format!("{name}/{own}"), mode, id));
            rest = after;
        }
        Ok(entries)
    }
}

impl Database {
    fn read(&self, id: &str, limit: u64) -> io::Result<Vec<u8>> {
        let lacking = || io::Error::other("git does not have it, as in a partial clone");
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let mut start = command(&self.checkout.join(".git"), &["cat-file", "--batch"]);
        let mut child = reader.take().map_or_else(|| start.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn(), Ok)?;
        writeln!(child.stdin.as_mut().ok_or_else(lacking)?, "{id}")?;
        // Git writes nothing past one answer, so the buffer can end with it.
        let mut answer = BufReader::new(child.stdout.as_mut().ok_or_else(lacking)?);
        let mut header = String::new();
        answer.read_line(&mut header)?;
        let size: u64 = header.trim_end().split(' ').nth(2).and_then(|it| it.parse().ok()).ok_or_else(lacking)?;
        if size > limit {
            return Err(too_large(limit));
        }
        let mut content = Vec::new();
        answer.take(size + 1).read_to_end(&mut content)?;
        content.pop().filter(|_| content.len() as u64 == size).ok_or_else(lacking)?;
        *reader = Some(child);
        Ok(content)
    }
}
