//! The options for a batch that nobody watches.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use pi_bridge_launch::{Batch, Earlier, Launch, Shard, Task, Trial, Worktrees};

use crate::console::Console;
use crate::exit;
use crate::platform::Signals;

#[derive(clap::Args)]
#[command(next_help_heading = "Overnight options")]
pub(super) struct Terms {
    /// Give each task a checkout of its own, and commit its work to the branch pi-bridge/NAME
    #[arg(long)]
    pub(super) worktree: bool,

    /// Run this shell command in each task's folder before its agent
    #[arg(long, value_name = "COMMAND", value_parser = command)]
    setup: Option<String>,

    /// Bring a file that git doesn't keep, such as .env, into each task's folder; repeatable
    #[arg(long = "copy", value_name = "PATH", requires = "worktree")]
    copies: Vec<PathBuf>,

    /// A task succeeds only if this shell command then does, in its directory
    #[arg(long, value_name = "COMMAND", value_parser = command)]
    verify: Option<String>,

    /// Run a failed task up to N times more, telling it what went wrong
    #[arg(long, value_name = "N", default_value = "0")]
    retries: u32,

    /// Stop the tasks once this much is spent, over all resumes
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

impl Terms {
    /// Gets ready all that could fail, before any task starts.
    pub(super) async fn prepare(
        &self,
        launch: &Launch,
        tasks: &[Task],
        earlier: &Earlier,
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
            return Ok(Worktrees::default());
        }
        Worktrees::plan(launch, tasks, &self.copies, earlier).await.context("--worktree")
    }

    /// Finds out whether the setup and the check work, before any agent is paid for.
    pub(super) async fn try_out(
        batch: &Batch<'_>,
        console: &Console,
        signals: &mut Signals,
    ) -> exit::Result<()> {
        let trial = batch.try_out(async { _ = signals.next().await }).await;
        if let Some(code) = signals.exit_code() {
            return Err(exit::Exit { code, error: None });
        }
        match trial {
            Trial::SetupFailed(output) => return Err(anyhow!("no task was started, since {output}").into()),
            Trial::CheckFailed(output) => {
                console.warn(format_args!("going on, though before any task {output}"))
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn apply<'a>(&self, mut batch: Batch<'a>, spent: f64) -> Batch<'a> {
        if let Some(command) = &self.setup {
            batch = batch.setup(command);
        }
        if let Some(command) = &self.verify {
            batch = batch.verify(command);
        }
        if let Some(folder) = &self.sessions {
            batch = batch.sessions(folder);
        }
        if let Some(dollars) = self.max_cost {
            batch = batch.max_cost(dollars - spent);
        }
        if let Some(count) = self.max_failures {
            batch = batch.max_failures(count);
        }
        batch.retries(self.retries)
    }
}
