//! Mistakes in a rule's text that keep it from matching in every agent.

use leastwise_model::{Decision, Rule, Target};

use crate::{Dead, RuleFacts};

/// The cause that is given for a piece of a compound command.
pub(crate) const FRAGMENT: &str =
    "it is a fragment of a loop or conditional, and rules match the commands inside those";

/// Reserved words that continue or close a compound command, and so never start a simple one.
const CONTINUATION_KEYWORDS: [&str; 7] = ["do", "done", "then", "elif", "else", "fi", "esac"];

impl RuleFacts {
    /// These facts about `rule`, with a defect of its text if it has no other.
    pub(crate) fn with_text_defect(self, rule: &Rule) -> Self {
        let find_fragment = || match &self.covers {
            // `do*` also matches `docker`.
            Some((Target::Command(prefix), _)) if !rule.text.contains(&format!("{prefix}*")) => {
                find_continuation_keyword(rule, prefix)
            }
            _ => None,
        };
        let dead = self.dead.clone().or_else(|| find_invisible_character(rule, &rule.text)).or_else(find_fragment);
        Self { dead, ..self }
    }
}

/// Whether the deny or ask `rule` has a stray invisible character in `matched_text`, the part that the agent compares.
/// Allow rules are exempt: the agent saves them from real calls, whose text may contain one.
pub(crate) fn find_invisible_character(rule: &Rule, matched_text: &str) -> Option<Dead> {
    if rule.action == Decision::Allow || matched_text.is_ascii() || clean_text(matched_text) == matched_text {
        return None;
    }
    let why = "it contains an invisible character or a non-ASCII space, which the intended calls do not";
    Some(Dead { why, instead: Some(clean_text(&rule.text)) })
}

/// Whether the command `pattern` of `rule` starts with a word such as `do` or `fi`.
pub(crate) fn find_continuation_keyword(rule: &Rule, pattern: &str) -> Option<Dead> {
    let (keyword, command) = pattern.split_once(' ').unwrap_or((pattern, ""));
    CONTINUATION_KEYWORDS.contains(&keyword).then(|| {
        let has_command = matches!(keyword, "do" | "then" | "else") && command.starts_with(char::is_alphabetic);
        let can_correct = has_command && rule.action != Decision::Allow && rule.text.contains(pattern);
        Dead { why: FRAGMENT, instead: can_correct.then(|| rule.text.replacen(pattern, command, 1)) }
    })
}

/// Whether `character` is drawn as nothing: a joiner, direction mark, soft hyphen, filler or variation selector.
pub(crate) fn is_zero_width(character: char) -> bool {
    matches!(
        character,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}'
    )
}

fn is_invisible(character: char) -> bool {
    is_zero_width(character)
        || !character.is_ascii() && character.is_whitespace()
        || matches!(character, '\u{2800}' | '\u{3164}' | '\u{ffa0}')
}

/// `text` with each stray run of invisible characters removed, or replaced by a space if it separates two words.
/// A run next to non-ASCII text stays, since emoji and many scripts need one.
fn clean_text(text: &str) -> String {
    let (mut cleaned, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(is_invisible) {
        cleaned.push_str(&rest[..start]);
        let after = rest[start..].trim_start_matches(is_invisible);
        let run = &rest[start..rest.len() - after.len()];
        let neighbours = [cleaned.chars().next_back(), after.chars().next()];
        // macOS writes this space into the names of screenshots.
        let is_in_time = run == "\u{202f}" && (after.starts_with("AM") || after.starts_with("PM"));
        if is_in_time || neighbours.iter().flatten().any(|it| !it.is_ascii()) {
            cleaned.push_str(run);
        } else if !run.chars().all(is_zero_width)
            && neighbours.iter().all(|it| it.is_some_and(|it| !" ()\"".contains(it)))
        {
            cleaned.push(' ');
        }
        rest = after;
    }
    cleaned + rest
}
