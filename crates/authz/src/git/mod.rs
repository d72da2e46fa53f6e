//! A copy of the repository at another revision, made without touching its index, worktrees or hooks.

mod node_modules;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::error::{Error, Result};

pub(crate) struct Checkout {
    revision: String,
    repository: PathBuf,
    root: PathBuf,
    directory: PathBuf,
    _scratch: TempDir,
}

impl Checkout {
    /// Copies the merge base of `revision` and `HEAD` in the repository that holds `directory`.
    pub fn new(directory: &Path, revision: &str) -> Result<Self> {
        let failed = |cause: String| Error::Revision { revision: revision.to_owned(), cause };
        let real = |path: &Path| path.canonicalize().map_err(|cause| Error::file(path, cause));
        let repository = run(git(directory).args(["rev-parse", "--show-toplevel"])).map_err(failed)?;
        let repository = real(Path::new(&repository))?;
        let verify = |name: String| run(git(directory).args(["rev-parse", "--verify", "--end-of-options", &name]));
        let commit = verify(revision.to_owned())
            .and_then(|object| verify(format!("{object}^{{commit}}")))
            .map_err(|_| failed("git knows no such commit; a shallow clone may need to fetch it first".into()))?;
        // A branch that is behind did not make the later changes. A shallow clone may lack the merge base.
        let find_base = |heads: &[&str]| run(git(directory).args(["merge-base", &commit]).args(heads));
        let commit = find_base(&["HEAD", "MERGE_HEAD"]).or_else(|_| find_base(&["HEAD"])).unwrap_or(commit);

        let scratch = tempfile::Builder::new().prefix("leastwise-").tempdir().map_err(Error::scratch)?;
        let root = real(scratch.path())?.join("tree");
        let mut prefix = OsString::from("--prefix=");
        prefix.extend([root.as_os_str(), "/".as_ref()]);
        let private = || {
            let mut command = git(&repository);
            command.env("GIT_INDEX_FILE", scratch.path().join("index"));
            command
        };
        run(private().args(["read-tree", "--no-sparse-checkout", &commit])).map_err(failed)?;
        run(private().args(["checkout-index", "--all"]).arg(prefix)).map_err(failed)?;

        let inside = real(directory)?.strip_prefix(&repository).map(|relative| root.join(relative));
        let directory = inside.ok().filter(|directory| directory.is_dir());
        let directory = directory.ok_or_else(|| {
            failed("it holds nothing of the configuration's directory; until it does, use `authz test`".into())
        })?;
        Ok(Self { revision: revision.to_owned(), repository, root, directory, _scratch: scratch })
    }

    /// The top of the working tree.
    pub fn repository(&self) -> &Path {
        &self.repository
    }

    /// The top of the copy.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The configuration's directory in the copy.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Where an absolute path into the working tree lies in the copy.
    fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        let real = path.is_absolute().then(|| path.canonicalize().ok())??;
        Some(self.root.join(real.strip_prefix(&self.repository).ok()?))
    }

    /// A word of a command line, with an absolute path into the working tree, alone or after `=`, led to the copy.
    pub fn redirect_word(&self, word: &str) -> OsString {
        let after_flag = || {
            let (flag, path) = word.split_once('=')?;
            Some(OsString::from_iter([flag.as_ref(), "=".as_ref(), self.counterpart(Path::new(path))?.as_os_str()]))
        };
        self.counterpart(Path::new(word)).map(OsString::from).or_else(after_flag).unwrap_or_else(|| word.into())
    }

    /// Leads the variables that point into the working tree, such as `NODE_PATH` or `PWD`, to the copy.
    pub fn redirect_variables(&self, command: &mut Command) {
        let moved = |entry: &Path| self.counterpart(entry).filter(|moved| moved.exists());
        for (name, value) in env::vars_os().filter(|(_, value)| env::split_paths(value).any(|e| moved(&e).is_some())) {
            let entries = env::split_paths(&value).map(|entry| moved(&entry).unwrap_or(entry));
            command.env(name, env::join_paths(entries).unwrap_or(value));
        }
    }

    /// Refuses a program that names no file of the copy. It may be an installed one, compared with itself.
    pub fn confine(&self, command: &Command) -> Result<()> {
        let is_in_copy = |word| self.directory.join(word).canonicalize().is_ok_and(|real| real.starts_with(&self.root));
        if command.get_args().chain([command.get_program()]).any(is_in_copy) {
            return Ok(());
        }
        Err(self.unusable("`command` names no file of that revision; start it from a script in the repository"))
    }

    /// Finds a file that the configuration names. One from outside the repository would be compared with itself.
    pub fn locate(&self, path: &Path) -> Result<PathBuf> {
        let located = self.directory.join(path).canonicalize().ok();
        let located =
            located.and_then(|real| if real.starts_with(&self.root) { Some(real) } else { self.counterpart(&real) });
        let located = located.ok_or_else(|| {
            self.unusable(format!(
                "`{}` is not part of that revision; for a new authorizer, use `authz test`",
                path.display()
            ))
        })?;
        // Git leaves no other directory empty. Without the policies in it, the baseline could allow too much.
        if located.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            let path = path.display();
            return Err(self.unusable(format!("`{path}` is a submodule; take a snapshot there for `--baseline`")));
        }
        Ok(located)
    }

    pub fn unusable(&self, cause: impl Into<String>) -> Error {
        Error::Revision { revision: self.revision.clone(), cause: cause.into() }
    }
}

fn git(directory: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(directory).args(["-c", "core.hooksPath=/dev/null"]).stdin(Stdio::null());
    command
}

fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|cause| format!("cannot run git: {cause}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
