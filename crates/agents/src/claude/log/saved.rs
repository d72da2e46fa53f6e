//! Large results, which Claude Code saves beside the transcript and quotes only the start of.

use std::fs;
use std::io;
use std::path::Path;

use memchr::memmem;

use crate::history::compression::get_original_path;
use crate::history::json::Json;
use crate::history::lines::MAX_LINE_BYTES;

pub(super) const DIRECTORY: &str = "tool-results";
/// The note that stands for such a result names its file within this many bytes.
const NOTE: usize = 1024;

/// The whole result, if `content` is such a note. Only the file's name is taken from it, and no link is followed.
pub(super) fn output(log: &Path, content: Json<'_>) -> Option<io::Result<String>> {
    let note = &content.raw()[..content.raw().len().min(NOTE)];
    let after = &note[memmem::find(note, DIRECTORY.as_bytes())? + DIRECTORY.len()..];
    let name = after.strip_prefix(b"/").or(after.strip_prefix(br"\\"))?;
    let name = name.split(|byte| !byte.is_ascii_alphanumeric() && !b"._-".contains(byte)).next()?;
    let name = str::from_utf8(name).ok()?.trim_end_matches('.');
    let subagents = log.ancestors().take(4).find(|folder| folder.ends_with("subagents"));
    let session =
        subagents.and_then(Path::parent).map_or_else(|| get_original_path(log).with_extension(""), Path::to_owned);
    let file = session.join(DIRECTORY).join(name);
    let facts = fs::symlink_metadata(&file).ok().filter(|it| it.is_file())?;
    if file.ancestors().take(3).any(Path::is_symlink) {
        return None;
    }
    let bytes =
        if facts.len() > MAX_LINE_BYTES as u64 { Err(io::ErrorKind::FileTooLarge.into()) } else { fs::read(file) };
    Some(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}
