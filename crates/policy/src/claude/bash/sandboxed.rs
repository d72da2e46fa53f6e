//! The command lines that `autoAllowBashIfSandboxed` approves.
//!
//! Claude Code has two tests. A line that it can resolve to simple commands must set no variable that could change
//! what runs. Any other line must be a flat list of commands with literal program names.

use leastwise_model::{Cause, Decision, Firmness, Reason, Verdict, path};
use leastwise_shell::{Command, ConstructKind, ExpansionKind, Joint, Script, Span, Word, wrapped_command};

use super::reading::{self, Heredocs, Part, Reading};
use super::{hazards, operands, paths, reasons, variables, wrappers};
use crate::Request;
use crate::claude::decide::NO_RULE;
use crate::claude::{ClaudePolicy, Sandbox};

/// Programs whose arguments are code, in which `=` after several words is not taken for an assignment.
const INTERPRETERS: &[&str] = &["bun", "deno", "node", "perl", "python", "python2", "python3", "ruby"];

/// Prefixes of the variables that make an interpreter load other code.
const INTERPRETER_VARIABLE_PREFIXES: &[&str] = &["BUN_", "DENO_", "NODE_", "PERL", "PYTHON", "RUBY"];

/// Whether the sandbox lifts the prompts in `verdict`.
pub(in crate::claude) fn approves_in_sandbox(
    policy: &ClaudePolicy,
    sandbox: &Sandbox,
    request: &Request<'_>,
    script: &Script<'_>,
    verdict: &Verdict,
) -> bool {
    // The sandbox does not look inside `sh -c`.
    let is_liftable = |reason: &Reason| match reason.cause {
        Cause::Rule(_) => false,
        Cause::Builtin(builtin) => {
            builtin.firmness < Firmness::Absolute || std::ptr::eq(builtin, &reasons::CRITICAL_REMOVAL_IN_SCRIPT)
        }
    };
    super::prompts(verdict).all(is_liftable)
        && (is_auto_allowed(policy, sandbox, request, script)
            || are_stages_auto_allowed(policy, sandbox, request, script, verdict))
}

/// Adds a prompt for a sandboxed line that rules approve, if it sets a variable that is not harmless.
pub(in crate::claude) fn check_sandboxed_variables(script: &Script<'_>, verdict: &mut Verdict) {
    if verdict.decision == Decision::Allow && sets_unsafe_variable(script) {
        verdict.add(super::ask(&reasons::SANDBOXED_VARIABLE, 0..script.source.len()));
    }
}

/// Whether the sandbox approves `script` with no rule.
fn is_auto_allowed(policy: &ClaudePolicy, sandbox: &Sandbox, request: &Request<'_>, script: &Script<'_>) -> bool {
    match reading::read(script, policy.home(), Heredocs::Lenient) {
        Ok(reading) => {
            is_safe_reading(&reading, sandbox, request)
                && !sets_unsafe_variable(script)
                && !has_test_with_equals(script)
        }
        Err(_) => is_flat_command_list(script),
    }
}

/// Whether each prompt in `verdict` is for a command in a pipeline stage that the sandbox approves on its own.
///
/// Claude Code cuts a line at each `|` and decides the pieces one by one, but then checks the paths of the whole line.
fn are_stages_auto_allowed(
    policy: &ClaudePolicy,
    sandbox: &Sandbox,
    request: &Request<'_>,
    script: &Script<'_>,
    verdict: &Verdict,
) -> bool {
    let piped_commands = script.commands.iter().filter(|command| command.joint == Joint::Pipe);
    let mut boundaries: Vec<_> =
        piped_commands.map(|command| command.span.start).chain([0, script.source.len()]).collect();
    boundaries.sort_unstable();
    let is_approved = |stage: &Span| {
        let text = script.source[stage.clone()].trim_end().trim_end_matches('|');
        is_auto_allowed(policy, sandbox, request, &Script::parse(text))
    };
    let is_command_prompt = |reason: &Reason| reason.cause == Cause::Builtin(&NO_RULE) || super::is_app_prompt(reason);
    if boundaries.len() == 2 || !super::prompts(verdict).all(is_command_prompt) {
        return false;
    }
    let approved_stages: Vec<_> =
        boundaries.array_windows().map(|&[start, end]| start..end).filter(is_approved).collect();
    let is_in_approved_stage = |part: &Span| approved_stages.iter().any(|stage| stage.contains(&part.start));
    !approved_stages.is_empty()
        && super::prompts(verdict)
            .all(|reason| super::is_app_prompt(reason) || reason.part.as_ref().is_some_and(is_in_approved_stage))
}

fn is_safe_reading(reading: &Reading<'_>, sandbox: &Sandbox, request: &Request<'_>) -> bool {
    let is_removal = |part: &Part<'_>| paths::command(part).first().is_some_and(|program| operands::removes(program));
    let changes_directory = |part: &Part<'_>| paths::changes_directory(part) && !paths::stays_here(part, request);
    reading.parts.iter().all(|part| is_safe_part(part, sandbox))
        && !(reading.parts.iter().any(is_removal) && reading.parts.iter().any(changes_directory))
}

