use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pi_bridge_core::frame::Frame;
use pi_bridge_core::{Bridge, ConnectError, handshake};
use pi_bridge_protocol::dialog::{
    Answers, Approval, Confirm, Editor, Input, Notify, Prompt, Question, Questions, Secret, SecretText,
    Select, Verdict,
};
use pi_bridge_protocol::limits::CONNECT_TIME;
use pi_bridge_protocol::wire::{self, Kind, Message, Timeout};
use pi_bridge_protocol::{ErrorCode, Failure, Feature, Features, Meta, Payload};
use serde::Serialize;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout, timeout_at};

use crate::link::{Broken, Link};
use crate::{Error, Reply};

/// A child's end of the bridge, for async code on Tokio.
///
/// It connects on first use, and again after a lost connection. Clones share the connection and
/// the last message. With no bridge, every call returns at once with no reply.
///
/// # Cancel safety
///
/// Dropping a request's future withdraws it, and closes its dialog.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), pi_bridge_child::Error> {
/// use std::time::Duration;
/// use pi_bridge_child::Client;
///
/// let client = Client::from_env().with_timeout(Duration::from_secs(90));
/// let target = client.select("Deploy where?", ["staging", "production"]).await?;
/// println!("{}", target.answer().as_deref().unwrap_or("staging"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client {
    shared: Option<Arc<Shared>>,
    timeout: Option<Duration>,
}

struct Shared {
    bridge: Bridge,
    meta: Mutex<Meta>,
    attempt: Mutex<Arc<Attempt>>,
}

