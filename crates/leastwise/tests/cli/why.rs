//! `why`, for people and in batches.

use serde_json::{Value, json};

use crate::schema::assert_fits;
use crate::support::{Home, Run};

/// The answer to a call, held against the published schema.
pub fn why(home: &Home, args: &[&str]) -> Value {
    let answer = home.run(&[&["why", "--json"], args].concat()).json();
    assert_fits("why", &answer);
    answer
}

fn batch(home: &Home, lines: &str) -> Run {
    Run::of(&mut home.command(&["why", "--stdin", "--json"]), lines)
}

#[test]
fn shows_each_part_with_its_rule_and_what_would_allow_the_rest() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(npm test *)"]}));
    insta::assert_snapshot!(home.run(&["why", "npm test | head -3 && make docs"]).stdout, @"
    ask: Claude Code needs approval for it (default mode)
    part       decision  why
    npm test   allow     allow rule Bash(npm test *) (.claude/settings.json:4)
    head -3    allow     a built-in read-only command
    make docs  ask       no rule allows it

    To allow exactly this, add to the allow rules:
      Bash(make docs)
    ");
}

#[test]
fn names_the_deny_rule_and_the_allow_rule_that_loses_to_it() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Read(**)"], "deny": ["Read(.env)"]}));
    insta::assert_snapshot!(home.run(&["why", "Read(api/.env)"]).stdout, @"
    deny: Claude Code stops it (default mode)
    decision  why
    deny      deny rule Read(.env) (.claude/settings.json:7)

    - allow rule Read(**) (.claude/settings.json:4) matches, but is overruled

    To change this, narrow or remove the deny or ask rule.
    ");
}

