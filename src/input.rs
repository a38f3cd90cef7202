//! What users give on the command line: files, standard input and durations.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};

/// The most that is read from one file or from standard input.
const INPUT_BYTES: u64 = 256 << 20;

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// What to call `path` in a message.
pub(crate) fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

/// Reads a file that must be UTF-8, or standard input for `-`, without any byte order mark.
pub(crate) fn read_text(path: &Path) -> anyhow::Result<String> {
    String::from_utf8(read(path)?)
        .map_err(|error| anyhow!("{} is not UTF-8 ({error}); save it as UTF-8", name(path)))
}

/// Reads text that is only shown or quoted, such as a diff, so that a stray byte stops nothing.
pub(crate) fn read_lossy(path: &Path) -> anyhow::Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?).into_owned())
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read_from = |source: &mut dyn Read| source.take(INPUT_BYTES + 1).read_to_end(&mut bytes);
    let size = if is_stdin(path) {
        read_from(&mut io::stdin())
    } else {
        File::open(path).and_then(|mut file| read_from(&mut file))
    };
    let size = size.with_context(|| format!("can't read {}", name(path)))?;
    ensure!(size as u64 <= INPUT_BYTES, "{} is past the limit of {} MiB", name(path), INPUT_BYTES >> 20);
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(.."\u{feff}".len());
    }
    Ok(bytes)
}

/// `500ms`, `90s` or `1h30m`. A bare number could mean seconds or milliseconds, so it is refused.
pub(crate) fn duration(text: &str) -> anyhow::Result<Duration> {
    ensure!(text.trim().parse::<f64>().is_err(), "add a unit, as in {0}s or {0}ms", text.trim());
    humantime::parse_duration(text).map_err(|error| anyhow!("{error}; write it like 500ms, 90s or 1h30m"))
}

/// Like [`duration`], but a bare number is milliseconds.
pub(crate) fn duration_or_millis(text: &str) -> anyhow::Result<Duration> {
    text.trim().parse().map(Duration::from_millis).or_else(|_| duration(text))
}
