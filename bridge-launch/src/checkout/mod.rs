//! One task's worktree, from its making to the commit of what it holds. Nothing here forces git.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use pi_bridge_core::dirs::private_dir;
use serde::{Deserialize, Serialize};

use super::git::{self, Failure, git};

/// Ignored folders that a tool can make again. Others mark themselves with a `CACHEDIR.TAG`.
const CACHES: [&str; 4] = ["node_modules", "__pycache__", ".venv", ".DS_Store"];

/// How a task's branch differs from the commit that it started at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diffstat {
    /// Files that differ.
    pub files: u64,
    /// Lines added.
    pub insertions: u64,
    /// Lines removed.
    pub deletions: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Worktree {
    /// The repository's own folder, which all its worktrees share.
    pub(super) git_dir: PathBuf,
    pub(super) base: String,
    pub(super) branch: String,
    pub(super) top: PathBuf,
    /// The place of the task's folder below the top.
    pub(super) prefix: PathBuf,
    /// Otherwise a worktree or a branch that is there is another batch's.
    pub(super) is_resuming: bool,
    /// A hash of its task's prompt.
    pub(super) owner: String,
}

impl Worktree {
    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// Whether this task has been here before, though a kill may have left no result to say so.
    pub(super) fn was_opened(&self) -> bool {
        self.top.exists()
            || fs::read_to_string(self.top.with_extension("task")).is_ok_and(|owner| owner == self.owner)
    }

    /// Goes on from the worktree or the branch of an earlier run, if there is one.
    pub(super) async fn open(&self) -> Result<(), Failure> {
        let turn = self.take_turn().await?;
        if self.is_resuming && self.top.exists() {
            return self.vouch().await;
        }
        // Git may still list one that the user has deleted.
        if !self.top.exists() {
            _ = self.remove(&turn).await;
        }
        _ = fs::write(self.top.with_extension("task"), &self.owner);
        let mut add = git::command(&self.git_dir, ["worktree", "add", "--quiet"]);
        if self.is_resuming && git(&self.git_dir, &["show-ref", "--verify", &self.reference()]).await.is_ok()
        {
            add.arg(&self.top).arg(&self.branch);
        } else {
            add.args(["-b", &self.branch]).arg(&self.top).arg(&self.base);
        }
        in_turn(add, &turn).await
    }

    /// Git's commands on worktrees trip over one that is half made, even another batch's.
    async fn take_turn(&self) -> Result<File, Failure> {
        let folder = self.top.with_file_name("");
        let lock = move || {
            private_dir(&folder)?;
            let file = File::create(folder.join(".lock"))?;
            file.lock().map(|()| file)
        };
        let locked = tokio::task::spawn_blocking(lock).await.unwrap_or_else(|error| Err(error.into()));
        locked.map_err(|error| format!("can't make room for {}: {error}", self.top.display()))
    }

    /// Were its `.git` gone, git would act on whichever repository is above it.
    async fn vouch(&self) -> Result<(), Failure> {
        let found = git(&self.top, &["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?;
        let is_ours = self.top.join(".git").is_file()
            && fs::canonicalize(found).ok() == fs::canonicalize(&self.git_dir).ok();
        if is_ours {
            Ok(())
        } else {
            Err(format!("{} is no worktree of this repository", self.top.display()))
        }
    }

    /// Puts all that the task has left on its branch, whichever branch the agent has switched to.
    pub(super) async fn commit(&self, message: &str) -> Result<(), Failure> {
        self.vouch().await?;
        let (top, reference) = (&self.top, self.reference());
        if git(top, &["merge-base", "--is-ancestor", &reference, "HEAD"]).await.is_err() {
            return Err(format!("the agent has left {}", self.branch));
        }
        if !git(top, &["ls-files", "--unmerged"]).await?.is_empty() {
            return Err("the agent has left a conflict unresolved".into());
        }
        if git(top, &["symbolic-ref", "HEAD"]).await.ok().as_ref() != Some(&reference) {
            git(top, &["update-ref", &reference, "HEAD"]).await?;
            git(top, &["symbolic-ref", "HEAD", &reference]).await?;
        }
        git(top, &["add", "--all"]).await?;
        if git(top, &["diff", "--cached", "--quiet"]).await.is_ok() {
            return Ok(());
        }
        // No key can ask for its passphrase.
        let mut args = vec!["commit", "--quiet", "--no-gpg-sign", "-m", message];
        if git(top, &["var", "GIT_COMMITTER_IDENT"]).await.is_err() {
            args.splice(..0, ["-c", "user.name=pi-bridge", "-c", "user.email=pi-bridge@localhost"]);
        }
        git(top, &args).await.map(drop)
    }

    pub(super) async fn diffstat(&self) -> Option<Diffstat> {
        let range = format!("{}...{}", self.base, self.reference());
        let mut total = Diffstat::default();
        for line in git(&self.git_dir, &["diff", "--numstat", &range, "--"]).await.ok()?.lines() {
            // A binary file has dashes.
            let mut counts = line.split('\t').map(|count| count.parse::<u64>().unwrap_or(0));
            total.files += 1;
            total.insertions += counts.next()?;
            total.deletions += counts.next()?;
        }
        Some(total)
    }

    /// Git would remove ignored files with it, and those may be work too.
    pub(super) async fn remove_if_clean(&self) -> Result<(), Failure> {
        let listed =
            git(&self.top, &["status", "--porcelain", "-z", "--ignored=matching", "--untracked-files=all"])
                .await?;
        let is_cache = |path: &Path| {
            path.iter().any(|name| CACHES.iter().any(|cache| name == *cache))
                || path.ancestors().take(2).any(|folder| self.top.join(folder).join("CACHEDIR.TAG").exists())
        };
        let is_spare = |entry: &str| entry.strip_prefix("!! ").is_some_and(|path| is_cache(path.as_ref()));
        // `status` sees into neither a submodule that isn't checked out, nor a file that is assumed unchanged.
        let hides_work = |entry: &str| {
            let (about, path) = entry.split_once('\t').unwrap_or_default();
            let has_files =
                || fs::read_dir(self.top.join(path)).is_ok_and(|mut files| files.next().is_some());
            about.starts_with(char::is_lowercase) || (about.contains(" 160000 ") && has_files())
        };
        let index = git(&self.top, &["ls-files", "-z", "-v", "--stage"]).await?;
        let is_clean =
            listed.split_terminator('\0').all(is_spare) && !index.split_terminator('\0').any(hides_work);
        if is_clean && !self.has_detached_commit().await? {
            self.remove(&self.take_turn().await?).await?;
        }
        Ok(())
    }

    /// A commit that the agent made on no branch and then left is known only to the worktree's own reflog.
    async fn has_detached_commit(&self) -> Result<bool, Failure> {
        let moves = git(&self.top, &["reflog", "--format=%gs"]).await?;
        let left =
            moves.lines().filter_map(|line| line.strip_prefix("checkout: moving from ")?.split(' ').next());
        for commit in left.filter(|name| name.len() >= 40 && hex::decode(name).is_ok()) {
            if git(&self.top, &["for-each-ref", "--count=1", "--contains", commit]).await?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn remove(&self, turn: &File) -> Result<(), Failure> {
        let mut remove = git::command(&self.git_dir, ["worktree", "remove"]);
        remove.arg(&self.top);
        in_turn(remove, turn).await
    }
}

/// If we are killed, git keeps the turn until it is done, and a resume waits for it.
async fn in_turn(mut git: tokio::process::Command, turn: &File) -> Result<(), Failure> {
    git.stdin(turn.try_clone().map_err(|error| error.to_string())?);
    git::output(git).await.map(drop)
}
