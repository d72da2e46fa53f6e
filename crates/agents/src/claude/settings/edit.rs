//! Changing the rules of a settings file, and no other byte of it.

use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstObjectProp};
use leastwise_model::Decision;

use crate::splice::{editable, moved, refusal};
use crate::{Node, Problem, RuleEdit};

pub(crate) fn edit(text: &str, edit: &RuleEdit<'_>) -> Result<String, Problem> {
    let document = Node::from_json(text, false)?;
    let source = if document.is_some() { text } else { "{}\n" };
    let root = editable(source)?;
    let top = root.object_value().ok_or_else(|| refusal("it is not a JSON object"))?;
    for action in Decision::ALL {
        let replaced: Vec<_> = edit.replaced.iter().filter(|(rule, _)| rule.action == action).collect();
        let added: Vec<_> = edit.added.iter().filter(|rule| rule.action == action).collect();
        if replaced.is_empty() && added.is_empty() {
            continue;
        }
        let list = list_of(&top, action).ok_or_else(|| refusal("its permissions are not lists of rules"))?;
        let written = document.as_ref().and_then(|it| it.get("permissions")?.get(action.name()));
        let mut items: Vec<_> = written.map_or(&[][..], Node::items).iter().zip(list.elements()).collect();
        if items.is_empty() && source.contains('\n') {
            list.ensure_multiline();
        }
        for rule in added {
            list.append(rule.text.as_str().into());
        }
        for (rule, texts) in replaced {
            let at = items.iter().rposition(|(item, _)| item.line == rule.line && item.as_str() == Some(&rule.text));
            let (_, element) = items.remove(at.ok_or_else(moved)?);
            for text in *texts {
                list.insert(element.element_index().unwrap_or_default(), text.as_str().into());
            }
            element.remove();
        }
    }
    Ok(root.to_string())
}

fn list_of(top: &CstObject, action: Decision) -> Option<CstArray> {
    let permissions = property(top, "permissions", CstInputValue::Object(Vec::new())).object_value()?;
    property(&permissions, action.name(), CstInputValue::Array(Vec::new())).array_value()
}

/// Of a repeated key the last counts. A missing one is added.
fn property(object: &CstObject, name: &str, blank: CstInputValue) -> CstObjectProp {
    let found = object.properties().into_iter().rfind(|it| it.decoded_name().as_deref() == Some(name));
    found.unwrap_or_else(|| object.append(name, blank))
}
