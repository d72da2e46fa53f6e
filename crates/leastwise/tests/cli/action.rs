//! The scripts of the GitHub Action, given the variables and files that a runner gives them.

use std::collections::BTreeMap;
use std::fs;

use serde_json::json;

use crate::support::{Home, Run};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[derive(Debug)]
struct Step {
    run: Run,
    outputs: BTreeMap<String, String>,
    summary: String,
}

fn step(home: &Home, script: &[&str], variables: &[(&str, &str)]) -> Step {
    home.write("runner/output", "").write("runner/summary", "");
    let mut bash = home.program("bash");
    bash.arg(format!("{ROOT}/action/{}", script[0])).args(&script[1..]);
    bash.envs(
        [("RUNNER_TEMP", ""), ("GITHUB_OUTPUT", "output"), ("GITHUB_STEP_SUMMARY", "summary")]
            .map(|(name, file)| (name, home.path("runner").join(file))),
    );
    bash.envs(
        [
            "INPUT_GIT_REF",
            "INPUT_BASELINE",
            "INPUT_FAIL_ON",
            "INPUT_CONFIG",
            "INPUT_ACCEPT",
            "PULL_REQUEST_BASE",
            "PULL_REQUEST_HEAD",
            "GITHUB_SHA",
        ]
        .map(|name| (name, "")),
    );
    bash.envs([("INPUT_ALL_FINDINGS", "false"), ("GITHUB_EVENT_NAME", "pull_request")]);
    bash.envs([("INPUT_COMMAND", "check"), ("LEASTWISE", "leastwise"), ("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]);
    let run = Run::of(bash.envs(variables.iter().copied()), "");
    let [outputs, summary] =
        ["runner/output", "runner/summary"].map(|file| fs::read_to_string(home.path(file)).unwrap());
    let outputs =
        outputs.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into()));
    Step { run, outputs: outputs.collect(), summary }
}

#[track_caller]
fn gate(home: &Home, variables: &[(&str, &str)], code: i32) -> Step {
    let step = step(home, &["gate.sh"], variables);
    assert_eq!((step.run.code, &step.outputs["exit-code"]), (code, &code.to_string()), "{step:#?}");
    step
}

/// Makes `shop` a checkout as a pull request gets it: the one commit that `change` makes, and nothing of `main`.
fn check_out(home: &Home, change: &str) {
    home.shell(&format!(
        "rm -r .git && git init -qb main && git add -A && git commit -qm start && git checkout -qb change && {change} \
         && git commit -qam change && cd .. && mv shop origin && git clone -q --depth 1 file://$PWD/origin shop"
    ));
}

#[test]
fn a_failed_gate_still_leaves_its_summary_sarif_and_page() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(python3 *)"]}));
    let step = gate(&home, &[], 1);
    let [sarif, page] = ["sarif-file", "html-file"].map(|name| fs::read_to_string(&step.outputs[name]).unwrap());
    for report in [&step.run.stdout, &step.summary, &sarif, &page] {
        assert!(report.contains("allows-interpreter"), "{report}");
    }
    let lines: Vec<_> = step.run.stdout.lines().collect();
    let token = lines[0].strip_prefix("::stop-commands::").unwrap();
    assert_eq!((token.len(), lines[lines.len() - 1]), (32, &*format!("::{token}::")));
    gate(&home, &[("INPUT_FAIL_ON", "critical")], 0);
}

#[test]
fn the_commit_to_compare_with_is_fetched() {
    let home = Home::new();
    home.permissions(&json!({"deny": ["Read(.env)"]}));
    check_out(&home, "echo {} > .claude/settings.json");
    gate(&home, &[], 0);
    for name in ["main", "origin/main"] {
        assert!(gate(&home, &[("INPUT_GIT_REF", name)], 1).summary.contains("Read(.env)"));
    }
    gate(&home, &[("INPUT_GIT_REF", "gone")], 2);
}

/// Makes `shop` a shallow clone of `branch`. `change` widens the settings, `main` has since denied one more file, and
/// `merge` is GitHub's test merge of the two. Returns the commits `start`, `change`, `main` and `merge`.
fn clone_diverged_history(home: &Home, branch: &str) -> Vec<String> {
    home.permissions(&json!({"allow": ["Bash(python3 *)"]}));
    let commits = home.shell(&format!(
        r#"rm -r .git && git init -qb main && git add -A && git commit -qm start && git branch start
        git checkout -qb change && echo '{{"permissions": {{"allow": ["Bash(python3 *)", "Bash(make lint)"]}}}}' > .claude/settings.json
        git commit -qam widen && git commit -qm later --allow-empty && git commit -qm last --allow-empty
        git checkout -q main && echo '{{"permission": {{"bash": "deny", "external_directory": "allow"}}}}' > opencode.json
        git add -A && git commit -qm other && git checkout -qb merge && git merge -q --no-edit change
        git rev-parse start change main merge
        cd .. && mv shop origin && git clone -q --depth 1 --branch {branch} file://$PWD/origin shop"#
    ));
    commits.lines().map(str::to_owned).collect()
}

