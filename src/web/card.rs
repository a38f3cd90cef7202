//! One request, as the page draws it. All its text is safe from control characters.

use std::sync::Arc;

use pi_bridge_protocol::dialog::{Block, Part, View};
use pi_bridge_protocol::screen::Drawing;
use pi_bridge_protocol::text::{SafeText, excerpt, visible, visible_lines};
use pi_bridge_root::{Payload, Request};
use serde::Serialize;

use super::markdown::{self, Node};

/// A phone can't draw much more, and nobody could read it there.
const VIEW_BYTES: usize = 1 << 20;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "CardData"))]
#[serde(rename_all = "camelCase")]
pub(super) struct Card {
    agent: SafeText,
    label: Option<SafeText>,
    project: Option<SafeText>,
    title: SafeText,
    last_message: Option<Vec<Node>>,
    /// None for a screen, and for what is too large to be shown whole.
    parts: Vec<Part>,
    /// The parts' blocks of Markdown, in order.
    documents: Vec<Vec<Node>>,
    screen: Option<Arc<Drawing>>,
    /// Whether to offer the same answer for identical requests. An approval has choices of its own for that.
    takes_always: bool,
}

pub(super) fn of(request: &Request) -> Payload {
    let mut parts = whole_view(request).map(|view| view.parts).unwrap_or_default();
    // A field that is left as it was sends no text, so the real one comes back unchanged.
    for field in parts.iter_mut().filter_map(|part| part.field.as_mut()) {
        field.prefill = visible_lines(&field.prefill).into();
    }
    let is_approval = matches!(request.dialog(), Some(pi_bridge_root::dialog::Dialog::Approval(_)));
    Payload::of(&Card {
        agent: excerpt(&request.agent_path().to_string(), 200),
        label: request.label().map(|label| excerpt(label, 100)),
        project: request.meta().cwd.as_deref().map(visible),
        title: excerpt(&request.title().unwrap_or_else(|| request.content_type().into()), 200),
        last_message: request.last_message().map(markdown::parse),
        takes_always: request.takes_always() && !is_approval && !parts.is_empty(),
        documents: parts.iter().flat_map(|part| &part.blocks).filter_map(document).collect(),
        parts,
        screen: request.drawing(),
    })
}

fn document(block: &Block) -> Option<Vec<Node>> {
    matches!(block, Block::Markdown(_)).then(|| markdown::parse(block.text()))
}

/// Without one, the page can only dismiss the request.
pub(super) fn whole_view(request: &Request) -> Option<View> {
    (!request.is_screen() && request.payload().as_str().len() <= VIEW_BYTES).then(|| request.view())
}
