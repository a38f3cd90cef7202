//! The terminal and signals, behind one interface.

#[cfg(windows)]
mod console_windows;
pub(crate) mod keys;
#[cfg_attr(unix, path = "tty_unix.rs")]
#[cfg_attr(windows, path = "tty_windows.rs")]
pub(crate) mod tty;
#[cfg_attr(unix, path = "typing_unix.rs")]
#[cfg_attr(windows, path = "typing_windows.rs")]
pub(crate) mod typing;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

#[cfg(unix)]
pub(crate) use self::unix::*;
#[cfg(windows)]
pub(crate) use self::windows::*;

const SIGINT: i32 = 2;
const SIGTERM: i32 = 15;
const SIGXFSZ: i32 = 25;

/// After a signal, how long output may wait for its reader.
const LAST_OUTPUT_TIME: Duration = Duration::from_secs(1);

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
        matches!(self.number, 1..=3 | SIGTERM | SIGXFSZ)
    }

    /// Whether it is a Ctrl-C that a command may choose to live through.
    pub(crate) fn is_soft(self) -> bool {
        self.number == SIGINT && self.origin != Origin::Dialog
    }
}

/// The signals that this process has taken charge of. On Unix, dropping it gives them back.
pub(crate) struct Signals {
    received: mpsc::Receiver<Signal>,
    sender: mpsc::Sender<Signal>,
    /// The latest signal that asked for the process to end.
    ending: Option<Signal>,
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
        Ok(Self { received, sender, ending: None })
    }

    /// Cancel safe.
    pub(crate) async fn next(&mut self) -> Signal {
        let signal = self.received.recv().await.expect("the sender lives as long as the receiver");
        self.ending = Some(signal).filter(|signal| signal.is_ending()).or(self.ending);
        signal
    }

    /// Does `work`, unless a signal asks for the process to end first.
    pub(crate) async fn unless_ended<T>(&mut self, work: impl Future<Output = T>) -> crate::exit::Result<T> {
        let ended = async { while !self.next().await.is_ending() {} };
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = ended => Err(crate::exit::Exit { code: self.exit_code().unwrap_or(1), error: None }),
        }
    }

    /// Takes back any signal so far as a reason to hurry the end.
    pub(crate) fn forget(&mut self) {
        self.ending = None;
    }

    /// The exit code that says which signal ended the work, if one did.
    pub(crate) fn exit_code(&self) -> Option<i32> {
        self.ending.map(|signal| crate::exit::by_signal(signal.number))
    }

    /// For when only the last output is left, whose reader may have stalled. From now on the process
    /// ends soon after a signal, whether that has come or is yet to. Returns whether to stop waiting
    /// for one stream, and so leave time for the others.
    pub(crate) fn bound_the_end(mut self) -> impl Fn() -> bool {
        let signalled = Arc::new(OnceLock::new());
        let since = Arc::clone(&signalled);
        _ = std::thread::Builder::new().spawn(move || {
            let mut signals = std::iter::from_fn(|| self.received.blocking_recv());
            let Some(signal) = self.ending.or_else(|| signals.find(|signal| signal.is_ending())) else {
                return;
            };
            _ = since.set(Instant::now());
            std::thread::sleep(2 * LAST_OUTPUT_TIME);
            std::process::exit(crate::exit::by_signal(signal.number));
        });
        move || signalled.get().is_some_and(|at| at.elapsed() > LAST_OUTPUT_TIME)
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
