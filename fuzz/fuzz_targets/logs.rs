//! No line of a log hides the calls after it, a sound line is never counted as damage, and a line that is cut
//! short always is. A byte order mark and CRLF change nothing.
//!
//! The first byte chooses the store.
#![no_main]

use leastwise_agents::AGENTS;
use leastwise_agents::history::{self, History, Logs, Mark, Wants, Watcher};
use leastwise_fuzz::{saved, scratch};
use leastwise_model::{Action, Dialect, secret};
use serde_json::Value;

const LAST_COMMAND: &str = "the last command";
/// A call of the command `@`, as each agent logs it.
const CALLS: [&str; 4] = [
    r#"{"type":"assistant","message":{"content":[{"type":"tool_use","id":"@","name":"Bash","input":{"command":"@"}}]}}"#,
    r#"{"type":"response_item","payload":{"type":"function_call","name":"shell_command","arguments":"{\"command\":\"@\"}","call_id":"@"}}"#,
    r#"{"id":"@","type":"gemini","toolCalls":[{"id":"@","name":"run_shell_command","args":{"command":"@"}}]}"#,
    r#"{"type":"tool","callID":"@","tool":"bash","state":{"input":{"command":"@"}}}"#,
];

struct Secrets;

impl Watcher for Secrets {
    fn might_find(&self, _: &[u8]) -> bool {
        true
    }

    fn look(&self, text: &str, marks: &mut Vec<Mark>) {
        marks.extend(secret::find(text.as_bytes()).map(|it| Mark { kind: 0, fingerprint: it.span.len() as u64 }));
    }
}

/// Stores `lines` as `agent` would, and reads them back.
fn scan(agent: usize, lines: &[&[u8]], start: &str, ending: &str) -> History {
    let root = match agent {
        // OpenCode's older store has a file for each record. Its databases hold the same records.
        3 => {
            saved("3/session/shop/s.json", r#"{"directory":"/home/dev/shop"}"#);
            for (line, name) in lines.iter().zip(["message/s/m.json", "part/m/1.json", "part/m/2.json"]) {
                saved(&format!("3/{name}"), [line, ending.as_bytes()].concat());
            }
            scratch("3/session")
        }
        _ => {
            saved(&format!("{agent}/chats/s.jsonl"), [start.as_bytes(), &lines.join(ending.as_bytes())].concat());
            scratch(&agent.to_string())
        }
    };
    let mut logs = Logs::default();
    logs.add_folder(&root, AGENTS[agent].log_reader(), |_| false);
    logs.files.iter_mut().for_each(|log| log.modified = Default::default());
    history::scan(logs, Wants { hooks: true, watcher: Some(&Secrets) }, &|_| {})
}

fn is_record(line: &[u8]) -> bool {
    serde_json::from_slice::<Value>(line).is_ok_and(|it| it.is_object())
}

libfuzzer_sys::fuzz_target!(
    init: rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap(),
    |input: &[u8]| {
        let Some((agent, text)) = input.split_first().map(|(first, text)| (usize::from(first % 4), text)) else {
            return;
        };
        let last = CALLS[agent].replace('@', LAST_COMMAND);
        let mut lines: Vec<_> = text.split(|byte| *byte == b'\n').collect();
        if agent == 3 {
            lines.resize(2, b"{}");
        }
        lines.push(last.as_bytes());

        let history = scan(agent, &lines, "", "\n");
        let wanted = Action::Shell(Dialect::Bash, LAST_COMMAND.to_owned());
        assert!(history.calls.iter().any(|row| row.call().action == wanted));
        assert!(history.calls.iter().all(|row| (1..=lines.len()).contains(&(row.place.line as usize))));

        let damaged: usize = history.damage.iter().map(|it| it.lines).sum();
        let is_cut = |line: &[u8]| serde_json::from_slice::<Value>(line).is_err_and(|it| it.is_eof()) && line.starts_with(b"{");
        assert!(damaged <= lines.iter().filter(|line| !is_record(line)).count(), "{:?}", history.damage);
        assert!(damaged >= lines.iter().filter(|line| is_cut(line)).count());

        if is_record(lines[0]) {
            let resaved = scan(agent, &lines, "\u{feff}", "\r\n");
            assert_eq!((history.calls, history.hooks, history.sightings), (resaved.calls, resaved.hooks, resaved.sightings));
        }
    }
);
