//! Child processes that can always be ended.
//!
//! On Unix each leads a process group, so that ending a wrapper such as `npm run` also ends what it started.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "other.rs")]
mod group;
mod tail;

use std::process::Child;
use std::time::Duration;

pub use group::{ask_to_end, spawn};
pub use tail::Tail;

/// How long a process gets to say its last words.
pub const GRACE: Duration = Duration::from_millis(250);

/// Ends it, and all that it started.
pub fn kill(child: &mut Child) {
    group::kill(child);
    child.kill().and_then(|()| child.wait()).ok();
}
