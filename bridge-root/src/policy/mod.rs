//! Where a new request goes.

mod rules;

use std::collections::HashMap;

use pi_bridge_protocol::dialog::Dialog;
use pi_bridge_protocol::wire::{self, answering};
use pi_bridge_protocol::{Failure, Feature, Features, Payload};

pub use self::rules::{Rules, RulesError};
use crate::Request;
use crate::ending::{Decider, Ending};

/// Which requests wait for a person when no rule, handler or root above takes them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hold {
    /// None: they are refused at once, answerers or not.
    #[default]
    Nothing,
    /// Those of these content types.
    Types(Vec<String>),
    /// All of them.
    Everything,
}

impl Hold {
    /// Holds the built-in dialogs.
    pub fn dialogs() -> Self {
        Self::Types(Dialog::CONTENT_TYPES.iter().map(ToString::to_string).collect())
    }

    pub(crate) fn covers(&self, content_type: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Types(types) => types.iter().any(|held| held == content_type),
            Self::Everything => true,
        }
    }
}

/// Whom a request waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// A handler that takes turns with the others.
    Serial,
    /// A handler that doesn't.
    Concurrent,
    Parent,
    Person,
}

pub(crate) enum Verdict {
    End(Ending),
    Wait(Route),
}

/// What makes two requests the same question.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct MemoKey {
    content_type: String,
    cwd: Option<String>,
    payload: String,
}

impl MemoKey {
    pub(crate) fn of(request: &Request) -> Self {
        Self {
            content_type: request.content_type().to_owned(),
            cwd: request.meta().cwd.clone(),
            payload: request.payload().compact().to_string(),
        }
    }

    pub(crate) fn fits(&self, request: &Request) -> bool {
        self.content_type == request.content_type() && *self == Self::of(request)
    }
}

#[derive(Default)]
pub(crate) struct Policy {
    pub(crate) hold: Hold,
    rules: Rules,
    handlers: HashMap<String, Route>,
    /// What the root above announced, if there is one.
    parent: Option<Features>,
    remembered: HashMap<MemoKey, Payload>,
}

impl Policy {
    pub(crate) fn new(
        hold: Hold,
        rules: Rules,
        handlers: HashMap<String, Route>,
        parent: Option<Features>,
    ) -> Self {
        Self { hold, rules, handlers, parent, remembered: HashMap::new() }
    }

    pub(crate) fn features(&self, is_recorded: bool) -> Features {
        let can_answer = !self.rules.is_empty()
            || !self.handlers.is_empty()
            || self.parent.map_or(self.hold != Hold::Nothing, |parent| parent.has(Feature::Dialogs));
        Features::NONE
            .with(Feature::Dialogs, can_answer || is_recorded)
            .with(Feature::Unshown, true)
            .with(Feature::Views, true)
    }

    pub(crate) fn remember(&mut self, key: MemoKey, reply: Payload) {
        self.remembered.insert(key, reply);
    }

    pub(crate) fn decide(&self, request: &Request, mut warn: impl FnMut(String)) -> Verdict {
        let refuse = |failure| Verdict::End(Ending::failed(failure));
        let content_type = request.content_type();
        if content_type.starts_with(answering::PREFIX) {
            return refuse(Failure::invalid("an asking token can't list or answer requests"));
        }
        if content_type == wire::UNSHOWN {
            if self.parent.is_some_and(|parent| parent.has(Feature::Unshown)) {
                return Verdict::Wait(Route::Parent);
            }
            warn(format!("{}: {}", request.asker(), request.title().unwrap_or_default()));
            return refuse(Failure::no_handler(content_type));
        }
        if let Err(misfit) = request.parsed() {
            return refuse(Failure::invalid(misfit));
        }
        if let Some((number, reply)) = self.rules.reply_to(request, warn) {
            return Verdict::End(Ending::replied(reply, Decider::Rule(number)));
        }
        if !self.remembered.is_empty()
            && let Some(reply) = self.remembered.get(&MemoKey::of(request))
        {
            return Verdict::End(Ending::replied(reply.clone(), Decider::Remembered));
        }
        match self.handlers.get(content_type) {
            Some(&route) => Verdict::Wait(route),
            None if self.parent.is_some() => Verdict::Wait(Route::Parent),
            None if self.hold.covers(content_type) => Verdict::Wait(Route::Person),
            None => refuse(Failure::no_handler(content_type)),
        }
    }

    /// Events never take turns.
    pub(crate) fn route_event(&self, content_type: &str) -> Route {
        match self.handlers.get(content_type) {
            Some(_) => Route::Concurrent,
            None if self.parent.is_some() => Route::Parent,
            None => Route::Person,
        }
    }
}
