//! Without process groups, only the child itself can be ended.

use std::process::{Child, Command};

/// Starts `command`. Pass the child to [`kill`](crate::kill) in the end, however it ended.
pub fn spawn(command: &mut Command) -> std::io::Result<Child> {
    command.spawn()
}

/// Does nothing: there is no way to ask.
pub fn ask_to_end(_: &Child) {}

pub(crate) fn kill(_: &Child) {}
