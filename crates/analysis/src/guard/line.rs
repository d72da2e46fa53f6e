//! A call as guards look at it. Whatever several rules need is worked out once, when first asked for.

mod places;

use std::cell::OnceCell;

use leastwise_model::{Action, Call, Check, Dialect};
use leastwise_policy::Request;
use leastwise_shell::{Run, Script, Span, Traits, View};
pub(super) use places::{Places, Target};

use crate::risk;
use crate::view::with_view;

pub(super) struct Line<'a> {
    pub call: &'a Call,
    pub cwd: &'a str,
    /// Empty unless the call runs a command line.
    pub command: &'a str,
    pub view: &'a View<'a>,
    known: Known<'a>,
}

#[derive(Default)]
struct Known<'a> {
    places: OnceCell<Places<'a>>,
    checks: OnceCell<Vec<&'static Check>>,
    lower: OnceCell<String>,
    pieces: OnceCell<Vec<String>>,
    without_heredocs: OnceCell<Option<String>>,
    without_temporary: OnceCell<Option<String>>,
}

impl<'a> Line<'a> {
    pub fn of<R>(request: &Request<'_>, inspect: impl FnOnce(&Line<'_>) -> R) -> R {
        let Request { call, cwd, .. } = *request;
        let command = if let Action::Shell(_, command) = &call.action { command.as_str() } else { "" };
        with_view(request, |view| inspect(&Line { call, cwd, command, view, known: Known::default() }))
    }

    /// Lends `inspect` the same call with another command line.
    pub fn rewritten<R>(&self, command: &str, inspect: impl FnOnce(&Line<'_>) -> R) -> R {
        let call = &Call::new(&*self.call.tool, Action::Shell(Dialect::Bash, command.to_owned()));
        let script = Script::parse(command);
        script.view(|view| inspect(&Line { call, cwd: self.cwd, command, view, known: Known::default() }))
    }

    /// The command line, file or URL.
    pub fn subject(&self) -> &'a str {
        match &self.call.action {
            Action::Read(text) | Action::Write(text) | Action::Fetch(text) => text,
            _ => self.command,
        }
    }

    /// Whether `test` holds for some program that would start, given with its position.
    pub fn any_run(&self, test: impl Fn(usize, &Run<'a>) -> bool) -> bool {
        self.view.runs.iter().enumerate().any(|(at, run)| !run.words.is_empty() && test(at, run))
    }

    pub fn places(&self) -> &Places<'a> {
        self.known.places.get_or_init(|| Places::new(self.view, self.cwd))
    }

    pub fn checks(&self) -> &[&'static Check] {
        self.known.checks.get_or_init(|| risk::matching_in(self.call, self.cwd, self.view))
    }

    pub fn lower(&self) -> &str {
        self.known.lower.get_or_init(|| self.command.to_lowercase())
    }

    /// The line as a guard without a parser splits it, each piece without leading assignments and `sudo`.
    pub fn pieces(&self) -> &[String] {
        let plain = |piece: &str| {
            let is_assignment = |word: &&str| leastwise_shell::assigned_name(word).is_some();
            let words: Vec<_> = piece.split_whitespace().skip_while(is_assignment).collect();
            let inner = (words.first() == Some(&"sudo")).then(|| leastwise_shell::inner_command(&words)).flatten();
            words[inner.unwrap_or(0)..].join(" ")
        };
        self.known.pieces.get_or_init(|| self.command.split(['&', '|', ';', '\n']).map(plain).collect())
    }

    /// The line with its heredocs emptied, if it has any.
    pub fn without_heredocs(&self) -> Option<&str> {
        self.known.without_heredocs.get_or_init(|| self.replaced(self.heredocs(), "")).as_deref()
    }

    /// Like [`Self::without_heredocs`], unless a shell may be what reads them.
    pub fn without_prose(&self) -> Option<&str> {
        self.without_heredocs().filter(|_| !self.any_run(|_, run| run.traits.has(Traits::SHELL) && run.runs_stdin()))
    }

    /// The line without the commands that touch only temporary files, if it has any.
    pub fn without_temporary(&self) -> Option<&str> {
        let cut = || {
            let own = self.view.runs.iter().enumerate().filter(|(_, run)| self.is_own(run));
            let temporary = own.filter(|(at, run)| Places::may_be_temporary(run) && self.places().is_temporary(*at));
            self.replaced(temporary.flat_map(|(_, run)| run.words).map(|word| word.span()), ":")
        };
        self.known.without_temporary.get_or_init(cut).as_deref()
    }

    /// The line with each of `spans` replaced; `None` if there are none.
    pub fn replaced(&self, spans: impl Iterator<Item = Span>, by: &str) -> Option<String> {
        let mut spans: Vec<_> = spans.collect();
        spans.sort_by_key(|span| span.start);
        spans.first()?;
        let (mut text, mut done) = (String::new(), 0);
        for span in spans {
            if span.start >= done {
                text.extend([self.command.get(done..span.start)?, by]);
            }
            done = done.max(span.end);
        }
        Some(text + self.command.get(done..)?)
    }

    fn heredocs(&self) -> impl Iterator<Item = Span> {
        let redirects = self.view.runs.iter().filter(|run| self.is_own(run)).flat_map(|run| &run.command.redirects);
        redirects.filter_map(|redirect| Some(redirect.heredoc.as_ref()?.span.clone()))
    }

    /// Whether its spans refer to this line, and not to shell code nested in it.
    fn is_own(&self, run: &Run<'_>) -> bool {
        std::ptr::eq(run.script.source, self.command)
    }
}

/// Whether the option is given before `--`. Git also takes any start of it.
pub(super) fn has_long<'w>(run: &Run<'_>, words: impl Iterator<Item = &'w str>, option: &str) -> bool {
    let mut names = words.take_while(|word| *word != "--").map(|word| word.split('=').next().unwrap_or(word));
    names.any(|name| name == option || (name.len() >= 4 && option.starts_with(name) && run.is(&["git"])))
}

/// Whether it is an `rm` that is recursive, and whether one that is forced.
pub(super) fn removal(run: &Run<'_>) -> (bool, bool) {
    let has = |options| run.name() == "rm" && run.arguments().has(options);
    (has(&["-r", "-R", "--recursive"]), has(&["-f", "--force"]))
}
