//! docs/checks.md is made from the checks. Set `UPDATE_DOCS=1` to rewrite it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use leastwise_agents::AGENTS;
use leastwise_analysis::risk::{GUARD_FAILS_OPEN, gate_checks, history_checks, settings_checks};
use leastwise_model::{Check, Masked};

const INTRODUCTION: &str = "\
# Checks

`audit` runs every check on this page. [`check`](check.md) runs those on settings, and a waiver names one by its id.
The page is generated from the checks, and each example on it runs as a test.

- **Settings.** A rule is judged by asking the policy about made-up calls, so a deny or ask rule that stops the call
  clears the finding. The report shows the call.
- **History.** A call is judged by what would run: through wrappers, `bash -c`, `eval`, `find -exec` and
  substitutions, and never by text in quotes or heredocs. A variable is followed if the same call sets it.
  The contents of scripts, and commands handed to `ssh` or a container, are not.
  A finding says which calls ran and what let them through. If all were stopped, its severity is `info`.

| Severity | Meaning |
|---|---|
| critical | Nothing stands in the way of any harm. |
| high | Directly harmful. `check` fails from here on by default. |
| medium | Harmful with some further step, or to a limited extent. |
| low | Untidy, or harmful only in rare cases. |
| info | Worth knowing. |
";

/// What stands for each of downscope's checks, in the order of their numbers.
#[rustfmt::skip]
const DOWNSCOPE: [(&str, &[&str]); 2] = [
    ("DS-C", &[
        "allows-any-command", "allows-interpreter", "allows-root", "allows-sending-data", "allows-force-push",
        "allows-reading-secrets", "allows-fetching-anything", "bypass-mode", "broad-directory", "allows-writing-anywhere",
        "secret-directory", "allows-code-by-option allows-containers", "allows-any-package allows-unpinned-package",
        "compound-rule", "duplicate-rule",
    ]),
    ("DS-B", &[
        "download-piped-to-shell", "decoded-text-run", "encoded-powershell", "ran-as-root",
        "recursive-delete root-or-home-deleted", "force-push", "variable-before-command",
        "secret-file-read secret-file-written", "file-uploaded", "world-writable", "global-git-config",
        "install-from-url", "disk-overwritten", "task-scheduled", "defences-lowered", "registry-written",
    ]),
];

fn section(page: &mut String, heading: &str, checks: impl Iterator<Item = &'static Check>) {
    let mut checks: Vec<_> = checks.collect();
    checks.sort_by_key(|check| (std::cmp::Reverse(check.severity), check.id));
    if checks.is_empty() {
        return;
    }
    write!(page, "\n## {heading}\n\n| Check | Severity | Finds |\n|---|---|---|\n").unwrap();
    for Check { id, severity, title, .. } in &checks {
        writeln!(page, "| [`{id}`](#{id}) | {severity} | {title} |").unwrap();
    }
    for Check { id, why, remedy, flags, passes, .. } in checks {
        write!(page, "\n### {id}\n\n{why} {remedy}\n").unwrap();
        // A token written out here would set off other people's scanners.
        let line = |label: &str, example: &&str| match Masked::declared(example).as_str().contains("<secret>") {
            true => format!("{label:7}{}\n", Masked::declared(example)),
            false => format!("{label:7}{}\n", example.replace('\n', "\n       ")),
        };
        let lines: String =
            flags.iter().map(|it| line("flags", it)).chain(passes.iter().map(|it| line("passes", it))).collect();
        if !lines.is_empty() {
            write!(page, "\n```text\n{lines}```\n").unwrap();
        }
    }
}

#[test]
fn the_reference_page_is_current() {
    let mut page = INTRODUCTION.to_owned();
    section(&mut page, "Settings of every agent", settings_checks());
    for agent in AGENTS {
        section(&mut page, &format!("Settings of {}", agent.title()), agent.own_checks().iter().map(|it| &it.check));
    }
    section(&mut page, "History", history_checks().chain([&GUARD_FAILS_OPEN]));
    page += "\n## downscope's checks\n\n| downscope | Here |\n|---|---|\n";
    for (prefix, list) in DOWNSCOPE {
        for (ids, number) in list.iter().zip(1..) {
            assert!(ids.split(' ').all(|id| page.contains(&format!("### {id}\n"))), "{ids}");
            let links: Vec<_> = ids.split(' ').map(|id| format!("[`{id}`](#{id})")).collect();
            writeln!(page, "| {prefix}{number:02} | {} |", links.join(", ")).unwrap();
        }
    }
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/checks.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&file, &page).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap().lines().eq(page.lines()), "run this test with UPDATE_DOCS=1");
}

#[test]
fn no_two_checks_share_an_id() {
    let mut ids = BTreeSet::new();
    let repeated: Vec<_> =
        gate_checks().chain(history_checks()).map(|check| check.id).filter(|id| !ids.insert(*id)).collect();
    assert_eq!(repeated, [""; 0]);
}
