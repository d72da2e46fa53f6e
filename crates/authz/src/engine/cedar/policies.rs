//! Cedar's policies, and their probes: copies that err wherever they would learn anything about the amount.

use cedar_policy::{Policy, PolicyId, PolicySet};
use miette::Diagnostic;
use serde_json::{Value, json};

use super::invalid;
use crate::error::{Error, Result};

// Cedar's parser recurses without a bound of its own.
const DEEPEST_BRACKETS: usize = 100;
const MOST_JOINTS: usize = 1000;
/// Cedar takes time and memory by the square of the depth to read a policy from JSON.
const DEEPEST_PROBE: usize = 128;

/// The policies in `files`, each a name and a text, and their probes.
pub(super) fn load(files: &[(String, String)]) -> Result<(PolicySet, PolicySet)> {
    let (mut policies, mut probes) = (PolicySet::new(), PolicySet::new());
    for (name, text) in files {
        if code_of(text).split(';').any(is_past_limits) {
            return Err(Error::Engine(format!(
                "{name}: a policy may nest {DEEPEST_BRACKETS} brackets and join {MOST_JOINTS} conditions or terms at most"
            )));
        }
        let parsed = text.parse::<PolicySet>().map_err(|errors| {
            let offset = errors.labels().and_then(|mut labels| labels.next()).map_or(0, |label| label.offset());
            let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
            Error::Engine(format!("{name}:{line}: {errors}"))
        })?;
        if parsed.templates().next().is_some() {
            return Err(Error::Engine(format!("{name}: templates are not supported; write out the linked policies")));
        }
        for policy in parsed.policies() {
            let label = policy.annotation("id").map(|id| format!(" ({id})")).unwrap_or_default();
            let id = PolicyId::new(format!("{name}#{}{label}", policy.id()));
            probes.add(probe(policy, name)?.new_id(id.clone())).map_err(|cause| invalid(name, &cause))?;
            policies.add(policy.new_id(id)).map_err(|cause| invalid(name, &cause))?;
        }
    }
    Ok((policies, probes))
}

/// `text` without its strings and comments.
fn code_of(text: &str) -> String {
    let (mut code, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        match character {
            '/' if characters.as_str().starts_with('/') => _ = characters.find(|it| matches!(it, '\n' | '\r')),
            '"' => {
                while let Some(inner) = characters.next().filter(|it| *it != '"') {
                    if inner == '\\' {
                        characters.next();
                    }
                }
            }
            _ => code.push(character),
        }
    }
    code
}

fn is_past_limits(policy: &str) -> bool {
    let mut depths = policy.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(b"([{".contains(&byte))).saturating_sub(usize::from(b")]}".contains(&byte)));
        Some(*depth)
    });
    let joints = ["&&", "||", "else", "+", "-", "*"].iter().map(|joint| policy.matches(joint).count());
    let mut accesses = policy.split(['&', '|', ',']).map(|term| term.matches(['.', '[']).count());
    depths.any(|depth| depth > DEEPEST_BRACKETS)
        || accesses.any(|count| count > MOST_JOINTS)
        || joints.sum::<usize>() > MOST_JOINTS
}

fn probe(policy: &Policy, file: &str) -> Result<Policy> {
    if !policy.to_string().contains("context") {
        return Ok(policy.clone());
    }
    let mut tree = policy.to_json().map_err(|cause| invalid(file, &cause))?;
    if depth(&tree) > DEEPEST_PROBE {
        // It is taken to read the amount wherever it applies.
        tree["conditions"] = json!([{"kind": "when", "body": {"Var": "context"}}]);
    }
    hide_amount(&mut tree["conditions"]);
    Policy::from_json(None, tree).map_err(|cause| invalid(file, &cause))
}

fn depth(value: &Value) -> usize {
    let inner = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    1 + inner.map(depth).max().unwrap_or(0)
}

/// Turns each use of `context`, other than to reach an attribute that is not the amount, into `context.amount`.
/// Probes are asked without an amount, so evaluating any such use is an error.
fn hide_amount(expression: &mut Value) {
    let is_context = |value: &Value| value["Var"] == "context";
    let reaches_other = |access: &Value| {
        let name = access["attr"].as_str().or_else(|| access["attr"][0].as_str());
        is_context(&access["left"]) && name.is_some_and(|name| name != "amount")
    };
    if is_context(expression) {
        *expression = json!({".": {"left": {"Var": "context"}, "attr": "amount"}});
    } else if !reaches_other(&expression["."]) && !reaches_other(&expression["has"]) {
        match expression {
            Value::Array(items) => items.iter_mut().for_each(hide_amount),
            Value::Object(members) => members.values_mut().for_each(hide_amount),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loads(condition: &str) -> bool {
        load(&[("p.cedar".to_owned(), format!("permit(principal, action, resource) when {{ {condition} }};"))]).is_ok()
    }

    #[test]
    fn a_chain_of_any_operator_is_refused_before_it_can_overflow_the_stack() {
        for link in [" + 1", " * 1", " - 1", ".a", r#"["a"]"#, r#" || ";" == """#, " && // ;\n true"] {
            assert!(loads(&format!("context{}", link.repeat(5))), "{link}");
            assert!(!loads(&format!("context{}", link.repeat(50_000))), "{link}");
        }
        assert!(loads(&format!(r#""\"{0}" == "" // {0}{1}"#, "(-".repeat(2000), "\n")));
    }
}
