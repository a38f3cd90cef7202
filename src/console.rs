//! All that is printed for the person, kept out of the way of dialogs.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pi_bridge_protocol::text::visible_lines;
use tempfile::SpooledTempFile;

use crate::platform;
use crate::terminal::fit;

/// Held output past this size moves to a temporary file.
const HELD_IN_MEMORY_BYTES: usize = 256 * 1024;

/// Says what went wrong on stderr, when no dialog can be open.
pub(crate) fn complain(message: impl Display) {
    _ = writeln!(io::stderr(), "pi-bridge: {}", visible_lines(&message.to_string()));
}

/// Prints a result on stdout. A reader that has seen enough, such as `head`, is no failure.
pub(crate) fn print(text: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// The terminal if we own it, and otherwise stderr. Clones share it.
#[derive(Clone)]
pub(crate) struct Console {
    state: Arc<Mutex<State>>,
    stdout_is_sink: bool,
    stderr_is_sink: bool,
}

struct State {
    sink: Box<dyn Write + Send>,
    holds: usize,
    held: Held,
    is_mid_line: bool,
    /// Rows that stay under all other output, such as progress.
    status: Vec<String>,
    status_rows_drawn: usize,
}

impl Console {
    pub(crate) fn new(terminal: Option<File>) -> Self {
        let stderr_is_terminal = platform::is_our_terminal(&io::stderr());
        let stdout_is_sink =
            platform::is_our_terminal(&io::stdout()) && (terminal.is_some() || stderr_is_terminal);
        let stderr_is_sink = terminal.is_none() || stderr_is_terminal;
        let sink: Box<dyn Write + Send> = match terminal {
            Some(terminal) => Box::new(terminal),
            None => Box::new(io::stderr()),
        };
        let (held, status) = (Held::default(), Vec::new());
        let state = State { sink, holds: 0, held, is_mid_line: false, status, status_rows_drawn: 0 };
        Self { state: Arc::new(Mutex::new(state)), stdout_is_sink, stderr_is_sink }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Passes on bytes as they are.
    pub(crate) fn write(&self, bytes: &[u8]) {
        self.state().write(bytes);
    }

    /// A line of its own for the person. The caller has made it safe.
    pub(crate) fn tell(&self, line: impl Display) {
        let mut state = self.state();
        let start = if state.is_mid_line { "\n" } else { "" };
        state.write(format!("{start}{line}\n").as_bytes());
    }

    /// Ends the line, if one is unfinished.
    pub(crate) fn end_line(&self) {
        let mut state = self.state();
        if state.is_mid_line {
            state.write(b"\n");
        }
    }

    /// A line on stderr, wherever that goes. The caller has made it safe.
    pub(crate) fn log(&self, line: impl Display) {
        if self.stderr_is_sink { self.tell(line) } else { _ = writeln!(io::stderr(), "{line}") }
    }

    pub(crate) fn warn(&self, message: impl Display) {
        self.log(format_args!("pi-bridge: {}", visible_lines(&message.to_string())));
    }

    /// A line on stdout, wherever that goes. The caller has made it safe.
    pub(crate) fn result(&self, line: impl Display) -> io::Result<()> {
        if self.stdout_is_sink {
            self.tell(line);
            return Ok(());
        }
        writeln!(io::stdout(), "{line}")
    }

    /// Replaces the rows that stay at the bottom.
    pub(crate) fn set_status(&self, rows: Vec<String>) {
        let mut state = self.state();
        state.status = rows;
        state.write(b"");
    }

    /// Holds back all output until the guard is dropped, and then prints it.
    pub(crate) fn hold(&self) -> Hold {
        let mut state = self.state();
        let erase = state.erase_status();
        _ = state.sink.write_all(erase.as_bytes());
        state.holds += 1;
        Hold(self.clone())
    }
}

impl State {
    /// Errors are ignored: a terminal that has gone must not stop the work.
    fn write(&mut self, bytes: &[u8]) {
        self.is_mid_line = bytes.last().map_or(self.is_mid_line, |&byte| byte != b'\n');
        if self.holds > 0 {
            return self.held.push(bytes);
        }
        let (erase, status) = (self.erase_status(), self.draw_status());
        _ = self.sink.write_all(&[erase.as_bytes(), bytes, status.as_bytes()].concat());
    }

    fn erase_status(&mut self) -> String {
        match std::mem::take(&mut self.status_rows_drawn) {
            0 => String::new(),
            rows => format!("\r\x1b[{rows}A\x1b[J"),
        }
    }

    fn draw_status(&mut self) -> String {
        if self.status.is_empty() || self.is_mid_line {
            return String::new();
        }
        // Rows that wrapped or scrolled away could not be erased.
        let (width, height) = crossterm::terminal::size().ok().filter(|size| size.0 > 0).unwrap_or((80, 24));
        self.status_rows_drawn = self.status.len().min(usize::from(height).saturating_sub(1));
        self.status[..self.status_rows_drawn]
            .iter()
            .map(|row| fit(row, usize::from(width) - 1) + "\n")
            .collect()
    }
}

pub(crate) struct Hold(Console);

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.holds -= 1;
        if state.holds == 0 {
            _ = std::mem::take(&mut state.held).copy_to(&mut state.sink);
            state.write(b"");
        }
    }
}

struct Held {
    spool: SpooledTempFile,
    /// What came after the disk refused more.
    overflow: Vec<u8>,
}

impl Default for Held {
    fn default() -> Self {
        Self { spool: SpooledTempFile::new(HELD_IN_MEMORY_BYTES), overflow: Vec::new() }
    }
}

impl Held {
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
