//! Every waiting request, as a state machine with no socket and no clock.
//!
//! Inputs are method calls that carry the time. What must happen in the world comes out of
//! [`Inbox::next_effect`], and answerers pull their news from [`Inbox::next_update`].

mod routing;
mod screens;
mod subscriber;
mod vetting;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pi_bridge_protocol::dialog::{Approval, Prompt};
use pi_bridge_protocol::limits::{WAITING_BYTES, WAITING_PER_CONNECTION};
use pi_bridge_protocol::screen::ScreenInput;
use pi_bridge_protocol::text::excerpt;
use pi_bridge_protocol::wire::{self, answering};
use pi_bridge_protocol::{ErrorCode, Failure, Features};

pub use self::routing::Hold;
pub(crate) use self::routing::{Route, Router};
pub(crate) use self::screens::Driver;
use self::subscriber::Subscriber;
pub(crate) use self::subscriber::{Interest, SubscriberId};
use self::vetting::Unopposed;
use crate::ending::{Decider, Ending};
use crate::{Answer, AnswerError, Request, RequestId, Update};
use pi_bridge_policy::{Case, Decision, Policy, Remembered, Rulebook};

/// An answer, and all that goes with it.
pub(crate) struct Submission<'a> {
    pub(crate) answer: &'a Answer,
    pub(crate) by: Decider,
    pub(crate) answerer: Option<&'a str>,
    /// Whether it is for every identical request.
    pub(crate) always: bool,
    /// The rules that it adds, checked already.
    pub(crate) rules: Vec<Remembered>,
}

/// One asker's connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AskerId(pub(crate) u64);

#[derive(Debug)]
pub(crate) enum Effect {
    /// A request has started to wait.
    Waits(AskerId),
    /// A request waits for a person now.
    Held(Request),
    /// A request has ended, and this is the only time that it will.
    Ended { asker: AskerId, request: Request, ending: Ending, had_waited: bool },
    /// A screen is to have these keys, or this size.
    Input { asker: AskerId, request: Request, input: ScreenInput },
    /// A subscriber has news.
    Wake(SubscriberId),
    /// Something that the root's owner should hear about.
    Warn(String),
}

/// What becomes of a request next.
enum Triage {
    End(Ending),
    Wait(Route),
    /// It waits for the root above to vet it.
    Vet(Unopposed),
}

struct Waiting {
    request: Request,
    case: Arc<Case>,
    asker: AskerId,
    route: Route,
    /// Set while the root above vets it.
    then: Option<Unopposed>,
    bytes: usize,
    /// The viewer whose key last reached the screen.
    driver: Option<Driver>,
    /// The viewers whose last key did not.
    refused: Vec<Driver>,
}

#[derive(Default)]
pub(crate) struct Inbox {
    policy: Policy,
    router: Router,
    longest_wait: Option<Duration>,
    waiting: BTreeMap<RequestId, Waiting>,
    by_asker: HashMap<AskerId, HashMap<String, RequestId>>,
    deadlines: BTreeSet<(Instant, RequestId)>,
    bytes: usize,
    subscribers: BTreeMap<SubscriberId, Subscriber>,
    last_request: u64,
    last_subscriber: u64,
    is_shut: bool,
    effects: VecDeque<Effect>,
}

impl Inbox {
    pub(crate) fn new(router: Router, longest_wait: Option<Duration>) -> Self {
        Self { router, longest_wait, ..Self::default() }
    }

    pub(crate) fn next_effect(&mut self) -> Option<Effect> {
        let effect = self.effects.pop_front()?;
        if let Effect::Ended { request, ending, .. } = &effect
            && !ending.is_quiet
        {
            for (&id, subscriber) in &mut self.subscribers {
                self.effects.extend(subscriber.note_decision(request, ending).then_some(Effect::Wake(id)));
            }
        }
        Some(effect)
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.first().map(|&(deadline, _)| deadline)
    }

    /// See [`Router::features`].
    pub(crate) fn features(&self, own: Features) -> Features {
        self.router.features(own)
    }

