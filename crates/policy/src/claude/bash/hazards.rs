//! Commands that no wildcard approves, because their arguments can make them run something else.

use std::borrow::Cow;

use leastwise_model::{Builtin, path};
use leastwise_shell::{Word, assigned_name, is_variable_name};

use super::reading::{Part, UNKNOWN};
use super::{operands, reasons, variables, wrappers};

#[rustfmt::skip]
const EVALUATORS: &[&str] = &[
    ".", "alias", "autoload", "bind", "complete", "coproc", "emulate", "enable", "eval", "exec", "hash", "let", "mapfile",
    "nocorrect", "readarray", "repeat", "setopt", "shopt", "source", "trap", "unsetopt", "zmodload",
];

#[rustfmt::skip]
const KEYWORDS: &[&str] =
    &["case", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "select", "then", "until", "while"];

const LAUNCHERS: &[&str] =
    &["chrt", "flock", "ionice", "ltrace", "nsenter", "script", "setsid", "strace", "taskset", "unshare", "watch"];

#[rustfmt::skip]
const FIND_ACTIONS: &[&str] = &[
    "-delete", "-exec", "-execdir", "-files0-from", "-fls", "-fprint", "-fprint0", "-fprintf", "-ok", "-okdir", "-rm",
];

/// Tests of `find` whose value is the next word, whatever that looks like.
#[rustfmt::skip]
const FIND_TESTS: &[&str] = &[
    "-ilname", "-iname", "-ipath", "-iregex", "-iwholename", "-lname", "-name", "-newer", "-path", "-printf", "-regex",
    "-type", "-wholename",
];

#[rustfmt::skip]
const SAFE_SHELL_OPTIONS: &[&str] = &[
    "errexit", "errtrace", "functrace", "noclobber", "noglob", "nounset", "pipefail", "verbose", "xtrace",
];

