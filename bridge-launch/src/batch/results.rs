//! A batch's results file: a JSON line per ended task, safe to resume from after any crash.

use std::collections::HashSet;
use std::fmt;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::Path;

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::text::visible_json;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Status, Summary, Task};

const VERSION: u32 = 1;

/// How a task ended. It displays as its line of JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TaskResult {
    /// The version of this format.
    version: u32,
    /// The task's id.
    pub id: String,
    /// What Pi was asked, after substitution.
    pub prompt: String,
    /// What came of it.
    #[serde(flatten)]
    pub summary: Summary,
}

impl TaskResult {
    pub(crate) fn new(task: &Task, summary: Summary) -> Self {
        Self { version: VERSION, id: task.id().into(), prompt: task.prompt().into(), summary }
    }
}

impl fmt::Display for TaskResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&visible_json(Payload::of(self).as_str()))
    }
}

/// Why a results file can't be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ResultsError {
    /// The file is there already, and is left as it is.
    #[error("it exists already")]
    Exists,
    /// Another batch is writing to it.
    #[error("another batch is writing to it")]
    InUse,
    /// This line, counted from 1, is not a result that this version knows.
    #[error("line {0} is not a batch result of version {VERSION}")]
    Foreign(usize),
    /// It could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// All that resuming needs of a line.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Recorded {
    version: u32,
    id: String,
    prompt: String,
    exit_code: Status,
}

/// An open results file.
#[derive(Debug)]
pub struct Results {
    file: File,
    succeeded: HashSet<[u8; 32]>,
}

impl Results {
    /// Starts a new file. It never overwrites one.
    pub fn create(path: &Path) -> Result<Self, ResultsError> {
        Self::open(path, File::options().create_new(true))
    }

    /// Opens a file to add to it, or starts one. A last line that a crash tore is removed.
    pub fn resume(path: &Path) -> Result<Self, ResultsError> {
        let mut results = Self::open(path, File::options().read(true).create(true))?;
        let (mut reader, mut line, mut whole_bytes) = (BufReader::new(&results.file), Vec::new(), 0);
        let mut ends_line = true;
        for number in 1.. {
            line.clear();
            if reader.read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let text = String::from_utf8_lossy(&line);
            let text = text.trim_start_matches('\u{feff}').trim();
            match serde_json::from_str::<Recorded>(text) {
                Ok(recorded) if recorded.version == VERSION => {
                    let key = key(&recorded.id, &recorded.prompt);
                    results.succeeded.extend((recorded.exit_code == Status::Success).then_some(key));
                }
                _ if text.is_empty() => {}
                Err(_) if !line.ends_with(b"\n") && starts_as_result(text) => break,
                _ => return Err(ResultsError::Foreign(number)),
            }
            whole_bytes += line.len() as u64;
            ends_line = line.ends_with(b"\n");
        }
        results.file.set_len(whole_bytes)?;
        results.file.seek(io::SeekFrom::End(0))?;
        if !ends_line {
            results.file.write_all(b"\n")?;
        }
        Ok(results)
    }

    /// Opens the file as its only writer. Others may read it meanwhile.
    fn open(path: &Path, options: &mut OpenOptions) -> Result<Self, ResultsError> {
        // A lock on Windows would bar readers too, so there the file is opened as shared for reading.
        const WINDOWS_SHARING_VIOLATION: i32 = 32;
        #[cfg(windows)]
        std::os::windows::fs::OpenOptionsExt::share_mode(options, 1);
        let file = options.write(true).open(path).map_err(|error| match error.raw_os_error() {
            Some(WINDOWS_SHARING_VIOLATION) if cfg!(windows) => ResultsError::InUse,
            _ if error.kind() == io::ErrorKind::AlreadyExists => ResultsError::Exists,
            _ => error.into(),
        })?;
        if cfg!(unix) && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(ResultsError::InUse);
        }
        Ok(Self { file, succeeded: HashSet::new() })
    }

    /// Whether the file held a success with this task's id and prompt when it was opened.
    pub fn has_succeeded(&self, task: &Task) -> bool {
        self.succeeded.contains(&key(task.id(), task.prompt()))
    }

    /// Appends a result, and returns once it is on disk.
    pub fn append(&mut self, result: &TaskResult) -> io::Result<()> {
        self.file.write_all(format!("{result}\n").as_bytes())?;
        self.file.sync_data()
    }
}

fn starts_as_result(text: &str) -> bool {
    let start = format!(r#"{{"version":{VERSION},"id":""#);
    text.starts_with(&start) || start.starts_with(text)
}

fn key(id: &str, prompt: &str) -> [u8; 32] {
    Sha256::digest(Payload::of(&(id, prompt)).as_str()).into()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_cut_at_any_byte_keeps_every_whole_result() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("out");
        let tasks = Task::from_text("é 🦀\n\"two\"");
        let lines: Vec<_> =
            tasks.iter().map(|task| TaskResult::new(task, Summary::default()).to_string()).collect();
        let whole = lines.join("\n") + "\n";
        for cut in 0..=whole.len() {
            fs::write(&path, &whole.as_bytes()[..cut]).unwrap();
            let results = Results::resume(&path).unwrap();
            let kept = usize::from(cut >= lines[0].len()) + usize::from(cut >= whole.len() - 1);
            assert_eq!(tasks.iter().filter(|task| results.has_succeeded(task)).count(), kept, "{cut}");
            assert_eq!(
                fs::read_to_string(&path).unwrap(),
                whole.split_inclusive('\n').take(kept).collect::<String>()
            );
        }
    }

    #[test]
    fn another_kind_of_file_is_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("out");
        for text in ["notes", r#"{"prompt":"a task"}"#, r#"{"version":2,"id":"a","prompt":"a","exitCode":0}"#]
        {
            fs::write(&path, text).unwrap();
            assert!(matches!(Results::create(&path), Err(ResultsError::Exists)));
            assert!(matches!(Results::resume(&path), Err(ResultsError::Foreign(1))));
            assert_eq!(fs::read_to_string(&path).unwrap(), text);
        }
    }

    #[test]
    fn two_batches_never_share_a_file() {
        let dir = tempfile::tempdir().unwrap();
        let _first = Results::create(&dir.path().join("out")).unwrap();
        assert!(matches!(Results::resume(&dir.path().join("out")), Err(ResultsError::InUse)));
    }
}
