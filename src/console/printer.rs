//! One output stream, which a dialog can hold back and which keeps some rows of status at its bottom.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pi_bridge_core::Writer;

use crate::terminal::fit;

/// How much output may wait to be printed. Past it, writers must wait and lines are left out.
const BACKLOG_BYTES: usize = 16 << 20;

/// How often a flush asks whether to give up.
const FLUSH_STEP: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(super) struct Printer(Arc<Shared>);

struct Shared {
    writer: Writer<Output>,
    /// How much of what waits is lines, whose writers can't be made to wait.
    line_bytes: Arc<AtomicUsize>,
    state: Mutex<State>,
    resumed: Condvar,
}

#[derive(Default)]
struct State {
    pauses: usize,
    /// What was written during the pause.
    held: Output,
    is_mid_line: bool,
    status: Arc<[String]>,
}

#[derive(Default)]
struct Output {
    text: Vec<u8>,
    line_bytes: usize,
    /// The rows to draw under the text, until the next output.
    status: Arc<[String]>,
}

impl Printer {
    pub(super) fn new(sink: impl Write + Send + 'static) -> Self {
        let line_bytes = Arc::<AtomicUsize>::default();
        let writer = Writer::spawn(print_to(sink, Arc::clone(&line_bytes)));
        Self(Arc::new(Shared { writer, line_bytes, state: Mutex::default(), resumed: Condvar::new() }))
    }

    pub(super) fn write(&self, bytes: &[u8]) {
        self.push(&mut self.state(), bytes);
    }

    /// Past a bound it leaves lines out, since a child can cause any number of them.
    pub(super) fn line(&self, line: impl Display) {
        let mut state = self.state();
        let unread = self.0.line_bytes.load(Ordering::Relaxed);
        if unread > BACKLOG_BYTES {
            return;
        }
        let mut line = format!("{}{line}\n", if state.is_mid_line { "\n" } else { "" });
        if unread + line.len() > BACKLOG_BYTES {
            line.push_str("pi-bridge: lines are left out here, past the limit of 16 MiB unread\n");
        }
        self.0.line_bytes.fetch_add(line.len(), Ordering::Relaxed);
        state.held.line_bytes += line.len();
        self.push(&mut state, line.as_bytes());
    }

    pub(super) fn end_line(&self) {
        let mut state = self.state();
        if state.is_mid_line {
            self.push(&mut state, b"\n");
        }
    }

    pub(super) fn set_status(&self, rows: Vec<String>) {
        let mut state = self.state();
        state.status = rows.into();
        self.push(&mut state, b"");
    }

    /// What was written before still goes out, and the status is taken down.
    pub(super) fn pause(&self) -> Pause {
        let mut state = self.state();
        state.pauses += 1;
        self.0.writer.send(Output::default(), 0);
        drop(state);
        self.flush(|| false);
        Pause(self.clone())
    }

    pub(super) fn flush(&self, mut give_up: impl FnMut() -> bool) {
        while !self.0.writer.flush_within(FLUSH_STEP) && !give_up() {}
    }

    pub(super) fn is_full(&self) -> bool {
        self.state().held.text.len() + self.0.writer.backlog() > BACKLOG_BYTES
    }

    /// Blocks while a pause holds all that it may.
    pub(super) fn await_room(&self) {
        drop(self.0.resumed.wait_while(self.state(), |state| state.held.text.len() > BACKLOG_BYTES));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, state: &mut State, bytes: &[u8]) {
        if let Some(&last) = bytes.last() {
            state.is_mid_line = last != b'\n';
        }
        state.held.text.extend(bytes);
        if state.pauses == 0 {
            let mut output = std::mem::take(&mut state.held);
            if !state.is_mid_line {
                output.status = Arc::clone(&state.status);
            }
            let bytes = output.text.len() + size_of::<Output>();
            self.0.writer.send(output, bytes);
        }
    }
}

/// Errors are ignored: a terminal that has gone must not stop the work.
fn print_to(sink: impl Write, line_bytes: Arc<AtomicUsize>) -> impl FnMut(Vec<Output>) {
    // Buffered, so that the status is erased and drawn again in one write.
    let mut sink = io::BufWriter::new(sink);
    let mut status_rows = 0;
    move |outputs| {
        if status_rows > 0 {
            _ = write!(sink, "\r\x1b[{status_rows}A\x1b[J");
        }
        for output in &outputs {
            _ = sink.write_all(&output.text);
            line_bytes.fetch_sub(output.line_bytes, Ordering::Relaxed);
        }
        let status = outputs.last().map(|last| fitted(&last.status)).unwrap_or_default();
        _ = sink.write_all(status.concat().as_bytes()).and_then(|()| sink.flush());
        status_rows = status.len();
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
        let mut state = self.0.state();
        state.pauses -= 1;
        self.0.push(&mut state, b"");
        self.0.0.resumed.notify_all();
    }
}
