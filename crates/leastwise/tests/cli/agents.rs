//! The histories of Codex, Gemini CLI and OpenCode, as the real agents wrote them.

use std::fs;
use std::path::{Path, PathBuf};

use leastwise_agents::history::{History, Logs, Outcome, Wants, scan};
use leastwise_agents::{AGENTS, Machine};
use leastwise_model::{Action, path};
use serde_json::{Value, json};

use crate::support::Home;
use crate::transcript::{audit, rows};

pub const HOMES: [&str; 7] = ["codex", "codex-old", "gemini", "gemini-old", "opencode", "opencode-old", "opencode2"];

pub fn recorded(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/homes").join(name)
}

/// A scratch home that holds these recorded ones.
pub fn copy_of(names: &[&str]) -> Home {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let (from, to) = (entry.path(), to.join(entry.file_name()));
            if from.is_dir() { copy(&from, &to) } else { fs::write(to, fs::read(from).unwrap()).unwrap() }
        }
    }
    let home = Home::empty();
    names.iter().for_each(|name| copy(&recorded(name), &home.path("")));
    home
}

fn read(home: &Path) -> History {
    let (machine, mut logs) = (Machine::copied(home).unwrap(), Logs::default());
    for agent in AGENTS {
        for place in agent.log_folders(&machine).iter().filter(|it| machine.exists(it)) {
            logs.add_folder(&machine.locate(place).unwrap(), agent.log_reader(), |_| true);
        }
    }
    scan(logs, Wants::default(), &|_| {})
}

/// Each call as its subject, directory and outcome, sorted.
fn calls(history: &History) -> Vec<String> {
    let each = history.calls.iter().map(|row| {
        let (call, cwd) = (row.call(), &history.context(row.place).cwd);
        let subject = match call.action {
            Action::Shell(_, command) => format!("{command} in {cwd}"),
            Action::Read(file) | Action::Write(file) => path::resolve(cwd, &file),
            Action::Mcp { server, .. } => server,
            _ => call.tool,
        };
        let outcome = match row.outcome {
            Outcome::Ran => "ok",
            Outcome::Refused | Outcome::Unanswered => "rejected",
            other => other.name(),
        };
        format!("{subject}: {outcome}")
    });
    let mut calls: Vec<_> = each.collect();
    calls.sort();
    calls
}

fn expected(name: &str) -> Vec<String> {
    let file: Value = serde_json::from_slice(&fs::read(recorded(name).join("expected.json")).unwrap()).unwrap();
    let project = file["cwd"].as_str().unwrap();
    let listed = file["calls"].as_array().unwrap().iter();
    let each = listed.flat_map(|call| call["inner"].as_array().map_or(std::slice::from_ref(call), Vec::as_slice)).map(
        |call| {
            let text = |key| call[key].as_str();
            let command = text("command").map(|command| format!("{command} in {}", text("cwd").unwrap_or(project)));
            let subject = command.or(text("path").map(|file| path::resolve(project, file)));
            format!(
                "{}: {}",
                subject.as_deref().or(text("mcp_server")).or(text("tool")).unwrap(),
                text("outcome").unwrap()
            )
        },
    );
    let mut calls: Vec<_> = each.collect();
    calls.sort();
    calls
}

fn only_file(folder: PathBuf) -> PathBuf {
    if folder.is_dir() { only_file(fs::read_dir(folder).unwrap().next().unwrap().unwrap().path()) } else { folder }
}

#[test]
fn each_recorded_home_gives_its_calls_and_outcomes() {
    for name in HOMES {
        let history = read(&recorded(name));
        assert_eq!(calls(&history), expected(name), "{name}");
        assert_eq!((&history.damage[..], history.duplicates), (&[][..], 0), "{name}");
        assert!(history.projects.iter().all(|project| project.directory == "/home/dev/shop"), "{name}");
    }
}

