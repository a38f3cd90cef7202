//! What can change about a request while it waits. Only a screen or a mirrored dialog has any.

use std::sync::Arc;

use pi_bridge_protocol::dialog::is_dismissal;
use pi_bridge_protocol::screen::{self, Drawing};
use pi_bridge_protocol::{Feature, Features, Payload};
use tokio::sync::watch;

use crate::Request;

#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    /// The newest frame, once there has been one after the first.
    pub(crate) drawing: Option<Arc<Drawing>>,
    /// The reply that its asker reports.
    pub(crate) settled: Option<Payload>,
}

impl Request {
    /// Whether it is a `ui.screen`, which takes keys rather than an answer.
    pub fn is_screen(&self) -> bool {
        self.inquiry.is_screen()
    }

    /// What a screen shows now.
    pub fn drawing(&self) -> Option<Arc<Drawing>> {
        let newest = self.envelope.changes.get().and_then(|changes| changes.borrow().drawing.clone());
        newest.or_else(|| Some(self.inquiry.first_drawing()?.ok()?.into()))
    }

    /// Whether its asker may redraw or settle it.
    pub(crate) fn is_live(&self) -> bool {
        self.is_screen() || self.inquiry.is_mirrored()
    }

    /// Whether a root with these features would treat it rightly.
    pub(crate) fn can_go_to(&self, root: Features) -> bool {
        (!self.is_screen() || root.has(Feature::Screens))
            && (!self.inquiry.is_mirrored() || root.has(Feature::Mirrors))
    }

    /// Whether `reply` may end a screen: it dismisses it, or is what the asker itself reported.
    pub(crate) fn is_settled_with(&self, reply: &Payload) -> bool {
        self.is_screen()
            && (is_dismissal(screen::CONTENT_TYPE, reply)
                || self.changes().borrow().settled.as_ref() == Some(reply))
    }

    pub(crate) fn changes(&self) -> &watch::Sender<Changes> {
        self.envelope.changes.get_or_init(watch::Sender::default)
    }

    /// Gives a [detached](Self::detached) screen its next frame. A root does so for those that it holds.
    pub fn redraw(&self, drawing: Drawing) {
        self.changes().send_modify(|changes| changes.drawing = Some(drawing.into()));
    }
}
