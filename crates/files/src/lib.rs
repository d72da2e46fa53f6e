//! Reads files within a limit, and replaces them in one step.

mod inputs;
mod read;
mod save;

pub use inputs::note_inputs;
pub use read::{is_absent, lossy_text, read_file, read_text, too_large};
pub use save::{Access, Draft, get_shared_inode, save, save_stream, take_turn};
