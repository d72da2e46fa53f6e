//! Help, completions and manual pages. `.ci/integrations` installs the programs that the ignored tests need.

use std::fs;

use crate::support::{Home, Run};

#[track_caller]
fn shell(home: &Home, program: &str, script: &str) -> String {
    let run = Run::of(home.program(program).args(["-c", script]), "");
    assert_eq!((run.code, &*run.stderr), (0, ""), "{run:#?}");
    run.stdout
}

#[test]
fn help_fits_the_terminal_and_ends_with_examples() {
    let home = Home::new();
    let help = |arguments: &[&str]| Run::of(home.command(arguments).env("COLUMNS", "80"), "").stdout;
    let overview = help(&["--help"]);
    let commands = overview.lines().filter_map(|line| line.strip_prefix("  ")?.split_once("  "));
    let commands: Vec<_> = commands.map(|(name, _)| name).filter(|name| !["", "help"].contains(name)).collect();
    assert!(commands.contains(&"audit") && commands.contains(&"man"), "{overview}");
    for command in commands {
        let help = help(&[command, "--help"]);
        let examples = help.split_once("\nExamples:\n").unwrap().1;
        assert!(examples.contains(&format!("leastwise {command}")), "{help}");
        // A line that was wrapped would no longer work when pasted.
        assert!(examples.lines().all(|line| line.starts_with("  # ") || line.contains("leastwise")), "{help}");
        assert!(help.lines().all(|line| line.chars().count() <= 80 || line.starts_with("Usage")), "{help}");
    }
}

#[test]
fn the_audit_names_the_commands_that_carry_out_its_advice() {
    let report = Home::new().run(&["--demo"]).stdout;
    assert!(
        report.contains("See `leastwise suggest --demo`") && report.contains("See `leastwise tighten --demo`"),
        "{report}"
    );
}

#[test]
fn a_flag_before_the_command_is_told_where_to_go() {
    let home = Home::new();
    assert!(home.run(&["--demo", "summary"]).stderr.contains("Flags go after the command"));
    assert!(!home.run(&["summary", "--json", "--tsv"]).stderr.contains("Flags go after the command"));
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_values() {
    let script = r#"eval "$(leastwise completions bash)"
        try() { COMP_WORDS=(leastwise "$@"); COMP_CWORD=$#; _leastwise leastwise "${@: -1}" "${COMP_WORDS[$#-1]}"; echo "${COMPREPLY[*]}"; }
        try sec; try check --fail; try audit --format h"#;
    assert_eq!(shell(&Home::new(), "bash", script), "secrets\n--fail-on\nhtml\n");
}

#[test]
#[ignore = "needs fish and zsh"]
fn fish_and_zsh_load_their_completions() {
    let home = Home::new();
    let offered = shell(&home, "fish", "leastwise completions fish | source; complete -C 'leastwise check --fail'");
    assert!(offered.starts_with("--fail-on\tThe least severity of a finding that fails"), "{offered}");
    let script = "autoload compinit; compinit -u; source <(leastwise completions zsh); echo $_comps[leastwise]";
    assert_eq!(shell(&home, "zsh", script), "_leastwise\n");
}

#[test]
fn each_command_has_a_manual_page() {
    let home = Home::new();
    assert_eq!(home.run(&["man", "man/man1"]).code, 0);
    let page = |name: &str| fs::read_to_string(home.path("shop/man/man1").join(name)).unwrap();
    assert_eq!(page("leastwise.1"), home.run(&["man"]).stdout);
    for part in [r"\-\-fail\-on", r"leastwise check \-\-fail\-on medium", "EXIT STATUS"] {
        assert!(page("leastwise-check.1").contains(part), "{part}");
    }
}

#[test]
#[ignore = "needs groff"]
fn groff_sets_every_page_without_a_warning() {
    let script = "leastwise man pages && for page in pages/*; do groff -man -k -Tutf8 -ww -P-cbou $page; done";
    let pages = shell(&Home::new(), "sh", script);
    assert!(pages.contains("leastwise why 'cd api && npm test > out.log'"), "{pages}");
}
