//! What `attach` shows besides the requests: the agents, and the latest of the history.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use jiff::tz::TimeZone;

use crate::agents::{self, Row};
use crate::history::{self, Filter, WAITING};
use crate::terminal::Overview;

const RECENT_TIME: Duration = Duration::from_hours(1);
const RECENT_ENTRIES: usize = 5;

/// Each call gives the last few decisions, oldest first. It blocks on the disk.
pub(super) fn recent_decisions() -> impl FnMut() -> Vec<String> {
    let (mut since, zone) = (SystemTime::now() - RECENT_TIME, TimeZone::system());
    move || {
        let mut last = VecDeque::new();
        _ = history::read(&Filter { since: Some(since), project: None, agent: None }, &mut |entry| {
            last.extend(Some(entry).filter(|entry| entry.outcome != WAITING));
            last.drain(..last.len().saturating_sub(RECENT_ENTRIES));
            Ok(())
        });
        if last.len() == RECENT_ENTRIES {
            since = SystemTime::UNIX_EPOCH + last[0].time().as_duration().unsigned_abs();
        }
        last.iter().map(|entry| history::line(entry, &zone)).collect()
    }
}

pub(super) fn of(rows: &[Row], recent: Vec<String>) -> Overview {
    let brief = |row| {
        let [_, project, _, state, _] = agents::cells(row);
        (format!("{}{project} {}", "  ".repeat(row.depth), row.agent), state)
    };
    Overview { agents: agents::table(rows), brief: rows.iter().map(brief).collect(), recent }
}