    /// Takes a request that holds `bytes` of memory.
    pub(crate) fn arrive(&mut self, asker: AskerId, mut request: Request, case: Case, bytes: usize) {
        if let Some(latest) = self.longest_wait.and_then(|longest| request.arrived.checked_add(longest)) {
            request.deadline = Some(request.deadline.map_or(latest, |own| own.min(latest)));
        }
        request.id = RequestId(self.last_request + 1);
        let triage = match (self.triage(asker, &mut request, &case), self.limit_reached(asker, bytes)) {
            (Triage::Wait(_) | Triage::Vet(_), Some(limit)) => Triage::End(Ending::failed(Failure::new(
                ErrorCode::Overloaded,
                format!("the limit of {limit} is reached"),
            ))),
            (triage, _) => triage,
        };
        let (route, then) = match triage {
            Triage::Wait(route) => (route, None),
            Triage::Vet(then) => (Route::Parent, Some(then)),
            Triage::End(ending) => {
                // Most calls are only vetted, and would make the numbers that people type long.
                self.last_request += u64::from(!ending.is_quiet);
                return self.effects.push_back(Effect::Ended { asker, request, ending, had_waited: false });
            }
        };
        self.effects.push_back(Effect::Waits(asker));
        self.insert(Waiting {
            request,
            case: case.into(),
            asker,
            route,
            then,
            bytes,
            driver: None,
            refused: Vec::new(),
        });
    }

    /// It gets a new number, so that every subscriber's cursor comes to it.
    fn insert(&mut self, mut waiting: Waiting) {
        let Waiting { request, asker, route, then, bytes, .. } = &mut waiting;
        *request = self.number(request.clone());
        request.vetting = then.as_ref().map(Unopposed::vetting);
        self.by_asker.entry(*asker).or_default().insert(request.wire_id().to_owned(), request.id());
        self.deadlines.extend(request.deadline.map(|deadline| (deadline, request.id())));
        self.bytes += *bytes;
        self.effects.extend((*route == Route::Person).then(|| Effect::Held(request.clone())));
        let takers = self.subscribers.iter().filter(|(_, subscriber)| subscriber.takes(request, *route));
        self.effects.extend(takers.map(|(&subscriber, _)| Effect::Wake(subscriber)));
        self.waiting.insert(request.id(), waiting);
    }

    /// Turns away a request whose token has stopped working.
    pub(crate) fn refuse(&mut self, asker: AskerId, request: Request) {
        let request = self.number(request);
        let ending = Ending::failed(Failure::shutting_down());
        self.effects.push_back(Effect::Ended { asker, request, ending, had_waited: false });
    }

    fn number(&mut self, mut request: Request) -> Request {
        self.last_request += 1;
        request.id = RequestId(self.last_request);
        request
    }

    fn triage(&mut self, asker: AskerId, request: &mut Request, case: &Case) -> Triage {
        if let Err(failure) = self.admit(asker, request) {
            return Triage::End(Ending::failed(failure));
        }
        if request.meta().wants_opinion {
            return Triage::End(self.opinion(case, request.meta()));
        }
        let route = if request.content_type() == wire::UNSHOWN {
            self.route_unshown(request)
        } else {
            let decision =
                self.policy.decide(case, &mut |warning| self.effects.push_back(Effect::Warn(warning)));
            if let Some(triage) = self.vet(request, &decision) {
                return triage;
            }
            match decision {
                Decision::Settled(settlement) => return self.conclude(request, settlement.into()),
                Decision::Referred(referral) => request.referral = Some(referral.into()),
            }
            self.router.route(request)
        };
        match route {
            Some(route) => self.wait_on(request, route),
            None => Triage::End(Ending::failed(Failure::no_handler(request.content_type()))),
        }
    }

