//! Makes the processes on one terminal take turns at it.

use std::fs::{File, TryLockError};
use std::io;

use pi_bridge_core::dirs::{private_dir, temp_folder};

use crate::platform;

/// The right to show dialogs. Without it, a key meant for one process could answer another's.
pub(super) struct TerminalLock(Option<File>);

impl TerminalLock {
    pub(super) fn open() -> Self {
        Self(lock_file().ok())
    }

    /// Where no lock can be had at all, it goes ahead rather than show nothing.
    pub(super) fn try_take(&self) -> bool {
        !self.0.as_ref().is_some_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }

    pub(super) fn give_back(&self) {
        _ = self.0.as_ref().map(File::unlock);
    }
}

fn lock_file() -> io::Result<File> {
    let folder = temp_folder();
    private_dir(&folder)?;
    File::create(folder.join(format!("terminal-{}.lock", platform::terminal_id()?)))
}
