//! The one interface through which anything answers a request.

use std::fmt;
use std::sync::Arc;

use pi_bridge_policy::{Allowance, Case, LastingRule, SavedRule};
use pi_bridge_protocol::Failure;
use pi_bridge_protocol::dialog::Misfit;
use pi_bridge_protocol::screen::ScreenInput;
use tokio::sync::Notify;

use super::Server;
use crate::ending::Decider;
use crate::inbox::{Driver, Interest, Submission, SubscriberId};
use crate::{Answer, AnswerError, Hold, RequestId, Update};

/// Sees requests arrive and leave, and offers answers. The first answer from anywhere wins.
///
/// An answerer that stalls or is dropped holds nobody up: its requests go on waiting.
pub struct Answerer {
    server: Arc<Server>,
    subscriber: SubscriberId,
    news: Arc<Notify>,
    decider: Decider,
}

impl Answerer {
    pub(crate) fn join(server: &Arc<Server>, interest: Interest, decider: Decider) -> Self {
        let (subscriber, news) = server.join(interest);
        Self { server: Arc::clone(server), subscriber, news, decider }
    }

    /// Waits for news. `None` means that the root has shut down. Cancel safe.
    pub async fn next(&mut self) -> Option<Update> {
        loop {
            // Read first: once the server is closed nothing is added, so the check below is the last.
            let is_closed = self.server.is_closed();
            match self.try_next() {
                None if !is_closed => self.news.notified().await,
                update => return update,
            }
        }
    }

    /// Returns once the root has shut down, and takes no news meanwhile. Cancel safe.
    pub async fn closed(&mut self) {
        while !self.server.is_closed() {
            self.news.notified().await;
        }
    }

    /// The news that is ready now, if any.
    pub(crate) fn try_next(&mut self) -> Option<Update> {
        self.server.with_inbox(|inbox, now| inbox.next_update(self.subscriber, now))
    }

    /// Answers one request. An answer that saves a rule blocks until that is on disk.
    pub fn answer(&self, id: RequestId, answer: &Answer) -> Result<(), AnswerError> {
        self.offer(id, answer, false, None)
    }

    /// Answers this request and every identical one, waiting or later, for the root's life.
    /// Identical means the same type, payload and working directory.
    pub fn answer_always(&self, id: RequestId, answer: &Answer) -> Result<(), AnswerError> {
        self.offer(id, answer, true, None)
    }

    /// Gives a screen keys, or just a size. It is a [misfit](AnswerError::Misfit) while another viewer has
    /// the keys: until that one is dropped, or has pressed none for 10 s. After a refusal, keys are refused
    /// until none has come for 2 s.
    pub fn drive(&self, id: RequestId, input: ScreenInput) -> Result<(), AnswerError> {
        self.drive_as(id, input, None)
    }

    pub(crate) fn drive_as(
        &self,
        id: RequestId,
        input: ScreenInput,
        answerer: Option<String>,
    ) -> Result<(), AnswerError> {
        let (subscriber, by) = (self.subscriber, self.decider);
        self.server.with_inbox(|inbox, at| inbox.drive(id, input, Driver { subscriber, by, answerer, at }))
    }

    pub(crate) fn hear_decisions(&self) {
        self.server.with_inbox(|inbox, _| inbox.report_decisions(self.subscriber));
    }

    /// Makes the root hold nothing more for a person, and refuse what it holds. It is for the
    /// answerer that the root counted on, when that can no longer reach anybody.
    pub fn give_up(&self) {
        self.server.with_inbox(|inbox, _| inbox.set_hold(Hold::Nothing));
    }

    /// See [`Submission`]. It blocks while it saves a rule.
    pub(crate) fn offer(
        &self,
        id: RequestId,
        answer: &Answer,
        always: bool,
        answerer: Option<&str>,
    ) -> Result<(), AnswerError> {
        let (request, case) = self.server.with_inbox(|inbox, now| inbox.find(id, now))?;
        let interpreted =
            if let Answer::Filled(filled) = answer { Some(request.interpret(filled)?) } else { None };
        let answer = interpreted.as_ref().unwrap_or(answer);
        let saved = match answer {
            Answer::Allow(LastingRule { rule, is_saved: true }) => Some(self.save(&case, rule)?),
            _ => None,
        };
        let is_saved = saved.is_some();
        let offer = Submission { answer, by: self.decider, answerer, always, saved };
        match self.server.with_inbox(|inbox, now| inbox.answer(id, offer, now)) {
            // The new rule was read first, and has given the same answer.
            Err(AnswerError::Ended) if is_saved => Ok(()),
            result => result,
        }
    }

    fn save(&self, case: &Case, rule: &Allowance) -> Result<SavedRule, Misfit> {
        rule.check(case)?;
        let store = self
            .server
            .rule_files
            .saved
            .as_ref()
            .ok_or_else(|| Misfit::new("this root keeps no saved rules"))?;
        let project = case.project().ok_or_else(|| Misfit::new("the request's project isn't known"))?;
        store
            .save(project.into(), rule.clone())
            .map_err(|error| Misfit::new(format!("the rule can't be saved: {error}")))
    }

    /// Ends a request with an error. False if it had ended already.
    pub(crate) fn fail(&self, id: RequestId, failure: Failure) -> bool {
        self.server.with_inbox(|inbox, _| inbox.fail(id, failure, self.decider))
    }

    pub(crate) fn server(&self) -> &Arc<Server> {
        &self.server
    }
}

impl Drop for Answerer {
    fn drop(&mut self) {
        self.server.leave(self.subscriber);
    }
}

impl fmt::Debug for Answerer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answerer").field("name", &self.decider).finish_non_exhaustive()
    }
}
