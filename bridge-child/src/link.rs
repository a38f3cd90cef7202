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
    then: Then,
}

/// Who waits on a frame.
enum Then {
    Nobody,
    /// The call with this id, for its response.
    Call(String),
    /// This sender, until the frame would survive the process's exit.
    Delivered(oneshot::Sender<Result<(), Frame>>),
}

/// Why a frame led to nothing.
pub(crate) enum Broken {
    /// The root can't have had it, so it may go out on another connection.
    Unsent(Frame),
    Lost,
}

type Waiters = HashMap<String, oneshot::Sender<Result<Message, Frame>>>;

/// The calls that await a response, or why none will come.
struct Calls(Mutex<Result<Waiters, String>>);

impl Calls {
    fn lock(&self) -> MutexGuard<'_, Result<Waiters, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A response and a cancel both take the entry, so whichever comes second does nothing.
    fn take(&self, id: &str) -> Option<oneshot::Sender<Result<Message, Frame>>> {
        self.lock().as_mut().ok()?.remove(id)
    }

    fn hand_back(&self, Outgoing { frame, then, .. }: Outgoing) {
        match then {
            Then::Nobody => {}
            Then::Call(id) => _ = self.take(&id).map(|waiter| waiter.send(Err(frame))),
            Then::Delivered(sender) => _ = sender.send(Err(frame)),
        }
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
        !self.outgoing.is_closed()
    }

    pub(crate) fn lost(&self) -> Error {
        Error::Lost(
            self.calls.lock().as_ref().err().map_or("the connection was closed", String::as_str).to_owned(),
        )
    }

    /// Sends a request and waits for its response. Dropping the future cancels the request.
    pub(crate) async fn call(&self, id: &str, frame: Frame) -> Result<Message, Broken> {
        let permit = Arc::clone(&self.room).acquire_owned().await.ok();
        let (respond, response) = oneshot::channel();
        match &mut *self.calls.lock() {
            Ok(waiters) => waiters.insert(id.to_owned(), respond),
            Err(_) => return Err(Broken::Unsent(frame)),
        };
        let _cancel = CancelOnDrop { link: self, id };
        self.enqueue(Outgoing { frame, _permit: permit, then: Then::Call(id.to_owned()) })?;
        response.await.map_err(|_| Broken::Lost)?.map_err(Broken::Unsent)
    }

    /// Sends an event, and returns once it and all before it would survive this process's exit.
    pub(crate) async fn send(&self, frame: Frame) -> Result<(), Broken> {
        let permit = Arc::clone(&self.room).acquire_owned().await.ok();
        let (delivered, delivery) = oneshot::channel();
        self.enqueue(Outgoing { frame, _permit: permit, then: Then::Delivered(delivered) })?;
        delivery.await.map_err(|_| Broken::Lost)?.map_err(Broken::Unsent)
    }

    /// Returns once all that was queued has been written, or never will be.
    pub(crate) async fn flush(&self) {
        _ = self.send(Frame::default()).await;
    }

    fn enqueue(&self, outgoing: Outgoing) -> Result<(), Broken> {
        self.outgoing.send(outgoing).map_err(|refused| Broken::Unsent(refused.0.frame))
    }
}

struct CancelOnDrop<'a> {
    link: &'a Link,
    id: &'a str,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.link.calls.take(self.id).is_some() {
            let cancel = Payload::of(&Cancel { cancelled_id: self.id.to_owned() });
            let frame = Frame::new(&Message::event(CANCEL, cancel));
            _ = self.link.outgoing.send(Outgoing { frame, _permit: None, then: Then::Nobody });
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
                // The TypeScript bridge may answer twice, or after we gave up. Nobody awaits those.
                Ok((message, _)) if message.kind == Kind::Response => {
                    if let Some(waiter) = closer.calls.take(&message.id) {
                        _ = waiter.send(Ok(message));
                    }
                }
                Ok(_) => {}
                Err(error) => return error.to_string(),
            }
        }
    };
    let mut unwritten = None;
    let writing = async {
        while let Some(outgoing) = queue.recv().await {
            unwritten.insert(outgoing).frame.write_to(&mut writer).await?;
            if let Some(Then::Delivered(delivered)) = unwritten.take().map(|outgoing| outgoing.then) {
                AsyncWriteExt::flush(&mut writer).await?;
                _ = delivered.send(Ok(()));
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
    queue.close();
    for outgoing in unwritten.into_iter().chain(std::iter::from_fn(|| queue.try_recv().ok())) {
        closer.calls.hand_back(outgoing);
    }
}
