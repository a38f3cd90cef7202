//! The one interface through which anything answers a request.

use std::fmt;
use std::sync::Arc;

use pi_bridge_protocol::dialog::{Misfit, dismissal};
use pi_bridge_protocol::limits::FRAME_BYTES;
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{Failure, Outcome, Payload};
use tokio::sync::Notify;

use crate::hub::Hub;
use crate::inbox::{Decider, Interest, SeatId};
use crate::{Hold, Request, RequestId};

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
    },
    /// An event, such as a notification.
    Event(Request),
}

/// What an answerer decided.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// What a person would type into a built-in dialog: yes or no, an option, or free text.
    Text(String),
    /// The reply's payload.
    Reply(Payload),
    /// Decline to answer.
    Dismiss,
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
    pub(crate) fn reply_to(&self, request: &Request) -> Result<Payload, AnswerError> {
        let reply = match (self, request.dialog()) {
            (Self::Dismiss, _) => dismissal(request.content_type()),
            (Self::Text(text), Some(dialog)) => dialog.reply_from_text(text)?,
            (Self::Text(_), None) => {
                Err(Misfit::new("this is not a built-in dialog, so it takes a raw reply"))?
            }
            (Self::Reply(reply), Some(dialog)) => dialog.describe(reply).map(|_| reply.clone())?,
            (Self::Reply(reply), None) => reply.clone(),
        };
        let response = Message::response(request.wire_id().into(), request.content_type().into(), Ok(reply));
        if response.encoded_len() > FRAME_BYTES { Err(AnswerError::TooLarge) } else { Ok(response.payload) }
    }
}

/// Sees requests arrive and leave, and offers answers. The first answer from anywhere wins.
///
/// An answerer that stalls or is dropped holds nobody up: its requests go on waiting.
pub struct Answerer {
    hub: Arc<Hub>,
    seat: SeatId,
    news: Arc<Notify>,
    decider: Decider,
}

impl Answerer {
    pub(crate) fn join(hub: &Arc<Hub>, interest: Interest, decider: Decider) -> Self {
        let (seat, news) = hub.join(interest);
        Self { hub: Arc::clone(hub), seat, news, decider }
    }

    /// Waits for news. `None` means that the root has shut down. Cancel safe.
    pub async fn next(&mut self) -> Option<Update> {
        loop {
            // Read first: once the hub is closed nothing is added, so the check below is the last.
            let is_closed = self.hub.is_closed();
            match self.try_next() {
                None if !is_closed => self.news.notified().await,
                update => return update,
            }
        }
    }

    /// Returns once the root has shut down, and takes no news meanwhile. Cancel safe.
    #[doc(hidden)]
    pub async fn closed(&mut self) {
        while !self.hub.is_closed() {
            self.news.notified().await;
        }
    }

    /// The news that is ready now, if any.
    pub(crate) fn try_next(&mut self) -> Option<Update> {
        self.hub.with_inbox(|inbox, now| inbox.next_update(self.seat, now))
    }

    /// Answers one request.
    pub fn answer(&self, id: RequestId, answer: &Answer) -> Result<(), AnswerError> {
        self.offer(id, answer, false)
    }

    /// Answers this request and every identical one, waiting or later, for the root's life.
    /// Identical means the same type, payload and working directory.
    pub fn answer_always(&self, id: RequestId, answer: &Answer) -> Result<(), AnswerError> {
        self.offer(id, answer, true)
    }

    /// Makes the root hold nothing more for a person, and refuse what it holds. It is for the
    /// answerer that the root counted on, when that can no longer reach anybody.
    #[doc(hidden)]
    pub fn give_up(&self) {
        self.hub.with_inbox(|inbox, _| inbox.set_hold(Hold::Nothing));
    }

    #[doc(hidden)]
    pub fn offer(&self, id: RequestId, answer: &Answer, always: bool) -> Result<(), AnswerError> {
        self.hub.with_inbox(|inbox, now| inbox.answer(id, answer, self.decider, always, now))
    }

    /// Ends a request with an error. False if it had ended already.
    pub(crate) fn fail(&self, id: RequestId, failure: Failure) -> bool {
        self.hub.with_inbox(|inbox, _| inbox.fail(id, failure, self.decider))
    }

    pub(crate) fn hub(&self) -> &Arc<Hub> {
        &self.hub
    }
}

impl Drop for Answerer {
    fn drop(&mut self) {
        self.hub.leave(self.seat);
    }
}

impl fmt::Debug for Answerer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answerer").field("name", &self.decider).finish_non_exhaustive()
    }
}
