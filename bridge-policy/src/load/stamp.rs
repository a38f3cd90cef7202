use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// File systems keep times this coarsely, so a change this soon after another may not show.
const COARSEST_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    None,
    /// It looks the same, but that can't be relied on yet.
    Possible,
    Certain,
}

/// Tells, for the price of one `stat`, whether a file or folder has changed.
#[derive(Debug, Default)]
pub(crate) struct Stamp {
    /// Its time and size, unless it is missing.
    last: Option<(SystemTime, u64)>,
    is_settled: bool,
}

impl Stamp {
    /// After a read that failed, as for want of a descriptor, so that it is tried again.
    pub(crate) fn unsettle(&mut self) {
        self.is_settled = false;
    }

    /// Call it before reading, so that a change during the read shows next time.
    pub(crate) fn change(&mut self, path: &Path) -> Change {
        let now = fs::metadata(path).ok().and_then(|found| Some((found.modified().ok()?, found.len())));
        let is_fresh = now.is_some_and(|(time, _)| time.elapsed().is_ok_and(|age| age < COARSEST_TIME));
        let before = std::mem::replace(self, Self { last: now, is_settled: !is_fresh });
        match (before.last == now, before.is_settled) {
            (true, true) => Change::None,
            (true, false) => Change::Possible,
            (false, _) => Change::Certain,
        }
    }
}
