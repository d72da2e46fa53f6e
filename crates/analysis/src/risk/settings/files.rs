//! What is wrong with a file as such: it cannot be used, it holds a secret, or it repeats itself.

use leastwise_agents::{Extension, FileState, Node, Value};
use leastwise_model::secret::{self, Grade};
use leastwise_model::{Check, Layer, Masked, RuleId, Severity, text};
use rustc_hash::FxHashMap;

use super::denies::INEFFECTIVE_DENY;
use super::{Hit, Workspace, quoted, rule_hit};
use crate::secrets::{SettingSecret, find_setting_secrets};

pub(super) const CHECKS: [&Check; 6] = [
    &UNUSABLE_SETTINGS,
    &ENTRY_SKIPPED,
    &SECRET_IN_RULE,
    &SECRET_IN_COMMITTED_FILE,
    &SECRET_IN_PERSONAL_FILE,
    &DUPLICATE_RULE,
];

/// It fails a gate at any level, and cannot be waived: what such a file would allow is unknown.
pub static UNUSABLE_SETTINGS: Check = Check {
    id: "unusable-settings",
    severity: Severity::High,
    title: "A settings file cannot be used",
    why: "The agent ignores the file or refuses to start. Its hooks are lost, and in most releases its deny rules too.",
    remedy: "Correct the file.",
    flags: &[
        r#"{"permissions": {"deny": ["Read(.env)",]}}"#,
        r#"{"permissions": {"allow": "Bash"}}"#,
        "---\nhooks: {Stop: [\n---",
    ],
    passes: &[r#"{"permissions": {"deny": ["Read(.env)"]}}"#],
};

static ENTRY_SKIPPED: Check = Check {
    id: "entry-skipped",
    severity: Severity::Low,
    title: "The agent skips part of a settings file",
    why: "The rest of the file applies, but this entry does nothing.",
    remedy: "Correct or remove the entry.",
    flags: &[r#"{"permissions": {"deny": [7]}}"#],
    passes: &[r#"{"permissions": {"deny": []}}"#],
};

static SECRET_IN_RULE: Check = Check {
    id: "secret-in-rule",
    severity: Severity::High,
    title: "A secret is saved inside a rule",
    why: "Approving a command for good saves its whole text, in a file that is easily committed or shared.",
    remedy: "Remove the rule, and rotate the secret.",
    flags: &["allow Bash(PGPASSWORD=h8Kq2mZp psql:*)"],
    passes: &["allow Bash(PGPASSWORD=$PASSWORD psql:*)"],
};

static SECRET_IN_COMMITTED_FILE: Check = Check {
    id: "secret-in-committed-file",
    severity: Severity::High,
    title: "A secret is written in a shared file",
    why: "Everyone who can read the repository, or its history, has it.",
    remedy: "Rotate it, and refer to a variable such as `${API_KEY}` instead.",
    flags: &[r#"{"mcpServers": {"a": {"command": "a", "env": {"API_KEY": "q7Zr2LmX9vKd4TbW8nYc"}}}}"#],
    passes: &[
        r#"{"mcpServers": {"a": {"command": "a", "env": {"API_KEY": "${API_KEY}"}}}}"#,
        r#"{"env": {"API_KEY": "your-key-1234567890"}}"#,
    ],
};

static SECRET_IN_PERSONAL_FILE: Check = Check {
    id: "secret-in-personal-file",
    severity: Severity::Low,
    title: "A secret is written in personal settings",
    why: "The agent can read the file, and variables in `env` reach every command that it runs.",
    remedy: "Fetch it from a keychain with a helper, or refer to a variable.",
    flags: &[r#"local {"env": {"API_KEY": "q7Zr2LmX9vKd4TbW8nYc"}}"#],
    passes: &[r#"local {"env": {"EDITOR": "vi"}}"#],
};

static DUPLICATE_RULE: Check = Check {
    id: "duplicate-rule",
    severity: Severity::Info,
    title: "A rule is written twice",
    why: "Removing one copy changes nothing, which misleads whoever tries.",
    remedy: "Keep one.",
    flags: &["allow Bash(make); allow Bash(make)"],
    passes: &["allow Bash(make); allow Bash(make test)"],
};

fn credible(text: &str) -> impl Iterator<Item = secret::Secret> {
    secret::find(text.as_bytes()).filter(|it| it.grade == Grade::Credible)
}

pub(super) fn in_rules(workspace: Workspace<'_>, new: &[RuleId], hits: &mut Vec<Hit>) {
    let rules = workspace.settings.policy.rules();
    let mut first = FxHashMap::default();
    for rule in new.iter().map(|id| &rules[id.0]) {
        if let Some(secret) = credible(&rule.text).next() {
            let message = text!("{} holds a secret ({})", quoted(&rule.text), secret.shape.kind);
            hits.extend(rule_hit(workspace, &SECRET_IN_RULE, rule, message));
        }
        let original = *first.entry((rule.action, &*rule.text)).or_insert(rule);
        if !std::ptr::eq(original, rule) {
            let place = if original.file == rule.file {
                text!("line {}", original.line)
            } else {
                text!("the {} settings", original.layer.name())
            };
            hits.extend(rule_hit(
                workspace,
                &DUPLICATE_RULE,
                rule,
                text!("{} is also in {}", quoted(&rule.text), place),
            ));
        }
    }
}

/// The lines of the keys that hold deny rules anywhere but in the one list that counts.
fn lost_denies(document: &Node) -> Vec<u32> {
    let counted = document.at("permissions.deny").map(|list| &list.span);
    let is_lost = |(key, list): &(String, Node)| {
        key.to_lowercase().starts_with("den") && !list.items().is_empty() && Some(&list.span) != counted
    };
    let holders = document.entries().iter().filter(|(key, _)| key.to_lowercase().starts_with("perm"));
    let inside = holders.flat_map(|(_, holder)| {
        holder.entries().iter().filter(|it| is_lost(it)).flat_map(|(_, list)| [holder.line, list.line])
    });
    inside.chain(document.entries().iter().filter(|it| is_lost(it)).map(|(_, list)| list.line)).collect()
}

pub(super) fn find(workspace: Workspace<'_>, part: &Extension, hits: &mut Vec<Hit>) {
    let file = &part.file;
    let is_loaded = file.state == FileState::Loaded;
    let check = if is_loaded { &ENTRY_SKIPPED } else { &UNUSABLE_SETTINGS };
    let lost = file.in_force().map(lost_denies).unwrap_or_default();
    hits.extend(file.problems.iter().map(|problem| {
        let line = problem.line.unwrap_or(0);
        Hit::new(
            if lost.contains(&line) { &INEFFECTIVE_DENY } else { check },
            file,
            line,
            Masked::new(&problem.message),
        )
        // The effect of an unusable file is unknown, so any edit to it is a new finding.
        .identified_by(&[&problem.message, &if is_loaded { String::new() } else { file.text.replace('\r', "") }])
    }));

    let check = if file.layer == Layer::Project { &SECRET_IN_COMMITTED_FILE } else { &SECRET_IN_PERSONAL_FILE };
    let secrets = find_setting_secrets(part, workspace.settings.policy.rules());
    for SettingSecret { line, text, secret } in secrets.into_iter().filter(|it| it.secret.grade == Grade::Credible) {
        let hit = Hit::new(check, file, line, text!("this line holds a secret ({})", secret.shape.kind));
        hits.push(hit.identified_by(&[&String::from_utf8_lossy(secret.get_value(text.as_bytes()))]));
    }

    hits.extend(part.faults.iter().map(|(check, line, message)| Hit::new(check, file, *line, message.clone())));
    let mut flag_value = |check, node: &Node, message: Masked| {
        let hit = Hit::new(check, file, node.line, message.clone());
        let hit = hit.identified_by(&[message.as_str(), &node.to_canonical()]);
        hits.push(match &node.value {
            Value::String(value) => hit.about(value),
            Value::Bool(value) => hit.about(&value.to_string()),
            _ => hit,
        });
    };
    part.flagged_values.iter().for_each(|(check, node, message)| flag_value(*check, node, message.clone()));
    let Some(document) = file.in_force().filter(|_| !part.is_state) else { return };
    for own in workspace.agent.own_checks() {
        (own.find)(file, document).into_iter().for_each(|(node, message)| flag_value(&own.check, node, message));
    }
}
