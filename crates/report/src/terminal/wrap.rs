//! Breaking styled text into lines, and sharing a width between columns.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::{Style, Text};

/// Styled pieces that fit on one line.
pub(super) type Line<'a> = Vec<(Style, &'a str)>;

pub(super) fn width_of(line: &Line<'_>) -> usize {
    line.iter().map(|(_, piece)| piece.width()).sum()
}

pub(super) fn unwrapped(text: &Text) -> Line<'_> {
    text.0.iter().map(|(style, piece)| (*style, piece.as_str())).collect()
}

/// Breaks at spaces, and inside a word only if it is wider than a line. Gives at least one line.
pub(super) fn wrap(text: &Text, width: usize) -> Vec<Line<'_>> {
    let whole = unwrapped(text);
    if width_of(&whole) <= width {
        return vec![whole];
    }
    let plain = text.plain();
    let mut lines = Vec::new();
    let mut start = 0;
    while start < plain.len() {
        let end = start + first_line(&plain[start..], width);
        let kept = start..start + plain[start..end].trim_end().len();
        let mut at = 0;
        let pieces = whole.iter().filter_map(|(style, piece)| {
            let (from, to) = (kept.start.saturating_sub(at), kept.end.saturating_sub(at).min(piece.len()));
            at += piece.len();
            (from < to).then(|| (*style, &piece[from..to]))
        });
        lines.push(pieces.collect());
        start = plain.len() - plain[end..].trim_start_matches(' ').len();
    }
    lines
}

/// The length in bytes of the first line of `text`.
fn first_line(text: &str, width: usize) -> usize {
    let mut used = 0;
    let overflow = text.char_indices().find(|(at, character)| {
        used += character.width().unwrap_or(0);
        used > width && *at > 0
    });
    match overflow {
        None => text.len(),
        Some((at, ' ')) => at,
        Some((at, _)) => {
            let after = |mark: char| text[..at].rfind(mark).map(|found| found + 1);
            let next_word_fits =
                |start: &usize| text[*start..].chars().take(width + 1).take_while(|it| *it != ' ').count() <= width;
            after(' ').filter(next_word_fits).or(after('/').filter(|slash| *slash > at / 2)).unwrap_or(at)
        }
    }
}

/// `widths` with the widest of the flexible columns narrowed until all fit in `room`, if that leaves them readable.
pub(super) fn fit(widths: &[usize], is_flexible: impl Fn(usize) -> bool, room: usize) -> Option<Vec<usize>> {
    const NARROWEST: usize = 16;
    let capped = |cap: usize| -> Vec<_> {
        widths
            .iter()
            .enumerate()
            .map(|(column, &width)| if is_flexible(column) { width.min(cap) } else { width })
            .collect()
    };
    (NARROWEST..=room.max(NARROWEST)).rev().map(capped).find(|widths| widths.iter().sum::<usize>() <= room)
}
