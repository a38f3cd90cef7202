use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use pi_bridge_protocol::limits::UNREAD_REPLY_BYTES;
use pi_bridge_protocol::wire::Message;
use tokio::sync::Notify;

use crate::lock;

/// The responses that one asker has yet to read. Pushing never waits.
#[derive(Default)]
pub(super) struct Outbox {
    queue: Mutex<Queue>,
    filled: Notify,
    overflowed: Notify,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<(Message, usize)>,
    bytes: usize,
    /// How many responses wait for their lines in the log.
    promised: usize,
    is_closed: bool,
}

/// A response that the outbox stays open for.
pub(super) struct Promise(Arc<Outbox>, Message);

impl Promise {
    pub(super) fn keep(self) {
        self.0.push(self.1);
        lock(&self.0.queue).promised -= 1;
        self.0.filled.notify_one();
    }
}

impl Outbox {
    pub(super) fn promise(self: &Arc<Self>, message: Message) -> Promise {
        lock(&self.queue).promised += 1;
        Promise(Arc::clone(self), message)
    }

    pub(super) fn push(&self, message: Message) {
        // A small message costs more in bookkeeping than in text.
        let bytes = message.id.len() + message.content_type.len() + message.payload.as_str().len() + 512;
        let mut queue = lock(&self.queue);
        if queue.bytes + bytes > UNREAD_REPLY_BYTES {
            return self.overflowed.notify_one();
        }
        queue.bytes += bytes;
        queue.messages.push_back((message, bytes));
        self.filled.notify_one();
    }

    /// The next response, or `None` once the outbox is closed and empty. Cancel safe.
    pub(super) async fn pop(&self) -> Option<Message> {
        loop {
            {
                let mut queue = lock(&self.queue);
                if let Some((message, bytes)) = queue.messages.pop_front() {
                    queue.bytes -= bytes;
                    return Some(message);
                }
                if queue.is_closed && queue.promised == 0 {
                    return None;
                }
            }
            self.filled.notified().await;
        }
    }

    /// Returns once a response has found no room.
    pub(super) async fn overflowed(&self) {
        self.overflowed.notified().await;
    }

    pub(super) fn close(&self) {
        lock(&self.queue).is_closed = true;
        self.filled.notify_one();
    }
}
