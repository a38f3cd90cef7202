//! An answerer's connection. It writes as it goes, so a stalled peer stalls only itself.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use pi_bridge_core::frame::Frame;
use pi_bridge_core::handshake::Connection;
use pi_bridge_protocol::wire::answering::{
    ANSWER, ARRIVED, Arrived, DECIDED, DRIVE, Drive, LEFT, Left, Offer, OfferedAnswer, REDRAWN, Redrawn, TRY,
    Trial, WATCH, Wants,
};
use pi_bridge_protocol::wire::{Kind, Message};
use pi_bridge_protocol::{ErrorCode, Failure, Payload};
use tokio::io::AsyncWriteExt;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::Server;
use crate::answer::from_wire;
use crate::ending::Decider;
use crate::inbox::Interest;
use crate::{Answer, AnswerError, Answerer, RequestId, Takes, Update, millis};

/// How long an answerer waits for the line of its answer.
const LOG_TIME: Duration = Duration::from_millis(500);

pub(super) async fn serve(
    Connection { mut reader, mut writer, .. }: Connection,
    server: &Arc<Server>,
    stop: &CancellationToken,
) -> io::Result<()> {
    let join = |takes| Answerer::join(server, Interest::Declared(takes), Decider::Answerer("attach"));
    let mut answerer = join(Takes::Types(Vec::new()));
    let mut wants = Wants::default();
    loop {
        let request = tokio::select! {
            frame = reader.next() => match frame {
                Ok((message, _)) if message.kind == Kind::Request => message,
                Ok(_) => continue,
                Err(_) => return Ok(()),
            },
            Some(update) = answerer.next() => {
                announce(update, &wants).write_to(&mut writer).await?;
                continue;
            }
            () = stop.cancelled() => return AsyncWriteExt::flush(&mut writer).await,
        };
        let result = match request.content_type.as_str() {
            WATCH => match request.payload.read::<Option<Wants>>() {
                Ok(watch) => {
                    wants = watch.unwrap_or_default();
                    answerer = join(wants.types.take().map_or(Takes::Everything, Takes::Types));
                    if wants.decisions {
                        answerer.hear_decisions();
                    }
                    while let Some(update) = answerer.try_next() {
                        announce(update, &wants).write_to(&mut writer).await?;
                    }
                    Ok(Payload::default())
                }
                Err(error) => Err(Failure::invalid(error)),
            },
            ANSWER => {
                let taken = take(&request.payload, join(Takes::Types(Vec::new()))).await;
                // A script may read the log as soon as `answer` returns.
                server.flush_log(LOG_TIME).await;
                taken.map(|()| Payload::default())
            }
            TRY => try_out(&request.payload, join(Takes::Types(Vec::new()))).await,
            DRIVE => request.payload.read().map_err(Failure::invalid).and_then(
                |Drive { id, input, answerer: name }| {
                    answerer.drive_as(RequestId(id), input, name).map_err(|error| failure(&error))?;
                    Ok(Payload::default())
                },
            ),
            _ => Err(Failure::invalid("an answering token can't ask")),
        };
        let response = Message::response(request.id, request.content_type, result);
        Frame::new(&response).write_to(&mut writer).await?;
    }
}

fn announce(update: Update, wants: &Wants) -> Frame {
    Frame::new(&match update {
        Update::Arrived(request) if request.is_secret() && !wants.secrets => return Frame::default(),
        Update::Arrived(request) => Message::event(
            ARRIVED,
            Payload::of(&Arrived {
                id: request.id().0,
                content_type: request.content_type().to_owned(),
                payload: request.payload().clone(),
                meta: request.meta().clone(),
                view: (wants.views && request.dialog().is_some()).then(|| request.view()),
                referral: Payload::of(&request.referral),
                waiting_ms: millis(request.waited()),
                remaining_ms: request.time_left().map(millis),
            }),
        ),
        Update::Left { id, outcome, record } => {
            Message::event(LEFT, Payload::of(&Left { id: id.0, outcome, record: Payload::of(&record) }))
        }
        Update::Redrawn(screen) if wants.screens => {
            let lines = screen.drawing().unwrap_or_default().to_lines();
            Message::event(REDRAWN, Payload::of(&Redrawn { id: screen.id().0, lines }))
        }
        Update::Decided(record) => Message::event(DECIDED, Payload::of(&record)),
        Update::Redrawn(_) | Update::Undriven(_) => return Frame::default(),
        Update::Event(event) => {
            let mut message = Message::event(event.content_type(), event.payload().clone());
            message.meta = Some(event.meta().clone().into());
            message
        }
    })
}

async fn take(offer: &Payload, answerer: Answerer) -> Result<(), Failure> {
    let Offer { id, answer, always, answerer: name } = offer.read().map_err(Failure::invalid)?;
    let id = RequestId(id);
    let answer = match answer {
        OfferedAnswer::Text(text) => Ok(Answer::Text(text)),
        OfferedAnswer::Reply(reply) => Ok(Answer::Reply(reply)),
        OfferedAnswer::Filled(filled) => Ok(Answer::Filled(filled)),
        OfferedAnswer::Allow(lasting) => Ok(Answer::Allow(from_wire(&lasting).map_err(Failure::invalid)?)),
        OfferedAnswer::Dismiss => Ok(Answer::Dismiss),
        OfferedAnswer::Fail(reason) if answerer.fail(id, Failure::handler_failed()) => {
            answerer.server().warn(&format!("a handler failed: {reason}"));
            return Ok(());
        }
        OfferedAnswer::Fail(_) => Err(AnswerError::Ended),
    };
    let may_save = matches!(answer, Ok(Answer::Allow(_) | Answer::Filled(_)));
    let offer = move || answerer.offer(id, &answer?, always, name.as_deref());
    let result = if may_save { spawn_blocking(offer).await.map_err(Failure::invalid)? } else { offer() };
    result.map_err(|error| failure(&error))
}

async fn try_out(trial: &Payload, answerer: Answerer) -> Result<Payload, Failure> {
    let Trial { id, allow } = trial.read().map_err(Failure::invalid)?;
    let lasting = from_wire(&allow).map_err(Failure::invalid)?;
    let settled = spawn_blocking(move || answerer.would_settle(RequestId(id), &lasting))
        .await
        .map_err(Failure::invalid)?;
    settled.map(|count| Payload::of(&count)).map_err(|error| failure(&error))
}

fn failure(error: &AnswerError) -> Failure {
    let code = match error {
        AnswerError::Ended => ErrorCode::Ended,
        AnswerError::TooLarge => ErrorCode::TooLarge,
        AnswerError::Unknown | AnswerError::Misfit(_) => ErrorCode::InvalidRequest,
    };
    Failure::new(code, error.to_string())
}
