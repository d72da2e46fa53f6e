//! Every proof, checked by brute force: `decide` is asked about a fixed set of awkward calls.

use std::sync::LazyLock;

use leastwise_model::{Action, Call, Decision, Host, Layer, Mode, Rule, RuleId};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{calls, subject};
use crate::claude::{ClaudePolicy, Sandbox, Setup, modes};
use crate::proof::{Change, Claim, Outcome, Overlaps, compare, compare_in, prove};
use crate::{NoFiles, Policy, Request};

const HOME: &str = "/home/dev";
const START: &str = "/home/dev/shop";

#[rustfmt::skip]
const COMMAND_RULES: [&str; 37] = [
    "a {", "cat /o/f", "cat /o/f *",
    "a", "a *", "a:*", "a*", "a b", "a b *", "a b:*", "a * b", "a  b", "* b", "**", "b *", "b", "a && b", "a && b:*",
    "a && *", "a | b", "a * | b", "a > f", "a $X", "a \"b\" *", "ls *", "ls", "cat *", "cp *", "rm *", "cd *", "python *",
    "python b", "find *", "find . -delete", "source *", "nice *", "xargs *",
];
#[rustfmt::skip]
const PATH_RULES: [&str; 15] = [
    "f", "d/**", "d/f", "/d/**", "*", "**", "d/", "!f", "!d", "//o/**", "//o/f", "//**", "~/**", ".git/**", "[e-g]",
];
#[rustfmt::skip]
const OTHER_RULES: [&str; 24] = [
    "Bash", "Bash", "Monitor", "Read", "Write", "Edit", "Write(*)", "Read(*)", "*", "Agent", "Agent(a)", "Skill",
    "Skill(a:*)", "WebFetch", "WebFetch(domain:*)", "WebFetch(domain:*.a.test)", "WebFetch(domain:b.a.test)",
    "mcp__a", "mcp__a__b", "mcp__a__b*", "PowerShell(a *)", "Bash(timeout:*)", "Agent(model:x)", "CronCreate",
];

static CALLS: LazyLock<Vec<Call>> = LazyLock::new(|| {
    #[rustfmt::skip]
    let parts = [
        "a", "a b", "a  b", "ab", "a x b", "a b c", "a \"b\" c", "b", "ls", "cat f", "cat /o/f", "cp /o/f x", "cp .git/f x",
        "rm -rf /o/d/*", "python b", "find . -delete", "source x", "a > f", "a > /o/f", "a $X", "cd d && cat f", "grep x",
        "mkdir x", "a && b", "a | b", "a x | b", "(a)", "ls # note", "A=1; ls", "a {", "CI=1 a b=c", "A=1 python b", "ls && a x b", "a /o/f > f && b",
    ];
    let lines =
        parts.iter().flat_map(|it| [it.to_string(), format!("nice {it}"), format!("xargs {it}"), format!("{it} &")]);
    let paths = ["f", "g", "d/f", "d/g", "e/d/f", ".git/f", "/o/f", "/o/d/f", "/o/g", "~/f", "/x"];
    let with = |call: Call, name: &str| Call { parameters: vec![(name.into(), "x".into())], ..call };
    let mut all: Vec<_> = lines.map(calls::bash).collect();
    all.extend(paths.iter().flat_map(|it| [calls::read(it), calls::write("Write", it), calls::write("Edit", it)]));
    all.extend(
        ["a", "a &", "a && b"]
            .iter()
            .flat_map(|it| [calls::monitor(it), calls::unsandboxed(it), calls::powershell(*it)]),
    );
    all.extend(["a.test", "b.a.test", "c.a.test", "docs.python.org"].map(calls::fetch));
    all.extend(["mcp__a__b", "mcp__a__bc", "mcp__a__c", "Grep", "CronCreate"].into_iter().flat_map(calls::of_tool));
    all.extend(["a", "ab", "b"].iter().flat_map(|it| [calls::skill(it), calls::delegate(it)]));
    all.extend([with(calls::bash("a"), "timeout"), with(calls::delegate("b"), "model")]);
    all
});

