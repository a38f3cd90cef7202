//! What a root tells whoever keeps its history.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use pi_bridge_policy::Settlement;
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::{Failure, Inquiry, Outcome, Payload};

use crate::Request;
use crate::ending::Ending;

pub(crate) type Historian = Arc<dyn Fn(Note) + Send + Sync>;

/// A request that has started to wait for a person, or has ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Note {
    /// What was asked.
    pub inquiry: Arc<Inquiry>,
    /// When it arrived. With `salt`, it tells the notes of one request from all others.
    pub time: SystemTime,
    /// A random number.
    pub salt: u16,
    /// `None` while it waits.
    pub end: Option<End>,
}

/// How a request ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct End {
    /// As in the log.
    pub outcome: Outcome,
    /// The reply, unless there is none or it is a secret.
    pub reply: Option<Payload>,
    /// Whether the answer was a no.
    pub is_no: bool,
    /// Who decided, as in the log.
    pub decided_by: Option<String>,
    /// The name of the rule that decided, or that the answer made.
    pub rule: Option<String>,
    /// Where the person answered.
    pub answerer: Option<String>,
    /// How long it waited.
    pub waited: Duration,
}

impl Note {
    pub(crate) fn new(request: &Request, ending: Option<&Ending>) -> Self {
        let end = ending.map(|ending| End {
            outcome: ending.outcome(request),
            reply: ending.result.as_ref().ok().filter(|_| !request.is_secret()).cloned(),
            is_no: ending.is_no(request),
            decided_by: ending.by.map(|by| by.to_string()),
            rule: ending.rule.clone(),
            answerer: ending.answerer().map(Into::into),
            waited: request.waited(),
        });
        let (time, salt) = request.birth();
        Self { inquiry: Arc::clone(&request.inquiry), time, salt, end }
    }

    /// Of a request that met no root: the rules settled it, or else nobody could be asked.
    pub fn without_root(message: Message, settlement: Option<Settlement>) -> Self {
        let ending =
            settlement.map_or_else(|| Ending::failed(Failure::no_handler(&message.content_type)), Into::into);
        Self::new(&Request::new(message, crate::now()), Some(&ending))
    }
}
