//! Whether enough of a log was read to treat a call that is absent from it as never made.

use std::ops::AddAssign;

/// A crash damages a line or two. This many mean that the file was reformatted or corrupted.
pub(super) const MAX_DAMAGED_LINES: u64 = 9;

/// What a reader could use of one log.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Coverage {
    /// Whether any record has a shape that the agent writes.
    pub has_known_record: bool,
    pub intact_bytes: u64,
    pub damaged_bytes: u64,
    pub damaged_lines: u64,
}

impl AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.has_known_record |= other.has_known_record;
        self.intact_bytes += other.intact_bytes;
        self.damaged_bytes += other.damaged_bytes;
        self.damaged_lines += other.damaged_lines;
    }
}

impl Coverage {
    /// Why the log counts as unreadable, if it does. `agent` is the name of the agent whose reader was used.
    pub fn find_problem(self, agent: &str) -> Option<String> {
        if self.intact_bytes == 0 && self.damaged_bytes > 0 {
            Some("it holds no JSON record in UTF-8".to_owned())
        } else if self.damaged_lines > MAX_DAMAGED_LINES || self.damaged_bytes > self.intact_bytes {
            Some("too much of it is not one JSON record a line".to_owned())
        } else if self.intact_bytes > 0 && !self.has_known_record {
            Some(format!("none of its records is in a format that `{agent}` writes"))
        } else {
            None
        }
    }
}
