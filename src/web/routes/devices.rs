//! Pairing, and the list of devices.

use std::io;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use pi_bridge_protocol::text::{SafeText, visible};
use qrcode::QrCode;
use serde::{Deserialize, Serialize};

use super::{Reply, authenticate, failure, text};
use crate::web::App;
use crate::web::devices::Device;
use crate::web::pairing::{Refusal, Shown};

#[derive(Deserialize)]
pub(super) struct Pair {
    code: String,
    #[serde(default)]
    name: String,
}

#[derive(Serialize)]
pub(super) struct Paired {
    /// A device that was paired already keeps the one that it has.
    token: Option<String>,
}

pub(super) async fn pair(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Json(pair): Json<Pair>,
) -> Reply<Paired> {
    if authenticate(&app, &headers).is_ok() {
        // The person takes the link for used, so it must not stay good for somebody else.
        _ = app.pairing.redeem(&pair.code, || Ok(()));
        return Ok(Json(Paired { token: None }));
    }
    let origin = text(&headers, header::ORIGIN).unwrap_or_default();
    match app.pairing.redeem(&pair.code, || app.devices().add(&pair.name, origin)) {
        Ok(token) => Ok(Json(Paired { token: Some(token) })),
        Err(refusal @ Refusal::Wrong) => Err(failure(StatusCode::FORBIDDEN, refusal)),
        Err(refusal @ Refusal::TooManyGuesses) => Err(failure(StatusCode::TOO_MANY_REQUESTS, refusal)),
        Err(refusal @ Refusal::Unsaved(_)) => Err(failure(StatusCode::INTERNAL_SERVER_ERROR, refusal)),
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::web) struct Invitation {
    link: String,
    /// Its QR code: a line for each row, with `#` where it is dark.
    picture: String,
}

pub(super) async fn invite(_: Device, State(app): State<Arc<App>>) -> Reply<Invitation> {
    let link = format!("{}#{}", app.origins.page, app.pairing.renew(Shown::OnAPage));
    let code = QrCode::new(&link).map_err(|error| failure(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(Json(Invitation { link, picture: code.render().dark_color('#').light_color(' ').build() }))
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(in crate::web) struct ListedDevice {
    id: String,
    name: SafeText,
    paired: String,
    last_seen: String,
    is_this: bool,
}

pub(super) async fn list(own: Device, State(app): State<Arc<App>>) -> Json<Vec<ListedDevice>> {
    let listed = |it: Device| ListedDevice {
        is_this: it.id == own.id,
        last_seen: it.last_seen(),
        name: visible(&it.name),
        id: it.id,
        paired: it.paired,
    };
    Json(app.devices().all().into_iter().map(listed).collect())
}

#[derive(Deserialize)]
pub(super) struct Renaming {
    name: String,
}

pub(super) async fn rename(
    _: Device,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Json(Renaming { name }): Json<Renaming>,
) -> Reply<()> {
    changed(app.devices().rename(&id, &name))
}

pub(super) async fn revoke(own: Device, State(app): State<Arc<App>>, Path(id): Path<String>) -> Reply<()> {
    let revoked = app.devices().revoke(&id, &own);
    // Its page is waiting for a change.
    app.board.send_modify(|board| board.version += 1);
    changed(revoked)
}

fn changed(result: io::Result<()>) -> Reply<()> {
    result
        .map(Json)
        .map_err(|error| failure(StatusCode::CONFLICT, format!("The device can't be changed: {error}.")))
}