/// Why only a rule that spells out the whole line can approve `part`.
pub(super) fn of(part: &Part<'_>) -> Option<&'static Builtin> {
    if part.texts().any(hides_comment) { Some(&reasons::AMBIGUOUS_TEXT) } else { of_arguments(part) }
}

pub(super) fn names_process_environment(text: &str) -> bool {
    text.contains("/proc/") && text.split_once("/proc/").is_some_and(|(_, rest)| rest.contains("/environ"))
}

/// The hazards of [`of`] that lie in what the arguments mean, and not in how they are quoted.
pub(super) fn of_arguments(part: &Part<'_>) -> Option<&'static Builtin> {
    if part.texts().any(names_process_environment) {
        return Some(&reasons::READS_ENVIRONMENT);
    }
    let Some(start) = wrappers::checked_command(&part.arguments) else { return Some(&reasons::RUNS_COMMANDS) };
    let (program, arguments) = part.arguments[start..].split_first()?;
    let has_glob = part.command.words[start..].iter().any(|word| word.globs);
    let has_unknown = || arguments.iter().any(|argument| argument.contains(UNKNOWN));
    let any = |test: &dyn Fn(&str) -> bool| arguments.iter().any(|argument| test(argument));
    let (found, reason) = match path::name(program) {
        _ if program.is_empty() || program.starts_with(['-', '|', '&']) => (true, &reasons::UNPARSED),
        _ if assigned_name(program).is_some_and(variables::steers_the_shell) => (true, &reasons::SHELL_STATE),
        _ if KEYWORDS.contains(&&**program) => (true, &reasons::UNPARSED),
        _ if EVALUATORS.contains(&&**program) => (true, &reasons::RUNS_COMMANDS),
        name if LAUNCHERS.contains(&name) => (!arguments.is_empty(), &reasons::RUNS_COMMANDS),
        "find" => (has_glob || has_unknown() || find_acts(arguments), &reasons::ACTING_FIND),
        "awk" | "gawk" | "mawk" | "nawk" => {
            (has_glob || has_unknown() || awk_runs_code(arguments), &reasons::RUNS_COMMANDS)
        }
        "jq" => (any(&jq_loads_code), &reasons::RUNS_COMMANDS),
        "xargs" => (arguments.first().is_some_and(|it| is_unchecked_behind_xargs(it)), &reasons::RUNS_COMMANDS),
        "compgen" | "fc" | "jobs" => {
            (any(&|it| matches!(it, "-C" | "-F" | "-W" | "-e" | "-s" | "-x")), &reasons::RUNS_COMMANDS)
        }
        "printf" => (has_unknown(), &reasons::VARIABLE),
        "test" | "[" | "[[" => (has_glob || evaluates_arithmetic(arguments), &reasons::VARIABLE),
        "set" => (changes_parsing(arguments), &reasons::SHELL_STATE),
        "read" | "unset" => (any(&|name| is_variable_name(name) && variables::is_special(name)), &reasons::SHELL_STATE),
        // An assignment before a special builtin outlives it.
        "exit" => {
            (part.command.assignments.iter().any(|it| variables::steers_the_shell(it.name)), &reasons::SHELL_STATE)
        }
        name if declares_variables(name) => (
            any(&|operand| match operand.strip_prefix('-') {
                Some(letters) => letters.contains(['a', 'A', 'i', 'n']) && name != "export",
                None => operand.contains(UNKNOWN) || !is_variable_name(operand) && assigned_name(operand).is_none(),
            }),
            &reasons::SHELL_STATE,
        ),
        _ => return None,
    };
    found.then_some(reason)
}

/// Whether `line` is one piece of a loop or a condition, such as `done`, which Claude Code's parser accepts alone.
pub(super) fn is_fragment(line: &str) -> bool {
    KEYWORDS.contains(&super::pattern::first_word(line)) && !line.contains(['<', '>', ';', '&', '|', '\n'])
}

fn is_unchecked_behind_xargs(program: &str) -> bool {
    matches!(program, "find" | "jq") || is_never_approved(program, true)
}

/// Whether a wildcard rule for `program` also approves it behind a bare `xargs`.
pub(in crate::claude) fn is_granted_behind_xargs(program: &str, guards_reads: bool) -> bool {
    !is_unchecked_behind_xargs(program) && operands::takes_any_files(program, guards_reads)
}

/// Whether no wildcard can approve a call of `program`, whatever its arguments are.
pub(in crate::claude) fn is_never_approved(program: &str, has_arguments: bool) -> bool {
    EVALUATORS.contains(&program)
        || KEYWORDS.contains(&program)
        || has_arguments && LAUNCHERS.contains(&path::name(program))
}

/// Whether some plain arguments make a call of `program` prompt although a rule allows it. `git diff` is left out.
pub(in crate::claude) fn has_checked_arguments(program: &str) -> bool {
    let (name, sample) = (path::name(program), [program, "1", "x", "y"]);
    is_never_approved(program, true)
        || declares_variables(name)
        || !operands::files(&[name, "x", "y"]).is_empty()
        || leastwise_shell::wrapped_command(&sample).is_some()
        || wrappers::behind(&sample).is_some()
        || name.ends_with("sh")
        || matches!(
            name,
            "compgen" | "exit" | "fc" | "jobs" | "popd" | "printf" | "pushd" | "read" | "set" | "test" | "unset"
        )
}

pub(super) fn declares_variables(program: &str) -> bool {
    matches!(program, "declare" | "export" | "local" | "readonly" | "typeset")
}

/// Whether a program could take `text` for an option.
pub(super) fn is_option(text: &str) -> bool {
    let name = text.strip_prefix("--").or(text.strip_prefix('-'));
    name.is_some_and(|name| !name.starts_with([' ', '-']))
}

/// Whether a later line of `text` would be a comment if its quotes were lost.
pub(super) fn hides_comment(text: &str) -> bool {
    text.contains('#') && text.split('\n').skip(1).any(|line| line.trim_start_matches([' ', '\t']).starts_with('#'))
}

fn find_acts(arguments: &[Cow<'_, str>]) -> bool {
    let mut is_value = false;
    arguments.iter().any(|argument| {
        let acts = !is_value && (FIND_ACTIONS.contains(&&**argument) || argument.contains('*'));
        is_value = !is_value && FIND_TESTS.contains(&&**argument);
        acts
    })
}

/// Whether `find` acts, or an expansion in `arguments` could make it act.
pub(super) fn find_may_act(arguments: &[Word<'_>]) -> bool {
    let mut is_value = false;
    arguments.iter().any(|word| {
        let is_split = word.globs || word.expansions.iter().any(|expansion| !expansion.quoted);
        let may_act = is_split || !is_value && (FIND_ACTIONS.contains(&&*word.text) || !word.expansions.is_empty());
        is_value = !is_value && FIND_TESTS.contains(&&*word.text);
        may_act
    })
}

fn awk_runs_code(arguments: &[Cow<'_, str>]) -> bool {
    arguments.iter().any(|argument| {
        if let Some(option) = argument.strip_prefix('-') {
            return option.contains(|next| next != '-') && !option.starts_with(['F', 'v']);
        }
        let pipes_to_command = argument.match_indices('|').any(|(at, _)| {
            let after = argument[at + 1..].trim_start_matches(['&', ' ', '\t']);
            let reaches_string = after.trim_start_matches(|it| !"/|\";{}".contains(it)).starts_with('"');
            !argument[..at].ends_with('|') && (reaches_string || after.starts_with("getline"))
        });
        pipes_to_command || calls(argument, "system") || argument.contains("@load") || argument.contains("@include")
    })
}

fn jq_loads_code(argument: &str) -> bool {
    let imports = |keyword| argument.split(keyword).skip(1).any(|rest| rest.trim_start().starts_with('"'));
    match argument.strip_prefix("--") {
        Some(long) => matches!(long.split('=').next(), Some("from-file" | "library-path" | "rawfile" | "slurpfile")),
        None if argument.starts_with('-') => argument.contains(['f', 'L']),
        None => calls(argument, "system") || imports("include") || imports("import"),
    }
}

fn calls(program: &str, function: &str) -> bool {
    program.match_indices(function).any(|(at, _)| {
        !program[..at].ends_with(|last: char| last.is_alphanumeric() || last == '_')
            && program[at + function.len()..].trim_start().starts_with('(')
    })
}

/// A shell evaluates the operands of `-eq` and its like, and the subscript after `-v`.
pub(super) fn evaluates_arithmetic(arguments: &[impl AsRef<str>]) -> bool {
    let is_inert = |text: &str| text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    let compares = |operator: &str| matches!(operator, "-eq" | "-ge" | "-gt" | "-le" | "-lt" | "-ne");
    arguments.windows(3).any(|it| compares(it[1].as_ref()) && !(is_inert(it[0].as_ref()) && is_inert(it[2].as_ref())))
        || arguments.windows(2).any(|it| it[0].as_ref() == "-v" && it[1].as_ref().contains('['))
}

pub(super) fn changes_parsing(arguments: &[impl AsRef<str>]) -> bool {
    arguments.iter().map(AsRef::as_ref).take_while(|argument| *argument != "--").enumerate().any(|(index, argument)| {
        let Some(letters) = argument.strip_prefix(['-', '+']) else { return false };
        let names_other = arguments.get(index + 1).is_some_and(|name| !SAFE_SHELL_OPTIONS.contains(&name.as_ref()));
        letters.chars().any(|letter| if letter == 'o' { names_other } else { !"CETefuvx".contains(letter) })
    })
}
