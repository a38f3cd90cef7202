//! When a running Pi's time is up.

use std::time::Duration;

use tokio::time::Instant;

use crate::summary::Stop;

/// How long Pi may stay once its work has settled. With some providers it would stay for 15 s.
const LINGER_TIME: Duration = Duration::from_secs(2);

pub(super) struct Clock {
    deadline: Option<Instant>,
    work_deadline: Option<Instant>,
    waiting_since: Option<Instant>,
    settled_at: Option<Instant>,
}

impl Clock {
    pub(super) fn new(timeout: Option<Duration>, work_timeout: Option<Duration>, now: Instant) -> Self {
        let after = |timeout: Option<Duration>| now.checked_add(timeout?);
        Self {
            deadline: after(timeout),
            work_deadline: after(work_timeout),
            waiting_since: None,
            settled_at: None,
        }
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.waiting_since.is_some()
    }

    pub(super) fn set_waiting(&mut self, is_waiting: bool, now: Instant) {
        if let Some(since) = std::mem::replace(&mut self.waiting_since, is_waiting.then_some(now)) {
            self.work_deadline = self.work_deadline.and_then(|deadline| deadline.checked_add(now - since));
            self.settled_at = self.settled_at.map(|_| now);
        }
    }

    pub(super) fn set_settled(&mut self, is_settled: bool, now: Instant) {
        self.settled_at = is_settled.then(|| self.settled_at.unwrap_or(now));
    }

    /// The next moment to end Pi, and why. Work that has settled can no longer time out.
    pub(super) fn next(&self) -> Option<(Instant, Stop)> {
        let total = self.deadline.map(|at| (at, Stop::Timeout));
        match (self.waiting_since, self.settled_at) {
            (Some(_), _) => total,
            (None, Some(at)) => Some((at + LINGER_TIME, Stop::Lingering)),
            (None, None) => total
                .into_iter()
                .chain(self.work_deadline.map(|at| (at, Stop::WorkTimeout)))
                .min_by_key(|&(at, _)| at),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn the_work_clock_stops_while_a_request_waits() {
        let start = Instant::now();
        let mut clock = Clock::new(Some(100 * SECOND), Some(10 * SECOND), start);
        clock.set_waiting(true, start + 4 * SECOND);
        assert_eq!(clock.next(), Some((start + 100 * SECOND, Stop::Timeout)));
        clock.set_waiting(false, start + 54 * SECOND);
        assert_eq!(clock.next(), Some((start + 60 * SECOND, Stop::WorkTimeout)));
    }

    #[test]
    fn settled_work_outlives_its_timeout_unless_it_starts_again() {
        let start = Instant::now();
        let mut clock = Clock::new(Some(10 * SECOND), None, start);
        clock.set_settled(true, start + 9 * SECOND);
        assert_eq!(clock.next(), Some((start + 9 * SECOND + LINGER_TIME, Stop::Lingering)));
        clock.set_settled(false, start + 9 * SECOND);
        assert_eq!(clock.next(), Some((start + 10 * SECOND, Stop::Timeout)));
    }
}