#[test]
fn a_pull_request_is_blamed_only_for_its_own_changes_and_passes_once_accepted() {
    for branch in ["merge", "change"] {
        let home = Home::new();
        let [start, change, main, merge] = &clone_diverged_history(&home, branch)[..] else {
            panic!("expected 4 commits")
        };
        // The event's base can be older than the base of the test merge.
        let base = if branch == "merge" { start } else { main };
        let event = [("PULL_REQUEST_BASE", &**base), ("PULL_REQUEST_HEAD", change), ("GITHUB_SHA", merge)];
        let failed = gate(&home, &event, 1);
        assert!(failed.run.stdout.contains("1 change fails") && !failed.run.stdout.contains("warning"), "{failed:#?}");
        let id = failed.summary.split_whitespace().find(|word| word.starts_with("LW-")).unwrap();
        let labels = format!("bug,\n{id} * docs");
        let passed = gate(&home, &[&event[..], &[("INPUT_ACCEPT", &labels)]].concat(), 0);
        let [all, uploaded] =
            ["sarif-file", "upload-file"].map(|name| fs::read_to_string(&passed.outputs[name]).unwrap());
        assert!(all.contains(id) && uploaded.contains("allows-interpreter"));
        assert_eq!(uploaded.contains(id), home.shell("command -v jq || true").is_empty());
        gate(&home, &[&event[..], &[("INPUT_ACCEPT", id), ("INPUT_ALL_FINDINGS", "true")]].concat(), 1);
    }
}

#[test]
fn a_checkout_of_the_base_does_not_pass_for_the_pull_request() {
    let home = Home::new();
    let commits = clone_diverged_history(&home, "main");
    let event = [("PULL_REQUEST_BASE", &*commits[2]), ("PULL_REQUEST_HEAD", &commits[1]), ("GITHUB_SHA", &commits[2])];
    gate(&home, &[&event[..], &[("GITHUB_EVENT_NAME", "pull_request_target")]].concat(), 2);
}

#[test]
fn an_input_is_never_code_or_a_flag() {
    let home = Home::new();
    home.permissions(&json!({}));
    check_out(&home, "echo {} > .claude/settings.json");
    for name in
        ["INPUT_COMMAND", "INPUT_GIT_REF", "INPUT_BASELINE", "INPUT_FAIL_ON", "INPUT_CONFIG", "INPUT_ALL_FINDINGS"]
    {
        for value in
            ["$(touch made)", "a; touch made", "--upload-pack=touch${IFS}made", "high --output=made", "main:made"]
        {
            assert_eq!(gate(&home, &[(name, value)], 2).outputs.len(), 1);
        }
    }
    assert_eq!(home.shell("git status --short; git branch --list made"), "");
}

#[cfg(feature = "authz")]
#[test]
fn an_authorizer_is_compared_with_the_base_of_the_pull_request() {
    let home = Home::new();
    home.shell("leastwise authz init --engine cedar");
    check_out(&home, "echo 'permit (principal, action, resource);' > $(ls *.cedar)");
    let base = home.shell("git -C ../origin rev-parse main");
    let step = gate(&home, &[("INPUT_COMMAND", "authz diff"), ("PULL_REQUEST_BASE", base.trim())], 1);
    assert!(step.summary.contains("### Newly allowed"), "{step:#?}");
    assert!(gate(&home, &[("INPUT_COMMAND", "authz diff")], 2).run.stdout.contains("Outside a pull request"));
}

#[test]
fn an_installed_program_is_used_and_a_build_is_keyed_by_what_it_holds() {
    let home = Home::new();
    let installed = step(&home, &["install.sh", "find"], &[]).outputs;
    assert_eq!(installed, [("program".into(), env!("CARGO_BIN_EXE_leastwise").into())].into());
    let [check, authz] = ["check", "authz diff"].map(|command| {
        step(&home, &["install.sh", "find"], &[("PATH", "/usr/bin:/bin"), ("INPUT_COMMAND", command)]).outputs
    });
    assert_eq!(check["program"], format!("{}/bin/leastwise", check["directory"]));
    assert!(check["key"] != authz["key"] && check["directory"] != authz["directory"], "{check:?} {authz:?}");
}
