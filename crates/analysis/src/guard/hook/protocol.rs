//! What Claude Code makes of a `PreToolUse` hook's exit code and output, as recorded from release 2.1.361.

use leastwise_model::Decision;
use serde_json::Value;

use super::run::Reply;
use crate::guard::GuardRule;

const BLOCKING_EXIT_CODE: i32 = 2;
const MAX_RULE_ID_BYTES: usize = 64;

/// The hook's answer, or the cause for which the client ignores it. `exit_code` is `None` after a signal.
pub(super) fn parse_reply(exit_code: Option<i32>, stdout: &[u8], stderr: &str) -> Result<Reply, String> {
    let stdout = String::from_utf8_lossy(stdout);
    let stdout = stdout.trim_start_matches('\u{feff}').trim();
    match exit_code {
        None => Err("ended by a signal".to_owned()),
        Some(BLOCKING_EXIT_CODE) => Ok(build_objection(Decision::Deny, stderr)),
        // JSON counts with any other exit code.
        Some(_) if stdout.starts_with('{') && stdout.ends_with('}') => parse_json_reply(stdout).map_err(str::to_owned),
        Some(0) => Ok(Reply::Pass),
        Some(code) => Err(format!("exit code {code}")),
    }
}

fn parse_json_reply(stdout: &str) -> Result<Reply, &'static str> {
    let json: Value = serde_json::from_str(stdout).map_err(|_| "output that is not JSON")?;
    let specific = &json["hookSpecificOutput"];
    if json.get("hookSpecificOutput").is_some() && specific["hookEventName"] != "PreToolUse" {
        return Err("`hookSpecificOutput` without `hookEventName: \"PreToolUse\"`");
    }
    let has_types = |object: &Value, keys: &[&str], is_valid: fn(&Value) -> bool| {
        keys.iter().all(|key| object.get(key).is_none_or(is_valid))
    };
    let is_well_typed = has_types(&json, &["decision", "reason", "stopReason", "systemMessage"], Value::is_string)
        && has_types(&json, &["continue", "suppressOutput"], Value::is_boolean)
        && has_types(
            specific,
            &["permissionDecision", "permissionDecisionReason", "additionalContext"],
            Value::is_string,
        )
        && has_types(specific, &["updatedInput"], Value::is_object);
    if !is_well_typed {
        return Err("a field of the wrong type");
    }
    let legacy = match json["decision"].as_str() {
        None | Some("approve") => Decision::Allow,
        Some("block") => Decision::Deny,
        Some(_) => return Err("an unknown decision"),
    };
    let current = match specific["permissionDecision"].as_str() {
        None | Some("allow" | "defer") => Decision::Allow,
        Some("ask") => Decision::Ask,
        Some("deny") => Decision::Deny,
        Some(_) => return Err("an unknown decision"),
    };
    // `continue: false` ends the turn only after the call has run.
    let reason = specific["permissionDecisionReason"].as_str().or(json["reason"].as_str()).unwrap_or_default();
    Ok(match legacy.max(current) {
        Decision::Allow => Reply::Pass,
        action => build_objection(action, reason),
    })
}

/// A reason may quote the command, so only an id on a `Rule:` line is kept of it.
fn build_objection(action: Decision, reason: &str) -> Reply {
    let is_id = |id: &&str| {
        id.len() <= MAX_RULE_ID_BYTES && id.chars().all(|it| it.is_ascii_alphanumeric() || "._:/-".contains(it))
    };
    let id = reason.lines().filter_map(|line| Some(line.strip_prefix("Rule: ")?.trim())).find(is_id);
    Reply::Fired(GuardRule { name: id.unwrap_or("(no rule named)").to_owned(), action })
}
