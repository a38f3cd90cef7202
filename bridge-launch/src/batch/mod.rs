//! Many runs, a few at a time.

mod job;
mod night;
mod queue;
mod results;
mod resume;
mod shard;
mod shield;
mod spending;
mod task;
mod task_file;
mod trial;
mod worktrees;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select_all;
use pi_bridge_root::Root;
use tokio::time::{Instant, timeout_at};

use self::job::{Job, Terms};
pub use self::night::Night;
use self::queue::Queue;
pub use self::results::{Results, ResultsError, TaskResult};
pub use self::resume::Earlier;
pub use self::shard::Shard;
pub use self::shield::Shield;
pub use self::spending::Spending;
pub use self::task::Task;
pub use self::task_file::TaskFileError;
pub use self::trial::Trial;
pub use self::worktrees::{WorktreeError, Worktrees};
use crate::{Event, Launch, Status, template};

const DEFAULT_JOBS: usize = 4;

/// A task that has waited this long for an answer gives its place to the next.
const PARK_TIME: Duration = Duration::from_secs(1);

/// How many waiting tasks may give up their places. Each is still a Pi in memory.
const MAX_PARKED: usize = 32;

/// The open files that a task may take, with its connections, and those that the rest of the process keeps.
const FILES_FOR_A_TASK: u64 = 8;
const FILES_KEPT: u64 = 24;

/// News of a task, named by its place in the list, from 0.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Progress {
    /// It has started, as the agent with this name.
    Started(usize, String),
    /// Something happened in its run.
    Event(usize, Event),
    /// It has ended.
    Finished(usize, Box<TaskResult>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Starts {
    Allowed,
    Held,
    Stopped,
}

/// Why a batch left tasks undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// See [`Batch::max_cost`].
    Cost,
    /// See [`Batch::max_failures`].
    Failures,
}

/// Runs tasks under one root, each as an agent with a name and a token of its own.
///
/// ```no_run
/// # async fn example(root: pi_bridge_root::Root) {
/// use pi_bridge_launch::{Batch, Launch, Progress, Task};
///
/// let tasks = Task::from_prompts(["Summarize a.md", "Summarize b.md"]);
/// let mut batch = Batch::new(&root, Launch::new().tools("read"), tasks);
/// while let Some(progress) = batch.next().await {
///     if let Progress::Finished(_, result) = progress {
///         println!("{result}");
///     }
/// }
/// # }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Batch<'a> {
    root: &'a Root,
    launch: Launch,
    queue: Queue,
    running: Vec<Job>,
    /// `None` until it has been chosen, or the tasks have been put in turns.
    jobs: Option<usize>,
    /// How many Pis the limit on open files has room for.
    capacity: usize,
    worktrees: Worktrees,
    sessions: Option<PathBuf>,
    setup: Option<String>,
    check: Option<String>,
    retries: u32,
    max_cost: f64,
    /// Of the tasks that have ended.
    cost: f64,
    /// How many of those were cut short.
    interrupted: usize,
    failures_left: usize,
    fail_fast: bool,
    /// In a chain, the final text of the step before.
    previous: Option<String>,
    starts: Starts,
    status: Status,
}

impl<'a> Batch<'a> {
    /// Runs `tasks` four at a time, but those that can write in the same folder in turns. One that fails doesn't stop the rest.
    pub fn new(root: &'a Root, launch: Launch, tasks: Vec<Task>) -> Self {
        Self {
            root,
            launch,
            queue: Queue::new(tasks),
            running: Vec::new(),
            jobs: None,
            capacity: capacity(),
            worktrees: Worktrees::default(),
            sessions: None,
            setup: None,
            check: None,
            retries: 0,
            max_cost: f64::INFINITY,
            cost: 0.0,
            interrupted: 0,
            failures_left: usize::MAX,
            fail_fast: false,
            previous: None,
            starts: Starts::Allowed,
            status: Status::Success,
        }
    }

    /// Runs `steps` in order until one fails. `{previous}` in a step is the final text of the one before.
    pub fn chain(root: &'a Root, launch: Launch, steps: Vec<Task>) -> Self {
        Self { fail_fast: true, previous: Some(String::new()), ..Self::new(root, launch, steps) }
    }

