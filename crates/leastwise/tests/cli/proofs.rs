//! Baselines and assertions in `check`, and covered rules in `audit`.

use serde_json::{Value, json};

use crate::diff::commit;
use crate::schema::assert_fits;
use crate::support::Home;
use crate::transcript::audit;

fn check(home: &Home, flags: &[&str]) -> (i32, Value) {
    let run = home.run(&[&["check", "--json", "--fail-on", "critical"], flags].concat());
    assert_fits("check", &run.json());
    (run.code, run.json())
}

#[test]
fn a_baseline_compares_decisions_and_not_strings() {
    let lists = json!({"allow": ["Bash(git log:*)"], "ask": ["Bash(ls *)"], "deny": ["Bash(git push --force:*)"]});
    let home = Home::new();
    home.write_json("shop/whole.json", &json!({"permissions": lists}))
        .write("shop/inner.json", format!("\u{feff}{lists}"));
    for (key, value, change) in [
        ("allow", json!(["Bash(git log *)"]), "same"),
        ("allow", json!(["Bash(git log --oneline *)"]), "narrower"),
        ("deny", json!(["Bash(git push *)"]), "narrower"),
        ("ask", json!([]), "wider"),
        ("defaultMode", json!("acceptEdits"), "wider"),
        ("additionalDirectories", json!(["/etc"]), "wider"),
        ("additionalDirectories", json!([".."]), "wider"),
    ] {
        let mut permissions = lists.clone();
        permissions[key] = value;
        for baseline in ["whole.json", "inner.json"] {
            let (code, report) = check(home.permissions(&permissions), &["--baseline", baseline]);
            assert_eq!(
                (code, &report["baseline"]["change"]),
                (i32::from(change == "wider"), &json!(change)),
                "{permissions}"
            );
        }
    }
    for content in ["[]", r#"{"permissions": {"allow": ["a",]}}"#] {
        assert_eq!(home.write("shop/bad.json", content).run(&["check", "--baseline", "bad.json"]).code, 2);
    }
}

#[test]
fn a_baseline_of_rule_lists_excuses_no_hook() {
    let home = Home::new();
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "review"}]}]});
    let lists = json!({"allow": ["Bash(make *)"]});
    let settings = json!({"permissions": lists, "hooks": hooks});
    home.write_json("shop/inner.json", &lists).write_json("shop/lists.json", &json!({"permissions": lists}));
    home.write_json("shop/whole.json", &settings).write_json("shop/.claude/settings.json", &settings);
    for (baseline, expected) in [("inner.json", "unknown"), ("lists.json", "unknown"), ("whole.json", "same")] {
        assert_eq!(check(&home, &["--baseline", baseline]).1["baseline"]["change"], expected, "{baseline}");
    }
    let id = check(&home, &["--baseline", "lists.json"]).1["changes"][0]["id"].take();
    assert_eq!(check(&home, &["--baseline", "lists.json", "--accept", id.as_str().unwrap()]).0, 0);
}

#[test]
fn a_revision_is_a_baseline_and_what_is_unknown_fails() {
    let home = Home::new();
    commit(home.permissions(&json!({"allow": ["Bash(make *)"]})));
    assert_eq!(check(home.permissions(&json!({})), &["--git-ref", "HEAD"]).0, 0);
    let hook = json!({"hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": "./review"}]}]}});
    let (code, report) = check(home.write_json("shop/.claude/settings.json", &hook), &["--git-ref", "HEAD"]);
    assert_eq!((code, &report["findings"][0]["id"]), (1, &json!("maybe-wider-than-baseline")));
}

