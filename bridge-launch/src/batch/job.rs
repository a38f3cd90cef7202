//! One task, from its folder through its runs and checks to its result.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use pi_bridge_root::Root;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::checkout::{Checkout, Plan};
use crate::process::{Mark, off_runtime};
use crate::script::Scene;
use crate::template::is_command;
use crate::{Event, Launch, LaunchError, Run, Status, TaskResult, names};

/// How soon to try again to start a Pi that the system had no room for.
const SHORTAGE_TIME: Duration = Duration::from_millis(250);

const INTERRUPTED: &str = "interrupted";
const OUT_OF_MONEY: &str = "stopped at the limit on cost";

/// What the batch allows a job just now.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub(super) root: &'a Root,
    pub(super) check: Option<&'a str>,
    pub(super) retries: u32,
    /// Whether some Pi runs, whose end would make room.
    pub(super) may_wait: bool,
}

/// A step that has the checkout meanwhile, and gives it back.
type Lent = JoinHandle<(Option<Checkout>, anyhow::Result<()>)>;

/// Git's steps are never cut short, even when the job is dropped.
#[derive(Debug)]
enum Step {
    Preparing(Lent),
    Starting(Instant),
    Running(Box<Run>),
    Checking(Lent),
    Saving(JoinHandle<TaskResult>),
    Ended,
}

#[derive(Debug)]
pub(super) struct Job {
    pub(super) index: usize,
    pub(super) waiting_since: Option<Instant>,
    launch: Launch,
    /// Whether Pi trusts the folder that the task's own stands for, if it has one.
    source_trust: Option<bool>,
    checkout: Option<Checkout>,
    scene: Arc<Scene>,
    _stop: DropGuard,
    step: Step,
    /// Why it is to start nothing more.
    stopped_by: Option<&'static str>,
    started: Instant,
    /// The cost of a run that a kill kept from being reported. An earlier batch has counted it.
    paid_before: f64,
    result: TaskResult,
}

/// For the commands of a task that `launch` runs.
pub(super) fn scene(root: &Root, launch: &Launch, plan: Option<&Plan>, task_id: &str) -> Scene {
    Scene {
        folder: plan.map(Plan::folder).or_else(|| launch.cwd.clone()).unwrap_or_else(|| ".".into()),
        task_id: task_id.into(),
        timeout: launch.timeout.or(launch.work_timeout),
        grant: root.grant(launch.agent_name()),
        mark: Mark::new(),
        stop: CancellationToken::new(),
    }
}

impl Job {
    pub(super) fn new(
        index: usize,
        root: &Root,
        mut launch: Launch,
        plan: Option<Plan>,
        setup: Option<String>,
        result: TaskResult,
    ) -> Self {
        let (started, scene) = (Instant::now(), Arc::new(scene(root, &launch, plan.as_ref(), &result.id)));
        let source_trust = plan.as_ref().map(|_| launch.is_trusted().unwrap_or(false));
        if plan.is_some() {
            let (name, value) = scene.mark.variable();
            launch = launch.cwd(&scene.folder).env(name, value);
        }
        let step = match (plan, setup) {
            (None, None) => Step::Starting(started),
            (plan, setup) => {
                Step::Preparing(off_runtime(prepare(plan, setup, result.clone(), Arc::clone(&scene))))
            }
        };
        let guard = scene.stop.clone().drop_guard();
        Self {
            index,
            waiting_since: None,
            launch,
            source_trust,
            checkout: None,
            scene,
            _stop: guard,
            step,
            stopped_by: None,
            started,
            paid_before: 0.0,
            result,
        }
    }

    pub(super) fn run(&mut self) -> Option<&mut Run> {
        if let Step::Running(run) = &mut self.step { Some(run) } else { None }
    }

    pub(super) fn cost(&self) -> f64 {
        let running = if let Step::Running(run) = &self.step { run.cost() } else { 0.0 };
        self.result.summary.usage.cost + running - self.paid_before
    }

    /// What it has done so far is still saved.
    pub(super) fn stop(&mut self) {
        self.stopped_by = Some(INTERRUPTED);
        self.scene.stop.cancel();
        self.run().into_iter().for_each(Run::stop);
    }

