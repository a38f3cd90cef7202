//! The records of `pi --mode json`, typed as far as a launcher needs them.

pub mod decoder;
mod record;

use pi_bridge_protocol::Payload;
use serde::{Deserialize, Serialize};

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// Pi has opened its session.
    #[non_exhaustive]
    Session {
        /// The session's id.
        id: Option<String>,
        /// Pi's working directory.
        cwd: Option<String>,
    },
    /// The agent has started to work. A retry starts it again.
    #[non_exhaustive]
    AgentStart,
    /// A piece of the assistant's text.
    TextDelta(String),
    /// An assistant message is complete.
    Message(Message),
    /// A tool is about to run.
    #[non_exhaustive]
    ToolStart {
        /// The tool.
        name: String,
        /// Its arguments.
        args: Payload,
    },
    /// A tool has run, or was blocked.
    #[non_exhaustive]
    ToolEnd {
        /// The tool.
        name: String,
        /// Whether it failed.
        is_error: bool,
    },
    /// A response and its tool calls are done.
    #[non_exhaustive]
    TurnEnd,
    /// The agent has stopped, though a retry may follow.
    #[non_exhaustive]
    AgentEnd,
    /// No more work will follow.
    #[non_exhaustive]
    Settled,
    /// Any other record, or a known one in a shape that we can't read.
    #[non_exhaustive]
    Other {
        /// Its `type`.
        kind: String,
        /// The whole record.
        raw: Payload,
    },
    /// A line that is no record, such as a package manager's chatter.
    Line(String),
    /// A line past the limit of 64 MiB was skipped.
    Oversized,
    /// The agent or a descendant has started to wait for an answer, or with `false` has stopped.
    /// It comes only under a root of your own.
    Waiting(bool),
}

/// A complete assistant message.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Message {
    /// Its text blocks, joined by line breaks.
    pub text: String,
    /// Why it ended: `stop`, `toolUse`, `length`, `error` or `aborted`.
    pub stop_reason: Option<String>,
    /// What went wrong, if anything did.
    pub error_message: Option<String>,
    /// What it cost.
    pub usage: Usage,
    /// The model that wrote it, as `provider/id`.
    pub model: Option<String>,
}

/// Tokens and cost, as the provider reports them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent.
    pub input: u64,
    /// Tokens received.
    pub output: u64,
    /// Tokens read from the provider's cache.
    pub cache_read: u64,
    /// Tokens written to it.
    pub cache_write: u64,
    /// All of those.
    pub total_tokens: u64,
    /// The price, in US dollars.
    #[serde(deserialize_with = "total_cost")]
    pub cost: f64,
}

/// Pi itemizes the cost; a summary holds just the total.
fn total_cost<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let cost = serde_json::Value::deserialize(deserializer)?;
    Ok(cost.get("total").unwrap_or(&cost).as_f64().unwrap_or_default())
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.total_tokens = self.total_tokens.saturating_add(other.total_tokens);
        self.cost = (self.cost + other.cost).clamp(0.0, f64::MAX);
    }
}
