//! What a write or an edit would change.

use std::fs;
use std::path::Path;
use std::time::Duration;

use pi_bridge_protocol::dialog::Approval;
use similar::TextDiff;

/// Past this a diff is still right, but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// The largest file that is compared, before or after its change.
const FILE_BYTES: usize = 4 << 20;

/// The largest diff or input that is shown. Even if each byte needs an escape, it fits in a frame.
pub(crate) const SHOWN_BYTES: usize = 1 << 20;

/// A unified diff, or a line that stands in for one.
#[derive(Default)]
pub(crate) struct Diff {
    text: String,
    is_summary: bool,
}

/// One replacement of a text in a file.
pub(crate) struct Replacement<'a> {
    pub(crate) old: &'a str,
    pub(crate) new: &'a str,
    pub(crate) is_everywhere: bool,
}

impl Diff {
    /// For a change that is shown in the agent's own words.
    pub(crate) fn verbatim(text: &str) -> Self {
        Self { text: text.into(), is_summary: false }
    }

    fn summary(path: &str, what: &str) -> Self {
        Self { text: format!("--- {path}\n+++ {path}\n@@ Too large to show: {what} @@\n"), is_summary: true }
    }

    pub(crate) fn between(paths: [&str; 2], before: &str, after: &str) -> Self {
        let mut config = TextDiff::configure();
        let diff = || {
            config
                .timeout(DIFF_TIME)
                .diff_lines(before, after)
                .unified_diff()
                .header(paths[0], paths[1])
                .to_string()
        };
        (before.len().max(after.len()) <= FILE_BYTES)
            .then(diff)
            .filter(|text| text.len() <= SHOWN_BYTES)
            .map_or_else(
                || Self::summary(paths[0], &format!("{} bytes become {}", before.len(), after.len())),
                |text| Self { text, is_summary: false },
            )
    }

    /// Of putting `after` in the place of whatever `path` holds.
    pub(crate) fn of_write(folder: &Path, path: &str, after: &str) -> Self {
        let file = folder.join(path);
        let Some(before) = contents(&file) else {
            let size = fs::metadata(file).map_or(0, |found| found.len());
            return Self::summary(path, &format!("{size} bytes become {}", after.len()));
        };
        Self::between([path; 2], &before, after)
    }

    pub(crate) fn of_edits(folder: &Path, path: &str, edits: &[Replacement<'_>]) -> Self {
        let apply = |text: String, &Replacement { old, new, is_everywhere }: &Replacement<'_>| {
            let count = text.matches(old).take(if is_everywhere { usize::MAX } else { 1 }).count();
            (!old.is_empty() && count > 0 && text.len() + count.saturating_mul(new.len()) <= FILE_BYTES)
                .then(|| text.replacen(old, new, count))
        };
        let whole = contents(&folder.join(path)).and_then(|before| {
            Some(Self::between([path; 2], &before, &edits.iter().try_fold(before.clone(), apply)?))
        });
        // The agent matches more loosely than we do, so the edit may apply all the same.
        let piece = |edit: &Replacement<'_>| {
            let header = format!("{path}{}", if edit.is_everywhere { " (at every match)" } else { "" });
            Self::between([path, &header], edit.old, edit.new)
        };
        whole.filter(|diff| !diff.is_summary).unwrap_or_else(|| edits.iter().map(piece).collect())
    }

    pub(crate) fn shown_in(self, mut approval: Approval) -> Approval {
        let diff = if self.text.len() > SHOWN_BYTES {
            Self::summary(approval.path.as_deref().unwrap_or_default(), &format!("{} bytes", self.text.len()))
        } else {
            self
        };
        approval.is_summarized |= diff.is_summary;
        approval.diff(diff.text)
    }
}

impl FromIterator<Self> for Diff {
    fn from_iter<I: IntoIterator<Item = Self>>(diffs: I) -> Self {
        diffs.into_iter().fold(Self::default(), |all, diff| Self {
            text: all.text + &diff.text,
            is_summary: all.is_summary || diff.is_summary,
        })
    }
}

/// Empty for a file that isn't there. Only an ordinary file is read, since a pipe could wait for ever.
pub(crate) fn contents(file: &Path) -> Option<String> {
    let Ok(found) = fs::metadata(file) else { return Some(String::new()) };
    let bytes = (found.is_file() && found.len() <= FILE_BYTES as u64).then(|| fs::read(file).ok())??;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
