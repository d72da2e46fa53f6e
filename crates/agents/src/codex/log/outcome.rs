//! What a call's output says became of it.

use memchr::memmem;

use crate::history::Outcome;
use crate::history::json::Json;

/// The lines before a command's own output take less than this.
const HEADER_BYTES: usize = 200;

const REFUSALS: [(&str, Outcome); 17] = [
    ("rejected by user approval settings", Outcome::Denied),
    ("` rejected: ", Outcome::Denied),
    ("rejected by user", Outcome::Refused),
    ("user rejected", Outcome::Refused),
    ("user cancelled", Outcome::Refused),
    ("aborted by user", Outcome::Interrupted),
    ("rejected by configuration", Outcome::Denied),
    ("approval request failed", Outcome::Unanswered),
    ("blocked by PreToolUse hook", Outcome::StoppedByHook),
    ("rejected due to unacceptable risk", Outcome::StoppedByClassifier),
    ("execpolicy forbids", Outcome::Denied),
    ("approval required by policy", Outcome::Denied),
    ("; reject command", Outcome::Denied),
    ("patch rejected", Outcome::Denied),
    ("MCP tool call requires approval", Outcome::Denied),
    ("failed to parse function arguments", Outcome::Dropped),
    ("unsupported call", Outcome::Dropped),
];

/// The texts of an output, as they are written.
pub(super) fn texts(output: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    output.items().filter_map(|item| item.get("text")).chain((!output.word().is_empty()).then_some(output))
}

pub(super) fn refusal(text: &[u8]) -> Option<Outcome> {
    REFUSALS.iter().find(|(mark, _)| memmem::find(text, mark.as_bytes()).is_some()).map(|(_, outcome)| *outcome)
}

/// What a tool printed is never searched for a refusal: it could quote one.
pub(super) fn read(output: Json<'_>) -> Outcome {
    let text = texts(output).next().map_or(&[][..], Json::word);
    let by_code = |within: &[u8], mark: &str| {
        let code = within.get(memmem::find(within, mark.as_bytes())? + mark.len())?;
        Some(if *code == b'0' { Outcome::Ran } else { Outcome::Failed })
    };
    let header = &text[..text.len().min(HEADER_BYTES)];
    match memmem::find(header, b"Output:").map(|end| &header[..end]) {
        _ if text.starts_with(b"{") => by_code(&text[text.len().saturating_sub(HEADER_BYTES)..], r#"\"exit_code\":"#),
        Some(header) => by_code(header, "exited with code ").or_else(|| by_code(header, "Exit code: ")),
        None => refusal(text).or_else(|| memmem::find(header, b" failed").map(|_| Outcome::Failed)),
    }
    .unwrap_or(Outcome::Ran)
}
