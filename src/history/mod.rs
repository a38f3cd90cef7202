//! What was asked and decided, in `~/.pi-bridge/history.db`. No decision waits for it, or depends on it.

mod database;
mod entry;
mod words;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use pi_bridge_agents::roster::Record;
use pi_bridge_core::Writer;
use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use pi_bridge_root::Note;
use rusqlite::ErrorCode;

use self::database::Database;
pub(crate) use self::database::{Filter, Only, Search};
pub(crate) use self::entry::{Entry, WAITING};
pub(crate) use self::words::{line, subject};

/// How long a writer waits for another, before it leaves its entries for a later one to add.
const WRITE_PATIENCE: Duration = Duration::from_millis(20);
const READ_PATIENCE: Duration = Duration::from_secs(2);

/// How long a process that is done waits for a disk that has stalled.
const LAST_ENTRIES_TIME: Duration = Duration::from_secs(1);

/// While this much waits to be written, further notes are dropped.
const BACKLOG_BYTES: usize = 64 << 20;

pub(crate) fn path() -> std::io::Result<PathBuf> {
    Ok(state_dir()?.join("history.db"))
}

pub(crate) fn is_turned_off() -> bool {
    std::env::var("PI_BRIDGE_HISTORY")
        .is_ok_and(|value| ["0", "false", "no", "off"].contains(&&*value.trim().to_lowercase()))
}

/// Writes on a thread of its own, which starts with the first note. Clones share it.
#[derive(Clone)]
pub(crate) struct History(Arc<Shared>);

struct Shared {
    writer: OnceLock<Writer<Note>>,
    host: Arc<OnceLock<String>>,
    warn: Arc<dyn Fn(String) + Send + Sync>,
}

impl History {
    /// `warn` hears of the first failure.
    pub(crate) fn new(warn: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared { writer: OnceLock::new(), host: Arc::default(), warn: Arc::new(warn) }))
    }

    pub(crate) fn set_host(&self, id: &str) {
        _ = self.0.host.set(id.into());
    }

    pub(crate) fn add(&self, note: Note) {
        if is_turned_off() {
            return;
        }
        let writer = self.0.writer.get_or_init(|| self.start());
        if writer.backlog() < BACKLOG_BYTES {
            let bytes = note.inquiry.payload().as_str().len()
                + note.inquiry.meta().last_message.as_ref().map_or(0, String::len);
            writer.send(note, bytes + 512);
        }
    }

    fn start(&self) -> Writer<Note> {
        let (host, mut warn) = (Arc::clone(&self.0.host), Some(Arc::clone(&self.0.warn)));
        Writer::spawn(move |notes: Vec<Note>| {
            let entries: Vec<_> =
                notes.iter().map(|note| Entry::new(note, host.get().map(String::as_str))).collect();
            if let Err(error) = write(&entries)
                && let Some(warn) = warn.take()
            {
                warn(format!("decisions are going unrecorded: can't write ~/.pi-bridge/history.db: {error}"));
            }
        })
    }

    /// Blocks until all is written, unless the disk has stalled.
    pub(crate) fn flush(&self) {
        if let Some(writer) = self.0.writer.get() {
            writer.flush_within(LAST_ENTRIES_TIME);
        }
    }
}

/// Records that the person has told or stopped an agent, and never the words. It blocks on the disk.
pub(crate) fn add_order(agent: &Record, verb: &str, place: &str) -> anyhow::Result<()> {
    if is_turned_off() { Ok(()) } else { write(&[Entry::of_order(agent, verb, place)]) }
}

fn write(entries: &[Entry]) -> anyhow::Result<()> {
    let path = path()?;
    let written = Database::open(&path, WRITE_PATIENCE).and_then(|mut database| {
        database.add(entries)?;
        _ = add_spooled(&mut database, &path);
        Ok(())
    });
    let is_busy = |error: &anyhow::Error| {
        let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
        matches!(
            code,
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed)
        )
    };
    match written {
        Err(error) if is_busy(&error) => {
            private_dir(&spool(&path))?;
            let file = spool(&path).join(format!("{:016x}.json", rand::random::<u64>()));
            Ok(Draft::new(&file, serde_json::to_vec(entries)?)?.replace()?)
        }
        written => written,
    }
}

/// The folder for the entries that found the database busy.
fn spool(database: &Path) -> PathBuf {
    database.with_extension("spool")
}

fn add_spooled(database: &mut Database, path: &Path) -> anyhow::Result<()> {
    let listed = fs::read_dir(spool(path)).into_iter().flatten().flatten().map(|entry| entry.path());
    let files: Vec<_> = listed.filter(|file| file.extension().is_some_and(|it| it == "json")).collect();
    if files.is_empty() {
        return Ok(());
    }
    let entries = |file: &PathBuf| serde_json::from_slice::<Vec<Entry>>(&fs::read(file).ok()?).ok();
    database.add(&files.iter().filter_map(entries).flatten().collect::<Vec<_>>())?;
    for file in files {
        _ = fs::remove_file(file);
    }
    Ok(())
}

/// Gives `take` each entry, oldest first. It blocks on the disk.
pub(crate) fn read(filter: &Filter, take: &mut dyn FnMut(Entry) -> anyhow::Result<()>) -> anyhow::Result<()> {
    reading(|database| database.read(filter, take))
}

/// It blocks on the disk.
pub(crate) fn search(search: &Search) -> anyhow::Result<Vec<Entry>> {
    reading(|database| database.search(search))
}

fn reading<T: Default>(read: impl FnOnce(&Database) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let path = path()?;
    if !path.exists() {
        return Ok(T::default());
    }
    let read = Database::open(&path, READ_PATIENCE).and_then(|mut database| {
        _ = add_spooled(&mut database, &path);
        read(&database)
    });
    match read {
        Err(error) if error.is::<rusqlite::Error>() => Err(error).with_context(|| {
            format!("can't read {}; if it is damaged, move it away, and a new one is started", path.display())
        }),
        read => read,
    }
}
