//! Regular sets of texts, closed under union, intersection and complement.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use regex_syntax::hir::{Class, Hir, HirKind};
use rustc_hash::FxBuildHasher;

/// A counted repetition is written out, so it must stay small.
const MOST_REPEATS: u32 = 256;

/// A set of texts. Patterns that are built alike are equal, which spares a proof about them.
#[derive(Debug, Clone)]
pub struct Pattern(Arc<Node>);

#[derive(Debug)]
struct Node {
    hash: u64,
    shape: Shape,
    lead: OnceLock<String>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Text(String),
    /// One character in one of these inclusive ranges.
    Class(Vec<(char, char)>),
    Sequence(Vec<Pattern>),
    Repeat(Pattern),
    Either(Vec<Pattern>),
    Both(Pattern, Pattern),
    Not(Pattern),
    /// What can follow the text.
    After(Pattern, String),
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.hash == other.0.hash && self.shape() == other.shape()
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Pattern {
    fn new(shape: Shape) -> Self {
        Self(Arc::new(Node { hash: FxBuildHasher.hash_one(&shape), shape, lead: OnceLock::new() }))
    }

    pub(super) fn shape(&self) -> &Shape {
        &self.0.shape
    }

    /// This text and no other.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Shape::Text(text.into()))
    }

    /// Every text.
    pub fn anything() -> Self {
        Self::either([]).complement()
    }

    /// One character in one of these inclusive ranges.
    pub fn class(ranges: impl IntoIterator<Item = (char, char)>) -> Self {
        Self::new(Shape::Class(ranges.into_iter().collect()))
    }

    /// One of these characters.
    pub(crate) fn one_of(characters: &str) -> Self {
        Self::class(characters.chars().map(|it| (it, it)))
    }

    /// One character that is none of these.
    pub(crate) fn none_of(characters: &str) -> Self {
        Self::class([('\0', char::MAX)]).without(Self::one_of(characters))
    }

    /// Each part in turn.
    pub fn sequence(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat: Vec<Self> = Vec::new();
        let mut push = |part: Self| match (flat.last_mut(), part.literal()) {
            (_, Some("")) => {}
            (Some(last), Some(text)) if last.literal().is_some() => *last = Self::text([last.head(), text].concat()),
            _ => flat.push(part),
        };
        for part in parts {
            match part.shape() {
                Shape::Sequence(inner) => inner.iter().cloned().for_each(&mut push),
                _ => push(part),
            }
        }
        match flat.as_slice() {
            [] => Self::text(""),
            [only] => only.clone(),
            _ => Self::new(Shape::Sequence(flat)),
        }
    }

    /// Any one of the choices.
    pub fn either(choices: impl IntoIterator<Item = Self>) -> Self {
        let choices: Vec<_> = choices.into_iter().collect();
        if let [only] = choices.as_slice() { only.clone() } else { Self::new(Shape::Either(choices)) }
    }

    /// Any one of these texts.
    pub fn texts<T: Into<String>>(texts: impl IntoIterator<Item = T>) -> Self {
        Self::either(texts.into_iter().map(Self::text))
    }

    /// `glob`, in which each `*` stands for `star`.
    pub fn wildcard(glob: &str, star: &Self) -> Self {
        Self::sequence(glob.split('*').flat_map(|piece| [star.clone(), Self::text(piece)]).skip(1))
    }

    /// The texts that a regular expression matches from end to end. `None` if it is invalid, or has anchors.
    pub fn regex(expression: &str) -> Option<Self> {
        Self::from_hir(&regex_syntax::parse(expression).ok()?)
    }

    fn from_hir(hir: &Hir) -> Option<Self> {
        let all = |parts: &[Hir]| parts.iter().map(Self::from_hir).collect::<Option<Vec<_>>>();
        Some(match hir.kind() {
            HirKind::Empty => Self::text(""),
            HirKind::Literal(literal) => Self::text(str::from_utf8(&literal.0).ok()?),
            HirKind::Class(Class::Unicode(class)) => Self::class(class.iter().map(|it| (it.start(), it.end()))),
            HirKind::Class(Class::Bytes(class)) => {
                Self::class(class.iter().map(|it| (it.start().into(), it.end().into())))
            }
            HirKind::Capture(capture) => Self::from_hir(&capture.sub)?,
            HirKind::Concat(parts) => Self::sequence(all(parts)?),
            HirKind::Alternation(choices) => Self::either(all(choices)?),
            HirKind::Repetition(repeat) if repeat.max.unwrap_or(repeat.min) <= MOST_REPEATS => {
                let once = Self::from_hir(&repeat.sub)?;
                let more = match repeat.max {
                    Some(most) => Self::sequence((repeat.min..most).map(|_| once.clone().optional())),
                    None => once.clone().repeated(),
                };
                Self::sequence((0..repeat.min).map(|_| once.clone())).then(more)
            }
            HirKind::Repetition(_) | HirKind::Look(_) => return None,
        })
    }

