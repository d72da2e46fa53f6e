//! The files that a run leaves behind, under PermissionDiff's names so that scripts keep finding them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use leastwise_authz::{Finding, ID_PREFIX};
use leastwise_files::{Access, is_absent, read_text, save};
use leastwise_model::Masked;
use serde::Serialize;
use serde_json::value::RawValue;

pub const FAILURES: &str = ".permissiondiff/failures";
const LARGEST_FINDING: u64 = 256 << 20;

/// `value` as indented JSON, without any token, home path or control character that a declared text holds.
pub fn masked_json(value: &impl Serialize) -> Result<Box<RawValue>> {
    let text = serde_json::to_string_pretty(value)?;
    let lines: Vec<_> = text.lines().map(|line| Masked::declared(line).to_string()).collect();
    Ok(RawValue::from_string(lines.join("\n"))?)
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    let saved =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| save(path, text.as_bytes(), Access::Ordinary));
    saved.with_context(|| format!("cannot write `{}`", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, &format!("{}\n", masked_json(value)?))
}

pub fn write_findings(directory: &Path, findings: &[Finding]) -> Result<()> {
    let unwritable = || format!("cannot write to `{}`", directory.display());
    fs::create_dir_all(directory).with_context(unwritable)?;
    for finding in findings {
        let text = format!("{}\n", masked_json(finding)?);
        let file = directory.join(format!("{}.json", finding.finding_id));
        save(&file, text.as_bytes(), Access::Disposable).with_context(unwritable)?;
    }
    Ok(())
}

pub fn finding(directory: &Path, id: &str) -> Result<Finding> {
    let path = directory.join(format!("{id}.json"));
    let text =
        read_text(&path, LARGEST_FINDING).with_context(|| format!("no finding `{id}` in `{}`", directory.display()))?;
    serde_json::from_str(&text).with_context(|| format!("`{}` is not a finding", path.display()))
}

/// Refuses to write over something that the run reads.
pub fn keep_apart<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let Ok(real) = output.canonicalize() else { return Ok(()) };
    let clashes = inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == real));
    ensure!(!clashes, "`{}` is an input of this run, and would be overwritten", output.display());
    Ok(())
}

pub fn discard(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|file| file.is_file()) {
        // Another run may be quicker.
        let removed = fs::remove_file(path).or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) });
        removed.with_context(|| format!("cannot remove the earlier `{}`", path.display()))?;
    }
    Ok(())
}

/// Removes the findings of earlier runs, PermissionDiff's too, and nothing else.
pub fn discard_findings(directory: &Path) -> Result<()> {
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let id = name.strip_suffix(".json").and_then(|id| id.strip_prefix(ID_PREFIX).or(id.strip_prefix("PD-")));
        if id.is_some_and(|id| id.bytes().all(|digit| digit.is_ascii_hexdigit())) {
            discard(&entry.path())?;
        }
    }
    Ok(())
}