fn is_safe_part(part: &Part<'_>, sandbox: &Sandbox) -> bool {
    let is_interpreter = paths::command(part).first().is_some_and(|program| INTERPRETERS.contains(&&**program));
    let is_safe_argument = |argument: &str| match argument.split_once('=') {
        Some((name, value)) if !argument.starts_with('-') => {
            variables::is_harmless_assignment(name, value)
                || is_interpreter && name.trim().contains(char::is_whitespace)
        }
        _ => true,
    };
    let is_accepted_by_interpreter = |name: &str| {
        is_interpreter
            && sandbox.is_strict
            && !variables::steers_the_shell(name)
            && !INTERPRETER_VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    let is_socket = |file: &str| file.starts_with("/dev/tcp/") || file.starts_with("/dev/udp/");
    let is_file_test = matches!(paths::command(part), [program, arguments @ ..] if program == "test" && !hazards::evaluates_arithmetic(arguments));
    (is_file_test || hazards::of_arguments(part).is_none())
        && part.arguments.iter().all(|argument| is_safe_argument(argument))
        && part.command.assignments.iter().all(|assignment| {
            variables::is_harmless_assignment(assignment.name, &assignment.value.text)
                || is_accepted_by_interpreter(assignment.name)
        })
        && !part.files.iter().any(|(_, file)| is_socket(file))
}

/// Whether a bare assignment, `for` or `read` sets a variable that is not harmless.
fn sets_unsafe_variable(script: &Script<'_>) -> bool {
    let is_unsafe = |name: &str| !variables::is_harmless_assignment(name, "");
    let in_command = |command: &Command<'_>| match command.words.split_first() {
        None => command.assignments.iter().any(|assignment| is_unsafe(assignment.name)),
        Some((program, arguments)) => {
            program.raw == "read" && arguments.iter().any(|name| !name.raw.starts_with('-') && is_unsafe(name.raw))
        }
    };
    script.commands.iter().any(in_command)
        || script.constructs.iter().any(|construct| {
            construct.kind == ConstructKind::For && construct.words.first().is_some_and(|name| is_unsafe(name.raw))
        })
}

fn has_test_with_equals(script: &Script<'_>) -> bool {
    let mut tests = script.constructs.iter().filter(|construct| construct.kind == ConstructKind::Test);
    tests.any(|test| script.source[test.span.clone()].contains('='))
}

/// The test for a line with unresolved expansions. It does not look inside substitutions.
fn is_flat_command_list(script: &Script<'_>) -> bool {
    let is_substitution = |kind| matches!(kind, ConstructKind::Substitution | ConstructKind::ProcessSubstitution);
    let is_nested = |within: Option<usize>| {
        std::iter::successors(within, |&index| script.constructs[index].within)
            .any(|index| is_substitution(script.constructs[index].kind))
    };
    let is_flat = |kind| is_substitution(kind) || matches!(kind, ConstructKind::Negation | ConstructKind::Background);
    reading::find_text_obstacle(script).is_none()
        && !script.source.replace("<<<", "").contains("<<")
        && !hazards::names_process_environment(script.source)
        && script.constructs.iter().all(|construct| is_nested(construct.within) || is_flat(construct.kind))
        && script.commands.iter().all(|command| is_nested(command.within) || is_literal_command(command))
}

fn is_literal_command(command: &Command<'_>) -> bool {
    let has_literal_assignments = command
        .assignments
        .iter()
        .all(|assignment| !variables::steers_the_shell(assignment.name) && is_unquoted_literal(&assignment.value));
    let has_trailing_words = |end: usize| {
        command.redirects.iter().any(|redirect| {
            command.words.first().is_some_and(|program| (program.start..end).contains(&redirect.span.start))
        })
    };
    has_literal_assignments
        && !command.words.last().is_some_and(|last| has_trailing_words(last.start))
        && !command.words.iter().any(has_evaluated_parameter)
        && if command.words.is_empty() { command.assignments.len() == 1 } else { is_inert_program(&command.words) }
}

fn is_unquoted_literal(word: &Word<'_>) -> bool {
    word.expansions.is_empty() && !word.raw.contains(['\'', '"', '\\', '*', '?', '[', '{', '('])
}

/// Whether `word` holds a `${…}` that is indirect or runs a command.
fn has_evaluated_parameter(word: &Word<'_>) -> bool {
    let parameters = word.expansions.iter().filter(|expansion| expansion.kind == ExpansionKind::Parameter);
    parameters
        .map(|expansion| &word.text[expansion.in_text.clone()])
        .any(|text| text.starts_with("${!") || text.contains("$(") || text.contains('`'))
}

/// Whether the program in `words`, behind any wrappers, is known and cannot be made to run code by an expansion.
fn is_inert_program(words: &[Word<'_>]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let is_literal = |word: &Word<'_>| word.expansions.is_empty() && !word.globs;
    if !is_unquoted_literal(program) {
        return false;
    }
    match path::name(program.raw) {
        "builtin" | "command" | "env" | "nice" | "noglob" | "nohup" | "stdbuf" | "time" | "timeout" => {
            wrappers::checked_command(words).is_some()
                && wrapped_command(words)
                    .is_some_and(|start| words[..start].iter().all(is_literal) && is_inert_program(&words[start..]))
        }
        ":" | "[" | "awk" | "gawk" | "jq" | "mawk" | "nawk" | "rm" | "rmdir" | "unset" => false,
        "find" => !hazards::find_may_act(arguments),
        "set" => arguments.iter().all(is_literal) && !hazards::changes_parsing(arguments),
        "test" => !hazards::evaluates_arithmetic(arguments),
        name => !hazards::is_never_approved(name, true) && !hazards::declares_variables(name),
    }
}