#[test]
fn assertions_are_proved_or_refuted_with_a_call() {
    let (push, env, test) = (
        "never_allowed = ['Bash(git push *)']",
        "always_denied = ['Read(.env)']",
        "always_allowed = ['Bash(cargo test *)']",
    );
    for (assertion, permissions, counterexample) in [
        (push, json!({"allow": ["Bash(git log *)"]}), None),
        (push, json!({"allow": ["Bash(git *)"], "ask": ["Bash(git push:*)"]}), None),
        (push, json!({"allow": ["Bash(git *)"], "deny": ["Bash(git push --force *)"]}), Some("Bash(git push")),
        (push, json!({"allow": ["Bash(make && git push)"]}), Some("Bash(make && git push)")),
        (env, json!({"deny": ["Read(*.env)"]}), None),
        (env, json!({"deny": ["Read(*.env)", "Read(!src/.env)"]}), Some("Read(src/.env)")),
        (env, json!({"ask": ["Read(.env)"]}), Some("Read(.env)")),
        (test, json!({"allow": ["Bash(cargo *)"], "deny": ["Bash(cargo publish *)"]}), None),
        (test, json!({"allow": ["Bash(cargo *)"], "ask": ["Bash(* --release)"]}), Some("Bash(cargo test --release)")),
        (test, json!({"allow": ["Bash(cargo test)"]}), Some("Bash(cargo test x)")),
        (
            "never_allowed = ['Bash(git branch -D *)', 'Edit(.git/**)', 'mcp__db', 'WebFetch(domain:a.test)']",
            json!({}),
            None,
        ),
        ("never_allowed = ['Bash(git branch *)']", json!({}), Some("Bash(git branch)")),
        ("never_allowed = ['Edit(deploy/**)']", json!({"defaultMode": "acceptEdits"}), Some("Write(deploy")),
        ("always_allowed = ['Bash(git status)', 'Read(/src/**)']", json!({}), None),
    ] {
        let home = Home::new();
        let (code, report) =
            check(home.permissions(&permissions).write("shop/leastwise.toml", format!("[assert]\n{assertion}")), &[]);
        let found = report["assertions"][0]["counterexample"]["text"].as_str();
        let is_expected =
            found.zip(counterexample).map_or(found == counterexample, |(found, start)| found.starts_with(start));
        assert!(
            is_expected && code == i32::from(found.is_some()),
            "{assertion} {permissions}: {}",
            report["assertions"]
        );
    }
}

#[test]
fn what_a_hook_or_a_mode_may_approve_is_not_proved_never_allowed() {
    let hooks = json!({"PermissionRequest": [{"hooks": [{"type": "command", "command": "./review"}]}]});
    let (push, mode) = (["Bash(git push *)"], "bypassPermissions");
    for (settings, result) in [
        (json!({"hooks": hooks, "permissions": {"ask": push}}), "unknown"),
        (json!({"hooks": hooks, "permissions": {"deny": push}}), "holds"),
        (json!({"permissions": {"defaultMode": mode}}), "unknown"),
        (json!({"permissions": {"defaultMode": mode, "ask": push}}), "holds"),
    ] {
        let home = Home::new();
        home.write_json("shop/.claude/settings.json", &settings);
        home.write("shop/leastwise.toml", "[assert]\nnever_allowed = ['Bash(git push *)']");
        assert_eq!(check(&home, &[]).1["assertions"][0]["result"], result, "{settings}");
    }
}

#[test]
fn an_assertion_that_means_nothing_is_an_error() {
    for line in ["never_allowed = ['Bash(a | b)']", "never_allowed = ['Write(x)']", "never_alowed = []"] {
        let run = Home::new().write("shop/leastwise.toml", format!("[assert]\n{line}")).run(&["check"]);
        assert!(run.code == 2 && run.stderr.contains("leastwise.toml") && run.stderr.contains('2'), "{run:?}");
    }
}

#[test]
fn audit_shows_each_covered_rule_with_its_cover() {
    let home = Home::new();
    home.permissions(&json!({
        "allow": [
            "Bash(make:*)", "Bash(make *)", "Bash(make a && make b)", "Bash(git push origin)", "Edit(src/**)", "Edit(src/*.rs)",
            "mcp__db__drop", "Bash(find *)", "Bash(find . -delete)", "Bash(npm run *)", "Bash(npm run test)",
        ],
        "deny": ["Bash(git push *)", "mcp__db"],
    }));
    let report = audit(&home, &[]);
    let covered = report["rules"].as_array().unwrap().iter().filter(|rule| !rule["covered_by"].is_null());
    let covered =
        covered.map(|it| [&it["rule"], &it["covered_by"]["rule"], &it["status"]].map(|it| it.as_str().unwrap()));
    let expected = [
        ["Bash(make *)", "Bash(make:*)", "unknown"],
        ["Bash(make a && make b)", "Bash(make:*)", "unknown"],
        ["Bash(git push origin)", "Bash(git push *)", "dead"],
        ["Edit(src/*.rs)", "Edit(src/**)", "unknown"],
        ["mcp__db__drop", "mcp__db", "dead"],
    ];
    assert_eq!(covered.collect::<Vec<_>>(), expected);
}
