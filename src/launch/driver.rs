//! The one loop that runs Pis: signals stop them, and output that has no room makes them wait.

use std::time::Duration;

use pi_bridge_launch::{Batch, Event, Progress, Run, Spending};

use super::{BatchProgress, ResultWriter};
use crate::platform::Signals;
use crate::root::RunningRoot;

/// How soon to look again for room in the console.
const ROOM_TIME: Duration = Duration::from_millis(50);

const REDRAW_TIME: Duration = Duration::from_millis(250);

/// One Pi, or many.
pub(crate) trait Work {
    type News;

    async fn next(&mut self) -> Option<Self::News>;
    fn stop(&mut self);
    fn hold_output(&mut self, is_held: bool);
}

macro_rules! impl_work {
    ($work:ty, $news:ty) => {
        impl Work for $work {
            type News = $news;

            async fn next(&mut self) -> Option<$news> {
                Self::next(self).await
            }

            fn stop(&mut self) {
                Self::stop(self);
            }

            fn hold_output(&mut self, is_held: bool) {
                Self::hold_output(self, is_held);
            }
        }
    };
}

impl_work!(Run, Event);
impl_work!(Batch<'_>, Progress);

/// The work's next news, or `None` at its end. Cancel safe.
pub(crate) async fn next_news<W: Work>(
    root: &RunningRoot,
    signals: &mut Signals,
    work: &mut W,
) -> Option<W::News> {
    loop {
        let is_full = root.console.is_full();
        work.hold_output(is_full);
        tokio::select! {
            biased;
            _ = signals.next() => work.stop(),
            news = work.next() => return news,
            () = async { tokio::time::sleep(ROOM_TIME).await }, if is_full => {}
        }
    }
}

/// Runs a batch to its end, showing its progress and recording its results and its spending.
pub(crate) async fn drive_batch(
    root: &RunningRoot,
    signals: &mut Signals,
    batch: &mut Batch<'_>,
    view: &mut BatchProgress,
    writer: &ResultWriter,
    spending: &mut Spending,
) {
    let mut redraw = tokio::time::interval(REDRAW_TIME);
    redraw.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let mut has_stopped = false;
    loop {
        let is_behind = writer.is_behind();
        batch.hold_starts(is_behind);
        // Work whose result can't be kept is wasted.
        if writer.error().is_some() && !std::mem::replace(&mut has_stopped, true) {
            batch.stop();
        }
        tokio::select! {
            biased;
            () = writer.caught_up(), if is_behind => {}
            _ = redraw.tick(), if view.is_live() => view.draw(),
            progress = next_news(root, signals, batch) => {
                let Some(progress) = progress else { break };
                view.note(&progress);
                spending.note(batch.cost());
                if let Progress::Finished(_, result) = progress {
                    writer.write(result);
                }
            }
        }
    }
}
