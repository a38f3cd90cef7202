//! A batch's results file: a JSON line per ended task, safe to resume from after any crash.

use std::fmt;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pi_bridge_core::files::{self, Draft};
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::text::visible_json;
use same_file::Handle;
use serde::{Deserialize, Serialize};

use crate::{Diffstat, Summary, Task};

const VERSION: u32 = 1;

/// A child that a killed batch had just forked holds the lock for a moment more.
const LOCK_TRIES: u32 = 100;
const LOCK_PAUSE: Duration = Duration::from_millis(20);

/// How a task ended. It displays as its line of JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskResult {
    /// The version of this format.
    version: u32,
    /// The task's id.
    pub id: String,
    /// What the task is called, if that isn't its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// What Pi was asked, after substitution.
    pub prompt: String,
    /// What a reviewer added to that, if this run was a redo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// The name that starts its agent paths in the log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// When it started, in RFC 3339.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<String>,
    /// How many times Pi ran. Turns, tool calls, dialogs, denials and usage count all of them.
    #[serde(default = "one")]
    pub attempts: u32,
    /// How many tasks of the batch had yet to end. On a file's last line, that many never did.
    #[serde(default)]
    pub remaining: usize,
    /// Whether the check passed, if it ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified: Option<bool>,
    /// The checkout whose repository has its branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// The branch that has its work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The commit that the batch started at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// How the branch differs from that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diffstat: Option<Diffstat>,
    /// Its worktree, if that was kept for what the branch lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    /// Earlier folders at its place, which were moved aside since they may hold work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<String>,
    /// The file that has its transcript.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// What came of it.
    #[serde(flatten)]
    pub summary: Summary,
}

fn one() -> u32 {
    1
}

impl TaskResult {
    /// What its branch, its agent and the report call the task.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }

    pub(super) fn begin(task: &Task, agent: &str) -> Self {
        Self {
            version: VERSION,
            id: task.id().into(),
            name: Some(task.name().to_owned()).filter(|name| name != task.id()),
            prompt: task.prompt().into(),
            comment: task.comment.clone(),
            repository: None,
            set_aside: Vec::new(),
            agent: Some(agent.into()),
            started_at: Some(humantime::format_rfc3339_millis(SystemTime::now()).to_string()),
            attempts: 0,
            remaining: 0,
            verified: None,
            branch: None,
            base: None,
            diffstat: None,
            worktree: None,
            session: None,
            summary: Summary::default(),
        }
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

/// An open results file.
#[derive(Debug)]
pub struct Results {
    file: File,
    path: PathBuf,
}

impl Results {
    /// Starts a new file. It never overwrites one.
    pub fn create(path: &Path) -> Result<Self, ResultsError> {
        Self::open(path, File::options().create_new(true))
    }

    /// Opens a file to add to it, or starts one. A last line that a crash tore is removed.
    pub fn resume(path: &Path) -> Result<Self, ResultsError> {
        let mut results = Self::open(path, File::options().create(true))?;
        let (whole_bytes, ends_line) = scan(&results.file, drop)?;
        // It may have been there already. If it is another user's, the mode is theirs to choose.
        #[cfg(unix)]
        {
            _ = results.file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
        }
        results.file.set_len(whole_bytes)?;
        results.file.seek(io::SeekFrom::End(0))?;
        if !ends_line {
            results.file.write_all(b"\n")?;
        }
        Ok(results)
    }

    /// Every whole result in a file, which a batch may still be writing. It changes nothing.
    pub fn read(file: impl io::Read) -> Result<Vec<TaskResult>, ResultsError> {
        let mut results = Vec::new();
        scan(file, |result| results.push(result))?;
        Ok(results)
    }

    /// Opens the file as its only writer. Others may read it meanwhile.
    fn open(path: &Path, options: &mut OpenOptions) -> Result<Self, ResultsError> {
        // A lock on Windows would bar readers too, so there the file is opened as shared for reading.
        const WINDOWS_SHARING_VIOLATION: i32 = 32;
        #[cfg(windows)]
        std::os::windows::fs::OpenOptionsExt::share_mode(options, 1);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
        let file = options.read(true).write(true).open(path).map_err(|error| match error.raw_os_error() {
            Some(WINDOWS_SHARING_VIOLATION) if cfg!(windows) => ResultsError::InUse,
            _ if error.kind() == io::ErrorKind::AlreadyExists => ResultsError::Exists,
            _ => error.into(),
        })?;
        if cfg!(unix) && stays_locked(&file) {
            return Err(ResultsError::InUse);
        }
        Ok(Self { file, path: dunce::canonicalize(path).unwrap_or_else(|_| path.into()) })
    }

    /// Appends a result, and returns once it is on disk.
    pub fn append(&mut self, result: &TaskResult) -> io::Result<()> {
        self.file.write_all(format!("{result}\n").as_bytes())?;
        self.file.sync_data()?;
        self.restore()
    }

    /// A task's `git stash -a` or `git clean -x` may have taken the file away, or put an older copy in its place.
    fn restore(&mut self) -> io::Result<()> {
        let is_in_place =
            || io::Result::Ok(Handle::from_path(&self.path)? == Handle::from_file(self.file.try_clone()?)?);
        // Windows lets nobody remove it.
        if cfg!(windows) || !self.file.metadata()?.is_file() || is_in_place().unwrap_or(false) {
            return Ok(());
        }
        let mut whole = Vec::new();
        self.file.rewind().and_then(|()| self.file.read_to_end(&mut whole))?;
        if fs::read(&self.path).is_ok_and(|there| !whole.starts_with(&there)) {
            let beside = self.path.with_added_extension("kept");
            Draft::new(&beside, whole)?.synced()?.create()?;
            return Err(io::Error::other(format!(
                "another file has taken its place, so it is now {}",
                beside.display()
            )));
        }
        fs::create_dir_all(self.path.with_file_name(""))?;
        let draft = Draft::new(&self.path, whole)?.synced()?;
        let file = draft.file().try_clone()?;
        file.lock().and_then(|()| draft.replace())?;
        self.file = file;
        Ok(())
    }
}

/// Gives `take` each result, and skips a torn last line. Returns the length of the whole lines,
/// and whether they end in a newline.
fn scan(file: impl io::Read, mut take: impl FnMut(TaskResult)) -> Result<(u64, bool), ResultsError> {
    let (mut reader, mut line, mut whole_bytes, mut ends_line) = (BufReader::new(file), Vec::new(), 0, true);
    for number in 1.. {
        if !files::read_line(&mut reader, &mut line)? {
            break;
        }
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_start_matches('\u{feff}').trim();
        match serde_json::from_str::<TaskResult>(text) {
            Ok(result) if result.version == VERSION => take(result),
            _ if text.is_empty() => {}
            _ if !line.ends_with(b"\n") && starts_as_result(text) => break,
            _ => return Err(ResultsError::Foreign(number)),
        }
        whole_bytes += line.len() as u64;
        ends_line = line.ends_with(b"\n");
    }
    Ok((whole_bytes, ends_line))
}

fn stays_locked(file: &File) -> bool {
    (0..LOCK_TRIES).all(|tries| {
        std::thread::sleep(LOCK_PAUSE * tries.min(1));
        matches!(file.try_lock(), Err(TryLockError::WouldBlock))
    })
}

fn starts_as_result(text: &str) -> bool {
    let start = format!(r#"{{"version":{VERSION},"id":""#);
    text.starts_with(&start) || start.starts_with(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_cut_at_any_byte_keeps_every_whole_result() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("out");
        let tasks = Task::from_prompts(["é 🦀", "\"two\""]);
        let lines: Vec<_> = tasks.iter().map(|task| TaskResult::begin(task, "a").to_string()).collect();
        let whole = lines.join("\n") + "\n";
        for cut in 0..=whole.len() {
            fs::write(&path, &whole.as_bytes()[..cut]).unwrap();
            Results::resume(&path).unwrap();
            let kept = usize::from(cut >= lines[0].len()) + usize::from(cut >= whole.len() - 1);
            assert_eq!(Results::read(&whole.as_bytes()[..cut]).unwrap().len(), kept, "{cut}");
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

    #[cfg(unix)]
    #[test]
    fn a_lock_that_outlives_its_batch_for_a_moment_is_waited_for() {
        let dir = tempfile::tempdir().unwrap();
        let inherited = Results::create(&dir.path().join("out")).unwrap().file;
        let mut child = std::process::Command::new("sleep").arg("0.1").stdin(inherited).spawn().unwrap();
        Results::resume(&dir.path().join("out")).unwrap();
        child.wait().unwrap();
    }

    #[test]
    fn two_batches_never_share_a_file() {
        let dir = tempfile::tempdir().unwrap();
        let _first = Results::create(&dir.path().join("out")).unwrap();
        assert!(matches!(Results::resume(&dir.path().join("out")), Err(ResultsError::InUse)));
    }
}
