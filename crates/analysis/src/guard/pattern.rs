//! Other people's regular expressions, written for Python or JavaScript, with a bound on backtracking.

use fancy_regex::{BytesMode, Expr, LookAround, Regex, RegexBuilder};

use super::sieve::Needs;

/// A search that backtracks more often than this gives no answer.
const MOST_STEPS: usize = 1_000_000;

pub(super) struct Pattern {
    regex: Regex,
    pub needs: Needs,
}

impl Pattern {
    pub fn new(pattern: &str, ignores_case: bool) -> Result<Self, String> {
        let pattern = translate(pattern);
        let build = |mode| {
            let needs = needs(&Expr::parse_tree(&pattern)?.expr);
            let mut builder = RegexBuilder::new(&pattern);
            builder.bytes_mode(mode);
            let regex = builder.case_insensitive(ignores_case).backtrack_limit(MOST_STEPS).seek(true).build()?;
            Ok(Self { regex, needs })
        };
        // Unicode classes take far longer to build and to run, and JavaScript's are ASCII anyway.
        let is_ascii = pattern.is_ascii() && !pattern.contains(r"\u") && !pattern.contains(r"\x");
        let quick = is_ascii.then(|| build(BytesMode::Ascii).ok()).flatten();
        quick
            .map_or_else(|| build(BytesMode::UnicodeBytes), Ok)
            .map_err(|error: fancy_regex::Error| format!("invalid pattern: {error}"))
    }

    pub fn finds(&self, text: &str) -> Option<bool> {
        self.regex.is_match(text.as_bytes()).ok()
    }

    /// Whether there is a match, and the first is one that `counts`.
    pub fn finds_one_that(&self, text: &str, counts: impl Fn(&str) -> bool) -> Option<bool> {
        let found = self.regex.find(text.as_bytes()).ok()?;
        Some(found.is_some_and(|it| counts(&String::from_utf8_lossy(it.as_bytes()))))
    }
}

/// Escapes what is plain text in both languages and an operator here: `\<`, and `[`, `&` and `~` inside a class.
fn translate(pattern: &str) -> String {
    let pattern = pattern.replace("[^]*", r"[\s\S]*").replace("[^]+", r"[\s\S]+");
    let (mut translated, mut class_start, mut letters) = (String::new(), None, pattern.chars());
    while let Some(letter) = letters.next() {
        match (letter, class_start) {
            ('\\', _) => match letters.next() {
                Some(plain @ ('<' | '>')) => translated.push(plain),
                escaped => translated.extend(std::iter::once('\\').chain(escaped)),
            },
            ('[', None) => {
                class_start = Some(translated.len());
                translated.push('[');
            }
            ('[' | '&' | '~', Some(_)) => translated.extend(['\\', letter]),
            ('-', Some(_)) if [r"\w", r"\d", r"\s"].iter().any(|it| translated.ends_with(it)) => translated += r"\-",
            (']', Some(start)) if !matches!(&translated[start..], "[" | "[^") => {
                class_start = None;
                translated.push(']');
            }
            _ => translated.push(letter),
        }
    }
    translated
}

/// Words without which `expr` cannot match.
fn needs(expr: &Expr) -> Needs {
    match expr {
        Expr::Literal { .. } => needs_in_turn(std::slice::from_ref(expr)),
        Expr::Concat(parts) => needs_in_turn(parts),
        Expr::Alt(choices) => {
            let rarest = |choice| needs(choice).into_iter().max_by_key(|words| words.iter().map(String::len).min());
            choices.iter().map(rarest).collect::<Option<Vec<_>>>().map(|lists| lists.concat()).into_iter().collect()
        }
        Expr::Group(inner) => needs(inner),
        Expr::Repeat { child: inner, lo: 1.., .. }
        | Expr::AtomicGroup(inner)
        | Expr::LookAround(inner, LookAround::LookAhead | LookAround::LookBehind) => needs(inner),
        _ => Needs::new(),
    }
}

fn needs_in_turn(parts: &[Expr]) -> Needs {
    fn letters(part: &Expr) -> Option<&str> {
        if let Expr::Literal { val, .. } = part { Some(val.as_str()).filter(|it| it.is_ascii()) } else { None }
    }
    let stretches = parts.chunk_by(|a, b| letters(a).is_some() && letters(b).is_some());
    let of_stretch = |stretch: &[Expr]| match stretch.iter().map(letters).collect::<Option<String>>() {
        // A single letter is in nearly every command.
        Some(word) if word.len() > 1 || word.contains(|it: char| it.is_ascii_punctuation()) => vec![vec![word]],
        None if !matches!(stretch[0], Expr::Literal { .. }) => needs(&stretch[0]),
        _ => Needs::new(),
    };
    stretches.flat_map(of_stretch).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::sieve::Sieve;
    use super::*;

    #[test]
    fn classes_read_as_in_python_and_javascript() {
        for (pattern, text) in
            [(r"[[(]a", "[a"), (r"[&&;]", "&"), (r"^[\w-.]+$", "a-b.c"), (r"a\>b", "a>b"), ("[]a]", "]")]
        {
            assert_eq!(Pattern::new(pattern, false).unwrap().finds(text), Some(true), "{pattern}");
        }
    }

    #[test]
    fn text_beyond_ascii_is_matched() {
        for (pattern, text) in [(r"\brm\s+\S+ [^a]$", "— rm é b"), (r"^[äö]\u00df$", "Äß"), (r"a(?!b).*c", "a→c")]
        {
            assert_eq!(Pattern::new(pattern, true).unwrap().finds(text), Some(true), "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_sieve_never_hides_a_match(
            pattern in r"(ab|ba|-|\((ab|b|-a)\|(ba|)\)[?*+]?|\(\?[=!]ab\)|b\?|\.){1,4}",
            text in "[abAB-]{0,8}",
        ) {
            let compiled = Pattern::new(&pattern, true).unwrap();
            let sieve = Sieve::new([&compiled.needs].into_iter());
            prop_assert!(compiled.finds(&text) == Some(false) || sieve.admits(0, &sieve.look(&text)));
        }
    }
}
