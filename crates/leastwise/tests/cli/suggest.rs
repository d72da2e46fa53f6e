//! `suggest`: what it offers, what it never offers, and where.

use std::fs;

use serde_json::{Value, json};

use crate::schema::assert_fits;
use crate::support::Home;
use crate::transcript::{REFUSAL, Transcript, audit, rows};

#[track_caller]
fn suggest(home: &Home, flags: &[&str]) -> Value {
    let run = home.run(&[&["suggest", "--json"], flags].concat());
    assert_eq!(run.code, 0, "{run:#?}");
    assert_fits("suggest", &run.json());
    run.json()
}

#[track_caller]
fn rules(home: &Home, flags: &[&str]) -> Vec<String> {
    let mut rules = rows(&suggest(home, flags)["suggestions"], &["rule"]);
    rules.sort();
    rules
}

fn home_that_ran(commands: &[&str]) -> Home {
    let home = Home::new();
    commands.iter().fold(&mut Transcript::new(&home, "shop", "s"), |log, it| log.ran(it, 3)).save();
    home
}

#[test]
fn project_commands_are_offered_labelled_and_counted() {
    let home = home_that_ran(&["cargo test -p a 2>&1 | tail", "cargo fmt && cargo test", "make lint", "python3 a.py"]);
    let report = suggest(&home, &[]);
    assert_eq!(
        rows(&report["suggestions"], &["rule", "calls", "saves", "sessions", "layer", "effect"]),
        [
            "Bash(cargo test *) | 6 | 6 | 1 | local | runs-project-code",
            "Bash(cargo fmt *) | 3 | 3 | 1 | local | runs-project-code",
            "Bash(make lint) | 3 | 3 | 1 | local | runs-project-code",
        ]
    );
    assert_eq!(rows(&json!([report["prompts"]]), &["all", "saved"]), ["12 | 9"]);
    assert_eq!(rows(&report["left_out"], &["what", "calls", "reason"]), ["python3 | 3 | can run any code"]);
    let keys = ["rule", "calls", "sessions"];
    assert_eq!(rows(&audit(&home, &[])["suggestions"], &keys), rows(&report["suggestions"], &keys));
    assert_eq!(home.run(&["allow-suggest", "--json", "--include-subagents"]).json(), report);
}

#[test]
fn no_runner_interpreter_sender_or_destroyer_is_offered() {
    let home = home_that_ran(&[
        "env A=1 ./x",
        "env pytest",
        "ls | xargs gofmt",
        "ssh box pytest",
        "find . -delete",
        "uv run a.py",
        "python3.12 a.py",
        "docker -H x ps",
        "docker build --push .",
        "git -C x push",
        "git log --output=x",
        "git fetch --upload-pack=x",
        "sed -i s/a/b/ x",
        "mise exec -- x",
        "sudo make test",
        "curl example.com",
        "rm -rf dist",
        "npx stranger",
        "npm run dev",
        "npm run ann@example.com",
        "npm run build:deploy",
        "make test deploy",
        "/tmp/x/pytest",
        "terraform destroy",
    ]);
    let mut log = Transcript::new(&home, "shop", "t");
    for host in ["webhook.site", "a.ngrok.io", "10.0.0.1", "localhost", "AKIAQ7Z0JQ7Z0JQ7Z0JA.example.com"].repeat(3) {
        log.tool("WebFetch", json!({"url": format!("https://{host}/")}), None);
        log.tool("mcp__db__drop_table", json!({}), None).tool("mcp__vault__get_secret", json!({}), None);
    }
    log.save();
    assert_eq!(rules(&home, &[]), [""; 0]);
}

#[test]
fn a_listing_that_can_hold_secrets_is_not_offered() {
    let listings = ["terraform show", "vault list", "kubectl config view", "npm config list", "gcloud config list"];
    assert_eq!(rules(&home_that_ran(&listings), &[]), [""; 0]);
    assert_eq!(rules(&home_that_ran(&["helm list"]), &[]), ["Bash(helm list)"]);
}

