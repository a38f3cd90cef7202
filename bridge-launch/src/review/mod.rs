//! The morning after a batch: each task's branch, to be merged or dropped.

mod conflicts;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use pi_bridge_protocol::text::excerpt;

pub use self::conflicts::conflicts;
use crate::checkout::{Slot, Vacating};
use crate::git::{self, Git};
use crate::{Earlier, Night, Status, TaskResult};

/// The tasks of one results file.
#[derive(Debug)]
pub struct Review {
    batch: Earlier,
    /// The runs that have no result.
    killed: Vec<TaskResult>,
}

/// A task whose branch is still there.
#[derive(Debug)]
#[non_exhaustive]
pub struct Branch {
    /// The task's last run.
    pub result: TaskResult,
    /// Its name.
    pub name: String,
    /// Its commit, when it was looked up. Nothing later is merged or dropped.
    pub commit: String,
    /// The user's checkout.
    top: PathBuf,
    slot: Slot,
}

/// What came of a merge or a drop.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Closed {
    /// Where the task's folder is now, if it may hold what the branch lacked.
    pub kept: Option<PathBuf>,
    /// The list in which its item was ticked.
    pub ticked: Option<PathBuf>,
    /// What could not be tidied up after a merge that succeeded.
    pub warnings: Vec<String>,
}

impl Review {
    /// `batch` must have been read from a file that is there.
    pub fn new(batch: Earlier) -> Self {
        let ended: HashMap<_, _> = batch.results().into_iter().flatten().map(|it| (&it.id, it)).collect();
        let mut killed = Slot::begun_by(&batch.owner());
        killed.retain(|run| ended.get(&run.id).is_none_or(|last| last.started_at < run.started_at));
        for run in &mut killed {
            run.summary.set_verdict(Status::Interrupted, "it was killed, or is still at work".into());
        }
        Self { batch, killed }
    }

    /// How the batch was started, if that is known.
    pub fn night(&self) -> Option<Night> {
        Night::of(&self.batch)
    }

    /// The last run of each task, in the order of their first.
    pub fn tasks(&self) -> Vec<&TaskResult> {
        last_runs(self.batch.results().unwrap_or_default().iter().chain(&self.killed))
    }

    /// By its id, its name, its agent's or its branch's.
    pub fn task(&self, wanted: &str) -> anyhow::Result<&TaskResult> {
        let tasks = self.tasks();
        let is_called = |task: &&&TaskResult| {
            [Some(task.name()), task.agent.as_deref(), task.branch.as_deref()].contains(&Some(wanted))
        };
        match (
            tasks.iter().find(|task| task.id == wanted),
            &tasks.iter().filter(is_called).collect::<Vec<_>>()[..],
        ) {
            (Some(task), _) | (None, &[task]) => Ok(task),
            (None, []) => bail!("no task is called {wanted}; `pi-bridge report` lists them"),
            (None, _) => bail!("several tasks are called {wanted}; give the id"),
        }
    }

    /// An error says why it has none any more.
    pub async fn branch(&self, task: &TaskResult) -> anyhow::Result<Branch> {
        let name = task.branch.as_ref().filter(|name| name.starts_with("pi-bridge/"));
        let name = name
            .with_context(|| format!("{} has no branch; a batch makes them with --worktree", task.name()))?;
        let top = checkout_of(task);
        let git = Git::around(&top);
        let git_dir =
            git.path(&["--git-common-dir"]).await.with_context(|| format!("can't use {}", top.display()))?;
        let commit = git.commit_of(&git::reference(name)).await;
        let commit = commit
            .with_context(|| format!("the branch {name} is gone, so it was merged or dropped already"))?;
        let slot = Slot::new(&git_dir, &task.id)?;
        let is_recorded = |time: &str| task.started_at.as_deref() == Some(time);
        let is_own = match slot.read() {
            Some(record) => record.belongs_to(&self.batch.owner(), is_recorded),
            None => git.commit_of(task.base.as_deref().unwrap_or_default()).await.is_some(),
        };
        ensure!(is_own, "the branch {name} is now another batch's");
        Ok(Branch { result: task.clone(), name: name.clone(), commit, top, slot })
    }

