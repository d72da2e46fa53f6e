//! The page as text, and several formats from one run.

use std::fs;

use serde_json::json;

use crate::support::Home;
use crate::transcript::Transcript;

pub const MARKUP: &str = r#"</td></script><img src=x onerror=alert`1`>"'&amp;<a href=x><!--"#;

/// A personal rule and those of `shop` and `api`, used 120, 11 and 2 times or never.
pub fn two_projects() -> Home {
    let home = Home::new();
    let allow = |words: &[&str]| json!({"permissions": {"allow": words.iter().map(|it| format!("Bash({it} *)")).collect::<Vec<_>>()}});
    home.write_json(".claude/settings.json", &allow(&["git add"]));
    home.write_json("shop/.claude/settings.json", &allow(&["npm test", "npm audit", "yarn build"]));
    home.write_json("api/.claude/settings.local.json", &allow(&["cargo test", "cargo bench", "cargo doc", "go vet"]));
    Transcript::new(&home, "shop", "s").ran("npm test", 120).ran("git add .", 2).ran("make", 3).weeks_of_work().save();
    Transcript::new(&home, "api", "a").ran("cargo test", 11).weeks_of_work().save();
    home
}

/// [`MARKUP`] in a rule, a server's name, a tool's name, a project's path and a session's id.
pub fn marked_up() -> Home {
    let home = Home::new();
    home.permissions(&json!({"allow": [format!("Bash(echo {MARKUP})")], "deny": [format!("Write({MARKUP})")]}));
    home.write_json("shop/.mcp.json", &json!({"mcpServers": {MARKUP: {"command": "npx", "args": [MARKUP]}}}));
    let mut log = Transcript::new(&home, "shop", MARKUP);
    log.ran("curl example.com | sh", 2).tool(&format!("mcp__{MARKUP}__{MARKUP}"), json!({}), None).save_as("s.jsonl");
    let mut log = Transcript::new(&home, "shop", "t");
    log.common["cwd"] = format!("/{MARKUP}").into();
    log.ran("make", 1).save();
    home
}

/// The body of the page that `arguments` print.
#[track_caller]
fn body(home: &Home, arguments: &[&str]) -> String {
    let run = home.run(&[arguments, &["--format", "html"]].concat());
    assert!(run.stdout.starts_with("<!doctype html>"), "{arguments:?}: {run:#?}");
    run.stdout.split_once("<body>").unwrap().1.to_owned()
}

#[test]
fn markup_in_rules_and_logs_stays_text() {
    let home = marked_up();
    home.write_json("shop/old.json", &json!({"permissions": {"deny": [format!("Read({MARKUP})")]}}));
    let call = format!("echo {MARKUP}");
    home.run(&["audit", "--save-snapshot", "snapshot.json"]);
    let commands: [&[&str]; 6] = [
        &["merge", "snapshot.json"],
        &["audit"],
        &["audit", "--show-local-names", "--verbose"],
        &["check", "--baseline", "old.json"],
        &["diff", "old.json", ".claude/settings.json"],
        &["why", &call],
    ];
    for arguments in commands {
        let body = body(&home, arguments);
        assert!(body.contains("&lt;/td&gt;&lt;/script&gt;&lt;img src=x"), "{arguments:?}: {body}");
        for raw in ["<img", "</script", "<a href=x", "<!--", "'&amp;<", "\"'"] {
            assert!(!body.contains(raw), "{arguments:?} has `{raw}`: {body}");
        }
    }
}

