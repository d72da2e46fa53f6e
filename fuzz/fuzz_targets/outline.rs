//! The outline reader takes a text for a record if `serde_json` does, and reads the same value from it.
#![no_main]

use leastwise_agents::history::json::{Json, Outline};
use serde::de::IgnoredAny;
use serde_json::Value;

/// Deeper than `serde_json` reads.
const TOO_DEEP: usize = 130;

/// `None` for a key or number that is no JSON: the reader leaves those to whoever asks for them.
fn rebuild(json: Json<'_>, depth: usize) -> Option<Value> {
    let key = |written: &[u8]| serde_json::from_slice::<String>(&[b"\"", written, b"\""].concat()).ok();
    match json.raw()[0] {
        _ if depth == TOO_DEEP => None,
        b'{' => json.fields().map(|(name, value)| Some((key(name)?, rebuild(value, depth + 1)?))).collect(),
        b'[' => json.items().map(|item| rebuild(item, depth + 1)).collect(),
        b'"' => json.text().map(Value::from),
        _ => json.parse(),
    }
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut outline = Outline::default();
    let document = outline.of(text);
    let records: Vec<_> = document.records().collect();
    let ours: Option<Vec<_>> = records.iter().map(|record| rebuild(*record, 0)).collect();
    let ours = ours.filter(|_| !document.is_broken());
    match serde_json::from_slice::<Value>(text) {
        Ok(theirs) if theirs.is_object() => {
            assert_eq!(ours, Some(vec![theirs]));
            assert!(records[0].strings().all(|string| string.text().is_some()));
        }
        _ if ours.is_some() => {
            let theirs: Result<Vec<IgnoredAny>, _> = serde_json::Deserializer::from_slice(text).into_iter().collect();
            assert_eq!(theirs.ok().map(|all| all.len()), Some(records.len()));
        }
        _ => {}
    }
});
