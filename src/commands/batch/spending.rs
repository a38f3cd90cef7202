//! What a batch has spent over all its resumes. A killed task leaves no result, so the total is kept beside them.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread::JoinHandle;

use pi_bridge_launch::TaskResult;

pub(super) struct Spending {
    pub(super) before: f64,
    since: f64,
    writer: Option<(mpsc::Sender<f64>, JoinHandle<()>)>,
}

impl Spending {
    /// With no `results` file it keeps nothing. `earlier` is what that file held, if it was there.
    pub(super) fn open(results: Option<&Path>, earlier: Option<&[TaskResult]>) -> Self {
        let file = results.map(|path| path.with_added_extension("spent"));
        let recorded: f64 = earlier.into_iter().flatten().map(|result| result.summary.usage.cost).sum();
        let kept = earlier.and_then(|_| fs::read_to_string(file.as_ref()?).ok()?.trim().parse().ok());
        let before = recorded.max(kept.unwrap_or(0.0));
        let writer = file.map(|file| {
            let (totals, queue) = mpsc::channel();
            _ = totals.send(before);
            (totals, std::thread::spawn(move || keep(file, queue, before > recorded + 1e-9)))
        });
        Self { before, since: 0.0, writer }
    }

    /// `since` is all that this run has spent.
    pub(super) fn note(&mut self, since: f64) {
        if let Some((totals, _)) = self.writer.as_ref().filter(|_| since > self.since) {
            self.since = since;
            _ = totals.send(self.before + since);
        }
    }

    pub(super) fn close(self) {
        if let Some((totals, writer)) = self.writer {
            drop(totals);
            _ = writer.join();
        }
    }
}

/// Each total overwrites the last in place, so that no kill finds the file empty.
fn keep(path: PathBuf, totals: mpsc::Receiver<f64>, says_more_than_results: bool) {
    let Ok(mut file) = File::options().write(true).create(true).truncate(false).open(&path) else { return };
    for total in totals {
        _ = file.rewind().and_then(|()| file.write_all(format!("{total:<20.9}\n").as_bytes()));
    }
    drop(file);
    if !says_more_than_results {
        _ = fs::remove_file(path);
    }
}
