use std::path::Path;

use pi_bridge_core::files;
use pi_bridge_protocol::dialog::{Approval, Prompt};
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{Meta, Payload};
use serde::Deserialize;
use serde_json::json;

use crate::hosts::{Asker, Ruling};
use crate::{console, exit};

/// Decide one tool call of a Pi whose root, if it has one, lacks the user's rules. Only the extension runs it
#[derive(clap::Args)]
pub(super) struct Judge {}

#[derive(Deserialize)]
struct Call {
    payload: Payload,
    meta: Meta,
}

pub(super) async fn run() -> exit::Result {
    let Call { payload, meta } = files::read_text(Path::new("-"))?.parse::<Payload>()?.read()?;
    let mut message = Message::request(Approval::CONTENT_TYPE, payload);
    message.meta = Some(meta.into());
    let asker = Asker::new(None);
    let ruling = tokio::select! {
        ruling = asker.ask(message) => ruling?,
        () = super::hook::abandoned(|| false) => return Ok(0),
    };
    console::print(match ruling {
        Ruling::Reply(reply) => json!({ "reply": reply }),
        Ruling::Unopposed => json!({ "errorCode": "unopposed" }),
        Ruling::Nobody => json!({ "errorCode": "no_handler" }),
    })?;
    asker.finish();
    Ok(0)
}
