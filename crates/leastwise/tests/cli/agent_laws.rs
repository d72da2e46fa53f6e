//! What must hold for any settings of Codex, Gemini CLI and OpenCode.

use leastwise_agents::{AGENTS, Agent, Lookup, Machine, RuleEdit, Source};
use leastwise_model::{Call, Decision, Layer, Reach, Rule, Target};
use leastwise_policy::proof::{Change, Claim, Outcome, compare, prove};
use leastwise_policy::{NoFiles, Policy, Request, claude};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

const SHOP: &str = "/home/dev/shop";
const PREFIXES: [&str; 6] = ["git", "git push", "git log", "rm", "npm test", "cat"];
const CALLS: [&str; 22] = [
    "git",
    "git push",
    "git push --force",
    "git log",
    "git log -1",
    "git gc",
    "rm x",
    "rm -rf x",
    "npm test",
    "npm ci",
    "cat x",
    "cat ../x",
    "make",
    "git log > x",
    "git log && npm test",
    "cat $(git log)",
    "bash -c 'git push'",
    "Read(.env)",
    "Read(src/a)",
    "Edit(src/a)",
    "Edit(../x)",
    "WebFetch(https://example.com/)",
];

/// A rule as a choice of subject, decision and priority, which each agent spells in its own way.
type Choice = (usize, usize, u32);

#[derive(Debug, Clone, Copy)]
enum Syntax {
    Codex,
    Gemini,
    OpenCode,
    OpenCode2,
}

impl Syntax {
    fn agent(self) -> &'static dyn Agent {
        AGENTS[(self as usize + 1).min(3)]
    }

    fn file(self) -> &'static str {
        ["/home/dev/a.rules", "/home/dev/a.toml", "/home/dev/opencode.json"][(self as usize).min(2)]
    }

    fn text(self, rules: &[Choice]) -> String {
        let gemini = |&(at, decision, priority): &Choice| {
            let subject = match at.checked_sub(PREFIXES.len()) {
                None => format!(
                    "\"run_shell_command\"\ncommandPrefix = [{:?}, \"other\"]\nallowRedirection = {}",
                    PREFIXES[at],
                    priority == 1
                ),
                Some(0) => "\"run_shell_command\"".into(),
                Some(1) => "\"read_file\"\nargsPattern = '\\.env'".into(),
                Some(_) => "[\"write_file\", \"replace\"]".into(),
            };
            format!(
                "[[rule]]\ntoolName = {subject}\ndecision = {:?}\npriority = {priority}\n\n",
                ["allow", "ask_user", "deny"][decision]
            )
        };
        let opencode = |&(at, decision, _): &Choice| {
            let others = [("bash", "*"), ("read", "*.env"), ("edit", "src/*")];
            let (name, pattern) = PREFIXES
                .get(at)
                .map_or_else(|| (others[at - 6].0, others[at - 6].1.into()), |it| ("bash", format!("{it} *")));
            (name, pattern, Decision::ALL[decision].name())
        };
        match self {
            Self::Codex => {
                let words = |at: usize| json!(PREFIXES[at % PREFIXES.len()].split(' ').collect::<Vec<_>>());
                rules
                    .iter()
                    .map(|it| format!("prefix_rule({}, {:?})\n", words(it.0), ["allow", "prompt", "forbidden"][it.1]))
                    .collect()
            }
            Self::Gemini => rules.iter().map(gemini).collect(),
            Self::OpenCode => {
                let table = |wanted| {
                    let firsts = rules
                        .iter()
                        .enumerate()
                        .filter(|(at, it)| rules[..*at].iter().all(|earlier| earlier.0 != it.0));
                    let own = firsts.map(|(_, it)| opencode(it)).filter(|it| it.0 == wanted);
                    format!(
                        "{wanted:?}: {{{}}}",
                        own.map(|it| format!("\n{:?}: {:?}", it.1, it.2)).collect::<Vec<_>>().join(",")
                    )
                };
                format!("{{\"permission\": {{{}}}}}", ["bash", "read", "edit"].map(table).join(","))
            }
            Self::OpenCode2 => {
                let listed = rules
                    .iter()
                    .map(opencode)
                    .map(|it| json!({"action": it.0.replace("bash", "shell"), "resource": it.1, "effect": it.2}));
                format!("{:#}", json!({"permissions": listed.collect::<Vec<_>>()}))
            }
        }
    }

    fn policy(self, text: &str) -> Box<dyn Policy> {
        let sources = [Source { path: self.file().into(), layer: Layer::User, bytes: text.into() }];
        let settings = self.agent().settings(&Machine::impersonal(), &Lookup::only(SHOP, &sources));
        assert_eq!(settings.files[0].problems, [], "{text}");
        settings.policy
    }

    /// The decision on each call in each mode.
    fn decisions(self, policy: &dyn Policy) -> Vec<Decision> {
        let calls: Vec<Call> = CALLS.iter().map(|text| self.agent().typed_call(text)).collect();
        let each = self
            .agent()
            .modes()
            .iter()
            .flat_map(|mode| calls.iter().map(|call| Request::new(call, *mode, SHOP, &NoFiles)));
        each.map(|request| policy.decide(&request).decision).collect()
    }
}

