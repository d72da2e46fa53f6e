//! The fast search: one pass over the bytes for the literals in [`SHAPES`], each of which is then examined in place.

use std::sync::LazyLock;

use super::Secret;
use super::shapes::{Form, SHAPES, Shape};

const BUCKET_BITS: u32 = 15;

/// Anchors by a hash of their first three bytes. Unlike an automaton it costs nothing to build, and no
/// step of the search waits for the one before.
struct Index {
    /// One more than the position in `anchors` of a bucket's first entry.
    first_entries: Box<[u8; 1 << BUCKET_BITS]>,
    anchors: Vec<(usize, &'static str, &'static Shape)>,
}

static ALL_SHAPES: LazyLock<Index> = LazyLock::new(|| Index::new(SHAPES.iter()));
static TOKEN_SHAPES: LazyLock<Index> = LazyLock::new(|| Index::new(SHAPES.iter().filter(|it| it.identifies_itself())));

/// Hashes three of four bytes, whatever their case: loading four at once is what makes it fast.
#[inline]
fn get_bucket(window: &[u8]) -> usize {
    let bytes = u32::from_le_bytes([window[0], window[1], window[2], window[3]]);
    ((bytes | 0x0020_2020).wrapping_mul(0x3779_b100) >> (32 - BUCKET_BITS)) as usize
}

impl Index {
    fn new(shapes: impl Iterator<Item = &'static Shape>) -> Self {
        let get_entries = |shape: &'static Shape| {
            shape.anchors.iter().map(move |it| (get_bucket(&[&it.as_bytes()[..3], b" "].concat()), *it, shape))
        };
        let mut anchors: Vec<_> = shapes.flat_map(get_entries).collect();
        anchors.sort_by_key(|(bucket, ..)| *bucket);
        let mut first_entries = Box::new([0; 1 << BUCKET_BITS]);
        for (position, (bucket, ..)) in (1..=u8::MAX).zip(&anchors) {
            if first_entries[*bucket] == 0 {
                first_entries[*bucket] = position;
            }
        }
        Self { first_entries, anchors }
    }

    /// The first index from `start` on at which an anchor may begin.
    fn find_candidate(&self, text: &[u8], start: usize) -> Option<usize> {
        Some(start + text.get(start..)?.windows(4).position(|window| self.first_entries[get_bucket(window)] != 0)?)
    }

    /// The shapes that have an anchor at the candidate `index`, each with the anchor's end.
    fn match_anchors(&self, text: &[u8], index: usize) -> impl Iterator<Item = (&'static Shape, usize)> {
        let (rest, bucket) = (&text[index..], get_bucket(&text[index..]));
        let entries = self.anchors[usize::from(self.first_entries[bucket]) - 1..].iter();
        entries.take_while(move |entry| entry.0 == bucket).filter_map(move |(_, anchor, shape)| {
            let head = rest.get(..anchor.len())?;
            let ignores_case = matches!(shape.form, Form::Named | Form::Bearer);
            let is_match = head == anchor.as_bytes() || ignores_case && head.eq_ignore_ascii_case(anchor.as_bytes());
            is_match.then_some((*shape, index + anchor.len()))
        })
    }
}

fn examine_anchor(text: &[u8], shape: &'static Shape, start: usize, end: usize) -> Option<Secret> {
    let (span, is_credible) = shape.form.value(text, start..end)?;
    // A prefix such as `sb_secret_` is no filler.
    let judged_start = if matches!(shape.form, Form::Token(..)) { end } else { span.start };
    Some(Secret { span: span.clone(), ..Secret::new(shape, text, judged_start..span.end, is_credible) })
}

/// Every value in `text` that is a secret whatever surrounds it, such as a token with a provider's prefix.
pub fn find_tokens(text: &[u8]) -> impl Iterator<Item = Secret> {
    let (table, mut index) = (&*TOKEN_SHAPES, 0);
    std::iter::from_fn(move || {
        loop {
            let start = table.find_candidate(text, index)?;
            index = start + 1;
            let mut anchors = table.match_anchors(text, start);
            if let Some(secret) = anchors.find_map(|(shape, end)| examine_anchor(text, shape, start, end)) {
                index = index.max(secret.span.end);
                return Some(secret);
            }
        }
    })
}

/// Adds the secrets that an anchor reveals, which may overlap. Returns the offsets at which a command may hold more.
pub(super) fn scan(text: &[u8], secrets: &mut Vec<Secret>) -> Vec<usize> {
    let (table, mut command_offsets) = (&*ALL_SHAPES, Vec::new());
    // Inside a value only tokens are searched for, and inside a token nothing, so that no byte is read repeatedly.
    let (mut index, mut value_end) = (0, 0);
    while let Some(start) = table.find_candidate(text, index) {
        index = start + 1;
        for (shape, end) in table.match_anchors(text, start) {
            if shape.form == Form::Command {
                command_offsets.extend(super::context::may_precede_password(text, start..end).then_some(start));
            } else if (start >= value_end || shape.identifies_itself())
                && let Some(secret) = examine_anchor(text, shape, start, end)
            {
                match shape.identifies_itself() {
                    true => index = index.max(secret.span.end),
                    // The end of a value can be the name of the next.
                    false => value_end = secret.span.end.saturating_sub(12),
                }
                secrets.push(secret);
                break;
            }
        }
    }
    command_offsets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_anchor_is_indexed() {
        assert!(ALL_SHAPES.anchors.len() < usize::from(u8::MAX));
    }
}
