//! Clears a task's place once its branch has been reviewed.

use std::fs::File;
use std::path::PathBuf;

use super::slot::{Record, Stage};
use super::{Slot, folder, leftovers};
use crate::git::Git;

/// A task's place while its branch is being merged or dropped. No batch can start there meanwhile.
pub(crate) struct Vacating {
    slot: Slot,
    _lock: File,
}

impl Vacating {
    pub(crate) async fn begin(slot: Slot) -> anyhow::Result<Self> {
        Ok(Self { _lock: slot.lock().await?, slot })
    }

    /// Removes the folder; or, if it may hold what `branch` lacks, moves it aside and says where.
    pub(crate) async fn clear(&self, branch: &str) -> anyhow::Result<Option<PathBuf>> {
        let (slot, record) = (&self.slot, self.slot.read());
        let pointer = slot.detach_linked(branch).await;
        let is_spare = match &record {
            Some(Record { stage: Stage::Saved(_), made, .. }) => {
                !leftovers::holds_work(&Git::at_top(&slot.top), &slot.top, made).await
            }
            record => record.as_ref().is_some_and(|it| matches!(it.stage, Stage::Making)),
        };
        if is_spare || !slot.top.exists() {
            return Ok(folder::discard(&slot.top).map(|()| None)?);
        }
        let aside = folder::name_aside(&slot.top);
        slot.move_to(&aside, &record.map(|it| it.copies).unwrap_or_default(), pointer)?;
        Ok(Some(aside))
    }

    /// For when the branch is gone.
    pub(crate) fn finish(self) {
        self.slot.forget();
    }
}
