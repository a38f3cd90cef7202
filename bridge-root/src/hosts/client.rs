//! Answering another process's root, over its socket.

use std::collections::HashMap;
use std::time::Duration;

use pi_bridge_core::frame::Frame;
use pi_bridge_core::{ConnectError, handshake};
use pi_bridge_policy::LastingRule;
use pi_bridge_protocol::dialog::Misfit;
use pi_bridge_protocol::limits::{CONNECT_TIME, FRAME_BYTES};
use pi_bridge_protocol::screen::{Drawing, ScreenInput};
use pi_bridge_protocol::wire::answering::{
    ANSWER, ARRIVED, Arrived, DECIDED, DRIVE, Drive, LEFT, Left, Offer, OfferedAnswer, REDRAWN, Redrawn, TRY,
    Trial, WATCH, Wants,
};
use pi_bridge_protocol::wire::{Kind, Message};
use pi_bridge_protocol::{ErrorCode, Payload};
use tokio::time::timeout;

use crate::answer::to_wire;
use crate::{Answer, AnswerError, Host, Request, RequestId, Update, now};

/// Why another process's root could not be listed or answered.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RemoteError {
    /// The root could not be joined.
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// The connection broke.
    #[error("lost the connection to the host: {0}")]
    Lost(String),
    /// The root did not take the answer.
    #[error(transparent)]
    Answer(#[from] AnswerError),
}

fn lost(cause: impl std::fmt::Display) -> RemoteError {
    RemoteError::Lost(cause.to_string())
}

/// A live view of what waits on another process's root.
pub struct Watch {
    connection: handshake::Connection,
    screens: HashMap<RequestId, Request>,
}

impl Host {
    /// The same host, whose log will name `answerer` for the answers given through it.
    #[must_use]
    pub fn answering_as(&self, answerer: impl Into<String>) -> Self {
        let mut host = self.clone();
        host.answerer = Some(answerer.into());
        host
    }

    /// What waits now, oldest first.
    pub async fn pending(&self) -> Result<Vec<Request>, RemoteError> {
        let mut watch = self.start_watch(false).await?;
        let mut waiting = std::collections::BTreeMap::new();
        loop {
            let message = self.receive(&mut watch).await?;
            if message.kind == Kind::Response {
                return message.into_result().map(|_| waiting.into_values().collect()).map_err(lost);
            }
            match watch.update_from(message) {
                Some(Update::Arrived(request)) => waiting.insert(request.id(), request),
                Some(Update::Left { id, .. }) => waiting.remove(&id),
                _ => None,
            };
        }
    }

    /// Follows what waits, starting with what waits now, and how each request ends from now on.
    pub async fn watch(&self) -> Result<Watch, RemoteError> {
        self.start_watch(true).await
    }

    async fn start_watch(&self, decisions: bool) -> Result<Watch, RemoteError> {
        let mut watch = self.connect().await?;
        self.send(
            &mut watch,
            WATCH,
            Payload::of(&Wants { screens: true, secrets: true, decisions, ..Wants::default() }),
        )
        .await?;
        Ok(watch)
    }

    /// Answers one request. See [`Answerer::answer`](crate::Answerer::answer).
    pub async fn answer(&self, id: RequestId, answer: &Answer) -> Result<(), RemoteError> {
        self.offer(id, answer, false).await
    }

    /// Answers every identical request. See [`Answerer::answer_always`](crate::Answerer::answer_always).
    pub async fn answer_always(&self, id: RequestId, answer: &Answer) -> Result<(), RemoteError> {
        self.offer(id, answer, true).await
    }

    async fn offer(&self, id: RequestId, answer: &Answer, always: bool) -> Result<(), RemoteError> {
        let answer = match answer.clone() {
            Answer::Text(text) => OfferedAnswer::Text(text),
            Answer::Reply(reply) => OfferedAnswer::Reply(reply),
            Answer::Allow(lasting) => OfferedAnswer::Allow(to_wire(&lasting)),
            Answer::Dismiss => OfferedAnswer::Dismiss,
            Answer::Filled(filled) => OfferedAnswer::Filled(filled),
        };
        let offer = Offer { id: id.0, answer, always, answerer: self.answerer.clone() };
        self.ask_about(id, ANSWER, Payload::of(&offer)).await.map(drop)
    }

    /// See [`Answerer::would_settle`](crate::Answerer::would_settle).
    pub async fn would_settle(&self, id: RequestId, lasting: &LastingRule) -> Result<usize, RemoteError> {
        let trial = Trial { id: id.0, allow: to_wire(lasting) };
        self.ask_about(id, TRY, Payload::of(&trial)).await?.read().map_err(lost)
    }

