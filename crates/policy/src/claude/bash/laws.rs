//! What holds for every command line.

use leastwise_model::{Action, Call, Decision, Dialect};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::CommandPattern;
use crate::claude::laws::{any_mode, decide, rule};
use crate::claude::modes;

/// Places where a shell runs the command that stands for `@`.
const PLACES: &[&str] = &[
    "ls; @",
    "@ && ls",
    "ls | @",
    "ls\n@",
    "( @ )",
    "{ @; }",
    "if ls; then @; fi",
    "for f in a; do @; done",
    "echo $( @ )",
    "echo \"a $( @ )\"",
    "cat <( @ )",
    "a=$( @ )",
    "echo ${a:-$( @ )}",
];
const WRAPPERS: &[&str] = &["", "sudo ", "timeout 5 ", "A=1 ", "env A=1 ", "xargs -n1 ", "/usr/bin/"];

fn bash(line: &str) -> Call {
    Call::new("Bash", Action::Shell(Dialect::Bash, line.to_owned()))
}

/// A line that runs `make x` somewhere.
fn hiding_make() -> impl Strategy<Value = String> {
    (select(WRAPPERS), prop::collection::vec(select(PLACES), 0..3)).prop_map(|(wrapper, places)| {
        places.iter().fold(format!("{wrapper}make x"), |inner, place| place.replace('@', &inner))
    })
}

#[test]
fn a_variable_that_keeps_doubling_is_not_followed() {
    let line = format!("a=b; {}echo $a", "a=$a$a; ".repeat(100));
    assert_eq!(decide(&[], &bash(&line), modes::DEFAULT).decision, Decision::Ask);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn a_pattern_means_what_its_regex_means(pattern in r"[ab*]([ab*]| [ab*]){0,4}", command in "[ab]([ab]| [ab]){0,5}") {
        let regex = match pattern.strip_suffix(" *").filter(|head| !head.contains('*')) {
            Some(head) => format!("^{head}( .*)?$"),
            None => format!("^{}$", pattern.replace('*', ".*")),
        };
        prop_assert_eq!(CommandPattern::parse(&pattern).matches(&command), regex::Regex::new(&regex).unwrap().is_match(&command));
    }

    #[test]
    fn a_denied_command_is_denied_wherever_it_hides(line in hiding_make(), mode in any_mode()) {
        let rules = [rule("Bash".into(), Decision::Allow), rule("Bash(make *)".into(), Decision::Deny)];
        prop_assert_eq!(decide(&rules, &bash(&line), mode).decision, Decision::Deny);
    }

    #[test]
    fn rules_for_the_commands_around_it_never_approve_a_command(line in hiding_make()) {
        let rules = ["Bash(echo *)", "Bash(ls:*)", "Bash(cat *)"].map(|text| rule(text.into(), Decision::Allow));
        prop_assert_eq!(decide(&rules, &bash(&line), modes::DEFAULT).decision, Decision::Ask);
    }

    #[test]
    fn any_text_gets_a_reason_that_points_into_it(
        line in r#"((rm|cd|sed|git|grep|xargs|timeout|printf|env|find|\[|a=) )?([aé1*/~.=:#$<>&'"\\;|(){}`\[\] \n-]|\$a|\$\(| -){0,12}"#,
        mode in any_mode(),
    ) {
        let verdict = decide(&[rule("Bash(* a)".into(), Decision::Deny)], &bash(&line), mode);
        prop_assert!(!verdict.reasons.is_empty());
        prop_assert!(verdict.reasons.into_iter().filter_map(|reason| reason.part).all(|part| line.get(part).is_some()));
    }
}
