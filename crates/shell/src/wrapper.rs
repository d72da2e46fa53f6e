//! Programs that run the command in their own arguments: `sudo -u dev make` runs `make`.

/// How a wrapper's own arguments are told from the command after them.
struct Wrapper {
    name: &'static str,
    /// Short options that take a value.
    short: &'static str,
    /// Long options that take a value, which may then be the next word.
    long: &'static [&'static str],
    /// Operands before the command, such as `timeout`'s duration.
    operands: usize,
}

const fn wrapper(name: &'static str, short: &'static str, long: &'static [&'static str], operands: usize) -> Wrapper {
    Wrapper { name, short, long, operands }
}

const WRAPPERS: &[Wrapper] = &[
    wrapper("builtin", "", &[], 0),
    wrapper("busybox", "", &[], 0),
    wrapper("caffeinate", "tw", &[], 0),
    wrapper("chroot", "", &["groups", "userspec"], 1),
    wrapper("chrt", "DPT", &[], 1),
    wrapper("command", "", &[], 0),
    wrapper("doas", "aCu", &[], 0),
    wrapper("env", "aCPu", &["argv0", "chdir", "unset"], 0),
    wrapper("exec", "a", &[], 0),
    wrapper("flock", "Ew", &["conflict-exit-code", "timeout", "wait"], 1),
    wrapper("ionice", "cn", &["class", "classdata"], 0),
    wrapper("ltrace", "aAeFlnopsuwx", &["output"], 0),
    wrapper("nice", "n", &["adjustment"], 0),
    wrapper("nocorrect", "", &[], 0),
    wrapper("noglob", "", &[], 0),
    wrapper("nohup", "", &[], 0),
    wrapper("nsenter", "GSt", &["setgid", "setuid", "target"], 0),
    wrapper("pkexec", "", &["user"], 0),
    wrapper("setsid", "", &[], 0),
    wrapper("stdbuf", "eio", &["error", "input", "output"], 0),
    wrapper("strace", "abeEIoOpPsSuX", &["output"], 0),
    wrapper(
        "sudo",
        "CDghpRrTtUu",
        &["chdir", "chroot", "close-from", "group", "host", "prompt", "role", "type", "user"],
        0,
    ),
    wrapper("taskset", "", &[], 1),
    wrapper("time", "fo", &["format", "output"], 0),
    wrapper("timeout", "ks", &["kill-after", "signal"], 1),
    wrapper("unbuffer", "", &[], 0),
    wrapper("unshare", "GRSw", &["root", "setgid", "setuid", "wd"], 0),
    wrapper("watch", "nq", &["equexit", "interval"], 0),
    wrapper("xargs", "adEIJLnPRsS", &["arg-file", "delimiter", "max-args", "max-chars", "max-procs"], 0),
];

/// Where the wrapped command starts in `words`, if the first is a wrapper and a command follows its arguments.
///
/// `NAME=value` words before the command, as `env`, `sudo` and `time` take them, are passed over.
pub fn wrapped_command(words: &[impl AsRef<str>]) -> Option<usize> {
    let program = words.first()?.as_ref().rsplit('/').next()?;
    let wrapper = WRAPPERS.iter().find(|wrapper| wrapper.name == program)?;
    let mut at = 1;
    while let Some(option) = words.get(at)?.as_ref().strip_prefix('-') {
        at += 1;
        let takes_next = match option.strip_prefix('-') {
            Some("") => break,
            Some(long) => wrapper.long.contains(&long),
            // `command -v` only looks a name up.
            None if program == "command" && option.contains(['v', 'V']) => return None,
            None => option.find(|letter| wrapper.short.contains(letter)).is_some_and(|at| at + 1 == option.len()),
        };
        at += usize::from(takes_next);
    }
    at += wrapper.operands;
    while assigned_name(words.get(at)?.as_ref()).is_some() {
        at += 1;
    }
    Some(at)
}

/// The variable that `word` sets, if it has the form `NAME=value`.
pub fn assigned_name(word: &str) -> Option<&str> {
    let name = word.split_once('=')?.0;
    Some(name.strip_suffix('+').unwrap_or(name)).filter(|name| is_variable_name(name))
}

/// Whether a shell variable can have this name.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_starts_after_options_values_and_assignments() {
        let inner = |line: &str| {
            let words: Vec<_> = line.split(' ').collect();
            wrapped_command(&words).map(|at| words[at..].join(" "))
        };
        for line in ["sudo -Eu dev A=1 rm x", "timeout -s KILL 5 rm x", "/usr/bin/env -u A -- rm x", "xargs -n1 rm x"] {
            assert_eq!(inner(line).as_deref(), Some("rm x"), "{line}");
        }
        for line in ["command -v rm", "env A=1", "sudo -u dev", "make rm x"] {
            assert_eq!(inner(line), None, "{line}");
        }
    }
}
