//! Pi's two output pipes.

use pi_bridge_core::Writer;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdout};

use crate::Event;
use crate::decoder::{Decoder, LINE_BYTES};

/// Past this many bytes that have yet to be copied, Pi's output is left unread.
const UNCOPIED_BYTES: usize = 4 << 20;

const CHUNK_BYTES: usize = 64 * 1024;
const STDERR_TAIL_BYTES: usize = 8 * 1024;

pub(super) struct Output {
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    chunk: Vec<u8>,
    decoder: Decoder,
    stderr_tail: Vec<u8>,
    /// Where raw events go, and the unfinished line that has yet to.
    copy: Option<(Writer<Vec<u8>>, Vec<u8>)>,
}

impl Output {
    pub(super) fn new(stdout: ChildStdout, stderr: ChildStderr, sink: Option<Writer<Vec<u8>>>) -> Self {
        Self {
            stdout: Some(stdout),
            stderr: Some(stderr),
            chunk: Vec::with_capacity(CHUNK_BYTES),
            decoder: Decoder::default(),
            stderr_tail: Vec::new(),
            copy: sink.map(|sink| (sink, Vec::new())),
        }
    }

    pub(super) fn pop(&mut self) -> Option<Event> {
        self.decoder.pop()
    }

    pub(super) fn is_open(&self) -> bool {
        self.stdout.is_some() || self.stderr.is_some()
    }

    /// Reads once from either pipe, and returns how much. Cancel safe.
    ///
    /// With `may_wait`, nothing is read while the copy of its events is behind.
    pub(super) async fn read(&mut self, may_wait: bool) -> usize {
        if let Some((sink, _)) = self.copy.as_ref().filter(|_| may_wait) {
            sink.drained_to(UNCOPIED_BYTES).await;
        }
        self.chunk.clear();
        self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_TAIL_BYTES));
        self.stderr_tail.reserve(STDERR_TAIL_BYTES);
        tokio::select! {
            Some(size) = async { Some(self.stdout.as_mut()?.read_buf(&mut self.chunk).await.unwrap_or(0)) } => {
                if size == 0 {
                    self.close_stdout();
                } else {
                    self.decoder.push(&self.chunk);
                    self.copy_lines();
                }
                size
            }
            Some(size) = async { Some(self.stderr.as_mut()?.read_buf(&mut self.stderr_tail).await.unwrap_or(0)) } => {
                self.stderr.take_if(|_| size == 0);
                size
            }
            else => 0,
        }
    }

    /// Returns once the copy has all that was read. Cancel safe.
    pub(super) async fn copied(&self) {
        if let Some((sink, _)) = &self.copy {
            sink.flushed().await;
        }
    }

    pub(super) fn close(&mut self) {
        self.close_stdout();
        self.stderr = None;
    }

    pub(super) fn stderr_tail(&self) -> String {
        let start = self.stderr_tail.len().saturating_sub(STDERR_TAIL_BYTES);
        String::from_utf8_lossy(&self.stderr_tail[start..]).into_owned()
    }

    fn close_stdout(&mut self) {
        if self.stdout.take().is_some() {
            self.decoder.end();
            if self.copy.as_ref().is_some_and(|(_, line)| !line.is_empty()) {
                self.chunk = b"\n".into();
                self.copy_lines();
            }
        }
    }

    fn copy_lines(&mut self) {
        let Some((sink, line)) = &mut self.copy else { return };
        let end = match memchr::memrchr(b'\n', &self.chunk) {
            Some(at) => at + 1,
            None if line.len() > LINE_BYTES => self.chunk.len(),
            None => return line.extend(&self.chunk),
        };
        line.extend(&self.chunk[..end]);
        let bytes = line.len();
        sink.send(std::mem::replace(line, self.chunk[end..].to_vec()), bytes);
    }
}