    /// Merges it into the current branch of its checkout, ticks its item, and removes it. A conflict changes nothing.
    pub async fn merge(&self, branch: &Branch) -> anyhow::Result<Closed> {
        let (git, vacating) = (Git::around(&branch.top), branch.vacate().await?);
        let into = git
            .run(&["symbolic-ref", "HEAD"])
            .await
            .ok()
            .context("no branch is checked out to merge into")?;
        ensure!(
            into != git::reference(&branch.name),
            "you are on {}; switch to the branch to merge into",
            branch.name
        );
        ensure!(git.commit_of("MERGE_HEAD").await.is_none(), "finish the merge that is under way first");
        ensure!(
            !branch.changes(&["--name-only"]).await?.is_empty(),
            "{} has no change to merge; drop or redo it",
            branch.name
        );
        if let Ok(Err(files)) = conflicts::try_merge(&git, "HEAD", &branch.commit).await {
            bail!(
                "{} conflicts in {}, so nothing was changed. To resolve it: git merge {0}",
                branch.name,
                files.join(", ")
            );
        }
        let message = format!("Merge {}\n\n{}", branch.name, excerpt(&branch.result.prompt, 70));
        let merge = [
            "merge",
            "--quiet",
            "--ff",
            "--commit",
            "--no-squash",
            "--no-edit",
            "--no-autostash",
            "--no-overwrite-ignore",
        ];
        if let Err(refusal) =
            git::output(git.as_the_user(merge.into_iter().chain(["-m", &message, &branch.commit]))).await
        {
            if git.commit_of("MERGE_HEAD").await.is_some() {
                git.run(&["merge", "--abort"])
                    .await
                    .with_context(|| format!("{refusal}; and it can't be undone"))?;
            }
            return Err(refusal.context("nothing was merged"));
        }

        let mut closed = Closed::default();
        match self.night().map_or(Ok(None), |night| night.tick(&self.batch, &branch.result.id)) {
            Ok(list) => closed.ticked = list,
            Err(error) => closed.warnings.push(format!("its item can't be ticked: {error}")),
        }
        if let Err(error) = branch.remove(vacating, &mut closed).await {
            closed.warnings.push(format!("{error:#}"));
        }
        Ok(closed)
    }
}

impl Branch {
    /// All that it changes, as a unified diff.
    pub async fn diff(&self) -> anyhow::Result<String> {
        self.changes(&["--stat", "--patch", "--no-color", "--no-ext-diff"]).await
    }

    async fn changes(&self, how: &[&str]) -> anyhow::Result<String> {
        let git = Git::around(&self.top);
        let base = git
            .commit_of(self.result.base.as_deref().unwrap_or("HEAD"))
            .await
            .context("its starting commit is gone")?;
        git.run(&[&["diff", "--no-relative"], how, &[&format!("{base}...{}", self.commit), "--"]].concat())
            .await
    }

    /// Deletes it. Git keeps its commit for a while.
    pub async fn discard(&self) -> anyhow::Result<Closed> {
        let mut closed = Closed::default();
        self.remove(self.vacate().await?, &mut closed).await.map(|()| closed)
    }

    async fn vacate(&self) -> anyhow::Result<Vacating> {
        let vacating = Vacating::begin(self.slot.clone()).await?;
        let now = Git::around(&self.top).commit_of(&git::reference(&self.name)).await;
        ensure!(now.as_ref() == Some(&self.commit), "{} has changed meanwhile; look at it again", self.name);
        Ok(vacating)
    }

    async fn remove(&self, vacating: Vacating, closed: &mut Closed) -> anyhow::Result<()> {
        closed.kept = vacating.clear(&self.name).await?;
        let deleted = Git::around(&self.top).run(&["branch", "--quiet", "-D", "--", &self.name]).await;
        deleted.with_context(|| format!("can't delete {}", self.name))?;
        vacating.finish();
        Ok(())
    }
}

/// Version 0.2 didn't record it, so there it is where we are.
fn checkout_of(task: &TaskResult) -> PathBuf {
    task.repository.as_deref().map_or(Path::new("."), Path::new).into()
}

fn last_runs<'a>(results: impl Iterator<Item = &'a TaskResult> + Clone) -> Vec<&'a TaskResult> {
    let last: HashMap<_, _> = results.clone().map(|run| (&run.id, run)).collect();
    let mut seen = HashSet::new();
    results.filter(|run| seen.insert(&run.id)).map(|run| last[&run.id]).collect()
}
