//! Every waiting request, as a state machine with no socket and no clock.
//!
//! Inputs are method calls that carry the time. What must happen in the world comes out of
//! [`Inbox::next_effect`], and answerers pull their news from [`Inbox::next_update`].

mod screens;
mod subscriber;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::{Duration, Instant};

use pi_bridge_protocol::limits::{WAITING_BYTES, WAITING_PER_CONNECTION};
use pi_bridge_protocol::screen::ScreenInput;
use pi_bridge_protocol::text::excerpt;
use pi_bridge_protocol::wire::{Message, Timeout};
use pi_bridge_protocol::{ErrorCode, Failure, Features};

pub(crate) use self::screens::Driver;
use self::subscriber::Subscriber;
pub(crate) use self::subscriber::{Interest, SubscriberId};
use crate::ending::{Decider, Ending};
use crate::policy::{Hold, Policy, Route, SavedRules, Verdict};
use crate::{Answer, AnswerError, Request, RequestId, Update};

/// How soon a rule that was saved or written elsewhere reaches the approvals that wait here.
const REFRESH_TIME: Duration = Duration::from_millis(500);

/// An answer, and all that goes with it.
pub(crate) struct Offer<'a> {
    pub(crate) answer: &'a Answer,
    pub(crate) by: Decider,
    pub(crate) answerer: Option<&'a str>,
    /// Whether it is for every identical request.
    pub(crate) always: bool,
    /// The name under which its rule has been saved.
    pub(crate) saved_as: Option<String>,
}

/// One asker's connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AskerId(pub(crate) u64);

#[derive(Debug)]
pub(crate) enum Effect {
    /// A request has started to wait.
    Waits(AskerId),
    /// A request has ended, and this is the only time that it will.
    Ended { asker: AskerId, request: Request, ending: Ending, had_waited: bool },
    /// A screen is to have these keys, or this size.
    Input { asker: AskerId, request: Request, input: ScreenInput },
    /// A subscriber has news.
    Wake(SubscriberId),
    /// Something that the root's owner should hear about.
    Warn(String),
}

struct Waiting {
    request: Request,
    asker: AskerId,
    route: Route,
    bytes: usize,
    /// The viewer whose key last reached the screen.
    driver: Option<Driver>,
    /// The viewers whose last key did not.
    refused: Vec<Driver>,
}

#[derive(Default)]
pub(crate) struct Inbox {
    policy: Policy,
    pub(crate) longest_wait: Option<Duration>,
    waiting: BTreeMap<RequestId, Waiting>,
    by_asker: HashMap<AskerId, HashMap<String, RequestId>>,
    deadlines: BTreeSet<(Instant, RequestId)>,
    bytes: usize,
    subscribers: BTreeMap<SubscriberId, Subscriber>,
    last_request: u64,
    last_subscriber: u64,
    /// While approvals wait, when to look again for a rule that settles them.
    next_refresh: Option<Instant>,
    is_shut: bool,
    effects: VecDeque<Effect>,
}

impl Inbox {
    pub(crate) fn new(policy: Policy) -> Self {
        let mut inbox = Self { policy, ..Self::default() };
        inbox.refresh(false);
        inbox
    }

    pub(crate) fn next_effect(&mut self) -> Option<Effect> {
        let effect = self.effects.pop_front()?;
        if let Effect::Ended { request, ending, .. } = &effect {
            for (&id, subscriber) in &mut self.subscribers {
                self.effects.extend(subscriber.note_decision(request, ending).then_some(Effect::Wake(id)));
            }
        }
        Some(effect)
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.first().map(|&(deadline, _)| deadline).into_iter().chain(self.next_refresh).min()
    }

    /// `is_recorded` says that somebody learns even of the requests that are refused.
    pub(crate) fn features(&self, is_recorded: bool) -> Features {
        self.policy.features(is_recorded)
    }

    /// Takes a request that holds `bytes` of memory.
    pub(crate) fn arrive(&mut self, asker: AskerId, mut message: Message, bytes: usize, now: Instant) {
        if let Some(longest) = self.longest_wait {
            message.timeout =
                Timeout::After(message.timeout.duration().map_or(longest, |own| own.min(longest)));
        }
        let request = self.number(message, now);
        let route = match self.triage(asker, &request, bytes) {
            Verdict::Wait(route) => route,
            Verdict::End(ending) => {
                return self.effects.push_back(Effect::Ended { asker, request, ending, had_waited: false });
            }
        };
        let id = request.id();
        self.by_asker.entry(asker).or_default().insert(request.wire_id().to_owned(), id);
        self.deadlines.extend(request.0.deadline.map(|deadline| (deadline, id)));
        self.bytes += bytes;
        if request.approval().is_some() && self.policy.is_following() {
            self.next_refresh.get_or_insert(now + REFRESH_TIME);
        }
        self.effects.push_back(Effect::Waits(asker));
        let takers = self.subscribers.iter().filter(|(_, subscriber)| subscriber.takes(&request, route));
        self.effects.extend(takers.map(|(&subscriber, _)| Effect::Wake(subscriber)));
        self.waiting.insert(id, Waiting { request, asker, route, bytes, driver: None, refused: Vec::new() });
    }

