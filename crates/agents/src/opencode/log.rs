//! OpenCode's history: the tables of versions 1 and 2, and the JSON files that came before.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use leastwise_files::is_absent;
use leastwise_model::path;
use rusqlite::{Connection, OptionalExtension};

use super::OpenCode;
use super::database::{has_table, open};
use super::parts::{self, Message};
use crate::Agent;
use crate::history::compression::{get_original_path, is_compressed, open_decompressed, read_decompressed};
use crate::history::json::{Json, Outline};
use crate::history::{Circumstances, DamageKind, Log, LogReader, Sink};

/// How far a subagent's ancestry is followed.
const DEEPEST_SUBAGENT: usize = 32;

/// Reads `opencode*.db`, and each session below `storage/session/`.
pub(super) struct Store;

fn is_database(file: &Path) -> bool {
    get_original_path(file).extension().is_none_or(|extension| extension != "json")
}

impl LogReader for Store {
    fn agent(&self) -> &'static str {
        OpenCode.name()
    }

    fn is_log(&self, path: &Path) -> bool {
        let is_session = path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("session"));
        path.extension().is_some_and(|it| it == "db" || it == "sqlite" || it == "json" && is_session)
    }

    fn splits(&self, log: &Log) -> bool {
        is_database(&log.path)
    }

    fn read(&self, log: &Log, bytes: Range<u64>, sink: &mut Sink<'_>) -> io::Result<()> {
        if !is_database(&log.path) {
            return read_files(log, sink);
        }
        // SQLite needs random access. The temporary file has mode 0600, and is deleted when dropped.
        let mut decompressed = is_compressed(&log.path).then(tempfile::NamedTempFile::new).transpose()?;
        if let Some(file) = &mut decompressed {
            io::copy(&mut open_decompressed(&log.path)?, file)?;
        }
        let database = open(decompressed.as_ref().map_or(&log.path, |file| file.path())).map_err(io::Error::other)?;
        read_tables(&database, log, &bytes, sink).map_err(io::Error::other)
    }
}

/// Calls `visit` with the record in `text`, and counts it as damaged if it is none.
fn visit_record(text: &[u8], outline: &mut Outline, sink: &mut Sink<'_>, visit: impl FnOnce(Json<'_>, &mut Sink<'_>)) {
    let document = outline.of(text);
    if let Some(record) = document.records().next() {
        visit(record, sink);
    }
    let is_intact = !document.is_broken() && !text.is_empty();
    if !is_intact {
        sink.damage(DamageKind::Invalid);
    }
    sink.count_line(text.len(), is_intact);
    sink.note_record(true);
}

/// The rows that stand for `bytes`: the same share of the table as those are of the file.
fn share(database: &Connection, log: &Log, table: &'static str, bytes: &Range<u64>) -> rusqlite::Result<[i64; 2]> {
    /// Each piece must divide by the same number, though OpenCode may be adding rows.
    static LAST_ROWS: Mutex<BTreeMap<(PathBuf, &str), i64>> = Mutex::new(BTreeMap::new());
    let last = database.query_row(&format!("SELECT ifnull(max(rowid), 0) FROM {table}"), [], |row| row.get(0))?;
    let last =
        *LAST_ROWS.lock().unwrap_or_else(PoisonError::into_inner).entry((log.path.clone(), table)).or_insert(last);
    Ok([bytes.start, bytes.end].map(|at| (i128::from(last) * i128::from(at) / i128::from(log.bytes)) as i64))
}

/// The sessions of one table. A session's rows mostly stand together, so only the latest is kept.
struct Sessions<'a> {
    query: rusqlite::Statement<'a>,
    current: String,
    directory: String,
}

impl<'a> Sessions<'a> {
    fn new(database: &'a Connection, table: &str) -> rusqlite::Result<Self> {
        let query = database.prepare(&format!("SELECT parent_id, directory, version FROM {table} WHERE id = ?"))?;
        Ok(Self { query, current: String::new(), directory: String::new() })
    }

    /// Makes `id` the session of the rows that follow, and returns its directory.
    fn enter(&mut self, id: &str, sink: &mut Sink<'_>) -> rusqlite::Result<&str> {
        if self.current != id {
            let mut find =
                |id: &str| self.query.query_row([id], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?))).optional();
            let found = circumstances(id, &mut find)?;
            (self.current, self.directory) = (id.to_owned(), found.project.clone());
            sink.enter(found);
        }
        Ok(&self.directory)
    }
}

/// A session's parent, directory and version.
type Session = (Option<String>, String, String);

fn circumstances<E>(id: &str, find: &mut impl FnMut(&str) -> Result<Option<Session>, E>) -> Result<Circumstances, E> {
    let (mut parent, directory, version) = find(id)?.unwrap_or_default();
    let project = if directory.is_empty() { directory } else { path::resolve("/", &directory) };
    let mut found = Circumstances {
        session: id.to_owned(),
        cwd: project.clone(),
        project,
        version,
        subagent: parent.is_some(),
        in_app: false,
    };
    for _ in 0..DEEPEST_SUBAGENT {
        let Some(id) = parent else { break };
        parent = find(&id)?.and_then(|session| session.0);
        found.session = id;
    }
    Ok(found)
}

