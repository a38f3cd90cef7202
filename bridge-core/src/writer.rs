//! Output that is written on a thread of its own, so that a slow disk or reader holds up no deadline.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use tokio::sync::Notify;

/// Hands items to a thread that writes them in order. Clones share the thread, which ends after the last.
///
/// Sending never waits, so the owner must bound the queue by [`Self::backlog`].
#[derive(Debug)]
pub struct Writer<T> {
    queue: mpsc::Sender<(T, usize)>,
    progress: Arc<Progress>,
}

#[derive(Debug, Default)]
struct Progress {
    totals: Mutex<Totals>,
    wake_threads: Condvar,
    wake_tasks: Notify,
}

/// Bytes since the start.
#[derive(Debug, Default)]
struct Totals {
    sent: u64,
    written: u64,
}

impl Progress {
    fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Send + 'static> Writer<T> {
    /// Starts the thread. Each call of `write` gets all that has been sent since the one before.
    pub fn spawn(mut write: impl FnMut(Vec<T>) + Send + 'static) -> Self {
        let (queue, items) = mpsc::channel();
        let progress = Arc::new(Progress::default());
        let shared = Arc::clone(&progress);
        std::thread::spawn(move || {
            while let Ok(first) = items.recv() {
                let (batch, sizes): (_, Vec<usize>) = [first].into_iter().chain(items.try_iter()).unzip();
                write(batch);
                shared.totals().written += sizes.iter().sum::<usize>() as u64;
                shared.wake_threads.notify_all();
                shared.wake_tasks.notify_waiters();
            }
        });
        Self { queue, progress }
    }

    /// Queues an item that holds `bytes` of memory.
    pub fn send(&self, item: T, bytes: usize) {
        // Even an empty item must be waited for.
        let bytes = bytes.max(1);
        let mut totals = self.progress.totals();
        totals.sent += bytes as u64;
        _ = self.queue.send((item, bytes));
    }

    /// How many bytes have yet to be written.
    pub fn backlog(&self) -> usize {
        let totals = self.progress.totals();
        usize::try_from(totals.sent - totals.written).unwrap_or(usize::MAX)
    }

    /// Returns once the backlog is at most `bytes`. Cancel safe.
    pub async fn drained_to(&self, bytes: usize) {
        self.until(|totals| totals.sent - totals.written <= bytes as u64).await;
    }

    /// Returns once what is queued now has been written. Cancel safe.
    pub async fn flushed(&self) {
        let sent = self.progress.totals().sent;
        self.until(|totals| totals.written >= sent).await;
    }

    /// Blocks until what is queued now has been written. False if that takes longer than `patience`.
    pub fn flush_within(&self, patience: Duration) -> bool {
        let totals = self.progress.totals();
        let sent = totals.sent;
        let waited = self.progress.wake_threads.wait_timeout_while(totals, patience, |it| it.written < sent);
        waited.is_ok_and(|(_, wait)| !wait.timed_out())
    }

    async fn until(&self, is_reached: impl Fn(&Totals) -> bool) {
        loop {
            // Made first, so that it hears of a write that ends just after the look.
            let written = self.progress.wake_tasks.notified();
            if is_reached(&self.progress.totals()) {
                return;
            }
            written.await;
        }
    }
}

impl<T> Clone for Writer<T> {
    fn clone(&self) -> Self {
        Self { queue: self.queue.clone(), progress: Arc::clone(&self.progress) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_stalled_write_holds_up_no_sender_and_loses_nothing() {
        let (release, stall) = mpsc::channel::<()>();
        let (output, written) = mpsc::channel();
        let writer = Writer::spawn(move |batch: Vec<u32>| {
            _ = stall.recv();
            for item in batch {
                output.send(item).unwrap();
            }
        });
        (0..100).for_each(|item| writer.send(item, 10));
        assert_eq!(writer.backlog(), 1000);
        assert!(!writer.flush_within(Duration::ZERO));

        drop(release);
        writer.flushed().await;
        assert!(written.try_iter().eq(0..100));
        assert_eq!(writer.backlog(), 0);
    }
}
