//! The parse of a command line points into it, and loses no word or substitution without marking the line. No
//! agent approves a line, whatever else is in it, that starts with a command for which it has no rule.
#![no_main]

use leastwise_agents::Settings;
use leastwise_fuzz::{Syntax, decide};
use leastwise_model::{Action, Decision, Dialect};
use leastwise_shell::{ConstructKind, Script, Word};
use std::sync::LazyLock;

/// For each agent, settings that approve `git` and `echo`, deny `git push`, and ask about the rest.
static SETTINGS: LazyLock<[(Syntax, Settings); 5]> = LazyLock::new(|| {
    let gemini = "[[rule]]\ntoolName='run_shell_command'\ncommandPrefix=['git','echo']\ndecision='allow'\npriority=1\n\
                  [[rule]]\ntoolName='run_shell_command'\ncommandPrefix='git push'\ndecision='deny'\npriority=2";
    let opencode2 = r#"{"permissions":[{"action":"*","resource":"*","effect":"ask"},
        {"action":"shell","resource":"git *","effect":"allow"},{"action":"shell","resource":"echo *","effect":"allow"},
        {"action":"shell","resource":"git push *","effect":"deny"}]}"#;
    [
        (0, r#"{"permissions":{"allow":["Bash(git *)","Bash(echo *)"],"deny":["Bash(git push *)","Read(.env)"]}}"#),
        (1, "prefix_rule([['git','echo']])\nprefix_rule(['git','push'],'forbidden')"),
        (3, gemini),
        (5, r#"{"permission":{"bash":{"*":"ask","git *":"allow","echo *":"allow","git push *":"deny"}}}"#),
        (5, opencode2),
    ]
    .map(|(number, text)| (Syntax::numbered(number), Syntax::numbered(number).read(text.as_bytes())))
});

/// Whether a substitution opens in `raw` before any quote could hide it.
fn plainly_substitutes(raw: &str) -> bool {
    let plain = raw.split(['\'', '\\']).next().unwrap_or_default().replace("$$", "");
    plain.contains('`') || plain.contains("$(")
}

fn check_parse(line: &str) {
    let script = Script::parse(line);
    let redirects = || {
        let own = script.commands.iter().flat_map(|it| &it.redirects);
        own.chain(script.constructs.iter().flat_map(|it| &it.redirects))
    };
    let words: Vec<&Word<'_>> = (script.commands.iter())
        .flat_map(|it| it.words.iter().chain(it.assignments.iter().map(|it| &it.value)))
        .chain(redirects().filter(|it| it.heredoc.is_none()).map(|it| &it.target))
        .collect();
    for word in &words {
        assert_eq!(line.get(word.span()), Some(word.raw));
        assert!(word.expansions.iter().all(|it| word.text.get(it.in_text.clone()).is_some()), "{word:?}");
        assert!(word.expansions.iter().all(|it| line.get(it.span.clone()).is_some()), "{word:?}");
        assert!(script.fault.is_some() || !plainly_substitutes(word.raw) || !word.expansions.is_empty(), "{word:?}");
    }
    assert!(script.commands.iter().all(|it| line.get(it.span.clone()).is_some()));

    // No keyword has a `g`, so each belongs to something that the parse keeps.
    use ConstructKind::{Arithmetic, Background, Case, For, Function, Test};
    let opaque =
        script.constructs.iter().filter(|it| [Arithmetic, Background, Case, For, Function, Test].contains(&it.kind));
    let kept: Vec<_> = (script.commands.iter().map(|it| it.span.clone()))
        .chain(opaque.map(|it| it.span.clone()))
        .chain(redirects().flat_map(|it| it.heredoc.iter().map(|it| it.span.clone()).chain([it.span.clone()])))
        .collect();
    let is_comment = |at: usize| line[..at].rsplit('\n').next().is_some_and(|before| before.contains('#'));
    let may_end_heredoc = redirects().any(|it| it.heredoc.is_some() && it.target.text.contains('g'));
    if script.fault.is_none() && !may_end_heredoc {
        let mut letters = line.match_indices('g').map(|(at, _)| at);
        assert_eq!(letters.find(|&at| !is_comment(at) && !kept.iter().any(|it| it.contains(&at))), None, "{script:#?}");
    }

    script.view(|view| {
        assert!(script.fault.is_none() || !view.is_complete);
        for run in &view.runs {
            assert!(view.parents(run).count() < view.runs.len());
            assert!(view.sources(run).count() < view.runs.len());
            assert!(run.code().is_none() || !run.name().is_empty());
            let values = run.words.iter().flat_map(|word| run.values_of_variable(&word.text));
            assert!(values.into_iter().all(|(_, span)| run.script.source.get(span).is_some()));
        }
    });
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(line) = str::from_utf8(input) else { return };
    check_parse(line);
    for (Syntax { agent, .. }, settings) in &*SETTINGS {
        let dialects = [Dialect::Bash, Dialect::PowerShell].into_iter();
        for dialect in dialects.take(if agent.name() == "claude" { 2 } else { 1 }) {
            let decide = |line: &str, mode| {
                decide(&*settings.policy, &agent.call_for(Action::Shell(dialect, line.to_owned())), mode)
            };
            let verdict = decide(line, agent.modes()[line.len() % agent.modes().len()]);
            assert!(!verdict.reasons.is_empty(), "{}", agent.name());
            assert!(
                verdict.reasons.iter().flat_map(|it| &it.part).all(|it| line.get(it.clone()).is_some()),
                "{verdict:?}"
            );
            let verdict = decide(&format!("acme x; {line}"), agent.modes()[0]);
            assert_ne!(verdict.decision, Decision::Allow, "{}: {verdict:?}", agent.name());
        }
    }
});
