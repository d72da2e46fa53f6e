//! What every command for people does about width, colour and a reader that has gone.

use std::process::Stdio;

use serde_json::json;

use crate::support::{Home, Run};

const REPORTS: [&[&str]; 12] = [
    &["suggest", "--demo", "--verbose"],
    &["tighten", "--demo", "--verbose"],
    &["summary", "--demo", "--verbose"],
    &["replay", "--demo", "--verbose"],
    &["guards", "--verbose"],
    &["audit", "--demo"],
    &["audit", "--demo", "--verbose"],
    &["secrets", "--demo", "--verbose"],
    &["hooks", "--demo", "--verbose"],
    &["why", "cd api && npm test > out.log"],
    &["check"],
    &["diff", "old.json", ".claude/settings.json"],
];

fn risky_home() -> Home {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(python3 *)", "Bash(curl *)"]})).write("shop/old.json", "{}");
    home
}

#[test]
fn reports_fit_narrow_and_wide_terminals() {
    let home = risky_home();
    for (arguments, columns) in REPORTS.iter().flat_map(|arguments| [(arguments, 80), (arguments, 160)]) {
        let report = Run::of(home.command(arguments).env("COLUMNS", columns.to_string()), "").stdout;
        // The lines of a diff are for copying, so they stay whole.
        let wrapped = report.lines().filter(|line| !line.starts_with("    + ") && !line.starts_with("    - "));
        let widest = wrapped.max_by_key(|line| line.chars().count()).unwrap();
        assert!(widest.chars().count() <= columns, "{arguments:?} at {columns}: {widest}");
    }
}

#[test]
fn colour_is_off_in_a_pipe_and_under_no_color() {
    let home = risky_home();
    for arguments in REPORTS.into_iter().chain([&["--help"][..]]) {
        let has_colour = |variables: &[&str]| {
            let variables = variables.iter().map(|name| (name, "1"));
            Run::of(home.command(arguments).envs(variables), "").stdout.contains('\x1b')
        };
        let settings: [&[&str]; 3] = [&[], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]];
        assert_eq!(settings.map(has_colour), [false, true, false], "{arguments:?}");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_changes_no_verdict() {
    let home = risky_home();
    let others: [&[&str]; 4] = [&["--help"], &["man"], &["completions", "bash"], &["--demo", "--format", "html"]];
    for arguments in REPORTS.into_iter().chain(others) {
        let (_, closed) = std::io::pipe().unwrap();
        let output = home.command(arguments).stdout(closed).stderr(Stdio::piped()).output().unwrap();
        let expected = Some(i32::from(arguments == ["check"]));
        assert_eq!((output.status.code(), &*output.stderr), (expected, &[][..]), "{arguments:?}");
    }
}

#[test]
fn the_demo_points_at_itself() {
    let home = Home::new();
    for command in ["audit", "suggest", "tighten", "summary"] {
        let report = home.run(&[command, "--demo"]).stdout.replace("On your own settings, `leastwise", "");
        let mut pointers = report.split("`leastwise ").skip(1).filter_map(|rest| rest.split('`').next()).peekable();
        assert!(pointers.peek().is_some() && pointers.all(|it| it.ends_with(" --demo")), "{report}");
    }
}
