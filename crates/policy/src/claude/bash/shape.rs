//! What Claude Code makes of how a line is put together, whatever its rules say of the parts.

use leastwise_shell::{ConstructKind, Joint, Span};

use super::reading::{Obstacle, Part, Reading};
use super::{Line, operands, paths, reasons};

impl Line<'_, '_> {
    /// What prompts about the line as a whole, whatever approves its parts.
    pub(super) fn shape(&self, reading: &Reading<'_>, parts: &[&Part<'_>], moves: bool) -> Option<Obstacle> {
        let construct = self.first(ConstructKind::Subshell).map(|span| (&reasons::SUBSHELL, span));
        let second_change = || parts.iter().filter(|part| paths::changes_directory(part)).nth(1);
        let git = || {
            parts.iter().find(|part| runs_git(part)).filter(|_| moves || parts.iter().any(|it| makes_repository(it)))
        };
        construct
            .or_else(|| Some((&reasons::SPLIT_PIPE, self.uncuttable_pipe().or(reading.crosses_pipe.clone())?)))
            .or_else(|| Some((&reasons::ASSIGNED_VARIABLE, reading.assigned.clone()?)))
            .or_else(|| Some((&reasons::MANY_DIRECTORIES, second_change()?.command.span.clone())))
            .or_else(|| Some((&reasons::GIT_ELSEWHERE, git()?.command.span.clone())))
    }

    pub(super) fn first(&self, kind: ConstructKind) -> Option<Span> {
        self.script.constructs.iter().find(|construct| construct.kind == kind).map(|construct| construct.span.clone())
    }

    pub(super) fn has_pipe(&self) -> bool {
        let joints = self.script.commands.iter().map(|command| command.joint);
        joints.chain(self.script.constructs.iter().map(|construct| construct.joint)).any(|joint| joint == Joint::Pipe)
    }

    /// The stage after a `|` that is inside a construct, or beside a line continuation.
    fn uncuttable_pipe(&self) -> Option<Span> {
        let mut stages = self.script.commands.iter().filter(|command| command.joint == Joint::Pipe);
        let stage = stages.find(|stage| {
            let before = &self.script.source[..stage.span.start];
            let gap = &before[before.trim_end_matches([' ', '\t', '\n', '\\', '|', '&']).len()..];
            gap.contains("\\\n") || self.script.around(stage).any(|construct| construct.kind != ConstructKind::Negation)
        });
        stage.map(|stage| stage.span.clone())
    }
}

fn runs_git(part: &Part<'_>) -> bool {
    match paths::command(part) {
        [xargs, rest @ ..] if xargs == "xargs" => rest.iter().any(|word| word == "git"),
        words => words.first().is_some_and(|program| program == "git"),
    }
}

/// Whether `part` writes one of the files by which git takes a directory for a bare repository.
fn makes_repository(part: &Part<'_>) -> bool {
    let written = operands::files(paths::command(part)).into_iter().filter(|(how, _)| *how == operands::Use::Write);
    let mut files = written.map(|(_, file)| file).chain(part.files.iter().map(|(_, file)| &**file));
    !paths::command(part).first().is_some_and(|program| operands::removes(program))
        && files.any(|file| {
            matches!(file.trim_start_matches("./").split('/').next(), Some("HEAD" | "hooks" | "objects" | "refs"))
        })
}
