//! What a write or an edit would change.

use std::fs;
use std::path::Path;
use std::time::Duration;

use pi_bridge_protocol::limits::FRAME_BYTES;
use similar::TextDiff;

/// Past this a diff is still right, but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// Empty for a file that isn't there. Only an ordinary file is read, since a pipe could wait for ever.
pub(crate) fn contents(file: &Path) -> Option<String> {
    let Ok(found) = fs::metadata(file) else { return Some(String::new()) };
    let bytes = (found.is_file() && found.len() <= FRAME_BYTES as u64).then(|| fs::read(file).ok())??;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) fn unified(path: &str, before: &str, after: &str) -> String {
    TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(before, after)
        .unified_diff()
        .header(path, path)
        .to_string()
}
