//! Reverting a `--write` in a file that the agent or the user has edited since.

use anyhow::{Context, ensure};
use leastwise_agents::{Agent, FileState, Lookup, Machine, RuleEdit, Settings, Source, owner_of};
use leastwise_model::{Layer, Rule};
use leastwise_policy::proof::{Change, compare};

use super::{BYTE_ORDER_MARK, Rewrite};

/// `current` without the changes of `rewrite`. Later changes stay.
pub(super) fn revert_rewrite(machine: &Machine, rewrite: &Rewrite, current: &str) -> anyhow::Result<String> {
    let build_source = |text: &str| Source { path: rewrite.path.clone(), layer: Layer::User, bytes: text.into() };
    let agent: &dyn Agent = owner_of(&build_source(&rewrite.after));
    let load = |text: &str| -> anyhow::Result<Settings> {
        let settings = agent.settings(machine, &Lookup::only(machine.home(), &[build_source(text)]));
        ensure!(settings.files.iter().all(|file| file.state == FileState::Loaded), "the agent cannot load it");
        Ok(settings)
    };
    let load_rules = |text: &str| anyhow::Ok(load(text)?.policy.rules().to_vec());
    let (after, current_rules) = (load_rules(&rewrite.after)?, load_rules(current)?);
    let mut before = rewrite.before.as_deref().map(load_rules).transpose()?.unwrap_or_default();
    before.retain(|rule| *rule.file == rewrite.path);

    let added = subtract_rules(&after, &before);
    let obsolete = current_rules.iter().filter(|rule| *rule.file == rewrite.path);
    let obsolete: Vec<_> = obsolete.filter(|rule| added.iter().any(|it| is_same_rule(it, rule))).collect();
    let mut missing = subtract_rules(&before, &after);
    missing.retain(|rule| !current_rules.iter().any(|it| is_same_rule(it, rule)));

    // Order matters to some agents, so each rule is expected after the one that it followed.
    let mut expected: Vec<_> = current_rules.iter().filter(|rule| !obsolete.contains(rule)).cloned().collect();
    let mut index = expected.iter().position(|rule| *rule.file == rewrite.path).unwrap_or(expected.len());
    for rule in &before {
        if missing.contains(&rule) {
            expected.insert(index, rule.clone());
            index += 1;
        } else if let Some(found) = expected.iter().position(|it| is_same_rule(it, rule)) {
            index = found + 1;
        }
    }
    let is_as_expected = |text: &String| {
        load(text).is_ok_and(|settings| {
            let actual = settings.policy.rules();
            let is_same_list =
                actual.len() == expected.len() && actual.iter().zip(&expected).all(|(a, b)| is_same_rule(a, b));
            is_same_list
                || compare(&*settings.policy.with_rules(expected.clone()), &*settings.policy).change() == Change::Same
        })
    };

    // A merge of lines restores comments and layout too. It conflicts where neighbouring lines have changed.
    let merged = rewrite.before.as_ref().and_then(|before| diffy::merge(&rewrite.after, before, current).ok());
    if let Some(merged) = merged.filter(is_as_expected) {
        return Ok(merged);
    }
    let text = current.trim_start_matches(BYTE_ORDER_MARK);
    let edit = RuleEdit { replaced: obsolete.iter().map(|rule| (*rule, &[][..])).collect(), added: missing.clone() };
    let edited = current[..current.len() - text.len()].to_owned() + &agent.edit_rules(&rewrite.path, text, &edit)?;
    Some(edited).filter(is_as_expected).context("its rules cannot be restored in their original order")
}

fn is_same_rule(a: &Rule, b: &Rule) -> bool {
    (a.action, &a.text) == (b.action, &b.text)
}

/// The rules of `rules` that `others` lacks.
fn subtract_rules<'a>(rules: &'a [Rule], others: &[Rule]) -> Vec<&'a Rule> {
    rules.iter().filter(|rule| !others.iter().any(|other| is_same_rule(rule, other))).collect()
}
