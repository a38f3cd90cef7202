//! The place of one task in one repository: its folder, its lock, and the record of how far it has come.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use pi_bridge_core::dirs::{private_dir, state_dir};
use pi_bridge_core::files::Draft;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::folder;
use crate::git::{self, Git};
use crate::process::Mark;
use crate::{TaskResult, names};

/// A child that a killed batch had just forked holds the lock for a moment more.
const LOCK_TRIES: u32 = 50;
const LOCK_PAUSE: Duration = Duration::from_millis(20);

/// Each is written down before the step that it names begins.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Stage {
    /// The folder may hold work that can't be gone on from, and is being moved aside.
    Leaving,
    /// The folder may lack files, and holds no work.
    Making,
    /// The folder is whole, and may hold work that the branch lacks.
    Working,
    /// The same, but the agent has ended with this result. Any check is still to come, unless it says `verified`.
    Saving(Box<TaskResult>),
    /// The branch has the work. The folder is whole, or gone.
    Saved(Box<TaskResult>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    pub(super) version: u32,
    /// Which batch: a hash of the path of its results.
    pub(super) owner: String,
    /// When the task started. It tells the batch by its results, if their file has moved.
    pub(super) started_at: Option<String>,
    /// What stands in for its result, should a kill leave it with none. A trial has none.
    pub(super) begun: Option<Box<TaskResult>>,
    /// What all of its processes bear.
    pub(super) mark: Mark,
    /// The commit of its branch in the user's repository, when the folder was opened or saved.
    pub(super) tip: String,
    pub(super) copies: Vec<PathBuf>,
    /// A digest of each file or folder that the setup or the check has made.
    pub(super) made: BTreeMap<String, String>,
    /// Earlier folders of this task, which were moved out of the way.
    pub(super) aside: Vec<PathBuf>,
    pub(super) stage: Stage,
}

impl Record {
    pub(super) const VERSION: u32 = 1;

    fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file).ok()?).ok().filter(|it: &Self| it.version == Self::VERSION)
    }

    pub(crate) fn belongs_to(&self, owner: &str, is_recorded: impl Fn(&str) -> bool) -> bool {
        self.owner == owner || self.started_at.as_deref().is_some_and(is_recorded)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub(crate) top: PathBuf,
    pub(super) git_dir: PathBuf,
    /// It lies apart from the folder, where no rule lets an agent write.
    record: PathBuf,
}

impl Slot {
    pub(crate) fn new(git_dir: &Path, task_id: &str) -> anyhow::Result<Self> {
        let place = Path::new(&names::hash(git_dir, 4)).join(names::file_name(task_id));
        let record = state_dir()?.join("tasks").join(&place).with_extension("json");
        Ok(Self { top: state_dir()?.join("worktrees").join(place), git_dir: git_dir.into(), record })
    }

    pub(crate) fn read(&self) -> Option<Record> {
        Record::read(&self.record)
    }

    /// The last run that each of this batch's tasks has begun, in any repository.
    pub(crate) fn begun_by(owner: &str) -> Vec<TaskResult> {
        let files =
            state_dir().into_iter().flat_map(|home| WalkDir::new(home.join("tasks")).sort_by_file_name());
        let records = files.flatten().filter_map(|file| Record::read(file.path()));
        records.filter(|it| it.owner == owner).filter_map(|it| Some(*it.begun?)).collect()
    }

    pub(super) fn write(&self, record: &Record) -> anyhow::Result<()> {
        let written = Draft::new(&self.record, serde_json::to_vec(record)?).and_then(Draft::synced);
        written.and_then(Draft::replace).with_context(|| format!("can't write {}", self.record.display()))
    }

    pub(super) fn forget(&self) {
        _ = fs::remove_file(&self.record);
        _ = fs::remove_file(self.note_of_0_2());
    }

    /// Version 0.2 kept only a hash of the prompt, in this file.
    pub(crate) fn note_of_0_2(&self) -> PathBuf {
        self.top.with_extension("task")
    }

    /// Keeps every other batch and review out until the result is dropped, and ends what a killed one left running.
    pub(super) async fn lock(&self) -> anyhow::Result<File> {
        for file in [&self.top, &self.record] {
            private_dir(&file.with_file_name(""))
                .with_context(|| format!("can't make room for {}", file.display()))?;
        }
        let lock = File::create(self.record.with_extension("lock"))?;
        for _ in 0..LOCK_TRIES {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_PAUSE).await,
                locked => {
                    locked?;
                    if let Some(record) = self.read().filter(|it| !matches!(it.stage, Stage::Saved(_))) {
                        record.mark.kill_bearers();
                    }
                    return Ok(lock);
                }
            }
        }
        bail!("another batch is at work in {}", self.top.display())
    }

    /// Version 0.2 made linked worktrees. Git moves and deletes no branch that one of those is on, so this
    /// takes it off `branch`, and returns the file by which git finds it.
    pub(super) async fn detach_linked(&self, branch: &str) -> Option<PathBuf> {
        let mut linked =
            fs::read_dir(self.git_dir.join("worktrees")).ok()?.flatten().map(|entry| entry.path());
        let real = |path: &Path| Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
        let is_ours = |admin: &PathBuf| {
            let pointer = fs::read_to_string(admin.join("gitdir")).unwrap_or_default();
            Path::new(pointer.trim()).parent().and_then(real).is_some_and(|top| Some(top) == real(&self.top))
        };
        let admin = linked.find(is_ours)?;
        folder::clear_locks(&admin);
        let git = Git::of(&admin);
        if git.run(&["symbolic-ref", "HEAD"]).await.is_ok_and(|on| on == git::reference(branch)) {
            _ = git.run(&["update-ref", "--no-deref", "HEAD", "HEAD"]).await;
        }
        Some(admin.join("gitdir"))
    }

    /// Moves the folder to `aside`, less any copies of the user's files.
    pub(super) fn move_to(
        &self,
        aside: &Path,
        copies: &[PathBuf],
        pointer: Option<PathBuf>,
    ) -> anyhow::Result<()> {
        folder::remove_within(&self.top, copies);
        fs::rename(&self.top, aside).with_context(|| format!("can't move {} aside", self.top.display()))?;
        if let Some(pointer) = pointer {
            _ = fs::write(pointer, format!("{}\n", aside.join(".git").display()));
        }
        Ok(())
    }
}