    /// Stops it, unless its agent has given its answer. All that is left then costs nothing.
    pub(super) fn stop_spending(&mut self) {
        match &mut self.step {
            Step::Running(run) if run.has_answered() => return,
            Step::Running(run) => run.stop(),
            Step::Preparing(_) | Step::Starting(_) => {}
            Step::Checking(_) | Step::Saving(_) | Step::Ended => return,
        }
        self.stopped_by.get_or_insert(OUT_OF_MONEY);
    }

    /// The next event of its Pi, or `None` once it has its result. Cancel safe.
    pub(super) async fn next(&mut self, terms: Terms<'_>) -> Option<Event> {
        loop {
            match &mut self.step {
                Step::Preparing(preparing) => {
                    let prepared;
                    (self.checkout, prepared) = taken_back(preparing).await;
                    self.conclude_preparing(prepared, terms);
                }
                Step::Starting(at) if *at > Instant::now() => sleep_until(*at).await,
                Step::Starting(_) => self.start(terms),
                Step::Running(run) => match run.next().await {
                    Some(event) => return Some(event),
                    None => self.conclude_run(terms),
                },
                Step::Checking(checking) => {
                    let checked;
                    (self.checkout, checked) = taken_back(checking).await;
                    self.conclude_check(checked, terms);
                }
                Step::Saving(saving) => {
                    match saving.await {
                        Ok(result) => self.result = result,
                        Err(error) => self.result.summary.set_verdict(Status::Failed, error.to_string()),
                    }
                    self.step = Step::Ended;
                }
                Step::Ended => return None,
            }
        }
    }

    fn conclude_preparing(&mut self, prepared: anyhow::Result<()>, terms: Terms<'_>) {
        match (prepared, self.checkout.as_ref().and_then(Checkout::unreported)) {
            (Ok(()), Some(result)) => {
                (self.result, self.paid_before) = (result.clone(), result.summary.usage.cost);
                let is_checked =
                    self.result.verified.is_some() || self.checkout.as_ref().is_some_and(Checkout::is_saved);
                self.check_or_save(terms.check.filter(|_| !is_checked));
            }
            (Ok(()), None) => self.step = Step::Starting(Instant::now()),
            (Err(_), _) if self.scene.stop.is_cancelled() => {
                self.fail(Status::Interrupted, INTERRUPTED.into())
            }
            (Err(cause), _) => self.fail(Status::Failed, format!("{cause:#}")),
        }
    }

    fn start(&mut self, terms: Terms<'_>) {
        if let Some(reason) = self.stopped_by {
            return self.fail(Status::Interrupted, reason.into());
        }
        if let Some(is_trusted) = self.source_trust {
            self.launch = std::mem::take(&mut self.launch).trust(&self.scene.folder, is_trusted);
        }
        match self.launch.spawn_under(terms.root, self.prompt()) {
            Ok(run) => self.step = Step::Running(run.into()),
            Err(error) if terms.may_wait && error.is_shortage() => {
                self.step = Step::Starting(Instant::now() + SHORTAGE_TIME);
            }
            Err(error @ LaunchError::EmptyPrompt) => self.fail(Status::Failed, error.to_string()),
            Err(error) => self.fail(Status::NotStarted, error.to_string()),
        }
    }

    fn prompt(&self) -> String {
        let TaskResult { prompt, comment, summary, .. } = &self.result;
        let comment = comment.iter().map(|comment| {
            format!("An earlier attempt at this is in place. The person who reviewed it says:\n\n{comment}")
        });
        // A command would take the words for its arguments.
        let failure = summary.error_message.iter().filter(|_| !is_command(prompt)).map(|failure| {
            format!("An attempt at this has just failed, and its changes are still in place:\n\n{failure}")
        });
        [prompt.clone()].into_iter().chain(comment).chain(failure).collect::<Vec<_>>().join("\n\n")
    }

