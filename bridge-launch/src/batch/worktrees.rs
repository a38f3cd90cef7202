//! Where each task of a batch will work, settled before any starts.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use pi_bridge_core::dirs::state_dir;
use pi_bridge_protocol::text::excerpt;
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
    warnings: BTreeSet<String>,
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

    /// What the user may not expect, such as changes that the tasks won't see.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().map(String::as_str)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_task.is_empty()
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
        let recorded: HashSet<_> =
            earlier.into_iter().flatten().filter_map(|it| it.branch.as_ref()).collect();
        for task in tasks {
            let folder = task.folder(launch);
            if !sources.contains_key(folder) {
                let source = self.survey(folder, launch, earlier.unwrap_or_default()).await;
                sources.insert(folder, source.map_err(|cause| format!("{}: {cause}", folder.display()))?);
            }
            let (Source { git_dir, prefix, base, branches }, branch) =
                (&sources[folder], names::branch(task.id()));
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
                owner: hex::encode(Sha256::digest(task.prompt())),
                git_dir: git_dir.clone(),
                base: base.clone(),
                branch,
                top,
                prefix: prefix.clone(),
                is_resuming: earlier.is_some(),
            };
            let is_own = earlier.is_some() && (recorded.contains(&worktree.branch) || worktree.was_opened());
            if !is_own && branches.lines().any(|existing| existing == worktree.branch) {
                return Err(format!(
                    "the branch {} exists; resume the batch that made it, or rename or delete it. Its task is \"{}\"",
                    worktree.branch,
                    excerpt(task.prompt(), 60)
                ));
            }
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
        let commit = async |name: &str| {
            git(folder, &["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
                .await
                .ok()
        };
        let head = commit("HEAD").await.ok_or("it has no commit to start from")?;
        let mut base = None;
        for recorded in earlier.iter().filter_map(|result| result.base.as_deref()).collect::<BTreeSet<_>>() {
            base = base.or(commit(recorded).await);
        }
        let base = base.unwrap_or_else(|| head.clone());
        git(folder, &["cat-file", "-e", &format!("{base}:./")])
            .await
            .map_err(|_| "git has no file in this folder")?;
        keep_project_gates(folder, launch, &base).await?;

        let mut warn = |words: String| self.warnings.insert(format!("{}: {words}", top.display()));
        if base != head {
            warn(format!(
                "HEAD has moved, and the tasks start from {base:.10}, as the batch did; a new results file begins a new batch"
            ));
        }
        if !git(folder, &["status", "--porcelain", "--untracked-files=no"]).await?.is_empty() {
            warn("the tasks won't see the uncommitted changes".into());
        }
        if let Some(stash) = commit("refs/stash").await {
            warn(format!(
                "worktrees share the stash, so an agent could pop yours; `git stash store {stash:.10}` would put it back"
            ));
        }
        Ok(Source {
            git_dir,
            prefix: ask("--show-prefix").await?,
            base,
            branches: git(folder, &["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/pi-bridge/"])
                .await?,
        })
    }
}

/// A gate that Pi would load in `folder` must not silently go missing in a worktree.
async fn keep_project_gates(folder: &Path, launch: &Launch, base: &str) -> Result<(), Failure> {
    let has = |flags: [&str; 2]| launch.args.iter().any(|arg| flags.iter().any(|flag| arg == flag));
    let files = [".pi/extensions", ".pi/settings.json"];
    if has(["--no-approve", "-na"]) || !files.iter().any(|file| folder.join(file).exists()) {
        return Ok(());
    }
    let changed = git(folder, &[&["diff", "--name-only", base, "--"][..], &files].concat()).await?;
    let unknown =
        git(folder, &[&["ls-files", "--others", "--exclude=node_modules", "--"][..], &files].concat())
            .await?;
    let cause = match changed.lines().chain(unknown.lines()).next() {
        Some(file) => format!("{file} isn't committed as it is; commit it and add --approve"),
        None if has(["--approve", "-a"]) => return Ok(()),
        None => "Pi's saved trust doesn't reach there; add --approve".into(),
    };
    Err(format!(
        "a worktree would skip any gate in its .pi folder, since {cause}. To do without, add `-- --no-approve`"
    ))
}