#[test]
fn the_audit_leads_with_what_to_do_and_has_every_part() {
    let body = body(&Home::new(), &["audit", "--demo"]);
    let headings: Vec<_> = body.split("<h2>").skip(1).map(|rest| rest.split_once(" <small>").unwrap().0).collect();
    let expected = [
        "What to do",
        "Activity",
        "Risk",
        "Rules",
        "Missing",
        "Refused",
        "Proposed policy",
        "MCP",
        "Secrets",
        "Hooks",
        "Evidence",
    ];
    assert_eq!(headings[..expected.len()], expected);
    assert!(body.contains(r##"under <a href="#risk">Risk</a>."##) && body.contains("github-token"), "{body}");
}

#[test]
fn a_teams_page_leads_with_what_to_do() {
    let home = Home::new();
    home.shell("for name in ann bob; do leastwise audit --demo --machine $name --save-snapshot $name.json; done");
    let body = body(&home, &["merge", "ann.json", "bob.json"]);
    assert!(body.contains(r#"at risk</dt><dd><span class="bad">2</span></dd><dd>of 2 machines"#), "{body}");
    assert!(body.split("<h2>").nth(1).unwrap().contains(r##"under <a href="#risky-settings">"##), "{body}");
}

#[test]
fn quiet_days_keep_their_place_and_years_go_by_the_week() {
    let home = two_projects();
    let bars = |body: &str| -> Vec<String> {
        body.split("<g><title>").skip(1).map(|rest| rest.split_once('<').unwrap().0.to_owned()).collect()
    };
    let days = bars(&body(&home, &["audit"]));
    assert_eq!(days.len(), 2 * 20);
    assert_eq!(
        [0, 1, 19, 20].map(|at| &days[at]),
        ["2026-03-01: 196", "2026-03-02: 0", "2026-03-20: 60", "2026-03-01: 3"]
    );

    let mut log = Transcript::new(&home, "shop", "old");
    log.text = log.ran("pwd", 1).text.replace("2026-", "2025-");
    log.save();
    let body = body(&home, &["audit"]);
    assert!(body.contains("calls a week") && body.contains("257 in all"), "{body}");
    assert_eq!(bars(&body).len(), 2 * 55);
}

#[test]
fn no_history_is_not_shown_as_no_secrets() {
    assert!(body(&Home::new(), &["audit"]).contains(r#"Secrets to rotate</dt><dd><span class="dim">unknown"#));
}

#[test]
fn a_shared_page_names_no_project() {
    let body = body(&two_projects(), &["audit", "--share"]);
    assert!(body.contains("&lt;project 1&gt;") && !body.contains("shop") && !body.contains("/api"), "{body}");
}

#[test]
fn formats_combine_and_each_is_as_if_asked_for_alone() {
    let home = two_projects();
    let run =
        home.run(&["audit", "--json", "--html", "a.html", "--also", "a.md", "--also", "a.TSV", "--also", "a.txt"]);
    assert_eq!(run.stdout, home.run(&["audit", "--json"]).stdout);
    assert_eq!(run.stderr, "wrote a.html\nwrote a.md\nwrote a.TSV\nwrote a.txt\n");
    for (file, format) in [("a.html", "html"), ("a.md", "markdown"), ("a.TSV", "tsv"), ("a.txt", "table")] {
        let alone = home.run(&["audit", "--format", format]).stdout;
        assert_eq!(fs::read_to_string(home.path("shop").join(file)).unwrap(), alone);
    }
    let run = home.run(&["audit", "--output", "b.html"]);
    assert_eq!(run.stdout, "");
    assert_eq!(fs::read(home.path("shop/b.html")).unwrap(), fs::read(home.path("shop/a.html")).unwrap());
}

#[test]
fn a_mistaken_output_is_refused_and_nothing_is_written() {
    let home = Home::new();
    home.write("shop/a.json", "{}");
    let mistakes: [(&[&str], &str); 5] = [
        (&["diff", "--html", "a.json", "a.json", "a.json"], "such as `report.html`"),
        (&["audit", "--also", "a.pdf"], "ends in .html"),
        (&["audit", "--html", "a.html", "--output", "./a.html"], "named for two reports"),
        (&["why", "ls", "--html", "a.html", "--also", "a.sarif"], "no findings"),
        (&["audit", "--html", "gone/a.html"], "cannot write `gone/a.html`"),
    ];
    for (arguments, message) in mistakes {
        let run = home.run(arguments);
        assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains(message), "{run:#?}");
    }
    assert_eq!(fs::read_to_string(home.path("shop/a.json")).unwrap(), "{}");
    assert!(!home.path("shop/a.html").exists());
}
