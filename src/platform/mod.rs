//! The terminal, signals and command words, behind one interface.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;

use tokio::sync::mpsc;

#[cfg(unix)]
pub(crate) use self::unix::*;
#[cfg(windows)]
pub(crate) use self::windows::*;

const SIGINT: i32 = 2;
const SIGTERM: i32 = 15;

/// A signal, by its Unix number. Windows' console events map to the nearest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signal {
    pub(crate) number: i32,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// The terminal sent it, to every process in the foreground.
    Terminal,
    /// This process sent it.
    #[cfg(unix)]
    Process(i32),
    /// Ctrl-C in a dialog, where it is a key like any other.
    Dialog,
}

impl Signal {
    /// Whether it asks for the process to end.
    pub(crate) fn is_ending(self) -> bool {
        matches!(self.number, 1..=3 | SIGTERM)
    }

    /// Whether it is a Ctrl-C that a command may choose to live through.
    pub(crate) fn is_soft(self) -> bool {
        self.number == SIGINT && self.origin != Origin::Dialog
    }
}

/// The signals that this process has taken charge of.
pub(crate) struct Signals {
    received: mpsc::Receiver<Signal>,
    sender: mpsc::Sender<Signal>,
}

impl Signals {
    /// Takes charge of the signals that end a process.
    pub(crate) fn ending() -> io::Result<Self> {
        Self::listen(false)
    }

    /// Takes charge of every signal that a hosted command should get.
    pub(crate) fn all() -> io::Result<Self> {
        Self::listen(true)
    }

    fn listen(all: bool) -> io::Result<Self> {
        let (sender, received) = mpsc::channel(16);
        listen(sender.clone(), all)?;
        Ok(Self { received, sender })
    }

    /// Cancel safe.
    pub(crate) async fn next(&mut self) -> Signal {
        self.received.recv().await.expect("the sender lives as long as the receiver")
    }

    /// A function that reports Ctrl-C in a dialog.
    pub(crate) fn interrupter(&self) -> impl Fn() + Send + use<> {
        let sender = self.sender.clone();
        move || _ = sender.try_send(Signal { number: SIGINT, origin: Origin::Dialog })
    }
}

/// `PATH` with this program's folder on it, so that what we start can call `pi-bridge ask`.
pub(crate) fn path_with_own_folder() -> std::ffi::OsString {
    let path =
        std::env::var_os("PATH").unwrap_or_else(|| if cfg!(unix) { "/usr/bin:/bin" } else { "" }.into());
    let own = std::env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned()));
    // Moving a folder that is there already could change which other programs are found.
    let missing = own.filter(|own| std::env::split_paths(&path).all(|folder| folder != *own));
    std::env::join_paths(missing.into_iter().chain(std::env::split_paths(&path))).unwrap_or(path)
}
