//! The files that a command's arguments name, for the programs whose paths Claude Code checks.

use leastwise_model::path;

use super::sed::Sed;
use crate::argument::WILDCARDS;

/// What a command does with a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// Makes it the current directory.
    Enter,
    Read,
    Write,
    /// Takes its content elsewhere and leaves it: checked as a write, except that `Read` denies stand for `Edit` denies.
    Copy,
    /// Takes its content elsewhere and changes it.
    Move,
}

/// Programs that read every operand.
#[rustfmt::skip]
const READERS: &[&str] = &[
    "base64", "cat", "cmp", "column", "comm", "cut", "diff", "expand", "file", "fmt", "fold", "head", "hexdump", "man",
    "md5sum", "nl", "numfmt", "od", "paste", "pr", "rev", "sha1sum", "sha256sum", "sort", "stat", "strings", "tac", "tail",
    "tsort", "unexpand", "uniq", "wc",
];

/// Programs that a further argument can make write a file or run a command.
#[rustfmt::skip]
const RISKY_WITH_MORE_ARGUMENTS: &[&str] = &[
    "awk", "base64", "cd", "cp", "doas", "env", "file", "gawk", "ln", "man", "mkdir", "mv", "nice", "nohup", "rg", "rm",
    "rmdir", "sed", "sort", "sudo", "tee", "time", "timeout", "touch", "uniq", "xargs",
];

#[rustfmt::skip]
const SEARCH_VALUES: &[&str] = &[
    "-A", "-B", "-C", "-T", "-g", "-m", "-t", "--after-context", "--before-context", "--context", "--exclude",
    "--exclude-dir", "--glob", "--include", "--include-dir", "--max-count", "--max-depth", "--type", "--type-not",
];

/// The files that the command `words` uses.
pub(super) fn files<'a>(words: &'a [impl AsRef<str>]) -> Vec<(Use, &'a str)> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let all = |how, files: Vec<&'a str>| files.into_iter().map(|file| (how, file)).collect();
    let or = |files: Vec<&'a str>, default| if files.is_empty() { vec![default] } else { files };
    let has = |wanted: &[&str]| arguments.iter().any(|argument| wanted.contains(&argument.as_ref()));
    match known_name(program.as_ref()) {
        "cd" if has(&["-"]) => Vec::new(),
        "cd" => all(Use::Enter, or(plain(arguments, &[]), "~")),
        "ls" => all(Use::Read, or(plain(arguments, &[]), ".")),
        "cut" | "paste" => all(Use::Read, plain(arguments, &["-b", "-c", "-d", "-f", "--delimiter", "--delimiters"])),
        "column" => all(Use::Read, plain(arguments, &["-c", "-o", "-s"])),
        name if READERS.contains(&name) => all(Use::Read, plain(arguments, &[])),
        "find" => all(Use::Read, or(of_find(arguments), ".")),
        "egrep" | "fgrep" | "grep" if !has(&["-r", "-R", "--recursive"]) => {
            all(Use::Read, after_pattern(arguments, SEARCH_VALUES))
        }
        "egrep" | "fgrep" | "grep" | "rg" => all(Use::Read, or(after_pattern(arguments, SEARCH_VALUES), ".")),
        "awk" | "gawk" | "mawk" | "nawk" => all(Use::Read, after_pattern(arguments, &["-F", "-v"])),
        "jq" => all(Use::Read, of_jq(arguments)),
        "git" => match arguments.split_first() {
            Some((action, rest)) if action.as_ref() == "diff" => all(Use::Read, plain(rest, &["-G", "-S"])),
            Some((action, rest)) if action.as_ref() == "grep" => all(Use::Read, after_pattern(rest, SEARCH_VALUES)),
            _ => Vec::new(),
        },
        "sed" => {
            let sed = Sed::new(arguments);
            let has_glob = sed.files.iter().any(|file| file.contains(WILDCARDS));
            all(if sed.is_read_only() && !has_glob { Use::Read } else { Use::Move }, sed.files)
        }
        "tee" => all(Use::Write, plain(arguments, &[]).into_iter().filter(|file| !is_device(file)).collect()),
        "mkdir" | "touch" => all(Use::Write, plain(arguments, &[])),
        name @ ("cp" | "mv") => {
            let mut files: Vec<_> = all(if name == "cp" { Use::Copy } else { Use::Move }, plain(arguments, &[]));
            if let Some((how, _)) = files.last_mut() {
                *how = Use::Write;
            }
            files
        }
        name if removes(name) => all(Use::Write, plain(arguments, &[])),
        _ => Vec::new(),
    }
}

