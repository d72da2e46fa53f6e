//! An unanchored regular-expression search as a set of texts, including `^`, `$` and `\b`.

use regex_syntax::hir::{Hir, HirKind, Look};

use crate::proof::Pattern;

/// Each assertion multiplies the states, so an expression that needs more is not converted.
const MAX_STATE_COUNT: usize = 16;

/// The text matched so far, and the set that the remaining text must be in, if an assertion restricts it.
type State = (Pattern, Option<Pattern>);

/// The texts that consist of a text of `prefix`, a match of `expression` and any suffix.
/// `None` if `expression` is invalid, or has an assertion that is not supported or is repeated.
pub(super) fn convert_search(prefix: Pattern, expression: &str) -> Option<Pattern> {
    let states = advance_states(vec![(prefix, None)], &regex_syntax::parse(expression).ok()?)?;
    Some(Pattern::either(states.into_iter().map(|(matched, rest)| matched.then(rest.unwrap_or(Pattern::anything())))))
}

fn advance_states(states: Vec<State>, hir: &Hir) -> Option<Vec<State>> {
    let advanced = match hir.kind() {
        _ if hir.properties().look_set().is_empty() => {
            let piece = Pattern::regex(&hir.to_string())?;
            let may_be_empty = hir.properties().minimum_len() == Some(0);
            states.into_iter().flat_map(|state| append_piece(state, &piece, may_be_empty)).collect()
        }
        HirKind::Look(look) => {
            states.into_iter().map(|state| apply_assertion(state, *look)).collect::<Option<Vec<_>>>()?.concat()
        }
        HirKind::Capture(capture) => advance_states(states, &capture.sub)?,
        HirKind::Concat(parts) => parts.iter().try_fold(states, advance_states)?,
        HirKind::Alternation(choices) => {
            choices.iter().map(|choice| advance_states(states.clone(), choice)).collect::<Option<Vec<_>>>()?.concat()
        }
        HirKind::Repetition(repetition) if (repetition.min, repetition.max) == (0, Some(1)) => {
            [advance_states(states.clone(), &repetition.sub)?, states].concat()
        }
        _ => return None,
    };
    (advanced.len() <= MAX_STATE_COUNT).then_some(advanced)
}

/// A restriction concerns only the next character, so a piece that is not empty satisfies it for good.
fn append_piece((matched, rest): State, piece: &Pattern, may_be_empty: bool) -> Vec<State> {
    let Some(rest) = rest else { return vec![(matched.then(piece.clone()), None)] };
    let consumed = piece.clone().and(rest.clone()).without(Pattern::text(""));
    [(matched.clone().then(consumed), None)].into_iter().chain(may_be_empty.then_some((matched, Some(rest)))).collect()
}

fn apply_assertion((matched, rest): State, look: Look) -> Option<Vec<State>> {
    let restrict = |next: Pattern| Some(rest.clone().map_or(next.clone(), |rest| rest.and(next)));
    let word = Pattern::class([('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')]);
    let (ends_in_word, starts_with_word) = (Pattern::anything().then(word.clone()), word.then(Pattern::anything()));
    Some(match look {
        Look::Start => vec![(matched.and(Pattern::text("")), rest)],
        Look::End => vec![(matched, restrict(Pattern::text("")))],
        Look::WordAscii => vec![
            (matched.clone().and(ends_in_word.clone()), restrict(starts_with_word.clone().complement())),
            (matched.without(ends_in_word), restrict(starts_with_word)),
        ],
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proof::kit::meet;

    #[test]
    fn the_converted_set_holds_exactly_the_texts_that_the_search_matches() {
        let expressions = [r"^a", r"a$", r"a( |$)", r"(^|b)a*$b?", r"(?-u:\b)a+(?-u:\b)", r"a(?-u:\b) ?b", r"a(b$)?"];
        let letters = ["", "a", "b", " "];
        let texts = letters.map(|a| letters.map(|b| letters.map(|c| [a, b, c].concat())));
        for expression in expressions {
            let converted = convert_search(Pattern::anything(), expression).unwrap();
            let regex = regex::Regex::new(expression).unwrap();
            for text in texts.as_flattened().as_flattened() {
                assert_eq!(meet(&converted, &Pattern::text(text)), regex.is_match(text), "`{expression}` on `{text}`");
            }
        }
    }
}
