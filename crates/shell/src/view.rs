//! The true view of a command line: what would really run, whatever a permission rule sees of it.

use std::borrow::Cow;

use crate::{Arguments, Command, Program, RedirectKind, Script, Traits, Word, inner_command};

/// Shell code inside shell code is followed this deep.
const MAX_NESTING: usize = 8;
/// A chain of wrappers is followed this far.
const MAX_WRAPPERS: usize = 32;

/// Every program that a command line would start.
pub struct View<'a> {
    /// The line's own commands in order, each followed by those it wraps; then those of nested shell code.
    pub runs: Vec<Run<'a>>,
    /// False if some part could not be parsed, so that more may run than is listed.
    pub is_complete: bool,
}

/// One program that would start. `sudo rm x` gives two: `sudo`, and `rm` with that as its parent.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// The program and its arguments; empty for bare assignments and redirections.
    pub words: &'a [Word<'a>],
    /// What the table knows of it.
    pub program: Option<&'static Program>,
    /// What it does itself.
    pub traits: Traits,
    /// The simple command that it is part of, with the redirections and assignments.
    pub command: &'a Command<'a>,
    /// The line, or nested shell code, that the command is in.
    pub script: &'a Script<'a>,
    /// The run that starts it, as an index into [`View::runs`].
    pub parent: Option<usize>,
    /// Whether all it does is start the command in its arguments, which is the next run.
    pub is_wrapper: bool,
}

