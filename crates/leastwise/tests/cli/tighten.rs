//! `tighten`: what goes, what stays, what it proves, and how it edits.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::schema::assert_fits;
use crate::support::Home;
use crate::transcript::{REFUSAL, Transcript, rows};

const LOCAL: &str = "shop/.claude/settings.local.json";
const ONLY_PRUNE: [&str; 2] = ["--no-promote", "--no-deny-pack"];

#[track_caller]
fn tighten(home: &Home, flags: &[&str]) -> Value {
    let run = home.run(&[&["tighten", "--json"], flags].concat());
    assert_eq!(run.code, 0, "{run:#?}");
    assert_fits("tighten", &run.json());
    run.json()
}

#[track_caller]
fn changes(home: &Home, flags: &[&str]) -> Vec<String> {
    rows(&tighten(home, flags)["changes"], &["kind", "rule"])
}

fn home_with(permissions: &Value, commands: &[&str]) -> Home {
    let home = Home::new();
    home.write_json(LOCAL, &json!({"permissions": permissions}));
    commands.iter().fold(Transcript::new(&home, "shop", "s").weeks_of_work(), |log, it| log.ran(it, 1)).save();
    home
}

fn text(home: &Home, file: &str) -> String {
    fs::read_to_string(home.path(file)).unwrap()
}

fn permissions(home: &Home, file: &str) -> Value {
    serde_json::from_str::<Value>(&text(home, file)).unwrap()["permissions"].take()
}

