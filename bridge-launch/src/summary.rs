//! What a run came to, and whether that is a success.

use std::process::ExitStatus;

use pi_bridge_root::DialogRecord;
use serde::{Deserialize, Serialize};

use crate::{Event, Usage};

const RAW_LINES: usize = 20;
const RAW_LINE_CHARS: usize = 2000;
const TOOL_ERROR_NAMES: usize = 1000;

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
    /// 1: Pi failed, or its last message is an error.
    Failed,
    /// 2: a timeout was hit.
    TimedOut,
    /// 127: Pi could not be started.
    NotStarted,
    /// 130: the launcher stopped it.
    Interrupted,
}

impl Status {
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
    /// Tokens and cost, over all assistant messages.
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
}

/// Why the launcher ended Pi.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Timeout,
    WorkTimeout,
    Asked,
    /// The work had settled, so this is no failure.
    Lingering,
}

/// What else than Pi's own failure counts as one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strictness {
    pub(crate) tool_errors: bool,
    pub(crate) unanswered: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Stage {
    #[default]
    Starting,
    Working,
    Ended,
    Settled,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum LastMessage {
    #[default]
    None,
    Read,
    Unreadable,
}

/// Folds events into a summary.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) summary: Summary,
    pub(crate) stage: Stage,
    last_message: LastMessage,
}

impl Tally {
    pub(crate) fn add(&mut self, event: &Event) {
        let summary = &mut self.summary;
        match event {
            Event::Session { id, cwd } => (summary.session_id, summary.cwd) = (id.clone(), cwd.clone()),
            Event::Message(message) => {
                if !message.text.trim().is_empty() {
                    summary.final_text.clone_from(&message.text);
                }
                // Only the last message counts, so a retry that succeeds is a success.
                summary.stop_reason.clone_from(&message.stop_reason);
                summary.error_message.clone_from(&message.error_message);
                summary.usage += message.usage;
                self.last_message = LastMessage::Read;
            }
            Event::ToolStart { .. } => summary.tool_calls += 1,
            Event::ToolEnd { name, is_error: true } => {
                summary.tool_errors += 1;
                if summary.tool_error_names.len() < TOOL_ERROR_NAMES {
                    summary.tool_error_names.push(name.chars().take(RAW_LINE_CHARS).collect());
                }
            }
            Event::TurnEnd => summary.turns += 1,
            Event::AgentStart => self.stage = Stage::Working,
            Event::AgentEnd => self.stage = Stage::Ended,
            Event::Settled => self.stage = Stage::Settled,
            Event::Line(line) => {
                if summary.raw_lines.len() == RAW_LINES {
                    summary.raw_lines.remove(0);
                }
                summary.raw_lines.push(line.chars().take(RAW_LINE_CHARS).collect());
            }
            Event::Oversized => {
                summary.skipped_lines += 1;
                // It may have been the answer, unless that has come already.
                if summary.stop_reason.as_deref().is_none_or(|reason| reason == "toolUse") {
                    self.last_message = LastMessage::Unreadable;
                }
            }
            _ if event.is_unreadable_message() => self.last_message = LastMessage::Unreadable,
            _ => {}
        }
    }

    /// `is_command` says that the prompt was a `/command`, which may succeed with no message.
    pub(crate) fn judge(
        self,
        exit: Option<ExitStatus>,
        stop: Option<Stop>,
        is_command: bool,
        strict: Strictness,
    ) -> Summary {
        let Summary { tool_errors, unanswered, .. } = self.summary;
        let failure = self.failure(exit.filter(|_| stop.is_none()), is_command);
        let (status, reason) = match (stop, failure) {
            (Some(Stop::Asked), _) => (Status::Interrupted, Some("interrupted".into())),
            (Some(Stop::Timeout), _) => (Status::TimedOut, Some("the timeout was hit".into())),
            (Some(Stop::WorkTimeout), _) => (Status::TimedOut, Some("the work timeout was hit".into())),
            (_, Some(failure)) => (Status::Failed, Some(failure)),
            _ if strict.tool_errors && tool_errors > 0 => {
                (Status::ToolError, Some(format!("tool errors: {tool_errors}")))
            }
            _ if strict.unanswered && unanswered > 0 => {
                (Status::Unanswered, Some(format!("unanswered dialogs: {unanswered}")))
            }
            _ => (Status::Success, None),
        };
        Summary {
            status,
            error_message: reason,
            timed_out: status == Status::TimedOut,
            pi_exit_code: exit.and_then(|exit| exit.code()),
            ..self.summary
        }
    }

    /// Pi exits 0 when the model fails, so its exit code is only the first thing to look at.
    fn failure(&self, exit: Option<ExitStatus>, is_command: bool) -> Option<String> {
        let Summary { session_id, stop_reason, error_message, stderr_tail, .. } = &self.summary;
        let with_stderr = |what: &str| match stderr_tail.trim() {
            "" => what.to_owned(),
            said => format!("{what}: {said}"),
        };
        Some(match (exit.filter(|exit| !exit.success()), self.last_message, stop_reason.as_deref()) {
            (_, LastMessage::Read, Some(reason @ ("error" | "aborted"))) => error_message
                .clone()
                .unwrap_or_else(|| format!("the model's last message ended with: {reason}")),
            (Some(exit), ..) if exit.code().is_none() => with_stderr(&format!("Pi was killed by {exit}")),
            (Some(exit), ..) => with_stderr(&format!("Pi failed with {exit}")),
            (_, LastMessage::Unreadable, _) => {
                "Pi's last message is too large, or in a shape that this version can't read".into()
            }
            (_, LastMessage::None, _)
                if !is_command || session_id.is_none() || self.stage != Stage::Starting =>
            {
                with_stderr("Pi ended with no assistant message that this version can read")
            }
            _ if self.stage == Stage::Working => with_stderr("Pi's output ended in the middle of its work"),
            _ => return None,
        })
    }
}
