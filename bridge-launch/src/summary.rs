//! What a run came to.

use pi_bridge_root::DialogRecord;
use serde::{Deserialize, Serialize};

use crate::Usage;

/// How a run ended, from best to worst. In JSON it is its [exit code](Self::code).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "u8", into = "u8")]
#[non_exhaustive]
pub enum Status {
    /// 0: the work is done.
    #[default]
    Success,
    /// 5: a dialog went unanswered, and the launch counts that as a failure.
    Unanswered,
    /// 3: a tool failed, and the launch counts that as a failure.
    ToolError,
    /// 1: Pi failed, or its last message is an error or was cut off.
    Failed,
    /// 2: a timeout was hit.
    TimedOut,
    /// 127: Pi could not be started.
    NotStarted,
    /// 130: the launcher stopped it.
    Interrupted,
}

impl Status {
    /// In a word or two: `done`, `failed`, `timed out` or `interrupted`.
    pub fn verdict(self) -> &'static str {
        match self {
            Self::Success => "done",
            Self::TimedOut => "timed out",
            Self::Interrupted => "interrupted",
            _ => "failed",
        }
    }

    /// The exit code that `pi-bridge run` gives it.
    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failed => 1,
            Self::TimedOut => 2,
            Self::ToolError => 3,
            Self::Unanswered => 5,
            Self::NotStarted => 127,
            Self::Interrupted => 130,
        }
    }
}

impl From<Status> for u8 {
    fn from(status: Status) -> Self {
        status.code()
    }
}

/// An unknown code is a failure.
impl From<u8> for Status {
    fn from(code: u8) -> Self {
        let others = [
            Self::Success,
            Self::Unanswered,
            Self::ToolError,
            Self::TimedOut,
            Self::NotStarted,
            Self::Interrupted,
        ];
        others.into_iter().find(|status| status.code() == code).unwrap_or(Self::Failed)
    }
}

/// What a run of Pi came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// Pi's session id.
    pub session_id: Option<String>,
    /// Pi's working directory.
    pub cwd: Option<String>,
    /// How many turns ended.
    pub turns: u64,
    /// How many tools were called.
    pub tool_calls: u64,
    /// How many of those failed or were blocked.
    pub tool_errors: u64,
    /// The tool's name, for each of the first 1,000 that did.
    pub tool_error_names: Vec<String>,
    /// The text of the last assistant message that had any.
    pub final_text: String,
    /// Why the last assistant message ended.
    pub stop_reason: Option<String>,
    /// What went wrong, whenever the run is no success.
    pub error_message: Option<String>,
    /// The last 20 lines of output that were no records, each cut to 2,000 characters.
    pub raw_lines: Vec<String>,
    /// How many lines were skipped for their size.
    pub skipped_lines: u64,
    /// Pi's own exit code, unless a signal ended it.
    pub pi_exit_code: Option<i32>,
    /// Whether a timeout was hit.
    pub timed_out: bool,
    /// The verdict.
    #[serde(rename = "exitCode")]
    #[cfg_attr(feature = "schema", schemars(with = "u8"))]
    pub status: Status,
    /// The last 8 KiB of Pi's stderr.
    pub stderr_tail: String,
    /// Tokens and cost, over all messages, tools and compactions.
    pub usage: Usage,
    /// The time from start to end.
    pub duration_ms: u64,
    /// The first 1,000 requests of Pi and its descendants.
    pub dialogs: Vec<DialogRecord>,
    /// How many requests got no decision: nobody to ask, a timeout, or a failure.
    pub unanswered: usize,
    /// How many were answered with a no.
    #[serde(default)]
    pub denied: usize,
    /// How many calls an extension blocked by its own default, for want of a person to ask.
    #[serde(default)]
    pub blocked: usize,
    /// The model that wrote the last assistant message, as `provider/id`.
    #[serde(default)]
    pub model: Option<String>,
}
impl Summary {
    pub(crate) fn set_verdict(&mut self, status: Status, reason: String) {
        (self.status, self.error_message, self.timed_out) =
            (status, Some(reason), status == Status::TimedOut);
    }

    /// This run's verdict, with what an `earlier` attempt did and spent added in.
    pub(crate) fn after(mut self, earlier: Self) -> Self {
        self.turns += earlier.turns;
        self.tool_calls += earlier.tool_calls;
        self.denied += earlier.denied;
        self.blocked += earlier.blocked;
        self.usage += earlier.usage;
        self.dialogs.splice(..0, earlier.dialogs);
        self
    }
}