    /// Turns away a request whose token has stopped working.
    pub(crate) fn refuse(&mut self, asker: AskerId, message: Message, now: Instant) {
        let (request, ending) = (self.number(message, now), Ending::failed(Failure::shutting_down()));
        self.effects.push_back(Effect::Ended { asker, request, ending, had_waited: false });
    }

    fn number(&mut self, message: Message, now: Instant) -> Request {
        self.last_request += 1;
        Request::new(RequestId(self.last_request), message, now)
    }

    fn triage(&mut self, asker: AskerId, request: &Request, bytes: usize) -> Verdict {
        let refuse = |failure| Verdict::End(Ending::failed(failure));
        let overloaded = |limit| refuse(Failure::new(ErrorCode::Overloaded, limit));
        if self.is_shut {
            return refuse(Failure::shutting_down());
        }
        self.refresh(request.approval().is_some());
        let own = self.by_asker.get(&asker);
        if own.is_some_and(|own| own.contains_key(request.wire_id())) {
            return refuse(Failure::invalid("this id belongs to a request that still waits"));
        }
        match self.policy.decide(request, &mut |warning| self.effects.push_back(Effect::Warn(warning))) {
            Verdict::Wait(_) if own.is_some_and(|own| own.len() >= WAITING_PER_CONNECTION) => overloaded(
                format!("the limit of {WAITING_PER_CONNECTION} waiting requests per connection is reached"),
            ),
            Verdict::Wait(_) if self.bytes + bytes > WAITING_BYTES => {
                overloaded(format!("the limit of {} MiB of waiting requests is reached", WAITING_BYTES >> 20))
            }
            verdict => verdict,
        }
    }

    /// Hands an event to the subscribers that take it. With none, it is dropped.
    pub(crate) fn event(&mut self, message: Message, bytes: usize, now: Instant) {
        let event = Request::new(RequestId::default(), message, now);
        let route = self.policy.route_event(event.content_type());
        for (&id, subscriber) in
            self.subscribers.iter_mut().filter(|(_, subscriber)| subscriber.takes(&event, route))
        {
            self.effects.extend(subscriber.queue_event(event.clone(), bytes).map(Effect::Warn));
            self.effects.push_back(Effect::Wake(id));
        }
    }

    pub(crate) fn cancel(&mut self, asker: AskerId, wire_id: &str) {
        if let Some(&id) = self.by_asker.get(&asker).and_then(|own| own.get(wire_id)) {
            self.end(id, Ending::failed(Failure::cancelled()));
        }
    }

    pub(crate) fn asker_left(&mut self, asker: AskerId) {
        let own: BTreeSet<_> = self.by_asker.remove(&asker).unwrap_or_default().into_values().collect();
        for id in own {
            self.end(id, Ending::failed(Failure::cancelled()));
        }
    }

    /// Ends the requests whose time is up.
    pub(crate) fn expire(&mut self, now: Instant) {
        while let Some(&(_, id)) = self.deadlines.first().filter(|&&(deadline, _)| deadline <= now) {
            self.end(id, Ending::failed(Failure::timed_out()));
        }
        if self.next_refresh.is_some_and(|at| at <= now) {
            self.refresh(true);
            let is_needed = self.waiting.values().any(|each| each.request.approval().is_some());
            self.next_refresh = is_needed.then(|| now + REFRESH_TIME);
        }
    }

    /// The request with this number, if it still waits.
    pub(crate) fn find(&mut self, id: RequestId, now: Instant) -> Result<Request, AnswerError> {
        // The timer may be late, but an answer past the deadline is too.
        self.expire(now);
        let is_known = (1..=self.last_request).contains(&id.0);
        let missing = if is_known { AnswerError::Ended } else { AnswerError::Unknown };
        self.waiting.get(&id).map(|waiting| waiting.request.clone()).ok_or(missing)
    }

    pub(crate) fn saved_rules(&self) -> Option<SavedRules> {
        self.policy.saved_rules()
    }

