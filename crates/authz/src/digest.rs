//! Hashes of JSON that do not depend on key order or layout.

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// SHA-256 of `value` as Python's `json.dumps` writes it with sorted keys and no spaces.
/// That spelling makes it equal to PermissionDiff's fingerprint of a case.
pub(crate) fn fingerprint(value: &impl Serialize) -> String {
    let mut text = String::new();
    write(&mut text, &serde_json::json!(value));
    sha256(&text)
}

pub(crate) fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn write(text: &mut String, value: &Value) {
    match value {
        Value::Array(items) => {
            text.push('[');
            for (index, item) in items.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { "," });
                write(text, item);
            }
            text.push(']');
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_unstable_by_key(|(key, _)| *key);
            text.push('{');
            for (index, (key, member)) in members.into_iter().enumerate() {
                text.push_str(if index == 0 { "" } else { "," });
                write(text, &key.as_str().into());
                text.push(':');
                write(text, member);
            }
            text.push('}');
        }
        Value::Number(number) if number.is_f64() => text.push_str(&float(number.as_f64().unwrap_or_default())),
        _ => {
            for unit in value.to_string().encode_utf16() {
                match u8::try_from(unit) {
                    Ok(ascii @ ..0x7f) => text.push(ascii.into()),
                    _ => text.push_str(&format!("\\u{unit:04x}")),
                }
            }
        }
    }
}

/// Rust and Python choose the same digits and switch to an exponent at the same sizes, but Python pads it.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e') {
        Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default()),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_case_hashes_as_in_permissiondiff() {
        let case = json!({
            "subject": {"id": "zoë", "role": "support", "tenant": "acme", "attributes": {}},
            "action": "refund",
            "resource": {"id": "inv-1", "type": "invoice", "owner_id": null, "tenant": "acme", "attributes": {}},
            "context": {"amount": 500, "attributes": {}},
        });
        assert_eq!(fingerprint(&case), "675dd93cf2ce0b67425bff6144de53f6ce5e227ebf066fad7404c17ee343a421");
    }

    #[test]
    fn values_are_spelt_as_python_does() {
        let mut text = String::new();
        write(&mut text, &json!([1.0, 1e16, 1e-7, 0.0001, 1e15, "/\u{7f}😀\n"]));
        assert_eq!(text, r#"[1.0,1e+16,1e-07,0.0001,1000000000000000.0,"/\u007f\ud83d\ude00\n"]"#);
    }
}
