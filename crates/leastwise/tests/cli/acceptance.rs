//! `check --git-ref` as a required check: only what a branch adds fails, and each failure can be accepted.

use std::fs;

use serde_json::{Value, json};

use crate::schema::assert_fits;
use crate::support::{Home, Run};

const SETTINGS: &str = "shop/.claude/settings.json";
const CONFIG: &str = "shop/leastwise.toml";
const TRUST: &str = "trust_head_config = true\n";
const WAIVER: &str = "[[waiver]]\ncheck = 'allows-interpreter'\nreason = 'dev container'\n";
const ASSERTION: &str = "[assert]\nnever_allowed = ['Bash(git push *)']\n";

/// A repository whose `main` has `permissions` and `config`, with the branch `change` checked out.
pub fn create_repository(permissions: &Value, config: &str) -> Home {
    let home = Home::new();
    if !config.is_empty() {
        home.write(CONFIG, config);
    }
    home.permissions(permissions);
    home.shell("rm -r .git && git init -qb main && git add -A && git commit -qm base && git checkout -qb change");
    home
}

#[track_caller]
fn run_check(home: &Home, flags: &[&str]) -> Value {
    let run = home.run(&[&["check", "--git-ref", "main", "--json"], flags].concat());
    let report = run.json();
    assert_fits("check", &report);
    assert_eq!(run.code, i32::from(report["passed"] == false));
    report
}

#[track_caller]
fn run_accept(home: &Home, flags: &[&str]) -> String {
    let run = home.run(&[&["accept", "--git-ref", "main", "--reason", "reviewed"], flags].concat());
    assert_eq!(run.code, 0, "{run:#?}");
    run.stdout
}

