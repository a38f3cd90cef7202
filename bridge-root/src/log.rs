//! The record of decisions: a JSON line per ended request.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pi_bridge_protocol::text::visible_json;
use pi_bridge_protocol::{AgentPath, ErrorCode, Outcome, Payload};
use serde::Serialize;

use crate::ending::Ending;
use crate::{Request, millis};

const VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    version: u32,
    time: String,
    agent_path: &'a AgentPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    content_type: &'a str,
    payload: Payload,
    outcome: Outcome,
    reply: Option<Payload>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_code: Option<ErrorCode>,
    decided_by: Option<String>,
    waited_ms: u64,
}

pub(crate) struct Log {
    file: File,
    path: PathBuf,
    /// The file may end in half a line, which the next must not continue.
    is_torn: bool,
    is_failing: bool,
}

impl Log {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.append(true).create(true).open(path)?;
        let is_file = file.metadata()?.is_file();
        #[cfg(unix)]
        if is_file {
            // It may have been there already. If it is another user's, the mode is theirs to choose.
            _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
        }
        let is_torn = is_file && last_byte(path).is_ok_and(|byte| byte != b'\n');
        Ok(Self { file, path: path.into(), is_torn, is_failing: false })
    }

    /// Appends a line in one write. The first failure of a run returns a warning.
    pub(crate) fn record(&mut self, request: &Request, ending: &Ending) -> Option<String> {
        let line = Payload::of(&Line {
            version: VERSION,
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            agent_path: request.agent_path(),
            label: request.label(),
            content_type: request.content_type(),
            payload: request.payload().compact(),
            outcome: ending.outcome(request),
            reply: ending.result.as_ref().ok().map(Payload::compact),
            error_code: ending.result.as_ref().err().map(|failure| failure.code),
            decided_by: ending.by.map(|by| by.to_string()),
            waited_ms: millis(request.waited()),
        });
        let start = if self.is_torn { "\n" } else { "" };
        let error =
            self.file.write_all([start, &visible_json(line.as_str()), "\n"].concat().as_bytes()).err();
        self.is_torn = error.is_some();
        let was_failing = std::mem::replace(&mut self.is_failing, error.is_some());
        let error = error.filter(|_| !was_failing)?;
        Some(format!(
            "decisions are going unrecorded: can't write to the log {}: {error}",
            self.path.display()
        ))
    }
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte)?;
    Ok(byte[0])
}
