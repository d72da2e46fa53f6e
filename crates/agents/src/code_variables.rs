//! Environment variables that make other programs load or run code.

use leastwise_shell::{Traits, traits_of};

/// Any value is code, or a file of code.
const CODE_VARIABLES: &str = "BASH_ENV BASH_FUNC_* DOTNET_STARTUP_HOOKS DYLD_INSERT_LIBRARIES GIT_EXTERNAL_DIFF \
                              LD_AUDIT LD_PRELOAD MAKEFILES PROMPT_COMMAND";

/// The same, but a user has ordinary reasons to set one in personal settings.
const PERSONAL_CODE_VARIABLES: &str = "CLAUDE_CODE_PLUGIN_DIRS CLAUDE_CODE_PROCESS_WRAPPER CLAUDE_CODE_SHELL_PREFIX \
                                       CLAUDE_ENV_FILE GIT_SSH_COMMAND ZDOTDIR";

/// The value is a command that another program starts.
const COMMAND_VARIABLES: &str = "*_ASKPASS *_EDITOR *_PAGER BROWSER CARGO_BUILD_RUSTC* CARGO_TARGET_*_LINKER \
                                 CARGO_TARGET_*_RUNNER CC CLAUDE_CODE_SHELL CXX EDITOR GIT_PROXY_COMMAND GIT_SSH \
                                 GOCACHEPROG KUBECTL_EXTERNAL_DIFF LESSOPEN MANPAGER NPM_CONFIG_GIT \
                                 NPM_CONFIG_SCRIPT_SHELL NPM_CONFIG_SHELL PAGER RUSTC RUSTC_*WRAPPER RUSTDOC SHELL \
                                 VISUAL YARN_YARN_PATH";

/// The value locates programs, libraries, or configuration that can name a command.
const LOCATION_VARIABLES: &str = "CURL_HOME DYLD_LIBRARY_PATH ENV GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_EXEC_PATH \
                                  GIT_TEMPLATE_DIR HOME LD_LIBRARY_PATH NPM_CONFIG_*CONFIG PATH PYTHONHOME \
                                  PYTHONSTARTUP RIPGREP_CONFIG_PATH WGETRC XDG_CONFIG_HOME";

/// Variables that hold options, with the prefixes of the options that load code.
const OPTION_VARIABLES: [(&str, &str); 8] = [
    (
        "BUN_OPTIONS NODE_OPTIONS NPM_CONFIG_NODE_OPTIONS",
        "-r --require --import --loader --experimental-loader --preload",
    ),
    ("GOFLAGS", "-toolexec -exec -vettool"),
    ("*JAVA_OPTIONS GRADLE_OPTS JAVA_OPTS JAVA_TOOL_OPTIONS MAVEN_OPTS", "-javaagent -agentpath"),
    ("*MAKEFLAGS", "--eval SHELL="),
    ("PERL5OPT", "-M -m -d"),
    ("PS4", "$( `"),
    ("RUBYOPT", "-r"),
    ("TAR_OPTIONS", "--checkpoint-action --to-command --use-compress-program"),
];

/// Git settings whose value git runs.
const GIT_COMMAND_KEYS: &str = "alias.* core.askpass core.fsmonitor core.hookspath core.sshcommand diff.*.textconv \
                                diff.external filter.* include.path";

/// Whether setting `name` to `value` loads code. `is_committed` is whether the setting comes with the repository.
pub(crate) fn loads_code(name: &str, value: &str, is_committed: bool) -> bool {
    // npm reads its variables in any case, and Windows reads all so.
    let name = name.to_ascii_uppercase();
    let has_option = |prefixes: &str| {
        let mut words = value.split_whitespace().map(|word| word.trim_start_matches(['"', '\'']));
        words.any(|word| prefixes.split(' ').any(|prefix| word.starts_with(prefix)))
    };
    let has_git_command_key = || value.to_lowercase().split(['\'', '=']).any(|key| is_listed(GIT_COMMAND_KEYS, key));
    is_listed(CODE_VARIABLES, &name)
        || OPTION_VARIABLES.iter().any(|(names, prefixes)| is_listed(names, &name) && has_option(prefixes))
        || is_listed("GIT_CONFIG_KEY_* GIT_CONFIG_PARAMETERS", &name) && has_git_command_key()
        || is_committed
            && (is_listed(PERSONAL_CODE_VARIABLES, &name)
                || is_listed(LOCATION_VARIABLES, &name) && is_in_project(value)
                || is_listed(COMMAND_VARIABLES, &name) && (is_in_project(value) || is_inline_code(value)))
}

/// Whether `name` matches one of the space-separated `patterns`, each of which may have one `*`.
fn is_listed(patterns: &str, name: &str) -> bool {
    patterns.split(' ').any(|pattern| match pattern.split_once('*') {
        Some((prefix, suffix)) => name.strip_prefix(prefix).is_some_and(|rest| rest.ends_with(suffix)),
        None => pattern == name,
    })
}

/// Whether a path, or the first of a list, starts in the project.
fn is_in_project(paths: &str) -> bool {
    let first = paths.split([':', ';', ' ']).next().unwrap_or_default();
    first.starts_with('.') || (first.contains('/') && first.starts_with(char::is_alphabetic))
}

/// Whether `command` is more than one program with its options.
fn is_inline_code(command: &str) -> bool {
    let words: Vec<_> = command.split_whitespace().collect();
    command.contains([';', '&', '|', '`', '(']) || words.len() > 1 && traits_of(&words).has(Traits::ANY_CODE)
}
