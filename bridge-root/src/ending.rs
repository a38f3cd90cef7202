use std::fmt;

use pi_bridge_protocol::dialog::is_dismissal;
use pi_bridge_protocol::{Failure, Outcome, Payload};

use crate::Request;

/// How a request ended.
#[derive(Clone, Debug)]
pub(crate) struct Ending {
    pub(crate) result: Result<Payload, Failure>,
    /// `None` when nobody decided: a timeout, say.
    pub(crate) by: Option<Decider>,
}

impl Ending {
    pub(crate) fn replied(reply: Payload, by: Decider) -> Self {
        Self { result: Ok(reply), by: Some(by) }
    }

    pub(crate) fn failed(failure: Failure) -> Self {
        Self { result: Err(failure), by: None }
    }

    pub(crate) fn outcome(&self, request: &Request) -> Outcome {
        match &self.result {
            Ok(reply) if is_dismissal(request.content_type(), reply) => Outcome::Dismissed,
            Ok(_) => Outcome::Answered,
            Err(failure) => failure.code.into(),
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
    Answerer(&'static str),
}

impl fmt::Display for Decider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule(number) => write!(f, "rule {number}"),
            Self::Remembered => f.write_str("remembered"),
            Self::Handler => f.write_str("handler"),
            Self::Parent => f.write_str("parent"),
            Self::Answerer(name) => f.write_str(name),
        }
    }
}
