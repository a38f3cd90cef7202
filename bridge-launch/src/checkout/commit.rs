//! Commits what a task has left, and brings its branch to the user's repository. Each step can be done twice.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use pi_bridge_protocol::text::excerpt;

use super::{Checkout, Diffstat, folder};
use crate::git::{self, Git};
use crate::script::{Scene, printed};
use crate::{Status, TaskResult};

const UNFINISHED: &str = " (unfinished)";

/// How long the user's hook may take, unless the task has a shorter limit; and once the batch is stopping.
const HOOK_TIME: Duration = Duration::from_mins(10);
const HOOK_TIME_WHEN_STOPPING: Duration = Duration::from_secs(10);

/// Git runs this hook and no other. Those about the message would refuse ours, and a later one might push.
const ONLY_PRE_COMMIT: &str = "#!/bin/sh\ntest -x \"$PI_BRIDGE_HOOK\" || exit 0\nexec \"$PI_BRIDGE_HOOK\"\n";

impl Checkout {
    /// Why nothing can be committed from the folder as it is, if that is so.
    pub(super) async fn check_fitness(&self) -> anyhow::Result<()> {
        let (git, branch) = (&self.git, &self.plan.branch);
        ensure!(self.plan.slot.top.join(".git").is_dir(), "its .git is gone");
        let is_on_branch = git.run(&["merge-base", "--is-ancestor", &git::reference(branch), "HEAD"]).await;
        is_on_branch.ok().with_context(|| format!("the agent has left {branch}"))?;
        ensure!(
            git.run(&["ls-files", "--unmerged"]).await?.is_empty(),
            "the agent has left a conflict unresolved"
        );
        Ok(())
    }

    /// Puts all that the task has left on its branch, whichever branch the agent has switched to.
    pub(super) async fn commit(&self, result: &TaskResult, scene: &Scene) -> anyhow::Result<()> {
        folder::clear_locks(&self.plan.slot.top.join(".git"));
        self.check_fitness().await?;
        let (git, reference) = (&self.git, git::reference(&self.plan.branch));
        if git.run(&["symbolic-ref", "HEAD"]).await.ok().as_ref() != Some(&reference) {
            git.run(&["update-ref", &reference, "HEAD"]).await?;
            git.run(&["symbolic-ref", "HEAD", &reference]).await?;
        }
        // A merge would bring back what the agent undid by going below its start, and that was never checked.
        let follows = async |commit| git.run(&["merge-base", "--is-ancestor", commit, "HEAD"]).await.is_ok();
        if !follows(&self.plan.base).await && !follows(&self.record.tip).await {
            git.run(&["reset", "--quiet", "--soft", &self.record.tip]).await?;
        }
        let head = git.run(&["log", "-1", "--no-show-signature", "--format=%H%n%b"]).await?;
        let (commit, body) = head.split_once('\n').unwrap_or((&head, ""));
        let mut signature = format!("pi-bridge task {}", excerpt(result.name(), 100));
        if result.summary.status != Status::Success {
            signature += UNFINISHED;
        } else if commit != self.plan.base
            && body.starts_with("pi-bridge task ")
            && body.ends_with(UNFINISHED)
        {
            git.run(&["reset", "--quiet", "--soft", "HEAD^"]).await?;
        }
        let message = format!("{}\n\n{signature}", excerpt(&result.prompt, 70));
        if let Err(refusal) = self.commit_all(&message, scene).await {
            // A hook that has put the files in order refuses once, to have them added again.
            let unstaged = git.list(&["diff", "--name-only", "-z"]).await?;
            if scene.stop.is_cancelled() || unstaged.iter().all(|path| self.record.made.contains_key(path)) {
                return Err(refusal);
            }
            self.commit_all(&message, scene).await?;
        }
        self.refuse_committed(&self.record.copies).await
    }

    async fn commit_all(&self, message: &str, scene: &Scene) -> anyhow::Result<()> {
        let (git, given) = (&self.git, self.sort_out_given().await?);
        self.open_nested_repositories().await?;
        let sparse = self.plan.source.sparse.as_ref().map(|_| "--sparse");
        git::output(git.command(["add", "--all"].into_iter().chain(sparse))).await?;
        self.run_on(&["reset", "--quiet"], &given).await?;
        if git.run(&["diff", "--cached", "--quiet", "--ignore-submodules=none"]).await.is_err() {
            self.commit_staged(message, scene).await?;
        }
        Ok(())
    }

