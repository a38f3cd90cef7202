//! Where each task of a batch will work, settled before any starts.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use pi_bridge_protocol::text::excerpt;
use sha2::{Digest, Sha256};

use crate::checkout::{Plan, Slot, Source, empty_trash};
use crate::git::{self, Git};
use crate::{Earlier, Launch, Task, TaskResult, names};

/// Why the tasks can't have worktrees.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WorktreeError(String);

/// A checkout of its own and a branch `pi-bridge/NAME` for each task, to give to [`crate::Batch::worktrees`].
#[derive(Debug, Default)]
pub struct Worktrees {
    by_task: HashMap<String, Plan>,
    warnings: BTreeSet<String>,
}

/// What the tasks of one folder share.
struct Start {
    source: Arc<Source>,
    prefix: PathBuf,
    base: String,
    /// Each with the checkout that is on it, or else an empty path.
    branches: HashMap<String, PathBuf>,
    copies: Vec<PathBuf>,
}

impl Worktrees {
    /// Changes nothing yet. Each task gets the `copies` from its folder in the user's checkout. If there are `earlier`
    /// results, the tasks start from that batch's commit, or go on from their branches. Otherwise a branch that
    /// exists is an error.
    pub async fn plan(
        launch: &Launch,
        tasks: &[Task],
        copies: &[PathBuf],
        earlier: &Earlier,
    ) -> Result<Self, WorktreeError> {
        let mut plan = Self::default();
        plan.add(launch, tasks, copies, earlier)
            .await
            .map_err(|error| WorktreeError(format!("{error:#}")))?;
        Ok(plan)
    }

    /// What the user may not expect, such as changes that the tasks won't see.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().map(String::as_str)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_task.is_empty()
    }

    pub(super) fn get(&self, task: &Task) -> Option<Plan> {
        self.by_task.get(task.id()).cloned()
    }

    async fn add(
        &mut self,
        launch: &Launch,
        tasks: &[Task],
        copies: &[PathBuf],
        earlier: &Earlier,
    ) -> anyhow::Result<()> {
        if let Some(name) =
            ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().find(|it| std::env::var_os(it).is_some())
        {
            bail!("{name} is set, which would lead every task to the same checkout");
        }
        let mut runs: HashMap<_, Vec<_>> = HashMap::new();
        for result in earlier.results().unwrap_or_default() {
            runs.entry(result.id.as_str()).or_default().push(result);
        }
        let (owner, mut starts, mut taken) = (earlier.owner(), HashMap::new(), BTreeSet::new());
        for task in tasks {
            let folder = task.folder(launch);
            if !starts.contains_key(folder) {
                let start =
                    self.survey(&task.apply_to(launch.clone()), folder, copies, earlier.results()).await;
                starts.insert(folder, start.with_context(|| folder.display().to_string())?);
            }
            let start = &starts[folder];
            let runs = earlier.results().map(|_| runs.get(task.id()).map_or(&[][..], Vec::as_slice));
            let plan = start.plan(task, &owner, runs)?;
            claim_name(&mut taken, &plan)?;
            ensure!(
                !start.branches.contains_key(&plan.branch) || plan.owns(plan.slot.read().as_ref()),
                "the branch {} exists; review or resume the batch that made it, or rename or delete it. Its task is \"{}\"",
                plan.branch,
                excerpt(task.prompt(), 60)
            );
            if let Some(Ok(checkout)) = start.branches.get(&plan.branch).map(dunce::canonicalize) {
                ensure!(
                    dunce::canonicalize(&plan.slot.top).is_ok_and(|own| own == checkout),
                    "{} is checked out in {}; switch to another branch there",
                    plan.branch,
                    checkout.display()
                );
            }
            self.by_task.insert(task.id().into(), plan);
        }
        Ok(())
    }

    async fn survey(
        &mut self,
        launch: &Launch,
        folder: &Path,
        copies: &[PathBuf],
        earlier: Option<&[TaskResult]>,
    ) -> anyhow::Result<Start> {
        let (source, git) = (Source::survey(folder).await?, Git::around(folder));
        let head = git.commit_of("HEAD").await.context("it has no commit to start from")?;
        let mut base = None;
        for recorded in
            earlier.into_iter().flatten().filter_map(|it| it.base.as_deref()).collect::<BTreeSet<_>>()
        {
            base = base.or(git.commit_of(recorded).await);
        }
        let base = base.unwrap_or_else(|| head.clone());
        git.run(&["cat-file", "-e", &format!("{base}:./")])
            .await
            .ok()
            .context("git has no file in this folder")?;
        let prefix = git.path(&["--show-prefix"]).await?;
        if launch.is_trusted() == Some(true) {
            keep_project_gates(&git, &base, copies).await?;
        }
        let mut placed = Vec::new();
        for copy in copies {
            placed.push(
                place_copy(&source, &prefix, &base, copy)
                    .await
                    .with_context(|| format!("--copy {}", copy.display()))?,
            );
        }

        let mut warn = |words: String| self.warnings.insert(format!("{}: {words}", source.top.display()));
        if base != head {
            warn(format!(
                "HEAD has moved, and the tasks start from {base:.10}, as the batch did; a new results file begins a new batch"
            ));
        }
        if !git.run(&["status", "--porcelain", "--untracked-files=no"]).await?.is_empty() {
            warn("the tasks won't see the uncommitted changes".into());
        }
        empty_trash(&Slot::new(&source.git_dir, "any")?.top.with_file_name(""));
        let format = "--format=%(refname:lstrip=2) %(worktreepath)";
        let branches = git.run(&["for-each-ref", format, "refs/heads/pi-bridge/"]).await?;
        let branches = branches.lines().filter_map(|line| line.split_once(' '));
        let branches = branches.map(|(branch, checkout)| (branch.into(), checkout.into())).collect();
        Ok(Start { source: source.into(), prefix, base, branches, copies: placed })
    }
}

