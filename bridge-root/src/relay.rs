//! Passes requests and events up to the root above.

use std::sync::Arc;

use futures_util::FutureExt;
use pi_bridge_child::{Client, Error};
use pi_bridge_core::Bridge;
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{ErrorCode, Failure};

use crate::Request;
use crate::handler::{Dispatch, Fault};

/// Dropping the work cancels the request above, and an error from above ends it here.
pub(crate) fn dispatch(parent: Bridge) -> Dispatch {
    let own_path = parent.agent_path().clone();
    let client = Client::new(parent);
    Arc::new(move |request: Request| {
        let mut meta = request.meta().clone();
        meta.set_agent_path(own_path.names().iter().chain(request.agent_path().names()).collect());
        let new = if request.is_event() { Message::event } else { Message::request };
        let mut message = new(request.content_type(), request.payload().clone());
        message.meta = Some(meta.into());
        let client = client.with_timeout(request.time_left());
        async move { client.relay(message).await.map(Option::unwrap_or_default).map_err(fault) }.boxed()
    })
}

fn fault(error: Error) -> Fault {
    Fault::Public(match error {
        Error::Refused(failure) => failure,
        Error::TimedOut => Failure::timed_out(),
        Error::TooLarge(_) => Failure::new(ErrorCode::TooLarge, error.to_string()),
        _ => Failure::new(ErrorCode::ShuttingDown, format!("the root above is gone: {error}")),
    })
}
