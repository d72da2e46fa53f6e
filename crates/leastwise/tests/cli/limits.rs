//! The limits of docs/limits.md, and files of our own formats as Windows saves them.

use std::fs::File;

use serde_json::json;

use crate::support::Home;
use crate::transcript::{Transcript, audit, rows};

/// A file of zeros, which takes no room on most disks.
fn hollow(home: &Home, file: &str, bytes: u64) {
    File::create(home.write(file, "").path(file)).unwrap().set_len(bytes).unwrap();
}

#[test]
fn a_file_past_its_limit_is_refused_by_name() {
    for (file, megabytes, words, code) in [
        (".claude/settings.json", 16, "check", 1),
        (".codex/config.toml", 16, "check", 1),
        (".gemini/settings.json", 16, "check", 1),
        ("opencode.json", 16, "check", 1),
        ("leastwise.toml", 16, "check", 2),
        ("list.json", 16, "replay --rules list.json", 2),
        ("snapshot.json", 1024, "merge snapshot.json", 2),
        ("../ledger.jsonl", 4096, "summary --ledger ../ledger.jsonl", 2),
    ] {
        let home = Home::new();
        hollow(&home, &format!("shop/{file}"), (megabytes << 20) + 1);
        let run = home.run(&words.split(' ').collect::<Vec<_>>());
        let said = run.stdout + &run.stderr;
        assert!(run.code == code && said.contains(file) && said.contains(&format!("than {megabytes} MB")), "{said}");
    }
}

#[test]
fn a_file_past_its_limit_is_refused_at_a_revision_too() {
    let home = Home::empty();
    hollow(&home, "shop/opencode.json", (16 << 20) + 1);
    home.shell("git init -q && git add . && git commit -qm large && echo {} > opencode.json");
    let run = home.run(&["check", "--git-ref", "HEAD"]);
    assert!(run.code != 0 && (run.stdout + &run.stderr).contains("than 16 MB"));
}

#[test]
fn endless_nesting_and_aliases_are_refused() {
    let aliases = (1..12).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    let aliases = format!("a0: &a0 {}\n{}", "x".repeat(10_000), aliases.collect::<String>());
    let brackets = "[".repeat(100_000);
    for (file, text, words, code) in [
        (".claude/settings.json", format!("{{\"a\": {brackets}{}}}", "]".repeat(100_000)), "check", 1),
        (".claude/agents/a.md", format!("---\nhooks: {brackets}\n---\n"), "check", 1),
        (".codex/config.toml", format!("a = {brackets}"), "check", 1),
        (".codex/rules/a.rules", format!("a = {brackets}"), "check", 1),
        (".gemini/settings.json", brackets.clone(), "check", 1),
        ("leastwise.toml", format!("a = {brackets}"), "check", 2),
        ("list.json", brackets.clone(), "replay --rules list.json", 2),
        ("list.yaml", aliases, "replay --rules list.yaml", 2),
    ] {
        let run = Home::new().write(&format!("shop/{file}"), text).run(&words.split(' ').collect::<Vec<_>>());
        assert!(run.code == code && (run.stdout + &run.stderr).contains(file), "{file}");
    }
}

#[test]
fn a_line_past_the_limit_costs_only_itself() {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "s");
    log.raw("\n").ran("ls", 1);
    hollow(&home, ".claude/projects/p/s.jsonl", (256 << 20) + 1);
    let mut file = File::options().append(true).open(home.path(".claude/projects/p/s.jsonl")).unwrap();
    std::io::Write::write_all(&mut file, log.text.as_bytes()).unwrap();
    let report = audit(&home, &[]);
    assert_eq!(report["totals"]["calls"], 1);
    assert_eq!(
        rows(&report["damage"], &["line", "problem"]),
        ["null | too much of it is not one JSON record a line", "1 | longer than 256 MB"]
    );

    let stdin = File::open(home.path(".claude/projects/p/s.jsonl")).unwrap();
    let output = home.command(&["why", "--stdin", "--json"]).stdin(stdin).output().unwrap();
    assert_eq!(String::from_utf8(output.stderr).unwrap(), "error: line 1 of stdin is longer than 256 MB\n");
}

#[test]
fn a_compressed_log_is_not_unpacked_without_end() {
    // A frame with a window of 1 MB, then blocks that each repeat one byte 131,072 times: 2.6 GB in all.
    let frame = [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x50][..], &[0x02, 0, 0x10, b' '].repeat(20_000), &[1, 0, 0]].concat();
    let report = audit(Home::new().write(".codex/sessions/rollout-a.jsonl.zst", frame), &[]);
    assert_eq!(rows(&report["damage"], &["problem"]), ["it unpacks to more than 1000 times its size"]);
}

#[test]
fn a_command_past_a_limit_is_counted_as_not_understood() {
    let nested = |depth| format!("{}ls{}", "{ ".repeat(depth), "; }".repeat(depth));
    let long = |length: usize| format!("echo {}", "a".repeat(length - 5));
    for (command, misses) in [(long(1 << 20), 0), (long((1 << 20) + 1), 1), (nested(10), 0), (nested(100_000), 1)] {
        let home = Home::new();
        Transcript::new(&home, "shop", "s").ran(&command, 1).save();
        assert_eq!(audit(&home, &[])["totals"]["commands_not_understood"], misses, "{}", command.len());
    }
}

#[test]
fn our_own_files_read_the_same_as_powershell_saves_them() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(git push *)"]}));
    Transcript::new(&home, "shop", "s").ran("ls", 1).save();
    for (file, text, words) in [
        ("leastwise.toml", "[assert]\nnever_allowed = ['Bash(git push *)']\n".to_owned(), ["check", "--json"]),
        ("audit.json", home.run(&["audit", "--json"]).stdout, ["merge", "audit.json"]),
    ] {
        let file = format!("shop/{file}");
        let plain = home.write(&file, &text).run(&words);
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let wide = home.write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).run(&words);
        assert!(!plain.stdout.is_empty() && wide.stdout == plain.stdout, "{wide:#?}");
    }
    let run = home.write("shop/leastwise.toml", b"# one\n# caf\xe9\n").run(&["check"]);
    assert!(run.code == 2 && run.stderr.contains("line 2 is not UTF-8"), "{run:#?}");
}
