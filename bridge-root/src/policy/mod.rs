//! Who answers a request: rules, remembered and saved answers, a handler, the root above, or a person.

mod allowance;
mod check;
mod memory;
mod paths;
mod rules;
mod saved;
mod shell;
mod stamp;
mod subject;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::PathBuf;

use pi_bridge_protocol::dialog::{Approval, Dialog, Prompt, Select};
use pi_bridge_protocol::wire::{self, answering};
use pi_bridge_protocol::{Caution, Failure, Feature, Features, Payload, screen};

pub use self::allowance::Allowance;
pub use self::check::Ruling;
use self::memory::Memory;
use self::rules::{Followed, Judgement};
pub use self::rules::{Rules, RulesError};
use self::saved::Loaded;
pub(crate) use self::saved::project_of;
pub use self::saved::{SavedRule, SavedRules};
use self::subject::Subject;
use crate::ending::{Decider, Ending};
use crate::request::{Referral, Request};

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

#[derive(Default)]
pub(crate) struct Policy {
    pub(crate) hold: Hold,
    rules: Rules,
    file: Option<Followed>,
    memory: Memory,
    handlers: HashMap<String, Route>,
    /// What the root above announced, if there is one.
    parent: Option<Features>,
}

impl Policy {
    pub(crate) fn new(
        hold: Hold,
        rules: Rules,
        handlers: HashMap<String, Route>,
        parent: Option<Features>,
    ) -> Self {
        Self { hold, rules, handlers, parent, ..Self::default() }
    }

    /// Keeps up with a rules file, and with the saved rules.
    pub(crate) fn following(mut self, file: Option<PathBuf>, saved: Option<SavedRules>) -> Self {
        (self.file, self.memory.saved) = (file.map(Followed::new), saved.map(Loaded::new));
        self
    }

    pub(crate) fn is_following(&self) -> bool {
        self.file.is_some() || self.memory.saved.is_some()
    }

    pub(crate) fn saved_rules(&self) -> Option<SavedRules> {
        self.memory.saved.as_ref().map(|saved| saved.store.clone())
    }

    /// Reads what has changed on disk. True if that may settle a request that waits.
    pub(crate) fn refresh(&mut self, includes_saved: bool, warn: &mut dyn FnMut(String)) -> bool {
        let is_edited = self.file.as_mut().is_some_and(|file| file.refresh(&mut self.rules, warn));
        is_edited | (includes_saved && self.memory.saved.as_mut().is_some_and(|saved| saved.refresh(warn)))
    }

    pub(crate) fn features(&self, is_recorded: bool) -> Features {
        let can_answer = !self.rules.is_empty()
            || self.file.is_some()
            || !self.handlers.is_empty()
            || self.parent.map_or(self.hold != Hold::Nothing, |parent| parent.has(Feature::Dialogs));
        let is_held =
            |feature, content_type| self.parent.map_or(self.hold.covers(content_type), |it| it.has(feature));
        Features::NONE
            .with(Feature::Dialogs, can_answer || is_recorded)
            .with(Feature::Screens, is_held(Feature::Screens, screen::CONTENT_TYPE))
            .with(Feature::Secrets, self.parent.is_none_or(|parent| parent.has(Feature::Secrets)))
            .with(Feature::Mirrors, is_held(Feature::Mirrors, Select::CONTENT_TYPE))
    }

    pub(crate) fn remember(&mut self, request: &Request, reply: Payload) {
        self.memory.remember(request, reply);
    }

    pub(crate) fn allow_for_this_run(&mut self, request: &Request, allowance: &Allowance) {
        if let Ok(rule) = allowance.compile() {
            self.memory.allow(project_of(request.meta().cwd.as_deref().unwrap_or_default()), rule);
        }
    }

