use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use pi_bridge_protocol::dialog::{Dialog, Misfit, View};
use pi_bridge_protocol::text::{SafeText, excerpt, visible};
use pi_bridge_protocol::wire::{Kind, Message};
use pi_bridge_protocol::{AgentPath, Meta, Payload};
use serde::Deserialize;

/// A request's number on its root. Numbers rise in order of arrival and are never used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(crate) u64);

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::str::FromStr for RequestId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// What a child sent: a request, or an event. Cloning is cheap.
///
/// Its text comes from an agent. Never print it raw, or put it in a shell command.
#[derive(Clone, Debug)]
pub struct Request(pub(crate) Arc<Parts>);

#[derive(Debug)]
pub(crate) struct Parts {
    pub(crate) id: RequestId,
    pub(crate) wire_id: String,
    pub(crate) is_event: bool,
    pub(crate) content_type: String,
    pub(crate) payload: Payload,
    pub(crate) meta: Meta,
    pub(crate) arrived: Instant,
    pub(crate) deadline: Option<Instant>,
    pub(crate) dialog: OnceLock<Result<Option<Dialog>, Misfit>>,
}

impl Request {
    pub(crate) fn new(id: RequestId, message: Message, now: Instant) -> Self {
        let is_event = message.kind == Kind::Event;
        Self(Arc::new(Parts {
            id,
            is_event,
            deadline: message.timeout.duration().filter(|_| !is_event).and_then(|wait| now.checked_add(wait)),
            wire_id: message.id,
            content_type: message.content_type,
            payload: message.payload,
            meta: message.meta.map(|meta| *meta).unwrap_or_default(),
            arrived: now,
            dialog: OnceLock::new(),
        }))
    }

    /// Its number on this root.
    pub fn id(&self) -> RequestId {
        self.0.id
    }

    /// The id that the asker gave it, which is unique only on the asker's connection.
    pub fn wire_id(&self) -> &str {
        &self.0.wire_id
    }

    /// Whether it is an event, whose reply goes nowhere.
    pub fn is_event(&self) -> bool {
        self.0.is_event
    }

    /// Its content type.
    pub fn content_type(&self) -> &str {
        &self.0.content_type
    }

    /// Its payload, as it was sent.
    pub fn payload(&self) -> &Payload {
        &self.0.payload
    }

    /// What the asker says about itself.
    pub fn meta(&self) -> &Meta {
        &self.0.meta
    }

    /// Who asks: the name on its token, then whatever the asker claims. Never empty.
    pub fn agent_path(&self) -> &AgentPath {
        &self.0.meta.agent_path
    }

    /// What the asker calls its work, unless that is blank. It is only a claim.
    pub fn label(&self) -> Option<&str> {
        self.0.meta.label.as_deref().filter(|text| !text.trim().is_empty())
    }

    /// The agent path and any label, as one safe line: `lead/worker · fix the parser`.
    pub fn asker(&self) -> SafeText {
        let path = excerpt(&self.agent_path().to_string(), 200);
        self.label()
            .map_or_else(|| path.clone(), |label| visible(&format!("{path} · {}", excerpt(label, 60))))
    }

    /// The asker's last assistant message, unless it is blank.
    pub fn last_message(&self) -> Option<&str> {
        self.0.meta.last_message.as_deref().filter(|text| !text.trim().is_empty())
    }

    /// The payload as a built-in dialog, if it is one.
    pub fn dialog(&self) -> Option<Dialog> {
        self.as_dialog().cloned()
    }

    pub(crate) fn as_dialog(&self) -> Option<&Dialog> {
        self.parsed().as_ref().ok()?.as_ref()
    }

    pub(crate) fn parsed(&self) -> &Result<Option<Dialog>, Misfit> {
        self.0.dialog.get_or_init(|| Dialog::parse(self.content_type(), self.payload()))
    }

    /// What a front end draws. A type that is no built-in dialog is shown as its JSON.
    pub fn view(&self) -> View {
        self.as_dialog().map_or_else(|| View::of_json(self.content_type(), self.payload()), Dialog::view)
    }

    /// The dialog's title. For another type, the payload's `title` if it has one.
    pub fn title(&self) -> Option<String> {
        self.as_dialog().map(|dialog| dialog.title().to_owned()).or_else(|| Some(self.titled()?.title))
    }

    /// How long ago it arrived.
    pub fn waited(&self) -> Duration {
        crate::now().saturating_duration_since(self.0.arrived)
    }

    /// How long it may still wait, or `None` for ever.
    pub fn time_left(&self) -> Option<Duration> {
        self.0.deadline.map(|deadline| deadline.saturating_duration_since(crate::now()))
    }

    /// What a rule matches: the title, then a line break and any message.
    pub(crate) fn text(&self) -> Option<String> {
        self.as_dialog().map(Dialog::text).or_else(|| {
            let Titled { title, message } = self.titled()?;
            Some(message.map_or_else(|| title.clone(), |message| format!("{title}\n{message}")))
        })
    }

    fn titled(&self) -> Option<Titled> {
        self.payload().read().ok()
    }
}

#[derive(Deserialize)]
struct Titled {
    title: String,
    message: Option<String>,
}

/// Makes a sender's claims into the path that everybody sees: `holder`, the name on its token,
/// comes first, and the claims only add to it.
pub(crate) fn resolve_agent_path(meta: &mut Meta, holder: Option<&str>) {
    let mut claimed = std::mem::take(&mut meta.agent_path);
    // Older children send `subagent` for no name at all.
    if let Some(name) =
        meta.agent_name.as_deref().filter(|&name| !name.is_empty() && name != AgentPath::UNNAMED)
    {
        claimed = claimed.ending_in(name);
    }
    let mut claims = claimed.names().iter().map(String::as_str).peekable();
    claims.next_if(|&first| Some(first) == holder);
    let path: AgentPath = holder.into_iter().chain(claims).collect();
    meta.set_agent_path(if path.is_empty() { path.child(AgentPath::UNNAMED) } else { path });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_only_adds_to_the_tokens_name() {
        for (holder, meta, path) in [
            (Some("lead"), r#"{"agentPath":["lead","worker"]}"#, "lead/worker"),
            (Some("lead"), r#"{"agentPath":["admin"]}"#, "lead/admin"),
            (Some("lead"), r#"{"agentName":"lead"}"#, "lead"),
            (Some("lead"), r#"{"agentName":"worker"}"#, "lead/worker"),
            (Some("lead"), r#"{"agentName":"subagent"}"#, "lead"),
            (None, r#"{"agentName":"b","agentPath":["a","b"]}"#, "a/b"),
            (None, "{}", "subagent"),
        ] {
            let mut meta: Meta = serde_json::from_str(meta).unwrap();
            resolve_agent_path(&mut meta, holder);
            assert_eq!(meta.agent_path.names().join("/"), path);
        }
    }
}
