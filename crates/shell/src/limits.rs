//! What is refused before parsing, because the parser's time or stack would have no bound.
//!
//! Quoting is ignored here: no real command comes near these limits, even with its strings counted.

pub(crate) const MAX_BYTES: usize = 1 << 20;
/// How deep brackets, constructs and wrappers may nest.
pub const MAX_DEPTH: usize = 256;
/// The parser spends far more stack on a keyword such as `time` than on a bracket.
const MAX_PREFIX_KEYWORDS: usize = 16;
/// The parser's time doubles with each level of `${a:-$(…)}`.
const MAX_ALTERNATIONS: usize = 6;
/// The parser copies the rest of a word or heredoc at each `$(` in it.
const MAX_COPIED_BYTES: usize = 1 << 28;

pub(crate) fn exceeded_by(source: &str) -> bool {
    let count = |needle: &str| memchr::memmem::find_iter(source.as_bytes(), needle).count();
    let openers = source.bytes().map(|byte| u32::from(matches!(byte, b'(' | b'{' | b'['))).fold(0, u32::wrapping_add);
    let has_many_brackets = openers as usize > MAX_DEPTH;
    source.len() > MAX_BYTES
        || has_many_brackets && (deepest_brackets(source) > MAX_DEPTH || count("$((") > MAX_DEPTH)
        || has_many_brackets && count("$(") > MAX_COPIED_BYTES / source.len()
        || source.len() > 4 * MAX_PREFIX_KEYWORDS && source.contains("time") && has_long_keyword_run(source)
        || source.len() > 4 * MAX_ALTERNATIONS && source.contains("${") && alternates_deeply(source)
}

fn deepest_brackets(source: &str) -> usize {
    let (mut open, mut deepest) = ([0_usize; 3], 0);
    for byte in source.bytes() {
        if let Some(kind) = b"({[".iter().position(|it| *it == byte) {
            open[kind] += 1;
            deepest = deepest.max(open.iter().sum());
        } else if let Some(kind) = b")}]".iter().position(|it| *it == byte) {
            open[kind] = open[kind].saturating_sub(1);
        }
    }
    deepest
}

fn has_long_keyword_run(source: &str) -> bool {
    let mut run = 0;
    source.split_ascii_whitespace().any(|word| {
        run = if matches!(word, "time" | "-p" | "!" | "coproc") { run + 1 } else { 0 };
        run > MAX_PREFIX_KEYWORDS
    })
}

/// Whether many of both `${` and `$(` are open at once.
fn alternates_deeply(source: &str) -> bool {
    // For each open bracket its closer, and how many `${` and `$(` are open up to it.
    let mut open: Vec<(u8, [usize; 2])> = Vec::new();
    source.bytes().enumerate().any(|(at, byte)| {
        let mut counts = open.last().map_or([0; 2], |(_, counts)| *counts);
        let expands = usize::from(source.as_bytes()[..at].ends_with(b"$"));
        match byte {
            b'{' => {
                counts[0] += expands;
                open.push((b'}', counts));
            }
            b'(' => {
                counts[1] += expands;
                open.push((b')', counts));
            }
            _ => drop(open.pop_if(|(closer, _)| *closer == byte)),
        }
        counts.iter().all(|count| *count > MAX_ALTERNATIONS)
    })
}
