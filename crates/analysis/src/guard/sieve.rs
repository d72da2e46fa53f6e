//! Passing over the rules that cannot fire, by one search for the words that they need.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use rustc_hash::FxHashMap;

/// A rule can fire only on text that holds a word from each of these lists, in any case.
pub(super) type Needs = Vec<Vec<String>>;

pub(super) struct Sieve {
    words: Option<AhoCorasick>,
    /// The [`Needs`] of each rule, as positions in `words`.
    needs: Vec<Vec<Vec<usize>>>,
}

impl Sieve {
    pub fn new<'a>(rules: impl Iterator<Item = &'a Needs>) -> Self {
        let (mut words, mut positions) = (Vec::new(), FxHashMap::default());
        let mut position = |word: &String| {
            *positions.entry(word.to_ascii_lowercase()).or_insert_with(|| {
                words.push(word.clone());
                words.len() - 1
            })
        };
        let mut list = |words: &Vec<String>| words.iter().map(&mut position).collect();
        let needs = rules.map(|needs| needs.iter().map(&mut list).collect()).collect();
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
        Self { words: builder.build(&words).ok().filter(|_| !words.is_empty()), needs }
    }

    /// Which words `text` holds.
    pub fn look(&self, text: &str) -> Vec<bool> {
        let Some(words) = &self.words else { return Vec::new() };
        let mut found = vec![false; words.patterns_len()];
        words.find_overlapping_iter(text).for_each(|word| found[word.pattern().as_usize()] = true);
        found
    }

    pub fn admits(&self, rule: usize, found: &[bool]) -> bool {
        self.words.is_none() || self.needs[rule].iter().all(|words| words.iter().any(|word| found[*word]))
    }
}
