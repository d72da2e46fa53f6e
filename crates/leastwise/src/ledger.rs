//! The file of `--ledger`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::bail;
use leastwise_agents::Agent;
use leastwise_agents::history::{History, ledger};
use leastwise_files::{Access, read_file, save, take_turn};

const LARGEST: u64 = 4 << 30;

/// Adds the calls of `history` to the ledger, and those of the ledger to `history`.
pub fn keep(file: &Path, history: &mut History, agents: &[&'static dyn Agent]) -> anyhow::Result<()> {
    let real = locate(file)?;
    if let Some(repository) = real.ancestors().find(|folder| folder.join(".git").exists()) {
        bail!("it holds real command lines, so keep it outside the repository `{}`", repository.display());
    }
    // Runs take turns, or one would drop the other's calls.
    let _turn = real.parent().and_then(take_turn);
    let mut bytes = if real.exists() { read_file(&real, LARGEST)? } else { Vec::new() };
    let addition = ledger::exchange(history, &bytes, file, agents)?;
    if bytes.is_empty() && real.exists() {
        // Made by `touch`, it would pass on permissions that let others read.
        fs::remove_file(&real)?;
    }
    if !addition.is_empty() {
        bytes.extend(addition);
        save(&real, &bytes, Access::Private)?;
    }
    Ok(())
}

/// Where the file is or will be, with links followed.
fn locate(file: &Path) -> anyhow::Result<PathBuf> {
    match fs::canonicalize(file) {
        Ok(real) => Ok(real),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        Err(_) if file.is_symlink() => bail!("it links to a file that is missing"),
        Err(error) => {
            let absolute = std::path::absolute(file)?;
            let (folder, name) = absolute.parent().zip(absolute.file_name()).ok_or(error)?;
            Ok(fs::canonicalize(folder)?.join(name))
        }
    }
}
