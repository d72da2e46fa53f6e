//! `audit`: the status of each rule, what is missing, and what the report keeps to itself.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Home, Run};
use crate::transcript::{REFUSAL, Transcript, audit, rows};

fn personal(home: &Home, permissions: &Value) {
    home.write_json(".claude/settings.json", &json!({"permissions": permissions}));
}

fn statuses(report: &Value) -> Vec<String> {
    rows(&report["rules"], &["rule", "status", "uses"])
}

#[test]
fn a_rule_is_used_only_by_calls_in_its_own_project() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(make *)", "Bash(go test *)"]})).write("blog/a.txt", "");
    personal(&home, &json!({"allow": ["Bash(cargo test *)"]}));
    let mut shop = Transcript::new(&home, "shop", "s");
    // The shell has moved, and the session still belongs to the directory that its folder is named after.
    shop.common["cwd"] = home.path("shop/api").to_str().into();
    shop.weeks_of_work().ran("cargo test", 1).ran("go test", 1).save();
    Transcript::new(&home, "blog", "t").ran("make site", 1).ran("cargo test", 1).save();
    Transcript::new(&home, "shop/.claude/worktrees/gone", "u").ran("go test", 1).save();
    Transcript::new(&home, "gone", "v").ran("make", 1).ran("cargo test", 1).save();
    let report = audit(&home, &[]);
    assert_eq!(
        statuses(&report),
        ["Bash(make *) | unused | 0", "Bash(go test *) | used | 2", "Bash(cargo test *) | used | 3"]
    );
    let mut projects = rows(&report["projects"], &["directory", "settings"]);
    projects.sort();
    assert_eq!(
        projects,
        ["~/blog | own", "~/gone | unknown", "~/shop | own", "~/shop/.claude/worktrees/gone | main-checkout"]
    );
}

#[test]
fn an_allow_rule_gets_no_credit_for_a_denied_call() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(git *)"], "ask": ["Bash(git push *)"], "deny": ["Bash(git push -f *)"]}));
    let mut log = Transcript::new(&home, "shop", "s");
    // The second was denied by a rule that has since been removed.
    log.ran("git push -f origin", 1)
        .stopped("git gc", "Permission to use Bash with command git gc has been denied.")
        .save();
    let uses = rows(&audit(&home, &[])["rules"], &["action", "uses"]);
    assert_eq!(uses, ["allow | 0", "ask | 0", "deny | 1"]);
    log.ran("git push origin", 1).save();
    let report = audit(&home, &[]);
    assert_eq!(rows(&report["rules"], &["action", "uses"]), ["allow | 1", "ask | 1", "deny | 1"]);
    assert_eq!(report["prompts"]["beyond_rules"], json!([{"reason": "an ask rule matches", "prompts": 1}]));
}

#[test]
fn calls_count_as_uses_in_every_mode_and_as_prompts_only_where_a_person_was_asked() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(python3 *)"]}));
    let mut log = Transcript::new(&home, "shop", "s");
    for mode in ["default", "bypassPermissions", "auto"] {
        log.prompt(mode).ran("python3 a.py", 1).ran("cargo test", 1);
    }
    log.save();
    let report = audit(&home, &[]);
    assert_eq!(statuses(&report), ["Bash(python3 *) | used | 3"]);
    assert_eq!(rows(&json!([report["prompts"]]), &["recorded", "inferred", "classifier_reviews"]), ["0 | 1 | 2"]);
}

