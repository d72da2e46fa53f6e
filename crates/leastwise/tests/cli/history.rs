//! Reading transcripts: each call once, in its own mode and project, whatever state the files are in.

use std::path::{Path, PathBuf};

use leastwise_agents::history::{History, HookStatus, Logs, Mark, Outcome, TextKind, Wants, Watcher, scan};
use leastwise_agents::{AGENTS, Agent};
use serde_json::{Value, json};

use crate::support::{Home, Run};
use crate::transcript::{REFUSAL, Transcript, audit, call_record, rows};

fn recorded_home() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/homes/claude")
}

fn read(home: &Path, wants: Wants<'_>) -> History {
    let mut logs = Logs::default();
    logs.add_folder(&home.join(".claude/projects"), AGENTS[0].log_reader(), |_| true);
    scan(logs, wants, &|_| {})
}

#[test]
fn a_home_recorded_from_the_client_gives_its_calls_and_decisions() {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(recorded_home().join("expected.json")).unwrap()).unwrap();
    let expected = expected["calls"].as_array().unwrap();
    let history = read(&recorded_home(), Wants::default());
    assert_eq!(history.calls.len(), expected.len());
    for (row, expected) in history.calls.iter().zip(expected) {
        assert_eq!(
            row.call(),
            Agent::call(AGENTS[0], expected["tool"].as_str().unwrap(), &expected["input"].to_string())
        );
        assert_eq!(history.projects[history.context(row.place).project].directory, expected["cwd"]);
        assert_eq!(json!(row.recorded), expected["decision"]);
        let outcome = match (expected["decision"].as_str(), expected["approve"] == true) {
            (Some("deny"), _) => Outcome::Denied,
            (Some("ask"), false) => Outcome::Refused,
            _ => Outcome::Ran,
        };
        assert_eq!(row.outcome, outcome);
    }

    let report = audit(&Home::empty(), &["--home", recorded_home().to_str().unwrap()]);
    assert_eq!(report["agreement"], json!({"compared": 21, "agreed": 21, "differences": []}));
    assert_eq!((&report["prompts"]["recorded"], &report["prompts"]["inferred"]), (&json!(13), &json!(0)));
    assert_eq!(rows(&report["refused"], &["what", "refused"]), ["terraform destroy | 4"]);
    let mut used = rows(&report["rules"], &["rule", "uses"]);
    used.retain(|row| !row.ends_with("| 0"));
    assert_eq!(
        used,
        ["Bash(git commit *) | 2", "Read(./vault/**) | 1", "Bash(cargo test *) | 3", "Bash(git push --force *) | 1"]
    );
}

