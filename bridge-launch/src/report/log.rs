use std::io::{self, BufRead};

use pi_bridge_core::files;
use pi_bridge_protocol::text::count;

use crate::DialogRecord;

/// The decisions in a root's log. A crash can tear a line anywhere in it, and `note` hears of those.
pub fn read_log(mut file: impl BufRead, note: &dyn Fn(String)) -> io::Result<Vec<DialogRecord>> {
    let mut records = Vec::new();
    let mut unread = Vec::new();
    let mut bytes = Vec::new();
    for number in 1_usize.. {
        if !files::read_line(&mut file, &mut bytes)? {
            break;
        }
        let line = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim().to_owned();
        match DialogRecord::from_log_line(&line) {
            Some(record) => records.push(record),
            None if line.is_empty() => {}
            None => unread.push(number),
        }
    }
    if let Some(first) = unread.first() {
        if records.is_empty() {
            return Err(io::Error::other(format!("line {first} is not a line of a log")));
        }
        note(format!(
            "left out {} that can't be read, from line {first}",
            count(unread.len() as u64, "line")
        ));
    }
    Ok(records)
}
