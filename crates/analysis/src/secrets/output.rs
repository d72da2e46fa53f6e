//! Whether a call that names a secret file really printed any of it, judged by the call's result.

use leastwise_model::secret::{secret_file, secret_folder};
use leastwise_model::{Action, Call, path};
use leastwise_shell::{Run, View};

use crate::touch::Touch;

/// What one part of a result shows about one file. The greatest of a call's parts decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum OutputEvidence {
    /// No line can come from the file.
    NotPrinted,
    /// A line may come from the file.
    PossiblyPrinted,
    /// The file could not be opened.
    OpenFailed,
}

impl OutputEvidence {
    pub const ALL: [Self; 3] = [Self::NotPrinted, Self::PossiblyPrinted, Self::OpenFailed];
}

/// Lines that the agents add to a result.
const STATUS_PREFIXES: &[&str] = &[
    "(Bash completed with no output)",
    "(no output)",
    "Chunk ID:",
    "Exit Code:",
    "Exit code",
    "No files found",
    "No matches found",
    "Original token count:",
    "Output: (empty)",
    "Process Group PGID:",
    "Process exited with code",
    "Shell cwd was reset",
    "Wall time",
];

const OPEN_ERRORS: [&str; 2] = [": No such file or directory", ": Permission denied"];

/// A cheap test that passes for the calls which name a secret file as a word of their own.
pub(super) fn may_name_secret_file(call: &Call) -> bool {
    let is_secret = |word: &str| secret_file(word).or_else(|| secret_folder(word)).is_some();
    match &call.action {
        Action::Search(path) => is_secret(path),
        Action::Shell(_, command) => {
            let words =
                command.split(|it: char| it.is_ascii_whitespace() || matches!(it, '"' | '\'' | ';' | ')' | '|'));
            words.filter(|word| word.contains('.')).any(is_secret)
        }
        _ => false,
    }
}

/// Judges whether `output`, a part of the result of the call with this `view`, holds text of the file in `touch`.
pub(super) fn judge_output(view: &View<'_>, touch: &Touch<'_>, output: &str) -> OutputEvidence {
    let name = path::name(touch.path);
    // A pattern or a folder stands for several files, and a variable for any.
    let is_single_file = secret_file(touch.path).is_some() && !name.contains(['*', '?', '[', '{', '$']);
    let command = touch.run.map_or("", |run| run.script.source);
    let reports_open_error = |line: &str| {
        let subject = OPEN_ERRORS.iter().find_map(|error| Some(line.split_once(error)?.0));
        subject.and_then(|it| it.rsplit(' ').next()).is_some_and(|it| is_same_file(it.trim_matches('\''), touch.path))
    };
    // After a `cd`, the same name can be read again in another directory.
    if is_single_file && command.matches(name).count() == 1 && output.lines().any(reports_open_error) {
        return OutputEvidence::OpenFailed;
    }
    let headings: Vec<_> =
        view.runs.iter().filter(|run| run.is(&["echo"])).flat_map(|run| run.words).take(64).collect();
    let mut lines = output.lines().map(str::trim).filter(|line| {
        let is_count = line.len() < 6 && line.bytes().all(|byte| byte.is_ascii_digit());
        let is_status = *line == "Output:" || STATUS_PREFIXES.iter().any(|prefix| line.starts_with(prefix));
        !(is_count || is_status || headings.iter().any(|word| word.text.trim() == *line))
    });
    let is_printed = match touch.run.filter(|run| is_single_file && is_unmodified_search(view, run)) {
        Some(run) if prints_file_names(run) => lines.any(|line| line.contains(name)),
        Some(run) if let Some(literals) = get_pattern_literals(run) => {
            lines.map(str::to_lowercase).any(|line| literals.iter().any(|literal| line.contains(literal)))
        }
        _ => lines.next().is_some(),
    };
    if is_printed { OutputEvidence::PossiblyPrinted } else { OutputEvidence::NotPrinted }
}

/// Whether `reported`, a path in an error message, is the path that the command has as `written`.
fn is_same_file(reported: &str, written: &str) -> bool {
    match written.strip_prefix("~/").or_else(|| written.strip_prefix("$HOME/")) {
        Some(relative) => reported.strip_suffix(relative).is_some_and(|home| home.ends_with('/')),
        None => reported == written,
    }
}

/// Whether `run` is a search whose matching lines reach the result whole.
fn is_unmodified_search(view: &View<'_>, run: &Run<'_>) -> bool {
    let keeps_lines = |other: &Run<'_>| {
        other.is(&["head", "tail", "sort", "uniq", "cat"])
            || other.is(&["grep", "egrep"]) && !other.arguments().has(&["-o", "--only-matching"])
    };
    let modifies_output = |other: &Run<'_>| other.substitutes(run) || other.is_piped_from(run) && !keeps_lines(other);
    run.is(&["grep", "egrep", "fgrep", "rg"])
        && run.command.within.is_none()
        && run.command.redirects.iter().all(|it| it.target.text == "/dev/null" || it.target.text == "1")
        && !view.runs.iter().any(modifies_output)
}

/// Whether the search starts each line with its file's name, as it does for several files.
fn prints_file_names(run: &Run<'_>) -> bool {
    let arguments = run.arguments();
    let has_option_values = arguments.has(&["-e", "-f", "-g", "-t", "-A", "-B", "-C", "-m"])
        || arguments.words.iter().any(|word| word.text.starts_with("--") && !word.text.contains('='));
    arguments.operands().count() > 2 && !has_option_values && !arguments.has(&["-h", "-I"])
}

/// Lower-case strings, one of which each printed line holds. `None` unless the pattern is a list of plain words.
fn get_pattern_literals(run: &Run<'_>) -> Option<Vec<String>> {
    let arguments = run.arguments();
    let is_plain_option = |option: &str| option.bytes().all(|letter| b"-inrRwEFHhs".contains(&letter));
    if !arguments.words.iter().all(|word| !word.text.starts_with('-') || is_plain_option(&word.text)) {
        return None;
    }
    let get_literal = |alternative: &str| {
        let literal = alternative.trim_start_matches('^').trim_end_matches('\\').trim();
        let is_plain = literal.chars().all(|it| it.is_alphanumeric() || "_-= ".contains(it));
        (is_plain && !literal.is_empty()).then(|| literal.to_lowercase())
    };
    arguments.operands().next()?.split('|').map(get_literal).collect()
}
