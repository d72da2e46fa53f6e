//! The results of `authz`, as documents for the report crate to draw.

use std::path::Path;

use leastwise_authz::{
    Change, Coverage, Decision, Finding, Grants, Kind, Ownership, Report, Request, Status, TenantRelation, count,
};
use leastwise_model::{Evidence, Masked, Place, Severity, text};
use leastwise_report::{Column, Document, Findings, Style, Table, Text, line, row};

const TOP_FINDINGS: usize = 40;
const TOP_ERRORS: usize = 10;

/// How findings of one sort are presented.
struct Category {
    id: &'static str,
    heading: &'static str,
    severity: Severity,
    why: &'static str,
    remedy: &'static str,
    sort: (Kind, Option<Change>),
}

const ACCEPT: &str = "If it is intended, add the finding's id under `accept` in the configuration.";
const CATEGORIES: [Category; 4] = [
    Category {
        id: "evaluation-error",
        heading: "Evaluation errors",
        severity: Severity::High,
        why: "These cases got no decision, so nothing is known about them.",
        remedy: "Run `leastwise authz explain` with the finding's id to see the cause.",
        sort: (Kind::EvaluationError, None),
    },
    Category {
        id: "invariant-violation",
        heading: "Broken invariants",
        severity: Severity::Critical,
        why: "The authorizer decides against a rule that the configuration declares.",
        remedy: ACCEPT,
        sort: (Kind::InvariantViolation, None),
    },
    Category {
        id: "newly-allowed",
        heading: "Newly allowed",
        severity: Severity::Critical,
        why: "Someone may do what the baseline did not let them.",
        remedy: ACCEPT,
        sort: (Kind::Change, Some(Change::NewlyAllowed)),
    },
    Category {
        id: "newly-denied",
        heading: "Newly denied",
        severity: Severity::Medium,
        why: "Someone may no longer do what the baseline let them.",
        remedy: ACCEPT,
        sort: (Kind::Change, Some(Change::NewlyDenied)),
    },
];

impl Category {
    fn open<'a>(&self, report: &'a Report) -> impl Iterator<Item = &'a Finding> {
        report.findings.iter().filter(|finding| (finding.kind, finding.change) == self.sort && !finding.extra.accepted)
    }
}

pub fn declared(text: impl AsRef<str>) -> Masked {
    Masked::declared(text.as_ref())
}

/// An empty document that may name declared ids.
pub fn titled(title: impl Into<Text>) -> Document {
    Document { shows_declared_ids: true, ..Document::new(title) }
}

fn add_coverage(document: &mut Document, coverage: &Coverage) {
    let style = if coverage.exhaustive { Style::Plain } else { Style::Warn };
    document.paragraph(style.of(declared(&coverage.summary)));
    document.coverage = Some(declared(&coverage.summary));
}

fn sentence(finding: &Finding) -> Masked {
    let message = match finding.cases_in_baseline {
        0 => declared(&finding.message),
        old if old == finding.equivalent_cases => text!("{}, already in the baseline", declared(&finding.message)),
        old => {
            text!("{}, {} of them already in the baseline", declared(&finding.message), leastwise_report::count(old))
        }
    };
    finding.invariant.as_ref().map_or(message.clone(), |name| text!("{}: {}", declared(name), message))
}

/// Such as "alice refund invoice-7 (amount 501, channel = "web")".
fn example(case: &Request) -> Masked {
    let amount = Some(&case.context.amount).filter(|amount| !amount.is_null()).map(|amount| format!("amount {amount}"));
    let attributes = case.context.attributes.iter().map(|(name, value)| format!("{name} = {value}"));
    let context = amount.into_iter().chain(attributes).collect::<Vec<_>>().join(", ");
    let context = if context.is_empty() { context } else { format!(" ({context})") };
    declared(format!("{} {} {}{context}", case.subject.id, case.action, case.resource.id))
}

fn detail(finding: &Finding) -> Vec<Masked> {
    finding.extra.detail.iter().flat_map(|detail| detail.lines()).map(declared).collect()
}

fn table<'a>(
    name: &'static str,
    findings: impl Iterator<Item = &'a Finding>,
    last: &'static str,
    cell: fn(&Finding) -> Masked,
) -> Table {
    let rows = findings.map(|f| row![Style::Dim.of(declared(&f.finding_id)), sentence(f), cell(f)]);
    Table::new(name, ["id", "finding", last].map(Column::text)).rows(rows).top(TOP_FINDINGS)
}

pub fn report(report: &Report) -> Document {
    let mut document = titled(Text::default());
    for category in CATEGORIES.iter().filter(|category| category.open(report).next().is_some()) {
        document.section(category.heading);
        document.add(table(category.id, category.open(report), "example", |finding| example(&finding.case)));
        let errors = category.open(report).filter(|finding| finding.error.is_some() && finding.extra.detail.is_some());
        for error in errors.take(TOP_ERRORS) {
            document.paragraph(Style::Dim.of(text!("{}:", declared(&error.finding_id)))).code("text", detail(error));
        }
    }
    let (accepted, open): (Vec<_>, Vec<_>) = report.findings.iter().partition(|finding| finding.extra.accepted);
    if !accepted.is_empty() {
        let reason = |finding: &Finding| declared(finding.extra.reason.as_deref().unwrap_or_default());
        document.section("Accepted").add(table("accepted", accepted.into_iter(), "reason", reason));
    }

    document.outcome(Text::default());
    let verdict = match report.status {
        Status::Pass => Style::Good.of("PASS"),
        Status::Fail => Style::Bad.of("FAIL"),
        Status::Error => Style::Bad.of("ERROR"),
    };
    let changes = report.changes.map(|changes| {
        let [gained, lost] = [changes.newly_allowed, changes.newly_denied].map(|cases| declared(count(cases, "case")));
        text!("; {} newly allowed, {} newly denied", gained, lost)
    });
    document.paragraph(line![
        verdict,
        ": ",
        declared(count(open.len() as u64, "finding")),
        changes.unwrap_or_default(),
        "."
    ]);
    add_coverage(&mut document, &report.coverage);
    if !report.stale_acceptances.is_empty() {
        let ids = Masked::join(report.stale_acceptances.iter().map(declared), ", ");
        document.paragraph(Style::Warn.of(text!("Accepted, but no longer found: {}.", ids)));
    }
    if let Some(first) = open.first() {
        document.paragraph(text!("For a finding in full: `leastwise authz explain {}`", declared(&first.finding_id)));
    }
    document
}

