//! The checks on the files that a command line names, in arguments and redirections.

use leastwise_model::{Builtin, Cause, Decision, Reason, Verdict};
use leastwise_shell::{Joint, RedirectKind, Span, Word};

use super::operands::{self, Use};
use super::reading::{Part, UNKNOWN};
use super::{read_only, reasons, wrappers};
use crate::Request;
use crate::argument::{WILDCARDS, is_in_other_home};
use crate::claude::ClaudePolicy;

/// Where the commands of one line run.
pub(super) struct Paths<'a, 'r> {
    policy: &'a ClaudePolicy,
    request: &'a Request<'r>,
    /// The directory that the line changes to.
    elsewhere: Option<(String, Trail)>,
    /// Whether that may be another one than the line starts in.
    pub moves: bool,
}

/// How well Claude Code can tell where the commands after a `cd` run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trail {
    /// In the new directory: the `cd` comes first, `CDPATH` cannot divert it, and only `&&` follows.
    Followed,
    /// In the old directory or the new one: it is such a `cd`, and the line only reads.
    Either,
    Lost,
}

impl<'a, 'r> Paths<'a, 'r> {
    pub fn new(policy: &'a ClaudePolicy, request: &'a Request<'r>, parts: &[Part<'_>]) -> Self {
        let mut paths = Self { policy, request, elsewhere: None, moves: false };
        let mut parts = parts.iter().filter(|part| !stays_here(part, request));
        let comes_first = parts.clone().next().is_some_and(changes_directory);
        let Some(change) = parts.find(|part| changes_directory(part)) else { return paths };
        let target = operands::plain(&command(change)[1..], &[]).first().copied().unwrap_or("~");
        let directory = policy.absolute(target, request.cwd);
        let is_literal = |word: &Word<'_>| word.expansions.is_empty() && !word.globs;
        let is_sure = matches!(&change.command.words[..], [cd, word] if cd.text == "cd" && is_literal(word))
            && change.command.redirects.is_empty()
            && (target == "." || target.starts_with('/') || target.starts_with("./"))
            && !target.contains("..");
        let follows = |part: &Part<'_>| {
            let duplicates = part.command.redirects.iter().any(|redirect| redirect.kind == RedirectKind::Duplicate);
            part.command.joint == Joint::And && part.command.within.is_none() && !duplicates
        };
        let trail = match is_sure && comes_first {
            true if parts.clone().all(follows) => Trail::Followed,
            true if parts.all(|part| read_only::is_read_only(part, false)) => Trail::Either,
            _ => Trail::Lost,
        };
        paths.moves = !is_sure || directory != request.cwd;
        paths.elsewhere = Some((directory, trail));
        paths
    }

    fn trail(&self) -> Trail {
        self.elsewhere.as_ref().map_or(Trail::Followed, |(_, trail)| *trail)
    }

    /// The directory that relative paths are taken to start in.
    fn base(&self, how: Use) -> &str {
        match &self.elsewhere {
            Some((directory, Trail::Followed)) if how != Use::Enter => directory,
            _ => self.request.cwd,
        }
    }

    /// Adds a reason for each file of `part` that is not free to use, or that a rule approves.
    pub fn check(&self, part: &Part<'_>, verdict: &mut Verdict) {
        let words = command(part);
        let span = &part.command.span;
        let copies = words.first().is_some_and(|program| matches!(operands::known_name(program), "cp" | "mv"));
        let has_options = copies && words[1..].iter().any(|it| it.starts_with('-'));
        let has_expansion = part.command.words.iter().any(|word| !word.expansions.is_empty());
        let files = operands::files(words);
        let is_uncheckable_form = has_options || files.iter().filter(|(how, _)| *how == Use::Enter).count() > 1;
        if is_uncheckable_form {
            verdict.add(ask(&reasons::UNCHECKABLE_OPTIONS).at(span.clone()));
        }
        if self.trail() != Trail::Followed && files.is_empty() && operands::could_write(words) {
            verdict.add(ask(&reasons::PATH_AFTER_CD).at(span.clone()));
        }
        for (how, file) in files {
            let how = if (has_options || has_expansion) && how == Use::Copy { Use::Move } else { how };
            let reason = self.argument(how, file, verdict);
            self.add(reason.filter(|reason| !has_options || reason.decision == Decision::Deny), span, verdict);
        }
        for (redirect, file) in part.files.iter().filter(|(_, file)| file != "/dev/null") {
            let how = if redirect.kind == RedirectKind::Read { Use::Read } else { Use::Write };
            let ruling = self.ruling(how, file, verdict);
            let reason = if self.trail() != Trail::Followed && (how == Use::Write || !file.starts_with(['/', '~'])) {
                unless_denied(ruling, &reasons::PATH_AFTER_CD)
            } else if (how == Use::Write && file.starts_with('~'))
                || file.contains(WILDCARDS)
                || file.contains(UNKNOWN)
                || is_uncheckable(file)
            {
                unless_firm(ruling, &reasons::UNCHECKABLE_PATH)
            } else {
                ruling
            };
            self.add(Some(reason), &redirect.span, verdict);
        }
    }

    fn add(&self, reason: Option<Reason>, span: &Span, verdict: &mut Verdict) {
        let is_news = |reason: &Reason| reason.decision != Decision::Allow || matches!(reason.cause, Cause::Rule(_));
        if let Some(reason) = reason.filter(is_news).map(|reason| reason.at(span.clone()))
            && !verdict.reasons.contains(&reason)
        {
            verdict.add(reason);
        }
    }

    fn argument(&self, how: Use, file: &str, verdict: &mut Verdict) -> Option<Reason> {
        let reads = matches!(how, Use::Enter | Use::Read);
        if reads && file == "/dev/stdin" {
            return None;
        }
        // Of a glob that is read, only the directory before its first wildcard is checked.
        let fixed = match file.find(WILDCARDS) {
            Some(wildcard) if reads => file[..wildcard].rfind('/').map_or(".", |slash| &file[..=slash]),
            Some(_) => return Some(ask(&reasons::UNCHECKABLE_PATH)),
            None => file,
        };
        let ruling = self.ruling(how, fixed, verdict);
        let is_lost = match how {
            Use::Enter => false,
            Use::Read => self.trail() == Trail::Lost && self.policy.has_read_deny() && !file.starts_with(['/', '~']),
            _ => self.trail() != Trail::Followed,
        };
        // Inside a working directory, leave to run the program is leave to write.
        let is_inside = || self.policy.in_working_directory(&self.policy.absolute(file, self.base(how)), self.request);
        if is_lost {
            Some(unless_denied(ruling, &reasons::PATH_AFTER_CD))
        } else if is_uncheckable(file) || (!reads && file.contains(UNKNOWN)) {
            Some(unless_firm(ruling, &reasons::UNCHECKABLE_PATH))
        } else {
            Some(ruling).filter(|ruling| reads || ruling.lacks.is_none() || !is_inside())
        }
    }

    /// The ruling on `file` from the base directory, unless a deny rule stops it from the one that the line changes to.
    fn ruling(&self, how: Use, file: &str, verdict: &mut Verdict) -> Reason {
        let elsewhere = self
            .elsewhere
            .as_ref()
            .map(|(directory, _)| directory)
            .filter(|_| how != Use::Enter && !file.starts_with('/'));
        let there =
            elsewhere.map(|base| self.ruling_at(how, &self.policy.absolute(file, base), &mut Verdict::default()));
        there
            .filter(|reason| reason.decision == Decision::Deny)
            .unwrap_or_else(|| self.ruling_at(how, &self.policy.absolute(file, self.base(how)), verdict))
    }

    fn ruling_at(&self, how: Use, file: &str, verdict: &mut Verdict) -> Reason {
        let (policy, request) = (self.policy, self.request);
        if how != Use::Write {
            let reading = policy.reading(file, request, verdict);
            if matches!(how, Use::Enter | Use::Read) || reading.decision == Decision::Deny {
                return reading;
            }
        }
        if how == Use::Copy { policy.copying(file, request, verdict) } else { policy.writing(file, request, verdict) }
    }
}