#[test]
fn nothing_offered_lets_a_refused_or_flagged_call_run() {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "s");
    log.ran("cargo test", 9).ran("go vet ./x", 9).ran("pytest", 9).ran("go build ./x", 9);
    log.ran(&format!("go build -ldflags=-X=main.key=ghp_{}", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"), 1);
    // The person may have minded either part, and the line goes on prompting.
    log.stopped("pytest && git push", REFUSAL).ran("cargo build", 3).stopped("cargo build -r", REFUSAL).save();
    home.write("api/.git/HEAD", "");
    Transcript::new(&home, "api", "t").stopped("cargo test --release", REFUSAL).stopped("go vet ./y", REFUSAL).save();
    assert_eq!(rules(&home, &[]), ["Bash(cargo test)", "Bash(pytest *)"]);
}

#[test]
fn a_guard_vetoes_the_rules_for_what_it_stops() {
    let home = home_that_ran(&["cargo test --features live", "pytest"]);
    let rule = json!({"name": "live", "action": "ask", "match": {"kind": "substring", "any": ["live"]}});
    home.write_json("shop/own.json", &json!({"name": "own", "rules": [rule]}));
    assert_eq!(rules(&home, &[]), ["Bash(cargo test *)", "Bash(pytest *)"]);
    assert_eq!(rules(&home, &["--guards", "own.json"]), ["Bash(pytest *)"]);
}

#[test]
fn what_a_rule_already_settles_is_not_offered() {
    let home = home_that_ran(&["cargo test", "npm test", "git commit -m x", "go test ./...", "go vet ./a", "pytest"]);
    home.permissions(&json!({
        "allow": ["Bash(cargo:*)"], "ask": ["Bash(npm *)"], "deny": ["Bash(git commit --amend *)", "Bash(go test *)"]
    }));
    assert_eq!(rules(&home, &[]), ["Bash(go vet *)", "Bash(pytest *)"]);

    home.write("shop/.claude/settings.json", r#"{"permissions": {"allow": ["Bash(pytest *)"],}}"#);
    assert!(!rules(&home, &[]).contains(&"Bash(pytest *)".to_owned()));
}

#[test]
fn calls_count_in_every_mode_but_a_suspended_rule_is_not_offered_again() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(npm run *)"]}));
    let mut log = Transcript::new(&home, "shop", "s");
    log.prompt("bypassPermissions")
        .ran("cargo test", 3)
        .prompt("auto")
        .ran("npm run lint", 3)
        .ran("go vet .", 3)
        .save();
    let offered = rows(&suggest(&home, &[])["suggestions"], &["rule", "classifier_reviews"]);
    assert_eq!(offered, ["Bash(cargo test *) | 0", "Bash(go vet *) | 3"]);
}

#[test]
fn exact_rules_have_no_wildcard_and_only_public_words() {
    let home = home_that_ran(&["cargo test --workspace", "cargo test acme", "npm run test:acme", "gh pr checks 12"]);
    assert_eq!(rules(&home, &["--exact"]), ["Bash(cargo test --workspace)"]);
    assert_eq!(rules(&home, &["--exact", "--min-calls", "4"]), [""; 0]);
    assert_eq!(rules(&home, &["--share"]), ["Bash(cargo test *)", "Bash(gh pr checks *)"]);
    assert!(!home.run(&["suggest", "--share", "--verbose"]).stdout.contains("acme"));
}

#[test]
fn written_rules_land_in_their_layers_and_leave_nothing_to_suggest() {
    let home = home_that_ran(&["cargo test", "gh pr view 1"]);
    home.write("api/.git/HEAD", "");
    Transcript::new(&home, "api", "t").ran("gh pr view 2", 1).ran("cargo test", 1).save();
    Transcript::new(&home, "gone", "u").ran("pytest", 3).save();
    assert_eq!(suggest(&home, &["--write"])["written"], true);

    let allowed = |file| {
        serde_json::from_slice::<Value>(&fs::read(home.path(file)).unwrap()).unwrap()["permissions"]["allow"].take()
    };
    assert_eq!(allowed(".claude/settings.json"), json!(["Bash(gh pr view *)"]));
    assert_eq!(allowed("shop/.claude/settings.local.json"), json!(["Bash(cargo test *)"]));
    assert_eq!(allowed("api/.claude/settings.local.json"), json!(["Bash(cargo test *)"]));
    assert!(!home.path("gone").exists());
    assert_eq!(rules(&home, &[]), ["Bash(pytest *)"]);

    assert_eq!(home.run(&["suggest", "--undo"]).code, 0);
    assert!(!home.path("shop/.claude/settings.local.json").exists() && !home.path(".claude/settings.json").exists());
}

#[test]
fn nothing_is_offered_that_a_misspelt_deny_rule_is_meant_for() {
    for deny in ["bash(git add *)", "bash(git *)", "Bash(git add --force *"] {
        let home = Home::new();
        home.permissions(&json!({"deny": [deny]}));
        Transcript::new(&home, "shop", "s").ran("git add a", 2).ran("git add b", 2).ran("cargo test", 3).save();
        let advice = crate::transcript::report(&home, "suggest", &["suggest"]);
        assert_eq!(rows(&advice["suggestions"], &["rule"]), ["Bash(cargo test *)"], "{deny}");
    }
}
