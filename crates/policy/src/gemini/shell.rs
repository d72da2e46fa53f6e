//! How Gemini CLI decides on a command line: first as a whole, then each command in it afresh.

use std::rc::Rc;

use leastwise_model::{Builtin, Call, Cause, Decision, Reason, Target, path};
use leastwise_shell::{Command, ConstructKind, Script, wrapped_command};
use rustc_hash::FxHashMap;

use super::entry::{Entry, NO_RULE, Subject};
use super::heuristics::{Workspace, is_dangerous, runs_git, tokens};
use super::{GeminiPolicy, modes, versions};
use crate::{Request, statement};

const DEEPEST_WRAPPER: usize = 5;

static UNPARSED: Builtin = Builtin::new("not-understood", "Gemini CLI cannot parse it, or it is nested too deep");
static REDIRECTION: Builtin = Builtin::new("redirection", "it redirects, and no `allowRedirection` covers the line");
static SUBSTITUTION: Builtin =
    Builtin::new("substitution", "it substitutes a command, and no `allowCommandSubstitution` covers the line");
static OUTSIDE: Builtin = Builtin::new("outside-workspace", "it runs outside the workspace");
static UNTRUSTED_GIT: Builtin = Builtin::new("git-in-untrusted-folder", "it runs git in a folder that is not trusted");
static DANGEROUS: Builtin = Builtin::new("dangerous", "Gemini CLI counts it as dangerous");
static KNOWN_SAFE: Builtin = Builtin::new("read-only", "it only reads, and within the workspace");

/// What becomes of a line or of a command in it.
struct Found {
    /// Whether a rule with a pattern allows it.
    is_named: bool,
    reasons: Vec<Reason>,
}

impl Found {
    fn of(reasons: Vec<Reason>, has_pattern: bool) -> Self {
        let decision = reasons.iter().map(|reason| reason.decision).max().unwrap_or(Decision::Ask);
        Self { is_named: has_pattern && decision == Decision::Allow, reasons }
    }
}

struct Walk<'a> {
    policy: &'a GeminiPolicy,
    call: &'a Call,
    mode: (&'static str, bool),
    workspace: Workspace<'a>,
    /// A nested command is met again at each level above it.
    known: FxHashMap<(String, bool), Rc<Found>>,
}

pub(super) fn reasons(policy: &GeminiPolicy, request: &Request<'_>, line: &str) -> Vec<Reason> {
    let setup = &policy.setup;
    let asked = request.call.parameter("dir_path").and_then(|json| serde_json::from_str::<String>(json).ok());
    let cwd = path::resolve(&setup.start, asked.as_deref().unwrap_or("."));
    let workspace = Workspace { root: &setup.start, home: &setup.home, cwd, files: request.files };
    let mut walk =
        Walk { policy, call: request.call, mode: modes::parts(request.mode), workspace, known: FxHashMap::default() };
    let Some(entry) = policy.winner(&Subject::new(request.call, None), walk.mode) else { return Vec::new() };
    match request.script() {
        Some(script) => walk.line(entry, script, true, 0).reasons,
        None => walk.line(entry, &Script::parse(line), true, 0).reasons,
    }
}