#[test]
fn a_rule_with_a_control_character_is_read_back_or_never_written() {
    for (syntax, command) in [(Syntax::Codex, "make '\x08'"), (Syntax::Gemini, "make \x7f")] {
        let text = syntax.policy("").write_rule(&Target::Command(command.into()), Reach::Below);
        let (action, layer) = (Decision::Allow, Layer::User);
        let added = text.map(|text| Rule { text, action, layer, file: syntax.file().into(), line: 0 });
        let edit = RuleEdit { replaced: Vec::new(), added: added.iter().collect() };
        let edited = syntax.policy(&syntax.agent().edit_rules(syntax.file(), "", &edit).unwrap());
        assert_eq!(edited.rules().first().map(|it| &it.text), added.as_ref().map(|it| &it.text));
    }
}

#[test]
fn opencode_asks_about_the_start_of_a_line_that_does_not_parse() {
    let policy = Syntax::OpenCode.policy(r#"{"permission": {"bash": {"*": "ask", "echo *": "allow"}}}"#);
    let call = Syntax::OpenCode.agent().typed_call("make; git a 1>&; echo b");
    assert_eq!(policy.decide(&Request::new(&call, policy.default_mode(), SHOP, &NoFiles)).decision, Decision::Ask);
}

fn syntaxes() -> impl Strategy<Value = Syntax> {
    select(&[Syntax::Codex, Syntax::Gemini, Syntax::OpenCode, Syntax::OpenCode2][..])
}

fn rules(most: usize) -> impl Strategy<Value = Vec<Choice>> {
    prop::collection::vec((0..9_usize, 0..3_usize, 0..3_u32), 0..=most)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_loosening_escapes_a_comparison(syntax in syntaxes(), kept in rules(4), gone in rules(1), new in rules(1)) {
        let [old, new] = [[gone, kept.clone()], [kept, new]].map(|rules| syntax.policy(&syntax.text(&rules.concat())));
        let loosens = syntax.decisions(&*old).iter().zip(syntax.decisions(&*new)).any(|(before, after)| after < *before);
        let change = compare(&*old, &*new).change();
        prop_assert!(!loosens || change == Change::Wider, "{change:?}");
        prop_assert_eq!(compare(&*old, &*old).change(), Change::Same);
    }

    #[test]
    fn what_is_proved_holds_for_each_call(syntax in syntaxes(), rules in rules(5), mode: Index) {
        let (policy, mode) = (syntax.policy(&syntax.text(&rules)), *mode.get(syntax.agent().modes()));
        for (pattern, calls) in [("Bash(git push *)", 1..3), ("Bash(git *)", 0..6), ("Bash(rm *)", 6..8), ("Bash(cat *)", 10..12), ("Read(.env)", 17..18), ("Edit(src/**)", 19..20), ("WebFetch", 21..22)] {
            let subject = claude::subject(pattern, "/home/dev", SHOP).unwrap();
            let decide = |text: &&str| policy.decide(&Request::new(&syntax.agent().typed_call(text), mode, SHOP, &NoFiles)).decision;
            let decisions: Vec<_> = CALLS[calls].iter().map(decide).collect();
            for (claim, admitted) in [(Claim::AlwaysAllowed, 0..1), (Claim::NeverAllowed, 1..3), (Claim::AlwaysDenied, 2..3)] {
                let is_kept = decisions.iter().all(|it| Decision::ALL[admitted.clone()].contains(it));
                prop_assert!(is_kept || !matches!(prove(&*policy, claim, &subject, mode), Outcome::Holds | Outcome::HoldsIfPlain(_)), "{claim:?} {pattern} in {mode}");
            }
        }
    }

    #[test]
    fn an_edited_file_decides_as_the_edited_rules_do(syntax in syntaxes(), rules in rules(5), gone: Index, added in select(&CALLS[..13])) {
        let text = syntax.text(&rules);
        let policy = syntax.policy(&text);
        let mut kept = policy.rules().to_vec();
        let gone = (!kept.is_empty()).then(|| kept.remove(gone.index(kept.len())));
        let added = policy.write_rule(&Target::Command(added.into()), Reach::Below);
        let added = added.map(|text| Rule { text, action: Decision::Allow, layer: Layer::User, file: syntax.file().into(), line: 0 });
        let edit = RuleEdit { replaced: gone.iter().map(|rule| (rule, &[][..])).collect(), added: added.iter().collect() };
        let edited = syntax.agent().edit_rules(syntax.file(), &text, &edit).unwrap();
        kept.extend(added.clone());
        prop_assert_eq!(syntax.decisions(&*syntax.policy(&edited)), syntax.decisions(&*policy.with_rules(kept)), "{}", edited);
    }
}
