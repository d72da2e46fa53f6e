//! What a result says about its call.

use std::borrow::Cow;

use leastwise_model::Decision;

use super::record::Block;
use crate::history::Outcome;
use crate::history::json::Json;

/// How the client's own messages begin. The same words occur inside files and output, so only the start counts.
const OPENINGS: &[(&str, Outcome)] = &[
    ("The user doesn't want to ", Outcome::Refused),
    ("User chose to stay in plan mode", Outcome::Refused),
    ("[Request interrupted by user for tool use]", Outcome::Refused),
    ("Permission for this tool use was denied", Outcome::Refused),
    ("Permission for this action was denied by the Claude Code auto mode", Outcome::StoppedByClassifier),
    ("Permission for this action has been denied", Outcome::StoppedByClassifier),
    ("Permission to use ", Outcome::Denied),
    ("Permission to read ", Outcome::Denied),
    ("Permission to edit ", Outcome::Denied),
    ("<tool_use_error>File is in a directory that is denied", Outcome::Denied),
    ("Claude requested permissions to ", Outcome::Unanswered),
    ("This command requires approval", Outcome::Unanswered),
    ("This Bash command contains multiple operations", Outcome::Unanswered),
    ("PreToolUse:", Outcome::StoppedByHook),
    ("Hook PreToolUse:", Outcome::StoppedByHook),
    ("<tool_use_error>", Outcome::Dropped),
    ("This call didn't run", Outcome::Dropped),
    ("[Tool call skipped", Outcome::Dropped),
];

/// Introduces the text that the person typed at the prompt.
const FEEDBACK_MARKER: &str = "the user said:";
/// Part of the message of a refusal or interruption after which the client waits for the next prompt.
const END_OF_TURN_MARKERS: [&str; 2] = ["STOP what you are doing", "[Request interrupted by user"];

/// The outcome of a result, and the decision if `permissionDecision` records one. That outranks the wording.
pub(super) fn read(result: &Block<'_>, permission: Option<Json<'_>>) -> (Outcome, Option<Decision>) {
    let worded = if result.is_error { by_wording(result.content) } else { Outcome::Ran };
    let Some(permission) = permission else { return (worded, None) };
    let field = |key| permission.get(key).map_or(&[][..], Json::word);
    let source = field("source");
    let by_hand = source.starts_with(b"user");
    let by_classifier = source == b"classifier" || field("reasonType") == b"classifier";
    let by_hook = source == b"hook" || field("reasonType") == b"hook";
    let by_rule = field("reasonType") == b"rule";
    let by_settings = source == b"config" && !by_hook && !by_classifier;
    match field("decision") {
        b"accept" => {
            let outcome = if result.is_error { Outcome::Failed } else { Outcome::Ran };
            (outcome, if by_hand { Some(Decision::Ask) } else { by_settings.then_some(Decision::Allow) })
        }
        // A skipped call has the fields of a rule denial, and a file rule's denial has the source `user_reject`.
        b"reject" if worded == Outcome::Dropped && !by_rule && !by_hook && !by_classifier => (worded, None),
        b"reject" if worded == Outcome::Denied && by_rule => (worded, Some(Decision::Deny)),
        b"reject" if by_hand && worded == Outcome::Interrupted => (worded, Some(Decision::Ask)),
        b"reject" if by_hand => (Outcome::Refused, Some(Decision::Ask)),
        b"reject" if by_classifier => (Outcome::StoppedByClassifier, None),
        b"reject" if by_hook => (Outcome::StoppedByHook, None),
        b"reject" if matches!(worded, Outcome::Unanswered | Outcome::StoppedByClassifier) => (worded, None),
        b"reject" => (Outcome::Denied, by_settings.then_some(Decision::Deny)),
        _ => (worded, None),
    }
}

/// Whether the refusal in `result` ended the turn, so that the next prompt is the person's answer to the call.
pub(super) fn ends_turn(result: &Block<'_>) -> bool {
    let text = get_text(result.content);
    END_OF_TURN_MARKERS.iter().any(|marker| text.contains(marker))
}

fn by_wording(content: Option<Json<'_>>) -> Outcome {
    let text = get_text(content);
    match OPENINGS.iter().find(|(opening, _)| text.starts_with(opening)) {
        Some((_, Outcome::Refused)) if text.contains(FEEDBACK_MARKER) => Outcome::Interrupted,
        Some((_, outcome)) => *outcome,
        None => Outcome::Failed,
    }
}

fn get_text(content: Option<Json<'_>>) -> Cow<'_, str> {
    let text = content.and_then(|content| content.text().or_else(|| content.items().next()?.get("text")?.text()));
    text.unwrap_or_default()
}
