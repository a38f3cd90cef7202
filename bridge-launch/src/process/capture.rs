//! Runs a command to its end, and keeps the end of what it prints.

use std::io;
use std::pin::pin;
use std::process::{Output, Stdio};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use super::Tree;

/// How long something that it left behind may keep its pipes open.
const DRAIN_TIME: Duration = Duration::from_millis(300);

/// Keeps the last `limit` bytes of each stream. Dropping the future kills the command's group.
pub(crate) async fn capture(mut command: Command, limit: usize) -> io::Result<Output> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut tree, mut stdout, mut stderr) = (Tree::spawn(command)?, Vec::new(), Vec::new());
    let (_, out, err) = tree.take_pipes();
    let status = {
        let mut reading =
            pin!(join(keep_end(out, &mut stdout, limit), keep_end(err, &mut stderr, limit)).fuse());
        tokio::select! {
            _ = &mut reading => tree.wait().await?,
            status = tree.wait() => {
                _ = tokio::time::timeout(DRAIN_TIME, reading).await;
                status?
            }
        }
    };
    Ok(Output { status, stdout, stderr })
}

async fn keep_end(pipe: Option<impl AsyncRead + Unpin>, end: &mut Vec<u8>, limit: usize) {
    let Some(mut pipe) = pipe else { return };
    loop {
        end.reserve(1 << 16);
        if !matches!(pipe.read_buf(end).await, Ok(1..)) {
            return;
        }
        end.drain(..end.len().saturating_sub(limit));
    }
}
