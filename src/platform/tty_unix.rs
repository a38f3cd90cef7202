//! The controlling terminal. It opens all that it needs at the start, so that a root which has run out
//! of descriptors can still show a dialog.

#![allow(unsafe_code, reason = "a thread's signal mask comes only from libc")]

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use filedescriptor::{POLLIN, pollfd};
use nix::unistd::{getpgrp, getsid};
use rustix::process;
use rustix::termios::{self, LocalModes, OptionalActions, Termios};
use tokio::sync::mpsc;

use super::keys::{Decoder, Input, Timed, is_unlocking};

/// How long the rest of a key may take to follow its first byte, as over SSH.
const REST_OF_KEY_TIME: Duration = Duration::from_millis(150);

/// The modes that a password prompt or a full-screen program changes.
pub(super) const LINE_MODES: LocalModes = LocalModes::ECHO.union(LocalModes::ICANON).union(LocalModes::ISIG);

pub(crate) struct Tty {
    pub(crate) file: File,
    /// Opened apart, and never waits: another reader may take the bytes first.
    keys: File,
    usual_modes: LocalModes,
    wake: (PipeReader, PipeWriter),
}

/// The modes to go back to.
pub(crate) struct Modes(Termios);

impl Tty {
    pub(crate) fn new(file: File) -> io::Result<Self> {
        let usual_modes = termios::tcgetattr(&file)?.local_modes & LINE_MODES;
        let keys = super::open_terminal()?;
        rustix::io::ioctl_fionbio(&keys, true)?;
        Ok(Self { file, keys, usual_modes, wake: io::pipe()? })
    }

    /// Columns and rows. A terminal that a program made, as `ssh -tt` and CI runners do, may have none.
    pub(crate) fn size(&self) -> io::Result<(u16, u16)> {
        let size = termios::tcgetwinsize(&self.file)?;
        Ok(if size.ws_col == 0 || size.ws_row == 0 { (80, 24) } else { (size.ws_col, size.ws_row) })
    }

    /// An error means that the terminal has gone.
    pub(crate) fn is_foreground(&self) -> io::Result<bool> {
        super::unix::try_is_foreground(&self.file)
    }

    /// Whether some other program, such as pinentry, seems to be reading it.
    pub(crate) fn is_borrowed(&self) -> bool {
        let is_unusual = |modes: LocalModes| modes != LINE_MODES && modes != self.usual_modes;
        termios::tcgetattr(&self.file).is_ok_and(|now| is_unusual(now.local_modes & LINE_MODES))
    }

    pub(crate) fn enter_raw_mode(&self) -> io::Result<Modes> {
        let before = termios::tcgetattr(&self.file)?;
        let mut raw = before.clone();
        raw.make_raw();
        // At once and with no flush: half a line that was typed must be read, to lock the dialog.
        termios::tcsetattr(&self.file, OptionalActions::Now, &raw)?;
        Ok(Modes(before))
    }

    /// In the background the modes are the shell's, and setting them would stop this process.
    pub(crate) fn restore(&self, Modes(modes): &Modes) {
        if self.is_foreground().unwrap_or(false) {
            _ = termios::tcsetattr(&self.file, OptionalActions::Now, modes);
        }
    }

    /// Does what Ctrl-Z does outside raw mode. A session's leader has no shell to continue it.
    pub(crate) fn suspend() {
        if getsid(None).is_ok_and(|session| session != getpgrp()) {
            _ = process::kill_current_process_group(process::Signal::TSTP);
        }
    }

    /// What it reads first counts as typed at `typed_at`, if there is one.
    fn read_keys(&self, inputs: &mpsc::Sender<Timed>, mut typed_at: Option<Instant>) -> io::Result<()> {
        block_background_stop();
        let (mut decoder, mut chunk) = (Decoder::default(), [0; 4096]);
        let send = |input, at| inputs.blocking_send((input, at)).map_err(io::Error::other);
        loop {
            let mut ready = [self.wake.0.as_raw_fd(), self.keys.as_raw_fd()].map(|fd| pollfd {
                fd,
                events: POLLIN,
                revents: 0,
            });
            // Unlike `poll` itself, this works for a terminal on macOS.
            match filedescriptor::poll(&mut ready, decoder.is_waiting().then_some(REST_OF_KEY_TIME)) {
                Ok(0) => decoder.give_up().map_or(Ok(()), |input| send(input, Instant::now()))?,
                Ok(_) if ready[0].revents != 0 => return Ok(()),
                Ok(_) => {
                    let size = self.read_ready(&mut chunk)?;
                    let at = typed_at.take().unwrap_or_else(Instant::now);
                    let is_shared = termios::tcgetattr(&self.file)?.local_modes.intersects(LINE_MODES);
                    for input in chunk[..size].iter().filter_map(|&byte| decoder.push(byte)) {
                        match input {
                            // The other program may have ended, and left its modes behind.
                            Input::Key(key) if is_shared && is_unlocking(key) => _ = self.enter_raw_mode(),
                            _ if is_shared => send(Input::Shared, at)?,
                            input => send(input, at)?,
                        }
                    }
                }
                // A signal.
                Err(_) => {}
            }
        }
    }

    fn read_ready(&self, chunk: &mut [u8]) -> io::Result<usize> {
        match (&self.keys).read(chunk) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                Ok(0)
            }
            read => read,
        }
    }
}

/// Makes a read in the background fail, where it would stop the whole process.
pub(super) fn block_background_stop() {
    // SAFETY: the set is initialized before use, and a null old set is allowed.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&raw mut signals);
        libc::sigaddset(&raw mut signals, libc::SIGTTIN);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const signals, std::ptr::null_mut());
    }
}

/// Reads keys on a thread, until it is dropped.
pub(crate) struct Keyboard {
    tty: Arc<Tty>,
    inputs: mpsc::Receiver<Timed>,
    reader: Option<JoinHandle<()>>,
    resized: tokio::signal::unix::Signal,
    continued: tokio::signal::unix::Signal,
}

impl Keyboard {
    /// The terminal must be in raw mode.
    pub(crate) fn new(tty: Arc<Tty>) -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let (resized, continued) =
            (signal(SignalKind::window_change())?, signal(SignalKind::from_raw(libc::SIGCONT))?);
        let (sender, inputs) = mpsc::channel(1024);
        // The thread may first run after a dialog is drawn, and what waits now wasn't typed at that.
        let typed_at = (rustix::io::ioctl_fionread(&tty.keys)? > 0).then(Instant::now);
        let source = Arc::clone(&tty);
        let reader = std::thread::Builder::new()
            .name("keys".into())
            .spawn(move || _ = source.read_keys(&sender, typed_at))?;
        Ok(Self { tty, inputs, reader: Some(reader), resized, continued })
    }

    /// `None` means that the terminal must be taken anew: it has gone, or a shell has had it. Cancel safe.
    pub(crate) async fn next(&mut self) -> Option<Timed> {
        tokio::select! {
            biased;
            _ = self.continued.recv() => None,
            _ = self.resized.recv() => Some((Input::Resize, Instant::now())),
            input = self.inputs.recv() => input,
        }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.inputs.close();
        let (mut woken, mut wake) = (&self.tty.wake.0, &self.tty.wake.1);
        if wake.write_all(b"!").is_ok() {
            _ = self.reader.take().map(JoinHandle::join);
            _ = woken.read(&mut [0]);
        }
    }
}