impl Start {
    /// `runs` are the task's earlier results, unless the batch is a new one.
    fn plan(&self, task: &Task, owner: &str, runs: Option<&[&TaskResult]>) -> anyhow::Result<Plan> {
        let slot = Slot::new(&self.source.git_dir, task.id())?;
        // Version 0.2 named every branch by its id, and kept no record.
        let by_id = names::branch(task.id());
        let prompt_hash = hex::encode(Sha256::digest(task.prompt()));
        let owns_unrecorded = runs.into_iter().flatten().any(|run| run.branch.is_some())
            || fs::read_to_string(slot.note_of_0_2()).is_ok_and(|hash| hash == prompt_hash);
        Ok(Plan {
            branch: if runs.is_some() && self.branches.contains_key(&by_id) {
                by_id
            } else {
                names::branch(task.name())
            },
            recorded: runs.map(|runs| runs.iter().filter_map(|run| run.started_at.clone()).collect()),
            source: Arc::clone(&self.source),
            base: self.base.clone(),
            prefix: self.prefix.clone(),
            copies: self.copies.clone(),
            owner: owner.into(),
            owns_unrecorded,
            slot,
        })
    }
}

/// A branch is a file, and some systems ignore letter case.
fn claim_name(taken: &mut BTreeSet<(PathBuf, String)>, plan: &Plan) -> anyhow::Result<()> {
    let path = (plan.source.git_dir.clone(), format!("{}/", plan.branch.to_lowercase()));
    let mut neighbours = taken.range(..=&path).next_back().into_iter().chain(taken.range(&path..).next());
    let clashes = |(dir, other): &&(PathBuf, String)| {
        *dir == path.0 && (other.starts_with(&path.1) || path.1.starts_with(other))
    };
    if let Some((_, other)) = neighbours.find(clashes) {
        bail!("git can't keep {} beside {}; change an id", plan.branch, other.trim_end_matches('/'));
    }
    taken.insert(path);
    Ok(())
}

/// The place of a file to copy, from the top.
async fn place_copy(source: &Source, prefix: &Path, base: &str, copy: &Path) -> anyhow::Result<PathBuf> {
    let mut place = PathBuf::new();
    for part in prefix.components().chain(copy.components()) {
        match part {
            Component::Normal(name) if name != ".git" => place.push(name),
            Component::CurDir => {}
            Component::ParentDir if place.pop() => {}
            _ => bail!("give a path from the tasks' folder that stays in the checkout"),
        }
    }
    ensure!(source.top.join(&place).exists(), "there is no {}", source.top.join(&place).display());
    let mut listed =
        Git::around(&source.top).command(["--literal-pathspecs", "ls-tree", "-r", "--name-only", base, "--"]);
    listed.arg(Path::new(".").join(&place));
    if let Some(file) = git::output(listed).await?.lines().next() {
        bail!("{file} is committed, so every task has it already; name only what git doesn't keep");
    }
    Ok(place)
}

/// A project's own permission gate must be in a task's folder too.
async fn keep_project_gates(git: &Git, base: &str, copies: &[PathBuf]) -> anyhow::Result<()> {
    let files = ["--", ".pi/extensions", ".pi/settings.json"];
    let changed =
        git.list(&[&["diff", "--name-only", "--relative", "-z", base][..], &files].concat()).await?;
    let unknown =
        git.list(&[&["ls-files", "-z", "--others", "--exclude=node_modules"][..], &files].concat()).await?;
    let is_copied = |file: &&String| {
        copies.iter().any(|copy| Path::new(file).starts_with(copy.strip_prefix(".").unwrap_or(copy)))
    };
    match changed.iter().chain(&unknown).find(|file| !is_copied(file)) {
        Some(file) => bail!(
            "a worktree would skip any gate in its .pi folder, since {file} isn't committed as it is. Commit it or \
             --copy it, or add --no-approve to do without"
        ),
        None => Ok(()),
    }
}
