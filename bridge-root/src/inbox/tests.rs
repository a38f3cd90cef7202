use std::collections::HashSet;
use std::time::Duration;

use pi_bridge_policy::{Disk, Rules};
use pi_bridge_protocol::wire::{Message, Timeout};
use pi_bridge_protocol::{Outcome, Payload};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Takes;

pub(super) const PERSON: Decider = Decider::Answerer("test");

/// An inbox that holds everything, and gives the type `turn` to a handler.
pub(super) fn inbox() -> Inbox {
    let handlers = [("turn".into(), Route::Serial)].into();
    Inbox::new(Router { above: None, hold: Hold::Everything, handlers, parent: None }, None)
}

pub(super) fn arrive(inbox: &mut Inbox, asker: AskerId, message: Message, bytes: usize, now: Instant) {
    let request = Request::new(message, now);
    let case = Case::new(Arc::clone(&request.inquiry), Disk::Avoid, &Rulebook::default());
    inbox.arrive(asker, request, case, bytes);
}

fn request(wire_id: &(impl ToString + ?Sized), content_type: &str, timeout: Timeout) -> Message {
    let mut message = Message::request(content_type, Payload::default());
    (message.id, message.timeout) = (wire_id.to_string(), timeout);
    message
}

fn endings(inbox: &mut Inbox) -> Vec<Ending> {
    let ending = |effect| if let Effect::Ended { ending, .. } = effect { Some(ending) } else { None };
    std::iter::from_fn(|| inbox.next_effect()).filter_map(ending).collect()
}

fn refusal(inbox: &mut Inbox) -> Failure {
    let [ending] = &endings(inbox)[..] else { panic!("expected one ending") };
    ending.result.clone().unwrap_err()
}

#[test]
fn a_connection_may_have_its_limit_waiting_and_no_more() {
    let (mut inbox, now) = (inbox(), Instant::now());
    for id in 0..=WAITING_PER_CONNECTION {
        arrive(&mut inbox, AskerId(1), request(&id, "t", Timeout::Infinite), 1, now);
    }
    let failure = refusal(&mut inbox);
    assert!(failure.code == ErrorCode::Overloaded && failure.message.contains("1024"), "{failure}");
    arrive(&mut inbox, AskerId(2), request("0", "t", Timeout::Infinite), 1, now);
    assert_eq!(inbox.waiting.len(), WAITING_PER_CONNECTION + 1);
}

#[test]
fn all_requests_together_may_fill_their_limit_and_no_more() {
    let (mut inbox, now) = (inbox(), Instant::now());
    arrive(&mut inbox, AskerId(1), request("a", "t", Timeout::Infinite), WAITING_BYTES, now);
    arrive(&mut inbox, AskerId(2), request("b", "t", Timeout::Infinite), 1, now);
    let failure = refusal(&mut inbox);
    assert!(failure.code == ErrorCode::Overloaded && failure.message.contains("512 MiB"), "{failure}");

    inbox.asker_left(AskerId(1));
    arrive(&mut inbox, AskerId(2), request("b", "t", Timeout::Infinite), 1, now);
    assert_eq!(inbox.waiting.len(), 1);
}

#[test]
fn a_request_with_no_timeout_waits_five_minutes() {
    let (mut inbox, now) = (inbox(), Instant::now());
    arrive(&mut inbox, AskerId(1), request("a", "t", Timeout::Unset), 1, now);
    assert_eq!(inbox.next_deadline(), Some(now + Duration::from_mins(5)));
}

#[test]
fn a_flood_of_events_is_dropped_with_one_warning_and_hides_no_request() {
    let (mut inbox, now) = (inbox(), Instant::now());
    let subscriber = inbox.join(Interest::Declared(Takes::Everything));
    for _ in 0..20 {
        inbox.event(&Request::new(Message::event("e", Payload::default()), now), 1 << 20);
    }
    arrive(&mut inbox, AskerId(1), request("a", "t", Timeout::Infinite), 1, now);

    let effects = std::iter::from_fn(|| inbox.next_effect());
    assert_eq!(effects.filter(|effect| matches!(effect, Effect::Warn(_))).count(), 1);
    assert!(matches!(inbox.next_update(subscriber, now), Some(Update::Arrived(_))));
    assert_eq!(std::iter::from_fn(|| inbox.next_update(subscriber, now)).count(), 16);
}

#[derive(Clone, Debug)]
enum Step {
    Arrive {
        asker: u64,
        wire_id: u8,
        content_type: &'static str,
        seconds: Option<u64>,
    },
    Answer {
        id: u64,
        always: bool,
    },
    Cancel {
        asker: u64,
        wire_id: u8,
    },
    Disconnect(u64),
    /// Time passes, and the timer may be late.
    Pass {
        seconds: u64,
        is_timer_on_time: bool,
    },
    Read(usize),
    Rejoin(usize),
    HoldNothing,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        12 => (0..3_u64, 0..6_u8, prop::sample::select(&["turn", "held", "ruled", "asked"]), prop::option::of(1..5_u64))
            .prop_map(|(asker, wire_id, content_type, seconds)| Step::Arrive { asker, wire_id, content_type, seconds }),
        8 => (0..24_u64, prop::bool::weighted(0.05)).prop_map(|(id, always)| Step::Answer { id, always }),
        4 => (0..3_u64, 0..6_u8).prop_map(|(asker, wire_id)| Step::Cancel { asker, wire_id }),
        2 => (0..3_u64).prop_map(Step::Disconnect),
        4 => (0..3_u64, any::<bool>()).prop_map(|(seconds, is_timer_on_time)| Step::Pass { seconds, is_timer_on_time }),
        16 => (0..3_usize).prop_map(Step::Read),
        2 => (0..3_usize).prop_map(Step::Rejoin),
        1 => Just(Step::HoldNothing),
    ]
}

