//! Reads the end of a transcript that has a JSON record on each line.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use pi_bridge_protocol::Payload;
use serde_json::Value;

const FIRST_BYTES: u64 = 64 << 10;
pub(crate) const MOST_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub(crate) struct Tail {
    pub(crate) last_message: Option<String>,
    /// The calls since that message which have no result yet.
    pub(crate) open_calls: Vec<Value>,
}

impl Tail {
    /// `parse` gets the records, newest first. A transcript that is missing or odd has none.
    pub(crate) fn read(path: &Path, parse: fn(&mut dyn Iterator<Item = Value>) -> Self) -> Self {
        let mut tail = Self::default();
        for size in [FIRST_BYTES, MOST_BYTES] {
            let Ok(bytes) = read_end(path, size) else { break };
            let lines = bytes.rsplit(|&byte| byte == b'\n').map(String::from_utf8_lossy);
            let telling = lines.filter(|line| line.contains("\"assistant") || line.contains("_id\""));
            tail = parse(&mut telling.filter_map(|line| line.parse::<Payload>().ok()?.read().ok()));
            if tail.last_message.is_some() || (bytes.len() as u64) < size {
                break;
            }
        }
        tail
    }
}

pub(crate) fn last_text(content: &Value) -> Option<String> {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    blocks.chain(content.as_str()).rfind(|text| !text.trim().is_empty()).map(Into::into)
}

pub(crate) fn read_end(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    // Opening a pipe could wait for ever.
    let found = Some(fs::metadata(path)?).filter(fs::Metadata::is_file).ok_or(io::ErrorKind::InvalidInput)?;
    let (mut file, mut bytes) =
        (File::open(path)?, Vec::with_capacity(size.min(found.len()).try_into().unwrap_or(0)));
    file.seek(SeekFrom::Start(found.len().saturating_sub(size)))?;
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}
