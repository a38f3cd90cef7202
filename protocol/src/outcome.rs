use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ErrorCode;

/// How a request ended, in the words that `ask --json`, the log and run summaries share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It got an answer, which may be "no".
    Answered,
    /// Somebody saw it and declined to answer.
    Dismissed,
    /// The asker withdrew it, or went away.
    Cancelled,
    /// Its deadline passed.
    TimedOut,
    /// There was nobody to ask.
    Unanswered,
    /// The bridge or a handler failed.
    Failed,
}

impl From<ErrorCode> for Outcome {
    fn from(code: ErrorCode) -> Self {
        match code {
            ErrorCode::Cancelled => Self::Cancelled,
            ErrorCode::TimedOut => Self::TimedOut,
            ErrorCode::NoHandler => Self::Unanswered,
            _ => Self::Failed,
        }
    }
}

/// Words for a person, such as "timed out".
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Answered => "answered",
            Self::Dismissed => "dismissed",
            Self::Cancelled => "cancelled",
            Self::TimedOut => "timed out",
            Self::Unanswered => "unanswered",
            Self::Failed => "failed",
        })
    }
}
