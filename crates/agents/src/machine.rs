//! The home directory and file system that agents' files are read from.

mod entry;
mod past;

use std::any::{Any, TypeId};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::{env, fs, io};

use crossbeam_utils::sync::ShardedLock;
use leastwise_files::{is_absent, read_file};
use leastwise_model::{AgentVersion, path};
use leastwise_policy::FileSystem;
use rustc_hash::{FxHashMap, FxHashSet};

use self::entry::{Entry, Kind};
pub(crate) use self::past::Commit;
use self::past::{Past, Store};
use crate::git::{self, Revision};
use crate::{AGENTS, LARGEST_SETTINGS, Repository};

/// No system opens a longer path.
const LONGEST_PATH: usize = 4096;
/// Where agents look for what an administrator has set.
const SYSTEM_DIRECTORIES: [&str; 4] = ["/etc", "/Library", "/c/Program Files", "/c/ProgramData"];

/// Why there is no home to read.
#[derive(Debug, thiserror::Error)]
pub enum MachineError {
    /// Neither variable names a home.
    #[error("cannot tell the home directory: set `HOME`, or pass `--home`")]
    NoHome,
    /// The named directory cannot be opened.
    #[error("cannot open the home directory `{path}`: {1}", path = .0.display())]
    BadHome(PathBuf, io::Error),
}

/// The system that a home belongs to, which need not be the one leastwise runs on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Platform {
    /// Linux, WSL and other Unixes.
    Linux,
    /// macOS.
    MacOs,
    /// Windows.
    Windows,
}

/// A user's files. Every path is in the form of [`leastwise_model::path`], as that user's agents would see it.
pub struct Machine {
    home: String,
    /// Where the home really is, if it is a copy. Nothing outside it is read.
    copy: Option<PathBuf>,
    /// What stands for `/` in the paths of system-wide settings.
    system_root: Option<PathBuf>,
    /// The releases that `--agent-version` pins, by agent name.
    pinned_versions: Vec<(&'static str, AgentVersion)>,
    past: Option<Past>,
    /// What a sparse checkout keeps off the disk.
    left_out: Option<Arc<Past>>,
    _unpacked: Option<tempfile::TempDir>,
    /// Every thread asks about every path, so each has a lock of its own.
    entries: ShardedLock<FxHashMap<String, Entry>>,
    values: RwLock<FxHashMap<(TypeId, String), Shared>>,
}

type Shared = Arc<dyn Any + Send + Sync>;

impl Machine {
    fn new(home: String, copy: Option<PathBuf>) -> Self {
        let (entries, values, pinned_versions) = Default::default();
        Self {
            home,
            copy,
            system_root: None,
            pinned_versions,
            past: None,
            left_out: None,
            _unpacked: None,
            entries,
            values,
        }
    }

    /// The machine that leastwise runs on.
    pub fn current() -> Result<Self, MachineError> {
        let home = env::home_dir().filter(|home| home.is_absolute()).ok_or(MachineError::NoHome)?;
        Ok(Self::new(portable(&home), None))
    }

    /// This machine's files with a made-up home, so that a gate gives one verdict whoever runs it.
    pub fn impersonal() -> Self {
        Self::new("/home/user".to_owned(), None)
    }

    /// A home copied to `directory`. Where it came from is told from the paths that agents recorded in it.
    pub fn copied(directory: &Path) -> Result<Self, MachineError> {
        let opened = fs::read_dir(directory).and_then(|_| fs::canonicalize(directory));
        let root = opened.map_err(|error| MachineError::BadHome(directory.to_owned(), error))?;
        let in_place = Self::new(portable(&root), Some(root.clone()));
        let recorded: Vec<String> = AGENTS.iter().flat_map(|agent| agent.recorded_directories(&in_place)).collect();
        Ok(match in_place.original_home(&recorded) {
            Some(home) => Self::new(home.to_owned(), Some(root)),
            None => in_place,
        })
    }

    /// A home made of `files`, each named relative to it. They are unpacked for as long as the machine lives.
    pub fn unpacked<N: AsRef<Path>, C: AsRef<[u8]>>(
        home: &str,
        files: impl IntoIterator<Item = (N, C)>,
    ) -> io::Result<Self> {
        let directory = tempfile::tempdir()?;
        for (name, content) in files {
            let file = directory.path().join(name);
            fs::create_dir_all(file.parent().unwrap_or(directory.path()))?;
            fs::write(file, content)?;
        }
        let root = fs::canonicalize(directory.path())?;
        Ok(Self { _unpacked: Some(directory), ..Self::new(home.to_owned(), Some(root)) })
    }