/// Calls that overlap share one attempt, so that none waits through another's failure first.
type Attempt = OnceCell<Result<Arc<Link>, ConnectError>>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Client {
    /// A client of the bridge that this process inherited, if any.
    pub fn from_env() -> Self {
        Self::new(Bridge::from_env())
    }

    /// A client of `bridge`, or with `None` one whose calls do nothing.
    pub fn new(bridge: impl Into<Option<Bridge>>) -> Self {
        let shared = bridge.into().map(|bridge| {
            let mut meta = Meta::default();
            meta.set_agent_path(bridge.agent_path().clone());
            meta.pid = Some(std::process::id());
            Arc::new(Shared { bridge, meta: Mutex::new(meta), attempt: Mutex::default() })
        });
        Self { shared, timeout: None }
    }

    /// A clone whose requests give up after `timeout`. With `None`, the default, they wait for ever.
    #[must_use]
    pub fn with_timeout(&self, timeout: impl Into<Option<Duration>>) -> Self {
        Self { shared: self.shared.clone(), timeout: timeout.into() }
    }

    /// Whether there is a bridge. It says nothing of the root's health; [`Self::connect`] does.
    pub fn is_bridged(&self) -> bool {
        self.shared.is_some()
    }

    /// Remembers the agent's last message, to show above its dialogs. Blank text keeps the one before.
    pub fn set_last_message(&self, text: impl Into<String>) {
        let text = text.into();
        if let Some(shared) = self.shared.as_ref().filter(|_| !text.trim().is_empty()) {
            let mut meta = lock(&shared.meta);
            meta.last_message = Some(text);
            meta.cut_last_message();
        }
    }

    /// Connects now rather than on first use.
    pub async fn connect(&self) -> Result<(), Error> {
        self.features().await.map(drop)
    }

    /// What the root announced, connecting first if need be. With no bridge there is nothing.
    pub async fn features(&self) -> Result<Features, Error> {
        let Some(shared) = &self.shared else { return Ok(Features::NONE) };
        Ok(shared.link().await?.features)
    }

    /// Sends a request of any type, and waits for the reply's payload. `None` means no bridge.
    pub async fn forward(
        &self,
        content_type: &str,
        payload: &(impl Serialize + ?Sized),
    ) -> Result<Option<Payload>, Error> {
        let Some(shared) = &self.shared else { return Ok(None) };
        self.relay(shared.message(Message::request, content_type, payload)?).await
    }

    /// Sends an event of any type. Once this returns, the process may exit without losing it.
    pub async fn send_event(
        &self,
        content_type: &str,
        payload: &(impl Serialize + ?Sized),
    ) -> Result<(), Error> {
        let Some(shared) = &self.shared else { return Ok(()) };
        self.relay(shared.message(Message::event, content_type, payload)?).await.map(drop)
    }

    /// Sends a message whose `meta` speaks for somebody else.
    #[doc(hidden)]
    pub async fn relay(&self, mut message: Message) -> Result<Option<Payload>, Error> {
        let Some(shared) = &self.shared else { return Ok(None) };
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        // Outside the deadline, so that a broken bridge is never mistaken for a slow person.
        let mut link = shared.link().await?;
        if message.kind != Kind::Event {
            message.timeout = deadline.map_or(Timeout::Infinite, |at| Timeout::After(at - Instant::now()));
        }
        let mut frame = Frame::checked(&message).map_err(Error::TooLarge)?;
        let is_secret = message.content_type == Secret::CONTENT_TYPE;
        // The wait may be long, and the text is needed only until it is written.
        let Message { id, kind, payload, meta, .. } = message;
        drop((payload, meta));
        // Nothing may have watched the connection since the last call, so only a write shows its loss.
        for is_retry in [false, true] {
            if is_secret && !link.features.has(Feature::Secrets) {
                let why = "a root above is the TypeScript bridge, which may log a secret";
                return Err(Failure::new(ErrorCode::NoHandler, why).into());
            }
            let sent = if kind == Kind::Event {
                let silent = |_| ConnectError::Silent(shared.bridge.endpoint().into());
                timeout(CONNECT_TIME, link.send(frame)).await.map_err(silent)?.map(|()| None)
            } else {
                await_response(&link, &id, frame, deadline).await?.map(Some)
            };
            match sent {
                Ok(response) => return Ok(response.map(Message::into_result).transpose()?),
                Err(Broken::Unsent(unsent)) if !is_retry => (frame, link) = (unsent, shared.link().await?),
                Err(_) => break,
            }
        }
        Err(link.lost())
    }

    /// Shows any dialog, such as a [`Confirm`] with a message.
    pub async fn ask<P: Prompt>(&self, prompt: &P) -> Result<Reply<P::Answer>, Error> {
        let Some(reply) = self.forward(P::CONTENT_TYPE, prompt).await? else { return Ok(Reply::NoReply) };
        Ok(prompt.read(&reply)?.map_or(Reply::Dismissed, Reply::Answered))
    }

    /// Asks for yes or no.
    pub async fn confirm(&self, title: impl Into<String>) -> Result<Reply<bool>, Error> {
        self.ask(&Confirm::new(title)).await
    }

    /// Asks for one of `options`.
    pub async fn select(
        &self,
        title: impl Into<String>,
        options: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Reply<String>, Error> {
        self.ask(&Select::new(title, options)).await
    }

    /// Asks for a line of text.
    pub async fn input(&self, title: impl Into<String>) -> Result<Reply<String>, Error> {
        self.ask(&Input::new(title)).await
    }

    /// Asks for a password or the like. It is refused if any root above would log the reply.
    pub async fn secret(&self, title: impl Into<String>) -> Result<Reply<SecretText>, Error> {
        self.ask(&Secret::new(title)).await
    }

    /// Asks the person to edit `prefill`.
    pub async fn editor(
        &self,
        title: impl Into<String>,
        prefill: impl Into<String>,
    ) -> Result<Reply<String>, Error> {
        self.ask(&Editor::new(title).prefill(prefill)).await
    }

    /// Asks several questions in one form.
    pub async fn questions(
        &self,
        questions: impl IntoIterator<Item = Question>,
    ) -> Result<Reply<Answers>, Error> {
        self.ask(&Questions::new(questions)).await
    }

    /// Asks whether a tool may run.
    pub async fn approve(&self, approval: &Approval) -> Result<Reply<Verdict>, Error> {
        self.ask(approval).await
    }

    /// Tells the person something.
    pub async fn notify(&self, notification: &Notify) -> Result<(), Error> {
        self.send_event(Notify::CONTENT_TYPE, notification).await
    }
}

/// Our own timer is for a root that never answers. A working root times the request out first, and
/// so records a timeout rather than our cancel.
const ROOTS_HEAD_START: Duration = Duration::from_millis(200);

/// How long a cancel may take to go out, if the root isn't reading.
const CANCEL_TIME: Duration = Duration::from_millis(100);

async fn await_response(
    link: &Link,
    id: &str,
    frame: Frame,
    deadline: Option<Instant>,
) -> Result<Result<Message, Broken>, Error> {
    let Some(deadline) = deadline else { return Ok(link.call(id, frame).await) };
    let backstop = deadline.checked_add(ROOTS_HEAD_START).unwrap_or(deadline);
    if let Ok(response) = timeout_at(backstop, link.call(id, frame)).await {
        return Ok(response);
    }
    // A blocking caller's runtime stops when this returns, and the dialog must close before then.
    _ = timeout(CANCEL_TIME, link.flush()).await;
    Err(Error::TimedOut)
}

impl Shared {
    fn message(
        &self,
        new: fn(&str, Payload) -> Message,
        content_type: &str,
        payload: &(impl Serialize + ?Sized),
    ) -> Result<Message, Error> {
        wire::check_content_type(content_type).map_err(Error::invalid)?;
        let mut meta = lock(&self.meta).clone();
        meta.cwd = std::env::current_dir().ok().map(|dir| dir.to_string_lossy().into_owned());
        let mut message = new(content_type, Payload::new(payload).map_err(Error::invalid)?);
        message.meta = Some(meta.into());
        Ok(message)
    }

    async fn link(&self) -> Result<Arc<Link>, ConnectError> {
        let attempt = {
            let mut attempt = lock(&self.attempt);
            match attempt.get() {
                Some(Ok(link)) if link.is_open() => return Ok(Arc::clone(link)),
                Some(_) => *attempt = Arc::default(),
                None => {}
            }
            Arc::clone(&attempt)
        };
        let connect = || async {
            let connection =
                Box::pin(handshake::connect(self.bridge.endpoint(), self.bridge.token())).await?;
            Ok(Arc::new(Link::new(connection)))
        };
        attempt.get_or_init(connect).await.clone()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bridge = self.shared.as_ref().map(|shared| &shared.bridge);
        f.debug_struct("Client").field("bridge", &bridge).field("timeout", &self.timeout).finish()
    }
}
