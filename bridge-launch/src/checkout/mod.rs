//! One task's own checkout, from its making to the commit of what it holds.
//!
//! [`slot::Stage`] names the steps. A kill between any two is safe, because nothing is committed from a folder that
//! isn't known to be whole, and a folder that may hold work is only ever moved aside.

mod commit;
mod folder;
mod leftovers;
mod setup;
mod slot;
mod source;
mod vacating;

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

pub(crate) use self::folder::empty_trash;
pub(crate) use self::slot::Slot;
use self::slot::{Record, Stage};
pub(crate) use self::source::Source;
pub(crate) use self::vacating::Vacating;
use crate::git::{self, Git};
use crate::process::Mark;
use crate::script::Scene;
use crate::{Status, TaskResult};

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

/// Where a task will work.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) source: Arc<Source>,
    pub(crate) slot: Slot,
    pub(crate) base: String,
    pub(crate) branch: String,
    /// The place of the task's folder below the top.
    pub(crate) prefix: PathBuf,
    /// The user's files to bring along, from the top.
    pub(crate) copies: Vec<PathBuf>,
    pub(crate) owner: String,
    /// When each of this task's recorded runs started. `None` if the batch is a new one.
    pub(crate) recorded: Option<HashSet<String>>,
    /// Whether a branch with no record is this task's.
    pub(crate) owns_unrecorded: bool,
}

impl Plan {
    pub(crate) fn folder(&self) -> PathBuf {
        self.slot.top.components().chain(self.prefix.components()).collect()
    }

    /// Adds where its branch is.
    fn placed(&self, mut result: TaskResult) -> TaskResult {
        (result.branch, result.base) = (Some(self.branch.clone()), Some(self.base.clone()));
        result.repository = Some(self.source.top.display().to_string());
        result
    }

    /// Whether an earlier run of this batch has made the branch, if it is there.
    pub(crate) fn owns(&self, record: Option<&Record>) -> bool {
        let Some(recorded) = &self.recorded else { return false };
        record.map_or(self.owns_unrecorded, |record| {
            record.belongs_to(&self.owner, |time| recorded.contains(time))
        })
    }
}

/// Its methods block on the disk.
#[derive(Debug)]
pub(crate) struct Checkout {
    plan: Plan,
    record: Record,
    git: Git,
    source: Git,
    _lock: File,
}

impl Checkout {
    /// Takes the task's place and its branch. It goes on from an earlier run's folder only if that is whole.
    pub(crate) async fn claim(plan: Plan, begun: &TaskResult, mark: &Mark) -> anyhow::Result<Self> {
        let (mut this, earlier) = Self::lock(plan, begun, mark).await?;
        let (Plan { slot, branch, .. }, reference) = (&this.plan, git::reference(&this.plan.branch));
        let (tip, is_own) = (this.source.commit_of(&reference).await, this.plan.owns(earlier.as_ref()));
        ensure!(tip.is_none() || is_own, "another batch has made the branch {branch}");
        // A git of ours that was killed may have left the branch locked.
        _ = fs::remove_file(slot.git_dir.join(format!("{reference}.lock")));
        this.record.begun = Some(this.plan.placed(begun.clone()).into());
        this.record.tip = tip.clone().unwrap_or_else(|| this.plan.base.clone());
        this.record.aside = earlier.iter().filter(|_| is_own).flat_map(|it| it.aside.clone()).collect();
        match earlier {
            Some(earlier) if is_own && tip.is_some() && this.can_go_on_from(&earlier, begun).await => {
                (this.record.made, this.record.copies) = (earlier.made, earlier.copies);
                if this.is_unreported(&earlier.stage, begun) {
                    // The result that it will report is that run's.
                    this.record.begun = earlier.begun;
                }
                this.record.stage =
                    if this.is_unreported(&earlier.stage, begun) { earlier.stage } else { Stage::Working };
            }
            earlier => this.clear_the_way(earlier).await?,
        }
        this.plan.slot.write(&this.record)?;
        _ = fs::remove_file(this.plan.slot.note_of_0_2());
        if tip.is_none() {
            this.source.run(&["update-ref", "-m", "pi-bridge", &reference, &this.plan.base, ""]).await?;
        }
        Ok(this)
    }

