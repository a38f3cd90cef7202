//! One output stream, written by a thread of its own so that a stalled reader stalls no request.

use std::fmt::Display;
use std::io::{self, Seek, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use pi_bridge_protocol::limits::UNREAD_EVENT_BYTES;
use tempfile::SpooledTempFile;

use crate::terminal::fit;

/// Output that waits past this size moves to a temporary file.
const IN_MEMORY_BYTES: usize = 256 * 1024;

#[derive(Clone)]
pub(super) struct Printer(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The thread takes it, when the first output starts the thread.
    sink: Option<Box<dyn Write + Send>>,
    /// What waits to be printed. Even an empty one has the status drawn again.
    backlog: Option<Backlog>,
    /// What was written before the latest pause, and so still goes out.
    ahead: Vec<Backlog>,
    is_printing: bool,
    pauses: usize,
    is_mid_line: bool,
    /// Rows that stay under all other output, such as progress.
    status: Vec<String>,
}

impl Printer {
    pub(super) fn new(sink: impl Write + Send + 'static) -> Self {
        let state = State { sink: Some(Box::new(sink)), ..State::default() };
        Self(Arc::new(Shared { state: Mutex::new(state), changed: Condvar::new() }))
    }

    pub(super) fn write(&self, bytes: &[u8]) {
        self.change(|state| state.push(bytes));
    }

    /// Past a bound it leaves lines out, since a child can cause any number of them.
    pub(super) fn line(&self, line: impl Display) {
        self.change(|state| {
            let line = format!("{}{line}\n", if state.is_mid_line { "\n" } else { "" });
            let backlog = state.backlog.get_or_insert_default();
            if backlog.line_bytes <= UNREAD_EVENT_BYTES {
                backlog.line_bytes += line.len();
                let is_full = backlog.line_bytes > UNREAD_EVENT_BYTES;
                state.push(line.as_bytes());
                if is_full {
                    state.push(b"pi-bridge: lines are left out here, past the limit of 16 MiB unread\n");
                }
            }
        });
    }

    pub(super) fn end_line(&self) {
        self.change(|state| state.push(if state.is_mid_line { b"\n" } else { b"" }));
    }

    pub(super) fn set_status(&self, rows: Vec<String>) {
        self.change(|state| {
            state.status = rows;
            state.push(b"");
        });
    }

    pub(super) fn pause(&self) -> Pause {
        self.change(|state| {
            if state.pauses == 0 {
                state.ahead.push(state.backlog.take().unwrap_or_default());
            }
            state.pauses += 1;
        });
        self.flush();
        Pause(self.clone())
    }

    pub(super) fn flush(&self) {
        drop(self.wait_while(|state| state.is_printing || state.has_work()));
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.wait_while(|_| false);
        change(&mut state);
        if let Some(sink) = state.sink.take() {
            let printer = self.clone();
            std::thread::spawn(move || printer.print_to(sink));
        }
        self.0.changed.notify_all();
    }

    fn wait_while(&self, condition: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        let state = self.0.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.0.changed.wait_while(state, condition).unwrap_or_else(PoisonError::into_inner)
    }

    fn print_to(&self, sink: impl Write) {
        // Buffered, so that the status is erased and drawn again in one write.
        let (mut sink, mut status_rows) = (io::BufWriter::new(sink), 0);
        loop {
            let mut state = self.wait_while(|state| !state.has_work());
            let mut backlogs = std::mem::take(&mut state.ahead);
            let is_paused = state.pauses > 0;
            backlogs.extend(state.backlog.take_if(|_| !is_paused));
            let status = if is_paused || state.is_mid_line { Vec::new() } else { fitted(&state.status) };
            state.is_printing = true;
            drop(state);

            // Errors are ignored: a terminal that has gone must not stop the work.
            if status_rows > 0 {
                _ = write!(sink, "\r\x1b[{status_rows}A\x1b[J");
            }
            _ = backlogs.into_iter().try_for_each(|backlog| backlog.copy_to(&mut sink));
            _ = sink.write_all(status.concat().as_bytes()).and_then(|()| sink.flush());
            status_rows = status.len();
            self.change(|state| state.is_printing = false);
        }
    }
}

impl State {
    fn push(&mut self, bytes: &[u8]) {
        self.is_mid_line = bytes.last().map_or(self.is_mid_line, |&byte| byte != b'\n');
        self.backlog.get_or_insert_default().push(bytes);
    }

    fn has_work(&self) -> bool {
        !self.ahead.is_empty() || (self.pauses == 0 && self.backlog.is_some())
    }
}

/// Rows that wrapped or scrolled away could not be erased.
fn fitted(status: &[String]) -> Vec<String> {
    if status.is_empty() {
        return Vec::new();
    }
    let (width, height) = crossterm::terminal::size().ok().filter(|size| size.0 > 0).unwrap_or((80, 24));
    let rows = status.iter().take(usize::from(height).saturating_sub(1));
    rows.map(|row| fit(row, usize::from(width) - 1) + "\n").collect()
}

pub(crate) struct Pause(Printer);

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.change(|state| {
            state.pauses -= 1;
            state.push(b"");
        });
    }
}

struct Backlog {
    spool: SpooledTempFile,
    /// What came after the disk refused more.
    overflow: Vec<u8>,
    line_bytes: usize,
}

impl Default for Backlog {
    fn default() -> Self {
        Self { spool: SpooledTempFile::new(IN_MEMORY_BYTES), overflow: Vec::new(), line_bytes: 0 }
    }
}

impl Backlog {
    fn push(&mut self, mut bytes: &[u8]) {
        while self.overflow.is_empty()
            && let Ok(written @ 1..) = self.spool.write(bytes)
        {
            bytes = &bytes[written..];
        }
        self.overflow.extend(bytes);
    }

    fn copy_to(mut self, sink: &mut impl Write) -> io::Result<()> {
        self.spool.rewind()?;
        io::copy(&mut self.spool, sink)?;
        sink.write_all(&self.overflow)
    }
}
