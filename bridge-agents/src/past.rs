//! The tool calls in the transcripts that agents have left on this machine.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::Approval;
use serde_json::Value;

/// An older transcript says little about today's work.
const OLDEST: Duration = Duration::from_hours(90 * 24);

/// How deep in their folder agents keep transcripts.
const DEPTH: usize = 5;

/// Hears of a call, and of the folder where its agent began.
pub type Visit<'a> = &'a mut dyn FnMut(&str, Approval);

/// Reads each transcript in `folder`. `calls_in` finds the commands, edits and fetches of one record.
pub(crate) fn read(folder: &Path, calls_in: fn(&Value) -> Vec<Approval>, visit: Visit<'_>) {
    for path in transcripts(folder, DEPTH) {
        let Ok(file) = File::open(path) else { continue };
        let mut start = None;
        for line in BufReader::new(file).split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            let is_telling = start.is_none() || line.contains("\"name\"");
            let record = is_telling
                .then(|| line.trim_start_matches('\u{feff}').parse::<Payload>().ok()?.read::<Value>().ok());
            let Some(record) = record.flatten() else { continue };
            start = start
                .or_else(|| Some(record["cwd"].as_str().or(record["payload"]["cwd"].as_str())?.to_owned()));
            if let Some(start) = &start {
                for call in calls_in(&record) {
                    visit(start, call);
                }
            }
        }
    }
}

fn transcripts(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Ok(about) = fs::metadata(&path) else { continue };
        let is_old = about.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > OLDEST));
        if about.is_dir() && depth > 0 {
            found.extend(transcripts(&path, depth - 1));
        } else if about.is_file() && !is_old && path.extension().is_some_and(|it| it == "jsonl") {
            found.push(path);
        }
    }
    found
}

/// The blocks of this type in a record's message.
pub(crate) fn blocks<'r>(record: &'r Value, kind: &'r str) -> impl Iterator<Item = &'r Value> {
    record["message"]["content"].as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}
