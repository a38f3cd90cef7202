//! Makes the processes on one terminal take turns at it.

use std::fs::{File, TryLockError};
use std::io;
use std::time::Duration;

use pi_bridge_core::dirs::{private_dir, temp_folder};

use crate::platform;

const RETRY_TIME: Duration = Duration::from_millis(50);

/// The right to show dialogs. Without it, a key meant for one process could answer another's.
pub(crate) struct TerminalLock {
    _lock: Option<File>,
}

impl TerminalLock {
    /// Cancel safe. Where no lock can be had at all, it goes ahead rather than show nothing.
    pub(crate) async fn wait() -> Self {
        let lock = lock_file().ok();
        while lock.as_ref().is_some_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock))) {
            tokio::time::sleep(RETRY_TIME).await;
        }
        Self { _lock: lock }
    }
}

fn lock_file() -> io::Result<File> {
    let folder = temp_folder();
    private_dir(&folder)?;
    File::create(folder.join(format!("terminal-{}.lock", platform::terminal_id()?)))
}
