//! When a running Pi's time is up.

use std::time::Duration;

use tokio::time::Instant;

use super::tally::Stop;

/// How long Pi may stay once it is idle. With some providers it would stay for 15 s.
const LINGER_TIME: Duration = Duration::from_secs(2);

pub(super) struct Clock {
    deadline: Option<(Instant, Stop)>,
    work_deadline: Option<(Instant, Stop)>,
    waiting_since: Option<Instant>,
    idle_at: Option<Instant>,
}

impl Clock {
    pub(super) fn new(timeout: Option<Duration>, work_timeout: Option<Duration>, now: Instant) -> Self {
        Self {
            deadline: timeout.and_then(|limit| Some((now.checked_add(limit)?, Stop::Timeout(limit)))),
            work_deadline: work_timeout
                .and_then(|limit| Some((now.checked_add(limit)?, Stop::WorkTimeout(limit)))),
            waiting_since: None,
            idle_at: None,
        }
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.waiting_since.is_some()
    }

    pub(super) fn set_waiting(&mut self, is_waiting: bool, now: Instant) {
        if let Some(since) = std::mem::replace(&mut self.waiting_since, is_waiting.then_some(now)) {
            self.work_deadline =
                self.work_deadline.and_then(|(at, stop)| Some((at.checked_add(now - since)?, stop)));
            self.idle_at = self.idle_at.map(|_| now);
        }
    }

    pub(super) fn set_idle(&mut self, is_idle: bool, now: Instant) {
        self.idle_at = is_idle.then(|| self.idle_at.unwrap_or(now));
    }

    /// The next moment to end Pi, and why. An idle Pi can no longer time out.
    pub(super) fn next(&self) -> Option<(Instant, Stop)> {
        match (self.waiting_since, self.idle_at) {
            (Some(_), _) => self.deadline,
            (None, Some(at)) => Some((at + LINGER_TIME, Stop::Lingering)),
            (None, None) => self.deadline.into_iter().chain(self.work_deadline).min_by_key(|&(at, _)| at),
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
        assert_eq!(clock.next(), Some((start + 100 * SECOND, Stop::Timeout(100 * SECOND))));
        clock.set_waiting(false, start + 54 * SECOND);
        assert_eq!(clock.next(), Some((start + 60 * SECOND, Stop::WorkTimeout(10 * SECOND))));
    }

    #[test]
    fn an_idle_pi_outlives_its_timeout_unless_it_starts_again() {
        let start = Instant::now();
        let mut clock = Clock::new(Some(10 * SECOND), None, start);
        clock.set_idle(true, start + 9 * SECOND);
        assert_eq!(clock.next(), Some((start + 9 * SECOND + LINGER_TIME, Stop::Lingering)));
        clock.set_idle(false, start + 9 * SECOND);
        assert_eq!(clock.next(), Some((start + 10 * SECOND, Stop::Timeout(10 * SECOND))));
    }
}
