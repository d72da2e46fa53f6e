//! The parse never loses a command without saying so.

use leastwise_shell::{Fault, Joint, RedirectKind, Script};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn commands(line: &str) -> Vec<String> {
    let words = |command: &leastwise_shell::Command<'_>| {
        command.words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ")
    };
    Script::parse(line).commands.iter().map(words).collect()
}

/// Places where a shell runs the command that stands for `@`.
const HIDING_PLACES: &[&str] = &[
    "a; @",
    "a && @",
    "a | @",
    "a\n@",
    "( @ )",
    "{ @; }",
    "if a; then @; fi",
    "while @; do a; done",
    "for f in $( @ ); do a; done",
    "case a in a) @;; esac",
    "f() { @; }",
    "a $( @ )",
    "a \"$( @ )\"",
    "a <( @ )",
    "a ${b:-$( @ )}",
    "a ${b#${b#${b#${b#${b#${b#$( @ )}}}}}}",
    "a $(( 1 + $( @ ) ))",
    "[[ -f $( @ ) ]]",
    "b=$( @ )",
    "b=(1 $( @ ))",
    "export b=$( @ )",
    "a > \"$( @ )\"",
    "a <<< $( @ )",
    "a ')' \")\"; @",
    "case b in b) a;; esac; @",
    "a {b; @",
    "a b{c{d; @; }}",
    "b={c; @",
    "b=({c); @",
    "a $((@) )",
    "a ${b:-<( @ )}",
    "a ${ @; }",
    "b=(<( @ ))",
];

