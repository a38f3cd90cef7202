//! Accepts connections, and serves each according to its token.

use std::sync::Arc;
use std::time::Duration;

use pi_bridge_core::transport::{Listener, ReadHalf, WriteHalf};
use pi_bridge_core::{Token, handshake};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::asking::FAREWELL_TIME;
use super::tokens::{Right, Tokens};
use super::{Server, answering, asking};

const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

/// Serves until `stop`, then removes the socket and lets the connections say goodbye.
pub(crate) async fn listen(
    listener: Listener,
    server: Arc<Server>,
    tokens: Arc<Tokens>,
    stop: CancellationToken,
) {
    let mut connections = JoinSet::new();
    let mut has_warned = false;
    let mut stopped = std::pin::pin!(stop.cancelled());
    loop {
        tokio::select! {
            () = &mut stopped => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok(stream) => {
                    connections.spawn(serve(stream, Arc::clone(&server), Arc::clone(&tokens), stop.clone()));
                }
                // Usually out of descriptors. Those who are connected are still served.
                Err(error) => {
                    if !std::mem::replace(&mut has_warned, true) {
                        server.warn(&format!("new children can't connect until others leave: {error}"));
                    }
                    sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
    drop(listener);
    _ = timeout(FAREWELL_TIME, async { while connections.join_next().await.is_some() {} }).await;
}

async fn serve(
    stream: (ReadHalf, WriteHalf),
    server: Arc<Server>,
    tokens: Arc<Tokens>,
    stop: CancellationToken,
) {
    let admit = |token: &Token| {
        let right = tokens.check(token)?;
        let is_counted = matches!(&right, Right::Ask(holder) if holder.is_counted());
        Some((right, server.features(is_counted)))
    };
    // The rarer states are boxed, to keep an idle child's task small.
    let admitted = Box::pin(async {
        tokio::select! {
            biased;
            admitted = handshake::accept(stream, admit) => admitted,
            () = stop.cancelled() => None,
        }
    });
    match admitted.await {
        Some((connection, Right::Ask(holder))) => asking::serve(connection, &server, holder).await,
        Some((connection, Right::Answer)) => _ = Box::pin(answering::serve(connection, &server, &stop)).await,
        None => {}
    }
}
