//! Finds out which branches would conflict, without touching the repository.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, bail};

use super::{checkout_of, last_runs};
use crate::TaskResult;
use crate::git::Git;
use crate::process::capture;

/// By task id, what would go wrong if the branches were merged in their order. It needs git 2.38, and without says nothing.
pub async fn conflicts<'a>(results: impl Iterator<Item = &'a TaskResult> + Clone) -> HashMap<String, String> {
    let mut by_checkout: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for task in last_runs(results).into_iter().filter(|task| task.diffstat.is_some_and(|it| it.files > 0)) {
        by_checkout.entry(checkout_of(task)).or_default().push(task);
    }
    let mut found = HashMap::new();
    for (top, tasks) in by_checkout {
        _ = rehearse(&top, &tasks, &mut found).await;
    }
    found
}

async fn rehearse(
    top: &Path,
    tasks: &[&TaskResult],
    found: &mut HashMap<String, String>,
) -> anyhow::Result<()> {
    let git = Git::around(top);
    let listed = git
        .run(&[
            "for-each-ref",
            "--no-merged=HEAD",
            "--format=%(refname:lstrip=2) %(objectname)",
            "refs/heads/pi-bridge/",
        ])
        .await?;
    let commits: HashMap<_, _> = listed.lines().filter_map(|line| line.split_once(' ')).collect();
    let current = git.run(&["rev-parse", "--abbrev-ref", "HEAD"]).await?;
    // What the merges make goes into a folder of ours.
    let (scratch, objects) = (tempfile::tempdir()?, git.path(&["--git-path", "objects"]).await?);
    let git =
        git.env("GIT_OBJECT_DIRECTORY", scratch.path()).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);

    let (mut merged, mut changers) = ("HEAD".to_owned(), HashMap::new());
    for (task, &commit) in tasks.iter().filter_map(|task| Some((task, commits.get(task.branch.as_deref()?)?)))
    {
        let why = match try_merge(&git, &merged, commit).await? {
            Ok(tree) => {
                let changed = git.list(&["diff-tree", "-r", "-z", "--name-only", &merged, &tree]).await?;
                changers.extend(changed.into_iter().map(|file| (file, task.name())));
                let identity = ["-c", "user.name=pi-bridge", "-c", "user.email=pi-bridge@localhost"];
                let merge =
                    ["commit-tree", "--no-gpg-sign", "-m", "merge", "-p", &merged, "-p", commit, &tree];
                merged = git.run(&[&identity[..], &merge].concat()).await?;
                continue;
            }
            Err(files) => {
                let earlier = files.iter().find_map(|file| changers.get(file)).unwrap_or(&"an earlier task");
                let alone = try_merge(&git, "HEAD", commit).await?.err();
                let (other, files) = alone.map_or((*earlier, files), |files| (&current, files));
                format!("conflicts with {other} in {}", files.join(", "))
            }
        };
        found.insert(task.id.clone(), why);
    }
    Ok(())
}

/// The merged tree, or the files that conflict.
pub(super) async fn try_merge(
    git: &Git,
    ours: &str,
    theirs: &str,
) -> anyhow::Result<Result<String, Vec<String>>> {
    let merge =
        git.command(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs]);
    let output = capture(merge, 1 << 20).await?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut fields = printed.split_terminator('\0').map(String::from);
    let tree = fields.next().context("git can't try a merge")?;
    match output.status.code() {
        Some(0) => Ok(Ok(tree)),
        Some(1) => Ok(Err(fields.collect())),
        _ => bail!("git can't try a merge"),
    }
}
