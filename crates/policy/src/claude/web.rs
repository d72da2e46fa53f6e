//! Hosts, and the patterns of `WebFetch(domain:…)` rules.

use leastwise_model::path;

use crate::wildcard;

/// Documentation sites that Claude Code fetches unasked: a host, or a host and the start of a path.
const PREAPPROVED: &str = include_str!("preapproved.txt");

/// A host or a host pattern as it is compared.
pub(super) fn normalized(host: &str) -> String {
    let host = host.trim_end_matches('.').to_lowercase();
    if host.is_ascii() {
        return host;
    }
    let label = |label: &str| match punycode::encode(label) {
        Ok(encoded) if !label.is_ascii() => format!("xn--{encoded}"),
        _ => label.to_owned(),
    };
    host.split('.').map(label).collect::<Vec<_>>().join(".")
}

/// Whether a host fits a pattern. Alone or as the first label, `*` spans dots; elsewhere it does not.
pub(super) fn fits(pattern: &str, host: &str) -> bool {
    if !pattern.contains('*') || pattern == "*" {
        return pattern == host || pattern == "*";
    }
    let mut labels = host.rsplit('.');
    let (subdomains, pattern) = pattern.strip_prefix("*.").map_or((false, pattern), |rest| (true, rest));
    pattern.rsplit('.').all(|wanted| labels.next().is_some_and(|label| wildcard::matches(wanted, label)))
        && labels.next().is_some() == subdomains
}

pub(super) fn is_preapproved(host: &str, rest: &str) -> bool {
    let page = || path::resolve("/", rest.split(['?', '#']).next().unwrap_or(rest));
    let mut sections = PREAPPROVED.lines().filter_map(|site| site.strip_prefix(host));
    sections.any(|section| section.is_empty() || section.starts_with('/') && path::below(section, &page()).is_some())
}

/// The hosts that have a page that needs no approval.
pub(super) fn preapproved_hosts() -> impl Iterator<Item = &'static str> {
    PREAPPROVED.lines().filter_map(|site| site.split('/').next())
}