fn list_values(rows: &Value, key: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

fn list_ids(home: &Home) -> Vec<String> {
    list_values(&run_check(home, &[])["changes"], "id")
}

fn merge_branch(home: &Home) {
    home.shell("git add -A && git commit -qm change && git branch -f main");
}

#[test]
fn an_existing_finding_fails_only_when_all_findings_count() {
    let home = create_repository(&json!({"allow": ["Bash(python3 *)", "Bash(make lint)"]}), "");
    home.write(SETTINGS, r#"{"model": "opus", "permissions": {"allow": ["Bash(make lint)", "Bash(python3 *)"]}}"#);
    let report = run_check(&home, &[]);
    assert_eq!((&report["passed"], &report["findings"]), (&json!(true), &json!([])));
    assert_eq!(list_values(&report["existing"], "id"), ["allows-interpreter"]);
    assert!(home.run(&["check", "--git-ref", "main"]).stdout.contains("EXISTING"));
    assert_eq!((home.run(&["check"]).code, &run_check(&home, &["--all-findings"])["passed"]), (1, &json!(false)));

    // Respelling grants the same calls, but the finding is about another rule.
    let report = run_check(home.permissions(&json!({"allow": ["Bash(python3:*)", "Bash(make lint)"]})), &[]);
    assert_eq!(list_values(&report["changes"], "check"), ["allows-interpreter"]);
}

#[test]
fn an_unchanged_unusable_file_or_broken_assertion_blocks_no_unrelated_change() {
    let home = create_repository(&json!({"allow": ["Bash(git push origin)"]}), ASSERTION);
    assert_eq!(list_values(&run_check(&home, &[])["existing"], "id"), ["broken-assertion"]);
    merge_branch(home.write(SETTINGS, "{\"permissions\": "));
    let report = run_check(home.write("shop/README.md", "text"), &[]);
    assert_eq!(report["passed"], true, "{report:#}");
    assert_eq!(run_check(home.write(SETTINGS, "{\"permissions\": {"), &[])["passed"], false);
}

#[test]
fn a_named_settings_file_is_read_from_the_base_too() {
    let home = create_repository(&json!({}), "");
    merge_branch(home.write_json("shop/ci.json", &json!({"permissions": {"allow": ["Bash(python3 *)"]}})));
    assert_eq!(run_check(&home, &["--settings", "ci.json"])["passed"], true);
    for rule in ["Bash(node *)", "Bash(make release)"] {
        home.write_json("shop/ci.json", &json!({"permissions": {"allow": ["Bash(python3 *)", rule]}}));
        assert_eq!(run_check(&home, &["--settings", "ci.json"])["passed"], false, "{rule}");
    }
}

#[test]
fn a_branch_that_is_behind_is_compared_with_the_merge_base() {
    let home = create_repository(&json!({"allow": ["Bash(make *)"]}), "");
    home.shell(
        "git checkout -q main && echo {} > .claude/settings.json && git commit -qam tighten && git checkout -q change",
    );
    assert_eq!(run_check(&home, &[])["baseline"]["name"], "main (merge base)");
    for (flags, expected) in [(&[][..], "same"), (&["--no-merge-base"], "wider")] {
        assert_eq!(run_check(&home, flags)["baseline"]["change"], expected);
        let diff = home.run(&[&["diff", "--git-ref", "main", "--no-history", "--json"], flags].concat());
        assert_eq!(diff.json()["change"], expected);
    }
}

#[test]
fn an_id_ignores_formatting_and_unrelated_rules() {
    let home = create_repository(&json!({}), "");
    let ids = list_ids(home.permissions(&json!({"allow": ["Bash(make lint)"]})));
    // Stored acceptances depend on this value.
    assert_eq!(ids, ["LW-0b0a489045fc11cc60c2ab775ba2e14c"]);
    home.write(
        SETTINGS,
        "\r\n{\"permissions\":{\"deny\":[\"Bash(rm *)\"],\r\n\"allow\":[\"Bash(make docs)\",\"Bash(make lint)\"]}}",
    );
    let report = run_check(&home, &["--accept", &ids[0]]);
    assert_eq!(
        list_values(&report["changes"], "change"),
        ["added allow `Bash(make docs)`", "added allow `Bash(make lint)`"]
    );
    assert_eq!((&report["passed"], &report["changes"][1]["accepted"]), (&json!(false), &json!(true)));
}

#[test]
fn an_id_accepts_no_other_change() {
    let hook = |command| json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}});
    let rules = |allow: &[&str], deny: &[&str]| json!({"permissions": {"allow": allow, "deny": deny}});
    let directories = |list: &[&str]| json!({"permissions": {"additionalDirectories": list}});
    for (base, reviewed, swapped) in [
        (json!({}), hook("./a"), hook("./b")),
        (json!({}), directories(&["/srv/a"]), directories(&["/srv/a", "/srv/b"])),
        (json!({}), rules(&["Bash(PGPASSWORD=hunter2 psql)"], &[]), rules(&["Bash(PGPASSWORD=hunter3 psql)"], &[])),
        (json!({}), rules(&["Bash(make *)"], &["Bash(make deploy *)"]), rules(&["Bash(make *)"], &[])),
        (rules(&[], &["Bash(make *)"]), rules(&[], &["Bash(make deploy *)"]), rules(&[], &[])),
    ] {
        let home = create_repository(&json!({}), TRUST);
        merge_branch(home.write_json(SETTINGS, &base));
        let output = run_accept(home.write_json(SETTINGS, &reviewed), &[]);
        assert!(!(output + &fs::read_to_string(home.path(CONFIG)).unwrap()).contains("hunter"));
        assert_eq!(run_check(&home, &[])["passed"], true, "{reviewed}");
        assert_eq!(run_check(home.write_json(SETTINGS, &swapped), &[])["passed"], false, "{swapped}");
    }
}

