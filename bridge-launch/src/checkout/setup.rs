//! What a task is given besides its commit: copies of the user's files, and what the setup makes. Neither is its work.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::slot::Stage;
use super::{Checkout, folder, leftovers};
use crate::git;
use crate::script::Scene;

impl Checkout {
    /// Makes the folder if need be, and brings the copies. Only a new folder gets the `setup`, which could
    /// otherwise overwrite work that exists nowhere else.
    pub(crate) async fn prepare(&mut self, setup: Option<&str>, scene: &Scene) -> anyhow::Result<()> {
        let (plan, is_new) = (&self.plan, matches!(self.record.stage, Stage::Making));
        if is_new {
            folder::discard(&plan.slot.top)?;
            let made = plan.source.check_out(&self.git, &plan.slot.top, &plan.branch, &self.record.tip);
            made.await.context("it got no worktree")?;
        }
        self.bring_copies()?;
        let Some(script) = setup.filter(|_| is_new) else { return Ok(()) };
        scene.run("the setup", script).await?;
        self.restore_earlier_work().await?;
        self.exclude(leftovers::caches(&self.git, &self.plan.slot.top).await?)?;
        let made = leftovers::changes(&self.git, &self.plan.slot.top).await?;
        self.exclude(made.iter().filter(|it| !it.is_tracked).map(|it| &it.path))?;
        self.record.made = made.into_iter().map(|it| (it.path, it.digest)).collect();
        Ok(())
    }

    /// Where the setup has overwritten what an earlier run committed, the run's version counts.
    async fn restore_earlier_work(&self) -> anyhow::Result<()> {
        if self.record.tip == self.plan.base {
            return Ok(());
        }
        let names = ["diff", "--name-only", "-z", "--no-renames"];
        let work = self
            .git
            .list(&[&names[..], &["--diff-filter=d", &self.plan.base, "HEAD", "--"]].concat())
            .await?;
        let work: HashSet<_> = work.into_iter().collect();
        let mut overwritten = self.git.list(&[&names[..], &["HEAD", "--"]].concat()).await?;
        overwritten.retain(|path| work.contains(path));
        self.run_on(&["restore", "--source=HEAD", "--staged", "--worktree"], &overwritten).await
    }

    fn bring_copies(&mut self) -> anyhow::Result<()> {
        self.remove_copies();
        self.record.copies.clone_from(&self.plan.copies);
        let (slot, copies) = (&self.plan.slot, &self.plan.copies);
        if copies.is_empty() {
            return Ok(());
        }
        slot.write(&self.record)?;
        for path in copies {
            let from = self.plan.source.top.join(path);
            let done = folder::within(&slot.top, path).and_then(|to| folder::copy(&from, &to));
            done.with_context(|| format!("can't copy {}", path.display()))?;
        }
        self.exclude(copies)
    }

    pub(super) fn remove_copies(&self) {
        folder::remove_within(&self.plan.slot.top, &self.record.copies);
    }

    /// Keeps `paths` from the agent's `git add -A` and `git stash -u`, whatever it does to `.gitignore`.
    fn exclude(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> anyhow::Result<()> {
        let mut patterns = fs::read(self.exclude_file()).unwrap_or_default();
        for path in paths {
            patterns.extend(format!("\n{}", git::pattern(path.as_ref())).bytes());
        }
        patterns.push(b'\n');
        Ok(fs::write(self.exclude_file(), patterns)?)
    }

    fn exclude_file(&self) -> PathBuf {
        self.plan.slot.top.join(".git/info/exclude")
    }

    /// What the setup made is work once the agent has changed it, so git may see that again. Returns the rest,
    /// as far as git sees it, and the copies.
    pub(super) async fn sort_out_given(&self) -> anyhow::Result<Vec<String>> {
        let mut given: Vec<_> =
            self.record.copies.iter().map(|it| it.to_string_lossy().into_owned()).collect();
        let mut changed = HashSet::new();
        if !self.record.made.is_empty() {
            for change in leftovers::changes(&self.git, &self.plan.slot.top).await? {
                match (self.record.made.get(&change.path), change.is_ignored) {
                    (Some(digest), false) if *digest == change.digest => given.push(change.path),
                    (Some(digest), true) if *digest != change.digest && !given.contains(&change.path) => {
                        changed.insert(git::pattern(change.path.as_ref()).into_bytes());
                    }
                    _ => {}
                }
            }
        }
        if !changed.is_empty() {
            let patterns = fs::read(self.exclude_file())?;
            let mut lines: Vec<_> = patterns.split(|&byte| byte == b'\n').collect();
            lines.retain(|line| !changed.contains(*line));
            fs::write(self.exclude_file(), lines.join(&b'\n'))?;
        }
        Ok(given)
    }

    /// Under its own name, or with the same content under another.
    pub(super) async fn refuse_committed(&self, copies: &[PathBuf]) -> anyhow::Result<()> {
        let (git, range) = (&self.git, format!("{}..HEAD", self.plan.base));
        for copy in copies {
            let mut commits =
                git.command(["--literal-pathspecs", "rev-list", "-1", "--full-history", &range, "--"]);
            commits.arg(copy);
            let mut is_committed = !git::output(commits).await?.is_empty();
            let original = self.plan.source.top.join(copy);
            if fs::metadata(&original).is_ok_and(|it| it.is_file() && it.len() > 0) {
                let mut hash = git.command(["hash-object", "--no-filters", "--"]);
                hash.arg(original);
                let new = git.run(&["rev-list", "--objects", "--no-object-names", &range, "--"]).await?;
                is_committed |= new.contains(&git::output(hash).await?);
            }
            ensure!(!is_committed, "the agent has committed the copy of {}", copy.display());
        }
        Ok(())
    }
}
