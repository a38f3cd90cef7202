//! Writes a batch's results on a thread of its own, so that a slow disk or reader stops no clock.

use std::io;

use pi_bridge_launch::{Results, TaskResult};
use tokio::sync::mpsc;

use crate::console::Console;

/// Its queues are bounded by the number of running tasks, since none starts while it [is behind](Self::is_behind).
pub(crate) struct ResultWriter {
    results: mpsc::UnboundedSender<Box<TaskResult>>,
    outcomes: mpsc::UnboundedReceiver<io::Result<()>>,
    unwritten: usize,
    /// After an error nothing more is written, so that no line follows a torn one.
    pub(crate) error: Option<io::Error>,
}

impl ResultWriter {
    /// With no file, results go to stdout.
    pub(crate) fn new(mut file: Option<Results>, console: Console) -> Self {
        let (results, mut queue) = mpsc::unbounded_channel::<Box<TaskResult>>();
        let (report, outcomes) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            while let Some(result) = queue.blocking_recv() {
                let outcome =
                    file.as_mut().map_or_else(|| console.result(&result), |file| file.append(&result));
                let has_failed = outcome.is_err();
                if report.send(outcome).is_err() || has_failed {
                    return;
                }
            }
        });
        Self { results, outcomes, unwritten: 0, error: None }
    }

    pub(crate) fn write(&mut self, result: Box<TaskResult>) {
        self.unwritten += 1;
        _ = self.results.send(result);
    }

    pub(crate) fn is_behind(&self) -> bool {
        self.unwritten > 0 && self.error.is_none()
    }

    /// Waits for the next result to be written, or to fail to be. Cancel safe.
    pub(crate) async fn progress(&mut self) {
        self.error =
            self.outcomes.recv().await.unwrap_or_else(|| Err(io::ErrorKind::BrokenPipe.into())).err();
        self.unwritten -= 1;
    }
}
