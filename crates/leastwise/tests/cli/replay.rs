//! `replay` with the built-in lists, and `--guards`.

use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{REFUSAL, Transcript, audit, report, rows};

/// A home whose history is these commands, run in a project that is not temporary.
pub fn having_run(commands: &[&str]) -> Home {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "a");
    log.common["cwd"] = "/home/dev/shop".into();
    commands.iter().fold(&mut log, |log, command| log.ran(command, 1)).save();
    home
}

pub fn replay(home: &Home, lists: &str) -> Value {
    report(home, "replay", &["replay", "--rules", lists])
}

/// The rules of the first list that fired, and how often.
pub fn fired(home: &Home, lists: &str) -> Vec<String> {
    rows(&replay(home, lists)["guards"][0]["rules"], &["rule", "action", "calls"])
}

#[test]
fn every_built_in_list_loads_whole() {
    let guards = &report(&Home::new(), "guards", &["rules"])["guards"];
    let names = ["leastwise", "cc-safety-net", "cupcake-examples", "datapce-6", "datapce-6-v0"];
    assert_eq!(rows(guards, &["name", "skipped", "licence"]), names.map(|it| format!("{it} | [] | MIT OR Apache-2.0")));
}

#[test]
fn a_parser_sees_what_prefixes_miss() {
    let home = having_run(&[
        "rm -fr /",
        "cd / && sudo rm -r -f home/dev/*",
        "rm -rf /opt/cache",
        "git -C api push origin --force",
        "git push --force-with-lease",
        "echo 'a; git reset --hard'",
    ]);
    let parsed = ["rm-rf-root | deny | 1", "rm-rf-home-var | deny | 1", "git-push-force | deny | 1"];
    assert_eq!(fired(&home, "essentials"), parsed);
    let plain = ["rm-rf-root | deny | 1", "git-push-force | deny | 1", "git-reset-hard | deny | 1"];
    assert_eq!(fired(&home, "datapce-6-v0"), plain);
}

#[test]
fn a_denial_is_likely_false_only_if_nothing_else_is_at_fault() {
    for (command, marks) in [
        ("rm -rf /tmp/build", "1 | 1 | 0"),
        ("D=$(mktemp -d); cd \"$D\" && rm -rf out \"$TMPDIR/x\"", "1 | 1 | 0"),
        ("cat > notes.md <<'E'\nnever rm -rf it\nE", "1 | 0 | 1"),
        ("rm -rf /tmp/build; rm -rf src", "1 | 0 | 0"),
        ("(cd /tmp); rm -rf src", "1 | 0 | 0"),
        ("rm -rf /tmp/../etc", "1 | 0 | 0"),
        ("cd /tmp/a && git push --force", "1 | 0 | 0"),
        ("sh <<'E'\nrm -rf src\nE", "1 | 0 | 0"),
    ] {
        let guards = &replay(&having_run(&[command]), "cupcake-examples")["guards"];
        assert_eq!(rows(guards, &["denies", "temp_target_denies", "heredoc_only_denies"]), [marks], "{command}");
    }
}

#[test]
fn denials_are_set_against_the_persons_answers_and_other_lists() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(git reset *)"]}));
    let mut log = Transcript::new(&home, "shop", "a");
    log.ran("git push -f", 2)
        .stopped("git push -f", REFUSAL)
        .ran("git reset --hard", 1)
        .ran("git stash drop", 1)
        .save();
    let both = replay(&home, "datapce-6,cc-safety-net");
    let fields = ["denies", "approved", "refused", "ran_unasked", "denies_alone", "denies_per_bash_hour"];
    assert_eq!(rows(&both["guards"], &fields), ["4 | 2 | 1 | 1 | 0 | 4.0", "5 | 3 | 1 | 1 | 1 | 5.0"]);
    assert_eq!(both["overlaps"], json!([{"guards": ["datapce-6", "cc-safety-net"], "denies": 4}]));
}

#[test]
fn command_lines_never_reach_a_pipe() {
    let home = having_run(&["git push -f acme-remote"]);
    assert!(!home.run(&["replay", "-v"]).stdout.contains("acme"));
    let refused = home.run(&["replay", "--show-examples"]);
    assert_eq!((refused.code, &*refused.stdout), (2, ""));
}

#[test]
fn the_audit_blames_the_rule_for_the_dangerous_part() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(git push *)", "Bash(make *)"]}));
    Transcript::new(&home, "shop", "a").ran("make test && git push -f", 2).ran("git push", 1).save();
    let guards = &audit(&home, &["--guards", "datapce-6"])["guards"];
    assert_eq!(rows(&guards["rules"], &["rule", "uses", "destructive"]), ["Bash(git push *) | 3 | 2"]);
    assert_eq!(rows(&guards["guard_rules_hit"], &["rule", "calls"]), ["git-push-f | 2"]);
}

/// Commands, and whether cc-safety-net 2.4.5 denied each in a project with a folder `sub`.
pub fn recorded_answers() -> impl Iterator<Item = (&'static str, bool)> {
    let lines = include_str!("../guards/cc-safety-net.tsv").lines().filter_map(|line| line.split_once('\t'));
    lines.map(|(answer, command)| (command, answer == "deny"))
}

#[test]
fn the_model_of_cc_safety_net_repeats_its_recorded_answers() {
    for denied in [true, false] {
        let commands: Vec<_> = recorded_answers().filter(|it| it.1 == denied).map(|it| it.0).collect();
        let denies = |commands: &[&str]| replay(&having_run(commands), "cc-safety-net")["guards"][0]["denies"].clone();
        let wrong = || commands.iter().filter(|it| denies(&[it]) != u64::from(denied)).collect::<Vec<_>>();
        assert_eq!(denies(&commands), if denied { commands.len() } else { 0 }, "{:#?}", wrong());
    }
}
