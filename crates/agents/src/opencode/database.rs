//! Opening OpenCode's database. It also holds tokens, in tables that are never named here.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use leastwise_model::path;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};

use super::locations::data_directory;
use crate::Machine;

/// The databases of every release channel.
pub(super) fn paths(machine: &Machine) -> Vec<String> {
    let data = data_directory(machine);
    let named = machine.variable("OPENCODE_DB").map(|file| vec![path::resolve(&data, &file)]);
    named.unwrap_or_else(|| {
        machine.files_in(&data, ".db").into_iter().filter(|it| path::name(it).starts_with("opencode")).collect()
    })
}

/// Opens it so that no file is written or made, whether or not OpenCode is running.
pub(super) fn open(file: &Path) -> rusqlite::Result<Connection> {
    let has = |ending: &str| {
        let mut name = file.as_os_str().to_owned();
        name.push(ending);
        Path::new(&name).is_file()
    };
    let (has_log, has_index) = (has("-wal"), has("-shm"));
    let options = match (has_log, has_index) {
        (true, true) => "mode=ro&readonly_shm=1",
        // A copy that lacks the log's index: this keeps one in memory.
        (true, false) if cfg!(windows) => "mode=ro&vfs=win32-none",
        (true, false) => "mode=ro&vfs=unix-none",
        (false, _) => "immutable=1",
    };
    let uri = format!("file:{}?{options}", percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(uri, flags)?;
    database.busy_timeout(Duration::from_secs(5))?;
    if has_log && !has_index {
        database.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    }
    Ok(database)
}

/// Whether there is such a table. A view could compute anything, and does not count.
pub(super) fn has_table(database: &Connection, name: &str) -> rusqlite::Result<bool> {
    database.prepare("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?")?.exists([name])
}

/// What the database adds to the settings.
#[derive(Default)]
pub(super) struct Summary {
    pub is_second_version: bool,
    pub saved: Vec<Saved>,
    pub directories: Vec<String>,
}

/// An "always" of version 2.
pub(super) struct Saved {
    /// The database and the project, which stand for a file.
    pub place: String,
    pub worktree: String,
    pub action: String,
    pub resource: String,
}

impl Summary {
    /// A database that cannot be read adds nothing here. The scan of the history reports it.
    pub fn of(machine: &Machine) -> Arc<Self> {
        machine.cached("", || {
            let mut summary = Self::default();
            for file in paths(machine) {
                machine.locate(&file).filter(|native| native.is_file()).map(|native| summary.add(&file, &native));
            }
            summary
        })
    }

    fn add(&mut self, file: &str, native: &Path) -> rusqlite::Result<()> {
        let database = open(native)?;
        let mut projects = database.prepare("SELECT worktree FROM project WHERE worktree != '/'")?;
        self.directories
            .extend(projects.query_map([], |row| row.get::<_, String>(0))?.flatten().map(|it| path::resolve("/", &it)));
        if has_table(&database, "session_v2")? {
            self.is_second_version = true;
            let query = "SELECT project.id, worktree, action, resource FROM permission JOIN project ON project.id = project_id ORDER BY permission.id";
            let mut saved = database.prepare(query)?;
            let rows = saved.query_map([], |row| {
                let place = format!("{file}#{:.8}", row.get::<_, String>(0)?);
                Ok(Saved {
                    place,
                    worktree: path::resolve("/", &row.get::<_, String>(1)?),
                    action: row.get(2)?,
                    resource: row.get(3)?,
                })
            })?;
            self.saved.extend(rows.flatten());
        }
        Ok(())
    }
}
