//! Agents in the scripts of a `package.json` and the recipes of a Makefile.

use std::sync::Arc;

use super::{Invocation, find_in_command};
use crate::SettingsFile;
use crate::makefile::{Statement, parse_statements};

pub(super) fn find_in_manifest(file: &Arc<SettingsFile>) -> Vec<Invocation> {
    let scripts = file.document.iter().flat_map(|manifest| manifest.entries_at("scripts"));
    let invocations = scripts.flat_map(|(name, script)| {
        find_in_command(file, script.line, &format!("scripts.{name}"), script.as_str().unwrap_or_default())
    });
    invocations.collect()
}

pub(super) fn find_in_makefile(file: &Arc<SettingsFile>) -> Vec<Invocation> {
    let statements = parse_statements(&file.text);
    let assignments: Vec<_> = statements.iter().filter_map(Statement::get_assignment).collect();
    let rules = statements.iter().filter_map(|statement| Some((statement, statement.get_rule()?.0.trim())));
    let invocations = rules.flat_map(|(rule, targets)| {
        let commands = rule.list_commands(&assignments).into_iter();
        commands.flat_map(move |command| find_in_command(file, rule.line, targets, &command))
    });
    invocations.collect()
}
