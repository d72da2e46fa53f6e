//! Where the commands of a line run and what their operands name, following `cd` and variables set on the line.

use std::rc::Rc;

use leastwise_model::path;
use leastwise_shell::{ConstructKind, ExpansionKind, Run, View, Word};
use rustc_hash::FxHashMap;

/// Stands for the home of a call that was made outside any.
const SOME_HOME: &str = "/home/user";
const TEMPORARY_VARIABLES: [&str; 5] = ["TMPDIR", "TMP", "TEMP", "TEMPDIR", "RUNNER_TEMP"];
/// Programs whose operands are all files.
const FILE_TOOLS: &[&str] = &["rm", "rmdir", "unlink", "shred", "mv", "cp", "mkdir", "touch"];
/// Programs whose operands are files from the second on.
const MODE_TOOLS: &[&str] = &["chmod", "chown", "chgrp"];
/// A variable that doubles itself would otherwise fill the memory.
const LONGEST_VALUE: usize = 4096;

pub(in crate::guard) struct Places<'a> {
    view: &'a View<'a>,
    pub home: &'a str,
    /// Where each run starts, if that can be told.
    directories: Vec<Option<Rc<str>>>,
    /// Each variable's values, with the run that sets them.
    variables: FxHashMap<&'a str, Vec<(usize, String)>>,
}

/// What an operand names.
pub(in crate::guard) struct Target {
    /// `None` if even its start is unknown.
    pub path: Option<String>,
    /// Whether some part is known only when the command runs.
    pub is_dynamic: bool,
}

impl Target {
    pub fn is_temporary(&self) -> bool {
        self.path.as_ref().is_some_and(|path| path::is_temporary(&format!("{path}/")))
    }

    /// Whether it is `directory`, or all that is in it.
    pub fn is(&self, directory: &str) -> bool {
        let bare = |path: &str| path.trim_end_matches("/*").trim_end_matches('/') == directory.trim_end_matches('/');
        self.path.as_deref().is_some_and(bare)
    }

    /// Whether it is known to be neither below `directory` nor temporary.
    pub fn is_outside(&self, directory: &str) -> bool {
        !self.is_temporary() && self.path.as_ref().is_some_and(|path| path::below(directory, path).is_none())
    }
}

impl<'a> Places<'a> {
    pub fn new(view: &'a View<'a>, cwd: &'a str) -> Self {
        let home = path::usual_home(cwd).unwrap_or(SOME_HOME);
        let mut places = Self { view, home, directories: Vec::new(), variables: FxHashMap::default() };
        // The directory after each `cd`, and where the subshell that it holds for ends.
        let mut moves: Vec<(usize, Option<Rc<str>>)> = Vec::new();
        for (at, run) in view.runs.iter().enumerate() {
            if at == 0 || !std::ptr::eq(view.runs[at - 1].script, run.script) {
                let start = run.parent.map_or(Some(cwd.into()), |parent| places.directories[parent].clone());
                moves = vec![(usize::MAX, start)];
            }
            while moves.pop_if(|(end, _)| *end <= run.command.span.start).is_some() {}
            places.directories.push(moves.last().and_then(|(_, directory)| directory.clone()));
            places.note_assignments(at, run);
            if matches!(run.name(), "cd" | "pushd" | "popd") {
                let is_subshell = |kind| matches!(kind, ConstructKind::Subshell | ConstructKind::Substitution);
                let subshell = run.script.around(run.command).find(|it| is_subshell(it.kind));
                moves.push((subshell.map_or(usize::MAX, |it| it.span.end), places.destination(at, run)));
            }
        }
        places
    }

    fn destination(&self, at: usize, run: &Run<'_>) -> Option<Rc<str>> {
        match operands(run).next() {
            None => (run.name() == "cd").then(|| self.home.into()),
            Some(word) if word.text == "-" => None,
            Some(word) => {
                let target = self.target(at, word);
                let is_known = !target.is_dynamic || target.is_temporary();
                target.path.filter(|path| is_known && path.len() < LONGEST_VALUE).map(Rc::from)
            }
        }
    }

