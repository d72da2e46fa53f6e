//! An authorizer's snapshot, ours or PermissionDiff's, gives no case two decisions. Ours holds the same decisions
//! once it is stored again.
#![no_main]

// Linking the crate would build every engine, so its modules are included, with stand-ins for two that they name.
#[allow(dead_code)]
#[path = "../../crates/authz/src"]
mod authz {
    pub mod amounts;
    pub mod digest;
    pub mod domain;
    pub mod error;
    pub mod snapshot;
    pub mod table;
}

#[allow(dead_code)]
mod engine {
    pub type Fault = ();
    pub type FaultId = u32;

    pub enum Outcome {
        Allow,
        Deny,
        Error(FaultId),
    }
}

mod finding {
    #[derive(PartialEq, serde::Deserialize)]
    #[serde(rename_all = "UPPERCASE")]
    pub enum Decision {
        Allow,
        Deny,
    }
}

use authz::snapshot::{Snapshot, write};
use authz::{amounts, digest, domain, error, table};
use leastwise_fuzz::saved;
use serde_json::Value;

/// The file with its checksums put right, which no mutation would achieve.
fn sealed(mut file: Value) -> Option<Value> {
    file.as_object_mut()?.remove("sha256");
    for case in file.get_mut("cases").and_then(Value::as_array_mut).into_iter().flatten() {
        let request: domain::Request = serde_json::from_value(case.get("case")?.clone()).ok()?;
        case["fingerprint"] = digest::fingerprint(&request).into();
    }
    file["sha256"] = digest::fingerprint(&file).into();
    Some(file)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(file) = serde_json::from_slice(bytes).ok().and_then(sealed) else { return };
    let Ok(Snapshot { domain, table, is_permissiondiff }) = Snapshot::load(&saved("a.json", file.to_string())) else {
        return;
    };
    for (row, profile) in table.iter() {
        assert_eq!(domain.row(domain.place(row)), row);
        assert!(profile.allow.intersection(&profile.deny).is_empty(), "{:?}", domain.parts(row));
    }
    // Only a forged checksum lets a decision name amounts that the file does not declare.
    if !is_permissiondiff && table.iter().all(|(_, it)| it.decided().without(&domain.amounts).is_empty()) {
        let again = Snapshot::load(&saved("a.json", write(&domain, &table))).unwrap();
        assert!(again.table.iter().eq(table.iter()));
    }
});
