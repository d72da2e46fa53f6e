//! Opening logs that were compressed or renamed after the agent wrote them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::lines::MAX_LINE_BYTES;

/// The largest ratio of decompressed to compressed size. Every file may reach [`MAX_LINE_BYTES`].
const MAX_COMPRESSION_RATIO: u64 = 1000;
/// Extensions that mark a copy of a log. A rotation number does too.
const COPY_EXTENSIONS: [&str; 4] = ["bak", "backup", "old", "orig"];
const SUPPORTED_EXTENSIONS: [&str; 2] = ["gz", "zst"];
/// Compression formats that are recognised and not decoded.
const UNSUPPORTED_EXTENSIONS: [&str; 6] = ["bz2", "xz", "lz4", "lzma", "br", "z"];
const ARCHIVE_EXTENSIONS: [&str; 6] = ["tar", "tgz", "txz", "zip", "7z", "rar"];

/// Splits a file name into the name that the agent wrote and what rotation, copying or compression appended.
fn split_file_name(name: &str) -> (&str, &str) {
    let lowercase = name.to_ascii_lowercase();
    if let Some(end) = [".jsonl", ".json"].iter().find_map(|it| Some(lowercase.rfind(it)? + it.len())) {
        return name.split_at(end);
    }
    // Only known suffixes follow other extensions: `a.db-wal` is no copy of `a.db`.
    let known = [&COPY_EXTENSIONS[..], &SUPPORTED_EXTENSIONS, &UNSUPPORTED_EXTENSIONS];
    let mut original = lowercase.as_str();
    while let Some((stem, suffix)) = original.rsplit_once(['.', '-', '_', '~'])
        && !stem.is_empty()
        && (suffix.bytes().all(|byte| byte.is_ascii_digit()) || known.iter().any(|it| it.contains(&suffix)))
    {
        original = stem;
    }
    name.split_at(original.len())
}

/// Whether one of `extensions` was appended to the original name of `path`.
fn has_suffix(path: &Path, extensions: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut suffixes = split_file_name(&name).1.split(|it: char| !it.is_ascii_alphanumeric());
    suffixes.any(|actual| extensions.iter().any(|expected| actual.eq_ignore_ascii_case(expected)))
}

/// Whether a suffix of `path` names a compression format.
pub fn is_compressed(path: &Path) -> bool {
    has_suffix(path, &SUPPORTED_EXTENSIONS) || has_suffix(path, &UNSUPPORTED_EXTENSIONS)
}

pub(super) fn is_archive(path: &Path) -> bool {
    let original = get_original_path(path);
    has_suffix(path, &ARCHIVE_EXTENSIONS)
        || original
            .extension()
            .is_some_and(|actual| ARCHIVE_EXTENSIONS.iter().any(|it| actual.eq_ignore_ascii_case(it)))
}

/// The path as the agent wrote it: `a.jsonl` for `a.jsonl.gz.1`, `a.jsonl.bak` and `a.jsonl-20270101.zst`.
pub fn get_original_path(path: &Path) -> PathBuf {
    match split_file_name(&path.file_name().unwrap_or_default().to_string_lossy()) {
        (_, "") => path.to_owned(),
        (original, _) => path.with_file_name(original),
    }
}

/// Streams the decompressed content of `path`. Reading fails once it exceeds the size limit.
pub fn open_decompressed(path: &Path) -> io::Result<impl Read + use<>> {
    let file = File::open(path)?;
    let limit = file.metadata()?.len().saturating_mul(MAX_COMPRESSION_RATIO).max(MAX_LINE_BYTES as u64);
    let source: Box<dyn Read> = if has_suffix(path, &["gz"]) {
        Box::new(MultiGzDecoder::new(BufReader::new(file)))
    } else if has_suffix(path, &["zst"]) {
        Box::new(MultiZstdDecoder { source: BufReader::new(file), frame: FrameDecoder::new() })
    } else if is_compressed(path) {
        return Err(io::Error::other("its compression format is not supported; use gzip or zstd"));
    } else {
        Box::new(file)
    };
    Ok(LimitedReader(source.take(limit)))
}

/// The whole decompressed content of the regular file at `path`, up to [`MAX_LINE_BYTES`].
pub(crate) fn read_decompressed(path: &Path) -> io::Result<Vec<u8>> {
    let limit = MAX_LINE_BYTES as u64;
    if !is_compressed(path) {
        return leastwise_files::read_file(path, limit);
    }
    let mut bytes = Vec::new();
    open_decompressed(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(leastwise_files::too_large(limit)) } else { Ok(bytes) }
}

/// Fails at the limit, where [`io::Take`] would report the end of the file.
struct LimitedReader(io::Take<Box<dyn Read>>);

impl Read for LimitedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            return Err(io::Error::other(format!("it unpacks to more than {MAX_COMPRESSION_RATIO} times its size")));
        }
        self.0.read(buffer)
    }
}

/// Decodes concatenated frames. The library's streaming decoder stops after the first.
struct MultiZstdDecoder {
    source: BufReader<File>,
    frame: FrameDecoder,
}

impl Read for MultiZstdDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if !self.frame.is_finished() {
                let strategy = BlockDecodingStrategy::UptoBlocks(1);
                self.frame.decode_blocks(&mut self.source, strategy).map_err(io::Error::other)?;
            } else if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.frame.reset(&mut self.source).map_err(io::Error::other)?;
            }
        }
        self.frame.read(buffer)
    }
}
