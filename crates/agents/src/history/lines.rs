//! Streaming a log that holds one JSON record a line.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::Range;

use super::compression::{is_compressed, open_decompressed};
use super::json::{Json, Outline};
use super::{DamageKind, Log, Sink};

/// A longer line is skipped and counted.
pub const MAX_LINE_BYTES: usize = 256 << 20;
/// Small enough to stay in the processor's cache between being read and being scanned.
const BUFFER_BYTES: usize = 128 << 10;
/// Longer than a line with an image in it.
const HUGE_LINE_BYTES: usize = 16 << 20;

thread_local! {
    /// Kept between files: most are smaller than the buffer that would have to be cleared for them.
    static SCRATCH: RefCell<(Vec<u8>, Outline)> = RefCell::default();
}

/// Calls `visit` with each record whose line starts within `bytes` of the file. A compressed file is read whole.
pub fn read_file(
    log: &Log,
    bytes: Range<u64>,
    sink: &mut Sink<'_>,
    visit: impl FnMut(Json<'_>, &mut Sink<'_>),
) -> io::Result<()> {
    if is_compressed(&log.path) {
        return read(open_decompressed(&log.path)?, u64::MAX, sink, visit);
    }
    let mut file = File::open(&log.path)?;
    let mut start = bytes.start;
    if start > 0 {
        // The line that runs into this piece belongs to an earlier one.
        file.seek(SeekFrom::Start(start - 1))?;
        start += io::BufReader::new((&file).take(bytes.end - start + 1)).skip_until(b'\n')? as u64 - 1;
        file.seek(SeekFrom::Start(start))?;
    }
    let mut rest = file.take(log.bytes.saturating_sub(start));
    read(&mut rest, bytes.end.saturating_sub(start), sink, visit)?;
    if rest.limit() > 0 && rest.get_ref().metadata()?.len() < log.bytes {
        return Err(io::Error::other("it was cut short while it was read"));
    }
    Ok(())
}

/// Calls `visit` with each record whose line starts within the first `limit` bytes of `source`.
/// Every line is checked, and a damaged one is reported to `sink`.
pub fn read(
    mut source: impl Read,
    limit: u64,
    sink: &mut Sink<'_>,
    mut visit: impl FnMut(Json<'_>, &mut Sink<'_>),
) -> io::Result<()> {
    let (mut buffer, mut outline) = SCRATCH.take();
    buffer.resize(BUFFER_BYTES, 0);
    // `buffer[start..filled]` is yet to be handled, and holds no line break before `searched`.
    let (mut start, mut searched, mut filled) = (0, 0, 0);
    let (mut consumed, mut too_long, mut at_end) = (0, false, false);
    while too_long || consumed < limit {
        let line_break = memchr::memchr(b'\n', &buffer[searched..filled]).map(|at| searched + at);
        if let Some(end) = line_break.or((at_end && (too_long || start < filled)).then_some(filled)) {
            sink.next_line();
            if std::mem::take(&mut too_long) {
                sink.damage(DamageKind::TooLong);
                sink.count_line(MAX_LINE_BYTES, false);
            } else {
                let line =
                    buffer[start..end].strip_prefix("\u{feff}".as_bytes()).unwrap_or(&buffer[start..end]).trim_ascii();
                let is_sound = read_line(line, &mut outline, sink, &mut visit);
                // The agent may still be writing the last record.
                let is_unfinished = line_break.is_none() && line.starts_with(b"{") && line.get(1) != Some(&0);
                if is_sound || !is_unfinished {
                    sink.count_line(line.len(), is_sound);
                }
            }
            consumed += (end + 1 - start) as u64;
            start = filled.min(end + 1);
            searched = start;
            continue;
        }
        if at_end {
            break;
        }
        if too_long || filled - start > MAX_LINE_BYTES {
            consumed += (filled - start) as u64;
            (too_long, start) = (true, filled);
        }
        if start > 0 {
            buffer.copy_within(start..filled, 0);
        }
        (filled, searched, start) = (filled - start, filled - start, 0);
        if filled == buffer.len() {
            if filled >= HUGE_LINE_BYTES {
                // Growing step by step would leave each smaller copy in memory. Unused room is never touched.
                buffer.reserve_exact(MAX_LINE_BYTES + 1 - filled);
            }
            buffer.resize((filled + BUFFER_BYTES).min(MAX_LINE_BYTES + 1), 0);
        }
        match source.read(&mut buffer[filled..]) {
            Ok(count) => (filled, at_end) = (filled + count, count == 0),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    if buffer.len() <= HUGE_LINE_BYTES {
        SCRATCH.set((buffer, outline));
    }
    Ok(())
}

/// Returns whether the line is JSON.
fn read_line(
    line: &[u8],
    outline: &mut Outline,
    sink: &mut Sink<'_>,
    visit: &mut impl FnMut(Json<'_>, &mut Sink<'_>),
) -> bool {
    let document = outline.of(line);
    let mut records = 0;
    for record in document.records() {
        records += 1;
        visit(record, sink);
    }
    if document.is_broken() {
        sink.damage(DamageKind::Invalid);
    } else if records > 1 {
        sink.damage(DamageKind::Joined);
    }
    !document.is_broken()
}