    /// The same machine, with system-wide settings read from below `root`: `/etc/x` from `root/etc/x`.
    #[must_use]
    pub fn with_system_root(self, root: PathBuf) -> Self {
        Self { system_root: Some(root), entries: ShardedLock::default(), ..self }
    }

    /// The same machine, with each named agent fixed at a release.
    #[must_use]
    pub fn with_pinned_versions(self, pinned_versions: Vec<(&'static str, AgentVersion)>) -> Self {
        Self { pinned_versions, ..self }
    }

    /// The release that `--agent-version` pins for the agent named `agent`. It overrides the release in a log.
    pub fn pinned_version(&self, agent: &str) -> Option<AgentVersion> {
        self.pinned_versions.iter().find(|(name, _)| *name == agent).map(|(_, version)| *version)
    }

    /// A machine with the same home, on which there is nothing but the repository as `revision` has it.
    #[must_use]
    pub fn at_revision(&self, revision: &Revision) -> Self {
        self.showing(&revision.root, Store::Commit(Commit::new(&revision.checkout, &revision.commit)))
    }

    /// A machine with the same home, on which there is nothing but `root`, holding what `folder` holds here.
    #[must_use]
    pub fn with_copies(&self, root: &str, folder: &str) -> Self {
        let store = Store::Copies(self.locate(folder).unwrap_or_else(|| folder.into()));
        Self { left_out: self.left_out.clone(), ..self.showing(root, store) }
    }

    /// The same machine, on which the files that a sparse checkout of `repository` leaves out are as git has them.
    #[must_use]
    pub fn with_whole(self, repository: &Repository) -> Self {
        let Some(files) = git::left_out(&self, repository) else { return self };
        let left_out = Some(Arc::new(Past { root: repository.root.clone(), store: Store::Commit(files) }));
        Self { left_out, entries: ShardedLock::default(), values: RwLock::default(), ..self }
    }

    /// The left-out files, and the name that `path` would have among them.
    fn left_out(&self, path: &str) -> Option<(&Commit, String)> {
        let left_out = self.left_out.as_ref()?;
        let place = portable(&self.native(path)?);
        let Store::Commit(files) = &left_out.store else { return None };
        Some((files, path::below(&left_out.root, &place)?.to_owned()))
    }

    fn showing(&self, root: &str, store: Store) -> Self {
        Self { past: Some(Past { root: root.to_owned(), store }), ..Self::new(self.home.clone(), None) }
            .with_pinned_versions(self.pinned_versions.clone())
    }

    /// The commit that holds what `path` leads to, and its name there.
    fn committed(&self, path: &str) -> Option<(&Commit, String)> {
        let past = self.past.as_ref()?;
        let real = self.follow_links(path);
        past.committed(real.as_deref().unwrap_or(path)).map(|(commit, name)| (commit, name.to_owned()))
    }

    /// The likeliest home of the `recorded` directories; `None` if that is where the copy stands.
    fn original_home<'a>(&self, recorded: &'a [String]) -> Option<&'a str> {
        if recorded.iter().any(|directory| path::below(&self.home, directory).is_some()) {
            return None;
        }
        let mut usual: Vec<&str> = recorded.iter().filter_map(|directory| path::usual_home(directory)).collect();
        usual.sort_unstable();
        let commonest = usual.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map(|same| same[0]);
        commonest.or_else(|| {
            recorded.iter().find_map(|directory| {
                let copied = |rest| self.is_directory(&path::resolve(&self.home, rest));
                path::ancestors(directory)
                    .skip(1)
                    .filter(|above| path::below(above, directory).is_some_and(copied))
                    .last()
            })
        })
    }

    /// The home directory.
    pub fn home(&self) -> &str {
        &self.home
    }

    /// Whether only the home can be seen.
    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// The system that the home belongs to.
    pub(crate) fn platform(&self) -> Platform {
        match (self.is_copy(), self.home.as_bytes()) {
            (false, _) if cfg!(windows) => Platform::Windows,
            (false, _) if cfg!(target_os = "macos") => Platform::MacOs,
            (true, [b'/', _, b'/', ..]) => Platform::Windows,
            (true, home) if home.starts_with(b"/Users/") => Platform::MacOs,
            _ => Platform::Linux,
        }
    }