/// Drives an inbox, and checks all that comes out of it against what went in.
struct Observer {
    inbox: Inbox,
    now: Instant,
    /// The asker of each request, by its number less one.
    askers: Vec<AskerId>,
    ended: HashMap<RequestId, Outcome>,
    /// Each subscriber, and what it shows. They are a person's, the relay's and the handlers'.
    subscribers: Vec<(SubscriberId, HashSet<RequestId>)>,
}

impl Observer {
    fn join(&mut self, at: usize) -> (SubscriberId, HashSet<RequestId>) {
        let interest = match at {
            1 => Interest::Requests(Route::Parent),
            2 => Interest::Requests(Route::Serial),
            _ => Interest::Declared(Takes::Everything),
        };
        (self.inbox.join(interest), HashSet::new())
    }

    fn take(&mut self, step: &Step) {
        match *step {
            Step::Arrive { asker, wire_id, content_type, seconds } => {
                let timeout = seconds.map_or(Timeout::Infinite, |s| Timeout::After(Duration::from_secs(s)));
                let message = request(&wire_id, content_type, timeout);
                self.askers.push(AskerId(asker));
                arrive(&mut self.inbox, AskerId(asker), message, 7, self.now);
            }
            Step::Answer { id, always } => {
                let id = RequestId(id);
                let is_open = |each: &Waiting| each.request.deadline.is_none_or(|at| at > self.now);
                let should_win = self.inbox.waiting.get(&id).is_some_and(is_open);
                let answer = Answer::Reply(Payload::of("yes"));
                let offer =
                    Submission { answer: &answer, by: PERSON, answerer: None, always, rules: Vec::new() };
                assert_eq!(self.inbox.answer(id, offer, self.now).is_ok(), should_win);
            }
            Step::Cancel { asker, wire_id } => self.inbox.cancel(AskerId(asker), &wire_id.to_string()),
            Step::Disconnect(asker) => {
                self.inbox.asker_left(AskerId(asker));
                assert!(self.inbox.waiting.values().all(|each| each.asker != AskerId(asker)));
            }
            Step::Pass { seconds, is_timer_on_time } => {
                self.now += Duration::from_secs(seconds);
                if is_timer_on_time {
                    self.inbox.expire(self.now);
                    assert!(self.inbox.next_deadline().is_none_or(|at| at > self.now));
                }
            }
            Step::Read(at) => _ = self.read(at),
            Step::Rejoin(at) => {
                self.inbox.leave(self.subscribers[at].0);
                self.subscribers[at] = self.join(at);
            }
            Step::HoldNothing => self.inbox.set_hold(Hold::Nothing),
        }
        self.note_endings();
    }

    fn note_endings(&mut self) {
        while let Some(effect) = self.inbox.next_effect() {
            if let Effect::Ended { asker, request, ending, .. } = effect {
                assert_eq!(asker, self.askers[usize::try_from(request.id().0).unwrap() - 1], "misrouted");
                assert!(ending.result.is_err() || ending.by.is_some(), "a reply that nobody gave");
                assert!(request.content_type() != "asked" || ending.by != Some(Decider::Remembered));
                let by_rule = matches!(ending.by, Some(Decider::Rule(_)));
                assert!(
                    ending.result.is_err() || by_rule == (request.content_type() == "ruled"),
                    "{ending:?}"
                );
                assert_eq!(self.ended.insert(request.id(), ending.outcome(&request)), None, "ended twice");
            }
        }
    }

    fn read(&mut self, at: usize) -> bool {
        let update = self.inbox.next_update(self.subscribers[at].0, self.now);
        self.note_endings();
        let shown = &mut self.subscribers[at].1;
        match update {
            Some(Update::Arrived(request)) => {
                assert!(!self.ended.contains_key(&request.id()), "an ended request is shown");
                assert!(request.deadline.is_none_or(|deadline| deadline > self.now));
                assert!(shown.iter().all(|id| *id < request.id() && !self.ended.contains_key(id)));
                assert!(at != 2 || shown.is_empty(), "handlers take turns");
                shown.insert(request.id())
            }
            Some(Update::Left { id, outcome, .. }) => {
                assert!(shown.remove(&id) && self.ended[&id] == outcome);
                true
            }
            _ => false,
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn each_request_ends_once_and_is_shown_only_while_it_waits(steps in prop::collection::vec(step(), 0..80), has_parent: bool) {
        let (askers, ended, subscribers) = Default::default();
        let rules = "rule = [{ type = 'asked', action = 'ask' }, { type = 'asked', answer = {} }, { type = 'ruled', answer = {} }]";
        let mut inbox = inbox();
        inbox.router.parent = has_parent.then(Default::default);
        inbox.policy = rules.parse::<Rules>().unwrap().into();
        let mut observer = Observer { inbox, now: Instant::now(), askers, ended, subscribers };
        observer.subscribers = (0..3).map(|at| observer.join(at)).collect();
        for step in &steps {
            observer.take(step);
        }
        while observer.read(0) || observer.read(1) {}
        let (here, above) = (&observer.subscribers[0].1, &observer.subscribers[1].1);
        prop_assert!(here.is_disjoint(above) && (has_parent || above.is_empty()));
        prop_assert_eq!(here | above, observer.inbox.waiting.keys().copied().collect());

        observer.inbox.shut();
        for at in 0..3 {
            while observer.read(at) {}
            prop_assert!(observer.subscribers[at].1.is_empty());
        }
        prop_assert_eq!(observer.ended.len(), observer.askers.len());
        prop_assert_eq!((observer.inbox.bytes, observer.inbox.next_deadline()), (0, None));
    }
}