    /// A checkout that has no branch in the user's repository, and is only ever [discarded](Self::discard).
    /// It takes the first place that no other batch is trying in, and so tidies up after one that was killed there.
    pub(crate) async fn for_a_trial(
        mut plan: Plan,
        begun: &TaskResult,
        scene: &mut Scene,
    ) -> anyhow::Result<Self> {
        const PLACES: u32 = 8;
        let mut number = 1;
        let (this, _) = loop {
            plan.slot = Slot::new(&plan.source.git_dir, &format!("trial {number}"))?;
            match Self::lock(plan.clone(), begun, &scene.mark).await {
                Err(_) if number < PLACES => number += 1,
                locked => break locked?,
            }
        };
        scene.folder = plan.folder();
        this.plan.slot.write(&this.record)?;
        Ok(this)
    }

    async fn lock(plan: Plan, begun: &TaskResult, mark: &Mark) -> anyhow::Result<(Self, Option<Record>)> {
        let lock = plan.slot.lock().await?;
        let record = Record {
            version: Record::VERSION,
            owner: plan.owner.clone(),
            started_at: begun.started_at.clone(),
            begun: None,
            mark: mark.clone(),
            tip: plan.base.clone(),
            copies: Vec::new(),
            made: BTreeMap::new(),
            aside: Vec::new(),
            stage: Stage::Making,
        };
        let (earlier, (name, value)) = (plan.slot.read(), mark.variable());
        let [git, source] =
            [Git::at_top(&plan.slot.top), Git::of(&plan.slot.git_dir)].map(|git| git.env(name, value));
        Ok((Self { plan, record, git, source, _lock: lock }, earlier))
    }

    async fn can_go_on_from(&self, earlier: &Record, begun: &TaskResult) -> bool {
        match earlier.stage {
            Stage::Leaving | Stage::Making => return false,
            Stage::Saved(_) if self.is_unreported(&earlier.stage, begun) => return true,
            _ => folder::clear_locks(&self.plan.slot.top.join(".git")),
        }
        // The user may have committed on the branch since.
        let is_current = earlier.tip == self.record.tip
            || self.git.commit_of("HEAD").await.as_ref() == Some(&self.record.tip);
        is_current
            && self.check_fitness().await.is_ok()
            && self.refuse_committed(&earlier.copies).await.is_ok()
    }

    /// Whether this very task succeeded, and a kill came before its result was written.
    fn is_unreported(&self, stage: &Stage, begun: &TaskResult) -> bool {
        let (Stage::Saving(result) | Stage::Saved(result)) = stage else { return false };
        let is_recorded =
            self.plan.recorded.iter().any(|times| result.started_at.iter().any(|it| times.contains(it)));
        result.summary.status == Status::Success
            && !is_recorded
            && (&result.prompt, &result.comment) == (&begun.prompt, &begun.comment)
    }

    async fn clear_the_way(&mut self, earlier: Option<Record>) -> anyhow::Result<()> {
        let slot = &self.plan.slot;
        let pointer = slot.detach_linked(&self.plan.branch).await;
        if !slot.top.exists() || earlier.as_ref().is_some_and(|it| matches!(it.stage, Stage::Making)) {
            return Ok(());
        }
        let aside = folder::name_aside(&slot.top);
        self.record.aside.push(aside.clone());
        let copies = earlier.map(|it| it.copies).unwrap_or_default();
        slot.write(&Record { stage: Stage::Leaving, copies: copies.clone(), ..self.record.clone() })?;
        slot.move_to(&aside, &copies, pointer)
    }

