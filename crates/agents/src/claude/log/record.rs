//! The fields of a transcript's records that matter. Their order differs between releases.

use crate::history::json::Json;

/// One line of a transcript.
#[derive(Default)]
pub(super) struct Record<'a> {
    pub kind: &'a [u8],
    pub uuid: &'a [u8],
    pub timestamp: &'a [u8],
    pub session: Option<Json<'a>>,
    pub cwd: Option<Json<'a>>,
    pub version: Option<Json<'a>>,
    /// What started the client: `cli`, or an app.
    pub entrypoint: Option<Json<'a>>,
    pub mode: Option<Json<'a>>,
    pub sidechain: bool,
    /// Whether it has one of the ids by which bookkeeping records refer to a message or subagent.
    has_reference: bool,
    /// Whether the client wrote it in the person's name.
    pub generated: bool,
    pub message: Option<Json<'a>>,
    /// What an `attachment` or `progress` record is about.
    pub detail: Option<Json<'a>>,
    pub decision: Option<Json<'a>>,
    /// The result as the tool gave it, which can hold more than the model was shown.
    pub full_result: Option<Json<'a>>,
}

impl<'a> Record<'a> {
    pub fn read(json: Json<'a>) -> Self {
        let mut record = Self::default();
        record.fill(json);
        record
    }

    /// Becomes the subagent's record that this one wraps.
    pub fn nest(&mut self, inner: Json<'a>) {
        self.fill(inner);
        self.sidechain = true;
    }

    fn fill(&mut self, json: Json<'a>) {
        for (key, value) in json.fields() {
            match key {
                b"type" => self.kind = value.word(),
                b"uuid" => self.uuid = value.word(),
                b"timestamp" => self.timestamp = value.word(),
                b"sessionId" => self.session = Some(value),
                b"cwd" => self.cwd = Some(value),
                b"version" => self.version = Some(value),
                b"entrypoint" => self.entrypoint = Some(value),
                b"permissionMode" => self.mode = Some(value),
                b"leafUuid" | b"messageId" | b"agentId" => self.has_reference = true,
                b"isSidechain" => self.sidechain = value.is_true(),
                b"isMeta" | b"isCompactSummary" => self.generated |= value.is_true(),
                b"message" => self.message = Some(value),
                b"attachment" | b"data" => self.detail = Some(value),
                b"permissionDecision" => self.decision = Some(value),
                b"toolUseResult" => self.full_result = Some(value),
                _ => {}
            }
        }
    }

    /// Whether Claude Code writes records of this shape. New types keep arriving, so they are not listed.
    pub fn is_known(&self) -> bool {
        let has_id = self.session.is_some() || self.has_reference || !self.uuid.is_empty();
        self.message.is_some_and(|message| message.raw().starts_with(b"{")) || has_id && !self.kind.is_empty()
    }

    /// Whether a person typed this prompt. Slash commands, `!` input and notifications open with a tag.
    pub fn is_typed(&self, content: Json<'_>) -> bool {
        const GENERATED: [&str; 5] =
            ["<command-", "<local-command-", "<bash-", "<task-notification", "[Request interrupted"];
        let text = content.items().find_map(|block| block.get("text")).unwrap_or(content).word();
        !self.sidechain && !self.generated && !GENERATED.iter().any(|opening| text.starts_with(opening.as_bytes()))
    }
}

/// One part of a message: a call, a result or prose.
#[derive(Default)]
pub(super) struct Block<'a> {
    pub kind: &'a [u8],
    /// The id of the call.
    pub id: &'a [u8],
    pub name: Option<Json<'a>>,
    pub input: Option<Json<'a>>,
    pub content: Option<Json<'a>>,
    pub is_error: bool,
}

impl<'a> Block<'a> {
    pub fn read(json: Json<'a>) -> Self {
        let mut block = Self::default();
        for (key, value) in json.fields() {
            match key {
                b"type" => block.kind = value.word(),
                b"id" | b"tool_use_id" | b"toolUseId" => block.id = value.word(),
                b"name" => block.name = Some(value),
                b"input" => block.input = Some(value),
                b"content" => block.content = Some(value),
                b"is_error" => block.is_error = value.is_true(),
                _ => {}
            }
        }
        block
    }
}
