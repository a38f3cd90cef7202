//! What a nested root would decide by itself goes to the root above first, whose denies and asks still hold.

use pi_bridge_policy::{Case, Decision};
use pi_bridge_protocol::dialog::is_dismissal;
use pi_bridge_protocol::wire::vetting::{Opinion, Stand};
use pi_bridge_protocol::{ErrorCode, Failure, Feature, Meta, Payload, Vetting};

use super::{Inbox, Route, Triage};
use crate::ending::{Decider, Ending};
use crate::{Request, RequestId};

/// What becomes of a request if the root above has nothing against it.
#[derive(Clone, Debug)]
pub(super) enum Unopposed {
    /// It was only here to be vetted.
    Passes,
    Waits(Route),
    /// It ends so, and under the number that whoever answered it saw.
    Ends(Ending, RequestId),
}

impl Unopposed {
    pub(super) fn vetting(&self) -> Vetting {
        match self {
            Self::Ends(Ending { result: Ok(reply), .. }, _) => Vetting::Proposed(reply.clone()),
            _ => Vetting::Unasked,
        }
    }
}

impl Inbox {
    /// For a request that asks only what the rules have against it. `None` if they have something.
    pub(super) fn vet(&self, request: &Request, decision: &Decision) -> Option<Triage> {
        match request.meta().vetting.as_ref().filter(|_| !decision.objects())? {
            Vetting::Proposed(_) if self.policy.is_broken() => None,
            Vetting::Proposed(reply) => {
                request.inquiry.check_reply(reply).ok()?;
                Some(self.conclude(request, Ending::replied(reply.clone(), Decider::Below)))
            }
            _ if self.router.above.is_some() => Some(Triage::Vet(Unopposed::Passes)),
            _ => Some(Triage::End(Ending::unopposed())),
        }
    }

    /// An answer that lets something happen is only a proposal while a root is above.
    pub(super) fn conclude(&self, request: &Request, ending: Ending) -> Triage {
        let is_yes = ending.result.as_ref().is_ok_and(|reply| !is_dismissal(request.content_type(), reply))
            && !ending.is_no(request);
        if self.router.above.is_some()
            && is_yes
            && ending.by != Some(Decider::Parent)
            && !request.is_for_a_person()
        {
            Triage::Vet(Unopposed::Ends(ending, request.id()))
        } else {
            Triage::End(ending)
        }
    }

    /// Nobody here is asked about what the root above would refuse.
    pub(super) fn wait_on(&self, request: &Request, route: Route) -> Triage {
        if self.router.above.is_some() && route != Route::Parent && !request.is_live() {
            Triage::Vet(Unopposed::Waits(route))
        } else {
            Triage::Wait(route)
        }
    }

    /// Whether this word from the root above means that it has nothing against the request. One that has gone
    /// can have nothing, unless it had rules of its own.
    pub(super) fn is_unopposed(&self, then: &Unopposed, ending: &Ending) -> bool {
        let has_rules = self.router.above.is_some_and(|above| above.has(Feature::Rules));
        ending.by == Some(Decider::Parent)
            && match (&ending.result, then) {
                (Ok(reply), Unopposed::Ends(Ending { result: Ok(own), .. }, _)) => {
                    reply.compact() == own.compact()
                }
                (Ok(_), _) => false,
                (Err(Failure { code: ErrorCode::Unopposed, .. }), _) => true,
                (Err(Failure { code, .. }), _) => *code == ErrorCode::ShuttingDown && !has_rules,
            }
    }

    pub(super) fn opinion(&self, case: &Case, meta: &Meta) -> Ending {
        let decision = self.policy.decide(case, &mut drop);
        let stand = match decision {
            Decision::Settled(settlement) if !decision.objects() && self.policy.is_own_answer(case) => {
                Stand::WouldAnswer(settlement.reply)
            }
            _ => decision.stand(),
        };
        let opinion = Opinion { stand, has_person: self.router.hold.takes(case.content_type(), meta) };
        Ending { is_quiet: true, ..Ending::replied(Payload::of(&opinion), Decider::Remembered) }
    }
}