    pub(crate) fn decide(&self, request: &Request, warn: &mut dyn FnMut(String)) -> Verdict {
        let refuse = |failure| Verdict::End(Ending::failed(failure));
        let content_type = request.content_type();
        if content_type.starts_with(answering::PREFIX) {
            return refuse(Failure::invalid("an asking token can't list or answer requests"));
        }
        if content_type == wire::UNSHOWN {
            if self.parent.is_some() {
                return Verdict::Wait(Route::Parent);
            }
            warn(format!("{}: {}", request.asker(), request.title().unwrap_or_default()));
            return refuse(Failure::no_handler(content_type));
        }
        if let Some(misfit) =
            request.parsed().as_ref().err().cloned().or_else(|| request.first_drawing()?.err())
        {
            return refuse(Failure::invalid(misfit));
        }
        match self.answer_unasked(request, warn) {
            Ok(ending) => return Verdict::End(ending),
            Err(referral) => request.refer(referral),
        }
        match (self.handlers.get(content_type).filter(|_| !request.is_for_a_person()), self.parent) {
            (Some(&route), _) => Verdict::Wait(route),
            (None, Some(parent)) if request.needs().all(|feature| parent.has(feature)) => {
                Verdict::Wait(Route::Parent)
            }
            (None, None) if self.hold.covers(content_type) => Verdict::Wait(Route::Person),
            (None, _) => refuse(Failure::no_handler(content_type)),
        }
    }

    /// The answer that needs nobody, or else why there is none.
    pub(crate) fn answer_unasked(
        &self,
        request: &Request,
        warn: &mut dyn FnMut(String),
    ) -> Result<Ending, Referral> {
        let is_broken = self.file.as_ref().is_some_and(|file| file.is_broken);
        let caution = request.meta().caution.max(is_broken.then_some(Caution::Person));
        let subject =
            request.approval().map(|approval| Subject::new(approval, request.meta().cwd.as_deref()));
        let mut referral = Referral { caution, asked_by: None, unclear_for: None };
        match self.rules.judge(request, subject.as_ref(), caution >= Some(Caution::Person), warn) {
            Judgement::End(ending) => return Ok(ending),
            Judgement::Ask { name, reason, is_for_person } => {
                let caution = caution.max(Some(if is_for_person { Caution::Person } else { Caution::Fresh }));
                let asked_by =
                    Some(reason.map_or_else(|| name.clone(), |reason| format!("{name}: {reason}")));
                return Err(Referral { caution, asked_by, ..referral });
            }
            Judgement::Unclear(name) => referral.unclear_for = Some(name),
            Judgement::Open => {}
        }
        let allowed = subject.and_then(|subject| self.allow(request, &subject, &referral));
        let remembered =
            || Some(Ending::replied(self.memory.answer_to(request)?.clone(), Decider::Remembered));
        allowed.or_else(|| remembered().filter(|_| caution.is_none())).ok_or(referral)
    }

    /// An approval's allow, if each of its parts has a table, or a rule that a person made.
    fn allow(&self, request: &Request, subject: &Subject<'_>, referral: &Referral) -> Option<Ending> {
        let (agent, is_clear) = (request.agent_path().to_string(), referral.unclear_for.is_none());
        let project = LazyCell::new(|| project_of(request.meta().cwd.as_deref().unwrap_or_default()));
        let by_table = |part| {
            let (number, name) = self
                .rules
                .allowing(&agent, subject, part)
                .filter(|_| is_clear && referral.caution < Some(Caution::Person))?;
            Some((Decider::Rule(number), name.to_owned()))
        };
        let by_person = |part| {
            let mut rules = self.memory.allowances().filter(|_| referral.caution.is_none());
            let (_, rule, name) = rules.find(|&(own, rule, _)| {
                (is_clear || rule.is_exact()) && rule.covers(subject, part) && *own == **project
            })?;
            Some((Decider::Remembered, name.map_or_else(|| rule.allowance.to_string(), Into::into)))
        };
        let (deciders, mut names): (Vec<_>, Vec<_>) = subject
            .parts()
            .into_iter()
            .map(|part| by_table(part).or_else(|| by_person(part)))
            .collect::<Option<_>>()?;
        names.dedup();
        Some(Ending::replied(Approval::allow(), *deciders.first()?).named(&names.join(", ")))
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