/// Whether `program` is trusted with the files that `xargs` hands it, which nothing has checked.
pub(super) fn takes_any_files(program: &str, guards_reads: bool) -> bool {
    let reads = || READERS.contains(&program) || matches!(program, "egrep" | "fgrep" | "grep" | "ls" | "tr");
    !(RISKY_WITH_MORE_ARGUMENTS.contains(&program) || guards_reads && reads())
}

/// Whether `words` count as writing even with no file named.
pub(super) fn could_write(words: &[impl AsRef<str>]) -> bool {
    words.split_first().is_some_and(|(program, arguments)| match known_name(program.as_ref()) {
        "sed" => !Sed::new(arguments).is_read_only(),
        name => matches!(name, "cp" | "mkdir" | "mv" | "rm" | "rmdir" | "touch"),
    })
}

/// Only the programs that can overwrite or remove a file are known by a path too.
pub(super) fn known_name(program: &str) -> &str {
    Some(path::name(program)).filter(|name| matches!(*name, "cp" | "mv" | "rm" | "rmdir" | "tee")).unwrap_or(program)
}

pub(super) fn removes(program: &str) -> bool {
    matches!(known_name(program), "rm" | "rmdir")
}

fn is_device(file: &str) -> bool {
    matches!(file, "/dev/null" | "/dev/stderr" | "/dev/stdout" | "/dev/tty")
}

/// The arguments that are neither options nor the values of those in `with_value`.
pub(super) fn plain<'a>(arguments: &'a [impl AsRef<str>], with_value: &[&str]) -> Vec<&'a str> {
    let mut files = Vec::new();
    let mut arguments = arguments.iter().map(AsRef::as_ref);
    while let Some(argument) = arguments.next() {
        match argument.split_once('=') {
            _ if argument == "--" => files.extend(arguments.by_ref()),
            _ if with_value.contains(&argument) => drop(arguments.next()),
            Some(("--files0-from" | "--from-file" | "--to-file", file)) => files.push(file),
            _ if argument.starts_with('-') => {}
            _ => files.push(argument),
        }
    }
    files
}

/// The files of a program whose first operand is a pattern or script, unless an option supplied that.
fn after_pattern<'a>(arguments: &'a [impl AsRef<str>], with_value: &[&str]) -> Vec<&'a str> {
    let (mut files, mut has_pattern, mut options_ended) = (Vec::new(), false, false);
    let mut arguments = arguments.iter().map(AsRef::as_ref);
    while let Some(argument) = arguments.next() {
        if options_ended || !argument.starts_with('-') {
            files.extend(std::mem::replace(&mut has_pattern, true).then_some(argument));
            continue;
        }
        let (name, attached) = match argument.split_once('=') {
            Some((name, value)) if name.starts_with("--") => (name, Some(value)),
            _ if argument.len() > 2 && (argument.starts_with("-e") || argument.starts_with("-f")) => {
                (&argument[..2], Some(&argument[2..]))
            }
            _ => (argument, None),
        };
        let mut value = || attached.or_else(|| arguments.next());
        match name {
            "--" => options_ended = true,
            "-e" | "--regexp" => has_pattern |= value().is_some(),
            "-f" | "--file" => files.extend(value().inspect(|_| has_pattern = true)),
            _ if with_value.contains(&name) => drop(value()),
            _ => {}
        }
    }
    files
}

fn of_find(arguments: &[impl AsRef<str>]) -> Vec<&str> {
    let words = || arguments.iter().map(AsRef::as_ref);
    let starts =
        words().skip_while(|word| matches!(*word, "-H" | "-L" | "-P")).take_while(|word| !word.starts_with('-'));
    let names_file = |test: &str| {
        matches!(
            test,
            "-anewer"
                | "-cnewer"
                | "-ilname"
                | "-ipath"
                | "-iwholename"
                | "-lname"
                | "-path"
                | "-samefile"
                | "-wholename"
        ) || test.starts_with("-newer")
    };
    starts.chain(words().zip(words().skip(1)).filter(|(test, _)| names_file(test)).map(|(_, file)| file)).collect()
}

fn of_jq(arguments: &[impl AsRef<str>]) -> Vec<&str> {
    let mut operands = Vec::new();
    let mut arguments = arguments.iter().map(AsRef::as_ref);
    while let Some(argument) = arguments.next() {
        match argument {
            "--arg" | "--argjson" => drop(arguments.nth(1)),
            "--indent" => drop(arguments.next()),
            _ if argument.starts_with('-') => {}
            _ => operands.push(argument),
        }
    }
    operands.into_iter().skip(1).collect()
}
