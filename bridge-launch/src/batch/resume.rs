//! What a batch that resumes need not do again.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use crate::{Results, ResultsError, Status, Task, TaskResult, names};

/// What a results file held when it was read. The default is that there was no file.
#[derive(Debug, Default)]
pub struct Earlier {
    /// With the links of its folder followed.
    path: Option<PathBuf>,
    results: Option<Vec<TaskResult>>,
}

impl Earlier {
    /// Reads the file, if it is there.
    pub fn read(path: &Path) -> Result<Self, ResultsError> {
        let results = if path.exists() { Some(Results::read(File::open(path)?)?) } else { None };
        let path = std::path::absolute(path)?;
        let folder = path.parent().and_then(|folder| dunce::canonicalize(folder).ok());
        Ok(Self {
            path: Some(
                folder.zip(path.file_name()).map_or_else(|| path.clone(), |(folder, name)| folder.join(name)),
            ),
            results,
        })
    }

    /// What tells this batch from every other. One with no file is never seen again.
    pub(crate) fn owner(&self) -> String {
        self.path
            .as_ref()
            .map_or_else(|| uuid::Uuid::new_v4().simple().to_string(), |path| names::hash(path, 12))
    }

    /// `None` if there was no file, so that the batch is a new one.
    pub fn results(&self) -> Option<&[TaskResult]> {
        self.results.as_deref()
    }

    /// Leaves the tasks that have yet to succeed. With `is_strict`, a success that went unanswered is none.
    pub fn drop_done(&self, tasks: &mut Vec<Task>, is_strict: bool) {
        let earlier = self.results().unwrap_or_default();
        // A later failure under the same id may have undone it.
        let last: HashMap<_, _> = earlier.iter().map(|it| (&it.id, it.summary.status)).collect();
        let done: HashSet<_> = earlier
            .iter()
            .filter(|it| it.summary.status == Status::Success && !(is_strict && it.summary.unanswered > 0))
            .filter(|it| last[&it.id] == Status::Success)
            .map(|it| (it.id.as_str(), it.prompt.as_str()))
            .collect();
        tasks.retain(|task| task.comment.is_some() || !done.contains(&(task.id(), task.prompt())));
    }
}
