//! Screens and mirrored dialogs: their frames, their keys, and the answers that their askers report.

use std::time::{Duration, Instant};

use pi_bridge_protocol::dialog::Misfit;
use pi_bridge_protocol::limits::SCREEN_BYTES;
use pi_bridge_protocol::screen::{Drawing, ScreenInput};
use pi_bridge_protocol::text::excerpt;
use pi_bridge_protocol::wire::screens::{ScreenFrame, Settled};
use pi_bridge_protocol::{ErrorCode, Failure};

use super::{AskerId, Effect, Inbox, Route, SubscriberId, Waiting};
use crate::ending::{Decider, Ending};
use crate::{Answer, AnswerError, RequestId};

/// A viewer that presses nothing for this long no longer keeps others from a screen.
const KEYS_KEPT_TIME: Duration = Duration::from_secs(10);

/// How long a viewer must pause after a refused key. Its next keys count on that one: of "Down, Enter",
/// the Enter alone would choose the wrong option.
const REFUSAL_PAUSE: Duration = Duration::from_secs(2);

/// A viewer of a screen, and when it last pressed a key.
pub(crate) struct Driver {
    pub(crate) subscriber: SubscriberId,
    pub(crate) by: Decider,
    pub(crate) answerer: Option<String>,
    pub(crate) at: Instant,
}

impl Driver {
    fn is_same_viewer(&self, other: &Self) -> bool {
        self.subscriber == other.subscriber && self.answerer == other.answerer
    }
}

impl Waiting {
    /// Makes `viewer` the screen's driver, or says why its keys can't be sent.
    fn admit_keys(&mut self, keys: &str, viewer: Driver, is_taken: bool) -> Result<(), Misfit> {
        self.refused.retain(|earlier| viewer.at < earlier.at + REFUSAL_PAUSE);
        let follows_refusal =
            self.refused.extract_if(.., |earlier| earlier.is_same_viewer(&viewer)).count() > 0;
        let reason = if keys.len() > SCREEN_BYTES {
            format!("a paste is limited to {} KiB", SCREEN_BYTES >> 10)
        } else if is_taken {
            "another viewer has this screen's keys".into()
        } else if follows_refusal {
            format!("an earlier key was refused; wait {} s and start again", REFUSAL_PAUSE.as_secs())
        } else {
            self.driver = Some(viewer);
            return Ok(());
        };
        self.refused.push(viewer);
        Err(Misfit::new(reason))
    }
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
        if !self.find(id, viewer.at)?.0.is_screen() {
            return Err(Misfit::new("this is not a screen").into());
        }
        let waiting = self.waiting.get_mut(&id).ok_or(AnswerError::Ended)?;
        let is_taken = waiting.driver.as_ref().is_some_and(|driver| {
            !driver.is_same_viewer(&viewer)
                && self.subscribers.contains_key(&driver.subscriber)
                && viewer.at < driver.at + KEYS_KEPT_TIME
        });
        if !input.keys.is_empty() {
            waiting.admit_keys(&input.keys, viewer, is_taken)?;
        } else if is_taken {
            return Ok(());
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
        request.changes().send_modify(|changes| changes.settled = Some(reply.clone()));
        let ending = match (Answer::Reply(reply).reply_to(request), driver) {
            (Ok(_), _) if *route == Route::Parent => return,
            (Ok(reply), _) if request.inquiry.is_mirrored() && driver.is_none() => {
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

#[cfg(test)]
mod tests {
    use pi_bridge_protocol::wire::Message;
    use pi_bridge_protocol::wire::screens::Screen;
    use pi_bridge_protocol::{Payload, screen};

    use super::*;
    use crate::Takes;
    use crate::inbox::Interest;
    use crate::inbox::tests::{PERSON, arrive, inbox};

    const DOWN: &str = "\x1b[B";

    /// One waiting screen, and two viewers of it.
    struct Viewed {
        inbox: Inbox,
        viewers: [SubscriberId; 2],
        start: Instant,
    }

    impl Viewed {
        fn new() -> Self {
            let mut inbox = inbox();
            let viewers = [(); 2].map(|()| inbox.join(Interest::Declared(Takes::Everything)));
            let payload = Payload::of(&Screen { lines: vec!["> Allow".into(), "  Deny".into()] });
            let start = Instant::now();
            arrive(&mut inbox, AskerId(1), Message::request(screen::CONTENT_TYPE, payload), 1, start);
            Self { inbox, viewers, start }
        }

        /// Whether the keys reach the screen.
        fn press(&mut self, viewer: usize, keys: &str, millis: u64) -> bool {
            let (subscriber, at) = (self.viewers[viewer], self.start + Duration::from_millis(millis));
            let viewer = Driver { subscriber, by: PERSON, answerer: None, at };
            let result = self.inbox.drive(RequestId(1), ScreenInput::new(80, 24, keys), viewer);
            let mut effects = std::iter::from_fn(|| self.inbox.next_effect());
            let is_passed = effects.any(|effect| matches!(effect, Effect::Input { .. }));
            assert!(keys.is_empty() || is_passed == result.is_ok());
            is_passed
        }
    }

    #[test]
    fn the_keys_pass_on_when_their_holder_leaves_or_rests() {
        let mut screen = Viewed::new();
        assert!(screen.press(0, DOWN, 0));
        assert!(!screen.press(1, "", 9_900));
        assert!(screen.press(1, DOWN, 10_000));
        screen.inbox.leave(screen.viewers[1]);
        assert!(screen.press(0, DOWN, 10_001));
    }

    #[test]
    fn enter_does_not_follow_a_move_that_was_refused() {
        let mut screen = Viewed::new();
        assert!(screen.press(0, "x", 0));
        assert!(!screen.press(1, DOWN, 9_900));
        assert!(!screen.press(1, "\r", 10_100), "the holder has rested");

        let mut screen = Viewed::new();
        assert!(screen.press(0, "x", 0));
        assert!(!screen.press(1, DOWN, 100));
        screen.inbox.leave(screen.viewers[0]);
        assert!(!screen.press(1, DOWN, 1_500), "the holder has left");
        assert!(!screen.press(1, "\r", 3_000), "each refusal starts the pause again");
        assert!(screen.press(1, "", 3_100), "a size is no key");
        assert!(screen.press(1, DOWN, 5_000));
    }

    #[test]
    fn enter_does_not_follow_a_paste_that_was_refused() {
        let mut screen = Viewed::new();
        assert!(!screen.press(0, &"x".repeat(SCREEN_BYTES + 1), 0));
        assert!(!screen.press(0, "\r", 100));
        assert!(screen.press(1, DOWN, 200), "another viewer need not pause");
    }
}
