use std::fmt;

use pi_bridge_policy::{Settlement, Stance};
use pi_bridge_protocol::dialog::{Dialog, is_dismissal};
use pi_bridge_protocol::text::excerpt;
use pi_bridge_protocol::{ErrorCode, Failure, Outcome, Payload};

use crate::Request;

/// How a request ended.
#[derive(Clone, Debug)]
pub(crate) struct Ending {
    pub(crate) result: Result<Payload, Failure>,
    /// `None` when nobody decided: a timeout, say.
    pub(crate) by: Option<Decider>,
    /// The name of the rule that decided, or that the answer made.
    pub(crate) rule: Option<String>,
    /// What an answerer on the socket calls itself.
    pub(crate) answerer: Option<String>,
    pub(crate) is_always: bool,
    /// Whether a `[[deny]]` ended it, which for a plain dialog looks like any dismissal.
    pub(crate) is_denied: bool,
    /// Whether nothing was decided, so that there is nothing to log, count or tell.
    pub(crate) is_quiet: bool,
}

impl Ending {
    pub(crate) fn replied(reply: Payload, by: Decider) -> Self {
        Self { result: Ok(reply), by: Some(by), ..Self::failed(Failure::cancelled()) }
    }

    pub(crate) fn failed(failure: Failure) -> Self {
        Self {
            result: Err(failure),
            by: None,
            rule: None,
            answerer: None,
            is_always: false,
            is_denied: false,
            is_quiet: false,
        }
    }

    pub(crate) fn unopposed() -> Self {
        Self {
            is_quiet: true,
            ..Self::failed(Failure::new(ErrorCode::Unopposed, "no rule speaks against it"))
        }
    }

    pub(crate) fn named(self, rule: &str) -> Self {
        Self { rule: Some(excerpt(rule, 200).into()), ..self }
    }

    /// The person's own terminal, or whoever answered over the socket.
    pub(crate) fn answerer(&self) -> Option<&str> {
        let Some(Decider::Answerer(name)) = self.by else { return None };
        self.answerer.as_deref().or(Some(name))
    }

    /// Whether it was answered, and the answer was no.
    pub(crate) fn is_no(&self, request: &Request) -> bool {
        let is_choice =
            matches!(request.dialog(), Some(Dialog::Approval(_) | Dialog::Confirm(_) | Dialog::Select(_)));
        let says_no = |reply: &Payload| {
            !is_dismissal(request.content_type(), reply) && Stance::of_reply(reply) == Stance::No
        };
        self.is_denied || (is_choice && self.result.as_ref().is_ok_and(says_no))
    }

    pub(crate) fn outcome(&self, request: &Request) -> Outcome {
        match &self.result {
            Ok(reply) if is_dismissal(request.content_type(), reply) => Outcome::Dismissed,
            Ok(_) => Outcome::Answered,
            Err(failure) => failure.code.into(),
        }
    }
}

impl From<Settlement> for Ending {
    fn from(Settlement { reply, number, name, is_denied, .. }: Settlement) -> Self {
        let ending =
            Self { is_denied, ..Self::replied(reply, number.map_or(Decider::Remembered, Decider::Rule)) };
        match name {
            Some(name) => ending.named(&name),
            None => ending,
        }
    }
}

/// Who ended a request. It displays as the log's `decidedBy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decider {
    /// Counted from 1, in file order.
    Rule(usize),
    Remembered,
    Handler,
    Parent,
    /// A nested root, whose answer no rule here spoke against.
    Below,
    Answerer(&'static str),
}

impl fmt::Display for Decider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule(number) => write!(f, "rule {number}"),
            Self::Remembered => f.write_str("remembered"),
            Self::Handler => f.write_str("handler"),
            Self::Parent => f.write_str("parent"),
            Self::Below => f.write_str("nested"),
            Self::Answerer(name) => f.write_str(name),
        }
    }
}
