//! What a task's folder holds that its branch lacks, and whether that could be work.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::git::Git;

/// Ignored folders that a tool can make again. Others mark themselves with a `CACHEDIR.TAG`.
const CACHES: [&str; 4] = ["node_modules", "__pycache__", ".venv", ".DS_Store"];

const SMALL_FILE_BYTES: u64 = 16 << 20;

/// A path that differs from the last commit.
pub(super) struct Change {
    pub(super) path: String,
    pub(super) is_ignored: bool,
    pub(super) is_tracked: bool,
    /// It changes whenever anything there does.
    pub(super) digest: String,
}

async fn status(git: &Git, untracked: &str) -> anyhow::Result<Vec<String>> {
    let plain = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=none"];
    git.list(&[&plain[..], &["--ignored=matching", untracked]].concat()).await
}

fn is_cache(top: &Path, path: &Path) -> bool {
    path.iter().any(|name| CACHES.iter().any(|cache| name == *cache))
        || path.ancestors().take(2).any(|folder| top.join(folder).join("CACHEDIR.TAG").exists())
}

/// Those that git doesn't keep, whether it ignores them or not.
pub(super) async fn caches(git: &Git, top: &Path) -> anyhow::Result<Vec<String>> {
    let entries = status(git, "-unormal").await?;
    let paths = entries.iter().filter_map(|entry| entry.strip_prefix("!! ").or(entry.strip_prefix("?? ")));
    Ok(paths.filter(|path| is_cache(top, path.as_ref())).map(Into::into).collect())
}

/// Leaves out the ignored caches.
pub(super) async fn changes(git: &Git, top: &Path) -> anyhow::Result<Vec<Change>> {
    let change = |entry: &String| {
        let (is_ignored, is_tracked, path) =
            (entry.starts_with('!'), !entry.starts_with(['!', '?']), entry.get(3..)?);
        let is_wanted = !(is_ignored && is_cache(top, path.as_ref()));
        is_wanted.then(|| Change {
            path: path.into(),
            is_ignored,
            is_tracked,
            digest: digest(&top.join(path)),
        })
    };
    Ok(status(git, "-uall").await?.iter().filter_map(change).collect())
}

/// A file goes by its content, which a stash leaves as it was. A folder or a large file goes by sizes and times.
fn digest(path: &Path) -> String {
    let mut hash = Sha256::new();
    let is_small = fs::symlink_metadata(path).is_ok_and(|it| it.is_file() && it.len() <= SMALL_FILE_BYTES);
    if is_small && let Ok(content) = fs::read(path) {
        hash.update(content);
        // Of a file's mode, git keeps only this.
        #[cfg(unix)]
        if fs::metadata(path).is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o100 != 0) {
            hash.update("executable");
        }
    } else {
        for entry in WalkDir::new(path).follow_root_links(false).sort_by_file_name().into_iter().flatten() {
            let stamp =
                entry.metadata().ok().filter(|it| !it.is_dir()).map(|it| (it.len(), it.modified().ok()));
            hash.update(format!("{} {stamp:?}\n", entry.path().display()));
        }
    }
    hex::encode(&hash.finalize()[..8])
}

impl Change {
    pub(super) fn is_among(&self, made: &BTreeMap<String, String>) -> bool {
        made.get(&self.path) == Some(&self.digest)
    }
}

/// Whether anything would be lost with the folder, besides what was `made` for the task. In doubt, something would.
pub(super) async fn holds_work(git: &Git, top: &Path, made: &BTreeMap<String, String>) -> bool {
    let look = async {
        Ok::<_, anyhow::Error>(
            changes(git, top).await?.iter().any(|change| !change.is_among(made))
                || top.join(".git/worktrees").exists()
                || has_other_commits(git, &["HEAD", "--alternate-refs"]).await?
                || hides_work(git, top).await?,
        )
    };
    look.await.unwrap_or(true)
}

/// `status` sees neither a file that is assumed unchanged, nor another repository's history.
async fn hides_work(git: &Git, top: &Path) -> anyhow::Result<bool> {
    let index = git.list(&["ls-files", "-z", "-v", "--stage"]).await?;
    let entries = || index.iter().filter_map(|entry| entry.split_once('\t'));
    let is_unwatched = |(about, path): (&str, &str)| {
        about.starts_with(char::is_lowercase) || (about.starts_with('S') && top.join(path).exists())
    };
    let folders: BTreeSet<_> = entries().flat_map(|(_, path)| Path::new(path).ancestors().skip(1)).collect();
    let is_repository =
        |folder: &&Path| !folder.as_os_str().is_empty() && top.join(folder).join(".git").exists();
    if entries().any(is_unwatched) || folders.iter().any(is_repository) {
        return Ok(true);
    }
    for (_, path) in entries().filter(|(about, _)| about.contains(" 160000 ")) {
        let (top, is_empty) =
            (top.join(path), |top| !fs::read_dir(top).is_ok_and(|mut it| it.next().is_some()));
        let git = Git::at_top(&top);
        let is_untouched = is_empty(top.clone())
            || (changes(&git, &top).await?.is_empty()
                && !has_other_commits(&git, &["--remotes", "--tags"]).await?);
        if !is_untouched {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a branch, a tag or the stash has a commit that `known` doesn't reach. So does one that the agent made on
/// no branch and then left, which only the reflog knows.
async fn has_other_commits(git: &Git, known: &[&str]) -> anyhow::Result<bool> {
    let moves = git.run(&["reflog", "--format=%gs"]).await?;
    let left =
        moves.lines().filter_map(|line| line.strip_prefix("checkout: moving from ")?.split(' ').next());
    let mut args = vec!["rev-list", "-1", "HEAD", "--branches", "--tags", "--glob=refs/stash*"];
    args.extend(left.filter(|name| name.len() >= 40 && hex::decode(name).is_ok()));
    Ok(!git.run(&[&args[..], &["--not"], known].concat()).await?.is_empty())
}
