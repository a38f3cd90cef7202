//! One connection to the root, shared by any number of calls.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pi_bridge_core::frame::{Frame, FrameReader};
use pi_bridge_core::handshake::Connection;
use pi_bridge_core::transport::{ReadHalf, WriteHalf};
use pi_bridge_protocol::wire::{CANCEL, Cancel, Kind, Message};
use pi_bridge_protocol::{Features, Payload};
use tokio::io::AsyncWriteExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use crate::Error;

/// How many frames may wait to be written before callers wait instead.
const UNSENT_FRAMES: usize = 64;

pub(crate) struct Link {
    /// Bounded by `room`: each entry holds a permit, or cancels one that did.
    outgoing: mpsc::UnboundedSender<Outgoing>,
    room: Arc<Semaphore>,
    calls: Arc<Calls>,
    pub(crate) features: Features,
}

struct Outgoing {
    frame: Frame,
    _permit: Option<OwnedSemaphorePermit>,
    delivered: Option<oneshot::Sender<()>>,
}

type Waiters = HashMap<String, oneshot::Sender<Message>>;

/// The calls that await a response, or why none will come.
struct Calls(Mutex<Result<Waiters, String>>);

impl Calls {
    fn lock(&self) -> MutexGuard<'_, Result<Waiters, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A response and a cancel both take the entry, so whichever comes second does nothing.
    fn take(&self, id: &str) -> Option<oneshot::Sender<Message>> {
        self.lock().as_mut().ok()?.remove(id)
    }

    fn lost(&self) -> Error {
        Error::Lost(self.lock().as_ref().err().map_or("the connection was closed", String::as_str).to_owned())
    }
}

/// Fails the waiting calls however the driver ends, even with its runtime.
struct Closer {
    calls: Arc<Calls>,
    reason: String,
}

impl Drop for Closer {
    fn drop(&mut self) {
        *self.calls.lock() = Err(std::mem::take(&mut self.reason));
    }
}

impl Link {
    /// Spawns the task that drives `connection`. It ends with the connection or with this link.
    pub(crate) fn new(Connection { reader, writer, features }: Connection) -> Self {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let calls = Arc::new(Calls(Mutex::new(Ok(Waiters::new()))));
        let closer = Closer { calls: Arc::clone(&calls), reason: "its runtime has ended".into() };
        tokio::spawn(drive(reader, writer, queue, closer));
        Self { outgoing, room: Arc::new(Semaphore::new(UNSENT_FRAMES)), calls, features }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.calls.lock().is_ok()
    }

    /// Sends a request and waits for its response. Dropping the future cancels the request.
    pub(crate) async fn call(&self, request: Message) -> Result<Payload, Error> {
        let frame = Frame::checked(&request).map_err(Error::TooLarge)?;
        // The wait may be long, and the text is needed only until it is written.
        drop((request.payload, request.meta));
        let permit = Arc::clone(&self.room).acquire_owned().await.ok();
        let (respond, response) = oneshot::channel();
        if let Ok(waiters) = &mut *self.calls.lock() {
            waiters.insert(request.id.clone(), respond);
        } else {
            drop(respond);
        }
        let _cancel = CancelOnDrop { link: self, id: request.id };
        _ = self.outgoing.send(Outgoing { frame, _permit: permit, delivered: None });
        Ok(response.await.map_err(|_| self.calls.lost())?.into_result()?)
    }

    /// Sends an event, and returns once it would survive this process's exit.
    pub(crate) async fn send(&self, event: &Message) -> Result<(), Error> {
        let frame = Frame::checked(event).map_err(Error::TooLarge)?;
        let permit = Arc::clone(&self.room).acquire_owned().await.ok();
        let (delivered, delivery) = oneshot::channel();
        _ = self.outgoing.send(Outgoing { frame, _permit: permit, delivered: Some(delivered) });
        delivery.await.map_err(|_| self.calls.lost())
    }
}

struct CancelOnDrop<'a> {
    link: &'a Link,
    id: String,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.link.calls.take(&self.id).is_some() {
            let cancel = Payload::of(&Cancel { cancelled_id: std::mem::take(&mut self.id) });
            let frame = Frame::new(&Message::event(CANCEL, cancel));
            _ = self.link.outgoing.send(Outgoing { frame, _permit: None, delivered: None });
        }
    }
}

async fn drive(
    mut reader: FrameReader<ReadHalf>,
    mut writer: WriteHalf,
    mut queue: mpsc::UnboundedReceiver<Outgoing>,
    mut closer: Closer,
) {
    let reading = async {
        loop {
            match reader.next().await {
                // An older root may answer twice, or after we gave up. Nobody awaits those.
                Ok((message, _)) if message.kind == Kind::Response => {
                    if let Some(waiter) = closer.calls.take(&message.id) {
                        _ = waiter.send(message);
                    }
                }
                Ok(_) => {}
                Err(error) => return error.to_string(),
            }
        }
    };
    let writing = async {
        while let Some(outgoing) = queue.recv().await {
            outgoing.frame.write_to(&mut writer).await?;
            if let Some(delivered) = outgoing.delivered {
                AsyncWriteExt::flush(&mut writer).await?;
                _ = delivered.send(());
            }
        }
        std::io::Result::Ok(())
    };
    // Reading goes first, so that a root's last words win over the write that found it gone.
    closer.reason = tokio::select! {
        biased;
        reason = reading => reason,
        written = writing => written.err().map(|error| error.to_string()).unwrap_or_default(),
    };
}