fn read_tables(database: &Connection, log: &Log, bytes: &Range<u64>, sink: &mut Sink<'_>) -> rusqlite::Result<()> {
    let mut outline = Outline::default();
    // One transaction, so that each lookup does not lock the file anew.
    database.execute_batch("PRAGMA cache_size = 256; BEGIN")?;
    let (has_version_1, has_version_2) = (has_table(database, "part")?, has_table(database, "session_v2")?);
    if !has_version_1 && !has_version_2 {
        sink.damage(DamageKind::Unreadable("it has neither a `part` nor a `session_v2` table".to_owned()));
    }
    if has_version_1 {
        let mut sessions = Sessions::new(database, "session")?;
        let mut messages = database.prepare("SELECT data FROM message WHERE id = ?")?;
        let mut query =
            database.prepare("SELECT session_id, message_id, data FROM part WHERE rowid > ? AND rowid <= ?")?;
        let mut rows = query.query(share(database, log, "part", bytes)?)?;
        let (mut message_id, mut message, mut message_outline) =
            (String::new(), Message::default(), Outline::default());
        while let Some(row) = rows.next()? {
            sink.next_line();
            let (session, id) = (row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?);
            let mut failure = Ok(());
            visit_record(row.get_ref(2)?.as_bytes().unwrap_or_default(), &mut outline, sink, |part, sink| {
                if !parts::is_wanted(part, sink) {
                    return;
                }
                if message_id != id {
                    id.clone_into(&mut message_id);
                    failure = sessions.enter(session, sink).and_then(|directory| {
                        let read = |text: &[u8]| {
                            message_outline.of(text).records().next().map(|it| Message::read(it, directory))
                        };
                        let found = messages
                            .query_row([id], |row| Ok(row.get_ref(0)?.as_bytes().ok().and_then(read)))
                            .optional()?;
                        message = found
                            .flatten()
                            .unwrap_or_else(|| Message { directory: directory.to_owned(), ..Message::default() });
                        sink.set_mode(message.mode());
                        Ok(())
                    });
                }
                parts::read(part, &message, sink);
            });
            failure?;
        }
    }
    if has_version_2 {
        let mut sessions = Sessions::new(database, "session_v2")?;
        let mut query =
            database.prepare("SELECT session_id, type, data FROM session_message WHERE rowid > ? AND rowid <= ?")?;
        let mut rows = query.query(share(database, log, "session_message", bytes)?)?;
        while let Some(row) = rows.next()? {
            sink.next_line();
            let (directory, kind) = (sessions.enter(row.get_ref(0)?.as_str()?, sink)?, row.get_ref(1)?.as_str()?);
            visit_record(row.get_ref(2)?.as_bytes().unwrap_or_default(), &mut outline, sink, |json, sink| {
                let content = json.get("content").into_iter().flat_map(Json::items);
                let mut message = None;
                for part in content.chain((kind == "user").then_some(json)) {
                    if parts::is_wanted(part, sink) {
                        let read = || Message { is_users: kind == "user", ..Message::read(json, directory) };
                        let message = message.get_or_insert_with(read);
                        sink.set_mode(message.mode());
                        parts::read(part, message, sink);
                    }
                }
            });
        }
    }
    Ok(())
}

/// The JSON files in `folder`, by name, which is by time. Links are not followed.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::symlink_metadata(folder) {
        Err(error) if is_absent(&error) => return Ok(Vec::new()),
        Ok(facts) if !facts.is_dir() => return Err(io::Error::other("a folder of its messages is a link or a file")),
        facts => facts?,
    };
    let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    let mut files: Vec<_> =
        entries.iter().filter(|it| it.file_type().is_ok_and(|it| it.is_file())).map(fs::DirEntry::path).collect();
    files.retain(|file| !is_database(file));
    files.sort_unstable();
    Ok(files)
}

fn read_files(log: &Log, sink: &mut Sink<'_>) -> io::Result<()> {
    let (session_file, session) = (&*log.path, log.get_file_stem());
    let storage = session_file.ancestors().nth(3).unwrap_or(session_file);
    let below =
        |kind: &str, owner: &Path| storage.join(kind).join(get_original_path(owner).file_stem().unwrap_or_default());
    let mut outline = Outline::default();
    let mut find = |id: &str| -> io::Result<Option<Session>> {
        let text = if id == session {
            read_decompressed(session_file)?
        } else {
            let name =
                session_file.file_name().unwrap_or_default().to_string_lossy().replacen(&session, path::name(id), 1);
            let parent_file = Some(session_file.with_file_name(name)).filter(|file| file.is_file());
            parent_file.and_then(|file| read_decompressed(&file).ok()).unwrap_or_default()
        };
        let field = |json: Json<'_>, key| json.text_of(key).map(String::from);
        let read = |json: Json<'_>| {
            Some((field(json, "parentID"), field(json, "directory")?, field(json, "version").unwrap_or_default()))
        };
        Ok(outline.of(&text).records().next().and_then(read))
    };
    let circumstances = circumstances(&session, &mut find)?;
    sink.enter(circumstances.clone());
    for file in files_in(&below("message", session_file))? {
        let mut message = Message::default();
        sink.next_line();
        visit_record(&read_decompressed(&file)?, &mut outline, sink, |json, _| {
            message = Message::read(json, &circumstances.project)
        });
        sink.set_mode(message.mode());
        for file in files_in(&below("part", &file))? {
            visit_record(&read_decompressed(&file)?, &mut outline, sink, |part, sink| {
                parts::read(part, &message, sink)
            });
        }
    }
    Ok(())
}
