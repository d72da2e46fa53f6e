//! A command's arguments as options and operands.

/// The words after a program's name.
pub struct Arguments<'a, W> {
    /// All of them.
    pub words: &'a [W],
    /// The options that take the next word.
    values: &'a [&'a str],
    /// Where the first operand is, which nearly every question starts from.
    first_operand: usize,
}

impl<'a, W: AsRef<str>> Arguments<'a, W> {
    /// `values` lists the options that take the next word.
    pub fn new(words: &'a [W], values: &'a [&'a str]) -> Self {
        let arguments = Self { words, values, first_operand: 0 };
        let first_operand = arguments.placed_operands().next().map_or(words.len(), |(at, _)| at);
        Self { first_operand, ..arguments }
    }

    /// A shell's arguments. Its options may start with `+`, and each `o` in a group takes a word: `-euxo pipefail`.
    pub(crate) fn of_shell(words: &'a [W]) -> Self {
        let mut at = 0;
        while let Some(option) =
            words.get(at).map(AsRef::as_ref).filter(|it| it.len() > 1 && it.starts_with(['-', '+']))
        {
            at += 1 + match option.strip_prefix("--") {
                Some(long) => usize::from(matches!(long, "init-file" | "rcfile")),
                None => option.matches(['o', 'O']).count(),
            };
            if option == "--" {
                break;
            }
        }
        Self { words, values: &[], first_operand: at.min(words.len()) }
    }

    /// The words that are neither options nor their values.
    pub fn operands(&self) -> impl Iterator<Item = &'a str> + use<'a, W> {
        self.placed_operands().map(|(_, word)| word)
    }

    /// The operands with their positions among the words.
    pub fn placed_operands(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a, W> {
        let values = self.values;
        let mut options_ended = self.first_operand > 0 && self.words[self.first_operand - 1].as_ref() == "--";
        let mut is_value = false;
        self.words.iter().map(AsRef::as_ref).enumerate().skip(self.first_operand).filter(move |(_, word)| {
            if std::mem::take(&mut is_value) {
                return false;
            }
            let is_option = !options_ended && word.len() > 1 && word.starts_with('-');
            options_ended |= *word == "--";
            is_value = is_option && values.contains(word);
            // `cargo +nightly test` names a toolchain.
            !is_option && !word.starts_with("+nightly") && *word != "+stable"
        })
    }

    /// Whether one of these options is given: `-f` also within `-rf`, and `--force` also as `--force=yes`.
    pub fn has(&self, options: &[&str]) -> bool {
        has_option(self.words, options)
    }

    /// Like [`Self::has`], but only before the first operand.
    pub fn has_leading(&self, options: &[&str]) -> bool {
        has_option(&self.words[..self.first_operand], options)
    }

    /// The values given to any of these options, as the next word, after `=` or joined to a short one.
    pub fn values_of(&self, options: &'a [&'a str]) -> impl Iterator<Item = &'a str> + use<'a, W> {
        let words = self.words;
        words.iter().map(AsRef::as_ref).enumerate().filter_map(move |(at, word)| {
            options.iter().find_map(|option| match word.strip_prefix(option) {
                Some("") => words.get(at + 1).map(AsRef::as_ref),
                Some(joined) if option.len() == 2 => Some(joined),
                Some(joined) => joined.strip_prefix('='),
                None if is_option(word, option) && word.ends_with(&option[1..]) => words.get(at + 1).map(AsRef::as_ref),
                None => None,
            })
        })
    }
}

fn has_option(words: &[impl AsRef<str>], options: &[&str]) -> bool {
    let given = words.iter().map(AsRef::as_ref).take_while(|word| *word != "--").filter(|word| word.starts_with('-'));
    given.into_iter().any(|word| options.iter().any(|option| is_option(word, option)))
}

fn is_option(word: &str, option: &str) -> bool {
    match (option.as_bytes(), word.as_bytes()) {
        ([b'-', letter], [b'-', group @ ..]) => group.iter().all(u8::is_ascii_alphanumeric) && group.contains(letter),
        _ => fits(option, word) || word.strip_prefix(option).is_some_and(|rest| rest.starts_with('=')),
    }
}

/// Whether `word` is `pattern`, in which a `*` at either end stands for any text.
pub(super) fn fits(pattern: &str, word: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (None, None) => pattern == word,
        (None, Some(start)) => word.starts_with(start),
        (Some(end), None) => word.ends_with(end),
        (Some(rest), Some(_)) => word.contains(rest.trim_end_matches('*')),
    }
}
