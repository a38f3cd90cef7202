//! One task, from its worktree through its runs and checks to its result.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pi_bridge_protocol::text::excerpt;
use pi_bridge_root::Root;
use tokio::task::{JoinError, JoinHandle};
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::worktree::{Diffstat, Worktree};
use super::{check, names};
use crate::template::is_command;
use crate::{Event, Launch, LaunchError, Run, Status, Summary, TaskResult};

/// How soon to try again to start a Pi that the system had no room for.
const SHORTAGE_TIME: Duration = Duration::from_millis(250);

/// What the batch allows a job just now.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub(super) root: &'a Root,
    pub(super) check: Option<&'a str>,
    pub(super) retries: u32,
    /// Whether some Pi runs, whose end would make room.
    pub(super) may_wait: bool,
}

/// Git's steps are never cut short, even when the job is dropped.
#[derive(Debug)]
enum Step {
    Opening(JoinHandle<Result<(), String>>),
    Starting(Instant),
    Running(Box<Run>),
    Checking(AbortOnDropHandle<Result<(), String>>),
    Saving(JoinHandle<(Result<(), String>, Option<Diffstat>)>),
    Ended,
}

#[derive(Debug)]
pub(super) struct Job {
    pub(super) index: usize,
    pub(super) waiting_since: Option<Instant>,
    launch: Launch,
    worktree: Option<Worktree>,
    step: Step,
    is_stopped: bool,
    started: Instant,
    result: TaskResult,
}

impl Job {
    pub(super) fn new(
        index: usize,
        mut launch: Launch,
        worktree: Option<Worktree>,
        result: TaskResult,
    ) -> Self {
        let started = Instant::now();
        let mut step = Step::Starting(started);
        if let Some(worktree) = worktree.clone() {
            launch.cwd = Some(worktree.top.components().chain(worktree.prefix.components()).collect());
            step = Step::Opening(tokio::spawn(async move { worktree.open().await }));
        }
        Self { index, waiting_since: None, launch, worktree, step, is_stopped: false, started, result }
    }

    pub(super) fn run(&mut self) -> Option<&mut Run> {
        if let Step::Running(run) = &mut self.step { Some(run) } else { None }
    }

    pub(super) fn cost(&self) -> f64 {
        self.result.summary.usage.cost + if let Step::Running(run) = &self.step { run.cost() } else { 0.0 }
    }

    /// What it has done so far is still saved.
    pub(super) fn stop(&mut self) {
        self.is_stopped = true;
        match &mut self.step {
            Step::Running(run) => run.stop(),
            Step::Checking(_) => self.fail(Status::Interrupted, "interrupted".into()),
            Step::Opening(_) | Step::Starting(_) | Step::Saving(_) | Step::Ended => {}
        }
    }

    /// The next event of its Pi, or `None` once it has its result. Cancel safe.
    pub(super) async fn next(&mut self, terms: Terms<'_>) -> Option<Event> {
        loop {
            match &mut self.step {
                Step::Opening(opening) => match joined(opening.await) {
                    Ok(()) => self.step = Step::Starting(Instant::now()),
                    Err(cause) => {
                        self.worktree = None;
                        self.fail(Status::Failed, format!("it got no worktree: {cause}"));
                    }
                },
                Step::Starting(at) if *at > Instant::now() => sleep_until(*at).await,
                Step::Starting(_) => self.start(terms),
                Step::Running(run) => match run.next().await {
                    Some(event) => return Some(event),
                    None => self.conclude_run(terms),
                },
                Step::Checking(checking) => match joined(checking.await) {
                    Ok(()) => {
                        self.result.verified = Some(true);
                        self.save();
                    }
                    Err(output) => {
                        self.result.verified = Some(false);
                        self.set_verdict(Status::Failed, output);
                        self.retry_or_save(terms);
                    }
                },
                Step::Saving(saving) => {
                    let (saved, diffstat) =
                        saving.await.unwrap_or_else(|error| (Err(error.to_string()), None));
                    self.conclude_saving(saved, diffstat);
                }
                Step::Ended => return None,
            }
        }
    }

