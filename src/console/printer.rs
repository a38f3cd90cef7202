//! One output stream, written by a thread of its own so that a stalled reader stalls no request.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::terminal::fit;

/// How much output may wait to be printed. Past it, writers must wait and lines are left out.
const BACKLOG_BYTES: usize = 16 << 20;

/// How often a flush asks whether to give up.
const FLUSH_STEP: Duration = Duration::from_millis(100);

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
    backlog: Option<Vec<u8>>,
    /// What was written before the latest pause, and so still goes out.
    ahead: Option<Vec<u8>>,
    /// How much of the backlog is lines, whose writers can't be made to wait.
    line_bytes: usize,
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
            if state.line_bytes <= BACKLOG_BYTES {
                state.line_bytes += line.len();
                let is_full = state.line_bytes > BACKLOG_BYTES;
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
                let backlog = state.take_backlog();
                state.ahead.get_or_insert_default().extend(backlog);
            }
            state.pauses += 1;
        });
        self.flush(|| false);
        Pause(self.clone())
    }

    pub(super) fn flush(&self, mut give_up: impl FnMut() -> bool) {
        let is_busy = |state: &mut State| state.is_printing || state.has_work();
        while self
            .0
            .changed
            .wait_timeout_while(self.wait_while(|_| false), FLUSH_STEP, is_busy)
            .is_ok_and(|(_, wait)| wait.timed_out())
            && !give_up()
        {}
    }

    pub(super) fn is_full(&self) -> bool {
        self.wait_while(|_| false).is_full()
    }

    pub(super) fn await_room(&self) {
        drop(self.wait_while(|state| state.is_full()));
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
            let ahead = state.ahead.take().unwrap_or_default();
            let is_paused = state.pauses > 0;
            let backlog = if is_paused { Vec::new() } else { state.take_backlog() };
            let status = if is_paused || state.is_mid_line { Vec::new() } else { fitted(&state.status) };
            state.is_printing = true;
            drop(state);

            // Errors are ignored: a terminal that has gone must not stop the work.
            if status_rows > 0 {
                _ = write!(sink, "\r\x1b[{status_rows}A\x1b[J");
            }
            _ = sink.write_all(&ahead).and_then(|()| sink.write_all(&backlog));
            _ = sink.write_all(status.concat().as_bytes()).and_then(|()| sink.flush());
            status_rows = status.len();
            self.change(|state| state.is_printing = false);
        }
    }
}

impl State {
    fn push(&mut self, bytes: &[u8]) {
        self.is_mid_line = bytes.last().map_or(self.is_mid_line, |&byte| byte != b'\n');
        self.backlog.get_or_insert_default().extend(bytes);
    }

    fn take_backlog(&mut self) -> Vec<u8> {
        self.line_bytes = 0;
        self.backlog.take().unwrap_or_default()
    }

    fn is_full(&self) -> bool {
        self.backlog.as_ref().is_some_and(|backlog| backlog.len() > BACKLOG_BYTES)
    }

    fn has_work(&self) -> bool {
        self.ahead.is_some() || (self.pauses == 0 && self.backlog.is_some())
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
