//! An agent's command-line flags and action inputs, reduced to those that can affect permissions.

use crate::{Lean, Node};

/// How an agent is started. A flag or input that is not listed is assumed to affect permissions.
pub struct CommandLineSyntax {
    /// The npm packages that provide the executable.
    pub(crate) npm_packages: &'static [&'static str],
    /// The flags that affect permissions in a known way.
    pub(crate) options: &'static [OptionSpec],
    /// The flags without a value that cannot affect permissions, separated by spaces.
    pub(crate) inert_switches: &'static str,
    /// The flags with one value that cannot affect permissions, separated by spaces.
    pub(crate) inert_options: &'static str,
    /// The subcommands that change the agent's configuration.
    pub(crate) configuring_subcommands: &'static [&'static str],
    /// The GitHub action that runs the agent.
    pub(crate) action: GitHubAction,
    /// Converts parsed arguments to the agent's settings.
    pub(crate) translate: fn(&[Argument]) -> SessionOverrides,
}

/// A flag's spellings with the canonical one first, its values, and the effect of adding it.
pub(crate) struct OptionSpec(pub &'static [&'static str], pub Arity, pub Lean);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arity {
    None,
    One,
    /// Every following word up to the next flag, each split at commas outside parentheses.
    List,
    /// One value: JSON text, or the path of a file that holds it.
    Document,
}

pub(crate) struct GitHubAction {
    /// Prefixes of `uses`.
    pub names: &'static [&'static str],
    /// The flags that the action always passes.
    pub implied_flags: &'static [&'static str],
    pub inputs: &'static [(&'static str, ActionInput)],
    /// The inputs that cannot affect permissions, separated by spaces.
    pub inert_inputs: &'static str,
}

pub(crate) enum ActionInput {
    /// Command-line words: a shell-like string or a JSON array.
    Words,
    /// The value of this flag.
    Flag(&'static str),
}

/// One flag or action input with one value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Argument {
    /// The canonical spelling of the flag, or the name of the input.
    pub name: String,
    /// Empty for a flag without a value.
    pub value: String,
    /// The effect of adding it.
    pub lean: Lean,
    /// The line of the step or input that holds it.
    pub line: u32,
    pub(super) may_name_file: bool,
}

impl Argument {
    pub(super) fn new(name: &str, value: &str, lean: Lean, line: u32) -> Self {
        Self { name: name.to_owned(), value: value.to_owned(), lean, line, may_name_file: false }
    }

    /// The value as compact JSON, so that the formatting of inline settings is not a change.
    pub fn format_value(&self) -> String {
        let document = Node::from_json(&self.value, false).ok().flatten().filter(|node| !node.entries().is_empty());
        document.map_or_else(|| serde_json::json!(self.value).to_string(), |node| node.to_canonical())
    }
}

/// What arguments change about one session.
#[derive(Default)]
pub struct SessionOverrides {
    /// The permission mode, as the agent names it.
    pub mode_name: Option<String>,
    /// Whether every prompt is answered yes, for an agent that has no mode for that.
    pub approves_prompts: bool,
    /// The text of settings files that apply on top of the project's.
    pub settings: Vec<String>,
    /// The text of files that define MCP servers.
    pub servers: Vec<String>,
}

/// The values of the arguments called `name`, in order.
pub(crate) fn list_values<'a>(arguments: &'a [Argument], name: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
    arguments.iter().filter(move |argument| argument.name == name).map(|argument| argument.value.as_str())
}

impl CommandLineSyntax {
    /// Parses the `words` after the executable. Operands are the subcommand and the prompt, and are dropped.
    pub(super) fn parse_words(&self, words: &[&str], line: u32) -> Vec<Argument> {
        if let Some((subcommand, rest)) = words.split_first()
            && self.configuring_subcommands.contains(subcommand)
        {
            return vec![Argument::new(subcommand, &rest.join(" "), Lean::Unverified, line)];
        }
        let is_listed = |names: &str, name: &str| names.split_whitespace().any(|listed| listed == name);
        let mut arguments = Vec::new();
        let mut words = words.iter().copied().take_while(|word| *word != "--").peekable();
        while let Some(word) = words.next() {
            let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            if !word.starts_with('-') || word == "-" || is_listed(self.inert_switches, name) {
                continue;
            }
            let spec = self.options.iter().find(|spec| spec.0.contains(&name));
            let limit = match spec.map_or(Arity::One, |spec| spec.1) {
                Arity::List => usize::MAX,
                Arity::One | Arity::Document if attached.is_none() => 1,
                _ => 0,
            };
            let following = std::iter::from_fn(|| words.next_if(|word| !word.starts_with('-'))).take(limit);
            let values: Vec<_> = attached.into_iter().chain(following).collect();
            match spec {
                Some(OptionSpec(names, Arity::List, lean)) => {
                    let items = values.into_iter().flat_map(split_list);
                    arguments.extend(items.map(|item| Argument::new(names[0], item, *lean, line)));
                }
                Some(OptionSpec(names, arity, lean)) => arguments.push(Argument {
                    may_name_file: *arity == Arity::Document,
                    ..Argument::new(names[0], &values.concat(), *lean, line)
                }),
                None if is_listed(self.inert_options, name) => {}
                None => arguments.push(Argument::new(name, &values.concat(), Lean::Unverified, line)),
            }
        }
        arguments
    }
}

/// Splits `Edit,Bash(git log *) Read` at commas and whitespace outside parentheses.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_u32;
    let items = list.split(move |character: char| {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (character == ',' || character.is_whitespace())
    });
    items.filter(|item| !item.is_empty())
}
