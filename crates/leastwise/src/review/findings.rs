//! A review as findings, for `check` and SARIF.

use leastwise_analysis::config::ChangeId;
use leastwise_model::{Check, Evidence, Masked, Place, text};
use leastwise_policy::proof::Change;

use super::{Naming, Review, SettingChange};
use crate::findings::{Occurrence, define_gate_check};

const REMEDY: &str = "Undo the change, or have it reviewed and accepted.";

static WIDER: Check = define_gate_check(
    "wider-than-baseline",
    "The settings allow more than before",
    "Some call is decided more loosely than it was.",
    REMEDY,
);

static MAYBE_WIDER: Check = define_gate_check(
    "maybe-wider-than-baseline",
    "The settings may allow more than before",
    "It cannot be proved that nothing is looser.",
    REMEDY,
);

impl Review {
    /// The changes that fail a gate. `renamed` holds the names of an old file that stands for a new one, and of that
    /// new file, in which removals are then located.
    pub fn list_occurrences(&self, naming: Naming<'_>, renamed: Option<[&Masked; 2]>) -> Vec<Occurrence> {
        let build_occurrence = |change: SettingChange| {
            let id = change.compute_id();
            let SettingChange { edit, line, direction, summary, reason, .. } = change;
            let file = naming.text(&edit.file);
            let path = renamed.filter(|[old, _]| **old == file).map_or(file, |[_, new]| new.clone());
            let line = line.filter(|_| edit.new_value.is_some()).unwrap_or(0);
            let parts = [summary.clone(), reason].into_iter().filter(|part| !part.as_str().is_empty());
            let evidence = Evidence {
                place: Some(Place::File { path, line, source: None }),
                message: Masked::join(parts, ": "),
                fingerprint: (!naming.share).then(|| text!("{}", id)),
                ..Evidence::default()
            };
            let check = if direction == Change::Wider { &WIDER } else { &MAYBE_WIDER };
            let summary = if summary.as_str().is_empty() { evidence.message.clone() } else { summary };
            Occurrence::new(check, evidence, id, summary)
        };
        self.list_changes()
            .into_iter()
            .filter(|change| change.direction > Change::Narrower)
            .map(build_occurrence)
            .collect()
    }
}

impl SettingChange {
    pub fn compute_id(&self) -> ChangeId {
        let edit = &self.edit;
        let fields = ["setting", self.agent, &edit.file, &edit.key, &edit.context].map(Some);
        ChangeId::from_fields(fields.into_iter().chain([edit.old_value.as_deref(), edit.new_value.as_deref()]))
    }
}
