//! Asking the `git` program about commits and files. Only commands that run nothing of the repository's are used.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use jiff::Timestamp;
use leastwise_model::path;
use leastwise_policy::FileSystem;

use crate::machine::Commit;
use crate::{LARGEST_SETTINGS, Machine, Repository};

/// Git waits for ever on a pipe among its own files.
const PATIENCE: Duration = Duration::from_secs(20);
/// A listing walks the whole working tree.
const PATIENCE_WITH_LISTING: Duration = Duration::from_secs(300);
/// By these, a git that starts leastwise from a hook hands on its repository and configuration.
const INHERITED: [&str; 6] = [
    "GIT_COMMON_DIR",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
];

/// What `file` held at `moment`: empty if it was first committed later. `None` if git does not know the file.
pub fn committed_text(machine: &Machine, file: &str, moment: Timestamp) -> Option<String> {
    let repository = Repository::holding(machine, file)?;
    let name = path::below(&repository.root, file)?;
    let folder = path::resolve(&repository.root, ".git");
    if !is_tracked(machine, file)? {
        return None;
    }
    let folder = machine.locate(&folder)?;
    let before = format!("--before=@{}", moment.as_second());
    let commit = git(&folder, &["rev-list", "-1", "--first-parent", &before, "HEAD", "--"])?;
    let past = Commit::new(folder.parent()?, commit.trim());
    let bytes = if commit.trim().is_empty() { None } else { past.read(name, LARGEST_SETTINGS).ok().flatten() };
    Some(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
}

/// Whether git ignores `file`, as it does what a build or an installation leaves.
pub fn is_ignored(machine: &Machine, repository: &Repository, file: &str) -> bool {
    ask_about(machine, repository, &["check-ignore", "-q"], file).is_some()
}

/// Whether git tracks `file` in the checkout that holds it. `None` if git cannot tell, as when it is not installed.
pub fn is_tracked(machine: &Machine, file: &str) -> Option<bool> {
    let Some(repository) = Repository::holding(machine, file) else { return Some(false) };
    let git_directory = path::resolve(&repository.root, ".git");
    if !machine.is_directory(&git_directory) && machine.is_copy() {
        // A `.git` file holds a path of the original machine, which may lead out of the copied home.
        return None;
    }
    if machine.is_directory(&git_directory) && !machine.may_exist(&path::resolve(&git_directory, "index")) {
        return Some(false);
    }
    let list_file = || ask_about(machine, &repository, &["--literal-pathspecs", "ls-files"], file);
    *machine.cached(&format!("tracked:{file}"), || list_file().map(|listing| !listing.is_empty()))
}

fn ask_about(machine: &Machine, repository: &Repository, question: &[&str], file: &str) -> Option<String> {
    let (checkout, name) = (machine.locate(&repository.root)?, path::below(&repository.root, file)?);
    let mut command = command(&checkout.join(".git"), question);
    answer(command.args(["--", name]).current_dir(checkout), PATIENCE)
}

/// The files that a sparse checkout keeps off the disk, as the index has them. `None` if there are none.
pub(crate) fn left_out(machine: &Machine, repository: &Repository) -> Option<Commit> {
    let own = path::resolve(&repository.root, ".git");
    if machine.is_directory(&own) && !machine.exists(&path::resolve(&own, "info/sparse-checkout")) {
        return None;
    }
    let checkout = machine.locate(&repository.root)?;
    let mut command = command(&checkout.join(".git"), &["ls-files", "-z", "-t", "--stage"]);
    let listing = answer(command.current_dir(&checkout), PATIENCE_WITH_LISTING)?;
    let files = listing.split('\0').filter_map(|line| {
        let (facts, name) = line.strip_prefix("S ")?.split_once('\t')?;
        let mut facts = facts.split(' ');
        Some([name, facts.next()?, facts.next()?])
    });
    let mut files = files.peekable();
    files.peek().is_some().then(|| Commit::of(&checkout, files))
}

/// What git would write to `file` here, with the attributes of `past`: other line ends, another encoding, an `$Id$`.
/// `None` unless `content` is what the index holds.
pub fn checked_out(machine: &Machine, past: &Machine, file: &str, content: &[u8]) -> Option<Vec<u8>> {
    let root = Repository::holding(machine, file)?.root;
    let (folder, name) = (machine.locate(&root)?.join(".git"), path::below(&root, file)?);
    bytes(&mut command(&folder, &["cat-file", "blob", &format!(":0:{name}")]), PATIENCE).filter(|it| it == content)?;
    // A repository of our own defines no filter, so git can run none.
    let scratch = tempfile::tempdir().ok()?;
    let (own, blob) = (scratch.path().join(".git"), ".git/content");
    let run = |arguments: &[&str]| {
        let mut command = command(&own, arguments);
        for name in INHERITED {
            command.env_remove(name);
        }
        bytes(command.current_dir(&scratch), PATIENCE)
    };
    run(&["init", "-q", "--template="])?;
    for above in path::ancestors(file).skip(1).filter_map(|above| path::below(&root, above)) {
        if let Some(attributes) =
            past.read(&format!("{}/.gitattributes", path::resolve(&root, above)), LARGEST_SETTINGS).ok()?
        {
            fs::create_dir_all(scratch.path().join(above)).ok()?;
            fs::write(scratch.path().join(above).join(".gitattributes"), attributes).ok()?;
        }
    }
    fs::write(scratch.path().join(blob), content).ok()?;
    let id = String::from_utf8(run(&["hash-object", "-w", "--no-filters", blob])?).ok()?;
    let [crlf, eol] = [("core.autocrlf", "false"), ("core.eol", "native")].map(|(key, usual)| {
        let value = answer(&mut with_users_config(&folder, &["config", "--get", key]), PATIENCE);
        format!("{key}={}", value.as_deref().map_or(usual, str::trim))
    });
    run(&["-c", &crlf, "-c", &eol, "cat-file", "--filters", &format!("--path={name}"), id.trim()])
}

pub(crate) fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    answer(&mut command(folder, arguments), PATIENCE)
}

