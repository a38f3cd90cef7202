use serde::{Deserialize, Serialize};

/// Why a root gave no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The asker withdrew the request.
    Cancelled,
    /// The request's deadline passed.
    TimedOut,
    /// The handler failed. The detail stays with the root.
    HandlerFailed,
    /// Nobody answers this content type.
    NoHandler,
    /// The request is malformed, or not allowed on this token.
    InvalidRequest,
    /// The request or its reply doesn't fit in a frame.
    TooLarge,
    /// Too many requests wait already.
    Overloaded,
    /// The root, or one above it, is going away.
    ShuttingDown,
    /// To one who asked only for [vetting](crate::Vetting::Unasked): no rule speaks against it.
    Unopposed,
    /// To an answerer: the request had ended before the answer came.
    Ended,
    /// A code that this version doesn't know. It is a failure like any other.
    #[serde(other)]
    Unknown,
}

/// The error in a failed response.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Failure {
    /// What programs should match on.
    pub code: ErrorCode,
    /// The reason in words.
    pub message: String,
}

// The TypeScript bridge's peers have no codes, and match on these texts.
const CANCELLED: &str = "cancelled";
const TIMED_OUT: &str = "handler timed out";
const HANDLER_FAILED: &str = "Internal handler error";
const NO_HANDLER: &str = "No handler registered for contentType";

/// For the other crates, which must word these exactly as the TypeScript bridge does.
#[doc(hidden)]
impl Failure {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn cancelled() -> Self {
        Self::new(ErrorCode::Cancelled, CANCELLED)
    }

    pub fn timed_out() -> Self {
        Self::new(ErrorCode::TimedOut, TIMED_OUT)
    }

    pub fn handler_failed() -> Self {
        Self::new(ErrorCode::HandlerFailed, HANDLER_FAILED)
    }

    pub fn no_handler(content_type: &str) -> Self {
        let chars = content_type.chars().map(|c| if c.is_control() { '?' } else { c });
        let shown: String = match content_type.chars().count() {
            ..=64 => chars.collect(),
            _ => chars.take(61).chain("...".chars()).collect(),
        };
        Self::new(ErrorCode::NoHandler, format!("{NO_HANDLER} \"{shown}\""))
    }

    pub fn shutting_down() -> Self {
        Self::new(ErrorCode::ShuttingDown, "the root is shutting down")
    }

    pub fn invalid(reason: impl std::fmt::Display) -> Self {
        Self::new(ErrorCode::InvalidRequest, reason.to_string())
    }

    pub(crate) fn from_text(message: String) -> Self {
        let code = match message.as_str() {
            CANCELLED => ErrorCode::Cancelled,
            TIMED_OUT => ErrorCode::TimedOut,
            HANDLER_FAILED => ErrorCode::HandlerFailed,
            text if text.starts_with(NO_HANDLER) => ErrorCode::NoHandler,
            _ => ErrorCode::Unknown,
        };
        Self { code, message }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_typescript_bridges_text_gives_the_code() {
        for failure in
            [Failure::cancelled(), Failure::timed_out(), Failure::handler_failed(), Failure::no_handler("t")]
        {
            assert_eq!(Failure::from_text(failure.message.clone()), failure);
        }
        assert_eq!(Failure::from_text("boom".into()).code, ErrorCode::Unknown);
    }

    #[test]
    fn a_refusal_quotes_a_tame_and_short_type() {
        let quoted = |name: &str| Failure::no_handler(name).message.split('"').nth(1).unwrap().to_owned();
        assert_eq!(quoted("a\x1bb"), "a?b");
        assert_eq!(quoted(&"é".repeat(64)), "é".repeat(64));
        assert_eq!(quoted(&"é".repeat(65)), "é".repeat(61) + "...");
    }
}
