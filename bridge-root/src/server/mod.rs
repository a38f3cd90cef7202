//! Joins the inbox to the world: one lock around it, and its effects carried out.

mod agent_path;
mod answerer;
mod answering;
mod asking;
mod edits;
mod judging;
pub(crate) mod listener;
mod outbox;
pub(crate) mod relay;
pub(crate) mod tokens;
pub(crate) mod workers;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::ending::Decider;
use pi_bridge_core::Bridge;
use pi_bridge_protocol::wire::Message;
use pi_bridge_protocol::wire::screens::{INPUT, PassedInput};
use pi_bridge_protocol::{Feature, Features, Payload, Vetting};
use tokio::sync::Notify;

pub use self::answerer::Answerer;
pub(crate) use self::judging::RuleFiles;
use self::outbox::Outbox;
use self::tokens::Holder;
use crate::history::{Historian, Note};
use crate::inbox::{AskerId, Effect, Inbox, Interest, SubscriberId};
use crate::log::Log;
use crate::{lock, now};

pub(crate) type Warn = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Server {
    state: Mutex<State>,
    /// Tells the timer that a deadline now comes before the one that it sleeps for.
    earlier_deadline: Notify,
    is_closed: AtomicBool,
    pub(crate) log: Option<Log>,
    historian: Option<Historian>,
    pub(crate) rule_files: RuleFiles,
    warn: Warn,
}

struct State {
    inbox: Inbox,
    askers: HashMap<AskerId, (Arc<Outbox>, Arc<Holder>)>,
    last_asker: u64,
    subscribers: HashMap<SubscriberId, Arc<Notify>>,
    timer: Option<Instant>,
}

impl Server {
    pub(crate) fn new(
        inbox: Inbox,
        rule_files: RuleFiles,
        log: Option<Log>,
        historian: Option<Historian>,
        warn: Warn,
    ) -> Arc<Self> {
        let state =
            State { inbox, askers: HashMap::new(), last_asker: 0, subscribers: HashMap::new(), timer: None };
        Arc::new(Self {
            state: Mutex::new(state),
            earlier_deadline: Notify::new(),
            is_closed: false.into(),
            log,
            historian,
            rule_files,
            warn,
        })
    }

    /// Gives the inbox one input, and carries out what follows from it.
    pub(crate) fn with_inbox<T>(&self, input: impl FnOnce(&mut Inbox, Instant) -> T) -> T {
        let (mut warnings, mut notes) = (Vec::new(), Vec::new());
        let mut state = lock(&self.state);
        let output = input(&mut state.inbox, now());
        while let Some(effect) = state.inbox.next_effect() {
            notes.extend(self.historian.as_ref().and_then(|_| state.note_of(&effect)));
            state.carry_out(effect, self.log.as_ref(), &mut warnings);
        }
        if let Some(deadline) = state.inbox.next_deadline()
            && state.timer.is_none_or(|timer| deadline < timer)
        {
            state.timer = Some(deadline);
            self.earlier_deadline.notify_one();
        }
        // The owner's code never runs under the lock.
        drop(state);
        for warning in &warnings {
            self.warn(warning);
        }
        if let Some(historian) = &self.historian {
            notes.into_iter().for_each(&**historian);
        }
        output
    }

    /// What to announce to a new connection.
    pub(crate) fn features(&self, is_counted: bool) -> Features {
        let own = Features::NONE
            .with(Feature::Dialogs, is_counted || self.log.is_some() || self.rule_files.file.is_some())
            .with(Feature::Rules, self.rule_files.file.is_some())
            .with(Feature::UserRules, self.rule_files.has_users_file);
        lock(&self.state).inbox.features(own)
    }

    /// Waits for the log to have all that has ended, unless it has stalled.
    pub(crate) async fn flush_log(&self, patience: Duration) {
        if let Some(log) = &self.log {
            _ = tokio::time::timeout(patience, log.flushed()).await;
        }
    }

    pub(crate) fn warn(&self, warning: &str) {
        (self.warn)(warning);
    }