    /// This, followed by `next`.
    #[must_use]
    pub fn then(self, next: Self) -> Self {
        Self::sequence([self, next])
    }

    /// This, or the empty text.
    #[must_use]
    pub fn optional(self) -> Self {
        Self::either([Self::text(""), self])
    }

    /// This any number of times, or not at all.
    #[must_use]
    pub fn repeated(self) -> Self {
        Self::new(Shape::Repeat(self))
    }

    /// This at least once.
    #[must_use]
    pub(crate) fn at_least_once(self) -> Self {
        self.clone().then(self.repeated())
    }

    /// The texts in both.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self::new(Shape::Both(self, other))
    }

    /// Every other text.
    #[must_use]
    pub(crate) fn complement(self) -> Self {
        Self::new(Shape::Not(self))
    }

    /// The texts in this and not in `other`.
    #[must_use]
    pub fn without(self, other: Self) -> Self {
        self.and(other.complement())
    }

    /// The rest of each of its texts that starts with `start`.
    #[must_use]
    pub fn after(self, start: impl Into<String>) -> Self {
        Self::new(Shape::After(self, start.into()))
    }

    /// The one text, if it was built as one.
    pub fn literal(&self) -> Option<&str> {
        if let Shape::Text(text) = self.shape() { Some(text) } else { None }
    }

    /// What every one of its texts starts with.
    pub fn head(&self) -> &str {
        match self.shape() {
            Shape::Text(text) => text,
            Shape::Sequence(parts) => parts.first().map_or("", Self::head),
            Shape::Both(first, _) => first.head(),
            _ => "",
        }
    }

    /// Whether `text` is spelled out in it, for every one of its texts to hold.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        match self.shape() {
            Shape::Text(own) => own.contains(text),
            Shape::Sequence(parts) => parts.iter().any(|part| part.mentions(text)),
            Shape::Both(first, _) => first.mentions(text),
            _ => false,
        }
    }

    /// A quick test that passes every text in the set, and few others.
    pub(super) fn may_hold(&self, text: &str) -> bool {
        match self.shape() {
            Shape::Text(own) => own == text,
            Shape::Sequence(parts) => {
                text.starts_with(self.head())
                    && parts.iter().rev().filter_map(Self::literal).all(|it| text.contains(it))
            }
            Shape::Either(choices) => choices.iter().any(|choice| choice.may_hold(text)),
            Shape::Both(first, _) => first.may_hold(text),
            _ => true,
        }
    }

    /// A quick test that passes whenever the two share a text.
    pub(super) fn may_meet(&self, other: &Self) -> bool {
        self.lead().starts_with(other.lead()) || other.lead().starts_with(self.lead())
    }

    /// What every one of its texts starts with, once spaces and tabs are taken out.
    pub(super) fn lead(&self) -> &str {
        self.0.lead.get_or_init(|| match self.shape() {
            Shape::Text(text) => text.replace([' ', '\t'], ""),
            Shape::Sequence(parts) => {
                let fixed = parts.iter().take_while(|part| part.literal().is_some() || part.is_blank()).count();
                parts.iter().take(fixed + 1).map(Self::lead).collect()
            }
            Shape::Both(first, _) => first.lead().to_owned(),
            _ => String::new(),
        })
    }

    fn is_blank(&self) -> bool {
        match self.shape() {
            Shape::Class(ranges) => ranges.iter().all(|range| matches!(range, (' ', ' ') | ('\t', '\t'))),
            Shape::Repeat(inner) => inner.is_blank(),
            _ => false,
        }
    }

    /// One of its texts, if its shape shows one without a search.
    pub(super) fn sample(&self) -> Option<String> {
        match self.shape() {
            Shape::Text(text) => Some(text.clone()),
            Shape::Class(ranges) => ranges.iter().find(|(first, last)| first <= last).map(|range| range.0.into()),
            Shape::Sequence(parts) => parts.iter().map(Self::sample).collect(),
            Shape::Repeat(_) => Some(String::new()),
            Shape::Either(choices) => choices.iter().find_map(Self::sample),
            Shape::Not(inner) => (*inner.shape() == Shape::Either(Vec::new())).then(String::new),
            Shape::Both(..) | Shape::After(..) => None,
        }
    }
}
