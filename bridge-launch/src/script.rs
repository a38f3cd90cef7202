//! The user's command that says whether a task's work is good.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use pi_bridge_root::Grant;
use tokio::process::Command;

use crate::process::capture;

/// Of each stream.
const OUTPUT_BYTES: usize = 8 * 1024;

/// The error has the end of what it printed.
pub(super) async fn run(
    script: &str,
    folder: &Path,
    task_id: &str,
    timeout: Option<Duration>,
    grant: Grant,
) -> Result<(), String> {
    let mut command = shell(script);
    command.current_dir(folder).env("PI_BRIDGE_TASK_ID", task_id).stdin(Stdio::null());
    // It may run a script that the agent has written, which must have no more rights than the agent.
    command.envs(grant.env());
    let limit = timeout.unwrap_or(Duration::MAX);
    let output = tokio::time::timeout(limit, capture(command, OUTPUT_BYTES))
        .await
        .map_err(|_| {
            format!("the check took longer than the timeout ({})", humantime::format_duration(limit))
        })?
        .map_err(|error| format!("the check can't be run: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    let printed = [output.stdout, output.stderr].concat();
    Err(format!("the check failed with {}\n{}", output.status, String::from_utf8_lossy(&printed))
        .trim_end()
        .into())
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
