//! A request as a root holds it.

mod screen;
mod view;

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use pi_bridge_protocol::dialog::{Dialog, View};
use pi_bridge_protocol::text::SafeText;
use pi_bridge_protocol::wire::{Kind, Message, Timeout};
use pi_bridge_protocol::{AgentPath, Inquiry, Meta, Payload, Vetting};
use tokio::sync::watch;

pub(crate) use self::screen::Changes;
use pi_bridge_policy::Referral;

/// A request's number on its root. Numbers rise in order of arrival and are never used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(crate) u64);

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<u64> for RequestId {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl From<RequestId> for u64 {
    fn from(id: RequestId) -> Self {
        id.0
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
pub struct Request {
    pub(crate) id: RequestId,
    pub(crate) inquiry: Arc<Inquiry>,
    /// Why the rules left it to somebody else, if they have seen it.
    pub(crate) referral: Option<Arc<Referral>>,
    /// Set while it is with the root above only to be vetted.
    pub(crate) vetting: Option<Vetting>,
    pub(crate) arrived: Instant,
    pub(crate) deadline: Option<Instant>,
    /// What a detached request shows in place of its dialog's own view.
    own_view: Option<Arc<View>>,
    envelope: Arc<Envelope>,
}

#[derive(Debug)]
struct Envelope {
    wire_id: String,
    is_event: bool,
    birth: (SystemTime, u16),
    changes: OnceLock<watch::Sender<Changes>>,
}

impl Request {
    /// The inbox gives it its number.
    pub(crate) fn new(message: Message, now: Instant) -> Self {
        let is_event = message.kind == Kind::Event;
        let wait = message.timeout.duration().filter(|_| !is_event);
        let meta = message.meta.map(|meta| *meta).unwrap_or_default();
        Self {
            id: RequestId::default(),
            inquiry: Inquiry::new(message.content_type, message.payload, meta).into(),
            referral: None,
            vetting: None,
            own_view: None,
            arrived: now,
            deadline: wait.and_then(|wait| now.checked_add(wait)),
            envelope: Envelope {
                wire_id: message.id,
                is_event,
                birth: (SystemTime::now(), rand::random()),
                changes: OnceLock::new(),
            }
            .into(),
        }
    }

    /// A request that no root holds, for a front end that has something of its own to ask. It has the
    /// default number, which no other has.
    pub fn detached(content_type: &str, payload: Payload, meta: Meta) -> Self {
        let mut message = Message::request(content_type, payload);
        (message.meta, message.timeout) = (Some(meta.into()), Timeout::Infinite);
        Self::new(message, crate::now())
    }

    /// When it arrived, and a random number. Unlike its id, they never change.
    pub(crate) fn birth(&self) -> (SystemTime, u16) {
        self.envelope.birth
    }

    /// Its number on this root.
    pub fn id(&self) -> RequestId {
        self.id
    }

    /// The id that the asker gave it, which is unique only on the asker's connection.
    pub fn wire_id(&self) -> &str {
        &self.envelope.wire_id
    }

    /// Whether it is an event, whose reply goes nowhere.
    pub fn is_event(&self) -> bool {
        self.envelope.is_event
    }

    /// Its content type.
    pub fn content_type(&self) -> &str {
        self.inquiry.content_type()
    }

    /// Its payload, as it was sent.
    pub fn payload(&self) -> &Payload {
        self.inquiry.payload()
    }

    /// What the asker says about itself.
    pub fn meta(&self) -> &Meta {
        self.inquiry.meta()
    }

    /// Who asks: the name on its token, then whatever the asker claims. Never empty.
    pub fn agent_path(&self) -> &AgentPath {
        &self.meta().agent_path
    }

    /// What the asker calls its work, unless that is blank. It is only a claim.
    pub fn label(&self) -> Option<&str> {
        self.inquiry.label()
    }

    /// The agent path and any label, as one safe line: `lead/worker · fix the parser`.
    pub fn asker(&self) -> SafeText {
        self.inquiry.asker()
    }

    /// The asker's last assistant message, unless it is blank.
    pub fn last_message(&self) -> Option<&str> {
        self.meta().last_message.as_deref().filter(|text| !text.trim().is_empty())
    }

    /// The payload as a built-in dialog, if it is one.
    pub fn dialog(&self) -> Option<&Dialog> {
        self.inquiry.dialog()
    }

    /// The dialog's title, or a screen's first words. For another type, the payload's `title` if it has one.
    pub fn title(&self) -> Option<String> {
        self.inquiry.title()
    }

    /// Whether its reply must never be shown, kept or logged.
    pub fn is_secret(&self) -> bool {
        self.inquiry.is_secret()
    }

    /// Whether an answer to it can count for later requests too.
    pub fn takes_always(&self) -> bool {
        !self.is_for_a_person() && !self.is_plan() && self.own_view.is_none()
    }

    /// No rule answers a plan, so none is spoken of.
    fn is_plan(&self) -> bool {
        self.inquiry.approval().is_some_and(|approval| approval.plan.is_some())
    }

    /// Whether no handler or remembered answer may stand in for one.
    pub(crate) fn is_for_a_person(&self) -> bool {
        self.is_live() || self.is_secret()
    }

    /// How long ago it arrived.
    pub fn waited(&self) -> Duration {
        crate::now().saturating_duration_since(self.arrived)
    }

    /// How long it may still wait, or `None` for ever.
    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(crate::now()))
    }
}