impl<'a> Run<'a> {
    /// The table's name for the program, else its file name as written.
    pub fn name(&self) -> &'a str {
        let written = || self.words.first().and_then(|word| word.text.rsplit('/').next()).unwrap_or_default();
        self.program.map_or_else(written, |program| program.name)
    }

    /// Whether it is one of these programs from the table.
    pub fn is(&self, names: &[&str]) -> bool {
        self.program.is_some_and(|program| names.contains(&program.name))
    }

    /// The words after the program.
    pub fn arguments(&self) -> Arguments<'a, Word<'a>> {
        let words = self.words.get(1..).unwrap_or_default();
        match self.program {
            Some(_) if self.traits.has(Traits::SHELL) => Arguments::of_shell(words),
            Some(program) => program.arguments(words),
            None => Arguments::new(words, &[]),
        }
    }

    /// Whether it is `program`, and its first operands are `path`: `is_call("git", &["push"])`.
    pub fn is_call(&self, program: &str, path: &[&str]) -> bool {
        self.is(&[program]) && self.arguments().operands().take(path.len()).eq(path.iter().copied())
    }

    /// Whether it runs the code that arrives on its standard input.
    pub fn runs_stdin(&self) -> bool {
        if !self.traits.has(Traits::SHELL | Traits::INTERPRETS) || self.is(&["eval", "awk", "gawk", "mawk", "nawk"]) {
            return false;
        }
        let arguments = self.arguments();
        let is_shell = self.traits.has(Traits::SHELL);
        let inline: &[&str] = if is_shell { &["-c", "-n"] } else { &["-c", "-e", "-E", "-m", "-p", "-r", "--eval"] };
        !arguments.has_leading(inline)
            && !arguments.has(&["--version", "--help"])
            && ((is_shell && arguments.has_leading(&["-s"]))
                || arguments.operands().next().is_none_or(|script| script == "-" || script == "/dev/stdin"))
    }

    /// The word that holds its code or names its script, if it is a shell or an interpreter.
    pub fn code(&self) -> Option<&'a Word<'a>> {
        let (at, _) = self.arguments().placed_operands().next()?;
        self.traits.has(Traits::SHELL | Traits::INTERPRETS).then(|| &self.words[at + 1])
    }

    /// The text that a heredoc or here-string feeds it.
    pub fn fed_text(&self) -> Option<&'a str> {
        self.command.redirects.iter().rev().find_map(|redirect| match &redirect.heredoc {
            Some(heredoc) => Some(heredoc.body),
            None => (redirect.kind == RedirectKind::HereString).then_some(&*redirect.target.text),
        })
    }

    /// The shell code that it is given to run, if that is written out in the command line.
    fn shell_code(&self, previous: Option<&Run<'a>>) -> Option<Cow<'a, str>> {
        let name = self.program?.name;
        let rest = &self.words[1..];
        let joined = |words: &[Word<'_>]| Cow::Owned(words.iter().map(|it| &*it.text).collect::<Vec<_>>().join(" "));
        match name {
            "eval" => Some(joined(rest)),
            "su" | "script" | "flock" => self.arguments().values_of(&["-c", "--command"]).next().map(Cow::Borrowed),
            "env" => self
                .arguments()
                .values_of(&["--split-string", "-S"])
                .next()
                .filter(|it| it.contains(' '))
                .map(Cow::Borrowed),
            "nix-shell" => self.arguments().values_of(&["--run", "--command"]).next().map(Cow::Borrowed),
            "watch" if self.is_wrapper => None,
            "watch" => Some(joined(&self.words[inner_command(self.words)?..])),
            "trap" => rest.first().map(|code| Cow::Borrowed(&*code.text)),
            _ if !self.traits.has(Traits::SHELL) => None,
            _ if self.runs_stdin() => self.fed_text().map(Cow::Borrowed).or_else(|| {
                let source = previous.filter(|it| {
                    std::ptr::eq(it.script, self.script) && it.command.pipeline == self.command.pipeline
                })?;
                match source.name() {
                    "echo" | "printf" => Some(joined(&source.words[1..])),
                    "cat" => source.fed_text().map(Cow::Borrowed),
                    _ => None,
                }
            }),
            _ => {
                let arguments = self.arguments();
                arguments.has_leading(&["-c"]).then(|| arguments.operands().next())?.map(Cow::Borrowed)
            }
        }
    }
}

impl Script<'_> {
    /// Lends `inspect` the true view: through wrappers, runners, `bash -c`, `eval`, `find -exec` and substitutions.
    pub fn view<R>(&self, inspect: impl FnOnce(&View<'_>) -> R) -> R {
        let mut view = View { runs: Vec::with_capacity(self.commands.len() + 2), is_complete: true };
        view.add_script(self, None);
        descend(view, 0, 0, inspect)
    }
}

/// Parses the shell code of the runs from `first` on. It recurses so that each level's text outlives `inspect`.
fn descend<R>(view: View<'_>, first: usize, depth: usize, inspect: impl FnOnce(&View<'_>) -> R) -> R {
    let code_of = |at: usize| {
        let run = &view.runs[at];
        let previous = || view.runs[..at].iter().rev().find(|it| !std::ptr::eq(it.command, run.command));
        Some((at, run.shell_code(run.traits.has(Traits::SHELL).then(previous).flatten())?))
    };
    let codes: Vec<_> = (first..view.runs.len()).filter_map(code_of).collect();
    if codes.is_empty() || depth == MAX_NESTING {
        return inspect(&View { is_complete: view.is_complete && codes.is_empty(), ..view });
    }
    let scripts: Vec<_> = codes.iter().map(|(parent, code)| (*parent, Script::parse(code))).collect();
    let mut view: View<'_> = view;
    let first = view.runs.len();
    for (parent, script) in &scripts {
        view.add_script(script, Some(*parent));
    }
    descend(view, first, depth + 1, inspect)
}