#[test]
fn a_rule_that_was_meant_to_match_is_shown_with_its_repair() {
    let home = Home::new();
    home.permissions(&json!({"deny": ["Write(docs/**)", "Write(other/**)"]}));
    insta::assert_snapshot!(home.run(&["why", "--mode", "acceptEdits", "Write(docs/a.md)"]).stdout, @"
    allow: Claude Code runs it unasked (acceptEdits mode)
    decision  why
    allow     this mode accepts edits inside a working directory

    - deny rule Write(docs/**) (.claude/settings.json:4) has no effect: only `Edit` rules are consulted for the paths that tools write; write Edit(docs/**)
    ");
}

#[test]
fn a_discarded_file_is_reported_with_the_deny_rule_that_it_voids() {
    let home = Home::new();
    home.write("shop/.claude/settings.json", "{\"permissions\": {\"deny\": [\n\"Read(.env)\",\n]}}");
    insta::assert_snapshot!(home.run(&["why", "Read(.env)", "--agent-version", "2.1.358"]).stdout, @"
    allow: Claude Code runs it unasked (default mode)
    Discarded: .claude/settings.json:2: it is not valid JSON: trailing commas are not allowed
    decision  why
    allow     reading inside a working directory needs no approval

    - deny rule Read(.env) (.claude/settings.json:2) has no effect: Claude Code discards the file that holds it
    ");
}

#[test]
fn offers_no_rule_that_would_not_help_or_that_holds_a_secret() {
    let home = Home::new();
    assert_eq!(why(&home, &["Write(src/[id].ts)"])["allow_with"], json!([r"Edit(./src/\\[id\\].ts)"]));
    assert_eq!(why(&home, &["Write(.git/config)"])["allow_with"], json!([]));
    let token = format!("ghp_{}", "q7Lm2Xv9Rt4Kp8Zs1Wn6Hd3Bf5Jc0YgAeUoi");
    let answer = why(&home, &[&format!("deploy --token {token}")]);
    assert_eq!(answer["allow_with"], json!([]));
    assert!(!answer.to_string().contains(&token));
}

#[test]
fn share_shows_none_of_the_users_own_text() {
    let home = Home::new();
    home.permissions(&json!({"ask": ["Bash(acme-deploy *)"]}));
    assert!(!why(&home, &["--share", "acme-deploy x && acme-sync"]).to_string().contains("acme"));
}

#[test]
fn rules_for_skills_subagents_searches_and_wrapped_commands_are_the_ones_cited() {
    let home = Home::new();
    let allow = ["Skill(deploy)", "Agent(Explore)", "Bash(cargo build:*)", "Read(~/notes/**)", "Write(src/**)"];
    home.permissions(&json!({"allow": allow}));
    for (call, rule) in ["Skill(deploy)", "Agent(Explore)", "timeout 60 cargo build", "Grep(~/notes)"].iter().zip(allow)
    {
        assert_eq!(why(&home, &[call])["reasons"][0]["rule"], rule);
    }
    assert_eq!(why(&home, &["Write(src/a.rs)"])["decision"], "ask");
}

#[test]
fn a_batch_survives_half_a_surrogate_pair_and_deep_nesting() {
    let home = Home::new();
    home.permissions(&json!({"deny": ["Bash(zip *)"]}));
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let lines = format!(
        "\u{feff}{}\r\n\n{{\"tool\":\"Bash\",\"input\":{{\"x\":{nested},\"command\":\"zip a\"}}}}\n",
        r#"{"tool":"Bash","input":{"command":"zip \ud83d"}}"#
    );
    let run = batch(&home, &lines);
    let decision = |line| serde_json::from_str::<Value>(line).unwrap()["decision"].clone();
    assert_eq!(run.stdout.lines().map(decision).collect::<Vec<_>>(), ["deny", "deny"]);
}

#[test]
fn a_bad_line_in_a_batch_is_named() {
    let run = batch(&Home::new(), "{\"tool\":\"WebSearch\"}\nls\n");
    assert_eq!((run.code, run.stdout.lines().count()), (2, 1));
    assert!(run.stderr.starts_with("error: line 2 of stdin"), "{}", run.stderr);
}

#[test]
fn many_wildcards_against_a_long_text_are_answered() {
    let home = Home::new();
    let (stars, depths) = ("*a".repeat(30), "**/a/".repeat(30));
    let deny = [format!("Read({stars}b)"), format!("Read({depths}b)"), format!("Bash({stars}b)"), format!("{stars}b")];
    home.permissions(&json!({"deny": deny}));
    assert_eq!(why(&home, &[&format!("Read({}{})", "a/".repeat(500), "a".repeat(200))])["decision"], "allow");
    assert_eq!(why(&home, &[&"a ".repeat(2000)])["decision"], "ask");
    assert_eq!(why(&home, &[&format!("A{}", "a".repeat(2000))])["decision"], "ask");
}

#[test]
fn an_unknown_mode_lists_the_known_ones() {
    let run = Home::new().run(&["why", "--mode", "yolo", "ls"]);
    assert_eq!(run.code, 2);
    assert!(run.stderr.contains("default, acceptEdits, plan"), "{}", run.stderr);
}

#[test]
fn a_mistyped_call_is_an_error() {
    let home = Home::new();
    for call in ["Raed(.env)", "read(.env)", "Read(.env", "Read()"] {
        let run = home.run(&["why", call]);
        assert!(run.code == 2 && run.stderr.contains("nor a known call"), "{run:#?}");
    }
    for call in ["f() { ls; }; f", "WebSearch(rust)", r#"CronCreate({"cron": "*"})"#, "mcp__db__query(x)"] {
        assert_eq!(home.run(&["why", call]).code, 0, "{call}");
    }
}

#[test]
fn a_usage_error_is_masked() {
    let home = Home::new();
    let notes = home.path("notes");
    let run = home.run(&["why", "mail", &format!("ann@example.org {}", notes.display())]);
    assert!(run.code == 2 && run.stderr.contains("'<email> ~/notes'"), "{run:#?}");
}

#[test]
fn a_deny_rule_that_a_subdirectory_does_not_load_is_named_and_no_allow_rule_offered() {
    let home = Home::new();
    home.permissions(&json!({"deny": ["Bash(make *)"]})).write("shop/api/a.txt", "");
    let answer = why(&home, &["--project-root", "api", "make"]);
    assert_eq!((&answer["decision"], &answer["allow_with"]), (&json!("ask"), &json!([])));
    assert_eq!(answer["not_loaded"][0]["rule"], "Bash(make *)");
    home.write("shop/.claude/settings.json", r#"{"permissions": {"deny": ["Bash(make *)",]}}"#);
    assert_eq!(why(&home, &["make"])["allow_with"], json!([]));
}

#[test]
fn a_hook_that_could_overturn_the_answer_is_named() {
    let home = Home::new();
    let guard = json!([{"matcher": "Bash", "hooks": [{"type": "command", "command": "guard"}]}]);
    home.write("shop/.claude/settings.json", json!({"hooks": {"PreToolUse": guard}}).to_string());
    assert_eq!(why(&home, &["ls"])["hooks"], json!([".claude/settings.json:1"]));
    assert_eq!(why(&home, &["Read(a)"])["hooks"], Value::Null);
}

#[test]
fn a_denied_part_is_not_also_shown_as_read_only() {
    let home = Home::new();
    home.permissions(&json!({"deny": ["Read(.env)"]}));
    let shown = home.run(&["why", "cat .env"]).stdout;
    assert!(shown.contains("deny rule Read(.env)") && !shown.contains("read-only"), "{shown}");
}

#[test]
fn the_demo_answers_for_its_sample_project() {
    assert_eq!(why(&Home::new(), &["--demo", "npm test"])["reasons"][0]["rule"], "Bash(npm test *)");
}

#[test]
fn a_project_of_a_copied_windows_home_is_named_as_on_windows() {
    let home = Home::empty();
    home.write_json("copy/.claude.json", &json!({"projects": {"C:/Users/ana/api": {}}}));
    home.write_json("copy/api/.claude/settings.json", &json!({"permissions": {"deny": ["Read(.env)"]}}));
    let answer = why(&home, &["--home", "../copy", "--project-root", r"C:\Users\ana\api", "Read(.env)"]);
    assert_eq!(answer["decision"], "deny");
    assert!(home.run(&["why", "--home", "../copy", "Read(.env)"]).stderr.contains("no project's settings count"));
}

#[test]
fn a_batch_reads_a_hooks_input_and_warns_of_a_call_with_no_command() {
    let home = Home::new();
    home.permissions(&json!({"deny": ["Bash(rm *)"]}));
    let of_hook = batch(&home, r#"{"tool_name": "Bash", "tool_input": {"command": "rm x"}}"#);
    assert_eq!(of_hook.json()["decision"], "deny");
    let run = batch(&home, r#"{"tool": "Bash", "input": {"cmd": "rm x"}}"#);
    assert_eq!(run.json()["allow_with"], json!([]));
    assert!(run.stderr.contains("line 1 of stdin does not say what `Bash` acts on"), "{run:#?}");
}

#[test]
fn another_agents_call_is_understood_in_its_own_words() {
    let home = Home::new();
    assert_eq!(why(&home, &["--agent", "gemini", "read_file(a.txt)"])["decision"], "allow");
    assert_eq!(why(&home, &["--agent", "opencode", "edit(a.txt)"])["decision"], "allow");
}

#[test]
fn a_hook_that_is_switched_off_sees_no_call() {
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "guard"}]}]});
    for is_off in [false, true] {
        let home = Home::new();
        home.write_json("shop/.claude/settings.json", &json!({"hooks": hooks, "disableAllHooks": is_off}));
        assert_eq!(home.run(&["why", "make"]).stdout.contains("sees this call"), !is_off);
    }
}