    /// The path in an agent's variable, such as `CLAUDE_CONFIG_DIR`. A copied home has no variables.
    pub fn variable_path(&self, name: &str) -> Option<String> {
        let value: OsString = env::var_os(name).filter(|value| !value.is_empty() && !self.is_copy())?;
        Some(portable(&std::path::absolute(value).ok()?))
    }

    /// The text of an agent's variable. A copied home has no variables.
    pub fn variable(&self, name: &str) -> Option<String> {
        env::var(name).ok().filter(|value| !value.is_empty() && !self.is_copy())
    }

    /// The files directly in `directory` whose names end so, or the directory itself if it cannot be listed,
    /// so that reading it reports why.
    pub(crate) fn files_in(&self, directory: &str, ending: &str) -> Vec<String> {
        let is_wanted = |file: &String| file.ends_with(ending) && !self.is_directory(file);
        self.list(directory)
            .map_or_else(|_| vec![directory.to_owned()], |files| files.into_iter().filter(is_wanted).collect())
    }

    /// `directory` and all those below it, in order, without looking into one that `is_leaf`.
    /// Of several links to one directory, only the first is followed.
    pub fn directories_in(&self, directory: &str, is_leaf: impl Fn(&str) -> bool) -> Vec<String> {
        let may_be_one = |it: &String| self.is_directory(it) || self.may_exist(it) && !path::name(it).contains('.');
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = vec![directory.to_owned()];
        while let Some(directory) = pending.pop() {
            let real = self.follow_links(&directory);
            if seen.insert(real.clone().unwrap_or_else(|| directory.clone())) || real.is_none() {
                let inner = (!is_leaf(&directory)).then(|| self.list(&directory).unwrap_or_default());
                pending.extend(inner.into_iter().flatten().rev().filter(may_be_one));
                found.push(directory);
            }
        }
        found
    }

    /// What the agents call a file that the user named; `None` if it is outside a copied home.
    pub fn path_of(&self, native: &Path) -> Option<String> {
        let absolute = portable(&fs::canonicalize(native).or_else(|_| std::path::absolute(native)).ok()?);
        match &self.copy {
            Some(root) => path::below(&portable(root), &absolute).map(|rest| path::resolve(&self.home, rest)),
            None => Some(absolute),
        }
    }

    /// Where to open `path`; `None` if it, or a link in it, leads out of a copied home.
    pub fn locate(&self, path: &str) -> Option<PathBuf> {
        match self.is_copy().then(|| self.entry(path, 0)) {
            Some(entry) if path.len() > LONGEST_PATH || entry.kind == Some(Kind::Link) => None,
            entry => self.native(entry.as_ref().and_then(|entry| entry.real.as_deref()).unwrap_or(path)),
        }
    }

    /// `path` with its symbolic links resolved. It need not exist.
    pub fn resolve_links(&self, path: &str) -> String {
        self.follow_links(path).unwrap_or_else(|| path.to_owned())
    }

    /// Whether there is anything at `path`.
    pub fn exists(&self, path: &str) -> bool {
        self.entry(path, 0).kind.is_some()
    }

    /// Whether the file at `path` can be started as a program. Never so on Windows.
    pub fn is_executable(&self, path: &str) -> bool {
        self.entry(path, 0).kind == Some(Kind::Program)
    }

    /// Whether something may be at `path`, so that opening it either works or tells what is wrong.
    pub fn may_exist(&self, path: &str) -> bool {
        let entry = self.entry(path, 0);
        entry.kind.is_some() || entry.is_in_doubt || entry.real.is_some() && self.reach(path).is_err()
    }

    /// The same as [`Self::locate`], but what a link in a copied home hides is an error: it may well be there.
    pub fn reach(&self, path: &str) -> io::Result<Option<PathBuf>> {
        let native = self.locate(path);
        if native.is_none() && self.past.is_some() && self.follow_links(path).is_some() {
            return Err(io::Error::other("a link leads out of the repository"));
        }
        if native.is_some() || !self.is_copy() || path.len() > LONGEST_PATH {
            return Ok(native);
        }
        let link = path::ancestors(path).take_while(|above| self.locate(above).is_none()).last();
        // A link to a project only makes that a vanished one. Agents keep their own files in hidden folders.
        let is_agents = |link: &str| link == path || path::below(&self.home, link).is_some_and(is_hidden);
        match link.filter(|link| self.native(link).is_some() && is_agents(link)) {
            Some(_) => Err(io::Error::other("a link leads out of the audited home, or round in a loop")),
            None => Ok(None),
        }
    }

