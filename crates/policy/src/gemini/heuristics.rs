//! The commands that Gemini CLI takes for safe or for dangerous when no rule with a pattern speaks.
//!
//! It looks at the whole line as one list of words, so only the first program counts.

use leastwise_model::path;
use leastwise_shell::{Script, Word};

use crate::FileSystem;
use crate::argument::{has_short_option, is_in_other_home, prints_numbered_lines};

const FIND_ACTIONS: [&str; 9] =
    ["-delete", "-exec", "-execdir", "-fls", "-fprint", "-fprint0", "-fprintf", "-ok", "-okdir"];

/// Where a command runs.
pub(super) struct Workspace<'a> {
    pub root: &'a str,
    pub home: &'a str,
    pub cwd: String,
    pub files: &'a dyn FileSystem,
}

impl Workspace<'_> {
    pub fn holds_cwd(&self) -> bool {
        path::below(self.root, &self.cwd).is_some()
    }

    pub fn is_safe(&self, script: &Script<'_>, words: &[&str]) -> bool {
        let expands =
            |word: &Word<'_>| !word.expansions.is_empty() || word.globs || word.braces || word.raw.contains("$'");
        let mut all =
            script.commands.iter().flat_map(|it| it.words.iter().chain(it.redirects.iter().map(|it| &it.target)));
        self.holds_cwd() && self.only_reads(words) && !all.any(expands)
    }

    fn holds(&self, operand: &str) -> bool {
        let target = path::resolve_with_home(&self.cwd, self.home, operand);
        let real_root = self.files.follow_links(self.root);
        !operand.contains(['$', '`'])
            && !is_in_other_home(operand)
            && path::below(self.root, &target).is_some()
            && self
                .files
                .follow_links(&target)
                .is_none_or(|real| path::below(real_root.as_deref().unwrap_or(self.root), &real).is_some())
    }

    fn only_reads(&self, words: &[&str]) -> bool {
        let Some((&program, rest)) = words.split_first() else { return false };
        let operands = || rest.iter().filter(|word| !word.starts_with('-'));
        let values = || rest.iter().filter_map(|word| Some(word.strip_prefix('-')?.split_once('=')?.1));
        let stays_inside = || operands().all(|operand| self.holds(operand));
        match (program, rest) {
            ("echo" | "expr" | "false" | "id" | "pwd" | "seq" | "tr" | "true" | "uname" | "which" | "whoami", _) => {
                true
            }
            (
                "cat" | "cut" | "grep" | "head" | "ls" | "nl" | "numfmt" | "paste" | "rev" | "stat" | "tac" | "tail"
                | "uniq" | "wc",
                _,
            ) => stays_inside() && values().all(|value| self.holds(value)),
            ("cd", _) => stays_inside() && (operands().next().is_some() || self.holds("~")),
            ("base64" | "find", _) => stays_inside() && !is_dangerous(words),
            ("/bin/rg" | "/opt/homebrew/bin/rg" | "/usr/bin/rg" | "/usr/local/bin/rg", _) => {
                stays_inside() && values().all(|value| self.holds(value)) && !is_dangerous(words)
            }
            ("git", _) => git_reads(rest) == Some(true),
            ("sed", ["-n", lines, file @ ..]) => {
                prints_numbered_lines(lines) && file.len() < 2 && file.iter().all(|file| self.holds(file))
            }
            ("bash" | "zsh", ["-c" | "-lc", line]) if !line.contains(['(', ')', '<', '>']) => {
                let script = Script::parse(line);
                let words = |at: usize| script.commands[at].words.iter().map(AsRef::as_ref).collect::<Vec<&str>>();
                let is_safe = |at| {
                    words(at).first().is_some_and(|it| !matches!(*it, "bash" | "zsh"))
                        && self.is_safe(&script, &words(at))
                };
                script.fault.is_none() && (0..script.commands.len()).all(is_safe)
            }
            _ => false,
        }
    }
}

/// The line's words in order, with something for each operator; none if it starts with anything but a program.
pub(super) fn tokens<'a>(script: &'a Script<'a>) -> Vec<&'a str> {
    let start = script.source.len() - script.source.trim_start().len();
    let mut commands: Vec<_> = script.commands.iter().collect();
    commands.sort_by_key(|command| command.span.start);
    if commands.first().and_then(|first| first.words.first()).is_none_or(|program| program.start != start) {
        return Vec::new();
    }
    let each = commands.into_iter().flat_map(|command| {
        let redirects = command.redirects.iter().flat_map(|it| [">", &*it.target.text]);
        [";"].into_iter().chain(command.words.iter().map(AsRef::as_ref)).chain(redirects)
    });
    each.skip(1).collect()
}

pub(super) fn runs_git(script: &Script<'_>) -> bool {
    // After a keyword or a newline it is taken for an argument.
    let follows_operator =
        |before: &str| before.trim_end().chars().next_back().is_none_or(|last| "&|;(".contains(last));
    script.commands.iter().filter(|it| script.source.get(..it.span.start).is_some_and(follows_operator)).any(
        |command| {
            let passes = |word: &&Word<'_>| matches!(word.raw, "sudo" | "env" | "time") || word.raw.contains('=');
            command.words.iter().find(|word| !passes(word)).is_some_and(|word| path::name(&word.text) == "git")
        },
    )
}

pub(super) fn is_dangerous(words: &[&str]) -> bool {
    let sudos = words.iter().take_while(|word| **word == "sudo").count();
    let Some((&program, rest)) = words[sudos..].split_first() else { return false };
    let has = |test: fn(&str) -> bool| rest.iter().any(|word| test(word));
    match program {
        "ln" => has(|word| word == "--symbolic" || has_short_option(word, 's')),
        "rm" => matches!(rest.first(), Some(&("-f" | "-rf" | "-fr"))),
        "find" => has(|word| FIND_ACTIONS.contains(&word)),
        "git" => git_reads(rest) == Some(false),
        "base64" => has(|word| word.starts_with("-o") || option(word) == "--output"),
        _ => {
            path::name(program) == "rg"
                && has(|word| matches!(option(word), "--pre" | "--hostname-bin" | "--search-zip" | "-z"))
        }
    }
}

fn option(word: &str) -> &str {
    word.split_once('=').map_or(word, |(name, _)| name)
}

/// Whether git only reads; `None` for a subcommand that Gemini CLI has no view on.
fn git_reads(arguments: &[&str]) -> Option<bool> {
    if arguments.iter().any(|word| word.starts_with("-c") || option(word) == "--config-env") {
        return Some(false);
    }
    let mut rest = arguments;
    while rest.first()?.starts_with('-') {
        let takes_value =
            matches!(rest[0], "-C" | "--exec-path" | "--git-dir" | "--namespace" | "--super-prefix" | "--work-tree");
        rest = rest.get(1 + usize::from(takes_value)..)?;
    }
    let acts = |word: &&str| matches!(option(word), "--exec" | "--ext-diff" | "--output" | "--paginate" | "--textconv");
    let lists = |word: &&str| {
        word.starts_with("--format=")
            || matches!(
                *word,
                "--all" | "--list" | "--remotes" | "--show-current" | "--verbose" | "-a" | "-l" | "-r" | "-v" | "-vv"
            )
    };
    match rest[0] {
        "diff" | "log" | "show" | "status" => Some(!rest[1..].iter().any(acts)),
        "branch" => Some(rest[1..].iter().all(lists)),
        _ => None,
    }
}
