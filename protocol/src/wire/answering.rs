//! What an answerer and a root say to each other over the socket.

use serde::{Deserialize, Deserializer, Serialize};

use crate::dialog::{Filled, View};
use crate::json::lenient;
use crate::screen::ScreenInput;
use crate::{Meta, Outcome, Payload};

/// Content types that start with this belong to answerers. An asking token may not use them.
pub const PREFIX: &str = "bridge.";

pub const WATCH: &str = "bridge.watch";
pub const ANSWER: &str = "bridge.answer";
pub const TRY: &str = "bridge.try";
pub const ARRIVED: &str = "bridge.arrived";
pub const LEFT: &str = "bridge.left";
pub const REDRAWN: &str = "bridge.redrawn";
pub const DECIDED: &str = "bridge.decided";
pub const DRIVE: &str = "bridge.drive";

/// The payload of `bridge.watch`, a request that is answered once all that waits has been sent.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[expect(clippy::struct_excessive_bools, reason = "they are independent options")]
pub struct Wants {
    /// Only requests of these types that wait for a person, and events of these types.
    /// Absent: every waiting request, and the events that no handler takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub types: Option<Vec<String>>,
    /// Whether arrivals should carry their views.
    #[serde(default)]
    pub views: bool,
    /// Whether to send each screen's lines as they change.
    #[serde(default)]
    pub screens: bool,
    /// Whether it masks secrets. If not, it never hears of one.
    #[serde(default)]
    pub secrets: bool,
    /// Whether to report how every request ends, as a run's summary lists it.
    #[serde(default)]
    pub decisions: bool,
}

/// The payload of the `bridge.redrawn` event. Its lines are safe, but may be of any width.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Redrawn {
    pub id: u64,
    pub lines: Vec<String>,
}

/// The payload of `bridge.drive`, a request that fails while another viewer has the screen's keys.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Drive {
    pub id: u64,
    pub input: ScreenInput,
    /// What the log should call this viewer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answerer: Option<String>,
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
    #[serde(default, deserialize_with = "lenient")]
    pub meta: Meta,
    /// What to draw, if it is a built-in dialog and the watch asked for that.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(!skip_deserializing))]
    pub view: Option<View>,
    /// Why the rules left it to a person, and the rules that its view offers.
    #[serde(default, skip_serializing_if = "Payload::is_null")]
    pub referral: Payload,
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
    /// One that this version doesn't know is read as a failure, so that the dialog still closes.
    #[serde(default = "failed", deserialize_with = "known_outcome")]
    pub outcome: Outcome,
    /// For an answerer that wants decisions: this one, as `bridge.decided` has it.
    #[serde(default, skip_serializing_if = "Payload::is_null")]
    pub record: Payload,
}

fn failed() -> Outcome {
    Outcome::Failed
}

fn known_outcome<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Outcome, D::Error> {
    Ok(lenient::<_, Option<Outcome>>(deserializer)?.unwrap_or_else(failed))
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
    /// What the log should call whoever answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answerer: Option<String>,
}

/// The rules that a yes is to add.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Lasting {
    /// A rule as a saved one is stored, or an array of them.
    pub rule: Payload,
    pub save: bool,
    /// Whether they are saved for all projects.
    #[serde(default)]
    pub everywhere: bool,
}

/// The payload of `bridge.try`, a request that changes nothing. It fails if the rules don't cover this
/// approval, and its reply is how many other waiting requests they would settle.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Trial {
    pub id: u64,
    pub allow: Lasting,
}

/// What an answerer decided.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum OfferedAnswer {
    /// What a person would type into a built-in dialog.
    Text(String),
    /// What a person did with each part of the request's view.
    Filled(Vec<Filled>),
    /// The reply's payload.
    Reply(Payload),
    /// Allow an approval, and whatever else these rules cover.
    Allow(Lasting),
    /// Decline to answer.
    Dismiss,
    /// The answerer's own handler failed, for this reason.
    Fail(String),
}
