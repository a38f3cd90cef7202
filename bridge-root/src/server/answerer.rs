//! The one interface through which anything answers a request.

use std::fmt;
use std::sync::Arc;

use pi_bridge_policy::{Allowance, Case, LastingRule, Remembered, Span};
use pi_bridge_protocol::Failure;
use pi_bridge_protocol::dialog::Misfit;
use pi_bridge_protocol::screen::ScreenInput;
use tokio::sync::Notify;

use super::Server;
use crate::ending::Decider;
use crate::inbox::{Driver, Interest, Submission, SubscriberId};
use crate::{Answer, AnswerError, Hold, Request, RequestId, Update};

/// Sees requests arrive and leave, and offers answers. The first answer from anywhere wins.
///
/// An answerer that stalls or is dropped holds nobody up: its requests go on waiting.
pub struct Answerer {
    server: Arc<Server>,
    subscriber: SubscriberId,
    news: Arc<Notify>,
    decider: Decider,
    place: Option<&'static str>,
}

impl Answerer {
    pub(crate) fn join(server: &Arc<Server>, interest: Interest, decider: Decider) -> Self {
        let (subscriber, news) = server.join(interest);
        Self { server: Arc::clone(server), subscriber, news, decider, place: None }
    }

    /// Says where the person sits, for the `answerer` of the log and the history.
    #[must_use]
    pub fn at(mut self, place: &'static str) -> Self {
        self.place = Some(place);
        self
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

    /// The request with this number, if it still waits.
    pub fn request(&self, id: RequestId) -> Result<Request, AnswerError> {
        Ok(self.server.with_inbox(|inbox, now| inbox.find(id, now))?.0)
    }

    /// Answers one request. An answer that adds a rule blocks on the disk.
    pub fn answer(&self, id: RequestId, answer: &Answer) -> Result<(), AnswerError> {
        self.offer(id, answer, false, self.place)
    }

    /// Answers this request and every identical one, waiting or later, for the root's life.
    /// Identical means the same type, payload and working directory.
    pub fn answer_always(&self, id: RequestId, answer: &Answer) -> Result<(), AnswerError> {
        self.offer(id, answer, true, self.place)
    }

    /// How many other waiting requests these rules would settle, if they were the answer to this approval.
    /// It changes nothing, and blocks on the disk.
    pub fn would_settle(&self, id: RequestId, lasting: &LastingRule) -> Result<usize, AnswerError> {
        let (_, case) = self.server.with_inbox(|inbox, now| inbox.find(id, now))?;
        let rules = self.checked(&case, &lasting.placed_in(&case))?;
        Ok(self.server.with_inbox(|inbox, _| inbox.count_allowed(&rules, id)))
    }

    /// Gives a screen keys, or just a size. It is a [misfit](AnswerError::Misfit) while another viewer has
    /// the keys: until that one is dropped, or has pressed none for 10 s. After a refusal, keys are refused
    /// until none has come for 2 s.
    pub fn drive(&self, id: RequestId, input: ScreenInput) -> Result<(), AnswerError> {
        self.drive_as(id, input, self.place.map(Into::into))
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
        let rules = match answer {
            Answer::Allow(lasting) => self.keep(&case, &lasting.placed_in(&case))?,
            _ => Vec::new(),
        };
        let is_saved = matches!(answer, Answer::Allow(lasting) if lasting.span != Span::Run);
        let offer = Submission { answer, by: self.decider, answerer, always, rules };
        match self.server.with_inbox(|inbox, now| inbox.answer(id, offer, now)) {
            // The new rule was read first, and has given the same answer.
            Err(AnswerError::Ended) if is_saved => Ok(()),
            result => result,
        }
    }

    fn checked(&self, case: &Case, lasting: &LastingRule) -> Result<Vec<Remembered>, Misfit> {
        let rules = lasting.compile(case)?;
        self.server.with_inbox(|inbox, _| inbox.policy().check(case, &rules))?;
        Ok(rules)
    }

    /// Checks the rules, and saves them if they are to outlast this root.
    fn keep(&self, case: &Case, lasting: &LastingRule) -> Result<Vec<Remembered>, Misfit> {
        let rules = self.checked(case, lasting)?;
        let project = match lasting.span {
            Span::Run => return Ok(rules),
            Span::Project => case.project(),
            Span::AllProjects => None,
        };
        let store = self
            .server
            .rule_files
            .saved
            .as_ref()
            .ok_or_else(|| Misfit::new("this root keeps no saved rules"))?;
        let save = |rule: &Allowance| {
            let saved =
                store.save(project.map(Into::into), rule.clone()).map_err(|error| error.to_string())?;
            Remembered::of_saved(&saved)
        };
        let saved: Result<_, String> = lasting.rules.iter().map(save).collect();
        saved.map_err(|error| Misfit::new(format!("the rule can't be saved: {error}")))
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
