//! The wrappers that Claude Code sees through. Allow rules see through the fewest, deny and ask rules the most.

use leastwise_model::path;
use leastwise_shell::{assigned_name, wrapped_command};

use super::{quoting, variables};

/// How many of `words` are one wrapper that an allow rule sees through.
fn transparent<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<usize> {
    let program = words.next()?;
    let mut words = words.peekable();
    let mut length = 1;
    let mut take = |fits: &dyn Fn(&str) -> bool| words.next_if(|word| fits(word)).inspect(|_| length += 1);
    match program {
        "builtin" | "noglob" | "nohup" | "time" => {}
        "command" => while take(&|word| word == "-p" || word == "--").is_some() {},
        "nice" => {
            take(&|word| word == "-n");
            take(&|word| word.parse::<i32>().is_ok());
        }
        "stdbuf" => {
            let is_mode =
                |word: &str| word.len() > 2 && word.starts_with('-') && word[1..].starts_with(['e', 'i', 'o']);
            take(&is_mode)?;
            while take(&is_mode).is_some() {}
        }
        "timeout" => {
            while let Some(option) = take(&|word| word.starts_with('-')) {
                match option {
                    "-k" | "-s" | "--kill-after" | "--signal" => drop(take(&|_| true)),
                    "-v" | "--foreground" | "--preserve-status" | "--verbose" => {}
                    _ if ["-k", "-s", "--kill-after=", "--signal="].iter().any(|it| option.starts_with(it)) => {}
                    _ => return None,
                }
            }
            take(&is_duration)?;
        }
        _ => return None,
    }
    words.next().filter(|inner| !inner.starts_with('-')).map(|_| length)
}

pub(super) fn is_duration(word: &str) -> bool {
    let number = word.strip_suffix(['s', 'm', 'h', 'd']).unwrap_or(word);
    number.starts_with(|first: char| first.is_ascii_digit())
        && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

/// `text` as an allow rule also sees it: without harmless assignments, and then without transparent wrappers.
pub(super) fn unwrapped(mut text: &str) -> &str {
    while let Some((name, value, rest)) = quoting::split_assignment(text)
        && variables::is_harmless_assignment(name, value)
    {
        text = rest;
    }
    while let Some(length) = transparent(text.split([' ', '\t']).filter(|word| !word.is_empty())) {
        for _ in 0..length {
            text = text.split_once([' ', '\t']).map_or("", |(_, rest)| rest.trim_start_matches([' ', '\t']));
        }
    }
    text
}

/// Where the command starts whose arguments and paths are checked; `None` behind a wrapper that hides it.
pub(super) fn checked_command(arguments: &[impl AsRef<str>]) -> Option<usize> {
    let mut start = 0;
    while let [program, rest @ ..] = &arguments[start..] {
        let (name, words) = (path::name(program.as_ref()), || rest.iter().map(AsRef::as_ref));
        let length = match name {
            "env" if words().take_while(|word| word.starts_with('-')).any(|word| word.contains(['C', 'S'])) => {
                return None;
            }
            "env" => wrapped_command(&arguments[start..]),
            "time" if words().next().is_some_and(|word| assigned_name(word).is_some()) => return None,
            _ => transparent(std::iter::once(name).chain(words())),
        };
        let has_options = || words().next().is_some_and(|word| word.starts_with('-'));
        match length {
            Some(length) => start += length,
            None if name == "timeout" && rest.len() > 1 => return None,
            None if matches!(name, "nice" | "nohup" | "time") && has_options() => return None,
            None => break,
        }
    }
    Some(start)
}

/// What a deny or ask rule sees behind the wrapper at the start of `arguments`.
pub(super) enum Behind<'a> {
    /// The arguments from this position on.
    Words(usize),
    /// A command line in one argument.
    Line(&'a str),
}

pub(super) fn behind<S: AsRef<str>>(arguments: &[S]) -> Option<Behind<'_>> {
    let (program, rest) = arguments.split_first()?;
    let (name, words) = (path::name(program.as_ref()), || rest.iter().map(AsRef::as_ref));
    let value_of = |option: &str| words().skip_while(|word| *word != option).nth(1).map(Behind::Line);
    let wrapped = || wrapped_command(arguments).map(Behind::Words);
    match name {
        "busybox" | "caffeinate" | "chroot" | "unbuffer" => None,
        "nice" | "stdbuf" | "timeout" => {
            let after_dashes = words().next() == Some("--");
            transparent(std::iter::once(name).chain(words()))
                .map(Behind::Words)
                .or_else(|| wrapped().filter(|_| after_dashes))
        }
        "env" => value_of("-S").or_else(wrapped),
        "flock" | "script" => value_of("-c").or_else(wrapped),
        "watch" => wrapped_command(arguments).map(|at| match &arguments[at..] {
            [line] => Behind::Line(line.as_ref()),
            _ => Behind::Words(at),
        }),
        _ => wrapped(),
    }
}