#[test]
fn a_call_copied_into_resumed_sessions_counts_once() {
    let home = Home::new();
    let input = || json!({"command": "cargo test"});
    Transcript::new(&home, "shop", "b-first").call("toolu_1", "Bash", input()).save();
    for (session, day) in [("a-resumed", 2), ("c-resumed", 3)] {
        let mut log = Transcript::new(&home, "shop", session);
        log.day = day;
        log.call("toolu_1", "Bash", input()).call("toolu_1", "Bash", input()).result("toolu_1", "ok", false).save();
    }
    let report = audit(&home, &[]);
    assert_eq!(rows(&json!([report["totals"]]), &["calls", "duplicates", "outcomes"]), [r#"1 | 4 | {"ran":1}"#]);
    assert_eq!(report["missing"][0]["latest"]["session"], "b-first");
    assert_eq!(report["suggestions"], json!([]));
    assert_eq!(audit(&home, &["--since", "2026-03-02"])["totals"]["calls"], 0);
}

#[test]
fn subagents_are_read_in_every_layout_and_can_be_left_out() {
    let home = Home::new();
    let input = || json!({"command": "cargo test"});
    let nested = |id| json!({"type": "progress", "data": {"type": "agent_progress", "message": call_record(id, "Bash", input())}});
    let mut main = Transcript::new(&home, "shop", "s");
    main.prompt("bypassPermissions").call("main", "Agent", json!({}));
    main.record(nested("own-file")).record(nested("only-nested"));
    main.common["isSidechain"] = true.into();
    main.call("inline", "Bash", input()).save();
    for (id, file) in [("own-file", "s/subagents/agent-1.jsonl"), ("beside", "agent-2.jsonl")] {
        let mut log = Transcript::new(&home, "shop", "s");
        (log.day, log.common["cwd"]) = (2, "/somewhere/else".into());
        log.call(id, "Bash", input()).save_as(file);
    }
    let report = audit(&home, &[]);
    let totals = rows(&json!([report["totals"]]), &["calls", "subagent_calls", "sessions", "projects", "duplicates"]);
    assert_eq!(totals, ["5 | 4 | 1 | 1 | 0"]);
    assert_eq!(report["prompts"]["inferred"], 0, "subagents run in their session's mode");
    assert_eq!(audit(&home, &["--no-include-subagents"])["totals"]["calls"], 1);
}

#[test]
fn outcomes_are_told_by_how_an_error_begins() {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "s");
    log.stopped("a", REFUSAL).stopped("b", &format!("Exit code 1\n{REFUSAL}"));
    log.stopped("c", "Permission to use Bash with command c has been denied.")
        .stopped("d", "This command requires approval");
    log.stopped("e", "PreToolUse:Bash hook error: no").stopped("f", "<tool_use_error>Sibling tool call errored");
    log.call("quoted", "Read", json!({"file_path": "a"})).result("quoted", REFUSAL, false);
    log.call("open", "Bash", json!({"command": "g"})).save();
    let outcomes = ["refused", "failed", "denied", "unanswered", "stopped-by-hook", "dropped", "ran", "unknown"];
    assert_eq!(audit(&home, &[])["totals"]["outcomes"], outcomes.into_iter().map(|it| (it, 1)).collect::<Value>());
}

#[test]
fn a_record_inside_a_result_is_not_a_call() {
    let home = Home::new();
    let decoy = call_record("decoy", "Bash", json!({"command": "rm -rf x"}));
    let mut log = Transcript::new(&home, "shop", "s");
    log.call("real", "Read", json!({"file_path": "log.jsonl"})).result("real", &format!("\\\"}}\n{decoy}\n"), false);
    log.record(json!({"type": "user", "toolUseResult": decoy, "message": {"content": [{"type": "tool_result", "content": [decoy]}]}}));
    log.save();
    assert_eq!(rows(&json!([audit(&home, &[])["totals"]]), &["calls", "bad_lines"]), ["1 | 0"]);
}

#[test]
fn damaged_lines_are_counted_and_cost_nothing_else() {
    let home = Home::new();
    let whole = |id| call_record(id, "Bash", json!({"command": "ls"})).to_string();
    let mut log = Transcript::new(&home, "shop", "s");
    log.raw("\u{feff}").ran("ls", 1).raw("\r\n// a comment\n").raw("{\"type\":\"summary\",\"summary\":\"cut sh\n");
    log.raw(&format!("{}{}\n{}\r\n", whole("a"), whole("b"), whole("half").replace("ls", r"echo \ud83d")));
    log.raw(&format!("{{\"deep\":{}{}}}\n", "[".repeat(200_000), "]".repeat(200_000)));
    log.raw(&format!("{}\n", "[".repeat(200_000))).raw(&whole("torn")[..60]).save();
    let report = audit(&home, &[]);
    assert_eq!(rows(&json!([report["totals"]]), &["calls", "bad_lines"]), ["4 | 4"]);
    assert_eq!(rows(&report["damage"], &["file", "line", "lines"]), ["s.jsonl | 4 | 4", "s.jsonl | 6 | 1"]);
    assert!(home.run(&[]).stdout.contains("4 damaged log lines, such as s.jsonl:4"));
    assert!(home.run(&["summary"]).stdout.contains("4 log lines could not be used"));
}

#[cfg(unix)]
#[test]
fn dangling_links_loops_and_pipes_do_not_stop_a_run() {
    let home = Home::new();
    Transcript::new(&home, "shop", "s").ran("ls", 1).save();
    std::os::unix::fs::symlink("nowhere", home.path(".claude/projects/gone.jsonl")).unwrap();
    std::os::unix::fs::symlink(".", home.path(".claude/projects/loop")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(home.path(".claude/projects/pipe.jsonl")).status().unwrap().success()
    );
    assert_eq!(rows(&json!([audit(&home, &[])["totals"]]), &["calls", "unreadable_files"]), ["1 | 2"]);
    assert!(home.run(&[]).stdout.contains("2 unreadable logs, such as gone.jsonl"));
}

#[cfg(unix)]
#[test]
fn a_link_out_of_a_copied_home_is_not_followed() {
    let (home, other) = (Home::new(), Home::new());
    Transcript::new(&home, "shop", "s").ran("ls", 1).save();
    Transcript::new(&other, "shop", "t").ran("ls", 1).save();
    std::os::unix::fs::symlink(other.path(".claude/projects"), home.path(".claude/projects/other")).unwrap();
    assert_eq!(audit(&home, &[])["totals"]["calls"], 2);
    assert_eq!(audit(&home, &["--home", home.path("").to_str().unwrap()])["totals"]["calls"], 1);
}

#[test]
fn a_file_read_in_pieces_keeps_its_lines_modes_and_results_at_any_thread_count() {
    let home = Home::new();
    let mut log = Transcript::new(&home, "shop", "s");
    log.prompt("auto").call("early", "Bash", json!({"command": "cargo test"}));
    // This line ends exactly where the first piece does, and the next one covers all of the second.
    let padding = "x".repeat((8 << 20) - log.text.len() - 9);
    log.raw(&format!("{{\"a\":\"{padding}\"}}\n")).ran("cargo build", 1);
    log.raw(&format!("{{\"a\":\"{}\"}}\n", "x".repeat(17 << 20)));
    log.result("early", "ok", false).ran("cargo doc", 1).ran("ls", 1500).raw("torn").save();
    let run = |threads| Run::of(home.command(&["audit", "--json"]).env("RAYON_NUM_THREADS", threads), "");
    let one = run("1");
    assert_eq!(one.stdout, run("8").stdout);
    let report = one.json();
    assert_eq!(report["totals"]["outcomes"], json!({"ran": 1503}));
    assert_eq!(rows(&report["damage"], &["line", "lines"]), ["3010 | 1"]);
    let groups = report["missing"].as_array().unwrap().iter();
    let lines: Vec<_> =
        groups.map(|it| format!("{} {} {}", it["what"], it["classifier_reviews"], it["latest"]["line"])).collect();
    assert_eq!(lines, [r#""cargo build" 1 4"#, r#""cargo doc" 1 8"#, r#""cargo test" 1 2"#]);
}

#[test]
fn filters_choose_days_and_projects() {
    let home = Home::new();
    Transcript::new(&home, "shop", "s").weeks_of_work().save();
    Transcript::new(&home, "Blog", "t").ran("ls", 1).save();
    let calls = |flags| audit(&home, flags)["totals"]["calls"].clone();
    assert_eq!(calls(&["--until", "2026-03-01"]), 31);
    assert_eq!(calls(&["--since", "2026-03-20", "--until", "2026-03-20"]), 30);
    assert_eq!(calls(&["--since", "2026-03-01T12:00Z"]), 30);
    assert_eq!(calls(&["--since", "1h", "--until", "0s"]), 0);
    assert_eq!(calls(&["--project", "/blog"]), 1);
}

#[test]
fn mistyped_input_is_an_error() {
    let home = Home::new();
    Transcript::new(&home, "shop", "s").ran("ls", 1).save();
    for (flags, message) in [
        (&["--projects-dir", "porjects"][..], "cannot open the log folder `porjects`"),
        (&["--projects-dir", "."], "there are no logs in `.`"),
        (&["--home", "nowhere"], "cannot open the home directory `nowhere`"),
        (&["--settings", "none.json"], "cannot read the settings file `none.json`"),
        (&["--project", "no-such"], "no project in the history has `no-such`"),
        (&["--since", "yesterday"], "expected a day such as"),
        (&["--since", "2026-03-02", "--until", "2026-03-01"], "later than"),
        (&["--output", "no/such/folder.txt"], "cannot write `no/such/folder.txt`"),
    ] {
        let run = home.run(flags);
        assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains(message), "{run:#?}");
    }
}

#[test]
fn the_config_directory_can_be_moved() {
    let home = Home::new();
    Transcript::new(&home, "shop", "s").ran("ls", 1).save();
    std::fs::rename(home.path(".claude"), home.path("moved")).unwrap();
    assert!(home.run(&[]).stdout.contains("No history in ~/.claude/projects."));
    let run = Run::of(home.command(&["--json"]).env("CLAUDE_CONFIG_DIR", home.path("moved")), "");
    assert_eq!(run.json()["totals"]["calls"], 1);
}

#[test]
fn hooks_and_bulk_text_are_gathered_only_when_asked_for() {
    struct Needle;
    impl Watcher for Needle {
        fn might_find(&self, json: &[u8]) -> bool {
            json.windows(6).any(|window| window == b"needle")
        }

        fn look(&self, text: &str, marks: &mut Vec<Mark>) {
            marks.extend(text.contains("a\nneedle").then_some(Mark { kind: 1, fingerprint: 2 }));
        }
    }
    let home = Home::new();
    let hook = json!({"type": "hook_non_blocking_error", "hookEvent": "PreToolUse", "toolUseID": "w", "exitCode": 127});
    let mut log = Transcript::new(&home, "shop", "s");
    log.record(json!({"type": "user", "message": {"content": "a\nneedle"}})).call(
        "w",
        "Write",
        json!({"content": "a\nneedle"}),
    );
    log.record(json!({"type": "attachment", "attachment": hook})).result("w", "a\nneedle", false).save();
    log.save_as("copy.jsonl");

    let plain = read(&home.path(""), Wants::default());
    assert!(
        plain.hooks.iter().all(|run| run.status == HookStatus::Failed)
            && plain.prompts.is_empty()
            && plain.sightings.is_empty()
    );
    let full = read(&home.path(""), Wants { hooks: true, watcher: Some(&Needle) });
    let call = full.calls[0].id;
    let hooks: Vec<_> = full.hooks.iter().map(|run| (run.status, run.exit_code, run.occasion)).collect();
    assert_eq!((hooks, full.prompts.len()), (vec![(HookStatus::Failed, Some(127), Some(call))], 1));
    let seen: Vec<_> = full.sightings.iter().map(|it| (it.within, it.id == call, it.place.line)).collect();
    assert_eq!(seen, [(TextKind::Prompt, false, 1), (TextKind::Input, true, 2), (TextKind::Result, true, 4)]);
}

#[test]
fn a_call_is_judged_under_the_host_that_showed_its_prompts() {
    for (entrypoint, prompts) in [("cli", 0), ("claude-vscode", 1)] {
        let home = Home::new();
        let mut log = Transcript::new(&home, "shop", "s");
        log.common["entrypoint"] = entrypoint.into();
        log.common["version"] = "2.1.358".into();
        log.ran("ls\npwd", 1).save();
        assert_eq!(audit(&home, &[])["prompts"]["inferred"], prompts, "{entrypoint}");
    }
}

#[test]
fn a_wrong_place_is_not_taken_for_a_clean_home() {
    let home = Home::new();
    assert!(home.run(&[]).stdout.contains("RISK  no settings or calls to check"));
    home.write(".claude/settings.json", "{}");
    for command in [&["audit"][..], &["why", "ls"]] {
        let run = home.run(&[command, &["--home", "../.claude"]].concat());
        assert!(run.code == 2 && run.stderr.contains("own folder, not a home"), "{run:#?}");
        let run = Run::of(home.command(command).env("CLAUDE_CONFIG_DIR", home.path(".cluade")), "");
        assert!(run.code == 2 && run.stderr.contains("`~/.cluade`, which does not exist"), "{run:#?}");
    }
}
