//! Where each task of a batch will work, settled before any starts.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use pi_bridge_core::dirs::state_dir;
use sha2::{Digest, Sha256};

use super::git::{Failure, git};
use super::names;
use super::worktree::Worktree;
use crate::{Launch, Task, TaskResult};

/// Why the tasks can't have worktrees.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WorktreeError(Failure);

/// A git worktree and a branch `pi-bridge/ID` for each task, to give to [`crate::Batch::worktrees`].
#[derive(Debug, Default)]
pub struct Worktrees {
    by_task: HashMap<String, Worktree>,
    dirty: BTreeSet<PathBuf>,
}

/// What the tasks of one folder share.
struct Source {
    git_dir: PathBuf,
    prefix: PathBuf,
    base: String,
    branches: String,
}

impl Worktrees {
    /// Changes nothing yet. With the `earlier` results of a batch that resumes, the tasks start from
    /// its commit, or go on from their branches. Without, a branch that exists is an error.
    pub async fn plan(
        launch: &Launch,
        tasks: &[Task],
        earlier: Option<&[TaskResult]>,
    ) -> Result<Self, WorktreeError> {
        let mut plan = Self::default();
        plan.add(launch, tasks, earlier).await.map_err(WorktreeError)?;
        Ok(plan)
    }

    /// The checkouts that have uncommitted changes, which the tasks won't see.
    pub fn dirty_checkouts(&self) -> impl Iterator<Item = &Path> {
        self.dirty.iter().map(PathBuf::as_path)
    }

    pub(super) fn take(&mut self, task: &Task) -> Option<Worktree> {
        self.by_task.remove(task.id())
    }

    async fn add(
        &mut self,
        launch: &Launch,
        tasks: &[Task],
        earlier: Option<&[TaskResult]>,
    ) -> Result<(), Failure> {
        if let Some(name) =
            ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().find(|it| std::env::var_os(it).is_some())
        {
            return Err(format!("{name} is set, which would lead every task to the same checkout"));
        }
        let home = state_dir().map_err(|error| error.to_string())?.join("worktrees");
        let (mut sources, mut taken) = (HashMap::new(), BTreeSet::new());
        for task in tasks {
            let folder = task.folder(launch);
            if !sources.contains_key(folder) {
                let source = self.survey(folder, launch, earlier.unwrap_or_default()).await;
                sources.insert(folder, source.map_err(|cause| format!("{}: {cause}", folder.display()))?);
            }
            let (Source { git_dir, prefix, base, branches }, branch) =
                (&sources[folder], names::branch(task.id()));
            if earlier.is_none() && branches.lines().any(|existing| existing == branch) {
                return Err(format!(
                    "the branch {branch} exists; resume the batch that made it, or rename or delete it"
                ));
            }
            // A branch is a file, and some systems ignore letter case.
            let path = (git_dir.clone(), format!("{}/", branch.to_lowercase()));
            let neighbours = taken.range(..=&path).next_back().into_iter().chain(taken.range(&path..).next());
            let clashes = |(dir, other): &&(PathBuf, String)| {
                dir == git_dir && (other.starts_with(&path.1) || path.1.starts_with(other))
            };
            if let Some((_, other)) = neighbours.into_iter().find(clashes) {
                return Err(format!(
                    "git can't keep {branch} beside {}; change an id",
                    other.trim_end_matches('/')
                ));
            }
            taken.insert(path);
            let repository = hex::encode(&Sha256::digest(git_dir.as_os_str().as_encoded_bytes())[..4]);
            let top = home.join(repository).join(names::file_name(task.id()));
            let worktree = Worktree {
                git_dir: git_dir.clone(),
                base: base.clone(),
                branch,
                top,
                prefix: prefix.clone(),
                is_resuming: earlier.is_some(),
            };
            self.by_task.insert(task.id().into(), worktree);
        }
        Ok(())
    }

    async fn survey(
        &mut self,
        folder: &Path,
        launch: &Launch,
        earlier: &[TaskResult],
    ) -> Result<Source, Failure> {
        let ask =
            async |what| git(folder, &["rev-parse", "--path-format=absolute", what]).await.map(PathBuf::from);
        let (top, git_dir) = (ask("--show-toplevel").await?, ask("--git-common-dir").await?);
        let mut base = None;
        let recorded: BTreeSet<_> = earlier.iter().filter_map(|result| result.base.as_deref()).collect();
        for commit in recorded.into_iter().chain(["HEAD"]) {
            if base.is_none() {
                base = git(
                    folder,
                    &["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{commit}}")],
                )
                .await
                .ok();
            }
        }
        let is_decided = launch
            .args
            .iter()
            .any(|arg| ["--approve", "-a", "--no-approve", "-na"].iter().any(|flag| arg == flag));
        if !is_decided
            && [".pi/extensions", ".pi/settings.json"].iter().any(|file| folder.join(file).exists())
        {
            return Err("Pi's trust in this project doesn't reach a worktree, so any gate in its .pi folder would be \
                        skipped; add --approve, or `-- --no-approve`"
                .into());
        }
        if !git(folder, &["status", "--porcelain", "--untracked-files=no"]).await?.is_empty() {
            self.dirty.insert(top);
        }
        Ok(Source {
            git_dir,
            prefix: ask("--show-prefix").await?,
            base: base.ok_or("it has no commit to start from")?,
            branches: git(folder, &["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/pi-bridge/"])
                .await?,
        })
    }
}
