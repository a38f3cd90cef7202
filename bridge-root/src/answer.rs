//! What answerers are told and what they say. It is plain data, and knows nothing of a running root.

use std::fmt;

use pi_bridge_policy::{LastingRule, Span};
use pi_bridge_protocol::dialog::{Approval, Filled, Misfit, dismissal};
use pi_bridge_protocol::limits::FRAME_BYTES;
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::wire::answering::Lasting;
use pi_bridge_protocol::{Outcome, Payload};

use crate::DialogRecord;
use crate::request::{Request, RequestId};

/// What an answerer wants to see.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Takes {
    /// Requests of these types that are held for a person, and events of these types.
    Types(Vec<String>),
    /// Every request that is held for a person, and no events.
    Held,
    /// Every request that waits here, for a person or a handler, and the events that no handler takes.
    Everything,
}

/// News for an answerer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Update {
    /// A request waits. They come oldest first.
    Arrived(Request),
    /// A request that had arrived has ended. Whatever shows it must close.
    #[non_exhaustive]
    Left {
        /// The request.
        id: RequestId,
        /// How it ended.
        outcome: Outcome,
        /// What was decided, and by whom. Only a [watch](crate::Host::watch) hears it.
        record: Option<Box<DialogRecord>>,
    },
    /// An event, such as a notification.
    Event(Request),
    /// A screen that had arrived has a new [drawing](Request::drawing).
    Redrawn(Request),
    /// A screen did not take what was [sent](crate::Watch::drive) to it, for this reason.
    Undriven(String),
    /// Any request has ended, even one that never waited. Only a [watch](crate::Host::watch) hears it.
    Decided(Box<DialogRecord>),
}

/// What an answerer decided.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// What a person would type into a built-in dialog: yes or no, an option, or free text.
    Text(String),
    /// The reply's payload.
    Reply(Payload),
    /// Decline to answer.
    Dismiss,
    /// What a person did with each part of the request's [view](Request::view).
    Filled(Vec<Filled>),
    /// Allow an approval, and all else that these rules cover, waiting or later. With those in force, they must cover the approval.
    Allow(LastingRule),
}

/// It leaves out the text, which may be a secret.
impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(_) => f.write_str("Text(..)"),
            Self::Reply(_) => f.write_str("Reply(..)"),
            Self::Dismiss => f.write_str("Dismiss"),
            Self::Filled(filled) => f.debug_tuple("Filled").field(filled).finish(),
            Self::Allow(rule) => f.debug_tuple("Allow").field(rule).finish(),
        }
    }
}

pub(crate) fn to_wire(LastingRule { rules, span }: &LastingRule) -> Lasting {
    Lasting { rule: Payload::of(rules), save: *span != Span::Run, everywhere: *span == Span::AllProjects }
}

pub(crate) fn from_wire(Lasting { rule, save, everywhere }: &Lasting) -> serde_json::Result<LastingRule> {
    let span = match (save, everywhere) {
        (false, _) => Span::Run,
        (true, false) => Span::Project,
        (true, true) => Span::AllProjects,
    };
    let rules = if rule.as_str().starts_with('[') { rule.read()? } else { vec![rule.read()?] };
    Ok(LastingRule { rules, span })
}

/// Why an answer was not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AnswerError {
    /// The request had ended first.
    #[error("the request has already ended")]
    Ended,
    /// The root has never had this request.
    #[error("there is no such request")]
    Unknown,
    /// The answer doesn't fit the dialog. The request still waits.
    #[error(transparent)]
    Misfit(#[from] Misfit),
    /// The reply doesn't fit in a frame. The request still waits.
    #[error("the reply is past the frame limit of {FRAME_BYTES} bytes")]
    TooLarge,
}

impl Answer {
    /// The reply to send, once it is checked against the request.
    pub fn reply_to(&self, request: &Request) -> Result<Payload, AnswerError> {
        let inquiry = &request.inquiry;
        let reply = match self {
            Self::Dismiss => dismissal(request.content_type()),
            Self::Reply(reply) if request.is_settled_with(reply) => reply.clone(),
            Self::Reply(reply) => inquiry.check_reply(reply).map(|()| reply.clone())?,
            Self::Text(text) => inquiry.reply_from_text(text)?,
            Self::Filled(filled) => return request.interpret(filled)?.reply_to(request),
            Self::Allow(_) if inquiry.approval().is_some() => Approval::allow(),
            Self::Allow(_) => return Err(Misfit::new("only an approval can be allowed by a rule").into()),
        };
        let response = Message::response(request.wire_id().into(), request.content_type().into(), Ok(reply));
        if response.encoded_len() > FRAME_BYTES { Err(AnswerError::TooLarge) } else { Ok(response.payload) }
    }
}