    async fn ask_about(
        &self,
        id: RequestId,
        content_type: &str,
        payload: Payload,
    ) -> Result<Payload, RemoteError> {
        let mut link = self.connect().await?;
        self.send(&mut link, content_type, payload).await?;
        let failure = match self.receive(&mut link).await?.into_result() {
            Ok(reply) => return Ok(reply),
            Err(failure) => failure,
        };
        Err(RemoteError::Answer(match failure.code {
            ErrorCode::Ended => AnswerError::Ended,
            ErrorCode::TooLarge => AnswerError::TooLarge,
            // The two share a code. After a misfit, the request still waits.
            _ if self.find(id).await?.is_none() => AnswerError::Unknown,
            _ => Misfit::new(failure.message).into(),
        }))
    }

    /// The request with this number, if it waits now.
    pub async fn find(&self, id: RequestId) -> Result<Option<Request>, RemoteError> {
        Ok(self.pending().await?.into_iter().find(|request| request.id() == id))
    }

    async fn connect(&self) -> Result<Watch, RemoteError> {
        let mut connection = handshake::connect(&self.endpoint, Some(&self.answering_token)).await?;
        // An arrival wraps a request that may have filled a frame, and mending its text can triple it.
        connection.reader.set_limit(4 * FRAME_BYTES);
        Ok(Watch { connection, screens: HashMap::new() })
    }

    async fn send(&self, link: &mut Watch, content_type: &str, payload: Payload) -> Result<(), RemoteError> {
        let frame =
            Frame::checked(&Message::request(content_type, payload)).map_err(|_| AnswerError::TooLarge)?;
        self.promptly(frame.write_to(&mut link.connection.writer)).await?.map_err(lost)
    }

    async fn receive(&self, link: &mut Watch) -> Result<Message, RemoteError> {
        Ok(self.promptly(link.connection.reader.next()).await?.map_err(lost)?.0)
    }

    async fn promptly<T>(&self, step: impl Future<Output = T>) -> Result<T, ConnectError> {
        timeout(CONNECT_TIME, step).await.map_err(|_| ConnectError::Silent(self.endpoint.clone()))
    }
}

impl Watch {
    /// Waits for news. `None` means that the root has gone, and its requests with it. Cancel safe.
    pub async fn next(&mut self) -> Option<Update> {
        loop {
            let (message, _) = self.connection.reader.next().await.ok()?;
            if let Some(update) = self.update_from(message) {
                return Some(update);
            }
        }
    }

    /// See [`Answerer::drive`](crate::Answerer::drive). The log credits `viewer`, and a refusal comes as
    /// [`Update::Undriven`]. Not cancel safe.
    pub async fn drive(
        &mut self,
        id: RequestId,
        input: ScreenInput,
        viewer: &str,
    ) -> Result<(), RemoteError> {
        let drive = Payload::of(&Drive { id: id.0, input, answerer: Some(viewer.into()) });
        let frame = Frame::checked(&Message::request(DRIVE, drive)).map_err(|_| AnswerError::TooLarge)?;
        timeout(CONNECT_TIME, frame.write_to(&mut self.connection.writer)).await.map_err(lost)?.map_err(lost)
    }

    fn update_from(&mut self, message: Message) -> Option<Update> {
        let update = match (message.kind, message.content_type.as_str()) {
            (Kind::Event, REDRAWN) => {
                let Redrawn { id, lines } = message.payload.read().ok()?;
                let screen = self.screens.get(&RequestId(id))?;
                screen.redraw(Drawing::read_again(&lines));
                Update::Redrawn(screen.clone())
            }
            (Kind::Response, DRIVE) => Update::Undriven(
                message.into_result().err().filter(|it| it.code != ErrorCode::Ended)?.message,
            ),
            _ => plain_update_from(message)?,
        };
        match &update {
            Update::Arrived(request) if request.is_screen() => {
                self.screens.insert(request.id(), request.clone())
            }
            Update::Left { id, .. } => self.screens.remove(id),
            _ => None,
        };
        Some(update)
    }
}

impl std::fmt::Debug for Watch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Watch").finish_non_exhaustive()
    }
}

fn plain_update_from(message: Message) -> Option<Update> {
    let now = now();
    match (message.kind, message.content_type.as_str()) {
        (Kind::Event, ARRIVED) => {
            let arrived: Arrived = message.payload.read().ok()?;
            let mut message = Message::request(&arrived.content_type, arrived.payload);
            message.id = arrived.id.to_string();
            message.meta = Some(arrived.meta.into());
            let mut request = Request::new(message, now);
            request.id = RequestId(arrived.id);
            request.referral = arrived.referral.read().ok();
            request.arrived = now.checked_sub(Duration::from_millis(arrived.waiting_ms)).unwrap_or(now);
            request.deadline = arrived.remaining_ms.and_then(|ms| now.checked_add(Duration::from_millis(ms)));
            Some(Update::Arrived(request))
        }
        (Kind::Event, LEFT) => {
            let Left { id, outcome, record } = message.payload.read().ok()?;
            Some(Update::Left { id: RequestId(id), outcome, record: record.read().ok() })
        }
        (Kind::Event, DECIDED) => message.payload.read().ok().map(Update::Decided),
        (Kind::Event, _) => Some(Update::Event(Request::new(message, now))),
        _ => None,
    }
}
