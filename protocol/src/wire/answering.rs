//! What an answerer and a root say to each other over the socket.

use serde::{Deserialize, Serialize};

use crate::{Meta, Outcome, Payload};

/// Content types that start with this belong to answerers. An asking token may not use them.
pub const PREFIX: &str = "bridge.";

pub const WATCH: &str = "bridge.watch";
pub const ANSWER: &str = "bridge.answer";
pub const ARRIVED: &str = "bridge.arrived";
pub const LEFT: &str = "bridge.left";

/// The payload of `bridge.watch`, a request that is answered once all that waits has been sent.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Watch {
    /// Only requests of these types that wait for a person, and events of these types.
    /// Absent: every waiting request, and the events that no handler takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub types: Option<Vec<String>>,
}

/// The payload of the `bridge.arrived` event.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Arrived {
    /// The request's number on this root.
    pub id: u64,
    pub content_type: String,
    pub payload: Payload,
    pub meta: Meta,
    /// How long it has waited.
    pub waiting_ms: u64,
    /// How long it may still wait. Absent: for ever.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remaining_ms: Option<u64>,
}

/// The payload of the `bridge.left` event.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Left {
    pub id: u64,
    pub outcome: Outcome,
}

/// The payload of `bridge.answer`, a request that succeeds only if this answer is the one sent.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Offer {
    pub id: u64,
    pub answer: OfferedAnswer,
    /// Give the same answer to every identical request, waiting or later.
    #[serde(default)]
    pub always: bool,
}

/// What an answerer decided.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum OfferedAnswer {
    /// What a person would type into a built-in dialog.
    Text(String),
    /// The reply's payload.
    Reply(Payload),
    /// Decline to answer.
    Dismiss,
    /// The answerer's own handler failed, for this reason.
    Fail(String),
}
