//! What Claude Code knows of shell variables, by name.

/// Variables that the shell or the login sets, whose value may stand inside a longer quoted string.
#[rustfmt::skip]
const SET_BY_SHELL: &[&str] = &[
    "?", "$", "#", "-", "BASHPID", "BASH_VERSION", "EUID", "HISTFILE", "HOSTNAME", "IFS", "LINENO", "LOGNAME", "OLDPWD",
    "PATH", "PPID", "PWD", "RANDOM", "SECONDS", "SHELL", "SHLVL", "TMPDIR", "UID", "USER",
];

/// Variables that may be set before a command without hiding it from an allow rule.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "ANTHROPIC_API_KEY", "BLOCKSIZE", "BLOCK_SIZE", "CGO_ENABLED", "CHARSET", "CI", "CLICOLOR", "CLICOLOR_FORCE",
    "COLORTERM", "COLUMNS", "DEBIAN_FRONTEND", "FORCE_COLOR", "GCC_COLORS", "GIT_TERMINAL_PROMPT", "GO111MODULE", "GOARCH",
    "GOEXPERIMENT", "GOOS", "GREP_COLOR", "GREP_COLORS", "LANGUAGE", "LC_TIME", "LINES", "LSCOLORS", "LS_COLORS",
    "NODE_ENV", "NO_COLOR", "PYTEST_DEBUG", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED", "RUST_BACKTRACE", "RUST_LOG", "TERM", "TIME_STYLE", "TZ",
];

/// Variables that change which program a name finds, or how the shell reads what follows.
#[rustfmt::skip]
const STEERING: &[&str] = &[
    "BASHOPTS", "BASH_ENV", "CDPATH", "ENV", "EXECIGNORE", "FPATH", "GLOBIGNORE", "HISTFILE", "HOME", "IFS", "LANG",
    "LC_ALL", "LC_CTYPE", "MANPATH", "NULLCMD", "PATH", "SHELL", "SHELLOPTS", "ZDOTDIR", "cdpath", "fpath", "manpath",
    "module_path", "path",
];

/// Variables whose value a shell evaluates as arithmetic, which can run commands.
const INTEGERS: &[&str] = &["COLUMNS", "LINENO", "LINES", "OPTIND", "RANDOM", "SECONDS", "TMOUT", "UID", "status"];

pub(super) fn is_set_by_shell(name: &str) -> bool {
    SET_BY_SHELL.contains(&name)
}

/// Whether an allow rule sees past `name=value` before a command.
pub(super) fn is_harmless_assignment(name: &str, value: &str) -> bool {
    match name {
        "LANG" | "LC_ALL" | "LC_CTYPE" => {
            matches!(value, "C" | "POSIX") || value.to_ascii_lowercase().replace('-', "").ends_with(".utf8")
        }
        _ => HARMLESS.contains(&name),
    }
}

pub(super) fn steers_the_shell(name: &str) -> bool {
    STEERING.contains(&name) || name.starts_with("LD_") || name.starts_with("DYLD_")
}

pub(super) fn is_integer(name: &str) -> bool {
    INTEGERS.contains(&name)
}

/// Whether a loop, `read` or `unset` may not touch it.
pub(super) fn is_special(name: &str) -> bool {
    steers_the_shell(name)
        || is_integer(name)
        || is_set_by_shell(name)
        || matches!(name, "_" | "PS1" | "PS2" | "PS4" | "REPLY" | "argv" | "prompt")
}

/// Whether programs already see it, so that a bare assignment reaches them too.
pub(super) fn is_exported(name: &str) -> bool {
    matches!(name, "_" | "OLDPWD" | "PWD" | "TMPDIR" | "USER")
}
