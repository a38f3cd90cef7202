//! The page's files and its few calls, behind the guards that every request meets.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Request, State};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use include_dir::{Dir, include_dir};
use pi_bridge_protocol::dialog::Filled;
use pi_bridge_protocol::screen::ScreenInput;
use pi_bridge_root::{Answer, AnswerError, Payload, RemoteError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::board::Snapshot;
use super::devices::Device;
use super::origins::is_confidential;
use super::pairing::Refusal;
use super::{App, card};
use crate::hosts::feed::Drive;

const BODY_BYTES: usize = 2 << 20;
const PAIRING_BYTES: usize = 1024;

/// How long a call for the state waits for a change. Proxies cut off much longer silences.
const POLL_TIME: Duration = Duration::from_secs(20);
const REQUEST_TIME: Duration = Duration::from_secs(30);

const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

static PAGE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/web/page");

/// A status, and words for the person.
type Failure = (StatusCode, String);

fn refuse<T>(status: StatusCode, words: impl std::fmt::Display) -> Result<T, Failure> {
    Err((status, words.to_string()))
}

const ENDED: &str = "Too late: that request had already ended.";

pub(super) fn router(app: &Arc<App>) -> Router {
    let mut router = Router::new();
    for file in PAGE.files() {
        let path = format!("/{}", file.path().display());
        let content_type = match path.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("png") => "image/png",
            _ => "application/manifest+json",
        };
        router = router.route(
            path.trim_end_matches("index.html"),
            get(([(header::CONTENT_TYPE, content_type)], file.contents())),
        );
    }
    router
        .route("/api/pair", post(pair).layer(DefaultBodyLimit::max(PAIRING_BYTES)))
        .route("/api/state/{seen}", get(state))
        .route("/api/requests/{id}", get(one_card))
        .route("/api/requests/{id}/answer", post(answer))
        .route("/api/requests/{id}/keys", post(keys))
        .route("/api/devices/{id}", delete(revoke))
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(middleware::from_fn_with_state(Arc::clone(app), guard))
        .with_state(Arc::clone(app))
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Neither a peer on loopback nor a forwarding header proves anything, since tunnels arrive from loopback.
async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
    let is_ours = text(request.headers(), header::HOST).is_some_and(|host| app.origins.has_host(host))
        && text(request.headers(), header::ORIGIN).map_or(is_read, |origin| app.origins.has(origin));
    let mut response = if is_ours {
        let served = tokio::time::timeout(REQUEST_TIME, next.run(request)).await;
        served.unwrap_or_else(|_| StatusCode::REQUEST_TIMEOUT.into_response())
    } else {
        (StatusCode::FORBIDDEN, "pi-bridge isn't served under this name. See --public-url.").into_response()
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn authenticate(app: &App, headers: &HeaderMap) -> Result<Device, Failure> {
    let token = text(headers, header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let device = token.and_then(|token| app.devices().with_token(token));
    device.map_or_else(|| refuse(StatusCode::UNAUTHORIZED, "This device isn't paired."), Ok)
}

impl FromRequestParts<Arc<App>> for Device {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        authenticate(app, &parts.headers)
    }
}

#[derive(Deserialize)]
struct Pair {
    code: String,
    #[serde(default)]
    name: String,
}

async fn pair(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Json(pair): Json<Pair>,
) -> Result<Json<Value>, Failure> {
    match app.pairing.redeem(&pair.code) {
        Ok(()) => {}
        Err(Refusal::Wrong) => {
            refuse(StatusCode::FORBIDDEN, "That code is wrong, used or expired. Use the newest one.")?
        }
        Err(Refusal::TooManyGuesses) => {
            refuse(StatusCode::TOO_MANY_REQUESTS, "Too many wrong codes. Wait a minute.")?
        }
    }
    let added = app.devices().add(&pair.name, text(&headers, header::ORIGIN).unwrap_or_default());
    app.board.send_modify(|board| board.version += 1);
    added.map_or_else(
        |error| refuse(StatusCode::INTERNAL_SERVER_ERROR, error),
        |token| Ok(Json(json!({ "token": token }))),
    )
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "State"))]
#[serde(rename_all = "camelCase")]
pub(super) struct PageState<'a> {
    #[serde(flatten)]
    board: Snapshot<'a>,
    devices: Vec<ListedDevice>,
    takes_secrets: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct ListedDevice {
    id: String,
    name: String,
    paired: String,
    is_this: bool,
}