    /// The content of a regular file of at most `limit` bytes; `None` if there is no file.
    pub fn read(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        if let Some((commit, name)) = self.committed(path) {
            return commit.read(&name, limit);
        }
        let found = self.open(path, |native| read_file(native, limit))?;
        if found.is_none() && self.left_out.is_some() {
            let left_out = self.left_out(self.follow_links(path).as_deref().unwrap_or(path));
            return left_out.map_or(Ok(None), |(files, name)| files.read(&name, limit));
        }
        Ok(found)
    }

    fn open<T>(&self, path: &str, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<Option<T>> {
        match self.reach(path)?.as_deref().map(open) {
            Some(Err(error)) if is_absent(&error) => Ok(None),
            found => found.transpose(),
        }
    }

    /// The paths in a directory, sorted; none if there is no directory.
    pub fn list(&self, directory: &str) -> io::Result<Vec<String>> {
        let mut names = if let Some((commit, name)) = self.committed(directory) {
            commit.list(&name)?
        } else {
            let entries = if self.may_exist(directory) { self.open(directory, Path::read_dir)? } else { None };
            let names = entries.into_iter().flatten().map(|it| Ok(it?.file_name().to_string_lossy().into_owned()));
            names.collect::<io::Result<_>>()?
        };
        if self.left_out.is_some()
            && let Some((files, name)) = self.left_out(self.follow_links(directory).as_deref().unwrap_or(directory))
        {
            names.extend(files.list(&name)?);
        }
        let mut paths: Vec<_> = names.iter().map(|name| path::resolve(directory, name)).collect();
        paths.sort_unstable();
        paths.dedup();
        Ok(paths)
    }

    /// What `make` gave when it was first asked for this type under this key.
    pub fn cached<T: Send + Sync + 'static>(&self, key: &str, make: impl FnOnce() -> T) -> Arc<T> {
        let key = (TypeId::of::<T>(), key.to_owned());
        let known = self.values.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        known.and_then(|value| value.downcast().ok()).unwrap_or_else(|| {
            let value = Arc::new(make());
            self.values.write().unwrap_or_else(PoisonError::into_inner).insert(key, value.clone());
            value
        })
    }

    fn native(&self, path: &str) -> Option<PathBuf> {
        if let Some(past) = self.past.as_ref().filter(|past| !past.is_frame(path)) {
            return past.copy_of(path);
        }
        if let Some(root) = &self.system_root
            && SYSTEM_DIRECTORIES.iter().any(|directory| path::below(directory, path).is_some())
        {
            return Some(root.join(&path::resolve("/", path)[1..]));
        }
        match (&self.copy, path.as_bytes()) {
            // Looking there would make the automounter contact whatever host the path names.
            _ if path.starts_with("/net/") && !self.home.starts_with("/net/") => None,
            // A backslash or a drive inside a name would start a new path on Windows.
            (Some(_), _) if cfg!(windows) && path.contains(['\\', ':']) => None,
            (Some(root), _) => path::below(&self.home, &path::resolve("/", path)).map(|rest| root.join(rest)),
            (None, [b'/', _] | [b'/', _, b'/', ..]) if cfg!(windows) => {
                Some(format!("{}:/{}", &path[1..2], path.get(3..).unwrap_or("")).into())
            }
            (None, _) => Some(path.into()),
        }
    }
}

impl FileSystem for Machine {
    fn follow_links(&self, path: &str) -> Option<String> {
        self.entry(path, 0).real.map(|real| real.to_string())
    }

    fn is_directory(&self, path: &str) -> bool {
        self.entry(path, 0).kind == Some(Kind::Directory)
    }

    fn exists(&self, path: &str) -> bool {
        Self::exists(self, path)
    }

    fn text(&self, path: &str) -> Option<Arc<str>> {
        let read = || Some(String::from_utf8_lossy(&self.read(path, LARGEST_SETTINGS).ok()??).into());
        Option::clone(&self.cached(path, read))
    }
}

fn is_hidden(relative: &str) -> bool {
    relative.split('/').any(|name| name.starts_with('.'))
}

/// An absolute path of this system, in the form of [`leastwise_model::path`].
pub fn portable(native: &Path) -> String {
    path::resolve("/", &slashed(native))
}

fn slashed(native: &Path) -> String {
    let text = native.to_string_lossy();
    if cfg!(windows) { text.trim_start_matches(r"\\?\").replace('\\', "/") } else { text.into_owned() }
}
