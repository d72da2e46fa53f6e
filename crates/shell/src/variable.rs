//! Variables that a command line sets for itself.

use crate::{ConstructKind, Run, Span};

/// An assignment is looked for this many commands back, which keeps a long line from taking square time.
const REACH: usize = 256;

impl<'a> Run<'a> {
    /// If `word` is just `$NAME`: the list of the loop that it counts through, or else the last value that the same
    /// line gave it. Each comes with where it is written.
    pub fn values_of_variable(&self, word: &str) -> Vec<(&'a str, Span)> {
        let Some(name) = word.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) else { return Vec::new() };
        let mut loops = self.script.around(self.command).filter(|it| it.kind == ConstructKind::For);
        if let Some(found) = loops.find(|it| it.words.first().is_some_and(|variable| variable.text == name)) {
            return found.words[1..].iter().take(REACH).map(|it| (&*it.text, it.span())).collect();
        }
        let before = &self.script.commands[..self.script.commands.element_offset(self.command).unwrap_or(0)];
        let last = before.iter().rev().take(REACH).find_map(|command| match command.words.split_first() {
            None => command.assignments.iter().rfind(|it| it.name == name).map(|it| (&*it.value.text, it.value.span())),
            Some((first, rest)) if ["export", "local", "declare", "readonly"].contains(&&*first.text) => {
                rest.iter().rev().find_map(|it| Some((it.text.strip_prefix(name)?.strip_prefix('=')?, it.span())))
            }
            Some(_) => None,
        });
        last.into_iter().collect()
    }
}
