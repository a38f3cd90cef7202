//! The terminal, while dialogs have it.

use std::fs::File;
use std::hash::Hash;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use super::lock::TerminalLock;
use super::picture::Picture;
use super::{DialogQueue, Intent};
use crate::platform::keys::{Input, control};
use crate::platform::tty::{Keyboard, Modes, Tty};

/// How soon to look again at a terminal that somebody else has.
const RETRY_TIME: Duration = Duration::from_millis(50);

/// How long a terminal may seem to be another program's. One that crashed may have left it so.
const BORROWED_TIME: Duration = Duration::from_mins(1);

/// The alternate screen, which needs no answer from the terminal and so works whatever the standard
/// streams are; bracketed paste; and no wrapping, so that no row can run into the next.
const ENTER: &[u8] = b"\x1b[?1049h\x1b[2J\x1b[?2004h\x1b[?7l";
const LEAVE: &[u8] = b"\x1b[?7h\x1b[?2004l\x1b[?1049l\x1b[?25h";

/// What there is to undo. A drop, a panic and a stop all do that, whichever comes first.
static TAKEN: Mutex<Option<(Terminal, Modes)>> = Mutex::new(None);

fn taken() -> MutexGuard<'static, Option<(Terminal, Modes)>> {
    TAKEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the terminal back, and keeps it from being taken until the result is dropped.
fn release() -> impl Sized {
    let mut taken = taken();
    if let Some((terminal, modes)) = taken.take() {
        terminal.write(LEAVE);
        terminal.tty.restore(&modes);
        terminal.lock.give_back();
    }
    taken
}

/// A terminal that dialogs may take.
#[derive(Clone)]
pub(crate) struct Terminal {
    tty: Arc<Tty>,
    lock: Arc<TerminalLock>,
}

impl Terminal {
    pub(crate) fn new(file: File) -> io::Result<Self> {
        static HOOKS: Once = Once::new();
        HOOKS.call_once(|| {
            #[cfg(unix)]
            crate::platform::around_stop(|stop| {
                let _released = release();
                stop();
            });
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                drop(release());
                report(panic);
            }));
        });
        Ok(Self { tty: Tty::new(file)?.into(), lock: TerminalLock::open().into() })
    }

    /// Waits until we are in the foreground, and no other program is using the terminal. An error
    /// means that it has gone.
    pub(crate) async fn await_free(&self) -> io::Result<()> {
        let mut ours_since = Instant::now();
        loop {
            if !self.tty.is_foreground()? || !self.lock.try_take() {
                ours_since = Instant::now();
            } else if !self.tty.is_borrowed() || ours_since.elapsed() > BORROWED_TIME {
                return Ok(());
            } else {
                self.lock.give_back();
            }
            tokio::time::sleep(RETRY_TIME).await;
        }
    }

    /// Errors are ignored: a terminal that has gone is noticed by the next read.
    fn write(&self, bytes: &[u8]) {
        _ = (&self.tty.file).write_all(bytes);
    }
}

pub(crate) struct Screen {
    terminal: Terminal,
    keyboard: Keyboard,
    painted: Picture,
}

impl Screen {
    /// Takes a terminal that is [free](Terminal::await_free). `None` means to wait for it again.
    pub(crate) fn take(terminal: &Terminal) -> Option<Self> {
        let mut taken = taken();
        let screen = (|| {
            terminal.tty.is_foreground().ok()?.then_some(())?;
            let modes = terminal.tty.enter_raw_mode().ok()?;
            let keyboard = Keyboard::new(Arc::clone(&terminal.tty))
                .inspect_err(|_| terminal.tty.restore(&modes))
                .ok()?;
            *taken = Some((terminal.clone(), modes));
            terminal.write(ENTER);
            Some(Self { terminal: terminal.clone(), keyboard, painted: Picture::default() })
        })();
        if screen.is_none() {
            terminal.lock.give_back();
            std::thread::sleep(RETRY_TIME);
        }
        screen
    }

    pub(crate) fn ring(&self) {
        self.terminal.write(b"\x07");
    }

    /// Shows `queue` and gives it keys, until the person wants something done. `None` means that the
    /// screen has been lost, and must be taken anew. Cancel safe.
    pub(crate) async fn attend<K: Clone + Eq + Hash>(
        &mut self,
        queue: &mut DialogQueue<K>,
    ) -> Option<Intent<K>> {
        let intent = self.converse(queue).await;
        if intent.is_none() {
            queue.start_afresh();
        }
        intent
    }

    async fn converse<K: Clone + Eq + Hash>(&mut self, queue: &mut DialogQueue<K>) -> Option<Intent<K>> {
        loop {
            let (width, height) = self.terminal.tty.size().ok()?;
            let picture = queue.draw(width.into(), height.into(), Instant::now());
            let bytes = picture.paint_over(&self.painted, wants_colour());
            taken().as_ref()?.0.write(&bytes);
            self.painted = picture;
            queue.mark_shown(Instant::now());
            if let Some(intent) = queue.take_resize().or_else(|| queue.take_trial()) {
                return Some(intent);
            }

            let input = match queue.next_change(Instant::now()) {
                Some(at) => tokio::time::timeout_at(at.into(), self.keyboard.next()).await.ok(),
                None => Some(self.keyboard.next().await),
            };
            taken().as_ref()?;
            let intent = match input.map(|input| input.ok_or(())).transpose().ok()? {
                None => queue.tick(Instant::now()),
                Some((Input::Key(key), _)) if control(key) == Some('z') => {
                    Tty::suspend();
                    None
                }
                Some((Input::Resize, _)) => {
                    self.painted = Picture::default();
                    None
                }
                Some((input, at)) => queue.input(&input, at),
            };
            if intent.is_some() {
                return intent;
            }
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        drop(release());
    }
}

fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;

    use super::*;

    /// It runs itself on a terminal of its own, to panic there.
    #[test]
    fn a_panic_restores_the_terminal_before_its_message() {
        if std::env::var_os("PANIC_ON_THE_SCREEN").is_some() {
            let _runtime = Box::leak(Box::new(tokio::runtime::Runtime::new().unwrap())).enter();
            let terminal = Terminal::new(crate::platform::open_terminal().unwrap()).unwrap();
            std::mem::forget(Screen::take(&terminal).unwrap());
            panic!("on purpose");
        }
        let (dir, pair) = (
            tempfile::tempdir().unwrap(),
            portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap(),
        );
        let mut command = portable_pty::CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_restores_the_terminal"]);
        command.env("PANIC_ON_THE_SCREEN", "1");
        command.env("TMPDIR", dir.path());
        let mut child = pair.slave.spawn_command(command).unwrap();
        drop(pair.slave);
        let mut output = Vec::new();
        _ = pair.master.try_clone_reader().unwrap().read_to_end(&mut output);
        child.wait().unwrap();

        let output = String::from_utf8_lossy(&output);
        let (_, after) = output.split_once(str::from_utf8(LEAVE).unwrap()).unwrap();
        assert!(after.contains("on purpose\r\n"), "{output}");
        assert_ne!(pair.master.get_termios().unwrap().local_flags.bits() & libc::ICANON, 0);
    }
}
