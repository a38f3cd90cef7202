//! Which tasks a batch runs, and on what terms.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, ensure};
use pi_bridge_launch::{Batch, Launch, Results, Status, Task, TaskResult, Worktrees};

use crate::console;

#[derive(clap::Args)]
#[command(next_help_heading = "Overnight options")]
pub(super) struct Terms {
    /// Give each task a git worktree and the branch pi-bridge/ID, and commit its work there
    #[arg(long)]
    worktree: bool,

    /// A task succeeds only if this shell command then does, in its directory
    #[arg(long, value_name = "COMMAND", value_parser = command)]
    verify: Option<String>,

    /// Run a failed task up to N times more, telling it what went wrong
    #[arg(long, value_name = "N", default_value = "0")]
    retries: u32,

    /// Start no more tasks once this much is spent, over all resumes
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    pub(super) max_cost: Option<f64>,

    /// Start no more tasks once N have failed
    #[arg(long, value_name = "N")]
    max_failures: Option<NonZeroUsize>,

    /// Keep each task's transcript in this folder
    #[arg(long, value_name = "DIR")]
    sessions: Option<PathBuf>,

    /// Run only share K of N, counted from 1; a task's id decides its share
    #[arg(long, value_name = "K/N")]
    pub(super) shard: Option<Shard>,
}

/// An unset variable would otherwise pass every task.
fn command(text: &str) -> anyhow::Result<String> {
    ensure!(!text.trim().is_empty(), "it is empty");
    Ok(text.into())
}

fn dollars(text: &str) -> anyhow::Result<f64> {
    let amount = text.trim().trim_start_matches('$').parse().ok();
    amount.filter(|it: &f64| it.is_finite() && *it >= 0.0).context("write it like 20 or 2.50")
}

#[derive(Clone, Copy)]
pub(super) struct Shard {
    number: NonZeroU32,
    count: NonZeroU32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(number, count): (&str, &str)| {
            Some(Self { number: number.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        text.split_once('/')
            .and_then(parse)
            .filter(|it| it.number <= it.count)
            .ok_or("write it like 2/8, with K from 1 to N")
    }
}

impl Shard {
    pub(super) fn has(self, task: &Task) -> bool {
        task.share(self.count) + 1 == self.number.get()
    }
}

/// What the results file holds, if it is there.
pub(super) fn earlier_results(path: &Path) -> anyhow::Result<Option<Vec<TaskResult>>> {
    let read = || anyhow::Ok(Results::read(File::open(path)?)?);
    path.exists().then(read).transpose().with_context(|| format!("can't use {} for results", path.display()))
}

/// Leaves the tasks that have yet to succeed. With `is_strict`, a success that went unanswered is none.
pub(super) fn drop_done(tasks: &mut Vec<Task>, earlier: &[TaskResult], is_strict: bool) {
    // A later failure under the same id may have undone it.
    let last: HashMap<_, _> = earlier.iter().map(|it| (&it.id, it.summary.status)).collect();
    let done: HashSet<_> = earlier
        .iter()
        .filter(|it| it.summary.status == Status::Success && !(is_strict && it.summary.unanswered > 0))
        .filter(|it| last[&it.id] == Status::Success)
        .map(|it| (it.id.as_str(), it.prompt.as_str()))
        .collect();
    tasks.retain(|task| !done.contains(&(task.id(), task.prompt())));
}

impl Terms {
    /// Gets ready all that could fail, before any task starts.
    pub(super) async fn prepare(
        &self,
        launch: &Launch,
        tasks: &[Task],
        jobs: NonZeroUsize,
        earlier: Option<&[TaskResult]>,
    ) -> anyhow::Result<Worktrees> {
        if let Some(folder) = &self.sessions {
            let mut builder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder
                .recursive(true)
                .create(folder)
                .with_context(|| format!("can't make {}", folder.display()))?;
        }
        if !self.worktree {
            if let Some(top) = shared_checkout(launch, tasks).filter(|_| jobs.get() > 1) {
                console::complain(format_args!(
                    "tasks that can write will share {}, and may undo one another's work; --worktree keeps them apart",
                    top.display()
                ));
            }
            return Ok(Worktrees::default());
        }
        let worktrees = Worktrees::plan(launch, tasks, earlier).await.context("--worktree")?;
        worktrees.warnings().for_each(console::complain);
        Ok(worktrees)
    }

    pub(super) fn apply<'a>(&self, mut batch: Batch<'a>, spent: f64) -> Batch<'a> {
        batch = self.verify.iter().fold(batch.retries(self.retries), Batch::verify);
        batch = self.sessions.iter().fold(batch, Batch::sessions);
        batch = self.max_cost.map(|dollars| dollars - spent).into_iter().fold(batch, Batch::max_cost);
        self.max_failures.into_iter().fold(batch, Batch::max_failures)
    }
}

/// A git checkout that two of the tasks could change.
fn shared_checkout(launch: &Launch, tasks: &[Task]) -> Option<PathBuf> {
    let mut writers = HashSet::new();
    tasks.iter().filter_map(|task| task.writes_in(launch)).find_map(|folder| {
        let folder = fs::canonicalize(folder).ok()?;
        let top = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        writers.replace(top.to_owned())
    })
}
