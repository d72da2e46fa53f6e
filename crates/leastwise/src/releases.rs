//! The warning about logs from an agent release that is newer than the verified one.

use leastwise_agents::history::History;
use leastwise_model::{Masked, text};
use leastwise_report::{Style, Text, line};
use serde::Serialize;

#[derive(Serialize)]
pub struct UnverifiedReleaseRow {
    agent: &'static str,
    #[serde(skip)]
    agent_title: &'static str,
    logged: Masked,
    verified: Masked,
}

impl UnverifiedReleaseRow {
    pub fn collect_rows(history: &History) -> Vec<Self> {
        let releases = history.find_unverified_releases().into_iter();
        releases
            .map(|release| Self {
                agent: release.agent.name(),
                agent_title: release.agent.title(),
                logged: Masked::new(&release.logged.to_string()),
                verified: Masked::new(&release.verified.to_string()),
            })
            .collect()
    }

    pub fn format_warning(&self) -> Text {
        let details = text!(
            " the logs come from {} {}, and leastwise was verified against {}. Some decisions may differ.",
            self.agent_title,
            self.logged,
            self.verified
        );
        line![Style::Warn.of("Newer release:"), details]
    }
}
