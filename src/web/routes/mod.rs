//! The page's files and its calls, behind the guards that every request meets.

pub(super) mod agents;
pub(super) mod devices;
pub(super) mod history;
pub(super) mod inbox;
pub(super) mod rules;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Request, State};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Json, Response};
use axum::routing::{delete, get, post};
use include_dir::{Dir, include_dir};
use pi_bridge_protocol::text::visible;

use super::App;
use super::devices::Device;

const BODY_BYTES: usize = 2 << 20;
const PAIRING_BYTES: usize = 1024;
const REQUEST_TIME: Duration = Duration::from_secs(30);

const HEADERS: [(HeaderName, &str); 5] = [
    // It tells the page our refusals from a proxy's.
    (HeaderName::from_static("x-pi-bridge"), "1"),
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
type Reply<T> = Result<Json<T>, Failure>;

fn failure(status: StatusCode, words: impl Display) -> Failure {
    (status, visible(&format!("{words:#}")).into())
}

/// Replies with what `work` returns, which may block.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Reply<T> {
    let done = tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| Err(panic.into()));
    done.map(Json).map_err(|error| failure(StatusCode::CONFLICT, error))
}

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
        .route("/api/pair", post(devices::pair).layer(DefaultBodyLimit::max(PAIRING_BYTES)))
        .route("/api/invitation", post(devices::invite))
        .route("/api/devices", get(devices::list))
        .route("/api/devices/{id}", post(devices::rename).delete(devices::revoke))
        .route("/api/state/{seen}", get(inbox::state))
        .route("/api/requests/{id}", get(inbox::card))
        .route("/api/requests/{id}/answer", post(inbox::answer))
        .route("/api/requests/{id}/try", post(inbox::try_rule))
        .route("/api/requests/{id}/keys", post(inbox::keys))
        .route("/api/agents", get(agents::list))
        .route("/api/agents/{id}", get(agents::last_message))
        .route("/api/agents/{id}/tell", post(agents::tell))
        .route("/api/agents/{id}/stop", post(agents::stop))
        .route("/api/history", post(history::search))
        .route("/api/rules", get(rules::list))
        .route("/api/rules/{name}", delete(rules::forget))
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
        let advice = "pi-bridge refuses this page's address. Start it with `pi-bridge web --public-url` and that address.";
        (StatusCode::FORBIDDEN, advice).into_response()
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn authenticate(app: &App, headers: &HeaderMap) -> Result<Device, Failure> {
    let Some(token) = text(headers, header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "))
    else {
        return Err(failure(StatusCode::UNAUTHORIZED, ""));
    };
    let (mut devices, host) = (app.devices(), text(headers, header::HOST).unwrap_or_default());
    devices.admit(token).ok_or_else(|| failure(StatusCode::UNAUTHORIZED, devices.why_unpaired(token, host)))
}

impl FromRequestParts<Arc<App>> for Device {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        authenticate(app, &parts.headers)
    }
}
