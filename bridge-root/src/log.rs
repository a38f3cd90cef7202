//! The record of decisions: a JSON line per ended request, written by a thread of its own.

use std::fs::{File, OpenOptions};
use std::io::{self, IoSlice, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use pi_bridge_core::{Writer, files};
use pi_bridge_protocol::text::{is_visible, visible_json};
use pi_bridge_protocol::{AgentPath, ErrorCode, Outcome, Payload};
use serde::Serialize;

use crate::ending::Ending;
use crate::{Request, millis};

pub(crate) const VERSION: u32 = 1;

/// While this much waits to be written, the root takes no new request.
pub(crate) const BACKLOG_BYTES: usize = 256 << 20;

/// The fields before the payload, which may be megabytes and so is written from where it is.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    version: u32,
    time: String,
    /// As `pending` lists it.
    id: String,
    host: Option<&'a str>,
    cwd: Option<&'a str>,
    agent_path: &'a AgentPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    content_type: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tail<'a> {
    outcome: Outcome,
    reply: Option<Payload>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_code: Option<ErrorCode>,
    decided_by: Option<String>,
    rule: Option<&'a str>,
    always: bool,
    answerer: Option<&'a str>,
    waited_ms: u64,
}

struct Entry {
    request: Request,
    ending: Ending,
    time: SystemTime,
    waited: Duration,
    host: Option<String>,
    then: Box<dyn FnOnce() + Send>,
}

pub(crate) struct Log {
    /// Bounded by [`Self::is_full`].
    writer: Writer<Entry>,
    /// The root's id among the hosts, once it has one.
    pub(crate) host: OnceLock<String>,
}

impl Log {
    /// It blocks, for as long as a pipe has no reader.
    pub(crate) fn open(path: &Path, warn: impl Fn(&str) + Send + 'static) -> io::Result<Self> {
        let mut file = LogFile::open(path)?;
        let writer = Writer::spawn(move |entries: Vec<Entry>| {
            for entry in entries {
                if let Some(warning) = file.append(&entry) {
                    warn(&warning);
                }
                (entry.then)();
            }
        });
        Ok(Self { writer, host: OnceLock::new() })
    }

    /// Queues a line, and calls `then` once it is written or has failed to be.
    pub(crate) fn record(&self, request: Request, ending: Ending, then: impl FnOnce() + Send + 'static) {
        let reply = ending.result.as_ref().map_or(0, |reply| reply.as_str().len());
        let bytes =
            request.payload().as_str().len() + request.last_message().map_or(0, str::len) + reply + 1024;
        let entry = Entry {
            time: SystemTime::now(),
            waited: request.waited(),
            request,
            ending,
            host: self.host.get().cloned(),
            then: Box::new(then),
        };
        self.writer.send(entry, bytes);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.writer.backlog() > BACKLOG_BYTES
    }

    /// Returns once what is queued now has been written. Cancel safe.
    pub(crate) async fn flushed(&self) {
        self.writer.flushed().await;
    }

    /// The same, where nothing can be awaited.
    pub(crate) fn flush_within(&self, patience: Duration) {
        self.writer.flush_within(patience);
    }
}

struct LogFile {
    file: File,
    path: PathBuf,
    /// The file may end in half a line, which the next must not continue.
    is_torn: bool,
    is_failing: bool,
}

impl LogFile {
    fn open(path: &Path) -> io::Result<Self> {
        let file = files::open_private(OpenOptions::new().append(true).create(true), path)?;
        let is_torn = file.metadata()?.is_file() && last_byte(path).is_ok_and(|byte| byte != b'\n');
        Ok(Self { file, path: path.into(), is_torn, is_failing: false })
    }

    /// The first failure of a run returns a warning.
    fn append(&mut self, Entry { request, ending, time, waited, host, .. }: &Entry) -> Option<String> {
        let host = host.as_deref();
        let head = one_line(&Payload::of(&Head {
            version: VERSION,
            time: humantime::format_rfc3339_millis(*time).to_string(),
            id: host.map_or_else(|| request.id().to_string(), |host| format!("{host}-{}", request.id())),
            host,
            cwd: request.meta().cwd.as_deref(),
            agent_path: request.agent_path(),
            label: request.label(),
            content_type: request.content_type(),
        }));
        let tail = one_line(&Payload::of(&Tail {
            outcome: ending.outcome(request),
            reply: ending.result.as_ref().ok().filter(|_| !request.is_secret()).cloned(),
            error_code: ending.result.as_ref().err().map(|failure| failure.code),
            decided_by: ending.by.map(|by| by.to_string()),
            rule: ending.rule.as_deref(),
            always: ending.is_always,
            answerer: ending.answerer(),
            waited_ms: millis(*waited),
        }));
        let (head, payload, tail) = (head.as_str(), one_line(request.payload()), tail.as_str());
        let start = if self.is_torn { "\n" } else { "" };
        let parts =
            [start, &head[..head.len() - 1], r#","payload":"#, payload.as_str(), ",", &tail[1..], "\n"];

        let error = self.write(parts).err();
        self.is_torn = error.is_some();
        let was_failing = std::mem::replace(&mut self.is_failing, error.is_some());
        let error = error.filter(|_| !was_failing)?;
        Some(format!(
            "decisions are going unrecorded: can't write to the log {}: {error}",
            self.path.display()
        ))
    }

    /// In one call, so that the lines of roots that share the file are never spliced.
    fn write<const N: usize>(&mut self, parts: [&str; N]) -> io::Result<()> {
        if cfg!(windows) {
            return self.file.write_all(parts.concat().as_bytes());
        }
        let mut slices = parts.map(|part| IoSlice::new(part.as_bytes()));
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match self.file.write_vectored(rest) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut rest, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// The same value, on one line that is safe to print.
fn one_line(json: &Payload) -> Payload {
    let compact = json.compact();
    if is_visible(compact.as_str()) {
        return compact;
    }
    let escaped = String::from(visible_json(compact.as_str()));
    let whole = 0..escaped.len();
    Payload::within(escaped, whole)
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte)?;
    Ok(byte[0])
}
