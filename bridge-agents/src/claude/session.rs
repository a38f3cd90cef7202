//! The file in which a running Claude Code keeps its name and its state. It is undocumented, so it only adds comfort.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use crate::roster::{self, Ending, Record, State};

/// The oldest version that is known not to wait for a hook that has `asyncRewake`.
const WAKING_VERSION: [u32; 3] = [2, 1, 358];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Session {
    name: Option<String>,
    name_source: String,
    kind: String,
    entrypoint: String,
    version: String,
    status: String,
    status_updated_at: u64,
}

pub(super) fn own_file() -> Option<PathBuf> {
    let pid: u32 = env::var("CLAUDE_PID").ok()?.parse().ok()?;
    Some(super::settings::folder().ok()?.join("sessions").join(format!("{pid}.json")))
}

impl Session {
    /// Of the Claude Code that runs this hook.
    pub(super) fn own() -> Self {
        Self::read(own_file().as_deref())
    }

    pub(super) fn read(file: Option<&Path>) -> Self {
        file.and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok()).unwrap_or_default()
    }

    pub(super) fn name(self) -> Option<String> {
        self.name
    }

    /// Unlike one that Claude Code has made up from the folder's.
    pub(super) fn chosen_name(&self) -> Option<String> {
        self.name.clone().filter(|_| self.name_source != "derived")
    }

    /// Whether a person sits at it.
    pub(super) fn has_window(&self) -> bool {
        self.kind == "interactive" && self.entrypoint == "cli"
    }

    /// With no window it would wait for a hook that is only listening.
    pub(super) fn can_be_woken(&self) -> bool {
        let version = self.version.split('.').map(|number| number.parse().unwrap_or(0));
        self.has_window() && version.ge(WAKING_VERSION)
    }

    pub(super) fn is_idle(&self) -> bool {
        self.status == "idle"
    }

    /// No hook says that the person has pressed Esc, or has answered a prompt.
    pub(super) fn correct(&self, record: &mut Record) {
        let (state, ending) = match &*self.status {
            "idle" => (State::Idle, record.ending.or(Some(Ending::Stopped))),
            "waiting" => (State::Waiting, None),
            "busy" if record.state == State::Waiting => (State::Working, None),
            _ => return,
        };
        if state != record.state && record.is_busy() && self.status_updated_at > record.since {
            record.activity.take_if(|_| state != State::Waiting);
            (record.state, record.since, record.ending) = (state, self.status_updated_at, ending);
        }
    }
}

/// Returns true once Claude Code has shown its own prompt, and gone on. That may have been between two looks, or
/// before the first, so a state that has outlasted the prompt's coming counts too.
pub(super) fn prompt_watch() -> impl FnMut() -> bool {
    const PROMPT_TIME: u64 = 5000;
    let (start, mut has_waited) = (roster::now(), false);
    move || {
        let session = Session::own();
        has_waited |= session.status == "waiting"
            || session.status_updated_at > start
            || (session.has_window() && roster::now() > start + PROMPT_TIME);
        has_waited && (session.status == "busy" || session.is_idle())
    }
}
