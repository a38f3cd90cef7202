//! A child process together with its descendants.

mod capture;
mod mark;
mod words;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

pub(crate) use self::capture::capture;
pub(crate) use self::mark::Mark;
pub use self::words::split_words;

/// Finds a program as a shell would: through `PATH`, and on Windows `PATHEXT`.
pub fn resolve(program: impl AsRef<OsStr>) -> io::Result<PathBuf> {
    resolve_in(program, std::env::var_os("PATH").as_deref())
}

/// Like [`resolve`], with another `PATH`. The result is absolute, so it holds in any directory.
pub fn resolve_in(program: impl AsRef<OsStr>, path: Option<&OsStr>) -> io::Result<PathBuf> {
    let program = Path::new(program.as_ref());
    let is_path = program.components().count() > 1;
    // `which` would lose the drive of a Windows path that starts at its root.
    let program = if is_path { std::path::absolute(program)? } else { program.into() };
    match which::which_in(&program, path, std::env::current_dir().unwrap_or_default()) {
        Ok(found) => std::path::absolute(found),
        Err(_) if is_path && program.exists() => {
            Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is not executable"))
        }
        Err(_) => Err(io::Error::new(io::ErrorKind::NotFound, "no such program")),
    }
}

/// Does work that waits for processes and also blocks on the disk, where it holds up no other.
pub(crate) fn off_runtime<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> tokio::task::JoinHandle<T> {
    tokio::task::spawn_blocking(move || tokio::runtime::Handle::current().block_on(work))
}

/// A process that leads a session of its own (on Windows, a job). Dropping it kills them all.
///
/// A session rather than just a group: a member that wants the terminal is told that there is
/// none, where a background group would be stopped and hang.
#[derive(Debug)]
pub struct Tree {
    child: Box<dyn ChildWrapper>,
    id: u32,
    is_released: bool,
}

impl Tree {
    /// Starts `command` as the leader.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        // In a group of its own, it doesn't die of the console's Ctrl-C before we have heard of that.
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::CreationFlags(
            windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP,
        ));
        // With `KillOnDrop` the job ends with its owner, even one that is killed.
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::KillOnDrop).wrap(process_wrap::tokio::JobObject);
        let child = command.spawn()?;
        let id = child.id().ok_or_else(|| io::Error::other("the process has no id"))?;
        Ok(Self { child, id, is_released: false })
    }

    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    /// The leader's standard streams, where they are pipes.
    pub fn take_pipes(&mut self) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        (self.child.stdin().take(), self.child.stdout().take(), self.child.stderr().take())
    }

    /// Waits for the leader alone. Cancel safe.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Asks the leader to end. Windows has no way to ask, so there it is [`Self::kill`].
    pub(crate) fn terminate(&mut self) {
        #[cfg(unix)]
        if let Some(pid) = self.child.id().and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
            _ = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
        }
        #[cfg(windows)]
        self.kill();
    }

    /// Kills the leader's process group, or its job.
    pub(crate) fn kill(&mut self) {
        _ = self.child.start_kill();
    }

    /// Blocks until the leader exits or `patience` runs out, and then kills what is left.
    pub(crate) fn drop_after(mut self, patience: Duration) {
        let start = Instant::now();
        while start.elapsed() < patience && matches!(self.child.inner_mut().try_wait(), Ok(None)) {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Lets the descendants live on.
    pub fn release(mut self) {
        self.is_released = true;
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if !self.is_released {
            self.kill();
        }
    }
}
