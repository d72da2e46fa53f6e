//! The keys about permissions in the YAML at the top of an agent's Markdown file.

use crate::{Node, Problem, Value};

const KEYS: [&str; 6] = ["disable", "disabled", "name", "permission", "permissions", "tools"];

/// `own_name` is the agent's name by its file. A key that only repeats it is left out.
pub(super) fn parse(text: &str, own_name: &str) -> Result<Option<Node>, Problem> {
    let Some(length) = text.strip_prefix("---").and_then(|rest| rest.find("\n---")) else { return Ok(None) };
    let head = &text[..length + 3];
    let mut document = Node::from_yaml(head).or_else(|_| without_prose(head))?;
    if let Some(Node { value: Value::Object(entries), .. }) = &mut document {
        entries.retain(|(key, it)| KEYS.contains(&key.as_str()) && (key != "name" || it.as_str() != Some(own_name)));
    }
    Ok(document.filter(|it| !it.entries().is_empty()))
}

/// The top-level keys of the front matter of `text`, including those that [`parse`] leaves out, each with the rest of its line.
pub(super) fn list_fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines =
        text.strip_prefix("---").unwrap_or_default().lines().skip(1).take_while(|line| !line.starts_with("---"));
    let entries = lines.filter(|line| !line.starts_with([' ', '\t', '-', '#'])).filter_map(|line| line.split_once(':'));
    let quotes = [' ', '"', '\''];
    entries.map(move |(key, rest)| {
        (key.trim_matches(quotes), rest.split(" #").next().unwrap_or(rest).trim_matches(quotes))
    })
}

/// The other keys hold prose, which is often not valid YAML. Blank lines keep the numbering.
fn without_prose(head: &str) -> Result<Option<Node>, Problem> {
    let mut is_wanted = false;
    let lines = head.lines().map(|line| {
        if line.starts_with(|first: char| first.is_alphabetic() || "\"'".contains(first)) {
            is_wanted = line.split(':').next().is_some_and(|key| KEYS.contains(&key.trim_matches([' ', '"', '\''])));
        }
        if is_wanted { line } else { "" }
    });
    let yaml = lines.collect::<Vec<_>>().join("\n");
    if yaml.trim().is_empty() {
        return Ok(None);
    }
    Node::from_yaml(&yaml)
        .map_err(|problem| Problem { message: "its front matter is not valid YAML".into(), ..problem })
}
