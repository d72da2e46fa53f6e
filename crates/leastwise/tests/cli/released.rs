//! Files that a released version stored must open whole. Each directory of `tests/released` is named after its commit.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::agents::copy_of;
use crate::support::Home;

fn get_fixture_path(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/482cd5d").join(name).display().to_string()
}

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Later releases may add keys, but must keep every stored value.
#[track_caller]
fn assert_contains(actual: &Value, stored: &Value, pointer: &str) {
    match (actual, stored) {
        (Value::Object(_), Value::Object(entries)) => {
            entries.iter().for_each(|(key, value)| assert_contains(&actual[key], value, &format!("{pointer}/{key}")));
        }
        (Value::Array(actual_items), Value::Array(items)) if actual_items.len() == items.len() => {
            actual_items.iter().zip(items).for_each(|(actual, item)| assert_contains(actual, item, pointer));
        }
        _ => assert_eq!(actual, stored, "{pointer}"),
    }
}

#[test]
fn audit_snapshots_keep_every_value_through_a_merge() {
    let home = Home::new();
    for name in ["audit-snapshot.json", "audit-snapshot-shared.json"] {
        let report = home.run(&["merge", &get_fixture_path(name), "--json", "--save-snapshot", name]).json();
        assert_eq!(report["totals"]["calls"], 545, "{name}");
        let saved = read_json(home.path("shop").join(name));
        assert_contains(&saved["members"][0]["snapshot"], &read_json(get_fixture_path(name)), name);
    }
}

#[test]
fn a_merged_snapshot_keeps_both_machines() {
    let (home, fixture) = (Home::new(), get_fixture_path("merged-snapshot.json"));
    let report = home.run(&["merge", &fixture, "--json", "--save-snapshot", "saved.json"]).json();
    assert_eq!([&report["totals"]["machines"], &report["totals"]["calls"]], [2, 1090]);
    assert_contains(&read_json(home.path("shop/saved.json")), &read_json(&fixture), "");
}

#[test]
fn a_ledger_gives_its_calls_once_with_or_without_the_logs() {
    for home in [copy_of(&["claude"]), Home::empty()] {
        home.write("ledger.jsonl", fs::read(get_fixture_path("ledger.jsonl")).unwrap());
        for _ in 0..2 {
            let report = home.run(&["audit", "--json", "--home", "..", "--ledger", "../ledger.jsonl"]).json();
            assert_eq!([&report["totals"]["calls"], &report["totals"]["bad_lines"]], [23, 0]);
        }
    }
}

#[test]
fn a_backup_restores_each_of_its_files() {
    let home = copy_of(&["claude"]);
    let backup = read_json(get_fixture_path("backup.json"));
    let files = backup["files"].as_array().unwrap();
    let get_relative_path = |file: &Value| file["path"].as_str().unwrap().replace("/home/dev/", "");
    for file in files {
        home.write(&get_relative_path(file), file["after"].as_str().unwrap());
    }
    home.write(".local/state/leastwise/backups/000001.json", fs::read(get_fixture_path("backup.json")).unwrap());
    let run = home.run(&["tighten", "--undo", "--home", ".."]);
    assert_eq!((run.code, files.len()), (0, 3), "{run:#?}");
    for file in files {
        assert_eq!(json!(fs::read_to_string(home.path(get_relative_path(file))).unwrap()), file["before"]);
    }
}

#[cfg(feature = "authz")]
#[test]
fn an_authz_snapshot_equals_the_decisions_of_its_configuration() {
    let home = Home::new();
    for name in ["permissiondiff.yaml", "policy.cedar", "snapshot.json"] {
        home.write(&format!("shop/{name}"), fs::read(get_fixture_path(&format!("authz/{name}"))).unwrap());
    }
    let run = home.run(&["authz", "diff", "--baseline", "snapshot.json"]);
    assert!(run.stdout.contains("24,024"), "{run:#?}");
    let changes = &read_json(home.path("shop/.permissiondiff/report.json"))["changes"];
    assert_eq!([&changes["newly_allowed"], &changes["newly_denied"]], [0, 0]);
}
