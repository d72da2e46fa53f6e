//! Parses a file of any format that a table classifies.

use leastwise_model::path;

use crate::{Node, Value};

/// The document in the `text` of `file`, which has the table format `format`. `None` if it cannot be parsed.
pub(super) fn parse_document(file: &str, format: &str, text: &str) -> Option<Node> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let parsed = match path::name(file).rsplit('.').next() {
        _ if format == "ignore" => return Some(parse_ignore_file(text)),
        Some("md") => return Some(parse_markdown(text, format == "command")),
        Some("toml") => Node::from_toml(text),
        // Claude Code rejects a file with comments, and then starts none of its servers or hooks.
        _ if format == "tui" => Node::from_commented_json(text, true),
        _ => Node::from_json(text, false),
    };
    Some(parsed.ok()?.unwrap_or_else(|| build_node(Value::Object(Vec::new()), 1)))
}

fn build_node(value: Value, line: u32) -> Node {
    Node { value, span: 0..0, line }
}

fn parse_ignore_file(text: &str) -> Node {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let patterns = lines.map(|(number, pattern)| build_node(Value::String(pattern.to_owned()), number));
    build_node(Value::Object(vec![("pattern".into(), build_node(Value::Array(patterns.collect()), 1))]), 1)
}

/// The front matter and, if `has_template`, the body under the key `template`.
fn parse_markdown(text: &str, has_template: bool) -> Node {
    let lines: Vec<_> = text.lines().collect();
    let is_fence = |line: &&str| line.trim_end() == "---";
    let header_length = match lines.split_first() {
        Some((first, rest)) if first.starts_with("---") => rest.iter().position(is_fence).unwrap_or(rest.len()) + 1,
        _ => 0,
    };
    let (header, body) = lines.split_at(header_length);
    let mut fields = match parse_yaml_lines(header, 0) {
        Some(fields) => fields,
        None => parse_each_key(header),
    };
    if has_template {
        fields.push(("template".into(), build_node(Value::String(body.join("\n")), header_length as u32 + 1)));
    }
    build_node(Value::Object(fields), 1)
}

/// The mapping in `lines`, which follow `line_offset` others.
fn parse_yaml_lines(lines: &[&str], line_offset: usize) -> Option<Vec<(String, Node)>> {
    match Node::from_yaml(&("\n".repeat(line_offset) + &lines.join("\n") + "\n")).ok()??.value {
        Value::Object(fields) => Some(fields),
        _ => None,
    }
}

/// Agents accept front matter that is not valid YAML. A key that is invalid or repeated keeps its raw text.
fn parse_each_key(header: &[&str]) -> Vec<(String, Node)> {
    let get_key = |line: &str| {
        let key = line.split_once(':')?.0.trim_end().trim_matches(['"', '\'']);
        (!key.starts_with(['-', '#']) && !key.contains(char::is_whitespace)).then(|| key.to_owned())
    };
    let (mut fields, mut line_offset) = (Vec::<(String, Node)>::new(), 0);
    for block in header.chunk_by(|_, next| get_key(next).is_none()) {
        let key = get_key(block[0]).unwrap_or_else(|| "(front matter)".into());
        let raw_text = block.join("\n").split_once(':').map(|(_, rest)| rest.trim().to_owned());
        let raw_value = raw_text.map(|text| build_node(Value::String(text), line_offset as u32 + 1));
        if let Some((_, earlier)) = fields.iter_mut().find(|(name, _)| *name == key) {
            *earlier = build_node(Value::Array([earlier.clone()].into_iter().chain(raw_value).collect()), earlier.line);
        } else {
            fields.extend(
                parse_yaml_lines(block, line_offset).unwrap_or_else(|| Vec::from_iter(raw_value.map(|it| (key, it)))),
            );
        }
        line_offset += block.len();
    }
    fields
}
