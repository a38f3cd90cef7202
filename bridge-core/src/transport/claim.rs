//! Proof that a socket's listener lives, for systems where a refused connection is no proof that it is dead.
//!
//! Linux tells a full backlog from a dead socket. macOS refuses both alike, so there a listener holds a lock.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// The unit tests take the other systems' way on Linux too.
const IS_NEEDED: bool = cfg!(any(test, not(target_os = "linux")));

fn file_of(socket: &Path) -> PathBuf {
    socket.with_added_extension("lock")
}

pub(super) struct Claim {
    _lock: File,
}

impl Claim {
    pub(super) fn take(socket: &Path) -> io::Result<Option<Self>> {
        let take = || {
            // A listener whose socket somebody removed may still hold the old file.
            remove(socket);
            let file = File::create_new(file_of(socket))?;
            file.lock().map(|()| Self { _lock: file })
        };
        IS_NEEDED.then(take).transpose()
    }
}

pub(super) fn is_held(socket: &Path) -> bool {
    IS_NEEDED
        && File::open(file_of(socket))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Only an empty file can be ours.
pub(super) fn remove(socket: &Path) {
    if IS_NEEDED && fs::symlink_metadata(file_of(socket)).is_ok_and(|found| found.len() == 0) {
        _ = fs::remove_file(file_of(socket));
    }
}
