//! How Codex decides on a command line.

use leastwise_model::{Builtin, Call, Decision, Reason, RuleId, Target, Verdict, path};
use leastwise_shell::{Command, Script, Word, wrapped_command};

use super::decide::Asker;
use super::grammar::{starts, starts_caseless};
use super::read_only::is_read_only;
use super::{CodexPolicy, versions};
use crate::argument::has_short_option;
use crate::statement;

/// The parameter of a command that asks to run outside the sandbox.
pub const LEAVES_SANDBOX: (&str, &str) = ("sandbox_permissions", "require_escalated");
const DEEPEST_WRAPPER: usize = 8;

static SANDBOXED: Builtin = Builtin::new("sandboxed", "no rule matches, so it runs in the sandbox");
static UNCONFINED: Builtin = Builtin::new("no-sandbox", "no rule matches, and there is no sandbox");
static UNTRUSTED: Builtin = Builtin::new("no-rule", "no rule matches, and the project is untrusted");
static READ_ONLY: Builtin = Builtin::new("read-only-command", "this release runs read-only commands without a prompt");
static ESCALATION: Builtin = Builtin::new("leaves-sandbox", "it asks to leave the sandbox, and no rule allows that");
static NO_ESCALATION: Builtin =
    Builtin::new("may-not-leave-sandbox", "this approval policy lets no call ask to leave the sandbox");
static FORCED_REMOVAL: Builtin = Builtin::new("forced-removal", "it removes files by force");
static UNSPLIT: Builtin =
    Builtin::new("not-split", "the line is more than plain words, so no rule about its programs is consulted");

impl CodexPolicy {
    pub(super) fn shell(&self, call: &Call, line: &str, script: Option<&Script<'_>>, asker: Asker) -> Verdict {
        let mut verdict = Verdict::default();
        let leaves = call.parameter(LEAVES_SANDBOX.0).is_some_and(|value| value != "use_default");
        if leaves && !asker.for_sandbox {
            verdict.add(Reason::builtin(Decision::Deny, &NO_ESCALATION));
        }
        match script.filter(|script| is_plain(script)) {
            Some(script) => {
                for command in &script.commands {
                    let words: Vec<&str> = command.words.iter().map(AsRef::as_ref).collect();
                    let first = verdict.reasons.len();
                    self.command(&words, || removes_by_force(&words, 0), leaves, asker, &mut verdict);
                    for reason in &mut verdict.reasons[first..] {
                        reason.part = Some(command.span.clone());
                    }
                }
            }
            None => {
                verdict.add(Reason::builtin(Decision::Allow, &UNSPLIT));
                let is_forced = || script.is_some_and(|script| holds_forced_removal(script, 0));
                let words = [call.parameter("shell").unwrap_or("/bin/bash"), "-lc", line];
                self.command(&words, is_forced, leaves, asker, &mut verdict);
                verdict.reasons.iter_mut().for_each(|reason| reason.lacks = None);
            }
        }
        verdict
    }

    fn command(
        &self,
        words: &[&str],
        is_forced: impl Fn() -> bool,
        leaves: bool,
        mut asker: Asker,
        verdict: &mut Verdict,
    ) {
        let mut matched = self.matching(words);
        if let Some((program, rest)) = words.split_first().filter(|_| matched.is_empty()) {
            let name = path::name(program);
            let known = self.setup.executables.iter().rfind(|(known, _)| known == name);
            if name != *program && known.is_none_or(|(_, paths)| paths.iter().any(|path| path == program)) {
                matched = self.matching(&[&[name], rest].concat());
            }
        }
        for &rule in &matched {
            asker.add(Reason::rule(self.rules[rule.0].action, rule), verdict);
        }
        if matched.is_empty() {
            let prompt = |why| Reason::builtin(Decision::Ask, why).lacking(Target::Command(line(words)));
            let reason = match asker.is_confined() {
                _ if is_forced() => {
                    asker.for_sandbox |= asker.approval == "granular"
                        && !leaves
                        && asker.version >= versions::GRANULAR_PROMPTS_FOR_FORCED_REMOVAL;
                    prompt(&FORCED_REMOVAL)
                }
                _ if asker.allows_read_only_commands() && is_read_only(words) => {
                    Reason::builtin(Decision::Allow, &READ_ONLY)
                }
                _ if asker.approval == "untrusted" => prompt(&UNTRUSTED),
                true if leaves => prompt(&ESCALATION),
                true => Reason::builtin(Decision::Allow, &SANDBOXED),
                false => Reason::builtin(Decision::Allow, &UNCONFINED),
            };
            asker.add(reason, verdict);
        }
    }

