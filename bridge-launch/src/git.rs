//! Runs git, where it can wait for no person.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, bail};
use tokio::process::Command;

use crate::process::capture;

const OUTPUT_BYTES: usize = 256 << 20;

/// A hook could hang, and upkeep in the background could still be writing in a folder that is to go.
const QUIET: [&str; 4] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"];

#[derive(Clone, Debug)]
pub(crate) struct Git {
    /// The option that says which repository.
    place: [OsString; 2],
    env: Vec<(OsString, OsString)>,
}

impl Git {
    /// For the repository that `folder` lies in.
    pub(crate) fn around(folder: &Path) -> Self {
        Self { place: ["-C".into(), folder.into()], env: Vec::new() }
    }

    /// For the checkout at `top`. Were its `.git` gone, git would otherwise act on whichever is above it.
    pub(crate) fn at_top(top: &Path) -> Self {
        Self::around(top).env("GIT_CEILING_DIRECTORIES", top.parent().unwrap_or(top))
    }

    /// For a repository's own folder, with no checkout.
    pub(crate) fn of(git_dir: &Path) -> Self {
        Self { place: ["--git-dir".into(), git_dir.into()], env: Vec::new() }
    }

    pub(crate) fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// With the user's hooks and settings as they are.
    pub(crate) fn as_the_user(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut git = Command::new("git");
        git.args(&self.place).args(args).envs(self.env.iter().cloned()).stdin(Stdio::null());
        // With no optional locks, even `status` leaves the user's index alone.
        git.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0")]);
        git
    }

    pub(crate) fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut git = self.as_the_user(QUIET.iter().flat_map(|setting| ["-c", setting]));
        git.args(args);
        git
    }

    pub(crate) async fn run(&self, args: &[&str]) -> anyhow::Result<String> {
        output(self.command(args)).await
    }

    /// For a command that was given `-z`.
    pub(crate) async fn list(&self, args: &[&str]) -> anyhow::Result<Vec<String>> {
        Ok(self.run(args).await?.split_terminator('\0').map(Into::into).collect())
    }

    /// The path that `rev-parse` gives for `what`.
    pub(crate) async fn path(&self, what: &[&str]) -> anyhow::Result<PathBuf> {
        self.run(&[&["rev-parse", "--path-format=absolute"], what].concat()).await.map(PathBuf::from)
    }

    /// The folder whose hooks the user's own git would run.
    pub(crate) async fn hooks(&self) -> anyhow::Result<PathBuf> {
        output(self.as_the_user(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]))
            .await
            .map(Into::into)
    }

    pub(crate) async fn commit_of(&self, name: &str) -> Option<String> {
        self.run(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await.ok()
    }
}

pub(crate) fn reference(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// The line of an ignore file that matches just this path from the top.
pub(crate) fn pattern(path: &Path) -> String {
    let escaped = |c: char| [(!c.is_alphanumeric() && !"._-".contains(c)).then_some('\\'), Some(c)];
    path.iter()
        .flat_map(|name| {
            ['/']
                .into_iter()
                .chain(name.to_string_lossy().chars().flat_map(escaped).flatten().collect::<Vec<_>>())
        })
        .collect()
}

pub(crate) async fn output(git: Command) -> anyhow::Result<String> {
    let output = capture(git, OUTPUT_BYTES).await.context("can't run git")?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into());
    }
    let said = [output.stdout, output.stderr].concat();
    bail!("git ended with {}: {:.4000}", output.status, String::from_utf8_lossy(&said).trim())
}
