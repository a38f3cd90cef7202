//! One answerer's place in the inbox: what it takes, and what it has been told.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use pi_bridge_protocol::Outcome;
use pi_bridge_protocol::limits::UNREAD_EVENT_BYTES;
use pi_bridge_protocol::wire::answering;

use super::{Ending, Route, Waiting};
use crate::{DialogRecord, Request, RequestId, Takes, Update};

const UNREAD_DECISIONS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SubscriberId(pub(super) u64);

#[derive(Clone, Debug)]
pub(crate) enum Interest {
    /// The requests on one route. On [`Route::Serial`] they come one at a time.
    Requests(Route),
    /// The events on one route.
    Events(Route),
    Declared(Takes),
}

pub(super) struct Subscriber {
    interest: Interest,
    /// Every request up to this one has been shown or passed over.
    cursor: RequestId,
    shown: HashSet<RequestId>,
    /// Bounded by what was shown, so a stalled subscriber stops growing.
    withdrawn: VecDeque<(RequestId, Outcome, Option<Box<DialogRecord>>)>,
    /// The screens whose newest frame it has yet to hear of.
    redrawn: BTreeSet<RequestId>,
    /// The newest that it has yet to hear of, if it wants them.
    pub(super) decisions: Option<VecDeque<DialogRecord>>,
    events: VecDeque<(Request, usize)>,
    event_bytes: usize,
    is_dropping: bool,
}

impl Subscriber {
    pub(super) fn new(interest: Interest) -> Self {
        Self {
            interest,
            cursor: RequestId::default(),
            shown: HashSet::new(),
            withdrawn: VecDeque::new(),
            redrawn: BTreeSet::new(),
            decisions: None,
            events: VecDeque::new(),
            event_bytes: 0,
            is_dropping: false,
        }
    }

    pub(super) fn takes(&self, request: &Request, route: Route) -> bool {
        let (content_type, is_event) = (request.content_type(), request.is_event());
        match &self.interest {
            Interest::Requests(own) => !is_event && route == *own,
            Interest::Events(own) => is_event && route == *own,
            // A child's event must never pass for the root's own word to an answerer.
            Interest::Declared(_) if content_type.starts_with(answering::PREFIX) => false,
            Interest::Declared(Takes::Types(types)) => {
                route == Route::Person && types.iter().any(|taken| taken == content_type)
            }
            Interest::Declared(Takes::Held) => !is_event && route == Route::Person,
            Interest::Declared(Takes::Everything) if is_event => route == Route::Person,
            // What went up is listed by the root above.
            Interest::Declared(Takes::Everything) => route != Route::Parent,
        }
    }

    /// Queues an event if there is room. The first drop of a run returns a warning.
    pub(super) fn queue_event(&mut self, event: Request, bytes: usize) -> Option<String> {
        if self.event_bytes + bytes <= UNREAD_EVENT_BYTES {
            self.event_bytes += bytes;
            self.events.push_back((event, bytes));
            return None;
        }
        let was_dropping = std::mem::replace(&mut self.is_dropping, true);
        let limit = UNREAD_EVENT_BYTES >> 20;
        (!was_dropping)
            .then(|| format!("events are being dropped: the limit of {limit} MiB unread is reached"))
    }

    /// Notes how any request ended. True if it wants to know.
    pub(super) fn note_decision(&mut self, request: &Request, ending: &Ending) -> bool {
        let Some(decisions) = &mut self.decisions else { return false };
        if decisions.len() == UNREAD_DECISIONS {
            decisions.pop_front();
        }
        decisions.push_back(DialogRecord::new(request, ending));
        true
    }

    /// Notes a new frame. True if that is news.
    pub(super) fn redraw(&mut self, id: RequestId) -> bool {
        matches!(self.interest, Interest::Declared(_)) && self.shown.contains(&id) && self.redrawn.insert(id)
    }

    /// Notes the end of a request. True if this subscriber was showing it.
    pub(super) fn withdraw(&mut self, request: &Request, ending: &Ending) -> bool {
        let was_shown = self.shown.remove(&request.id());
        if was_shown {
            self.redrawn.remove(&request.id());
            let record = self.decisions.is_some().then(|| DialogRecord::new(request, ending).into());
            self.withdrawn.push_back((request.id(), ending.outcome(request), record));
        }
        was_shown
    }

    /// Endings come first and events last, so that no flood keeps a dialog open or unseen.
    pub(super) fn next_update(&mut self, waiting: &BTreeMap<RequestId, Waiting>) -> Option<Update> {
        if let Some((id, outcome, record)) = self.withdrawn.pop_front() {
            return Some(Update::Left { id, outcome, record });
        }
        if let Some(request) = self.next_arrival(waiting) {
            return Some(Update::Arrived(request));
        }
        if let Some(screen) = self.redrawn.pop_first().and_then(|id| waiting.get(&id)) {
            return Some(Update::Redrawn(screen.request.clone()));
        }
        if let Some(record) = self.decisions.as_mut().and_then(VecDeque::pop_front) {
            return Some(Update::Decided(record.into()));
        }
        let (event, bytes) = self.events.pop_front()?;
        self.event_bytes -= bytes;
        self.is_dropping &= !self.events.is_empty();
        Some(Update::Event(event))
    }

    fn next_arrival(&mut self, waiting: &BTreeMap<RequestId, Waiting>) -> Option<Request> {
        if matches!(self.interest, Interest::Requests(Route::Serial)) && !self.shown.is_empty() {
            return None;
        }
        for (&id, each) in waiting.range(RequestId(self.cursor.0 + 1)..) {
            self.cursor = id;
            if self.takes(&each.request, each.route) {
                self.shown.insert(id);
                // Its payload has only the first frame.
                _ = each.request.is_screen() && self.redraw(id);
                return Some(each.request.clone());
            }
        }
        None
    }
}
