//! The commands that run with no rule because they only read.

use std::borrow::Cow;
use std::sync::LazyLock;

use leastwise_shell::{ExpansionKind, Word, is_variable_name};
use rustc_hash::FxHashMap;

use super::operands;
use super::reading::{Part, UNKNOWN};
use super::sed::Sed;
use super::wrappers;
use crate::argument::{has_short_option, is_number};

/// Programs that only read, whatever their arguments.
#[rustfmt::skip]
const ANY_ARGUMENTS: &[&str] = &[
    "basename", "cal", "cat", "cmp", "column", "comm", "cut", "df", "diff", "dirname", "du", "echo", "expand", "expr",
    "false", "fmt", "fold", "free", "groups", "head", "hexdump", "id", "locale", "ls", "nl", "nproc", "numfmt", "od",
    "paste", "pr", "readlink", "realpath", "rev", "seq", "sleep", "stat", "strings", "tac", "tail", "tr", "true", "tsort",
    "type", "uname", "unexpand", "uptime", "wc",
];

/// Programs that only read even where a glob could expand to an option.
#[rustfmt::skip]
const ANY_GLOB: &[&str] = &[
    "basename", "cat", "cd", "cmp", "column", "comm", "cut", "df", "diff", "dirname", "du", "echo", "egrep", "expand",
    "fgrep", "fold", "grep", "head", "hexdump", "ls", "md5sum", "nl", "od", "paste", "readlink", "realpath", "rev",
    "sha1sum", "sha256sum", "stat", "strings", "tac", "tail", "tr", "unexpand", "wc",
];

#[rustfmt::skip]
const EXACT_FORMS: &[&[&str]] = &[
    &["arch"], &["arch", "--help"], &["arch", "-h"], &["claude", "--help"], &["claude", "-h"], &["ip", "addr"],
    &["node", "--version"], &["node", "-v"], &["pwd"], &["python", "--version"], &["python3", "--version"], &["whoami"],
];

const XARGS_TARGETS: &[&str] = &["echo", "egrep", "fgrep", "grep", "head", "printf", "tail", "wc"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Nothing,
    Number,
    Text,
}

type Options = FxHashMap<&'static str, Takes>;

/// The commands that are read-only with certain options, as recorded from the client.
static OPTIONS: LazyLock<FxHashMap<&'static str, Options>> = LazyLock::new(|| {
    let option = |written: &'static str| match written.split_at(written.len() - 1) {
        (name, "#") => (name, Takes::Number),
        (name, "=") => (name, Takes::Text),
        _ => (written, Takes::Nothing),
    };
    let rows = include_str!("read_only.tsv").lines().filter_map(|line| line.split_once('\t'));
    rows.map(|(command, options)| (command, options.split_whitespace().map(option).collect())).collect()
});

/// Whether `part` only reads. Where a rule `guards_reads`, what `xargs` would read must be known.
pub(super) fn is_read_only(part: &Part<'_>, guards_reads: bool) -> bool {
    let mut words = &part.arguments[..];
    while let [program, next, rest @ ..] = words {
        words = match &**program {
            "timeout" if wrappers::is_duration(next) => rest,
            "command" if next == "-p" || next == "--" => rest,
            "builtin" | "command" | "noglob" => &words[1..],
            _ => break,
        };
    }
    let Some((program, arguments)) = words.split_first() else { return false };
    let has_unknown = arguments.iter().any(|argument| argument.contains(UNKNOWN));
    let names_status = |word: &Word<'_>| {
        word.expansions
            .iter()
            .any(|it| it.kind == ExpansionKind::Variable && !is_variable_name(&word.text[it.in_text.clone()][1..]))
    };
    if has_unknown && part.command.words.iter().any(names_status) {
        return false;
    }
    let has_glob = part.command.words.iter().any(|word| word.globs);
    match &**program {
        name if has_glob => ANY_GLOB.contains(&name),
        name if has_unknown && !ANY_GLOB.contains(&name) && name != "test" => false,
        "egrep" | "fgrep" | "grep" if has_unknown => false,
        "xargs" if guards_reads && arguments.iter().any(|it| !operands::takes_any_files(it, true)) => false,
        name if ANY_ARGUMENTS.contains(&name) => true,
        "cd" => arguments.len() < 2,
        "egrep" | "fgrep" | "grep" => has_known_options("grep", arguments),
        // A `find` that acts never gets this far.
        "find" => true,
        "docker" if arguments.first().is_some_and(|it| it == "ps" || it == "images") => {
            !arguments.iter().any(|it| names_daemon(it))
        }
        "history" => arguments.len() < 2 && arguments.iter().all(|count| is_number(count)),
        "jq" => arguments.iter().any(|it| !it.starts_with('-')) && !arguments.iter().any(|it| jq_reads_more(it)),
        "printf" => prints_safely(arguments),
        "sed" => Sed::new(arguments).is_read_only() && !arguments.iter().any(|it| it.contains(['$', '`'])),
        "[" if part.command.words.iter().any(|word| !word.expansions.is_empty()) => false,
        "test" | "[" => {
            let is_unsafe =
                |it: &str| matches!(it, "-a" | "-o" | "-R" | "-v") || it.starts_with("--") || it.contains('$');
            !arguments.iter().any(|it| is_unsafe(it)) && !arguments.last().is_some_and(|it| it.starts_with('-'))
        }
        "uniq" => takes_no_file(arguments),
        _ => EXACT_FORMS.iter().any(|form| words.iter().eq(form.iter())) || is_listed(words),
    }
}

