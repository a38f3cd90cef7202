//! Async functions as answerers.

use std::fmt;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pi_bridge_protocol::{Failure, Payload};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Request;
use crate::inbox::Route;

/// Why a handler failed. The root's owner gets it as a warning; the asker learns only that it did.
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

/// How the work on a request went wrong.
pub(crate) enum Fault {
    /// For the root's owner alone.
    Private(HandlerError),
    /// For the asker.
    Public(Failure),
}

pub(crate) type Work = BoxFuture<'static, Result<Payload, Fault>>;

/// Answers the requests of one content type, and gets its events.
///
/// Its future is dropped when the request ends. A panic fails that request and no other.
pub struct Handler {
    pub(crate) start: Box<dyn Fn(Request) -> Work + Send + Sync>,
    pub(crate) route: Route,
}

impl Handler {
    /// A handler of raw JSON.
    pub fn raw<F, Fut>(handle: F) -> Self
    where
        F: Fn(Request) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Payload, HandlerError>> + Send + 'static,
    {
        let start = move |request| handle(request).map(|result| result.map_err(Fault::Private)).boxed();
        Self { start: Box::new(start), route: Route::Serial }
    }

    /// A handler that takes a `T` and replies with an `R`. Any other payload is an invalid request.
    pub fn typed<T, R, F, Fut>(handle: F) -> Self
    where
        T: DeserializeOwned,
        R: Serialize,
        F: Fn(T, Request) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let encode = |result: Result<R, HandlerError>| Ok(Payload::new(&result?)?);
        let start = move |request: Request| match request.payload().read() {
            Ok(input) => {
                handle(input, request).map(move |result| encode(result).map_err(Fault::Private)).boxed()
            }
            Err(error) => std::future::ready(Err(Fault::Public(Failure::invalid(error)))).boxed(),
        };
        Self { start: Box::new(start), route: Route::Serial }
    }

    /// Runs as soon as a request comes. By default handlers take turns, oldest request first,
    /// since any of them may be talking to the person.
    #[must_use]
    pub fn concurrent(self) -> Self {
        Self { route: Route::Concurrent, ..self }
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handler").field("route", &self.route).finish_non_exhaustive()
    }
}