    /// How many tasks work at once, even in the same folder. Up to 32 more may be waiting for an answer.
    pub fn jobs(self, jobs: NonZeroUsize) -> Self {
        Self { jobs: Some(jobs.get()), ..self }
    }

    /// Settles which tasks take turns, as the first [`Self::next`] otherwise does. Returns a folder that they share.
    pub fn settle_turns(&mut self) -> Option<PathBuf> {
        if self.jobs.is_some() {
            return None;
        }
        self.jobs = Some(DEFAULT_JOBS);
        self.worktrees.is_empty().then(|| self.queue.take_turns(&self.launch))?
    }

    /// Makes the first failure [stop](Self::stop) the batch.
    pub fn fail_fast(self, fail_fast: bool) -> Self {
        Self { fail_fast, ..self }
    }

    /// Runs each task that was planned in its worktree, and commits there what it leaves, however it ends.
    pub fn worktrees(self, worktrees: Worktrees) -> Self {
        Self { worktrees, ..self }
    }

    /// Keeps the transcript of each task that names no session as a new file in this folder.
    pub fn sessions(self, folder: impl Into<PathBuf>) -> Self {
        Self { sessions: Some(folder.into()), ..self }
    }

    /// Runs this shell command in each task's folder before its agent, within its timeout.
    pub fn setup(self, command: impl Into<String>) -> Self {
        Self { setup: Some(command.into()), ..self }
    }

    /// A task succeeds only if this shell command then does, in the task's folder and within its timeout.
    pub fn verify(self, command: impl Into<String>) -> Self {
        Self { check: Some(command.into()), ..self }
    }

    /// Runs a failed task up to this many times more, and tells it what went wrong.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Once this many dollars have been spent, stops each task whose agent has yet to answer, and starts no more.
    pub fn max_cost(self, dollars: f64) -> Self {
        Self { max_cost: dollars, ..self }
    }

    /// Starts no task once this many have failed. Those that run go on.
    pub fn max_failures(self, count: NonZeroUsize) -> Self {
        Self { failures_left: count.get(), ..self }
    }

    /// How many tasks can run at once within this process's limit on open files.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// What the cost or the failures have reached, if either keeps tasks from being done.
    pub fn limit_reached(&self) -> Option<Limit> {
        if self.failures_left == 0 && self.queue.len() > 0 {
            return Some(Limit::Failures);
        }
        (self.is_spent() && self.queue.len() + self.interrupted > 0).then_some(Limit::Cost)
    }

    /// The dollars spent so far, by running tasks too.
    pub fn cost(&self) -> f64 {
        self.cost + self.running.iter().map(Job::cost).sum::<f64>()
    }

    fn is_spent(&self) -> bool {
        // Ten times 0.1 is a little less than 1.
        self.cost() + 1e-9 >= self.max_cost
    }

    /// Starts no more tasks, and ends those that run. Their results still come from [`Self::next`].
    pub fn stop(&mut self) {
        self.starts = Starts::Stopped;
        self.running.iter_mut().for_each(Job::stop);
    }

    /// While held, no task starts, as when a result has yet to reach the disk. Those that run go on.
    pub fn hold_starts(&mut self, is_held: bool) {
        if self.starts != Starts::Stopped {
            self.starts = if is_held { Starts::Held } else { Starts::Allowed };
        }
    }

    /// [Holds the output](crate::Run::hold_output) of the tasks that run now.
    pub fn hold_output(&mut self, is_held: bool) {
        self.running.iter_mut().filter_map(Job::run).for_each(|run| run.hold_output(is_held));
    }

    /// The worst status so far, leaving out the tasks that stopping cut short. A limit is a failure.
    pub fn status(&self) -> Status {
        self.status.max(self.limit_reached().map_or(Status::Success, |_| Status::Failed))
    }

