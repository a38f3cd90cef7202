//! The answerers that run handlers and the relay.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use pi_bridge_protocol::{ErrorCode, Failure, Payload};
use tokio::task::{AbortHandle, JoinSet};

use super::Answerer;
use crate::handler::{Fault, HandlerError, Work};
use crate::{Answer, AnswerError, Request, RequestId, Update};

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
                Some(Update::Left { id, .. }) => {
                    if let Some(task) = running.remove(&id) {
                        task.abort();
                    }
                }
                Some(Update::Event(_) | Update::Redrawn(_) | Update::Undriven(_) | Update::Decided(_)) => {}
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
        let (server, work) = (Arc::clone(answerer.server()), attempt(Arc::clone(&dispatch), event.clone()));
        tasks.spawn(async move {
            if let Err(Fault::Private(error)) = work.await {
                server.warn(&failure_warning(&event, &error));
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
            answerer.server().warn(&failure_warning(request, &error));
            Failure::handler_failed()
        }
    };
    answerer.fail(request.id(), failure);
}

fn failure_warning(request: &Request, error: &HandlerError) -> String {
    format!("the handler of {} failed for {}: {error}", request.content_type(), request.asker())
}
