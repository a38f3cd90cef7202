use serde::{Deserialize, Serialize};

use crate::json::lenient;

/// Something to tell the person. It is an event: nothing comes back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Notify {
    /// What to say.
    pub message: String,
    /// How much it matters.
    #[serde(rename = "notifyType", default, deserialize_with = "lenient")]
    pub level: Level,
}

/// How much a notification matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    /// Progress or news.
    #[default]
    Info,
    /// Something may be wrong.
    Warning,
    /// Something is wrong.
    Error,
}

impl Notify {
    /// The content type on the wire.
    pub const CONTENT_TYPE: &str = "ui.notify";

    /// Says `message`, as information.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), level: Level::Info }
    }

    /// Sets how much it matters.
    #[must_use]
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }
}
