//! The user's commands that run in a task's folder: its setup, its check, and the hook of its commit.

use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, bail};
use pi_bridge_root::Grant;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::process::{Mark, capture};

/// Of each stream.
const OUTPUT_BYTES: usize = 8 * 1024;

/// Where and how they run.
pub(crate) struct Scene {
    pub(crate) folder: PathBuf,
    pub(crate) task_id: String,
    pub(crate) timeout: Option<Duration>,
    /// They may run a script that the agent has written, which must have no more rights than the agent.
    pub(crate) grant: Grant,
    pub(crate) mark: Mark,
    pub(crate) stop: CancellationToken,
}

impl Scene {
    /// Runs a shell command until the scene is stopped. The error has the end of what it printed.
    pub(crate) async fn run(&self, what: &str, script: &str) -> anyhow::Result<()> {
        let mut command = shell(script);
        command.current_dir(&self.folder);
        let running = self.stop.run_until_cancelled(self.within(what, self.timeout, command));
        let output = running.await.context("interrupted")??;
        if !output.status.success() {
            bail!("{}", format!("{what} failed with {}\n{}", output.status, printed(&output)).trim_end());
        }
        Ok(())
    }

    pub(crate) async fn within(
        &self,
        what: &str,
        limit: Option<Duration>,
        mut command: Command,
    ) -> anyhow::Result<Output> {
        command.env("PI_BRIDGE_TASK_ID", &self.task_id).envs([self.mark.variable()]).envs(self.grant.env());
        command.stdin(Stdio::null());
        let limit = limit.unwrap_or(Duration::MAX);
        let Ok(output) = tokio::time::timeout(limit, capture(command, OUTPUT_BYTES)).await else {
            bail!("{what} took longer than the timeout ({})", humantime::format_duration(limit));
        };
        output.with_context(|| format!("{what} can't be run"))
    }
}

impl std::fmt::Debug for Scene {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scene").field("folder", &self.folder).finish_non_exhaustive()
    }
}

pub(crate) fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).trim_end().into()
}

#[cfg(unix)]
fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

#[cfg(windows)]
fn shell(script: &str) -> Command {
    let mut command = Command::new("cmd");
    command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{script}\""));
    command
}
