//! Passes requests and events up to the root above.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use pi_bridge_child::{Client, Error};
use pi_bridge_core::Bridge;
use pi_bridge_core::frame::Frame;
use pi_bridge_core::handshake::{self, Connection};
use pi_bridge_protocol::limits::WAITING_PER_CONNECTION;
use pi_bridge_protocol::wire::screens::{FRAME, INPUT, PassedInput, SETTLED, ScreenFrame, Settled};
use pi_bridge_protocol::wire::{Kind, Message, Timeout};
use pi_bridge_protocol::{ErrorCode, Failure, Payload};

use super::workers::Dispatch;
use crate::handler::Fault;
use crate::request::Changes;
use crate::{Answerer, Request, lock};

/// Dropping the work cancels the request above, and an error from above ends it here.
pub(crate) fn dispatch(parent: Bridge, viewer: Answerer) -> Dispatch {
    let viewer = Arc::new(viewer);
    let own_path = parent.agent_path().clone();
    let links = Mutex::new(Vec::new());
    Arc::new(move |request: Request| {
        let mut meta = request.meta().clone();
        meta.set_agent_path(own_path.names().iter().chain(request.agent_path().names()).collect());
        meta.caution = meta.caution.max(request.referral.as_ref().and_then(|referral| referral.caution));
        meta.vetting.clone_from(&request.vetting);
        let new = if request.is_event() { Message::event } else { Message::request };
        let mut message = new(request.content_type(), request.payload().clone());
        message.meta = Some(meta.into());
        if request.is_live() && !request.is_event() {
            let (parent, viewer) = (parent.clone(), Arc::clone(&viewer));
            return async move { relay_live(&parent, message, &request, &viewer).await.map_err(fault) }
                .boxed();
        }
        let (link, time_left) = (link_with_room(&mut lock(&links), &parent), request.time_left());
        async move {
            link.with_timeout(time_left).relay(message).await.map(Option::unwrap_or_default).map_err(fault)
        }
        .boxed()
    })
}

/// On a connection of its own, which carries its frames up and its keys down.
async fn relay_live(
    parent: &Bridge,
    mut message: Message,
    request: &Request,
    viewer: &Answerer,
) -> Result<Payload, Error> {
    let Connection { mut reader, mut writer, features } =
        handshake::connect(parent.endpoint(), parent.token()).await?;
    if !request.can_go_to(features) {
        return Err(Failure::no_handler(request.content_type()).into());
    }
    message.timeout = request.time_left().map_or(Timeout::Infinite, Timeout::After);
    let sending = async {
        Frame::checked(&message).map_err(Error::TooLarge)?.write_to(&mut writer).await.map_err(lost)?;
        let mut changes = request.changes().subscribe();
        loop {
            let (Changes { drawing, settled }, request_id) =
                (changes.borrow_and_update().clone(), message.id.clone());
            let event = match (settled, drawing) {
                (Some(reply), _) => Some((SETTLED, Payload::of(&Settled { request_id, reply }))),
                (_, drawing) => {
                    drawing.map(|it| (FRAME, Payload::of(&ScreenFrame { request_id, lines: it.to_lines() })))
                }
            };
            if let Some((content_type, payload)) = event {
                Frame::new(&Message::event(content_type, payload))
                    .write_to(&mut writer)
                    .await
                    .map_err(lost)?;
            }
            changes.changed().await.map_err(lost)?;
        }
    };
    let receiving = async {
        loop {
            let (message, _) = reader.next().await.map_err(lost)?;
            if message.kind == Kind::Response {
                return Ok(message.into_result()?);
            }
            if let (INPUT, Ok(PassedInput { input, .. })) = (&*message.content_type, message.payload.read()) {
                _ = viewer.drive(request.id(), input);
            }
        }
    };
    tokio::select! {
        biased;
        result = receiving => result,
        result = sending => result,
    }
}

fn lost(cause: impl std::fmt::Display) -> Error {
    Error::Lost(cause.to_string())
}

/// A whole subtree must not share the limit of one connection. Each request in flight holds a clone.
fn link_with_room(links: &mut Vec<Arc<Client>>, parent: &Bridge) -> Arc<Client> {
    let roomy = links.iter().find(|link| Arc::strong_count(link) < WAITING_PER_CONNECTION / 2).cloned();
    roomy.unwrap_or_else(|| Arc::clone(links.push_mut(Client::new(parent.clone()).into())))
}

fn fault(error: Error) -> Fault {
    Fault::Public(match error {
        Error::Refused(failure) => failure,
        Error::TimedOut => Failure::timed_out(),
        Error::TooLarge(_) => Failure::new(ErrorCode::TooLarge, error.to_string()),
        _ => Failure::new(ErrorCode::ShuttingDown, format!("the root above is gone: {error}")),
    })
}
