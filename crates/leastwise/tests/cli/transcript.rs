//! Made-up Claude Code transcripts.

use serde_json::{Value, json};

use crate::support::Home;

pub const REFUSAL: &str = "The user doesn't want to proceed with this tool use.";

/// One session's log, written record by record.
pub struct Transcript<'a> {
    home: &'a Home,
    folder: String,
    session: String,
    /// What every further record says, such as `cwd`.
    pub common: Value,
    /// The day of March 2026 that further records are from.
    pub day: u8,
    pub text: String,
    records: usize,
}

impl<'a> Transcript<'a> {
    /// A session started in `project`, which is named relative to the home.
    pub fn new(home: &'a Home, project: &str, session: &str) -> Self {
        let cwd = home.path(project).to_str().unwrap().to_owned();
        let folder = cwd.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let common = json!({"cwd": cwd, "sessionId": session, "version": "2.1.200"});
        Self { home, folder, session: session.to_owned(), common, day: 1, text: String::new(), records: 0 }
    }

    pub fn record(&mut self, fields: Value) -> &mut Self {
        self.records += 1;
        let mut record = self.common.clone();
        let (minute, second) = (self.records / 60 % 60, self.records % 60);
        record["timestamp"] = format!("2026-03-{:02}T10:{minute:02}:{second:02}.000Z", self.day).into();
        record["uuid"] = format!("{}-{}", self.session, self.records).into();
        if let (Some(record), Value::Object(fields)) = (record.as_object_mut(), fields) {
            record.extend(fields);
        }
        self.raw(&format!("{record}\n"))
    }

    pub fn raw(&mut self, text: &str) -> &mut Self {
        self.text += text;
        self
    }

    pub fn prompt(&mut self, mode: &str) -> &mut Self {
        self.record(json!({"type": "user", "permissionMode": mode, "message": {"role": "user", "content": "go on"}}))
    }

    pub fn call(&mut self, id: &str, tool: &str, input: Value) -> &mut Self {
        self.record(call_record(id, tool, input))
    }

    pub fn result(&mut self, id: &str, content: &str, is_error: bool) -> &mut Self {
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error});
        self.record(json!({"type": "user", "message": {"role": "user", "content": [block]}}))
    }

    /// A call that ends with `error`, or else runs.
    pub fn tool(&mut self, tool: &str, input: Value, error: Option<&str>) -> &mut Self {
        let id = format!("toolu_{}_{}", self.session, self.records);
        self.call(&id, tool, input).result(&id, error.unwrap_or("ok"), error.is_some())
    }

    pub fn ran(&mut self, command: &str, times: usize) -> &mut Self {
        (0..times).fold(self, |log, _| log.tool("Bash", json!({"command": command}), None))
    }

    pub fn stopped(&mut self, command: &str, error: &str) -> &mut Self {
        self.tool("Bash", json!({"command": command}), Some(error))
    }

    /// Enough history to call a rule unused.
    pub fn weeks_of_work(&mut self) -> &mut Self {
        self.ran("pwd", 30).day = 20;
        self.ran("pwd", 30)
    }

    pub fn save(&self) {
        self.save_as(&format!("{}.jsonl", self.session));
    }

    pub fn save_as(&self, name: &str) {
        self.home.write(&format!(".claude/projects/{}/{name}", self.folder), &self.text);
    }
}

pub fn call_record(id: &str, tool: &str, input: Value) -> Value {
    let mut block = json!({"type": "tool_use", "id": id, "name": tool});
    block["input"] = input;
    json!({"type": "assistant", "message": {"role": "assistant", "content": [block]}})
}

/// The audit's JSON, which must fit its schema.
#[track_caller]
pub fn audit(home: &Home, flags: &[&str]) -> Value {
    let run = home.run(&[&["audit", "--json"], flags].concat());
    assert_eq!(run.code, 0, "{run:#?}");
    let report = run.json();
    crate::schema::assert_fits("audit", &report);
    report
}

/// These fields of each row, on one line a row.
pub fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |row: &Value| fields.iter().map(|field| cell(&row[field])).collect::<Vec<_>>().join(" | ");
    list.as_array().unwrap().iter().map(row).collect()
}

/// The JSON of a command that succeeds, which must fit the schema of that name.
#[track_caller]
pub fn report(home: &Home, schema: &str, args: &[&str]) -> Value {
    let run = home.run(&[args, &["--json"]].concat());
    assert_eq!(run.code, 0, "{run:#?}");
    crate::schema::assert_fits(schema, &run.json());
    run.json()
}
