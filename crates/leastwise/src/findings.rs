//! Findings as the gate classifies them, and as `audit` and `check` write them in JSON.

use jiff::civil::Date;
use leastwise_analysis::config::ChangeId;
use leastwise_analysis::risk::Risk;
use leastwise_model::{Check, Evidence, Finding, Masked, Place, Severity};
use serde::Serialize;

/// One finding at one location, or one change.
pub struct Occurrence {
    pub check: &'static Check,
    pub evidence: Evidence,
    pub id: ChangeId,
    /// One line that names it beside its id.
    pub summary: Masked,
    pub status: Status,
    /// Whether it fails the gate while it is new.
    pub is_blocking: bool,
    /// Whether it is the addition of an acceptance to `leastwise.toml`.
    pub is_acceptance: bool,
}

#[derive(PartialEq)]
pub enum Status {
    New,
    /// The base revision has it too.
    Existing,
    Waived {
        reason: Masked,
        expires: Option<Date>,
    },
    /// With the reason.
    Accepted(Masked),
}

impl Occurrence {
    /// A new, blocking occurrence.
    pub fn new(check: &'static Check, evidence: Evidence, id: ChangeId, summary: Masked) -> Self {
        Self { check, evidence, id, summary, status: Status::New, is_blocking: true, is_acceptance: false }
    }

    pub fn fails_gate(&self) -> bool {
        self.is_blocking && self.status == Status::New
    }

    /// Its file and line; line 0 stands for the whole file.
    pub fn get_location(&self) -> (Masked, u32) {
        match &self.evidence.place {
            Some(Place::File { path, line, .. }) => (path.clone(), *line),
            _ => Default::default(),
        }
    }
}

/// A check that rests on a comparison or a proof. It fails at every `--fail-on` level, and no waiver can name it.
pub const fn define_gate_check(
    id: &'static str,
    title: &'static str,
    why: &'static str,
    remedy: &'static str,
) -> Check {
    Check { id, severity: Severity::High, title, why, remedy, flags: &[], passes: &[] }
}

#[derive(Serialize)]
pub struct FindingRow {
    pub id: &'static str,
    pub severity: Severity,
    pub title: Masked,
    pub count: u64,
    /// `settings` or `history`.
    source: &'static str,
    ran: Option<u64>,
    stopped: Option<u64>,
    why: &'static str,
    remedy: &'static str,
    evidence: Vec<EvidenceRow>,
}

#[derive(Serialize)]
struct EvidenceRow {
    message: Masked,
    file: Option<Masked>,
    session: Option<Masked>,
    line: Option<u32>,
    snippet: Option<Masked>,
    fix: Option<Masked>,
}

impl From<&Risk> for FindingRow {
    fn from(risk: &Risk) -> Self {
        let Finding { id, severity, title, why, remedy, count, evidence } = risk.finding.clone();
        let (ran, stopped) = risk.ran_and_stopped.unzip();
        let source = if ran.is_some() { "history" } else { "settings" };
        let evidence = evidence.into_iter().map(EvidenceRow::from).collect();
        Self { id, severity, title, count, source, ran, stopped, why, remedy, evidence }
    }
}

impl From<Evidence> for EvidenceRow {
    fn from(Evidence { place, message, fix, .. }: Evidence) -> Self {
        let row = Self { message, file: None, session: None, line: None, snippet: None, fix };
        match place {
            Some(Place::File { path, line, source }) => {
                Self { file: Some(path), line: (line > 0).then_some(line), snippet: source, ..row }
            }
            Some(Place::Session { id, line }) => Self { session: Some(id), line: Some(line), ..row },
            None => row,
        }
    }
}

/// `risks`, gravest first. A shared report keeps only their counts: evidence quotes rules and names files.
pub fn ranked(mut risks: Vec<Risk>, share: bool) -> Vec<Risk> {
    risks
        .sort_by_key(|it| (std::cmp::Reverse(it.finding.severity), std::cmp::Reverse(it.finding.count), it.finding.id));
    risks.iter_mut().filter(|_| share).for_each(|risk| risk.finding.evidence.clear());
    risks
}

/// How many there are of each severity, as in `1 critical, 3 high`.
pub fn by_severity<'a>(findings: impl Iterator<Item = &'a Finding> + Clone) -> Masked {
    let counted =
        Severity::ALL.into_iter().map(|level| (findings.clone().filter(|it| it.severity == level).count(), level));
    Masked::join(
        counted.filter(|(count, _)| *count > 0).map(|(count, level)| leastwise_model::text!("{} {}", count, level)),
        ", ",
    )
}