    /// Runs git on just these paths, however many they are.
    pub(super) async fn run_on(&self, args: &[&str], paths: &[String]) -> anyhow::Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let list = self.plan.slot.top.join(".git/pi-bridge-paths");
        fs::write(&list, paths.join("\0"))?;
        let mut git = self.git.command([&["--literal-pathspecs"], args, &["--pathspec-file-nul"]].concat());
        git.arg("--pathspec-from-file").arg(list);
        git::output(git).await.map(drop)
    }

    /// Git would record a repository within as a link that leads nowhere. It takes one for a plain folder once the
    /// index has a file in it, so each gets the name of one, which `add` then drops.
    async fn open_nested_repositories(&self) -> anyhow::Result<()> {
        let git = &self.git;
        let added = git
            .list(&["diff", "--cached", "--raw", "-z", "--no-renames", "--diff-filter=A", &self.plan.base])
            .await?;
        for link in added.chunks_exact(2).filter(|entry| entry[0].starts_with(":000000 160000")) {
            let submodules =
                git.run(&["config", "-z", "--file=.gitmodules", "--list"]).await.unwrap_or_default();
            if !submodules.contains(&format!(".path\n{}\0", link[1])) {
                git.run(&["update-index", "--force-remove", "--", &link[1]]).await?;
            }
        }
        let mut opened = HashSet::new();
        loop {
            let mut nested = git.list(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
            nested.retain(|path| path.ends_with('/') && opened.insert(path.clone()));
            if nested.is_empty() {
                return Ok(());
            }
            let empty = git.run(&["hash-object", "-w", "--stdin"]).await?;
            for folder in nested {
                git.run(&[
                    "update-index",
                    "--add",
                    "--cacheinfo",
                    &format!("100644,{empty},{folder}.pi-bridge"),
                ])
                .await?;
            }
        }
    }

    async fn commit_staged(&self, message: &str, scene: &Scene) -> anyhow::Result<()> {
        let mut hook = self.plan.source.hooks.join("pre-commit");
        if !hook.exists() {
            // The setup may have installed one.
            hook = self.git.hooks().await?.join("pre-commit");
        }
        let mut commit = self.git.command([""; 0]);
        if self.git.run(&["var", "GIT_COMMITTER_IDENT"]).await.is_err() {
            commit.args(["-c", "user.name=pi-bridge", "-c", "user.email=pi-bridge@localhost"]);
        }
        if hook.exists() {
            let hooks = self.plan.slot.top.join(".git/pi-bridge-hooks");
            write_program(&hooks, "pre-commit", ONLY_PRE_COMMIT)?;
            commit.arg("-c").arg(format!("core.hooksPath={}", hooks.display())).env("PI_BRIDGE_HOOK", &hook);
        }
        // No key can ask for its passphrase.
        commit.args(["commit", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", "-m", message]);
        let limit = hook.exists().then(|| scene.timeout.unwrap_or(HOOK_TIME).min(HOOK_TIME));
        let stopped = async {
            scene.stop.cancelled().await;
            tokio::time::sleep(HOOK_TIME_WHEN_STOPPING).await;
        };
        let output = tokio::select! {
            output = scene.within("the pre-commit hook", limit, commit) => output?,
            () = stopped, if limit.is_some() => bail!("the batch stopped while the pre-commit hook ran"),
        };
        ensure!(output.status.success(), "the commit was refused: {}", printed(&output));
        Ok(())
    }

    /// Returns the branch's new commit. It replaces only what this task put there.
    pub(super) async fn publish(&self) -> anyhow::Result<String> {
        let reference = git::reference(&self.plan.branch);
        let new = self.git.commit_of(&reference).await.context("its branch is gone")?;
        let old = self.source.commit_of(&reference).await;
        if old.as_ref() != Some(&new) {
            self.plan.source.take_large_files(&self.plan.slot.top)?;
            let force = if old.as_ref() == Some(&self.record.tip) { "+" } else { "" };
            let mut fetch =
                self.source.command(["-c", "protocol.file.allow=always", "fetch", "--quiet", "--no-tags"]);
            fetch.args([
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--no-prune",
                "--no-write-commit-graph",
            ]);
            fetch.arg(&self.plan.slot.top).arg(format!("{force}{reference}:{reference}"));
            git::output(fetch).await?;
        }
        Ok(new)
    }
}

fn write_program(folder: &Path, name: &str, text: &str) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(name), text)?;
    #[cfg(unix)]
    fs::set_permissions(folder.join(name), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

pub(super) async fn diffstat(git: &Git, base: &str, tip: &str) -> Option<Diffstat> {
    let mut total = Diffstat::default();
    for line in
        git.run(&["diff", "--numstat", "--no-textconv", &format!("{base}...{tip}"), "--"]).await.ok()?.lines()
    {
        // A binary file has dashes.
        let mut counts = line.split('\t').map(|count| count.parse::<u64>().unwrap_or(0));
        total.files += 1;
        total.insertions += counts.next()?;
        total.deletions += counts.next()?;
    }
    Some(total)
}