    /// The result of a run that succeeded but was never reported. It only needs [saving](Self::save).
    pub(crate) fn unreported(&self) -> Option<&TaskResult> {
        if let Stage::Saving(result) | Stage::Saved(result) = &self.record.stage {
            Some(result)
        } else {
            None
        }
    }

    pub(crate) fn is_saved(&self) -> bool {
        matches!(self.record.stage, Stage::Saved(_))
    }

    /// Checks the work that gave `result`. After a kill meanwhile, only the check is done again.
    pub(crate) async fn check(
        &mut self,
        script: &str,
        result: TaskResult,
        scene: &Scene,
    ) -> anyhow::Result<()> {
        self.enter(Stage::Saving(result.into()))?;
        let (git, top) = (&self.git, &self.plan.slot.top);
        let before = leftovers::changes(git, top).await;
        let checked = scene.run("the check", script).await;
        // The ignored files that it makes are no work of the agent's.
        if let (Ok(before), Ok(after)) = (before, leftovers::changes(git, top).await) {
            let work: HashSet<_> =
                before.into_iter().filter(|it| !it.is_among(&self.record.made)).map(|it| it.path).collect();
            let made = after.into_iter().filter(|it| it.is_ignored && !work.contains(&it.path));
            self.record.made.extend(made.map(|it| (it.path, it.digest)));
        }
        checked.or_else(|failure| self.hand_over().and(Err(failure)))
    }

    /// From here on the folder may hold work.
    pub(crate) fn hand_over(&mut self) -> anyhow::Result<()> {
        self.enter(Stage::Working)
    }

    fn enter(&mut self, stage: Stage) -> anyhow::Result<()> {
        let before = std::mem::replace(&mut self.record.stage, stage);
        self.plan.slot.write(&self.record).inspect_err(|_| self.record.stage = before)
    }

    /// Commits what the task has left, and removes the folder unless it holds more. `result` then says where the work is.
    pub(crate) async fn save(mut self, mut result: TaskResult, scene: &Scene) -> TaskResult {
        let top = self.plan.slot.top.clone();
        let saved = match self.record.stage {
            Stage::Making => folder::discard(&top).map_err(Into::into),
            Stage::Working | Stage::Saving(_) => self.commit_and_publish(&result, scene).await,
            Stage::Leaving | Stage::Saved(_) => Ok(()),
        };
        self.remove_copies();
        let is_spare = saved.is_ok()
            && !(top.exists() && leftovers::holds_work(&self.git, &top, &self.record.made).await);
        result = self.plan.placed(result);
        result.diffstat = commit::diffstat(&self.source, &self.plan.base, &self.record.tip).await;
        result.worktree = (!is_spare).then(|| top.display().to_string());
        result.set_aside =
            self.record.aside.iter().filter(|it| it.exists()).map(|it| it.display().to_string()).collect();
        match saved {
            _ if matches!(self.record.stage, Stage::Making) => {}
            Ok(()) if self.enter(Stage::Saved(result.clone().into())).is_ok() && is_spare => {
                _ = folder::discard(&top)
            }
            Ok(()) => {}
            Err(cause) => {
                _ = self.enter(Stage::Working);
                let also = result
                    .summary
                    .error_message
                    .as_ref()
                    .map(|first| format!("; also, {first}"))
                    .unwrap_or_default();
                let reason =
                    format!("its work is in {}, and not on its branch: {cause:#}{also}", top.display());
                result.summary.set_verdict(Status::Failed.max(result.summary.status), reason);
            }
        }
        result
    }

    async fn commit_and_publish(&mut self, result: &TaskResult, scene: &Scene) -> anyhow::Result<()> {
        self.enter(Stage::Saving(result.clone().into()))?;
        self.commit(result, scene).await?;
        self.record.tip = self.publish().await?;
        Ok(())
    }

    pub(crate) fn discard(self) {
        if folder::discard(&self.plan.slot.top).is_ok() {
            self.plan.slot.forget();
        }
    }
}
