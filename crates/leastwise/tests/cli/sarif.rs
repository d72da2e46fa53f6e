//! The requirements that GitHub code scanning places on SARIF.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::acceptance::create_repository;
use crate::support::Home;

fn list_results(home: &Home, flags: &[&str]) -> Vec<Value> {
    home.run(&[&["check", "--format", "sarif"], flags].concat()).json()["runs"][0]["results"]
        .as_array()
        .unwrap()
        .clone()
}

fn collect_hashes(results: &[Value]) -> BTreeSet<&str> {
    results.iter().map(|result| result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap()).collect()
}

#[test]
fn every_result_has_a_location_and_its_own_fingerprint() {
    let home = create_repository(&json!({"deny": ["Read(.env)"]}), "");
    let rules = json!(["Bash(node *)", "Bash(python3 *)", "Bash(python3 *)"]);
    home.write("shop/.claude/settings.json", json!({"permissions": {"allow": rules}}).to_string());
    for flags in [&["--git-ref", "main"][..], &["--git-ref", "main", "--share"]] {
        let results = list_results(&home, flags);
        assert!(results.len() > 1 && collect_hashes(&results).len() == results.len());
        for location in results.iter().map(|result| &result["locations"][0]["physicalLocation"]) {
            let expected_uri = if flags.contains(&"--share") { "." } else { ".claude/settings.json" };
            assert_eq!(
                (&location["artifactLocation"]["uri"], &location["region"]["startLine"]),
                (&json!(expected_uri), &json!(1))
            );
        }
    }
}

#[test]
fn a_fingerprint_survives_a_moved_line_and_a_comparison() {
    let home = create_repository(&json!({"allow": ["Bash(python3 *)"]}), "");
    let before = list_results(&home, &[]);
    home.permissions(&json!({"allow": ["Bash(git status)", "Bash(python3 *)", "Bash(ls)"]}));
    let after = list_results(&home, &["--git-ref", "main"]);
    assert!(!before.is_empty() && collect_hashes(&after).is_superset(&collect_hashes(&before)));
}

#[test]
fn a_waived_finding_is_a_suppressed_result() {
    let waiver = "[[waiver]]\ncheck = 'allows-interpreter'\nreason = 'dev container'";
    let results = list_results(&create_repository(&json!({"allow": ["Bash(python3 *)"]}), waiver), &[]);
    let expected = json!([{"kind": "external", "status": "accepted", "justification": "dev container"}]);
    assert_eq!(results[0]["suppressions"], expected);
}

#[test]
fn an_encoded_path_is_not_mistaken_for_an_address() {
    let home = create_repository(&json!({}), "");
    home.write_json("shop/mirror git@github.com/.claude/settings.json", &json!({"permissions": {"allow": ["Bash"]}}));
    let uri = &list_results(&home, &[])[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, "mirror%20git%40github.com/.claude/settings.json");
}
