//! A child's connection.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::FusedFuture;
use pi_bridge_core::frame::{Frame, FrameReader, ReadError};
use pi_bridge_core::handshake::Connection;
use pi_bridge_core::transport::{self, ReadHalf, WriteHalf};
use pi_bridge_protocol::limits::{SCREEN_FRAME_TIME, UNREAD_REPLY_BYTES};
use pi_bridge_protocol::wire::screens::{FRAME, SETTLED};
use pi_bridge_protocol::wire::{AUTH, CANCEL, Cancel, Kind, Message};
use pi_bridge_protocol::{ErrorCode, Failure};
use tokio::io::AsyncWriteExt;
use tokio::task::{coop, yield_now};
use tokio::time::{Instant, sleep_until, timeout};

use super::outbox::Outbox;
use super::tokens::Holder;
use super::{Server, agent_path};
use crate::inbox::AskerId;
use crate::log::{BACKLOG_BYTES, Log};
use crate::{Request, now};

/// How long a closing connection's peer gets to read what it is owed.
pub(super) const FAREWELL_TIME: Duration = Duration::from_secs(1);

/// Ends the asker's requests however its connection ends, an aborted task included.
struct Presence<'a> {
    server: &'a Server,
    asker: AskerId,
    outbox: &'a Outbox,
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        self.server.remove_asker(self.asker);
    }
}

pub(super) async fn serve(
    Connection { mut reader, mut writer, .. }: Connection,
    server: &Server,
    holder: Arc<Holder>,
) {
    if !converse(&mut reader, &mut writer, server, &holder).await {
        transport::sever(writer);
    }
}

/// False if the peer has left replies unread.
async fn converse(
    reader: &mut FrameReader<ReadHalf>,
    writer: &mut WriteHalf,
    server: &Server,
    holder: &Arc<Holder>,
) -> bool {
    let outbox = Arc::new(Outbox::default());
    let presence = Presence {
        server,
        asker: server.add_asker(Arc::clone(&outbox), Arc::clone(holder)),
        outbox: &outbox,
    };
    let mut writing = pin!(write(writer, &outbox).fuse());
    {
        let mut reading = pin!(read(reader, &presence, holder));
        loop {
            tokio::select! {
                biased;
                () = outbox.overflowed() => {
                    let limit = UNREAD_REPLY_BYTES >> 20;
                    server.warn(&format!("dropped a child that left its replies unread, past the limit of {limit} MiB"));
                    return false;
                }
                () = &mut reading => break,
                // A write fails when the peer has gone. Its last events may still be unread.
                _ = &mut writing, if !writing.is_terminated() => {}
            }
        }
    }
    drop(presence);
    outbox.close();
    writing.is_terminated() || Box::pin(timeout(FAREWELL_TIME, writing)).await.is_ok()
}

async fn write(writer: &mut WriteHalf, outbox: &Outbox) -> io::Result<()> {
    loop {
        let Some(frame) = outbox.pop().await.as_ref().map(Frame::new) else { break };
        frame.write_to(writer).await?;
    }
    AsyncWriteExt::flush(writer).await
}

async fn read(reader: &mut FrameReader<ReadHalf>, presence: &Presence<'_>, holder: &Holder) {
    let mut stopped = pin!(holder.stop.cancelled());
    let mut next_frame = Instant::now();
    loop {
        // What was sent before the stop is still read: a notification just before exit, say.
        let is_event = tokio::select! {
            biased;
            frame = reader.next() => match frame {
                Ok((message, _)) if message.kind == Kind::Event && message.content_type == FRAME => {
                    if Instant::now() < next_frame {
                        Box::pin(sleep_until(next_frame)).await;
                    }
                    next_frame = Instant::now() + SCREEN_FRAME_TIME;
                    if let Ok(frame) = message.payload.read() {
                        presence.server.with_inbox(|inbox, _| inbox.redraw(presence.asker, &frame));
                    }
                    true
                }
                Ok((message, bytes)) => Box::pin(deliver(message, bytes, presence, holder)).await,
                Err(ReadError::Closed | ReadError::Io(_)) => return,
                Err(error) => return presence.server.warn(&format!("closed a child's connection: {error}")),
            },
            () = &mut stopped => return,
        };
        // One read may hold many frames, and a flood must not starve other tasks.
        if is_event {
            yield_now().await;
        } else {
            coop::consume_budget().await;
        }
    }
}

/// Hands a message to the inbox. True if it was an event for others to see.
async fn deliver(mut message: Message, frame_bytes: usize, presence: &Presence<'_>, holder: &Holder) -> bool {
    let Presence { server, asker, outbox } = *presence;
    let meta = message.meta.get_or_insert_default();
    agent_path::resolve(meta, holder.name.as_deref());
    meta.cut_last_message();
    // The text, and the bookkeeping around the message and each of its names.
    let bytes = frame_bytes + 512 + 64 * meta.agent_path.names().len();
    match (message.kind, message.content_type.as_str()) {
        // It can't be recorded either, so it never reaches the inbox.
        (Kind::Request, _) if server.log.as_ref().is_some_and(Log::is_full) => {
            let reason = format!("the log has stalled, with {} MiB unwritten", BACKLOG_BYTES >> 20);
            let failure = Failure::new(ErrorCode::Overloaded, reason);
            outbox.push(Message::response(message.id, message.content_type, Err(failure)));
        }
        (Kind::Request, _) => {
            let request = Request::new(message, now());
            let case = server.prepare(&request).await;
            // Revoked: a holder that never pauses must not get to ask again.
            if holder.stop.is_cancelled() {
                server.with_inbox(|inbox, _| inbox.refuse(asker, request));
            } else {
                server.with_inbox(|inbox, _| inbox.arrive(asker, request, case, bytes));
            }
        }
        (Kind::Event, CANCEL) => {
            if let Ok(Cancel { cancelled_id }) = message.payload.read() {
                server.with_inbox(|inbox, _| inbox.cancel(asker, &cancelled_id));
            }
        }
        (Kind::Event, SETTLED) => {
            if let Ok(settled) = message.payload.read() {
                server.with_inbox(|inbox, _| inbox.settle_at_asker(asker, settled));
            }
        }
        // A second `auth` holds a token, so it goes nowhere.
        (Kind::Event, AUTH) | (Kind::Response | Kind::Unknown, _) => {}
        (Kind::Event, _) => {
            server.with_inbox(|inbox, now| inbox.event(&Request::new(message, now), bytes));
            return true;
        }
    }
    false
}