#[test]
fn used_grants_stay_broad_ones_narrow_and_the_rest_go() {
    let secret = format!("ghp_{}", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");
    let with_secret = format!("Bash(GH_TOKEN={secret} gh release list)");
    let allow = json!([
        "Bash(git *)",
        "Bash(cargo test:*)",
        "Bash(cargo test --lib)",
        "Bash(make *)",
        "Write(src/**)",
        "Bash(mv src/a.rs src/b.rs)",
        with_secret,
    ]);
    let commands = ["git commit -m x", "git -C api add .", "cargo test", "cargo test --lib", "mv src/a.rs src/b.rs"];
    let home = home_with(&json!({"allow": allow, "ask": ["Bash(rm *)"], "deny": ["Write(.env)"]}), &commands);
    let report = tighten(&home, &[&ONLY_PRUNE[..], &["--write"]].concat());

    let kinds = ["narrowed", "redundant", "unused", "dead", "one-off", "holds-secret", "dead"];
    assert_eq!(rows(&report["changes"], &["kind"]), kinds);
    let allow = ["Bash(git -C api add *)", "Bash(git commit *)", "Bash(cargo test:*)"];
    assert_eq!(permissions(&home, LOCAL), json!({"allow": allow, "ask": ["Bash(rm *)"], "deny": ["Edit(.env)"]}));
    assert_eq!(rows(&report["proof"]["stricter_calls"], &["after", "rule"]), ["ask | Bash(mv src/a.rs src/b.rs)"]);
    assert_eq!((&report["proof"]["proved"], &report["proof"]["promotions"]), (&json!(true), &json!([])));
    assert!(!report.to_string().contains(&secret));
}

#[test]
fn a_grant_for_all_hosts_narrows_to_the_host_and_not_to_the_login() {
    let home = home_with(&json!({"allow": ["WebFetch"]}), &[]);
    let fetch = json!({"url": "https://ann:pw@docs.shop.dev:8443/a"});
    Transcript::new(&home, "shop", "t").tool("WebFetch", fetch, None).save();
    tighten(&home, &[&ONLY_PRUNE[..], &["--write"]].concat());
    assert_eq!(permissions(&home, LOCAL), json!({"allow": ["WebFetch(domain:docs.shop.dev)"]}));
}

#[test]
fn an_unused_grant_is_deleted_and_never_turned_into_an_ask() {
    let home = home_with(&json!({"allow": ["Bash(make *)", "Bash(make docs *)", "Bash(ls:*)"]}), &["make -j4"]);
    tighten(&home, &[&ONLY_PRUNE[..], &["--write"]].concat());
    assert_eq!(permissions(&home, LOCAL), json!({"allow": ["Bash(make *)"]}));
}

#[test]
fn nothing_goes_for_want_of_use_without_enough_history() {
    let home = Home::new();
    home.write_json(LOCAL, &json!({"permissions": {"allow": ["Bash(make *)", "Bash(git *)", "Bash(mv a/b a/c)"]}}));
    assert_eq!(changes(&home, &["--no-deny-pack", "--min-days", "0"]), [""; 0]);
    Transcript::new(&home, "shop", "s").ran("git add .", 1).save();
    assert_eq!(changes(&home, &ONLY_PRUNE), [""; 0]);
    assert_eq!(changes(&home, &["--no-deny-pack", "--min-days", "0"]).len(), 3);
    Transcript::new(&home, "shop", "t").weeks_of_work().save();
    assert_eq!(changes(&home, &ONLY_PRUNE).len(), 3);
    assert_eq!(changes(&home, &["--no-deny-pack", "--min-days", "30"]), [""; 0]);
    assert_eq!(changes(&home, &["--no-deny-pack", "--no-include-subagents"]), [""; 0]);
}

#[test]
fn managed_committed_and_set_aside_rules_are_left_alone() {
    let home = home_with(&json!({}), &[]);
    let idle = json!({"permissions": {"allow": ["Bash(just *)", "Write(a)"]}});
    home.write_json("../etc/claude-code/managed-settings.json", &idle);
    home.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(task *)", "Write(b)"],}}"#);
    home.permissions(&json!({"allow": ["Bash(make *)"]}));
    assert_eq!(changes(&home, &[]), [""; 0]);
    assert_eq!(changes(&home, &["--include-committed"]), ["unused | Bash(make *)"]);
    home.write_json(".claude.json", &json!({}));
    assert_eq!(changes(&home, &["--include-committed"]), [""; 0]);
}

#[test]
fn a_change_that_would_loosen_is_left_out() {
    let allow = ["Bash(npm run *)", "Edit(*.rs)", "Edit(!src/keys.rs)"];
    let home = home_with(&json!({"allow": allow}), &["npm run deploy", "echo a > src/a.rs"]);
    assert_eq!(changes(&home, &["--no-deny-pack"]), [""; 0]);

    let home = home_with(&json!({"allow": ["Bash(npm run *)"]}), &["npm run test"]);
    assert_eq!(changes(&home, &ONLY_PRUNE), [""; 0]);
    assert_eq!(rows(&tighten(&home, &[])["proof"]["promotions"], &["rule"]), ["Bash(npm run test *)"]);
}

#[test]
fn the_emitted_policy_holds_nothing_refused_or_dangerous_and_passes_the_gate() {
    let home = home_with(&json!({"allow": ["Bash(make *)"]}), &["cat .env"]);
    let mut log = Transcript::new(&home, "shop", "t");
    for command in ["terraform destroy", "kubectl delete pod a"].repeat(3) {
        log.stopped(command, REFUSAL).tool("mcp__db__drop_table", json!({}), Some(REFUSAL));
    }
    for command in ["cargo test", "env a", "xargs a", "ssh a", "uv run a", "python3.12 a", "docker -H x ps"] {
        log.ran(command, 3);
    }
    log.save();
    assert_eq!(home.run(&["audit", "--emit-policy", "policy.json"]).code, 0);
    let policy = permissions(&home, "shop/policy.json");
    assert_eq!(policy["allow"], json!(["Bash(cargo test *)"]));
    for rule in ["Read(.env)", "Read(~/.ssh/**)", "Bash(sudo *)"] {
        assert!(policy["deny"].as_array().unwrap().contains(&rule.into()), "{policy}");
    }
    assert_eq!(rows(&tighten(&home, &[])["proof"]["stricter_calls"], &["after", "rule"]), ["deny | Read(.env)"]);
    home.permissions(&policy);
    assert_eq!(home.run(&["check", "--json", "--fail-on", "info"]).json()["findings"], json!([]));
    assert_eq!(home.run(&["audit", "--emit-policy", ".claude/settings.json"]).code, 2);
}

#[test]
fn the_deny_pack_overrules_no_used_grant_and_promises_nothing_false() {
    let home =
        home_with(&json!({"allow": ["Bash(sudo systemctl restart *)"]}), &["sudo systemctl restart a", "node -e 1"]);
    assert_eq!(rows(&tighten(&home, &[])["not_denied"], &["rule"]), ["Bash(sudo *)"]);
    home.write_json(".claude/settings.json", &json!({"permissions": {"allow": ["Bash(node *)"]}}));
    assert_eq!(changes(&home, &[]), [""; 0]);
}

#[test]
fn writing_keeps_every_other_byte_and_can_be_undone() {
    let lines = |middle: &str| {
        let start = "\u{feff}{\r\n\t\"z\" : 1.50,\r\n\t\"permissions\": {\"allow\": [\"Bash(x)\"]},\r\n\t\"permissions\": {\r\n\t\t\"allow\": [\r\n";
        format!("{start}{middle}\r\n\t\t],\r\n\t\t\"ask\": [ \"Bash(\\u0061)\" ]\r\n\t}}\r\n}}")
    };
    let before = lines("\t\t\t\"Bash(git *)\",\r\n\t\t\t\"Bash(just *)\"");
    let home = home_with(&json!({}), &["git add .", "git commit"]);
    home.write(LOCAL, &before);
    let write = ["tighten", "--no-deny-pack", "--write"];
    assert_eq!(home.run(&write).code, 0);
    let after = lines("\t\t\t\"Bash(git add *)\",\r\n\t\t\t\"Bash(git commit *)\"");
    assert_eq!(text(&home, LOCAL), after);
    #[cfg(unix)]
    {
        let backup = fs::metadata(home.path(".local/state/leastwise/backups/000001.json")).unwrap();
        assert_eq!(std::os::unix::fs::PermissionsExt::mode(&backup.permissions()) & 0o777, 0o600);
    }

    home.write(LOCAL, format!("{after} torn"));
    let refused = home.run(&["tighten", "--undo"]);
    assert!(refused.code == 2 && refused.stderr.contains("has changed since"), "{refused:#?}");
    home.write(LOCAL, &after);
    assert_eq!(home.run(&["tighten", "--undo"]).code, 0);
    assert_eq!(text(&home, LOCAL), before);
    assert_eq!(home.run(&["tighten", "--undo"]).code, 2);
}

#[rustfmt::skip]
const RULES: [&str; 20] = [
    "Bash", "Bash(git *)", "Bash(git commit:*)", "Bash(git push *)", "Bash(git push)", "Bash(npm *)", "Bash(npm run *)",
    "Bash(cargo*)", "Bash(cargo test -p a)", "Bash(cargo test -p b)", "Bash(python3 *)", "Bash(uv run *)", "Bash(sudo *)",
    "Bash(docker *)", "Bash(git * main)", "Read(.env)", "Read(./src/**)", "Read(!src/a)", "Write(src/**)", "WebFetch",
];
#[rustfmt::skip]
const COMMANDS: [&str; 14] = [
    "git add . && git commit -m x", "git push", "git push origin main", "npm run lint", "npm run dev", "npm install a",
    "cargo test -p a", "cargo test -p b", "python3 -m pytest", "python3 -c 1", "uv run a.py", "sudo ls", "docker ps",
    "cd src && cat .env",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, max_shrink_iters: 40, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_second_run_changes_nothing_and_no_finding_is_added(
        allow in prop::collection::vec(prop::sample::select(&RULES[..]), 0..9),
        deny in prop::collection::vec(prop::sample::select(&RULES[1..]), 0..3),
        commands in prop::collection::vec(prop::sample::select(&COMMANDS[..]), 0..24),
    ) {
        let home = home_with(&json!({"allow": allow, "deny": deny}), &commands);
        let findings = || rows(&home.run(&["check", "--json", "--include-local"]).json()["findings"], &["id"]);
        let before = findings();
        tighten(&home, &["--write"]);
        prop_assert_eq!(changes(&home, &[]), [""; 0]);
        prop_assert!(findings().iter().all(|id| before.contains(id)), "{:?} after {:?}", findings(), before);
    }
}

#[cfg(unix)]
#[test]
fn an_emitted_policy_replaces_only_an_earlier_one() {
    let (home, lists) = (Home::new(), r#"{"permissions": {"deny": ["Bash(rm *)"]}}"#);
    home.write("dotfiles/claude.json", lists).write(".claude/README", "").permissions(&json!({}));
    std::os::unix::fs::symlink(home.path("dotfiles/claude.json"), home.path(".claude/settings.json")).unwrap();
    for (file, text, code) in [
        ("dotfiles/claude.json", lists, 2),
        ("blog/.claude/settings.json", lists, 2),
        ("shop/old.json", r#"{"permissions": {}, "model": "opus"}"#, 2),
        ("shop/old.json", r#"{"permissions": {"defaultMode": "plan"}}"#, 2),
        ("shop/old.json", lists, 0),
    ] {
        let run = home.write(file, text).run(&["tighten", "--emit-policy", &format!("../{file}")]);
        let is_kept = std::fs::read_to_string(home.path(file)).unwrap() == text;
        assert_eq!((run.code, is_kept), (code, code == 2), "{file}: {run:?}");
    }
}

#[test]
fn no_rule_is_kept_or_written_that_prints_a_token() {
    let commands = ["gh auth token", "gh pr view 1", "printenv PATH"];
    for (allow, left) in [("Bash(gh *)", json!(["Bash(gh pr view *)"])), ("Bash(gh auth token *)", json!([]))] {
        let home = home_with(&json!({"allow": [allow]}), &commands);
        let report = tighten(&home, &[&ONLY_PRUNE[..], &["--write"]].concat());
        assert_eq!(permissions(&home, LOCAL)["allow"], left);
        assert_eq!(rows(&report["proof"]["stricter_calls"], &["after", "rule"]), [format!("ask | {allow}")]);
    }
    assert_eq!(changes(&home_with(&json!({"allow": ["Bash(printenv PATH)"]}), &commands), &ONLY_PRUNE), [""; 0]);
}