    fn matching(&self, words: &[&str]) -> Vec<RuleId> {
        let candidates = words.first().and_then(|program| self.by_program.get(*program)).into_iter().flatten();
        let fits = |rule: &RuleId| self.prefix(*rule).is_some_and(|pattern| starts(pattern, words));
        let fits_caseless = |rule: &RuleId| self.prefix(*rule).is_some_and(|pattern| starts_caseless(pattern, words));
        candidates.copied().filter(fits).chain(self.caseless_rules.iter().copied().filter(fits_caseless)).collect()
    }
}

/// Words as a command line that gives them back.
pub fn line(words: &[impl AsRef<str>]) -> String {
    let is_bare =
        |word: &str| !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_./:=@,+%".contains(it));
    let quoted =
        |word: &str| if is_bare(word) { word.to_owned() } else { format!("'{}'", word.replace('\'', r#"'"'"'"#)) };
    words.iter().map(|word| quoted(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// Whether the line is only literal words joined by `&&`, `||`, `;`, `|` and newlines.
fn is_plain(script: &Script<'_>) -> bool {
    let is_simple = |command: &Command<'_>| {
        let is_named = command.words.first().is_some_and(|program| !program.raw.contains(['\'', '"']));
        is_named
            && command.assignments.is_empty()
            && !statement::is_syntax(command)
            && command.words.iter().all(is_literal)
    };
    let ends = [0].into_iter().chain(script.commands.iter().map(|command| command.span.end));
    let starts = script.commands.iter().map(|command| command.span.start).chain([script.source.len()]);
    let is_joint =
        |(end, start)| script.source.get(end..start).is_some_and(|gap| !gap.contains('#') && !gap.contains("|&"));
    script.fault.is_none()
        && script.constructs.is_empty()
        && !script.commands.is_empty()
        && !statement::redirects(script)
        && script.commands.iter().all(is_simple)
        && ends.zip(starts).all(is_joint)
}

/// Whether no shell could read the word as anything but its letters.
fn is_literal(word: &Word<'_>) -> bool {
    let mut quote = None;
    let mut letters = word.raw.chars().peekable();
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (None, '\'' | '"') => quote = Some(letter),
            (Some(open), _) if letter == open => quote = None,
            (None, '{' | '}' | '*' | '?' | '[' | ']' | '\\' | '~' | '^' | '#' | '$') => return false,
            (Some('"'), '\\') if letters.peek().is_some_and(|next| "$`\"\\\n".contains(*next)) => return false,
            (Some('"'), '$') => return false,
            _ => {}
        }
    }
    word.expansions.is_empty() && !word.raw.starts_with('=')
}

fn holds_forced_removal(script: &Script<'_>, depth: usize) -> bool {
    let is_forced = |command: &Command<'_>| {
        let words: Vec<_> = command.words.iter().filter(|word| is_literal(word)).map(AsRef::as_ref).collect();
        command.words.first().is_some_and(is_literal) && removes_by_force(&words, depth)
    };
    script.fault.is_none() && script.commands.iter().any(is_forced)
}

fn removes_by_force(words: &[&str], depth: usize) -> bool {
    let Some((program, rest)) = words.split_first() else { return false };
    let forces = |word: &&str| *word == "--force" || has_short_option(word, 'f');
    match (path::name(program), rest) {
        _ if depth > DEEPEST_WRAPPER => true,
        ("rm", _) => rest.iter().take_while(|word| **word != "--").any(forces),
        ("sudo", _) => removes_by_force(rest, depth + 1),
        ("env", _) => wrapped_command(words).is_some_and(|inner| removes_by_force(&words[inner..], depth + 1)),
        ("bash" | "sh" | "zsh", ["-c" | "-lc", script]) | ("trap", [script, ..]) => {
            holds_forced_removal(&Script::parse(script), depth + 1)
        }
        _ => false,
    }
}
