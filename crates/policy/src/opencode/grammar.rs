//! The text of an OpenCode rule: where it stands, a permission, and perhaps a pattern. `agent.plan bash: git *`

use std::borrow::Cow;

use crate::wildcard;

/// The list that a rule is part of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum List<'a> {
    /// `permission` or `permissions`.
    Permissions,
    /// The older `tools`, which comes before those.
    Tools,
    /// Version 2's `policies`, which can only block.
    Policies,
    /// Version 2's saved approvals, which lift prompts only.
    Saved,
    /// An entry of version 2's `permissions` with a name of version 1, which means nothing there.
    Misnamed,
    /// The permissions of one agent.
    Agent(&'a str),
    /// The same under the older key `mode`, which version 1 merges after every `agent`.
    Mode(&'a str),
}

/// A rule without its action.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Form<'a> {
    /// Where it stands.
    pub list: List<'a>,
    /// The permission, which may hold wildcards.
    pub name: &'a str,
    /// Its pattern; `None` where the action stands directly under the name.
    pub pattern: Option<&'a str>,
}

impl<'a> Form<'a> {
    /// The form that [`Form::text`] wrote.
    pub fn parse(text: &'a str) -> Self {
        let (head, pattern) = text.split_once(": ").map_or((text, None), |(head, pattern)| (head, Some(pattern)));
        let (list, name) = match head.rsplit_once(' ') {
            Some(("tools", name)) => (List::Tools, name),
            Some(("policies", name)) => (List::Policies, name),
            Some(("permissions", name)) => (List::Misnamed, name),
            Some(("saved", name)) => (List::Saved, name),
            Some((list, name)) => match list.split_once('.') {
                Some(("agent", agent)) => (List::Agent(agent), name),
                Some(("mode", agent)) => (List::Mode(agent), name),
                _ => (List::Permissions, head),
            },
            None => (List::Permissions, head),
        };
        Self { list, name, pattern }
    }

    /// The only agent that it holds for.
    pub fn agent(self) -> Option<&'a str> {
        if let List::Agent(name) | List::Mode(name) = self.list { Some(name) } else { None }
    }

    /// The rule as reports show it.
    pub fn text(self) -> String {
        let list = match self.list {
            List::Permissions => String::new(),
            List::Tools => "tools ".to_owned(),
            List::Policies => "policies ".to_owned(),
            List::Misnamed => "permissions ".to_owned(),
            List::Saved => "saved ".to_owned(),
            List::Agent(name) => format!("agent.{name} "),
            List::Mode(name) => format!("mode.{name} "),
        };
        format!("{list}{}{}", self.name, self.pattern.map(|pattern| format!(": {pattern}")).unwrap_or_default())
    }
}

/// `text` with each backslash as the slash that OpenCode takes it for.
pub(super) fn slashed(text: &str) -> Cow<'_, str> {
    if text.contains('\\') { text.replace('\\', "/").into() } else { text.into() }
}

/// Whether `text` fits `pattern`, in which a final ` *` may also stand for nothing. Both are [`slashed`].
pub(super) fn fits(pattern: &str, text: &str) -> bool {
    // Most patterns are told from a text by their first letter.
    if pattern
        .bytes()
        .zip(text.bytes())
        .next()
        .is_some_and(|(wanted, first)| wanted != first && !b"*?".contains(&wanted))
    {
        return false;
    }
    pattern == "*"
        || wildcard::matches_with_marks(pattern, text)
        || pattern.strip_suffix(" *").is_some_and(|it| wildcard::matches_with_marks(it, text))
}
