//! Logs that are compressed, renamed, damaged or foreign are read or reported, and never cost a used rule.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{Transcript, audit, rows};

const SETTINGS: &str = ".claude/settings.json";

/// A home in which only the returned log uses the one rule.
fn create_home() -> (Home, PathBuf) {
    let home = Home::new();
    home.write_json(SETTINGS, &json!({"permissions": {"allow": ["Bash(hugo build *)"]}}));
    Transcript::new(&home, "shop", "other").weeks_of_work().save();
    Transcript::new(&home, "shop", "site").ran("hugo build -D", 5).save();
    let directory = fs::read_dir(home.path(".claude/projects")).unwrap().next().unwrap().unwrap().path();
    (home, directory.join("site.jsonl"))
}

#[track_caller]
fn assert_rule_is_kept(home: &Home, expected_status: &str, case: &str) {
    assert_eq!(audit(home, &[])["rules"][0]["status"], expected_status, "{case}");
    home.shell("leastwise tighten --write --no-deny-pack --no-promote");
    assert!(fs::read_to_string(home.path(SETTINGS)).unwrap().contains("hugo build *"), "{case}");
}

#[test]
fn a_log_is_read_or_keeps_rules_from_being_removed() {
    for (script, expected_status) in [
        ("gzip $log", "used"),
        ("mv $log $log.1; gzip $log.1", "used"),
        ("mv $log $log.bak", "used"),
        ("mv $log $log-20270101; gzip $log-20270101", "used"),
        ("gzip $log; mv $log.gz $log.gz.1", "used"),
        (r#"mv $log "$log (copy)~""#, "used"),
        ("gzip $log; mv $log.gz $log.unrecognised", "unknown"),
        ("mv $log $log.zip.1", "unknown"),
        ("(head -c 99 $log | gzip; tail -c +100 $log | gzip) > $log.gz; rm $log", "used"),
        (
            r#"sed 's/"type":/"\\u0074ype":/g; s/tool_use/tool\\u005fuse/; s/"command/"\\u0063ommand/' $log > x; mv x $log"#,
            "used",
        ),
        ("gzip < $log | head -c 40 > $log.gz; rm $log", "unknown"),
        ("mv $log $log.gz", "unknown"),
        ("mv $log $log.xz", "unknown"),
        ("mv $log $log.tar.gz", "unknown"),
        (r"(tr , '\n' < $log; tail -1 $log) > x; mv x $log", "unknown"),
        (r"(printf '['; tr '\n' , < $log; echo; tail -1 $log) > x; mv x $log", "unknown"),
        (r#"echo '{"resourceLogs": []}' > $log"#, "unknown"),
    ] {
        let (home, log) = create_home();
        home.shell(&format!("log='{}'; {script}", log.display()));
        assert_rule_is_kept(&home, expected_status, script);
    }
}

#[test]
fn a_torn_record_or_a_log_of_bookkeeping_does_not_make_the_history_unreadable() {
    let (home, log) = create_home();
    fs::write(log.with_file_name("torn.jsonl"), r#"{"type":"user","mess"#).unwrap();
    fs::write(log.with_file_name("title.jsonl"), r#"{"type":"summary","leafUuid":"a"}"#).unwrap();
    assert_eq!(rows(&json!([audit(&home, &[])["totals"]]), &["bad_lines", "unreadable_files"]), ["1 | 0"]);
}

#[test]
fn an_escaped_backslash_before_u_stays_text() {
    let home = Home::new();
    Transcript::new(&home, "shop", "s").ran(r"printf '\u0074'", 1).save();
    home.shell("leastwise summary --ledger ../ledger.jsonl");
    assert!(fs::read_to_string(home.path("ledger.jsonl")).unwrap().contains(r"printf '\\u0074'"));
}

#[test]
fn every_agent_reports_a_file_of_foreign_records() {
    for file in [".claude/projects/p/a.jsonl", ".codex/sessions/a.jsonl", ".gemini/tmp/p/chats/a.jsonl"] {
        let home = Home::new();
        home.write(file, "{\"type\":\"session.start\",\"data\":{}}\n");
        let damage = rows(&audit(&home, &[])["damage"], &["problem"]);
        assert!(damage.len() == 1 && damage[0].starts_with("none of its records"), "{file}: {damage:?}");
    }
}

#[test]
fn every_recorded_home_reads_the_same_with_its_logs_gzipped() {
    let homes = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/homes");
    for recorded in fs::read_dir(homes).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let home = Home::empty();
        home.shell(&format!("cp -R '{}' copy", recorded.display()));
        let get_totals = || -> Value {
            let totals = json!([audit(&home, &["--home", "copy"])["totals"]]);
            rows(&totals, &["calls", "sessions", "outcomes", "unreadable_files"]).into()
        };
        let expected = get_totals();
        let logs = "-name '*.jsonl' -o -name '*.db' -o -path '*/chats/*' -o -path '*/storage/*'";
        assert_ne!(home.shell(&format!(r"find copy -type f \( {logs} \) -print -exec gzip {{}} +")), "");
        assert_eq!(get_totals(), expected, "{}", recorded.display());
    }
}

#[test]
fn the_log_directory_of_early_releases_is_read() {
    let (home, _) = create_home();
    home.shell("mkdir -p ~/.config/claude && mv ~/.claude/projects ~/.config/claude/");
    assert_rule_is_kept(&home, "used", "~/.config/claude/projects");
}
