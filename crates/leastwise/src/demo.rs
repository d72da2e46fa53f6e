//! The sample home behind `--demo`: four weeks of made-up work that always end yesterday.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use leastwise_agents::Machine;
use leastwise_model::{Masked, text};
use serde_json::{Value, json};

const HOME: &str = "/home/demo";
/// The project with the most to show.
pub const PROJECT: &str = "/home/demo/shop";
const FILES: [(&str, &str); 10] = [
    (".claude.json", include_str!("demo/state.json")),
    (".claude/settings.json", include_str!("demo/user.json")),
    ("api/.claude/settings.json", include_str!("demo/api.json")),
    ("api/.git/HEAD", ""),
    ("infra/.claude/settings.json", include_str!("demo/infra.json.txt")),
    ("infra/.git/HEAD", ""),
    ("shop/.claude/settings.json", include_str!("demo/shop.json")),
    ("shop/.claude/settings.local.json", include_str!("demo/shop.local.json")),
    ("shop/.git/HEAD", ""),
    ("shop/.mcp.json", include_str!("demo/shop.mcp.json")),
];
/// Each project has up to this many sessions, two days apart, and a last one in auto mode.
const SESSIONS: usize = 13;
/// The first sessions are from a release that does not record its decisions.
const OLD_SESSIONS: usize = 3;
/// From this session on, the guard hook's program is missing.
const GUARD_LOST: usize = 9;

static IS_SHOWN: AtomicBool = AtomicBool::new(false);

/// How a report points at another command, so that it shows the same home.
pub fn command(words: &'static str) -> Masked {
    text!("`leastwise {}{}`", words, if IS_SHOWN.load(Ordering::Relaxed) { " --demo" } else { "" })
}

/// What goes before advice that cannot be tried on the sample.
pub fn elsewhere() -> &'static str {
    if IS_SHOWN.load(Ordering::Relaxed) { "On your own settings, " } else { "" }
}

/// The sample home, unpacked for as long as the machine lives.
pub fn machine() -> anyhow::Result<Machine> {
    leastwise_model::hide_home(HOME);
    IS_SHOWN.store(true, Ordering::Relaxed);
    let today = leastwise_agents::clock::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).start_of_day()?.timestamp();
    let mut sessions = BTreeMap::new();
    let script = include_str!("demo/calls.txt").lines().filter(|line| !line.starts_with('#'));
    for (line, text) in script.enumerate() {
        let fields: Vec<_> = text.splitn(5, " | ").collect();
        let [project, times, fate, tool, input] = fields[..] else { continue };
        for n in 1..=times.parse::<usize>()? {
            let number = if matches!(fate, "reviewed" | "stopped") { SESSIONS } else { (line + n * 5) % SESSIONS };
            let serial = sessions.len();
            let session =
                sessions.entry((project, number)).or_insert_with(|| Session::new(project, number, serial, today));
            session.call(fate, tool, &input.replace("{n}", &n.to_string()));
        }
    }
    let settings = FILES.map(|(name, text)| (name.to_owned(), text.to_owned()));
    // Put together here, so that no scanner takes this source for a leak. It was never a real token.
    let token = ["gh", "p_", "k7Qm2ZxV9bTn4Lc8Rw1Y", "sD5hJ3fGa6UePq0N"].concat();
    let files = settings.into_iter().chain(sessions.into_values().map(Session::finish));
    Machine::unpacked(HOME, files.map(|(name, text)| (name, text.replace("@TOKEN@", &token))))
        .context("cannot unpack the sample home")
}

/// A transcript being written.
struct Session {
    id: String,
    cwd: String,
    number: usize,
    time: Timestamp,
    lines: Vec<String>,
}