/// The report for code scanning. Each alert points at the line that declares its invariant, or the authorizer.
pub fn alerts(report: &Report, config: &Path) -> Document {
    let config = std::path::absolute(config).unwrap_or_else(|_| config.to_owned());
    let repository = config.ancestors().find(|directory| directory.join(".git").exists()).map(Path::to_owned);
    let root = repository.or_else(|| std::env::current_dir().ok()).unwrap_or_default();
    let path = Masked::new(&config.strip_prefix(root).unwrap_or(&config).to_string_lossy().replace('\\', "/"));
    let evidence = |finding: &Finding| Evidence {
        place: Some(Place::File { path: path.clone(), line: finding.extra.line as u32, source: None }),
        message: text!("{}, such as {} [{}]", sentence(finding), example(&finding.case), declared(&finding.finding_id)),
        fix: None,
        suppression: None,
        fingerprint: Some(declared(&finding.finding_id)),
    };
    let all = CATEGORIES.iter().filter_map(|category| {
        let Category { id, heading, severity, why, remedy, .. } = *category;
        let evidence: Vec<_> = category.open(report).map(evidence).collect();
        let count = evidence.len() as u64;
        (count > 0).then(|| leastwise_model::Finding {
            id,
            severity,
            title: heading.into(),
            why,
            remedy,
            count,
            evidence,
        })
    });
    let mut document = titled(Text::default());
    document.add(Findings { all: all.collect(), brief: None });
    add_coverage(&mut document, &report.coverage);
    document
}

pub fn written(path: &Path, coverage: &Coverage) -> Document {
    let mut document = titled(Text::default());
    document.paragraph(text!("Wrote {}.", Masked::new(&path.to_string_lossy())));
    add_coverage(&mut document, coverage);
    document
}

pub fn grants(grants: &Grants) -> Document {
    let rows = grants.grants.iter().map(|grant| {
        let tenant = match grant.tenant_relation {
            TenantRelation::Same => "own".into(),
            TenantRelation::Different => Style::Bad.of("other"),
            TenantRelation::Unknown => "-".into(),
        };
        let owner = match grant.ownership {
            Ownership::Owner => "self",
            Ownership::NonOwner => "other",
            Ownership::Unknown => "-",
        };
        let amounts =
            grant.amounts.as_ref().map_or("any".into(), |amounts| declared(amounts.to_string()).shortened(40));
        let (role, broad) =
            (grant.role.as_deref().unwrap_or("-"), Style::Warn.of(if grant.broad { "broad" } else { "" }));
        row![
            declared(role),
            declared(&grant.action),
            declared(&grant.resource_type),
            tenant,
            owner,
            amounts,
            grant.count,
            broad
        ]
    });
    let columns = ["role", "action", "resource", "tenant", "owner"].map(Column::choice);
    let columns = columns.into_iter().chain([Column::text("amounts"), Column::number("cases"), Column::choice("flag")]);
    let (all, broad) = (grants.grants.len() as u64, grants.grants.iter().filter(|grant| grant.broad).count());
    let mut document = titled(Text::default());
    document.add(Table::new("grants", columns).rows(rows));
    document.outcome(Text::default()).paragraph(text!(
        "{}; {} broad (another tenant's, or another owner's).",
        declared(count(all, "grant")),
        broad
    ));
    add_coverage(&mut document, &grants.coverage);
    document
}

pub fn explanation(finding: &Finding) -> Document {
    let mut document = titled(declared(&finding.finding_id));
    document.paragraph(sentence(finding));
    let decision = |decision| if decision == Decision::Allow { "ALLOW" } else { "DENY" };
    let ids = |ids: &[String]| (!ids.is_empty()).then(|| declared(ids.join(", ")).shortened(400));
    let extra = &finding.extra;
    let facts = [
        ("before", finding.baseline.map(|before| decision(before).into())),
        ("now", finding.candidate.map(|now| decision(now).into())),
        ("subjects", ids(&extra.subjects)),
        ("resources", ids(&extra.resources)),
        ("amounts", extra.amounts.as_ref().map(|amounts| declared(amounts.to_string()).shortened(400))),
        ("caution", extra.inferred.then(|| "some of these amounts were not tried, but lie between tried ones".into())),
        ("accepted", extra.accepted.then(|| declared(extra.reason.as_deref().unwrap_or("yes")))),
    ];
    document
        .list(facts.into_iter().filter_map(|(name, value): (_, Option<Masked>)| Some(text!("{}: {}", name, value?))));

    let case = serde_json::json!(finding.case);
    let parts = ["subject", "action", "resource", "context"].map(|part| declared(format!("{part}: {}", case[part])));
    document.section("Reproduction").code("yaml", parts);
    if extra.detail.is_some() {
        document.section("Cause").code("text", detail(finding));
    }
    if finding.error.is_none() && !extra.accepted {
        let entry = text!("  - {{id: {}, reason: ...}}", declared(&finding.finding_id));
        document.section("To accept it").code("yaml", ["accept:".into(), entry]);
    }
    document
}
