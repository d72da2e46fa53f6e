//! Finds a text in a set, or shows that there is none, by a lazy walk over Brzozowski derivatives.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::pattern::{Pattern, Shape};

/// Past this many states in one search, the answer is unknown.
const MOST_STATES: usize = 50_000;
/// The same for the terms of all searches together, which bounds time and memory.
const MOST_TERMS: usize = 2_000_000;

/// Where any of several characters would do, a text gets the first of these.
const PREFERRED: &str = "xabcdefghijklmnopqrstuvwyz0123456789_-./ ";

type Id = usize;

const NEVER: Id = 0;
const EMPTY: Id = 1;
const ANYTHING: Id = 2;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    Never,
    Empty,
    Range(char, char),
    Then(Id, Id),
    Repeat(Id),
    Or(Rc<[Id]>),
    And(Rc<[Id]>),
    Not(Id),
}

/// A search went past the limits.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct TooLarge;

/// What a search found.
pub(super) enum Found {
    /// A shortest text.
    Text(String),
    /// There is none, because of the excluded patterns at these positions.
    Covered(Vec<usize>),
}

/// Remembers each derivative, so that related searches share their work.
pub(super) struct Solver {
    /// Each term, and whether it holds the empty text.
    terms: Vec<(Term, bool)>,
    ids: FxHashMap<Term, Id>,
    patterns: FxHashMap<Pattern, Id>,
    derivatives: FxHashMap<(Id, char), Id>,
}

impl Default for Solver {
    fn default() -> Self {
        let terms = vec![(Term::Never, false), (Term::Empty, true), (Term::Not(NEVER), true)];
        let ids = terms.iter().enumerate().map(|(id, (term, _))| (term.clone(), id)).collect();
        Self { terms, ids, patterns: FxHashMap::default(), derivatives: FxHashMap::default() }
    }
}

impl Solver {
    /// Whether `text` is in the set.
    pub fn holds(&mut self, pattern: &Pattern, text: &str) -> bool {
        if !pattern.may_hold(text) || pattern.literal().is_some() {
            return pattern.literal() == Some(text);
        }
        let mut state = self.of(pattern);
        for character in text.chars() {
            if state == NEVER || state == ANYTHING {
                break;
            }
            state = self.derive(state, character);
        }
        self.terms[state].1
    }

    /// Looks for a text that is in all of `inside` and in none of `outside`.
    ///
    /// An excluded pattern joins the product only once it has spoiled a candidate, so that thousands cost little.
    pub fn find(&mut self, inside: &[&Pattern], outside: &[&Pattern]) -> Result<Found, TooLarge> {
        if let Some(text) = inside.iter().find_map(|pattern| pattern.literal()) {
            if !inside.iter().all(|pattern| self.holds(pattern, text)) {
                return Ok(Found::Covered(Vec::new()));
            }
            let spoiler = outside.iter().position(|pattern| self.holds(pattern, text));
            return Ok(spoiler.map_or_else(|| Found::Text(text.to_owned()), |it| Found::Covered(vec![it])));
        }
        let mut parts: Vec<_> = inside.iter().map(|pattern| self.of(pattern)).collect();
        let (mut spoilers, mut budget) = (Vec::new(), MOST_STATES);
        loop {
            let goal = self.combine(parts.clone(), false);
            let Some(text) = self.shortest(goal, &mut budget)? else { return Ok(Found::Covered(spoilers)) };
            let Some(spoiler) = outside.iter().position(|pattern| self.holds(pattern, &text)) else {
                return Ok(Found::Text(text));
            };
            let excluded = self.of(outside[spoiler]);
            parts.push(self.not(excluded));
            spoilers.push(spoiler);
        }
    }

