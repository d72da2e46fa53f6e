//! A policy is the `same` as itself. No call is looser after a change that is proved `same` or `narrower`, nor
//! under a policy without a rule that is proved covered. `decide` confirms every example.
//!
//! An input is a syntax, the choices of a few rules and of the side that has each, a file, and calls.
#![no_main]

use leastwise_agents::Agent;
use leastwise_fuzz::{PROJECT, Syntax, decide, parts};
use leastwise_model::{Action, Call, Dialect, Rule, RuleId, Target};
use leastwise_policy::proof::{Change, Overlaps, compare_in};
use leastwise_policy::{NoFiles, Policy, Request};

/// Calls near what each rule covers.
fn calls_about(agent: &dyn Agent, policy: &dyn Policy) -> Vec<Call> {
    let mut calls = Vec::new();
    for (at, rule) in policy.rules().iter().enumerate() {
        calls.extend(
            ["", "x", "a/b c"].map(|filler| agent.typed_call(&rule.text.replace(":*", " *").replace('*', filler))),
        );
        let Some((target, _)) = policy.describe(RuleId(at)).covers else { continue };
        let actions = match target {
            Target::Command(it) | Target::CommandLine(it) => {
                [it.clone(), format!("{it} x"), format!("{it}x"), format!("{it} > x"), format!("timeout 5 {it}")]
                    .map(|line| Action::Shell(Dialect::Bash, line))
                    .into()
            }
            Target::Read(it) => vec![Action::Read(format!("{it}/x")), Action::Read(it)],
            Target::Write(it) => vec![Action::Write(format!("{it}/x")), Action::Write(it)],
            Target::Domain(it) => {
                vec![Action::Fetch(format!("https://{it}/")), Action::Fetch(format!("https://x.{it}/"))]
            }
            Target::Delegate(it) => vec![Action::Delegate(it)],
            Target::Skill(it) => vec![Action::Skill(it)],
            Target::Tool(_) => Vec::new(),
        };
        calls.extend(actions.into_iter().map(|action| agent.call_for(action)));
    }
    calls
}

/// Whether no proof speaks of the call: it lacks its input, or docs/proofs.md lists it among the limits.
fn is_past_limits(call: &Call) -> bool {
    match &call.action {
        Action::Other => true,
        Action::Shell(_, line) => line.contains('|'),
        _ => false,
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(([syntax, choices @ ..], rest)) = input.split_first_chunk::<6>() else { return };
    let (syntax, [file, typed]) = (Syntax::numbered(*syntax), parts(rest));
    let (agent, whole) = (syntax.agent, syntax.read(file).policy);
    let with = |sides: &[u8]| {
        let chooses = |at: usize, it: &u8| usize::from(it / 4) % whole.rules().len() == at && sides.contains(&(it % 4));
        let chosen = whole.rules().iter().enumerate().filter(|(at, _)| choices.iter().any(|it| chooses(*at, it)));
        whole.with_rules(chosen.map(|(_, rule)| rule.clone()).collect())
    };
    let (old, new, both) = (with(&[0, 2, 3]), with(&[1, 2, 3]), with(&[0, 1, 2, 3]));
    let mut calls = calls_about(agent, &*both);
    calls.extend(String::from_utf8_lossy(typed).split('\0').map(|text| agent.typed_call(text)));
    calls.retain(|call| !is_past_limits(call));
    let assert_no_looser = |old: &dyn Policy, new: &dyn Policy| {
        for (call, &mode) in calls.iter().flat_map(|call| agent.modes().iter().map(move |mode| (call, mode))) {
            let [before, after] = [old, new].map(|it| decide(it, call, mode).decision);
            let texts =
                |rules: &[Rule]| rules.iter().map(|it| format!("{} {:?}", it.action, it.text)).collect::<Vec<_>>();
            assert!(
                after >= before,
                "{call:?} in {mode}: {before} to {after}\n{:#?}",
                [old, new].map(|it| texts(it.rules()))
            );
        }
    };

    assert_eq!(compare_in(&*old, &*old, agent.modes()).change(), Change::Same);
    // With every mode named, side effects count too.
    let comparison = compare_in(&*old, &*new, agent.modes());
    if comparison.change() <= Change::Narrower {
        assert_no_looser(&*old, &*new);
    }
    if comparison.change() == Change::Same {
        assert_no_looser(&*new, &*old);
    }
    for example in comparison.loosened.iter().chain(&comparison.tightened) {
        let request =
            |mode| Request::new(&example.call, mode, PROJECT, &NoFiles).hosted_by(example.only_in.unwrap_or_default());
        assert_eq!(old.decide(&request(example.modes[0])).decision, example.before);
        assert_eq!(new.decide(&request(example.modes[1])).decision, example.after);
    }

    let mut overlaps = Overlaps::new(&*both);
    for at in (0..both.rules().len()).filter(|&at| overlaps.cover(RuleId(at), &|_| true).is_some()) {
        let rest = both.with_rules([&both.rules()[..at], &both.rules()[at + 1..]].concat());
        assert_no_looser(&*both, &*rest);
        assert_no_looser(&*rest, &*both);
    }
});
