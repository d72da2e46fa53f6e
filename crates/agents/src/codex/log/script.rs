//! The calls that a code-mode script spells out. It is JavaScript, which is never run.

use leastwise_model::{Action, Call, Dialect};
use leastwise_policy::codex::LEAVES_SANDBOX;

use crate::Node;
use crate::codex::calls;
use crate::input::Input;

/// A call whose arguments are computed comes without them.
pub(super) fn calls(source: &str) -> Vec<Call> {
    let (mut found, mut rest) = (Vec::new(), source);
    while let Some((_, after)) = rest.split_once("tools.") {
        let name = &after[..after.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(after.len())];
        rest = &after[name.len()..];
        if let Some((argument, after)) = rest.strip_prefix('(').map(argument) {
            found.push(call(name, Node::from_json(argument, true).ok().flatten().as_ref()));
            rest = after;
        }
    }
    found
}

fn call(tool: &str, argument: Option<&Node>) -> Call {
    let text = |key| argument?.text_at(key).map(str::to_owned);
    match text("cmd").or_else(|| text("command")) {
        Some(line) if !tool.starts_with("mcp__") => {
            let parameters =
                ["workdir", LEAVES_SANDBOX.0].into_iter().filter_map(|key| Some((key.to_owned(), text(key)?)));
            Call { parameters: parameters.collect(), ..Call::new(tool, Action::Shell(Dialect::Bash, line)) }
        }
        _ if tool == calls::PATCH => crate::neutral::patch(tool, argument.and_then(Node::as_str).unwrap_or_default()),
        _ => calls::from_fields(tool, Input(None)),
    }
}

/// The text up to the bracket that closes a call, and the text after that.
fn argument(text: &str) -> (&str, &str) {
    let (mut depth, mut quote, mut letters) = (0, None, text.bytes().enumerate());
    while let Some((at, letter)) = letters.next() {
        match (quote, letter) {
            (Some(_), b'\\') => drop(letters.next()),
            (Some(open), _) => quote = quote.filter(|_| letter != open),
            (None, b'"' | b'\'' | b'`') => quote = Some(letter),
            (None, b'(') => depth += 1,
            (None, b')') if depth == 0 => return text.split_at(at),
            (None, b')') => depth -= 1,
            _ => {}
        }
    }
    ("", "")
}
