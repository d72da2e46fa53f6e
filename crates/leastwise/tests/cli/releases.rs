//! The release of an agent in its logs, and the injected clock.

use serde_json::json;

use crate::support::{Home, Run};
use crate::transcript::{Transcript, audit, report};

fn create_home_with_release(version: &str) -> Home {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "a");
    log.common["version"] = version.into();
    log.ran("make", 1).save();
    home
}

#[test]
fn every_history_report_names_a_release_newer_than_the_verified_one() {
    for version in ["2.99.0", "3.0.0"] {
        let home = create_home_with_release(version);
        for command in ["audit", "summary", "suggest", "tighten", "secrets", "hooks", "replay"] {
            let stdout = home.run(&[command]).stdout;
            assert!(stdout.contains("Newer release:") && stdout.contains(version), "{command}: {stdout}");
        }
        assert_eq!(audit(&home, &[])["unverified_releases"][0]["logged"], version);
        assert_eq!(report(&home, "summary", &["summary"])["source"]["unverified_releases"][0]["agent"], "claude");
    }
}

#[test]
fn an_older_or_unnamed_release_gets_no_warning() {
    for version in ["1.0.98", "2.1.200", ""] {
        assert_eq!(audit(&create_home_with_release(version), &[])["unverified_releases"], json!(null), "{version}");
    }
}

#[test]
fn an_invalid_agent_version_is_a_usage_error() {
    for value in ["latest", "2.1", "cursor=1.0.0"] {
        let run = Home::new().run(&["why", "ls", "--agent-version", value]);
        assert!(run.code == 2 && run.stderr.contains("expected"), "{run:#?}");
    }
}

#[test]
fn the_injected_clock_moves_relative_dates_and_must_be_a_timestamp() {
    let home = create_home_with_release("2.1.200");
    let run_at = |now| Run::of(home.command(&["audit", "--json", "--since", "7d"]).env("LEASTWISE_NOW", now), "");
    assert_eq!(run_at("2026-03-05T00:00:00Z").json()["totals"]["calls"], 1);
    assert_eq!(run_at("2026-04-05T00:00:00Z").json()["totals"]["calls"], 0);
    let run = run_at("tomorrow");
    assert!(run.code == 2 && run.stderr.contains("LEASTWISE_NOW"), "{run:#?}");
}
