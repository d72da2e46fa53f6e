//! The snapshots of downscope.

use jiff::Timestamp;
use leastwise_agents::AGENTS;
use leastwise_model::{Decision, Layer, Masked, Severity};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Finding, Gap, Prompts, Rule, Snapshot, Status, Suggestion, Totals, VERSION, Window};

#[derive(Deserialize)]
struct File {
    generated_at: Option<Timestamp>,
    #[serde(default)]
    stats: Stats,
    summary: Summary,
    rules: Vec<TheirRule>,
    suggestions: Vec<TheirSuggestion>,
    findings: Vec<TheirFinding>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stats {
    malformed_lines: u64,
    unreadable_files: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    total_calls: u64,
    uncovered_calls: u64,
    sessions: u64,
    projects: u64,
    first_seen: Option<Timestamp>,
    last_seen: Option<Timestamp>,
}

#[derive(Deserialize)]
struct TheirRule {
    raw: String,
    action: Decision,
    layer: Layer,
    source: String,
    count: u64,
}

#[derive(Deserialize)]
struct TheirSuggestion {
    proposed_rule: String,
    count: u64,
}

#[derive(Deserialize)]
struct TheirFinding {
    id: String,
    severity: Severity,
    title: String,
    count: u64,
}

/// downscope stores rules and paths as they are, so they are masked here.
pub(super) fn read(bytes: &[u8]) -> serde_json::Result<Snapshot> {
    let File { generated_at, stats, summary, rules, suggestions, findings } = serde_json::from_slice(bytes)?;
    let masked = |text: &str| Masked::new(text).to_string();
    let rule = |it: TheirRule| Rule {
        rule: masked(&it.raw),
        agent: AGENTS[0].name().to_owned(),
        action: it.action,
        layer: it.layer,
        file: masked(&it.source.replace('\\', "/")),
        line: 0,
        // It misses some uses, and does not weigh how much history there is.
        status: if it.count > 0 { Status::Used } else { Status::Unknown },
        uses: it.count,
        key: None,
        repository: None,
    };
    let finding = |TheirFinding { id, severity, title, count }| {
        let source = if id.starts_with("DS-C") { "settings" } else { "history" }.to_owned();
        Finding { id, severity, title, count, source }
    };
    let suggestions: Vec<_> =
        suggestions.iter().map(|it| Suggestion { rule: masked(&it.proposed_rule), calls: it.count }).collect();
    let gap = |it: &Suggestion| {
        let command = it.rule.strip_prefix("Bash(").and_then(|rest| rest.strip_suffix(":*)"));
        Gap { what: command.unwrap_or(&it.rule).to_owned(), prompts: it.calls, approved: 0, refused: 0 }
    };
    Ok(Snapshot {
        snapshot_version: VERSION,
        machine: None,
        taken: generated_at,
        shared: false,
        salt: None,
        from_downscope: true,
        call_hashes: Vec::new(),
        totals: Totals {
            calls: summary.total_calls,
            sessions: summary.sessions,
            projects: summary.projects,
            bad_lines: stats.malformed_lines,
            unreadable_files: stats.unreadable_files.len() as u64,
        },
        window: Window { first: summary.first_seen, last: summary.last_seen },
        prompts: Prompts { recorded: 0, inferred: summary.uncovered_calls },
        rules: rules.into_iter().map(rule).collect(),
        missing: suggestions.iter().map(gap).collect(),
        refused: Vec::new(),
        suggestions,
        findings: findings.into_iter().map(finding).collect(),
    })
}