#[test]
fn every_kind_of_failure_passes_once_accepted() {
    let always_allowed = "[assert]\nalways_allowed = ['Bash(make lint)']\n";
    let hook = r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "./review"}]}]}}"#;
    for (config, file, content, expected_check) in [
        ("", SETTINGS, r#"{"permissions": {"allow": ["Bash(git push *)", "Bash(node *)"]}}"#, "wider-than-baseline"),
        ("", SETTINGS, "{", "unusable-settings"),
        ("", "shop/api/.codex/config.toml", "sandbox_mode = 'danger-full-access'", "wider-than-baseline"),
        ("", SETTINGS, hook, "maybe-wider-than-baseline"),
        (ASSERTION, SETTINGS, hook, "unproved-assertion"),
        (always_allowed, SETTINGS, "{}", "broken-assertion"),
        (ASSERTION, CONFIG, "", "weakened-config"),
        ("", CONFIG, WAIVER, "weakened-config"),
        ("", CONFIG, TRUST, "weakened-config"),
        ("not toml", CONFIG, "", "weakened-config"),
    ] {
        let home = create_repository(&json!({"allow": ["Bash(make lint)"]}), config);
        let report = run_check(home.write(file, content), &[]);
        assert!(list_values(&report["findings"], "id").iter().any(|id| id == expected_check), "{report:#}");
        let text = home.run(&["check", "--git-ref", "main"]).stdout;
        let ids = text.lines().find_map(|line| line.trim().strip_prefix("--accept ")).unwrap();
        assert_eq!(run_check(&home, &["--accept", ids])["passed"], true, "{content}");
        if file != CONFIG {
            home.write(CONFIG, format!("{TRUST}{config}"))
                .shell("git add leastwise.toml && git commit -qm trust && git branch -f main");
            let text = home.run(&["check", "--git-ref", "main"]).stdout;
            home.shell(text.lines().find(|line| line.trim().starts_with("leastwise accept")).unwrap());
            assert_eq!(run_check(&home, &[])["passed"], true, "{content}");
        }
    }
}

#[test]
fn a_branch_cannot_excuse_itself_unless_the_base_trusts_it() {
    for (base_config, is_trusted) in [("", false), (TRUST, true)] {
        let home = create_repository(&json!({"allow": ["Bash(python3 *)"]}), &format!("{base_config}{ASSERTION}"));
        let report = run_check(home.write(CONFIG, format!("{TRUST}{WAIVER}")), &["--all-findings"]);
        assert_eq!((&report["passed"], report["waived"] != json!([])), (&json!(is_trusted), is_trusted), "{report:#}");
        assert!(list_values(&report["changes"], "change").contains(&"removed never_allowed `Bash(git push *)`".into()));
        run_accept(home.permissions(&json!({"allow": ["Bash(git push origin)"]})), &[]);
        let report = run_check(&home, &[]);
        assert_eq!(report["passed"], is_trusted);
        assert_eq!(list_values(&report["findings"], "id").contains(&"broken-assertion".into()), !is_trusted);
    }
}

#[test]
fn a_config_that_the_branch_shadows_or_names_is_still_read_from_the_base() {
    let home = create_repository(&json!({}), ASSERTION);
    merge_branch(home.write("shop/api/.claude/settings.json", "{}").write("shop/ci/gate.toml", ASSERTION));
    home.write("shop/api/leastwise.toml", "").write("shop/ci/gate.toml", "").write("provided.toml", WAIVER);
    for flags in [["--project-root", "api"], ["--config", "ci/gate.toml"]] {
        assert_eq!(list_values(&run_check(&home, &flags)["changes"], "check"), ["weakened-config"]);
    }
    assert_eq!(run_check(&home, &["--config", "../provided.toml"])["passed"], true);
}

#[test]
fn an_old_branch_cannot_use_trust_that_the_target_has_revoked() {
    let home = create_repository(&json!({}), TRUST);
    run_accept(home.permissions(&json!({"allow": ["Bash(make lint)"]})), &[]);
    home.shell("git commit -qam widen && git checkout -q main && git rm -q leastwise.toml && git commit -qm revoke && git checkout -q change");
    assert_eq!(run_check(&home, &[])["passed"], false);
}

