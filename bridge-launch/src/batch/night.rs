//! How a batch was started. It is kept under `~/.pi-bridge`, where no rule lets an agent write, since a redo runs by it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use pi_bridge_protocol::Payload;
use serde::{Deserialize, Serialize};

use super::task_file;
use crate::{Earlier, Task};

const VERSION: u32 = 1;

/// The options and the tasks of the batch that wrote one results file.
#[derive(Serialize, Deserialize)]
#[non_exhaustive]
pub struct Night {
    version: u32,
    /// The working directory, from which its paths count.
    pub folder: PathBuf,
    /// The command line.
    pub arguments: Vec<OsString>,
    task_file: PathBuf,
    /// By id, each task's name and its line of a task file.
    tasks: BTreeMap<String, (String, String)>,
}

/// The arguments may hold an API key.
impl std::fmt::Debug for Night {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Night").field("folder", &self.folder).finish_non_exhaustive()
    }
}

impl Night {
    /// Keeps what this process was given. A batch that resumes also keeps the tasks that are no longer listed.
    pub fn keep(
        batch: &Earlier,
        arguments: Vec<OsString>,
        task_file: &Path,
        tasks: &[Task],
    ) -> io::Result<()> {
        let mut kept =
            batch.results().and_then(|_| Self::of(batch)).map(|night| night.tasks).unwrap_or_default();
        let line = |task: &Task| (task.name().into(), Payload::of(task).as_str().into());
        kept.extend(tasks.iter().map(|task| (task.id().into(), line(task))));
        let night = Self {
            version: VERSION,
            folder: std::env::current_dir()?,
            arguments,
            task_file: task_file.into(),
            tasks: kept,
        };
        let path = path(batch)?;
        private_dir(&path.with_file_name(""))?;
        Draft::new(&path, serde_json::to_vec(&night)?)?.synced()?.replace()
    }

    /// `None` if the results were written elsewhere, under another name, or by version 0.2.
    pub fn of(batch: &Earlier) -> Option<Self> {
        serde_json::from_slice(&fs::read(path(batch).ok()?).ok()?)
            .ok()
            .filter(|night: &Self| night.version == VERSION)
    }

    /// The task, to be done again with this comment. Its paths count from [`Self::folder`].
    pub fn redo(&self, id: &str, comment: &str) -> anyhow::Result<Task> {
        let (name, line) = self.tasks.get(id).ok_or_else(|| anyhow::anyhow!("the batch had no task {id}"))?;
        Ok(Task::from_objects([(1, line.as_str())])?.swap_remove(0).again(name, comment))
    }

    /// Ticks the task's item, if it came from a Markdown list. Returns that list.
    pub(crate) fn tick(&self, id: &str) -> io::Result<Option<PathBuf>> {
        let file = self.folder.join(&self.task_file);
        let is_listed = self.tasks.get(id).is_some_and(|(name, _)| name != id) && file.is_file();
        Ok((is_listed && task_file::tick(&file, id)?).then_some(file))
    }
}

fn path(batch: &Earlier) -> io::Result<PathBuf> {
    Ok(state_dir()?.join("batches").join(batch.owner()).with_extension("json"))
}