    fn admit(&self, asker: AskerId, request: &Request) -> Result<(), Failure> {
        if self.is_shut {
            Err(Failure::shutting_down())
        } else if self.by_asker.get(&asker).is_some_and(|own| own.contains_key(request.wire_id())) {
            Err(Failure::invalid("this id belongs to a request that still waits"))
        } else if request.content_type().starts_with(answering::PREFIX) {
            Err(Failure::invalid("an asking token can't list or answer requests"))
        } else {
            request.inquiry.check().map_err(Failure::invalid)
        }
    }

    /// The report of a dialog that nobody was shown goes to the top, to be counted and refused.
    fn route_unshown(&mut self, report: &Request) -> Option<Route> {
        if self.router.parent.is_some() {
            return Some(Route::Parent);
        }
        let warning = format!("{}: {}", report.asker(), report.title().unwrap_or_default());
        self.effects.push_back(Effect::Warn(warning));
        None
    }

    fn limit_reached(&self, asker: AskerId, bytes: usize) -> Option<String> {
        if self.by_asker.get(&asker).is_some_and(|own| own.len() >= WAITING_PER_CONNECTION) {
            Some(format!("{WAITING_PER_CONNECTION} waiting requests per connection"))
        } else if self.bytes + bytes > WAITING_BYTES {
            Some(format!("{} MiB of waiting requests", WAITING_BYTES >> 20))
        } else {
            None
        }
    }

    /// Hands an event to the subscribers that take it. With none, it is dropped.
    pub(crate) fn event(&mut self, event: &Request, bytes: usize) {
        let route = self.router.route_event(event.content_type());
        for (&id, subscriber) in
            self.subscribers.iter_mut().filter(|(_, subscriber)| subscriber.takes(event, route))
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
    }

    /// The request with this number, if it still waits.
    pub(crate) fn find(&mut self, id: RequestId, now: Instant) -> Result<(Request, Arc<Case>), AnswerError> {
        // The timer may be late, but an answer past the deadline is too.
        self.expire(now);
        let is_known = (1..=self.last_request).contains(&id.0);
        let missing = if is_known { AnswerError::Ended } else { AnswerError::Unknown };
        self.waiting
            .get(&id)
            .map(|waiting| (waiting.request.clone(), Arc::clone(&waiting.case)))
            .ok_or(missing)
    }

    /// Offers an answer. One that lasts also settles the other requests that it covers.
    pub(crate) fn answer(
        &mut self,
        id: RequestId,
        given: Submission<'_>,
        now: Instant,
    ) -> Result<(), AnswerError> {
        let (request, case) = self.find(id, now)?;
        let reply = given.answer.reply_to(&request)?;
        let always = given.always && request.takes_always();
        let mut ending = Ending::replied(reply.clone(), given.by);
        if !given.rules.is_empty() {
            ending = ending.named(&given.rules.iter().map(Remembered::name).collect::<Vec<_>>().join(", "));
            self.policy.add(given.rules);
        } else if always {
            self.policy.remember(&case, reply);
        }
        let is_always = always || ending.rule.is_some();
        let answerer = given.answerer.map(|name| excerpt(name, 100).into());
        self.offer(id, &Ending { answerer, is_always, ..ending });
        if is_always {
            self.settle(request.content_type());
        }
        Ok(())
    }

    /// Whether the history is this root's to keep. The root that decides a request records it.
    pub(crate) fn records(&self, ending: Option<&Ending>) -> bool {
        let is_decided_elsewhere = |ending: &Ending| match ending.by {
            Some(Decider::Below) => true,
            Some(Decider::Parent) => self.router.above.is_some() && ending.result.is_ok(),
            _ => false,
        };
        self.policy.book().keeps_history()
            && !ending.is_some_and(|ending| ending.is_quiet || is_decided_elsewhere(ending))
    }

    pub(crate) fn policy(&self) -> &Policy {
        &self.policy
    }

    /// How many waiting requests, other than `id`, these rules would allow.
    pub(crate) fn count_allowed(&self, rules: &[Remembered], id: RequestId) -> usize {
        self.waiting
            .iter()
            .filter(|&(&other, each)| other != id && self.policy.would_allow(&each.case, rules))
            .count()
    }

