//! The traces that hooks leave in a transcript.

use super::record::Record;
use crate::history::json::Json;
use crate::history::{HookLabel, HookRun, HookStatus, Id, Place, Sink};

/// Reports the hook runs in an `attachment`, `progress` or `system` record. `locate` gives its id and place.
pub(super) fn read(
    json: Json<'_>,
    record: &Record<'_>,
    sink: &mut Sink<'_>,
    locate: impl FnOnce(&mut Sink<'_>) -> (Id, Place),
) {
    let occasion = |holder: Json<'_>| holder.get("toolUseID").map(|id| Id::of(id.word()));
    if let Some((detail, status)) = record.detail.and_then(|detail| Some((detail, status(detail)?))) {
        let run = run(locate(sink), status, "", detail, sink);
        if !is_callback(&run) {
            sink.hook(HookRun { occasion: occasion(detail).or_else(|| occasion(json)), ..run });
        }
    } else if record.kind == b"system" && json.get("subtype").is_some_and(|kind| kind.word() == b"stop_hook_summary") {
        let (id, place) = locate(sink);
        let list = |key| json.get(key).into_iter().flat_map(Json::items);
        let failed: Vec<usize> = list("failedHookErrorIndexes").filter_map(Json::parse).collect();
        // Errors are not matched to hooks, so only a lone hook can be blamed.
        let status = match (list("hookErrors").count(), list("hookInfos").count()) {
            (0, _) => HookStatus::Succeeded,
            (_, 1) if failed.is_empty() && json.get("failedHookErrorIndexes").is_some() => HookStatus::Blocked,
            (_, 1) => HookStatus::Failed,
            _ => HookStatus::Started,
        };
        for (n, hook) in (0..).zip(list("hookInfos")) {
            let run = run((id.part(n), place), status, "Stop", hook, sink);
            if !is_callback(&run) {
                sink.hook(HookRun { occasion: occasion(json).or(Some(id)), ..run });
            }
        }
    }
}

/// The client's own callbacks are logged like hooks.
fn is_callback(run: &HookRun) -> bool {
    run.label.command.as_deref() == Some("callback")
}

/// Whether `detail` tells of a hook that gave no verdict. These few traces are kept in every scan.
pub(super) fn is_failure(detail: Json<'_>) -> bool {
    matches!(status(detail), Some(HookStatus::Failed | HookStatus::TimedOut))
}

fn status(detail: Json<'_>) -> Option<HookStatus> {
    Some(match detail.get("type")?.word().strip_prefix(b"hook_")? {
        b"progress" => HookStatus::Started,
        b"success" => HookStatus::Succeeded,
        b"blocking_error" | b"stopped_continuation" => HookStatus::Blocked,
        b"non_blocking_error" | b"error_during_execution" => HookStatus::Failed,
        b"cancelled" if detail.get("timedOut").is_some_and(Json::is_true) => HookStatus::TimedOut,
        b"cancelled" => HookStatus::Cancelled,
        _ => HookStatus::Spoke,
    })
}

/// The run that `detail` tells of, which is for `event` unless it names one.
fn run((id, place): (Id, Place), status: HookStatus, event: &str, detail: Json<'_>, sink: &mut Sink<'_>) -> HookRun {
    let mut label = HookLabel { event: event.to_owned(), ..HookLabel::default() };
    let (mut exit_code, mut duration_ms) = (None, None);
    for (key, value) in detail.fields() {
        let text = || value.text().unwrap_or_default();
        match key {
            b"hookEvent" => label.event = text().into(),
            b"hookName" => label.subject = text().split_once(':').map_or("", |(_, subject)| subject).to_owned(),
            b"command" => label.command = Some(text().into()),
            b"blockingError" => label.command = value.get("command").and_then(Json::text).map(String::from),
            b"exitCode" => exit_code = value.parse(),
            b"durationMs" => duration_ms = value.parse(),
            _ => {}
        }
    }
    HookRun { id, place, label: sink.label(label), occasion: None, status, exit_code, duration_ms }
}
