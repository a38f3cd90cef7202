//! What is known of one agent. The extension writes the same, in `presence.ts`.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::process::Process;

pub(super) const VERSION: u32 = 1;

/// Of a longer message, only the end is kept.
const MESSAGE_BYTES: usize = 16 << 10;

/// What an agent is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It is in a turn.
    Working,
    /// It needs a person to go on.
    Waiting,
    /// Its turn is over.
    #[default]
    Idle,
    /// It is gone.
    Ended,
}

/// How an agent's last turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// With an answer.
    Done,
    /// With an error.
    Failed,
    /// Somebody interrupted it.
    Stopped,
    /// Its process went without a word.
    Killed,
}

/// One agent, as it last reported itself. Its texts are the agent's own, and not yet safe to show.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Record {
    pub(super) version: u32,
    /// What `tell` and `stop` call it.
    pub id: String,
    /// Which program it is: `pi`, `batch`, `chain`, or the name of an agent that has a hook.
    pub kind: String,
    /// Its name.
    pub agent: String,
    /// What tells it from others of that name.
    pub label: Option<String>,
    /// The folder where it began.
    pub cwd: String,
    /// The id of the agent that started it.
    pub parent: Option<String>,
    /// What it is doing.
    pub state: State,
    /// When that began, in milliseconds since 1970.
    pub since: u64,
    /// When its latest turn began.
    pub turn_began: Option<u64>,
    /// How that turn ended, once it has.
    pub ending: Option<Ending>,
    /// Its current tool, or its question.
    pub activity: Option<String>,
    /// The end of what it last said.
    pub last_message: Option<String>,
    /// It is gone once all of these are.
    pub(crate) processes: Vec<Process>,
    /// Whether it has no window of its own, and ends with its turn.
    pub(crate) is_headless: bool,
    /// Whether it runs within its parent's process.
    pub(crate) is_within: bool,
    /// The agent's own ids.
    pub(crate) session: String,
    pub(crate) turn: Option<String>,
    /// What the agent keeps that says more: Claude Code's file for its session, Codex's folder, or Copilot's transcript.
    pub(crate) own_files: Option<PathBuf>,
    /// Whether it runs in a daemon that takes orders.
    pub(crate) is_served: bool,
}

/// In milliseconds since 1970.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis().try_into().unwrap_or(u64::MAX)
}

impl Record {
    /// For this very process, which then takes its own [orders](super::Mailbox).
    pub fn of_this_process(kind: &str, label: String) -> Self {
        let process = Process::with_id(std::process::id());
        let mut record = Self::new(&[kind, &now().to_string()], kind, process);
        (record.label, record.is_headless) = (Some(label), true);
        record.cwd = std::env::current_dir().unwrap_or_default().display().to_string();
        record.enter(State::Working);
        record
    }

    /// Its id comes from `names` and its process, so that no other process can report in its place.
    pub(crate) fn new(names: &[&str], kind: &str, process: Process) -> Self {
        Self {
            version: VERSION,
            id: super::id_of(names, &process),
            kind: kind.into(),
            agent: kind.into(),
            parent: std::env::var(super::PARENT).ok(),
            since: now(),
            processes: vec![process],
            ..Self::default()
        }
    }

    /// Whether it is in a turn.
    pub fn is_busy(&self) -> bool {
        matches!(self.state, State::Working | State::Waiting)
    }

    pub(crate) fn enter(&mut self, state: State) {
        let was_busy = self.is_busy();
        if std::mem::replace(&mut self.state, state) != state {
            self.since = now();
        }
        if self.is_busy() && !was_busy {
            (self.turn_began, self.ending) = (Some(self.since), None);
        }
    }

    /// Ends its turn. One that has no window ends with that.
    pub fn finish(&mut self, ending: Ending) {
        self.enter(if self.is_headless || self.is_within { State::Ended } else { State::Idle });
        (self.ending, self.activity) = (Some(ending), None);
    }

    pub(crate) fn say(&mut self, message: &str) {
        let end = &message[message.ceil_char_boundary(message.len().saturating_sub(MESSAGE_BYTES))..];
        if !end.trim().is_empty() {
            self.last_message = Some(end.into());
        }
    }
}
