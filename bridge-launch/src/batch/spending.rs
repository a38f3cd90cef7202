//! What a batch has spent over all its resumes. A killed task leaves no result, so the total is kept beside them.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use pi_bridge_core::Writer;

use crate::TaskResult;

/// Keeps the total in the file `RESULTS.spent` while a batch runs.
#[derive(Debug)]
pub struct Spending {
    before: f64,
    since: f64,
    /// Whether the file knows of more than the results do, and so must stay.
    has_unrecorded: bool,
    file: Option<(PathBuf, Writer<f64>)>,
}

impl Spending {
    /// With no `results` file it keeps nothing. `earlier` is what that file held, if it was there.
    pub fn open(results: Option<&Path>, earlier: Option<&[TaskResult]>) -> Self {
        let file = results.map(|path| path.with_added_extension("spent"));
        let recorded: f64 = earlier.into_iter().flatten().map(|result| result.summary.usage.cost).sum();
        let kept = earlier.and_then(|_| fs::read_to_string(file.as_ref()?).ok()?.trim().parse().ok());
        let before = recorded.max(kept.unwrap_or(0.0));
        let file = file.map(|path| {
            let writer = Writer::spawn(overwrite(path.clone()));
            writer.send(before, 1);
            (path, writer)
        });
        Self { before, since: 0.0, has_unrecorded: before > recorded + 1e-9, file }
    }

    /// The dollars that earlier runs have spent.
    pub fn before(&self) -> f64 {
        self.before
    }

    /// `since` is all that this run has spent.
    pub fn note(&mut self, since: f64) {
        if let Some((_, writer)) = &self.file
            && since > self.since
        {
            self.since = since;
            writer.send(self.before + since, 1);
        }
    }

    /// For when every task has its result. The file stays only if it knows of more than they do.
    pub async fn close(self) {
        let Some((path, writer)) = self.file else { return };
        writer.flushed().await;
        if !self.has_unrecorded {
            _ = fs::remove_file(path);
        }
    }
}

/// Each total overwrites the last in place, so that no kill finds the file empty.
fn overwrite(path: PathBuf) -> impl FnMut(Vec<f64>) {
    move |totals| {
        let Some(total) = totals.last() else { return };
        let file = File::options().write(true).create(true).truncate(false).open(&path);
        _ = file.and_then(|mut file| file.write_all(format!("{total:<20.9}\n").as_bytes()));
    }
}
