//! One running Pi.

mod clock;
mod output;
mod tally;

use std::future::pending;
use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use pi_bridge_root::Grant;
use tokio::io::AsyncWriteExt;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use self::clock::Clock;
use self::output::Output;
pub(crate) use self::tally::Strictness;
use self::tally::{Stop, Tally};
use crate::process::{Mark, Tree};
use crate::template::is_command;
use crate::{Event, Launch, Summary};

/// Between SIGTERM, on which Pi ends its tools, and SIGKILL, which they would survive.
const STOP_TIME: Duration = Duration::from_secs(2);

/// After Pi exits, how long something that it left behind may keep its pipes open.
const DRAIN_TIME: Duration = Duration::from_millis(300);

/// More than a pipe holds. Past this, output after Pi's exit can't be Pi's.
const DRAIN_BYTES: usize = 2 << 20;

enum Phase {
    Running,
    Stopping { kill_at: Option<Instant> },
    Exited { exit: Option<ExitStatus>, drain_until: Instant, drained: usize },
}

/// A running Pi. Its output is read, and its timeouts kept, while [`Self::next`] or
/// [`Self::finish`] is awaited.
///
/// Dropping it ends Pi as [`Self::stop`] does.
#[must_use = "dropping a run ends Pi"]
pub struct Run {
    /// Taken only by `drop`.
    tree: Option<Tree>,
    mark: Mark,
    /// The killing of what a run that was cut short has left behind.
    sweep: Option<JoinHandle<()>>,
    output: Output,
    grant: Option<Grant>,
    clock: Clock,
    phase: Phase,
    stop: Option<Stop>,
    /// Once Pi is to end, when to stop waiting for a copy of its events that has stalled.
    give_up_at: Option<Instant>,
    is_held: bool,
    tally: Tally,
    started: Instant,
    is_command: bool,
    strictness: Strictness,
    _feeder: AbortOnDropHandle<()>,
}

impl Run {
    pub(crate) fn new(
        mut tree: Tree,
        mark: Mark,
        prompt: String,
        grant: Option<Grant>,
        launch: &Launch,
    ) -> io::Result<Self> {
        let (Some(mut stdin), Some(stdout), Some(stderr)) = tree.take_pipes() else {
            return Err(io::Error::other("it has no pipes"));
        };
        let started = Instant::now();
        Ok(Self {
            tree: Some(tree),
            mark,
            sweep: None,
            output: Output::new(stdout, stderr, launch.events.clone()),
            grant,
            clock: Clock::new(launch.timeout, launch.work_timeout, started),
            phase: Phase::Running,
            stop: None,
            give_up_at: None,
            is_held: false,
            tally: Tally::default(),
            started,
            is_command: is_command(&prompt),
            strictness: launch.strictness,
            // Pi starts only once stdin closes. If it exits unread, its exit says why.
            _feeder: AbortOnDropHandle::new(tokio::spawn(async move {
                _ = stdin.write_all(prompt.as_bytes()).await
            })),
        })
    }

