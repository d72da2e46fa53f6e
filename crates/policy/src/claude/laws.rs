//! What holds for every policy and every call.

use leastwise_model::{Action, Call, Decision, Dialect, Layer, Mode, Reach, Rule, RuleId, Target, Verdict};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{ClaudePolicy, Setup, modes};
use crate::{NoFiles, Policy, Request};

const START: &str = "/home/dev/shop";

pub(super) fn rule(text: String, action: Decision) -> Rule {
    Rule { text, action, layer: Layer::Project, file: "settings.json".into(), line: 1 }
}

fn policy(rules: &[Rule]) -> ClaudePolicy {
    ClaudePolicy::new(Setup::new("/home/dev", START), rules.to_vec())
}

pub(super) fn decide(rules: &[Rule], call: &Call, mode: Mode) -> Verdict {
    policy(rules).decide(&Request::new(call, mode, START, &NoFiles))
}

/// Rules of every kind but `!`, which is the one that order matters for.
fn any_rule() -> impl Strategy<Value = Rule> {
    let text = prop_oneof![
        3 => r"(Read|Edit|Write)\((|/|\./|~/|//)((a|b|\*|\*\*|shop|\.git)/){0,2}(a|b|\*|\*\*)\)",
        1 => r"Read|Write|Write\(\*\)|WebFetch|PowerShell|Agent|\*|mcp__a|mcp__a__\*|mcp__\*|Skill\(a( \*)?\)",
        1 => r"WebFetch\(domain:(\*\.)?(a|b|\*)\.test\)|PowerShell\((a|b|\*)( \*)?\)|Agent\((a|b)\)",
    ];
    (text, select(&Decision::ALL[..])).prop_map(|(text, action)| rule(text, action))
}

fn any_rules() -> impl Strategy<Value = Vec<Rule>> {
    prop::collection::vec(any_rule(), 0..6)
}

fn any_call() -> impl Strategy<Value = Call> {
    let path = r"(|~/|/)((a|b|\.git)/){0,2}(a|b)";
    prop_oneof![
        path.prop_map(|path| Call::new("Read", Action::Read(path))),
        path.prop_map(|path| Call::new("Write", Action::Write(path))),
        r"https://([ab]\.){1,2}test/".prop_map(|url| Call::new("WebFetch", Action::Fetch(url))),
        "[ab]( a)?(; b)?".prop_map(|line| Call::new("PowerShell", Action::Shell(Dialect::PowerShell, line))),
        "[ab]".prop_map(|kind| Call::new("Agent", Action::Delegate(kind))),
        "[ab]{1,2}".prop_map(|name| Call::new("Skill", Action::Skill(name))),
        Just(Call::new("mcp__a__b", Action::Mcp { server: "a".into(), tool: "b".into() })),
    ]
}

pub(super) fn any_mode() -> impl Strategy<Value = Mode> {
    select(&modes::ALL[..])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn a_gate_never_loosens_and_a_grant_never_tightens(
        rules in any_rules(), added in any_rule(), call in any_call(), mode in any_mode(),
    ) {
        let before = decide(&rules, &call, mode).decision;
        let is_grant = added.action == Decision::Allow;
        let after = decide(&[rules, vec![added]].concat(), &call, mode).decision;
        let holds = if is_grant { after <= before } else { after >= before };
        prop_assert!(holds, "{before} became {after}");
    }

    #[test]
    fn order_and_repeats_change_nothing(rules in any_rules(), call in any_call(), mode in any_mode()) {
        let others: Vec<_> = rules.iter().rev().chain(&rules).cloned().collect();
        prop_assert_eq!(decide(&rules, &call, mode).decision, decide(&others, &call, mode).decision);
    }

    #[test]
    fn a_matching_deny_rule_denies_in_every_mode(rules in any_rules(), call in any_call(), mode in any_mode()) {
        let verdict = decide(&rules, &call, mode);
        let is_denied = verdict.matched.iter().any(|id| rules[id.0].action == Decision::Deny);
        prop_assert!(!is_denied || verdict.decision == Decision::Deny);
    }

    #[test]
    fn the_same_rules_match_in_every_mode(rules in any_rules(), call in any_call(), mode in any_mode()) {
        prop_assert_eq!(decide(&rules, &call, mode).matched, decide(&rules, &call, modes::DEFAULT).matched);
    }

    #[test]
    fn dead_rules_change_nothing(rules in any_rules(), call in any_call(), mode in any_mode()) {
        let all = policy(&rules);
        let live = rules.iter().enumerate().filter(|(id, _)| all.describe(RuleId(*id)).dead.is_none());
        let live: Vec<_> = live.map(|(_, rule)| rule.clone()).collect();
        prop_assert_eq!(decide(&live, &call, mode).decision, decide(&rules, &call, mode).decision);
    }

    #[test]
    fn a_written_rule_covers_its_path_and_no_namesake(name in r"[a*?\[\]()\\!# é-]{0,5}a", below in "(|x/)") {
        let path = format!("{START}/{below}{name}");
        let text = policy(&[]).write_rule(&Target::Write(path.clone()), Reach::Exact).unwrap();
        let rules = [rule(text, Decision::Allow)];
        let writing = |path| decide(&rules, &Call::new("Write", Action::Write(path)), modes::DEFAULT).decision;
        prop_assert_eq!(writing(path), Decision::Allow);
        prop_assert_eq!(writing(format!("{START}/y/{below}{name}")), Decision::Ask);
    }

    #[test]
    fn no_text_breaks_a_rule_or_a_call(
        text in r"(Read|Edit|WebFetch|PowerShell|Skill|mcp__)?\(?(domain:)?[aé*/~.:!\[\]\\() -]{0,8}\)?",
        input in r#"[aé*/~.:@#$>&'"\\;|({ -]{0,12}"#,
        action in select(&Decision::ALL[..]),
    ) {
        let rules = [rule(text, action)];
        let meant = policy(&rules).describe(RuleId(0)).dead.and_then(|dead| dead.instead);
        prop_assert!(meant.is_none_or(|meant| super::grammar::parse(&meant, action).is_ok()));
        for make in [Action::Read, Action::Write, Action::Fetch, |line| Action::Shell(Dialect::PowerShell, line)] {
            prop_assert!(!decide(&rules, &Call::new("Tool", make(input.clone())), modes::DEFAULT).reasons.is_empty());
        }
    }
}