#[test]
fn an_acceptance_merged_ahead_of_its_change_holds_until_it_expires() {
    let home = create_repository(&json!({}), "");
    let id = list_ids(home.permissions(&json!({"allow": ["Bash(make lint)"]}))).remove(0);
    assert!(run_accept(&home, &["--expires", "2999-01-01"]).contains(&format!("--accept {id}")));
    home.shell("git commit -qam widen && git checkout -qb approval main");
    assert_eq!(list_ids(&home), [id.as_str()]);
    assert_eq!(run_check(&home, &["--accept", &id])["passed"], true);
    merge_branch(&home);
    let config = fs::read_to_string(home.path(CONFIG)).unwrap();
    assert_eq!(run_check(home.write(CONFIG, config.replace("2999", "3001")), &[])["passed"], false);
    home.shell("git checkout -qf change");
    assert_eq!(run_check(&home, &[])["passed"], true);
    assert_eq!(
        Run::of(home.command(&["check", "--git-ref", "main"]).env("LEASTWISE_NOW", "2999-01-02T00:00:00Z"), "").code,
        1
    );
}

#[test]
fn a_reverted_change_needs_a_new_acceptance() {
    let (home, wider) = (create_repository(&json!({}), TRUST), json!({"allow": ["Bash(make lint)"]}));
    for _ in 0..2 {
        assert_eq!(run_check(home.permissions(&wider), &[])["passed"], false);
        run_accept(&home, &[]);
        assert_eq!(run_check(&home, &[])["passed"], true);
        merge_branch(&home);
        merge_branch(home.permissions(&json!({})));
    }
}

#[test]
fn accept_keeps_the_existing_text_and_is_idempotent() {
    for original in [
        "\u{feff}# Owners: @security\r\nversion=1\r\n\r\n[assert]   # none yet\r\n# last line",
        "accept = [] # inline\n",
    ] {
        let home = create_repository(&json!({}), original);
        home.permissions(&json!({"allow": ["Bash(echo \"it's\" > a)", "Bash(make lint)", "Bash(make docs)"]}));
        let ids = list_ids(&home);
        let read_config = || fs::read_to_string(home.path(CONFIG)).unwrap();
        run_accept(&home, &[&ids[1]]);
        assert_eq!(read_config().matches("LW-").count(), 1);
        run_accept(&home, &[]);
        let edited = read_config();
        assert!(ids.iter().all(|id| edited.matches(id).count() == 1), "{edited}");
        if original.contains('\r') {
            assert!(edited.starts_with(original) && !edited.replace("\r\n", "").contains('\n'), "{edited:?}");
        } else {
            assert!(edited.ends_with("] # inline\n"), "{edited}");
        }
        assert!(run_accept(&home, &[]).contains("already records") && read_config() == edited);
    }
}

#[test]
fn invalid_acceptances_are_errors_and_a_shared_report_has_no_id() {
    let home = create_repository(&json!({}), "");
    assert!(run_accept(&home, &[]).contains("Nothing to accept"));
    let id = list_ids(home.permissions(&json!({"allow": ["Bash(make lint)"]}))).remove(0);
    let other_id = format!("LW-{}", "0".repeat(32));
    for arguments in [
        &["check", "--git-ref", "main", "--accept", "LW-12"][..],
        &["check", "--accept", &id],
        &["accept", "--git-ref", "main", "--reason", " "],
        &["accept", "--git-ref", "main", "--reason", "a", "--expires", "2001-01-01"],
        &["accept", "--git-ref", "main", "--reason", "a", &other_id],
    ] {
        assert_eq!((home.run(arguments).code, home.path(CONFIG).exists()), (2, false), "{arguments:?}");
    }
    assert!(
        home.run(&["check", "--git-ref", "main", "--accept", &other_id]).stderr.contains("matches no current change")
    );
    home.write(CONFIG, format!("[[accept]]\nid = '{id}'\nreason = 'private'\n"));
    for format in ["table", "json", "sarif", "html"] {
        let run = home.run(&["check", "--git-ref", "main", "--share", "--format", format]);
        assert!(run.code == 1 && !run.stdout.contains("LW-") && !run.stdout.contains("make lint"), "{run:#?}");
    }
    let run = home.write(CONFIG, "\n[[accept]]\nid = 'LW-1'\nreason = 'a'\n").run(&["check"]);
    assert!(run.code == 2 && run.stderr.contains("line 2: invalid `id`"), "{run:#?}");
}
