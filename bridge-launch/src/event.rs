//! The records of `pi --mode json`, typed as far as a launcher needs them.

use std::borrow::Cow;

use pi_bridge_protocol::Payload;
use pi_bridge_protocol::json::{lenient, mend_surrogates};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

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

/// Fields stay raw until the type is known, since one name has different shapes in different records.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    id: Option<&'a RawValue>,
    cwd: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    assistant_message_event: Option<&'a RawValue>,
    tool_name: Option<&'a RawValue>,
    args: Option<&'a RawValue>,
    is_error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    delta: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AssistantMessage {
    content: Content,
    stop_reason: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    error_message: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    usage: Usage,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Plain(String),
    Blocks(Vec<Block>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Block {
    Text {
        text: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Role {
    role: String,
}

fn read<T: DeserializeOwned>(raw: Option<&RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

impl Event {
    /// Reads one line, which has no line ending.
    pub(crate) fn parse(line: &[u8]) -> Self {
        let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
        let json = mend_surrogates(text.trim_start_matches('\u{feff}').trim_ascii());
        let is_object = json.starts_with('{');
        match serde_json::from_str::<Record<'_>>(&json) {
            Ok(record) if is_object => record.typed().unwrap_or_else(|| Self::Other {
                kind: record.kind.to_string(),
                raw: Payload::within(json.to_string(), 0..json.len()),
            }),
            _ => Self::Line(text.to_string()),
        }
    }

    /// Whether this is the end of a message that may have been the assistant's, but can't be read.
    pub(crate) fn is_unreadable_message(&self) -> bool {
        #[derive(Deserialize)]
        struct End {
            message: Role,
        }
        let is_others = |raw: &Payload| raw.read::<End>().is_ok_and(|end| end.message.role != "assistant");
        matches!(self, Self::Other { kind, raw } if kind == "message_end" && !is_others(raw))
    }
}

impl Record<'_> {
    fn typed(&self) -> Option<Event> {
        Some(match &*self.kind {
            "message_update" => {
                let delta: Delta<'_> = serde_json::from_str(self.assistant_message_event?.get()).ok()?;
                (delta.kind == "text_delta").then_some(Event::TextDelta(delta.delta))?
            }
            "message_end" if read::<Role>(self.message)?.role == "assistant" => {
                let AssistantMessage { content, stop_reason, error_message, usage } = read(self.message)?;
                Event::Message(Message { text: content.into_text(), stop_reason, error_message, usage })
            }
            "session" => Event::Session { id: read(self.id), cwd: read(self.cwd) },
            "tool_execution_start" => {
                Event::ToolStart { name: read(self.tool_name)?, args: read(self.args).unwrap_or_default() }
            }
            "tool_execution_end" => Event::ToolEnd {
                name: read(self.tool_name).unwrap_or_default(),
                is_error: read(self.is_error).unwrap_or_default(),
            },
            "agent_start" => Event::AgentStart,
            "turn_end" => Event::TurnEnd,
            "agent_end" => Event::AgentEnd,
            "agent_settled" => Event::Settled,
            _ => return None,
        })
    }
}

impl Content {
    fn into_text(self) -> String {
        let text_of = |block| if let Block::Text { text } = block { Some(text) } else { None };
        match self {
            Self::Plain(text) => text,
            Self::Blocks(blocks) => blocks.into_iter().filter_map(text_of).collect::<Vec<_>>().join("\n"),
        }
    }
}
