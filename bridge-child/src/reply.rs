use pi_bridge_protocol::dialog::Verdict;

/// What came of a dialog.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Reply<T> {
    /// The person's answer. For a confirm it may be "no".
    Answered(T),
    /// The person saw the dialog and closed it.
    Dismissed,
    /// There is no bridge, so nobody was asked.
    NoReply,
}

impl<T> Reply<T> {
    /// The answer, if there is one.
    pub fn answer(self) -> Option<T> {
        match self {
            Self::Answered(answer) => Some(answer),
            Self::Dismissed | Self::NoReply => None,
        }
    }
}

impl Reply<bool> {
    /// Whether somebody was asked and said yes.
    pub fn is_yes(&self) -> bool {
        *self == Self::Answered(true)
    }
}

impl Reply<Verdict> {
    /// Whether somebody was asked and allowed it.
    pub fn is_approved(&self) -> bool {
        matches!(self, Self::Answered(verdict) if verdict.approved)
    }
}
