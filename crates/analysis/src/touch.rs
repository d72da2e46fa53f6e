//! The sensitive files and secret stores that a call reaches.

mod stores;
mod written;

use leastwise_model::secret::{SecretFile, secret_file, secret_folder};
use leastwise_model::{Action, Call};
use leastwise_shell::{RedirectKind, Run, Traits, View};
pub(crate) use stores::store;
pub(crate) use written::STARTUP_FILES;
use written::written_file;

/// One use of a sensitive file.
#[derive(Clone, Copy)]
pub(crate) struct Touch<'a> {
    /// As written.
    pub path: &'a str,
    pub file: Sensitive,
    pub access: Access,
    /// The program that does it; `None` for a file tool.
    pub run: Option<&'a Run<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sensitive {
    Secret(SecretFile),
    /// Runs at every login, boot or git command.
    Startup,
    AuthorizedKeys,
    /// An agent's own permissions, hooks or servers.
    AgentSettings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Write,
    /// Handed to a program, which need not print it.
    Use,
    /// Added to a commit.
    Stage,
    /// Read into the transcript.
    Show,
    /// Sent to another host.
    Send,
}

pub(crate) fn touches<'a>(call: &'a Call, view: &'a View<'a>) -> Vec<Touch<'a>> {
    let mut found = Vec::new();
    let mut note = |written: &'a str, access: Access, run: Option<&'a Run<'a>>| {
        let values = run.map(|run| run.values_of_variable(written)).unwrap_or_default();
        for path in values.into_iter().map(|(value, _)| value).filter(|it| is_path(it)).chain([written]) {
            let file = secret_file(path).map(Sensitive::Secret).or_else(|| match access {
                Access::Write => written_file(path),
                _ => secret_folder(path).map(Sensitive::Secret),
            });
            found.extend(file.map(|file| Touch { path, file, access, run }));
        }
    };
    match &call.action {
        Action::Read(path) | Action::Search(path) => note(path, Access::Show, None),
        Action::Write(path) => note(path, Access::Write, None),
        _ => {}
    }
    for run in view.runs.iter().filter(|run| !run.is_wrapper) {
        for redirect in &run.command.redirects {
            match redirect.kind {
                RedirectKind::Read => note(&redirect.target.text, reading(run), Some(run)),
                RedirectKind::Write | RedirectKind::Append => note(&redirect.target.text, Access::Write, Some(run)),
                _ => {}
            }
        }
        in_arguments(run, &mut |path, access| note(path, access, Some(run)));
    }
    found
}

/// What becomes of a file that `run` reads.
fn reading(run: &Run<'_>) -> Access {
    if run.traits.has(Traits::SENDS) {
        Access::Send
    } else if run.traits.has(Traits::READS) && !run.traits.has(Traits::WRITES) && !is_quiet(run) {
        Access::Show
    } else {
        Access::Use
    }
}

fn is_quiet(run: &Run<'_>) -> bool {
    run.is(&["cmp", "openssl"])
        || (run.is(&["grep", "egrep", "rg"]) && run.arguments().has(&["-q", "-c", "-l", "--quiet"]))
}

