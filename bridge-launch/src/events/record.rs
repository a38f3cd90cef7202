//! Reads a line of Pi's output into an event.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::json::{lenient, mend_surrogates};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::{Event, Message, Usage};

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
    #[serde(default, deserialize_with = "lenient")]
    provider: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    model: Option<String>,
}

/// A record whose tool result, compaction or entry may have cost something.
#[derive(Deserialize)]
struct Spending {
    #[serde(alias = "result", alias = "entry")]
    message: Spent,
}

#[derive(Deserialize)]
struct Spent {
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
        if let Some(event) = skim(&json) {
            return event;
        }
        let is_object = json.starts_with('{');
        match serde_json::from_str::<Record<'_>>(&json) {
            Ok(record) if is_object => record.typed().unwrap_or_else(|| Self::Other {
                kind: record.kind.to_string(),
                raw: Payload::within(json.to_string(), 0..json.len()),
            }),
            _ => Self::Line(text.to_string()),
        }
    }

    /// What was spent here: on a message, inside a tool, or on a compaction.
    pub(crate) fn usage(&self) -> Option<Usage> {
        match self {
            Self::Message(message) => Some(message.usage),
            Self::Other { kind, raw }
                if matches!(&**kind, "message_end" | "compaction_end" | "entry_appended")
                    && raw.as_str().contains("\"usage\"") =>
            {
                Some(raw.read::<Spending>().ok()?.message.usage)
            }
            _ => None,
        }
    }

    /// Whether this is the end of a message that may have been the assistant's, but can't be read.
    pub(crate) fn is_unreadable_message(&self) -> bool {
        #[derive(Deserialize)]
        struct End {
            message: Role,
        }
        let is_others = |raw: &Payload| match string_after(
            raw.as_str(),
            r#"{"type":"message_end","message":{"role":""#,
        ) {
            Some(role) => role != "assistant",
            None => raw.read::<End>().is_ok_and(|end| end.message.role != "assistant"),
        };
        matches!(self, Self::Other { kind, raw } if kind == "message_end" && !is_others(raw))
    }
}

/// Reads just what is needed of the records that make up most of a stream, if they are laid out as
/// Pi writes them. Any other layout takes the full parse, and gives the same event.
fn skim(json: &str) -> Option<Event> {
    const KEY: &str = r#","assistantMessageEvent":"#;
    static DELTA: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(KEY));
    match string_after(json, r#"{"type":""#).filter(|_| json.ends_with('}'))? {
        "message_update" => text_delta(&json[DELTA.find(json.as_bytes())? + KEY.len()..]),
        // These repeat whole messages.
        "turn_end" => Some(Event::TurnEnd),
        "agent_end" => Some(Event::AgentEnd),
        _ => None,
    }
}

/// The rest of the JSON string that `start` opens, unless it has an escape.
fn string_after<'a>(json: &'a str, start: &str) -> Option<&'a str> {
    let rest = json.strip_prefix(start)?;
    let end = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\'))?;
    rest[end..].starts_with('"').then(|| &rest[..end])
}

/// Reads the value at the start of `json`.
fn text_delta(json: &str) -> Option<Event> {
    if string_after(json, r#"{"type":""#).is_some_and(|kind| kind != "text_delta") {
        return None;
    }
    let delta = Delta::deserialize(&mut serde_json::Deserializer::from_str(json)).ok()?;
    (delta.kind == "text_delta").then_some(Event::TextDelta(delta.delta))
}

fn is_assistants(message: &RawValue) -> bool {
    match string_after(message.get(), r#"{"role":""#) {
        Some(role) => role == "assistant",
        None => read::<Role>(Some(message)).is_some_and(|message| message.role == "assistant"),
    }
}

impl Record<'_> {
    fn typed(&self) -> Option<Event> {
        Some(match &*self.kind {
            "message_update" => text_delta(self.assistant_message_event?.get())?,
            "message_end" if is_assistants(self.message?) => {
                let AssistantMessage { content, stop_reason, error_message, usage, provider, model } =
                    read(self.message)?;
                let model = model.map(|id| provider.map_or_else(|| id.clone(), |it| format!("{it}/{id}")));
                Event::Message(Message {
                    text: content.into_text(),
                    stop_reason,
                    error_message,
                    usage,
                    model,
                })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layout_of_a_record_changes_nothing() {
        for record in [
            r#"{"type":"message_update","usage":{},"assistantMessageEvent":{"type":"text_delta","delta":"a\n"}}"#,
            r#"{"type":"message_update","assistantMessageEvent":{"type":"thinking_delta","delta":"a"}}"#,
            r#"{"type":"message_end","message":{"role":"assistant","content":"a"}}"#,
            r#"{"type":"message_end","message":{"role":"assistant"}}"#,
            r#"{"type":"message_end","message":{"role":"user","content":"a"}}"#,
            r#"{"type":"agent_end","messages":[]}"#,
        ] {
            let read = |line: &str| match Event::parse(line.as_bytes()) {
                event @ Event::Other { .. } => Err(event.is_unreadable_message()),
                event => Ok(event),
            };
            assert_eq!(read(record), read(&record.replace(':', " : ")), "{record}");
        }
    }
}