fn any_rule() -> impl Strategy<Value = Rule> {
    let text = prop_oneof![
        4 => select(&COMMAND_RULES[..]).prop_map(|it| format!("Bash({it})")),
        3 => ("Read|Edit", select(&PATH_RULES[..])).prop_map(|(tool, it)| format!("{tool}({it})")),
        2 => select(&OTHER_RULES[..]).prop_map(str::to_owned),
    ];
    let action = select(&[Decision::Allow, Decision::Allow, Decision::Ask, Decision::Deny][..]);
    (text, action).prop_map(|(text, action)| Rule { text, action, layer: Layer::Project, file: "s".into(), line: 1 })
}

fn any_rules() -> impl Strategy<Value = Vec<Rule>> {
    prop::collection::vec(any_rule(), 0..9)
}

/// Most numbers change nothing.
fn changed(mut setup: Setup, key: usize) -> Setup {
    match key {
        0..6 => setup.default_mode = modes::ALL[key],
        6 => setup.additional_directories.push("/o/d".into()),
        7 => setup.additional_directories.push("/o".into()),
        8 => setup.block_reads_outside = true,
        9 => setup.block_writes_outside = true,
        10 => setup.deny_instead_of_prompting = true,
        11 => setup.bypass_disabled = true,
        12 => setup.auto_disabled = true,
        13 => setup.auto_during_plan = false,
        14 => setup.classify_all_shell = true,
        15..19 => {
            let excluded_commands = Vec::from_iter((key == 18).then(|| "a *".to_owned()));
            setup.sandbox = Some(Sandbox {
                auto_allow: Some(key > 15),
                allow_unsandboxed: key != 17,
                is_strict: key == 17,
                excluded_commands,
            });
        }
        _ => {}
    }
    if setup.forbids(setup.default_mode) {
        setup.default_mode = modes::DEFAULT;
    }
    setup
}

