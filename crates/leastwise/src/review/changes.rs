//! A review as a flat list of changes, which `check` reports, identifies and accepts one by one.

use leastwise_model::{Masked, text};
use leastwise_policy::proof::Change;
use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};

use super::{Remark, Review, Shift};

/// The exact content of one change. Nothing in it is masked: hash it, and show it only through `Naming`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Edit {
    /// The path relative to the repository root, or the absolute path of a file outside it.
    pub file: String,
    /// A dotted key, `allow`, `ask` or `deny` for a rule, or the file name if the whole file is compared.
    pub key: String,
    /// The whole value in a form that formatting does not affect; a digest for a whole file. `None` if it was added.
    pub old_value: Option<String>,
    /// As `old_value`. `None` if it was removed.
    pub new_value: Option<String>,
    /// For a rule, the new policy's rules that overlap it. Otherwise empty.
    pub context: String,
}

/// An [`Edit`] and its line: in the old file for a removal, otherwise in the new file. `None` for a whole file.
pub type LocatedEdit = (Edit, Option<u32>);

/// One change to what an agent may do.
#[derive(Clone)]
pub struct SettingChange {
    pub agent: &'static str,
    /// Together with `agent`, this identifies the change. It does not depend on line numbers or on the example call.
    pub edit: Edit,
    pub line: Option<u32>,
    /// `Wider` and `Unknown` fail a gate. `Same` is a change that is only listed.
    pub direction: Change,
    /// What changed, ready to display: "added allow `Bash(curl *)`".
    pub summary: Masked,
    /// Why it has that direction.
    pub reason: Masked,
}

impl Review {
    /// Every change, once, most severe direction first. Each entry of `loosened` and `unknown` yields at least one.
    pub fn list_changes(&self) -> Vec<SettingChange> {
        let wider = self.loosened.iter().flat_map(|shift| shift.list_changes(Change::Wider));
        let unknown = self.unknown.iter().flat_map(|remark| remark.list_changes(Change::Unknown));
        let narrower = self.tightened.iter().flat_map(|shift| shift.list_changes(Change::Narrower));
        let notes = self.notes.iter().flat_map(|remark| remark.list_changes(Change::Same));
        let mut seen = FxHashSet::default();
        let changes = wider.chain(unknown).chain(narrower).chain(notes);
        changes.filter(|change| seen.insert((change.agent, change.edit.clone()))).collect()
    }
}

impl Shift {
    pub fn list_changes(&self, direction: Change) -> Vec<SettingChange> {
        let transition = text!("`{}` goes from {} to {}", self.call.text, self.before, self.after);
        let parts = [transition, self.circumstances()].into_iter().filter(|part| !part.as_str().is_empty());
        build_changes(self.agent, &self.edits, &self.causes, direction, &Masked::join(parts, " "))
    }
}

impl Remark {
    pub fn list_changes(&self, direction: Change) -> Vec<SettingChange> {
        build_changes(self.agent, &self.edits, &self.causes, direction, &self.reason)
    }
}

fn build_changes(
    agent: &'static str,
    edits: &[LocatedEdit],
    causes: &[super::Cause],
    direction: Change,
    reason: &Masked,
) -> Vec<SettingChange> {
    let build_change = |located: &LocatedEdit| {
        let own_cause = causes.iter().find(|cause| cause.source.as_ref() == Some(located));
        let shown = own_cause.map_or(causes, std::slice::from_ref);
        SettingChange {
            agent,
            edit: located.0.clone(),
            line: located.1,
            direction,
            summary: Masked::join(
                shown.iter().map(|cause| text!("{} `{}`{}", cause.label(), cause.text, cause.format_values())),
                ", ",
            ),
            reason: reason.clone(),
        }
    };
    edits.iter().map(build_change).collect()
}

/// The SHA-256 digest of `bytes` in hexadecimal.
pub(super) fn compute_digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
