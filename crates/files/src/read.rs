//! Reading a whole file, in bounded time and memory.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// The content of a regular file of at most `limit` bytes. A pipe or device is refused, since it might never end.
pub fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let facts = fs::metadata(path)?;
    crate::note_inputs([path.to_owned()]);
    match facts {
        // A folder that cannot be listed may stand for the files in it.
        facts if facts.is_dir() => path.read_dir().and(Err(io::Error::other("it is not a regular file"))),
        facts if !facts.is_file() => Err(io::Error::other("it is not a regular file")),
        facts if facts.len() > limit => Err(too_large(limit)),
        facts => read_up_to(path, facts.len(), limit),
    }
}

/// The text of a file as editors save it: UTF-8, or whatever its byte order mark says.
///
/// It may also be a pipe that the shell has opened, as in `<(git show main:file)`.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let is_from_shell = ["/dev/fd", "/proc/self/fd", "/dev/stdin"].iter().any(|place| path.starts_with(place));
    let bytes = if is_from_shell { read_up_to(path, 0, limit) } else { read_file(path, limit) }?;
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        return Err(io::Error::new(ErrorKind::InvalidData, format!("line {line} is not {}", encoding.name())));
    }
    Ok(text.into_owned())
}

/// `bytes` as UTF-8, or as whatever their byte order mark says. What is malformed is replaced.
pub fn lossy_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

fn read_up_to(path: &Path, expected: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(expected).unwrap_or(usize::MAX))?;
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
}

/// The error for something of more than `limit` bytes.
pub fn too_large(limit: u64) -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than {} MB", limit >> 20))
}

/// Whether `error` shows that nothing is there. Any other leaves that open.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename | ErrorKind::InvalidInput
    )
}