fn in_arguments<'a>(run: &Run<'a>, note: &mut impl FnMut(&'a str, Access)) {
    let arguments = run.arguments();
    let paths = || arguments.operands().filter(|word| is_path(word) && !is_excluded(run, word));
    match run.name() {
        // These look at a file's name, not into it.
        "ls" | "stat" | "rm" | "rmdir" | "echo" | "printf" | "test" | "[" | "find" | "fd" | "mkdir" | "touch"
        | "chmod" | "chown" | "basename" | "dirname" | "realpath" | "readlink" | "wc" | "du" | "file" | "which"
        | "cd" | "tree" | "export" | "local" | "tr" | "sleep" => {}
        "tee" | "truncate" => paths().for_each(|path| note(path, Access::Write)),
        "cp" | "mv" | "ln" | "install" | "scp" | "rsync" => {
            let Some(target) = arguments.operands().last() else { return };
            let is_upload = run.traits.has(Traits::SENDS) && target.contains(':');
            let key = arguments.values_of(&["-i"]).next().filter(|_| run.is(&["scp"]));
            for source in paths().filter(|path| !std::ptr::eq(*path, target) && !run.is(&["mv", "ln"])) {
                note(source, if is_upload && Some(source) != key { Access::Send } else { Access::Use });
            }
            note(target, Access::Write);
        }
        "git" => {
            let access = match arguments.operands().next() {
                Some("add") => Access::Stage,
                Some("show" | "diff" | "blame" | "cat-file") if !arguments.has(&["--stat", "--name-only"]) => {
                    Access::Show
                }
                _ => return,
            };
            paths()
                .skip(1)
                .filter(|it| !it.starts_with(':'))
                .for_each(|it| note(it.rsplit(':').next().unwrap_or(it), access));
        }
        "grep" | "egrep" | "fgrep" | "rg" | "ag" | "sed" | "gsed" | "awk" | "gawk" | "jq" | "yq" => {
            let access = if run.traits.has(Traits::WRITES) { Access::Write } else { reading(run) };
            let takes_text = |at: usize| {
                let options = ["-e", "-g", "--glob", "--exclude", "--exclude-dir", "--regexp", "--arg"];
                at > 0 && options.contains(&&*arguments.words[at - 1].text)
            };
            let is_count = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
            let files = arguments.placed_operands().filter(|(at, word)| !takes_text(*at) && !is_count(word));
            let pattern = usize::from(!arguments.words.iter().any(|word| word.text == "-e" || word.text == "--regexp"));
            files.skip(pattern).filter(|(_, word)| is_path(word)).for_each(|(_, path)| note(path, access));
        }
        _ if run.traits.has(Traits::SENDS) => {
            uploads(run).for_each(|path| note(path, Access::Send));
            let keys = arguments.values_of(&["-i", "--key", "--netrc-file"]);
            keys.filter(|path| is_path(path)).for_each(|path| note(path, Access::Use));
            arguments.values_of(&["-o", "--output"]).for_each(|path| note(path, Access::Write));
        }
        _ => {
            for word in arguments.words.iter().map(|word| &*word.text) {
                let path =
                    if word.starts_with('-') { word.split_once('=').map_or("", |(_, value)| value) } else { word };
                // To an unknown program, `credentials` is a subcommand and `.data.key` a query.
                let is_file = run.traits.has(Traits::READS)
                    || path.contains(['/', '$'])
                    || (path.contains('.') && !(path.ends_with(".key") || path.ends_with(".env")) || path == ".env");
                if is_file && is_path(path) && !is_excluded(run, path) {
                    note(path, reading(run));
                }
            }
            if run.traits.has(Traits::INTERPRETS) {
                let code = run.fed_text().into_iter().chain(run.code().map(|word| &*word.text));
                code.flat_map(opened_in_code).for_each(|(path, access)| note(path, access));
            }
        }
    }
}

/// The files that a network client is told to send.
pub(crate) fn uploads<'a>(run: &Run<'a>) -> impl Iterator<Item = &'a str> {
    let arguments = run.arguments();
    let is_web_client =
        run.is(&["curl", "wget", "http", "https", "xh", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"]);
    let named = arguments.values_of(&["-T", "--upload-file", "--post-file", "--body-file", "-InFile"]);
    let named = named.filter(|value| value.parse::<u32>().is_err());
    let marked = arguments.words.iter().filter_map(|word| {
        let (before, path) = word.text.split_once('@')?;
        let is_field = before.is_empty() || before == "-d" || (before.ends_with('=') && !before.contains([' ', '/']));
        is_field.then(|| path.split(';').next())?.filter(|path| *path != "-")
    });
    let operands = arguments.operands().filter({
        let run = *run;
        let is_other =
            !is_web_client && !run.is(&["ssh", "mosh", "sshpass", "nc", "ncat", "netcat", "socat", "telnet"]);
        move |word| is_other && is_path(word) && secret_file(word).is_some() && !is_excluded(&run, word)
    });
    named.chain(marked).filter(move |_| is_web_client).chain(operands)
}

/// Whether this very argument names what to leave out, as in `rsync --exclude .env`.
fn is_excluded(run: &Run<'_>, argument: &str) -> bool {
    run.is(&["rsync", "tar", "aws", "rclone"])
        && secret_file(argument).or(secret_folder(argument)).is_some()
        && run.arguments().values_of(&["--exclude"]).take(256).any(|value| std::ptr::eq(value, argument))
}

fn is_path(word: &str) -> bool {
    word.len() < 1024 && !word.contains("://") && (word.starts_with(['/', '~']) || !word.contains([' ', '\n', '|']))
}

/// The quoted paths that inline code passes to a function that opens files.
fn opened_in_code(code: &str) -> impl Iterator<Item = (&str, Access)> {
    code.match_indices('(').filter_map(|(at, _)| {
        let rest = &code[at + 1..];
        let quote = rest.chars().next().filter(|it| matches!(it, '"' | '\''))?;
        let function = code[..at].rsplit(|it: char| !it.is_ascii_alphanumeric() && it != '_').next()?;
        let opens = ["open", "read", "Path", "dotenv", "expanduser", "write", "file_get"]
            .iter()
            .any(|it| function.contains(it));
        let (path, after) = opens.then(|| rest[1..].split_once(quote))??;
        let mode = after.trim_start_matches([',', ' ', '"', '\'']);
        let writes = function.contains("File") && function.contains("write")
            || after.starts_with(").write")
            || (after.starts_with(',') && mode.starts_with(['w', 'a']));
        let access = if writes {
            Access::Write
        } else if function.contains("dotenv") {
            Access::Use
        } else {
            Access::Show
        };
        (is_path(path) && function != "write").then_some((path, access))
    })
}