impl Walk<'_> {
    /// `is_bare` is whether `text` is one command that hands no script to a shell.
    fn part(&mut self, text: &str, is_bare: bool, with_heuristics: bool, depth: usize) -> Rc<Found> {
        let Some(entry) = self.policy.winner(&Subject::new(self.call, Some(text)), self.mode) else {
            return Rc::new(Found::of(Vec::new(), false));
        };
        // Most commands hold nothing further to look into, and need no second parse.
        if is_bare && !text.contains(['$', '`', '<', '>']) {
            let lacks = (entry.cause == Cause::Builtin(&NO_RULE)).then(|| Target::Command(text.to_owned()));
            return Rc::new(Found::of(vec![Reason { lacks, ..entry.reason() }], entry.has_pattern()));
        }
        let key = (text.to_owned(), with_heuristics);
        if let Some(found) = self.known.get(&key) {
            return found.clone();
        }
        let mut found = self.line(entry, &Script::parse(text), with_heuristics, depth);
        // Its reasons are shown against the command that holds them, where one of a kind is enough.
        found.reasons.iter_mut().for_each(|reason| reason.part = None);
        found.reasons = found.reasons.into_iter().fold(Vec::new(), |mut kept, reason| {
            kept.extend((!kept.contains(&reason)).then_some(reason));
            kept
        });
        self.known.entry(key).or_insert(Rc::new(found)).clone()
    }

    fn line(&mut self, entry: &Entry, script: &Script<'_>, with_heuristics: bool, depth: usize) -> Found {
        let (is_yolo, has_pattern) = (self.mode.0 == "yolo", entry.has_pattern());
        let mut whole = entry.reason();
        if entry.decision == Decision::Deny || script.source.is_empty() {
            return Found::of(vec![whole], has_pattern);
        }
        let texts = commands(script);
        let is_parsed = script.fault.is_none()
            && !(depth == 0 && with_heuristics && statement::is_cut_short(script))
            && (!texts.is_empty() || statement::redirects(script));
        if depth >= DEEPEST_WRAPPER || !is_parsed {
            let by_mode = if has_pattern { Decision::Deny } else { Decision::Allow };
            let decision = if is_yolo && depth < DEEPEST_WRAPPER { by_mode } else { Decision::Ask };
            return Found::of(vec![Reason::builtin(decision, &UNPARSED)], false);
        }
        let words = if has_pattern { Vec::new() } else { tokens(script) };
        let checks_cwd = self.policy.setup.version >= versions::OUTSIDE_DIRECTORY_PROMPTS;
        let alarm = match () {
            () if has_pattern => None,
            () if !is_yolo && checks_cwd && !self.workspace.holds_cwd() => Some(&OUTSIDE),
            () if self.policy.setup.prompts_for_git() && runs_git(script) => Some(&UNTRUSTED_GIT),
            () if !is_yolo && is_dangerous(&words) => Some(&DANGEROUS),
            () => None,
        };
        let is_lenient = !has_pattern && (is_yolo || self.mode.0 == "autoEdit");
        let redirects = !entry.redirects && !is_lenient && statement::redirects(script);
        let substitutes = !entry.substitutes && (has_pattern || !is_yolo) && substitutes(script, depth);
        if with_heuristics
            && !has_pattern
            && alarm.is_none()
            && entry.decision == Decision::Ask
            && self.workspace.is_safe(script, &words)
        {
            whole = Reason::builtin(Decision::Allow, &KNOWN_SAFE);
        }

        let (mut parts, mut counted, mut all_named) = (Vec::new(), 0, true);
        for (text, command) in texts {
            let is_whole = text == script.source.trim();
            let payload = command.and_then(payload);
            let is_bare = command.is_some() && payload.is_none();
            all_named &= !is_whole || payload.as_ref().is_some_and(|(_, is_direct)| *is_direct);
            let inner = payload.map(|(payload, is_direct)| {
                (self.part(&payload, false, !is_direct && !has_pattern, depth + 1), is_direct)
            });
            for (found, counts) in
                inner.into_iter().chain((!is_whole).then(|| (self.part(text, is_bare, false, depth), true)))
            {
                (counted, all_named) = (counted + usize::from(counts), all_named && found.is_named);
                let part = command.map(|command| command.span.clone());
                parts.extend(found.reasons.iter().map(|reason| Reason { part: part.clone(), ..reason.clone() }));
            }
        }
        if !has_pattern
            && whole.decision == Decision::Ask
            && counted > 0
            && all_named
            && alarm.is_none()
            && !redirects
            && !substitutes
        {
            return Found::of(parts, true);
        }
        let stops = [
            alarm.filter(|_| with_heuristics),
            redirects.then_some(&REDIRECTION),
            substitutes.then_some(&SUBSTITUTION),
        ];
        let is_unruled = whole.cause == Cause::Builtin(&NO_RULE);
        if is_unruled && counted == 0 {
            let bare = script.commands.last().map_or(script.source, |it| &script.source[statement::bare_span(it)]);
            whole.lacks = Some(Target::Command(bare.to_owned()));
        }
        parts.extend(stops.into_iter().flatten().map(|why| Reason::builtin(Decision::Ask, why)));
        // Where a part explains the prompt, that no rule matches the whole line adds nothing.
        if !is_unruled || counted == 0 || parts.iter().all(|reason| reason.decision == Decision::Allow) {
            parts.insert(0, whole);
        }
        Found::of(parts, has_pattern)
    }
}

/// The text of each command, declaration and test, at any depth.
fn commands<'a>(script: &'a Script<'a>) -> Vec<(&'a str, Option<&'a Command<'a>>)> {
    let named = script.commands.iter().filter(|command| !command.words.is_empty());
    let tests = script.constructs.iter().filter(|it| it.kind == ConstructKind::Test);
    let spans = named.map(|it| (statement::bare_span(it), Some(it))).chain(tests.map(|it| (it.span.clone(), None)));
    spans.filter_map(|(span, command)| Some((script.source.get(span)?.trim(), command))).collect()
}

/// The script that a command hands to a shell, and whether it is simply `sh -c SCRIPT`.
fn payload(command: &Command<'_>) -> Option<(String, bool)> {
    let mut words = &command.words[..];
    while path::name(&words.first()?.text) != "watch"
        && let Some(inner) = wrapped_command(words)
    {
        words = &words[inner..];
    }
    let joined = |from: usize| words[from..].iter().map(AsRef::as_ref).collect::<Vec<&str>>().join(" ");
    let (script, is_direct) = match path::name(&words[0].text) {
        "eval" => (joined(1), false),
        "watch" => (joined(wrapped_command(words)?), false),
        shell @ ("sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish") => {
            let options = words[1..].iter().take_while(|word| word.text.starts_with(['-', '+'])).count();
            words[1..=options].iter().find(|word| !word.text.starts_with("--") && word.text.contains('c'))?;
            let is_plain = command.assignments.is_empty() && words.len() == command.words.len() && options == 1;
            let is_direct =
                is_plain && matches!(shell, "sh" | "bash" | "zsh") && words[1].raw == "-c" && words.len() == 3;
            (words.get(options + 1)?.text.to_string(), is_direct)
        }
        _ => return None,
    };
    Some((script.trim().to_owned(), is_direct)).filter(|(script, _)| !script.is_empty())
}

/// Gemini CLI looks at the letters, so `$((1))` counts, and so does a quoted heredoc's text.
fn substitutes(script: &Script<'_>, depth: usize) -> bool {
    if memchr::memchr2(b'(', b'`', script.source.as_bytes()).is_none() {
        return false;
    }
    let mut quote = None;
    let mut letters = script.source.bytes().peekable();
    while let Some(letter) = letters.next() {
        let opens = letters.peek() == Some(&b'(');
        match (quote, letter) {
            (None, b'\'' | b'"') => quote = Some(letter),
            (Some(open), _) if letter == open => quote = None,
            (Some(b'\''), _) => {}
            (_, b'\\') => drop(letters.next()),
            (_, b'`') => return true,
            (_, b'$') | (None, b'<' | b'>') if opens => return true,
            _ => {}
        }
    }
    let nested =
        |(payload, _): (String, bool)| depth >= DEEPEST_WRAPPER || substitutes(&Script::parse(&payload), depth + 1);
    script.commands.iter().filter_map(payload).any(nested)
}
