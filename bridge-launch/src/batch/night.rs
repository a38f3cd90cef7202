//! How a batch was started. It is kept under `~/.pi-bridge`, where no rule lets an agent write, since a redo runs by it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use pi_bridge_protocol::Payload;
use serde::{Deserialize, Serialize};

use super::task_file;
use crate::{Earlier, Status, Task};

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
    /// By id, the comment of each task's last redo, and how many results there were before it.
    redos: BTreeMap<String, (String, usize)>,
    /// The tasks whose items a merge has ticked.
    ticked: BTreeSet<String>,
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
        let earlier = batch.results().and_then(|_| Self::of(batch));
        let (mut kept, redos, ticked) = earlier.map(|it| (it.tasks, it.redos, it.ticked)).unwrap_or_default();
        let line = |task: &Task| (task.name().into(), Payload::of(task).as_str().into());
        kept.extend(tasks.iter().map(|task| (task.id().into(), line(task))));
        let (folder, task_file) = (std::env::current_dir()?, task_file.into());
        Self { version: VERSION, folder, arguments, task_file, tasks: kept, redos, ticked }.write(batch)
    }

    /// Keeps the comments of `tasks`, for a resume to go by if their redo fails or is killed.
    pub fn keep_redos(batch: &Earlier, tasks: &[Task]) -> io::Result<()> {
        let Some(mut night) = Self::of(batch) else { return Ok(()) };
        let before = batch.results().map_or(0, <[_]>::len);
        night
            .redos
            .extend(tasks.iter().filter_map(|it| Some((it.id().into(), (it.comment.clone()?, before)))));
        night.write(batch)
    }

    /// Brings `tasks`, as their file has them now, up to date with what a review has done.
    pub fn resume(batch: &Earlier, tasks: &mut [Task]) {
        let (Some(results), Some(night)) = (batch.results(), Self::of(batch)) else { return };
        // Items with the same words are told apart by a count, which a tick has shifted.
        let words = |id: &str| id.split('-').next().map(String::from);
        for ticked in night.ticked.iter().map(|id| words(id)).collect::<BTreeSet<_>>() {
            let open: Vec<_> =
                night.tasks.keys().filter(|id| words(id) == ticked && !night.ticked.contains(*id)).collect();
            let listed: Vec<_> = tasks.iter_mut().filter(|task| words(task.id()) == ticked).collect();
            if listed.len() == open.len() {
                for (task, id) in listed.into_iter().zip(open) {
                    *task = night.task(id).unwrap_or_else(|_| task.clone());
                }
            }
        }
        for task in tasks {
            let Some((comment, before)) = night.redos.get(task.id()) else { continue };
            let mut since = results.iter().skip(*before).filter(|it| it.id == task.id());
            if !since.any(|it| it.summary.status == Status::Success) && !night.ticked.contains(task.id()) {
                task.comment = Some(comment.clone());
            }
        }
    }

    fn write(&self, batch: &Earlier) -> io::Result<()> {
        let path = path(batch)?;
        private_dir(&path.with_file_name(""))?;
        Draft::new(&path, serde_json::to_vec(self)?)?.synced()?.replace()
    }

    /// `None` if the results were written elsewhere, under another name, or by version 0.2.
    pub fn of(batch: &Earlier) -> Option<Self> {
        serde_json::from_slice(&fs::read(path(batch).ok()?).ok()?)
            .ok()
            .filter(|night: &Self| night.version == VERSION)
    }

    /// The task, to be done again with this comment. Its paths count from [`Self::folder`].
    pub fn redo(&self, id: &str, comment: &str) -> anyhow::Result<Task> {
        let mut task = self.task(id)?;
        task.comment = Some(comment.into());
        Ok(task)
    }

    fn task(&self, id: &str) -> anyhow::Result<Task> {
        let (name, line) = self.tasks.get(id).ok_or_else(|| anyhow::anyhow!("the batch had no task {id}"))?;
        Ok(Task::from_objects([(1, line.as_str())])?.swap_remove(0).named(name))
    }

    /// Ticks the task's item, if it came from a Markdown list. Returns that list.
    pub(crate) fn tick(mut self, batch: &Earlier, id: &str) -> io::Result<Option<PathBuf>> {
        let file = self.folder.join(&self.task_file);
        let is_listed = self.tasks.get(id).is_some_and(|(name, _)| name != id) && file.is_file();
        if !(is_listed && task_file::tick(&file, id)?) {
            return Ok(None);
        }
        self.ticked.insert(id.into());
        self.write(batch).map(|()| Some(file))
    }
}

fn path(batch: &Earlier) -> io::Result<PathBuf> {
    Ok(state_dir()?.join("batches").join(batch.owner()).with_extension("json"))
}
