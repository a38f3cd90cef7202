//! Async functions as answerers.

use std::collections::HashMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pi_bridge_protocol::{ErrorCode, Failure, Payload};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::{AbortHandle, JoinSet};

use crate::inbox::Route;
use crate::{Answer, AnswerError, Answerer, Request, RequestId, Update};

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
        Self { start: Box::new(start), route: Route::Turn }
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
        Self { start: Box::new(start), route: Route::Turn }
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

/// Starts the work on a request or an event.
pub(crate) type Dispatch = Arc<dyn Fn(Request) -> Work + Send + Sync>;

async fn attempt(dispatch: Dispatch, request: Request) -> Result<Payload, Fault> {
    let work = AssertUnwindSafe(async { dispatch(request).await });
    work.catch_unwind().await.unwrap_or_else(|_| Err(Fault::Private("it panicked".into())))
}

/// Works on one request at a time, and drops the work before the next begins.
pub(crate) async fn take_turns(mut answerer: Answerer, dispatch: Dispatch) {
    while let Some(update) = answerer.next().await {
        let Update::Arrived(request) = update else { continue };
        // On this route the only news during a turn is its end.
        let result = tokio::select! {
            biased;
            _ = answerer.next() => continue,
            result = attempt(Arc::clone(&dispatch), request.clone()) => result,
        };
        settle(&answerer, &request, result);
    }
}

/// Works on every request at once, each in a task that is aborted when its request ends.
pub(crate) async fn run_all(mut answerer: Answerer, dispatch: Dispatch) {
    let mut tasks = JoinSet::new();
    let mut running: HashMap<RequestId, AbortHandle> = HashMap::new();
    loop {
        tokio::select! {
            biased;
            Some(finished) = tasks.join_next() => {
                if let Ok((request, result)) = finished {
                    settle(&answerer, &request, result);
                }
            }
            update = answerer.next() => match update {
                Some(Update::Arrived(request)) => {
                    let (id, work) = (request.id(), attempt(Arc::clone(&dispatch), request.clone()));
                    running.insert(id, tasks.spawn(async { (request, work.await) }));
                }
                Some(Update::Left { id, .. }) => running.remove(&id).into_iter().for_each(|task| task.abort()),
                Some(Update::Event(_)) => {}
                None => return tasks.shutdown().await,
            },
        }
    }
}

/// Works on up to `at_once` events, and finishes those that were queued when the root shut down.
pub(crate) async fn run_events(mut answerer: Answerer, dispatch: Dispatch, at_once: usize) {
    let mut tasks = JoinSet::new();
    while let Some(update) = answerer.next().await {
        let Update::Event(event) = update else { continue };
        let (hub, work) = (Arc::clone(answerer.hub()), attempt(Arc::clone(&dispatch), event.clone()));
        tasks.spawn(async move {
            if let Err(Fault::Private(error)) = work.await {
                hub.warn(&failure_warning(&event, &error));
            }
        });
        if tasks.len() >= at_once {
            tasks.join_next().await;
        }
    }
    tasks.join_all().await;
}

fn settle(answerer: &Answerer, request: &Request, result: Result<Payload, Fault>) {
    let fault = match result.map(|reply| answerer.answer(request.id(), &Answer::Reply(reply))) {
        Ok(Ok(()) | Err(AnswerError::Ended | AnswerError::Unknown)) => return,
        Ok(Err(error @ AnswerError::TooLarge)) => {
            Fault::Public(Failure::new(ErrorCode::TooLarge, error.to_string()))
        }
        Ok(Err(AnswerError::Misfit(misfit))) => {
            Fault::Private(format!("its reply doesn't fit: {misfit}").into())
        }
        Err(fault) => fault,
    };
    let failure = match fault {
        Fault::Public(failure) => failure,
        Fault::Private(error) => {
            answerer.hub().warn(&failure_warning(request, &error));
            Failure::handler_failed()
        }
    };
    answerer.fail(request.id(), failure);
}

fn failure_warning(request: &Request, error: &HandlerError) -> String {
    format!("the handler of {} failed for {}: {error}", request.content_type(), request.asker())
}
