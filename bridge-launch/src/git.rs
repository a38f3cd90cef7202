//! Runs git, where it can wait for no person.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use crate::process::capture;

const OUTPUT_BYTES: usize = 256 << 20;

/// What git said, or why it couldn't be run.
pub(super) type Failure = String;

pub(super) fn command(folder: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut git = Command::new("git");
    // A hook could hang, or refuse to save the work.
    git.args(["-c", "core.hooksPath=/dev/null", "-C"]).arg(folder).args(args).stdin(Stdio::null());
    // With no optional locks, even `status` leaves the user's index alone.
    git.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0")]);
    git
}

pub(super) async fn output(git: Command) -> Result<String, Failure> {
    let output = capture(git, OUTPUT_BYTES).await.map_err(|error| format!("can't run git: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(format!("git ended with {}: {:.2000}", output.status, said.trim()))
}

pub(super) async fn git(folder: &Path, args: &[&str]) -> Result<String, Failure> {
    output(command(folder, args)).await
}
