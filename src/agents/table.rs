//! The agents as safe lines of text.

use std::path::Path;

use pi_bridge_agents::roster::{Ending, State};
use pi_bridge_protocol::text::excerpt;
use unicode_width::UnicodeWidthStr;

use super::Row;

const NAME_CHARS: usize = 24;
const DETAIL_CHARS: usize = 60;

/// Its id, project, name, state, and what it does or last said.
pub(crate) fn cells(row: &Row) -> [String; 5] {
    let project = Path::new(&row.project).file_name().unwrap_or_default().to_string_lossy();
    let branch = if row.depth == 0 { String::new() } else { format!("{}└ ", "  ".repeat(row.depth - 1)) };
    let label =
        row.label.as_ref().map(|label| format!(" ({})", excerpt(label, NAME_CHARS))).unwrap_or_default();
    let state = match (row.state, row.ending) {
        (State::Working, _) => "working",
        (State::Waiting, _) => "waiting",
        (State::Idle, Some(Ending::Failed)) => "idle, failed",
        (State::Idle, _) => "idle",
        (State::Ended, None) => "ended",
        (State::Ended, Some(Ending::Done)) => "done",
        (State::Ended, Some(Ending::Failed)) => "failed",
        (State::Ended, Some(Ending::Stopped)) => "stopped",
        (State::Ended, Some(Ending::Killed)) => "killed",
    };
    let time = match row.since_ms / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds => format!("{}h", seconds / 3600),
    };
    let detail = match (&row.activity, &row.last_message) {
        (Some(activity), _) => excerpt(activity, DETAIL_CHARS).into(),
        (None, message) => ending_of(message.as_deref().unwrap_or_default()),
    };
    [
        excerpt(&row.id, NAME_CHARS).into(),
        excerpt(&project, NAME_CHARS).into(),
        format!("{branch}{}{label}", excerpt(&row.agent, NAME_CHARS)),
        format!("{state} {time}"),
        detail,
    ]
}

/// A message ends with its question, if it has one.
fn ending_of(message: &str) -> String {
    let message = message.trim_end();
    let start = message.char_indices().nth_back(DETAIL_CHARS - 1).map_or(0, |(at, _)| at);
    format!("{}{}", if start > 0 { "…" } else { "" }, excerpt(&message[start..], DETAIL_CHARS))
}

/// A line for each agent.
pub(crate) fn table(rows: &[Row]) -> Vec<String> {
    let rows: Vec<_> = rows.iter().map(cells).collect();
    let sizes: Vec<_> = rows.iter().map(|row| [0, 1, 2, 3].map(|column| row[column].width())).collect();
    let widths = [0, 1, 2, 3].map(|column| sizes.iter().map(|row| row[column]).max().unwrap_or(0));
    let line = |(row, sizes): (&[String; 5], [usize; 4])| {
        let mut line = String::with_capacity(160);
        for ((cell, size), width) in row.iter().zip(sizes).zip(widths) {
            line += cell;
            line.extend(std::iter::repeat_n(' ', width - size + 2));
        }
        line += &row[4];
        line.truncate(line.trim_end().len());
        line
    };
    rows.iter().zip(sizes).map(line).collect()
}
