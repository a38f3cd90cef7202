//! A private local byte stream: a Unix socket, or a Windows named pipe.
//!
//! Flushing a [`WriteHalf`] returns once the bytes would survive this process's exit.

#[cfg(unix)]
mod claim;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::path::Path;
use std::time::Duration;

pub use self::platform::{Listener, ReadHalf, WriteHalf, sever};
#[cfg(unix)]
use self::unix as platform;
#[cfg(windows)]
use self::windows as platform;

const BUSY_PAUSE: Duration = Duration::from_millis(5);

/// Connects, waiting for as long as the listener is busy. Cancel safe, so the caller sets the bound.
pub async fn connect(endpoint: &Path) -> io::Result<(ReadHalf, WriteHalf)> {
    loop {
        match platform::try_connect(endpoint).await {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => tokio::time::sleep(BUSY_PAUSE).await,
            result => return result,
        }
    }
}

fn in_use() -> io::Error {
    io::Error::new(io::ErrorKind::AddrInUse, "another process is listening there")
}
