//! The user's repository, and how to make a task a checkout that acts like it.
//!
//! A linked worktree would share its stash and its refs. A checkout of ours borrows only the objects, as
//! `git clone --shared` does, and starts with a copy of the refs and of the settings.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::{Path, PathBuf};

use super::folder;
use crate::git::{self, Git};

/// In a checkout's `.git`, it names the source's. The policy finds the project by it.
const SOURCE_FILE: &str = "pi-bridge-source";

/// Settings that describe the source's own folder or disk, or whose effect has been copied already.
#[rustfmt::skip]
const NOT_COPIED: [&str; 13] = [
    "core.bare", "core.worktree", "core.repositoryformatversion", "core.filemode", "core.ignorecase", "core.symlinks",
    "core.precomposeunicode", "core.fsmonitor", "core.hookspath", "extensions.", "include.", "includeif.", "lfs.storage",
];

/// The files of the source's `.git` that a checkout needs too.
const COPIED: [&str; 5] = ["info/exclude", "info/attributes", "shallow", "git-crypt", "hooks"];

const LARGE_FILES: &str = "lfs/objects";

#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) top: PathBuf,
    /// The repository's own folder, which all its worktrees share.
    pub(crate) git_dir: PathBuf,
    /// Within that, the folder of this worktree alone.
    own_dir: PathBuf,
    pub(super) hooks: PathBuf,
    /// Where Git LFS keeps its objects.
    large_files: PathBuf,
    /// The file of patterns, if the checkout is sparse.
    pub(super) sparse: Option<PathBuf>,
    hash: String,
    config: String,
    refs: String,
}

impl Source {
    pub(crate) async fn survey(folder: &Path) -> anyhow::Result<Self> {
        let git = Git::around(folder);
        let (top, git_dir) = (git.path(&["--show-toplevel"]).await?, git.path(&["--git-common-dir"]).await?);
        let (own_dir, hooks) = (git.path(&["--git-dir"]).await?, git.hooks().await?);
        let is_sparse =
            git.run(&["config", "--type=bool", "core.sparseCheckout"]).await.is_ok_and(|it| it == "true");
        let sparse = git.path(&["--git-path", "info/sparse-checkout"]).await?;
        let large_files = git_dir.join(git.run(&["config", "lfs.storage"]).await.as_deref().unwrap_or("lfs"));

        let mut config = String::new();
        for (key, value) in own_settings(&git).await? {
            // A remote that is a folder counts from the top.
            let is_url = key.starts_with("remote.") && key.ends_with("url");
            let folder = Some(top.join(&value)).filter(|path| is_url && path.exists());
            write_setting(&mut config, &key, &folder.map_or(value, |path| path.display().to_string()));
        }
        // The usual hooks are copied, so that a setup can install more. Others may need the files beside them.
        if git::output(git.as_the_user(["config", "core.hooksPath"])).await.is_ok() {
            write_setting(&mut config, "core.hooksPath", &hooks.to_string_lossy());
        }
        // In a shared store, a task's `git lfs prune` would delete what only the user's stash or another task has.
        write_setting(&mut config, "lfs.storage", "lfs");
        write_setting(&mut config, "gc.auto", "0");
        // Its folder's name is mostly longer than the source's, and Git for Windows stops at 260 characters.
        if cfg!(windows) {
            write_setting(&mut config, "core.longpaths", "true");
        }

        let kinds = ["refs/heads", "refs/tags", "refs/remotes", "refs/notes", "refs/replace"];
        let refs =
            git.run(&[&["for-each-ref", "--format=%(objectname) %(refname)"][..], &kinds].concat()).await?;
        let refs = refs
            .lines()
            .filter(|line| !line.contains(" refs/heads/pi-bridge/"))
            .flat_map(|line| [line, "\n"]);
        Ok(Self {
            hash: git.run(&["rev-parse", "--show-object-format"]).await?,
            sparse: Some(sparse).filter(|file| is_sparse && file.exists()),
            refs: refs.collect(),
            top,
            git_dir,
            own_dir,
            hooks,
            large_files: large_files.join("objects"),
            config,
        })
    }

    /// Makes a checkout at `top`, where nothing is yet, with `branch` at `commit`.
    pub(super) async fn check_out(
        &self,
        git: &Git,
        top: &Path,
        branch: &str,
        commit: &str,
    ) -> anyhow::Result<()> {
        fs::create_dir(top)?;
        let mut init =
            git.command(["init", "--quiet", "--template=", "--object-format", &self.hash, "-b", branch]);
        init.env("GIT_DEFAULT_REF_FORMAT", "files");
        git::output(init).await?;
        let own = top.join(".git");
        fs::create_dir_all(own.join("info"))?;
        fs::write(own.join(SOURCE_FILE), format!("{}\n", self.git_dir.display()))?;
        fs::write(own.join("objects/info/alternates"), format!("{}/objects\n", self.git_dir.display()))?;
        fs::write(own.join("packed-refs"), format!("{}{commit} {}\n", self.refs, git::reference(branch)))?;
        File::options().append(true).open(own.join("config"))?.write_all(self.config.as_bytes())?;
        for name in COPIED {
            let places = [&self.own_dir, &self.git_dir].map(|folder| folder.join(name));
            if let Some(from) = places.iter().find(|path| path.exists()) {
                folder::copy(from, &own.join(name))?;
            }
        }
        // Git LFS finds the usual store by itself, beside the borrowed objects.
        if self.large_files != self.git_dir.join(LARGE_FILES) {
            folder::share(&self.large_files, &own.join(LARGE_FILES))?;
        }
        if let Some(patterns) = &self.sparse {
            fs::copy(patterns, own.join("info/sparse-checkout"))?;
        }
        git.run(&["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]).await.map(drop)
    }

    /// Git doesn't fetch these with the branch of the checkout at `top`.
    pub(super) fn take_large_files(&self, top: &Path) -> std::io::Result<()> {
        folder::share(&top.join(".git").join(LARGE_FILES), &self.large_files)
    }
}

/// The settings that hold in this repository and not everywhere, such as a work address that an `includeIf` gives.
async fn own_settings(git: &Git) -> anyhow::Result<Vec<(String, String)>> {
    let listed =
        async |git: &Git| git::output(git.as_the_user(["config", "--list", "--show-origin", "-z"])).await;
    let everywhere = listed(&Git::of(Path::new("/dev/null"))).await?;
    let shared_files: HashSet<_> = everywhere.split('\0').step_by(2).collect();
    let here = listed(git).await?;
    let fields: Vec<_> = here.split_terminator('\0').collect();
    let settings = fields.chunks_exact(2).filter(|pair| !shared_files.contains(pair[0]));
    let settings = settings.map(|pair| pair[1].split_once('\n').unwrap_or((pair[1], "true")));
    let is_copied = |key: &str| {
        !NOT_COPIED.iter().any(|name| key == *name || (name.ends_with('.') && key.starts_with(name)))
    };
    Ok(settings.filter(|(key, _)| is_copied(key)).map(|(key, value)| (key.into(), value.into())).collect())
}

/// `git config` would take a process for each.
fn write_setting(config: &mut String, key: &str, value: &str) {
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    let Some((section, name)) = key.rsplit_once('.') else { return };
    let header = section
        .split_once('.')
        .map_or_else(|| section.into(), |(kind, which)| format!("{kind} {}", quoted(which)));
    _ = writeln!(config, "[{header}]\n\t{name} = {}", quoted(value));
}