/// Answers as soon as the board is past version `seen`.
async fn state(
    _: Device,
    State(app): State<Arc<App>>,
    Path(seen): Path<u64>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    app.polls.send_replace(());
    _ = tokio::time::timeout(POLL_TIME, app.board.subscribe().wait_for(|board| board.version != seen)).await;
    app.polls.send_replace(());
    // It may have been revoked meanwhile.
    let own = authenticate(&app, &headers)?;
    let listed =
        |it: Device| ListedDevice { is_this: it.id == own.id, id: it.id, name: it.name, paired: it.paired };
    let devices = app.devices().all().into_iter().map(listed).collect();
    let board = app.board.borrow();
    Ok(Json(PageState { board: board.snapshot(seen), devices, takes_secrets: is_confidential(&own.origin) })
        .into_response())
}

async fn one_card(
    _: Device,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
) -> Result<Json<Payload>, Failure> {
    app.board
        .borrow()
        .card(&id)
        .map_or_else(|| refuse(StatusCode::GONE, ENDED), |card| Ok(Json(card.clone())))
}

#[derive(Deserialize)]
struct Given {
    /// Null dismisses it.
    filled: Option<Vec<Filled>>,
    #[serde(default)]
    always: bool,
}

/// It succeeds only on the root's word that this answer is the one that was sent.
async fn answer(
    device: Device,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Json(given): Json<Given>,
) -> Result<Json<()>, Failure> {
    let Some((host, request)) = app.board.borrow().find(&id) else { return refuse(StatusCode::GONE, ENDED) };
    let answer = match given.filled {
        None => Answer::Dismiss,
        Some(_) if request.is_secret() && !is_confidential(&device.origin) => {
            refuse(StatusCode::FORBIDDEN, "A secret needs loopback or HTTPS.")?
        }
        Some(_) if card::whole_view(&request).is_none() => {
            refuse(StatusCode::FORBIDDEN, "This can only be dismissed here.")?
        }
        Some(filled) => {
            request.interpret(&filled).or_else(|misfit| refuse(StatusCode::UNPROCESSABLE_ENTITY, misfit))?
        }
    };
    let (host, id) = (host.answering_as(device.answerer()), request.id());
    match if given.always { host.answer_always(id, &answer).await } else { host.answer(id, &answer).await } {
        Ok(()) => Ok(Json(())),
        Err(RemoteError::Answer(AnswerError::Ended | AnswerError::Unknown)) => {
            refuse(StatusCode::GONE, ENDED)
        }
        Err(RemoteError::Answer(error)) => refuse(StatusCode::UNPROCESSABLE_ENTITY, error),
        Err(error) => refuse(StatusCode::BAD_GATEWAY, error),
    }
}

async fn keys(
    device: Device,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Json(input): Json<ScreenInput>,
) -> Result<Json<()>, Failure> {
    let Some((host, request)) = app.board.borrow().find(&id) else { return refuse(StatusCode::GONE, ENDED) };
    let drive = Drive { id: request.id(), input, viewer: device.answerer() };
    app.drives
        .try_send((host.id().into(), drive))
        .map(Json)
        .or_else(|_| refuse(StatusCode::TOO_MANY_REQUESTS, "Too many keys."))
}

async fn revoke(_: Device, State(app): State<Arc<App>>, Path(id): Path<String>) -> Result<Json<()>, Failure> {
    let revoked = app.devices().revoke(&id);
    app.board.send_modify(|board| board.version += 1);
    revoked.map(Json).or_else(|error| refuse(StatusCode::INTERNAL_SERVER_ERROR, error))
}
