//! Values of settings as reports show them.

use leastwise_model::{Masked, without_secrets};
use serde_json::Value;

const HIDDEN: &str = "<hidden>";
/// Tables whose values are often secrets without a recognizable format.
const SECRET_TABLES: [&str; 7] =
    ["env", "environment", "set", "headers", "http_headers", "otlpHeaders", "query_params"];
const SECRET_NAMES: [&str; 7] = ["secret", "token", "passw", "apikey", "api_key", "credential", "webhook"];

/// `value`, which is the JSON or text at the dotted `key`, without anything that may be a secret.
pub fn redact_value(key: &str, value: &str) -> Masked {
    // Only the whole list shows that `"PASSWORD=a b"` is one argument, and not a script whose value ends at the space.
    let parsed = serde_json::from_str(&without_secrets(value, "<secret>")).or_else(|_| serde_json::from_str(value));
    let text = parsed.map_or(value.to_owned(), |mut parsed| {
        redact_strings(&mut parsed, key.split('.').any(is_secret_table), key.rsplit('.').next().unwrap_or(key));
        parsed.to_string()
    });
    mask_text(&text)
}

fn mask_text(text: &str) -> Masked {
    Masked::new(&without_secrets(Masked::new(text).as_str(), HIDDEN))
}

fn is_secret_table(name: &str) -> bool {
    SECRET_TABLES.contains(&name)
}

fn redact_strings(value: &mut Value, is_in_secret_table: bool, name: &str) {
    let lowercase_name = name.to_lowercase();
    let has_secret_name = SECRET_NAMES.iter().any(|part| lowercase_name.contains(part)) && !name.ends_with("Helper");
    match value {
        Value::Object(fields) => {
            for (name, mut field) in std::mem::take(fields) {
                redact_strings(&mut field, is_in_secret_table || is_secret_table(&name), &name);
                fields.insert(mask_text(&name).to_string(), field);
            }
        }
        Value::Array(items) => {
            let mut option = String::new();
            for item in items {
                let next_option = item.as_str().filter(|it| it.starts_with("--")).unwrap_or(name).replace('-', "_");
                redact_strings(item, is_in_secret_table, if option.is_empty() { name } else { &option });
                option = next_option;
            }
        }
        Value::String(text) if is_placeholder(text) => {}
        Value::String(text) if has_secret_name || is_in_secret_table && !is_path_or_origin(text) => {
            *text = HIDDEN.into()
        }
        // Masking must see the text before JSON escapes its quotes and control characters.
        Value::String(text) => *text = mask_text(text).to_string(),
        Value::Number(_) if has_secret_name => *value = HIDDEN.into(),
        _ => {}
    }
}

/// A flag, a small number, or a reference to a variable.
fn is_placeholder(text: &str) -> bool {
    let is_reference = text.strip_prefix("${").and_then(|it| it.strip_suffix('}')).is_some_and(|it| !it.contains(':'));
    text.len() <= 3 || ["true", "false"].contains(&text) || is_reference
}

/// A file path, or a URL that has no credentials, query or long path.
fn is_path_or_origin(text: &str) -> bool {
    match text.strip_prefix("https://").or(text.strip_prefix("http://")) {
        Some(rest) => !rest.contains(['@', '?']) && rest.split_once('/').is_none_or(|(_, path)| path.len() <= 8),
        None => ["./", "../", "~/", "/"].iter().any(|prefix| text.starts_with(prefix)) && !text.contains(['+', '=']),
    }
}
