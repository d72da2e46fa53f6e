//! `audit` never advises removing a rule that calls it did not count may need.

use serde_json::json;

use crate::support::Home;
use crate::transcript::{Transcript, audit, rows};

fn statuses(home: &Home) -> Vec<String> {
    rows(&audit(home, &[])["rules"], &["rule", "status", "uses"])
}

fn advises_removal(home: &Home, flags: &[&str]) -> bool {
    let run = home.run(flags);
    assert_eq!(run.code, 0, "{run:#?}");
    run.stdout.contains("- Remove ")
}

#[test]
fn a_committed_rule_is_one_rule_in_all_worktrees() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(make *)", "Bash(go test *)", "Bash(just *)"]}));
    let branch = json!({"permissions": {"allow": ["Bash(tox *)", "Bash(make *)", "Bash(go test *)", "Bash(just *)"]}});
    home.write_json("fix/.claude/settings.json", &branch);
    home.write("fix/.git", format!("gitdir: {}\n", home.path("shop/.git/worktrees/fix").display()));
    Transcript::new(&home, "fix", "t").ran("make", 2).ran("tox", 1).save();
    Transcript::new(&home, "shop", "s").weeks_of_work().ran("go test", 1).ran("make", 1).save();
    assert_eq!(
        rows(&audit(&home, &[])["rules"], &["file", "rule", "status", "uses"]),
        [
            "~/fix/.claude/settings.json | Bash(tox *) | used | 1",
            "~/shop/.claude/settings.json | Bash(make *) | used | 3",
            "~/shop/.claude/settings.json | Bash(go test *) | used | 1",
            "~/shop/.claude/settings.json | Bash(just *) | unused | 0",
        ]
    );
}

#[test]
fn a_rule_that_a_vanished_checkout_may_have_used_is_unknown() {
    let cases =
        [("shop-fix", "unknown"), ("old/shop", "unknown"), ("trees/shop/fix", "unknown"), ("shopping", "unused")];
    for (gone, status) in cases {
        let home = Home::new();
        home.permissions(&json!({"allow": ["Bash(make *)", "Bash(just *)"]}));
        Transcript::new(&home, "shop", "s").weeks_of_work().save();
        Transcript::new(&home, gone, "t").ran("make", 1).save();
        assert_eq!(statuses(&home), [&format!("Bash(make *) | {status} | 0"), "Bash(just *) | unused | 0"], "{gone}");
    }
}

#[test]
#[cfg(unix)]
fn no_rule_is_unused_while_a_log_cannot_be_read() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(make *)"]}));
    Transcript::new(&home, "shop", "s").weeks_of_work().save();
    std::os::unix::fs::symlink(home.path("unplugged"), home.path(".claude/projects/t.jsonl")).unwrap();
    assert_eq!(statuses(&home), ["Bash(make *) | unknown | 0"]);
}

#[test]
fn nothing_is_to_be_removed_on_the_word_of_a_filter_that_drops_recent_calls() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(make test *)"]}));
    Transcript::new(&home, "shop", "s").weeks_of_work().save();
    assert!(home.run(&["--since", "2026-01-01"]).stdout.contains("Remove 1 unused rule; 1 committed"));
    assert!(!advises_removal(&home, &["--until", "2026-03-21"]));
    assert!(!advises_removal(&home, &["--no-include-subagents"]));
}

#[test]
fn an_unused_managed_rule_is_not_one_persons_to_remove() {
    let home = Home::new();
    home.write_json(".claude/remote-settings.json", &json!({"permissions": {"allow": ["Bash(go test *)"]}}));
    Transcript::new(&home, "shop", "s").weeks_of_work().save();
    assert_eq!(statuses(&home), ["Bash(go test *) | unused | 0"]);
    assert!(!advises_removal(&home, &[]));
}

#[test]
fn a_session_that_names_no_directory_belongs_to_the_project_of_its_folder() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(make *)"]}));
    Transcript::new(&home, "shop", "s").weeks_of_work().save();
    let mut bare = Transcript::new(&home, "shop", "t");
    bare.common = json!({"sessionId": "t"});
    bare.ran("make", 2).save();
    assert_eq!(statuses(&home), ["Bash(make *) | used | 2"]);
}
