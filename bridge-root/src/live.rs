//! What can change about a request while it waits. Only a screen or a mirrored dialog has any.

use std::sync::Arc;

use pi_bridge_protocol::dialog::{Misfit, is_dismissal};
use pi_bridge_protocol::screen::{self, Drawing};
use pi_bridge_protocol::wire::screens::Screen;
use pi_bridge_protocol::{Caution, Payload};
use tokio::sync::watch;

use crate::Request;

#[derive(Clone, Debug, Default)]
pub(crate) struct Live {
    /// The newest frame, once there has been one after the first.
    pub(crate) drawing: Option<Arc<Drawing>>,
    /// The reply that its asker reports.
    pub(crate) settled: Option<Payload>,
}

impl Request {
    /// Whether it is a `ui.screen`, which takes keys rather than an answer.
    pub fn is_screen(&self) -> bool {
        self.content_type() == screen::CONTENT_TYPE
    }

    /// What a screen shows now.
    pub fn drawing(&self) -> Option<Arc<Drawing>> {
        let newest = self.0.live.get().and_then(|live| live.borrow().drawing.clone());
        newest.or_else(|| Some(self.first_drawing()?.ok()?.into()))
    }

    /// What a screen showed before any key, which is all that is logged of it.
    pub(crate) fn first_drawing(&self) -> Option<Result<Drawing, Misfit>> {
        let screen = self.is_screen().then(|| self.payload().read::<Screen>())?;
        Some(
            screen
                .map_err(|_| Misfit::new("a screen has `lines` of text"))
                .and_then(|it| Drawing::read(&it.lines)),
        )
    }

    pub(crate) fn is_mirrored(&self) -> bool {
        self.meta().caution == Some(Caution::Mirrored)
    }

    pub(crate) fn is_live(&self) -> bool {
        self.is_screen() || self.is_mirrored()
    }

    /// Whether `reply` may end a screen: it dismisses it, or is what the asker itself reported.
    pub(crate) fn is_settled_with(&self, reply: &Payload) -> bool {
        self.is_screen()
            && (is_dismissal(screen::CONTENT_TYPE, reply)
                || self.live().borrow().settled.as_ref() == Some(reply))
    }

    pub(crate) fn live(&self) -> &watch::Sender<Live> {
        self.0.live.get_or_init(watch::Sender::default)
    }

    pub(crate) fn redraw(&self, drawing: Drawing) {
        self.live().send_modify(|live| live.drawing = Some(drawing.into()));
    }
}