fn answer(command: &mut Command, patience: Duration) -> Option<String> {
    Some(String::from_utf8_lossy(&bytes(command, patience)?).into_owned())
}

/// What `command` prints, if it succeeds in time.
fn bytes(command: &mut Command, patience: Duration) -> Option<Vec<u8>> {
    let mut child = command.stdout(Stdio::piped()).spawn().ok()?;
    let (mut stdout, mut printed, (sender, receiver)) = (child.stdout.take()?, Vec::new(), mpsc::channel());
    std::thread::spawn(move || sender.send(stdout.read_to_end(&mut printed).map(|_| printed)));
    let printed = receiver.recv_timeout(patience).inspect_err(|_| _ = child.kill());
    child.wait().ok().filter(|status| status.success())?;
    printed.ok()?.ok()
}

pub(crate) fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = with_users_config(folder, arguments);
    command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null");
    command
}

fn with_users_config(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command
        .args(["-c", "core.fsmonitor=false", "--git-dir"])
        .arg(folder)
        .args(arguments)
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    // A partial clone would otherwise fetch what it lacks.
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    command
}

/// One commit of a repository.
#[derive(Clone, PartialEq, Eq)]
pub struct Revision {
    pub(crate) checkout: PathBuf,
    pub(crate) root: String,
    pub(crate) commit: String,
}

/// Why a revision cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum RevisionError {
    /// The name is no commit, or there is no git.
    #[error(
        "git cannot find the commit `{0}`; in a shallow clone, fetch it first, as with `git fetch origin main:refs/remotes/origin/main`"
    )]
    Unknown(String),
    /// Git fails on the commit's tree, or on the index.
    #[error("git cannot list the files of the repository")]
    Unlisted,
}

impl Revision {
    /// The commit that a branch, tag or other revision `name` stands for.
    pub fn named(machine: &Machine, repository: &Repository, name: &str) -> Result<Self, RevisionError> {
        let find = || {
            let checkout = machine.locate(&repository.root)?;
            let folder = checkout.join(".git");
            let commit = git(&folder, &["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])?;
            Some(Self { checkout, root: repository.root.clone(), commit: commit.trim().to_owned() })
        };
        find().ok_or_else(|| RevisionError::Unknown(name.to_owned()))
    }

    /// The newest common ancestor of this commit and the working tree's history, including a merge in progress.
    /// `None` if there is none, or a shallow clone lacks it.
    pub fn find_merge_base(&self) -> Option<Self> {
        let git_directory = self.checkout.join(".git");
        let commit = git(&git_directory, &["merge-base", &self.commit, "HEAD", "MERGE_HEAD"])
            .or_else(|| git(&git_directory, &["merge-base", &self.commit, "HEAD"]))?;
        Some(Self { commit: commit.trim().to_owned(), ..self.clone() })
    }

    /// The absolute paths that are, or lie in, something with one of these `names`, in the commit or in the working
    /// tree. Ignored files are left out.
    pub fn find(&self, names: &[&str]) -> Result<Vec<String>, RevisionError> {
        let tree = format!("--with-tree={}", self.commit);
        let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let mut command = command(&self.checkout.join(".git"), &[&listing[..], &[&tree, "--"]].concat());
        command.args(names.iter().flat_map(|name| [format!(":(icase)*/{name}"), format!(":(icase)*/{name}/*")]));
        let listing =
            answer(command.current_dir(&self.checkout), PATIENCE_WITH_LISTING).ok_or(RevisionError::Unlisted)?;
        Ok(listing.split_terminator('\0').map(|it| path::resolve(&self.root, it)).collect())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn git_is_given_up_on_when_it_waits_for_a_pipe() {
        let repository = tempfile::tempdir().unwrap();
        let setup = "git init -q && rm .git/HEAD && mkfifo .git/HEAD";
        assert!(Command::new("sh").args(["-c", setup]).current_dir(&repository).status().unwrap().success());
        let mut question = command(&repository.path().join(".git"), &["rev-parse", "HEAD"]);
        assert_eq!(answer(&mut question, Duration::from_millis(200)), None);
    }
}