    fn note_assignments(&mut self, at: usize, run: &Run<'a>) {
        let declares = matches!(run.name(), "export" | "local" | "declare" | "readonly");
        for assignment in run.command.assignments.iter().filter(|_| run.words.is_empty()) {
            let value = self.expand(at, &assignment.value);
            self.variables.entry(assignment.name).or_default().push((at, value));
        }
        for word in run.words.iter().filter(|_| declares) {
            if let Some((name, _)) = word.raw.split_once('=') {
                let value = self.expand(at, word).split_once('=').unwrap_or_default().1.to_owned();
                self.variables.entry(name).or_default().push((at, value));
            }
        }
    }

    pub fn directory(&self, at: usize) -> Option<&str> {
        self.directories[at].as_deref()
    }

    /// What `word` names in the run at `at`.
    pub fn target(&self, at: usize, word: &Word<'_>) -> Target {
        let text = self.expand(at, word);
        let base = if text.starts_with('/') || path::has_drive(&text) { Some("/") } else { self.directory(at) };
        let path = base.filter(|_| !text.starts_with(['$', '`'])).map(|base| path::resolve(base, &text));
        Target { path, is_dynamic: text.contains(['$', '`']) }
    }

    /// The operands of the run at `at`, each with what it names.
    pub fn targets(&self, at: usize) -> impl Iterator<Item = (&Word<'a>, Target)> {
        operands(&self.view.runs[at]).map(move |word| (word, self.target(at, word)))
    }

    /// `word` with all replaced that the line itself determines.
    fn expand(&self, at: usize, word: &Word<'_>) -> String {
        let (mut text, mut done) = (String::new(), 0);
        if word.raw == "~" || word.raw.starts_with("~/") {
            (text, done) = (self.home.to_owned(), 1);
        }
        for expansion in &word.expansions {
            let span = expansion.in_text.clone();
            let (Some(before), Some(written)) = (word.text.get(done..span.start), word.text.get(span.clone())) else {
                continue;
            };
            let inner = written.trim_start_matches(['$', '{', '(', '`', ' ']).trim_end_matches(['}', ')', '`']);
            let value = match expansion.kind {
                ExpansionKind::Variable | ExpansionKind::Parameter => self.value(at, inner),
                ExpansionKind::Command if inner == "pwd" => self.directory(at),
                ExpansionKind::Command if inner.split(' ').next() == Some("mktemp") => Some("/tmp/mktemp"),
                _ => None,
            };
            text.extend([before, value.filter(|_| text.len() < LONGEST_VALUE).unwrap_or(written)]);
            done = span.end;
        }
        text + word.text.get(done..).unwrap_or_default()
    }

    fn value(&self, at: usize, expression: &str) -> Option<&str> {
        let name = expression.split(':').next()?;
        let values = self.variables.get(name).map_or(&[][..], Vec::as_slice);
        match values[..values.partition_point(|(set, _)| *set < at)].last() {
            Some((_, value)) => Some(value),
            None if name == "HOME" => Some(self.home),
            None if name == "PWD" => self.directory(at),
            None => TEMPORARY_VARIABLES.contains(&name).then_some("/tmp"),
        }
    }

    /// Whether [`Self::is_temporary`] is worth asking.
    pub fn may_be_temporary(run: &Run<'_>) -> bool {
        run.is(FILE_TOOLS)
            || run.is(MODE_TOOLS)
            || run.is(&["find"])
            || (run.is(&["git"]) && !run.is_call("git", &["push"]))
    }

    /// Whether all the files that it names, or for git its repository, are temporary.
    pub fn is_temporary(&self, at: usize) -> bool {
        let run = &self.view.runs[at];
        let words: Vec<_> = match run.name() {
            "git" if run.is_call("git", &["worktree", "remove"]) => operands(run).skip(2).collect(),
            "git" => match run.words.windows(2).find(|pair| pair[0].text == "-C") {
                Some(pair) => vec![&pair[1]],
                None => return self.directory(at).is_some_and(|it| path::is_temporary(&format!("{it}/"))),
            },
            "find" => run.words[1..].iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).collect(),
            _ => operands(run).skip(run.is(MODE_TOOLS).into()).collect(),
        };
        !words.is_empty() && words.iter().all(|word| self.target(at, word).is_temporary())
    }
}

fn operands<'a>(run: &Run<'a>) -> impl Iterator<Item = &'a Word<'a>> + use<'a> {
    let words = run.words;
    run.arguments().placed_operands().map(move |(at, _)| &words[at + 1])
}
