//! The hook, under the real pre-commit. `.ci/integrations` installs that and runs this.

use std::fs;

use serde_json::json;

use crate::support::{Home, Run};

#[test]
#[ignore = "needs pre-commit"]
fn the_hook_stops_a_commit_that_is_risky_or_wider() {
    let home = Home::new();
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.pre-commit-hooks.yaml");
    home.write("leastwise/.pre-commit-hooks.yaml", fs::read(manifest).unwrap());
    home.shell("cd ../leastwise && git init -q && git add -A && git commit -qm hook && git tag v1");
    let configure = |arguments: &[&str]| {
        let hooks = json!([{"id": "leastwise", "args": arguments}]);
        let config = json!({"repos": [{"repo": home.path("leastwise"), "rev": "v1", "hooks": hooks}]});
        home.write_json("shop/.pre-commit-config.yaml", &config);
    };
    let commit = || Run::of(home.program("git").args(["commit", "-m", "change"]), "");
    configure(&[]);
    home.permissions(&json!({"allow": ["Bash(git log *)"], "deny": ["Read(.env)"]}));
    home.shell("git init -q && pre-commit install && git add -A && git commit -m start");

    // What is staged is judged, not what has been put right since.
    home.permissions(&json!({"allow": ["Bash(python3 *)"]})).shell("git add -A");
    home.permissions(&json!({}));
    let run = commit();
    assert!(run.code == 1 && run.stderr.contains("allows-interpreter"), "{run:#?}");

    configure(&["--git-ref", "HEAD"]);
    home.shell("git rm -qf .claude/settings.json && git add -A");
    let run = commit();
    assert!(run.code == 1 && run.stderr.contains("Read(.env)"), "{run:#?}");

    home.permissions(&json!({"deny": ["Read(.env)"]})).shell("git add -A");
    let run = commit();
    assert!(run.code == 0 && run.stderr.contains("Passed"), "{run:#?}");
}
