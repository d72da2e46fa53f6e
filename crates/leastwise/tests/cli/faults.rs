//! Files that change, vanish or are no files, full disks, kills, rival runs and guards that flood.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use leastwise_agents::history::{Logs, Wants, scan};
use leastwise_agents::{AGENTS, Machine};
use leastwise_analysis::guard::hook::Hook;
use serde_json::json;

use crate::support::{Home, Run};
use crate::transcript::{Transcript, audit, rows};

const USER: &str = ".claude/settings.json";
const LOCAL: &str = "shop/.claude/settings.local.json";
const BACKUPS: &str = ".local/state/leastwise/backups";
const NOBODY: u32 = 65534;

/// Each way to spoil a path, with what is then said of it.
const CLOSED: (&str, &str) = ("chmod 0", "Permission denied");
const LOOP: (&str, &str) = (r#"f() { rm -r "$1"; ln -s "$1" "$1"; }; f"#, "symbolic links");
const PIPE: (&str, &str) = (r#"f() { rm "$1"; mkfifo "$1"; }; f"#, "not a regular file");
const DEVICE: (&str, &str) = ("ln -sf /dev/zero", "not a regular file");

fn is_root(home: &Home) -> bool {
    home.path("").metadata().unwrap().uid() == 0
}

/// Runs leastwise as someone whom permissions bind.
struct Unprivileged(tempfile::TempDir);

impl Unprivileged {
    fn new() -> Self {
        let own = Self(tempfile::tempdir().unwrap());
        // Where it was built may be closed to others.
        let paths = format!("'{}' '{}'", env!("CARGO_BIN_EXE_leastwise"), own.0.path().display());
        Home::empty().shell(&format!("ln {paths} || cp {paths}"));
        own
    }

    /// Runs `words` with `path` spoilt, and asserts that the report gives the cause.
    #[track_caller]
    fn run(&self, home: &Home, path: &str, (spoil, cause): (&str, &str), words: &str) -> Run {
        let mut command = home.program(self.0.path().join("leastwise").to_str().unwrap());
        if is_root(home) {
            home.shell(&format!("chown -R {NOBODY} ../.. && chmod a+rx '{}'", self.0.path().display()));
            command.uid(NOBODY).gid(NOBODY);
        }
        home.shell(&format!("{spoil} '{}'", home.path(path).display()));
        let run = Run::of(command.args(words.split(' ')), "");
        home.shell("chmod -R u+rwX ..");
        assert!(run.stdout.contains(cause) || run.stderr.contains(cause), "{path}, {spoil}: {run:#?}");
        run
    }
}

/// The file with each fault, and each folder on the way to it from `top` with those that a folder can have.
fn spoilings<'a>(top: &str, file: &'a str) -> Vec<(&'a str, (&'static str, &'static str))> {
    let folders = file.match_indices('/').map(|(at, _)| &file[..at]).filter(|folder| folder.len() > top.len());
    let of_folders = folders.flat_map(|folder| [CLOSED, LOOP].map(|fault| (folder, fault)));
    of_folders.chain([CLOSED, LOOP, PIPE, DEVICE].map(|fault| (file, fault))).collect()
}

#[test]
fn settings_that_cannot_be_read_fail_the_gate() {
    let user = Unprivileged::new();
    for file in [
        "shop/.claude/settings.json",
        "shop/.claude/skills/a/SKILL.md",
        "shop/.claude/commands/a/b.md",
        "shop/.mcp.json",
        "shop/.codex/rules/a.rules",
        "shop/.gemini/settings.json",
        "shop/.opencode/agent/a/b.md",
        "shop/leastwise.toml",
        "shop/.git/index",
    ] {
        for (path, mut fault) in spoilings("shop", file) {
            // Codex ignores a rules file that is a link, wherever it leads.
            if path.ends_with(".rules") && [LOOP, DEVICE].contains(&fault) {
                fault.1 = "symbolic link";
            }
            let run = user.run(Home::new().write(file, ""), path, fault, "check --json --fail-on critical");
            assert!(matches!(run.code, 1 | 2), "{path}: {run:#?}");
        }
    }
}

#[test]
fn logs_and_personal_files_that_cannot_be_read_are_named() {
    let user = Unprivileged::new();
    for file in [
        ".claude/projects/p/s.jsonl",
        ".codex/sessions/rollout-a.jsonl",
        ".gemini/tmp/p/chats/session-a.jsonl",
        ".local/share/opencode/storage/session/p/s.json",
        ".gemini/extensions/e/gemini-extension.json",
        ".gemini/trustedFolders.json",
        ".claude.json",
    ] {
        for (path, fault) in spoilings("", file) {
            let home = Home::new();
            home.write(file, "{}").write("shop/.gemini/settings.json", "{}").permissions(&json!({}));
            assert_eq!(user.run(&home, path, fault, "audit --json").code, 0, "{path}");
        }
    }
}

#[test]
fn a_named_file_that_cannot_be_read_is_an_error() {
    let user = Unprivileged::new();
    for words in [
        "merge ../a.json",
        "diff ../a.json ../a.json",
        "check --baseline ../a.json",
        "check --config ../a.json",
        "audit --settings ../a.json",
        "audit --mcp-config ../a.json",
        "replay --rules ../a.json",
        "summary --ledger ../a.json",
    ] {
        for (path, fault) in spoilings("", "a.json") {
            assert_eq!(user.run(Home::new().write(path, "{}"), path, fault, words).code, 2, "{words}");
        }
    }
}

#[test]
fn what_a_link_out_of_a_copied_home_hides_is_not_taken_for_nothing() {
    let (home, outside) = (Home::new(), Home::new());
    symlink(outside.path(""), home.path(".claude")).unwrap();
    let report = audit(&home, &["--home", ".."]);
    assert_eq!(rows(&report["damage"], &["problem"]), ["a link leads out of the audited home, or round in a loop"]);
    assert_eq!(rows(&report["settings"], &["layer", "state"]), ["managed | unreadable", "user | unreadable"]);
}

#[test]
fn a_broken_list_of_trusted_folders_is_named() {
    let home = Home::new();
    home.write(".gemini/trustedFolders.json", r#"{"/": "TRUST_FOLDER",}"#);
    assert_eq!(rows(&audit(&home, &[])["settings"], &["file", "state"]), ["~/.gemini/trustedFolders.json | discarded"]);
}

#[test]
fn folders_that_link_to_each_other_are_walked_in_short_order() {
    let home = Home::new();
    Transcript::new(&home, "shop", "s").ran("ls", 1).save();
    home.write("shop/.claude/commands/0/a.md", "---\nallowed-tools: Bash\n---\n");
    for top in [".claude/projects", "shop/.claude/commands", "shop/.opencode/agent"] {
        for (from, to) in (0..20).flat_map(|from| (0..20).map(move |to| (from, to))) {
            fs::create_dir_all(home.path(format!("{top}/{from}"))).unwrap();
            symlink(format!("../{to}"), home.path(format!("{top}/{from}/{to}"))).unwrap();
        }
    }
    assert_eq!(audit(&home, &[])["totals"]["calls"], 1);
    assert_eq!(home.run(&["check"]).code, 1);
}

fn found_logs(home: &Home) -> Logs {
    let mut logs = Logs::default();
    logs.add_folder(&home.path(".claude/projects"), AGENTS[0].log_reader(), |_| true);
    logs
}

#[test]
fn a_log_that_changes_once_found_is_read_as_it_was_or_counted() {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "s");
    let half = log.ran("ls", 1).text.clone();
    let whole = log.ran("ls", 1).text.clone();
    let longer = log.ran("ls", 1).text.clone();
    for (text, calls, damage) in [(Some(longer), 2, ""), (Some(half), 1, "cut short"), (None, 0, "No such file")] {
        let logs = found_logs(home.write(".claude/projects/p/s.jsonl", &whole));
        text.map_or_else(|| fs::remove_file(&logs.files[0].path), |text| fs::write(&logs.files[0].path, text)).unwrap();
        let history = scan(logs, Wants::default(), &|_| {});
        let said: String = history.damage.iter().map(|it| it.kind.to_string()).collect();
        assert!(
            history.calls.len() == calls && said.contains(damage) && said.is_empty() == damage.is_empty(),
            "{said}"
        );
    }
}

#[test]
fn an_input_that_its_log_no_longer_holds_is_counted_as_abridged() {
    for (change, abridged) in [(": ", 0), (": >", 1), ("rm", 1), (PIPE.0, 1), (DEVICE.0, 1)] {
        let home = Home::new();
        Transcript::new(&home, "shop", "s").ran("ls", 1).tool("Write", json!({"file_path": "a"}), None).save();
        let history = scan(found_logs(&home), Wants::default(), &|_| {});
        home.shell(&format!("{change} '{}'", history.logs[0].path.display()));
        let (tools, timeout) = (&["Write".to_owned()], Duration::from_secs(60));
        let hook = Hook { command: ":", tools, timeout, jobs: 1, stand_in: Path::new("/") };
        let (_, runs) = hook.replay(&history, &Machine::impersonal(), &|_| {}).unwrap();
        assert_eq!((runs.calls, runs.abridged), (1, abridged), "{change}");
    }
}

/// A home in which `suggest` and `tighten` have something to write, and each file is large.
fn untidy_home() -> Home {
    let home = Home::new();
    let settings = json!({"permissions": {"allow": ["Bash(make lint)"]}, "model": "x".repeat(5000)});
    home.write_json(USER, &settings).write_json(LOCAL, &settings).write("out.json", "{}");
    Transcript::new(&home, "shop", "s").weeks_of_work().ran("cargo test", 9).ran("docker ps", 9).save();
    home
}

/// Every file of the home but the drafts that a killed run leaves, and how many of those there are.
fn contents(home: &Home) -> (BTreeMap<PathBuf, Vec<u8>>, usize) {
    let listing = home.shell("find .. -type f ! -name .gitignore");
    let (drafts, files): (Vec<_>, Vec<_>) = listing.lines().partition(|file| file.contains("/.leastwise-"));
    (files.iter().map(|file| (file.into(), fs::read(home.path("shop").join(file)).unwrap())).collect(), drafts.len())
}

/// Runs `words` with room for less than 5,000 bytes a file. Past that, a write fails or, with `kills`, ends the run.
fn assert_unchanged_without_room(home: &Home, words: &str, kills: bool) {
    let (before, _) = contents(home);
    let script =
        format!("{} ulimit -c 0; ulimit -f 1; leastwise {words}; exit", if kills { "" } else { "trap '' XFSZ;" });
    let run = Run::of(home.program("sh").args(["-c", &script]), "");
    let (after, drafts) = contents(home);
    assert!(after == before, "{words}: {run:#?}");
    assert!(if kills { run.code > 128 } else { run.code == 2 && drafts == 0 }, "{words}: {run:#?}");
}

#[test]
fn a_full_disk_or_a_kill_changes_no_file() {
    let home = untidy_home();
    home.shell("leastwise summary --ledger ../ledger.jsonl");
    Transcript::new(&home, "shop", "later").ran("ls", 1).save();
    for kills in [false, true] {
        for words in [
            "tighten --write",
            "suggest --write",
            "audit --save-snapshot ../out.json",
            "audit --html ../page.html -o ../out.json",
            "export -o ../out.json",
            "summary --ledger ../ledger.jsonl",
        ] {
            assert_unchanged_without_room(&home, words, kills);
        }
        home.shell("leastwise tighten --write");
        assert_unchanged_without_room(&home, "tighten --undo", kills);
        home.shell("leastwise tighten --undo");
    }
}

#[test]
fn a_write_that_was_killed_between_two_files_can_be_undone() {
    let home = untidy_home();
    let (before, _) = contents(&home);
    home.shell(&format!("cp ../{LOCAL} ../../kept; leastwise tighten --write; cp ../../kept ../{LOCAL}"));
    assert!(contents(&home).0 != before);
    home.shell("leastwise tighten --undo");
    assert!(contents(&home).0 == before);
}

#[test]
fn writes_at_the_same_time_can_each_be_undone() {
    let home = untidy_home();
    let (before, _) = contents(&home);
    let start = |command| home.command(&[command, "--write"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let runs = ["tighten", "suggest"].repeat(4).into_iter().map(start).collect::<Result<Vec<_>, _>>().unwrap();
    let said: Vec<_> = runs.into_iter().map(|run| run.wait_with_output().unwrap().stderr).collect();
    let writes = said.iter().filter(|it| String::from_utf8_lossy(it).contains("the backup is")).count();
    assert!(writes > 0);
    assert_eq!(home.shell(&format!("ls ../{BACKUPS}")).lines().count(), writes);
    home.shell(&"leastwise tighten --undo || exit; ".repeat(writes));
    assert!(contents(&home).0 == before);
}

#[test]
fn a_replaced_file_keeps_its_owner_and_its_link() {
    let home = untidy_home();
    home.shell(&format!("mv ../{USER} ../dotfile && ln -s ../dotfile ../{USER} && chmod 640 ../dotfile"));
    if is_root(&home) {
        home.shell(&format!("chown {NOBODY} ../dotfile"));
    }
    let facts = || home.path("dotfile").metadata().map(|it| (it.uid(), it.permissions().mode(), it.len())).unwrap();
    let before = facts();
    home.shell("leastwise tighten --write");
    assert!(facts().2 != before.2 && (facts().0, facts().1) == (before.0, before.1) && home.path(USER).is_symlink());

    home.shell("leastwise tighten --undo && rm ../dotfile");
    let run = home.run(&["tighten", "--write"]);
    assert!(run.code == 2 && home.path(USER).is_symlink(), "{run:#?}");
}

#[test]
fn real_text_goes_to_no_pipe_and_over_no_ledger() {
    let home = untidy_home();
    home.shell("mkfifo ../pipe; leastwise summary --ledger ../ledger.jsonl");
    for file in ["/dev/stdout", "../pipe", "../ledger.jsonl"] {
        let run = home.run(&["tighten", "--emit-policy", file]);
        assert_eq!((run.code, &*run.stdout), (2, ""), "{run:#?}");
    }
}

#[test]
fn a_gate_fails_whatever_becomes_of_its_output() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash"]}));
    for words in [&["check"][..], &["check", "-o", "/dev/stdout"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(home.command(words).stdout(writer).status().unwrap().code(), Some(1), "{words:?}");
    }
    assert_eq!(home.shell("leastwise check >&- 2>&-; echo $?"), "1\n");
    if cfg!(target_os = "linux") {
        assert_eq!(home.shell("leastwise check >/dev/full; echo $?"), "2\n");
    }
}

#[test]
fn a_guard_that_floods_fills_no_disk_and_gives_no_answer() {
    let home = Home::new();
    Transcript::new(&home, "shop", "s").ran("ls", 1).save();
    let replay = |hook| home.run(&["replay", "--json", "--timeout", "60", "--hook", hook]).json();
    assert_eq!(rows(&replay("yes")["hook"]["failures"], &["cause"]), ["more than 1 MB of output"]);
    let noisy = replay("ulimit -f 1; yes | head -n 2000000 >&2 && echo 'Rule: last' >&2 && exit 2");
    assert_eq!(noisy["guards"][0]["rules"][0]["rule"], "last");
}

#[test]
fn no_report_replaces_a_file_that_its_run_reads() {
    let home = Home::new();
    home.write_json("dotfiles/claude.json", &json!({"permissions": {"allow": ["Bash(make *)"]}}));
    Transcript::new(&home, "shop", "s").weeks_of_work().save();
    symlink(home.path("dotfiles/claude.json"), home.path(USER)).unwrap();
    let log = home.shell("ls ~/.claude/projects/*/s.jsonl");
    let contents = || home.shell("cat ~/.claude/settings.json ~/.claude/projects/*/s.jsonl");
    let before = contents();
    for file in ["../.claude/settings.json", "../dotfiles/claude.json", log.trim()] {
        for command in ["audit -o", "audit --save-snapshot", "export -o", "tighten --write -o", "suggest --write -o"] {
            let run = home.run(&command.split(' ').chain([file]).collect::<Vec<_>>());
            assert!(run.code == 2 && run.stderr.contains("this run reads it"), "{command} {file}: {run:#?}");
        }
    }
    assert_eq!(home.run(&["tighten", "--write", "-o", "missing/report.txt"]).code, 2);
    assert_eq!(contents(), before);
}

#[test]
fn a_log_with_no_record_in_it_keeps_rules_from_counting_as_unused() {
    let home = Home::new();
    home.write_json(USER, &json!({"permissions": {"allow": ["Bash(terraform plan)"]}}));
    Transcript::new(&home, "shop", "s").weeks_of_work().save();
    let text = Transcript::new(&home, "shop", "t").ran("terraform plan", 1).text.clone();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let logs =
        [utf16(&format!("\u{feff}{text}")), utf16(text.lines().next().unwrap()), vec![0; 4096], text[..40].into()];
    for (log, status) in logs.iter().zip(["unknown", "unknown", "unknown", "unused"]) {
        home.write(".claude/projects/other/t.jsonl", log);
        assert_eq!(rows(&audit(&home, &[])["rules"], &["status"]), [status]);
    }
}
