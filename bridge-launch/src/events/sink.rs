//! Where raw events are copied. Runs may share it, so each sends whole lines.

use std::io::Write;
use std::sync::mpsc;

use tokio::sync::watch;

/// Past this many unwritten bytes, Pi's output is left unread.
const BACKLOG_BYTES: usize = 4 << 20;

#[derive(Clone, Debug)]
pub(crate) struct EventSink {
    chunks: mpsc::Sender<Vec<u8>>,
    /// The bytes queued and the bytes written, since the start.
    totals: watch::Sender<(usize, usize)>,
}

impl EventSink {
    pub(crate) fn new(mut sink: impl Write + Send + 'static) -> Self {
        let (chunks, queue) = mpsc::channel::<Vec<u8>>();
        let totals = watch::Sender::new((0, 0));
        let writers = totals.clone();
        std::thread::spawn(move || {
            for chunk in queue {
                _ = sink.write_all(&chunk).and_then(|()| sink.flush());
                writers.send_modify(|(_, written)| *written += chunk.len());
            }
        });
        Self { chunks, totals }
    }

    pub(crate) fn send(&self, chunk: Vec<u8>) {
        self.totals.send_modify(|(queued, _)| *queued += chunk.len());
        _ = self.chunks.send(chunk);
    }

    /// Returns once there is room for more. Cancel safe.
    pub(crate) async fn room(&self) {
        _ = self.totals.subscribe().wait_for(|(queued, written)| queued - written <= BACKLOG_BYTES).await;
    }

    /// Returns once what is queued now has been written. Cancel safe.
    pub(crate) async fn flushed(&self) {
        let (queued, _) = *self.totals.borrow();
        _ = self.totals.subscribe().wait_for(|&(_, written)| written >= queued).await;
    }
}