    /// Drives the batch to its next piece of news, or `None` at its end. Cancel safe.
    pub async fn next(&mut self) -> Option<Progress> {
        self.settle_turns();
        loop {
            let now = Instant::now();
            if self.has_room(now)
                && let Some((index, task)) = self.queue.pop()
            {
                return Some(self.start(index, task));
            }
            if self.running.is_empty() {
                if self.starts == Starts::Held && self.queue.len() > 0 && self.limit_reached().is_none() {
                    std::future::pending::<()>().await;
                }
                return None;
            }
            if self.is_spent() {
                self.running.iter_mut().for_each(Job::stop_spending);
            }
            let park_times =
                self.running.iter().filter_map(|running| Some(running.waiting_since? + PARK_TIME));
            let next_park = park_times.filter(|&at| at > now).min();
            let terms = Terms {
                root: self.root,
                retries: if self.is_spent() { 0 } else { self.retries },
                may_wait: self.running.iter_mut().any(|job| job.run().is_some()),
                check: self.check.as_deref(),
            };
            let events = select_all(self.running.iter_mut().map(|job| Box::pin(job.next(terms))));
            let events = events.map(|(event, at, _)| (event, at));
            let (event, at) = match next_park {
                Some(deadline) => match timeout_at(deadline, events).await {
                    Ok(news) => news,
                    Err(_) => continue,
                },
                None => events.await,
            };
            // The one that spoke goes last, so that a talkative task starves no other.
            let mut running = self.running.remove(at);
            let index = running.index;
            let Some(event) = event else {
                self.cost += running.cost();
                return Some(self.finished(index, running.into_result()));
            };
            if let Event::Waiting(is_waiting) = event {
                running.waiting_since = is_waiting.then(Instant::now);
            }
            self.running.push(running);
            return Some(Progress::Event(index, event));
        }
    }

    fn has_room(&self, now: Instant) -> bool {
        let is_parked = |running: &&Job| running.waiting_since.is_some_and(|since| since + PARK_TIME <= now);
        let places = match self.previous {
            Some(_) => 1,
            None => self
                .jobs
                .unwrap_or(DEFAULT_JOBS)
                .saturating_add(self.running.iter().filter(is_parked).count().min(MAX_PARKED)),
        };
        self.starts == Starts::Allowed
            && self.running.len() < places.min(self.capacity)
            && self.limit_reached().is_none()
    }

    fn start(&mut self, index: usize, mut task: Task) -> Progress {
        if let Some(previous) = &self.previous {
            let prompt = template::fill(task.prompt(), &[("previous", previous)]);
            task = task.with_prompt(prompt);
        }
        let stem = if self.previous.is_some() { "step" } else { "task" };
        let agent = task.agent(self.launch.agent.as_deref().unwrap_or(stem), self.previous.is_some());
        let mut launch = task.apply_to(self.launch.clone()).agent(&agent);
        launch.session =
            launch.session.or_else(|| Some(job::fresh_session(self.sessions.as_ref()?, task.name())));
        let (plan, begun) = (self.worktrees.get(&task), TaskResult::begin(&task, &agent));
        self.running.push(Job::new(index, self.root, launch, plan, self.setup.clone(), begun));
        Progress::Started(index, agent)
    }

    fn finished(&mut self, index: usize, mut result: TaskResult) -> Progress {
        self.queue.release(index);
        result.remaining = self.queue.len() + self.running.len();
        let summary = &result.summary;
        self.interrupted += usize::from(summary.status == Status::Interrupted);
        if !matches!(summary.status, Status::Success | Status::Interrupted) {
            self.status = self.status.max(summary.status);
            self.failures_left = self.failures_left.saturating_sub(1);
        }
        // One that the person has stopped by itself leaves the whole undone.
        if summary.status == Status::Interrupted && matches!(self.starts, Starts::Allowed) {
            self.status = self.status.max(Status::Failed);
        }
        if self.fail_fast && summary.status != Status::Success {
            self.stop();
        }
        if let Some(previous) = &mut self.previous {
            previous.clone_from(&summary.final_text);
        }
        Progress::Finished(index, result.into())
    }
}

/// A Pi that started with the last free descriptor could not reach the root.
fn capacity() -> usize {
    #[cfg(unix)]
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let files = None;
    let tasks = files.map_or(u64::MAX, |files: u64| files.saturating_sub(FILES_KEPT) / FILES_FOR_A_TASK);
    usize::try_from(tasks).unwrap_or(usize::MAX).max(1)
}
