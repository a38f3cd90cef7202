//! Screens and mirrored dialogs: their frames, their keys, and the answers that their askers report.

use std::time::{Duration, Instant};

use pi_bridge_protocol::dialog::Misfit;
use pi_bridge_protocol::limits::SCREEN_BYTES;
use pi_bridge_protocol::screen::{Drawing, ScreenInput};
use pi_bridge_protocol::text::excerpt;
use pi_bridge_protocol::wire::live::{ScreenFrame, Settled};
use pi_bridge_protocol::{ErrorCode, Failure};

use super::{AskerId, Effect, Inbox, SubscriberId, Waiting};
use crate::ending::{Decider, Ending};
use crate::policy::Route;
use crate::{Answer, AnswerError, RequestId};

/// A viewer that presses nothing for this long no longer keeps others from a screen.
const KEYS_KEPT_TIME: Duration = Duration::from_secs(10);

/// The viewer that last pressed a key in a screen.
pub(crate) struct Driver {
    pub(crate) subscriber: SubscriberId,
    pub(crate) by: Decider,
    pub(crate) answerer: Option<String>,
    pub(crate) at: Instant,
}

impl Inbox {
    fn live(&self, asker: AskerId, wire_id: &str) -> Option<&Waiting> {
        self.waiting.get(self.by_asker.get(&asker)?.get(wire_id)?).filter(|each| each.request.is_live())
    }

    pub(crate) fn redraw(&mut self, asker: AskerId, frame: &ScreenFrame) {
        let screen = self.live(asker, &frame.request_id).map(|each| each.request.clone());
        let Some(request) = screen.filter(crate::Request::is_screen) else { return };
        match Drawing::read(&frame.lines) {
            Ok(drawing) => request.redraw(drawing),
            Err(misfit) => {
                self.end(request.id(), Ending::failed(Failure::new(ErrorCode::TooLarge, misfit.to_string())));
                return;
            }
        }
        for (&id, subscriber) in &mut self.subscribers {
            self.effects.extend(subscriber.redraw(request.id()).then_some(Effect::Wake(id)));
        }
    }

    /// Passes a viewer's keys or size to the asker.
    pub(crate) fn drive(
        &mut self,
        id: RequestId,
        input: ScreenInput,
        viewer: Driver,
    ) -> Result<(), AnswerError> {
        if !self.find(id, viewer.at)?.is_screen() {
            return Err(Misfit::new("this is not a screen").into());
        }
        if input.keys.len() > SCREEN_BYTES {
            return Err(Misfit::new(format!("a paste is limited to {} KiB", SCREEN_BYTES >> 10)).into());
        }
        let waiting = self.waiting.get_mut(&id).ok_or(AnswerError::Ended)?;
        let is_taken = waiting.driver.as_ref().is_some_and(|driver| {
            (driver.subscriber, &driver.answerer) != (viewer.subscriber, &viewer.answerer)
                && self.subscribers.contains_key(&driver.subscriber)
                && viewer.at < driver.at + KEYS_KEPT_TIME
        });
        match (is_taken, input.keys.is_empty()) {
            (true, true) => return Ok(()),
            (true, false) => return Err(Misfit::new("another viewer has this screen's keys").into()),
            (false, true) => {}
            (false, false) => waiting.driver = Some(viewer),
        }
        self.effects.push_back(Effect::Input {
            asker: waiting.asker,
            request: waiting.request.clone(),
            input,
        });
        Ok(())
    }

    /// Ends a request as its asker reports, unless the root above has the last word on it.
    pub(crate) fn settle_at_asker(&mut self, asker: AskerId, Settled { request_id, reply }: Settled) {
        let Some(Waiting { request, route, driver, .. }) = self.live(asker, &request_id) else { return };
        request.live().send_modify(|live| live.settled = Some(reply.clone()));
        let ending = match (Answer::Reply(reply).reply_to(request), driver) {
            (Ok(_), _) if *route == Route::Parent => return,
            (Ok(reply), _) if request.is_mirrored() && driver.is_none() => {
                Ending::replied(reply, Decider::Answerer("pi"))
            }
            (Ok(reply), Some(Driver { by, answerer, .. })) => Ending {
                answerer: answerer.as_ref().map(|name| excerpt(name, 100).into()),
                ..Ending::replied(reply, *by)
            },
            // A screen that nobody touched has closed by itself.
            (Ok(_), None) => Ending::failed(Failure::cancelled()),
            (Err(misfit), _) => Ending::failed(Failure::invalid(misfit)),
        };
        self.end(request.id(), ending);
    }
}
