//! Writes a batch's results in the background, so that a slow disk or reader stops no clock.

use std::io;
use std::sync::{Arc, OnceLock};

use pi_bridge_core::Writer;
use pi_bridge_launch::{Results, TaskResult};

use crate::console::Console;

/// Its queue is bounded by the number of running tasks, since none starts while it [is behind](Self::is_behind).
pub(crate) struct ResultWriter {
    writer: Writer<Box<TaskResult>>,
    error: Arc<OnceLock<io::Error>>,
}

impl ResultWriter {
    /// With no file, results go to stdout.
    pub(crate) fn new(mut file: Option<Results>, console: Console) -> Self {
        let error = Arc::new(OnceLock::new());
        let failure = Arc::clone(&error);
        let writer = Writer::spawn(move |results: Vec<Box<TaskResult>>| {
            // After an error nothing more is written, so that no line follows a torn one.
            for result in results.iter().take_while(|_| failure.get().is_none()) {
                let written = match &mut file {
                    Some(file) => file.append(result),
                    None => console.result(result),
                };
                if let Err(error) = written {
                    _ = failure.set(error);
                }
            }
        });
        Self { writer, error }
    }

    pub(crate) fn write(&self, result: Box<TaskResult>) {
        self.writer.send(result, 1);
    }

    pub(crate) fn is_behind(&self) -> bool {
        self.writer.backlog() > 0
    }

    /// Returns once every result has been written, or has failed to be. Cancel safe.
    pub(crate) async fn caught_up(&self) {
        self.writer.flushed().await;
    }

    pub(crate) fn error(&self) -> Option<&io::Error> {
        self.error.get()
    }
}