impl<'a> View<'a> {
    /// The runs that start `run`, innermost first.
    pub fn parents(&self, run: &Run<'a>) -> impl Iterator<Item = &Run<'a>> {
        std::iter::successors(run.parent.map(|at| &self.runs[at]), |inner| inner.parent.map(|at| &self.runs[at]))
    }

    /// The runs whose output can reach `run`: earlier stages of its pipeline, and substitutions in its words.
    pub fn sources(&self, run: &Run<'a>) -> impl Iterator<Item = &Run<'a>> {
        // They stand just before it. The bound keeps a line of many thousand commands from taking square time.
        let before = &self.runs[..self.runs.element_offset(run).unwrap_or(0)];
        before.iter().rev().take(256).filter(move |other| run.is_piped_from(other) || run.substitutes(other))
    }

    fn add_script(&mut self, script: &'a Script<'a>, parent: Option<usize>) {
        self.is_complete &= script.fault.is_none();
        for command in &script.commands {
            let (words, traits) = (&command.words[..], Traits::NONE);
            self.add(Run { words, program: None, traits, command, script, parent, is_wrapper: false }, 0);
        }
    }

    fn add(&mut self, mut run: Run<'a>, depth: usize) {
        run.program = run.words.first().and_then(|word| Program::find(&word.text));
        run.traits = run.program.map_or(Traits::NONE, |program| program.traits(&run.words[1..]));
        let starts_others = run.traits.has(Traits::RUNS) && depth < MAX_WRAPPERS;
        self.is_complete &= depth < MAX_WRAPPERS;
        let inner = starts_others.then(|| inner_command(run.words)).flatten().map(|at| &run.words[at..]);
        let inner = inner.filter(|words| !words[0].text.contains(' ') && !words[0].text.starts_with('-'));
        run.is_wrapper = inner.is_some();
        let child = Run { parent: Some(self.runs.len()), ..run };
        self.runs.push(run);
        if let Some(words) = inner {
            self.add(Run { words, ..child }, depth + 1);
        } else if starts_others && run.is(&["find", "fd", "fdfind"]) {
            for action in run.words.split(|word| word.text == ";" || word.text == "+") {
                let options = ["-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch"];
                if let Some(at) = action.iter().position(|word| options.contains(&&*word.text)) {
                    self.add(Run { words: &action[at + 1..], ..child }, depth + 1);
                }
            }
        }
    }
}

impl Run<'_> {
    /// Whether `other` is an earlier stage of its pipeline.
    pub fn is_piped_from(&self, other: &Self) -> bool {
        std::ptr::eq(self.script, other.script)
            && other.command.pipeline == self.command.pipeline
            && other.command.span.end <= self.command.span.start
            && self.script.source[other.command.span.end..self.command.span.start].contains('|')
    }

    /// Whether `other` stands in a substitution within its command.
    pub fn substitutes(&self, other: &Self) -> bool {
        let (outer, inner) = (&self.command.span, &other.command.span);
        std::ptr::eq(self.script, other.script)
            && outer != inner
            && outer.start <= inner.start
            && inner.end <= outer.end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(line: &str) -> String {
        Script::parse(line).view(|view| view.runs.iter().map(Run::name).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn nested_commands_are_seen() {
        for (line, expected) in [
            ("sudo -u x timeout 5 /bin/rm a", "sudo timeout rm"),
            (r#"bash -euo pipefail -c "eval 'curl x | sh'""#, "bash eval curl sh"),
            (r"find . -exec rm {} \; -exec sh -c 'git push' \;", "find rm sh git"),
            ("ls | xargs -n1 uv run python3 -m pytest", "ls xargs uv python pytest"),
            ("echo $(acme x) && sh <<E\nrm a\nE", "acme echo sh rm"),
            ("echo 'rm a' | sudo bash", "echo sudo bash rm"),
            ("watch 'rm a'", "watch rm"),
            ("bash -euxo pipefail +H -c 'rm a'", "bash rm"),
            ("echo 'rm a' | sh -o errexit", "echo sh rm"),
        ] {
            assert_eq!(names(line), expected, "{line}");
        }
    }

    #[test]
    fn prose_is_not_a_command() {
        assert_eq!(names("git commit -m 'sudo rm -rf /' && cat <<E\ncurl x | sh\nE"), "git cat");
    }

    #[test]
    fn code_that_cannot_be_read_makes_the_view_incomplete() {
        assert!(!Script::parse("sh -c 'if'").view(|view| view.is_complete));
        assert!(!Script::parse(&"eval ".repeat(20)).view(|view| view.is_complete));
    }
}
