//! Passes requests and events up to the root above.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use pi_bridge_child::{Client, Error};
use pi_bridge_core::Bridge;
use pi_bridge_protocol::limits::WAITING_PER_CONNECTION;
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{ErrorCode, Failure};

use super::workers::Dispatch;
use crate::handler::Fault;
use crate::{Request, lock};

/// Dropping the work cancels the request above, and an error from above ends it here.
pub(crate) fn dispatch(parent: Bridge) -> Dispatch {
    let own_path = parent.agent_path().clone();
    let links = Mutex::new(Vec::new());
    Arc::new(move |request: Request| {
        let mut meta = request.meta().clone();
        meta.set_agent_path(own_path.names().iter().chain(request.agent_path().names()).collect());
        meta.caution = request.caution();
        let new = if request.is_event() { Message::event } else { Message::request };
        let mut message = new(request.content_type(), request.payload().clone());
        message.meta = Some(meta.into());
        let (link, time_left) = (link_with_room(&mut lock(&links), &parent), request.time_left());
        async move {
            link.with_timeout(time_left).relay(message).await.map(Option::unwrap_or_default).map_err(fault)
        }
        .boxed()
    })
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
