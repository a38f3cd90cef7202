use pi_bridge_core::ConnectError;
use pi_bridge_protocol::dialog::Misfit;
use pi_bridge_protocol::limits::FRAME_BYTES;
use pi_bridge_protocol::{ErrorCode, Failure, Outcome};

/// Why a request under a bridge got no reply.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The root could not be joined.
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// The connection broke before the reply came. The next call connects again.
    #[error("lost the connection to the root: {0}")]
    Lost(String),
    /// The timeout passed, here or at the root.
    #[error("nobody answered in time")]
    TimedOut,
    /// The root sent an error. [`ErrorCode::NoHandler`] means that there is nobody to ask.
    #[error(transparent)]
    Refused(Failure),
    /// The message, of this many bytes, doesn't fit in a frame. It was not sent.
    #[error("the message is {0} bytes, past the frame limit of {FRAME_BYTES} bytes")]
    TooLarge(usize),
    /// The message can't be sent as it is.
    #[error("the message can't be sent: {0}")]
    Invalid(String),
    /// The reply is no answer to the dialog.
    #[error("the reply doesn't fit the dialog: {0}")]
    Misfit(#[from] Misfit),
}

impl Error {
    /// How the request ended.
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::TimedOut => Outcome::TimedOut,
            Self::Refused(failure) => failure.code.into(),
            _ => Outcome::Failed,
        }
    }

    pub(crate) fn invalid(reason: impl std::fmt::Display) -> Self {
        Self::Invalid(reason.to_string())
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        if failure.code == ErrorCode::TimedOut { Self::TimedOut } else { Self::Refused(failure) }
    }
}
