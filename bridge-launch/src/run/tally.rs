//! Folds a run's events into its summary, and judges it.

use std::process::ExitStatus;
use std::time::Duration;

use humantime::format_duration;
use serde::Deserialize;

use crate::{Event, Status, Summary};

const RAW_LINES: usize = 20;
const RAW_LINE_CHARS: usize = 2000;
const TOOL_ERROR_NAMES: usize = 1000;

/// Why the launcher ended Pi.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Timeout(Duration),
    WorkTimeout(Duration),
    Asked,
    /// Pi was idle, so this is no failure.
    Lingering,
}

/// What else than Pi's own failure counts as one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strictness {
    pub(crate) tool_errors: bool,
    pub(crate) unanswered: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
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
    stage: Stage,
    last_message: LastMessage,
    /// What our extension last said, if it has spoken.
    is_idle: Option<bool>,
    /// Whether the person has used `pi-bridge stop`.
    is_stopped: bool,
    command_failure: Option<String>,
}

#[derive(Deserialize)]
struct CommandFailure {
    message: String,
}

impl Tally {
    /// A command or a shutdown handler may work on after Pi has settled, and only the extension sees that.
    pub(crate) fn is_idle(&self) -> bool {
        self.is_idle.unwrap_or(self.stage == Stage::Settled)
    }

    pub(crate) fn add(&mut self, event: &Event) {
        let summary = &mut self.summary;
        summary.usage += event.usage().unwrap_or_default();
        match event {
            Event::Session { id, cwd } => (summary.session_id, summary.cwd) = (id.clone(), cwd.clone()),
            Event::Message(message) => {
                if !message.text.trim().is_empty() {
                    summary.final_text.clone_from(&message.text);
                }
                // Only the last message counts, so a retry that succeeds is a success.
                summary.stop_reason.clone_from(&message.stop_reason);
                summary.error_message.clone_from(&message.error_message);
                summary.model.clone_from(&message.model);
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
            Event::Other { kind, .. } if kind == "pi_bridge_busy" => self.is_idle = Some(false),
            Event::Other { kind, .. } if kind == "pi_bridge_idle" => self.is_idle = Some(true),
            Event::Other { kind, .. } if kind == "pi_bridge_stopped" => self.is_stopped = true,
            Event::Other { kind, .. } if kind == "pi_bridge_blocked" => summary.blocked += 1,
            Event::Other { kind, raw } if kind == "pi_bridge_command_failed" => {
                self.command_failure = raw.read().ok().map(|CommandFailure { message }| message);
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
        let failure = self
            .command_failure
            .clone()
            .or_else(|| self.failure(exit.filter(|_| stop.is_none()), is_command));
        let (status, reason) = match (stop, failure) {
            (Some(Stop::Asked), _) => (Status::Interrupted, Some("interrupted".into())),
            _ if self.is_stopped => (Status::Interrupted, Some("stopped with `pi-bridge stop`".into())),
            (Some(Stop::Timeout(limit)), _) => {
                (Status::TimedOut, Some(format!("the timeout was hit ({})", format_duration(limit))))
            }
            (Some(Stop::WorkTimeout(limit)), _) => {
                (Status::TimedOut, Some(format!("the work timeout was hit ({})", format_duration(limit))))
            }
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
            (_, LastMessage::Read, Some("length")) => {
                "the answer was cut off at the model's output limit".into()
            }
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
