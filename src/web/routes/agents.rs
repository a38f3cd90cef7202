//! `ps`, `tell` and `stop`.

use anyhow::ensure;
use axum::Json;
use axum::extract::Path;
use pi_bridge_agents::roster::Order;
use pi_bridge_protocol::text::{SafeText, excerpt, visible};
use serde::{Deserialize, Serialize};

use super::{Reply, off_thread};
use crate::agents::{self, Row};
use crate::web::devices::Device;
use crate::web::markdown::{self, Node};

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(in crate::web) struct ListedAgent {
    id: SafeText,
    /// How many agents are above it.
    depth: usize,
    project: String,
    name: SafeText,
    label: Option<SafeText>,
    /// Such as `idle 6m`.
    state: String,
    /// Its current tool, or the end of its last message.
    detail: String,
    can_tell: bool,
    can_stop: bool,
}

fn listed(row: &Row) -> ListedAgent {
    let [_, project, _, state, detail] = agents::cells(row);
    ListedAgent {
        id: visible(&row.id),
        depth: row.depth,
        project,
        name: excerpt(&row.agent, 60),
        label: row.label.as_deref().map(|label| excerpt(label, 100)),
        state,
        detail,
        can_tell: row.can_tell,
        can_stop: row.can_stop,
    }
}

pub(super) async fn list(_: Device) -> Reply<Vec<ListedAgent>> {
    off_thread(|| Ok(agents::tree()?.iter().map(listed).collect())).await
}

pub(super) async fn last_message(_: Device, Path(id): Path<String>) -> Reply<Option<Vec<Node>>> {
    off_thread(move || Ok(agents::find(&id)?.last_message.as_deref().map(markdown::parse))).await
}

#[derive(Deserialize)]
pub(super) struct Message {
    text: String,
}

/// The reply says what came of it.
pub(super) async fn tell(
    device: Device,
    Path(id): Path<String>,
    Json(Message { text }): Json<Message>,
) -> Reply<String> {
    off_thread(move || {
        ensure!(!text.trim().is_empty(), "the message is empty");
        agents::send(&agents::find(&id)?, &Order::Tell(text), Some(&device.answerer()))
    })
    .await
}

pub(super) async fn stop(device: Device, Path(id): Path<String>) -> Reply<String> {
    off_thread(move || agents::send(&agents::find(&id)?, &Order::Stop, Some(&device.answerer()))).await
}