    /// Goes by the rules as they have just been read.
    pub(crate) fn adopt_rules(&mut self, book: Arc<Rulebook>) {
        if self.policy.adopt(book) {
            self.settle(Approval::CONTENT_TYPE);
        }
    }

    /// See [`Policy::distrust`].
    pub(crate) fn distrust_rules(&mut self) {
        self.policy.distrust();
    }

    pub(crate) fn has_approvals(&self) -> bool {
        self.waiting.values().any(|each| each.request.content_type() == Approval::CONTENT_TYPE)
    }

    /// Ends those of the waiting requests of this type that by now need nobody.
    fn settle(&mut self, content_type: &str) {
        let mut settled = Vec::new();
        for (&id, each) in self.waiting.iter().filter(|(_, each)| each.request.content_type() == content_type)
        {
            let decision = self.policy.decide(&each.case, &mut drop);
            // One that is being vetted has its answer, or needs none.
            let is_of_use = each.then.is_none() || decision.objects();
            if let (Decision::Settled(settlement), true) = (decision, is_of_use) {
                settled.push((id, settlement));
            }
        }
        for (id, settlement) in settled {
            self.offer(id, &settlement.into());
        }
    }

    /// Ends a request with an error, on behalf of the answerer that had it.
    pub(crate) fn fail(&mut self, id: RequestId, failure: Failure, by: Decider) -> bool {
        self.offer(id, &Ending { by: Some(by), ..Ending::failed(failure) })
    }

    /// Ends a request as somebody has decided, unless the root above has yet to vet that, or has only vetted it.
    fn offer(&mut self, id: RequestId, ending: &Ending) -> bool {
        let Some(Waiting { request, then, .. }) = self.waiting.get(&id) else { return false };
        let next = match then.clone().filter(|then| self.is_unopposed(then, ending)) {
            Some(Unopposed::Passes) => Triage::End(Ending::unopposed()),
            Some(Unopposed::Waits(route)) => Triage::Wait(route),
            Some(Unopposed::Ends(own, _)) => Triage::End(own),
            None => self.conclude(request, ending.clone()),
        };
        let (route, then) = match next {
            Triage::End(ending) => return self.end(id, ending),
            Triage::Wait(route) => (route, None),
            Triage::Vet(then) => (Route::Parent, Some(then)),
        };
        self.remove(id, ending).map(|waiting| self.insert(Waiting { route, then, ..waiting })).is_some()
    }

    /// Changes what waits for a person, and refuses what no longer does.
    pub(crate) fn set_hold(&mut self, hold: Hold) {
        self.end_all(|Waiting { request, route, .. }| {
            let is_stranded = *route == Route::Person && !hold.takes(request.content_type(), request.meta());
            is_stranded.then(|| Ending::failed(Failure::no_handler(request.content_type())))
        });
        self.router.hold = hold;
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
        let first_wake = self.effects.len();
        let Some(Waiting { mut request, asker, then, .. }) = self.remove(id, &ending) else { return false };
        if let Some(Unopposed::Ends(_, shown_as)) = then {
            request.id = shown_as;
        }
        self.effects.insert(first_wake, Effect::Ended { asker, request, ending, had_waited: true });
        true
    }

    /// Takes a request off every list and screen.
    fn remove(&mut self, id: RequestId, ending: &Ending) -> Option<Waiting> {
        let waiting = self.waiting.remove(&id)?;
        let Waiting { request, asker, bytes, .. } = &waiting;
        self.bytes -= bytes;
        if let Some(deadline) = request.deadline {
            self.deadlines.remove(&(deadline, id));
        }
        if let Some(own) = self.by_asker.get_mut(asker) {
            own.remove(request.wire_id());
        }
        for (&at, subscriber) in &mut self.subscribers {
            self.effects.extend(subscriber.withdraw(request, ending).then_some(Effect::Wake(at)));
        }
        Some(waiting)
    }
}

#[cfg(test)]
mod tests;