    fn start(&mut self, terms: Terms<'_>) {
        if self.is_stopped {
            return self.fail(Status::Interrupted, "interrupted".into());
        }
        let TaskResult { prompt, summary, .. } = &self.result;
        let prompt = match &summary.error_message {
            // A command would take the words for its arguments.
            Some(failure) if !is_command(prompt) => {
                format!(
                    "{prompt}\n\nAn attempt at this has just failed, and its changes are still in place:\n\n{failure}"
                )
            }
            _ => prompt.clone(),
        };
        match self.launch.spawn_under(terms.root, prompt) {
            Ok(run) => self.step = Step::Running(run.into()),
            Err(error) if terms.may_wait && error.is_shortage() => {
                self.step = Step::Starting(Instant::now() + SHORTAGE_TIME);
            }
            Err(error @ LaunchError::EmptyPrompt) => self.fail(Status::Failed, error.to_string()),
            Err(error) => self.fail(Status::NotStarted, error.to_string()),
        }
    }

    fn conclude_run(&mut self, terms: Terms<'_>) {
        let Step::Running(run) = std::mem::replace(&mut self.step, Step::Ended) else { return };
        let earlier = std::mem::take(&mut self.result.summary);
        self.result.summary = run.summarize().after(earlier);
        self.result.attempts += 1;
        (self.result.verified, self.waiting_since) = (None, None);
        match terms.check.map(str::to_owned) {
            _ if self.result.summary.status != Status::Success => self.retry_or_save(terms),
            None => self.save(),
            // Work that nothing has checked is no success.
            Some(_) if self.is_stopped => self.fail(Status::Interrupted, "interrupted".into()),
            Some(script) => {
                let folder = self.launch.cwd.clone().unwrap_or_else(|| ".".into());
                let (id, timeout) =
                    (self.result.id.clone(), self.launch.timeout.or(self.launch.work_timeout));
                let grant = terms.root.grant(self.launch.agent_name());
                let checking =
                    tokio::spawn(async move { check::run(&script, &folder, &id, timeout, grant).await });
                self.step = Step::Checking(AbortOnDropHandle::new(checking));
            }
        }
    }

    fn retry_or_save(&mut self, terms: Terms<'_>) {
        if self.is_stopped || self.result.attempts > terms.retries {
            self.save();
        } else {
            self.step = Step::Starting(Instant::now());
        }
    }

    fn set_verdict(&mut self, status: Status, reason: String) {
        let Summary { status: verdict, error_message, timed_out, .. } = &mut self.result.summary;
        (*verdict, *error_message, *timed_out) = (status, Some(reason), status == Status::TimedOut);
    }

    fn fail(&mut self, status: Status, reason: String) {
        self.set_verdict(status, reason);
        self.save();
    }

    fn save(&mut self) {
        let TaskResult { id, prompt, summary, .. } = &self.result;
        let state = if summary.status == Status::Success { "" } else { " (unfinished)" };
        let message = format!("{}\n\npi-bridge task {}{state}", excerpt(prompt, 70), excerpt(id, 100));
        let save = async move |worktree: Worktree| {
            let saved = worktree.commit(&message).await;
            if saved.is_ok() {
                _ = worktree.remove_if_clean().await;
            }
            (saved, worktree.diffstat().await)
        };
        self.step = match self.worktree.clone() {
            Some(worktree) => Step::Saving(tokio::spawn(async move { save(worktree).await })),
            None => Step::Ended,
        };
    }

    fn conclude_saving(&mut self, saved: Result<(), String>, diffstat: Option<Diffstat>) {
        self.step = Step::Ended;
        let Some(Worktree { branch, base, top, .. }) = self.worktree.take() else { return };
        (self.result.branch, self.result.base, self.result.diffstat) = (Some(branch), Some(base), diffstat);
        self.result.worktree = existing(&top);
        if let Err(cause) = saved {
            let Summary { status, error_message, .. } = &self.result.summary;
            let also = error_message.as_ref().map(|first| format!("; also, {first}")).unwrap_or_default();
            let reason = format!("its work is in {}, uncommitted: {cause}{also}", top.display());
            self.set_verdict(Status::Failed.max(*status), reason);
        }
    }

    pub(super) fn into_result(mut self) -> TaskResult {
        self.result.session = self.launch.session.as_deref().and_then(existing);
        self.result.summary.duration_ms = self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        self.result
    }
}

fn joined(result: Result<Result<(), String>, JoinError>) -> Result<(), String> {
    result.unwrap_or_else(|error| Err(error.to_string()))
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
