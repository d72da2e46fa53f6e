//! The hosts that a sandbox can reach.

use leastwise_model::Decision;

use super::layers::Layers;
use super::merged::Table;

/// The host patterns of a sandbox, strictest first.
///
/// `profile` is the selected permission profile. Its `domains` apply only if the network proxy runs.
pub(super) fn list_hosts(layers: &Layers<'_>, profile: &Table<'_>, has_network: bool) -> Vec<(String, Decision)> {
    let required = layers.requirements.find("permissions.network").or(layers.requirements.get("experimental_network"));
    let required = required.map(|it| &it.children);
    let find_switch = |table: &Table<'_>| {
        table.find_bool("features.network_proxy").or(table.find_bool("features.network_proxy.enabled"))
    };
    let is_feature_enabled = find_switch(&layers.requirements).or(find_switch(&layers.config)) == Some(true);
    if !required.and_then(|it| it.find_bool("enabled")).unwrap_or(is_feature_enabled && has_network) {
        return has_network.then(|| ("*".to_owned(), Decision::Allow)).into_iter().collect();
    }
    let is_managed_only = required.and_then(|it| it.find_bool("managed_allowed_domains_only")) == Some(true);
    let configured = [profile.get("network"), layers.config.find("features.network_proxy")].into_iter().flatten();
    let mut hosts: Vec<_> = configured.flat_map(|it| list_domains(&it.children)).collect();
    hosts.retain(|(_, decision)| !is_managed_only || *decision == Decision::Deny);
    hosts.extend(required.into_iter().flat_map(list_domains));
    hosts.sort_by_key(|(_, decision)| std::cmp::Reverse(*decision));
    hosts.extend(is_managed_only.then(|| ("*".to_owned(), Decision::Deny)));
    hosts
}

fn list_domains(network: &Table<'_>) -> Vec<(String, Decision)> {
    let decide = |value| if value == Some("allow") { Decision::Allow } else { Decision::Deny };
    let mut domains: Vec<_> =
        network.find_entries("domains").map(|(host, it)| (host, decide(it.node.as_str()))).collect();
    let lists =
        [("allowed_domains", Decision::Allow), ("review_domains", Decision::Ask), ("denied_domains", Decision::Deny)];
    // These lists exist only in requirements.
    for (key, decision) in lists {
        let items = network.find_items(key).filter(|it| crate::codex::files::is_requirements(&it.file.path));
        domains.extend(items.filter_map(|it| Some((it.node.as_str()?, decision))));
    }
    domains.into_iter().map(|(host, decision)| (host.trim().trim_end_matches('.').to_lowercase(), decision)).collect()
}
