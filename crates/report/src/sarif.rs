//! Findings as SARIF 2.1.0: the part of it that code-scanning services read.

use std::cmp::Reverse;
use std::collections::HashMap;

use leastwise_model::{Evidence, Finding, Masked, Place, Severity, text};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::{Block, Document};

/// GitHub rejects a run with more results than this.
const MAX_RESULTS: usize = 25_000;
/// The location of a result that concerns no single file. GitHub rejects a log in which a result has none.
const REPOSITORY_ROOT: &str = ".";

#[derive(Serialize)]
pub(crate) struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
struct Run {
    tool: Tool,
    results: Vec<Outcome>,
    properties: Scope,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Scope {
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<Masked>,
    /// The number of results beyond [`MAX_RESULTS`].
    omitted_results: usize,
}

#[derive(Serialize)]
struct Tool {
    driver: Driver,
}

#[derive(Serialize)]
struct Driver {
    name: &'static str,
    version: &'static str,
    rules: Vec<Rule>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    id: &'static str,
    short_description: Message,
    full_description: Message,
    help: Message,
    properties: Properties,
}

#[derive(Serialize)]
struct Properties {
    tags: [&'static str; 1],
    #[serde(rename = "security-severity")]
    security_severity: &'static str,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    rule_id: &'static str,
    level: &'static str,
    message: Message,
    locations: [Location; 1],
    partial_fingerprints: Fingerprints,
    #[serde(skip_serializing_if = "Option::is_none")]
    suppressions: Option<[Suppression; 1]>,
}

#[derive(Serialize)]
struct Fingerprints {
    /// The only fingerprint that GitHub reads.
    #[serde(rename = "primaryLocationLineHash")]
    primary: String,
    #[serde(rename = "leastwise/v1", skip_serializing_if = "Option::is_none")]
    own: Option<Masked>,
}

#[derive(Serialize)]
struct Suppression {
    kind: &'static str,
    status: &'static str,
    justification: Masked,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: PhysicalLocation,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: Artifact,
    region: Region,
}

#[derive(Serialize)]
struct Artifact {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet: Option<Message>,
}

/// `None` if the document has no place for findings; an empty list of them is a valid log.
pub(crate) fn log(document: &Document) -> Option<Log> {
    let lists =
        document.blocks().filter_map(|block| if let Block::Findings(it) = block { Some(&it.all) } else { None });
    let lists: Vec<_> = lists.collect();
    lists.first()?;
    let (mut rules, mut occurrences, no_evidence) = (Vec::<Rule>::new(), Vec::new(), [Evidence::default()]);
    for finding in lists.into_iter().flatten() {
        if rules.iter().all(|rule| rule.id != finding.id) {
            rules.push(rule(finding));
        }
        let evidence = if finding.evidence.is_empty() { &no_evidence[..] } else { &finding.evidence };
        occurrences.extend(evidence.iter().map(|evidence| (finding, evidence)));
    }
    let omitted_results = occurrences.len().saturating_sub(MAX_RESULTS);
    if omitted_results > 0 {
        occurrences.sort_by_key(|(finding, evidence)| (evidence.suppression.is_some(), Reverse(finding.severity)));
        occurrences.truncate(MAX_RESULTS);
    }
    let mut results: Vec<_> = occurrences.into_iter().map(|(finding, evidence)| outcome(finding, evidence)).collect();
    // Identical findings are numbered, or GitHub would merge them into one alert.
    let mut hash_counts = HashMap::<_, u32>::new();
    for hash in results.iter_mut().map(|result| &mut result.partial_fingerprints.primary) {
        let count = hash_counts.entry(hash.clone()).or_default();
        *count += 1;
        *hash += &format!(":{count}");
    }
    let driver = Driver { name: "leastwise", version: env!("CARGO_PKG_VERSION"), rules };
    let properties = Scope { coverage: document.coverage.clone(), omitted_results };
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    Some(Log { schema, version: "2.1.0", runs: [Run { tool: Tool { driver }, results, properties }] })
}

impl Log {
    /// Percent-encodes each path. Call it after the privacy scan, which could mistake the result for an address.
    pub(crate) fn encode_uris(&mut self) {
        for result in &mut self.runs[0].results {
            let artifact = &mut result.locations[0].physical_location.artifact_location;
            artifact.uri = uri(&artifact.uri);
        }
    }
}

fn rule(finding: &Finding) -> Rule {
    let security_severity = match finding.severity {
        Severity::Critical => "9.5",
        Severity::High => "8.0",
        Severity::Medium => "5.5",
        Severity::Low => "3.0",
        Severity::Info => "0.5",
    };
    Rule {
        id: finding.id,
        short_description: Message { text: finding.title.to_string() },
        full_description: Message { text: finding.why.to_owned() },
        help: Message { text: finding.remedy.to_owned() },
        properties: Properties { tags: ["security"], security_severity },
    }
}

fn outcome(finding: &Finding, evidence: &Evidence) -> Outcome {
    let mut message = match evidence.message.as_str() {
        "" => finding.title.clone(),
        _ => text!("{}: {}", finding.title, evidence.message),
    };
    let (path, line, source) = match &evidence.place {
        Some(Place::File { path, line, source }) => (path.as_str(), *line, source.as_ref().map(Masked::as_str)),
        Some(place) => {
            message = text!("{} ({})", message, place);
            (REPOSITORY_ROOT, 0, None)
        }
        None => (REPOSITORY_ROOT, 0, None),
    };
    // The line number is left out, so that an alert survives edits above it.
    let content = source.map_or(message.as_str(), |source| source.trim_end_matches(','));
    let content = evidence.fingerprint.as_ref().map_or(content, Masked::as_str);
    let digest = Sha256::digest([finding.id, path, content].join("\0"));
    let primary = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let region = Region { start_line: line.max(1), snippet: source.map(|text| Message { text: text.to_owned() }) };
    let physical_location = PhysicalLocation { artifact_location: Artifact { uri: path.to_owned() }, region };
    if let Some(fix) = &evidence.fix {
        message = text!("{}. Write `{}`.", message, fix);
    }
    Outcome {
        rule_id: finding.id,
        level: match finding.severity {
            Severity::Critical | Severity::High => "error",
            Severity::Medium => "warning",
            Severity::Low | Severity::Info => "note",
        },
        // In a message, `[text](target)` is a link.
        message: Message { text: message.as_str().replace("](", "\\](") },
        locations: [Location { physical_location }],
        partial_fingerprints: Fingerprints { primary, own: evidence.fingerprint.clone() },
        suppressions: (evidence.suppression.clone())
            .map(|justification| [Suppression { kind: "external", status: "accepted", justification }]),
    }
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        b'/' | b'.' | b'-' | b'_' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}