type Move = (&'static Call, [Mode; 2], Host);

/// The calls that `new` decides more loosely than `old`.
fn loosenings<'a>(old: &'a ClaudePolicy, new: &'a ClaudePolicy) -> impl Iterator<Item = Move> + 'a {
    let pairs = modes::ALL.map(|mode| [mode; 2]).into_iter().chain([[old.default_mode(), new.default_mode()]]);
    let circumstances = pairs.map(|it| (it, Host::Terminal)).chain([([modes::DEFAULT; 2], Host::App)]);
    CALLS.iter().flat_map(move |call| {
        let mut request = Request::new(call, modes::DEFAULT, START, &NoFiles);
        let mut decide = move |policy: &ClaudePolicy, mode, host| {
            (request.mode, request.host) = (mode, host);
            policy.decide(&request).decision
        };
        let looser =
            move |&(modes, host): &([Mode; 2], Host)| decide(new, modes[1], host) < decide(old, modes[0], host);
        circumstances.clone().filter(looser).map(move |(modes, host)| (call, modes, host))
    })
}

fn loosening(old: &ClaudePolicy, new: &ClaudePolicy) -> Option<Move> {
    loosenings(old, new).next()
}

/// The loosenings that `same` and `narrower` leave room for. There are three kinds.
fn is_side_effect(old: &ClaudePolicy, new: &ClaudePolicy, &(call, modes, host): &Move) -> bool {
    let granted = |policy: &ClaudePolicy, mode| {
        let mut request = Request::new(call, mode, START, &NoFiles).hosted_by(host);
        request.as_granted = true;
        policy.decide(&request)
    };
    let (before, after) = (granted(old, modes[0]), granted(new, modes[1]).decision);

    let was_only_held_back = before.decision <= after;

    let directories = new.setup.additional_directories.clone();
    let is_fewer = directories.len() < old.setup.additional_directories.len();
    let without =
        ClaudePolicy::new(Setup { additional_directories: directories, ..old.setup.clone() }, old.rules.clone());
    let went_with_a_directory = is_fewer
        && granted(&without, modes[0]).decision < before.decision
        && granted(new, new.default_mode()).decision != Decision::Allow;

    let only_reached_across_a_pipe = matches!(&call.action, Action::Shell(_, line) if line.contains('|'))
        && old.allows_any_line()
        && before.matched.iter().any(|it| old.rules[it.0].text == "Bash(a * b)" || old.rules[it.0].text == "Bash(* b)");

    was_only_held_back || went_with_a_directory || only_reached_across_a_pipe
}

fn config() -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|it| it.parse().ok()).unwrap_or(32);
    ProptestConfig { rng_seed: RngSeed::Fixed(1), cases, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_call_contradicts_same_or_narrower(
        rules in any_rules(), added in prop::option::of(any_rule()), removed in prop::option::of(any::<Index>()),
        keys in (0..40usize, 0..60usize),
    ) {
        let setup = changed(Setup::new(HOME, START), keys.0);
        let mut others = rules.clone();
        if let Some(removed) = removed.filter(|_| !rules.is_empty()) {
            others.remove(removed.index(rules.len()));
        }
        others.extend(added);
        let (first, second) = (ClaudePolicy::new(setup.clone(), rules), ClaudePolicy::new(changed(setup, keys.1), others));
        for (old, new) in [(&first, &second), (&second, &first)] {
            let change = compare(old, new).change();
            let excuses = new.default_mode() != modes::AUTO;
            let new_access = || loosenings(old, new).find(|it| !(excuses && is_side_effect(old, new, it)));
            prop_assert_eq!((change <= Change::Narrower).then(new_access).flatten(), None);
            prop_assert_eq!((change == Change::Same).then(|| loosening(new, old)).flatten(), None);
            // With auto mode asked for, there is no exception.
            let exact = compare_in(old, new, &modes::ALL).change();
            prop_assert_eq!((exact <= Change::Narrower).then(|| loosening(old, new)).flatten(), None);
        }
    }

    #[test]
    fn deleting_a_covered_rule_changes_no_decision(rules in any_rules(), key in 0..40usize) {
        let setup = changed(Setup::new(HOME, START), key);
        let all = ClaudePolicy::new(setup.clone(), rules.clone());
        let mut overlaps = Overlaps::new(&all);
        for covered in (0..rules.len()).filter(|&at| overlaps.cover(RuleId(at), &|_| true).is_some()) {
            let fewer = ClaudePolicy::new(setup.clone(), [&rules[..covered], &rules[covered + 1..]].concat());
            prop_assert_eq!(loosening(&all, &fewer).or(loosening(&fewer, &all)), None, "{}", rules[covered].text);
        }
    }

    #[test]
    fn no_call_breaks_a_proved_assertion(rules in any_rules(), key in 0..40usize) {
        let policy = ClaudePolicy::new(changed(Setup::new(HOME, START), key), rules);
        let both = |paths: &[&str]| paths.iter().flat_map(|it| ["Write", "Edit"].map(|tool| calls::write(tool, it))).collect();
        let subjects: [(&str, Vec<Call>); 10] = [
            ("Bash(a b *)", ["a b", "a b c"].map(calls::bash).into()),
            ("Bash(a b)", vec![calls::bash("a b")]),
            ("Bash(cat *)", ["cat", "cat f", "cat /o/f"].map(calls::bash).into()),
            ("Bash(rm *)", ["rm f", "rm -rf /"].map(calls::bash).into()),
            ("Read(f)", ["f", "d/f", "f/x"].map(calls::read).into()),
            ("Read(//o/**)", ["/o/f", "/o/d/f", "/o/g"].map(calls::read).into()),
            ("Edit(d/**)", both(&["d/f", "d/g", "e/d/f", "d/.git/f"])),
            ("Edit(//o/f)", both(&["/o/f"])),
            ("WebFetch(domain:*.a.test)", ["b.a.test", "c.a.test"].map(calls::fetch).into()),
            ("mcp__a", vec![Call::new("mcp__a__c", Action::Mcp { server: "a".into(), tool: "c".into() })]),
        ];
        let mode = policy.default_mode();
        for (text, calls) in subjects {
            let subject = subject(text, HOME, START).unwrap();
            let decisions = || calls.iter().map(|it| policy.decide(&Request::new(it, mode, START, &NoFiles)).decision);
            for (claim, is_met) in [
                (Claim::NeverAllowed, decisions().all(|it| it != Decision::Allow)),
                (Claim::AlwaysDenied, decisions().all(|it| it == Decision::Deny)),
                (Claim::AlwaysAllowed, decisions().all(|it| it == Decision::Allow)),
            ] {
                prop_assert!(is_met || prove(&policy, claim, &subject, mode) != Outcome::Holds, "{claim:?} {text}");
            }
        }
    }
}