#[test]
fn quotes_and_escapes_are_removed_and_expansions_kept() {
    assert_eq!(commands(r#"'gi't "a \"b\" $c" d\ e $'f\x41\n' g\"#), ["git a \"b\" $c d e fA\n g\\"]);
}

#[test]
fn a_brace_inside_a_word_is_a_letter() {
    for (line, expected) in [
        ("bash -c 'awk '{print $1}' x'", &["bash -c awk {print $1} x"][..]),
        ("echo {a; rm x", &["echo {a", "rm x"]),
        ("echo {; rm x; echo }", &["echo {", "rm x", "echo }"]),
        ("{ echo ${a} b}c {d,e}'f' ]g; }", &["echo ${a} b}c {d,e}f ]g"]),
        (r#"echo ${a:-"}"} {b; rm x"#, &[r#"echo ${a:-"}"} {b"#, "rm x"]),
    ] {
        assert_eq!(commands(line), expected);
        assert_eq!(Script::parse(line).fault, None, "{line}");
    }
}

#[test]
fn a_heredoc_runs_commands_only_if_its_delimiter_is_unquoted() {
    assert_eq!(commands("cat <<E; next\n$(rm a) `rm b`\nE"), ["rm a", "rm b", "cat", "next"]);
    assert_eq!(commands("cat <<'E'\n$(rm a)\nE"), ["cat"]);
    for inside in ["echo ')'; rm a", "b # )\nrm a", "b \\); rm a", "case b in b) rm a;; esac"] {
        assert!(commands(&format!("cat <<E\n$({inside})\nE")).contains(&"rm a".to_owned()), "{inside}");
    }
}

#[test]
fn operators_and_redirections_are_told_apart() {
    let script = Script::parse("time a 2>&1 >f | b &>>g && c <h");
    let seen = script.commands.iter().map(|it| (it.joint, it.redirects.iter().map(|it| it.kind).collect::<Vec<_>>()));
    let expected = [
        (Joint::Start, vec![RedirectKind::Duplicate, RedirectKind::Write]),
        (Joint::Pipe, vec![RedirectKind::Append]),
        (Joint::And, vec![RedirectKind::Read]),
    ];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
    assert_eq!(script.commands[0].words[0].raw, "time");
}

#[test]
fn a_line_cut_short_keeps_its_commands_and_is_marked() {
    for (line, fault) in [("rm a &&", Fault::Syntax), ("rm 'a", Fault::UnclosedQuote), ("rm a (b)", Fault::Syntax)] {
        assert_eq!((Script::parse(line).fault, &*commands(line)[0]), (Some(fault), "rm a"), "{line}");
    }
    for line in ["a `b \\`c\\``", "a $(if)", "a ${b; c", "a b=(c; d", "a <<E\n$\\\n(b)\nE", "a <<E\nE\\\n\nb\nE"] {
        assert_eq!(Script::parse(line).fault, Some(Fault::Syntax), "{line}");
    }
}

#[test]
fn a_list_that_never_closes_is_marked_across_blanks_but_not_across_lines() {
    for (line, fault) in [("a b= (c; d", true), ("a b= \\\n(c; d", true), ("a b\n(c; d)", false)] {
        assert_eq!(Script::parse(line).fault.is_some(), fault, "{line}");
    }
}

#[test]
fn a_group_may_start_a_line() {
    for line in ["a\n(b)", "a\n  ( b )\n(c)", "a\n{ b; }", "a\n((b))", "a\n( (b) )", "a\n{\nb\n}"] {
        assert_eq!(Script::parse(line).fault, None, "{line}");
    }
}

#[test]
fn a_test_ends_only_at_a_word_of_its_own() {
    assert_eq!(Script::parse(r#"[[ -f "a"]]b"#).fault, Some(Fault::Syntax));
    for line in [r#"[[ -f "a" ]] && b"#, "[[ (a)]]", "[[ a =~ [[:digit:]] ]] > b"] {
        assert_eq!(Script::parse(line).fault, None, "{line}");
    }
}

#[test]
fn a_character_of_several_bytes_is_never_cut_in_two() {
    let line = "\"\"\"\"\"\\\"`€`";
    assert!(Script::parse(line).commands.iter().all(|it| line.get(it.span.clone()).is_some()));
    assert_eq!(commands("é=1 $é 'ü' <<É\nÈ\nÉ\nrm →"), ["é=1 $é ü", "rm →"]);
}

#[test]
fn a_line_past_the_limits_is_refused() {
    for line in ["$((".repeat(300), "a <(".repeat(300), "time ".repeat(300), "a".repeat(1 << 21)] {
        assert_eq!(Script::parse(&line).fault, Some(Fault::OverLimit));
    }
}

#[test]
fn a_line_that_would_stall_the_parser_is_refused() {
    let nested = |depth| format!("{}a{}", "a ${b:-$(".repeat(depth), ")}".repeat(depth));
    let late_end = format!("a <<E\n$(a '{}{}')\nE", "b".repeat(10_000), ")".repeat(250));
    for line in [nested(45), "${a:-$(".repeat(45), "$(a)".repeat(25_000), "{)".repeat(300), late_end] {
        assert_eq!(Script::parse(&line).fault, Some(Fault::OverLimit), "{}", &line[..20]);
    }
    for line in [nested(6), "a ${b:-$(c)};".repeat(100)] {
        assert_eq!(Script::parse(&line).fault, None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_nested_command_is_found_or_the_line_is_marked(places in prop::collection::vec(prop::sample::select(HIDING_PLACES), 1..4)) {
        let line = places.iter().fold("rm x".to_owned(), |inner, place| place.replace('@', &inner));
        prop_assert!(commands(&line).contains(&"rm x".to_owned()) || Script::parse(&line).fault.is_some(), "{line}");
    }

    #[test]
    fn every_span_lies_in_the_line(line in "[a é$(){}`'\"\\\\<>|&;#=\n]{0,14}") {
        for command in Script::parse(&line).commands {
            prop_assert!(line.get(command.span).is_some());
            for word in command.words.iter().chain(command.redirects.iter().map(|redirect| &redirect.target)) {
                prop_assert_eq!(line.get(word.span()), Some(word.raw));
                prop_assert!(word.expansions.iter().all(|it| word.text.get(it.in_text.clone()).is_some()));
            }
        }
    }
}