    fn shortest(&mut self, goal: Id, budget: &mut usize) -> Result<Option<String>, TooLarge> {
        let (mut walk, mut seen) = (vec![(goal, 0, '\0')], FxHashSet::from_iter([goal, NEVER]));
        let mut next = 0;
        while let Some(&(state, ..)) = walk.get(next) {
            if self.terms[state].1 {
                let steps = std::iter::successors(Some(next), |&at| Some(walk[at].1)).take_while(|&at| at > 0);
                return Ok(Some(steps.map(|at| walk[at].2).collect::<Vec<_>>().into_iter().rev().collect()));
            }
            *budget = budget.checked_sub(1).filter(|_| self.terms.len() < MOST_TERMS).ok_or(TooLarge)?;
            for character in self.alphabet(state) {
                let after = self.derive(state, character);
                if seen.insert(after) {
                    walk.push((after, next, character));
                }
            }
            next += 1;
        }
        Ok(None)
    }

    /// One character for each range within which the derivative of `state` is the same, the preferred ones first.
    fn alphabet(&self, state: Id) -> Vec<char> {
        let (mut starts, mut pending) = (vec!['\0'], vec![state]);
        while let Some(id) = pending.pop() {
            match &self.terms[id].0 {
                Term::Never | Term::Empty => {}
                Term::Range(first, last) => starts.extend([*first].into_iter().chain((*last..=char::MAX).nth(1))),
                Term::Then(first, rest) if self.terms[*first].1 => pending.extend([first, rest]),
                Term::Then(inner, _) | Term::Repeat(inner) | Term::Not(inner) => pending.push(*inner),
                Term::Or(parts) | Term::And(parts) => pending.extend(parts.iter()),
            }
        }
        starts.sort_unstable();
        starts.dedup();
        let mut taken = vec![false; starts.len()];
        let is_first_of_range =
            |character: &char| !std::mem::replace(&mut taken[starts.partition_point(|it| it <= character) - 1], true);
        PREFERRED.chars().chain(starts.iter().rev().copied()).filter(is_first_of_range).collect()
    }

    /// What may follow `character` in the texts of `id`.
    fn derive(&mut self, id: Id, character: char) -> Id {
        if let Term::Range(first, last) = self.terms[id].0 {
            return if (first..=last).contains(&character) { EMPTY } else { NEVER };
        }
        if let Some(&known) = self.derivatives.get(&(id, character)) {
            return known;
        }
        let derived = match self.terms[id].0.clone() {
            Term::Never | Term::Empty | Term::Range(..) => NEVER,
            Term::Then(..) => {
                let (mut choices, mut rest) = (Vec::new(), Some(id));
                while let Some(at) = rest {
                    let (first, after) = if let Term::Then(a, b) = self.terms[at].0 { (a, b) } else { (at, EMPTY) };
                    let head = self.derive(first, character);
                    choices.push(self.then(head, after));
                    rest = (self.terms[first].1 && after != EMPTY).then_some(after);
                }
                self.combine(choices, true)
            }
            Term::Repeat(inner) => {
                let head = self.derive(inner, character);
                self.then(head, id)
            }
            Term::Not(inner) => {
                let inner = self.derive(inner, character);
                self.not(inner)
            }
            ref term @ (Term::Or(ref parts) | Term::And(ref parts)) => {
                let parts = parts.iter().map(|&part| self.derive(part, character)).collect();
                self.combine(parts, matches!(term, Term::Or(_)))
            }
        };
        self.derivatives.insert((id, character), derived);
        derived
    }

    fn of(&mut self, pattern: &Pattern) -> Id {
        if let Some(&known) = self.patterns.get(pattern) {
            return known;
        }
        let id = self.before(pattern, EMPTY);
        self.patterns.insert(pattern.clone(), id);
        id
    }

