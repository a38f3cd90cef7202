//! The client for code that isn't async.

use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use pi_bridge_core::Bridge;
use pi_bridge_protocol::Payload;
use pi_bridge_protocol::dialog::{Answers, Approval, Notify, Prompt, Question, Verdict};
use serde::Serialize;
use tokio::runtime::{Builder, Runtime};

use crate::{Error, Reply};

/// A [`crate::Client`] whose calls block. Threads may share it or its clones.
///
/// # Panics
///
/// Its calls panic inside an async task, where the async client belongs.
#[derive(Clone, Debug)]
pub struct Client {
    inner: crate::Client,
    driver: Arc<Driver>,
}

/// Runs on the threads that call, since waking another would cost more than the request does.
#[derive(Debug, Default)]
struct Driver(OnceLock<std::io::Result<Runtime>>);

impl Drop for Driver {
    fn drop(&mut self) {
        let Some(Ok(runtime)) = self.0.take() else { return };
        if cfg!(windows) {
            // A pipe stays open until its runtime has seen its last read cancelled.
            let linger = move || runtime.block_on(async { tokio::time::sleep(PIPE_CLOSING_TIME).await });
            _ = std::thread::Builder::new().spawn(linger);
        } else {
            runtime.shutdown_background();
        }
    }
}

const PIPE_CLOSING_TIME: Duration = Duration::from_secs(5);

impl Client {
    /// A client of the bridge that this process inherited, if any.
    pub fn from_env() -> Self {
        Self::new(Bridge::from_env())
    }

    /// A client of `bridge`, or with `None` one whose calls do nothing.
    pub fn new(bridge: impl Into<Option<Bridge>>) -> Self {
        Self { inner: crate::Client::new(bridge), driver: Arc::default() }
    }

    /// See [`crate::Client::with_timeout`].
    #[must_use]
    pub fn with_timeout(&self, timeout: impl Into<Option<Duration>>) -> Self {
        Self { inner: self.inner.with_timeout(timeout), driver: Arc::clone(&self.driver) }
    }

    /// See [`crate::Client::is_bridged`].
    pub fn is_bridged(&self) -> bool {
        self.inner.is_bridged()
    }

    /// See [`crate::Client::set_last_message`].
    pub fn set_last_message(&self, text: impl Into<String>) {
        self.inner.set_last_message(text);
    }

    /// See [`crate::Client::forward`].
    pub fn forward(
        &self,
        content_type: &str,
        payload: &(impl Serialize + ?Sized),
    ) -> Result<Option<Payload>, Error> {
        self.block_on(self.inner.forward(content_type, payload))
    }

    /// See [`crate::Client::send_event`].
    pub fn send_event(&self, content_type: &str, payload: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        self.block_on(self.inner.send_event(content_type, payload))
    }

    /// See [`crate::Client::ask`].
    pub fn ask<P: Prompt>(&self, prompt: &P) -> Result<Reply<P::Answer>, Error> {
        self.block_on(self.inner.ask(prompt))
    }

    /// Asks for yes or no.
    pub fn confirm(&self, title: impl Into<String>) -> Result<Reply<bool>, Error> {
        self.block_on(self.inner.confirm(title))
    }

    /// Asks for one of `options`.
    pub fn select(
        &self,
        title: impl Into<String>,
        options: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Reply<String>, Error> {
        self.block_on(self.inner.select(title, options))
    }

    /// Asks for a line of text.
    pub fn input(&self, title: impl Into<String>) -> Result<Reply<String>, Error> {
        self.block_on(self.inner.input(title))
    }

    /// Asks the person to edit `prefill`.
    pub fn editor(
        &self,
        title: impl Into<String>,
        prefill: impl Into<String>,
    ) -> Result<Reply<String>, Error> {
        self.block_on(self.inner.editor(title, prefill))
    }

    /// Asks several questions in one form.
    pub fn questions(&self, questions: impl IntoIterator<Item = Question>) -> Result<Reply<Answers>, Error> {
        self.block_on(self.inner.questions(questions))
    }

    /// Asks whether a tool may run.
    pub fn approve(&self, approval: &Approval) -> Result<Reply<Verdict>, Error> {
        self.ask(approval)
    }

    /// Tells the person something.
    pub fn notify(&self, notification: &Notify) -> Result<(), Error> {
        self.block_on(self.inner.notify(notification))
    }

    fn block_on<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        // With no bridge a call is ready at once, and needs no runtime.
        let mut call = std::pin::pin!(call);
        if !self.is_bridged()
            && let Poll::Ready(result) = call.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            return result;
        }
        let started = self.driver.0.get_or_init(|| Builder::new_current_thread().enable_all().build());
        let runtime =
            started.as_ref().map_err(|error| Error::Lost(format!("no runtime could start: {error}")))?;
        runtime.block_on(call)
    }
}