#[test]
fn one_audit_covers_every_agent_and_the_flag_chooses() {
    let home = copy_of(&["claude", "codex", "gemini", "opencode"]);
    let place = home.path("");
    let report = |flags: &[&str]| audit(&Home::empty(), &[&["--home", place.to_str().unwrap()], flags].concat());
    let others = ["codex", "gemini", "opencode"].map(|name| expected(name).len());
    let claude = report(&["--agent", "claude"])["totals"]["calls"].as_u64().unwrap();
    assert_eq!(report(&[])["totals"]["calls"], claude + others.iter().sum::<usize>() as u64);
    for (agent, rule) in [
        ("codex", r#"prefix_rule(pattern=["git", "push"]) | deny | 3"#),
        ("gemini", r#"commandRegex = "git push", priority = 500 | deny | 2"#),
        ("opencode", "bash: git push * | deny | 2"),
    ] {
        let report = report(&["--agent", agent]);
        assert_eq!(report["totals"]["calls"], expected(agent).len());
        assert!(
            rows(&report["rules"], &["rule", "action", "uses"]).contains(&rule.to_owned()),
            "{:#}",
            report["rules"]
        );
        assert_eq!(rows(&report["mcp"], &["name", "configured"]), ["stock | true"]);
    }
}

#[test]
fn a_subagent_belongs_to_the_session_that_started_it() {
    for (name, sessions, calls) in [("codex", 4, 1), ("gemini", 3, 2), ("opencode", 3, 1), ("opencode2", 2, 1)] {
        let history = read(&recorded(name));
        let own = history.calls.iter().filter(|row| history.context(row.place).subagent);
        let used: std::collections::BTreeSet<_> = history.calls.iter().map(|row| history.session(row.place)).collect();
        assert_eq!((used.len(), own.count()), (sessions, calls), "{name}");
    }
}

#[test]
fn a_rollout_reads_the_same_compressed_and_archived() {
    let home = copy_of(&["codex-old"]);
    let file = only_file(home.path(".codex/sessions"));
    let packed =
        ruzstd::encoding::compress_to_vec(&fs::read(&file).unwrap()[..], ruzstd::encoding::CompressionLevel::Fastest);
    home.write(".codex/archived_sessions/rollout-a.jsonl.zst", &packed);
    assert_eq!(calls(&read(&home.path(""))), expected("codex-old"));
    fs::remove_file(file).unwrap();
    assert_eq!(calls(&read(&home.path(""))), expected("codex-old"));

    home.write(".codex/archived_sessions/rollout-a.jsonl.zst", &packed[..packed.len() / 2]);
    assert_eq!(read(&home.path("")).damage.len(), 1);
}

fn rollout(records: &[Value]) -> Vec<String> {
    let home = Home::empty();
    home.write(".codex/sessions/rollout-a.jsonl", records.iter().map(|it| format!("{it}\n")).collect::<String>());
    calls(&read(&home.path("")))
}

#[test]
fn a_rollout_with_no_envelope_is_read() {
    let context =
        json!([{"type": "input_text", "text": "<environment_context><cwd>/srv/a</cwd></environment_context>"}]);
    let found = rollout(&[
        json!({"id": "s", "timestamp": "2025-08-01T10:00:00Z", "instructions": null}),
        json!({"record_type": "state"}),
        json!({"type": "message", "role": "user", "content": context}),
        json!({"type": "local_shell_call", "call_id": "c", "action": {"command": ["grep", "a b", "x"]}}),
        json!({"type": "function_call_output", "call_id": "c", "output": r#"{"output":"","metadata":{"exit_code":1}}"#}),
    ]);
    assert_eq!(found, ["grep 'a b' x in /srv/a: failed"]);
}

#[test]
fn a_script_that_left_no_items_counts_as_the_calls_that_it_spells() {
    let item = |payload| json!({"type": "response_item", "payload": payload});
    let source =
        r#"await tools.exec_command({cmd: 'echo ")"'}); tools.apply_patch("*** Add File: a\n*** Delete File: b\n")"#;
    let found = rollout(&[
        json!({"type": "session_meta", "payload": {"id": "s", "cwd": "/srv"}}),
        item(json!({"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": source})),
        item(json!({"type": "custom_tool_call_output", "call_id": "c", "output": "Script completed"})),
    ]);
    assert_eq!(found, ["/srv/a: ok", "/srv/b: ok", r#"echo ")" in /srv: ok"#]);
}

#[test]
fn output_that_quotes_a_refusal_is_not_one() {
    let output = "Wall time: 0 seconds\nProcess exited with code 0\nOutput:\n`x` rejected: rejected by user";
    let found = rollout(&[
        json!({"type": "session_meta", "payload": {"id": "s", "cwd": "/srv"}}),
        json!({"type": "function_call", "call_id": "c", "name": "exec_command", "arguments": r#"{"cmd": "cat log"}"#}),
        json!({"type": "function_call_output", "call_id": "c", "output": output}),
    ]);
    assert_eq!(found, ["cat log in /srv: ok"]);
}

#[test]
fn a_database_in_use_is_read_with_its_latest_rows_and_left_as_it_is() {
    let home = copy_of(&["opencode"]);
    let folder = home.path(".local/share/opencode");
    let writer = rusqlite::Connection::open(folder.join("opencode.db")).unwrap();
    writer.execute_batch("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0").unwrap();
    let part = json!({"type": "tool", "tool": "bash", "callID": "new", "state": {"status": "completed", "input": {"command": "make"}}});
    let insert = "INSERT INTO part SELECT ?, message_id, session_id, 0, 0, ? FROM part LIMIT 1";
    writer.execute(insert, ["prt_new", &part.to_string()]).unwrap();
    writer.execute(insert, ["prt_torn", "{\"type\": \"to"]).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let count = |home: &Home| {
        let state = || {
            ["opencode.db", "opencode.db-wal"]
                .map(|name| fs::read(home.path(".local/share/opencode").join(name)).unwrap())
        };
        let before = (state(), fs::read_dir(home.path(".local/share/opencode")).unwrap().count());
        let report = audit(home, &[]);
        assert!(before == (state(), fs::read_dir(home.path(".local/share/opencode")).unwrap().count()));
        report["totals"]["calls"].clone()
    };
    // Closing a file gives up this process's locks on it, so the copy is made first.
    let copy = Home::empty();
    for name in ["opencode.db", "opencode.db-wal"] {
        copy.write(&format!(".local/share/opencode/{name}"), fs::read(folder.join(name)).unwrap());
    }
    assert_eq!([count(&home), count(&copy)], [0; 2].map(|_| json!(expected("opencode").len() + 1)));
    assert_eq!(read(&copy.path("")).damage.len(), 1);
}

#[test]
fn a_damaged_log_is_counted_and_the_rest_is_read() {
    let home = copy_of(&["gemini-old", "codex-old"]);
    home.write(".local/share/opencode/opencode.db", "not a database, though long enough to be taken for one");
    home.write(".gemini/tmp/shop/chats/session-torn.json", "{\"sessionId\": \"a\", \"messages\": [");
    let history = read(&home.path(""));
    assert_eq!(
        (history.calls.len(), history.unreadable_logs()),
        (expected("gemini-old").len() + expected("codex-old").len(), 2)
    );
}