    /// Offers an answer. One that lasts also settles the other requests that it covers.
    pub(crate) fn answer(
        &mut self,
        id: RequestId,
        offer: Offer<'_>,
        now: Instant,
    ) -> Result<(), AnswerError> {
        let request = self.find(id, now)?;
        let reply = offer.answer.reply_to(&request)?;
        let always = offer.always && request.takes_always();
        let mut ending = Ending::replied(reply.clone(), offer.by);
        match (offer.answer, offer.saved_as) {
            (_, Some(name)) => ending = ending.named(&name),
            (Answer::Allow { rule, .. }, None) => {
                self.policy.allow_for_this_run(&request, rule);
                ending = ending.named(&rule.to_string());
            }
            _ if always => self.policy.remember(&request, reply),
            _ => {}
        }
        let is_always = always || ending.rule.is_some();
        let answerer = offer.answerer.map(|name| excerpt(name, 100).into());
        self.end(id, Ending { answerer, is_always, ..ending });
        if is_always {
            self.refresh(true);
            self.settle(|other| other.content_type() == request.content_type());
        }
        Ok(())
    }

    fn refresh(&mut self, includes_saved: bool) {
        if self.policy.refresh(includes_saved, &mut |warning| self.effects.push_back(Effect::Warn(warning))) {
            self.settle(|request| request.approval().is_some());
        }
    }

    /// Ends those of the waiting requests that by now need nobody.
    fn settle(&mut self, is_candidate: impl Fn(&Request) -> bool) {
        let candidates = self.waiting.iter().filter(|(_, each)| is_candidate(&each.request));
        let answer = |(&id, each): (_, &Waiting)| {
            Some((id, self.policy.answer_unasked(&each.request, &mut drop).ok()?))
        };
        for (id, ending) in candidates.filter_map(answer).collect::<Vec<_>>() {
            self.end(id, ending);
        }
    }

    /// Ends a request with an error, on behalf of the answerer that had it.
    pub(crate) fn fail(&mut self, id: RequestId, failure: Failure, by: Decider) -> bool {
        self.end(id, Ending { by: Some(by), ..Ending::failed(failure) })
    }

    /// Changes what waits for a person, and refuses what no longer does.
    pub(crate) fn set_hold(&mut self, hold: Hold) {
        self.end_all(|Waiting { request, route, .. }| {
            let is_stranded = *route == Route::Person && !hold.covers(request.content_type());
            is_stranded.then(|| Ending::failed(Failure::no_handler(request.content_type())))
        });
        self.policy.hold = hold;
    }

    /// Ends every request, and refuses those to come.
    pub(crate) fn shut(&mut self) {
        self.is_shut = true;
        self.end_all(|_| Some(Ending::failed(Failure::shutting_down())));
    }

    pub(crate) fn join(&mut self, interest: Interest) -> SubscriberId {
        self.last_subscriber += 1;
        self.subscribers.insert(SubscriberId(self.last_subscriber), Subscriber::new(interest));
        SubscriberId(self.last_subscriber)
    }

    pub(crate) fn report_decisions(&mut self, subscriber: SubscriberId) {
        self.subscribers.entry(subscriber).and_modify(|it| it.decisions = Some(VecDeque::new()));
    }

    /// What the subscriber was shown goes on waiting.
    pub(crate) fn leave(&mut self, subscriber: SubscriberId) {
        self.subscribers.remove(&subscriber);
    }

    /// A subscriber's next news. It is worked out now, so a slow subscriber never hears of what has ended since.
    pub(crate) fn next_update(&mut self, subscriber: SubscriberId, now: Instant) -> Option<Update> {
        self.expire(now);
        self.subscribers.get_mut(&subscriber)?.next_update(&self.waiting)
    }

    fn end_all(&mut self, ending_of: impl Fn(&Waiting) -> Option<Ending>) {
        let ended: Vec<_> =
            self.waiting.iter().filter_map(|(&id, each)| Some((id, ending_of(each)?))).collect();
        for (id, ending) in ended {
            self.end(id, ending);
        }
    }

    /// The one place where a waiting request ends. The first caller removes it, so the first wins.
    fn end(&mut self, id: RequestId, ending: Ending) -> bool {
        let Some(Waiting { request, asker, bytes, .. }) = self.waiting.remove(&id) else { return false };
        self.bytes -= bytes;
        if let Some(deadline) = request.0.deadline {
            self.deadlines.remove(&(deadline, id));
        }
        if let Some(own) = self.by_asker.get_mut(&asker) {
            own.remove(request.wire_id());
        }
        let showing = self
            .subscribers
            .iter_mut()
            .filter_map(|(&at, subscriber)| subscriber.withdraw(&request, &ending).then_some(at));
        let wakes: Vec<_> = showing.map(Effect::Wake).collect();
        self.effects.push_back(Effect::Ended { asker, request, ending, had_waited: true });
        self.effects.extend(wakes);
        true
    }
}

#[cfg(test)]
mod tests;