    /// Does what is due when no message comes. `bridge` leads to this root itself.
    pub(crate) async fn tend(self: Arc<Self>, bridge: Bridge) {
        tokio::join!(
            self.keep_time(),
            self.follow_rules(),
            self.follow_edits(),
            self.ask_about_edits(bridge)
        );
    }

    /// Times requests out. It sleeps for as long as none has a deadline.
    async fn keep_time(&self) {
        loop {
            let timer = lock(&self.state).timer;
            let Some(timer) = timer else {
                self.earlier_deadline.notified().await;
                continue;
            };
            if tokio::time::timeout_at(timer.into(), self.earlier_deadline.notified()).await.is_err() {
                lock(&self.state).timer = None;
                self.with_inbox(Inbox::expire);
            }
        }
    }

    fn add_asker(&self, outbox: Arc<Outbox>, holder: Arc<Holder>) -> AskerId {
        holder.note_connected();
        let mut state = lock(&self.state);
        state.last_asker += 1;
        let asker = AskerId(state.last_asker);
        state.askers.insert(asker, (outbox, holder));
        asker
    }

    fn remove_asker(&self, asker: AskerId) {
        self.with_inbox(|inbox, _| inbox.asker_left(asker));
        if let Some((_, holder)) = lock(&self.state).askers.remove(&asker) {
            holder.note_disconnected();
        }
    }

    pub(crate) fn join(&self, interest: Interest) -> (SubscriberId, Arc<Notify>) {
        let mut state = lock(&self.state);
        let subscriber = state.inbox.join(interest);
        (subscriber, Arc::clone(state.subscribers.entry(subscriber).or_default()))
    }

    pub(crate) fn leave(&self, subscriber: SubscriberId) {
        let mut state = lock(&self.state);
        state.inbox.leave(subscriber);
        state.subscribers.remove(&subscriber);
    }

    /// Tells answerers that no more news will come.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, Ordering::Release);
        lock(&self.state).subscribers.values().for_each(|news| news.notify_one());
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Acquire)
    }
}

impl State {
    fn note_of(&self, effect: &Effect) -> Option<Note> {
        let (request, ending) = match effect {
            Effect::Held(request) => (request, None),
            Effect::Ended { request, ending, .. } => (request, Some(ending)),
            _ => return None,
        };
        // A request that was held here has a note that says so, wherever it is decided.
        let was_held = ending.is_some_and(|ending| ending.by == Some(Decider::Parent))
            && matches!(request.vetting, Some(Vetting::Proposed(_)));
        self.inbox.records(ending.filter(|_| !was_held)).then(|| Note::new(request, ending))
    }

    fn carry_out(&mut self, effect: Effect, log: Option<&Log>, warnings: &mut Vec<String>) {
        match effect {
            Effect::Waits(asker) => {
                if let Some((_, holder)) = self.askers.get(&asker) {
                    holder.note_wait();
                }
            }
            Effect::Ended { asker, request, ending, had_waited } => {
                let promise = self.askers.get(&asker).map(|(outbox, holder)| {
                    holder.note_end(&request, &ending, had_waited);
                    let (id, content_type) = (request.wire_id().into(), request.content_type().into());
                    outbox.promise(Message::response(id, content_type, ending.result.clone()))
                });
                let respond = move || {
                    if let Some(promise) = promise {
                        promise.keep();
                    }
                };
                // The record comes first: no reply is ever sent that the log could have missed.
                match log.filter(|_| !ending.is_quiet) {
                    Some(log) => log.record(request, ending, respond),
                    None => respond(),
                }
            }
            Effect::Input { asker, request, input } => {
                if let Some((outbox, _)) = self.askers.get(&asker) {
                    let passed = PassedInput { request_id: request.wire_id().into(), input };
                    outbox.push(Message::event(INPUT, Payload::of(&passed)));
                }
            }
            Effect::Wake(subscriber) => {
                if let Some(news) = self.subscribers.get(&subscriber) {
                    news.notify_one();
                }
            }
            Effect::Held(_) => {}
            Effect::Warn(warning) => warnings.push(warning),
        }
    }
}
