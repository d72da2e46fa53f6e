//! What Claude Code does with command lines of its own accord.

use leastwise_model::{Builtin, Firmness};

macro_rules! reasons {
    ($($name:ident = $id:literal, $text:literal $(, $firmness:ident)?;)*) => {
        $(pub(in crate::claude) static $name: Builtin = Builtin::new($id, $text)$(.with(Firmness::$firmness))?;)*
    };
}

reasons! {
    READ_ONLY = "read-only", "a built-in read-only command";
    FILE_COMMAND_ACCEPTED = "file-command-accepted", "this mode accepts file commands inside a working directory";
    NOTHING_TO_RUN = "nothing-to-run", "it runs no program";
    STAYS_HERE = "stays-here", "it changes to the directory that the shell is already in";
    NOT_PLAIN = "not-plain", "it needs no rule in a terminal, but an app must approve it in a line that is not plain, such as one with `$`, `~`, a heredoc or a loop";
    APP_SYNTAX = "app-syntax", "its rules suffice in a terminal, but an app must approve a line with this shell syntax";

    UNPARSED = "unparsed", "the line cannot be parsed";
    TOO_LONG = "too-long", "the line is over 10,000 characters long";
    AMBIGUOUS_TEXT = "ambiguous-text", "shells could read this text in different ways";
    VARIABLE = "variable", "a variable's value cannot be checked beforehand";
    SUBSTITUTION = "substitution", "the output of a nested command cannot be checked beforehand";
    BRACES = "brace-expansion", "brace expansion cannot be checked beforehand";
    CONSTRUCT = "construct", "this shell construct cannot be checked beforehand";
    REDIRECTION = "redirection", "this form of redirection cannot be checked beforehand";
    SHELL_STATE = "shell-state", "it changes how the shell runs later commands";
    RUNS_COMMANDS = "runs-commands", "it can run other commands, which cannot be checked beforehand";
    ACTING_FIND = "acting-find", "this `find` can run commands, or change files";
    READS_ENVIRONMENT = "process-environment", "it names a process's environment, which may hold secrets";

    SUBSHELL = "subshell", "commands in parentheses always prompt";
    BACKGROUND = "background", "a command left running with `&` always prompts";
    BACKGROUND_GUARD = "background", "a command left running with `&` always prompts", Guard;
    SPLIT_PIPE = "split-pipe", "the line is judged in pieces cut at each `|`, and one of them cannot stand alone";
    ASSIGNED_VARIABLE = "assigned-variable", "a variable that the line sets can change what runs";
    MANY_DIRECTORIES = "many-directories", "the line changes directory more than once";
    GIT_ELSEWHERE = "git-elsewhere", "git could pick up the hooks and configuration of another directory";
    PATH_AFTER_CD = "path-after-cd", "after a change of directory, where this path leads cannot be checked";
    UNCHECKABLE_PATH = "uncheckable-path", "the path holds a wildcard, `$`, `~` or `..`, so it cannot be checked";
    UNCHECKABLE_OPTIONS = "uncheckable-options", "with these options, the files that it changes cannot be told";
    DENIED_IN_SCRIPT = "denied-in-script", "a deny rule matches a removal inside this script", Guard;
    BEYOND_CLASSIFIER = "beyond-classifier", "inside an app, this mode turns down what its classifier may not approve";
    SANDBOXED_VARIABLE = "sandboxed-variable", "in the sandbox, a variable that the line sets cannot be checked beforehand";
    CRITICAL_REMOVAL_IN_SCRIPT = "critical-removal", "its script removes a system directory, the home or the working directory", Absolute;
    CRITICAL_REMOVAL = "critical-removal", "it removes a system directory, the home or the working directory", Absolute;
}
