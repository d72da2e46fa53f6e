//! `--save-snapshot`.

use std::path::PathBuf;

use leastwise_agents::history::{CallRow, History};
use leastwise_analysis::usage::RuleUsage;

use super::Report;
use crate::repositories::{Identity, Salt, SaltArgs};
use crate::snapshot::{self, Snapshot};
use crate::survey::Survey;

/// Enough to notice two histories that have a tenth of their calls in common, 29 times in 30.
const HASHED_CALLS: usize = 32;

#[derive(clap::Args)]
#[command(next_help_heading = "Teams")]
pub struct SnapshotArgs {
    /// Also store the audit in this file, for `diff` and `merge`
    #[arg(long, value_name = "FILE")]
    save_snapshot: Option<PathBuf>,

    /// What to call this machine in the snapshot; `merge` keeps the newest snapshot of each name
    #[arg(long, value_name = "NAME", requires = "save_snapshot", value_parser = snapshot::machine_name)]
    machine: Option<String>,

    #[command(flatten)]
    pub salt: SaltArgs,
}

impl SnapshotArgs {
    /// `usage` is what the report's rules were made from, in the same order.
    pub fn save(&self, report: &Report, survey: &Survey, usage: &[RuleUsage<'_>], share: bool) -> anyhow::Result<()> {
        let Some(file) = &self.save_snapshot else { return Ok(()) };
        let mut snapshot: Snapshot = serde_json::from_value(serde_json::to_value(report)?)?;
        let (salt, repositories) = (self.salt.shared(), Identity::of_projects(survey));
        for (row, usage) in snapshot.rules.iter_mut().zip(usage) {
            let repository = row.layer.is_of_project().then(|| &repositories[usage.project]);
            let repository = match &salt {
                Some(salt) => repository.map(|it| it.hashed(salt)),
                None => repository.filter(|_| !share).map(Identity::plain),
            };
            row.repository = repository.map(|name| name.to_string());
            // A hash of a rule with a password in it would let the team guess the password.
            let text = leastwise_model::without_secrets(&usage.rule.text, "");
            row.key = salt.as_ref().map(|salt| salt.hash("k", &text).to_string());
        }
        snapshot.snapshot_version = snapshot::VERSION;
        snapshot.machine = self.machine.clone();
        snapshot.call_hashes = call_hashes(&survey.history);
        (snapshot.taken, snapshot.shared) = (Some(leastwise_agents::clock::now()), share);
        snapshot.salt = salt.map(|salt| salt.hash("salt", "").to_string());
        snapshot::write(file, &snapshot)
    }
}

/// The calls with the lowest ids, so that histories which overlap pick some of the same.
fn call_hashes(history: &History) -> Vec<String> {
    let mut calls: Vec<_> = history.calls.iter().collect();
    calls.sort_unstable_by_key(|row| row.id.0);
    let hash = |row: &&CallRow| {
        let place = format!("{} {}", row.id.0, history.context(row.place).cwd);
        Salt(history.session(row.place).to_owned()).hash("c", &place).to_string()
    };
    calls.iter().take(HASHED_CALLS).map(hash).collect()
}
