//! How a command ends.

/// A command's exit code, or its failure.
pub(crate) type Result<T = i32> = std::result::Result<T, Exit>;

pub(crate) const FAILURE: u8 = 1;
pub(crate) const USAGE: u8 = 4;
pub(crate) const NOT_EXECUTABLE: u8 = 126;
pub(crate) const NOT_FOUND: u8 = 127;

/// A failure to report on stderr, with the code to exit with.
#[derive(Debug)]
pub(crate) struct Exit {
    pub(crate) code: i32,
    /// A signal needs no words.
    pub(crate) error: Option<anyhow::Error>,
}

impl<E: Into<anyhow::Error>> From<E> for Exit {
    fn from(error: E) -> Self {
        failure(FAILURE, error)
    }
}

/// A failure that the command line or its files caused.
pub(crate) fn usage(error: impl Into<anyhow::Error>) -> Exit {
    failure(USAGE, error)
}

pub(crate) fn failure(code: u8, error: impl Into<anyhow::Error>) -> Exit {
    Exit { code: code.into(), error: Some(error.into()) }
}

/// The code by which shells report a death by signal.
pub(crate) fn by_signal(number: i32) -> i32 {
    128 + number
}