#[test]
fn an_accepted_plan_ends_plan_mode() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Edit(src/**)"]}));
    let mut log = Transcript::new(&home, "shop", "s");
    log.prompt("plan")
        .tool("ExitPlanMode", json!({}), None)
        .tool("Edit", json!({"file_path": "src/a.rs"}), None)
        .save();
    let report = audit(&home, &[]);
    assert_eq!((&report["totals"]["calls_in_assumed_mode"], &report["rules"][0]["uses"]), (&json!(1), &json!(1)));
}

#[test]
fn a_rule_is_unused_only_on_enough_evidence() {
    let home = Home::new();
    personal(&home, &json!({"allow": ["Bash(make *)"], "deny": ["WebSearch"]}));
    let reasons = |flags| rows(&audit(&home, flags)["rules"], &["status", "reason"]);
    let (short, traceless) = ("unknown | too little history", "unknown | it can work without leaving a call");
    assert_eq!(reasons(&[]), [short, traceless]);
    Transcript::new(&home, "shop", "s").ran("pwd", 60).save();
    assert_eq!(reasons(&[]), [short, traceless]);
    Transcript::new(&home, "shop", "s").weeks_of_work().save();
    assert_eq!(reasons(&[]), ["unused | null", traceless]);
    assert_eq!(reasons(&["--project", "shop"])[0], "unknown | it also applies to projects that were left out");
}

#[test]
fn a_rule_that_git_shows_to_be_new_is_not_unused() {
    let home = Home::new();
    let git = |date: &str, arguments: &[&str]| {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_COMMITTER_DATE", date);
        git.current_dir(home.path("shop"))
            .args(["-c", "user.name=a", "-c", "user.email=a@example.com"])
            .args(arguments);
        assert!(git.output().unwrap().status.success());
    };
    git("", &["init"]);
    for (date, allow) in
        [("2026-02-01T00:00:00Z", json!(["Bash(a *)"])), ("2026-03-19T00:00:00Z", json!(["Bash(a *)", "Bash(b *)"]))]
    {
        home.permissions(&json!({"allow": allow}));
        git(date, &["add", "."]);
        git(date, &["commit", "-m", "Allow"]);
    }
    Transcript::new(&home, "shop", "s").weeks_of_work().save();
    assert_eq!(statuses(&audit(&home, &[])), ["Bash(a *) | unused | 0", "Bash(b *) | unknown | 0"]);

    // In a file that has not changed since, no rule is new, however it is spelled.
    home.write("shop/.claude/settings.json", r#"{"permissions": {"allow": ["Bash(c\/d *)"]}}"#);
    git("2026-02-02T00:00:00Z", &["commit", "--all", "--amend", "--no-edit"]);
    assert_eq!(statuses(&audit(&home, &[])), ["Bash(c/d *) | unused | 0"]);
}

#[test]
fn shadowed_and_redundant_rules_name_the_rule_that_covers_them() {
    let home = Home::new();
    let allow =
        ["go test *", "go test:*", "go test -v ./...", "go*", "git push origin", "find *", "find . -delete", "cat a"];
    let allow = allow.map(|pattern| format!("Bash({pattern})"));
    personal(&home, &json!({"allow": allow, "ask": ["Bash(git push *)"]}));
    // One project's deny leaves a personal rule alive elsewhere, and teammates lack one's personal rules.
    home.permissions(&json!({"allow": ["Bash(go vet *)"], "deny": ["Bash(cat *)"]}));
    let report = audit(&home, &[]);
    let covered = report["rules"].as_array().unwrap().iter().filter(|row| !row["covered_by"].is_null());
    let covered: Vec<_> =
        covered.map(|it| format!("{} {} {}", it["rule"], it["status"], it["covered_by"]["rule"])).collect();
    assert_eq!(
        covered,
        [
            r#""Bash(go test *)" "unknown" "Bash(go*)""#,
            r#""Bash(go test:*)" "unknown" "Bash(go test *)""#,
            r#""Bash(go test -v ./...)" "unknown" "Bash(go test *)""#,
            r#""Bash(git push origin)" "dead" "Bash(git push *)""#,
        ]
    );
}

#[test]
fn flags_say_what_a_rule_lets_through() {
    let home = Home::new();
    let allow = ["Bash(ls *)", "Bash(npm run *)", "Bash(rm *)", "Bash(git *)", "Bash(mv a/b.rs a/c.rs)"];
    personal(&home, &json!({"allow": allow, "deny": ["Bash(sudo *)"]}));
    assert_eq!(
        rows(&audit(&home, &[])["rules"], &["flags"]),
        [
            "[]",
            r#"["runner","dropped-in-auto"]"#,
            r#"["destructive"]"#,
            r#"["any-subcommand","runner","destructive"]"#,
            r#"["one-off"]"#,
            "[]"
        ]
    );
}

#[test]
fn only_the_parts_that_prompt_are_missing() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(echo *)"]}));
    let mut log = Transcript::new(&home, "shop", "s");
    log.ran("grep a b | head -3; ls", 3)
        .ran("timeout 9 cargo test -q 2>&1 | tail -1", 4)
        .ran("cargo test a && cargo test b", 1);
    log.ran("echo $(rm -rf x)", 1)
        .ran("echo x > ~/.bashrc", 1)
        .ran("LD_PRELOAD=x echo a", 1)
        .ran("(cd api && make)", 1)
        .save();
    let report = audit(&home, &[]);
    assert_eq!(report["prompts"]["inferred"], 9);
    assert_eq!(rows(&report["missing"], &["what", "prompts"])[0], "cargo test | 5");
    assert_eq!(rows(&report["suggestions"], &["rule"]), ["Bash(cargo test *)"]);
    assert!(
        rows(&report["missing"], &["what"]).iter().all(|what| !what.starts_with(['(', 'g', 'h', 'l', 't'])),
        "{report:#}"
    );
}

#[test]
fn nothing_refused_or_dangerous_is_advised() {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "s");
    for command in [
        "python3 a.py",
        "uv run a.py",
        "docker -H x ps",
        "rm -rf dist",
        "git push",
        "ssh a ls",
        "./own.sh",
        "export A=1",
        "make",
    ] {
        log.ran(command, 5);
    }
    log.ran("cargo test", 20).stopped("cargo test --release", REFUSAL).ran("cargo build", 3);
    for tool in ["mcp__db__drop_table", "mcp__db__list_tables"].repeat(3) {
        log.tool(tool, json!({}), None).stopped("terraform destroy", REFUSAL);
    }
    log.save();
    let report = audit(&home, &[]);
    assert_eq!(
        rows(&report["suggestions"], &["rule"]),
        ["Bash(cargo test)", "Bash(cargo build *)", "mcp__db__list_tables"]
    );
    assert_eq!(rows(&report["refused"], &["what", "refused", "rule"]), ["terraform destroy | 6 | null"]);
}

#[test]
fn a_recorded_decision_outranks_ours_and_the_difference_is_shown() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(make *)"]}));
    let message = json!({"content": [{"type": "tool_result", "tool_use_id": "a", "content": "ok"}]});
    let decision = json!({"decision": "accept", "source": "user_temporary"});
    let mut log = Transcript::new(&home, "shop", "s");
    log.call("a", "Bash", json!({"command": "make"}));
    log.record(json!({"type": "user", "message": message, "permissionDecision": decision})).save();
    let report = audit(&home, &[]);
    assert_eq!(rows(&report["agreement"]["differences"], &["recorded", "decided", "calls"]), ["ask | allow | 1"]);
    assert_eq!(rows(&json!([report["prompts"]]), &["recorded", "settled"]), ["1 | 1"]);
}

#[test]
fn a_discarded_file_comes_first_and_its_rules_are_not_for_removal() {
    let home = Home::new();
    home.write("shop/.claude/settings.json", r#"{"permissions": {"allow": ["Bash(make *)"],}}"#);
    let report = home.run(&[]).stdout;
    assert!(
        report.contains("WHAT TO DO\n  - Fix ~/shop/.claude/settings.json (line 1") && !report.contains("Remove"),
        "{report}"
    );
}

#[test]
fn no_format_shows_what_is_private() {
    let home = Home::new();
    let token = ["gh", "p_", "Zq8Lm2Xv7Kd4Rt9Bw3Nc6Hy1Fs5Pj0GaUeTo"].concat();
    let own = home.path("").to_str().unwrap().trim_end_matches('/').to_owned();
    let rule = format!("Bash(acme-deploy --token {token} ann@example.org {own}/a)");
    home.permissions(&json!({"allow": [rule, "mcp__acme__get_a"]}));
    let mut log = Transcript::new(&home, "shop", "s\u{1b}[2J");
    for command in [
        "DB_PASSWORD=hunter2x psql",
        "mysql -phunter2x",
        "go test hunter2x",
        "\u{1b}[31macme-run",
        &format!("{own}/acme-run"),
        &token,
    ] {
        log.ran(command, 3);
    }
    log.tool("WebFetch", json!({"url": "https://ann:hunter2x@acme.example/hunter2x"}), None).save_as("s.jsonl");
    for format in ["table", "json", "tsv", "markdown"] {
        for share in [false, true] {
            let run =
                home.run(&[&["--verbose", "--format", format][..], if share { &["--share"] } else { &[] }].concat());
            assert_eq!(run.code, 0, "{run:#?}");
            let names = if share { &["acme", "shop"][..] } else { &[] };
            for private in [&token, "ann@", &own, "hunter2x", "\u{1b}"].iter().chain(names) {
                assert!(!run.stdout.contains(private), "{private} in {}", run.stdout);
            }
        }
    }
}

#[test]
fn many_wildcards_and_huge_commands_do_not_stall() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(a *a *a *a *a *a *a *a *b)"]}));
    let mut log = Transcript::new(&home, "shop", "s");
    log.ran(&"a ".repeat(120), 1)
        .ran(&"x".repeat(1 << 20), 1)
        .ran(&format!("cat <<E\n{}E", "line\n".repeat(3000)), 1)
        .save();
    assert_eq!(audit(&home, &[])["totals"]["calls"], 3);
}

#[test]
fn the_report_stays_short_with_many_rules_and_projects() {
    let home = Home::new();
    personal(&home, &json!({"allow": (0..300).map(|n| format!("Bash(tool{n} *)")).collect::<Vec<_>>()}));
    for n in 0..30 {
        Transcript::new(&home, &format!("p{n}"), &format!("s{n}")).weeks_of_work().ran(&format!("other{n}"), 2).save();
    }
    let lines = |flags| Run::of(home.command(flags).env("COLUMNS", "100"), "").stdout.lines().count();
    assert!(lines(&[]) <= 45 && lines(&["--verbose"]) > 360);
}

#[test]
fn the_demo_shows_every_status_and_never_ages() {
    let home = Home::empty();
    let report = audit(&home, &["--demo", "--since", "30d"]);
    assert_eq!(report, audit(&home, &["--demo"]));
    let statuses = rows(&report["rules"], &["status"]);
    assert!(["used", "unused", "unknown", "dead"].iter().all(|status| statuses.iter().any(|it| it == status)));
    assert_eq!(report["agreement"]["differences"], json!([]));
    assert_eq!(report["suggestions"][0]["rule"], "Bash(cargo clippy *)");
    assert_eq!(rows(&report["refused"], &["what"]), ["terraform destroy", "kubectl delete"]);
}
