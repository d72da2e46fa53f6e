//! An audit's snapshot, ours or downscope's, reads the same once it is stored again. What a report shows of its
//! rules and prompts, shared or not, passes the last scan.
#![no_main]

// The binary has no library, so its modules are included, with a stand-in for the one that prints.
#[allow(dead_code)]
#[path = "../../crates/leastwise/src"]
mod binary {
    pub mod public;
    pub mod snapshot;
}

mod output {
    pub fn notice(_: &str) {}
}

use binary::public;
use binary::snapshot::{self, Bundle, VERSION};
use leastwise_fuzz::saved;
use leastwise_model::Leak;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(Ok(members)) = snapshot::read(&saved("a.json", bytes)) else { return };
    for (snapshot, share) in members.iter().flat_map(|it| [(&it.snapshot, false), (&it.snapshot, true)]) {
        let wording = snapshot.wording(share);
        let rules = snapshot.rules.iter().map(|it| wording.rule(&it.rule));
        for shown in rules.chain(snapshot.missing.iter().map(|it| wording.gap(&it.what))) {
            assert_eq!(Leak::find(shown.as_str()), None, "{shown}");
        }
    }
    let bundle = Bundle { snapshot_version: VERSION, members };
    let again = snapshot::read(&saved("a.json", serde_json::to_vec(&bundle).unwrap())).unwrap().unwrap();
    assert_eq!(again, bundle.members);
});
