//! The console, behind the same interface as a Unix terminal.

#![expect(clippy::unused_self, clippy::unnecessary_wraps, reason = "the signatures are shared with Unix")]

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossterm::terminal;
use tokio::sync::mpsc;

use super::console_windows::ConsoleReader;
use super::keys::{Input, Timed, from_console};

/// How often the reader looks whether it should stop.
const STOP_TIME: Duration = Duration::from_millis(50);

/// A paste's keys come closer together than this, and a person's don't.
const BURST_TIME: Duration = Duration::from_millis(5);

pub(crate) struct Tty {
    pub(crate) file: File,
}

/// Crossterm remembers them.
pub(crate) struct Modes;

impl Tty {
    pub(crate) fn new(file: File) -> io::Result<Self> {
        Ok(Self { file })
    }

    pub(crate) fn size(&self) -> io::Result<(u16, u16)> {
        terminal::size()
    }

    /// A console has no background. An error means that it has gone.
    pub(crate) fn is_foreground(&self) -> io::Result<bool> {
        self.size().map(|_| true)
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        false
    }

    pub(crate) fn enter_raw_mode(&self) -> io::Result<Modes> {
        terminal::enable_raw_mode().map(|()| Modes)
    }

    pub(crate) fn restore(&self, _: &Modes) {
        _ = terminal::disable_raw_mode();
    }

    pub(crate) fn suspend() {}
}

/// What it reads first counts as typed at `typed_at`, if there is one.
fn read_keys(
    mut console: ConsoleReader,
    inputs: &mpsc::Sender<Timed>,
    mut typed_at: Option<Instant>,
) -> io::Result<()> {
    while !inputs.is_closed() {
        let (mut keys, mut is_resized, mut patience) = (Vec::new(), false, STOP_TIME);
        while console.wait(std::mem::replace(&mut patience, BURST_TIME))? {
            match console.read()? {
                Some(Input::Key(key)) => keys.push(key),
                other => is_resized |= other == Some(Input::Resize),
            }
        }
        let at = typed_at.take().unwrap_or_else(Instant::now);
        for input in from_console(keys).into_iter().chain(is_resized.then_some(Input::Resize)) {
            inputs.blocking_send((input, at)).map_err(io::Error::other)?;
        }
    }
    Ok(())
}

/// Reads keys on a thread, until it is dropped.
pub(crate) struct Keyboard {
    inputs: mpsc::Receiver<Timed>,
    reader: Option<JoinHandle<()>>,
}

impl Keyboard {
    pub(crate) fn new(_: Arc<Tty>) -> io::Result<Self> {
        let (sender, inputs) = mpsc::channel(1024);
        // The thread may first run after a dialog is drawn, and what waits now wasn't typed at that.
        let console = ConsoleReader::open()?;
        let typed_at = console.wait(Duration::ZERO)?.then(Instant::now);
        let reader = std::thread::Builder::new()
            .name("keys".into())
            .spawn(move || _ = read_keys(console, &sender, typed_at))?;
        Ok(Self { inputs, reader: Some(reader) })
    }

    /// `None` means that the console must be taken anew. Cancel safe.
    pub(crate) async fn next(&mut self) -> Option<Timed> {
        self.inputs.recv().await
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.inputs.close();
        _ = self.reader.take().map(JoinHandle::join);
    }
}