    fn conclude_run(&mut self, terms: Terms<'_>) {
        let Step::Running(run) = std::mem::replace(&mut self.step, Step::Ended) else { return };
        let earlier = std::mem::take(&mut self.result.summary);
        self.result.summary = run.summarize().after(earlier);
        self.result.attempts += 1;
        (self.result.verified, self.waiting_since) = (None, None);
        self.result.session = self.launch.session.as_deref().and_then(existing);
        self.note_duration();
        match (self.result.summary.status, self.stopped_by) {
            (Status::Interrupted, Some(reason)) => self.fail(Status::Interrupted, reason.into()),
            (Status::Interrupted, None) => self.save(),
            (Status::Success, _) => self.check_or_save(terms.check),
            _ => self.retry_or_save(terms),
        }
    }

    fn check_or_save(&mut self, script: Option<&str>) {
        let Some(script) = script else { return self.save() };
        let (checkout, scene) = (self.checkout.take(), Arc::clone(&self.scene));
        self.step = Step::Checking(off_runtime(check(checkout, script.into(), self.result.clone(), scene)));
    }

    /// A run that is only being reported now has taken longer than this job.
    fn note_duration(&mut self) {
        let elapsed = self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        self.result.summary.duration_ms = self.result.summary.duration_ms.max(elapsed);
    }

    fn conclude_check(&mut self, checked: anyhow::Result<()>, terms: Terms<'_>) {
        match checked {
            // Work that nothing has checked is no success.
            Err(_) if self.scene.stop.is_cancelled() => self.fail(Status::Interrupted, INTERRUPTED.into()),
            Err(output) => {
                self.result.verified = Some(false);
                self.result.summary.set_verdict(Status::Failed, format!("{output:#}"));
                self.retry_or_save(terms);
            }
            Ok(()) => {
                self.result.verified = Some(true);
                self.save();
            }
        }
    }

    fn retry_or_save(&mut self, terms: Terms<'_>) {
        if self.stopped_by.is_some() || self.result.attempts > terms.retries {
            self.save();
        } else {
            self.step = Step::Starting(Instant::now());
        }
    }

    fn fail(&mut self, status: Status, reason: String) {
        self.result.summary.set_verdict(status, reason);
        self.save();
    }

    fn save(&mut self) {
        self.note_duration();
        let (result, scene) = (self.result.clone(), Arc::clone(&self.scene));
        self.step = match self.checkout.take() {
            Some(checkout) => Step::Saving(off_runtime(async move { checkout.save(result, &scene).await })),
            None => Step::Ended,
        };
    }

    pub(super) fn into_result(self) -> TaskResult {
        self.result
    }
}

async fn prepare(
    plan: Option<Plan>,
    setup: Option<String>,
    begun: TaskResult,
    scene: Arc<Scene>,
) -> (Option<Checkout>, anyhow::Result<()>) {
    let Some(plan) = plan else { return (None, scene.run("the setup", &setup.unwrap_or_default()).await) };
    match Checkout::claim(plan, &begun, &scene.mark).await {
        Ok(checkout) if checkout.unreported().is_some() => (Some(checkout), Ok(())),
        Ok(mut checkout) => {
            let prepared =
                checkout.prepare(setup.as_deref(), &scene).await.and_then(|()| checkout.hand_over());
            (Some(checkout), prepared)
        }
        Err(cause) => (None, Err(cause.context("it got no worktree"))),
    }
}

async fn check(
    mut checkout: Option<Checkout>,
    script: String,
    result: TaskResult,
    scene: Arc<Scene>,
) -> (Option<Checkout>, anyhow::Result<()>) {
    let checked = match &mut checkout {
        Some(checkout) => checkout.check(&script, result, &scene).await,
        None => scene.run("the check", &script).await,
    };
    (checkout, checked)
}

async fn taken_back(step: &mut Lent) -> (Option<Checkout>, anyhow::Result<()>) {
    step.await.unwrap_or_else(|error| (None, Err(anyhow!(error))))
}

fn existing(path: &Path) -> Option<String> {
    Some(std::path::absolute(path).ok().filter(|path| path.exists())?.display().to_string())
}

/// A new file in `folder`, so that no task goes on from another night's conversation.
pub(super) fn fresh_session(folder: &Path, id: &str) -> PathBuf {
    let name = names::file_name(id);
    let (mut file, mut count) = (folder.join(format!("{name}.jsonl")), 1);
    while file.exists() {
        count += 1;
        file = folder.join(format!("{name}.{count}.jsonl"));
    }
    file
}
