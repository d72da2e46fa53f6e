//! Reading logs in parallel.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::compression::is_compressed;
use super::resolve::resolve;
use super::sink::Rows;
use super::{DamageKind, History, Log, Logs, Mark, Sink};

/// A larger file is read in pieces of this size. It is fixed, so that results do not depend on the thread count.
const PIECE_BYTES: u64 = 8 << 20;
/// Less than real logs spend on a call.
const BYTES_PER_CALL: u64 = 4096;

/// Reads one agent's logs.
pub trait LogReader: Sync {
    /// The agent's name.
    fn agent(&self) -> &'static str;

    /// Whether a file that the agent wrote under this name is a log.
    fn is_log(&self, path: &Path) -> bool;

    /// Whether reading can start in the middle of this file. If not, `read` is given all of it.
    fn splits(&self, log: &Log) -> bool;

    /// Tells `sink` about the records that start within `bytes`.
    fn read(&self, log: &Log, bytes: Range<u64>, sink: &mut Sink<'_>) -> io::Result<()>;
}

/// Looks at bulk text as the scan passes it: nothing else ever holds it.
pub trait Watcher: Sync {
    /// Whether anything could be found in `json`, a value as it stands in the log, escapes and all.
    /// Only then are its strings decoded for [`Watcher::look`].
    fn might_find(&self, json: &[u8]) -> bool;

    /// Adds to `marks` what it finds in one string.
    fn look(&self, text: &str, marks: &mut Vec<Mark>);

    /// Whether the result of `call` is also passed to [`Watcher::inspect_result`].
    fn needs_result(&self, _call: &leastwise_model::Call) -> bool {
        false
    }

    /// Adds to `marks` what `text`, one part of its result, shows about `call`.
    fn inspect_result(&self, _call: &leastwise_model::Call, _text: &str, _marks: &mut Vec<Mark>) {}
}

/// What to gather besides calls. What is not asked for costs nothing.
#[derive(Clone, Copy, Default)]
pub struct Wants<'a> {
    /// Every hook run, and typed prompts. Without it only the runs that failed are kept.
    pub hooks: bool,
    /// Sightings in prompts, inputs, results and replies.
    pub watcher: Option<&'a dyn Watcher>,
}

/// Reads `logs`, telling `progress` of each further number of bytes read.
pub fn scan(mut logs: Logs, wants: Wants<'_>, progress: &(dyn Fn(u64) + Sync)) -> History {
    logs.files.par_sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    let pieces: Vec<(usize, Range<u64>)> =
        logs.files.iter().enumerate().flat_map(|(index, log)| pieces(log).map(move |bytes| (index, bytes))).collect();
    // Rows go to one list at once, so that they are never held twice. Room that stays unused is never touched.
    let room = (logs.bytes() / BYTES_PER_CALL).min(1 << 24) as usize;
    let hooks = Vec::with_capacity(if wants.hooks { room } else { 0 });
    let rows = Mutex::new(Rows { calls: Vec::with_capacity(room), hooks });
    let batches = pieces
        .into_par_iter()
        .with_max_len(1)
        .map(|(index, bytes)| {
            let log = &logs.files[index];
            let mut sink = Sink::new(index, log, wants);
            if let Err(error) = log.reader.read(log, bytes.clone(), &mut sink) {
                sink.damage(DamageKind::Unreadable(error.to_string()));
            }
            progress(bytes.end - bytes.start);
            sink.finish(&mut rows.lock().unwrap_or_else(PoisonError::into_inner))
        })
        .collect();
    resolve(logs, batches, rows.into_inner().unwrap_or_else(PoisonError::into_inner))
}

fn pieces(log: &Log) -> impl Iterator<Item = Range<u64>> {
    let size = if log.reader.splits(log) && !is_compressed(&log.path) { PIECE_BYTES } else { log.bytes.max(1) };
    (0..log.bytes.div_ceil(size)).map(move |n| n * size..log.bytes.min((n + 1) * size))
}
