//! What waits, and the answers to it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use pi_bridge_policy::{LastingRule, SavedRules, Span};
use pi_bridge_protocol::dialog::Filled;
use pi_bridge_protocol::screen::ScreenInput;
use pi_bridge_root::{Answer, AnswerError, Host, RemoteError, Request};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::{Failure, Reply, authenticate, failure, off_thread};
use crate::hosts::feed::Drive;
use crate::web::App;
use crate::web::board::Changes;
use crate::web::card::{self, Card};
use crate::web::devices::Device;
use crate::web::origins::is_confidential;

/// A call for the state waits for a change this many times this long. The page takes twice that for a hang.
const LOOKS: usize = 4;
const LOOK_TIME: Duration = Duration::from_secs(1);

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "State"))]
#[serde(rename_all = "camelCase")]
pub(in crate::web) struct PageState<'a> {
    #[serde(flatten)]
    changes: Changes<'a>,
    /// The id of the device that asks.
    device: String,
    takes_secrets: bool,
}

/// Answers as soon as the board is past version `seen`, or the device has been revoked.
pub(super) async fn state(
    mut device: Device,
    State(app): State<Arc<App>>,
    Path(seen): Path<u64>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    app.polls.send_replace(());
    let mut board = app.board.subscribe();
    for _ in 0..LOOKS {
        let has_changed = timeout(LOOK_TIME, board.wait_for(|board| board.version != seen)).await.is_ok();
        device = authenticate(&app, &headers)?;
        if has_changed {
            break;
        }
    }
    app.polls.send_replace(());
    let (board, takes_secrets) = (board.borrow(), is_confidential(&device.origin));
    Ok(Json(PageState { changes: board.changes(seen), device: device.id, takes_secrets }).into_response())
}

fn ended() -> Failure {
    failure(StatusCode::GONE, "Too late: that request had already ended.")
}

fn find(app: &App, id: &str) -> Result<(Host, Request), Failure> {
    app.board.borrow().find(id).ok_or_else(ended)
}

fn refused(error: RemoteError) -> Failure {
    match error {
        RemoteError::Answer(AnswerError::Ended | AnswerError::Unknown) => ended(),
        RemoteError::Answer(error) => failure(StatusCode::UNPROCESSABLE_ENTITY, error),
        error => failure(StatusCode::BAD_GATEWAY, error),
    }
}

pub(super) async fn card(_: Device, State(app): State<Arc<App>>, Path(id): Path<String>) -> Reply<Card> {
    let (_, request) = find(&app, &id)?;
    off_thread(move || Ok(card::of(&request))).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Given {
    /// Null dismisses it.
    filled: Option<Vec<Filled>>,
    /// With a choice that adds a rule: the person's own patterns for it.
    patterns: Option<Vec<String>>,
    always: bool,
    /// The identical requests that get the same answer.
    also: Vec<String>,
}

impl Given {
    fn answer_to(&self, request: &Request, device: &Device) -> Result<Answer, Failure> {
        let Some(filled) = &self.filled else { return Ok(Answer::Dismiss) };
        if request.is_secret() && !is_confidential(&device.origin) {
            return Err(failure(StatusCode::FORBIDDEN, "A secret needs loopback or HTTPS."));
        }
        if card::whole_view(request).is_none() {
            return Err(failure(StatusCode::FORBIDDEN, "This can only be dismissed here."));
        }
        let answer =
            request.interpret(filled).map_err(|misfit| failure(StatusCode::UNPROCESSABLE_ENTITY, misfit))?;
        Ok(match (answer, &self.patterns) {
            (Answer::Allow(rule), Some(patterns)) => {
                Answer::Allow(rule.with_patterns(patterns.iter().map(String::as_str)))
            }
            (answer, _) => answer,
        })
    }
}

/// It succeeds only on the root's word. The reply names the rules that have been saved.
pub(super) async fn answer(
    device: Device,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Json(given): Json<Given>,
) -> Reply<Vec<String>> {
    let ids = [&id].into_iter().chain(&given.also);
    let waiting: Vec<_> = ids.filter_map(|id| Some((id, find(&app, id).ok()?))).collect();
    let (first, (_, request)) = waiting.first().ok_or_else(ended)?;
    let answer = given.answer_to(request, &device)?;
    let identical: Vec<_> =
        waiting.iter().filter(|(id, _)| app.board.borrow().are_identical(first, id)).collect();
    let saves = matches!(&answer, Answer::Allow(LastingRule { span, .. }) if *span != Span::Run);
    let before = if saves { Some(saved_names().await) } else { None };

    let mut is_taken = false;
    for (_, (host, request)) in identical {
        let (host, id) = (host.answering_as(device.answerer()), request.id());
        match if given.always {
            host.answer_always(id, &answer).await
        } else {
            host.answer(id, &answer).await
        } {
            Ok(()) => is_taken = true,
            // The page hears how each has ended.
            Err(RemoteError::Answer(AnswerError::Ended | AnswerError::Unknown)) => {}
            Err(error) => return Err(refused(error)),
        }
    }
    if !is_taken {
        return Err(ended());
    }
    Ok(Json(match before {
        Some(before) => saved_names().await.difference(&before).cloned().collect(),
        None => Vec::new(),
    }))
}

async fn saved_names() -> BTreeSet<String> {
    let names = || Ok(SavedRules::of_user()?.list()?.into_iter().flatten().map(|rule| rule.name).collect());
    off_thread(names).await.unwrap_or_default().0
}

/// How many other requests on its host this answer's rule would settle. It changes nothing.
pub(super) async fn try_rule(
    device: Device,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Json(given): Json<Given>,
) -> Reply<usize> {
    let (host, request) = find(&app, &id)?;
    match given.answer_to(&request, &device)? {
        Answer::Allow(rule) => host.would_settle(request.id(), &rule).await.map(Json).map_err(refused),
        _ => Err(failure(StatusCode::UNPROCESSABLE_ENTITY, "That choice adds no rule.")),
    }
}

pub(super) async fn keys(
    device: Device,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Json(input): Json<ScreenInput>,
) -> Reply<()> {
    let (host, request) = find(&app, &id)?;
    let drive = Drive { id: request.id(), input, viewer: device.answerer() };
    let sent = app.drives.try_send((host.id().into(), drive));
    sent.map(Json).map_err(|_| failure(StatusCode::TOO_MANY_REQUESTS, "Too many keys."))
}