/// The leading words of each command that can be read-only, with the options that may come next if they are limited.
pub(in crate::claude) fn read_only_commands() -> impl Iterator<Item = (String, Option<Vec<&'static str>>)> {
    let others = ["[", "[[", "docker images", "docker ps", "find", "history", "jq", "printf", "sed", "test", "uniq"];
    let free = ANY_ARGUMENTS.iter().chain(ANY_GLOB).copied().chain(others).map(str::to_owned);
    let free = free.chain(EXACT_FORMS.iter().map(|form| form.join(" ")));
    let limited =
        OPTIONS.iter().map(|(command, options)| (command.to_string(), Some(options.keys().copied().collect())));
    free.map(|command| (command, None)).chain(limited)
}

/// Looks up the longest command that `words` start with, such as `git stash list`.
fn is_listed(words: &[Cow<'_, str>]) -> bool {
    let longest = if matches!(&*words[0], "git" | "docker") { words.len().min(3) } else { 1 };
    let listed =
        (1..=longest).rev().find_map(|length| Some((OPTIONS.get_key_value(&*words[..length].join(" "))?.0, length)));
    listed.is_some_and(|(command, length)| has_known_options(command, &words[length..]))
}

fn has_known_options(command: &str, arguments: &[Cow<'_, str>]) -> bool {
    let could_expand =
        |text: &str| text.contains(['$', '`']) || (text.contains('{') && (text.contains(',') || text.contains("..")));
    let breaks_line = |text: &str| matches!(command, "grep" | "rg") && text.contains('\n');
    !arguments.iter().any(|argument| could_expand(argument) || breaks_line(argument))
        && OPTIONS
            .get(command)
            .and_then(|options| operands(command, options, arguments))
            .is_some_and(|operands| only_lists(command, arguments, &operands))
}

/// The arguments that are not options or their values; `None` if an option is unknown or its value does not fit.
fn operands<'a>(command: &str, options: &Options, arguments: &'a [Cow<'a, str>]) -> Option<Vec<&'a str>> {
    let mut found = Vec::new();
    let mut arguments = arguments.iter().map(|argument| &**argument);
    while let Some(argument) = arguments.next() {
        if argument == "--" || (command == "xargs" && !argument.starts_with('-')) {
            found.extend(Some(argument).filter(|it| *it != "--").into_iter().chain(arguments));
            break;
        }
        if !argument.starts_with('-') || argument == "-" {
            found.push(argument);
            continue;
        }
        let (name, attached) = argument.split_once('=').map_or((argument, None), |(name, value)| (name, Some(value)));
        let takes = |letter: char| options.get(&*format!("-{letter}")).copied();
        let fits = match (options.get(name), attached) {
            (Some(Takes::Nothing), _) => attached.is_none(),
            (Some(Takes::Number), _) => is_number(attached.or_else(|| arguments.next())?),
            (Some(Takes::Text), _) => is_safe_value(command, name, attached.or_else(|| arguments.next())?),
            (None, Some(_)) => false,
            (None, None) if is_number(&name[1..]) => {
                command.starts_with("git ") || name[1..].chars().all(|it| takes(it).is_some())
            }
            (None, None) if matches!(command, "grep" | "rg") && name.get(2..).is_some_and(is_number) => {
                options.get(&name[..2]).is_some_and(|takes| *takes != Takes::Nothing)
            }
            (None, None) => name[1..].chars().all(|letter| takes(letter) == Some(Takes::Nothing)),
        };
        if !fits {
            return None;
        }
    }
    Some(found)
}

fn is_safe_value(command: &str, option: &str, value: &str) -> bool {
    let is_git = command.starts_with("git ");
    if is_git && matches!(option, "--format" | "--pretty") {
        // A signature placeholder runs gpg, and any other name could be an alias for one.
        let named = ["", "email", "full", "fuller", "medium", "oneline", "raw", "reference", "short"].contains(&value);
        let spelled_out = value.contains('%') || value.starts_with("format:") || value.starts_with("tformat:");
        return (named || spelled_out) && !value.contains("%G") && !value.contains("signature");
    }
    !value.starts_with('-') || (is_git && option == "--sort")
}

/// Some commands list with no operand, and create or change with one.
fn only_lists(command: &str, arguments: &[Cow<'_, str>], operands: &[&str]) -> bool {
    let has = |long: &str| arguments.iter().any(|argument| argument == long);
    let has_letter = |letter| arguments.iter().any(|it| has_short_option(it, letter));
    match command {
        "git branch" | "git tag" => {
            let names_commit = arguments
                .array_windows()
                .any(|[option, commit]| matches!(&**option, "--merged" | "--no-merged") && !commit.starts_with('-'));
            operands.is_empty() || has_letter('l') || has("--list") || names_commit
        }
        "git ls-remote" | "git remote" | "hostname" | "ss" => operands.is_empty(),
        "git reflog" => {
            arguments.first().is_none_or(|action| action.starts_with('-') || matches!(&**action, "show" | "list"))
                && !operands.iter().any(|word| matches!(*word, "delete" | "exists" | "expire"))
        }
        "git remote show" => has("-n") && matches!(operands, [remote] if !remote.contains(['/', ':'])),
        "date" => operands.iter().all(|format| format.starts_with('+')),
        "ifconfig" => operands.len() < 2,
        "man" => !operands.iter().any(|page| page.contains('/')),
        "ps" => !operands
            .iter()
            .any(|letters| letters.contains(['e', 'E']) && letters.bytes().all(|it| it.is_ascii_alphabetic())),
        "tput" => !operands.iter().any(|capability| matches!(*capability, "clear" | "init" | "reset")),
        "xargs" => operands.first().is_none_or(|program| XARGS_TARGETS.contains(program)),
        _ => true,
    }
}

fn names_daemon(argument: &str) -> bool {
    ["-H", "--host", "--context", "--url", "--connection", "--config"].iter().any(|option| argument.starts_with(option))
}

fn jq_reads_more(argument: &str) -> bool {
    let mut names = argument.split(|character: char| !character.is_alphanumeric() && character != '_');
    argument.contains('`') || argument == "--run-tests" || names.any(|name| name == "env" || name == "ENV")
}

/// The second operand of `uniq` is a file to write, so only options are trusted.
fn takes_no_file(arguments: &[Cow<'_, str>]) -> bool {
    arguments.iter().enumerate().all(|(index, argument)| match argument.strip_prefix('-') {
        Some(name) => {
            name.starts_with('-') || (!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphabetic()))
        }
        None => is_number(argument) && index > 0 && matches!(&*arguments[index - 1], "-f" | "-s" | "-w"),
    })
}

/// A numeric conversion evaluates its operand as arithmetic in zsh, and `%n` and `-v` assign.
fn prints_safely(arguments: &[Cow<'_, str>]) -> bool {
    let (format, operands) = match arguments {
        [dashes, format, operands @ ..] if dashes == "--" => (format, operands),
        [format, operands @ ..] if !format.starts_with('-') => (format, operands),
        _ => return arguments.is_empty(),
    };
    let format = format.replace("%%", "");
    let conversion = |directive: &str| directive.chars().find(|it| !it.is_ascii_digit() && !"#+-. ".contains(*it));
    let is_numeric = format.split('%').skip(1).filter_map(conversion).any(|it| "*AEFGXadefginoux".contains(it));
    !format.contains('$')
        && !format.contains("\\u")
        && !format.contains("\\U")
        && (!is_numeric || operands.iter().all(|operand| operand.parse::<f64>().is_ok()))
}
