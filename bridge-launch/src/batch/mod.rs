//! Many runs, a few at a time.

mod results;
mod task;

use std::num::NonZeroUsize;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select_all;
use pi_bridge_root::Root;
use tokio::time::{Instant, timeout_at};

pub use self::results::{Results, ResultsError, TaskResult};
pub use self::task::{Task, TaskError};
use crate::{Event, Launch, LaunchError, Run, Status, Summary, template};

/// A task that has waited this long for an answer gives its place to the next.
const PARK_TIME: Duration = Duration::from_secs(1);

/// How many waiting tasks may give up their places. Each is still a Pi in memory.
const MAX_PARKED: usize = 32;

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

#[derive(Debug)]
struct Running {
    index: usize,
    task: Task,
    run: Run,
    waiting_since: Option<Instant>,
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
    queue: std::iter::Enumerate<std::vec::IntoIter<Task>>,
    running: Vec<Running>,
    /// A task that could not start, between its two pieces of news.
    unstarted: Option<(usize, Task, Summary)>,
    jobs: usize,
    fail_fast: bool,
    /// In a chain, the final text of the step before.
    previous: Option<String>,
    starts: Starts,
    status: Status,
}

impl<'a> Batch<'a> {
    /// Runs `tasks` four at a time. One that fails doesn't stop the rest.
    pub fn new(root: &'a Root, launch: Launch, tasks: Vec<Task>) -> Self {
        Self {
            root,
            launch,
            queue: tasks.into_iter().enumerate(),
            running: Vec::new(),
            unstarted: None,
            jobs: 4,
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

    /// How many tasks work at once. Up to 32 more may be waiting for an answer.
    pub fn jobs(self, jobs: NonZeroUsize) -> Self {
        Self { jobs: jobs.get(), ..self }
    }

    /// Makes the first failure [stop](Self::stop) the batch.
    pub fn fail_fast(self, fail_fast: bool) -> Self {
        Self { fail_fast, ..self }
    }

    /// Starts no more tasks, and ends those that run. Their results still come from [`Self::next`].
    pub fn stop(&mut self) {
        self.starts = Starts::Stopped;
        self.running.iter_mut().for_each(|running| running.run.stop());
    }

    /// While held, no task starts, as when a result has yet to reach the disk. Those that run go on.
    pub fn hold_starts(&mut self, is_held: bool) {
        if self.starts != Starts::Stopped {
            self.starts = if is_held { Starts::Held } else { Starts::Allowed };
        }
    }

    /// [Holds the output](Run::hold_output) of the tasks that run now.
    pub fn hold_output(&mut self, is_held: bool) {
        self.running.iter_mut().for_each(|running| running.run.hold_output(is_held));
    }

    /// The worst status so far, leaving out the tasks that stopping cut short.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Drives the batch to its next piece of news, or `None` at its end. Cancel safe.
    pub async fn next(&mut self) -> Option<Progress> {
        if let Some((index, task, summary)) = self.unstarted.take() {
            return Some(self.finished(index, &task, summary));
        }
        loop {
            let now = Instant::now();
            if self.has_room(now)
                && let Some((index, task)) = self.queue.next()
            {
                return Some(self.start(index, task));
            }
            if self.running.is_empty() {
                if self.starts == Starts::Held && self.queue.len() > 0 {
                    std::future::pending::<()>().await;
                }
                return None;
            }
            let park_times =
                self.running.iter().filter_map(|running| Some(running.waiting_since? + PARK_TIME));
            let next_park = park_times.filter(|&at| at > now).min();
            let events = select_all(self.running.iter_mut().map(|running| Box::pin(running.run.next())));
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
                return Some(self.finished(index, &running.task, running.run.summarize()));
            };
            if let Event::Waiting(is_waiting) = event {
                running.waiting_since = is_waiting.then(Instant::now);
            }
            self.running.push(running);
            return Some(Progress::Event(index, event));
        }
    }

    fn has_room(&self, now: Instant) -> bool {
        let is_parked =
            |running: &&Running| running.waiting_since.is_some_and(|since| since + PARK_TIME <= now);
        let places = match self.previous {
            Some(_) => 1,
            None => self.jobs.saturating_add(self.running.iter().filter(is_parked).count().min(MAX_PARKED)),
        };
        self.starts == Starts::Allowed && self.running.len() < places
    }

    fn start(&mut self, index: usize, mut task: Task) -> Progress {
        if let Some(previous) = &self.previous {
            let prompt = template::fill(task.prompt(), "{previous}", previous);
            task = task.with_prompt(prompt);
        }
        let stem = if self.previous.is_some() { "step" } else { "task" };
        let agent = task.agent(self.launch.agent.as_deref().unwrap_or(stem));
        match task.apply_to(self.launch.clone()).agent(&agent).spawn_under(self.root, task.prompt()) {
            Ok(run) => self.running.push(Running { index, task, run, waiting_since: None }),
            Err(error) => {
                let status = if matches!(error, LaunchError::EmptyPrompt) {
                    Status::Failed
                } else {
                    Status::NotStarted
                };
                let summary =
                    Summary { status, error_message: Some(error.to_string()), ..Summary::default() };
                self.unstarted = Some((index, task, summary));
            }
        }
        Progress::Started(index, agent)
    }

    fn finished(&mut self, index: usize, task: &Task, summary: Summary) -> Progress {
        if summary.status != Status::Interrupted {
            self.status = self.status.max(summary.status);
        }
        if self.fail_fast && summary.status != Status::Success {
            self.stop();
        }
        if let Some(previous) = &mut self.previous {
            previous.clone_from(&summary.final_text);
        }
        Progress::Finished(index, TaskResult::new(task, summary).into())
    }
}