    /// The next event, or `None` once Pi has ended. Cancel safe.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.output.pop() {
                self.tally.add(&event);
                return Some(event);
            }
            if let Some(sweep) = &mut self.sweep {
                _ = sweep.await;
                self.sweep = None;
            }
            if let Phase::Exited { drain_until, drained, .. } = &mut self.phase {
                if !self.output.is_open() {
                    // The root may not yet have read what Pi sent last. A descendant that never
                    // pauses could keep it reading for ever.
                    if let Some(grant) = &self.grant {
                        _ = tokio::time::timeout(STOP_TIME, grant.close()).await;
                    }
                    tokio::select! {
                        () = self.output.copied() => return None,
                        () = or_never(self.give_up_at.map(sleep_until)) => return None,
                    }
                }
                // Output that is ready comes before the deadline, so a slow caller loses none.
                match tokio::time::timeout_at(*drain_until, self.output.read(false)).await {
                    Ok(size) if *drained < DRAIN_BYTES => *drained += size,
                    _ => self.output.close(),
                }
            } else if let Some(event) = self.supervise().await {
                return Some(event);
            }
        }
    }

    /// Waits for one thing to happen to a live Pi.
    async fn supervise(&mut self) -> Option<Event> {
        self.clock.set_idle(self.tally.is_idle(), Instant::now());
        let (alarm, reason) = match self.phase {
            Phase::Stopping { kill_at } => (kill_at, None),
            _ => self.clock.next().unzip(),
        };
        let (tree, will_wait) = (self.tree.as_mut()?, !self.clock.is_waiting());
        tokio::select! {
            biased;
            exit = tree.wait() => {
                self.phase = Phase::Exited { exit: exit.ok(), drain_until: Instant::now() + DRAIN_TIME, drained: 0 };
                let mark = self.is_cut_short().then(|| self.mark.clone());
                self.sweep = mark.map(|mark| tokio::task::spawn_blocking(move || mark.kill_bearers()));
            }
            () = or_never(self.grant.as_ref().map(|grant| grant.until_waiting(will_wait))) => {
                self.clock.set_waiting(will_wait, Instant::now());
                return Some(Event::Waiting(will_wait));
            }
            () = or_never(alarm.map(sleep_until)) => if let Some(reason) = reason {
                self.end(reason);
            } else {
                tree.kill();
                self.phase = Phase::Stopping { kill_at: None };
            },
            _ = self.output.read(self.stop.is_none()), if self.output.is_open() && !(self.is_held && self.stop.is_none()) => {}
        }
        None
    }

    /// Asks Pi to end, and kills its process group if it hasn't within 2 s. The summary then says
    /// that it was interrupted, unless Pi was idle.
    pub fn stop(&mut self) {
        self.end(if self.tally.is_idle() { Stop::Lingering } else { Stop::Asked });
    }

    /// While held, Pi's output is left unread, so that Pi waits. The timeouts still hold.
    pub fn hold_output(&mut self, is_held: bool) {
        self.is_held = is_held;
    }

    /// What it has cost so far.
    pub(crate) fn cost(&self) -> f64 {
        self.tally.summary.usage.cost
    }

    /// Whether the model's last message was its final one.
    pub(crate) fn has_answered(&self) -> bool {
        self.tally.summary.stop_reason.as_deref() == Some("stop")
    }

    fn is_cut_short(&self) -> bool {
        self.stop.is_some_and(|stop| stop != Stop::Lingering)
    }

    fn end(&mut self, reason: Stop) {
        self.give_up_at.get_or_insert(Instant::now() + STOP_TIME);
        if let (Phase::Running, Some(tree)) = (&self.phase, &mut self.tree) {
            tree.terminate();
            self.stop = Some(reason);
            self.phase = Phase::Stopping { kill_at: Some(Instant::now() + STOP_TIME) };
        }
    }

    /// Reads the remaining events, and sums the run up. Dropping the future drops the run.
    pub async fn finish(mut self) -> Summary {
        while self.next().await.is_some() {}
        self.summarize()
    }

    /// For a run whose events have ended.
    pub(crate) fn summarize(mut self) -> Summary {
        let mut tally = std::mem::take(&mut self.tally);
        if let Some(activity) = self.grant.as_ref().map(Grant::activity) {
            (tally.summary.dialogs, tally.summary.unanswered) = (activity.dialogs, activity.unanswered);
            tally.summary.denied = activity.denied;
        }
        tally.summary.stderr_tail = self.output.stderr_tail();
        tally.summary.duration_ms = self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let exit = if let Phase::Exited { exit, .. } = self.phase { exit } else { None };
        tally.judge(exit, self.stop, self.is_command, self.strictness)
    }
}

async fn or_never(future: Option<impl Future<Output = ()>>) {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.stop();
        // A thread, since the runtime may be ending too. Dropping the tree kills what is left.
        if let Some(tree) = self.tree.take_if(|_| !matches!(self.phase, Phase::Exited { .. })) {
            let mark = self.is_cut_short().then(|| self.mark.clone());
            _ = std::thread::Builder::new().spawn(move || {
                tree.drop_after(STOP_TIME);
                if let Some(mark) = mark {
                    mark.kill_bearers();
                }
            });
        }
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run").field("pid", &self.tree.as_ref().map(Tree::id)).finish_non_exhaustive()
    }
}
