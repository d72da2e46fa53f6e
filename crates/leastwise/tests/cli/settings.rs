//! Finding and reading settings, where the recordings cannot show it.

use serde_json::{Value, json};

use crate::support::{Home, Run};
use crate::why::why;

const PROJECT_FILE: &str = "shop/.claude/settings.json";
const DENY: &str = "{\n  \"permissions\": {\n    \"deny\": [\"Read(.env)\"]\n  }\n}\n";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}

fn cited(answer: &Value) -> (&str, u64) {
    (answer["reasons"][0]["file"].as_str().unwrap(), answer["reasons"][0]["line"].as_u64().unwrap())
}

#[test]
fn a_file_as_windows_saves_it_reads_like_a_clean_one() {
    let crlf = DENY.replace('\n', "\r\n");
    for content in [format!("\u{feff}{crlf}").into_bytes(), utf16(&crlf, u16::to_le_bytes)] {
        let home = Home::new();
        home.write(PROJECT_FILE, content);
        assert_eq!(cited(&why(&home, &["Read(.env)"])), (".claude/settings.json", 3));
    }
}

#[test]
fn a_file_that_the_client_discards_is_named_with_the_cause() {
    let with = |key: &str| DENY.replacen('{', &format!("{{\n{key},"), 1).into_bytes();
    let cases = [
        (utf16(DENY, u16::to_be_bytes), "it is not UTF-8 text"),
        (format!("// why\n{DENY}").into_bytes(), "it is not valid JSON: comments are not allowed"),
        (format!("{DENY}{}", " ".repeat(2 << 20)).into_bytes(), "it is larger than 2 MB"),
        (b"[]".to_vec(), "it is not a JSON object"),
        (with(r#""cleanupPeriodDays": 0"#), "`cleanupPeriodDays` must be a whole number from 1 to 9007199254740991"),
        (with(r#""hooks": {"PreToolUse": [{"command": "x"}]}"#), "`hooks.PreToolUse[].hooks` is missing"),
    ];
    for (content, cause) in cases {
        let home = Home::new();
        home.write(PROJECT_FILE, content);
        let answer = why(&home, &["Read(.env)", "--agent-version", "2.1.358"]);
        assert_eq!((&answer["decision"], &answer["discarded"][0]["why"]), (&json!("allow"), &json!(cause)));
    }
}

#[test]
fn a_file_that_cannot_be_read_is_an_error_and_no_answer() {
    let (directory, nested) = (Home::new(), Home::new());
    directory.write(&format!("{PROJECT_FILE}/inside"), "");
    nested.write(PROJECT_FILE, format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000)));
    for (home, cause) in [(directory, "it is not a regular file"), (nested, "it nests too deeply")] {
        let run = home.run(&["why", "ls"]);
        assert_eq!((run.code, run.stdout.as_str()), (2, ""));
        assert!(run.stderr.contains("~/shop/.claude/settings.json") && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn a_mistyped_path_is_an_error() {
    for flag in ["--settings", "--project-root", "--home", "--system-root"] {
        let run = Home::new().run(&["why", flag, "mistyped", "ls"]);
        assert_eq!(run.code, 2);
        assert!(run.stderr.contains("`mistyped`"), "{}", run.stderr);
    }
}

#[test]
fn a_relative_project_root_anchors_rules_as_an_absolute_one_does() {
    for rule in ["Edit(src/**)", "Edit(/src/**)"] {
        let home = Home::new();
        home.permissions(&json!({"allow": [rule]}));
        let mut command = home.command(&["why", "--json", "--project-root", "./shop/", "Edit(src/a.rs)"]);
        assert_eq!(Run::of(command.current_dir(home.path("")), "").json()["reasons"][0]["rule"], rule);
    }
}

#[test]
fn the_config_variable_moves_the_user_settings() {
    let home = Home::new();
    home.write("elsewhere/settings.json", DENY);
    let mut command = home.command(&["why", "--json", "Read(.env)"]);
    let answer = Run::of(command.env("CLAUDE_CONFIG_DIR", home.path("elsewhere")), "").json();
    assert_eq!(cited(&answer), ("~/elsewhere/settings.json", 3));
}

#[test]
fn a_home_copied_from_another_system_keeps_its_paths_and_managed_settings() {
    let systems = [
        ("/Users/ana/shop", "/Users/ana/shop/.env", "Library/Application Support/ClaudeCode"),
        ("C:/Users/ana/shop", r"C:\Users\ana\shop\.ENV", "c/Program Files/ClaudeCode"),
    ];
    for (project, secret, managed) in systems {
        let home = Home::new();
        home.write_json(".claude.json", &json!({"projects": {project: {"hasTrustDialogAccepted": true}}}));
        home.permissions(&json!({"allow": ["WebSearch"]})).write(&format!("../{managed}/managed-settings.json"), DENY);
        assert_eq!(why(&home, &["--home", "..", "WebSearch"])["decision"], "allow");
        assert_eq!(why(&home, &["--home", "..", &format!("Read({secret})")])["reasons"][0]["layer"], "managed");
    }
}

#[test]
fn settings_sent_by_a_server_replace_the_managed_files() {
    let home = Home::new();
    home.write("../etc/claude-code/managed-settings.json", DENY).write(".claude/remote-settings.json", "{}");
    home.write("../Library/Application Support/ClaudeCode/managed-settings.json", DENY);
    home.write("../c/Program Files/ClaudeCode/managed-settings.json", DENY);
    assert_eq!(why(&home, &["Read(.env)"])["decision"], "deny");
    home.write_json(".claude/remote-settings.json", &json!({"model": "opus"}));
    assert_eq!(why(&home, &["Read(.env)"])["decision"], "allow");
}

#[cfg(unix)]
#[test]
fn no_link_leads_out_of_a_copied_home_or_round_in_a_loop() {
    use std::os::unix::fs::symlink;

    let (home, outside) = (Home::new(), Home::new());
    outside.write("settings.json", DENY);
    home.write("shop/.claude/keep", "");
    symlink(outside.path("settings.json"), home.path(PROJECT_FILE)).unwrap();
    symlink("dangling", home.path("shop/.claude/settings.local.json")).unwrap();
    symlink("loop/loop", home.path("shop/loop")).unwrap();
    assert_eq!(why(&home, &["Read(.env)"])["decision"], "deny");
    let run = home.run(&["why", "--home", "..", "Read(.env)"]);
    assert!(run.code == 2 && run.stderr.contains("a link leads out of the audited home"), "{run:#?}");
    assert_eq!(why(&home, &["Read(loop/.env)"])["decision"], "deny");
}

#[test]
fn rules_under_a_repeated_or_misspelled_key_are_reported() {
    let home = Home::new();
    let text = r#"{"permission": {"deny": ["Bash(a)"]},
        "permissions": {"deny": ["Bash(b)"]},
        "permissions": {"deny": ["Bash(c)"], "Ask": ["Bash(d)"],
            "denied": ["Bash(e)"], "deny": [], "allow": ["Bash(f)"]}}"#;
    home.write("shop/.claude/settings.json", text);
    let report = crate::transcript::audit(&home, &[]);
    assert_eq!(
        crate::transcript::rows(&report["settings"][0]["problems"], &["line", "message"]),
        [
            "1 | `permission` has no effect; write `permissions`",
            "2 | `permissions` is repeated further down, and only the last one counts",
            "3 | `deny` is repeated further down, and only the last one counts",
            "3 | `Ask` has no effect; write `ask`",
            "4 | `denied` has no effect; write `deny`",
        ]
    );
    assert_eq!(crate::transcript::rows(&report["findings"], &["id"])[0], "ineffective-deny");
}