/// The command whose paths are checked: `part` without the wrappers that Claude Code sees through.
pub(super) fn command<'a>(part: &'a Part<'_>) -> &'a [std::borrow::Cow<'a, str>] {
    &part.arguments[wrappers::checked_command(&part.arguments).unwrap_or(0)..]
}

/// Whether `part` is `cd` with the current directory, spelled just so, which Claude Code drops from the line.
pub(super) fn stays_here(part: &Part<'_>, request: &Request<'_>) -> bool {
    matches!(&part.command.words[..], [cd, target] if cd.raw == "cd" && target.raw == request.cwd)
        && part.command.redirects.is_empty()
}

pub(super) fn changes_directory(part: &Part<'_>) -> bool {
    command(part).first().is_some_and(|program| matches!(&**program, "cd" | "popd" | "pushd"))
}

fn ask(reason: &'static Builtin) -> Reason {
    Reason::builtin(Decision::Ask, reason)
}

fn unless_denied(ruling: Reason, obstacle: &'static Builtin) -> Reason {
    if ruling.decision == Decision::Deny { ruling } else { ask(obstacle) }
}

/// Keeps a guard's prompt too, which no rule could lift.
fn unless_firm(ruling: Reason, obstacle: &'static Builtin) -> Reason {
    if ruling.decision == Decision::Ask && ruling.lacks.is_none() { ruling } else { unless_denied(ruling, obstacle) }
}

fn is_uncheckable(file: &str) -> bool {
    let climbs_back =
        file.split('/').skip_while(|segment| matches!(*segment, "" | "." | "..")).any(|segment| segment == "..");
    climbs_back
        || is_in_other_home(file)
        || file.contains(['$', '`'])
        || file.starts_with('=')
        || file.starts_with("/dev/tcp/")
        || file.starts_with("/dev/udp/")
}