    /// The term for `pattern` followed by `rest`.
    fn before(&mut self, pattern: &Pattern, rest: Id) -> Id {
        let first = match pattern.shape() {
            Shape::Text(text) => {
                return text.chars().rev().fold(rest, |rest, character| {
                    let first = self.intern(Term::Range(character, character), false);
                    self.then(first, rest)
                });
            }
            Shape::Sequence(parts) => return parts.iter().rev().fold(rest, |rest, part| self.before(part, rest)),
            Shape::Class(ranges) => {
                let ranges = ranges.iter().filter(|(first, last)| first <= last);
                let ranges = ranges.map(|&(first, last)| self.intern(Term::Range(first, last), false)).collect();
                self.combine(ranges, true)
            }
            Shape::Repeat(inner) => {
                let inner = self.of(inner);
                self.intern(Term::Repeat(inner), true)
            }
            Shape::Either(choices) => {
                let choices = choices.iter().map(|choice| self.of(choice)).collect();
                self.combine(choices, true)
            }
            Shape::Both(first, second) => {
                let parts = vec![self.of(first), self.of(second)];
                self.combine(parts, false)
            }
            Shape::After(whole, start) => {
                let whole = self.of(whole);
                start.chars().fold(whole, |state, character| self.derive(state, character))
            }
            Shape::Not(inner) => {
                let inner = self.of(inner);
                self.not(inner)
            }
        };
        self.then(first, rest)
    }

    fn intern(&mut self, term: Term, holds_empty: bool) -> Id {
        *self.ids.entry(term).or_insert_with_key(|term| {
            self.terms.push((term.clone(), holds_empty));
            self.terms.len() - 1
        })
    }

    fn then(&mut self, first: Id, rest: Id) -> Id {
        match (first, rest) {
            (NEVER, _) | (_, NEVER) => NEVER,
            (EMPTY, other) | (other, EMPTY) => other,
            (ANYTHING, _) if self.terms[rest].1 => ANYTHING,
            _ => self.intern(Term::Then(first, rest), self.terms[first].1 && self.terms[rest].1),
        }
    }

    fn not(&mut self, id: Id) -> Id {
        match self.terms[id] {
            (Term::Not(inner), _) => inner,
            (_, holds_empty) => self.intern(Term::Not(id), !holds_empty),
        }
    }

    /// The union or intersection of `parts`, in one form whatever their order, which keeps the derivatives finite.
    fn combine(&mut self, parts: Vec<Id>, is_union: bool) -> Id {
        let (neutral, absorbing) = if is_union { (NEVER, ANYTHING) } else { (ANYTHING, NEVER) };
        let mut flat = Vec::with_capacity(parts.len());
        for part in parts {
            match (&self.terms[part].0, is_union) {
                _ if part == absorbing => return absorbing,
                _ if part == neutral => {}
                (Term::Or(inner), true) | (Term::And(inner), false) => flat.extend_from_slice(inner),
                _ => flat.push(part),
            }
        }
        flat.sort_unstable();
        flat.dedup();
        let is_opposed = |&id: &Id| matches!(self.terms[id].0, Term::Not(inner) if flat.binary_search(&inner).is_ok());
        let holds_empty = |&id: &Id| self.terms[id].1;
        let holds_empty = if is_union { flat.iter().any(holds_empty) } else { flat.iter().all(holds_empty) };
        match flat[..] {
            [] => neutral,
            [only] => only,
            _ if flat.iter().any(is_opposed) => absorbing,
            _ if is_union => self.intern(Term::Or(flat.into()), holds_empty),
            _ if flat[0] == EMPTY && holds_empty => EMPTY,
            _ if flat[0] == EMPTY => NEVER,
            _ => self.intern(Term::And(flat.into()), holds_empty),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const EXPRESSION: &str = r"(([ab.]|\[\^a\]|\(a\|bb\))[*?]?){0,5}";

    proptest! {
        #[test]
        fn a_search_finds_a_text_exactly_when_there_is_one(first in EXPRESSION, second in EXPRESSION) {
            let [inside, outside] = [&first, &second].map(|it| Pattern::regex(it).unwrap());
            let [first, second] = [first, second].map(|it| regex::Regex::new(&format!("^(?:{it})$")).unwrap());
            let differs = |text: &str| first.is_match(text) && !second.is_match(text);
            match Solver::default().find(&[&inside], &[&outside]).unwrap() {
                Found::Text(text) => prop_assert!(differs(&text)),
                Found::Covered(_) => {
                    let mut texts = vec![String::new()];
                    for _ in 0..6 {
                        prop_assert!(!texts.iter().any(|text| differs(text)));
                        texts = texts.iter().flat_map(|text| ["a", "b", "c"].map(|it| format!("{text}{it}"))).collect();
                    }
                }
            }
        }
    }
}
