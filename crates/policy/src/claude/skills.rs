//! Skills, which need approval only if they bring permissions or hooks of their own.

use std::sync::Arc;

use leastwise_model::{Builtin, Decision, Reason, Target, Verdict, path};

use super::{ClaudePolicy, Setup, decide, path_rules::Matches};
use crate::{FileSystem, Request};

static PLAIN: Builtin = Builtin::new("plain-skill", "the skill brings no permissions or hooks of its own");
static PRIVILEGED: Builtin = Builtin::new("privileged-skill", "the skill brings permissions or hooks of its own");
static UNSEEN: Builtin = Builtin::new("unseen-skill", "the skill is out of sight, and may bring permissions or hooks");

pub(super) fn ruling(policy: &ClaudePolicy, name: &str, request: &Request<'_>, verdict: &mut Verdict) -> Reason {
    let name = name.trim().trim_start_matches('/');
    let mut found = Matches::default();
    for rule in policy.skills.iter().filter(|rule| fits(&rule.pattern, name)) {
        found.add(rule.id, rule.action, verdict);
    }
    decide::strictest(found).unwrap_or_else(|| {
        let asks = |builtin| Reason::builtin(Decision::Ask, builtin).lacking(Target::Skill(name.to_owned()));
        match definition(&policy.setup, name, request.files) {
            Some(text) if is_privileged(&text) => asks(&PRIVILEGED),
            None if !request.files.is_directory(&policy.setup.start) => asks(&UNSEEN),
            // One that no file defines is built in.
            _ => Reason::builtin(Decision::Allow, &PLAIN),
        }
    })
}

fn fits(pattern: &str, name: &str) -> bool {
    let (fixed, is_prefix) = parse(pattern);
    if is_prefix { name.starts_with(fixed) } else { name == fixed }
}

/// The name in a rule's pattern, and whether it stands for all that start with it.
pub(super) fn parse(pattern: &str) -> (&str, bool) {
    let pattern = pattern.trim_start_matches('/');
    pattern.strip_suffix(" *").or(pattern.strip_suffix(":*")).map_or((pattern, false), |prefix| (prefix, true))
}

/// The file that defines a skill or command: the user's, the project's or a plugin's.
fn definition(setup: &Setup, name: &str, files: &dyn FileSystem) -> Option<Arc<str>> {
    if name.contains(['/', '\\']) || name.contains("..") {
        return None;
    }
    let below = |directory: &str, name: &str| {
        let skill = files.text(&path::resolve(directory, &format!("skills/{name}/SKILL.md")));
        skill.or_else(|| files.text(&path::resolve(directory, &format!("commands/{}.md", name.replace(':', "/")))))
    };
    let in_project = || path::ancestors(&setup.start).find_map(|above| below(&path::resolve(above, ".claude"), name));
    let in_plugin = || {
        let (plugin, name) = name.split_once(':')?;
        let installed = files.text(&path::resolve(&setup.config_directory, "plugins/installed_plugins.json"))?;
        let installed: serde_json::Value = serde_json::from_str(&installed).ok()?;
        let plugins = installed["plugins"].as_object()?.iter().filter(|(id, _)| id.split('@').next() == Some(plugin));
        let copies = plugins.filter_map(|(_, copies)| copies.as_array()).flatten();
        copies.filter_map(|copy| below(&path::resolve("/", copy["installPath"].as_str()?), name)).min()
    };
    below(&setup.config_directory, name).or_else(in_project).or_else(in_plugin)
}

/// Whether the front matter gives a value to a key that changes what may run.
fn is_privileged(text: &str) -> bool {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    if lines.next() != Some("---") {
        return false;
    }
    let is_blank = |line: &str| line.is_empty() || line.trim_start().starts_with('#');
    let head: Vec<_> = lines.take_while(|line| *line != "---").filter(|line| !is_blank(line)).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let top = head.first().map_or(0, |line| indent(line));
    // In braces, or where a table is merged in, a key of the top level can stand anywhere.
    let is_free = head.iter().enumerate().any(|(at, it)| it.trim_start().starts_with(if at == 0 { "{" } else { "<<" }));
    head.iter().enumerate().filter(|(_, line)| is_free || indent(line) <= top).any(|(at, line)| {
        let is_below = |next: &&str| indent(next) > indent(line) || next.trim_start().starts_with('-');
        let continues = head.get(at + 1).is_some_and(is_below);
        line.match_indices(':').take(if is_free { usize::MAX } else { 1 }).any(|(colon, _)| {
            let key = line[..colon].rsplit(['{', ',']).next().unwrap_or_default().trim().trim_matches(['"', '\'']);
            matches!(key, "allowed-tools" | "disallowed-tools" | "hooks")
                && (continues || !matches!(line[colon + 1..].trim(), "" | "[]" | "{}" | "\"\"" | "''"))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::is_privileged;

    #[test]
    fn a_key_counts_in_each_spelling_of_yaml() {
        let has = |head: &str| is_privileged(&format!("---\n{}\n---\n", head.replace('K', "allowed-tools")));
        for head in ["\"K\": Bash", "'K' :\n- Bash", "{n: 1, K: Bash}", "  n: 1\n  K: Bash", "x: &x\n  K: Bash\n<<: *x"]
        {
            assert!(has(head), "{head}");
        }
        for head in ["\"K\": []", "about: no K: here", "metadata:\n  K: Bash", "  K:\n  n: 1"] {
            assert!(!has(head), "{head}");
        }
    }
}
