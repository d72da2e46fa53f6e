//! The files that this run has read, which no report may replace.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

static INPUTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Notes files that are read by other means than this crate's.
pub fn note_inputs(paths: impl IntoIterator<Item = PathBuf>) {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).extend(paths);
}

pub(crate) fn is_input(path: &Path) -> bool {
    let Ok(real) = fs::canonicalize(path) else { return false };
    let inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut likely = inputs.iter().filter(|input| input.file_name() == real.file_name() || input.is_symlink());
    likely.any(|input| fs::canonicalize(input).is_ok_and(|input| input == real))
}
