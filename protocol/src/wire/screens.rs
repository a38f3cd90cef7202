//! What passes about a request while it waits: a screen's frames and keys, and an answer given at the asker.

use serde::{Deserialize, Serialize};

use crate::Payload;
use crate::screen::ScreenInput;

pub const FRAME: &str = "ui.screen.frame";
pub const INPUT: &str = "ui.screen.input";
pub const SETTLED: &str = "ui.settled";

/// The payload of the `ui.screen` request.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Screen {
    pub lines: Vec<String>,
}

/// The payload of the `ui.screen.frame` event, from the asker.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ScreenFrame {
    pub request_id: String,
    pub lines: Vec<String>,
}

/// The payload of the `ui.screen.input` event, to the asker.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PassedInput {
    pub request_id: String,
    pub input: ScreenInput,
}

/// The payload of the `ui.settled` event: a screen has closed, or a mirrored dialog was answered where it is.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Settled {
    pub request_id: String,
    pub reply: Payload,
}
