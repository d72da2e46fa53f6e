//! The text of a Codex rule, without its decision.

const CASELESS_ARGUMENT: &str = ", canonical_matching=True";

/// What a rule is about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form {
    /// `prefix_rule(pattern=["git", ["log", "diff"]])`: for each leading word, its alternatives.
    Prefix(Vec<Vec<String>>),
    /// The same with `canonical_matching=True`, which ignores case.
    CaselessPrefix(Vec<Vec<String>>),
    /// `mcp_servers.SERVER` or `mcp_servers.SERVER.tools.TOOL`.
    Mcp(String, Option<String>),
}

impl Form {
    /// The form that [`Form::text`] wrote.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(name) = text.strip_prefix("mcp_servers.") {
            let (server, tool) = name.split_once(".tools.").map_or((name, None), |(it, tool)| (it, Some(tool)));
            return Some(Self::Mcp(server.to_owned(), tool.map(str::to_owned)));
        }
        let list = text.strip_prefix("prefix_rule(pattern=")?.strip_suffix(')')?;
        let caseless_list = list.strip_suffix(CASELESS_ARGUMENT);
        let list = caseless_list.unwrap_or(list);
        let words = serde_json::from_str::<Vec<serde_json::Value>>(list).ok()?.into_iter().map(|word| match word {
            serde_json::Value::String(word) => Some(vec![word]),
            choices => serde_json::from_value::<Vec<String>>(choices).ok().filter(|choices| !choices.is_empty()),
        });
        words.collect::<Option<Vec<_>>>().filter(|words| !words.is_empty()).map(if caseless_list.is_some() {
            Self::CaselessPrefix
        } else {
            Self::Prefix
        })
    }

    /// The rule as Codex's files spell it.
    pub fn text(&self) -> String {
        let quoted = |word: &String| serde_json::Value::from(word.as_str()).to_string();
        let choices = |choices: &Vec<String>| match &choices[..] {
            [only] => quoted(only),
            _ => format!("[{}]", choices.iter().map(quoted).collect::<Vec<_>>().join(", ")),
        };
        match self {
            Self::Prefix(words) | Self::CaselessPrefix(words) => {
                let argument = if matches!(self, Self::Prefix(_)) { "" } else { CASELESS_ARGUMENT };
                format!("prefix_rule(pattern=[{}]{argument})", words.iter().map(choices).collect::<Vec<_>>().join(", "))
            }
            Self::Mcp(server, None) => format!("mcp_servers.{server}"),
            Self::Mcp(server, Some(tool)) => format!("mcp_servers.{server}.tools.{tool}"),
        }
    }
}

/// Whether `words` start as `pattern` says.
pub fn starts(pattern: &[Vec<String>], words: &[impl AsRef<str>]) -> bool {
    let fits = |(choices, word): (&Vec<String>, &str)| choices.iter().any(|choice| choice == word);
    pattern.len() <= words.len() && pattern.iter().zip(words.iter().map(AsRef::as_ref)).all(fits)
}

/// Like [`starts`], ignoring case.
pub fn starts_caseless(pattern: &[Vec<String>], words: &[impl AsRef<str>]) -> bool {
    let fold = |word: &str| word.to_uppercase().to_lowercase();
    let pattern: Vec<Vec<_>> = pattern.iter().map(|choices| choices.iter().map(|it| fold(it)).collect()).collect();
    starts(&pattern, &words.iter().take(pattern.len()).map(|it| fold(it.as_ref())).collect::<Vec<_>>())
}

/// The words of an example command in a rule's `match` or `not_match`.
pub fn example_words(example: &str) -> Vec<String> {
    crate::statement::plain_words(example).unwrap_or_else(|| example.split_whitespace().map(str::to_owned).collect())
}

/// A server's name as the names of its tools spell it.
pub fn call_name(server: &str) -> String {
    server.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}