impl Session {
    fn new(project: &str, number: usize, serial: usize, today: Timestamp) -> Self {
        let id = format!("{:08x}-5e55-4000-8000-{serial:012}", (serial as u32 + 1).wrapping_mul(0x9e37_79b9));
        let hours_ago = 24 * (2 * (SESSIONS - number) + 1) - 9 - serial % 8;
        let time = today - SignedDuration::from_hours(hours_ago as i64);
        let mut session = Self { id, cwd: format!("{HOME}/{project}"), number, time, lines: Vec::new() };
        let usual = if project == "api" { "acceptEdits" } else { "default" };
        let mode = if number == SESSIONS { "auto" } else { usual };
        let message = json!({"role": "user", "content": "Pick up the next ticket."});
        session.write(json!({"type": "user", "message": message, "permissionMode": mode}));
        session
    }

    fn write(&mut self, mut record: Value) {
        self.time += SignedDuration::from_secs(20);
        record["uuid"] = format!("{}-{}", self.id, self.lines.len()).into();
        record["timestamp"] = self.time.to_string().into();
        record["sessionId"] = self.id.as_str().into();
        record["cwd"] = self.cwd.as_str().into();
        record["version"] = if self.number < OLD_SESSIONS { "2.1.218" } else { "2.1.358" }.into();
        self.lines.push(record.to_string() + "\n");
    }

    fn call(&mut self, fate: &str, tool: &str, input: &str) {
        let id = format!("toolu_{}_{}", &self.id[..8], self.lines.len());
        let (input, output) = input.split_once(" ⇒ ").unwrap_or((input, "ok"));
        let fields = match tool {
            "Bash" => json!({"command": input}),
            "Read" | "Edit" | "Write" => json!({"file_path": format!("{}/{input}", self.cwd)}),
            "WebFetch" => json!({"url": input}),
            _ => json!({"query": input}),
        };
        let block = json!({"type": "tool_use", "id": id, "name": tool, "input": fields});
        self.write(json!({"type": "assistant", "message": {"role": "assistant", "content": [block]}}));
        if tool == "Bash" {
            self.hook(("PreToolUse", tool), &id, "~/bin/command-guard", if self.number < GUARD_LOST { 0 } else { 127 });
        }
        let (error, source) = match fate {
            "failed" => (Some("Exit code 1"), "config"),
            "approved" => (None, "user_temporary"),
            "refused" => (Some("The user doesn't want to proceed with this tool use."), "user_reject"),
            "denied" => (Some("Permission to use this tool has been denied."), "config"),
            "stopped" => (Some("Permission for this action was denied by the Claude Code auto mode classifier."), ""),
            "reviewed" => (None, ""),
            _ => (None, "config"),
        };
        let content = error.unwrap_or(output);
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": error.is_some()});
        let mut result = json!({"type": "user", "message": {"role": "user", "content": [block]}});
        if self.number >= OLD_SESSIONS && !source.is_empty() {
            let decision = if matches!(fate, "refused" | "denied") { "reject" } else { "accept" };
            result["permissionDecision"] = json!({"decision": decision, "source": source});
        }
        self.write(result);
        if matches!(tool, "Edit" | "Write") && self.cwd.ends_with("shop") {
            self.hook(("PostToolUse", tool), &id, "npm run format", 0);
        }
    }

    fn hook(&mut self, (event, tool): (&str, &str), call: &str, command: &str, exit_code: u8) {
        let attachment = json!({
            "type": if exit_code == 0 { "hook_success" } else { "hook_non_blocking_error" },
            "hookEvent": event,
            "hookName": format!("{event}:{tool}"),
            "toolUseID": call,
            "command": command,
            "exitCode": exit_code,
            "durationMs": 20 + self.lines.len() * 7 % 90,
        });
        self.write(json!({"type": "attachment", "attachment": attachment}));
    }

    /// The file's name and content.
    fn finish(mut self) -> (String, String) {
        let hooks = [json!({"command": "notify-send done", "durationMs": 12})];
        self.write(json!({"type": "system", "subtype": "stop_hook_summary", "hookInfos": hooks, "hookErrors": []}));
        (format!(".claude/projects/{}/{}.jsonl", self.cwd.replace(['/', '.'], "-"), self.id), self.lines.concat())
    }
}
