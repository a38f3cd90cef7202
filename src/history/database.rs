//! `history.db`, which any number of processes write at once.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::ensure;
use pi_bridge_core::dirs::private_dir;
use rusqlite::config::DbConfig;
use rusqlite::types::Value;
use rusqlite::{Connection, Row, TransactionBehavior, params, params_from_iter};

use super::entry::{Entry, WAITING, id_at};

/// Each brings the database from the version before it to its own.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

const KEPT_FOR: Duration = Duration::from_hours(90 * 24);

/// A process that opens the database alone reads all of the write-ahead log first, so that is kept short.
const LOG_BYTES: u64 = 128 << 10;

const COLUMNS: &str = "id, host, project, cwd, agent, type, question, tool, command, paths, url, outcome, decision, decided_by, rule, answerer, waited_ms";

/// Which entries to read.
#[derive(Default)]
pub(crate) struct Filter {
    pub(crate) since: Option<SystemTime>,
    pub(crate) project: Option<String>,
    /// Any name in the agent path, or several in a row.
    pub(crate) agent: Option<String>,
}

/// Which of the latest entries to find.
#[derive(Default)]
pub(crate) struct Search {
    /// Only those before the one with this id.
    pub(crate) before: Option<i64>,
    /// Each must be in its project, agent, question, command, paths, address or rule, in any case of A to Z.
    pub(crate) words: Vec<String>,
    pub(crate) only: Only,
    pub(crate) limit: u32,
}

#[derive(Clone, Copy, Default, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Only {
    #[default]
    All,
    /// Decided by a person.
    Person,
    Rule,
    Denied,
    Unanswered,
}

pub(super) struct Database {
    connection: Connection,
    log: PathBuf,
}

fn oldest_id() -> i64 {
    id_at(SystemTime::now() - KEPT_FOR)
}

impl Database {
    /// `patience` is how long any step waits for another process.
    pub(super) fn open(path: &Path, patience: Duration) -> anyhow::Result<Self> {
        // Closing any descriptor of the file would drop this process's locks on it, so only a new one is opened.
        if !path.exists() {
            private_dir(path.parent().unwrap_or(path))?;
            let mut options = File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            options.append(true).create(true).open(path)?;
        }
        let connection = Connection::open(path)?;
        connection.busy_timeout(patience)?;
        // A checkpoint waits for the disk, which would be most of a hook's time.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = 32")?;
        let mut database = Self { connection, log: path.with_extension("db-wal") };
        database.migrate()?;
        Ok(database)
    }

    fn migrate(&mut self) -> anyhow::Result<()> {
        let version = |connection: &Connection| {
            connection.pragma_query_value(None, "user_version", |row| row.get::<_, u16>(0)).map(usize::from)
        };
        let found = version(&self.connection)?;
        ensure!(found <= MIGRATIONS.len(), "a later version of pi-bridge has written it");
        if found < MIGRATIONS.len() {
            self.connection.pragma_update(None, "journal_mode", "WAL")?;
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (number, migration) in (1_u16..).zip(MIGRATIONS).skip(version(&transaction)?) {
                transaction.execute_batch(migration)?;
                transaction.pragma_update(None, "user_version", number)?;
            }
            transaction.commit()?;
        }
        Ok(())
    }

    /// Adds all of them or none, and drops some that are too old. An entry may be added twice, in any order.
    pub(super) fn add(&mut self, entries: &[Entry]) -> anyhow::Result<()> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for it in entries {
            let on_repeat = if it.outcome == WAITING { "IGNORE" } else { "REPLACE" };
            let paths = serde_json::to_string(&it.paths)?;
            #[rustfmt::skip]
            transaction.execute(
                &format!("INSERT OR {on_repeat} INTO entries ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
                params![
                    it.id, it.host, it.project, it.cwd, it.agent, it.content_type, it.question, it.tool, it.command, paths, it.url,
                    it.outcome, it.decision, it.decided_by, it.rule, it.answerer, it.waited_ms
                ],
            )?;
        }
        transaction.execute(
            "DELETE FROM entries WHERE id IN (SELECT id FROM entries WHERE id < ? LIMIT 1000)",
            [oldest_id()],
        )?;
        transaction.commit()?;
        if fs::metadata(&self.log).is_ok_and(|log| log.len() > LOG_BYTES) {
            // If a reader is in the way, the next writer tries again.
            _ = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        }
        Ok(())
    }

    /// Oldest first, for as long as `take` succeeds.
    pub(super) fn read(
        &self,
        filter: &Filter,
        take: &mut dyn FnMut(Entry) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut query = self.connection.prepare(&format!(
            "SELECT {COLUMNS} FROM entries WHERE id >= ?1 AND (?2 IS NULL OR project = ?2) \
             AND (?3 IS NULL OR instr('/' || agent || '/', '/' || ?3 || '/')) ORDER BY id"
        ))?;
        let first = filter.since.map_or(0, id_at).max(oldest_id());
        for entry in query.query_map(params![first, filter.project, filter.agent], entry_of)? {
            take(entry?)?;
        }
        Ok(())
    }

    /// Newest first, and only those that have ended.
    pub(super) fn search(&self, search: &Search) -> anyhow::Result<Vec<Entry>> {
        let only = match search.only {
            Only::All => "TRUE",
            Only::Person => "answerer IS NOT NULL",
            Only::Rule => {
                "answerer IS NULL AND (rule IS NOT NULL OR decided_by = 'remembered' OR decided_by LIKE 'rule %')"
            }
            Only::Denied => "decision IN ('denied', 'no')",
            Only::Unanswered => "outcome != 'answered'",
        };
        let text =
            "lower(printf('%s %s %s %s %s %s %s', project, agent, question, command, paths, url, rule))";
        let has_words = format!(" AND instr({text}, lower(?))").repeat(search.words.len());
        let mut query = self.connection.prepare(&format!(
            "SELECT {COLUMNS} FROM entries WHERE id >= ? AND id < ? AND outcome != '{WAITING}' AND {only}{has_words} \
             ORDER BY id DESC LIMIT {}",
            search.limit
        ))?;
        let ids = [oldest_id(), search.before.unwrap_or(i64::MAX)].map(Value::from);
        let values = ids.into_iter().chain(search.words.iter().cloned().map(Value::from));
        Ok(query.query_map(params_from_iter(values), entry_of)?.collect::<Result<_, _>>()?)
    }
}

fn entry_of(row: &Row<'_>) -> rusqlite::Result<Entry> {
    Ok(Entry {
        id: row.get(0)?,
        host: row.get(1)?,
        project: row.get(2)?,
        cwd: row.get(3)?,
        agent: row.get(4)?,
        content_type: row.get(5)?,
        question: row.get(6)?,
        tool: row.get(7)?,
        command: row.get(8)?,
        paths: serde_json::from_str(&row.get::<_, String>(9)?).unwrap_or_default(),
        url: row.get(10)?,
        outcome: row.get(11)?,
        decision: row.get(12)?,
        decided_by: row.get(13)?,
        rule: row.get(14)?,
        answerer: row.get(15)?,
        waited_ms: row.get(16)?,
    })
}
