//! Secrets in a settings file outside its rules: variables, hooks and MCP servers.

use leastwise_agents::Extension;
use leastwise_model::Rule;
use leastwise_model::secret::{self, Grade, Secret};

/// A secret in a settings file.
pub(crate) struct SettingSecret<'a> {
    /// Its line, counted from 1.
    pub line: u32,
    /// The text that the span of `secret` refers to.
    pub text: &'a str,
    pub secret: Secret,
}

/// The secrets in the file of `part` that are more than doubtful, except those that one of its `rules` holds.
pub(crate) fn find_setting_secrets<'a>(part: &'a Extension, rules: &[Rule]) -> Vec<SettingSecret<'a>> {
    let file = &part.file;
    // The rest of a state file is the agent's own login and history.
    let mut ranges: Vec<_> = match part.is_state {
        true => part.servers.iter().map(|server| server.span.clone()).collect(),
        false => std::iter::once(0..file.text.len()).collect(),
    };
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| later.start < earlier.end);
    let (mut found, mut line, mut counted_length) = (Vec::new(), 1, 0);
    for range in ranges {
        let text = file.text.get(range.clone()).unwrap_or_default();
        for secret in secret::find(text.as_bytes()).filter(|it| it.grade > Grade::Doubtful) {
            let offset = range.start + secret.span.start;
            line += file.text.as_bytes()[counted_length..offset].iter().filter(|byte| **byte == b'\n').count() as u32;
            counted_length = offset;
            found.push(SettingSecret { line, text, secret });
        }
    }
    if !found.is_empty() {
        // A rule's secret has the same value in the file, or else other escapes on the same line.
        let (mut rule_values, mut rule_lines) = (rustc_hash::FxHashSet::default(), rustc_hash::FxHashSet::default());
        for rule in rules.iter().filter(|rule| rule.file == file.path) {
            for secret in secret::find(rule.text.as_bytes()).filter(|it| it.grade > Grade::Doubtful) {
                rule_values.insert(secret.get_value(rule.text.as_bytes()).to_vec());
                rule_lines.insert(rule.line);
            }
        }
        found.retain(|it| {
            let has_escape = it.text.as_bytes()[it.secret.span.clone()].contains(&b'\\');
            !(rule_values.contains(it.secret.get_value(it.text.as_bytes()))
                || has_escape && rule_lines.contains(&it.line))
        });
    }
    found
}
